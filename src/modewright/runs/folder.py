"""A run's folder, for reading. It holds nothing that ties it to one place or machine."""

import logging
from collections.abc import Iterable
from functools import cached_property
from importlib.machinery import all_suffixes
from pathlib import Path
from typing import Any, Literal
from weakref import WeakKeyDictionary

from pydantic import Field

from modewright.backends.catalogue import is_built_in
from modewright.brain import Brain, Team
from modewright.brain.file import load_brain
from modewright.contract.game import GameSpec
from modewright.contract.loader import source_files
from modewright.contract.objectives import Scoreboard
from modewright.core import limits
from modewright.core.errors import ModewrightError, NewerFormat, quoted, unknown_name
from modewright.core.files import PathLike, naming, read_json, read_toml
from modewright.core.schema import Schema, require_format, validated
from modewright.games import BUILT_IN
from modewright.runs.checkpoint import Count, adopted, read_checkpoint
from modewright.runs.defaults import configured, found_game
from modewright.runs.history import read_history
from modewright.runs.manifest import FORMAT, Manifest, digests
from modewright.runs.settings import Settings, check_settings
from modewright.search.method import Pool
from modewright.search.search import SearchState

log = logging.getLogger("modewright")

MANIFEST = "run.json"
SETTINGS = "settings.toml"
HISTORY = "history.csv"
CHECKPOINT = "checkpoint.json"
EARLIER_CHECKPOINT = "checkpoint.earlier.json"
CHAMPION = "champion.json"
RESULT = "result.json"
GAME_COPY = "game"

Stop = Literal["generations", "budget", "time", "until"]


class GameNotTrusted(ModewrightError):
    """Loading the game would import code that the user has not named."""


def not_trusted(source: str, argument: str = "--game") -> ModewrightError:
    if not {".", ":"} & set(source):
        return unknown_name("game", source, BUILT_IN)
    return GameNotTrusted(
        f"its game, {quoted(source)}, is code that Modewright does not run unless you name it. "
        f"If you trust it, pass it as {argument}."
    )


class Result(Schema):
    """Written last, so that its presence says that the run is finished."""

    format: Literal[1] = 1
    generation: Count
    stopped_by: Stop
    seconds: float = Field(ge=0)


def is_run(path: Path) -> bool:
    return (path / MANIFEST).is_file()


_HOMES: WeakKeyDictionary[Brain | Team, tuple[Path, str | GameSpec | None]] = WeakKeyDictionary()


def home_of(team: Brain | Team) -> "Run | None":
    home = _HOMES.get(team)
    return Run(*home) if home and is_run(home[0]) else None


