"""Scores on fresh trials, with intervals and mode usage, for a brain or a run's population."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from modewright.backends.backend import Backend, open_backend
from modewright.backends.fresh import lineup_for, score_fresh
from modewright.brain import Brain, Team
from modewright.contract.game import GameSpec
from modewright.contract.objectives import Floats
from modewright.core import numbers
from modewright.core.errors import ModewrightError
from modewright.core.files import naming
from modewright.core.seeds import Purpose
from modewright.runs.defaults import require_playable
from modewright.runs.folder import Run
from modewright.runs.settings import check_settings
from modewright.runs.subject import Target, open_subject
from modewright.search.champion import best_first, combinations
from modewright.search.indicators import hypervolume_of_pools
from modewright.search.matches import Matches
from modewright.search.method import Pool
from modewright.search.selection import pareto_ranks

DEFAULT_TRIALS = 100


@dataclass(frozen=True)
class Scored:
    """One brain or team. Scores are in the game's own units."""

    name: str
    scores: dict[str, float]
    # 95% intervals of the means. Empty for one trial, and for members of a mixed team.
    intervals: dict[str, tuple[float, float]] = field(default_factory=dict)
    # For each task, the share of NPC steps in each mode.
    mode_usage: dict[str, list[float]] = field(default_factory=dict)
    members: list["Scored"] = field(default_factory=list)
    # With `stress`: the scores under each condition that the game holds back from training.
    unseen: dict[str, dict[str, float]] = field(default_factory=dict)
    # In a population: whether no other brain does as well on every objective, and better on one.
    undominated: bool = False


@dataclass(frozen=True)
class Evaluation:
    game: str
    trials: int
    seed: int
    brains: list[Scored]
    # For a run: its champion, and the final population's fresh hypervolume if scales are declared.
    champion: Scored | None = None
    hypervolume: float | None = None


def evaluate(
    target: Target,
    *,
    game: str | GameSpec | None = None,
    trials: int = DEFAULT_TRIALS,
    seed: int = 0,
    rules: Mapping[str, Any] | None = None,
    stress: bool = False,
    workers: int | None = None,
) -> Evaluation:
    """Play `trials` fresh trials of each task: for a run, with its whole final population.

    `stress` also plays the brain, or the run's champion, under the game's unseen conditions.
    """
    checked = check_settings({"seed": seed, "workers": workers, "rules": dict(rules or {})})
    seed, workers, rules = checked.seed, checked.workers, checked.rules
    if trials < 1:
        raise ModewrightError(f"trials should be at least 1; got {trials}.")
    subject = open_subject(target, game, rules)
    played, run = subject.game(), subject.run
    brains = sum(len(pool.brains) for pool in run.state.progress.pools) if run else 1
    require_playable(played, trials * brains, f"{trials:,} trials for each brain")
    if stress and not played.unseen:
        raise ModewrightError(
            f"{played.name} declares no conditions to try. A Game lists them as "
            "`unseen={NAME: {RULE: VALUE}}`."
        )
    with open_backend(played, workers) as backend:
        one = None
        if not run or run.result or stress:
            one = _score_team(
                backend, "champion" if run else subject.name, subject.team, trials, seed
            )
        if one and stress:
            one = replace(one, unseen=_stressed(played, subject.team, trials, seed, workers))
        if run is None:
            return Evaluation(played.name, trials, seed, [one] if one else [])
        population, pools = score_population(backend, run, trials, seed)
    if one and run.settings.mixed:
        population = [one, *population]
    volume = hypervolume_of_pools(played.scoreboard, pools)
    return Evaluation(played.name, trials, seed, population, one, volume)


def score_population(
    backend: Backend, run: Run, trials: int, seed: int
) -> tuple[list[Scored], list[Pool]]:
    """Every brain of a run, and its pools with fresh scores. Specialists are played once each."""
    game, board = backend.game, backend.game.scoreboard
    pools, margins, usages = [], [], []
    for pool in run.pools(game):
        tasks = game.trial_tasks if pool.task is None else [pool.task]
        if run.settings.mixed:
            random = np.random.default_rng([seed, Purpose.REPORT])
            matches = Matches(
                game, pool.brains, tasks, [None], trials, random, mixed=True, purpose=Purpose.REPORT
            )
            results = matches.results(backend.play(matches.batches))
            means, margin, usage = results.scores, results.scores * np.nan, results.usage
        else:
            fresh = score_fresh(backend, [(b,) for b in pool.brains], trials, seed, tasks=tasks)
            means, usage = fresh.means, fresh.usage[:, 0]
            margin = numbers.margin(fresh.trials, axis=1)
        pools.append(replace(pool, scores=means))
        margins.append(margin)
        usages.append(usage)
    choices = combinations(pools, board)
    scored, ranks = [], pareto_ranks(board.gains(choices.scores))
    for index in best_first(board, choices.scores):
        [rows] = choices.recipes[index]
        margin = np.fmax.reduce([each[row] for each, row in zip(margins, rows)])
        if len(pools) > 1:
            usage = np.eye(len(pools), dtype=np.int64)
        else:
            usage = usages[0][rows[0], :, : len(pools[0].brains[rows[0]].modes)]
        one = _scored(game, choices.name(index), choices.scores[index], margin, usage)
        scored.append(replace(one, undominated=bool(ranks[index] == 0)))
    return scored, pools


def _score_team(backend: Backend, name: str, team: Brain | Team, trials: int, seed: int) -> Scored:
    game = backend.game
    with naming(name):
        lineup = lineup_for(team, game)
    fresh = score_fresh(backend, [lineup], trials, seed)
    means, margin = fresh.means[0], numbers.margin(fresh.trials, axis=1)[0]
    if len(lineup) == 1:
        return _scored(game, name, means, margin, fresh.usage[0, 0])
    members = [
        _scored(game, f"member-{npc}", scores, margin * np.nan, usage[:, : len(brain.modes)])
        for npc, (brain, scores, usage) in enumerate(zip(lineup, fresh.members[0], fresh.usage[0]))
    ]
    return replace(_scored(game, name, means, margin, ()), members=members)


def _stressed(
    game: GameSpec, team: Brain | Team, trials: int, seed: int, workers: int | None
) -> dict[str, dict[str, float]]:
    scores = {}
    for name, rules in game.unseen.items():
        with open_backend(game.with_rules(rules), workers) as backend:
            fresh = score_fresh(backend, [lineup_for(team, game)], trials, seed)
        scores[name] = game.scoreboard.named(fresh.means[0])
    return scores


def _scored(
    game: GameSpec,
    name: str,
    means: Floats,
    margins: Floats,
    usage: NDArray[np.int64] | Sequence[Any],
) -> Scored:
    scores = game.scoreboard.named(means)
    intervals = {
        column: (mean - margin, mean + margin)
        for (column, mean), margin in zip(scores.items(), margins.tolist())
        if margin >= 0
    }
    shares = {
        task: (steps / max(1, steps.sum())).tolist() for task, steps in zip(game.tasks, usage)
    }
    return Scored(name, scores, intervals, shares)
