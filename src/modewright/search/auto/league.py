"""Self-play in one task: learners for each role, and the archive of opponents that they meet.

Scores against changing opponents do not compare over time. So a sample is only compared with its
mirror image, a learner with those that met the same opponents, and progress is measured apart,
against fixed opponents.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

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
from modewright.search.auto.topology import Network, Shape
from modewright.search.choices import team_of
from modewright.search.state import FloatArray, Pool, State, StoredTeam

# A role's learners take those of these that the run's trials can pay for, or else one is linear.
_SHAPES = (Shape(modes=3), Shape(hidden=10), Shape(latches=4), Shape(modes=1, hidden=6))
_TRIALS_A_WEIGHT, _MOST_WEIGHTS = 400, 4000
# Places among the fixed opponents.
_RANDOM, _IDLE = 0, 1
# The share of trials in which all sides' samples meet. It is less while a fixed opponent is
# favoured, and these are the odds of drawing that one.
_PRESENT_SHARE, _LESSER_PRESENT_SHARE, _FAVOURED_ODDS = 1 / 2, 1 / 8, 15
# A fixed opponent is being forgotten if its priority is this far above its lowest.
_FORGETTING = 0.12
_VALIDATION_OPPONENTS = 4
_PROGRESS_PERIOD, _OBSERVING_PERIOD = 10, 20
# Snapshots are at least this share of the run so far apart.
_SNAPSHOT_SPACING = 0.02
_PRIORITY_RATE, _LEAST_PRIORITY = 0.3, 0.05
# From these shares of a run's limit on, half of a role's learners are left, and then one.
_HALVING_SHARES = (0.35, 0.8)


# A side and one of its opponents, as `Standing.priorities` is indexed.
Place = tuple[int, int]
Shortfalls = Mapping[Place, Sequence[float]]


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
    # By [side, opponent], the fixed ones and then the archive's: how far the side's samples fall
    # short of the best fitness, as a share of its range. One that all beat has nothing to teach.
    priorities: FloatArray
    lowest: FloatArray  # the fixed opponents' priorities, since the range last grew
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


class Samples(NamedTuple):
    """One group's part in some `Pairs`."""

    pairs: Pairs
    noise: Floats
    outcome: Outcome
    scores: Floats


