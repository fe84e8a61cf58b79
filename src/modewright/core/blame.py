"""Showing a fault at the lines that the user wrote, and at no others."""

import re
import sysconfig
import traceback
from collections.abc import Iterable
from functools import cache
from itertools import pairwise
from pathlib import Path
from traceback import FrameSummary, StackSummary

from modewright.core.errors import ModewrightError

_PACKAGE = Path(__file__).parents[1]
_MOST_FRAMES = 12


@cache
def is_users(filename: str) -> bool:
    """Whether code in this file belongs to a game, and not to Modewright or what it stands on."""
    path = Path(filename)
    if path.is_relative_to(_PACKAGE):
        return path.parent.name in ("games", "suite")
    for folder, package in pairwise(path.parts):
        if folder in ("site-packages", "dist-packages"):
            return package not in ("numba", "numpy")
    return not (filename.startswith("<frozen") or path.is_relative_to(sysconfig.get_path("stdlib")))


def users_frames(error: BaseException) -> list[FrameSummary]:
    frames = [each for each in traceback.extract_tb(error.__traceback__) if is_users(each.filename)]
    # A dataclass's `__init__` is generated, and is no line of the user's.
    frames = [each for each in frames if (each.filename, each.name) != ("<string>", "__init__")]
    if isinstance(error, SyntaxError) and error.filename:
        frames.append(FrameSummary(error.filename, error.lineno, "<module>", line=error.text))
    return frames


def definition_of(function: object) -> list[FrameSummary]:
    """The line that defines `function`, for a fault that belongs to no one line of it."""
    code = getattr(function, "__code__", None)
    return [FrameSummary(code.co_filename, code.co_firstlineno, code.co_name)] if code else []


def _reason_of(error: BaseException) -> str:
    if isinstance(error, ModewrightError):
        return str(error)
    text = error.msg if isinstance(error, SyntaxError) else str(error)
    return f"{type(error).__name__}: {text}" if text else type(error).__name__


def at_lines(frames: Iterable[FrameSummary], reason: str) -> str:
    """`reason` under the lines that led to it, laid out as Python's own traceback is."""
    return "".join(StackSummary.from_list(list(frames)[-_MOST_FRAMES:]).format()) + reason


def lines_named(message: str) -> list[tuple[Path, int]]:
    """The files and lines that `at_lines` has put in a message."""
    found = re.findall(r'(?m)^  File "(.*)", line (\d+), in ', message)
    return [(Path(file), int(line)) for file, line in found]


def blamed(error: BaseException) -> str:
    """The user's part of the traceback, and what went wrong."""
    return at_lines(users_frames(error), _reason_of(error))
