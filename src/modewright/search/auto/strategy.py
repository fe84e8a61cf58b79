"""An evolution strategy that adapts one step size for each weight.

It is the separable form of the matrix adaptation strategy (Beyer and Sendhoff, 2017). It uses no
linear algebra library, whose rounding would differ between processors.
"""

from math import log, sqrt
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from modewright.contract.objectives import Floats

_LARGEST_WEIGHT = 1e4


class Strategy(NamedTuple):
    mean: Floats
    spread: Floats
    # The recent direction of travel: long means steps were too small, and short too large.
    path: Floats

    @classmethod
    def around(cls, mean: Floats, spread: float = 1.0) -> "Strategy":
        return cls(mean, np.full(len(mean), spread), np.zeros(len(mean)))

    def draw(self, count: int, random: Generator) -> Floats:
        """Standard normal noise, a row for each sample."""
        return random.standard_normal((count, len(self.mean)))

    def samples(self, noise: Floats) -> Floats:
        return self.mean + self.spread * noise

    def after(self, noise: Floats, merit: Floats) -> "Strategy":
        """Move towards the better half of the samples."""
        size, parents = len(self.mean), max(1, len(noise) // 2)
        shares = np.array([log((parents + 0.5) / (place + 1)) for place in range(parents)])
        shares /= shares.sum()
        effective = 1 / (shares * shares).sum()
        chosen = noise[np.argsort(-merit, kind="stable")[:parents]]
        step = (chosen * shares[:, None]).sum(axis=0)
        variance = (chosen * chosen * shares[:, None]).sum(axis=0)

        path_rate = (effective + 2) / (size + effective + 5)
        by_path = (size + 2) / 3 * 2 / ((size + 1.3) ** 2 + effective)
        by_samples = (
            (size + 2) / 3 * 2 * (effective - 2 + 1 / effective) / ((size + 2) ** 2 + effective)
        )
        path = (1 - path_rate) * self.path + sqrt(path_rate * (2 - path_rate) * effective) * step
        stretch = 1 + by_path / 2 * (path * path - 1) + min(by_samples, 0.5) / 2 * (variance - 1)
        growth = 1 + path_rate / 4 * ((path * path).mean() - 1)
        return Strategy(
            np.clip(self.mean + self.spread * step, -_LARGEST_WEIGHT, _LARGEST_WEIGHT),
            np.minimum(self.spread * stretch * growth, _LARGEST_WEIGHT),
            path,
        )
