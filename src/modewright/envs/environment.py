"""One or more outside environments as a game: each is a task, and its rewards the objectives."""

import logging
import math
import re
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from typing import Any, NamedTuple, Self

import numpy as np
import tomli_w

from modewright.brain.interface import Discrete
from modewright.contract.objectives import Maximise
from modewright.contract.parts import Rule
from modewright.core import limits
from modewright.core.errors import ModewrightError, quoted
from modewright.core.files import naming
from modewright.envs.calibration import (
    USUAL_STEPS,
    Calibration,
    OutOfTime,
    Timer,
    calibrate,
    more_scores,
    scaled_sensors,
)
from modewright.envs.codec import reset_results, step_results
from modewright.envs.factory import (
    ACTION_REACH,
    CALIBRATION_STEPS,
    OBEY_MASKS,
    ROLES,
    SIDES,
    STEP_LIMIT,
    Factory,
    blaming,
    warn_once,
)
from modewright.envs.generators import global_states, seed_spaces, seeded_globals
from modewright.envs.masks import LateMask, has_choices, legal_sample, mask_of
from modewright.envs.roles import with_roles
from modewright.envs.spaces import OBSERVATION, AgentSpaces, is_bounded, map_agents, unusable_parts
from modewright.envs.worlds import EnvGame

log = logging.getLogger("modewright")

_OWN_RULES = {
    STEP_LIMIT: Rule(1000, "steps after which a trial is ended", 1, limits.TRIAL_STEPS),
    ACTION_REACH: Rule(1.0, "how far an action goes where its space has no bound", 1e-12),
    CALIBRATION_STEPS: Rule(USUAL_STEPS, "random steps that scale sensors", 1, limits.TRIAL_STEPS),
    OBEY_MASKS: Rule(True, "take only the choices that an action mask allows"),
}
# A default run is at most this many steps of single agents, unless that leaves too few trials.
_RUN_STEPS, _LEAST_BUDGET, _MOST_BUDGET = 5_000_000, 2000, 20_000
# Games in turns are short, and each tells little.
_MOST_BUDGET_IN_TURNS = 50_000
# A calibration that needs more than this share of a time limit, and more than a second, gives way
# to one of so few steps.
_CALIBRATION_SHARE, _FEW_STEPS = 0.2, 20


class Environment(EnvGame):
    """Build it with `describe`. Its rules are the constructor's arguments that have been set."""

    def warn_if_cut_short(self, task: int, steps: int) -> None:
        if task in self.tasks_without_a_limit and steps >= self.step_limits[task]:
            warn_once(
                f"{self.factories[task].task} states no step limit, and was still going after "
                f"{steps:,} steps. Trials are cut there, and any later reward is lost. "
                f"rules.{STEP_LIMIT} changes that."
            )

    def with_rules(self, values: Mapping[str, Any]) -> Self:
        rules = self.rule_values | dict(values)
        if repr(rules) == repr(self.rule_values):
            return self
        # Any argument may change the spaces, the agents or the scales.
        game = describe(self.factories, rules, self.source)
        return replace(game, version=self.version)  # type: ignore[return-value]


class _Facts(NamedTuple):
    spaces: AgentSpaces
    reward_shape: tuple[int, ...]
    declared_steps: int | None
    keeps_physics: bool
    has_masks: bool
    has_turns: bool


def describe(
    factories: Sequence[Factory],
    values: Mapping[str, Any],
    source: str,
    deadline: float | None = None,
) -> Environment:
    """The game depends on the environments and on its rules alone, to which this may add."""
    try:
        return _described(factories, values, source, deadline)
    except LateMask:
        log.info("Setting rules.%s=true, since masks begin within a trial.", OBEY_MASKS)
        return _described(factories, {**values, OBEY_MASKS: True}, source, deadline)


