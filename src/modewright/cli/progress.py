"""Progress on stderr: a live bar on a terminal, and plain lines anywhere else."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from datetime import timedelta
from math import inf
from typing import TYPE_CHECKING

import typer

from modewright.cli.output import number, say
from modewright.core.errors import command

if TYPE_CHECKING:
    from modewright.runs.loop import Update

_SECONDS_BETWEEN_LINES, _SECONDS_BETWEEN_FRAMES = 5.0, 0.05
_INTERRUPTED = 130

# Takes the share done, a few words on where the work stands, and a longer line of detail.
Show = Callable[[float, str, str], None]


@contextmanager
def showing_progress() -> Iterator[Show]:
    """Also turns Ctrl-C into the command that resumes the work."""
    from modewright.runs.loop import Interrupted

    try:
        with ExitStack() as stack:
            yield _Progress(_bar(stack) if sys.stderr.isatty() else None)
    except Interrupted as stop:
        say(f"Stopped. Go on with: {command('resume', stop.path)}")
        raise typer.Exit(_INTERRUPTED) from None


def run_progress(show: Show) -> Callable[["Update"], None]:
    def on_update(update: "Update") -> None:
        row = update.row
        stage = "".join(f", {value}" for value in row.values() if isinstance(value, str))
        best = (f"{k.removeprefix('best.')} {number(row[k])}" for k in row if k.startswith("best."))
        show(
            update.done,
            f"generation {row['generation']}{stage}",
            "best of each, in training: " + ", ".join(best),
        )

    return on_update


class _Progress:
    """Adds the time left, and shows only as many updates as can be read."""

    def __init__(self, bar: Show | None) -> None:
        self._show = bar or (lambda done, place, detail: say(f"{done:4.0%} {place}; {detail}"))
        self._pause = _SECONDS_BETWEEN_FRAMES if bar else _SECONDS_BETWEEN_LINES
        self._first: tuple[float, float] | None = None
        self._shown_at, self._shown_done = -inf, 0.0

    def __call__(self, done: float, place: str, detail: str) -> None:
        now = time.monotonic()
        # The pace counts from the first update: before that, the work may be compiling.
        began, done_then = self._first = self._first or (now, done)
        if now - self._shown_at < self._pause and not self._shown_done < 1 <= done:
            return
        self._shown_at, self._shown_done = now, done
        if done > done_then:
            seconds = (now - began) * (1 - done) / (done - done_then)
            place += f", {timedelta(seconds=round(seconds))} left"
        self._show(done, place, detail)


def _bar(stack: ExitStack) -> Show:
    from rich.console import Console, Group
    from rich.live import Live
    from rich.progress_bar import ProgressBar
    from rich.table import Table
    from rich.text import Text

    live = stack.enter_context(Live("", console=Console(stderr=True), transient=True))

    def show(done: float, place: str, detail: str) -> None:
        top = Table.grid(padding=(0, 1))
        top.add_row(ProgressBar(1, done, width=30), Text(f"{done:.0%} {place}"))
        live.update(Group(top, Text(detail, style="dim")))

    return show
