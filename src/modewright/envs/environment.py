"""One or more outside environments as a game: each is a task, and its rewards the objectives."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
import tomli_w

from modewright.contract.game import GameSpec
from modewright.contract.objectives import Maximise
from modewright.contract.rules import Rule
from modewright.core import limits
from modewright.core.errors import ModewrightError, quoted
from modewright.core.files import naming
from modewright.envs.generators import global_states, seeded_globals
from modewright.envs.makers import ACTION_REACH, STEP_CAP, Maker, blaming, warn_once
from modewright.envs.seats import Seating, seat_agents
from modewright.envs.spaces import is_bounded
from modewright.envs.survey import Survey, scaled_sensors, survey
from modewright.envs.worlds import GymnasiumWorld, OutsideWorld, PettingZooWorld

_OWN_RULES = {
    STEP_CAP: Rule(1000, "steps after which a trial is ended", 1, limits.TRIAL_STEPS),
    ACTION_REACH: Rule(1.0, "how far an action goes where its space has no bound", 1e-12),
}
# A default run is at most this many steps of single agents, unless that leaves too few trials.
_RUN_STEPS, _LEAST_BUDGET, _MOST_BUDGET = 5_000_000, 2000, 20_000


@dataclass(frozen=True, kw_only=True, eq=False)
class Environment(GameSpec):
    """Build it with `describe`. Its rules are the constructor's arguments that have been set."""

    makers: Sequence[Maker]
    seating: Seating
    step_caps: Sequence[int]
    reward_widths: Sequence[int]  # by task; 0 for a reward that is a plain number
    # Remedies for environments that would not play the same from the same seed.
    uses_globals: bool = False  # each trial seeds the global generators
    is_remade: bool = False  # each trial gets a new environment, since `reset` leaves state behind

    def open(self) -> OutsideWorld:
        return (PettingZooWorld if self.makers[0].is_parallel else GymnasiumWorld)(self)

    def with_rules(self, values: Mapping[str, Any]) -> Self:
        rules = self.rule_values | dict(values)
        if repr(rules) == repr(self.rule_values):
            return self
        # Any argument may change the spaces, the agents or the scales.
        return describe(self.makers, rules, self.source)  # type: ignore[return-value]

    @cached_property
    def reward_fields(self) -> list[list[int]]:
        """For each task, the field of the scoreboard that each part of its reward goes to."""
        board = self.scoreboard
        return [board.column_fields[board.columns_of(task)].tolist() for task in self.trial_tasks]


class _Facts(NamedTuple):
    spaces: dict[Any, tuple[Any, Any]]  # each agent's observations and actions
    reward_width: int
    declared_steps: int | None
    keeps_physics: bool


def describe(makers: Sequence[Maker], values: Mapping[str, Any], source: str) -> Environment:
    limits.require_within("tasks", len(makers), limits.TASKS)
    rules = {name: _rule(name, value) for name, value in values.items()}
    values = {name: rule.value for name, rule in rules.items()}
    name = re.sub(r"[^\w.+-]", "-", "+".join(maker.task for maker in makers))
    with seeded_globals(0):
        facts = [_inspect(maker, values) for maker in makers]
        with naming(name):
            draft = _draft(name, makers, facts, rules, source)
        draft, surveys = _made_repeatable(draft)
    for maker, fact, found in zip(makers, facts, surveys):
        for doubt in _doubts(fact, found, values):
            warn_once(f"{maker.task} {doubt}")
    return replace(
        draft,
        sensors=scaled_sensors(draft.seating, surveys),
        settings=_settings(draft, facts, surveys),
    )


def _made_repeatable(game: Environment) -> tuple[Environment, list[Survey]]:
    """The game with the remedies that it needs, and its surveys."""
    untouched = global_states()
    surveys = _survey_all(game)
    if global_states() != untouched:
        game = replace(game, uses_globals=True)
        surveys = _survey_all(game)
    if not all(found.follows_seed for found in surveys):
        remade = replace(game, is_remade=True)
        again = _survey_all(remade)
        if all(found.follows_seed for found in again):
            return remade, again
    return game, surveys


def _survey_all(game: Environment) -> list[Survey]:
    with closing(game.open()) as world:
        return [survey(world, task) for task in game.trial_tasks]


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
    return Rule(value, "an argument of the environment's constructor")


