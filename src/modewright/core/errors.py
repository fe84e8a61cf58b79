"""Errors that a user can put right. The command prints their message alone and exits 2."""

import shlex
import subprocess
import sys
from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from importlib.util import find_spec

_MOST_NAMES_LISTED = 12
_LONGEST_QUOTE = 80


class ModewrightError(Exception):
    """A wrong name, setting or file, or a folder that cannot be used."""


class GameError(ModewrightError):
    """A fault in a game's own code."""


class GameChanged(GameError):
    """An engine's game was edited while a command was using it."""


class NewerFormat(ModewrightError):
    """A file from a later version of Modewright."""


def quoted(value: object) -> str:
    """`value` as it is shown in a message, cut short so that a huge one cannot flood it."""
    text = repr(value)
    return text if len(text) <= _LONGEST_QUOTE else text[:_LONGEST_QUOTE] + "..."


def command(*words: object) -> str:
    """A `modewright` command to suggest, quoted for this platform's shell."""
    join = subprocess.list2cmdline if sys.platform == "win32" else shlex.join
    return join(["modewright", *map(str, words)])


def unknown_name(kind: str, name: str, known: Iterable[str]) -> ModewrightError:
    """The error for a name that is not among `known`, with the nearest one that is."""
    names = {valid.lower(): valid for valid in known}
    message = f"unknown {kind} {quoted(name)}."
    cutoff = 0.5 if len(names) <= _MOST_NAMES_LISTED else 0.0
    for nearest in get_close_matches(name[:_LONGEST_QUOTE].lower(), names, n=1, cutoff=cutoff):
        message += f" Did you mean {quoted(names[nearest])}?"
    if len(names) <= _MOST_NAMES_LISTED:
        message += f" Valid: {', '.join(names.values()) or 'none'}."
    return ModewrightError(message)


def choose(kind: str, name: str, known: Iterable[str]) -> str:
    """The one of `known` that `name` spells, in any letter case."""
    names = list(known)
    if name in names:
        return name
    for valid in names:
        if valid.lower() == name.strip().lower():
            return valid
    raise unknown_name(kind, name, names)


def index_of(kind: str, text: str, names: Sequence[str]) -> int:
    """By name, or else by number, from 0."""
    if text not in names and text in map(str, range(len(names))):
        return int(text)
    return names.index(choose(kind, text, names))


def first_few(names: Sequence[str], most: int) -> str:
    return ", ".join(names[:most]) + f" and {len(names) - most} more" * (len(names) > most)


def require_library(name: str, extra: str) -> None:
    if find_spec(name) is None:
        raise ModewrightError(f"this needs {name}. It is in the {extra} extra: pip install {name}")
