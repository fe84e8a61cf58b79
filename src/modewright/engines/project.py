"""A game's folder, and its `modewright.toml`, which says how to build and start it."""

import hashlib
import logging
import os
import shutil
from contextlib import closing
from pathlib import Path, PureWindowsPath
from typing import Annotated

from filelock import FileLock
from pydantic import AfterValidator, Field

from modewright.core.errors import GameError, ModewrightError, command, quoted
from modewright.core.files import naming, read_toml, write_atomically, writing
from modewright.core.schema import Schema, validated
from modewright.engines.process import SUCCESS, Process

log = logging.getLogger("modewright")

SETTINGS = "modewright.toml"


def _pattern(text: str) -> str:
    path = PureWindowsPath(text)
    if path.anchor or not path.parts or any("**" in part != "**" for part in path.parts):
        raise ValueError("should be a pattern within the folder, such as '**/*.gd'")
    return text


Word = Annotated[str, Field(max_length=2000, pattern=r"^[^\x00]+$")]
Words = Annotated[list[Word], Field(min_length=1, max_length=1000)]


class _Settings(Schema):
    start: Words
    build: Words | None = None
    watch: Words | None = None
    sources: list[Annotated[Word, AfterValidator(_pattern)]] = Field([], max_length=1000)
    errors: list[Word] = Field([], max_length=1000)
    timeout: float = Field(30, gt=0, le=86_400)
    editor: bool = False


class Project:
    def __init__(self, folder: Path) -> None:
        self.folder, self.file = folder, folder / SETTINGS
        # For all that Modewright writes there. Engines and Git pass over it.
        self.scratch = folder / ".modewright"
        if not os.path.lexists(self.file):
            new = command("new", folder, "--engine", "godot")
            raise ModewrightError(
                f"{folder} has no {SETTINGS}. If a run's game has moved, name it with --game "
                f"engine:DIR. To start a game, for example: {new}"
            )
        table = read_toml(self.file)
        with naming(self.file):
            self.settings = validated(_Settings, table)

    def run(self, words: list[str], connection: str = "", shown: bool = False) -> Process:
        variables = {"MODEWRIGHT_CONNECTION": connection} if connection else {}
        return Process([self.program(words[0]), *words[1:]], self.folder, variables, shown)

    def sources(self) -> dict[str, Path]:
        """By their paths in the folder, hidden ones apart."""
        found = {path for each in self.settings.sources for path in self.folder.glob(each)}
        files = {
            name.as_posix(): path
            for path in sorted(filter(Path.is_file, found))
            for name in [path.relative_to(self.folder)]
            if not any(part[0] == "." and part != ".." for part in name.parts)
        }
        if self.settings.sources and not files:
            raise ModewrightError(f"{self.file}: `sources` matches no file, so no edit would show.")
        return files

    def digest(self) -> str:
        """Of the sources, and the command that builds them."""
        digest = hashlib.sha256(repr(self.settings.build).encode())
        try:
            for name, path in self.sources().items():
                digest.update(repr((name, path.stat().st_size)).encode())
                digest.update(path.read_bytes())
        except OSError as error:
            raise ModewrightError(f"{error.filename}: cannot be read: {error.strerror}.") from None
        return digest.hexdigest()

    def build(self) -> None:
        """Unless these very sources have been built before, and the program is still there."""
        words, stamp = self.settings.build, self.scratch / "built"
        if not words:
            return
        self.make_scratch()
        with writing(stamp), FileLock(self.scratch / "lock"):
            own = [word for word in self.settings.start if word.startswith(self.scratch.name)]
            is_whole = all((self.folder / word).exists() for word in own)
            is_built = self.settings.sources and stamp.exists() and is_whole
            if is_built and stamp.read_text() == self.digest():
                return
            log.info("Building %s...", self.folder.name)
            stamp.unlink(missing_ok=True)
            with closing(self.run(words)) as process:
                while not process.wait(0.1):
                    continue
                if process.ending != SUCCESS:
                    output = process.output(["error"])
                    raise GameError(f"{self.file}: `build` {process.ending}.{output}")
            write_atomically(stamp, self.digest())

    def make_scratch(self) -> None:
        with writing(self.scratch):
            self.scratch.mkdir(exist_ok=True)
            (self.scratch / ".gitignore").write_text("*\n")

    def program(self, name: str) -> str:
        names, way = [name], f"Install it, or give its path in {self.file}."
        if name == "godot":
            names = [os.environ["GODOT"]] if os.environ.get("GODOT") else ["godot4", "godot"]
            way = "Set the GODOT variable to the path of Godot 4, or put `godot` on the path."
        elif Path(name).name != name:
            names = [str(self.folder / name)]
        if not (found := next(filter(None, map(shutil.which, names)), None)):
            raise ModewrightError(f"cannot find the program {quoted(names[-1])}. {way}")
        return str(Path(found).absolute())
