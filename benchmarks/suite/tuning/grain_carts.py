"""Two carts draw grain from three moving harvesters, which stop when full, and tip it at a barn."""

from modewright import contract as mw

CARTS, HARVESTERS, STEPS, FIELD, BARN_Y = 2, 3, 500, 14.0, 18.0
SPOUT, BARN, BUMP, FLOW, CART_LOAD = 2.0, 2.5, 1.4, 0.1, 1.5
TOP_SPEED, LADEN_SPEED, HARVEST_SPEED = 0.75, 0.5, 0.2


def start(state, rules):
    state.barn_x = mw.random_between(state, -10, 10)
    for npc in range(CARTS):
        state.x[npc] = state.barn_x + 4 * npc - 2
        state.y[npc] = BARN_Y - mw.random_between(state, 0, 6)
    for rig in range(HARVESTERS):
        state.rig_x[rig] = mw.random_between(state, -FIELD, FIELD)
        state.rig_y[rig] = 9 * rig - 10 + mw.random_between(state, -2, 2)
        state.way[rig] = 2 * mw.random_below(state, 2) - 1
        state.tank[rig] = mw.random_between(state, 0, 0.8)
        state.crop[rig] = mw.random_between(state, 0.007, 0.015)


def way_to(state, npc, rig):
    dx, dy = state.rig_x[rig] - state.x[npc], state.rig_y[rig] - state.y[npc]
    return dx, dy, mw.distance(dx, dy)


def mate_is_closer(state, npc, rig):
    return way_to(state, 1 - npc, rig)[2] < way_to(state, npc, rig)[2]


def sense(state, rules, sensors):
    for npc in range(CARTS):
        for rig in range(HARVESTERS):
            sensors.rig_east[rig, npc], sensors.rig_south[rig, npc], _ = way_to(state, npc, rig)
            sensors.tank[rig, npc], sensors.way[rig, npc] = state.tank[rig], state.way[rig]
            sensors.mate_closer[rig, npc] = mate_is_closer(state, npc, rig)
        sensors.barn_east[npc] = state.barn_x - state.x[npc]
        sensors.barn_south[npc] = BARN_Y - state.y[npc]
        sensors.mate_east[npc] = state.x[1 - npc] - state.x[npc]
        sensors.mate_south[npc] = state.y[1 - npc] - state.y[npc]
        sensors.load[npc], sensors.mate_load[npc] = state.load[npc], state.load[1 - npc]
        sensors.east_speed[npc], sensors.south_speed[npc] = state.vx[npc], state.vy[npc]


def script(state, npc):
    """Serve a full, near harvester that the mate is not taking. Tip when nearly full."""
    dx, dy, best = state.barn_x - state.x[npc], BARN_Y - state.y[npc], -100.0
    tipping = mw.distance(dx, dy) < BARN and state.load[npc] > 0
    if state.load[npc] < 0.85 * CART_LOAD and not tipping:
        for rig in range(HARVESTERS):
            east, south, gap = way_to(state, npc, rig)
            worth = state.tank[rig] - gap / 25
            if gap < SPOUT and state.tank[rig] > 0.05:
                worth += 1
            if mate_is_closer(state, npc, rig) and state.load[1 - npc] < 0.85 * CART_LOAD:
                worth -= 0.7
            if worth > best:
                dx, dy, best = east + state.way[rig], south, worth
    length = max(mw.distance(dx, dy), 2.0)
    east, south = dx / length, dy / length
    mate_x, mate_y = state.x[1 - npc] - state.x[npc], state.y[1 - npc] - state.y[npc]
    if mw.distance(mate_x, mate_y) < 3:
        east, south = east - 0.25 * mate_x, south - 0.25 * mate_y
    return min(max(east, -1.0), 1.0), min(max(south, -1.0), 1.0)


def steer(state, npc, east, south):
    top = TOP_SPEED + (LADEN_SPEED - TOP_SPEED) * state.load[npc] / CART_LOAD
    pace = top / max(mw.distance(east, south), 1.0)
    state.vx[npc] += 0.3 * (pace * east - state.vx[npc])
    state.vy[npc] += 0.3 * (pace * south - state.vy[npc])


