"""What a command is pointed at: a brain's file, a run's folder, or a built-in game's own team."""

import json
import logging
import os
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from importlib.resources import as_file, files
from itertools import permutations
from pathlib import Path, PurePosixPath
from typing import Any

from modewright.backends.catalogue import is_built_in
from modewright.backends.fresh import brains_by_role, roles_of
from modewright.brain import Brain, Origin, Team, members_of
from modewright.brain.file import load_brain
from modewright.contract.game import Game, GameSpec
from modewright.contract.loader import source_files
from modewright.contract.roles import RoleGame, chosen_role, role_games
from modewright.core.errors import ModewrightError, command
from modewright.core.files import PathLike, is_python_file, naming, require_new
from modewright.engines.game import EngineGame, is_engine
from modewright.envs.sources import is_environment
from modewright.games import BUILT_IN
from modewright.runs import folder
from modewright.runs.defaults import found_game
from modewright.runs.folder import Run, home_of, is_run, not_trusted
from modewright.runs.result import never_played
from modewright.runs.settings import Settings

log = logging.getLogger("modewright")

Target = PathLike | Brain | Team | Run
_PARTS_OF_A_RUN = (*folder.OWN_FILES, folder.GAME_COPY, folder.METHOD_COPY)


@dataclass(frozen=True)
class Subject:
    name: str
    run: Run | None = None
    brain: Brain | Team | None = None
    named_game: str | GameSpec | None = None
    rules: Mapping[str, Any] = field(default_factory=dict)
    # The run that it is or came from, which knows who set each rule, and may vouch for a game.
    home: Run | None = None
    file: Path | None = None

    @property
    def team(self) -> Brain | Team:
        """The brain or mixed team; for a run, its champion."""
        team = self.run.champion if self.run else self.brain
        assert team is not None
        return team

    def of_role(self, role: str | None) -> "Subject":
        """Only that role's brain. No name is needed where there is one."""
        names = roles_of(self.team)
        if not names:
            # A game's only role is not named in its brain.
            if role is not None and self.home:
                chosen_role(self.home.manifest.roles, role, self.name)
            return self
        role = chosen_role(names, role, self.name)
        brain = next(each for each in members_of(self.team) if each.interface.role == role)
        return replace(self, run=None, brain=brain)

    def role_in(self, game: GameSpec, role: str | None) -> RoleGame:
        """The role so named, or else the only one that it has a brain for."""
        own = brains_by_role(self.team, game) if game.roles else {}
        name = chosen_role([*own], role, self.name)
        return role_games(game)[name]

    def with_other_roles(self, game: GameSpec) -> dict[str, Brain]:
        """Its brains by role, and its run's champions in the roles that it lacks."""
        own, home = brains_by_role(self.team, game), self.home
        if len(own) < len(game.roles) and home and home.result:
            return brains_by_role(home.champion, game) | own
        return own

    def game(self) -> GameSpec:
        """The game, under the rules that were set for the team's run, and then under `rules`.

        Any other rule has the value that the game declares now.
        """
        declared = self._declared_game()
        is_shared = self.brain and not roles_of(self.brain)
        if is_shared and declared.roles[1:] and is_environment(declared.source):
            declared = declared.with_rules({"roles": False})
        inherited = {k: v for k, v in self._inherited(declared).items() if k not in self.rules}
        with naming(self.name):
            game = declared.with_rules(inherited)
        if self.named_game is not None and is_editable(game):
            self._note_differences(declared, game)
        return game.with_rules(self.rules)

    def stage(self, game: GameSpec) -> str | None:
        return stage_name(game, self.home.stages[-1] if self.home else None)

    @property
    def origin(self) -> Origin:
        return Origin() if self.run and not self.run.result else self.team.origin

    def warn_of_untested_tasks(self) -> None:
        """Those that its run never played, and those for which it has no links."""
        result = self.home and self.home.result
        for sentence in never_played(result.unplayed_tasks if result else ()):
            log.warning("%s", sentence)
        for task in dict.fromkeys(
            name
            for brain in members_of(self.team)
            for index, name in enumerate(brain.interface.tasks)
            if brain.is_told_task and not len(brain.specialist(index).links)
        ):
            log.warning("The brain has no links for the task %r, so it senses nothing there.", task)

    def require_writable(self, outputs: Sequence[Path], force: bool, game: GameSpec | None) -> None:
        """Not even `force` may replace the brain's file, its game's files, or a part of any run."""
        inputs = [*filter(None, [self.file]), *_game_files(self.origin.game or "")]
        if isinstance(self.named_game, str):
            inputs += _game_files(self.named_game)
        if self.home:
            inputs += _game_files(self.home.settings.game, self.home.manifest.files)
        if game:
            inputs += _game_files(game.source, source_files(game))
        _require_writable(outputs, force, inputs)

    def _declared_game(self) -> GameSpec:
        origin, home = self.origin, self.home
        source = self.run.settings.game if self.run else origin.game
        # An environment may need its rules in order to be made at all.
        rules = {**(self.run.settings.rules if self.run else origin.rules), **self.rules}
        if self.named_game is not None:
            return found_game(self.named_game, rules if self.named_game == source else self.rules)
        if home and (self.run or not is_built_in(source or "")):
            game = home.game()
            home.note_any_edit()
            return game
        if source is None:
            raise ModewrightError(f"{self.name} names no game. Say which with --game.")
        if not is_built_in(source):
            with naming(self.name):
                raise not_trusted(source)
        return found_game(source, rules)

    def _inherited(self, game: GameSpec) -> dict[str, Any]:
        origin, home, rules = self.origin, self.home, {}
        if home and home.manifest.name == game.name:
            stage, stages = home.stages[-1], [each.name for each in game.stages]
            if stage is not None:
                if home.manifest.stages[stage] not in stages:
                    raise ModewrightError(
                        f"{home.path} ended at {home.manifest.stages[stage]!r}, which is no longer "
                        f"a {game.stage_noun} of {game.name}."
                    )
                stage = stages.index(home.manifest.stages[stage])
            rules = rules_set_by_run(game, home.settings, home.user_rules, stage)
        elif is_editable(game):
            rules = {
                name: value for name, value in origin.rules.items() if name in origin.set_rules
            }
        if is_editable(game):
            return {name: value for name, value in rules.items() if name in game.rules}
        return rules | origin.rules if not self.run and origin.game == game.source else rules

    def _note_differences(self, declared: GameSpec, game: GameSpec) -> None:
        used, evolved = game.rule_values, self.origin.rules
        names = [name for name in used if name not in self.rules]
        if kept := [name for name in names if used[name] != declared.rule_values[name]]:
            log.info(
                "Using %s, as set for the run, in place of the game's own.", listed(used, kept)
            )
        if changed := [name for name in names if used[name] != evolved.get(name, used[name])]:
            log.warning(
                "Using %s, as the game now has; the brain was evolved with %s.",
                listed(used, changed),
                listed(evolved, changed),
            )


