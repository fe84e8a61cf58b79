"""A search's state as a JSON file with a checksum."""

import hashlib
import json
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field

from modewright.brain import Brain, Interface
from modewright.brain.file import from_data, to_data
from modewright.contract.objectives import Floats
from modewright.core import limits
from modewright.core.errors import ModewrightError
from modewright.core.files import naming, read_json
from modewright.core.schema import Schema, require_format, validated
from modewright.search.curriculum import Climb
from modewright.search.method import Pool, Progress
from modewright.search.search import SearchState

FORMAT = 1

Count = Annotated[int, Field(ge=0, lt=2**63)]


class Table(Schema):
    """An array. A missing score is null."""

    shape: list[Count] = Field(max_length=4)
    values: list[float | None] = Field(fail_fast=True)

    @staticmethod
    def data(array: Floats) -> dict[str, Any]:
        values = np.where(np.isnan(array), None, array)  # type: ignore[call-overload]
        return {"shape": list(array.shape), "values": values.ravel().tolist()}

    def array(self, *shape: int) -> Floats:
        """`shape`, if given, is the one that it must have."""
        if shape in ((), tuple(self.shape)):
            with suppress(ValueError):
                return np.array(self.values, np.float64).reshape(self.shape)
        raise ModewrightError("an array has the wrong size.")


class _Pool(Schema):
    task: Count | None
    brains: list[Any] = Field(min_length=1, max_length=limits.POPULATION)
    scores: Table


class _State(Schema):
    generation: Count
    trials: Count
    steps: Count
    seconds: float = Field(ge=0)
    passes: list[Count]
    averages: Table | None
    pools: list[_Pool] = Field(max_length=limits.TASKS)
    memory: dict[str, Table]


class _File(Schema):
    format: Literal[1]
    sha256: str
    state: Any


def checkpoint_text(state: SearchState, seconds: float) -> str:
    averages = state.climb.averages
    body = {
        "generation": state.generation,
        "trials": state.trials,
        "steps": state.steps,
        "seconds": seconds,
        "passes": state.climb.passes,
        "averages": None if averages is None else Table.data(averages),
        "pools": [
            {
                "task": pool.task,
                "brains": [to_data(brain, with_meanings=False) for brain in pool.brains],
                "scores": Table.data(pool.scores),
            }
            for pool in state.progress.pools
        ],
        "memory": {name: Table.data(array) for name, array in state.progress.memory.items()},
    }
    text = json.dumps(body)
    return f'{{"format": {FORMAT}, "sha256": "{_digest(text)}",\n"state": {text}}}\n'


def read_checkpoint(path: Path, columns: int) -> tuple[SearchState, float]:
    """The state and the seconds spent. Its brains must be `adopted` by a game before they play."""
    data = read_json(path, limits.CHECKPOINT_BYTES)
    with naming(path):
        require_format(data, FORMAT)
        file = validated(_File, data)
        if _digest(json.dumps(file.state)) != file.sha256:
            raise ModewrightError("damaged: its checksum does not match.")
        body = validated(_State, file.state)
        pools = [
            Pool(
                list(map(_brain, pool.brains)),
                pool.scores.array(len(pool.brains), columns),
                pool.task,
            )
            for pool in body.pools
        ]
        memory = {name: table.array() for name, table in body.memory.items()}
        climb = Climb(tuple(body.passes), body.averages.array() if body.averages else None)
    progress = Progress(pools, memory)
    return SearchState(body.generation, body.trials, body.steps, progress, climb), body.seconds


def adopted(pool: Pool, interface: Interface) -> Pool:
    """A stored pool as the search holds it: on the game's own interface, with no names."""
    brains = []
    for stored in pool.brains:
        brain = stored.fitted_to(interface)
        if not np.array_equal(brain.interface.scalings, interface.scalings):
            raise ModewrightError("its brains scale their sensors differently from this game.")
        brains.append(Brain(interface, brain.neuron_count, brain.links, brain.modes))
    return replace(pool, brains=brains)


def _brain(data: Any) -> Brain:
    brain = from_data(data)
    if not isinstance(brain, Brain):
        raise ModewrightError("a population holds brains, not teams.")
    return brain


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()
