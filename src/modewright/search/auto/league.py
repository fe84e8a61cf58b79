"""Self-play in one task: learners for each role, and the archive of opponents that they meet.

Scores against changing opponents do not compare over time. So a sample is only compared with its
mirror image, a learner with those that met the same opponents, and progress is measured apart,
against fixed opponents.
"""

from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from modewright.backends.batch import Outcome
from modewright.backends.roles import Brains, Matchup
from modewright.contract.game import GameSpec
from modewright.contract.objectives import Bounds, Floats
from modewright.contract.roles import role_games
from modewright.search.auto.aims import Aims, Scalarisation
from modewright.search.auto.learner import Learner, leads_of
from modewright.search.auto.matchmaker import Matchmaker, Pairs, Plan, Test
from modewright.search.auto.opponents import IDLE, Place, Results
from modewright.search.auto.standing import Snapshot, Standing
from modewright.search.auto.starters import starters, survivors
from modewright.search.auto.topology import Network
from modewright.search.choices import team_of

Played = Sequence[tuple[Test, Outcome]]


class Sizes(NamedTuple):
    samples: int  # in a generation of one learner
    learners: int  # the most, for each role
    capacity: int  # of the archive
    trials: float  # in the whole run, if that is known


class Samples(NamedTuple):
    """One group's part in some `Pairs`."""

    pairs: Pairs
    noise: Floats
    outcome: Outcome
    scores: Floats
    gains: Floats


class League:
    """With one side there are no opponents, and the roles only learn beside one another."""

    def __init__(self, game: GameSpec, task: int, sizes: Sizes, seed: int) -> None:
        self._game, self.task, self._sizes = game, task, sizes
        self._roles, self.matchmaker = role_games(game), Matchmaker(game, task, sizes.samples, seed)
        self._aims = {name: Aims(role, task) for name, role in self._roles.items()}

    def start(self, carried: Brains) -> Standing:
        """From another run's brain for each role, if there are any."""
        results = Results.unknown(len(self._game.sides), len(self.matchmaker.fixed))
        learners, most, trials = {}, self._sizes.learners, self._sizes.trials
        for name, role in self._roles.items():
            networks = starters(role, most, trials, self.matchmaker.is_opposed)
            if carried:
                networks[0] = Network.of(carried[name])
            learners[name] = [Learner.on(network, results) for network in networks]
        return Standing(learners=learners, is_carried=bool(carried))

    def conclude(
        self, plan: Plan, outcomes: Sequence[Outcome], share_used: float
    ) -> tuple[Standing, Floats]:
        """The next state, and the mean scores of the leaders' samples, by column."""
        waiting, standing = iter(outcomes), plan.standing
        played = [*zip(plan.pairs, waiting)]
        validated, measured = ([*zip(each, waiting)] for each in (plan.validations, plan.progress))
        learners, seen, means = {}, {}, np.zeros(len(self._game.scoreboard.names))
        for name, role in self._roles.items():
            aims, samples = self._aims[name], self._samples(name, played)
            earlier = standing.seen.get(name, samples[0].gains)
            found = Bounds.found_in([earlier, *(each.gains for each in samples)])
            seen[name] = np.array([found.low, found.high])
            has_new_range = not np.array_equal(seen[name], earlier)
            scalarise = Scalarisation(aims.bounds(seen[name]), np.ones(len(aims)))
            shortfalls = partial(_shortfalls, scalarise, seen[name])
            ranked, count = [], len(standing.learners[name])
            for rank, learner in enumerate(standing.learners[name]):
                own = [each for each in samples if each.pairs.rank % count == rank]
                noise = np.concatenate([each.noise for each in own])
                leads = [each.pairs.weight * leads_of(scalarise(each.gains)) for each in own]
                learner = learner.after(noise, np.concatenate(leads), share_used)
                fresh = self._tested(name, rank, validated)
                fixed = self._tested(name, rank, measured) if self.matchmaker.is_opposed else {}
                if fresh:
                    halves = [np.concatenate([*e.values()]).mean(0) for e in (fresh, fixed) if e]
                    learner = learner.with_validation(np.mean(halves, axis=0))
                sampled = {each.pairs.opponent: each.gains for each in own if each.pairs.opponent}
                results = learner.results.after(
                    shortfalls(sampled), shortfalls(fixed), has_new_range
                )
                learner = learner.replace(results=results)
                if name == self.matchmaker.observed(plan.generation):
                    learner = learner.refitted(np.concatenate([e.outcome.sensors for e in own]))
                if not rank:
                    means[role.columns] = np.concatenate([each.scores for each in own]).mean(0)
                ranked.append(learner)
            if measured:
                ranked.sort(key=lambda e: 0 if e.validated is None else -scalarise(e.validated))
                del ranked[survivors(self._sizes.learners, share_used) :]
            learners[name] = ranked
        standing = standing.replace(learners=learners, seen=seen)
        if measured:
            standing = self._measured(standing, plan, measured).archived(self._sizes.capacity)
        return standing, means

    def _samples(self, role: str, played: Sequence[tuple[Pairs, Outcome]]) -> list[Samples]:
        return [
            Samples(pairs, noise, own, scores, self._aims[role].gains(scores))
            for pairs, outcome in played
            for group, noise in pairs.noise.items()
            if group.role == role
            for own in [Matchup(self._roles[role], group.npcs, ()).own(outcome)]
            for scores in [self._scores(role, own)]
        ]

    def _tested(self, role: str, rank: int, tests: Played) -> dict[Place, Floats]:
        """One learner's gains, by [trial, objective]."""
        gains = defaultdict[Place, list[Floats]](list)
        for test, outcome in tests:
            if (test.matchup.role.role, test.rank) == (role, rank):
                scores = self._scores(role, test.matchup.own(outcome))
                gains[test.side, test.opponent].append(self._aims[role].gains(scores))
        return {place: np.concatenate(each) for place, each in gains.items()}

    def _measured(self, standing: Standing, plan: Plan, tests: Played) -> Standing:
        progress = np.zeros((len(self.matchmaker.fixed), len(self._game.scoreboard.names)))
        is_noisy = standing.is_noisy
        for test, outcome in (each for each in tests if not each[0].rank):
            role = test.matchup.role
            if test.opponent == IDLE:
                is_noisy |= bool(np.ptp(outcome.steps) or np.ptp(outcome.scores, axis=1).any())
            scores = self._scores(role.role, test.matchup.own(outcome))
            progress[test.opponent, role.columns] += scores.mean(axis=0) / len(role.places)
        team = team_of([*plan.standing.brains(0).values()])
        leaders = Snapshot(team=team, generation=plan.generation, scores=progress.mean(axis=0))
        return standing.replace(leaders=leaders, progress=progress, is_noisy=is_noisy)

    def _scores(self, role: str, outcome: Outcome) -> Floats:
        """By [trial, column of the role's scoreboard]; NaN in other tasks' columns."""
        board = self._roles[role].scoreboard
        means = np.concatenate(outcome.scores.mean(axis=3))[:, board.column_fields]
        return np.where(board.column_tasks == self.task, means, np.nan)


def _shortfalls(
    scalarise: Scalarisation, seen: Floats, gains: dict[Place, Floats]
) -> dict[Place, Floats]:
    worst, best = scalarise(seen)
    return {
        place: np.clip((best - scalarise(own)) / (best - worst or 1), 0, 1)
        for place, own in gains.items()
    }
