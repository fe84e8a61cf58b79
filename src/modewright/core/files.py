"""Reading users' files with clear errors, and writing ours so that a crash damages nothing."""

import csv
import io
import json
import os
import re
import time
import tomllib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

from modewright.core.errors import ModewrightError, quoted
from modewright.core.limits import KEY_DEPTH, SETTINGS_FILE_BYTES

PathLike = str | os.PathLike[str]
T = TypeVar("T")

# Seconds between tries: about two and a half in all.
_PAUSES = [0.01 * 2**doublings for doublings in range(8)]

_KEY_PART = r"""\.[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+"""


@contextmanager
def naming(source: object) -> Iterator[None]:
    """Put `source`, such as a file's path, in front of any user's error raised inside."""
    try:
        yield
    except ModewrightError as error:
        raise type(error)(f"{source}: {error}") from None


def read_text(path: Path, most_bytes: int) -> str:
    try:
        with path.open("rb") as file:
            data = file.read(most_bytes + 1)
    except OSError as error:
        raise ModewrightError(f"{path}: cannot be read: {error.strerror}.") from None
    if len(data) > most_bytes:
        raise ModewrightError(f"{path}: larger than the limit of {most_bytes // 2**20} MB.")
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise ModewrightError(f"{path}: not UTF-8 text. Save it as UTF-8.") from None


def read_json(path: Path, most_bytes: int) -> Any:
    return _parse(
        path, most_bytes, "JSON", lambda text: json.loads(text, object_pairs_hook=_without_repeats)
    )


def read_toml(path: Path) -> dict[str, Any]:
    table: dict[str, Any] = _parse(path, SETTINGS_FILE_BYTES, "TOML", _toml)
    return table


def _toml(text: str) -> dict[str, Any]:
    # tomllib's memory grows with the square of a dotted key's length: gigabytes for 50 kB.
    if re.search(f"(?:{_KEY_PART}){{{KEY_DEPTH}}}", text):
        raise RecursionError
    return tomllib.loads(text)


def _parse(path: Path, most_bytes: int, language: str, parse: Callable[[str], Any]) -> Any:
    text = read_text(path, most_bytes)
    try:
        return parse(text)
    except ValueError as error:
        raise ModewrightError(f"{path}: not valid {language}: {error}.") from None
    except RecursionError:
        raise ModewrightError(f"{path}: nested too deeply.") from None


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    table: dict[str, Any] = {}
    for key, value in pairs:
        if key in table:
            raise ValueError(f"the key {quoted(key)} stands twice")
        table[key] = value
    return table


def safe_name(text: str) -> str:
    """`text` as a file's name, or a part of one."""
    return re.sub(r"[^\w.-]+", "-", text)


def is_python_file(source: str) -> bool:
    return source.lower().endswith(".py")


def require_new(path: Path, force: bool) -> None:
    if os.path.lexists(path) and not force:
        raise ModewrightError(f"{path} already exists. Choose another name, or pass --force.")


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Turn a full disk, or any other refusal, into a message."""
    try:
        yield
    except OSError as error:
        raise ModewrightError(f"{path}: cannot be written: {error.strerror}.") from None


def retried(action: Callable[[], T]) -> T:
    """Windows refuses to change a file that another program, such as a virus scanner, has open."""
    for pause in _PAUSES:
        with suppress(PermissionError):
            return action()
        time.sleep(pause)
    return action()


def write_atomically(path: Path, content: str | bytes, keep_as: Path | None = None) -> None:
    """Replace `path` in one step: readers see the old file or the new one, never a part.

    The old file moves to `keep_as`, if that is given.
    """
    # No user's file has this name, and the next write clears what a killed one left.
    partial = path.parent / f".{path.name}.modewright.partial"
    try:
        with writing(path):
            path.parent.mkdir(parents=True, exist_ok=True)
            partial.unlink(missing_ok=True)
            with partial.open("xb") as file:
                file.write(content.encode() if isinstance(content, str) else content)
                file.flush()
                os.fsync(file.fileno())
            if keep_as and path.exists():
                retried(lambda: path.replace(keep_as))
            retried(lambda: partial.replace(path))
    finally:
        with suppress(OSError):
            partial.unlink()


def csv_text(rows: Iterable[Iterable[Any]]) -> str:
    """CSV in which no text can be taken for a formula by a spreadsheet."""
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(map(_cell, row) for row in rows)
    return text.getvalue()


def _cell(value: Any) -> Any:
    risky = isinstance(value, str) and value.lstrip(" ")[:1] in tuple("=+-@\t\r")
    return f"'{value}" if risky else value
