"""Three knights take and hold five banners against three rivals, and heal at their own camp."""

import math

from modewright import contract as mw

SQUAD, BANNERS, STEPS, CAMP, EDGE = 3, 5, 500, 18.0, 20.0
PACE, RIVAL_PACE, REACH, RING, NEAR = 0.5, 0.4, 2.0, 2.0, 6.0
BLOW, HEALING, HOISTING, RETURN = 0.04, 0.05, 0.05, 50


def muster(state, unit):
    """Units 0 to 2 are the knights, whose camp is in the west, and the rest are their rivals."""
    state.x[unit] = -CAMP if unit < SQUAD else CAMP
    state.y[unit], state.health[unit] = mw.random_between(state, -6, 6), 1.0


def start(state, rules):
    for unit in range(2 * SQUAD):
        muster(state, unit)
    for banner in range(BANNERS):
        cos, sin = mw.direction(2 * math.pi * (banner + mw.random(state) * 0.6) / BANNERS)
        gap = mw.random_between(state, 6, 12)
        state.banner_x[banner], state.banner_y[banner] = gap * cos, gap * sin


def nearest(state, unit, first):
    """The nearest other unit in the squad from `first`, the way to it, and how many are near."""
    found, east, south, near = -1, 0.0, 0.0, 0
    for other in range(first, first + SQUAD):
        if other != unit and state.away[other] == 0:
            dx, dy = state.x[other] - state.x[unit], state.y[other] - state.y[unit]
            near += 1 if mw.distance(dx, dy) < NEAR else 0
            if found < 0 or mw.distance(dx, dy) < mw.distance(east, south):
                found, east, south = other, dx, dy
    return found, east, south, near


def wanted(state, unit, side):
    """The way to the nearest banner that the side does not hold outright, or else to the middle."""
    east, south, least = -state.x[unit], -state.y[unit], 100.0
    for banner in range(BANNERS):
        dx, dy = state.banner_x[banner] - state.x[unit], state.banner_y[banner] - state.y[unit]
        if side * state.hoist[banner] < 1 and mw.distance(dx, dy) < least:
            east, south, least = dx, dy, mw.distance(dx, dy)
    return east, south


def sense(state, rules, sensors):
    for npc in range(SQUAD):
        sensors.banner_east[npc], sensors.banner_south[npc] = wanted(state, npc, 1)
        foe, east, south, near = nearest(state, npc, SQUAD)
        sensors.foe_east[npc], sensors.foe_south[npc], sensors.foes[npc] = east, south, near
        sensors.foe_health[npc] = state.health[foe] if foe >= 0 else 0.0
        _, east, south, near = nearest(state, npc, 0)
        sensors.mate_east[npc], sensors.mate_south[npc], sensors.mates[npc] = east, south, near
        sensors.camp_east[npc], sensors.health[npc] = -CAMP - state.x[npc], state.health[npc]
        sensors.held[npc] = (state.hoist > 0.5).sum()


def script(state, npc):
    """Heal when badly hurt, fall back when outnumbered, attack at good odds, or take a banner."""
    foe, foe_east, foe_south, foes = nearest(state, npc, SQUAD)
    _, mate_east, mate_south, mates = nearest(state, npc, 0)
    if state.health[npc] < (1.0 if state.x[npc] < 2 - CAMP else 0.3):
        return -1.0, 0.0
    if foes > mates + 1:
        return mate_east - 2 * foe_east, mate_south - 2 * foe_south
    if foes > 0 and (mates >= foes or state.health[npc] > state.health[foe]):
        return foe_east, foe_south
    return wanted(state, npc, 1)


