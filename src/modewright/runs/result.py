"""`result.json`: how a run ended, and how its champion scored."""

from collections.abc import Iterable, Iterator
from typing import Literal

from pydantic import Field

from modewright.core.errors import quoted
from modewright.core.schema import Schema
from modewright.search.state import Count

Stop = Literal["generations", "budget", "total_steps", "time", "until", "converged"]
Intervals = dict[str, tuple[float, float]]


class Tournament(Schema):
    """`scores[name][team][opponent]`: what that team's brain scores against that opponent."""

    teams: list[str]
    opponents: list[str]
    scores: dict[str, list[list[float]]]
    trials: int  # of each task, in the pairing that had fewest


class Scoring(Schema):
    """A champion beside its baselines, on the same `trials` of each task.

    The champion's own means are in its file. The first release recorded none of this.
    """

    stage: str | None = None
    trials: Count | None = None
    # 95% intervals of the means. Empty for one trial.
    intervals: Intervals = {}
    baselines: dict[str, dict[str, float]] = {}
    baseline_intervals: dict[str, Intervals] = {}
    beats_random: bool | None = None
    roles_not_beating_random: list[str] = []
    # Those in which the champion took no step.
    unplayed_tasks: list[str] = []
    # Whether the champion's scores meet each of `--require`.
    requirements: dict[str, bool] = {}
    # Only in a game with opposed sides.
    tournament: Tournament | None = None


class Result(Scoring):
    """Written last, so that its presence says that the run is finished."""

    format: Literal[1] = 1
    generation: Count
    stopped_by: Stop
    seconds: float = Field(ge=0)
    advice: str = ""


def never_played(tasks: Iterable[str]) -> Iterator[str]:
    for task in tasks:
        yield (
            f"The champion never played the task {quoted(task)} in its fresh trials, so what it "
            "does there is untested."
        )
