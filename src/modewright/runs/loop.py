"""Playing a run's generations into its folder, so that a stop at any moment loses nothing."""

import logging
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from modewright.backends.backend import Backend, open_backend
from modewright.brain import Brain, Team
from modewright.brain.file import save_brain
from modewright.core.files import retried, write_atomically, writing
from modewright.runs import folder
from modewright.runs.checkpoint import checkpoint_text
from modewright.runs.folder import Result, Stop
from modewright.runs.history import Row, append_history, cut_history, history_row
from modewright.runs.layout import lay_out as lay_out
from modewright.runs.layout import locked as locked
from modewright.runs.layout import require_unused as require_unused
from modewright.runs.layout import settings_text
from modewright.runs.pick import picker_for, stamped
from modewright.runs.settings import Settings
from modewright.search.search import Search

log = logging.getLogger("modewright")

_SECONDS_BETWEEN_SAVES = 3.0


@dataclass(frozen=True)
class Update:
    """How a run stands after a generation."""

    path: Path
    row: Row
    done: float  # from 0 to 1, by whichever limit is nearest


OnUpdate = Callable[[Update], None]


class Interrupted(KeyboardInterrupt):
    """Ctrl-C, after the work in `path` has been saved."""

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self.path = path


def limit_reached(search: Search, settings: Settings) -> Stop | None:
    """Any but `time` and `until`."""
    state = search.state
    if settings.generations and state.generation >= settings.generations:
        return "generations"
    if settings.total_steps and state.steps >= settings.total_steps:
        return "total_steps"
    with search.blaming():
        if settings.early_stopping and state.generation and search.method.converged():
            return "converged"
    if settings.budget and state.trials + search.cost() > settings.budget:
        return "budget"
    return None


class Training:
    """Takes `search` on from its state, which `path` holds as its checkpoint, to a champion.

    `began` is the `time.monotonic()` at which the run would have begun, had it never stopped.
    """

    def __init__(self, path: Path, search: Search, settings: Settings, began: float) -> None:
        self._path, self._search, self._settings, self._began = path, search, settings, began
        self._saved_at = time.monotonic()
        self._unsaved: list[Row] = []

    def finish(self, workers: int | None, on_update: OnUpdate | None) -> None:
        path = self._path
        try:
            with writing(path):
                retried(partial((path / folder.RESULT).unlink, missing_ok=True))
            write_atomically(path / folder.SETTINGS, settings_text(self._settings))
            cut_history(path / folder.HISTORY, self._search.state.generation)
            with open_backend(self._search.game, workers or self._settings.workers) as backend:
                try:
                    stopped_by, champion = self._evolve(backend, on_update)
                finally:
                    self._save()
                self._write_result(backend, stopped_by, champion)
        except KeyboardInterrupt:
            raise Interrupted(path) from None

    @property
    def _seconds(self) -> float:
        return time.monotonic() - self._began

    def _evolve(
        self, backend: Backend, on_update: OnUpdate | None
    ) -> tuple[Stop, Brain | Team | None]:
        search, settings = self._search, self._settings
        while not (champion := self._meeting_goals(backend)):
            if limit := limit_reached(search, settings):
                return limit, None
            if settings.time and search.state.generation and self._seconds >= settings.time:
                return "time", None
            outcomes = backend.play(search.ask())
            # Nothing is saved if the run stops in here, where the state may be half updated.
            rows, self._unsaved, stage = self._unsaved, [], search.stages[-1]
            rows.append(history_row(search, stage, search.tell(outcomes)))
            self._unsaved = rows
            is_due = time.monotonic() - self._saved_at > _SECONDS_BETWEEN_SAVES
            if is_due or search.state.generation == 1:
                self._save()
            if on_update:
                on_update(Update(self._path, rows[-1], self._share_done()))
        return "until", champion

    def _meeting_goals(self, backend: Backend) -> Brain | Team | None:
        search, game = self._search, self._search.game
        on_last_stage = search.stages[-1] in (None, len(game.stages) - 1)
        if not (self._settings.until and search.state.generation and on_last_stage):
            return None
        picker = picker_for(backend, self._settings, search.stages)
        # New trials for every try, or a brain could be selected for passing the same ones.
        picker = replace(picker, seed=picker.seed + search.state.generation)
        goals = [game.scoreboard.goal(text) for text in self._settings.until]
        return picker.meeting(search.state.pools, goals)

    def _share_done(self) -> float:
        search, state, settings = self._search, self._search.state, self._settings
        with search.blaming():
            converging = search.method.share_done() if settings.early_stopping else 0
        spent = (state.generation, state.trials, state.steps, self._seconds)
        limits = (settings.generations, settings.budget, settings.total_steps, settings.time)
        return min(1.0, max([converging, *(n / limit for n, limit in zip(spent, limits) if limit)]))

    def _save(self) -> None:
        # If this save fails, none may follow it: the file's last row could be half written.
        rows, self._unsaved = self._unsaved, []
        if rows:
            append_history(self._path / folder.HISTORY, rows)
            self._write_checkpoint()

    def _write_checkpoint(self) -> None:
        text, path = checkpoint_text(self._search, self._seconds), self._path
        write_atomically(path / folder.CHECKPOINT, text, keep_as=path / folder.EARLIER_CHECKPOINT)
        self._saved_at = time.monotonic()

    def _write_result(
        self, backend: Backend, stopped_by: Stop, champion: Brain | Team | None
    ) -> None:
        search, settings = self._search, self._settings
        if champion is None:
            picker = picker_for(backend, settings, search.stages)
            champion = picker.best(picker.choices(search.state.pools))
        champion = stamped(champion, backend, settings, search.stages[-1])
        save_brain(champion, self._path / folder.CHAMPION, force=True)
        with search.blaming():
            advice = search.method.advice()
        result = Result(
            generation=search.state.generation,
            stopped_by=stopped_by,
            seconds=round(self._seconds, 2),
            advice=advice,
        )
        write_atomically(self._path / folder.RESULT, result.model_dump_json(indent=2) + "\n")
