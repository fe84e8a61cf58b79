"""Three riflemen against three tougher ones, who close in and shoot whoever is nearest."""

import math

from modewright import contract as mw

SQUAD, ENEMIES, ARENA_RADIUS, STEPS = 3, 3, 30.0, 300
HEALTH, SPEED, RANGE = 100.0, 1.0, 14.0
ENEMY_HEALTH, ENEMY_SPEED, ENEMY_RANGE = 150.0, 0.8, 11.0
DAMAGE, RELOAD = 10.0, 5
NEAREST, WEAKEST = 0, 1


def deploy(state, side, angle, health):
    cos, sin = mw.direction(angle)
    for unit in range(len(side.x)):
        side.x[unit] = 18 * cos + mw.random_between(state, -6, 6)
        side.y[unit] = 18 * sin + mw.random_between(state, -6, 6)
        side.health[unit] = health


def start(state, rules):
    angle = mw.random_between(state, -math.pi, math.pi)
    deploy(state, state.squad, angle, HEALTH)
    deploy(state, state.enemy, mw.wrap(angle + math.pi), ENEMY_HEALTH)


def nearest(side, x, y, skipped):
    """The nearest living unit of `side` other than `skipped`, or -1."""
    found, least = -1, math.inf
    for unit in range(len(side.x)):
        gap = mw.distance(side.x[unit] - x, side.y[unit] - y)
        if unit != skipped and side.health[unit] > 0 and gap < least:
            found, least = unit, gap
    return found


def offset(side, unit, x, y):
    return (side.x[unit] - x, side.y[unit] - y) if unit >= 0 else (0.0, 0.0)


def weakest_in_range(enemy, x, y):
    found, least = -1, math.inf
    for unit in range(ENEMIES):
        in_range = mw.distance(enemy.x[unit] - x, enemy.y[unit] - y) <= RANGE
        if in_range and 0 < enemy.health[unit] < least:
            found, least = unit, enemy.health[unit]
    return found


def sense(state, rules, sensors):
    squad, enemy = state.squad, state.enemy
    for npc in range(SQUAD):
        x, y = squad.x[npc], squad.y[npc]
        foe = nearest(enemy, x, y, -1)
        dx, dy = offset(enemy, foe, x, y)
        sensors.enemy_east[npc], sensors.enemy_south[npc] = dx, dy
        sensors.enemy_distance[npc] = mw.distance(dx, dy)
        sensors.enemy_health[npc] = enemy.health[foe]
        dx, dy = offset(squad, nearest(squad, x, y, npc), x, y)
        sensors.ally_east[npc], sensors.ally_south[npc] = dx, dy
        sensors.x[npc], sensors.y[npc] = x, y
        sensors.health[npc] = squad.health[npc]
        sensors.loaded[npc] = squad.reload[npc] == 0


def script(state, npc):
    """Shoot the weakest when loaded, and give ground while reloading, away from the fence."""
    x, y = state.squad.x[npc], state.squad.y[npc]
    dx, dy = offset(state.enemy, nearest(state.enemy, x, y, -1), x, y)
    gap = mw.distance(dx, dy)
    if gap > RANGE:
        return dx, dy, False
    inward = max(0.0, mw.distance(x, y) - 18) / 15
    return -dx - inward * x, -dy - inward * y, state.squad.reload[npc] == 0


def move(side, unit, east, south, speed):
    size = max(mw.distance(east, south), 1.0)
    x, y = side.x[unit] + speed * east / size, side.y[unit] + speed * south / size
    outside = max(mw.distance(x, y) / ARENA_RADIUS, 1.0)
    side.x[unit], side.y[unit] = x / outside, y / outside


def shoot(side, unit, other, target, weapon_range):
    dx, dy = offset(other, target, side.x[unit], side.y[unit])
    if target >= 0 and side.reload[unit] == 0 and mw.distance(dx, dy) <= weapon_range:
        other.health[target] = max(0.0, other.health[target] - DAMAGE)
        side.reload[unit] = RELOAD


