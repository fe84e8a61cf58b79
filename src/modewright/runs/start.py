"""Where a search starts: from nothing, from earlier brains in a changed game, or by imitation."""

import logging
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from modewright.backends.batch import linkless
from modewright.brain import Brain, Continuous, Discrete, Interface, Team, members_of
from modewright.brain.file import load_brain
from modewright.contract.game import GameSpec
from modewright.contract.roles import role_games
from modewright.core.errors import ModewrightError, first_few
from modewright.core.files import naming
from modewright.runs.folder import Run
from modewright.runs.imitation import Teacher, imitating
from modewright.runs.settings import Settings
from modewright.runs.subject import listed
from modewright.search.choices import assembled, best_first, combinations, team_of
from modewright.search.construction import side_by_side
from modewright.search.method import Method
from modewright.search.search import Search
from modewright.search.state import Pool
from modewright.search.transfer import matches, transferred

log = logging.getLogger("modewright")

_MOST_NAMES = 8

# A way to start from imitation: whether tasks are learnt apart, and the pools of their brains.
Form = tuple[bool, Callable[[list[Brain]], list[Pool]]]


def start(
    search: Search, settings: Settings, teacher: Teacher | None, deadline: float | None
) -> None:
    """`teacher` is the function to imitate, if it was passed from Python."""
    game, method, pools = search.game, search.method, []
    if settings.start_from and settings.imitate:
        raise ModewrightError("a run has one start: give start_from or imitate, not both.")
    if settings.stay_near and not settings.imitate:
        raise ModewrightError("stay_near needs something to stay near: give --imitate too.")
    if settings.stay_near and type(method).stay_near is Method.stay_near:
        raise ModewrightError(f"{settings.method_name} would ignore stay_near. Use auto.")
    if settings.start_from and game.roles:
        pools = _pools_of_roles(Path(settings.start_from), game)
    elif settings.start_from:
        pools = _earlier_pools(Path(settings.start_from), game, settings.mixed, method.adds_links)
    if settings.imitate:
        apart, pools_of = _accepted_form(search)
        brains, examples = imitating(search, settings, teacher, apart, deadline)
        pools = pools_of(brains)
    with naming(settings.start_from or settings.imitate) if pools else nullcontext():
        search.start(pools)
    if settings.stay_near:
        method.state = method.stay_near(examples, settings.stay_near)


def _pool_of(teams: Sequence[Brain | Team], task: int | None = None) -> Pool:
    return Pool(list(teams), np.zeros((len(teams), 0)), task)


def _accepted_form(search: Search) -> Form:
    """The first form that the method starts from. Blank brains find it, before any is learnt."""
    forms: list[Form] = [
        (True, lambda brains: [_pool_of([assembled(brains)])]),
        (True, lambda brains: [_pool_of([side_by_side(brains)])]),
        (True, lambda brains: [_pool_of([each], task) for task, each in enumerate(brains)]),
        (False, lambda brains: [_pool_of(brains[:1])]),
        (False, lambda brains: [_pool_of([_with_preference(brains[0])])]),
    ]
    blank, refusals = [linkless(search.game.interface)] * len(search.game.tasks), []
    for apart, pools_of in forms:
        try:
            search.start(pools_of(blank))
            return apart, pools_of
        except ModewrightError as refusal:
            refusals.append(refusal)
    with naming("--imitate"):
        raise refusals[0]


def _with_preference(brain: Brain) -> Brain:
    modes = tuple(mode._replace(preference=brain.neuron_count) for mode in brain.modes)
    return replace(brain, neuron_count=brain.neuron_count + 1, modes=modes)


def _pools_of_roles(path: Path, game: GameSpec) -> list[Pool]:
    """Self-play starts from one team for each task, so only the best are carried over."""
    pools = [_pool_of([load_brain(path)])] if path.is_file() else Run(path).stored_pools
    roles, pools = role_games(game), [_pool_of(pool.brains[:1], pool.task) for pool in pools]

    def fitted(brain: Brain) -> Brain:
        name = brain.interface.role or next(iter(roles))
        if name not in roles or (len(roles) > 1 and not brain.interface.role):
            raise ModewrightError("its brains have other roles than this game.")
        _require_overlap(brain.interface, roles[name].interface, brain.is_told_task)
        changes = _changes(brain.interface, roles[name], (), {})
        log.info("\n  ".join([f"Starting the {name} from {path.name}:", *changes]))
        return transferred(brain, roles[name].interface, ())

    with naming(path):
        return [pool.mapped(lambda t: team_of([*map(fitted, members_of(t))])) for pool in pools]