def open_subject(
    target: Target, game: str | GameSpec | None = None, rules: Mapping[str, Any] | None = None
) -> Subject:
    """No game is loaded until `Subject.game()` is called."""
    rules = rules or {}
    if isinstance(target, Brain | Team):
        return Subject("brain", None, target, game, rules, home_of(target))
    if isinstance(target, Run):
        return Subject(target.path.name, run := target.current(), None, game, rules, run)
    if not isinstance(target, str | os.PathLike):
        hint = " Give its `.brain`." if hasattr(target, "brain") else ""
        raise ModewrightError(
            f"expected a brain, a run or a path; got a {type(target).__name__}.{hint}"
        )
    path, name = Path(target), str(target).lower()
    if path.is_dir() and (is_run(path) or name not in BUILT_IN):
        return Subject(path.resolve().name, run := Run(path), None, game, rules, run)
    if name in BUILT_IN and not path.is_file():
        with as_file(files("modewright.games") / "teams" / f"{name}.json") as shipped:
            return Subject(name, None, load_brain(shipped), game, rules)
    if is_python_file(str(target)) or is_environment(str(target)) or is_engine(str(target)):
        raise ModewrightError(
            f"{target} is a game, and this needs a brain's file or a run's folder. Make a run "
            f"with: {command('evolve', target)}"
        )
    brain, is_champion = load_brain(path), path.name == folder.CHAMPION and is_run(path.parent)
    home = Run(path.parent) if is_champion else None
    # The files of a ladder or of styles are only numbered.
    name = f"{path.resolve().parent.name}/{path.stem}" if path.stem.isdigit() else path.stem
    return Subject(name, None, brain, game, rules, home, path)


