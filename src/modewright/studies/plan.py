"""What a study is to run: games x methods x variants x seeds."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any

import tomli_w
from pydantic import Field

from modewright.contract.game import GameSpec
from modewright.core import limits
from modewright.core.errors import ModewrightError, choose, quoted, unknown_name
from modewright.core.files import PathLike, is_python_file, naming, read_toml, safe_name
from modewright.core.schema import Schema, validated
from modewright.envs.sources import is_environment
from modewright.games import BUILT_IN
from modewright.runs.settings import Settings, check_settings, merged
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

Names = Annotated[list[str], Field(min_length=1, max_length=limits.RUNS)]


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
    settings: dict[str, Any]

    @property
    def game(self) -> str:
        return Path(self.source).stem if is_python_file(self.source) else self.source


@dataclass(frozen=True)
class Job:
    arm: Arm
    seed: int

    @property
    def name(self) -> str:
        """Its folder's name, such as `ramming_control_1`."""
        parts = filter(None, (self.arm.game, self.arm.method, self.arm.variant, str(self.seed)))
        return "_".join(safe_name(part)[-_LONGEST_NAME:] for part in parts)

    @property
    def settings(self) -> dict[str, Any]:
        return self.arm.settings | {"method": self.arm.method, "seed": self.seed}


@dataclass(frozen=True)
class _Variant:
    games: list[str]
    methods: list[str]
    settings: dict[str, Any]


@dataclass(frozen=True)
class Plan:
    about: str
    seeds: list[int]
    # Each with all that it inherits. A study that names none has one, called "".
    variants: dict[str, _Variant]

    @cached_property
    def arms(self) -> list[Arm]:
        return [
            Arm(game, method, name, variant.settings)
            for name, variant in self.variants.items()
            for game in variant.games
            for method in variant.methods
        ]

    @cached_property
    def jobs(self) -> list[Job]:
        """A seed at a time, so that an unfinished study is as even as it can be."""
        return [Job(arm, seed) for seed in self.seeds for arm in self.arms]

    def label(self, arm: Arm) -> str:
        """What tells an arm from the others of its game."""
        if len(self.variants) == 1:
            return arm.method
        one_method = len({each.method for each in self.arms}) == 1
        return arm.variant if one_method else f"{arm.method} ({arm.variant})"

    def as_toml(self) -> str:
        """A study's file that makes these same runs."""
        tables = {
            name: {"games": each.games, "methods": each.methods, **each.settings}
            for name, each in self.variants.items()
        }
        games = list(dict.fromkeys(arm.source for arm in self.arms))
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
    _settings_in(overrides or {}, Schema)
    if runs is not None and not 1 <= runs <= limits.RUNS:
        raise ModewrightError(f"--runs should be from 1 to {limits.RUNS:,}; got {runs}.")
    if not isinstance(source, Mapping) and _is_game(name := _source_of(source)):
        source = {"games": [name], "methods": list(methods) or None}
    elif methods:
        raise ModewrightError("--method is for a study of one game. A plan lists its own methods.")
    if isinstance(source, Mapping):
        if isinstance(games := source.get("games"), list):
            source = {**source, "games": list(map(_source_of, games))}
        return _plan(source, Path(), runs, overrides or {})
    path = Path(source)
    if path.suffix.lower() != ".toml" and not path.is_file():
        names = sorted(each.stem for each in BUILT_IN_PLANS.glob("*.toml"))
        path = BUILT_IN_PLANS / f"{choose('study', str(source), names)}.toml"
    table = read_toml(path)
    with naming(source):
        return _plan(table, path.parent, runs, overrides or {})


def _plan(
    table: Mapping[str, Any], home: Path, runs: int | None, overrides: Mapping[str, Any]
) -> Plan:
    shared = _settings_in(table, _StudyKeys)
    keys = validated(_StudyKeys, {key: table[key] for key in table.keys() - shared.keys()})
    if keys.runs and keys.seeds:
        raise ModewrightError("give either runs or seeds, not both.")
    seeds = list(range(1, (runs or keys.runs or _USUAL_RUNS) + 1))
    if keys.seeds and not runs:
        seeds = keys.seeds
    for seed in (min(seeds), max(seeds)):
        check_settings({"seed": seed})
    variants = {}
    for name, own in keys.variants.items():
        with naming(f"variant {quoted(name)}"):
            if not (0 < len(name) <= _LONGEST_NAME and name.isprintable()):
                raise ModewrightError(f"a name has 1 to {_LONGEST_NAME} printable characters.")
            variants[name] = _variant(own, keys, home, shared, overrides)
    variants = variants or {"": _variant({}, keys, home, shared, overrides)}
    arms = sum(len(each.games) * len(each.methods) for each in variants.values())
    limits.require_within("runs in a study", arms * len(seeds), limits.RUNS)
    plan = Plan(keys.about, seeds, variants)
    taken = set()
    for job in plan.jobs:
        if job.name.lower() in taken:
            raise ModewrightError(f"two runs would share the folder {quoted(job.name)}.")
        taken.add(job.name.lower())
    return plan


def _variant(
    table: Mapping[str, Any],
    study: _StudyKeys,
    home: Path,
    shared: Mapping[str, Any],
    overrides: Mapping[str, Any],
) -> _Variant:
    own = _settings_in(table, _VariantKeys)
    keys = validated(_VariantKeys, {key: table[key] for key in table.keys() - own.keys()})
    methods = keys.methods or study.methods or [Settings().method]
    return _Variant(
        [_located(game, home) for game in keys.games or study.games],
        [check_settings({"method": method}).method for method in methods],
        merged(shared, own, overrides),
    )


def _settings_in(table: Mapping[str, Any], own_keys: type[Schema]) -> dict[str, Any]:
    """The checked settings among a table's keys: those that are not its `own_keys`."""
    settings = {key: value for key, value in table.items() if key not in own_keys.model_fields}
    known = [*own_keys.model_fields, *(Settings.model_fields.keys() - _REPLACED.keys())]
    for key in settings:
        if key in _REPLACED:
            raise ModewrightError(f"a study has no setting {key!r}. Use {_REPLACED[key]}.")
        if key not in known:
            raise unknown_name("key", key, known)
    check_settings(merged(settings))
    return settings


def _is_game(name: str) -> bool:
    return is_python_file(name) or name.lower() in BUILT_IN or is_environment(name)


def _source_of(game: Any) -> Any:
    if isinstance(game, GameSpec):
        raise ModewrightError(
            f"each run loads its game for itself, so name {game.name} by its file or its id."
        )
    return os.fspath(game) if isinstance(game, os.PathLike) else game


def _located(game: str, home: Path) -> str:
    """A game's file is found from the study's own."""
    if is_python_file(game):
        return str((home / Path(game).expanduser()).resolve())
    return game.lower() if game.lower() in BUILT_IN else game
