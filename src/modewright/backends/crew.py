"""Sharing out the trials of a plain-Python game between this process and its workers."""

import logging
import queue
import time
from collections.abc import Sequence
from dataclasses import replace

from modewright.backends.batch import Batch, Chunk, Outcome, halves, split
from modewright.backends.spare import has_spare
from modewright.backends.stepwise import play_batch
from modewright.backends.threads import map_on_threads
from modewright.backends.workers import Worker, parcel_of
from modewright.contract.game import GameSpec
from modewright.contract.world import Worlds
from modewright.core.processes import end_all

log = logging.getLogger("modewright")

# Seconds of play in this process that earn it a partner, and then a whole crew. A worker takes a
# quarter of a second of a core to start, which a shorter run would not win back.
_SECONDS_FOR_A_PARTNER, _SECONDS_FOR_ALL = 0.1, 1.0
_CHUNKS_A_WORKER = 4


class Crew:
    """Plays on `size` workers, or in this process if that is 1.

    An `unhurried` crew begins in this process, soon with one worker as its partner. It hands over
    when the run has proved long enough for all the workers, and they have started.
    """

    def __init__(self, game: GameSpec, size: int, unhurried: bool) -> None:
        self._game, self._size, self._unhurried = game, size, unhurried
        self._worlds = Worlds(game)
        self._workers: list[Worker] = []
        self._seconds_here = 0.0

    def play(self, batches: Sequence[Batch]) -> list[Outcome]:
        if self._size == 1:
            try:
                return [self._play_here(batch) for batch in batches]
            except BaseException:
                self.close()
                raise
        self._hire()
        # Traces come back in the order of their chunks, so those cannot be dealt out in turns.
        if self._has_a_partner() and not any(batch.traced for batch in batches):
            chunks, play = list(halves(batches)), self._play_with_partner
        else:
            trials = sum(batch.seeds.size for batch in batches)
            most_trials = -(-trials // (self._size * _CHUNKS_A_WORKER))
            chunks, play = list(split(batches, self._size, most_trials)), self._play_in_turn
        try:
            parts = play([_piece(batches[chunk.batch], chunk) for chunk in chunks])
        except BaseException:
            self._end_workers()
            raise
        outcomes = [Outcome.blank(self._game, batch) for batch in batches]
        for chunk, part in zip(chunks, parts):
            _fill(outcomes[chunk.batch], chunk, part)
        return outcomes

    def close(self) -> None:
        self._end_workers()
        self._worlds.close()

    def _has_a_partner(self) -> bool:
        return len(self._workers) == 1 and self._workers[0].is_ready

    def _is_whole(self) -> bool:
        self._hire()
        is_hired = len(self._workers) == self._size
        return is_hired and (self._workers[-1].has_started or not self._unhurried)

    def _hire(self) -> None:
        if not self._unhurried or self._seconds_here > _SECONDS_FOR_ALL:
            wanted = self._size
        else:
            wanted = int(has_spare() or self._seconds_here > _SECONDS_FOR_A_PARTNER)
        if self._size == 1 or len(self._workers) >= wanted:
            return
        try:
            parcel = parcel_of(self._game)
        except Exception as error:
            log.warning("Playing on one core: the game cannot be sent to workers (%s).", error)
            self._size = 1
            return
        while len(self._workers) < wanted:
            self._workers.append(Worker(self._game, parcel))

    def _play_here(self, batch: Batch) -> Outcome:
        began = time.perf_counter()
        outcome = play_batch(self._worlds.at(batch.stage), batch)
        self._seconds_here += time.perf_counter() - began
        return outcome

    def _play_with_partner(self, pieces: Sequence[Batch]) -> list[Outcome]:
        """Dealt out at the start: a thread that fed the partner would wait for Python's lock."""
        [partner] = self._workers
        partner.begin(pieces[1::2])
        shares = [*map(self._play_here, pieces[::2])], partner.outcomes()
        return [shares[index % 2][index // 2] for index in range(len(pieces))]

    def _play_in_turn(self, pieces: Sequence[Batch]) -> list[Outcome]:
        """Here, until the workers can take over."""
        parts: list[Outcome] = []
        while len(parts) < len(pieces) and not self._is_whole():
            parts.append(self._play_here(pieces[len(parts)]))
        return parts + self._play_on_workers(pieces[len(parts) :])

    def _play_on_workers(self, pieces: Sequence[Batch]) -> list[Outcome]:
        idle: queue.SimpleQueue[Worker] = queue.SimpleQueue()
        for worker in self._workers:
            idle.put(worker)

        def play(piece: Batch) -> Outcome:
            worker = idle.get()
            try:
                worker.begin([piece])
                return worker.outcomes()[0]
            finally:
                idle.put(worker)

        return map_on_threads(play, pieces, len(self._workers))

    def _end_workers(self) -> None:
        workers, self._workers = self._workers, []
        end_all([worker.process for worker in workers])


def _piece(batch: Batch, chunk: Chunk) -> Batch:
    seeds = batch.seeds[chunk.lineups, chunk.trials]
    return replace(batch, lineups=batch.lineups[chunk.lineups], seeds=seeds)


def _fill(outcome: Outcome, chunk: Chunk, part: Outcome) -> None:
    outcome.scores[chunk.lineups, chunk.trials] = part.scores
    outcome.steps[chunk.lineups, chunk.trials] = part.steps
    outcome.usage[chunk.lineups, ..., : part.usage.shape[-1]] += part.usage
    outcome.traces.extend(part.traces)