def step(state, rules, actions):
    for unit in range(2 * SQUAD):
        if unit >= SQUAD:
            east, south = wanted(state, unit, -1)
            foe, dx, dy, _ = nearest(state, unit, 0)
            if foe >= 0 and mw.distance(dx, dy) < 2 * REACH and state.x[foe] > 4 - CAMP:
                east, south = dx, dy
        elif rules.scripted:
            east, south = script(state, unit)
        else:
            east, south = actions.east[unit], actions.south[unit]
        pace = (PACE if unit < SQUAD else RIVAL_PACE) / max(mw.distance(east, south), 1.0)
        state.vx[unit], state.vy[unit] = pace * east, pace * south
    for unit in range(2 * SQUAD):
        if state.away[unit] == 0:
            state.x[unit] = min(max(state.x[unit] + state.vx[unit], -EDGE), EDGE)
            state.y[unit] = min(max(state.y[unit] + state.vy[unit], -14.0), 14.0)
    for unit in range(2 * SQUAD):
        if state.away[unit] > 0:
            continue
        side = 1 if unit < SQUAD else -1
        foe, dx, dy, _ = nearest(state, unit, SQUAD if unit < SQUAD else 0)
        if foe >= 0 and mw.distance(dx, dy) < REACH:
            state.health[foe] -= BLOW * mw.random_between(state, 0.5, 1.5)
            continue  # Nobody hoists or heals in a fight.
        if side * state.x[unit] < 2 - CAMP:
            state.health[unit] = min(state.health[unit] + HEALING, 1.0)
        for banner in range(BANNERS):
            dx, dy = state.banner_x[banner] - state.x[unit], state.banner_y[banner] - state.y[unit]
            if mw.distance(dx, dy) < RING:
                state.hoist[banner] = min(max(state.hoist[banner] + side * HOISTING, -1.0), 1.0)
    for unit in range(2 * SQUAD):
        state.away[unit] = max(state.away[unit] - 1, 0)
        if state.health[unit] <= 0:
            state.away[unit] = RETURN
            muster(state, unit)
        if unit < SQUAD:
            state.alive[unit] = state.away[unit] == 0
    state.points += (state.hoist > 0.5).sum() / 20
    state.done = state.clock >= STEPS


def score(state, rules, scores):
    for npc in range(SQUAD):
        scores.score[npc] = state.points


def draw(state, rules):
    yield mw.Rectangle(-EDGE, -14, 2 * EDGE, 28, "#3f5a36")
    yield mw.Rectangle(-EDGE, -14, EDGE - CAMP + 2, 28, "#3d5878")
    for x, y, hoist in zip(state.banner_x, state.banner_y, state.hoist):
        yield mw.Circle(x, y, RING, "skyblue" if hoist > 0.5 else "salmon" if hoist < 0 else "grey")
    for unit, (x, y, health) in enumerate(zip(state.x, state.y, state.health)):
        if state.away[unit] == 0:
            yield mw.Body(x, y, 0.7, npc=unit if unit < SQUAD else None, health=health)
    yield mw.Text(f"Points: {state.points:.0f}")


GAME = mw.Game(
    name="banner_field",
    about="Metres east and south. Units strike by themselves, and the fallen return from camp.",
    sensors=[
        *[
            mw.Sensor(f"{thing}_{axis}", f"to the nearest {about}", scale=0.1)
            for thing, about in [("banner", "one to take"), ("foe", "rival"), ("mate", "knight")]
            for axis in ("east", "south")
        ],
        *[mw.Sensor(name, "how many are near", scale=0.5) for name in ("foes", "mates")],
        mw.Sensor("camp_east", scale=0.05),
        mw.Sensor("held", "banners that are ours", scale=1 / BANNERS),
        "health",
        "foe_health",
    ],
    actions=[mw.Continuous("east"), mw.Continuous("south")],
    objectives=[mw.Maximise("score", "1 for each second that each banner is held")],
    rules={"scripted": False},
    team=SQUAD,
    state={
        **dict.fromkeys(("x", "y", "vx", "vy", "health"), (float, 2 * SQUAD)),
        **dict.fromkeys(("banner_x", "banner_y", "hoist"), (float, BANNERS)),
        "away": (int, 2 * SQUAD),
        "points": float,
    },
    steps_per_second=20,
    start=start,
    sense=sense,
    step=step,
    score=score,
    draw=draw,
)
