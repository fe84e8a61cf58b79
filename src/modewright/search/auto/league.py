"""Self-play in one task: ES instances for each role, and the archive of opponents that they meet.

Scores against changing opponents do not compare over time. So a sample is only compared with those
that met the same opponent, an instance with those that met the same in the same generation, and
progress is measured apart, against fixed opponents.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.random import Generator

from modewright.backends.batch import Batch, Outcome
from modewright.backends.roles import Brains, Matchup, fixed_opponents
from modewright.brain import Brain, Team, members_of
from modewright.contract.game import GameSpec
from modewright.contract.objectives import Bounds, Floats
from modewright.contract.roles import RoleGame, role_games
from modewright.core.seeds import Purpose, draw_seeds
from modewright.search.auto.aims import Aims, Scalarisation
from modewright.search.auto.encoding import sensor_statistics
from modewright.search.auto.instance import GROUPS, Instance
from modewright.search.auto.portfolio import Portfolio, Sizes
from modewright.search.auto.topology import Network
from modewright.search.choices import team_of
from modewright.search.state import FloatArray, Pool, State, StoredTeam

# Places among the fixed opponents.
_RANDOM, _IDLE = 0, 1
_VALIDATION_PERIOD = 10
# Snapshots are at least this share of the run so far apart.
_SNAPSHOT_SPACING = 0.02
_RESULT_RATE = 0.3
# Shares of the highest priority that any opponent keeps, and that the easiest does.
_LEAST_PRIORITY, _EASIEST_PRIORITY = 0.05, 0.1
# From these shares of a run's limit on, instances are a level colder; from the second, one plays.
_COOLING_SHARES = (0.15, 0.35, 0.7)
# The share of an instance's life that its average may reach back over.
_AVERAGED_SHARE = 1 / 8
# Between equal players, scores say so little that the usual decay would undo what they teach.
_DECAY_SHARE = 0.25


class Snapshot(State):
    """A brain for each role, from one generation. Only the leaders' have `scores`."""

    team: StoredTeam
    generation: int
    # Against the fixed opponents, by column of the whole game's scoreboard.
    scores: FloatArray | None = None
    # Each is from twice as late as the last, and is kept for good.
    is_milestone: bool = False


class Learner(State):
    """The search for one role's brain."""

    instances: list[Instance]  # the leader first
    # By opponent, the fixed ones and then the archive's: running means of the mean and the
    # deviation of the fitness of the leader's samples. NaN until they have met.
    results: FloatArray
    seen: FloatArray | None = None  # the least and the greatest gains of any trial


class Standing(State):
    """A league's state."""

    learners: list[Learner]
    archive: list[Snapshot] = []
    snapshots: int = 0  # ever taken
    is_noisy: bool = False  # whether trials against idle opponents have differed by the seed
    # The leaders as last measured, and their scores by [fixed opponent, column].
    leaders: Snapshot | None = None
    progress: FloatArray | None = None


@dataclass
class Plan:
    """A generation's trials, by purpose, role and index: of the instance, or the fixed opponent."""

    standing: Standing
    generation: int
    requests: dict[tuple[str, int, int], list[tuple[Matchup, Batch]]] = field(default_factory=dict)
    vectors: dict[tuple[int, int], Floats] = field(default_factory=dict)
    # By role: the opponents that its groups meet, after the first.
    drawn: dict[int, list[int]] = field(default_factory=dict)

    @property
    def batches(self) -> list[Batch]:
        return [matchup.whole(batch) for each in self.requests.values() for matchup, batch in each]


