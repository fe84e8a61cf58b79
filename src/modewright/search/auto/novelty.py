"""Exploring by behaviour, for as long as all brains score alike.

As in novelty search and Go-Explore, each new behaviour is kept with the vector that showed it, and
those that have had the fewest children are mutated next.
"""

from typing import Self

import numpy as np
from numpy.typing import NDArray

from modewright.backends.batch import LAST, MAXIMUM, MINIMUM
from modewright.contract.objectives import Floats
from modewright.search.optimizers import GeneticAlgorithm
from modewright.search.state import FloatArray, State

_CAPACITY, _NEIGHBOURS = 128, 5


class NoveltySearch(State):
    """A behaviour is where each sensor ended, and how low and high it went, in one fixed trial."""

    optimizer: GeneticAlgorithm
    seed: int
    # The gains of the brain that it set out from, in that trial.
    plateau: FloatArray | None = None
    vectors: FloatArray
    behaviours: FloatArray | None = None
    uses: FloatArray

    @classmethod
    def around(cls, vector: Floats, seed: int) -> Self:
        optimizer = GeneticAlgorithm(parents=vector[None])
        return cls(
            optimizer=optimizer, seed=seed, vectors=np.zeros((0, len(vector))), uses=np.zeros(0)
        )

    def after(self, vectors: Floats, gains: Floats, observed: Floats) -> Self:
        new = observed[:, 0, [LAST, MINIMUM, MAXIMUM]].reshape(len(vectors), -1)
        behaviours = new if self.behaviours is None else np.concatenate([self.behaviours, new])
        # The oldest of those that behave alike stays.
        rows = np.sort(np.unique(behaviours, axis=0, return_index=True)[1])
        distances = _distances(behaviours[rows])
        kept = _spread_out(distances)
        nearest = np.sort(distances[np.ix_(kept, kept)], axis=1)
        novelty = nearest[:, : min(_NEIGHBOURS, len(kept) - 1)].sum(axis=1)
        rows = rows[kept]
        vectors = np.concatenate([self.vectors, vectors])[rows]
        uses = np.append(self.uses, np.zeros(len(new)))[rows]
        priority = novelty / (1 + uses)
        optimizer = self.optimizer.tell(vectors, priority)
        uses[np.argsort(-priority, kind="stable")[: len(optimizer.parents)]] += 1
        plateau = gains[0] if self.plateau is None else self.plateau
        return self.replace(
            optimizer=optimizer,
            plateau=plateau,
            vectors=vectors,
            behaviours=behaviours[rows],
            uses=uses,
        )


def _distances(behaviours: Floats) -> NDArray[np.float32]:
    """In shares of each number's range, and infinite from a behaviour to itself."""
    spans = np.ptp(behaviours, axis=0)
    distances = np.diag(np.full(len(behaviours), np.inf, np.float32))
    for column in (behaviours[:, spans > 0] / spans[spans > 0]).T.astype(np.float32):
        distances += abs(column[:, None] - column)
    return distances


def _spread_out(distances: NDArray[np.float32]) -> NDArray[np.intp]:
    """The rows that lie farthest from all older ones."""
    gaps = np.where(np.tri(len(distances), dtype=np.bool_), distances, np.inf).min(axis=1)
    return np.sort(np.argsort(-gaps, kind="stable")[:_CAPACITY])
