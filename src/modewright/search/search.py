"""A search, driven from outside: `ask` for a generation's trials, `tell` how they went."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from modewright.backends.batch import Batch, Outcome
from modewright.contract.game import GameSpec
from modewright.contract.objectives import Floats
from modewright.core.errors import ModewrightError
from modewright.search.curriculum import Climb
from modewright.search.matches import Stages
from modewright.search.method import Progress, Round
from modewright.search.methods import METHODS
from modewright.search.settings import SearchSettings


@dataclass(frozen=True)
class SearchState:
    """All that changes in a search. It is replaced whole, so an interruption never splits it."""

    generation: int = 0
    trials: int = 0
    steps: int = 0
    progress: Progress = field(default_factory=Progress)
    climb: Climb = field(default_factory=Climb)


class Search:
    def __init__(self, game: GameSpec, settings: SearchSettings) -> None:
        self.game, self.settings = game, settings
        self.method = METHODS[settings.method].for_game(game, settings)
        self.state = SearchState()
        self._round: tuple[SearchState, Round] | None = None

    @property
    def climbs(self) -> bool:
        return self.settings.curriculum and bool(self.game.stages)

    @property
    def stages(self) -> Stages:
        """The stages that the next generation plays. The last is the current one."""
        if not self.climbs:
            return (None,)
        return self.state.climb.played(len(self.game.stages), self.settings.keep_stages)

    def ask(self) -> list[Batch]:
        return self._planned().batches

    def cost(self) -> int:
        """How many trials the next generation plays."""
        return sum(batch.seeds.size for batch in self.ask())

    def restore(self, state: SearchState) -> None:
        """Go on from a stored state, once it is seen to fit these settings."""
        self.state = state
        try:
            self._require_climb()
            self.method.require_fit(state.progress)
            self.ask()
        except (LookupError, ValueError) as error:
            raise ModewrightError(f"its checkpoint does not fit its settings ({error}).") from None

    def _require_climb(self) -> None:
        climb, shape = self.state.climb, (len(self.stages), len(self.game.scoreboard.names))
        if len(climb.passes) > len(self.game.stages) or (
            climb.averages is not None and climb.averages.shape != shape
        ):
            raise ValueError("it played other stages")

    def tell(self, outcomes: Sequence[Outcome]) -> Floats:
        """Finish the generation. Returns its mean scores in the current stage."""
        state, planned = self.state, self._planned()
        self._round = None
        progress, means = planned.conclude(outcomes)
        generation = state.generation + 1
        self.state = SearchState(
            generation,
            state.trials + sum(outcome.steps.size for outcome in outcomes),
            state.steps + sum(int(outcome.steps.sum()) for outcome in outcomes),
            progress,
            state.climb.after(self.game, generation, means) if self.climbs else state.climb,
        )
        return means[-1]

    def _planned(self) -> Round:
        if self._round is None or self._round[0] is not self.state:
            # A generator for each generation, so that none has to be stored.
            random = np.random.default_rng([self.settings.seed, self.state.generation, _SEARCH])
            self._round = self.state, self.method.plan(self.state.progress, self.stages, random)
        return self._round[1]


# Keeps these generators apart from those of `fresh_seeds`, whose third number is a task.
_SEARCH = 2**16
