"""Checking that a game keeps the contract, before any time is spent on evolving.

A `Game` is first tried as plain Python, which needs no compiling. Then random brains play it in the
very kernel that evolving will use, and last its compiled and plain forms are compared.
"""

import hashlib
import inspect
import logging
import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import fields, replace
from functools import partial
from importlib.metadata import version
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np
from platformdirs import user_cache_path

from modewright.backends.backend import Backend, open_backend
from modewright.backends.batch import RANDOM, Batch, Lineup, Outcome
from modewright.backends.dry_run import DryRun
from modewright.backends.fresh import lineup_of_roles
from modewright.backends.roles import fixed_opponents
from modewright.brain import Brain, Interface, Mode
from modewright.brain.network import LINK
from modewright.contract.game import Game, GameSpec
from modewright.contract.records import Layout
from modewright.contract.roles import require_no_cancelling, role_games
from modewright.contract.world import HostedGame
from modewright.core.blame import at_lines, definition_of
from modewright.core.errors import GameError, ModewrightError, quoted
from modewright.core.files import naming
from modewright.core.seeds import Purpose, draw_seeds
from modewright.engines.game import EngineGame
from modewright.jit.dependencies import Dependencies, is_ours

log = logging.getLogger("modewright")

_PARAMETERS = {
    "start": ("state", "rules"),
    "sense": ("state", "rules", "sensors"),
    "step": ("state", "rules", "actions"),
    "score": ("state", "rules", "scores"),
    "draw": ("state", "rules"),
    "script": ("state", "rules", "actions", "npc"),
}
# Raised when the check gets stricter, so that games which passed are checked again.
_CHECK_VERSION = 5
_COMPILED_BRAINS, _PLAIN_BRAINS, _TRIALS = 16, 2, 3
_MOST_LINKS_TO_A_NEURON = 32
_RANDOM_TRIALS = 12


def check_game(game: GameSpec) -> str:
    """Raise a `GameError` for the faults found, or else say what was tried."""
    mark = _mark_of(game)
    summary = _check(game)
    # With nowhere to remember it, the game is checked every time.
    with suppress(OSError):
        if mark:
            mark.parent.mkdir(parents=True, exist_ok=True)
            mark.touch()
    return summary


def check_if_changed(game: GameSpec) -> None:
    """Check a user's game, unless it has passed before just as it is now."""
    if isinstance(game, EngineGame) and (faults := list(_stage_faults(game))):
        raise GameError("\n\n".join(faults))
    if isinstance(game, EngineGame):
        with open_backend(game, workers=1) as backend:
            _require_finite_sensors(backend)
    if isinstance(game, HostedGame):
        _check_sides(game)
    if isinstance(game, Game) and not _is_built_in(game):
        mark = _mark_of(game)
        if not (mark and os.access(mark, os.F_OK)):
            log.info("%s", check_game(game))


def require_sound_declaration(game: GameSpec) -> None:
    if faults := [*_stage_faults(game), *_function_faults(game)]:
        raise GameError("\n\n".join(faults))


def parts_of_a_check(game: GameSpec) -> dict[str, Callable[[], Any]]:
    """Those that play trials. Each raises its own faults, whatever became of those before."""
    if not isinstance(game := _with_guards(game), Game):
        return {"brains": partial(_play_random_brains, game), "rule": partial(_play_script, game)}
    dry_run = DryRun(game)
    parts: dict[str, Callable[[], Any]] = {"plain": dry_run.play_plain}
    parts["again"] = dry_run.repeat_plain
    if any(_scripts(game)):
        parts["scripts"] = dry_run.play_scripts
    if game.compiled:
        parts |= {"brains": partial(_play_random_brains, game), "both": dry_run.play_both_forms}
    return parts | {"rule": partial(_play_script, game)}


def _play_script(game: GameSpec) -> None:
    """A run does so only at its very end."""
    if scripted := game.scripted():
        with naming("with rules.scripted=true"):
            if isinstance(scripted, Game):
                DryRun(scripted).play_scripts()
            with open_backend(scripted, workers=1) as backend:
                backend.play(_random_batches(scripted, *_brains_and_trials(scripted)))


def _with_guards(game: GameSpec) -> GameSpec:
    if isinstance(game, Game) and not _is_built_in(game):
        return replace(game, bounds_checks=True)
    return game


