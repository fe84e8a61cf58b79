"""A run's settings, as a file, the command line or a caller gives them."""

import os
import re
import tomllib
from collections.abc import Iterable, Mapping
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import numpy as np
from pydantic import ConfigDict, Strict

from modewright.brain.interface import MOST_SMOOTHING, MOST_STEPS, Limits
from modewright.core import limits
from modewright.core.errors import ModewrightError, choose, quoted, unknown_name
from modewright.core.files import is_python_file
from modewright.core.schema import validated
from modewright.engines.game import ENGINE, is_engine
from modewright.envs.sources import FILE_IN_A_LIST, GYM, PETTINGZOO
from modewright.search.method import Method
from modewright.search.methods import CLASS, METHODS, is_users_method, load_method, method_name
from modewright.search.settings import Goals, SearchSettings, Switch, Whole, setting

LIMITS = ("generations", "budget", "total_steps", "time", "early_stopping")
# The first release stored these for every method, with `starters` and `places` if they were set.
_ALWAYS_STORED = {
    *("population", "trials", "selection", "z_weights", "reproduction"),
    *("weight_rate", "link_rate", "neuron_rate", "mode_rate", "mode_deletion_rate"),
}
_PATHS = ("game", "method", "start_from", "imitate")
# In front of its name, stands in the settings for a function that was passed from Python.
FUNCTION = "function:"
# Like goals, one name may stand for a list.
_Names = Goals


class Settings(SearchSettings):
    """Those of every run. The method's own are attributes too, and are in `model_extra`."""

    model_config = ConfigDict(extra="allow")

    game: str = setting("", "a built-in name, a .py file, gym:ID or pettingzoo:ID")
    until: Goals = setting([], "stop when a brain meets all these goals on fresh trials")
    workers: Whole | None = setting(None, "cores to use; all by default", ge=1, le=limits.WORKERS)
    pick_trials: Whole = setting(20, "fresh trials a task for picking", ge=1, le=10_000)
    report_trials: Whole = setting(100, "further ones for the champion's scores", ge=1, le=100_000)
    start_from: str | None = setting(None, "a run, or a brain's file, to go on from")
    imitate: str | None = setting(None, "FILE.csv or FILE.py:FUNCTION, to start by acting like")
    stay_near: Annotated[float, Strict()] | None = setting(
        None, "with imitate: the share of the first brain's actions to keep", ge=0, le=1
    )
    reaction: Whole | None = setting(
        None, "steps by which a brain's senses lag", ge=0, le=MOST_STEPS
    )
    hold: Whole | None = setting(
        None, "least steps in a mode or a discrete choice", ge=0, le=MOST_STEPS
    )
    smoothing: Annotated[float, Strict()] | None = setting(
        None, "the share of a continuous action's last value that it keeps", ge=0, le=MOST_SMOOTHING
    )
    exempt: _Names | None = setting(None, "actions that hold and smoothing leave alone")
    jitter: Switch | None = setting(None, "score reversals a second; on if a goal names jitter")
    compiled: Switch = setting(True, "false runs a game's file as plain Python")
    rules: dict[str, Any] = setting({}, "the game's rules, as rules.NAME")

    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any: ...

    @property
    def method_name(self) -> str:
        return method_name(self.method)

    @property
    def human_limits(self) -> Limits:
        exempt = tuple(self.exempt or ())
        return Limits(self.reaction or 0, self.hold or 0, self.smoothing or 0.0, exempt)

    def as_table(self) -> dict[str, Any]:
        return self.model_dump(exclude_none=True)


def own_settings(method: type[Method]) -> list[str]:
    """The names that `method` adds to those of every run."""
    return [
        name for name in method.Settings.model_fields if name not in SearchSettings.model_fields
    ]


def readers_of(name: str) -> list[str]:
    """The built-in methods that have this setting."""
    return [key for key, method in METHODS.items() if name in own_settings(method)]


def setting_names(method: str = "") -> list[str]:
    """All that some method takes. If `method` is a user's file, it is loaded."""
    methods = [*METHODS.values(), *([load_method(method)] if is_python_file(method) else [])]
    return list(dict.fromkeys([*Settings.model_fields, *chain(*map(own_settings, methods))]))


def unknown_setting(name: str, known: Iterable[str]) -> ModewrightError:
    return ModewrightError(
        f"{unknown_name('setting', name, known)} `modewright games GAME` lists the settings, and "
        "the rules, which are written rules.NAME."
    )