def step(state, rules, actions):
    squad, enemy = state.squad, state.enemy
    for npc in range(SQUAD):
        if not state.alive[npc]:
            continue
        east, south = actions.east[npc], actions.south[npc]
        firing, aim = actions.stance[npc] == 1, actions.aim[npc]
        if rules.scripted:
            east, south, firing = script(state, npc)
            aim = WEAKEST
        x, y = squad.x[npc], squad.y[npc]
        if firing:
            target = nearest(enemy, x, y, -1) if aim == NEAREST else weakest_in_range(enemy, x, y)
            shoot(squad, npc, enemy, target, RANGE)
        else:
            move(squad, npc, east, south, SPEED)
        squad.reload[npc] = max(0, squad.reload[npc] - 1)
    for unit in range(ENEMIES):
        if enemy.health[unit] > 0:
            target = nearest(squad, enemy.x[unit], enemy.y[unit], -1)
            dx, dy = offset(squad, target, enemy.x[unit], enemy.y[unit])
            if mw.distance(dx, dy) > ENEMY_RANGE:
                move(enemy, unit, dx, dy, ENEMY_SPEED)
            shoot(enemy, unit, squad, target, ENEMY_RANGE)
            enemy.reload[unit] = max(0, enemy.reload[unit] - 1)
    for npc in range(SQUAD):
        state.alive[npc] = squad.health[npc] > 0
    state.done = state.clock >= STEPS or squad.health.sum() == 0 or enemy.health.sum() == 0


def score(state, rules, scores):
    dealt = 1 - state.enemy.health.sum() / (ENEMIES * ENEMY_HEALTH)
    kept = state.squad.health.sum() / (SQUAD * HEALTH)
    won = state.enemy.health.sum() == 0
    for npc in range(SQUAD):
        scores.score[npc] = dealt + kept if won else dealt
        scores.won[npc] = won


def draw(state, rules):
    squad, enemy = state.squad, state.enemy
    yield mw.Circle(0, 0, ARENA_RADIUS, colour="#232b38")
    for npc in range(SQUAD):
        if state.alive[npc]:
            yield mw.Body(squad.x[npc], squad.y[npc], 1, npc=npc, health=squad.health[npc] / HEALTH)
    for unit in range(ENEMIES):
        if enemy.health[unit] > 0:
            health = enemy.health[unit] / ENEMY_HEALTH
            yield mw.Body(enemy.x[unit], enemy.y[unit], 1.2, health=health)


def units(count):
    return dict.fromkeys(("x", "y", "health"), (float, count)) | {"reload": (int, count)}


GAME = mw.Game(
    name="skirmish",
    about="Metres from the middle of a round arena, x east and y south. A step is 0.1 s.",
    team=SQUAD,
    sensors=[
        mw.Sensor("enemy_east", "to the nearest enemy", scale=0.05),
        mw.Sensor("enemy_south", scale=0.05),
        mw.Sensor("enemy_distance", offset=RANGE, scale=0.1),
        mw.Sensor("enemy_health", scale=1 / ENEMY_HEALTH),
        mw.Sensor("ally_east", "to the nearest ally", scale=0.05),
        mw.Sensor("ally_south", scale=0.05),
        mw.Sensor("x", scale=1 / ARENA_RADIUS),
        mw.Sensor("y", scale=1 / ARENA_RADIUS),
        mw.Sensor("health", scale=1 / HEALTH),
        "loaded",
    ],
    actions=[
        mw.Continuous("east"),
        mw.Continuous("south"),
        mw.Discrete("stance", ["move", "fire"]),
        mw.Discrete("aim", ["nearest", "weakest"]),
    ],
    objectives=[
        mw.Maximise("score", "share of the enemy's health taken, plus of ours kept in a win"),
        mw.Record("won"),
    ],
    rules={"scripted": False},
    state={"squad": units(SQUAD), "enemy": units(ENEMIES)},
    steps_per_second=10,
    start=start,
    sense=sense,
    step=step,
    score=score,
    draw=draw,
)