def _check(game: GameSpec) -> str:
    require_sound_declaration(game)
    if isinstance(game, EngineGame):
        return _check_engine(game)
    found = {name: part() for name, part in parts_of_a_check(game).items()}
    _check_sides(_with_guards(game))
    if "brains" not in found:
        return f"{game.name} passed: {found['plain']:,} steps as plain Python."
    batches, outcomes = found["brains"]
    steps = sum(int(outcome.steps.sum()) for outcome in outcomes)
    tried = f"{steps:,} steps by random brains"
    if "both" in found:
        tried += f", and {found['both']:,} alike compiled and as plain Python"
    return "\n".join([f"{game.name} passed: {tried}.", *_flat_objectives(game, batches, outcomes)])


def _check_sides(game: GameSpec) -> None:
    if game.team_size == max(1, len(game.sides)):
        return
    if not (scores := game.random_scores if isinstance(game, HostedGame) else ()):
        seeds = draw_seeds(np.random.default_rng(0), Purpose.TRAIN, (1, _RANDOM_TRIALS))
        with open_backend(game, workers=1) as backend:
            outcomes = backend.play([Batch([RANDOM], task, seeds) for task in game.trial_tasks])
        scores = [outcome.scores[0] for outcome in outcomes]
    for task, own in enumerate(scores):
        require_no_cancelling(game, task, own)


def _mark_of(game: GameSpec) -> Path | None:
    """The file that says this game has passed, or None if an edit could go unseen."""
    if not isinstance(game, Game):
        return None
    # An uncompiled game may use any object at all, so only its files can speak for it.
    code = [Dependencies(each) for each in _trial_functions(game) if game.compiled]
    if not (game.files or (game.compiled and all(each.complete for each in code))):
        return None
    left_out = {"source", *_PARAMETERS}
    declared = [getattr(game, each.name) for each in fields(game) if each.name not in left_out]
    meaning = (
        *map(version, ("modewright", "numba", "numpy")),
        _CHECK_VERSION,
        declared,
        [each.digest for each in code],
    )
    name = hashlib.sha256(repr(meaning).encode()).hexdigest()
    return user_cache_path("modewright") / "checked" / name


def _is_built_in(game: Game) -> bool:
    return all(inspect.isfunction(each) and is_ours(each) for each in _trial_functions(game))


def _trial_functions(game: Game) -> tuple[object, ...]:
    return game.start, game.sense, game.step, game.score, *filter(None, _scripts(game))


def _scripts(game: GameSpec) -> list[Any]:
    return [role.script for role in game.roles]


def _function_faults(game: GameSpec) -> Iterator[str]:
    functions = [(name, getattr(game, name)) for name in _PARAMETERS if hasattr(game, name)]
    for name, function in [*functions, *(("script", each) for each in _scripts(game))]:
        parameters = _PARAMETERS[name]
        try:
            if function is not None or name not in ("draw", "script"):
                inspect.signature(function).bind(*parameters)
        except TypeError:
            reason = f"`{name}` must be a function that takes ({', '.join(parameters)})."
            yield f"{game.name} failed:\n{at_lines(definition_of(function), reason)}"


def _stage_faults(game: GameSpec) -> Iterator[str]:
    """Rules and goals that are declared now but used late, perhaps hours into a run."""
    for stage in game.stages:
        try:
            for goal in stage.goals:
                game.scoreboard.goal(goal)
            if _sizes(game.with_rules(stage.rules)) != _sizes(game):
                raise GameError(
                    "it changes a rule that is the size of the team, a sensor group or a field. "
                    "Sizes are fixed for a whole run."
                )
        except ModewrightError as error:
            yield f"{game.stage_noun} {quoted(stage.name)}: {error}"


def _sizes(game: GameSpec) -> object:
    return len(game.interface.sensors), isinstance(game, Game) and Layout(game).state


def _check_engine(game: EngineGame) -> str:
    """A second copy plays the trials in the opposite order, to show what one leaves to the next."""
    batches = _random_batches(game, _PLAIN_BRAINS, _TRIALS)
    turned = [replace(b, lineups=b.lineups[::-1], seeds=b.seeds[::-1, ::-1]) for b in batches[::-1]]
    with open_backend(game, workers=1) as backend:
        outcomes = backend.play(batches)
        _require_finite_sensors(backend)
    with open_backend(game, workers=1) as backend:
        again = backend.play(turned)[::-1]
    if not (steps := sum(int(outcome.steps.sum()) for outcome in outcomes)):
        raise GameError(f"{game.name} never stepped a brain of its trial's `npcs`.")
    _check_sides(game)
    _play_script(game)
    verdict = "The same seed gives the same scores."
    for batch, first, second in zip(batches, outcomes, again):
        for lineup, index, *_ in np.argwhere(first.scores != second.scores[::-1, ::-1]):
            verdict = (
                f"The game is not deterministic: trial seed {batch.seeds[lineup, index]} gave "
                "different scores in two plays. It can be evolved, but no run will repeat exactly."
            )
    tried = f"{game.name} passed: {steps:,} steps by random brains in its engine."
    return "\n".join([tried, verdict, *_flat_objectives(game, batches, outcomes)])


