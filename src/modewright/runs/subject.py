"""What a command is pointed at: a brain's file, a run's folder, or a built-in game's own team."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from importlib.resources import as_file, files
from pathlib import Path
from typing import Any

from modewright.backends.catalogue import is_built_in
from modewright.brain import Brain, Team
from modewright.brain.file import load_brain
from modewright.contract.game import GameSpec
from modewright.core.errors import ModewrightError
from modewright.core.files import PathLike, naming
from modewright.games import BUILT_IN
from modewright.runs import folder
from modewright.runs.defaults import found_game
from modewright.runs.folder import Run, home_of, is_run, not_trusted

Target = PathLike | Brain | Team | Run


@dataclass(frozen=True)
class Subject:
    name: str
    run: Run | None = None
    brain: Brain | Team | None = None
    named_game: str | GameSpec | None = None
    rules: Mapping[str, Any] = field(default_factory=dict)
    # The run that the brain came from, which may vouch for its game.
    beside: Run | None = None

    @property
    def team(self) -> Brain | Team:
        """The brain or mixed team; for a run, its champion."""
        team = self.run.champion if self.run else self.brain
        assert team is not None
        return team

    def game(self) -> GameSpec:
        """The game, under the rules that the team was evolved with and then the user's own."""
        if self.run and self.named_game is None:
            game = self.run.game()
            self.run.note_any_edit()
            return game.at_stage(self.run.stages[-1]).with_rules(self.rules)
        origin = self.team.origin
        if self.named_game is not None:
            inherited = origin.rules if self.named_game == origin.game else {}
            game = found_game(self.named_game, {**inherited, **self.rules})
        elif self.beside and not is_built_in(origin.game or ""):
            game = self.beside.game()
        elif origin.game is None:
            raise ModewrightError(f"{self.name} names no game. Say which with --game.")
        elif is_built_in(origin.game):
            game = found_game(origin.game, {**origin.rules, **self.rules})
        else:
            with naming(self.name):
                raise not_trusted(origin.game)
        if origin.game in (game.source, Path(game.source).name):
            with naming(self.name):
                game = game.with_rules(
                    {k: v for k, v in origin.rules.items() if k not in self.rules}
                )
        return game.with_rules(self.rules)


def open_subject(
    target: Target, game: str | GameSpec | None = None, rules: Mapping[str, Any] | None = None
) -> Subject:
    """No game is loaded until `Subject.game()` is called."""
    rules = rules or {}
    if isinstance(target, Brain | Team):
        return Subject("brain", None, target, game, rules, home_of(target))
    if isinstance(target, Run):
        return Subject(target.path.name, target, None, game, rules)
    path = Path(target)
    if path.is_dir() and (is_run(path) or str(target).lower() not in BUILT_IN):
        return Subject(path.resolve().name, Run(path), None, game, rules)
    if str(target).lower() in BUILT_IN and not path.is_file():
        name = str(target).lower()
        with as_file(files("modewright.games") / "teams" / f"{name}.json") as shipped:
            return Subject(name, None, load_brain(shipped), game, rules)
    brain = load_brain(path)
    vouched = game is None and path.name == folder.CHAMPION and is_run(path.parent)
    return Subject(path.stem, None, brain, game, rules, Run(path.parent) if vouched else None)
