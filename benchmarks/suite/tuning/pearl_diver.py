"""Dive for pearls past a shark, and bring them up to a drifting boat before your air runs out."""

from modewright import contract as mw

STEPS, WIDTH, DEPTH, OYSTERS, BAG, REACH, BITE = 500, 50.0, 22.0, 5, 4, 2.0, 2.5


def lay_oyster(state, oyster):
    state.oyster_x[oyster] = mw.random_between(state, 0, WIDTH)
    state.oyster_y[oyster] = mw.random_between(state, DEPTH - 5, DEPTH)


def start(state, rules):
    state.x = state.boat = mw.random_between(state, 10, WIDTH - 10)
    state.air, state.drift = 1.0, mw.random_between(state, -0.12, 0.12)
    state.shark_x, state.shark_y = mw.random_between(state, 0, WIDTH), 10.0
    state.shark_speed = 0.5 if mw.random(state) < 0.5 else -0.5
    for oyster in range(OYSTERS):
        lay_oyster(state, oyster)


def nearest_oyster(state):
    found, east, down = 0, 1e3, 1e3
    for oyster in range(OYSTERS):
        dx, dy = state.oyster_x[oyster] - state.x, state.oyster_y[oyster] - state.y
        if mw.distance(dx, dy) < mw.distance(east, down):
            found, east, down = oyster, dx, dy
    return found, east, down


def sense(state, rules, sensors):
    _, sensors.oyster_east[0], sensors.oyster_down[0] = nearest_oyster(state)
    sensors.boat_east[0], sensors.depth[0] = state.boat - state.x, state.y
    sensors.shark_east[0], sensors.shark_down[0] = state.shark_x - state.x, state.shark_y - state.y
    sensors.speed_east[0], sensors.speed_down[0] = state.vx, state.vy
    sensors.shark_speed[0], sensors.air[0] = state.shark_speed, state.air
    sensors.pearls[0] = state.bag


def script(state):
    """Gather until the bag is full or air is short, then make for the boat. Shun the shark."""
    _, east, down = nearest_oyster(state)
    if state.bag == BAG or state.air < 0.15 + 0.016 * state.y:
        east, down = state.boat - state.x, -state.y - (20 if state.air < 0.2 else 0)
    if state.y < 1 and (state.bag > 0 or state.air < 1):
        east, down = state.boat - state.x, -1.0
    far = max(mw.distance(east, down), 1.0)
    dx, dy = state.shark_x + 3 * state.shark_speed - state.x, state.shark_y - state.y
    gap = max(mw.distance(dx, dy), 0.1)
    fear = max(8 - gap, 0.0) / 2 / gap
    return east / far - fear * dx, down / far - fear * dy


def step(state, rules, actions):
    east, down = actions.east[0], actions.down[0]
    if rules.scripted:
        east, down = script(state)
    stroke = (1 - 0.05 * state.bag) / max(mw.distance(east, down), 1.0)
    state.vx += 0.3 * (stroke * east - state.vx)
    state.vy += 0.3 * (stroke * down - 0.1 - state.vy)
    state.x = min(max(state.x + state.vx, 0.0), WIDTH)
    state.y = min(max(state.y + state.vy, 0.0), DEPTH)
    state.air = min(state.air + 0.1, 1.0) if state.y < 1 else state.air - 0.011
    state.boat += state.drift
    if not 5 < state.boat < WIDTH - 5:
        state.drift = -state.drift
    state.shark_x += state.shark_speed
    state.shark_y += 0.1 if min(max(state.y, 6.0), 14.0) > state.shark_y else -0.1
    if not -3 < state.shark_x < WIDTH + 3:
        state.shark_speed = -state.shark_speed
    oyster, dx, dy = nearest_oyster(state)
    if state.bag < BAG and mw.distance(dx, dy) < REACH:
        state.bag += 1
        lay_oyster(state, oyster)
    if state.y < 1 and abs(state.boat - state.x) < 3:
        state.landed, state.bag = state.landed + state.bag, 0
    bitten = mw.distance(state.shark_x - state.x, state.shark_y - state.y) < BITE
    state.done = state.clock >= STEPS or state.air <= 0 or bitten


def score(state, rules, scores):
    scores.score[0] = state.landed + 0.25 * state.bag


def draw(state, rules):
    yield mw.Rectangle(0, 0, WIDTH, DEPTH + 1, "midnightblue")
    yield mw.Rectangle(state.boat - 3, -1, 6, 1.5, "sienna")
    for x, y in zip(state.oyster_x, state.oyster_y):
        yield mw.Circle(x, y, 0.6, "ivory")
    yield mw.Body(state.shark_x, state.shark_y, 1.7, colour="slategray")
    yield mw.Body(state.x, state.y, 0.9, npc=0, health=max(state.air, 0), label=str(state.bag))


GAME = mw.Game(
    name="pearl_diver",
    about="Metres east of the diver and down, seen from the side. The bag holds four pearls.",
    sensors=[
        *[mw.Sensor(f"{thing}_east", scale=1 / 25) for thing in ("oyster", "boat", "shark")],
        *[mw.Sensor(name, scale=1 / DEPTH) for name in ("oyster_down", "shark_down", "depth")],
        *("speed_east", "speed_down", "shark_speed", "air"),
        mw.Sensor("pearls", "in the bag", scale=1 / BAG),
    ],
    actions=[mw.Continuous("east"), mw.Continuous("down")],
    objectives=[mw.Maximise("score", "pearls in the boat, and a quarter of those in the bag")],
    rules={"scripted": False},
    state={
        **dict.fromkeys(("x", "y", "vx", "vy", "air", "boat", "drift"), float),
        **dict.fromkeys(("shark_x", "shark_y", "shark_speed"), float),
        **dict.fromkeys(("oyster_x", "oyster_y"), (float, OYSTERS)),
        **dict.fromkeys(("bag", "landed"), int),
    },
    steps_per_second=15,
    start=start,
    sense=sense,
    step=step,
    score=score,
    draw=draw,
)
