"""A person at the keys in place of an NPC's brain, whose play can be kept for `--imitate`."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from modewright.brain import Action, Continuous, Discrete
from modewright.contract.game import GameSpec
from modewright.contract.parts import Player
from modewright.contract.roles import role_games
from modewright.contract.world import GameWorld
from modewright.core.errors import GameError, ModewrightError, choose, unknown_name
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
    with a name such as `wait`, and with no such choice, keeps its last.

    The NPC is the first one; in a game with roles, the first of `role`, which may also name a side.
    """

    def __init__(self, game: GameSpec, path: Path | None, role: str | None = None) -> None:
        whole, self.npc, about = game.interface, 0, "You steer the NPC that is marked YOU."
        self._own = game.player if game.roles else None
        if game.roles:
            groups = {key: group for group in game.groups[::-1] for key in (group.side, group.role)}
            group = game.groups[0] if role is None else groups[choose("role or side", role, groups)]
            game, self.npc = role_games(game)[group.role], group.npcs.start
            about = f"You are the {group.role} that is marked YOU."
        elif role is not None:
            raise ModewrightError(f"{game.name} has no roles, so leave --role out.")
        self._interface, self._path, self._whole = game.interface, path, whole
        self._sensors = [*map(whole.sensor_names.index, game.interface.sensor_names)]
        self._actions = [*map(whole.action_names.index, game.interface.action_names)]
        self._rows: list[tuple[np.ndarray, np.ndarray, int]] = []
        self._last, self._taken = np.zeros(len(game.actions), np.float32), set[str]()
        about += f" Your play is saved in {path.name}." if path else ""
        if self._own and self._own.actions:
            self.player = replace(self._own, about=f"{about} {self._own.about}")
            return
        self._keys = [self._keys_for(action) for action in game.actions]
        controls: dict[str, Keys] = {}
        for action, keys in zip(game.actions, self._keys):
            if isinstance(action, Discrete):
                controls |= {f"{action.name}: {c}": ([], [k]) for c, k in zip(action.choices, keys)}
            else:
                controls[action.name] = keys[:1], keys[1:]
        self.player = Player(controls, about, status=self._own.status if self._own else None)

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

    def steer(self, world: GameWorld, down: Collection[str]) -> None:
        """Replace the brain's actions for this step, and note them."""
        if not world.alive[npc := self.npc]:
            return
        last = self._last
        for row, (action, value) in enumerate(
            zip(self._interface.actions, self._asked(world, down))
        ):
            if isinstance(action, Continuous):
                last[row] = action.centre if value is None else value
                continue
            resting = [i for i, choice in enumerate(action.choices) if choice.lower() in _RESTING]
            wanted = [
                *([] if value is None else [int(value)]),
                *resting,
                int(last[row]),
                *range(len(action.choices)),
            ]
            outputs = self._whole.output_slices[self._actions[row]]
            allowed = world.allowed[outputs, npc] if action.masked else None
            last[row] = next((i for i in wanted if allowed is None or allowed[i]), wanted[0])
        world.actions[:, npc] = 0  # A script would otherwise still act for it.
        world.actions[self._actions, npc], sensors = last, world.sensors[self._sensors, npc]
        readings = np.where(abs(sensors) <= SENSOR_MAGNITUDE, sensors, np.float32(0))
        self._rows.append((readings, last.copy(), world.task))

    def _asked(self, world: GameWorld, down: Collection[str]) -> Iterator[float | None]:
        """Each action's value, if the keys give it one."""
        if not self.player.actions:
            for action, keys in zip(self._interface.actions, self._keys):
                held = [key in down for key in keys]
                if isinstance(action, Continuous):
                    yield float(action.centre + action.half_range * (held[1] - held[0]))
                else:
                    yield held.index(True) if any(held) else None
            return
        given = world.look(self.player.actions)
        for name in given.keys() - self._whole.action_names:
            raise unknown_name("action", name, self._whole.action_names)
        for action in self._interface.actions:
            if not action.low <= given.get(action.name, action.low) <= action.high:
                raise GameError(f"`actions` gave {action.name} as {given[action.name]!r}.")
            yield given.get(action.name)

    def save(self) -> None:
        if self._rows and self._path:
            examples = Examples(*map(np.array, zip(*self._rows)))
            write_atomically(self._path, examples_text(self._interface, examples))
