"""Starting a game of one's own, and checking it."""

from collections.abc import Mapping
from importlib.resources import files
from pathlib import Path
from typing import TYPE_CHECKING, Any

from modewright.core.errors import ModewrightError
from modewright.core.files import PathLike, require_new, write_atomically

if TYPE_CHECKING:
    from modewright.contract.game import GameSpec


def new(path: PathLike, *, force: bool = False) -> Path:
    """Write a small working game with two tasks, to be edited."""
    file = Path(path)
    if file.suffix != ".py":
        raise ModewrightError(f"{path}: a game's file must end in .py.")
    require_new(file, force)
    write_atomically(file, (files("modewright") / "runs" / "starter.py.txt").read_bytes())
    return file


def check(
    game: "PathLike | GameSpec", *, rules: Mapping[str, Any] | None = None, compiled: bool = True
) -> str:
    """Raise a `GameError` for the faults found in a game, or else say what was tried."""
    from modewright.backends.catalogue import load_game
    from modewright.backends.checker import check_game
    from modewright.runs.defaults import configured
    from modewright.runs.settings import check_settings

    return check_game(configured(load_game(game, rules), check_settings({"compiled": compiled})))
