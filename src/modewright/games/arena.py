"""The arena of all three games: an enemy and a team on an endless plane, moving and being hit.

Fields with one number per NPC are worked on as lanes, but for rare events: with a large team, lanes
are slow to compile. Everything is in 32-bit floats.
"""

from math import pi
from typing import Any

import numpy as np

from modewright.contract import (
    TEAM,
    Actions,
    Continuous,
    Numbers,
    Rule,
    Rules,
    Scores,
    State,
    angle_of,
    any_of,
    direction,
    first,
    lanes,
    least,
    maximum,
    minimum,
    random_between,
    where,
    wrap,
)
from modewright.core.limits import TEAM as LARGEST_TEAM
from modewright.core.limits import TRIAL_STEPS
from modewright.games import enemy as script
from modewright.games.enemy import FAR, ONE, ZERO

ABOUT = (
    "An endless plane: x runs east and y south. Headings are radians from east, growing clockwise, "
    "so a positive angle is a right turn; differences are wrapped to (-pi, pi]. Lengths are in "
    "units in which a body's radius is `body_radius`. One step is one fixed tick, shown at 30 a "
    "second. Memory is cleared at the start and whenever the enemy respawns."
)

ACTIONS = (
    Continuous("thrust", "after turning, move `thrust * speed` along the heading; -1 is backwards"),
    Continuous("turn", "turn by `turn * turn_rate` radians; -1 is left and 1 is right"),
)


def length_rule(value: float, about: str) -> Rule:
    return Rule(float(value), about, 0, 1e6)


def shared_rules(team_size: int, steps: int, enemy_health: float) -> dict[str, Rule]:
    return {
        "team_size": Rule(team_size, "NPCs in a team", 1, LARGEST_TEAM),
        "steps": Rule(steps, "steps in a trial", 1, TRIAL_STEPS),
        "body_radius": length_rule(
            10, "bodies touch when their centres are closer than twice this"
        ),
        "speed": length_rule(2, "distance moved in a step at full thrust"),
        "turn_rate": Rule(pi / 12, "radians turned in a step at full turn", 0, pi),
        "health": Rule(50.0, "an NPC's health at the start", 1e-3, 1e6),
        "enemy_health": Rule(float(enemy_health), "the enemy's health when it spawns", 1e-3, 1e6),
        "damage": Rule(10.0, "health that a hit takes", 0, 1e6),
        "knockback_steps": Rule(5, "steps that a victim is thrown back, and safe", 0, TRIAL_STEPS),
        "knockback_speed": length_rule(4, "distance thrown back in each of those steps"),
        "ray_length": length_rule(70, "length of an NPC's rays"),
        "ray_spacing": Rule(pi / 8, "radians between neighbouring rays", 0, pi),
        "in_front_angle": Rule(
            pi / 2, "widest bearing that counts as in front of the enemy", 0, pi
        ),
        "start_scatter": length_rule(0, "each start place moves by up to this, in x and in y"),
        **script.RULES,
    }


RING_RULES = {
    "start_distance": length_rule(60, "NPCs start evenly spaced on a ring of this radius"),
    **script.FLEE_RULES,
}

# `auto`'s specialists then pair up in 49 ways, within the 2012 paper's population of 52.
TWO_TASK_SETTINGS = {"places": 7}

RAYS = 5
_PER_NPC = (float, TEAM)
STATE: dict[str, Any] = {
    "x": _PER_NPC,
    "y": _PER_NPC,
    "heading": _PER_NPC,
    "cos": _PER_NPC,
    "sin": _PER_NPC,
    "health": _PER_NPC,
    "knockback": _PER_NPC,
    "dealt": _PER_NPC,  # in the last step, as is `received`
    "received": _PER_NPC,
    "time_alive": _PER_NPC,
    "slot": _PER_NPC,
    # As seen from the enemy, kept by `locate_npcs` and `look_from_enemy`. The dead are FAR away.
    "distance_squared": _PER_NPC,
    "bearing": _PER_NPC,
    "ray_cos": (float, RAYS),
    "ray_sin": (float, RAYS),
    "damage_dealt": float,
    "enemy": script.STATE,
}


