"""A run reduced to some 10 kB: all that the analysis and the report need of it."""

import json
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, model_validator

from modewright.backends.backend import open_backend
from modewright.brain import Brain, Origin, Team, members_of
from modewright.brain.file import from_data, to_data
from modewright.contract.game import GameSpec
from modewright.contract.objectives import Floats, Scoreboard, meets
from modewright.core import limits
from modewright.core.errors import ModewrightError
from modewright.core.numbers import rounded
from modewright.core.schema import Schema, read_validated
from modewright.runs.evaluate import Scored, evaluate, score_population
from modewright.runs.folder import Run
from modewright.runs.manifest import Manifest
from modewright.search.choices import best_first, combinations
from modewright.search.selection import hypervolume_of_pools
from modewright.search.state import Count, Pool

FORMAT = 1
# `evaluate`'s default, so that it gives the same scores. All runs meet the same fresh trials.
_SEED = 0
_DIGITS = 6
_HISTORY_ROWS, _FEWEST_ROWS_A_STAGE = 51, 21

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
    # The first release recorded none of the rest. The rules are those of the fresh scores.
    fresh_rules: dict[str, Any] | None = None
    goals_met: bool | None = None  # None without `until`
    beats_random: bool | None = None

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
        if self.passes is not None and not self.game.stages:
            raise ValueError("has passes but no stages")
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

    def stage(self, kind: Kind | None = None) -> str:
        """The stage that the population's scores are from, or with no `kind`, the champion's."""
        if self.passes is None:
            return ""
        names = self.game.stages
        # A pass in the last generation comes after its training scores.
        passed = sum(kind is None or at < self.generations for at in self.passes)
        return names[-1] if kind == "fresh" or passed >= len(names) else names[passed]

    def gains(self, kind: Kind) -> list[Floats]:
        """For each population, `[brain, objective]`, with NaN in the columns of other tasks."""
        tables, names = [getattr(each, kind) for each in self.populations], self.board.names
        columns = (np.broadcast_arrays(*(table.get(n, np.nan) for n in names)) for table in tables)
        return [self.board.gains(np.column_stack(each)) for each in columns]

    def as_json(self) -> str:
        """A line for each key. Whole numbers lose their `.0`, which is a tenth of the file."""
        data = json.loads(
            self.model_dump_json(),
            parse_float=lambda text: int(text[:-2]) if text.endswith(".0") else float(text),
        )
        lines = (f'"{key}":{json.dumps(data[key], separators=(",", ":"))}' for key in data)
        return "{" + ",\n".join(lines) + "}\n"


def read_summary(path: Path) -> Summary:
    return read_validated(Summary, path, limits.BRAIN_FILE_BYTES, FORMAT)


def summarise(
    run: Run, game: GameSpec | None, workers: int | None = None, rows: int = _HISTORY_ROWS
) -> Summary:
    """`game` is `run.game()`; without it nothing is played. About `rows` of history are kept."""
    state, result, is_staged = run.state, run.result, run.stages != [None]
    if not state.generation:
        raise ModewrightError(f"{run.path} has not finished a generation yet.")
    pools = run.pools(game) if game else list(state.pools)
    scored, fresh, stages = list[Scored](), list[Pool](), {}
    if game:
        for stage in range(len(game.stages)) if is_staged else [None]:
            with open_backend(game.at_stage(stage), workers) as backend:
                scored, fresh = score_population(backend, run, run.settings.report_trials, _SEED)
            if stage is not None:
                stages[game.stages[stage].name] = _stage(game, stage, fresh)
    volume = hypervolume_of_pools(run.scoreboard, fresh) if fresh else None
    return Summary(
        format=1,
        game=run.manifest.model_copy(update={"signature": "", "method_signature": ""}),
        method=run.settings.method_name,
        seed=run.settings.seed,
        mixed=run.settings.mixed,
        generations=state.generation,
        trials=state.trials,
        steps=state.steps,
        fresh_trials=run.settings.report_trials,
        fresh_hypervolume=None if volume is None else rounded(volume, _DIGITS),
        passes=list(state.curriculum.passes) if is_staged else None,
        stages=stages,
        modes=_modes(scored) if scored else None,
        champion=_champion(run, game, pools, workers),
        populations=[
            Population(
                task=None if pool.task is None else run.manifest.tasks[pool.task],
                training=_columns(run, pool.scores),
                fresh=_columns(run, fresh[index].scores) if fresh else None,
                sensors=sensors_used(pool.brains),
            )
            for index, pool in enumerate(pools)
        ],
        history=_thinned(run, rows),
        fresh_rules=backend.game.rule_values if game else None,
        goals_met=result.stopped_by == "until" if result and run.settings.until else None,
        beats_random=result.beats_random if result else None,
    )


