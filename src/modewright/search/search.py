"""A search, driven from outside: `ask` for a generation's trials, `tell` how they went."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any

import numpy as np

from modewright.backends.batch import Batch, Outcome
from modewright.brain import members_of
from modewright.contract.game import GameSpec
from modewright.contract.objectives import Floats, Goal, meets
from modewright.core.blame import blamed
from modewright.core.errors import ModewrightError
from modewright.core.schema import validated
from modewright.search.checks import require_batches, require_lineups
from modewright.search.matches import Stages, mean_scores
from modewright.search.method import Generation, Method
from modewright.search.methods import is_users_method, method_name
from modewright.search.settings import SearchSettings
from modewright.search.state import Pool, require_population

# Keep these generators apart from those of `fresh_seeds`, whose third number is a task.
_GENERATION, _START = 2**16, 2**16 + 1
# The weight of a generation in the running averages, and the fewest generations in a stage.
_AVERAGE_STEP, LEAST_GENERATIONS = 0.1, 10


@dataclass(frozen=True)
class Curriculum:
    """Going through a game's stages: one is passed when a running average meets all its goals."""

    passes: tuple[int, ...] = ()  # the generation in which each stage was passed
    averages: Floats | None = None  # [stage played, column]

    def played(self, stage_count: int, settings: SearchSettings) -> Stages:
        """The stages being played, the current one last. After the last pass, that one goes on."""
        if not (settings.curriculum and stage_count):
            return (None,)
        current = min(len(self.passes), stage_count - 1)
        return range(0 if settings.keep_stages else current, current + 1)

    def check(self, game: GameSpec, played: int) -> None:
        shape = (played, len(game.scoreboard.names))
        if len(self.passes) > len(game.stages) or (
            self.averages is not None and self.averages.shape != shape
        ):
            raise ValueError("it played other stages")

    def after(self, game: GameSpec, generation: int, means: Floats) -> "Curriculum":
        """`means[stage played, column]` are this generation's, of brains not yet selected on.

        NaN, for a task or a stage that was not played, leaves that average as it was.
        """
        if len(self.passes) == len(game.stages):
            return self
        before = means if self.averages is None else self.averages
        before = np.where(np.isnan(before), means, before)
        averages = np.where(np.isnan(means), before, before + _AVERAGE_STEP * (means - before))
        goals = _stage_goals(game)[len(self.passes) + 1 - len(means) :]
        is_due = generation - (0, *self.passes)[-1] >= LEAST_GENERATIONS
        if is_due and all(map(meets, goals, averages)):
            return Curriculum((*self.passes, generation))
        return Curriculum(self.passes, averages)


@lru_cache(maxsize=1)
def _stage_goals(game: GameSpec) -> list[list[Goal]]:
    return [[game.scoreboard.goal(text) for text in stage.goals] for stage in game.stages]


@dataclass(frozen=True)
class SearchState:
    """How far a search has come. With its method's own state, this is the checkpoint."""

    generation: int = 0
    trials: int = 0
    steps: int = 0
    pools: Sequence[Pool] = ()
    curriculum: Curriculum = field(default_factory=Curriculum)


