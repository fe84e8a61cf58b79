"""Checking a game of one's own."""

from collections.abc import Mapping
from typing import Any

from modewright.backends.catalogue import load_game
from modewright.backends.checker import check_game
from modewright.contract.game import GameSpec
from modewright.core.files import PathLike
from modewright.runs.defaults import configured
from modewright.runs.settings import check_settings


def check(
    game: PathLike | GameSpec, *, rules: Mapping[str, Any] | None = None, compiled: bool = True
) -> str:
    """Raise a `GameError` for the faults found in a game, or else say what was tried."""
    return check_game(configured(load_game(game, rules), check_settings({"compiled": compiled})))
