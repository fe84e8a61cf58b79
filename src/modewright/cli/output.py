"""Results go to stdout, and everything else to stderr."""

import json
import logging
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from contextvars import ContextVar
from typing import Any, TextIO

_results: ContextVar[TextIO] = ContextVar("results")


@contextmanager
def results_only() -> Iterator[None]:
    """Send whatever a game or a library prints to stderr, so that stdout can be parsed."""
    _results.set(sys.stdout)
    with redirect_stdout(sys.stderr):
        yield


def print_result(text: str) -> None:
    print(text, file=_results.get(), flush=True)


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


class MessageHandler(logging.Handler):
    """Looks up stderr each time, because a live progress bar swaps it for its own."""

    _last = ""

    def emit(self, record: logging.LogRecord) -> None:
        # Several kernels in a row may announce the same work.
        if (message := record.getMessage()) != self._last:
            say(message)
        self._last = message


def print_json(data: Any) -> None:
    print_result(json.dumps(data))


def number(value: float) -> str:
    return f"{value:.1f}" if abs(value) >= 10 else f"{value:.3g}"


def print_table(rows: Iterable[Sequence[str]], indent: str = "  ") -> None:
    """Columns lined up as plain text, never cut short, so that the output can be piped."""
    rows = list(rows)
    widths = [max(map(len, column)) for column in zip(*rows)]
    for row in rows:
        print_result(indent + "  ".join(map(str.ljust, row, widths)).rstrip())
