"""Playing in the game's own engine: a copy of it for each worker, restarted if it fails."""

import logging
import time
from collections import deque
from collections.abc import Sequence
from contextlib import AbstractContextManager, closing
from typing import NamedTuple

import numpy as np

from modewright.backends.batch import Batch, Lineup, Outcome
from modewright.backends.engine_exchange import Exchange, Layout
from modewright.backends.faults import trial_fault
from modewright.core.errors import GameError
from modewright.core.processes import available_cores, map_on_threads
from modewright.core.seeds import reported_seed
from modewright.engines.connection import Connection, EngineFault, answering
from modewright.engines.game import EngineGame

log = logging.getLogger("modewright")

# A free worker takes the next share of the trials. There are up to so many for each worker, if
# each then lasts long enough to repay a request.
_SHARE_TRIALS, _SHARES_A_WORKER, _SHARE_SECONDS = 1024, 8, 0.02
# Each further engine needs this much work to repay waking it.
_LEAST_SECONDS = 0.0003
# Trials that record their sensors give long answers. A noisy batch has few steps in all.
_RECORDED_TRIALS = 8


class EngineBackend(AbstractContextManager["EngineBackend"]):
    """One thread serves all engines: handing work to others takes as long as a cheap generation."""

    def __init__(self, game: EngineGame, workers: int | None = None) -> None:
        self.game, self._layout = game, Layout(game)
        self._size = 1 if game.project.settings.editor else workers or available_cores()
        self._workers: list[_Worker] = []
        self._seconds_a_trial = _SHARE_SECONDS

    def __exit__(self, *_: object) -> None:
        while self._workers:
            self._workers.pop().close()

    def play(self, batches: Sequence[Batch]) -> list[Outcome]:
        self._workers = self._workers or [_Worker(self.game) for _ in range(self._size)]
        trials, began = max(1, sum(batch.seeds.size for batch in batches)), time.perf_counter()
        exchanges = [Exchange(self._layout, batch) for batch in batches]
        size = _share_size(trials, trials * self._seconds_a_trial, self._size)
        try:
            self._serve(_shares(exchanges, size))
        except BaseException:
            self.__exit__()
            raise
        self._seconds_a_trial = (time.perf_counter() - began) / trials
        return [exchange.outcome() for exchange in exchanges]

    def _serve(self, shares: "deque[deque[_Request]]") -> None:
        busy = self._workers[: len(shares)]
        if all(worker.engine for worker in busy):
            for worker in busy:
                worker.ask(shares)
        else:
            # Engines take long to start.
            map_on_threads([lambda worker: worker.ask(shares)] * len(busy), busy)
        while busy := [worker for worker in busy if worker.requests]:
            ready = [worker.started() for worker in busy]
            # The order of answers matters only while some engine has more to be sent.
            if busy[1:] and (shares or any(len(worker.requests) > 1 for worker in busy)):
                ready = answering(ready)
            for worker in busy:
                if not ready or worker.engine in ready:
                    worker.listen(bool(ready), shares)


def _share_size(trials: int, seconds: float, workers: int) -> int:
    workers = min(workers, int(seconds / _LEAST_SECONDS))
    turns = min(_SHARES_A_WORKER, int(seconds / _SHARE_SECONDS))
    return min(_SHARE_TRIALS, -(-trials // (workers * max(1, turns) if workers > 1 else 1)))


def _shares(exchanges: Sequence[Exchange], size: int) -> "deque[deque[_Request]]":
    """All the trials, `size` at a time, though they be of several batches."""
    shares, room = deque[deque[_Request]](), 0
    for exchange in exchanges:
        trials = range(exchange.batch.seeds.size)
        while trials:
            if not room:
                shares.append(deque())
                room = size
            is_long = exchange.is_recorded and not exchange.is_noisy
            own = trials[: min(room, _RECORDED_TRIALS) if is_long else room]
            shares[-1].append(_Request(exchange, own))
            trials, room = trials[len(own) :], room - len(own)
    return shares


def show(game: EngineGame, lineup: Lineup, seed: int, tasks: Sequence[int], trials: int) -> None:
    """Play `evaluate`'s first trials in the engine's own window, or until that is closed."""
    try:
        with closing(game.connect(shown=True)) as engine:
            for trial in range(trials):
                for task in tasks:
                    batch = Batch([lineup], task, np.array([[reported_seed(seed, task, trial)]]))
                    Exchange(Layout(game), batch, shown=True).play(engine, 0)
    except EngineFault as fault:
        if not fault.is_goodbye:
            raise GameError(f"the engine of {game.name} {fault}") from None


class _Request(NamedTuple):
    exchange: Exchange
    trials: range


class _Worker:
    """It starts an engine when it first needs one. That is playing the first of its `requests`."""

    def __init__(self, game: EngineGame) -> None:
        self._game, self._is_closed = game, False
        self.engine: Connection | None = None
        self.requests = deque[_Request]()

    def ask(self, shares: deque[deque[_Request]]) -> None:
        """Send the next request, if there is one, from its own share or else from a new one."""
        while True:
            try:
                self.requests = self.requests or shares.popleft()
            except IndexError:
                return
            exchange, trials = self.requests[0]
            try:
                self.started().send(*exchange.request(trials))
                return
            except EngineFault as fault:
                self._replay(fault)

    def listen(self, has_answered: bool, shares: deque[deque[_Request]]) -> None:
        exchange, trials = self.requests[0]
        try:
            if not has_answered:
                self.started().require_answer()
                return
            if rest := trials[exchange.hear(self.started(), trials) :]:
                self.requests[0] = _Request(exchange, rest)
                return
            self.requests.popleft()
        except EngineFault as fault:
            self._replay(fault)
        self.ask(shares)

    def started(self) -> Connection:
        engine = self.engine = self.engine or self._game.connect()
        if self._is_closed:
            self._stop()
            raise GameError("the engine was closed.")
        return engine

    def close(self) -> None:
        self._is_closed = True
        if self.engine and not self.requests:
            self.engine.release()
        else:
            self._stop()

    def _replay(self, fault: EngineFault) -> None:
        """The request that failed, a trial at a time, so that a second failure has a known seed."""
        self._stop()
        if self._is_closed:
            raise fault
        log.warning("The engine %s. Starting it again.", fault.deed)
        exchange, trials = self.requests[0]
        for trial in trials:
            try:
                exchange.play(self.started(), trial)
            except EngineFault as again:
                batch, deed = exchange.batch, f"After a restart, the engine {again}"
                seed = int(batch.seeds.flat[trial])
                raise trial_fault(self._game, batch.task, seed, batch.stage, None, deed) from None
        self.requests.popleft()

    def _stop(self) -> None:
        engine, self.engine = self.engine, None
        if engine:
            engine.close()
