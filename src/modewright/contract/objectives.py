"""What a game measures, which way is better, and goals on those measures."""

import operator
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from modewright.core.errors import ModewrightError, choose, quoted

Floats = NDArray[np.float64]

_NUMBER = r"[-+]?(\d+(\.\d*)?|\.\d+)([eE][-+]?\d+)?"


@dataclass(frozen=True)
class Bounds:
    """Each objective's worst and best gain, or NaN for an end that is not known.

    All the sets of a comparison share one: scaled alone, a worse set could win.
    """

    low: Floats
    high: Floats

    @classmethod
    def found_in(cls, sets: Iterable[Floats]) -> "Bounds":
        """Each objective's least and greatest value. NaN stands for a task not played."""
        points = np.concatenate(list(sets))
        return cls(np.fmin.reduce(points), np.fmax.reduce(points))

    @property
    def is_complete(self) -> bool:
        return not np.isnan([self.low, self.high]).any()

    def completed_by(self, other: "Bounds") -> "Bounds":
        return Bounds(
            np.where(np.isnan(self.low), other.low, self.low),
            np.where(np.isnan(self.high), other.high, self.high),
        )

    def scaled(self, points: Floats) -> Floats:
        """From 0 to 1. An objective with no spread counts as 1, and so changes no result."""
        spread = self.high - self.low
        flat = spread <= 0
        return np.where(
            flat & ~np.isnan(points), 1, (points - self.low) / np.where(flat, 1, spread)
        )


@dataclass(frozen=True)
class Measure:
    """A score that `score` writes for each NPC. A team's score is the mean over its NPCs.

    `TASK.SCORE` belongs to that task alone; a bare `SCORE` is measured in every task. `worst` and
    `best` fix a scale for comparing runs, and a score may pass them. `weight` is for `z-score`.
    """

    name: str
    about: str = ""
    worst: float | None = None
    best: float | None = None
    weight: float = 1.0
    sign: ClassVar[int] = 0


class Maximise(Measure):
    sign = 1


class Minimise(Measure):
    sign = -1


class Record(Measure):
    """A score that is reported, and can be a goal, but is not selected for."""


# Modewright measures this one itself, in a game that is given it by `with_jitter`.
JITTER = Record("jitter", "steps a second in which an NPC reverses an action")


class Scoreboard:
    """The columns of every table of scores: the objectives by priority, and then the records.

    Scores are always in the game's own units. `gains` and `scaled` give the objectives alone.
    """

    def __init__(
        self, measures: Sequence[Measure], tasks: Sequence[str], roles: Sequence[str] = ()
    ) -> None:
        """`tasks` are those with trials of their own: none, if the game is scored as a whole.

        With several `roles`, each measure's name starts with `ROLE.`.
        """
        columns: list[tuple[Measure, int, str]] = []
        for measure in sorted(measures, key=lambda each: each.sign == 0):
            prefix = measure.name[: measure.name.find(".") + 1] if roles[1:] else ""
            task, _, score = measure.name.removeprefix(prefix).rpartition(".")
            if task:
                columns.append((measure, tasks.index(choose("task", task, tasks)), score))
            elif len(tasks) > 1:
                named = (replace(measure, name=f"{prefix}{name}.{score}") for name in tasks)
                columns += [(each, index, score) for index, each in enumerate(named)]
            else:
                columns.append((measure, 0, score))
        self.measures = [measure for measure, _, _ in columns]
        self.names = [measure.name for measure in self.measures]
        self.objectives = [measure for measure in self.measures if measure.sign]
        self.objective_names = self.names[: len(self.objectives)]
        self.signs = np.array([measure.sign for measure in self.objectives], np.float64)
        ends = np.array([(each.worst, each.best) for each in self.objectives], np.float64)
        self.declared = Bounds(*ends.reshape(-1, 2).T * self.signs)
        self.column_roles = [
            name.partition(".")[0] if roles[1:] else "".join(roles) for name in self.names
        ]
        self.column_tasks = np.array([task for _, task, _ in columns], np.intp)
        self.fields = list(dict.fromkeys(score for _, _, score in columns))
        places = {score: place for place, score in enumerate(self.fields)}
        self.column_fields = np.array([places[score] for _, _, score in columns], np.intp)

    def columns_of(self, task: int) -> NDArray[np.intp]:
        return np.flatnonzero(self.column_tasks == task)

    def objectives_of(self, task: int | None) -> NDArray[np.intp]:
        """The columns of one task's objectives, or with None, of all."""
        tasks = self.column_tasks[: len(self.objectives)]
        return np.arange(len(tasks)) if task is None else np.flatnonzero(tasks == task)

    def gains(self, scores: Floats) -> Floats:
        """The objectives, turned so that more is better."""
        return scores[..., : len(self.objectives)] * self.signs

    def natural(self, gains: Floats) -> Floats:
        """Gains back in the game's own units, and never -0."""
        return gains * self.signs + 0.0

    def bounds(self, scores: Floats) -> Bounds:
        """Each objective's worst and best gain: as declared, or else as found in `scores`."""
        return self.declared.completed_by(Bounds.found_in([self.gains(scores)]))

    def scaled(self, scores: Floats, task: int | None = None) -> Floats:
        """The objectives, or one task's, from 0 (worst) to 1 (best)."""
        return self.bounds(scores).scaled(self.gains(scores))[:, self.objectives_of(task)]

    def named(self, scores: Floats) -> dict[str, float]:
        return dict(zip(self.names, scores.tolist()))

    def goal(self, text: str) -> "Goal":
        """Read a goal such as `front.damage_received<=10`."""
        match = re.fullmatch(rf"(.+?)(<=|>=|<|>)\s*({_NUMBER})\s*", text)
        if not match:
            raise ModewrightError(
                f"cannot read the goal {quoted(text)}. Write it like '{self.names[0]}>=100', "
                "with one of <, <=, >, >=, and in quotes in a shell."
            )
        column = self.names.index(choose("score", match[1].strip(), self.names))
        return Goal(text, column, match[2], float(match[3]))


@dataclass(frozen=True)
class Goal:
    text: str
    column: int
    comparison: str
    value: float

    def met_by(self, scores: Floats) -> Any:
        return _COMPARISONS[self.comparison](scores[..., self.column], self.value)


def meets(goals: Sequence[Goal], scores: Floats) -> NDArray[np.bool_]:
    """Which rows of `scores` meet every goal."""
    met = np.ones(scores.shape[:-1], np.bool_)
    for goal in goals:
        met &= goal.met_by(scores)
    return met


_COMPARISONS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
