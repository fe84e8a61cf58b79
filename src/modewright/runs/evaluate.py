"""Scores on fresh trials, with intervals and mode usage, for a brain or a run's population."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import accumulate
from math import isnan
from typing import Any

import numpy as np

from modewright.backends.backend import Backend, open_backend
from modewright.backends.batch import Lineup
from modewright.backends.fresh import FreshScores, lineup_for, score_fresh
from modewright.brain import Brain, Team, members_of
from modewright.contract.game import GameSpec
from modewright.contract.objectives import Floats
from modewright.contract.roles import role_games
from modewright.core.errors import ModewrightError
from modewright.core.files import naming
from modewright.core.numbers import intervals
from modewright.core.seeds import Purpose
from modewright.runs.folder import Run
from modewright.runs.rival import Rival, mates_and_opponents, open_contest, roles_to_play
from modewright.runs.roles import scored_in_role
from modewright.runs.settings import check_settings
from modewright.runs.subject import Subject, Target
from modewright.search.checks import require_playable
from modewright.search.choices import best_first, combinations, holds_teams
from modewright.search.matches import Matches
from modewright.search.selection import hypervolume_of_pools
from modewright.search.state import Pool

log = logging.getLogger("modewright")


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
    # Reversals a second, and the names behind `mode_usage`. Neither is given in a population.
    jitter: float | None = None
    mode_names: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Evaluation:
    game: str
    trials: int
    seed: int
    brains: list[Scored]
    # For a run: its champion, and the final population's fresh hypervolume if scales are declared.
    champion: Scored | None = None
    hypervolume: float | None = None
    # What all of them were played under. The stage is the one that has these rules, if any has.
    rules: dict[str, Any] = field(default_factory=dict)
    stage: str | None = None
    # In a game with roles: those that `brains` play, one each, and their opponents if any.
    roles: list[str] = field(default_factory=list)
    against: str | None = None


def evaluate(
    target: Target,
    *,
    game: str | GameSpec | None = None,
    trials: int = 100,
    seed: int = 0,
    rules: Mapping[str, Any] | None = None,
    stress: bool = False,
    against: Target | None = None,
    role: str | None = None,
    workers: int | None = None,
) -> Evaluation:
    """Play `trials` fresh trials of each task: for a run, with its whole final population.

    `stress` also plays the brain, or the run's champion, under the game's unseen conditions.

    In a game with roles, the champion of `role`, or of each role, plays `against` a brain, a run's
    champion, `"random"`, `"idle"` or `"script"`; by default, against the target's own other side.
    """
    checked = check_settings({"seed": seed, "workers": workers, "rules": dict(rules or {})})
    seed, workers, rules = checked.seed, checked.workers, checked.rules
    if trials < 1:
        raise ModewrightError(f"trials should be at least 1; got {trials}.")
    subject, rival, played = open_contest(target, against, game, rules)
    if not played.roles and (role or (subject.home and subject.home.manifest.roles)):
        subject = replace(subject, run=None, brain=subject.of_role(role).team)
    run = None if played.roles else subject.run
    # A specialist plays its own task alone.
    brains = max((len(pool.brains) for pool in run.state.pools), default=1) if run else 1
    require_playable(played, trials * brains, f"{trials:,} trials for each brain")
    if stress and not played.unseen:
        raise ModewrightError(
            f"{played.name} declares no conditions to try. A Game lists them as "
            "`unseen={NAME: {RULE: VALUE}}`."
        )
    if played.roles:
        label = (rival or subject).name
        scored = _scored_roles(played, subject, role, rival, trials, seed, workers)
        for name, unseen in played.unseen.items() if stress else ():
            changed = played.with_rules(unseen)
            again = _scored_roles(changed, subject, role, rival, trials, seed, workers)
            for each, under in zip(scored, again):
                each.unseen[name] = under.scores
        champion = scored[0] if subject.run and not scored[1:] else None
        evaluation = Evaluation(
            played.name, trials, seed, scored, champion, None, played.rule_values
        )
        names = [each.name for each in scored]
        return replace(evaluation, roles=names, against=label if played.sides[1:] else None)
    with open_backend(played, workers) as backend:
        one, population, volume = None, list[Scored](), None
        if not run or run.result or stress:
            name = "champion" if run else subject.name
            with naming(name):
                lineup = lineup_for(subject.team, played)
            fresh = score_fresh(backend, [lineup], trials, seed, jitter=True)
            one = _in_detail(played, name, lineup, fresh)
        if run:
            log.info("Scoring the final population on fresh trials...")
            population, pools = score_population(backend, run, trials, seed)
            volume = hypervolume_of_pools(played.scoreboard, pools)
    if one and stress:
        one = replace(one, unseen=_stressed(played, subject.team, trials, seed, workers))
    if one and (run is None or run.settings.mixed):
        population = [one, *population]
    champion, stage = one if run else None, subject.stage(played)
    return Evaluation(
        played.name, trials, seed, population, champion, volume, played.rule_values, stage
    )


def _scored_roles(
    game: GameSpec,
    subject: Subject,
    role: str | None,
    rival: Rival | None,
    trials: int,
    seed: int,
    workers: int | None,
) -> list[Scored]:
    roles, names, scored = role_games(game), roles_to_play(game, subject, role), []
    mates, opponents = mates_and_opponents(game, subject, rival)
    with open_backend(game, workers) as backend:
        for name in names:
            fresh = scored_in_role(backend, roles[name], mates, opponents, trials, seed)
            scored.append(_in_detail(roles[name], name, (mates[name],), fresh))
    return scored


def score_population(
    backend: Backend, run: Run, trials: int, seed: int
) -> tuple[list[Scored], list[Pool]]:
    """Every brain of a run, and its pools with fresh scores. Specialists are played once each."""
    game, board = backend.game, backend.game.scoreboard
    parts, pools = [], []
    for pool in run.pools(game):
        scored, scores = _score_pool(backend, pool, run.settings.mixed, trials, seed)
        parts.append(scored)
        pools.append(replace(pool, scores=scores))
    choices = combinations(pools, board)
    undominated, listed = choices.undominated(board).tolist(), []
    for index in best_first(board, choices.scores):
        own = [part[row] for part, row in zip(parts, choices.rows[index, 0])]
        one = own[0] if len(own) == 1 else _side_by_side(game, own)
        listed.append(replace(one, name=choices.name(index), undominated=undominated[index]))
    return listed, pools


def _score_pool(
    backend: Backend, pool: Pool, mixed: bool, trials: int, seed: int
) -> tuple[list[Scored], Floats]:
    game = backend.game
    tasks = game.trial_tasks if pool.task is None else [pool.task]
    if not mixed or holds_teams([pool]):
        lineups = [members_of(team) for team in pool.brains]
        fresh = score_fresh(backend, lineups, trials, seed, tasks=tasks)
        scored = [
            _scored(game, "", each, fresh, row, pool.task) for row, each in enumerate(lineups)
        ]
        return scored, fresh.means
    random = np.random.default_rng([seed, Purpose.REPORT])
    matches = Matches(
        game, pool.brains, tasks, [None], trials, random, mixed=True, purpose=Purpose.REPORT
    )
    results = matches.results(backend.play(matches.batches))
    return [
        _brain_scored(game, "", brain, scores, usage, pool.task)
        for brain, scores, usage in zip(pool.brains, results.scores, results.usage)
    ], results.scores


def _in_detail(game: GameSpec, name: str, lineup: Lineup, fresh: FreshScores) -> Scored:
    return replace(
        _scored(game, name, lineup, fresh, 0),
        jitter=None if fresh.jitter is None else float(fresh.jitter[0]),
        mode_names=lineup[0].mode_names if len(lineup) == 1 else [],
    )


def _scored(
    game: GameSpec, name: str, lineup: Lineup, fresh: FreshScores, row: int, task: int | None = None
) -> Scored:
    trials, usage = fresh.trials[row], fresh.usage[row]
    one = _brain_scored(game, name, lineup[0], trials.mean(axis=0), usage[0], task)
    one = replace(one, intervals=intervals(game.scoreboard.names, trials))
    if len(lineup) == 1:
        return one
    members = [
        _brain_scored(game, f"member-{npc}", brain, fresh.members[row, npc], usage[npc], task)
        for npc, brain in enumerate(lineup)
    ]
    return replace(one, mode_usage={}, members=members)


def _brain_scored(
    game: GameSpec, name: str, brain: Brain, means: Floats, usage: Any, task: int | None
) -> Scored:
    """For all tasks, or for a specialist's own. `usage` is steps by task and mode."""
    scores = {key: mean for key, mean in game.scoreboard.named(means).items() if not isnan(mean)}
    shares = {
        game.tasks[index]: (steps[: len(brain.modes)] / max(1, steps.sum())).tolist()
        for index, steps in enumerate(usage)
        if task in (index, None)
    }
    return Scored(name, scores, mode_usage=shares)


