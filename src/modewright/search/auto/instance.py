"""One evolution strategy on one topology, from its start until it stalls for the last time.

It starts hot, with large steps and strong decay, where it can still leave a poor basin. Each time
that it stalls it cools by one level: smaller steps, less decay, and more trials for each sample.
"""

from typing import Any, NamedTuple, Self

import numpy as np
from numpy.random import Generator

from modewright.backends.batch import Variants
from modewright.contract.objectives import Floats
from modewright.search.auto.aims import Fitness
from modewright.search.auto.elites import Elites
from modewright.search.auto.encoding import Encoding, running_mean, sensor_statistics
from modewright.search.auto.novelty import NoveltySearch
from modewright.search.auto.race import Race
from modewright.search.auto.topology import Network
from modewright.search.optimizers import EvolutionStrategy
from modewright.search.state import FloatArray, State

# Samples are dealt into this many groups, each with trials of its own.
GROUPS = 4
COLDEST = 3
# Modes only take over from one another while their preferences are kept small.
_DECAY, _DECAY_WITH_MODES = 0.003, 0.012
_STEP_SIZES = (1.0, 0.6, 0.36, 0.2)
_TRIALS_BY_LEVEL = (1, 1, 2, 3)
# By rank and by size, where luck plays a part. Ranks are quicker, but it is the mean that counts.
_PULLS_BY_LEVEL = ((0.5, 0.5), (0.5, 0.5), (0, 0.5), (0, 0.5))
# Generations without progress before it has stalled. One that has long gained waits longer.
_PATIENCE_BY_LEVEL = (150, 50, 40, 40)
_NOVELTY_PATIENCE = 250
_FLAT_GENERATIONS = 3
# Progress is a rise in the samples' running mean by these shares of their deviation and of the gap.
_LEAST_PROGRESS, _LEAST_CATCHING_UP = 0.05, 0.2
_PROGRESS_RATE, _AVERAGE_RATE, _VALIDATION_RATE = 0.07, 0.02, 0.5
_OBSERVING_PERIOD = 20
# Decay comes in over this many generations, since it slows the first, easy gains.
_DECAY_RAMP = 100
_FULL_GENERATION = 64
_RACE_AFTER_A_WIN, _RACE_AFTER_A_LOSS = 60, 120


def leads_in_groups(fitness: Floats) -> Floats:
    """Some trials are easier than others, so a sample is only compared with its own group."""
    groups = fitness.reshape(GROUPS, -1)
    leads = groups - groups[:, :1]
    return np.asarray(leads - leads.mean(axis=1, keepdims=True))


class Samples(NamedTuple):
    """A generation of an instance, as played."""

    vectors: Floats
    gains: Floats  # [vector, aim]
    observed: Floats
    conditions: int  # how many sets of them each vector played under
    is_noisy: bool


