"""Checking a game of one's own."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from modewright.backends.catalogue import load_game
from modewright.backends.checker import check_game
from modewright.backends.recovery import all_faults
from modewright.contract.game import GameSpec
from modewright.core.errors import GameError
from modewright.core.files import PathLike, is_python_file
from modewright.envs.sources import is_environment
from modewright.runs.defaults import configured
from modewright.runs.settings import check_settings


def check(
    game: PathLike | GameSpec, *, rules: Mapping[str, Any] | None = None, compiled: bool = True
) -> str:
    """Raise a `GameError` for the faults found in a game, or else say what was tried."""
    settings = check_settings({"compiled": compiled})

    def configure(found: GameSpec) -> GameSpec:
        return configured(load_game(found, rules), settings)

    try:
        return check_game(configured(load_game(game, rules), settings))
    except GameError as error:
        if isinstance(game, GameSpec) or is_environment(str(game)) or not is_python_file(str(game)):
            raise
        raise all_faults(error, Path(game), configure) from None