class Search:
    """Call `start` or `restore` first."""

    def __init__(self, game: GameSpec, settings: SearchSettings, method: type[Method]) -> None:
        self.game, self.settings = game, settings
        self.state = SearchState()
        self._asked: list[Batch] | None = None
        # Until a stored state has been through one generation, it is the suspect in any fault.
        self._is_restored = False
        self.progress: dict[str, float] | None = None
        read = {name: value for name, value in settings if name in method.Settings.model_fields}
        with self.blaming():
            self.method = method(game, validated(method.Settings, read))

    @property
    def stages(self) -> Stages:
        """The stages that the next generation plays. The last is the current one."""
        return self.state.curriculum.played(len(self.game.stages), self.settings)

    @property
    def steps_spent(self) -> int:
        """Of `total_steps`."""
        with self.blaming():
            return self.state.steps + int(self.method.extra_steps())

    def start(self, pools: Sequence[Pool] = ()) -> None:
        """Give the method its first state, from another run's `pools` if there are any."""
        columns = len(self.game.scoreboard.names)
        pools = [replace(p, scores=np.full((len(p.brains), columns), np.nan)) for p in pools]
        with self.blaming():
            self.method.state = self.method.start(pools, self._random(_START))
            self._require_state()

    def restore(self, state: SearchState, method_state: Any) -> None:
        """Go on from a checkpoint. With no `method_state`, start again from its population."""
        self.state = state
        if method_state is None:
            self.start(state.pools)
        else:
            self.method.state, self._is_restored = method_state, True
        with self.blaming():
            state.curriculum.check(self.game, len(self.stages))
            self.method.check_state()
        self.ask()

    def ask(self) -> list[Batch]:
        """The same trials, until `tell`."""
        if self._asked is None:
            state, kept = self.state, self.method.state
            spent = state.generation, state.trials, self.steps_spent
            with self.blaming():
                batches = self.method.ask(
                    Generation(*spent, self.stages, self._random(_GENERATION))
                )
                if self.method.state is not kept:
                    raise ValueError("ask() may not replace the state: leave that to tell()")
                if is_users_method(self.settings.method):
                    require_batches(self.game, batches)
            self._asked = list(batches)
        return self._asked

    def cost(self) -> int:
        """How many trials the next generation plays."""
        return sum(batch.seeds.size for batch in self.ask())

    def tell(self, outcomes: Sequence[Outcome]) -> Floats:
        """Finish the generation. Returns its mean scores in the current stage."""
        game, state, stages, batches = self.game, self.state, self.stages, self.ask()
        self._asked, generation, curriculum = None, state.generation + 1, state.curriculum
        with self.blaming():
            means = self.method.tell(outcomes)
            self._require_state()
            pools = self.method.population()
            require_population(pools, len(game.scoreboard.names), len(game.trial_tasks))
            for pool in pools if is_users_method(self.settings.method) else ():
                require_lineups(game, map(members_of, pool.brains))
            self._note_progress()
            if means is None:
                means = mean_scores(game.scoreboard, stages, batches, outcomes)
            shape = len(stages), len(game.scoreboard.names)
            if np.shape(means) != shape:
                raise ValueError("tell() should return None, or a row of scores for each stage")
            if stages[-1] is not None:
                judged = self.method.stage_scores()
                if judged is not None and np.shape(judged) != shape:
                    raise ValueError("stage_scores() should return None, or a row for each stage")
                curriculum = curriculum.after(game, generation, means if judged is None else judged)
        self._is_restored = False
        self.state = SearchState(
            generation,
            state.trials + sum(outcome.steps.size for outcome in outcomes),
            state.steps + sum(int(outcome.steps.sum()) for outcome in outcomes),
            pools,
            curriculum,
        )
        return np.asarray(means[-1])

    @contextmanager
    def blaming(self) -> Iterator[None]:
        """Turn a fault in a user's method, or in a stored state, into a message."""
        try:
            yield
        except ModewrightError:
            raise
        except Exception as error:
            if is_users_method(self.settings.method):
                name = method_name(self.settings.method)
                raise ModewrightError(f"the method {name} failed:\n{blamed(error)}") from error
            if self._is_restored:
                message = f"the checkpoint does not fit the run's settings ({error})."
                raise ModewrightError(message) from error
            raise

    def _note_progress(self) -> None:
        progress = {str(name): float(value) for name, value in self.method.progress().items()}
        if self.progress is not None and list(progress) != list(self.progress):
            raise ValueError("progress() should give the same names every time")
        self.progress = progress

    def _random(self, purpose: int) -> np.random.Generator:
        # A generator for each generation, so that none has to be stored.
        return np.random.default_rng([self.settings.seed, self.state.generation, purpose])

    def _require_state(self) -> None:
        if type(self.method.state) is not self.method.State:
            raise TypeError(f"the state should be a State of its own; got {self.method.state!r}")
