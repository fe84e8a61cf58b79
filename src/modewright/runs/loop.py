"""Playing a run's generations into its folder, so that a stop at any moment loses nothing."""

import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from modewright.backends.backend import Backend, open_backend
from modewright.backends.batch import Batch, Outcome
from modewright.brain import Brain, Team
from modewright.brain.file import save_brain
from modewright.contract.game import GameSpec
from modewright.core.errors import ModewrightError
from modewright.core.files import retried, write_atomically, writing
from modewright.engines.game import EngineGame
from modewright.runs import folder
from modewright.runs.champion import champion_of_roles, final_champion, meeting_goals
from modewright.runs.clock import Clock
from modewright.runs.folder import Run
from modewright.runs.history import Row, append_history, cut_history, history_row
from modewright.runs.layout import save_checkpoint, settings_text
from modewright.runs.mode_names import save_champion
from modewright.runs.result import Result, Scoring, Stop
from modewright.runs.settings import Settings
from modewright.search.auto.self_play import SelfPlay
from modewright.search.choices import team_of
from modewright.search.construction import sparse_brain
from modewright.search.search import Search
from modewright.search.selection import balance
from modewright.search.state import Pool

_SECONDS_BETWEEN_SAVES = 3.0
_NO_GENERATION = (
    "The time ran out in the first generation, so the champion is only the best brain tried. "
    "Give it more time."
)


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
    if settings.total_steps and search.steps_spent >= settings.total_steps:
        return "total_steps"
    with search.blaming():
        if settings.early_stopping and state.generation and search.method.converged():
            return "converged"
    if settings.budget and state.trials + search.cost() > settings.budget:
        return "budget"
    return None


