"""Self-play in one task: learners for each role, and the archive of opponents that they meet.

Scores against changing opponents do not compare over time. So a sample is only compared with its
mirror image, a learner with those that met the same opponents, and progress is measured apart,
against fixed opponents.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from modewright.backends.batch import Batch, Outcome, RoleVariants
from modewright.backends.fresh import lineup_of_roles
from modewright.backends.roles import Brains, Matchup, fixed_opponents
from modewright.brain import members_of
from modewright.contract.game import GameSpec, Group
from modewright.contract.objectives import Bounds, Floats
from modewright.contract.roles import role_games
from modewright.core.seeds import Purpose, draw_seeds
from modewright.search.auto.aims import Aims, Scalarisation
from modewright.search.auto.learner import Learner, leads_of
from modewright.search.auto.opponents import IDLE, RANDOM, Place, Results
from modewright.search.auto.topology import MOST_WEIGHTS, Network, Shape
from modewright.search.choices import team_of
from modewright.search.state import FloatArray, Pool, State, StoredTeam

# A role's learners take those of these that the run's trials can pay for, or else one is linear.
_SHAPES = (Shape(modes=3), Shape(hidden=10), Shape(latches=4), Shape(modes=1, hidden=6))
# With opposed sides, and among allies, whose scores say far more.
_TRIALS_A_WEIGHT, _ALLIES_TRIALS_A_WEIGHT = 400, 100
# The share of trials in which all sides' samples meet, and the weight of their leads. Both are less
# while a fixed opponent is favoured, whose few unequal pairs they would otherwise drown.
_PRESENT, _LESSER_PRESENT = (1 / 2, 1), (1 / 8, 1 / 8)
_VALIDATION_OPPONENTS = 4
_PROGRESS_PERIOD, _OBSERVING_PERIOD = 10, 20
# Snapshots are at least this share of the run so far apart.
_SNAPSHOT_SPACING = 0.02
# From these shares of a run's limit on, half of a role's learners are left, and then one.
_HALVING_SHARES = (0.35, 0.8)


class Sizes(NamedTuple):
    samples: int  # in a generation of one learner
    learners: int  # the most, for each role
    capacity: int  # of the archive
    trials: float  # in the whole run, if that is known


class Snapshot(State):
    """A brain for each role, from one generation. Only the leaders' have `scores`."""

    team: StoredTeam
    generation: int
    # Against the fixed opponents, by column of the whole game's scoreboard.
    scores: FloatArray | None = None
    # Each is from twice as late as the last, and is kept for good.
    is_milestone: bool = False


class Standing(State):
    """A league's state."""

    learners: dict[str, list[Learner]]  # by role, the leader first
    seen: dict[str, FloatArray] = {}  # by role, the least and the greatest gains of any trial
    archive: list[Snapshot] = []
    snapshots: int = 0  # ever taken
    is_noisy: bool = False  # whether trials against idle opponents have differed by the seed
    # The leaders as last measured, and their scores by [fixed opponent, column].
    leaders: Snapshot | None = None
    progress: FloatArray | None = None

    @property
    def ranks(self) -> int:
        return max(map(len, self.learners.values()))

    def at(self, rank: int) -> dict[str, Learner]:
        return {role: own[rank % len(own)] for role, own in self.learners.items()}

    def brains(self, rank: int) -> Brains:
        return {role: learner.brain for role, learner in self.at(rank).items()}


class Pairs(NamedTuple):
    """Trials in which each group in `noise` plays samples of its role's learner at `rank`."""

    rank: int
    noise: dict[Group, Floats]
    batch: Batch
    opponent: Place | None  # where only one side is sampled
    weight: float


class Samples(NamedTuple):
    """One group's part in some `Pairs`."""

    pairs: Pairs
    noise: Floats
    outcome: Outcome
    scores: Floats
    gains: Floats


class Test(NamedTuple):
    """Trials of a learner's average, which teach it nothing."""

    rank: int
    opponent: int
    matchup: Matchup
    batch: Batch

    @property
    def side(self) -> int:
        role = self.matchup.role
        return role.whole.sides.index(
            next(g.side for g in role.places if g.npcs == self.matchup.npcs)
        )


Played = Sequence[tuple[Test, Outcome]]