def _require_finite_sensors(backend: Backend) -> None:
    """Refuse a sensor that is never a finite number. A brain would read it as 0, in silence."""
    game = backend.game
    batches = [replace(each, traced=True) for each in _random_batches(game, 1, 1)]
    traces = [trace for outcome in backend.play(batches) for trace in outcome.traces]
    readings = np.concatenate([each.sensors.swapaxes(1, 2)[each.alive] for each in traces])
    is_finite = np.isfinite(readings)
    # Other roles' sensors are recorded as 0.
    is_lost = ~is_finite.all(axis=0) & ~(is_finite & (readings != 0)).any(axis=0)
    if lost := [*compress(game.interface.sensor_names, is_lost)]:
        raise GameError(
            f"in {game.name}, the sensor {quoted(lost[0])} was NaN, infinite or undefined in the "
            "trials that were checked. It should be a finite number."
        )


def _random_batches(game: GameSpec, count: int, trials: int) -> list[Batch]:
    chance = np.random.default_rng(0)
    lineups = [_random_lineup(game, chance) for _ in range(count)]
    if scripts := fixed_opponents(game).get("script"):
        lineups.append(lineup_of_roles(scripts, game))
    return [
        Batch(lineups, task, draw_seeds(chance, Purpose.TRAIN, (len(lineups), trials)), stage)
        for stage in (None, *range(len(game.stages)))
        for task in game.trial_tasks
    ]


def _brains_and_trials(game: GameSpec) -> tuple[int, int]:
    return (_COMPILED_BRAINS, _TRIALS) if game.runs_compiled else (_PLAIN_BRAINS, 1)


def _play_random_brains(game: GameSpec) -> tuple[list[Batch], list[Outcome]]:
    batches = _random_batches(game, *_brains_and_trials(game))
    with open_backend(game, workers=1) as backend:
        outcomes, again = backend.play(batches), backend.play(batches)
    for batch, first, second in zip(batches, outcomes, again):
        for lineup, index, *_ in np.argwhere(first.scores != second.scores):
            raise GameError(
                f"{game.name} gave different scores for two plays of task "
                f"{game.tasks[batch.task]!r} with trial seed {batch.seeds[lineup, index]}. "
                "A trial must depend on nothing but its seed and the actions."
            )
    return batches, outcomes


def _random_lineup(game: GameSpec, chance: np.random.Generator) -> Lineup:
    roles = role_games(game)
    interfaces = [roles[group.role].interface for group in game.groups for _ in group.npcs]
    interfaces = interfaces or [game.interface] * (game.team_size if game.mixed else 1)
    return tuple(_random_brain(interface, chance) for interface in interfaces)


def _random_brain(interface: Interface, chance: np.random.Generator) -> Brain:
    sensors, outputs = len(interface.sensors), interface.output_count
    links = np.zeros((outputs, min(sensors, _MOST_LINKS_TO_A_NEURON)), LINK)
    links["source"] = [chance.permutation(sensors)[: links.shape[1]] for _ in range(outputs)]
    links["target"] = np.arange(outputs)[:, np.newaxis]
    links["weight"] = chance.normal(size=links.shape)
    return Brain(interface, outputs, links.ravel(), (Mode(tuple(range(outputs))),))


def _flat_objectives(game: GameSpec, batches: list[Batch], outcomes: list[Outcome]) -> list[str]:
    """Notes on objectives that gave evolution nothing to go on. That need not be a fault."""
    board, notes = game.scoreboard, []
    columns = zip(
        board.objective_names, board.column_tasks, board.column_fields, board.column_roles
    )
    for name, task, field, role in columns:
        npcs = role_games(game)[role].npcs if game.roles else range(game.team_size)
        played = [each for batch, each in zip(batches, outcomes) if batch.task == task]
        values = np.unique([outcome.scores[:, :, field, npcs] for outcome in played])
        if len(values) == 1:
            notes.append(f"Note: {name} was {values[0]:g} in every trial by random brains.")
    return notes
