"""A run's time limit, which covers the whole command, and playing slow generations within it."""

import logging
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from math import inf
from time import monotonic

from modewright.backends.backend import Backend
from modewright.backends.batch import Batch, Chunk, Outcome
from modewright.core.processes import available_cores
from modewright.runs.settings import Settings
from modewright.search.search import Search

log = logging.getLogger("modewright")

# Nothing goes on for much longer than this without a line that says so.
_SECONDS_OF_SILENCE = 3.0
# The most of the limit that is kept for picking and scoring the champion.
_CLOSING_SHARE = 0.15
# A run with no population yet would rather overrun by this much than give up a generation.
_SECONDS_OF_GRACE = 1.0


@contextmanager
def announced(phase: str) -> Iterator[None]:
    """Say what is going on, if it turns out to be slow."""
    timer = threading.Timer(_SECONDS_OF_SILENCE / 2, log.info, ["%s...", phase])
    timer.start()
    try:
        yield
    finally:
        timer.cancel()


class Clock:
    """`began` is the `time.monotonic()` at which the run would have begun, had it never stopped."""

    def __init__(self, search: Search, settings: Settings, began: float) -> None:
        self._search, self._settings, self._began = search, settings, began
        self.deadline = settings.time and began + settings.time
        if settings.time and search.state.generation:
            # A run that is resumed with its time spent still needs some for its champion.
            self.deadline = max(began + settings.time, monotonic() + _CLOSING_SHARE * settings.time)
        # Seconds a trial, as last seen. A compiled game is taken to be quick, unless that matters.
        self._pace = 0.0 if search.game.runs_compiled and not settings.time else inf
        if search.state.trials:
            self._pace = self.seconds / search.state.trials

    @property
    def seconds(self) -> float:
        return monotonic() - self._began

    @property
    def search_deadline(self) -> float | None:
        """When the search must end, to leave time for the champion."""
        search, settings = self._search, self._settings
        if not settings.time:
            return None
        brains = max((len(pool.brains) for pool in search.state.pools), default=0)
        trials = (brains + 50) * settings.pick_trials + 2 * settings.report_trials
        trials = trials * len(search.game.trial_tasks) + search.state.trials // 20
        # Twice the estimate, since picking plays in smaller batches.
        end = self._began + settings.time
        return end - min(_CLOSING_SHARE * settings.time, 1 + 2 * trials * self._pace)

    @property
    def _seconds_left(self) -> float:
        return (self.search_deadline or inf) - monotonic()

    @property
    def has_run_out(self) -> bool:
        return self._seconds_left <= 0

    def play(self, backend: Backend, batches: Sequence[Batch]) -> tuple[list[Outcome], bool]:
        """The outcomes, and whether there was time for all. A trial not played has no steps."""
        total, began = sum(batch.seeds.size for batch in batches), monotonic()
        if total * self._pace < min(_SECONDS_OF_SILENCE, self._seconds_left):
            outcomes = backend.play(batches)
            self._pace = (monotonic() - began) / total
            return outcomes, True
        outcomes = [Outcome.blank(backend.game, batch) for batch in batches]
        played, said = 0, began
        for number, chunk in enumerate(self._chunks(batches)):
            # The first chunk may have compiled the game, so its pace says nothing.
            if number > 1 and self._must_stop(total - played):
                return outcomes, False
            if monotonic() - said > _SECONDS_OF_SILENCE / 2:
                said, generation = monotonic(), self._search.state.generation + 1
                log.info("Generation %d: %d of %d trials played.", generation, played, total)
            part, start = batches[chunk.batch].part(chunk), monotonic()
            outcomes[chunk.batch].fill(chunk, *backend.play([part]))
            self._pace, played = (monotonic() - start) / part.seeds.size, played + part.seeds.size
        return outcomes, True

    def _must_stop(self, trials_left: int) -> bool:
        can_finish = (
            not self._search.state.generation and trials_left * self._pace < _SECONDS_OF_GRACE
        )
        return self.has_run_out and not can_finish

    def _chunks(self, batches: Sequence[Batch]) -> Iterator[Chunk]:
        """In order, each sized by the pace of the one before, and with work for every core."""
        size = least = self._settings.workers or available_cores()
        for index, batch in enumerate(batches):
            lineups, trials = batch.seeds.shape
            played = 0
            while played < batch.seeds.size:
                lineup, trial = divmod(played, trials)
                rows = 1 if trial else min(max(1, size // trials), lineups - lineup)
                columns = min(size, trials - trial)
                yield Chunk(index, slice(lineup, lineup + rows), slice(trial, trial + columns))
                played += rows * columns
                seconds = min(_SECONDS_OF_SILENCE, max(self._seconds_left, _SECONDS_OF_GRACE / 10))
                size = int(max(least, min(4 * size, seconds / max(self._pace, 1e-9))))