def sensors_used(teams: Sequence[Brain | Team]) -> dict[str, float]:
    """The share of the brains in which each sensor can reach an action or a preference."""
    brains = [brain for team in teams for brain in members_of(team)]
    counts = Counter(
        name
        for brain in brains
        for name in brain.pruned().without_unread_sensors().interface.sensor_names
    )
    return {name: round(count / len(brains), 3) for name, count in counts.items()}


def _stage(game: GameSpec, stage: int, fresh: Sequence[Pool]) -> Stage:
    board = game.scoreboard
    means = np.fmax.reduce([pool.scores.mean(axis=0) for pool in fresh])
    met = meets([board.goal(text) for text in game.stages[stage].goals], means)
    return Stage(scores=dict(zip(board.names, _all_rounded(means))), meets_goals=bool(met))


def _modes(scored: Sequence[Scored]) -> Modes:
    brains = [brain for team in scored for brain in team.members or [team]]
    shares = [np.sum(list(brain.mode_usage.values()), axis=0) for brain in brains]
    figures = [(len(s), np.count_nonzero(s), s.max() / (s.sum() or 1)) for s in shares]
    count, used, main_share = _all_rounded(np.array(figures).mean(axis=0))
    return Modes(count=count, used=used, main_share=main_share)


def _champion(run: Run, game: GameSpec | None, pools: list[Pool], workers: int | None) -> Champion:
    """An unfinished run has none, and gives its best-balanced brain by training scores."""
    choices = combinations(pools, run.scoreboard)
    team = run.champion if run.result else choices[best_first(run.scoreboard, choices.scores)[0]]
    scores, usage = team.origin.scores, {}
    if game:
        played, trials = game.at_stage(run.stages[-1]), run.settings.report_trials
        [scored] = evaluate(team, game=played, trials=trials, seed=_SEED, workers=workers).brains
        scores, usage = scores or scored.scores, (scored.members or [scored])[0].mode_usage
    origin = Origin(team.origin.game, rules=team.origin.rules, set_rules=team.origin.set_rules)
    brain = to_data(replace(members_of(team)[0].pruned(), origin=origin))
    # Of the meanings, the drawing needs only the names of choices.
    if choices_named := brain.pop("meanings", {}).get("choices"):
        brain["meanings"] = {"choices": choices_named}
    return Champion(
        brain=brain,
        scores={name: rounded(score, _DIGITS) for name, score in scores.items()},
        mode_usage={task: _all_rounded(shares) for task, shares in usage.items()},
    )


def _columns(run: Run, scores: Floats) -> Columns:
    named = zip(run.scoreboard.names, scores.T)
    return {name: _all_rounded(column) for name, column in named if not np.isnan(column).any()}


def _thinned(run: Run, rows: int) -> Columns:
    ends = sorted({0, *run.state.curriculum.passes, run.state.generation})
    each = max(rows // (len(ends) - 1), _FEWEST_ROWS_A_STAGE)
    spread = [np.linspace(start, end - 1, each) for start, end in pairwise(ends)]
    kept = np.unique(np.round(spread).astype(np.intp))
    counts = {name: np.take(run.history[name], kept).tolist() for name in ("generation", "trials")}
    return counts | {
        name: _all_rounded(_at(kept, values), digits=4)
        for name, values in run.history.items()
        if name == "hypervolume" or name.startswith(("best.", "mean."))
    }


def _at(rows: NDArray[np.intp], column: Sequence[float]) -> Floats:
    """A generation that did not play a task has NaN for its means, so its neighbours stand in."""
    known = np.flatnonzero(~np.isnan(column))
    return np.asarray(np.interp(rows, known, np.take(column, known)))


def _all_rounded(values: Iterable[float], digits: int = _DIGITS) -> list[float]:
    return [rounded(value, digits) for value in values]