def _described(
    factories: Sequence[Factory], values: Mapping[str, Any], source: str, deadline: float | None
) -> Environment:
    limits.require_within("tasks", len(factories), limits.TASKS)
    rules = {name: _rule(name, value) for name, value in values.items()}
    values = {name: rule.value for name, rule in rules.items()}
    name = re.sub(r"[^\w.+-]", "-", "+".join(factory.task for factory in factories))
    log.info("Starting %s, and calibrating its sensors on random play...", name)
    with seeded_globals(0):
        facts = [_inspect(factory, values) for factory in factories]
        with naming(name):
            draft = _draft(name, factories, facts, rules, source)
        draft, calibrations = _calibrated_in_time(draft, deadline)
    for task, (factory, fact, found) in enumerate(zip(factories, facts, calibrations)):
        for warning in _warnings(fact, found, rules):
            warn_once(f"{factory.task} {warning}")
        draft.warn_if_cut_short(task, found.longest_trial)

    def play_more() -> Any:
        with seeded_globals(0), closing(draft.open()) as world:
            return more_scores(world, _own_value(draft.rules, CALIBRATION_STEPS))

    sensors, scores = scaled_sensors(draft.mapping, calibrations), [c.scores for c in calibrations]
    with naming(name):
        game = with_roles(replace(draft, sensors=sensors, random_scores=scores), play_more)
    return replace(game, settings=_settings(game, facts, calibrations))


def _calibrated_in_time(
    game: Environment, deadline: float | None
) -> tuple[Environment, list[Calibration]]:
    if deadline is not None and CALIBRATION_STEPS not in game.rules:
        try:
            seconds = max(1.0, (deadline - time.monotonic()) * _CALIBRATION_SHARE)
            return _calibrated(game, Timer(seconds))
        except OutOfTime:
            log.info("Setting rules.%s=%d, to keep the time limit.", CALIBRATION_STEPS, _FEW_STEPS)
            shorter = {CALIBRATION_STEPS: _rule(CALIBRATION_STEPS, _FEW_STEPS)}
            game = replace(game, rules={**game.rules, **shorter})
    return _calibrated(game, Timer(math.inf))


def _calibrated(game: Environment, timer: Timer) -> tuple[Environment, list[Calibration]]:
    """The game with the remedies that it needs to be repeatable, and each task's calibration."""

    def calibrate_tasks(game: Environment) -> list[Calibration]:
        steps = _own_value(game.rules, CALIBRATION_STEPS)
        with closing(game.open()) as world:
            return [calibrate(world, task, steps, timer) for task in game.trial_tasks]

    untouched = global_states()
    calibrations = calibrate_tasks(game)
    if global_states() != untouched:
        game = replace(game, uses_globals=True)
        calibrations = calibrate_tasks(game)
    if not all(found.follows_seed for found in calibrations):
        remade = replace(game, is_remade=True)
        again = calibrate_tasks(remade)
        if all(found.follows_seed for found in again):
            return remade, again
    return game, calibrations


def _own_value(rules: Mapping[str, Rule], name: str) -> Any:
    return rules.get(name, _OWN_RULES[name]).value


def _rule(name: str, value: Any) -> Rule:
    if name in _OWN_RULES:
        return _OWN_RULES[name].set_to(name, value)
    try:
        tomli_w.dumps({name: value})
    except TypeError:
        raise ModewrightError(
            f"rules.{name}: should be a value that TOML can hold, since a run records it; got "
            f"{quoted(value)}. Pass other arguments inside a factory."
        ) from None
    about = {ROLES: "each role's agents; false for one brain", SIDES: "each side's agents or roles"}
    return Rule(value, about.get(name, "an argument of the environment's constructor"))


def _inspect(factory: Factory, rules: Mapping[str, Any]) -> _Facts:
    env = factory.make(rules)
    with ExitStack() as stack, blaming(f"{factory.task} could not be started"):
        stack.callback(factory.close, env)
        physics = _physics_of(env)
        seed_spaces(env)
        observation, info = reset_results(env.reset(seed=0))
        masks: list[Any] = []

        def mask(space: Any, *places: Any) -> Any:
            is_read = rules.get(OBEY_MASKS, True) and has_choices(space)
            masks.append(mask_of(*places) if is_read else None)
            return masks[-1]

        if factory.is_parallel:
            spaces = {
                a: (env.observation_space(a), env.action_space(a)) for a in env.possible_agents
            }
            actions = {}
            for agent in env.agents:
                space, own = spaces[agent][1], (observation[agent], (info or {}).get(agent))
                actions[agent] = legal_sample(space, mask(space, None, *own))
            observation, by_agent, *_, info = step_results(env.step(actions))
            rewards = list(by_agent.values())
            for agent in env.agents:
                mask(spaces[agent][1], None, observation.get(agent), (info or {}).get(agent))
        else:
            spaces = {"agent": (env.observation_space, space := env.action_space)}
            action = legal_sample(space, mask(space, env, observation, info))
            observation, *rewards, _, _, info = step_results(env.step(action))
            mask(space, None, observation, info)
        # A real reward, since a wrapper may have changed it and left `reward_space` as it was.
        shapes = {(np.size(reward),) if np.ndim(reward) else () for reward in rewards}
        if len(shapes) != 1:
            raise ModewrightError(
                f"{factory.task}: every agent's reward must have the same length."
            )
        keeps_physics = any(each in physics for each in _physics_of(env))
        has_masks = rules.get(OBEY_MASKS) or any(each is not None for each in masks)
        steps, has_turns = factory.declared_steps(env), hasattr(env, "has_turns")
        return _Facts(spaces, shapes.pop(), steps, keeps_physics, has_masks, has_turns)


