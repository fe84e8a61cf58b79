"""Finding a game by what the user calls it."""

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from modewright.contract.game import GameSpec
from modewright.contract.loader import load_game_file
from modewright.core.errors import ModewrightError, choose, require_library
from modewright.core.files import PathLike, is_python_file
from modewright.engines.game import is_engine, load_engine
from modewright.envs.sources import is_environment, is_only_ids, load_environment
from modewright.games import BUILT_IN

if TYPE_CHECKING:
    from modewright.envs.parallel import ParallelGame


def is_built_in(source: str) -> bool:
    """Whether a stranger's file may name this game: loading it imports nothing that it names.

    That holds for our own games, and for `gym:ID`, which only looks in Gymnasium's registry.
    """
    return is_only_ids(source) or source.strip().lower() in BUILT_IN


def load_game(
    source: PathLike | GameSpec,
    rules: Mapping[str, Any] | None = None,
    deadline: float | None = None,
) -> GameSpec:
    """A built-in game's name, a path to a `.py` file, `engine:DIR`, `gym:ID` or `pettingzoo:ID`.

    Give `rules` here, not afterwards, where they are known: an outside environment is then made
    only once, and its constructor may require arguments. With a `deadline`, by `time.monotonic`, a
    slow environment has its sensors calibrated on fewer steps.
    """
    if not isinstance(source, GameSpec):
        source = str(source)
        if is_environment(source):
            return load_environment(source, rules or {}, deadline)
        if is_engine(source):
            return load_engine(source).with_rules(rules or {})
        source = load_game_file(source) if is_python_file(source) else _built_in(source)
    return source.with_rules(rules or {})


def parallel_env(
    game: PathLike | GameSpec, task: str | None = None, rules: Mapping[str, Any] | None = None
) -> "ParallelGame":
    """A task of a game, by default the first, as a PettingZoo environment with vector rewards."""
    require_library("pettingzoo", extra="gym")
    from modewright.envs.parallel import ParallelGame

    return ParallelGame(load_game(game, rules), task)


def _built_in(source: str) -> GameSpec:
    try:
        name = choose("game", source, BUILT_IN)
    except ModewrightError as error:
        others = "FILE.py, engine:DIR, gym:ID, gym:FILE.py:CLASS or pettingzoo:ID"
        raise ModewrightError(f"{error} Or give {others}.") from None
    return replace(BUILT_IN[name], source=name)
