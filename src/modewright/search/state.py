"""What a method keeps between generations, in types that go to and from a checkpoint exactly."""

import base64
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import partial
from typing import Annotated, Any, Literal, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import ConfigDict, Field, GetPydanticSchema, PlainSerializer, PlainValidator

from modewright.brain import Brain, Team, members_of
from modewright.brain.file import from_data, to_data
from modewright.core.schema import Schema, validated

Count = Annotated[int, Field(ge=0, lt=2**63)]


class State(Schema):
    """The fields are the checkpoint's keys. A state is replaced, never changed.

    A field holds a number, text, `FloatArray`, `IntArray`, `StoredBrain`, `Pool` or another
    `State`, or an optional, list, tuple or dict of those. Arrays are made read-only.
    """

    model_config = ConfigDict(allow_inf_nan=True, ser_json_inf_nan="constants")

    def replace(self, **changes: Any) -> Self:
        return type(self)(**vars(self) | changes)


class _Array(Schema):
    shape: list[Count] = Field(max_length=8)
    dtype: Literal["<f2", "<f4", "<f8", "|i1", "<i2", "<i4", "<i8", "|u1", "|b1"] = "<f8"
    base64: str = ""
    # Format 1 listed the numbers instead, with null for NaN.
    values: list[float | None] | None = Field(None, fail_fast=True)

    def array(self) -> NDArray[Any]:
        if self.values is not None:
            return np.array(self.values, np.float64).reshape(self.shape)
        return np.frombuffer(base64.b64decode(self.base64), self.dtype).reshape(self.shape)


def _read_array(kinds: tuple[type, ...], value: Any) -> NDArray[Any]:
    # In C order, as it will come back from a checkpoint: a sum's rounding depends on the order.
    array = validated(_Array, value).array() if isinstance(value, dict) else value
    array = np.asarray(array, order="C")
    if array.dtype.type not in kinds:
        raise ValueError(f"should be an array of {kinds[0].__name__}, not of {array.dtype}")
    array.flags.writeable = False
    return array


def _write_array(array: NDArray[Any]) -> dict[str, Any]:
    text = base64.b64encode(array.tobytes()).decode()
    return {"shape": array.shape, "dtype": array.dtype.str, "base64": text}


@dataclass
class BrainTable:
    """A checkpoint holds each brain once, in `data`, and its states refer to them by number."""

    data: list[Any] = field(default_factory=list)
    # Applied to each brain that is read.
    adopt: Callable[[Any], Any] = lambda brain: brain
    _numbers: dict[Brain | Team, int] = field(default_factory=dict)
    _read: dict[int, Brain | Team] = field(default_factory=dict)

    @contextmanager
    def in_use(self) -> Iterator[None]:
        token = _table.set(self)
        try:
            yield
        finally:
            _table.reset(token)

    def number_of(self, brain: Brain | Team) -> int:
        if brain not in self._numbers:
            self._numbers[brain] = len(self.data)
            self.data.append(to_data(brain, with_meanings=False))
        return self._numbers[brain]

    def brain_at(self, number: Any) -> Any:
        if isinstance(number, dict):  # Format 1 had no table.
            return self.adopt(from_data(number))
        if not (isinstance(number, int) and 0 <= number < len(self.data)):
            raise ValueError("should be the number of one of the checkpoint's brains")
        if number not in self._read:
            self._read[number] = self.adopt(from_data(self.data[number]))
        return self._read[number]


_table: ContextVar[BrainTable | None] = ContextVar("brains", default=None)


def _read_brain(kinds: tuple[type, ...], value: Any) -> Any:
    if not isinstance(value, kinds) and (table := _table.get()):
        value = table.brain_at(value)
    if not isinstance(value, kinds):
        raise ValueError("should be a brain")
    return value


def _write_brain(brain: Brain | Team) -> int:
    return (_table.get() or BrainTable()).number_of(brain)


# Keeps pydantic from looking inside the annotated class.
_OPAQUE = GetPydanticSchema(lambda _, handler: handler(Any))
_FLOATS = PlainValidator(partial(_read_array, (np.float64, np.float32, np.float16)))
_INTS = PlainValidator(
    partial(_read_array, (np.int64, np.int32, np.int16, np.int8, np.uint8, np.bool_))
)
_BRAIN, _TEAM = (PlainValidator(partial(_read_brain, kinds)) for kinds in [(Brain,), (Brain, Team)])

FloatArray = Annotated[NDArray[Any], _OPAQUE, _FLOATS, PlainSerializer(_write_array)]
IntArray = Annotated[NDArray[Any], _OPAQUE, _INTS, PlainSerializer(_write_array)]
StoredBrain = Annotated[Brain, _OPAQUE, _BRAIN, PlainSerializer(_write_brain)]
# A `Brain` or a mixed `Team`.
StoredTeam = Annotated[Any, _OPAQUE, _TEAM, PlainSerializer(_write_brain)]


@dataclass(frozen=True, eq=False)
class Pool:
    """Brains, or mixed teams, that compete: best first, with their training scores.

    With a `task`, they are specialists for it, and the other tasks' columns are NaN.
    """

    brains: list[StoredTeam]
    scores: FloatArray  # [brain, column of the game's scoreboard]
    task: Count | None = None

    def only(self, rows: Iterable[int]) -> "Pool":
        kept = list(rows)
        return Pool([self.brains[row] for row in kept], self.scores[kept], self.task)

    @property
    def members(self) -> list[Brain]:
        return [brain for team in self.brains for brain in members_of(team)]

    def mapped(self, change: Callable[[Any], Any]) -> "Pool":
        return Pool([*map(change, self.brains)], self.scores, self.task)


def require_population(pools: Sequence[Pool], columns: int, tasks: int) -> None:
    """`tasks` counts those that have trials of their own."""
    if [pool.task for pool in pools] not in ([None], list(range(tasks))):
        raise ValueError("a population is one pool with no task, or one for each task in order")
    for pool in pools:
        if not pool.brains or pool.scores.shape != (len(pool.brains), columns):
            raise ValueError(f"a pool needs brains, and a row of {columns} scores for each")