def start(state: State, rules: Rules) -> None:
    for npc in range(len(state.x)):
        state.slot[npc] = npc
        state.health[npc] = rules.health
        state.time_alive[npc] = rules.steps
    for ray in range(RAYS):
        angle = np.float32(ray - RAYS // 2) * rules.ray_spacing
        state.ray_cos[ray], state.ray_sin[ray] = direction(angle)


def spawn(state: State, rules: Rules) -> None:
    """Put a new enemy at the origin, and face the NPCs, already in their places, towards it."""
    script.spawn(state, rules)
    for npc in range(len(state.x)):
        if rules.start_scatter > 0:
            state.x[npc] += random_between(state, -rules.start_scatter, rules.start_scatter)
            state.y[npc] += random_between(state, -rules.start_scatter, rules.start_scatter)
        state.knockback[npc] = state.dealt[npc] = state.received[npc] = 0
        state.forget[npc] = True
        state.heading[npc] = angle_of(-state.x[npc], -state.y[npc])
        state.cos[npc], state.sin[npc] = direction(state.heading[npc])
    locate_npcs(state)


def start_in_ring(state: State, rules: Rules) -> None:
    start(state, rules)
    script.prepare_to_flee(state, rules)
    spawn_in_ring(state, rules)


def spawn_in_ring(state: State, rules: Rules) -> None:
    for npc in range(len(state.x)):
        cos, sin = direction(state.slot[npc] * np.float32(2 * pi / len(state.x)))
        state.x[npc], state.y[npc] = cos * rules.start_distance, sin * rules.start_distance
    spawn(state, rules)


def locate_npcs(state: State) -> None:
    dx, dy = lanes(state.x) - state.enemy.x, lanes(state.y) - state.enemy.y
    state.distance_squared[:] = where(living(state), dx * dx + dy * dy, FAR)


def look_from_enemy(state: State) -> Numbers:
    """Note each NPC's bearing for the enemy's next move, and give its angle from the enemy.

    It is part of sensing, which has other work for the processor while these results are awaited.
    """
    angle = angle_of(lanes(state.x) - state.enemy.x, lanes(state.y) - state.enemy.y)
    state.bearing[:] = wrap(angle - state.enemy.heading)
    return angle


def living(state: State) -> Numbers:
    return lanes(state.health) > 0


def ready(state: State) -> Numbers:
    """The NPCs that can hit and be hit: alive, and not in knockback."""
    return living(state) & (lanes(state.knockback) == 0)


def touching_enemy(state: State, rules: Rules) -> Numbers:
    dx, dy = lanes(state.x) - state.enemy.x, lanes(state.y) - state.enemy.y
    reach = rules.body_radius + rules.body_radius
    return dx * dx + dy * dy < reach * reach


def strike_enemy(state: State, rules: Rules, x: Numbers, y: Numbers, reach: float) -> bool:
    """Let the nearest of the NPCs' weapons, at `x` and `y`, hit the enemy if it is within reach."""
    enemy = state.enemy
    dx, dy = x - enemy.x, y - enemy.y
    distance_squared = where(ready(state), dx * dx + dy * dy, FAR)
    state.dealt[:] = distance_squared < 0
    if enemy.knockback > 0 or not any_of(distance_squared < reach * reach):
        return False
    attacker = lanes(state.slot) == first(distance_squared == least(distance_squared))
    state.dealt[:] = attacker
    enemy.heading = angle_of(least(where(attacker, dx, FAR)), least(where(attacker, dy, FAR)))
    enemy.knockback = rules.knockback_steps
    enemy.health -= rules.damage
    state.damage_dealt += rules.damage
    return True


def move_enemy(state: State, rules: Rules, thrust: float, turn: float) -> None:
    enemy = state.enemy
    if enemy.knockback > 0:
        enemy.knockback -= 1
        stride = -rules.knockback_speed
    else:
        enemy.heading = wrap(enemy.heading + turn * rules.turn_rate)
        stride = thrust * rules.speed * enemy.pace
    enemy.cos, enemy.sin = direction(enemy.heading)
    enemy.x += stride * enemy.cos
    enemy.y += stride * enemy.sin


def strike_npcs(state: State, rules: Rules, in_reach: Numbers) -> None:
    """Hurt the NPCs in the enemy's reach, and face them towards it."""
    hit = in_reach & ready(state)
    state.received[:] = hit
    if not any_of(hit):
        return
    for npc in range(len(state.x)):
        if state.received[npc]:
            x, y = state.x[npc], state.y[npc]
            state.heading[npc] = angle_of(state.enemy.x - x, state.enemy.y - y)
            state.knockback[npc] = rules.knockback_steps
            state.health[npc] = maximum(state.health[npc] - rules.damage, ZERO)
            if state.health[npc] <= 0:
                state.alive[npc], state.time_alive[npc] = False, state.clock


def move_npcs(state: State, rules: Rules, actions: Actions) -> None:
    knockback = lanes(state.knockback)
    thrown = knockback > 0
    turn = where(thrown, ZERO, _within_one(lanes(actions.turn)) * rules.turn_rate)
    stride = where(thrown, -rules.knockback_speed, _within_one(lanes(actions.thrust)) * rules.speed)
    heading = wrap(lanes(state.heading) + turn)
    cos, sin = direction(heading)
    state.heading[:], state.cos[:], state.sin[:] = heading, cos, sin
    state.x[:] = lanes(state.x) + stride * cos
    state.y[:] = lanes(state.y) + stride * sin
    state.knockback[:] = maximum(knockback - ONE, ZERO)
    locate_npcs(state)


def is_over(state: State, rules: Rules) -> bool:
    return bool(state.clock >= rules.steps) or not any_of(living(state))


def score(state: State, rules: Rules, scores: Scores) -> None:
    for npc in range(len(state.x)):
        scores.damage_dealt[npc] = state.damage_dealt
        scores.damage_received[npc] = rules.health - state.health[npc]
        scores.time_alive[npc] = state.time_alive[npc]


def _within_one(action: Numbers) -> Numbers:
    return minimum(maximum(action, -ONE), ONE)
