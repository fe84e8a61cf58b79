"""The enemy's two scripts, and the rules that make it less predictable."""

from math import pi
from typing import Any

import numpy as np

from modewright.contract import (
    Numbers,
    Rule,
    Rules,
    State,
    any_of,
    direction,
    distance,
    first,
    lanes,
    least,
    random,
    random_below,
    random_between,
    relative_position,
    where,
)

# Typed, because a bare literal would widen 32-bit arithmetic to 64.
ZERO, HALF, ONE, PI = np.float32(0), np.float32(0.5), np.float32(1), np.float32(pi)
FAR = np.float32(1e30)

_DELAY_SLOTS = 32

RULES = {
    "chase_view": Rule(pi / 2, "Chase prefers NPCs whose bearing is less than this", 0, pi),
    "enemy_speed": Rule(1.0, "the enemy's speed, as a share of an NPC's", 0, 100),
    "enemy_speed_spread": Rule(0.0, "each spawn's share differs from that by up to this", 0, 100),
    "enemy_delay": Rule(0, "each spawn reacts up to this many steps late", 0, _DELAY_SLOTS - 1),
    "enemy_wander": Rule(0.0, "chance in each step that the enemy starts to move at random", 0, 1),
    "enemy_wander_steps": Rule(10, "steps that a random move lasts", 0, 100_000),
}

FLEE_RULES = {
    "flee_behind": Rule(3 * pi / 4, "least bearing at which a gap is behind the enemy", 0, pi),
    "flee_loyalty": Rule(1.0, "width added to a gap near the remembered target", 0, 1e6),
    "flee_loyalty_range": Rule(10.0, "how near that gap's midpoint must be", 0, 1e6),
    "flee_sidestep_angle": Rule(pi / 4, "a gap seen at less than this is passed squarely", 0, pi),
    "flee_sidestep": Rule(100.0, "how far beyond such a gap the target moves", 0, 1e6),
    "flee_dodge_angle": Rule(pi / 2, "the nearest NPC's bearing that forces a right turn", 0, pi),
    "enemy_other_script": Rule(0.0, "chance that a spawn swaps Chase and Flee", 0, 1),
}

# The mix that `--varied` trains on.
VARIED = {"start_scatter": 15.0, "enemy_speed_spread": 0.15, "enemy_delay": 3, "enemy_wander": 0.01}
VARIED_RING = {**VARIED, "enemy_other_script": 0.1}

# What `--stress` tries. Each lies outside the mix, so that no team has trained on it.
_STEADY = dict.fromkeys(VARIED, 0)
UNSEEN: dict[str, dict[str, float]] = {
    "scattered": {**_STEADY, "start_scatter": 20.0},
    "slower": {**_STEADY, "enemy_speed": 0.8},
    "faster": {**_STEADY, "enemy_speed": 1.2},
    "late": {**_STEADY, "enemy_delay": 6},
    "wandering": {**_STEADY, "enemy_wander": 0.03},
    "erratic": {
        "start_scatter": 20.0,
        "enemy_speed_spread": 0.2,
        "enemy_delay": 5,
        "enemy_wander": 0.02,
        "enemy_wander_steps": 6,
    },
}

STATE: dict[str, Any] = {
    "x": float,
    "y": float,
    "heading": float,
    "cos": float,
    "sin": float,
    "health": float,
    "knockback": int,
    "age": int,
    "target_x": float,
    "target_y": float,
    "behind_cos": float,
    "behind_sin": float,
    "sidestep_cos": float,
    "sidestep_sin": float,
    "pace": float,
    "swapped": bool,
    "delay": int,
    "late_thrust": (float, _DELAY_SLOTS),
    "late_turn": (float, _DELAY_SLOTS),
    "wandering": int,
    "wander_thrust": float,
    "wander_turn": float,
}


def spawn(state: State, rules: Rules) -> None:
    enemy = state.enemy
    enemy.x = enemy.y = 0
    enemy.heading = random_between(state, -pi, pi)
    enemy.cos, enemy.sin = direction(enemy.heading)
    enemy.health = rules.enemy_health
    enemy.knockback = enemy.age = enemy.wandering = 0
    enemy.target_x = enemy.target_y = 1e15
    enemy.pace, enemy.delay = rules.enemy_speed, 0
    if rules.enemy_speed_spread > 0:
        enemy.pace += random_between(state, -rules.enemy_speed_spread, rules.enemy_speed_spread)
    if rules.enemy_delay > 0:
        enemy.delay = random_below(state, rules.enemy_delay + 1)


def prepare_to_flee(state: State, rules: Rules) -> None:
    enemy = state.enemy
    enemy.behind_cos, enemy.behind_sin = direction(rules.flee_behind)
    enemy.sidestep_cos, enemy.sidestep_sin = direction(rules.flee_sidestep_angle)


def chase_or_flee(state: State, rules: Rules, threatened: bool) -> tuple[Numbers, Numbers]:
    """The enemy's thrust and turn."""
    enemy = state.enemy
    if enemy.age == 0 and rules.enemy_other_script > 0:
        enemy.swapped = random(state) < rules.enemy_other_script
    if threatened != enemy.swapped:
        return carried_out(state, rules, -ONE, flee_turn(state, rules))
    return carried_out(state, rules, ONE, chase_turn(state, rules))