def step(state, rules, actions):
    for npc in range(CARTS):
        east, south = actions.east[npc], actions.south[npc]
        if rules.scripted:
            east, south = script(state, npc)
        steer(state, npc, east, south)
    # Both decide before either moves, so that the script knows no more than a brain would.
    for npc in range(CARTS):
        state.x[npc] = min(max(state.x[npc] + state.vx[npc], -FIELD - 2), FIELD + 2)
        state.y[npc] = min(max(state.y[npc] + state.vy[npc], -FIELD), BARN_Y + 2)
    for rig in range(HARVESTERS):
        if state.tank[rig] < 1:
            state.tank[rig] = min(state.tank[rig] + state.crop[rig], 1.0)
            state.rig_x[rig] += HARVEST_SPEED * state.way[rig]
            if state.rig_x[rig] * state.way[rig] > FIELD:
                state.way[rig] = -state.way[rig]
                state.crop[rig] = mw.random_between(state, 0.007, 0.015)
    bumped = mw.distance(state.x[0] - state.x[1], state.y[0] - state.y[1]) < BUMP
    for npc in range(CARTS):
        for rig in range(HARVESTERS):
            if way_to(state, npc, rig)[2] < SPOUT:
                poured = min(FLOW, state.tank[rig], CART_LOAD - state.load[npc])
                state.tank[rig] -= poured
                state.load[npc] += poured
        if bumped:
            state.load[npc] = max(state.load[npc] - FLOW, 0.0)
        if mw.distance(state.barn_x - state.x[npc], BARN_Y - state.y[npc]) < BARN:
            tipped = min(3 * FLOW, state.load[npc])
            state.load[npc] -= tipped
            state.stored += tipped
    state.done = state.clock >= STEPS


def score(state, rules, scores):
    for npc in range(CARTS):
        scores.score[npc] = state.stored


def draw(state, rules):
    yield mw.Rectangle(-FIELD - 2, -FIELD, 2 * FIELD + 4, FIELD + BARN_Y + 2, "#7d6b34")
    yield mw.Circle(state.barn_x, BARN_Y, BARN, "firebrick")
    for x, y, tank in zip(state.rig_x, state.rig_y, state.tank):
        yield mw.Body(x, y, 1.1, colour="forestgreen", health=tank)
    for npc in range(CARTS):
        yield mw.Body(state.x[npc], state.y[npc], 0.7, npc=npc, health=state.load[npc] / CART_LOAD)


GAME = mw.Game(
    name="grain_carts",
    about="Metres east and south. Grain is in harvester tankfuls, and carts that touch spill it.",
    sensors=[
        *[mw.SensorGroup(name, HARVESTERS, scale=0.07) for name in ("rig_east", "rig_south")],
        mw.SensorGroup("tank", HARVESTERS, "how full harvester {} is"),
        mw.SensorGroup("way", HARVESTERS, "1 if harvester {} faces east, or -1"),
        mw.SensorGroup("mate_closer", HARVESTERS, "the other cart is closer to harvester {}"),
        *[mw.Sensor(name, scale=0.07) for name in ("barn_east", "barn_south")],
        *[mw.Sensor(name, scale=0.1) for name in ("mate_east", "mate_south")],
        *[mw.Sensor(name, scale=1 / CART_LOAD) for name in ("load", "mate_load")],
        *[mw.Sensor(name, scale=1 / TOP_SPEED) for name in ("east_speed", "south_speed")],
    ],
    actions=[mw.Continuous("east"), mw.Continuous("south")],
    objectives=[mw.Maximise("score", "tankfuls of grain tipped at the barn")],
    rules={"scripted": False},
    team=CARTS,
    state={
        **dict.fromkeys(("x", "y", "vx", "vy", "load"), (float, mw.TEAM)),
        **dict.fromkeys(("rig_x", "rig_y", "way", "tank", "crop"), (float, HARVESTERS)),
        **dict.fromkeys(("barn_x", "stored"), float),
    },
    steps_per_second=20,
    start=start,
    sense=sense,
    step=step,
    score=score,
    draw=draw,
)
