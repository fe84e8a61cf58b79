"""Temporary: today's `auto` and `auto-blind` behind the `Method` protocol."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from numpy.random import Generator

from modewright.backends.batch import Batch, Outcome
from modewright.contract.game import GameSpec
from modewright.contract.objectives import Floats
from modewright.core import limits
from modewright.search import method, state
from modewright.search.settings import SearchSettings, Whole, setting
from modewright.search.state import FloatArray, Pool


@dataclass(frozen=True)
class Progress:
    pools: Sequence[Pool] = ()
    memory: dict[str, Floats] = field(default_factory=dict)


class Verdict(NamedTuple):
    progress: Progress
    means: Floats


class Round(NamedTuple):
    batches: list[Batch]
    conclude: Callable[[Sequence[Outcome]], Verdict]


class Method:
    def __init__(self, game: GameSpec, settings: Any) -> None:
        self.game, self.settings = game, settings


class Auto(method.Method):
    plays_copies = True

    class Settings(SearchSettings):
        population: Whole = setting(52, "the most brains kept", ge=2, le=limits.POPULATION)
        trials: Whole = setting(3, "trials of each task for each brain", ge=1, le=1000)
        starters: Whole | None = setting(None, "searches at the start", ge=1, le=64)
        places: Whole | None = setting(None, "brains kept a task", ge=1, le=limits.POPULATION)

    class State(state.State):
        pools: list[Pool]
        memory: dict[str, FloatArray]

    def __init__(self, game: GameSpec, settings: Any) -> None:
        from modewright.search.auto import blind, told

        super().__init__(game, settings)
        is_blind = isinstance(self, AutoBlind) and len(game.tasks) > 1
        self._old = (blind.AutoBlind if is_blind else told.Auto)(game, settings)

    @classmethod
    def default_limits(cls, game: GameSpec, settings: Any) -> dict[str, Any]:
        teams = -(-settings.population // (game.team_size if settings.mixed else 1))
        cost = 2 * teams * settings.trials * len(game.trial_tasks)
        return {"budget": settings.generations * cost} if settings.generations else {}

    def start(self, pools: Sequence[Pool], random: Generator) -> Any:
        return self.State(**vars(self._old.seeded(pools) if pools else Progress()))

    def ask(self, generation: method.Generation) -> list[Batch]:
        progress = Progress(**vars(self.state))
        self._round = self._old.plan(progress, generation.stages, generation.random)
        return self._round.batches

    def tell(self, outcomes: Sequence[Outcome]) -> Floats:
        progress, means = self._round.conclude(outcomes)
        self.state = self.State(**vars(progress))
        return means

    def population(self) -> Sequence[Pool]:
        return list(self.state.pools)


class AutoBlind(Auto):
    pass
