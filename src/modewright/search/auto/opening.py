"""Judging samples by the openings of long trials, where those tell nearly as much as the whole.

In a fight that goes round after round, four samples on a quarter of a trial each teach more than
one on all of it. In most games they do not, so a probe plays some samples both ways and compares.
"""

from typing import Self

import numpy as np

from modewright.contract.objectives import Floats
from modewright.search.auto.aims import Scalarisation
from modewright.search.auto.instance import leads_in_groups
from modewright.search.state import FloatArray, State

# Of a trial, of which the opening is the first.
PARTS = 4
# Correlations of the two fitnesses. Luck alone gives 0.5, since an opening is part of its trial.
_TO_BEGIN, _TO_GO_ON = 0.7, 0.55
_RATE = 0.4
# Generations between probes. While openings are not used, the wait grows with the run.
_FIRST_PROBE, _PERIOD = 3, 20


class Opening(State):
    steps: int = 0
    stretch: float = 1.0  # a whole trial's steps for each of an opening's
    start: FloatArray = np.zeros(0)  # the gains after a trial's first step
    correlation: float | None = None  # as a running mean
    is_used: bool = False
    next_probe: int = _FIRST_PROBE

    def probed(
        self, gains: list[Floats], steps: list[Floats], scalarise: Scalarisation, generation: int
    ) -> Self:
        """Both lists have the whole trials, their openings, and first steps."""
        whole, opening, start = gains
        stretch = steps[0].sum() / max(steps[1].sum(), 1)
        new = self.replace(steps=int(steps[1].max()), stretch=stretch, start=start.mean(axis=0))
        fitness = scalarise.linear_near(new.extrapolated(opening))
        a, b = (leads_in_groups(fitness(each)).ravel() for each in (whole, opening))
        found = float((a * b).sum() / (np.sqrt((a * a).sum() * (b * b).sum()) or 1))
        # Trials that end early, or could not be cut, leave little to save.
        found *= stretch > PARTS - 1
        if self.correlation is not None:
            found = self.correlation + _RATE * (found - self.correlation)
        is_used = found >= (_TO_GO_ON if self.is_used else _TO_BEGIN)
        wait = _PERIOD if is_used else max(_PERIOD, generation // 2)
        return new.replace(correlation=found, is_used=is_used, next_probe=generation + wait)

    def extrapolated(self, gains: Floats) -> Floats:
        """What whole trials would gain at the pace of these openings."""
        return self.start + self.stretch * (gains - self.start)
