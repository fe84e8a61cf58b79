"""The protocol that every search method follows."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, NamedTuple

from numpy.random import Generator

from modewright.backends.batch import Batch, Outcome
from modewright.contract.game import GameSpec
from modewright.contract.objectives import Floats
from modewright.core.errors import ModewrightError
from modewright.search.cloning import Examples
from modewright.search.matches import Stages
from modewright.search.settings import SearchSettings
from modewright.search.state import Pool, State


class Generation(NamedTuple):
    """Where the run stands as a generation begins."""

    number: int  # of generations finished
    trials: int  # played so far
    steps: int  # played, and the method's `extra_steps`
    stages: Stages  # to play in; the last is the current one
    random: Generator  # this generation's own, and the only source of chance

    def share_of(self, limits: Mapping[str, Any]) -> float:
        """Of the nearest limit but time, which would make the run depend on the machine."""
        spent = {"generations": self.number, "budget": self.trials, "total_steps": self.steps}
        return float(max((spent[n] / limits[n] for n in spent if limits.get(n)), default=0))


class Method(ABC):
    """A run calls `ask`, plays the trials, calls `tell`, and records `population`.

    All that outlasts a generation is in `self.state`, which only `tell` replaces. What `ask` has
    to hand to `tell` goes in other attributes: a run may stop between the two, and then asks again.
    """

    # A subclass of each declares what the method reads, and what it keeps.
    Settings: ClassVar[type[SearchSettings]] = SearchSettings
    State: ClassVar[type[State]] = State
    # Of `State`. A run stored by a lower one goes on from its population, through `start`.
    version: ClassVar[int] = 1
    # Whether the champion is cut down to the smallest brain that scores as well.
    simplifies: ClassVar[bool] = False
    # Whether it takes brains in which preferences choose among several modes.
    has_modes: ClassVar[bool] = False
    # Whether it steers by `settings.require`. A run with requirements refuses any other method.
    meets_requirements: ClassVar[bool] = False
    # Whether it adds links by itself. If not, `start_from` gives its brains any that they lack.
    adds_links: ClassVar[bool] = False
    # Whether its brains' files say which rules the run set. If not, only the run's folder does.
    records_set_rules: ClassVar[bool] = True
    # For a user's method, its file's name and content. Filled in when it is loaded.
    files: ClassVar[Mapping[str, bytes]] = {}

    state: Any

    def __init__(self, game: GameSpec, settings: Any) -> None:
        self.game, self.settings = game, settings

    @classmethod
    def needs_plain_rules(cls, game: GameSpec) -> bool:
        """If so, `varied` defaults to false."""
        return False

    @classmethod
    def default_limits(cls, game: GameSpec, settings: Any) -> dict[str, Any]:
        """If the user gave no limit: settings to replace the usual ones, which `settings` holds."""
        return {}

    def start(self, pools: Sequence[Pool], random: Generator) -> Any:
        """The first state. `pools` is another run's population with NaN for scores, or empty."""
        if pools:
            raise ModewrightError("this method cannot start from another run's brains.")
        return self.State()

    def stay_near(self, examples: Sequence[Examples], share: float) -> Any:
        """The state, bound to act as it starts out to on that `share` of each task's `examples`."""
        raise NotImplementedError

    @abstractmethod
    def ask(self, generation: Generation) -> list[Batch]:
        """The trials to play next."""

    @abstractmethod
    def tell(self, outcomes: Sequence[Outcome]) -> Floats | None:
        """Learn from an outcome for each batch, and replace `self.state`.

        May return `[stage played, column]` scores that selection has not inflated. They pass
        stages and go in the history. By default they are the means of all trials.
        """

    @abstractmethod
    def population(self) -> Sequence[Pool]:
        """What the user picks from: one pool, or one for each task. Only called after a `tell`."""

    def stage_scores(self) -> Floats | None:
        """`[stage played, column]` scores that pass stages instead of `tell`'s. Called after it."""
        return None

    def progress(self) -> dict[str, float]:
        """More columns for the history: the same names after every `tell`."""
        return {}

    def check_state(self) -> None:  # noqa: B027
        """Raise a `ValueError` if a stored state cannot have come from these settings."""

    def extra_steps(self) -> int:
        """Work besides play, as the steps that would take as long. It counts in `total_steps`."""
        return 0

    def converged(self) -> bool:
        """Ends a run that has `early_stopping`."""
        return False

    def share_done(self) -> float:
        """How near the method is to converging, from 0 to 1, for the progress bar."""
        return 0.0

    def advice(self) -> str:
        """A line for the end of the run, such as whether a longer one would help."""
        return ""
