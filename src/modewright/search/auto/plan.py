"""The trials of one generation on one task: evolution's, or else the policy gradient's."""

from collections.abc import Callable
from dataclasses import dataclass, field
from math import ceil

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from modewright.backends.batch import NO_HORIZON, Batch, Variants
from modewright.brain import Brain, Team, members_of
from modewright.contract.game import Conditions
from modewright.contract.objectives import Floats
from modewright.core.seeds import Purpose, draw_seeds
from modewright.search.auto.elites import Entrants
from modewright.search.auto.instance import GROUPS, Instance
from modewright.search.auto.learning import Learning
from modewright.search.auto.opening import PARTS
from modewright.search.auto.portfolio import Progress, Sizes
from modewright.search.matches import Stages, with_varied

_VALIDATION_PERIOD, _EARLY_VALIDATIONS = 10, (1, 3, 6, 14)
_TRADE_OFF_PERIOD = 2
_FEW_TRIALS = 4
# Where trials are shorter than this, a validation may have more of them.
_USUAL_STEPS = 200
# Validations that a member of the archive needs before it can set a record.
PROOF = 3
PERFECT_TRIALS = 200

Seeds = NDArray[np.int64]


@dataclass
class Plan:
    """`requests` has the batches by their purpose, and by their instance or row of the archive."""

    progress: Progress
    task: int
    stages: Stages
    random: Generator
    as_played: Callable[[Variants, int], Variants]
    requests: dict[tuple[str, int], list[Batch]] = field(default_factory=dict)
    vectors: dict[int, Floats] = field(default_factory=dict)
    # How many modes each request's brains have of their own. A gate adds more after them.
    modes: dict[tuple[str, int], int] = field(default_factory=dict)
    entrants: Entrants | None = None

    @property
    def batches(self) -> list[Batch]:
        return [batch for each in self.requests.values() for batch in each]

    def fill(self, sizes: Sizes, learning: Learning | None) -> None:
        progress, archive, validation = self.progress, self.progress.archive, _FEW_TRIALS
        if progress.is_noisy:
            times = np.clip(_USUAL_STEPS / progress.trial_steps, 1, sizes.most_lengthening)
            validation = sizes.samples // 2 * int(times)
        if learning and progress.learner_credit > 0:
            self._ask_for_learning(learning, validation)
        else:
            self._ask_for_evolution(sizes, validation)
            if learning:
                probes = learning.noise_probes(progress, self.task, self._conditions, self.random)
                self.requests |= {("noise", index): each for index, each in enumerate(probes)}
        has_validation = {("validation", 0), ("learnt", 0)} & self.requests.keys()
        if has_validation and progress.is_noisy and archive.pool.brains:
            row = archive.next_to_replay(PROOF * validation, PERFECT_TRIALS)
            member = _as_variants(archive.pool.brains[row])
            self._ask("replay", row, member, self._new_seeds(1, 2 * validation))
        if self.stages[-1] is not None:
            leader = progress.instances[0].brains
            if learning and archive.is_best_learnt:
                leader = _as_variants(learning.brain(progress))
            self._ask("leader", 0, leader, self._new_seeds(1, _FEW_TRIALS))

    def _ask_for_learning(self, learning: Learning, validation: int) -> None:
        progress, random = self.progress, self.random
        self.requests["experience", 0] = learning.batches(
            progress, self.task, self._conditions, random
        )
        if learning.is_due(progress, validation):
            learnt = _as_variants(learning.brain(progress))
            self._ask("learnt", 0, learnt, self._new_seeds(1, validation))

    def _ask_for_evolution(self, sizes: Sizes, validation: int) -> None:
        progress, random = self.progress, self.random
        elites = progress.elites if progress.elites_credit > 0 else None
        self.entrants = elites.entrants(sizes.elite_mutants, random) if elites else None
        is_first, is_empty = not progress.generation, not progress.archive.pool.brains
        for index, instance in enumerate(progress.instances):
            trials = min(instance.trials, sizes.most_trials) if progress.is_noisy else 1
            if instance.race:
                seeds = self._new_seeds(instance.race.trials if progress.is_noisy else 1)
                mutants = instance.race.variants
                self._ask("race", index, mutants, np.tile(seeds, (len(mutants), 1)))
            elif instance.credit >= 1 and not (is_first and index):
                self._ask_for_samples(index, sizes, trials)
            is_offer = instance.is_from_elites and instance.validated is None
            if is_empty or is_offer or (index in self.vectors and _is_due(instance)):
                seeds = self._new_seeds(1, validation * trials)
                self._ask("validation", index, instance.brains, seeds)
        # New conditions empty the archive, and the instances may have lost what it could do.
        for team in progress.inherited if is_empty and not is_first else ():
            self._ask("inherited", 0, _as_variants(team), self._new_seeds(1, validation))
        if elites and self.entrants:
            seeds = np.tile(self.entrants.seeds, (len(self.entrants.modes), 1))
            self._ask("elites", 0, elites.variants(self.entrants.modes), seeds, observed=True)
        is_time = progress.is_noisy and progress.generation >= progress.opening.next_probe
        if is_time and sizes.opening_samples:
            self._ask_for_probe(sizes.samples)

    def _ask_for_samples(self, index: int, sizes: Sizes, trials: int) -> None:
        instance, opening = self.progress.instances[index], self.progress.opening
        purpose, count, horizon = "samples", sizes.samples, NO_HORIZON
        if opening.is_used and instance.is_hot and sizes.opening_samples:
            purpose, count, horizon = "openings", sizes.opening_samples, opening.steps
        vectors = self.vectors[index] = instance.samples(count, self.random)
        if instance.novelty:
            own = np.random.default_rng(instance.novelty.seed)
            seeds = np.tile(draw_seeds(own, Purpose.TRAIN, 1), (count, 1))
        else:
            seeds = self._new_seeds(GROUPS, trials).repeat(count // GROUPS, axis=0)
        observed = not self.progress.generation or instance.observes
        variants = instance.encoding.variants(vectors)
        self._ask(purpose, index, variants, seeds, observed, self._turn(instance), horizon)

    def _ask_for_probe(self, count: int) -> None:
        """The same samples on whole trials, on their openings, and on their first steps."""
        if instance := next((each for each in self.progress.instances if each.is_hot), None):
            variants = instance.encoding.variants(instance.samples(count, self.random))
            seeds = self._new_seeds(GROUPS, 1).repeat(count // GROUPS, axis=0)
            opening = ceil(self.progress.trial_steps / PARTS)
            self._ask("probe", 0, variants, seeds)
            self._ask("probe", 1, variants, seeds, horizon=opening)
            self._ask("probe", 2, variants[:1], seeds[:1], horizon=1)

    @property
    def _conditions(self) -> list[Conditions]:
        return with_varied(self.stages) if self.progress.is_varied else list(self.stages)

    def _turn(self, instance: Instance) -> list[Conditions]:
        """A generation under the varied conditions and one without teach more than one under both.

        Not where a sample's score is kept: in the archive, or as the plateau of an exploration.
        """
        conditions, count = self._conditions, len(self.stages)
        if not self.progress.is_noisy or instance.novelty:
            return conditions
        return conditions[:count] if instance.age % 2 else conditions[-count:]

    def _new_seeds(self, *shape: int) -> Seeds:
        return draw_seeds(self.random, Purpose.TRAIN, shape)

    def _ask(
        self,
        purpose: str,
        index: int,
        lineups: Variants,
        seeds: Seeds,
        observed: bool = False,
        conditions: list[Conditions] | None = None,
        horizon: int = NO_HORIZON,
    ) -> None:
        self.modes[purpose, index] = len(lineups.brain.modes)
        lineups = self.as_played(lineups, self.task)
        self.requests[purpose, index] = [
            Batch(lineups, self.task, seeds, stage, observed=observed, horizon=horizon)
            for stage in conditions or self._conditions
        ]


def _as_variants(team: Brain | Team) -> Variants:
    """A member of an archive, whose brains all have one topology."""
    brains = members_of(team)
    weights = np.array([brain.links["weight"] for brain in brains])
    return Variants(brains[0], weights[:1] if (weights == weights[0]).all() else weights[None])


def _is_due(instance: Instance) -> bool:
    if instance.novelty:
        # Its brain stands still while it explores, and may be the best that there is.
        return instance.novelty.plateau is None
    period = _VALIDATION_PERIOD if instance.emphasis is None else _TRADE_OFF_PERIOD
    is_time = instance.age % period == 0 or instance.age in _EARLY_VALIDATIONS
    return is_time and instance.age > 0
