"""Scoring brains on trials that no run has trained on."""

import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from modewright.backends.backend import Backend
from modewright.backends.batch import Batch, Lineup
from modewright.backends.jitter import STEPS, jitter_of
from modewright.brain import Brain, Team, members_of
from modewright.contract.game import Conditions, GameSpec
from modewright.contract.objectives import Floats
from modewright.contract.roles import chosen_role, role_games
from modewright.core.errors import ModewrightError, choose
from modewright.core.seeds import Purpose, fresh_seeds

_SECONDS_AFTER_COMPILING = 0.25


@dataclass(frozen=True)
class FreshScores:
    trials: Floats  # [lineup, trial, column of the scoreboard]: means over the team
    members: Floats  # [lineup, npc, column]: means over the trials
    usage: NDArray[np.int64]  # [lineup, brain in it, task, mode]
    longest: NDArray[np.int64]  # [lineup, task played]: the steps of its longest trial
    jitter: Floats | None = None  # [lineup], if it was asked for and the backend can measure it

    @property
    def count(self) -> int:
        return int(self.trials.shape[1])

    @property
    def means(self) -> Floats:
        return np.asarray(self.trials.mean(axis=1))


def lineup_for(team: Brain | Team | Lineup, game: GameSpec) -> Lineup:
    """A brain or a mixed team, ready to play `game`. A lineup is ready as it is."""
    if isinstance(team, tuple):
        return team
    members = members_of(team)
    if game.roles:
        return lineup_of_roles(brains_by_role(team, game), game)
    if len(roles := roles_of(team)) > 1:
        chosen_role(roles, None, "the team")
    if len(members) not in (1, game.team_size):
        raise ModewrightError(
            f"the team has {len(members)} brains, but {game.name} has {game.team_size} NPCs."
        )
    return tuple(brain.fitted_to(game.interface) for brain in members)


def roles_of(team: Brain | Team) -> list[str]:
    """Those that its brains name."""
    return list(dict.fromkeys(filter(None, (each.interface.role for each in members_of(team)))))


def brains_by_role(team: Brain | Team, game: GameSpec) -> dict[str, Brain]:
    """Ready to play. A brain that names no role takes every role that it fits."""
    roles, members = role_games(game), members_of(team)
    if len(members) > 1 and len(roles_of(team)) < len(members):
        raise ModewrightError(f"{game.name} has roles, so it needs one brain for each of them.")
    brains, misfits = {}, []
    for brain in members:
        own = brain.interface.role
        for name in (
            [choose("role", own, roles)] if own and len(members) + len(roles) > 2 else roles
        ):
            try:
                brains[name] = brain.fitted_to(roles[name].interface)
            except ModewrightError as error:
                misfits.append(ModewrightError(f"as {name}: {error}"))
    if misfits and (roles_of(team) or not brains):
        raise misfits[0]
    return brains


def lineup_of_roles(brains: Mapping[str, Brain], game: GameSpec) -> Lineup:
    for role in game.roles:
        if role.name not in brains:
            raise ModewrightError(
                f"{game.name} also needs a brain for the role {role.name}. Give the run's folder."
            )
    return tuple(brains[group.role] for group in game.groups for _ in group.npcs)


def score_fresh(
    backend: Backend,
    lineups: Sequence[Lineup],
    trials: int | range,
    seed: int,
    purpose: Purpose = Purpose.REPORT,
    tasks: Sequence[int] | None = None,
    stage: Conditions = None,
    deadline: float | None = None,
    jitter: bool = False,
) -> FreshScores:
    """Every lineup plays the same `trials` of each task: the first so many, or those in a range.

    Columns of tasks left out are NaN. After the first two, trials stop at `deadline`.
    """
    game, board = backend.game, backend.game.scoreboard
    trials = trials if isinstance(trials, range) else range(trials)
    tasks = game.trial_tasks if tasks is None else tasks
    series = [np.tile(fresh_seeds(seed, purpose, t, trials.stop), (len(lineups), 1)) for t in tasks]
    played = [
        backend.play(
            [
                Batch(lineups, t, seeds[:, part], stage, jitter=jitter)
                for t, seeds in zip(tasks, series)
            ]
        )
        for part in slices_in_time(game, trials, deadline, first=2)
    ]
    count = sum(first.steps.shape[1] for first, *_ in played)
    by_trial = np.full((len(lineups), count, len(board.names)), np.nan)
    by_member = np.full((len(lineups), game.team_size, len(board.names)), np.nan)
    for task, outcomes in zip(tasks, zip(*played)):
        scores = np.concatenate([each.scores for each in outcomes], axis=1)
        columns = board.columns_of(task)
        fields = board.column_fields[columns]
        by_trial[..., columns] = game.column_scores(scores)[..., columns]
        by_member[..., columns] = scores.mean(axis=1)[:, fields].swapaxes(1, 2)
    usage = np.sum([each.usage for outcomes in played for each in outcomes], axis=0)
    tallies = np.concatenate([each.reversals for outcomes in played for each in outcomes], axis=1)
    longest = np.max([[each.steps.max(axis=1) for each in outcomes] for outcomes in played], 0).T
    if not tallies[:, :, STEPS].any():
        return FreshScores(by_trial, by_member, usage, longest)
    rates = jitter_of(tallies, game.steps_per_second).mean(axis=(1, 2))
    return FreshScores(by_trial, by_member, usage, longest, rates)


def is_past(deadline: float | None) -> bool:
    return deadline is not None and time.monotonic() >= deadline


def share_of_time(share: float, deadline: float | None) -> float | None:
    """An earlier deadline, at `share` of the time that is left."""
    now = time.monotonic()
    return None if deadline is None else now + share * (deadline - now)


def slices_in_time(
    game: GameSpec, work: range, deadline: float | None, first: int = 1
) -> Iterator[range]:
    """`work` in growing slices, for as long as the caller's pace says that one more will fit."""
    if deadline is None:
        yield work
        return
    size, may_compile = first, game.runs_compiled
    while part := work[:size]:
        began = time.monotonic()
        yield part
        work, now = work[size:], time.monotonic()
        if may_compile:
            # That slice's time says nothing of the next one's.
            deadline, may_compile = max(deadline, now + _SECONDS_AFTER_COMPILING), False
        else:
            size = int(size * np.clip((deadline - now) / max(now - began, 1e-6), 0, 4))


def trials_in_time(backend: Backend, team: Brain | Team, stage: Conditions, deadline: float) -> int:
    """About how many trials of each task `team` can play before `deadline`, by timing a few."""
    game, pace = backend.game, 0.0
    if is_past(deadline):
        return 0
    for part in slices_in_time(game, range(200), share_of_time(0.1, deadline)):
        began = time.monotonic()
        score_fresh(backend, [lineup_for(team, game)], part, 0, Purpose.PICK, stage=stage)
        pace = max(pace, len(part) / max(time.monotonic() - began, 1e-6))
    return max(0, int(pace * (deadline - time.monotonic())))