class Run:
    """A run as its folder held it when first read, finished or not."""

    def __init__(self, path: PathLike, game: str | GameSpec | None = None) -> None:
        """Naming the `game` allows it to be loaded, whoever made the run."""
        self.path = Path(path)
        self._named_game = game
        if not is_run(self.path):
            raise ModewrightError(f"{self.path} is not a run's folder: it has no {MANIFEST}.")
        data = read_json(self.path / MANIFEST, limits.SETTINGS_FILE_BYTES)
        with naming(self.path / MANIFEST):
            require_format(data, FORMAT)
            self.manifest = validated(Manifest, data)
            self.scoreboard: Scoreboard = self.manifest.scoreboard
        table = read_toml(self.path / SETTINGS)
        with naming(self.path / SETTINGS):
            self.settings: Settings = check_settings(table)

    def __repr__(self) -> str:
        return f"Run({str(self.path)!r})"

    @cached_property
    def checkpoint(self) -> tuple[SearchState, float]:
        """The last state saved, and the seconds that it took to reach."""
        saved = [p for name in (CHECKPOINT, EARLIER_CHECKPOINT) if (p := self.path / name).exists()]
        if not saved:
            raise ModewrightError(f"{self.path} has no {CHECKPOINT}.")
        try:
            return self._read_checkpoint(saved[0])
        except ModewrightError as error:
            if len(saved) == 1 or isinstance(error, NewerFormat):
                raise
            log.warning("%s Going back to %s.", error, EARLIER_CHECKPOINT)
            return self._read_checkpoint(saved[1])

    def _read_checkpoint(self, path: Path) -> tuple[SearchState, float]:
        state, seconds = read_checkpoint(path, len(self.scoreboard.names))
        tasks = [pool.task for pool in state.progress.pools]
        specialists = [] if self.manifest.task_changes else list(range(len(self.manifest.tasks)))
        if not (tasks in ([None], specialists) if tasks else state.generation == 0):
            raise ModewrightError(f"{path}: damaged: its populations do not fit the game's tasks.")
        return state, seconds

    @property
    def state(self) -> SearchState:
        return self.checkpoint[0]

    @cached_property
    def result(self) -> Result | None:
        """None while the run is unfinished."""
        if not (self.path / RESULT).exists():
            return None
        data = read_json(self.path / RESULT, limits.SETTINGS_FILE_BYTES)
        with naming(self.path / RESULT):
            return validated(Result, data)

    @cached_property
    def champion(self) -> Brain | Team:
        if not (self.path / CHAMPION).exists():
            raise ModewrightError(
                f"{self.path} has no champion yet. Finish it with: modewright resume {self.path}"
            )
        return self.vouching_for(load_brain(self.path / CHAMPION))

    def vouching_for(self, team: Brain | Team) -> Brain | Team:
        """Note that `team` came from this run, so that in this process it can find its game."""
        _HOMES[team] = (self.path.resolve(), self._named_game)
        return team

    @cached_property
    def history(self) -> dict[str, list[Any]]:
        """The columns of `history.csv`."""
        return read_history(self.path / HISTORY, self.state.generation, self.manifest.stage_noun)

    @property
    def stages(self) -> list[int | None]:
        """The stages that the run was playing when it stopped; the last is the current one."""
        if not (self.settings.curriculum and self.manifest.stages):
            return [None]
        return list(self.state.climb.played(len(self.manifest.stages), self.settings.keep_stages))

    def pools(self, game: GameSpec) -> list[Pool]:
        """The final population, with its training scores, ready to play `game`."""
        if not self.state.generation:
            raise ModewrightError(f"{self.path} has not finished a generation yet.")
        pools, tasks = self.state.progress.pools, self.manifest.tasks
        with naming(self.path):
            if pools[0].task is not None and (game.task_changes or list(game.tasks) != tasks):
                raise ModewrightError(f"its brains are specialists in {', '.join(tasks)}.")
            return [adopted(pool, game.interface) for pool in pools]

    def summary(self) -> dict[str, Any]:
        state, noun = self.state, self.manifest.stage_noun
        summary = {
            "out": str(self.path),
            "game": self.manifest.name,
            "method": self.settings.method,
            "seed": self.settings.seed,
            "generations": state.generation,
            "trials": state.trials,
            "steps": state.steps,
        }
        if self.stages != [None]:
            summary[f"{noun}s_passed"] = len(state.climb.passes)
            summary["passed_in_generation"] = dict(zip(self.manifest.stages, state.climb.passes))
        if self.result:
            summary |= self.result.model_dump(include={"stopped_by", "seconds"})
            summary |= {
                "champion": str(self.path / CHAMPION),
                "scores": self.champion.origin.scores,
            }
        return summary

    def game(self) -> GameSpec:
        """The game with the run's rules. A user's file is loaded from the run's own copy."""
        if not self.manifest.describes(self._game):
            raise ModewrightError(
                f"{self.path} is a run of {self.manifest.name}, and {self._game.name} does not "
                "have the name, tasks, scores and stages that it recorded."
            )
        return configured(self._game, self.settings)

    def unchanged_game(self) -> GameSpec:
        """The same, for going on with the run: refused if the game's source has changed."""
        game = self.game()
        changed = (
            self._edited() if self._named_game is None else self._differing(source_files(game))
        )
        if changed:
            raise ModewrightError(
                f"the game has changed since {self.path} began ({', '.join(changed)}), so its "
                f"scores would not compare. Go on with the run's own copy (--game {self._copy}), "
                f"or start a new run from this one (--set start_from={self.path})."
            )
        return game

    def note_any_edit(self) -> None:
        """Say so if the user may expect an edit to the game to show, and it will not."""
        if self._named_game is None and self._edited():
            log.info(
                "%s has changed since the run. This uses the run's own copy; for the new one, pass "
                "--game.",
                Path(self.settings.game).name,
            )

    def _edited(self) -> list[str]:
        original, names = Path(self.settings.game), self.manifest.files
        return self._differing(_files_under(original.parent, names)) if original.is_file() else []

    def _differing(self, files: dict[str, bytes]) -> list[str]:
        now = digests(files)
        return [name for name, digest in self.manifest.files.items() if now.get(name) != digest]

    @property
    def _copy(self) -> Path:
        return self.path / GAME_COPY / next(iter(self.manifest.files))

    @cached_property
    def _game(self) -> GameSpec:
        source, files = self.settings.game, self.manifest.files
        if self._named_game is not None or is_built_in(source):
            return found_game(self._named_game or source, self.settings.rules)
        if not source:
            raise GameNotTrusted(
                f"{self.path}: its game was a Python object. Pass it as `game` or --game."
            )
        if not (self.manifest.is_own(source) and _holds_only(self.path / GAME_COPY, files)):
            with naming(self.path):
                raise not_trusted(str(self._copy) if files else source)
        return found_game(str(self._copy) if files else source, self.settings.rules)


def _holds_only(folder: Path, files: dict[str, str]) -> bool:
    """Whether `files` are unchanged, with no module added that could stand in for a library."""
    added = (
        path
        for path in folder.rglob("*")
        if path.relative_to(folder).as_posix() not in files and path.parent.name != "__pycache__"
    )
    return digests(_files_under(folder, files)) == files and not any(
        path.is_symlink() or path.name.endswith(tuple(all_suffixes())) for path in added
    )


def _files_under(folder: Path, names: Iterable[str]) -> dict[str, bytes]:
    return {name: (folder / name).read_bytes() for name in names if (folder / name).is_file()}
