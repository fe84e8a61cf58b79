"""Settings meet their game and method: the defaults, the game's own, and what the user gave."""

import logging
import re
import secrets
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from modewright.backends.catalogue import load_game
from modewright.contract.game import Game, GameSpec
from modewright.contract.loader import recorded_source
from modewright.contract.objectives import JITTER
from modewright.contract.world import HostedGame
from modewright.core.errors import ModewrightError, unknown_name
from modewright.engines.game import EngineGame
from modewright.envs.sources import is_environment
from modewright.runs.settings import (
    Settings,
    check_settings,
    has_limit,
    merged,
    own_settings,
    own_values,
    readers_of,
    setting_names,
    unknown_setting,
)
from modewright.search.champion import SECOND_LOOK, SHORTLIST
from modewright.search.checks import require_playable
from modewright.search.method import Method
from modewright.search.methods import METHODS, method_for

log = logging.getLogger("modewright")

_NAMES_JITTER = re.compile(rf"(^|\.)\s*{JITTER.name}\s*[<>]")
_PAPER_GENERATIONS = 500
# A plain-Python game is some hundred times slower, and its default run should take minutes.
_PLAIN_DEFAULTS = {"budget": 20_000, "pick_trials": 4, "report_trials": 30}
_NOT_WITH_ROLES = ("mixed", "until", "require", "imitate", "jitter")


def found_game(
    source: str | GameSpec, rules: Mapping[str, Any], deadline: float | None = None
) -> GameSpec:
    """The game, not yet under `rules`, unless it is an environment that may need them to exist."""
    return load_game(source, rules if is_environment(source) else None, deadline)


def resolve(
    game: GameSpec, given: Mapping[str, Any], users_method: type[Method] | None = None
) -> tuple[GameSpec, Settings, type[Method]]:
    """The game as the run plays it, settings with nothing left to a default, and the method."""
    asked = check_settings(given)
    game = configured(game, asked)
    stage_rules = {name for stage in game.stages for name in stage.rules}
    defaults = {
        "seed": secrets.randbelow(10**6),
        "mixed": game.mixed,
        # Naming an opponent means training against that one alone.
        "curriculum": not stage_rules & asked.rules.keys(),
        **({"generations": _PAPER_GENERATIONS} if game.runs_compiled else _PLAIN_DEFAULTS),
    }
    table = merged(defaults, game.settings, given)
    # An environment has no defaults of its own to fall back on.
    is_bare = isinstance(game, HostedGame) and not isinstance(game, EngineGame)
    rules = game.rule_values.keys() if is_bare else asked.rules.keys()
    if table["curriculum"] and (overridden := stage_rules & asked.rules.keys()):
        raise ModewrightError(
            f"the stages set rules.{min(overridden)}. Leave it out, or set curriculum=false."
        )
    table |= {
        "game": recorded_source(game),
        "rules": {k: v for k, v in game.rule_values.items() if k in rules},
    }
    table["mixed"] = check_settings(table).mixed and game.team_size > 1
    changed = _changed_settings(game, given, asked)
    if "method" not in table:
        table["method"] = _default_method(game, changed)
    settings = check_settings(table)
    for name in _NOT_WITH_ROLES if game.roles else ():
        if getattr(settings, name):
            raise ModewrightError(f"{game.name} has roles, and so cannot be evolved with `{name}`.")
    method = method_for(game, users_method or METHODS[settings.method])
    settings = _for_method(method, settings, changed)
    if not has_limit(given) and (own_limits := method.default_limits(game, settings)):
        stopping = {"early_stopping": given.get("early_stopping")}
        settings = check_settings(merged(settings.as_table(), own_limits, stopping))
    if game.varied and settings.varied is None and method.needs_plain_rules(game):
        settings = settings.model_copy(update={"varied": False})
    if settings.require and not method.meets_requirements:
        raise ModewrightError(f"{settings.method_name} would ignore --require. Use another method.")
    goals = [*settings.until, *(settings.require or ())]
    goals += [goal for stage in game.stages for goal in stage.goals]
    if JITTER.name not in game.scoreboard.fields and any(map(_NAMES_JITTER.search, goals)):
        settings = settings.model_copy(update={"jitter": True})
    game = with_human_limits(game, settings)
    for goal in goals:
        game.scoreboard.goal(goal)
    _require_playable_run(game, settings)
    return game, settings, method


