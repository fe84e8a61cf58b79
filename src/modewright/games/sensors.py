"""What NPCs sense in the arena: Table I of the 2012 paper."""

from modewright.contract import (
    TEAM,
    Numbers,
    Rules,
    Sensor,
    SensorGroup,
    Sensors,
    State,
    angle_of,
    any_of,
    lanes,
    relative_position,
    touching_reach,
    where,
    wrap,
)
from modewright.games.arena import RAYS, look_from_enemy
from modewright.games.enemy import FAR, ONE, PI, ZERO

RAY = (
    "1 if ray {} passes closer than `body_radius` to the centre of %s, else 0. It starts at my "
    "centre, is `ray_length` long, and points ({} - 2) * `ray_spacing` right of my heading"
)

ENEMY_SENSORS = (
    Sensor("enemy_heading", "the enemy's heading minus mine, wrapped; radians"),
    Sensor("enemy_bearing", "the turn that would face me at the enemy; radians, right is positive"),
    Sensor("dealt_damage", "1 if I dealt damage in the last step, else 0"),
    Sensor("received_damage", "1 if I was hit in the last step, else 0"),
    Sensor("any_dealt_damage", "1 if any NPC dealt damage in the last step, else 0"),
    Sensor("any_received_damage", "1 if any NPC was hit in the last step, else 0"),
    Sensor("enemy_knockback", "1 if the enemy has knockback moves left, else 0"),
    Sensor(
        "in_front_of_enemy", "1 if my bearing from the enemy is within `in_front_angle`, else 0"
    ),
)
ENEMY_RAYS = SensorGroup("enemy_ray", RAYS, RAY % "the enemy")

TEAM_SENSORS = (
    *ENEMY_SENSORS,
    SensorGroup(
        "mate_heading", TEAM, "slot {}'s heading minus mine, wrapped; radians; 0 if me or dead"
    ),
    SensorGroup(
        "mate_bearing", TEAM, "the turn that would face me at slot {}; radians; 0 if me or dead"
    ),
    SensorGroup("mate_dealt_damage", TEAM, "1 if slot {} dealt damage in the last step, else 0"),
    ENEMY_RAYS,
    SensorGroup("mate_ray", RAYS, RAY % "another living NPC"),
)


def sense_enemy(state: State, rules: Rules, sensors: Sensors) -> None:
    enemy, heading = state.enemy, lanes(state.heading)
    length, radius = rules.ray_length, rules.body_radius
    zeros = lanes(state.slot) * ZERO
    angle = look_from_enemy(state)
    sensors.enemy_heading[:] = wrap(enemy.heading - heading)
    sensors.dealt_damage[:] = lanes(state.dealt)
    sensors.received_damage[:] = lanes(state.received)
    sensors.any_dealt_damage[:] = zeros + any_of(lanes(state.dealt) > 0)
    sensors.any_received_damage[:] = zeros + any_of(lanes(state.received) > 0)
    sensors.enemy_knockback[:] = zeros + (enemy.knockback > 0)
    ahead, right = seen_by_npcs(state, enemy.x, enemy.y)
    reach = touching_reach(ahead, right, length, radius)
    for ray in range(RAYS):
        sensors.enemy_ray[ray][:] = _along_ray(state, ray, ahead, right) > reach
    sensors.enemy_bearing[:] = wrap(angle + PI - heading)
    sensors.in_front_of_enemy[:] = abs(lanes(state.bearing)) <= rules.in_front_angle


def sense_team(state: State, rules: Rules, sensors: Sensors) -> None:
    # Read first, and once: the compiler cannot tell that writing a sensor leaves the rules alone.
    length, radius = rules.ray_length, rules.body_radius
    sense_enemy(state, rules, sensors)
    # One variable for each ray, since lanes cannot be kept in an array.
    slots, last = lanes(state.slot), len(state.x) - 1
    ray0 = ray1 = ray2 = ray3 = ray4 = earlier = zeros = slots * ZERO
    for mate in range(len(state.x)):
        sensors.mate_dealt_damage[mate][:] = zeros + state.dealt[mate]
        heading = wrap(state.heading[mate] - lanes(state.heading))
        sensors.mate_heading[mate][:] = heading if state.health[mate] > 0 else zeros
    # Each NPC passes over itself, so that no lane is wasted: from then on it sees the next slot.
    for mate in range(last):
        has_passed = slots <= state.slot[mate]
        x = where(has_passed, state.x[mate + 1], state.x[mate])
        y = where(has_passed, state.y[mate + 1], state.y[mate])
        is_alive = where(has_passed, state.health[mate + 1], state.health[mate]) > 0
        ahead, right = seen_by_npcs(state, x, y)
        reach = where(is_alive, touching_reach(ahead, right, length, radius), FAR)
        bearing = where(is_alive, angle_of(ahead, right), ZERO)
        sensors.mate_bearing[mate][:] = where(has_passed, earlier, bearing)
        earlier = where(has_passed, bearing, ZERO)
        ray0 = where(_along_ray(state, 0, ahead, right) > reach, ONE, ray0)
        ray1 = where(_along_ray(state, 1, ahead, right) > reach, ONE, ray1)
        ray2 = where(_along_ray(state, 2, ahead, right) > reach, ONE, ray2)
        ray3 = where(_along_ray(state, 3, ahead, right) > reach, ONE, ray3)
        ray4 = where(_along_ray(state, 4, ahead, right) > reach, ONE, ray4)
    sensors.mate_bearing[last][:] = earlier
    rays = sensors.mate_ray
    rays[0][:], rays[1][:], rays[2][:], rays[3][:], rays[4][:] = ray0, ray1, ray2, ray3, ray4


def seen_by_npcs(state: State, x: Numbers, y: Numbers) -> Numbers:
    """How far a point lies ahead of, and to the right of, each NPC."""
    dx, dy = x - lanes(state.x), y - lanes(state.y)
    return relative_position(lanes(state.cos), lanes(state.sin), dx, dy)


def _along_ray(state: State, ray: int, ahead: Numbers, right: Numbers) -> Numbers:
    # Mirrored rays share their products.
    if ray == RAYS // 2:
        return ahead
    if ray < RAYS // 2:
        return ahead * state.ray_cos[RAYS - 1 - ray] - right * state.ray_sin[RAYS - 1 - ray]
    return ahead * state.ray_cos[ray] + right * state.ray_sin[ray]
