"""`new`: a small working game, in Python or in an engine, to edit into one's own."""

import logging
import re
from importlib.resources import as_file, files
from os.path import lexists
from pathlib import Path

from modewright.core import limits
from modewright.core.errors import ModewrightError, choose
from modewright.core.files import PathLike, read_text, require_new, write_atomically

log = logging.getLogger("modewright")

# Each has a folder under `engines/starters`, and its library is in this language.
ENGINES = {"godot": "gdscript", "csharp": "csharp", "js": "js", "c": "c"}


def new(path: PathLike, engine: str | None = None, *, force: bool = False) -> Path:
    """Write a Python file with a game of two tasks, or a folder with a game in one of `ENGINES`.

    A folder that is already a Godot project gets only the add-on and `modewright.toml`.
    In a folder, `force` renews the library, and keeps every other file that is there.
    """
    path = Path(path)
    if engine is not None:
        contents = _engine_files(choose("engine", engine, ENGINES), path)
    elif path.suffix == ".py":
        contents = {path: (files("modewright") / "runs" / "starter.py.txt").read_text("utf-8")}
    else:
        raise ModewrightError(
            f"{path}: a game's file must end in .py. "
            f"For a folder, pass --engine {'|'.join(ENGINES)}."
        )
    for each in contents:
        require_new(each, force)
    for each, content in contents.items():
        if engine and lexists(each) and not _is_library(each.relative_to(path)):
            log.info("Keeping your %s.", each)
        else:
            write_atomically(each, content)
    return path


def _is_library(name: Path) -> bool:
    return "modewright" in name.as_posix().lower() and name.suffix != ".toml"


def _engine_files(engine: str, folder: Path) -> dict[Path, str]:
    from modewright.exporters.source import write_library

    contents = {}
    with as_file(files("modewright.engines") / "starters") as starters:
        for file in filter(Path.is_file, sorted((starters / engine).rglob("*"))):
            name, text = file.relative_to(starters / engine).as_posix(), file.read_text("utf-8")
            is_template = name.endswith(".jinja")
            text = write_library(ENGINES[engine], text) if is_template else text
            contents[name.removesuffix(".jinja")] = text
    if engine == "godot" and (folder / "project.godot").is_file():
        project = read_text(folder / "project.godot", limits.SETTINGS_FILE_BYTES)
        ticks = re.search(r"^common/physics_ticks_per_second=(\d+)", project, re.MULTILINE)
        settings = contents["modewright.toml"].replace(', "res://chase.tscn"', "")
        contents = {name: text for name, text in contents.items() if name.startswith("addons/")}
        contents["modewright.toml"] = settings.replace('"30"', f'"{ticks[1] if ticks else 60}"')
    return {folder / name: text for name, text in contents.items()}
