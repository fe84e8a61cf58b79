"""Ways to play batches of trials. The outcomes never depend on the way, or on how many cores."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from modewright.backends.batch import Batch, Outcome, Trace, split
from modewright.backends.engine import EngineBackend
from modewright.backends.faults import play_reporting_faults
from modewright.backends.loop import Loop
from modewright.backends.processes import ProcessBackend
from modewright.contract.game import Game, GameSpec
from modewright.core.processes import available_cores, map_on_threads
from modewright.engines.game import EngineGame

# Some 20 ms of a built-in game, and a multiple of every lockstep.
_CHUNK_TRIALS = 324
# Sensor readings that a batch's traces may take up before their lengths are known.
_MOST_GUESSED = 4_000_000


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
        self._longest_trace = 0

    def __exit__(self, *_: object) -> None:
        pass

    def play(self, batches: Sequence[Batch]) -> list[Outcome]:
        return play_reporting_faults(self.game, self._play, batches)

    def _play(self, batches: Sequence[Batch]) -> list[Outcome]:
        outcomes = [Outcome.blank(self.game, batch) for batch in batches]
        rooms = [self._room(batch) if batch.traced else None for batch in batches]
        players = [self._loop(each[0]).prepare(*each) for each in zip(batches, outcomes, rooms)]
        chunks = list(split(batches, self._workers, _CHUNK_TRIALS))
        usages = map_on_threads([lambda chunk: players[chunk.batch](chunk)] * self._workers, chunks)
        for chunk, usage in zip(chunks, usages):
            total = outcomes[chunk.batch].usage[chunk.lineups]
            total += usage[:, : total.shape[1]]
        for batch, outcome, room in zip(batches, outcomes, rooms):
            if room is not None:
                outcome.traces[:] = self._traces(batch, outcome, room)
        return outcomes

    def _room(self, batch: Batch) -> NDArray[np.int64]:
        numbers = batch.seeds.size * len(self.game.interface.sensors) * self.game.team_size
        return np.full(batch.seeds.size, min(self._longest_trace, _MOST_GUESSED // numbers))

    def _traces(self, batch: Batch, outcome: Outcome, room: NDArray[np.int64]) -> list[Trace]:
        """The batch is played again if a trial has outlasted the room that was guessed for it."""
        steps = outcome.steps.ravel()
        self._longest_trace = max(self._longest_trace, steps.max())
        if (steps > room).any():
            outcome, room = Outcome.blank(self.game, batch), steps
            play = self._loop(batch).prepare(batch, outcome, room)
            map_on_threads([play] * self._workers, [*split([batch], self._workers, _CHUNK_TRIALS)])
        [whole], starts = outcome.traces, room.cumsum() - room
        parts = [slice(*ends) for ends in zip(starts.tolist(), (starts + steps).tolist())]
        fields: list[Any] = [*whole] if batch.noise.size else [*whole[:-1]]
        return [*map(Trace, *([each[part] for part in parts] for each in fields))]

    def _loop(self, batch: Batch) -> Loop:
        brains = max(map(len, batch.topologies))
        # Either loop can play at random, so that need not cost a compile.
        usual = next(iter(self._loops), self.game.mixed and self.game.team_size > 1)
        mixed = bool(self.game.roles) or (brains > 1 if brains else usual)
        if mixed not in self._loops:
            self._loops[mixed] = Loop(self.game, mixed)
        return self._loops[mixed]