class Plan(NamedTuple):
    standing: Standing
    generation: int
    pairs: list[Pairs]
    validations: list[Test]
    progress: list[Test]  # against the fixed opponents

    @property
    def batches(self) -> list[Batch]:
        tests = (each.matchup.whole(each.batch) for each in (*self.validations, *self.progress))
        return [*(each.batch for each in self.pairs), *tests]


class League:
    """With one side there are no opponents, and the roles only learn beside one another."""

    def __init__(self, game: GameSpec, task: int, sizes: Sizes, seed: int) -> None:
        self._game, self.task, self._sizes, self._seed = game, task, sizes, seed
        self._roles, self._groups = role_games(game), game.groups
        self._aims = {name: Aims(role, task) for name, role in self._roles.items()}
        self._is_opposed = len(game.sides) > 1
        self.fixed: dict[str, Brains] = fixed_opponents(game) if self._is_opposed else {"": {}}

    def start(self, carried: Brains) -> Standing:
        """From another run's brain for each role, if there are any."""
        learners, results = {}, Results.unknown(len(self._game.sides), len(self.fixed))
        for name, role in self._roles.items():
            networks = self._networks(role)
            if carried:
                networks[0] = Network.of(carried[name])
            learners[name] = [Learner.on(network, results) for network in networks]
        return Standing(learners=learners)

    def _networks(self, role: GameSpec) -> list[Network]:
        linear, networks = Network.first_for(role), []
        cost = _TRIALS_A_WEIGHT if self._is_opposed else _ALLIES_TRIALS_A_WEIGHT
        affordable = self._sizes.trials / cost
        for shape in _SHAPES:
            network = shape.grown_from(linear, range(len(linear.modes)))
            if network.size <= min(affordable, MOST_WEIGHTS):
                networks.append(network)
                affordable -= network.size
        return networks[: self._sizes.learners] or [linear]

    def pool(self, standing: Standing) -> Pool:
        """The leaders, now and in the past, the newest first."""
        assert standing.leaders
        past = [each for each in standing.archive if each.generation < standing.leaders.generation]
        kept = [each for each in (standing.leaders, *past[::-1]) if each.scores is not None]
        task = self.task if len(self._game.trial_tasks) > 1 else None
        return Pool([each.team for each in kept], np.array([each.scores for each in kept]), task)

    def plan(self, standing: Standing, generation: int, random: Generator) -> Plan:
        """All sides' samples meet in some trials. In the rest, one side's meet the archive."""
        pairs = [
            self._pairs(standing, rank, *part, generation, random)
            for rank in range(standing.ranks)
            for part in self._schedule(standing, rank, random)
        ]
        if generation % _PROGRESS_PERIOD:
            return Plan(standing, generation, pairs, [], [])
        validations = [*self._validations(standing, random)]
        return Plan(standing, generation, pairs, validations, [*self._progress_trials(standing)])

    def _schedule(
        self, standing: Standing, rank: int, random: Generator
    ) -> list[tuple[Place | None, int, float]]:
        """Whom the learners at `rank` meet, in how many pairs of trials, and with what weight."""
        count, learners = self._sizes.samples // 2, standing.at(rank)
        if not self._is_opposed:
            return [(None, count, 1)]
        firsts = {group.side: learners[group.role] for group in self._groups[::-1]}
        drawn = [
            firsts[name].results.drawn(side, standing.is_noisy, random)
            for side, name in enumerate(self._game.sides)
        ]
        share, weight = _LESSER_PRESENT if any(favoured for _, favoured in drawn) else _PRESENT
        present = round(count * share)
        each = max(1, (count - present) // len(drawn))
        return [(None, present, weight), *(((n, own[0]), each, 1) for n, own in enumerate(drawn))]

    def _pairs(
        self,
        standing: Standing,
        rank: int,
        opponent: Place | None,
        count: int,
        weight: float,
        generation: int,
        random: Generator,
    ) -> Pairs:
        learners, groups = standing.at(rank), self._groups
        others: Brains = {role: each.encoding.brain for role, each in learners.items()}
        if opponent:
            groups = [each for each in groups if each.side == self._game.sides[opponent[0]]]
            others = self._opponent(standing, opponent[1])
        noise, unmatched = {}, dict[str, Floats]()
        for group in groups:
            if group.role in unmatched:
                # A sample that plays its own mirror image doubles the difference that it makes.
                noise[group] = -unmatched.pop(group.role)
            else:
                own = learners[group.role].noise(count, random)
                noise[group] = unmatched[group.role] = own
        varied = {group.npcs: learners[group.role].samples(own) for group, own in noise.items()}
        seeds = np.tile(draw_seeds(random, Purpose.TRAIN, (count, 1)), (2, 1))
        batch = Batch(RoleVariants(lineup_of_roles(others, self._game), varied), self.task, seeds)
        if observed := [each.npcs for each in groups if each.role == self._observed(generation)]:
            npcs = slice(observed[0].start, observed[-1].stop)
            batch = replace(batch, observed=True, observed_npcs=npcs)
        return Pairs(rank, noise, batch, opponent, weight)

    def _observed(self, generation: int) -> str | None:
        """The role whose sensors are tallied. They take turns, since a batch has one tally."""
        return dict(enumerate(self._roles)).get(
            generation % max(_OBSERVING_PERIOD, len(self._roles))
        )

    def _opponent(self, standing: Standing, index: int) -> Brains:
        if index < len(self.fixed):
            return [*self.fixed.values()][index]
        return dict(zip(self._roles, members_of(standing.archive[index - len(self.fixed)].team)))

    def _validations(self, standing: Standing, random: Generator) -> Iterator[Test]:
        """A role's learners all meet the same brains of the archive, on the same fresh seeds."""
        teams = [*map(standing.brains, range(standing.ranks))]
        count = max(1, self._sizes.samples // (2 * _VALIDATION_OPPONENTS))
        for name, role in self._roles.items():
            ranks = len(standing.learners[name])
            for turn in range(_VALIDATION_OPPONENTS if ranks > 1 else 0):
                index = RANDOM
                if standing.is_noisy and standing.archive:
                    index = len(self.fixed) + int(random.integers(len(standing.archive)))
                opponents = self._opponent(standing, index)
                seeds = draw_seeds(random, Purpose.TRAIN, (1, count))
                for rank, team in enumerate(teams[:ranks]):
                    matchup = Matchup.on_each_side(role, team, opponents)[turn % len(role.places)]
                    yield Test(rank, index, matchup, Batch([(team[name],)], self.task, seeds))

    def _progress_trials(self, standing: Standing) -> Iterator[Test]:
        """Always the same trials, so that a change in a score is a change in the brain."""
        teams = [*map(standing.brains, range(standing.ranks if self._is_opposed else 1))]
        for name, role in self._roles.items():
            shape = len(role.places), 1, -(-self._sizes.samples // (4 * len(role.places)))
            seeds = draw_seeds(np.random.default_rng([self._seed, self.task]), Purpose.TRAIN, shape)
            for rank, team in enumerate(teams[: len(standing.learners[name])]):
                for index, opponents in enumerate(self.fixed.values()):
                    for matchup, own in zip(Matchup.on_each_side(role, team, opponents), seeds):
                        yield Test(rank, index, matchup, Batch([(team[name],)], self.task, own))

    def conclude(
        self, plan: Plan, outcomes: Sequence[Outcome], share_used: float
    ) -> tuple[Standing, Floats]:
        """The next state, and the mean scores of the leaders' samples, by column."""
        waiting, standing = iter(outcomes), plan.standing
        played = [*zip(plan.pairs, waiting)]
        validated, measured = ([*zip(each, waiting)] for each in (plan.validations, plan.progress))
        learners, seen, means = {}, {}, np.zeros(len(self._game.scoreboard.names))
        for name, role in self._roles.items():
            aims = self._aims[name]
            samples = [
                Samples(pairs, noise, own, scores, aims.gains(scores))
                for pairs, outcome in played
                for group, noise in pairs.noise.items()
                if group.role == name
                for own in [Matchup(role, group.npcs, ()).own(outcome)]
                for scores in [self._scores(name, own)]
            ]
            earlier = standing.seen.get(name, samples[0].gains)
            found = Bounds.found_in([earlier, *(each.gains for each in samples)])
            seen[name] = np.array([found.low, found.high])
            has_new_range = not np.array_equal(seen[name], earlier)
            scalarise = Scalarisation(aims.bounds(seen[name]), np.ones(len(aims)))
            shortfalls = partial(_shortfalls, scalarise, seen[name])
            ranked, count = [], len(standing.learners[name])
            for rank, learner in enumerate(standing.learners[name]):
                own_samples = [each for each in samples if each.pairs.rank % count == rank]
                noise = np.concatenate([each.noise for each in own_samples])
                leads = [e.pairs.weight * leads_of(scalarise(e.gains)) for e in own_samples]
                learner = learner.after(noise, np.concatenate(leads), share_used)
                fresh = self._tested(name, rank, validated)
                fixed = self._tested(name, rank, measured) if self._is_opposed else {}
                if fresh:
                    halves = [np.concatenate([*e.values()]).mean(0) for e in (fresh, fixed) if e]
                    learner = learner.with_validation(np.mean(halves, axis=0))
                sampled = {e.pairs.opponent: e.gains for e in own_samples if e.pairs.opponent}
                results = learner.results.after(
                    shortfalls(sampled), shortfalls(fixed), has_new_range
                )
                learner = learner.replace(results=results)
                if name == self._observed(plan.generation):
                    observed = np.concatenate([each.outcome.sensors for each in own_samples])
                    learner = learner.refitted(observed)
                if not rank:
                    means[role.columns] = np.concatenate([e.scores for e in own_samples]).mean(0)
                ranked.append(learner)
            learners[name] = self._survivors(ranked, scalarise, share_used) if measured else ranked
        standing = standing.replace(learners=learners, seen=seen)
        if measured:
            standing = self._archived(self._measured(standing, plan, measured))
        return standing, means

    def _tested(self, role: str, rank: int, tests: Played) -> dict[Place, Floats]:
        """One learner's gains, by [trial, objective]."""
        gains = defaultdict[Place, list[Floats]](list)
        for test, outcome in tests:
            if (test.matchup.role.role, test.rank) == (role, rank):
                scores = self._scores(role, test.matchup.own(outcome))
                gains[test.side, test.opponent].append(self._aims[role].gains(scores))
        return {place: np.concatenate(each) for place, each in gains.items()}

    def _measured(self, standing: Standing, plan: Plan, tests: Played) -> Standing:
        progress = np.zeros((len(self.fixed), len(self._game.scoreboard.names)))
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

    def _archived(self, standing: Standing) -> Standing:
        """Add the leaders or, for variety, the brains of the other learners in turn."""
        new, archive = standing.leaders, standing.archive
        assert new
        last = max((each.generation for each in archive if each.is_milestone), default=0)
        if new.generation >= max(2 * last, 1):
            new = new.replace(is_milestone=True)
        elif not archive or archive[-1].generation > (1 - _SNAPSHOT_SPACING) * new.generation:
            return standing
        elif rank := standing.snapshots % standing.ranks:
            new = new.replace(team=team_of([*standing.brains(rank).values()]), scores=None)
        fixed, dropped = len(self.fixed), []
        others = [row for row, each in enumerate(archive) if not each.is_milestone]
        if len(archive) >= self._sizes.capacity and others:
            priorities = np.concatenate(
                [each.results.priorities for own in standing.learners.values() for each in own]
            )
            row = min(others, key=lambda row: priorities[:, fixed + row].sum())
            archive, dropped = archive[:row] + archive[row + 1 :], [fixed + row]
        learners = {
            name: [each.replace(results=each.results.with_new_opponent(dropped)) for each in own]
            for name, own in standing.learners.items()
        }
        return standing.replace(
            learners=learners, archive=[*archive, new], snapshots=standing.snapshots + 1
        )

    def _scores(self, role: str, outcome: Outcome) -> Floats:
        """By [trial, column of the role's scoreboard]; NaN in other tasks' columns."""
        board = self._roles[role].scoreboard
        means = np.concatenate(outcome.scores.mean(axis=3))[:, board.column_fields]
        return np.where(board.column_tasks == self.task, means, np.nan)

    def _survivors(
        self, learners: list[Learner], scalarise: Scalarisation, share_used: float
    ) -> list[Learner]:
        """Successive halving, the best first."""
        most = min(self._sizes.learners, len(_SHAPES))
        kept = (most, -(-most // 2), 1)[sum(share_used >= share for share in _HALVING_SHARES)]
        return sorted(
            learners, key=lambda each: 0 if each.validated is None else -scalarise(each.validated)
        )[:kept]


def _shortfalls(
    scalarise: Scalarisation, seen: Floats, gains: dict[Place, Floats]
) -> dict[Place, Floats]:
    worst, best = scalarise(seen)
    return {
        place: np.clip((best - scalarise(own)) / (best - worst or 1), 0, 1)
        for place, own in gains.items()
    }