def carried_out(
    state: State, rules: Rules, thrust: Numbers, turn: Numbers
) -> tuple[Numbers, Numbers]:
    """What the enemy really does when its script has chosen this."""
    enemy = state.enemy
    age = enemy.age
    enemy.age += 1
    if state.played:
        return state.controls.thrust, state.controls.turn
    if enemy.delay > 0:
        enemy.late_thrust[age % _DELAY_SLOTS], enemy.late_turn[age % _DELAY_SLOTS] = thrust, turn
        then = (age - enemy.delay) % _DELAY_SLOTS
        thrust = where(age < enemy.delay, ZERO, enemy.late_thrust[then])
        turn = where(age < enemy.delay, ZERO, enemy.late_turn[then])
    if rules.enemy_wander > 0:
        if enemy.wandering == 0 and random(state) < rules.enemy_wander:
            enemy.wandering = rules.enemy_wander_steps
            enemy.wander_thrust = random_between(state, -1, 1)
            enemy.wander_turn = random_between(state, -1, 1)
        if enemy.wandering > 0:
            enemy.wandering -= 1
            return enemy.wander_thrust, enemy.wander_turn
    return thrust, turn


def nearest_npc(state: State) -> int:
    distance_squared = lanes(state.distance_squared)
    return first(distance_squared == least(distance_squared))


def in_view(state: State, rules: Rules) -> Numbers:
    return (abs(lanes(state.bearing)) < rules.chase_view) & (lanes(state.health) > 0)


def chase_turn(state: State, rules: Rules) -> Numbers:
    """Towards the nearest NPC in view, or else the farthest of all."""
    distance_squared = lanes(state.distance_squared)
    seen = in_view(state, rules)
    by_nearness = where(seen, distance_squared, FAR)
    by_farness = where(distance_squared < FAR, -distance_squared, FAR)
    rank = where(any_of(seen), by_nearness, by_farness)
    return _sign(state.bearing[first(rank == least(rank))])


def flee_turn(state: State, rules: Rules) -> Numbers:
    """The turn that steers the enemy's tail at the widest gap behind it."""
    enemy = state.enemy
    x, y = lanes(state.x), lanes(state.y)
    next_x, next_y, has_next = _next_clockwise(state)
    middle_x, middle_y = (x + next_x) * HALF, (y + next_y) * HALF
    ahead, right = relative_position(enemy.cos, enemy.sin, middle_x - enemy.x, middle_y - enemy.y)
    behind = has_next & (abs(right) * enemy.behind_cos >= ahead * enemy.behind_sin)
    turn = ZERO
    if any_of(behind):
        drift_x, drift_y = middle_x - enemy.target_x, middle_y - enemy.target_y
        loyal = (
            drift_x * drift_x + drift_y * drift_y
            < rules.flee_loyalty_range * rules.flee_loyalty_range
        )
        width = distance(next_x - x, next_y - y) + where(loyal, rules.flee_loyalty, ZERO)
        rank = where(behind, -width, FAR)
        widest = lanes(state.slot) == first(rank == least(rank))
        target_x, target_y = _target_in_gap(state, rules, x, y, next_x, next_y)
        enemy.target_x = least(where(widest, target_x, FAR))
        enemy.target_y = least(where(widest, target_y, FAR))
        dx, dy = enemy.target_x - enemy.x, enemy.target_y - enemy.y
        turn = _sign(-relative_position(enemy.cos, enemy.sin, dx, dy)[1])
    return where(state.bearing[nearest_npc(state)] >= rules.flee_dodge_angle, ONE, turn)


def _next_clockwise(state: State) -> tuple[Numbers, Numbers, Numbers]:
    """For each living NPC, the place of the next one round the enemy, and whether there is one."""
    bearings, slots = lanes(state.bearing), lanes(state.slot)
    next_x, next_y = lanes(state.x), lanes(state.y)
    narrowest = slots * ZERO + FAR
    for other in range(len(state.x)):
        if state.health[other] <= 0:
            continue
        sweep = state.bearing[other] - bearings
        wraps = (sweep < 0) | ((sweep == 0) & (slots > other))
        sweep = where(wraps, sweep + (PI + PI), sweep)
        nearer = (sweep < narrowest) & (slots != other)
        narrowest = where(nearer, sweep, narrowest)
        next_x = where(nearer, state.x[other], next_x)
        next_y = where(nearer, state.y[other], next_y)
    return next_x, next_y, (narrowest < FAR) & (lanes(state.health) > 0)


def _target_in_gap(
    state: State, rules: Rules, x0: Numbers, y0: Numbers, x1: Numbers, y1: Numbers
) -> tuple[Numbers, Numbers]:
    """The gap's midpoint, or a point beyond it if the way there grazes the nearer NPC."""
    middle_x, middle_y = (x0 + x1) * HALF, (y0 + y1) * HALF
    width = distance(x1 - x0, y1 - y0)
    safe_width = where(width > 0, width, ONE)
    cos, sin = (x1 - x0) / safe_width, (y1 - y0) / safe_width
    along, across = relative_position(cos, sin, state.enemy.x - middle_x, state.enemy.y - middle_y)
    grazes = abs(across) * state.enemy.sidestep_cos < abs(along) * state.enemy.sidestep_sin
    away = where(grazes, where(across > 0, -rules.flee_sidestep, rules.flee_sidestep), ZERO)
    return middle_x - sin * away, middle_y + cos * away


def _sign(angle: Numbers) -> Numbers:
    return where(angle > 0, ONE, where(angle < 0, -ONE, ZERO))
