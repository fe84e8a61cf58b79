"""A pool of worker processes, for games that run as plain Python."""

import logging
import pickle
import sys
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager
from typing import Any

from modewright.backends.batch import Batch, Outcome, joined, split
from modewright.backends.faults import explained, play_reporting_faults
from modewright.backends.stepwise import play_batch
from modewright.contract.game import GameSpec
from modewright.contract.loader import load_game_file, source_files
from modewright.contract.world import Worlds
from modewright.core.blame import blamed
from modewright.core.errors import GameError
from modewright.core.processes import (
    Child,
    ChildDied,
    Send,
    available_cores,
    end_all,
    map_on_threads,
)

log = logging.getLogger("modewright")

# A worker takes about this many seconds of a core to start, which less play would not win back.
_SECONDS_ALONE = 0.5
_CHUNKS_A_WORKER = 4


class ProcessBackend(AbstractContextManager["ProcessBackend"]):
    """Plays on `workers` processes, or in this one if that is 1.

    If no number is given, it begins in this process. Once the play has lasted long enough, it
    starts a worker for each core, and hands over when they are ready.
    """

    def __init__(self, game: GameSpec, workers: int | None = None) -> None:
        self.game, self._size = game, workers or available_cores()
        self._begins_alone, self._seconds_alone = not workers, 0.0
        self._worlds = Worlds(game)
        self._workers: list[_Worker] = []

    def __exit__(self, *_: object) -> None:
        workers, self._workers = self._workers, []
        end_all([worker.process for worker in workers])
        self._worlds.close()

    def play(self, batches: Sequence[Batch]) -> list[Outcome]:
        return play_reporting_faults(self.game, self._play, batches)

    def _play(self, batches: Sequence[Batch]) -> list[Outcome]:
        try:
            if self._size == 1:
                return [self._play_here(batch) for batch in batches]
            trials = sum(batch.seeds.size for batch in batches)
            chunks = list(split(batches, self._size, -(-trials // (self._size * _CHUNKS_A_WORKER))))
            parts = self._play_parts([batches[chunk.batch].part(chunk) for chunk in chunks])
        except BaseException:
            # Workers may be in the middle of a trial, and a world in any state.
            self.__exit__()
            raise
        return joined(self.game, batches, chunks, parts)

    def _play_parts(self, parts: Sequence[Batch]) -> list[Outcome]:
        played: list[Outcome] = []
        while len(played) < len(parts) and not self._workers_take_over():
            played.append(self._play_here(parts[len(played)]))
        return played + map_on_threads([each.play for each in self._workers], parts[len(played) :])

    def _play_here(self, batch: Batch) -> Outcome:
        began = time.perf_counter()
        outcome = play_batch(self._worlds.at(batch.stage), batch)
        self._seconds_alone += time.perf_counter() - began
        return outcome

    def _workers_take_over(self) -> bool:
        """Start them when it is time."""
        is_early = self._begins_alone and self._seconds_alone < _SECONDS_ALONE
        if not (self._workers or is_early or self._size == 1):
            self._start_workers()
        return any(worker.has_started or not self._begins_alone for worker in self._workers)

    def _start_workers(self) -> None:
        try:
            packed = _packed(self.game)
        except Exception as error:
            log.warning("Playing on one core: the game cannot be sent to workers (%s).", error)
            self._size = 1
        else:
            self._workers.extend(_Worker(self.game, packed) for _ in range(self._size))


class _Worker:
    """It starts in the background, and then plays for one thread at a time."""

    def __init__(self, game: GameSpec, packed: bytes) -> None:
        self.process, self._game = Child(f"{__name__}:play_batches"), game
        self._failure: GameError | None = None
        self._starting = threading.Thread(target=self._start, args=(packed,), daemon=True)
        self._starting.start()

    @property
    def has_started(self) -> bool:
        return not self._starting.is_alive()

    def play(self, batch: Batch) -> Outcome:
        self._starting.join()
        if self._failure:
            raise self._failure
        return self._ask(batch)

    def _start(self, packed: bytes) -> None:
        try:
            self._ask(packed)
        except GameError as error:
            self._failure = error

    def _ask(self, request: Any) -> Any:
        # The worker gives each trial's seed as it begins, in case it does not live to the end.
        seeds: list[int] = []
        self.process.send(request)
        try:
            reply = self.process.answer(seeds.append)
        except ChildDied as how:
            when = "between trials"
            if seeds:
                when = f"in task {self._game.tasks[request.task]!r} with trial seed {seeds[-1]}"
            raise GameError(f"a worker playing {self._game.name} died {when} {how}") from None
        if isinstance(reply, GameError):
            raise reply
        return reply


def play_batches(requests: Iterator[Any], reply: Send) -> None:
    """A worker's life: load the game, and then play each batch."""
    try:
        game = _unpacked(next(requests))
    except (Exception, SystemExit) as error:
        reply(GameError(f"a worker could not load the game:\n{blamed(error)}"))
        return
    reply("ready")
    with Worlds(game) as worlds:
        for batch in requests:
            try:
                reply(play_batch(worlds.at(batch.stage), batch, reply))
            except Exception as error:
                reply(explained(game, [batch], error))


def _packed(game: GameSpec) -> bytes:
    import cloudpickle

    return pickle.dumps((sys.argv, game.source, source_files(game), cloudpickle.dumps(game)))


def _unpacked(packed: bytes) -> GameSpec:
    sys.argv, source, files, pickled = pickle.loads(packed)
    # A game's file is in no package that unpickling could import.
    if files and source_files(load_game_file(source)) != files:
        raise GameError(f"{source} has changed since the run began.")
    return pickle.loads(pickled)
