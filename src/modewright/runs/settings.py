"""A run's settings, as a file, the command line or a caller gives them."""

import os
import re
import tomllib
from collections.abc import Iterable, Mapping
from typing import Annotated, Any

import numpy as np
from pydantic import BeforeValidator, Field, Strict

from modewright.core import limits
from modewright.core.errors import ModewrightError, choose, quoted, unknown_name
from modewright.core.schema import validated
from modewright.search.methods import METHODS
from modewright.search.settings import (
    REPRODUCTIONS,
    SELECTIONS,
    Z_WEIGHTS,
    SearchSettings,
    Switch,
    Whole,
    setting,
)

LIMITS = ("generations", "budget", "time")
_NAMED = {
    "method": METHODS,
    "selection": SELECTIONS,
    "reproduction": REPRODUCTIONS,
    "z_weights": Z_WEIGHTS,
}
_SECONDS = {"": 1, "s": 1, "m": 60, "h": 3600, "d": 86_400}


def _seconds(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    part = r"(\d+\.?\d*)\s*(?:(s)(?:ec)?|(m)(?:in)?|(h)|(d)|$)\s*"
    if not re.fullmatch(f"({part}){{1,4}}", value.strip().lower()[:40]):
        raise ValueError("should be a duration such as 90s, 5m or 1h30m")
    parts = re.findall(part, value.lower())
    return sum(float(number) * _SECONDS["".join(units)] for number, *units in parts)


Duration = Annotated[float, Strict(), Field(gt=0), BeforeValidator(_seconds)]
Goals = Annotated[list[str], BeforeValidator(lambda v: [v] if isinstance(v, str) else v)]


class Settings(SearchSettings):
    game: str = setting("", "a built-in name, a .py file, gym:ID or pettingzoo:MODULE")
    time: Duration | None = setting(None, "stop after this long: seconds, or such as '5m'")
    until: Goals = setting([], "stop when a brain meets all these goals on fresh trials")
    workers: Whole | None = setting(None, "cores to use; all by default", ge=1, le=limits.WORKERS)
    pick_trials: Whole = setting(20, "fresh trials a task for picking", ge=1, le=10_000)
    report_trials: Whole = setting(100, "further ones for the champion's scores", ge=1, le=100_000)
    start_from: str | None = setting(None, "a run whose final population is this one's first")
    varied: Switch = setting(False, "train on the game's mix of varied conditions")
    compiled: Switch = setting(True, "false runs a game's file as plain Python")
    rules: dict[str, Any] = setting({}, "the game's rules, as rules.NAME")

    def as_table(self) -> dict[str, Any]:
        return self.model_dump(exclude_none=True)


def parse_assignments(assignments: Iterable[str]) -> dict[str, Any]:
    """`KEY=VALUE` texts as a table. A value is TOML, or else plain text."""
    table: dict[str, Any] = {}
    for assignment in assignments:
        key, equals, text = (part.strip() for part in assignment.partition("="))
        if not equals:
            raise ModewrightError(f"--set takes KEY=VALUE; got {quoted(assignment)}.")
        try:
            value = tomllib.loads(f"value = {text}")["value"]
        except (tomllib.TOMLDecodeError, RecursionError):
            value = {"true": True, "false": False}.get(text.lower(), text)
        is_rule = key.startswith("rules.")
        table = merged(
            table, {"rules": {key.removeprefix("rules."): value}} if is_rule else {key: value}
        )
    return table


def merged(*tables: Mapping[str, Any]) -> dict[str, Any]:
    """Later tables win. Rules merge by name, and a table with any limit replaces all of them."""
    result: dict[str, Any] = {}
    for table in tables:
        given = {key: value for key, value in table.items() if value is not None}
        if given.keys() & LIMITS:
            result = {key: value for key, value in result.items() if key not in LIMITS}
        if isinstance(given.get("rules"), Mapping) and isinstance(result.get("rules"), Mapping):
            given["rules"] = {**result["rules"], **given["rules"]}
        result |= given
    return result


def check_settings(table: Mapping[str, Any]) -> Settings:
    """Check what can be checked without the game."""
    for key in table:
        if key not in Settings.model_fields:
            raise ModewrightError(
                f"{unknown_name('setting', key, Settings.model_fields)} `modewright games GAME` "
                "lists the settings, and the rules, which are written rules.NAME."
            )
    named = {
        key: choose(key, table[key], names)
        for key, names in _NAMED.items()
        if isinstance(table.get(key), str)
    }
    return validated(Settings, _plain({**table, **named}))


def _plain(value: Any) -> Any:
    """NumPy's numbers and paths, which scripts pass without thinking, as TOML can hold them."""
    if isinstance(value, dict):
        return {key: _plain(each) for key, each in value.items()}
    if isinstance(value, np.generic):
        return value.item()
    return os.fspath(value) if isinstance(value, os.PathLike) else value


def setting_names(method: str = "") -> list[str]:
    return list(Settings.model_fields)
