"""Following a game's plain Python line by line, to find the line at fault."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from traceback import FrameSummary, extract_stack
from types import FrameType
from typing import Any, NamedTuple

from modewright.core.blame import is_users
from modewright.core.errors import GameError


class Overrun(GameError):
    """The game ran more lines than it was allowed."""


class Change(NamedTuple):
    frames: list[FrameSummary]
    value: Any


@dataclass
class Allowance:
    lines: int


@contextmanager
def lines_limited(most: int) -> Iterator[Allowance]:
    """Raise `Overrun`, from the user's own line, once `most` of their lines have run."""
    allowance = Allowance(most)

    def count(frame: FrameType, event: str, _: Any) -> Any:
        allowance.lines -= 1
        if allowance.lines < 0:
            raise Overrun("this code is still running, and seems never to end.")
        return count

    with _tracing(lambda frame: count):
        yield allowance


def changes(call: Callable[[], Any], probe: Callable[[], Any], most: int) -> list[Change]:
    """The first `most` of the user's lines that change `probe()`, until `call` ends or fails."""
    found: list[Change] = []
    value = probe()

    def follow(frame: FrameType) -> Any:
        line = frame.f_lineno

        def compare(frame: FrameType, event: str, _: Any) -> Any:
            nonlocal line, value
            if (now := probe()) != value:
                *callers, last = (each for each in extract_stack(frame) if is_users(each.filename))
                here = FrameSummary(last.filename, line, last.name)
                found.append(Change([*callers[outside:], here], value := now))
                if len(found) == most:
                    raise Overrun
            line = frame.f_lineno
            return compare

        return compare

    # The user's own script may have called Modewright; those frames are no part of the game.
    outside = sum(is_users(each.filename) for each in extract_stack())
    with suppress(Exception), _tracing(follow):
        call()
    return found


@contextmanager
def _tracing(tracer_for: Callable[[FrameType], Any]) -> Iterator[None]:
    previous = sys.gettrace()
    sys.settrace(
        lambda frame, *_: tracer_for(frame) if is_users(frame.f_code.co_filename) else None
    )
    try:
        yield
    finally:
        sys.settrace(previous)