def check_settings(table: Mapping[str, Any]) -> Settings:
    """Check what can be checked without loading the game, or a user's method."""
    table = _plain(dict(table))
    method = table.get("method", Settings.model_fields["method"].default)
    if not isinstance(method, str) or is_users_method(method):
        return validated(Settings, table)
    try:
        table["method"] = method = choose("method", method, METHODS)
    except ModewrightError as error:
        raise ModewrightError(f"{error} Or give FILE.py.") from None
    for name in sorted(table.keys() - {*Settings.model_fields, *own_settings(METHODS[method])}):
        if not (readers := readers_of(name)):
            raise unknown_setting(name, setting_names())
        table[name] = own_values(METHODS[readers[0]], {name: table[name]})[name]
    return validated(Settings, table | own_values(METHODS[method], table))


def own_values(method: type[Method], table: Mapping[str, Any]) -> dict[str, Any]:
    """The method's own settings, checked, with its defaults for those not in `table`."""
    names = own_settings(method)
    checked = validated(method.Settings, {name: table[name] for name in names if name in table})
    return checked.model_dump(mode="json", include=set(names))


def without_unread(table: dict[str, Any]) -> dict[str, Any]:
    """A settings file, less what the first release stored in it for other methods."""
    method = METHODS.get(str(table.get("method")))
    if not (method and table.keys() >= _ALWAYS_STORED | {"compiled", "varied"}):
        return table
    unread = (_ALWAYS_STORED | {"starters", "places"}) - set(own_settings(method))
    return {name: value for name, value in table.items() if name not in unread}


def located(table: Mapping[str, Any], folder: Path) -> dict[str, Any]:
    """`table` with the paths in it taken from `folder`, where its file is."""

    def full(path: str) -> str:
        try:
            return str((folder / Path(path).expanduser()).resolve())
        except (OSError, RuntimeError, ValueError):
            raise ModewrightError(f"{quoted(path)} is not a path.") from None

    found = {name: _plain(value) if name in _PATHS else value for name, value in table.items()}
    for name in _PATHS:
        if not (isinstance(text := found.get(name), str) and text):
            continue
        if text.startswith((GYM, PETTINGZOO)):
            library, _, names = text.partition(":")
            found[name] = f"{library}:" + FILE_IN_A_LIST.sub(lambda file: full(file[0]), names)
        elif is_engine(text):
            found[name] = ENGINE + full(text.removeprefix(ENGINE))
        elif name == "imitate" and (named := function_in(text)):
            found[name] = f"{full(named[0])}:{named[1]}"
        elif name == "imitate" and text.startswith(FUNCTION):
            continue
        elif name in ("start_from", "imitate") or is_python_file(text):
            found[name] = full(text)
    return found


def function_in(source: str) -> tuple[str, str] | None:
    """The file and the name in `FILE.py:FUNCTION`. The name is empty if it was left out."""
    found = re.fullmatch(r"(.+\.py)(?::(\w*))?", source, re.IGNORECASE)
    return found and (found[1], found[2] or "")


def parse_assignments(assignments: Iterable[str]) -> dict[str, Any]:
    """`KEY=VALUE` texts as a table. A value is TOML, or else plain text."""
    table: dict[str, Any] = {}
    for assignment in assignments:
        key, equals, text = (part.strip() for part in assignment.partition("="))
        if not equals:
            raise ModewrightError(f"--set takes KEY=VALUE; got {quoted(assignment)}.")
        try:
            value = tomllib.loads(f"value = {text}")["value"]
        except (ValueError, RecursionError):
            value = {"true": True, "false": False}.get(text.lower(), text)
        if key.startswith("rules."):
            key, value = "rules", {key.removeprefix("rules."): value}
        table |= merged({key: table.get(key)}, {key: value})
    return table


def has_limit(table: Mapping[str, Any]) -> bool:
    return any(table.get(limit) for limit in LIMITS)


def merged(*tables: Mapping[str, Any]) -> dict[str, Any]:
    """Later tables win. Rules merge by name, and a table with any limit replaces all of them."""
    result: dict[str, Any] = {}
    for table in tables:
        given = {key: value for key, value in table.items() if value is not None}
        if has_limit(given):
            result = {key: value for key, value in result.items() if key not in LIMITS}
        if isinstance(given.get("rules"), Mapping) and isinstance(result.get("rules"), Mapping):
            given["rules"] = {**result["rules"], **given["rules"]}
        result |= given
    return result


def _plain(value: Any) -> Any:
    """NumPy's numbers, paths, a method's class and a function, as TOML can hold them."""
    if isinstance(value, dict):
        return {key: _plain(each) for key, each in value.items()}
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, type):
        return CLASS + value.__name__
    if callable(value):
        return FUNCTION + getattr(value, "__name__", type(value).__name__)
    return os.fspath(value) if isinstance(value, os.PathLike) else value