class Training:
    """Takes `search` on from its state, which `path` holds as its checkpoint, to a champion."""

    def __init__(self, path: Path, search: Search, settings: Settings, began: float) -> None:
        self._path, self._search, self._settings = path, search, settings
        self._clock, self._saved_at = Clock(search, settings, began), time.monotonic()
        self._unsaved: list[Row] = []

    def finish(self, on_update: OnUpdate | None, workers: int | None = None) -> None:
        path, settings = self._path, self._settings
        try:
            with writing(path):
                retried(partial((path / folder.RESULT).unlink, missing_ok=True))
            write_atomically(path / folder.SETTINGS, settings_text(settings))
            cut_history(path / folder.HISTORY, self._search.state.generation)
            with open_backend(self._search.game, workers or settings.workers) as backend:
                try:
                    stopped_by, found = self._evolve(backend, on_update)
                finally:
                    self._save()
                self._close(backend, stopped_by, found)
        except KeyboardInterrupt:
            raise Interrupted(path) from None

    def _evolve(
        self, backend: Backend, on_update: OnUpdate | None
    ) -> tuple[Stop, Brain | Team | None]:
        """Ask, play, tell and record. Gives the reason for stopping, and any champion it makes."""
        search, clock = self._search, self._clock
        while not (found := self._meeting_goals(backend)):
            if limit := limit_reached(search, self._settings):
                return limit, None
            if search.state.generation and clock.has_run_out:
                return "time", None
            if search.game.roles and not search.state.generation:
                # A part of it would leave some role without a brain.
                outcomes, is_whole = backend.play(search.ask()), True
            else:
                outcomes, is_whole = clock.play(backend, search.ask())
            if not is_whole:
                return "time", None if search.state.generation else self._best_tried(outcomes)
            # Nothing is saved if the run stops in here, where the state may be half updated.
            rows, self._unsaved, stage = self._unsaved, [], search.stages[-1]
            rows.append(history_row(search, stage, search.tell(outcomes)))
            self._unsaved = rows
            is_due = time.monotonic() - self._saved_at > _SECONDS_BETWEEN_SAVES
            if is_due or search.state.generation == 1:
                self._save()
            if on_update:
                on_update(Update(self._path, rows[-1], self._share_done()))
        return "until", found

    def _meeting_goals(self, backend: Backend) -> Brain | Team | None:
        search, state, settings = self._search, self._search.state, self._settings
        on_last_stage = search.stages[-1] in (None, len(search.game.stages) - 1)
        if not (settings.until and state.generation and on_last_stage):
            return None
        deadline = self._clock.search_deadline
        return meeting_goals(
            backend, settings, search.stages, state.pools, state.generation, deadline
        )

    def _best_tried(self, outcomes: Sequence[Outcome]) -> Brain | Team:
        """Time ran out in the first generation: its best so far becomes the whole population."""
        search = self._search
        pool = _best_in(search.game, search.ask(), outcomes)
        search.state = replace(search.state, pools=[pool])
        self._write_checkpoint()
        return pool.brains[0]

    def _share_done(self) -> float:
        search, state, settings = self._search, self._search.state, self._settings
        with search.blaming():
            converging = float(search.method.share_done()) if settings.early_stopping else 0
        spent = (state.generation, state.trials, search.steps_spent, self._clock.seconds)
        limits = (settings.generations, settings.budget, settings.total_steps, settings.time)
        return min(1.0, max([converging, *(n / limit for n, limit in zip(spent, limits) if limit)]))

    def _save(self) -> None:
        # If this save fails, none may follow it: the file's last row could be half written.
        rows, self._unsaved = self._unsaved, []
        if rows:
            append_history(self._path / folder.HISTORY, rows)
            self._write_checkpoint()

    def _write_checkpoint(self) -> None:
        save_checkpoint(self._path, self._search, self._clock.seconds)
        self._saved_at = time.monotonic()

    def _close(self, backend: Backend, stopped_by: Stop, found: Brain | Team | None) -> None:
        search, state = self._search, self._search.state
        with search.blaming():
            advice = str(search.method.advice()) if state.generation else _NO_GENERATION
        if isinstance(search.method, SelfPlay):
            milestones, deadline = search.method.milestones(), self._clock.deadline
            team, scoring = champion_of_roles(backend, self._settings, state, milestones, deadline)
        else:
            team, scoring = final_champion(
                backend,
                self._settings,
                search.stages,
                state.pools,
                found=found,
                trials_played=state.trials,
                deadline=self._clock.deadline,
            )
        team = save_champion(team, self._path)
        if isinstance(search.game, EngineGame):
            # For the game to show when it is run. A study's runs may all write it at once.
            with suppress(ModewrightError):
                save_brain(team, search.game.project.scratch / folder.CHAMPION, force=True)
        seconds = round(self._clock.seconds, 2)
        result = Result(
            generation=state.generation, stopped_by=stopped_by, seconds=seconds, advice=advice
        )
        _write_result(self._path, result, scoring)


def add_baselines(run: Run, result: Result, workers: int | None) -> None:
    """Complete the result of a run that the first release finished. Its champion stays as it is."""
    with open_backend(run.game(), workers or run.settings.workers) as backend:
        _, scoring = final_champion(
            backend, run.settings, run.stages, (), found=run.champion, simplify=False
        )
    _write_result(run.path, result, scoring)


def _write_result(path: Path, result: Result, scoring: Scoring) -> None:
    text = result.model_copy(update=dict(scoring)).model_dump_json(indent=2)
    write_atomically(path / folder.RESULT, text + "\n")


def _best_in(game: GameSpec, batches: Sequence[Batch], outcomes: Sequence[Outcome]) -> Pool:
    """The best-balanced lineup of the first batch in which any brain has played."""
    board = game.scoreboard
    for batch, outcome in zip(batches, outcomes):
        played = np.count_nonzero(outcome.steps, axis=1)
        if rows := [row for row in played.nonzero()[0].tolist() if batch.lineups[row]]:
            means = outcome.scores[rows].mean(axis=3).sum(axis=1) / played[rows, None]
            columns = board.columns_of(batch.task)
            scores = np.full((len(rows), len(board.names)), np.nan)
            scores[:, columns] = means[:, board.column_fields[columns]]
            best = int(balance(board.scaled(scores, batch.task)).argmax())
            return Pool([team_of(batch.lineups[rows[best]])], scores[best, None])
    untried = sparse_brain(game.interface, np.random.default_rng(batches[0].seeds[0]))
    return Pool([untried], np.full((1, len(board.names)), np.nan))
