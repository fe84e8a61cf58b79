"""The shape that every method has."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from numpy.random import Generator

from modewright.backends.batch import Batch, Outcome
from modewright.brain import Brain
from modewright.contract.game import GameSpec
from modewright.contract.objectives import Floats
from modewright.search.matches import Stages
from modewright.search.settings import SearchSettings


@dataclass(frozen=True)
class Pool:
    """Brains that compete, best first, with their training scores.

    With a `task`, they are specialists for it, and the other tasks' columns are NaN.
    """

    brains: Sequence[Brain]
    scores: Floats  # [brain, column]
    task: int | None = None


@dataclass(frozen=True)
class Progress:
    """All that a method keeps between generations. `pools` is what the user gets."""

    pools: Sequence[Pool] = ()
    memory: dict[str, Floats] = field(default_factory=dict)


class Verdict(NamedTuple):
    progress: Progress
    # [stage played, column]: mean scores that selection has not yet inflated.
    means: Floats


class Round(NamedTuple):
    """A generation's trials, and the function that learns from their outcomes."""

    batches: list[Batch]
    conclude: Callable[[Sequence[Outcome]], Verdict]


class Method(ABC):
    """A method holds no changing state: a generation follows from `progress` and `random`."""

    # Whether, in a game with mixed teams, each brain still trains as a whole team of copies.
    plays_copies = False
    # Whether its generations vary in size, so that a run's default limit should count trials.
    counts_trials = False

    def __init__(self, game: GameSpec, settings: SearchSettings) -> None:
        self.game, self.settings = game, settings

    @classmethod
    def for_game(cls, game: GameSpec, settings: SearchSettings) -> "Method":
        return cls(game, settings)

    @abstractmethod
    def seeded(self, pools: Sequence[Pool]) -> Progress:
        """A start from another run's final population."""

    @abstractmethod
    def require_fit(self, progress: Progress) -> None:
        """Raise a `ValueError` if this method, with these settings, did not make `progress`."""

    @abstractmethod
    def plan(self, progress: Progress, stages: Stages, random: Generator) -> Round: ...