class Instance(State):
    """Gains have an entry for each of the subproblem's aims. Ages count its own generations."""

    shape: int  # the index of the shape that it, or its ancestor, started with
    decay: float  # at full strength, for a step size of 1
    encoding: Encoding
    statistics: FloatArray | None  # of the sensors
    strategy: EvolutionStrategy
    # The strategy's recent means, averaged. That is less noisy than the last, and is what plays.
    average: FloatArray
    # Aims at this trade-off; with None, at the best balance.
    emphasis: FloatArray | None = None
    novelty: NoveltySearch | None = None
    level: int = 0
    age: int = 0
    level_age: int = 0  # when it reached its level
    flat: int = 0  # generations in a row in which all samples scored alike
    sampled: FloatArray | None = None  # the samples' gains, as a running mean
    record: FloatArray | None = None  # those, when it last made progress
    record_age: int = 0
    validated: FloatArray | None = None  # the average's gains, as a running mean
    usage: FloatArray | None = None  # the steps of each of the average's modes
    race: Race | None = None  # among mutants of the average, for which the strategy waits
    race_age: int = 80  # when the next is due
    is_from_elites: bool = False
    is_learnt: bool = False  # whether it only moves the outputs of the policy gradient's brain
    credit: float = 1.0  # it plays when this reaches 1

    @classmethod
    def on(
        cls, network: Network, statistics: Floats | None, shape: int, is_learnt: bool = False
    ) -> Self:
        has_preferences = any(mode.preference is not None for mode in network.modes)
        decay = _DECAY_WITH_MODES if has_preferences else _DECAY
        encoding, mean = Encoding.of(network, statistics, outputs_only=is_learnt)
        strategy = EvolutionStrategy.around(mean)
        return cls(
            shape=shape,
            decay=0 if is_learnt else decay,
            encoding=encoding,
            statistics=statistics,
            strategy=strategy,
            average=mean,
            is_learnt=is_learnt,
        )

    def samples(self, count: int, random: Generator) -> Floats:
        if self.novelty:
            return self.novelty.optimizer.ask(count, random)
        vectors, mean = self.strategy.ask(count, random), self.strategy.mean
        turns = np.arange(count) // 2 % 4  # by mirrored pair
        if self.encoding.ties.size:
            rows = turns % 2 == 0
            vectors[rows] = mean + self.encoding.symmetric(vectors[rows] - mean)
        if self.encoding.slot_ties.size:
            rows = turns < 3
            vectors[rows] = mean + self.encoding.alike_in_slots(vectors[rows] - mean)
        return vectors

    @property
    def brains(self) -> Variants:
        """Its average, as the only variant."""
        return self.encoding.variants(self.average[None])

    @property
    def trials(self) -> int:
        return _TRIALS_BY_LEVEL[self.level]

    @property
    def observes(self) -> bool:
        return self.novelty is not None or self.age % _OBSERVING_PERIOD == 3

    @property
    def is_hot(self) -> bool:
        """Whether it follows the balance of the scores, in large steps."""
        return not (self.level or self.novelty) and self.emphasis is None

    def is_due_to_race(self, level_generations: int) -> bool:
        """A strategy that is still gaining makes better use of the trials."""
        return self.age >= self.race_age and self.age - self.record_age >= level_generations

    def has_stalled(self, slowness: int) -> bool:
        """`slowness` is how many of its generations have as many trials as a usual one."""
        patience = _NOVELTY_PATIENCE if self.novelty else slowness * _PATIENCE_BY_LEVEL[self.level]
        return self.age - self.record_age > max(
            patience, (self.record_age - self.level_age) // 2, self.record_age // 6
        )

    def cooled_to(self, level: int) -> Self:
        strategy = self.strategy.replace(mean=self.average, step_size=_STEP_SIZES[level])
        return self.replace(strategy=strategy, level=level).afresh()

    def afresh(self) -> Self:
        """With no record, for when its samples' scores no longer compare with earlier ones."""
        ages = {"level_age": self.age, "record_age": self.age}
        return self.replace(novelty=None, flat=0, sampled=None, record=None, **ages)

    def after(
        self,
        samples: Samples,
        scalarise: Fitness,
        gap: float,
        ceiling: Floats,
        random: Generator,
    ) -> Self:
        """Learn from a generation. `gap` is how far its fitness lies behind the best brain's."""
        vectors, gains, observed, conditions, is_noisy = samples
        if self.novelty:
            return self._explored(
                self.novelty.after(vectors, gains, observed), vectors, gains, scalarise
            )
        leads = leads_in_groups(fitness := scalarise(gains))
        decay = self.decay * min(1, (1 + self.age) / _DECAY_RAMP) * self.strategy.step_size**2
        # Fewer samples pull less surely against it.
        decay *= min(1, conditions * len(vectors) / _FULL_GENERATION)
        pulls = _PULLS_BY_LEVEL[self.level] if is_noisy else ()
        strategy = self.strategy.replace(decay=decay).tell(vectors, leads.ravel(), *pulls)
        rate = max(_PROGRESS_RATE, 1 / (1 + self.age - self.level_age))
        sampled = running_mean(self.sampled, gains.mean(axis=0), rate)
        changes: dict[str, Any] = {"strategy": strategy, "sampled": sampled, "age": self.age + 1}
        # The first few generations' mean is too noisy to be a record.
        if (
            self.record is None
            or rate > _PROGRESS_RATE
            or (
                scalarise(sampled)
                > scalarise(self.record)
                + max(_LEAST_PROGRESS * fitness.std(), _LEAST_CATCHING_UP * gap)
            )
        ):
            changes |= {"record": sampled, "record_age": self.age}
        # The longer it has been level, the more means are averaged.
        rate = max(_AVERAGE_RATE, 1 / (2 + self.age - changes.get("record_age", self.record_age)))
        changes["average"] = running_mean(self.average, strategy.mean, rate)
        # At the ceiling, there is nothing better to explore for.
        changes["flat"] = flat = 0 if leads.any() or (gains >= ceiling).all() else self.flat + 1
        if flat >= _FLAT_GENERATIONS:
            changes["novelty"] = NoveltySearch.around(strategy.mean, int(random.integers(2**62)))
            changes["average"] = strategy.mean
        moved = self.replace(**changes)
        return moved._refitted(observed) if self.observes else moved

    def racing(self, count: int, elites: Elites | None, random: Generator) -> Self:
        assert self.usage is not None and self.statistics is not None
        team = self.brains[0]
        race = Race.among(count, team, self.usage, self.statistics, elites, random)
        return self.replace(race=race)

    def after_a_round(self, fitness: Floats, usage: Floats, lead: float) -> Self:
        """At the end of its race, it goes on from the winner, or waits longer for the next."""
        assert self.race
        if not self.race.is_in_last_round:
            return self.replace(race=self.race.after(fitness, usage))
        if winner := self.race.winner(fitness, usage, lead):
            new = self.on(Network.of(winner), self.statistics, self.shape)
            kept = {n: getattr(self, n) for n in ("age", "validated", "credit", "is_from_elites")}
            return new.replace(race_age=self.age + _RACE_AFTER_A_WIN, **kept).afresh()
        return self.replace(race=None, race_age=self.age + max(_RACE_AFTER_A_LOSS, self.age // 2))

    def with_validation(self, gains: Floats, usage: Floats) -> Self:
        validated = running_mean(self.validated, gains, _VALIDATION_RATE)
        return self.replace(validated=validated, usage=usage)

    def _explored(
        self, novelty: NoveltySearch, vectors: Floats, gains: Floats, scalarise: Fitness
    ) -> Self:
        """Go back to the strategy, with small steps, from the first brain that scores better."""
        assert novelty.plateau is not None
        fitness, older = scalarise(gains), self.replace(age=self.age + 1)
        if fitness.max() <= scalarise(novelty.plateau):
            return older.replace(novelty=novelty)
        found = vectors[fitness.argmax()]
        older = older.replace(strategy=self.strategy.replace(mean=found), average=found)
        return older.cooled_to(max(self.level, 1))

    def _refitted(self, observed: Floats) -> Self:
        """The same brains in an encoding that fits what they now sense."""
        statistics = sensor_statistics(observed, self.statistics)
        vectors = np.array([self.strategy.mean, self.average])
        new, (mean, average) = self.encoding.refitted(statistics, vectors)
        strategy = self.strategy.replace(mean=mean)
        return self.replace(encoding=new, statistics=statistics, strategy=strategy, average=average)