class League:
    """With one side there are no opponents, and each role learns beside the others' leaders."""

    def __init__(self, game: GameSpec, task: int, sizes: Sizes, seed: int) -> None:
        self._game, self.task, self._sizes, self._seed = game, task, sizes, seed
        self._roles = list(role_games(game).values())
        self._aims = [Aims(role, task) for role in self._roles]
        self._portfolios = [Portfolio(*each, sizes) for each in zip(self._roles, self._aims)]
        self._is_opposed = len(game.sides) > 1
        self.fixed: dict[str, Brains] = fixed_opponents(game) if self._is_opposed else {"": {}}

    def start(self, carried: Sequence[Brain]) -> Standing:
        """From another run's brain for each role, if there are any."""
        results = np.full((len(self.fixed), 2), np.nan)
        firsts = [Instance.on(Network.of(brain), None, 0) for brain in carried]
        firsts = firsts or [each.fresh(0, None) for each in self._portfolios]
        return Standing(learners=[Learner(instances=[each], results=results) for each in firsts])

    def pool(self, standing: Standing) -> Pool:
        """The leaders, now and in the past, the newest first."""
        assert standing.leaders
        past = [each for each in standing.archive if each.generation < standing.leaders.generation]
        kept = [each for each in (standing.leaders, *past[::-1]) if each.scores is not None]
        task = self.task if len(self._game.trial_tasks) > 1 else None
        return Pool([each.team for each in kept], np.array([each.scores for each in kept]), task)

    def plan(self, standing: Standing, generation: int, random: Generator) -> Plan:
        plan, leaders = Plan(standing, generation), self._brains(standing, 0)
        known = [*self.fixed.values(), *(self._by_role(each.team) for each in standing.archive)]
        for index, (role, learner) in enumerate(zip(self._roles, standing.learners)):
            chances = _priorities(learner.results)
            drawn = random.choice(len(known), GROUPS - 1, p=chances / chances.sum()).tolist()
            if not standing.is_noisy:
                # Two brains would only ever play one game, so chance must come from the opponent.
                drawn[1:] = [_RANDOM] * (GROUPS - 2)
            sides = [Matchup.on_each_side(role, leaders, known[row]) for row in drawn]
            sides.insert(0, Matchup.on_each_side(role, leaders, leaders))
            matchups = [each[random.integers(len(each))] for each in sides]
            plan.drawn[index] = drawn
            self._plan_samples(plan, index, matchups, random)
            if generation % _VALIDATION_PERIOD == 0:
                self._plan_validations(plan, index, matchups, random)
                self._plan_progress(plan, index, leaders)
        return plan

    def _plan_samples(
        self, plan: Plan, role: int, matchups: Sequence[Matchup], random: Generator
    ) -> None:
        size = self._sizes.samples // GROUPS
        for index, instance in enumerate(plan.standing.learners[role].instances):
            if instance.credit < 1:
                continue
            vectors = plan.vectors[role, index] = instance.strategy.ask(size * GROUPS, random)
            variants = instance.encoding.variants(vectors)
            trials = min(instance.trials, self._sizes.most_trials)
            seeds = draw_seeds(random, Purpose.TRAIN, (GROUPS, 1, trials)).repeat(size, axis=1)
            observed = instance.observes or not plan.generation
            plan.requests["samples", role, index] = [
                (matchup, Batch(variants[at : at + size], self.task, own, observed=observed))
                for matchup, own, at in zip(matchups, seeds, range(0, len(vectors), size))
            ]

    def _plan_validations(
        self, plan: Plan, role: int, matchups: Sequence[Matchup], random: Generator
    ) -> None:
        """The instances that are still playing all meet the same opponents, on the same seeds."""
        playing = [each for each in plan.standing.learners[role].instances if each.credit]
        seeds = draw_seeds(random, Purpose.TRAIN, (GROUPS, 1, self._sizes.samples // (2 * GROUPS)))
        for index, instance in enumerate(playing if playing[1:] else ()):
            average = instance.encoding.variants(instance.average[None])
            plan.requests["validation", role, index] = [
                (matchup, Batch(average, self.task, own)) for matchup, own in zip(matchups, seeds)
            ]

    def _plan_progress(self, plan: Plan, role: int, leaders: Brains) -> None:
        """Always the same trials, so that a change in a score is a change in the brain."""
        own, trials = self._roles[role], self._sizes.samples // 4
        shape = len(own.places), 1, -(-trials // len(own.places))
        seeds = draw_seeds(np.random.default_rng([self._seed, self.task]), Purpose.TRAIN, shape)
        for index, opponents in enumerate(self.fixed.values()):
            plan.requests["progress", role, index] = [
                (matchup, Batch([(leaders[own.role],)], self.task, each))
                for matchup, each in zip(Matchup.on_each_side(own, leaders, opponents), seeds)
            ]

    def conclude(
        self, plan: Plan, outcomes: Sequence[Outcome], share_used: float, random: Generator
    ) -> tuple[Standing, Floats]:
        """The next state, and the mean scores of the leaders' samples, by column."""
        waiting, standing = iter(outcomes), plan.standing
        played = {
            key: [matchup.own(next(waiting)) for matchup, _ in each]
            for key, each in plan.requests.items()
        }
        learners = [self._learnt(plan, role, played, random) for role in range(len(self._roles))]
        standing = standing.replace(learners=[_scheduled(each, share_used) for each in learners])
        if ("progress", 0, 0) in played:
            progress = np.array([self._row(played, "progress", i) for i in range(len(self.fixed))])
            team = team_of([*self._brains(plan.standing, 0).values()])
            leaders = Snapshot(team=team, generation=plan.generation, scores=progress.mean(axis=0))
            is_noisy = (
                standing.is_noisy
                or not self._is_opposed
                or any(
                    np.ptp(each.steps) or np.ptp(each.scores, axis=1).any()
                    for each in played["progress", 0, _IDLE]
                )
            )
            standing = standing.replace(leaders=leaders, progress=progress, is_noisy=is_noisy)
            standing = self._archived(standing)
        return standing, self._row(played, "samples", 0)

    def _learnt(
        self, plan: Plan, role: int, played: dict[Any, list[Outcome]], random: Generator
    ) -> Learner:
        learner, aims = plan.standing.learners[role], self._aims[role]
        gains = {
            (purpose, index): aims.gains(self._scores(self._roles[role], each))
            for (purpose, own, index), each in played.items()
            if own == role and purpose != "progress"
        }
        known = [] if learner.seen is None else [learner.seen]
        found = Bounds.found_in([*known, *(each.reshape(-1, len(aims)) for each in gains.values())])
        seen = np.array([found.low, found.high])
        scalarise = Scalarisation(aims.bounds(seen), np.ones(len(aims)))
        instances, results = list(learner.instances), learner.results.copy()
        for (purpose, index), own in gains.items():
            if purpose == "validation":
                instances[index] = instances[index].with_validation(own.mean(axis=(0, 1)))
                continue
            observed = np.concatenate([each.sensors for each in played[purpose, role, index]])
            if not plan.generation:
                instances = self._calibrated(role, instances[0], sensor_statistics(observed))
                continue
            vectors = plan.vectors[role, index]
            moved = instances[index].after(
                vectors, own.mean(axis=1), observed, scalarise, 0, len(vectors), random
            )
            # It never stalls, and needs no novelty: the next opponents will be different.
            recent = max(moved.record_age, moved.age - int(_AVERAGED_SHARE * moved.age))
            instances[index] = moved.replace(novelty=None, flat=0, record_age=recent)
        groups = scalarise(gains["samples", 0].mean(axis=1)).reshape(GROUPS, -1)
        for row, fitness in zip(plan.drawn[role], groups[1:]):
            now = np.array([fitness.mean(), fitness.std()])
            before = np.where(np.isnan(results[row]), now, results[row])
            results[row] = before + _RESULT_RATE * (now - before)
        instances.sort(key=lambda i: np.inf if i.validated is None else -scalarise(i.validated))
        return Learner(instances=instances, results=results, seen=seen)

    def _calibrated(self, role: int, first: Instance, statistics: Floats) -> list[Instance]:
        """The first generation only shows the sensors' ranges."""
        instances = []
        with suppress(IndexError):  # There are only so many shapes.
            for shape in range(self._sizes.instances):
                instances.append(self._portfolios[role].fresh(shape, statistics))
        if first.average.any():
            instances[0] = Instance.on(Network.of(_average(first)), statistics, 0)
        share = _DECAY_SHARE if self._is_opposed else 1
        return [each.replace(decay=each.decay * share) for each in instances]

    def _archived(self, standing: Standing) -> Standing:
        """Add the leaders or, for variety, every other time the brains of another instance."""
        new, archive = standing.leaders, standing.archive
        assert new
        last = max((each.generation for each in archive if each.is_milestone), default=0)
        if new.generation >= max(2 * last, 1):
            new = new.replace(is_milestone=True)
        elif not archive or archive[-1].generation > (1 - _SNAPSHOT_SPACING) * new.generation:
            return standing
        elif self._is_opposed and standing.snapshots % 2 and self._sizes.instances > 1:
            place = 1 + standing.snapshots // 2 % (self._sizes.instances - 1)
            team = team_of([*self._brains(standing, place).values()])
            new = new.replace(team=team, scores=None)
        rows, fixed = list(range(len(archive))), len(self.fixed)
        others = [row for row in rows if not archive[row].is_milestone]
        if len(rows) >= self._sizes.capacity and others:
            priorities = np.sum(
                [_priorities(each.results)[fixed:] for each in standing.learners], 0
            )
            rows.remove(min(others, key=priorities.__getitem__))
        kept, unmet = [*range(fixed), *(fixed + row for row in rows)], np.full((1, 2), np.nan)
        return standing.replace(
            archive=[*(archive[row] for row in rows), new],
            snapshots=standing.snapshots + 1,
            learners=[
                each.replace(results=np.concatenate([each.results[kept], unmet]))
                for each in standing.learners
            ],
        )

    def _brains(self, standing: Standing, place: int) -> Brains:
        """Each role's average, from its instance at this place in the ranking."""
        return {
            role.role: _average(learner.instances[place % len(learner.instances)])
            for role, learner in zip(self._roles, standing.learners)
        }

    def _by_role(self, team: Brain | Team) -> Brains:
        return {role.role: brain for role, brain in zip(self._roles, members_of(team))}

    def _scores(self, role: RoleGame, outcomes: Sequence[Outcome]) -> Floats:
        """By [lineup, trial, column of the role's scoreboard]; NaN in other tasks' columns."""
        board, scores = role.scoreboard, np.concatenate([each.scores for each in outcomes])
        means = scores.mean(axis=3)[..., board.column_fields]
        return np.where(board.column_tasks == self.task, means, np.nan)

    def _row(self, played: dict[Any, list[Outcome]], purpose: str, index: int) -> Floats:
        """Every role's mean scores, by column of the whole game's scoreboard."""
        row = np.zeros(len(self._game.scoreboard.names))
        for number, role in enumerate(self._roles):
            row[role.columns] = self._scores(role, played[purpose, number, index]).mean(axis=(0, 1))
        return row


def _average(instance: Instance) -> Brain:
    return instance.encoding.variants(instance.average[None])[0][0]


def _priorities(results: Floats) -> Floats:
    """Prioritised fictitious self-play: highest where samples do badly, and differ the most."""
    priorities, met = np.ones(len(results)), ~np.isnan(results[:, 0])
    if met.any():
        means, deviations = results[met].T
        hardness = (means.max() - means) / (np.ptp(means) or 1)
        product = deviations * (_EASIEST_PRIORITY + (1 - _EASIEST_PRIORITY) * hardness * hardness)
        priorities[met] = np.maximum(product / (product.max() or 1), _LEAST_PRIORITY)
    return priorities


def _scheduled(learner: Learner, share_used: float) -> Learner:
    """Cool the instances as the run goes on, and share out the trials by their ranking."""
    level, instances = sum(share_used >= share for share in _COOLING_SHARES), []
    for place, each in enumerate(learner.instances, 1):
        credit = each.credit % 1 + 1 / place if place == 1 or level < 2 else 0
        each = each if each.level == level else each.cooled_to(level)
        instances.append(each.replace(credit=credit))
    return learner.replace(instances=instances)
