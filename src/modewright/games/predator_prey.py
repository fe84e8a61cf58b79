"""Predator/Prey (Schrum and Miikkulainen, 2012): hunt the enemy, or run from it."""

from collections.abc import Iterator

import numpy as np

from modewright.contract import (
    Actions,
    Game,
    Maximise,
    Minimise,
    Rules,
    Shape,
    State,
    Status,
    any_of,
    lanes,
    where,
)
from modewright.games import arena, enemy
from modewright.games.player import injury, player
from modewright.games.scene import draw_arena, draw_fence
from modewright.games.sensors import TEAM_SENSORS, sense_team

PREDATOR, PREY = range(2)


def step(state: State, rules: Rules, actions: Actions) -> None:
    hunting = state.task == PREDATOR
    thrust, turn = enemy.chase_or_flee(state, rules, hunting)
    reach = where(hunting, rules.body_radius + rules.body_radius, enemy.ZERO)
    arena.strike_enemy(state, rules, lanes(state.x), lanes(state.y), reach)
    arena.move_enemy(state, rules, thrust, turn)
    arena.strike_npcs(state, rules, arena.touching_enemy(state, rules) & (not hunting))
    arena.move_npcs(state, rules, actions)
    state.done = arena.is_over(state, rules) or (hunting and not is_surrounded(state, rules))
    if state.enemy.health <= 0 and not state.done:
        arena.spawn_in_ring(state, rules)


def is_surrounded(state: State, rules: Rules) -> bool:
    """Whether the enemy is strictly inside the NPCs' bounding box, grown by the margin."""
    dx, dy = lanes(state.x) - state.enemy.x, lanes(state.y) - state.enemy.y
    margin = rules.escape_margin
    return any_of(dx < margin) & any_of(dx > -margin) & any_of(dy < margin) & any_of(dy > -margin)


def draw(state: State, rules: Rules) -> Iterator[Shape]:
    if state.task == PREDATOR:
        yield from draw_fence(state, rules.escape_margin)
    yield from draw_arena(state, rules)


def status(state: State, rules: Rules) -> Status:
    if state.task == PREY:
        goal = "You hunt them. To win, knock them all out by touch before time runs out."
        left = int(state.alive.sum())
        ending = f"Time ran out, and {left} got away." if left else "You caught them all."
        return Status(goal, ending if state.done else "", won=not left)
    goal = "They hunt you, and their touch hurts. To win, get out of the blue box around them."
    if not state.done:
        return Status(goal, injury(state, "a predator's touch"))
    escaped = bool(state.clock < rules.steps) or not is_surrounded(state, rules)
    ending = "You got out of the box" if escaped else "They kept you in until time ran out"
    return Status(goal, f"{ending}, and you took {state.damage_dealt:g} damage.", escaped)


GAME = Game(
    name="predator-prey",
    version=1,
    about="As predators, hit the enemy and keep it surrounded; as prey, keep away from it. "
    + arena.ABOUT,
    tasks=("predator", "prey"),
    team="team_size",
    sensors=TEAM_SENSORS,
    actions=arena.ACTIONS,
    objectives=(
        Maximise("predator.damage_dealt", "the team's total", worst=0, best=600),
        Minimise("prey.damage_received", "mean over the team", worst=50, best=0),
        Maximise("prey.time_alive", "steps; mean over the team", worst=0, best=600),
    ),
    rules={
        **arena.shared_rules(team_size=4, steps=600, enemy_health=50),
        **arena.RING_RULES,
        "escape_margin": arena.length_rule(20, "how far outside the NPCs' box the enemy is free"),
    },
    settings=arena.TWO_TASK_SETTINGS,
    varied=enemy.VARIED_RING,
    unseen=enemy.UNSEEN,
    player=player(status),
    state=arena.STATE,
    precision=np.float32,
    bounds_checks=False,
    start=arena.start_in_ring,
    sense=sense_team,
    step=step,
    score=arena.score,
    draw=draw,
)
