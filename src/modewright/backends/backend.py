"""Ways to play batches of trials. The outcomes never depend on the way, or on how many cores."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import Protocol

from modewright.backends.batch import Batch, Outcome, split
from modewright.backends.engine import EngineBackend
from modewright.backends.faults import play_reporting_faults
from modewright.backends.loop import Loop
from modewright.backends.processes import ProcessBackend
from modewright.contract.game import Game, GameSpec
from modewright.core.processes import available_cores, map_on_threads
from modewright.engines.game import EngineGame

# Some 20 ms of a built-in game, and a multiple of every lockstep.
_CHUNK_TRIALS = 324


class Backend(AbstractContextManager["Backend"], Protocol):
    """Plays one game. Use it in a `with` block, which ends any workers."""

    @property
    def game(self) -> GameSpec: ...

    def play(self, batches: Sequence[Batch]) -> list[Outcome]: ...


def open_backend(game: GameSpec, workers: int | None = None) -> Backend:
    """Threads for a compiled game, processes for one in plain Python, or copies of its engine."""
    if isinstance(game, EngineGame):
        return EngineBackend(game, workers)
    if isinstance(game, Game) and game.compiled:
        return ThreadBackend(game, workers)
    return ProcessBackend(game, workers)


class ThreadBackend(AbstractContextManager["ThreadBackend"]):
    """Plays a compiled game on threads."""

    def __init__(self, game: Game, workers: int | None = None) -> None:
        self.game, self._workers = game, workers or available_cores()
        self._loops: dict[bool, Loop] = {}

    def __exit__(self, *_: object) -> None:
        pass

    def play(self, batches: Sequence[Batch]) -> list[Outcome]:
        return play_reporting_faults(self.game, self._play, batches)

    def _play(self, batches: Sequence[Batch]) -> list[Outcome]:
        outcomes = [Outcome.blank(self.game, batch) for batch in batches]
        players = [self._loop(batch).prepare(batch, each) for batch, each in zip(batches, outcomes)]
        chunks = list(split(batches, self._workers, _CHUNK_TRIALS))
        usages = map_on_threads([lambda chunk: players[chunk.batch](chunk)] * self._workers, chunks)
        for chunk, usage in zip(chunks, usages):
            total = outcomes[chunk.batch].usage[chunk.lineups]
            total += usage[:, : total.shape[1]]
        for batch, outcome in zip(batches, outcomes):
            # A kernel cannot allocate, so these are played again once their lengths are known.
            if batch.traced:
                trace = self._loop(batch).prepare(batch, Outcome.blank(self.game, batch), outcome)
                map_on_threads(
                    [trace] * self._workers, [*split([batch], self._workers, _CHUNK_TRIALS)]
                )
        return outcomes

    def _loop(self, batch: Batch) -> Loop:
        brains = max(map(len, batch.topologies))
        # Either loop can play at random, so that need not cost a compile.
        usual = next(iter(self._loops), self.game.mixed and self.game.team_size > 1)
        mixed = bool(self.game.roles) or (brains > 1 if brains else usual)
        if mixed not in self._loops:
            self._loops[mixed] = Loop(self.game, mixed)
        return self._loops[mixed]
