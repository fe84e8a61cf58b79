"""The files that a game is made of, and holding a run's copy of the game to them.

A copy keeps the files in their places relative to one another and to the working folder, so that
relative paths, and paths from `__file__`, lead to the copies. Any other path leads to the original,
which must then be as it was.
"""

import hashlib
import json
import operator
import os
import sysconfig
from collections.abc import Mapping
from itertools import takewhile
from pathlib import Path, PurePosixPath

from modewright.core.errors import GameError
from modewright.core.limits import GAME_FILE_BYTES, require_within

# At the top of a copy that has data: the game's file, the working folder and the data's digests.
INDEX = ".modewright.json"
# Makes sure that a copy has its working folder.
_PLACEHOLDER = ".modewright.keep"

# What libraries read from these is no part of a game.
_LIBRARY_NAMES = {"site-packages", "dist-packages", "__pycache__", ".cache"}
_SYSTEM_FOLDERS = (
    *("/dev", "/etc", "/proc", "/sys", "/usr/lib", "/usr/share", "/Library", "/System"),
    os.environ.get("SYSTEMROOT", "C:/Windows"),
    sysconfig.get_path("stdlib"),
    Path(__file__).parents[1],
)


class GameFiles:
    """What one load of the game in `main` reads. `contents` holds the files to copy."""

    def __init__(self, main: Path) -> None:
        self.contents: dict[Path, bytes] = {}
        self._written: set[Path] = set()
        self._main, self._began_in = main, Path.cwd()
        self._digests: dict[Path, str] = {}
        self._copy, self._working_folder, self._expected = _index_of(main)
        self._is_loaded = False

    def note_open(self, name: Path, writes: bool) -> None:
        """Keep a file that the game is about to read, or refuse one that a run cannot rely on."""
        # Links are not followed: in a copy, the file must be where the game will look for it.
        path = Path(os.path.normpath(name.absolute()))
        if writes:
            self._written.add(path)
        if path in self._written or not self._is_data(path):
            return
        if self._is_loaded:
            self._unchanged(path, "while a trial is played. Read it while the game's file loads")
        elif self._copy and not path.is_relative_to(self._copy):
            if place := self._unchanged(path, "but did not when the run began"):
                self._digests[place] = self._expected[place]
                if place.is_file():
                    self.contents[place] = place.read_bytes()
        elif path.is_file():
            self._keep(path)
            if not (self._copy or name.is_absolute()) and Path.cwd() == self._began_in:
                self._working_folder = self._began_in

    def by_name(self) -> dict[str, bytes]:
        """Once the game has loaded: its own file and then the rest, as a copy lays them out."""
        for place in self._expected.keys() - self._digests.keys():
            raise GameError(f"the game read {place.name} when the run began, and now does not.")
        self._is_loaded, self._expected = True, self._digests
        folders = [path.parent for path in (*self.contents, *self._digests)]
        top = Path(os.path.commonpath([self._working_folder, *folders]))

        def name(path: Path) -> str:
            return path.relative_to(top).as_posix()

        files = {name(path): content for path, content in self.contents.items()}
        if not any(path.is_relative_to(self._working_folder) for path in self.contents):
            files[name(self._working_folder / _PLACEHOLDER)] = b""
        if self._digests:
            index = {
                "game": name(self._main),
                "working_folder": name(self._working_folder),
                "data": {name(path): digest for path, digest in self._digests.items()},
            }
            files[INDEX] = json.dumps(index, indent=2, sort_keys=True).encode()
        return files

    def _keep(self, path: Path) -> None:
        size, place = path.stat().st_size, path
        if path.is_relative_to(self._main.parent):
            require_within(f"bytes in {path.name}", size, GAME_FILE_BYTES)
        elif path.drive != self._main.drive:
            place = self._main.parent / path.relative_to(path.anchor)
        self._digests[place] = _digest(path)
        # A hidden file may hold secrets, and runs are passed around.
        if size <= GAME_FILE_BYTES and not any(p.startswith(".") for p in self._own_parts(path)):
            self.contents[place] = path.read_bytes()

    def _unchanged(self, path: Path, otherwise: str) -> Path | None:
        """The known file that `path` stands for, or None if there is neither."""
        namesakes = [place for place in self._expected if place.name == path.name]
        if not namesakes:
            if path.is_file():
                raise GameError(f"a run has no copy of {path}, which the game reads {otherwise}.")
            return None
        place = max(namesakes, key=lambda each: _shared(each.parts[::-1], path.parts[::-1]))
        if not (path.is_file() and _digest(path) == self._expected[place]):
            raise GameError(
                f"{path} has changed or gone since the run began. Put it back, or start a new run. "
                "A game gets the run's own copy if it reads the file while it loads, by a relative "
                "path or by one from `__file__`."
            )
        return place

    def _is_data(self, path: Path) -> bool:
        return not (
            _LIBRARY_NAMES.intersection(self._own_parts(path))
            or any(path.is_relative_to(f) > self._main.is_relative_to(f) for f in _SYSTEM_FOLDERS)
        )

    def _own_parts(self, path: Path) -> tuple[str, ...]:
        """The names on the way to `path` that are not on the way to the game."""
        return path.parts[_shared(path.parts, self._main.parts) :]


def working_folders(main: Path) -> tuple[Path, Path]:
    """Where a game's relative paths start, and where else to look if a file is not found."""
    copy, working_folder, _ = _index_of(main)
    # The runs of the first release have no index.
    in_a_run = copy or (main.parent.name == "game" and (main.parents[1] / "run.json").is_file())
    return (working_folder, Path.cwd()) if in_a_run else (Path.cwd(), main.parent)


def edited_files(original: Path, digests: Mapping[str, str]) -> list[str]:
    """Those of a run's files whose originals have changed or gone, if the game's own is there."""
    depth = len(PurePosixPath(next(iter(digests), "")).parts)
    if not (original.is_file() and 0 < depth <= len(original.parents)):
        return []
    paths = {name: original.parents[depth - 1] / name for name in digests}
    return [
        name
        for name, path in paths.items()
        if path.name not in (INDEX, _PLACEHOLDER)
        and not (path.is_file() and _digest(path) == digests[name])
    ]


def _index_of(main: Path) -> tuple[Path | None, Path, dict[Path, str]]:
    """If `main` is in a copy: the copy's top, its working folder, and the digests of its data."""
    for top in main.parents:
        if (top / INDEX).is_file():
            index = json.loads((top / INDEX).read_bytes())
            if top / index["game"] == main:
                digests = {top / name: digest for name, digest in index["data"].items()}
                return top, top / index["working_folder"], digests
    return None, main.parent, {}


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _shared(first: tuple[str, ...], second: tuple[str, ...]) -> int:
    """How many names two paths begin with alike."""
    return sum(takewhile(bool, map(operator.eq, first, second)))