def member_of(team: Brain | Team, member: int) -> Brain:
    members = members_of(team)
    if not 0 <= member < len(members):
        raise ModewrightError(f"--member should be from 0 to {len(members) - 1}; got {member}.")
    return members[member]


def is_editable(game: GameSpec) -> bool:
    """Whether the game is the user's own, so that its declared rules may change after a run."""
    game = game.whole if isinstance(game, RoleGame) else game
    return isinstance(game, Game | EngineGame) and not is_built_in(game.source)


def rules_set_by_run(
    game: GameSpec, settings: Settings, user_rules: Mapping[str, Any], stage: int | None
) -> dict[str, Any]:
    """The rules that override a game's own: those of `--varied`, the user and the stage."""
    return {
        **(game.varied if settings.varied else {}),
        **user_rules,
        **({} if stage is None else game.stages[stage].rules),
    }


def stage_name(game: GameSpec, likeliest: int | None = None) -> str | None:
    """The stage whose rules the game is under: `likeliest` if it fits, or else the last to fit."""
    values, stages = game.rule_values, range(len(game.stages))
    fitting = [stage for stage in stages if game.at_stage(stage).rule_values == values]
    if not fitting:
        return None
    return game.stages[likeliest if likeliest in fitting else fitting[-1]].name


def listed(rules: Mapping[str, Any], names: Iterable[str] | None = None) -> str:
    """Rules as `--set` would take them."""
    return ", ".join(f"{name}={json.dumps(rules[name], default=str)}" for name in names or rules)


def _require_writable(outputs: Sequence[Path], force: bool, inputs: Sequence[Path]) -> None:
    # Windows and macOS ignore case.
    for one, other in permutations((Path(str(out.resolve()).casefold()) for out in outputs), 2):
        if one.is_relative_to(other):
            raise ModewrightError("each output needs a file of its own.")
    for out in outputs:
        for path in (out.resolve(), *out.resolve().parents):
            if path.name.lower() in _PARTS_OF_A_RUN and folder.is_run(path.parent):
                raise ModewrightError(f"{path} belongs to a run. Choose another name.")
        if out.is_dir():
            raise ModewrightError(f"{out} is a folder. Give a file's name.")
        if out.exists() and any(each.exists() and each.samefile(out) for each in inputs):
            raise ModewrightError(f"{out} is the brain or a part of its game. Choose another name.")
        require_new(out, force)


def _game_files(source: str, names: Collection[str] = ()) -> Iterator[Path]:
    """`names` are the files as a run's copy lays them out, with the game's own file first."""
    if named := re.fullmatch(r"(?:\w\w+:)?(.+\.py)(?::.*)?|\w\w+:(\w+)(?::.*)?", source):
        file = Path(named[1] or f"{named[2]}.py").absolute()
        yield file
        depth = len(PurePosixPath(next(iter(names), "")).parts)
        yield from (top / name for top in file.parents[depth - 1 : depth] for name in names)
