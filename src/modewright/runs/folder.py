"""A run's folder, for reading. It holds nothing that ties it to one place or machine."""

import logging
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, partial
from importlib.machinery import all_suffixes
from pathlib import Path
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

from modewright.backends.catalogue import is_built_in
from modewright.brain import Brain, Team, members_of
from modewright.brain.file import load_brain
from modewright.contract.files import edited_files
from modewright.contract.game import GameSpec
from modewright.contract.loader import source_files
from modewright.contract.objectives import Scoreboard
from modewright.core import limits
from modewright.core.errors import (
    ModewrightError,
    NewerFormat,
    command,
    first_few,
    quoted,
    unknown_name,
)
from modewright.core.files import PathLike, is_python_file, naming, read_toml
from modewright.core.schema import read_validated
from modewright.engines.game import EngineGame, is_engine
from modewright.envs.sources import is_environment
from modewright.games import BUILT_IN
from modewright.runs.checkpoint import (
    Checkpoint,
    as_stored,
    playable,
    read_checkpoint,
    with_choices,
)
from modewright.runs.defaults import configured, found_game, with_human_limits
from modewright.runs.history import read_history
from modewright.runs.manifest import FORMAT, Manifest, digests
from modewright.runs.result import Result
from modewright.runs.settings import Settings, check_settings, without_unread
from modewright.search.search import SearchState
from modewright.search.state import Pool

log = logging.getLogger("modewright")

MANIFEST = "run.json"
SETTINGS = "settings.toml"
HISTORY = "history.csv"
CHECKPOINT = "checkpoint.json"
EARLIER_CHECKPOINT = "checkpoint.earlier.json"
CHAMPION = "champion.json"
RESULT = "result.json"
OWN_FILES = (MANIFEST, SETTINGS, HISTORY, CHECKPOINT, EARLIER_CHECKPOINT, CHAMPION, RESULT)
GAME_COPY = "game"
METHOD_COPY = "method"

T = TypeVar("T")


class GameNotTrusted(ModewrightError):
    """Loading the game, or the method, would import code that the user has not named."""


def not_trusted(source: str, argument: str = "--game", kind: str = "game") -> ModewrightError:
    if not {".", ":"} & set(source):
        return unknown_name("game", source, BUILT_IN)
    return GameNotTrusted(
        f"its {kind}, {quoted(source)}, is code that Modewright does not run unless you name it. "
        f"If you trust it, pass it as {argument}."
    )


def is_run(path: Path) -> bool:
    return (path / MANIFEST).is_file()


def read_manifest(path: Path) -> Manifest:
    return read_validated(Manifest, path / MANIFEST, limits.SETTINGS_FILE_BYTES, FORMAT)


def placed(game_files: Mapping[str, T], method_files: Mapping[str, T]) -> dict[str, T]:
    """The copies that a run keeps, by their paths in its folder."""
    return {
        f"{place}/{name}": value
        for place, files in ((GAME_COPY, game_files), (METHOD_COPY, method_files))
        for name, value in files.items()
    }


_HOMES: WeakKeyDictionary[Brain | Team, tuple[Path, str | GameSpec | None]] = WeakKeyDictionary()


def home_of(team: Brain | Team) -> "Run | None":
    home = _HOMES.get(team)
    return Run(*home) if home and is_run(home[0]) else None