class Test(NamedTuple):
    """Trials of a learner's average, which teach it nothing."""

    row: int  # the learner's rank, or the fixed opponent's place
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
    progress: list[Test]  # the leaders', against the fixed opponents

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
        learners = {}
        for name, role in self._roles.items():
            networks = self._networks(role)
            if carried:
                networks[0] = Network.of(carried[name])
            learners[name] = [*map(Learner.on, networks)]
        priorities = np.ones((len(self._game.sides), len(self.fixed)))
        return Standing(learners=learners, priorities=priorities, lowest=priorities)

    def _networks(self, role: GameSpec) -> list[Network]:
        linear, networks = Network.first_for(role), []
        affordable = self._sizes.trials / _TRIALS_A_WEIGHT
        for shape in _SHAPES:
            network = shape.grown_from(linear, range(len(linear.modes)))
            if network.size <= min(affordable, _MOST_WEIGHTS):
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
        count, sides = self._sizes.samples // 2, len(self._game.sides)
        counts: dict[Place | None, int] = {None: count}
        if self._is_opposed:
            is_free = all(self._favoured(standing, side) is None for side in range(sides))
            share = _PRESENT_SHARE if is_free else _LESSER_PRESENT_SHARE
            counts[None] = round(count * share)
            for side in range(sides):
                place = side, self._drawn(standing, side, random)
                counts[place] = max(1, (count - counts[None]) // sides)
        pairs = []
        for opponent, own in counts.items():
            seeds = np.tile(draw_seeds(random, Purpose.TRAIN, (own, 1)), (2, 1))
            for rank in range(standing.ranks):
                pairs.append(self._pairs(standing, rank, opponent, seeds, generation, random))
        if generation % _PROGRESS_PERIOD:
            return Plan(standing, generation, pairs, [], [])
        validations = [*self._validations(standing, random)]
        return Plan(standing, generation, pairs, validations, [*self._progress_trials(standing)])

    def _drawn(self, standing: Standing, side: int, random: Generator) -> int:
        """Prioritised fictitious self-play. The fixed opponents weigh as much as the archive."""
        chances = standing.priorities[side] + _LEAST_PRIORITY
        chances[: len(self.fixed)] *= max(1, len(standing.archive) / len(self.fixed))
        if self._is_opposed and (favoured := self._favoured(standing, side)) is not None:
            chances[favoured] = _FAVOURED_ODDS * (chances.sum() - chances[favoured])
        return int(random.choice(len(chances), p=chances / chances.sum()))

    def _favoured(self, standing: Standing, side: int) -> int | None:
        """A fixed opponent that the side is forgetting how to beat, if there is one."""
        if not standing.is_noisy:
            return _RANDOM  # Two brains only ever play one game, and would learn it by heart.
        rises = standing.priorities[side, : len(self.fixed)] - standing.lowest[side]
        return int(rises.argmax()) if rises.max() > _FORGETTING else None

    def _pairs(
        self,
        standing: Standing,
        rank: int,
        opponent: Place | None,
        seeds: NDArray[np.int64],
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
                own = learners[group.role].noise(len(seeds) // 2, random)
                noise[group] = unmatched[group.role] = own
        varied = {group.npcs: learners[group.role].samples(own) for group, own in noise.items()}
        batch = Batch(RoleVariants(lineup_of_roles(others, self._game), varied), self.task, seeds)
        if observed := [each.npcs for each in groups if each.role == self._observed(generation)]:
            npcs = slice(observed[0].start, observed[-1].stop)
            batch = replace(batch, observed=True, observed_npcs=npcs)
        return Pairs(rank, noise, batch, opponent)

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
        """A role's learners all meet the same opponents, on the same seeds."""
        teams = [*map(standing.brains, range(standing.ranks))]
        count = max(1, self._sizes.samples // (2 * _VALIDATION_OPPONENTS))
        for name, role in self._roles.items():
            ranks = len(standing.learners[name])
            for turn in range(_VALIDATION_OPPONENTS if ranks > 1 else 0):
                place = turn % len(role.places)
                side = self._game.sides.index(role.places[place].side)
                opponents = self._opponent(standing, self._drawn(standing, side, random))
                seeds = draw_seeds(random, Purpose.TRAIN, (1, count))
                for rank, team in enumerate(teams[:ranks]):
                    matchup = Matchup.on_each_side(role, team, opponents)[place]
                    yield Test(rank, matchup, Batch([(team[name],)], self.task, seeds))

    def _progress_trials(self, standing: Standing) -> Iterator[Test]:
        """Always the same trials, so that a change in a score is a change in the brain."""
        leaders = standing.brains(0)
        for name, role in self._roles.items():
            shape = len(role.places), 1, -(-self._sizes.samples // (4 * len(role.places)))
            seeds = draw_seeds(np.random.default_rng([self._seed, self.task]), Purpose.TRAIN, shape)
            for index, opponents in enumerate(self.fixed.values()):
                for matchup, own in zip(Matchup.on_each_side(role, leaders, opponents), seeds):
                    yield Test(index, matchup, Batch([(leaders[name],)], self.task, own))

    def conclude(
        self, plan: Plan, outcomes: Sequence[Outcome], share_used: float
    ) -> tuple[Standing, Floats]:
        """The next state, and the mean scores of the leaders' samples, by column."""
        waiting, standing = iter(outcomes), plan.standing
        played = [*zip(plan.pairs, waiting)]
        validated, measured = ([*zip(each, waiting)] for each in (plan.validations, plan.progress))
        learners, seen, means = {}, {}, np.zeros(len(self._game.scoreboard.names))
        sampled, tested = (
            defaultdict[Place, list[float]](list),
            defaultdict[Place, list[float]](list),
        )
        for name, role in self._roles.items():
            aims = self._aims[name]
            samples = [
                Samples(pairs, noise, own, self._scores(name, own))
                for pairs, outcome in played
                for group, noise in pairs.noise.items()
                if group.role == name
                for own in [Matchup(role, group.npcs, ()).own(outcome)]
            ]
            gains = [aims.gains(each.scores) for each in samples]
            found = Bounds.found_in([standing.seen.get(name, gains[0]), *gains])
            seen[name] = np.array([found.low, found.high])
            scalarise = Scalarisation(aims.bounds(seen[name]), np.ones(len(aims)))
            for each, own in zip(samples, gains):
                if each.pairs.opponent:
                    sampled[each.pairs.opponent].append(_shortfall(scalarise, seen[name], own))
            for test, own in self._tested(name, measured):
                tested[test.side, test.row].append(_shortfall(scalarise, seen[name], own))
            ranked, count = [], len(standing.learners[name])
            for rank, learner in enumerate(standing.learners[name]):
                own_samples = [each for each in samples if each.pairs.rank % count == rank]
                noise = np.concatenate([each.noise for each in own_samples])
                leads = [leads_of(scalarise(aims.gains(each.scores))) for each in own_samples]
                learner = learner.after(noise, np.concatenate(leads), share_used)
                if tests := [g for test, g in self._tested(name, validated) if test.row == rank]:
                    learner = learner.with_validation(np.mean(tests, axis=(0, 1)))
                if name == self._observed(plan.generation):
                    observed = np.concatenate([each.outcome.sensors for each in own_samples])
                    learner = learner.refitted(observed)
                if not rank:
                    means[role.columns] = np.concatenate([e.scores for e in own_samples]).mean(0)
                ranked.append(learner)
            learners[name] = self._survivors(ranked, scalarise, share_used) if measured else ranked
        standing = self._prioritised(standing, seen, sampled, tested).replace(learners=learners)
        if measured:
            standing = self._archived(self._measured(standing, plan, measured))
        return standing, means

    def _tested(self, role: str, tests: Played) -> Iterator[tuple[Test, Floats]]:
        """One role's tests, with their gains."""
        for test, outcome in tests:
            if test.matchup.role.role == role:
                yield test, self._aims[role].gains(self._scores(role, test.matchup.own(outcome)))

    def _prioritised(
        self, standing: Standing, seen: dict[str, Floats], sampled: Shortfalls, tested: Shortfalls
    ) -> Standing:
        priorities = standing.priorities.copy()
        for place, each in sampled.items():
            priorities[place] += _PRIORITY_RATE * (np.mean(each) - priorities[place])
        # A leader can fail where most of its samples succeed.
        for place, each in tested.items():
            priorities[place] = max(priorities[place], np.mean(each))
        lowest = priorities[:, : len(self.fixed)]
        if all(np.array_equal(own, standing.seen.get(name, ())) for name, own in seen.items()):
            lowest = np.minimum(lowest, standing.lowest)
        return standing.replace(seen=seen, priorities=priorities, lowest=lowest)

    def _measured(self, standing: Standing, plan: Plan, tests: Played) -> Standing:
        progress = np.zeros((len(self.fixed), len(self._game.scoreboard.names)))
        is_noisy = standing.is_noisy
        for test, outcome in tests:
            role = test.matchup.role
            if test.row == _IDLE:
                is_noisy |= bool(np.ptp(outcome.steps) or np.ptp(outcome.scores, axis=1).any())
            scores = self._scores(role.role, test.matchup.own(outcome))
            progress[test.row, role.columns] += scores.mean(axis=0) / len(role.places)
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
        priorities, fixed = standing.priorities, len(self.fixed)
        others = [row for row, each in enumerate(archive) if not each.is_milestone]
        if len(archive) >= self._sizes.capacity and others:
            row = min(others, key=lambda row: priorities[:, fixed + row].sum())
            archive = archive[:row] + archive[row + 1 :]
            priorities = np.delete(priorities, fixed + row, axis=1)
        return standing.replace(
            archive=[*archive, new],
            snapshots=standing.snapshots + 1,
            priorities=np.pad(priorities, [(0, 0), (0, 1)], constant_values=1),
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
        most = self._sizes.learners
        kept = (most, -(-most // 2), 1)[sum(share_used >= share for share in _HALVING_SHARES)]
        return sorted(
            learners, key=lambda each: 0 if each.validated is None else -scalarise(each.validated)
        )[:kept]


def _shortfall(scalarise: Scalarisation, seen: Floats, gains: Floats) -> float:
    worst, best = scalarise(seen)
    return float(np.clip((best - scalarise(gains).mean()) / (best - worst or 1), 0, 1))
