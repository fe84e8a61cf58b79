"""A run boiled down to some 10 kB: all that the analysis and the report need of it."""

import json
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from modewright.brain import Brain, members_of
from modewright.brain.file import from_data
from modewright.contract.objectives import Floats, Scoreboard
from modewright.core import limits
from modewright.core.files import naming, read_json
from modewright.core.schema import Schema, require_format, validated
from modewright.runs.checkpoint import Count
from modewright.runs.manifest import Manifest

FORMAT = 1
Kind = Literal["fresh", "training"]
KINDS: tuple[Kind, ...] = ("fresh", "training")

# A table, as each column's name and values.
Columns = dict[str, Annotated[list[float], Field(min_length=1, fail_fast=True)]]


class Population(Schema):
    """A final population, or with a `task`, the specialists for it and that task's scores."""

    task: str | None
    training: Columns
    fresh: Columns | None
    # For each sensor that any brain reads on the way to an action, the share of brains that do.
    sensors: dict[str, float]


class Champion(Schema):
    """For a mixed team, `brain` and `mode_usage` are its first member's."""

    brain: Any
    scores: dict[str, float]
    mode_usage: dict[str, list[float]]


class Modes(Schema):
    """Means over the final population, on fresh trials of all tasks."""

    count: float
    used: float
    main_share: float


class Stage(Schema):
    """How the final population's mean does against one stage, on fresh trials."""

    scores: dict[str, float]
    meets_goals: bool


class Summary(Schema):
    """Fresh scores are missing only if the game could not be loaded.

    In a game with stages they are from the last, so that all runs meet the same opposition.
    """

    format: Literal[1]
    game: Manifest
    method: str
    seed: int
    mixed: bool
    generations: int = Field(ge=1)
    trials: Count
    steps: Count
    fresh_trials: Count
    fresh_hypervolume: float | None
    # The generation in which each stage was passed; None if the run had no curriculum.
    passes: list[Count] | None
    stages: dict[str, Stage]
    modes: Modes | None
    champion: Champion
    populations: list[Population] = Field(min_length=1, max_length=limits.TASKS)
    # Some rows of `history.csv`: the first, the last, and those around each pass among them.
    history: Columns

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        tables = [t for each in self.populations for t in (each.training, each.fresh) if t]
        if any(len(set(map(len, table.values()))) != 1 for table in (*tables, self.history)):
            raise ValueError("has columns of unequal length")
        names = self.board.names
        for kind in self.kinds:
            held = [name for each in self.populations for name in getattr(each, kind)]
            if sorted(held) != sorted(names):
                raise ValueError(f"should have one column of {kind} scores for each measure")
        needed = {"generation", "trials", *(f"mean.{name}" for name in names)}
        needed |= {f"best.{name}" for name in self.board.objective_names}
        if not needed <= self.history.keys():
            raise ValueError("lacks a column of the history")
        modes = len(self.brain.modes)
        if any(len(each) != modes for each in self.champion.mode_usage.values()):
            raise ValueError("should have a share for each of the champion's modes")
        return self

    @cached_property
    def board(self) -> Scoreboard:
        return self.game.scoreboard

    @cached_property
    def brain(self) -> Brain:
        return members_of(from_data(self.champion.brain))[0]

    @property
    def kinds(self) -> tuple[Kind, ...]:
        return KINDS if all(each.fresh for each in self.populations) else ("training",)

    def scores(self, kind: Kind) -> list[Floats]:
        """For each population, `[brain, column]`, with NaN in the columns of other tasks."""
        tables: list[Columns] = [getattr(each, kind) for each in self.populations]
        return [
            np.column_stack(np.broadcast_arrays(*(table.get(n, np.nan) for n in self.board.names)))
            for table in tables
        ]

    def as_json(self) -> str:
        """A line for each key."""
        lines = (
            f"{json.dumps(key)}:{json.dumps(_terse(value), separators=(',', ':'))}"
            for key, value in self.model_dump().items()
        )
        return "{" + ",\n".join(lines) + "}\n"


def read_summary(path: Path) -> Summary:
    data = read_json(path, limits.BRAIN_FILE_BYTES)
    with naming(path):
        require_format(data, FORMAT)
        return validated(Summary, data)


def _terse(value: Any) -> Any:
    """Whole numbers lose their `.0`, which is a tenth of the file."""
    if isinstance(value, dict):
        return {key: _terse(each) for key, each in value.items()}
    if isinstance(value, list):
        return list(map(_terse, value))
    return int(value) if isinstance(value, float) and value.is_integer() else value
