"""Mode Mutation by the thousand: a trained brain's mutants, each with one more mode, in a race."""

from collections.abc import Sequence
from dataclasses import replace
from math import sqrt
from typing import Self

import numpy as np
from numpy.random import Generator

from modewright.backends.batch import Variants
from modewright.brain import Brain, Team
from modewright.contract.objectives import Floats
from modewright.core.limits import MAGNITUDE
from modewright.search.auto.elites import Elites
from modewright.search.auto.mode_mutation import RANGE, Mutator, sampled
from modewright.search.auto.topology import Network
from modewright.search.choices import team_of
from modewright.search.state import FloatArray, State, StoredBrain

# A mode is idle if it acts less than this share as often as the most used.
_LEAST_USE = 0.02
# Each round keeps a quarter. The last only tests the winner against its parent.
_TRIALS_BY_ROUND = (1, 2, 6, 16, 48)
_STANDARD_ERRORS = 1.5
# As a share of the best brain's lead. One more mode slows the strategy by more than a smaller gain.
_LEAST_GAIN = 0.03


class Race(State):
    """Successive halving. The first brain acts as the parent does, and stays to the end."""

    brain: StoredBrain
    weights: FloatArray  # [brain, member, link]
    totals: FloatArray
    round: int = 0

    @classmethod
    def among(
        cls,
        count: int,
        team: Sequence[Brain],
        usage: Floats,
        seen: Floats,
        elites: Elites | None,
        random: Generator,
    ) -> Self:
        """`usage` counts the steps of the parent's modes, and `seen` has its sensor statistics.

        Some new modes are borrowed from the `elites`.
        """
        usage, used = _without_idle_modes(team, usage)
        parent = Network.of(used)
        # All in one race must have the same modes, so the new one serves one task.
        task = parent.modes[sampled(usage, 1, random)[0]].task
        rivals = [index for index, mode in enumerate(parent.modes) if mode.task == task]
        copies = [parent.with_mode(index) for index in rivals]
        rows = list(copies[0].modes[-1].neurons)
        linked = np.any([copy.linked for copy in copies], axis=0)
        sensors = len(parent.interface.sensors)
        linked[rows, :sensors] = linked[rows[-1], -1] = True
        read = np.flatnonzero(linked[rows].any(axis=0))
        blocks = np.array([copy.weights[:, rows][..., read] for copy in copies])
        blocks = blocks[sampled(usage[rivals], count, random)]
        donors = random.permutation(blocks[1:])
        if elites and len(elites.ages):
            donors[:] = 0
            borrowed = elites.donors(np.full(count - 1, task or 0), random)
            donors[..., :sensors] = borrowed[:, None, :, :sensors]
        ranges, seed = np.broadcast_to(seen[RANGE], (count - 1, 3, sensors)), random.integers(2**62)
        neurons = (read[sensors:-1] - sensors).tolist()
        # The members of a mixed team all get the same changes.
        for own, given in zip(blocks[1:].swapaxes(0, 1), donors.swapaxes(0, 1)):
            mutator = Mutator(copies[0], neurons, seen, np.random.default_rng(seed))
            own[:] = mutator.new_modes(own, ranges, given, own[:, -1:].copy(), within=1)

        brain, (targets, sources) = replace(copies[0], linked=linked).brain(), np.nonzero(linked)
        weights = np.tile(copies[0].weights[:, targets, sources].astype(np.float32), (count, 1, 1))
        is_new = targets >= rows[0]
        new = blocks[:, :, targets[is_new] - rows[0], np.searchsorted(read, sources[is_new])]
        weights[:, :, is_new] = np.clip(new, -MAGNITUDE, MAGNITUDE)
        return cls(brain=brain, weights=weights, totals=np.zeros(count))

    @property
    def trials(self) -> int:
        return _TRIALS_BY_ROUND[self.round]

    @property
    def is_in_last_round(self) -> bool:
        return self.round == len(_TRIALS_BY_ROUND) - 1

    @property
    def variants(self) -> Variants:
        is_mixed = self.weights.shape[1] > 1
        return Variants(self.brain, self.weights if is_mixed else self.weights[:, 0])

    def after(self, fitness: Floats, usage: Floats) -> Self:
        """`fitness[brain, trial]` is from the same trials for all; `usage` is by brain and mode."""
        has_acted = usage[:, -1]
        totals = np.where(has_acted, self.totals + fitness.sum(axis=1), -np.inf)
        places = 1 if self.round == len(_TRIALS_BY_ROUND) - 2 else -(-len(totals) // 4)
        kept = [0, *(1 + np.argsort(-totals[1:], kind="stable")[:places])]
        return self.replace(weights=self.weights[kept], totals=totals[kept], round=self.round + 1)

    def winner(self, fitness: Floats, usage: Floats, lead: float) -> Brain | Team | None:
        """After the last round: the mutant, if it beat its parent by enough and not by luck."""
        gains = fitness[1] - fitness[0]
        luck = _STANDARD_ERRORS * gains.std() / sqrt(len(gains))
        is_better = gains.mean() > max(luck, _LEAST_GAIN * lead)
        return _without_idle_modes(self.variants[1], usage[1])[1] if is_better else None


def _without_idle_modes(team: Sequence[Brain], usage: Floats) -> tuple[Floats, Brain | Team]:
    """With the usage of those that are left."""
    tasks = [mode.task for mode in team[0].modes]
    most = {task: max(u for u, own in zip(usage, tasks) if own == task) for task in tasks}
    kept = [index for index, task in enumerate(tasks) if usage[index] >= _LEAST_USE * most[task]]
    used = [b.keeping(range(b.neuron_count), [b.modes[m] for m in kept]).pruned() for b in team]
    return usage[kept], team_of(used)