def _earlier_pools(path: Path, game: GameSpec, mixed: bool, adds_links: bool) -> list[Pool]:
    """Logs what was kept. Scores are not: they may be another game's."""
    if path.is_file():
        team = load_brain(path)
        pools, scores, rules = [_pool_of([team])], list(team.origin.scores), team.origin.rules
    else:
        run = Run(path)
        pools, scores, rules = _pools_of(run, game), run.scoreboard.names, run.manifest.rules or {}
    brains = [brain for pool in pools for brain in pool.members]
    if len({brain.interface.role for brain in brains}) > 1:
        raise ModewrightError(f"{path} has several roles. Start from one: see `pick --role`.")
    sensors = {sensor.name: sensor for brain in brains for sensor in brain.interface.sensors}
    old, now = replace(brains[0].interface, sensors=tuple(sensors.values())), game.interface
    with naming(path):
        _require_overlap(old, now, brains[0].is_told_task)
    log.info("\n  ".join([f"Starting from {path.name}:", *_changes(old, game, scores, rules)]))
    # A saved brain has lost the links that did nothing, and which may matter now.
    new = [name for name in now.sensor_names if path.is_file() or name not in sensors]
    new *= not adds_links

    def fitted(team: Brain | Team) -> Brain | Team:
        members = members_of(team)
        count = game.team_size if mixed and len(members) > 1 else 1
        return team_of([transferred(members[i % len(members)], now, new) for i in range(count)])

    return [pool.mapped(fitted) for pool in pools]


def _pools_of(run: Run, game: GameSpec) -> list[Pool]:
    pools, tasks = run.stored_pools, run.manifest.tasks
    if pools[0].task is None:
        return pools
    if not set(tasks) & set(game.tasks):
        raise ModewrightError(f"{run.path}: its brains are specialists in {', '.join(tasks)}.")
    if game.task_changes:
        choices = combinations(pools, run.scoreboard)
        rows = best_first(run.scoreboard, choices.scores)[: len(pools[0].brains)]
        return [_pool_of([choices[row] for row in rows])]
    return [
        replace(pools[tasks.index(name) if name in tasks else 0], task=task)
        for task, name in zip(game.trial_tasks if len(game.tasks) > 1 else [None], game.tasks)
    ]


def _require_overlap(old: Interface, now: Interface, is_told_task: bool) -> None:
    read = set(old.sensor_names) - {now.sensor_names[0]}
    for kind, is_kept in {
        "actions": any(at is not None for action in now.actions for at in matches(old, action)),
        "sensors": not read or read & set(now.sensor_names),
        "tasks": not is_told_task or len(old.tasks) < 2 or set(old.tasks) & set(now.tasks),
    }.items():
        if not is_kept:
            raise ModewrightError(f"none of its {kind} is in this game. They are matched by name.")


def _changes(
    old: Interface, game: GameSpec, scores: Sequence[str], rules: Mapping[str, Any]
) -> Iterator[str]:
    now = game.interface
    sensors = [name for name in old.sensor_names if name != now.sensor_names[0]]
    yield _line("sensors", sensors, now.sensor_names[1:], "not read yet")
    kept = [a.name for a in now.actions if any(at is not None for at in matches(old, a))]
    was = [
        name + " as it was" * (name in now.action_names and name not in kept)
        for name in old.action_names
    ]
    yield _line("actions", was, now.action_names, "at the middle or the first choice")
    for action in (each for each in now.actions if each.name in kept):
        before = old.actions[old.action_names.index(action.name)]
        is_stretched = (before.low, before.high) != (action.low, action.high)
        if isinstance(action, Continuous) and is_stretched:
            yield f"{action.name}: stretched to its new range, {action.low:g} to {action.high:g}"
        if isinstance(action, Discrete) and isinstance(before, Discrete):
            ours, theirs = set(action.choices), set(before.choices)
            if ours & theirs and ours != theirs:
                yield _line(
                    f"choices of {action.name}", before.choices, action.choices, "not taken yet"
                )
    if old.tasks and old.tasks != now.tasks:
        yield _line("tasks", old.tasks, now.tasks, f"played like {old.tasks[0]}")
    if scores and set(scores) != set(game.scoreboard.names):
        yield _line("scores", scores, game.scoreboard.names, "measured from now on")
    if old.limits != now.limits:
        yield f"limits: now {listed(now.limits._asdict())}; before, {listed(old.limits._asdict())}"
    values = game.rule_values
    if changed := [name for name in values if rules.get(name, values[name]) != values[name]]:
        yield f"rules: now {listed(values, changed)}; before, {listed(rules, changed)}"


def _line(kind: str, old: Collection[str], now: Collection[str], treatment: str) -> str:
    new, gone = [n for n in now if n not in old], [n for n in old if n not in now]
    parts = [f"kept {len(now) - len(new)}" if new or gone else f"kept all {len(now)}"]
    parts += [f"new and {treatment}: {first_few(new, _MOST_NAMES)}"] * bool(new)
    parts += [f"dropped: {first_few(gone, _MOST_NAMES)}"] * bool(gone)
    return f"{kind}: {'; '.join(parts)}"
