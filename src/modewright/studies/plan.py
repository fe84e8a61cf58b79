"""What a study is to run: games x methods x variants x seeds."""

import os
from collections.abc import Iterable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field
from functools import cached_property
from itertools import groupby, product
from pathlib import Path
from typing import Annotated, Any, TypeVar

import tomli_w
from pydantic import BeforeValidator, Field

from modewright.contract.game import GameSpec
from modewright.core import limits
from modewright.core.errors import ModewrightError, choose, quoted, unknown_name
from modewright.core.files import PathLike, is_python_file, naming, read_toml, safe_name
from modewright.core.schema import Schema, validated
from modewright.engines.game import folder_of, is_engine
from modewright.envs.sources import FILE_IN_A_LIST, GYM, PETTINGZOO, is_environment
from modewright.games import BUILT_IN
from modewright.runs.settings import Settings, check_settings, located, merged, setting_names
from modewright.search.methods import method_name
from modewright.search.settings import Whole

BUILT_IN_PLANS = Path(__file__).parent / "plans"
_USUAL_RUNS = 10
_LONGEST_NAME = 60
# Settings of one run, and what a study has in their place.
_REPLACED = {
    "game": "games",
    "method": "methods or --method",
    "seed": "seeds",
    "workers": "--workers",
}


def _source_of(value: Any) -> Any:
    """A game or a method, as text."""
    if isinstance(value, GameSpec | type):
        raise ModewrightError("each run loads its own copy, so name it by its file or its id.")
    return os.fspath(value) if isinstance(value, os.PathLike) else value


Source = Annotated[str, BeforeValidator(_source_of)]
Names = Annotated[list[Source], Field(min_length=1, max_length=limits.RUNS)]
Keys = TypeVar("Keys", bound=Schema)


class _VariantKeys(Schema):
    games: Names | None = None
    methods: Names | None = None


class _StudyKeys(Schema):
    about: str = ""
    games: Names
    methods: Names | None = None
    runs: Whole | None = Field(None, ge=1, le=limits.RUNS)
    seeds: list[Whole] | None = Field(None, min_length=1, max_length=limits.RUNS)
    variants: dict[str, dict[str, Any]] = {}


@dataclass(frozen=True)
class Arm:
    """Runs that differ only in their seed."""

    source: str
    method: str
    variant: str
    settings: dict[str, Any] = field(hash=False)

    @property
    def game(self) -> str:
        if is_engine(self.source):
            return folder_of(self.source).name
        if self.source.startswith((GYM, PETTINGZOO)):
            names = self.source.partition(":")[2]
            short = FILE_IN_A_LIST.sub(lambda file: Path(file[0]).stem, names)
            return self.source if short == names else short
        return Path(self.source).stem if is_python_file(self.source) else self.source

    @property
    def method_name(self) -> str:
        return method_name(self.method)


@dataclass(frozen=True)
class Job:
    arm: Arm
    seed: int

    @property
    def name(self) -> str:
        """Its folder's name, such as `ramming_control_1`."""
        parts = (self.arm.game, self.arm.method_name, self.arm.variant, str(self.seed))
        return "_".join(safe_name(part)[-_LONGEST_NAME:] for part in parts if part)


@dataclass(frozen=True)
class Plan:
    about: str
    seeds: list[int]
    # A study that names no variants has one, called "".
    arms: list[Arm]

    @cached_property
    def jobs(self) -> list[Job]:
        """A seed at a time, so that an unfinished study is as even as it can be."""
        return [Job(arm, seed) for seed in self.seeds for arm in self.arms]

    @property
    def sources(self) -> list[str]:
        """Of its games and its methods."""
        return _distinct(source for arm in self.arms for source in (arm.source, arm.method))

    def label(self, arm: Arm) -> str:
        """What tells an arm from the others of its game."""
        if len({each.variant for each in self.arms}) == 1:
            return arm.method_name
        one_method = len({each.method for each in self.arms}) == 1
        return arm.variant if one_method else f"{arm.method_name} ({arm.variant})"

    def as_toml(self) -> str:
        """A study's file that makes these same runs."""
        tables = {}
        for name, group in groupby(self.arms, lambda arm: arm.variant):
            arms = list(group)
            games, methods = _distinct(a.source for a in arms), _distinct(a.method for a in arms)
            tables[name] = {"games": games, "methods": methods, **arms[0].settings}
        games = _distinct(arm.source for arm in self.arms)
        body = tables.get("") or {"games": games, "variants": tables}
        from_one = self.seeds == list(range(1, len(self.seeds) + 1))
        seeds = {"runs": len(self.seeds)} if from_one else {"seeds": self.seeds}
        return tomli_w.dumps({"about": self.about, **seeds, **body})


