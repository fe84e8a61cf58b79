"""Settings meet their game: the defaults, then the game's own, and then what the user gave."""

import logging
import secrets
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from modewright.backends.catalogue import load_game
from modewright.contract.game import Game, GameSpec
from modewright.core import limits
from modewright.core.errors import ModewrightError
from modewright.core.files import naming
from modewright.envs.sources import is_environment
from modewright.runs.settings import LIMITS, Settings, check_settings, merged
from modewright.search.champion import SECOND_LOOK, SHORTLIST
from modewright.search.methods import METHODS
from modewright.search.papers import Control
from modewright.search.settings import PAPERS_ONLY

log = logging.getLogger("modewright")

_PAPER_GENERATIONS = 500
# A plain-Python game is some hundred times slower, and its default run should take minutes.
_PLAIN_DEFAULTS = {"budget": 20_000, "pick_trials": 4, "report_trials": 30}


def found_game(source: str | GameSpec, rules: Mapping[str, Any]) -> GameSpec:
    """The game, not yet under `rules`, unless it is an environment that may need them to exist."""
    return load_game(source, rules if is_environment(source) else None)


def resolve(game: GameSpec, given: Mapping[str, Any]) -> tuple[GameSpec, Settings]:
    """The game as the run plays it, and settings with nothing left to a default."""
    asked = check_settings(merged(given))
    game = configured(game, asked)
    stage_rules = {name for stage in game.stages for name in stage.rules}
    defaults = {
        "seed": secrets.randbelow(10**6),
        "mixed": game.mixed,
        # Naming an opponent means training against that one alone.
        "curriculum": not stage_rules & asked.rules.keys(),
        **({"generations": _PAPER_GENERATIONS} if game.runs_compiled else _PLAIN_DEFAULTS),
    }
    given_limits = any(given.get(limit) is not None for limit in LIMITS)
    table = merged(defaults, game.settings, given)
    table["method"] = _method(game, table, asked)
    set_by_stages = stage_rules if table["curriculum"] else set()
    rules = {name: value for name, value in game.rule_values.items() if name not in set_by_stages}
    settings = check_settings(table | {"game": game.source, "rules": rules})
    if METHODS[settings.method].counts_trials and settings.generations and not given_limits:
        settings = _with_the_same_in_trials(game, settings)
    for goal in (*settings.until, *(goal for stage in game.stages for goal in stage.goals)):
        game.scoreboard.goal(goal)
    _require_playable_run(game, settings)
    if settings.mixed and game.team_size == 1:
        settings = settings.model_copy(update={"mixed": False})
    return game, settings


def described_settings(game: GameSpec) -> list[dict[str, Any]]:
    """Each setting's name, its default for this game, and what it does."""
    defaults = resolve(game, {})[1].model_dump(exclude={"game", "rules"}) | {"seed": None}
    return [
        {"name": name, "value": value, "about": f"{whose}{Settings.model_fields[name].description}"}
        for name, value in defaults.items()
        for whose in ["the papers' methods: " * (name in PAPERS_ONLY)]
    ]


def _method(game: GameSpec, table: Mapping[str, Any], asked: Settings) -> str:
    """The method, chosen or checked so that no setting that the user changed goes unused."""
    usual, method = check_settings(game.settings), check_settings(table).method
    changed = [
        name
        for name in PAPERS_ONLY
        if name in asked.model_fields_set and getattr(asked, name) != getattr(usual, name)
    ]
    if not changed or issubclass(METHODS[method], Control):
        return method
    if "method" in table:
        raise ModewrightError(
            f"{changed[0]} is a setting of the papers' methods, and {method} would ignore it. "
            "Leave it out, or choose another --method, such as multitask."
        )
    method = "multitask" if game.task_changes else "multinetwork"
    log.info("Using %s, because %s is a setting of the papers' methods.", method, changed[0])
    return method


def _with_the_same_in_trials(game: GameSpec, settings: Settings) -> Settings:
    """The limit in generations as a budget: the trials that the papers' methods would play."""
    teams = -(-settings.population // (game.team_size if settings.mixed else 1))
    cost = 2 * teams * settings.trials * len(game.trial_tasks)
    budget = (settings.generations or 0) * cost
    return settings.model_copy(update={"generations": None, "budget": budget})


def _require_playable_run(game: GameSpec, settings: Settings) -> None:
    stages = max(1, len(game.stages) * (settings.curriculum and settings.keep_stages))
    picked = max(settings.population, settings.places or 0, SHORTLIST * SECOND_LOOK)
    for cause, trials in {
        "population and trials": 2 * settings.population * settings.trials * stages,
        "population and pick_trials": picked * settings.pick_trials * stages,
        "report_trials": settings.report_trials,
    }.items():
        require_playable(game, trials, cause)


def require_playable(game: GameSpec, trials: int, cause: str) -> None:
    """Refuse to play more `trials` of each task at once than memory should be asked to hold."""
    scores = trials * len(game.trial_tasks) * game.team_size * len(game.scoreboard.fields)
    with naming(cause):
        limits.require_within("trials of one task at once", trials, limits.TRIALS)
        limits.require_within("scores at once, over all trials and NPCs", scores, limits.SCORES)


def configured(game: GameSpec, settings: Settings) -> GameSpec:
    if settings.varied and not game.varied:
        raise ModewrightError(
            f"{game.name} declares no varied conditions to train on. A Game gives them as "
            "`varied={RULE: VALUE}`."
        )
    if isinstance(game, Game) and not settings.compiled:
        game = replace(game, compiled=False)
    return game.with_rules({**(game.varied if settings.varied else {}), **settings.rules})