def _inspect(maker: Maker, rules: Mapping[str, Any]) -> _Facts:
    env = maker.make(rules)
    with ExitStack() as stack, blaming(f"{maker.task} could not be started"):
        stack.callback(maker.close, env)
        physics = _physics_of(env)
        if maker.is_parallel:
            env.reset(seed=0)
            spaces = {
                a: (env.observation_space(a), env.action_space(a)) for a in env.possible_agents
            }
            rewards = list(env.step({a: _some(spaces[a][1]) for a in env.agents})[1].values())
        else:
            spaces = {"agent": (env.observation_space, env.action_space)}
            env.reset(seed=0)
            rewards = [env.step(_some(env.action_space))[1]]
        # A real reward, since a wrapper may have changed it and left `reward_space` as it was.
        widths = {np.size(reward) if np.ndim(reward) else 0 for reward in rewards}
        if len(widths) != 1:
            raise ModewrightError(f"{maker.task}: every agent's reward must have the same length.")
        keeps_physics = any(each in physics for each in _physics_of(env))
        return _Facts(spaces, widths.pop(), maker.declared_steps(env), keeps_physics)


def _physics_of(env: Any) -> list[Any]:
    """Its Box2D worlds. One that outlives a reset changes some later trials, too few to survey."""
    return [each for each in vars(env.unwrapped).values() if type(each).__name__ == "b2World"]


def _some(space: Any) -> Any:
    space.seed(0)
    return space.sample()


def _draft(
    name: str,
    makers: Sequence[Maker],
    facts: Sequence[_Facts],
    rules: Mapping[str, Rule],
    source: str,
) -> Environment:
    """The game before its survey: with unscaled sensors, and no settings."""
    tasks = [maker.task for maker in makers] if len(makers) > 1 else ["main"]
    reach = (_OWN_RULES | dict(rules))[ACTION_REACH].value
    seating = seat_agents({task: fact.spaces for task, fact in zip(tasks, facts)}, reach)
    objectives = [
        Maximise(f"{task}.{score}" if len(tasks) > 1 else score, "summed over the trial")
        for task, fact in zip(tasks, facts)
        for score in [f"reward_{part}" for part in range(fact.reward_width)] or ["reward"]
    ]
    caps = [
        rules[STEP_CAP].value
        if STEP_CAP in rules
        else min(fact.declared_steps or _OWN_RULES[STEP_CAP].value, limits.TRIAL_STEPS)
        for fact in facts
    ]
    library = "PettingZoo" if makers[0].is_parallel else "Gymnasium"
    return Environment(
        name=name,
        about=f"From {library}; a trial has at most {max(caps):,} steps. "
        "Any argument of the constructor is a rule.",
        sensors=[reading.name for reading in seating.readings],
        actions=seating.actions,
        objectives=objectives,
        tasks=tasks,
        team=max(map(len, seating.seats)),
        rules=rules,
        source=source,
        makers=makers,
        seating=seating,
        step_caps=caps,
        reward_widths=[fact.reward_width for fact in facts],
        is_remade=any(fact.keeps_physics for fact in facts),
    )


def _settings(
    game: Environment, facts: Sequence[_Facts], surveys: Sequence[Survey]
) -> dict[str, Any]:
    steps = [
        # Skilled play may last longer than random play did.
        (cap if fact.declared_steps else min(cap, 10 * found.longest_trial)) * len(fact.spaces)
        for cap, fact, found in zip(game.step_caps, facts, surveys)
    ]
    trials = round(_RUN_STEPS * len(steps) / max(1, sum(steps)), -2)
    settings = {"budget": int(min(max(trials, _LEAST_BUDGET), _MOST_BUDGET))}
    # Where the seed changes nothing, a second trial only repeats the first.
    return settings | ({"trials": 1} if all(found.ignores_seed for found in surveys) else {})


def _doubts(facts: _Facts, found: Survey, rules: Mapping[str, Any]) -> Iterator[str]:
    if not found.follows_seed:
        yield "does not play the same from the same seed, so runs on it cannot be repeated."
    if found.was_cut and not facts.declared_steps and STEP_CAP not in rules:
        steps = _OWN_RULES[STEP_CAP].value
        yield f"states no step limit, so trials end at {steps:,}. rules.{STEP_CAP} changes that."
    if ACTION_REACH not in rules and not all(is_bounded(a) for _, a in facts.spaces.values()):
        reach = _OWN_RULES[ACTION_REACH].value
        yield f"has an unbounded action, limited to {reach:g}. rules.{ACTION_REACH} changes that."
