"""The memory that a game's functions work on, as NumPy records laid over plain arrays."""

import math
from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from modewright.brain.interface import Discrete, Sensor
from modewright.contract.game import Game
from modewright.contract.parts import TEAM, SensorGroup
from modewright.core.errors import GameError, quoted
from modewright.core.limits import NUMBERS_IN_A_FIELD, require_within
from modewright.jit.mistakes import RULES_MARK

_BUILT_IN_STATE = {
    "task": int,
    "clock": int,
    "seed": int,
    "draws": int,
    "done": bool,
    "played": bool,
    "alive": (bool, TEAM),
    "forget": (bool, TEAM),
}
# The most trials that are played at once.
SLOTS = 4
# All that the trial loop knows of a game's `Layout.trials`: where that game's machine code is.
HEADER = np.dtype([("address", np.int64)])
_ALIGNMENT = 16


class Layout:
    """The record types of one game."""

    def __init__(self, game: Game) -> None:
        self.game = game
        team = game.team_size
        controls = dict.fromkeys(game.player.controls if game.player else ["none"], float)
        built_in: dict[str, Any] = {**_BUILT_IN_STATE, "controls": controls}
        if game.roles:
            built_in["played_npc"] = int
        if masked := game.interface.masked_outputs:
            # Laid out as the forward pass reads it: a row for each output, masked or not.
            built_in["allowed"] = np.dtype(
                {
                    "names": list(masked),
                    "formats": [(bool, (part.stop - part.start, team)) for part in masked.values()],
                    "offsets": [part.start * team for part in masked.values()],
                    "itemsize": game.interface.mask_rows * team,
                },
                align=True,
            )
        for name in built_in.keys() & game.state.keys():
            raise GameError(f"every state already has a field {quoted(name)}; rename yours.")
        self.state = self._dtype({**game.state, **built_in})
        rules = {name: type(rule.number) for name, rule in game.rules.items()}
        self.rules = self._dtype({RULES_MARK: int} | rules)
        self.sensors = np.dtype([("bias", np.float32, (team,)), *map(self._sensor, game.sensors)])
        self.actions = np.dtype(
            [
                (a.name, np.int32 if isinstance(a, Discrete) else np.float32, (team,))
                for a in game.actions
            ]
        )
        self.scores = np.dtype([(name, np.float64, (team,)) for name in game.scoreboard.fields])

    @cached_property
    def trials(self) -> np.dtype[Any]:
        """All the memory of `SLOTS` trials. The fields of a table are views of the same bytes."""
        game, team = self.game, self.game.team_size
        actions = SLOTS, len(game.actions), team
        tables: list[dict[str, Any]] = [
            {"address": HEADER["address"]},
            {"rules": (self.rules, (1,))},
            {
                "states": (self.state, SLOTS),
                "state_bytes": (np.uint8, (SLOTS, self.state.itemsize)),
            },
            {
                "sensor_records": (self.sensors, SLOTS),
                "sensors": (np.float32, (SLOTS, len(game.interface.sensors), team)),
                "readings": (np.float32, (SLOTS * len(game.interface.sensors) * team,)),
            },
            {
                "action_records": (self.actions, SLOTS),
                "actions": (np.float32, actions),
                "choices": (np.int32, actions),
            },
            {
                "score_records": (self.scores, (1,)),
                "scores": (np.float64, (len(game.scoreboard.fields) * team,)),
            },
            # Whose memory is to be cleared. Apart from `state.forget`, which a game could unset.
            {"forgetting": (np.bool_, (SLOTS, team))},
        ]
        fields: Any = {}
        end = 0
        for table in tables:
            fields |= {name: (kind, end) for name, kind in table.items()}
            size = max(np.dtype(kind).itemsize for kind in table.values())
            end += math.ceil(size / _ALIGNMENT) * _ALIGNMENT
        return np.dtype(fields)

    @property
    def mask_start(self) -> int:
        """Where `allowed` is, among a state's bytes."""
        return int(dict(self.state.fields or {}).get("allowed", (None, 0))[1])

    def new_trials(self, rules: Any) -> tuple[Any, NDArray[np.bool_]]:
        """A record of `trials`, and a view of each `state.allowed` by [slot, output, npc]."""
        trials = np.zeros(1, self.trials)[0]
        trials["rules"] = rules
        rows, team = self.game.interface.mask_rows, self.game.team_size
        allowed = trials["state_bytes"][:, self.mask_start :][:, : rows * team]
        return trials, allowed.view(np.bool_).reshape(SLOTS, rows, team)

    def rule_record(self, game: Game) -> Any:
        """The rules of `game`, which may differ from this layout's in all but sizes."""
        return np.array([(0, *(rule.number for rule in game.rules.values()))], self.rules)

    def _sensor(self, sensor: str | Sensor | SensorGroup) -> Any:
        count = (self.game.length(sensor.count),) if isinstance(sensor, SensorGroup) else ()
        name = sensor if isinstance(sensor, str) else sensor.name
        return name, np.float32, (*count, self.game.team_size)

    def _dtype(self, declared: Any, name: str = "") -> np.dtype[Any]:
        if name == "allowed" and isinstance(declared, np.dtype):
            return declared
        if isinstance(declared, Mapping):
            return np.dtype([(k, self._dtype(each, k)) for k, each in declared.items()], align=True)
        if isinstance(declared, tuple) and len(declared) > 1:
            element = self._dtype(declared[0], name)
            shape = tuple(map(self.game.length, declared[1:]))
            if min(shape) < 1:
                raise GameError(
                    f"the field {quoted(name)} needs lengths of 1 or more; got {shape}."
                )
            require_within(f"numbers in {quoted(name)}", math.prod(shape), NUMBERS_IN_A_FIELD)
            return np.dtype((element, shape))
        if not (isinstance(declared, type) and np.dtype(declared).kind in "biuf"):
            raise GameError(
                f"{quoted(name)} cannot be {quoted(declared)}. A field is `float`, `int`, `bool`, "
                "an array such as `(float, 8)`, or a table of fields; a rule is a number, True or "
                "False, or a `Rule` with choices."
            )
        return np.dtype(self.game.precision if declared is float else declared)