class Run:
    """A run as its folder held it when first read, finished or not."""

    def __init__(self, path: PathLike, game: str | GameSpec | None = None) -> None:
        """Naming the `game` allows it to be loaded, whoever made the run."""
        self.path = Path(path)
        self.named_game = game
        if not is_run(self.path):
            raise ModewrightError(f"{self.path} is not a run's folder: it has no {MANIFEST}.")
        self._stamp = self._stamp_now()
        self.manifest = read_manifest(self.path)
        with naming(self.path / MANIFEST):
            self.scoreboard: Scoreboard = self.manifest.scoreboard
        table = read_toml(self.path / SETTINGS)
        with naming(self.path / SETTINGS):
            self.settings: Settings = check_settings(without_unread(table))

    def __repr__(self) -> str:
        return f"Run({str(self.path)!r})"

    def current(self) -> "Run":
        """This, or the run read anew if it has since been resumed or replaced."""
        return self if self._stamp == self._stamp_now() else Run(self.path, self.named_game)

    def _stamp_now(self) -> list[tuple[int, int]]:
        stamps = []
        for name in (CHECKPOINT, CHAMPION, RESULT):
            with suppress(OSError):
                stat = (self.path / name).stat()
                stamps.append((stat.st_mtime_ns, stat.st_size))
        return stamps

    @cached_property
    def checkpoint(self) -> Checkpoint:
        """The last state saved."""
        saved = [p for name in (CHECKPOINT, EARLIER_CHECKPOINT) if (p := self.path / name).exists()]
        if not saved:
            raise ModewrightError(f"{self.path} has no {CHECKPOINT}.")
        tasks = 1 if self.manifest.task_changes else len(self.manifest.tasks)
        try:
            return read_checkpoint(saved[0], len(self.scoreboard.names), tasks)
        except ModewrightError as error:
            if len(saved) == 1 or isinstance(error, NewerFormat):
                raise
            log.warning("%s Going back to %s.", error, EARLIER_CHECKPOINT)
            return read_checkpoint(saved[1], len(self.scoreboard.names), tasks)

    @property
    def state(self) -> SearchState:
        return self.checkpoint.state

    @cached_property
    def result(self) -> Result | None:
        """None while the run is unfinished."""
        if not (self.path / RESULT).exists():
            return None
        return read_validated(Result, self.path / RESULT, limits.SETTINGS_FILE_BYTES, 1)

    @cached_property
    def champion(self) -> Brain | Team:
        if not (self.path / CHAMPION).exists():
            raise ModewrightError(
                f"{self.path} has no champion yet. Finish it with: {command('resume', self.path)}"
            )
        return self.as_home_of(load_brain(self.path / CHAMPION))

    def as_home_of(self, team: Brain | Team) -> Brain | Team:
        """Note that `team` came from this run, so that in this process it can find its game."""
        _HOMES[team] = (self.path.resolve(), self.named_game)
        return team

    @cached_property
    def history(self) -> dict[str, list[Any]]:
        """The columns of `history.csv`."""
        return read_history(self.path / HISTORY, self.state.generation, self.manifest.stage_noun)

    @property
    def stages(self) -> list[int | None]:
        """The stages that the run was playing when it stopped; the last is the current one."""
        return list(self.state.curriculum.played(len(self.manifest.stages), self.settings))

    @cached_property
    def stored_pools(self) -> list[Pool]:
        """The final population, with the names of its choices, which a checkpoint leaves out."""
        if not self.state.pools:
            raise ModewrightError(f"{self.path} has not finished a generation yet.")
        names = self.manifest.choices
        if self.manifest.format == 1 and (self.path / CHAMPION).exists():
            names = members_of(self.champion)[0].interface.named_choices
        return [pool.mapped(partial(with_choices, names)) for pool in self.state.pools]

    def pools(self, game: GameSpec) -> list[Pool]:
        """The final population, with its training scores, ready to play `game`."""
        pools, tasks = self.stored_pools, self.manifest.tasks
        with naming(self.path):
            if pools[0].task is not None and (game.task_changes or list(game.tasks) != tasks):
                raise ModewrightError(f"its brains are specialists in {', '.join(tasks)}.")
            return playable(pools, replace(game, human_limits=self.settings.human_limits))

    def summary(self) -> dict[str, Any]:
        state, noun = self.state, self.manifest.stage_noun
        summary = {
            "out": str(self.path),
            "game": self.manifest.name,
            "method": self.settings.method_name,
            "seed": self.settings.seed,
            "generations": state.generation,
            "trials": state.trials,
            "steps": state.steps,
        }
        if self.stages != [None]:
            passes = state.curriculum.passes
            summary[f"{noun}s_passed"] = len(passes)
            summary["passed_in_generation"] = dict(zip(self.manifest.stages, passes))
        if self.result:
            summary |= self.result.model_dump(exclude={"format", "generation", "trials"})
            summary |= {
                "report_trials": self.result.trials or self.settings.report_trials,
                "champion": str(self.path / CHAMPION),
                "scores": self.champion.origin.scores,
            }
        return summary

    @cached_property
    def user_rules(self) -> dict[str, Any]:
        """The rules that the user set. The others are as the game's file has them."""
        rules = self.settings.rules
        if self.manifest.format == 1 and self.manifest.files:
            # It stored them all, so the user's are those that differ from its copy's.
            with suppress(ModewrightError):
                unset = self.settings.model_copy(update={"rules": {}})
                usual = configured(self._own_game, unset).rule_values
                return {name: value for name, value in rules.items() if value != usual.get(name)}
        return rules

    def game(self) -> GameSpec:
        """The game with the user's rules. A user's file is loaded from the run's own copy."""
        game = self._game
        if game.roles and not self.manifest.roles and is_environment(game.source):
            # The first release gave all agents one brain.
            game = game.with_rules({"roles": False})
        if not self.manifest.describes(with_human_limits(game, self.settings)):
            raise ModewrightError(
                f"{self.path} is a run of {self.manifest.name}, and {game.name} does not "
                "have the name, tasks, scores, stages and roles that it recorded."
            )
        settings = self.settings.model_copy(update={"rules": self.user_rules})
        return with_human_limits(configured(self._with_stored_scaling(game), settings), settings)

    def unchanged_game(self) -> GameSpec:
        """The same, for going on with the run: refused if the game has changed."""
        game, manifest, ways = self.game(), self.manifest, "Start a new run from this one"
        if self.named_game is None:
            changed = self._edited()
        else:
            now = digests(source_files(game))
            changed = [name for name, digest in manifest.files.items() if now.get(name) != digest]
        if changed:
            ways = f"Go on with the run's own copy (--game {self._copy}), or s{ways[1:]}"
        elif game.version != manifest.version and isinstance(game, EngineGame):
            began = (self.path / MANIFEST).stat().st_mtime
            newer = [n for n, p in game.project.sources().items() if p.stat().st_mtime > began]
            changed = [first_few(newer, 5) or "its `sources` or its declaration"]
            ways = f"If the game does not use such a file, move it away. Or s{ways[1:]}"
        elif game.version != manifest.version and is_environment(game.source):
            # The first release kept no checksum of an environment's file.
            changed = ["its file"] if manifest.format > 1 else []
        elif game.version != manifest.version:
            changed = [f"its rules are at version {game.version}, and were at {manifest.version}"]
        elif not manifest.declares_as(game):
            changed = ["its sensors, actions, objectives, team or varied rules"]
        else:
            rules, now = manifest.rules or {}, game.rule_values
            changed = [f"rules.{name}" for name in rules if now.get(name) != rules[name]]
        if changed:
            raise ModewrightError(
                f"the game has changed since {self.path} began ({', '.join(changed)}), so its "
                f"scores would not compare. {ways} (--set start_from={self.path})."
            )
        return game

    def plays_differently_now(self) -> bool:
        """Whether an environment or an engine's game, of which it keeps no copy, was edited."""
        source = self.settings.game
        if self.manifest.format == 1 or not (is_environment(source) or is_engine(source)):
            return False
        try:
            return self._game.version != self.manifest.version
        except ModewrightError:
            return False  # The champion's file needs no game.

    def note_any_edit(self) -> None:
        """Say so if the user may expect an edit to the game to show, and it will not."""
        if self.named_game is None and (edited := self._edited()):
            log.info(
                "%s has changed since the run. This uses the run's own copy; for the new one, pass "
                "--game.",
                edited[0],
            )

    def method_source(self) -> str:
        """What loads the run's method. A user's file is loaded from the run's own copy."""
        source, files = self.settings.method, self.manifest.method_files
        if not is_python_file(source):
            return source
        folder = self.path / METHOD_COPY
        copy = str(folder / next(iter(files))) if files else source
        if not (self.manifest.is_own_method(source) and _holds_only(folder, files)):
            with naming(self.path):
                raise not_trusted(copy, "--method", "method")
        return copy

    def _edited(self) -> list[str]:
        return edited_files(Path(self.settings.game), self.manifest.files)

    def _with_stored_scaling(self, game: GameSpec) -> GameSpec:
        """The first release measured some environments' sensors differently."""
        if not (self.manifest.format == 1 and is_environment(game.source)):
            return game
        brains = [brain for pool in self.state.pools for brain in pool.members]
        sensors = as_stored(game.interface, brains).sensors
        return game if sensors == game.interface.sensors else replace(game, sensors=sensors[1:])

    @property
    def _copy(self) -> Path:
        return self.path / GAME_COPY / next(iter(self.manifest.files))

    @cached_property
    def _game(self) -> GameSpec:
        if self.named_game is None:
            return self._own_game
        return found_game(self.named_game, self.settings.rules)

    @cached_property
    def _own_game(self) -> GameSpec:
        source, files = self.settings.game, self.manifest.files
        if not source:
            raise GameNotTrusted(
                f"{self.path}: its game was a Python object. Pass it as `game` or --game. If you "
                "played it with ask() and tell(), only export, report and Evolution.resume apply."
            )
        if not is_built_in(source):
            is_own = self.manifest.is_own(source) and _holds_only(self.path / GAME_COPY, files)
            source = str(self._copy) if files else source
            if not is_own:
                with naming(self.path):
                    raise not_trusted(source)
        return found_game(source, self.settings.rules)


def _holds_only(folder: Path, files: dict[str, str]) -> bool:
    """Whether `files` are unchanged, with no module added that could stand in for a library."""
    added = (
        path
        for path in folder.rglob("*")
        if path.relative_to(folder).as_posix() not in files and path.parent.name != "__pycache__"
    )
    return digests(files_under(folder, files)) == files and not any(
        path.is_symlink() or path.name.endswith(tuple(all_suffixes())) for path in added
    )


def files_under(folder: Path, names: Iterable[str]) -> dict[str, bytes]:
    return {name: (folder / name).read_bytes() for name in names if (folder / name).is_file()}