def _side_by_side(game: GameSpec, specialists: Sequence[Scored]) -> Scored:
    """The scores of the brain or team that has these specialists' modes, one after another."""
    names = game.scoreboard.names
    scores = {key: value for each in specialists for key, value in each.scores.items()}
    spans = {key: value for each in specialists for key, value in each.intervals.items()}
    own = {task: shares for each in specialists for task, shares in each.mode_usage.items()}
    ends = list(accumulate(map(len, own.values()), initial=0))
    return Scored(
        specialists[0].name,
        {name: scores[name] for name in names},
        {name: spans[name] for name in names if name in spans},
        {
            task: [0.0] * start + shares + [0.0] * (ends[-1] - start - len(shares))
            for (task, shares), start in zip(own.items(), ends)
        },
        [_side_by_side(game, each) for each in zip(*(each.members for each in specialists))],
    )


def _stressed(
    game: GameSpec, team: Brain | Team, trials: int, seed: int, workers: int | None
) -> dict[str, dict[str, float]]:
    scores = {}
    for name, rules in game.unseen.items():
        with open_backend(game.with_rules(rules), workers) as backend:
            fresh = score_fresh(backend, [lineup_for(team, game)], trials, seed)
        scores[name] = game.scoreboard.named(fresh.means[0])
    return scores