def described_settings(game: GameSpec) -> list[dict[str, Any]]:
    """Each setting's name, its default for this game, and what it does."""
    _, settings, method = resolve(game, {})
    values = settings.model_dump(exclude={"game", "rules"}) | {"seed": None}
    fields = method.Settings.model_fields | Settings.model_fields
    rows = [(name, value, fields[name].description) for name, value in values.items()]
    for name in setting_names():
        if name not in fields:
            about = METHODS[readers_of(name)[0]].Settings.model_fields[name].description
            rows.append((name, _usual(game, name), f"{_readers(name)}: {about}"))
    return [dict(zip(("name", "value", "about"), row)) for row in rows]


def _usual(game: GameSpec, name: str) -> Any:
    """What a built-in method's setting is in this game, if the user leaves it be."""
    return own_values(METHODS[readers_of(name)[0]], game.settings)[name]


def _readers(name: str) -> str:
    readers = readers_of(name)
    return "the papers' methods" if "control" in readers else " and ".join(readers)


def _changed_settings(game: GameSpec, given: Mapping[str, Any], asked: Settings) -> list[str]:
    """The methods' settings that the user gave, unless at their usual value."""
    return [
        name
        for name, value in asked
        if name in given.keys() - Settings.model_fields.keys()
        and not (readers_of(name) and value == _usual(game, name))
    ]


def _default_method(game: GameSpec, changed: list[str]) -> str:
    papers_method = "multitask" if game.task_changes else "multinetwork"
    for name in changed:
        if "auto" not in readers_of(name) and papers_method in readers_of(name):
            log.info(
                "Using %s, because %s is a setting of %s.", papers_method, name, _readers(name)
            )
            return papers_method
    return "auto"


def _for_method(method: type[Method], settings: Settings, changed: list[str]) -> Settings:
    """`settings` with this method's own and no other's, so that none that was changed is unread."""
    own, table = own_settings(method), settings.as_table()
    for name in own:
        if hasattr(Settings, name) or name in Settings.model_fields:
            raise ModewrightError(f"a method cannot have a setting {name!r}: every run has one.")
    for name in table.keys() - {*own, *Settings.model_fields}:
        if not readers_of(name):
            raise unknown_setting(name, [*own, *Settings.model_fields])
        if name in changed:
            raise ModewrightError(
                f"{name} is a setting of {_readers(name)}, and {settings.method_name} would ignore "
                f"it. Leave it out, or choose another --method, such as {readers_of(name)[0]}."
            )
    _require_stopping_rule(method, settings)
    common = {name: value for name, value in table.items() if name in Settings.model_fields}
    return check_settings(common | own_values(method, table))


def _require_stopping_rule(method: type[Method], settings: Settings) -> None:
    if settings.early_stopping and method.converged is Method.converged:
        raise ModewrightError(
            f"{settings.method_name} cannot tell that it has converged, and would ignore "
            "early_stopping. Give another limit."
        )


def _require_playable_run(game: GameSpec, settings: Settings) -> None:
    stages = max(1, len(game.stages) * (settings.curriculum and settings.keep_stages))
    sizes = {name: value for name, value in settings if isinstance(value, int)}
    population = sizes.get("population", 1)
    picked = max(population, sizes.get("places", 0), SHORTLIST * SECOND_LOOK)
    for cause, trials in {
        "population and trials": 2 * population * sizes.get("trials", 1) * stages,
        "population and pick_trials": picked * settings.pick_trials * stages,
        "report_trials": settings.report_trials,
    }.items():
        require_playable(game, trials, cause)


def with_human_limits(game: GameSpec, settings: Settings) -> GameSpec:
    """The game with the limits that its brains get, and with jitter as a score if that is set."""
    if settings.jitter and isinstance(game, EngineGame):
        raise ModewrightError(
            "an engine does not report its NPCs' actions, so jitter cannot be measured. Set hold "
            "and smoothing, or give the game a score of its own."
        )
    for name in settings.exempt or ():
        if name not in game.interface.action_names:
            raise unknown_name("action in exempt", name, game.interface.action_names)
    if settings.human_limits != game.human_limits:
        game = replace(game, human_limits=settings.human_limits)
    return game.with_jitter() if settings.jitter else game


def configured(game: GameSpec, settings: Settings) -> GameSpec:
    if settings.varied and not game.varied:
        raise ModewrightError(
            f"{game.name} declares no varied conditions to train on. A Game gives them as "
            "`varied={RULE: VALUE}`."
        )
    if isinstance(game, Game) and not settings.compiled:
        game = replace(game, compiled=False)
    if game.varied.keys() & settings.rules.keys():
        # A rule that the user set holds in every trial.
        game = replace(game, varied={**game.varied, **settings.rules})
    return game.with_rules({**(game.varied if settings.varied else {}), **settings.rules})
