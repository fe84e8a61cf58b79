"""`evolve --live`: a page that follows a run.

The run only hands over its rows of history. The front and the replay come from its checkpoint, in
another process, so that they cannot touch the run's state. That process works only while a page is
asking, and rests in between.
"""

import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from math import isnan
from pathlib import Path
from threading import Event, Thread
from typing import Any, Self

from modewright.core.errors import command
from modewright.core.processes import Child, ChildDied, available_cores, end_all
from modewright.runs.folder import Run
from modewright.runs.loop import Update
from modewright.viewer.page import render
from modewright.viewer.server import Server

# Of all the cores' time, for replays.
_SHARE_OF_MACHINE = 0.025
_LEAST_REST, _POLL_SECONDS = 4.0, 0.5
_MOST_ROWS = 200


class LivePage:
    """Pass `update` as a run's `on_update`, inside a `with` block.

    `on_ready` is given the page's address after the first generation.
    """

    def __init__(self, on_ready: Callable[[str], object]) -> None:
        self._on_ready, self._stack = on_ready, ExitStack()
        self._updates: list[Update] = []
        self._curves: list[dict[str, Any]] = []
        self._snapshot: dict[str, Any] = {"generation": 0}
        self._ending: dict[str, Any] | None = None
        self._asked_at = -float("inf")
        self._ended, self._told = Event(), Event()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error: object, *_: object) -> None:
        with self._stack:
            if self._updates:
                self._ending = _ending(self._updates[-1].path, finished=error is None)
                if self._is_watched:
                    self._told.wait(2 * _POLL_SECONDS)

    def update(self, update: Update) -> None:
        self._updates.append(update)
        if len(self._updates) == 1:
            self._serve(Run(update.path))

    def _serve(self, run: Run) -> None:
        board = run.scoreboard
        self._curves = [
            {"column": f"best.{each.name}", "name": each.name, "sign": each.sign}
            for each in board.objectives
        ]
        data = {
            "pollSeconds": _POLL_SECONDS,
            "curves": self._curves,
            "stageNoun": run.manifest.stage_noun,
        }
        server = Server(render("live", run.manifest.name, data), {"news": self._news})
        self._stack.enter_context(server)
        child = Child("modewright.viewer.snapshot:serve")
        self._stack.callback(end_all, [child])
        self._stack.callback(self._ended.set)
        Thread(target=self._take_snapshots, args=[child, run.path.resolve()], daemon=True).start()
        self._on_ready(server.url)

    def _news(self, body: bytes) -> dict[str, Any]:
        """`body` is the generation of the snapshot that the page has."""
        self._asked_at = time.monotonic()
        ending, updates, snapshot = self._ending, self._updates[:], self._snapshot
        rows = [each.row for each in updates[:: -(len(updates) // _MOST_ROWS + 1)]][::-1]
        names = ["generation", *(curve["column"] for curve in self._curves)]
        if ending:
            self._told.set()
        return {
            "done": updates[-1].done,
            "columns": {n: [None if isnan(row[n]) else row[n] for row in rows] for n in names},
            "stages": [next((v for v in row.values() if isinstance(v, str)), "") for row in rows],
            "snapshot": None if body == str(snapshot["generation"]).encode() else snapshot,
            "ending": ending,
        }

    def _take_snapshots(self, child: Child, path: Path) -> None:
        rest = 0.0
        with suppress(ChildDied):
            while not self._ended.wait(rest):
                rest = _POLL_SECONDS
                if self._is_watched:
                    child.send((path, self._snapshot["generation"]))
                    snapshot, seconds = child.answer(lambda _: None)
                    self._snapshot = snapshot or self._snapshot
                    rest = max(_LEAST_REST, seconds / _SHARE_OF_MACHINE / available_cores())

    @property
    def _is_watched(self) -> bool:
        return time.monotonic() - self._asked_at < 3 * _POLL_SECONDS


def _ending(path: Path, finished: bool) -> dict[str, Any]:
    if not finished:
        return {"text": "The run has stopped. Go on with:", "command": command("resume", path)}
    run = Run(path)
    assert run.result is not None
    return {
        "text": "The run has finished. See its champion with:",
        "command": command("watch", path),
        "scores": run.champion.origin.scores,
        "random": run.result.baselines.get("random", {}),
    }
