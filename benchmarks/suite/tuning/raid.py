"""Three quick raiders against three guards, whose shields stop most of a blow from the front."""

import math

from modewright import contract as mw

SQUAD, GUARDS, STEPS = 3, 3, 300
HEALTH, SPEED, TURN_RATE, SWORD = 100.0, 0.6, 0.4, 3.5
GUARD_SPEED, GUARD_TURN_RATE, SPEAR = 0.35, 0.13, 4.0
FRONT_DAMAGE, FLANK_DAMAGE, SPEAR_DAMAGE = 0.5, 3.0, 4.0  # a step
STRIKE_ARC, SHIELD_ARC = 0.6, 1.2  # radians to each side


def deploy(state, side, x):
    for unit in range(len(side.x)):
        side.x[unit] = x + mw.random_between(state, -4, 4)
        side.y[unit] = mw.random_between(state, -10, 10)
        side.heading[unit] = mw.random_between(state, -math.pi, math.pi)
        side.health[unit] = HEALTH


def start(state, rules):
    deploy(state, state.squad, -12.0)
    deploy(state, state.guards, 12.0)


def sight(side, unit, other, target):
    """The bearing and distance from one unit to another."""
    dx, dy = other.x[target] - side.x[unit], other.y[target] - side.y[unit]
    return mw.bearing(side.heading[unit], dx, dy), mw.distance(dx, dy)


def nearest(side, unit, other, skipped):
    """The nearest living unit of `other` but for `skipped`, or -1."""
    found, least = -1, math.inf
    for target in range(len(other.x)):
        gap = mw.distance(other.x[target] - side.x[unit], other.y[target] - side.y[unit])
        if target != skipped and other.health[target] > 0 and gap < least:
            found, least = target, gap
    return found


def sense(state, rules, sensors):
    squad, guards = state.squad, state.guards
    for npc in range(SQUAD):
        target = -1
        for rank in range(2):
            target = nearest(squad, npc, guards, target)
            bearing, gap, gaze = 0.0, 20.0, 0.0
            if target >= 0:
                bearing, gap = sight(squad, npc, guards, target)
                gaze = sight(guards, target, squad, npc)[0]
            sensors.bearing[rank, npc], sensors.gaze[rank, npc] = bearing, gaze
            sensors.distance[rank, npc] = min(gap, 20.0)
        ally = nearest(squad, npc, squad, npc)
        bearing, gap = sight(squad, npc, squad, ally) if ally >= 0 else (0.0, 20.0)
        sensors.ally_bearing[npc], sensors.ally_distance[npc] = bearing, min(gap, 20.0)
        sensors.health[npc] = squad.health[npc]


def script(state, npc):
    """Face the nearest guard, close in, and sidestep towards its back."""
    target = nearest(state.squad, npc, state.guards, -1)
    bearing, gap = sight(state.squad, npc, state.guards, target)
    gaze = sight(state.guards, target, state.squad, npc)[0]
    sidestep = 0.0 if gap > 8 or abs(gaze) > 2.6 else -math.copysign(1.0, gaze)
    return bearing / TURN_RATE, min(1.0, (gap - 2.0) / 2), sidestep


def move(side, unit, turn, most_turn, forward, right):
    side.heading[unit] = mw.wrap(side.heading[unit] + min(max(turn, -most_turn), most_turn))
    cos, sin = mw.direction(side.heading[unit])
    side.x[unit] += forward * cos - right * sin
    side.y[unit] += forward * sin + right * cos


def step(state, rules, actions):
    squad, guards = state.squad, state.guards
    for npc in range(SQUAD):
        target = nearest(squad, npc, guards, -1)
        if not state.alive[npc] or target < 0:
            continue
        turn, forward, right = actions.turn[npc], actions.forward[npc], actions.right[npc]
        if rules.scripted:
            turn, forward, right = script(state, npc)
        speed = SPEED / max(mw.distance(forward, right), 1.0)
        move(squad, npc, turn * TURN_RATE, TURN_RATE, forward * speed, right * speed)
        bearing, gap = sight(squad, npc, guards, target)
        if gap < SWORD and abs(bearing) < STRIKE_ARC:
            shielded = abs(sight(guards, target, squad, npc)[0]) < SHIELD_ARC
            damage = FRONT_DAMAGE if shielded else FLANK_DAMAGE
            guards.health[target] = max(0.0, guards.health[target] - damage)
    for guard in range(GUARDS):
        target = nearest(guards, guard, squad, -1)
        if guards.health[guard] > 0 and target >= 0:
            bearing, gap = sight(guards, guard, squad, target)
            move(guards, guard, bearing, GUARD_TURN_RATE, GUARD_SPEED if gap > 3 else 0.0, 0.0)
            if gap < SPEAR and abs(bearing) < STRIKE_ARC:
                squad.health[target] = max(0.0, squad.health[target] - SPEAR_DAMAGE)
    for npc in range(SQUAD):
        state.alive[npc] = squad.health[npc] > 0
    state.done = state.clock >= STEPS or squad.health.sum() == 0 or guards.health.sum() == 0


def score(state, rules, scores):
    dealt = 1 - state.guards.health.sum() / (GUARDS * HEALTH)
    kept = state.squad.health.sum() / (SQUAD * HEALTH)
    won = state.guards.health.sum() == 0
    for npc in range(SQUAD):
        scores.score[npc] = dealt + kept if won else dealt
        scores.won[npc] = won


def draw(state, rules):
    for side, is_ours in ((state.squad, True), (state.guards, False)):
        for unit, health in enumerate(side.health):
            if health > 0:
                place = side.x[unit], side.y[unit], 1, side.heading[unit]
                yield mw.Body(*place, npc=unit if is_ours else None, health=health / HEALTH)


def units(count):
    return dict.fromkeys(("x", "y", "heading", "health"), (float, count))


GAME = mw.Game(
    name="raid",
    about="Metres, and radians to the right. Guard 0 is the nearest, and guard 1 the next.",
    team=SQUAD,
    sensors=[
        mw.SensorGroup("bearing", 2, "the turn that faces guard {}", scale=0.5),
        mw.SensorGroup("distance", 2, "to guard {}, at most 20", offset=5, scale=0.1),
        mw.SensorGroup("gaze", 2, "the turn by which guard {} would face us", scale=0.5),
        mw.Sensor("ally_bearing", scale=0.5),
        mw.Sensor("ally_distance", offset=5, scale=0.1),
        mw.Sensor("health", scale=1 / HEALTH),
    ],
    actions=[mw.Continuous("turn"), mw.Continuous("forward"), mw.Continuous("right")],
    objectives=[
        mw.Maximise("score", "share of the guards' health taken, plus of ours kept in a win"),
        mw.Record("won"),
    ],
    rules={"scripted": False},
    state={"squad": units(SQUAD), "guards": units(GUARDS)},
    steps_per_second=15,
    start=start,
    sense=sense,
    step=step,
    score=score,
    draw=draw,
)