def read_plan(
    source: PathLike | Mapping[str, Any],
    runs: int | None = None,
    overrides: Mapping[str, Any] | None = None,
    methods: Sequence[str] = (),
) -> Plan:
    """A built-in study's name, a TOML file, the table that such a file holds, or a game.

    `runs` replaces its seeds by 1 to `runs`, and `overrides` win over every variant's settings.
    `methods` are those to compare in a game.
    """
    overrides = located(overrides or {}, Path())
    if runs is not None and not 1 <= runs <= limits.RUNS:
        raise ModewrightError(f"--runs should be from 1 to {limits.RUNS:,}; got {runs}.")
    if not isinstance(source, Mapping) and _is_game(name := _source_of(source)):
        source = {"games": [name], "methods": list(methods) or None}
    elif methods:
        raise ModewrightError("--method is for a study of one game. A plan lists its own methods.")
    if isinstance(source, Mapping):
        return _plan(source, Path(), runs, overrides)
    path = Path(source)
    if path.suffix.lower() != ".toml" and not path.is_file():
        names = sorted(each.stem for each in BUILT_IN_PLANS.glob("*.toml"))
        path = BUILT_IN_PLANS / f"{choose('study', str(source), names)}.toml"
    table = read_toml(path)
    with naming(source):
        return _plan(table, path.parent, runs, overrides)


def _plan(
    table: Mapping[str, Any], home: Path, runs: int | None, overrides: Mapping[str, Any]
) -> Plan:
    keys, shared = _split(table, _StudyKeys, home)
    if keys.runs and keys.seeds:
        raise ModewrightError("give either runs or seeds, not both.")
    seeds = list(range(1, (runs or keys.runs or _USUAL_RUNS) + 1))
    if keys.seeds and not runs:
        seeds = keys.seeds
    for seed in (min(seeds), max(seeds)):
        check_settings({"seed": seed})
    arms: list[Arm] = []
    for name, variant in (keys.variants or {"": {}}).items():
        with naming(f"variant {quoted(name)}") if keys.variants else nullcontext():
            if keys.variants and not (0 < len(name) <= _LONGEST_NAME and name.isprintable()):
                raise ModewrightError(f"a name has 1 to {_LONGEST_NAME} printable characters.")
            own, settings = _split(variant, _VariantKeys, home)
            settings = merged(shared, settings, overrides)
            games = [_game_from(game, home) for game in own.games or keys.games]
            methods = own.methods or keys.methods or [Settings().method]
            count = (len(arms) + len(games) * len(methods)) * len(seeds)
            limits.require_within("runs in a study", count, limits.RUNS)
            methods = _checked_methods(methods, settings, home)
            arms += [Arm(game, method, name, settings) for game, method in product(games, methods)]
    plan = Plan(keys.about, seeds, arms)
    taken = set()
    for job in plan.jobs:
        if job.name.lower() in taken:
            raise ModewrightError(f"two runs would share the folder {quoted(job.name)}.")
        taken.add(job.name.lower())
    return plan


def _split(table: Mapping[str, Any], model: type[Keys], home: Path) -> tuple[Keys, dict[str, Any]]:
    """A table's own keys, and the rest, which are settings."""
    own = {key: value for key, value in table.items() if key in model.model_fields}
    settings = {key: value for key, value in table.items() if key not in own}
    return validated(model, own), located(settings, home)


def _checked_methods(methods: list[str], settings: dict[str, Any], home: Path) -> list[str]:
    """No user's method is loaded here, so with one of those, unknown keys are refused later."""
    known = [*_StudyKeys.model_fields, *(set(setting_names()) - _REPLACED.keys())]
    for key in settings:
        if key in _REPLACED:
            raise ModewrightError(f"a study has no setting {key!r}. Use {_REPLACED[key]}.")
        if key not in known and not any(map(is_python_file, methods)):
            raise unknown_name("key", key, known)
    table = {key: value for key, value in settings.items() if key in known}
    return [check_settings(table | located({"method": each}, home)).method for each in methods]


def _distinct(names: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(names))


def _is_game(name: str) -> bool:
    is_outside = is_environment(name) or is_engine(name)
    return is_python_file(name) or name.lower() in BUILT_IN or is_outside


def _game_from(game: str, home: Path) -> str:
    return game.lower() if game.lower() in BUILT_IN else located({"game": game}, home)["game"]