def _physics_of(env: Any) -> list[Any]:
    """Its Box2D worlds. One that outlives a reset changes some later trials, too few to notice."""
    return [each for each in vars(env.unwrapped).values() if type(each).__name__ == "b2World"]


def _draft(
    name: str,
    factories: Sequence[Factory],
    facts: Sequence[_Facts],
    rules: Mapping[str, Rule],
    source: str,
) -> Environment:
    """The game before its calibration: with unscaled sensors, and no settings."""
    tasks = [factory.task for factory in factories] if len(factories) > 1 else ["main"]
    spaces = {task: fact.spaces for task, fact in zip(tasks, facts)}
    mapping = map_agents(spaces, _own_value(rules, ACTION_REACH))
    objectives = [
        Maximise(f"{task}.{score}" if len(tasks) > 1 else score, "summed over the trial")
        for task, fact in zip(tasks, facts)
        for score in ("_".join(["reward", *map(str, at)]) for at in np.ndindex(fact.reward_shape))
    ]
    step_limits = [
        min(fact.declared_steps, limits.TRIAL_STEPS)
        if fact.declared_steps and STEP_LIMIT not in rules
        else _own_value(rules, STEP_LIMIT)
        for fact in facts
    ]
    masked = any(fact.has_masks for fact in facts)
    library = "PettingZoo" if factories[0].is_parallel else "Gymnasium"
    return Environment(
        name=name,
        about=f"From {library}; a trial has at most {max(step_limits):,} steps. "
        "Any argument of the constructor is a rule.",
        sensors=[sensor.name for sensor in mapping.sensors],
        actions=[
            replace(a, masked=masked) if isinstance(a, Discrete) else a for a in mapping.actions
        ],
        objectives=objectives,
        tasks=tasks,
        team=max(map(len, mapping.agents)),
        rules=rules,
        source=source,
        factories=factories,
        mapping=mapping,
        step_limits=step_limits,
        tasks_without_a_limit=[
            task
            for task, fact in enumerate(facts)
            if not (fact.declared_steps or STEP_LIMIT in rules)
        ],
        reward_shapes=[fact.reward_shape for fact in facts],
        is_remade=any(fact.keeps_physics for fact in facts),
    )


def _settings(
    game: Environment, facts: Sequence[_Facts], calibrations: Sequence[Calibration]
) -> dict[str, Any]:
    steps = [
        # Skilled play may last longer than random play did.
        (cap if fact.declared_steps else min(cap, 10 * found.longest_trial)) * len(fact.spaces)
        for cap, fact, found in zip(game.step_limits, facts, calibrations)
    ]
    most = _MOST_BUDGET
    if game.roles:
        acting, most = (1, _MOST_BUDGET_IN_TURNS) if facts[0].has_turns else (game.team_size, most)
        # Against an opponent that learns too, skilled play need not last longer.
        steps = [2 * found.longest_trial * acting for found in calibrations]
    trials = round(_RUN_STEPS * len(steps) / max(1, sum(steps)), -2)
    settings = {"budget": int(min(max(trials, _LEAST_BUDGET), most))}
    settings["budget"] *= max(1, len(game.groups))
    # Where the seed changes nothing, a second trial only repeats the first.
    return settings | ({"trials": 1} if all(found.ignores_seed for found in calibrations) else {})


def _warnings(facts: _Facts, found: Calibration, rules: Mapping[str, Rule]) -> Iterator[str]:
    for observation_space, _ in facts.spaces.values():
        for fault in unusable_parts(observation_space, OBSERVATION):
            yield f"has a part that is left out: {fault}."
    if not found.follows_seed:
        yield "does not play the same from the same seed, so runs on it cannot be repeated."
    if ACTION_REACH not in rules and not all(is_bounded(a) for _, a in facts.spaces.values()):
        reach = _own_value(rules, ACTION_REACH)
        yield f"has an unbounded action, limited to {reach:g}. rules.{ACTION_REACH} changes that."
