"""One number for how good a brain's scores are, whatever their units."""

from typing import NamedTuple

import numpy as np

from modewright.contract.objectives import Floats
from modewright.search.selection import FLOOR


class Scale(NamedTuple):
    """The worst and best gain of each score: as declared, or as seen so far."""

    worst: Floats
    best: Floats

    @property
    def spread(self) -> Floats:
        return np.where(self.best > self.worst, self.best - self.worst, 1)

    def widened(self, gains: Floats) -> "Scale":
        return Scale(np.fmin(self.worst, gains.min(axis=0)), np.fmax(self.best, gains.max(axis=0)))

    def merit(self, gains: Floats, emphasis: Floats | float = 1.0) -> Floats:
        """The log of the product of the scaled gains, each raised to its `emphasis`.

        A product, because a brain that gives up one objective altogether is of no use.
        """
        scaled = np.maximum((gains - self.worst) / self.spread, 0)
        return (np.log(scaled + FLOOR) * emphasis).sum(axis=-1)
