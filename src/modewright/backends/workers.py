"""Worker processes, for games that run as plain Python. Each is sent the game with cloudpickle."""

import os
import pickle
import sys
import threading
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from modewright.backends.batch import Batch, Outcome
from modewright.backends.faults import explained
from modewright.backends.spare import has_spare, worker_process
from modewright.backends.stepwise import play_batch
from modewright.contract.game import GameSpec
from modewright.contract.loader import load_game_file, source_files
from modewright.contract.world import Worlds
from modewright.core.blame import blamed
from modewright.core.errors import GameError
from modewright.core.processes import ChildDied, Send

# A spare has done its imports, and can be ready for the very first batch.
_SECONDS_FOR_A_SPARE = 0.005


def parcel_of(game: GameSpec) -> bytes:
    """All that a worker needs to play `game`, though it started before the game was loaded."""
    import cloudpickle

    surroundings = sys.argv, sys.path, dict(os.environ), Path.cwd()
    return pickle.dumps((*surroundings, game.source, source_files(game), cloudpickle.dumps(game)))


class Worker:
    """It starts in the background, and then plays for one thread at a time."""

    def __init__(self, game: GameSpec, parcel: bytes) -> None:
        patience = _SECONDS_FOR_A_SPARE if has_spare() else 0
        self.process, self._game = worker_process(), game
        self._batches: Sequence[Batch] = ()
        self._failure: GameError | None = None
        self._starting = threading.Thread(target=self._start, args=(parcel,), daemon=True)
        self._starting.start()
        self._starting.join(patience)

    @property
    def has_started(self) -> bool:
        return not self._starting.is_alive()

    @property
    def is_ready(self) -> bool:
        return self.has_started and not self._failure

    def begin(self, batches: Sequence[Batch]) -> None:
        self._starting.join()
        if self._failure:
            raise self._failure
        self._batches = batches
        self.process.send(batches)

    def outcomes(self) -> list[Outcome]:
        """Wait for those of the batches last begun."""
        # The worker gives each trial's seed as it begins, in case it does not live to the end.
        seeds: list[int] = []
        try:
            reply = self.process.answer(seeds.append)
        except ChildDied as how:
            when = "between trials"
            if seeds:
                tasks = [batch.task for batch in self._batches for _ in batch.seeds.flat]
                task = self._game.tasks[tasks[len(seeds) - 1]]
                when = f"in task {task!r} with trial seed {seeds[-1]}"
            raise GameError(f"a worker playing {self._game.name} died {when} {how}") from None
        if isinstance(reply, GameError):
            raise reply
        return reply

    def _start(self, parcel: bytes) -> None:
        try:
            self.process.send(parcel)
            self.outcomes()
        except GameError as error:
            self._failure = error


def play_batches(requests: Iterator[Any], reply: Send) -> None:
    """A worker's life: load the game, and then play each list of batches."""
    try:
        game = _unpacked(next(requests))
    except (Exception, SystemExit) as error:
        reply(GameError(f"a worker could not load the game:\n{blamed(error)}"))
        return
    reply([])
    with Worlds(game) as worlds:
        for batches in requests:
            try:
                reply([play_batch(worlds.at(batch.stage), batch, reply) for batch in batches])
            except Exception as error:
                reply(explained(game, batches, error))


def _unpacked(parcel: bytes) -> GameSpec:
    sys.argv, sys.path[:], variables, folder, source, files, pickled = pickle.loads(parcel)
    os.environ.update(variables)
    os.chdir(folder)
    # A game's file is in no package that unpickling could import.
    if files and source_files(load_game_file(source)) != files:
        raise GameError(f"{source} has changed since the run began.")
    return pickle.loads(pickled)
