"""A person at the keys in place of the first NPC's brain, whose play is kept for `--imitate`."""

from collections.abc import Collection, Sequence
from pathlib import Path

import numpy as np

from modewright.brain import Action, Continuous, Discrete
from modewright.contract.game import GameSpec, Player
from modewright.contract.world import World
from modewright.core.errors import ModewrightError
from modewright.core.files import write_atomically
from modewright.core.limits import SENSOR_MAGNITUDE
from modewright.runs.examples import examples_text
from modewright.search.cloning import Examples

Keys = tuple[Sequence[str], Sequence[str]]

_LEFT, _RIGHT, _UP, _DOWN = (f"Arrow{way}" for way in ("Left", "Right", "Up", "Down"))
# Names that suggest their keys: those of continuous actions, and those of choices.
_AXES = {
    **dict.fromkeys(("east", "right", "x", "turn", "steer"), (_LEFT, _RIGHT)),
    **dict.fromkeys(("south", "down"), (_UP, _DOWN)),
    **dict.fromkeys(("north", "up", "thrust", "forward"), (_DOWN, _UP)),
}
_WAYS = {"west": _LEFT, "east": _RIGHT, "north": _UP, "south": _DOWN}
_WAYS |= {"left": _LEFT, "right": _RIGHT, "up": _UP, "down": _DOWN}
_PAIRS = [(_LEFT, _RIGHT), (_DOWN, _UP), *((f"Key{a}", f"Key{b}") for a, b in ("AD", "SW", "QE"))]
_SINGLES = [*(f"Digit{n}" for n in "1234567890"), *(f"Key{letter}" for letter in "ZXCVBNMFGHJKL")]
_RESTING = {"none", "noop", "idle", "wait", "stay", "stop", "straight", "ahead", "forward"}


class Pilot:
    """With no key down, a continuous action is at its middle. A discrete one goes back to a choice
    with a name such as `wait`, and with no such choice, keeps its last."""

    def __init__(self, game: GameSpec, path: Path) -> None:
        self._interface, self._path = game.interface, path
        self._rows: list[tuple[np.ndarray, np.ndarray, int]] = []
        self._last, self._taken = np.zeros(len(game.actions), np.float32), set[str]()
        self._keys = [self._keys_for(action) for action in game.actions]
        controls: dict[str, Keys] = {}
        for action, keys in zip(game.actions, self._keys):
            if isinstance(action, Discrete):
                controls |= {f"{action.name}: {c}": ([], [k]) for c, k in zip(action.choices, keys)}
            else:
                controls[action.name] = keys[:1], keys[1:]
        about = f"You steer the NPC that is marked YOU. Your play is saved in {path.name}."
        self.player = Player(controls, about)

    def _keys_for(self, action: Action) -> Sequence[str]:
        def first_free(options: Sequence[Sequence[str]]) -> Sequence[str]:
            for keys in options:
                if keys and self._taken.isdisjoint(keys):
                    self._taken.update(keys)
                    return keys
            raise ModewrightError(f"there are not enough keys to steer the action {action.name}.")

        if isinstance(action, Continuous):
            return first_free([_AXES.get(action.name.lower(), ()), *_PAIRS])
        ways = ([_WAYS[c.lower()]] if c.lower() in _WAYS else [] for c in action.choices)
        return [first_free([way, *([key] for key in _SINGLES)])[0] for way in ways]

    def steer(self, world: World, down: Collection[str]) -> None:
        """Replace the brain's actions for this step, and note them."""
        if not world.alive[0]:
            return
        interface, last = self._interface, self._last
        for row, (action, keys) in enumerate(zip(interface.actions, self._keys)):
            held = [key in down for key in keys]
            if isinstance(action, Continuous):
                last[row] = action.centre + action.half_range * (held[1] - held[0])
                continue
            resting = [i for i, choice in enumerate(action.choices) if choice.lower() in _RESTING]
            wanted = [*np.flatnonzero(held), *resting, int(last[row]), *range(len(keys))]
            allowed = world.allowed[interface.output_slices[row], 0] if action.masked else None
            last[row] = next((i for i in wanted if allowed is None or allowed[i]), wanted[0])
        world.actions[:, 0], sensors = last, world.sensors[:, 0]
        readings = np.where(abs(sensors) <= SENSOR_MAGNITUDE, sensors, np.float32(0))
        self._rows.append((readings, last.copy(), world.task))

    def save(self) -> None:
        if self._rows:
            examples = Examples(*map(np.array, zip(*self._rows)))
            write_atomically(self._path, examples_text(self._interface, examples))
