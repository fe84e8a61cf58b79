"""A search's state as a JSON file with a checksum."""

import hashlib
import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, Literal

import numpy as np
from pydantic import Field

from modewright.brain import Brain, Continuous, Discrete, Interface, Team
from modewright.contract.game import GameSpec
from modewright.contract.roles import interfaces_by_role
from modewright.core import limits
from modewright.core.errors import ModewrightError, NewerFormat
from modewright.core.files import naming
from modewright.core.schema import Schema, read_validated, validated
from modewright.search.method import Method
from modewright.search.search import Curriculum, Search, SearchState
from modewright.search.state import BrainTable, Count, FloatArray, Pool, require_population

FORMAT = 2


class _File(Schema):
    format: Literal[1, 2]
    sha256: str
    state: dict[str, Any]


class Checkpoint(Schema):
    """Read without the game or the method. Its brains must be `adopted` before they play."""

    generation: Count
    trials: Count
    steps: Count
    seconds: float = Field(ge=0)
    passes: list[Count]
    averages: FloatArray | None
    pools: list[Pool] = Field(max_length=limits.TASKS)
    method_version: Count
    method_state: dict[str, Any] = Field(repr=False)
    # Each brain once. The pools and the method's state refer to them by number.
    brains: list[Any] = Field(repr=False)

    @property
    def state(self) -> SearchState:
        curriculum = Curriculum(tuple(self.passes), self.averages)
        return SearchState(self.generation, self.trials, self.steps, self.pools, curriculum)

    def state_of(self, method: Method) -> Any:
        """None if it is of an earlier version."""
        if self.method_version > method.version:
            raise NewerFormat(
                f"its method's state has version {self.method_version}, and this one reads "
                f"version {method.version}. Upgrade it."
            )
        if self.method_version < method.version:
            return None
        with BrainTable(self.brains, partial(_adopted, interfaces_by_role(method.game))).in_use():
            return validated(method.State, self.method_state)


def checkpoint_text(search: Search, seconds: float) -> str:
    state, table = search.state, BrainTable()
    with table.in_use(), search.blaming(), _interruptible():
        body = Checkpoint(
            generation=state.generation,
            trials=state.trials,
            steps=state.steps,
            seconds=seconds,
            passes=list(state.curriculum.passes),
            averages=state.curriculum.averages,
            pools=list(state.pools),
            method_version=search.method.version,
            method_state={},
            brains=[],
        ).model_dump(mode="json")
        body["method_state"] = search.method.state.model_dump(mode="json")
    text = json.dumps(body | {"brains": table.data})
    limits.require_within("bytes in a checkpoint", len(text) + 200, limits.CHECKPOINT_BYTES)
    return f'{{"format": {FORMAT}, "sha256": "{_digest(text)}",\n"state": {text}}}\n'


@contextmanager
def _interruptible() -> Iterator[None]:
    """Pydantic turns whatever a serialiser raises into a `ValueError`, even Ctrl-C."""
    try:
        yield
    except ValueError as error:
        if isinstance(error.__cause__, KeyboardInterrupt | SystemExit):
            raise error.__cause__ from None
        raise


def read_checkpoint(path: Path, columns: int, tasks: int) -> Checkpoint:
    """`tasks` counts those that have trials of their own."""
    file = read_validated(_File, path, limits.CHECKPOINT_BYTES, FORMAT)
    with naming(path):
        if _digest(json.dumps(file.state)) != file.sha256:
            raise ModewrightError("damaged: its checksum does not match.")
        table = dict(file.state)
        if file.format == 1:
            own = {"pools": table.get("pools"), "memory": table.pop("memory", None)}
            table |= {"method_version": 1, "method_state": own, "brains": []}
        if not isinstance(brains := table.get("brains"), list):
            raise ModewrightError("damaged: it has no list of brains.")
        with BrainTable(brains).in_use():
            read = validated(Checkpoint, table)
        try:
            if read.pools or read.generation:
                require_population(read.pools, columns, tasks)
        except ValueError as error:
            raise ModewrightError(f"damaged: {error}.") from None
    return read


def with_choices(names: Mapping[str, list[str]], team: Any) -> Any:
    """A stored brain or team with the names of its choices, which a checkpoint leaves out."""
    if isinstance(team, Team):
        return Team(tuple(with_choices(names, member) for member in team.members))
    actions = tuple(
        Discrete(action.name, names[action.name], action.about, action.masked)
        if isinstance(action, Discrete) and len(names.get(action.name, ())) == action.neuron_count
        else action
        for action in team.interface.actions
    )
    return replace(team, interface=replace(team.interface, actions=actions))


def adopted(pool: Pool, game: GameSpec) -> Pool:
    """A stored pool as the search holds it: on the game's own interface, with no names."""
    return pool.mapped(partial(_adopted, interfaces_by_role(game)))


def playable(pools: Sequence[Pool], game: GameSpec) -> list[Pool]:
    """The same, but acting as stored where the game now has other scalings or ranges."""
    brains = [brain for pool in pools for brain in pool.members]
    interfaces = {
        role: as_stored(interface, [brain for brain in brains if brain.interface.role == role])
        for role, interface in interfaces_by_role(game).items()
    }
    return [pool.mapped(partial(_adopted, interfaces)) for pool in pools]


def as_stored(game: Interface, brains: Sequence[Brain]) -> Interface:
    """`game` with the scalings and ranges of `brains`."""
    read = {sensor.name: sensor for brain in brains for sensor in brain.interface.sensors}
    sensors = tuple(
        replace(sensor, offset=old.offset, scale=old.scale)
        for sensor in game.sensors
        for old in [read.get(sensor.name, sensor)]
    )
    stored = brains[0].fitted_to(game).interface.actions if brains else game.actions
    actions = tuple(
        replace(action, low=old.low, high=old.high) if isinstance(action, Continuous) else action
        for action, old in zip(game.actions, stored)
    )
    own = replace(game, sensors=sensors, actions=actions)
    return game if own == game else own


def _adopted(interfaces: Mapping[str, Interface], stored: Any) -> Any:
    if isinstance(stored, Team):
        return Team(tuple(_adopted(interfaces, member) for member in stored.members))
    if (interface := interfaces.get(stored.interface.role)) is None:
        raise ModewrightError("its brains have other roles than this game.")
    brain = stored.fitted_to(interface)
    if not np.array_equal(brain.interface.scalings, interface.scalings):
        raise ModewrightError("its brains scale their sensors differently from this game.")
    return Brain(interface, brain.neuron_count, brain.links, brain.modes)


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()
