"""Playing a run's generations into its folder, so that a stop at any moment loses nothing."""

import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import filelock
import tomli_w

from modewright.backends.backend import Backend, open_backend
from modewright.brain import Brain, Team
from modewright.brain.file import save_brain
from modewright.contract.loader import source_files
from modewright.core.errors import ModewrightError
from modewright.core.files import write_atomically, writing
from modewright.runs import folder
from modewright.runs.checkpoint import checkpoint_text
from modewright.runs.folder import Result, Stop
from modewright.runs.history import Row, append_history, cut_history, history_row
from modewright.runs.manifest import Manifest
from modewright.runs.pick import picker_for, stamped
from modewright.runs.settings import Settings
from modewright.search.search import Search

_LOCK = ".lock"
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


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Keep other processes out of a folder. The system frees the lock if this one dies."""
    lock = filelock.FileLock(path / _LOCK)
    try:
        with writing(path):
            path.mkdir(parents=True, exist_ok=True)
        lock.acquire(blocking=False)
    except filelock.Timeout:
        raise ModewrightError(f"{path} is in use by another Modewright process.") from None
    except OSError as error:
        raise ModewrightError(f"{path}: cannot be written: {error.strerror}.") from None
    try:
        yield
    finally:
        lock.release()


def require_unused(path: Path, force: bool) -> None:
    if path.exists() and not path.is_dir():
        raise ModewrightError(f"{path} is a file, not a folder.")
    if not force and path.is_dir() and any(each.name != _LOCK for each in path.iterdir()):
        raise ModewrightError(
            f"{path} is not empty. Choose another --out, pass --force to start again there, "
            f"or go on with: modewright resume {path}"
        )


def lay_out(path: Path, search: Search, settings: Settings) -> None:
    """Make `path` a run at generation 0, replacing only the files that a run has."""
    files = source_files(search.game)
    with writing(path):
        if folder.is_run(path):
            shutil.rmtree(path / folder.GAME_COPY, ignore_errors=True)
        for name in (folder.MANIFEST, folder.RESULT, folder.CHAMPION, folder.EARLIER_CHECKPOINT):
            (path / name).unlink(missing_ok=True)
    for name, content in files.items():
        write_atomically(path / folder.GAME_COPY / name, content)
    write_settings(path, settings)
    write_atomically(path / folder.CHECKPOINT, checkpoint_text(search.state, 0.0))
    manifest = Manifest.of(search.game, files)
    write_atomically(path / folder.MANIFEST, manifest.model_dump_json(indent=2) + "\n")


def write_settings(path: Path, settings: Settings) -> None:
    write_atomically(path / folder.SETTINGS, tomli_w.dumps(settings.as_table()))


def limit_reached(search: Search, settings: Settings, seconds: float) -> Stop | None:
    state = search.state
    if settings.generations and state.generation >= settings.generations:
        return "generations"
    if settings.budget and state.trials + search.cost() > settings.budget:
        return "budget"
    if settings.time and state.generation and seconds >= settings.time:
        return "time"
    return None


class Training:
    """Takes `search` on from its state, which `path` holds as its checkpoint, to a champion."""

    def __init__(self, path: Path, search: Search, settings: Settings, seconds: float = 0) -> None:
        self._path, self._search, self._settings = path, search, settings
        self._began = time.monotonic() - seconds
        self._saved_at = time.monotonic()
        # The last state whose row is among `_rows` or in the file: the one that may be saved.
        self._complete = self._saved = search.state
        self._rows: list[Row] = []

    def finish(self, workers: int | None, on_update: OnUpdate | None) -> None:
        try:
            with writing(self._path):
                (self._path / folder.RESULT).unlink(missing_ok=True)
            write_settings(self._path, self._settings)
            cut_history(self._path / folder.HISTORY, self._saved.generation)
            with open_backend(self._search.game, workers or self._settings.workers) as backend:
                try:
                    stopped_by, champion = self._evolve(backend, on_update)
                finally:
                    self._save()
                self._crown(backend, stopped_by, champion)
        except KeyboardInterrupt:
            raise Interrupted(self._path) from None

    @property
    def _seconds(self) -> float:
        return time.monotonic() - self._began

    def _evolve(
        self, backend: Backend, on_update: OnUpdate | None
    ) -> tuple[Stop, Brain | Team | None]:
        search = self._search
        while not (champion := self._meeting_goals(backend)):
            if limit := limit_reached(search, self._settings, self._seconds):
                return limit, None
            stage = search.stages[-1]
            row = history_row(search, stage, search.tell(backend.play(search.ask())))
            self._rows.append(row)
            self._complete = search.state
            if on_update:
                on_update(Update(self._path, row, self._share_done()))
            if time.monotonic() - self._saved_at > _SECONDS_BETWEEN_SAVES:
                self._save()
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
        return picker.meeting(search.state.progress.pools, goals)

    def _share_done(self) -> float:
        state, settings = self._search.state, self._settings
        spent = (state.generation, state.trials, self._seconds)
        limits = (settings.generations, settings.budget, settings.time)
        return min(
            1.0, max((used / limit for used, limit in zip(spent, limits) if limit), default=0)
        )

    def _save(self) -> None:
        state, path = self._complete, self._path
        if state is self._saved:
            return
        # If this save fails, none may follow it: the file's last row could be half written.
        self._saved = state
        rows, self._rows = self._rows, []
        append_history(
            path / folder.HISTORY, [r for r in rows if r["generation"] <= state.generation]
        )
        text = checkpoint_text(state, self._seconds)
        write_atomically(path / folder.CHECKPOINT, text, keep_as=path / folder.EARLIER_CHECKPOINT)
        self._saved_at = time.monotonic()

    def _crown(self, backend: Backend, stopped_by: Stop, champion: Brain | Team | None) -> None:
        search, settings = self._search, self._settings
        if champion is None:
            picker = picker_for(backend, settings, search.stages)
            champion = picker.best(picker.choices(search.state.progress.pools))
        champion = stamped(champion, backend, settings, search.stages[-1])
        save_brain(champion, self._path / folder.CHAMPION, force=True)
        result = Result(
            generation=search.state.generation,
            stopped_by=stopped_by,
            seconds=round(self._seconds, 2),
        )
        write_atomically(self._path / folder.RESULT, result.model_dump_json(indent=2) + "\n")
