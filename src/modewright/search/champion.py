"""Picking the best-balanced brain or team of a final population, on fresh trials."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from modewright.backends.backend import Backend
from modewright.backends.batch import Lineup
from modewright.backends.fresh import (
    FreshScores,
    is_past,
    lineup_for,
    score_fresh,
    slices_in_time,
    trials_in_time,
)
from modewright.brain import Brain, Team
from modewright.contract.game import Conditions
from modewright.contract.objectives import Floats, Goal, Scoreboard, meets
from modewright.core.errors import ModewrightError
from modewright.core.seeds import Purpose
from modewright.search.choices import (
    Choices,
    assembled,
    best_first,
    can_list_all,
    combinations,
    dealt_teams,
    holds_teams,
)
from modewright.search.matches import Matches
from modewright.search.requirements import shortfall
from modewright.search.selection import balance
from modewright.search.state import Pool

SHORTLIST = 5
# A shortlisted brain plays this many times the trials of the first pass.
SECOND_LOOK = 5
# Ever longer looks at a brain that may end the run: its trials so far, as a multiple of the first
# pass, and the standard errors by which it must meet the goals. Many brains get a try, so the last
# look must leave no doubt.
_LOOKS = ((1, 0), (3, 0), (10, 2))
_SIGNIFICANCE = 0.05
# Scores that differ by less than this share are equal.
_ROUNDING = 1e-9


@dataclass(frozen=True)
class Picker:
    """Picks on `trials` fresh trials a task, which are neither trained on nor reported.

    With a `deadline`, it tries fewer brains on fewer trials, or goes by training scores alone.
    """

    backend: Backend
    trials: int
    seed: int
    stages: Sequence[Conditions]
    mixed: bool
    deadline: float | None = None
    # Whether to take the nearest brain if none meets the goals, and not to refuse.
    takes_nearest: bool = False

    @property
    def _board(self) -> Scoreboard:
        return self.backend.game.scoreboard

    def deals_teams(self, pools: Sequence[Pool]) -> bool:
        return self.mixed and not holds_teams(pools)

    def choices(self, pools: Sequence[Pool]) -> Choices:
        """The brains, or teams dealt from them, by the pools' scores. Nothing is played."""
        brains = combinations(pools, self._board)
        if not self.deals_teams(pools):
            return brains
        return dealt_teams(brains, self._board, self.backend.game.team_size, self.seed)

    def scored(self, choices: Choices) -> Choices:
        scores = self.score([choices[i] for i in range(len(choices))], self.trials, choices.task)
        return replace(choices, scores=scores)

    def score(self, teams: Sequence[Brain | Team], trials: int, task: int | None = None) -> Floats:
        """Each team's means over the trials and the stages."""
        lineups = [lineup_for(team, self.backend.game) for team in teams]
        means = [self.play(lineups, range(trials), task, stage).means for stage in self.stages]
        return np.asarray(np.mean(means, axis=0))

    def play(
        self,
        lineups: Sequence[Lineup],
        trials: range,
        task: int | None,
        stage: Conditions,
        purpose: Purpose = Purpose.PICK,
    ) -> FreshScores:
        """In one task, or with None, in all."""
        backend, tasks = self.backend, None if task is None else [task]
        return score_fresh(
            backend, lineups, trials, self.seed, purpose, tasks, stage, self.deadline
        )

    def replayed(self, pool: Pool) -> Pool:
        """The pool with fresh scores, less any brains that the deadline cuts off."""
        game, everyone = self.backend.game, range(len(pool.brains))
        if is_past(self.deadline):
            return pool
        first = len(everyone) if self.deals_teams([pool]) else 1
        parts = slices_in_time(game, everyone, self.deadline, first)
        scores = np.concatenate([self._first_pass(pool.only(part)) for part in parts])
        return replace(pool, brains=pool.brains[: len(scores)], scores=scores)

    def _first_pass(self, pool: Pool) -> Floats:
        if holds_teams([pool]):
            return replace(self, deadline=None).score(pool.brains, self.trials, pool.task)
        matches = Matches(
            self.backend.game,
            pool.brains,
            self.backend.game.trial_tasks if pool.task is None else [pool.task],
            self.stages,
            self.trials,
            np.random.default_rng([self.seed, Purpose.PICK]),
            mixed=self.mixed,
            same_seeds=True,
            purpose=Purpose.PICK,
        )
        return matches.results(self.backend.play(matches.batches)).scores

    def best(self, pools: Sequence[Pool], goals: Sequence[Goal] = ()) -> Brain | Team:
        """The best-balanced brain or team that meets the goals."""
        picker, pools = self._shrunk_to_fit(pools)
        # A shortlist of whole combinations could hold one lucky specialist throughout.
        groups = _groups(pools, apart=bool(goals))
        return assembled([picker._best_of(group, self._goals_of(group, goals)) for group in groups])

    def _shrunk_to_fit(self, pools: Sequence[Pool]) -> tuple["Picker", Sequence[Pool]]:
        if self.deadline is None:
            return self, pools
        trials = trials_in_time(
            self.backend, self._likeliest(pools), self.stages[-1], self.deadline
        )
        trials //= len(self.stages)
        size, second_look = max(len(pool.brains) for pool in pools), SHORTLIST * SECOND_LOOK
        if trials >= size + second_look:
            return replace(self, trials=min(self.trials, trials // (size + second_look))), pools
        kept = max(trials - second_look, min(SHORTLIST, trials // (1 + SECOND_LOOK)))
        if kept < 2:
            return replace(self, trials=0), pools
        orders = [best_first(self._board, pool.scores, task=pool.task) for pool in pools]
        return replace(self, trials=1), [p.only(order[:kept]) for p, order in zip(pools, orders)]

    def _likeliest(self, pools: Sequence[Pool]) -> Brain | Team:
        choices = self.choices(pools)
        if self.deals_teams(pools):
            return choices[0]
        return choices[best_first(self._board, choices.scores, task=choices.task)[0]]

    def _best_of(self, pools: Sequence[Pool], goals: Sequence[Goal]) -> Brain | Team:
        if self.trials and not is_past(self.deadline):
            pools = [*map(self.replayed, pools)]
        if not self.trials or is_past(self.deadline):
            return self._likeliest(pools)
        choices = self.choices(pools)
        return self._second_look(
            self.scored(choices) if self.deals_teams(pools) else choices, goals
        )

    def _second_look(self, choices: Choices, goals: Sequence[Goal]) -> Brain | Team:
        board, task = self._board, choices.task
        likely = best_first(board, choices.scores, goals, task)[: 4 * SHORTLIST]
        # Luck in the first pass cuts both ways, so the nearest misses get a look too.
        missed = np.argsort(shortfall(goals, choices.scores, choices.scores), kind="stable")
        likely += [row for row in missed.tolist() if goals and row not in likely][: 2 * SHORTLIST]
        seen = []
        for start in range(0, len(likely), SHORTLIST):
            shortlist = [choices[index] for index in likely[start : start + SHORTLIST]]
            seen.append(scores := self.score(shortlist, self.trials * SECOND_LOOK, task))
            # On the whole population's scale, where objectives declare none.
            scaled = board.scaled(np.concatenate([scores, choices.scores]), task)[: len(scores)]
            balances = np.where(meets(goals, scores), balance(scaled), -1)
            if balances.max() >= 0:
                return shortlist[int(balances.argmax())]
        scores = np.concatenate(seen)
        row = shortfall(goals, scores, choices.scores).argmin()
        if self.takes_nearest:
            return choices[likely[row]]
        nearest = scores[row]
        found = ", ".join(f"{board.names[g.column]} {nearest[g.column]:.4g}" for g in goals)
        raise ModewrightError(
            f"no brain meets all the goals on {self.trials * SECOND_LOOK} fresh trials a task. "
            f"The nearest scores {found}."
        )

    def meeting(self, pools: Sequence[Pool], goals: Sequence[Goal]) -> Brain | Team | None:
        """The most promising brain or team, if it meets the goals on fresh trials."""
        groups = [(group, self._goals_of(group, goals)) for group in _groups(pools)]
        if not all(meets(own, combinations(g, self._board).scores).any() for g, own in groups):
            return None
        found = []
        for group, own in groups:
            if not (one := self._meeting(group, own)):
                return None
            found.append(one)
        return assembled(found)

    def _meeting(self, pools: Sequence[Pool], goals: Sequence[Goal]) -> Brain | Team | None:
        if not goals:
            return self._likeliest(pools)
        choices, board, rows = self.choices(pools), self._board, [0]
        if not self.deals_teams(pools):
            # Those with the best training scores are often only the luckiest, so try a few.
            orders = (best_first(board, choices.scores, own, choices.task) for own in (goals, ()))
            rows = list(dict.fromkeys(row for order in orders for row in order))[:SHORTLIST]
        for row in rows:
            passed = self._looks_passed(choices[row], goals, choices.task)
            # The last look is long, so a generation has one at most.
            if passed >= len(_LOOKS) - 1:
                return choices[row] if passed == len(_LOOKS) else None
        return None

    def _looks_passed(self, team: Brain | Team, goals: Sequence[Goal], task: int | None) -> int:
        """For how many of the `_LOOKS` in a row the goals are met in every stage."""
        lineups = [lineup_for(team, self.backend.game)]
        seen: dict[Conditions, list[Floats]] = {stage: [] for stage in self.stages}
        for look, (times, errors) in enumerate(_LOOKS):
            for stage, trials in seen.items():
                if is_past(self.deadline):
                    return look
                more = range(len(trials), times * self.trials)
                fresh = self.play(lineups, more, task, stage, Purpose.UNTIL)
                if fresh.count < len(more):
                    return look
                trials.extend(fresh.trials[0])
                mean = np.mean(trials, axis=0)
                doubt = errors and errors * np.std(trials, axis=0, ddof=1) / np.sqrt(len(trials))
                if not meets(goals, np.array([mean - doubt, mean + doubt])).all():
                    return look
        return len(_LOOKS)

    def _goals_of(self, pools: Sequence[Pool], goals: Sequence[Goal]) -> list[Goal]:
        tasks = {pool.task for pool in pools}
        return [g for g in goals if None in tasks or self._board.column_tasks[g.column] in tasks]


def is_better(board: Scoreboard, ours: Floats, theirs: Floats) -> bool:
    """Whether one player beats another, from their `[trial, column]` scores on the same trials.

    It must be significantly better on some objective, and better balanced over all of them: a
    cautious player may be unbeatable on one. The test is paired, and holds at 5% for any number of
    trials, since it uses Hoeffding's bound on the sign-flip test, with Bonferroni's correction.
    """
    pair = board.gains(np.array([ours, theirs]))
    gains = np.where(np.isclose(pair[0], pair[1], rtol=_ROUNDING, atol=0), 0, pair[0] - pair[1])
    needed = np.sqrt(2 * np.log(gains.shape[1] / _SIGNIFICANCE) * (gains**2).sum(axis=0))
    scaled = board.bounds(np.concatenate([ours, theirs])).scaled(pair.mean(axis=1))
    # As ratios, since a product over many objectives can underflow.
    lead = np.log(np.divide(*balance(scaled[..., None]))).sum()
    no_worse = (gains.sum(axis=0) >= 0).all()
    return bool((gains.sum(axis=0) > needed).any() and (no_worse or lead > 0))


def _groups(pools: Sequence[Pool], apart: bool = False) -> list[Sequence[Pool]]:
    """The pools to choose from together. Tasks are independent, so each can stand alone."""
    return [pools] if can_list_all(pools) and not apart else [[pool] for pool in pools]
