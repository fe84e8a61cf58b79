"""Two dogs drive six sheep across a field and into a pen."""

import math

from modewright import contract as mw

DOGS, SHEEP, STEPS = 2, 6, 400
FIELD, PEN, FRIGHT = 20.0, 4.0, 7.0  # radii
DOG_SPEED, SHEEP_SPEED = 0.9, 0.4


def scatter(state, nearest, furthest):
    cos, sin = mw.direction(mw.random_between(state, -math.pi, math.pi))
    radius = mw.random_between(state, nearest, furthest)
    return radius * cos, radius * sin


def start(state, rules):
    """The pen is in the middle of the field."""
    for sheep in range(SHEEP):
        state.sheep_x[sheep], state.sheep_y[sheep] = scatter(state, 10.0, 17.0)
    for dog in range(DOGS):
        state.x[dog], state.y[dog] = scatter(state, 0.0, FIELD)


def nearest(state, dog):
    """The way to the nearest loose sheep."""
    east, south, least = 0.0, 0.0, math.inf
    for sheep in range(SHEEP):
        dx, dy = state.sheep_x[sheep] - state.x[dog], state.sheep_y[sheep] - state.y[dog]
        if not state.penned[sheep] and mw.distance(dx, dy) < least:
            east, south, least = dx, dy, mw.distance(dx, dy)
    return east, south


def flock(state):
    x, y, loose = 0.0, 0.0, 0
    for sheep in range(SHEEP):
        if not state.penned[sheep]:
            x, y, loose = x + state.sheep_x[sheep], y + state.sheep_y[sheep], loose + 1
    return x / max(loose, 1), y / max(loose, 1)


def sense(state, rules, sensors):
    flock_x, flock_y = flock(state)
    for dog in range(DOGS):
        x, y = state.x[dog], state.y[dog]
        sensors.east[0, dog], sensors.south[0, dog] = nearest(state, dog)
        sensors.east[1, dog], sensors.south[1, dog] = flock_x - x, flock_y - y
        sensors.east[2, dog], sensors.south[2, dog] = -x, -y
        sensors.east[3, dog], sensors.south[3, dog] = state.x[1 - dog] - x, state.y[1 - dog] - y
        sensors.loose[dog] = SHEEP - state.penned.sum()


def script(state, dog):
    """Get behind the nearest sheep, going round it if we are on the pen's side."""
    east, south = nearest(state, dog)
    out_x, out_y = mw.direction(mw.angle_of(state.x[dog] + east, state.y[dog] + south))
    if east * out_x + south * out_y > 0 and mw.distance(east, south) < FRIGHT + 1:
        side = math.copysign(5.0, east * out_y - south * out_x)
        return east + 4 * out_x - side * out_y, south + 4 * out_y + side * out_x
    return east + 3 * out_x, south + 3 * out_y


def walk(x, y, east, south, speed, fence):
    speed /= max(mw.distance(east, south), 1.0)
    x, y = x + speed * east, y + speed * south
    inside = fence / max(mw.distance(x, y), fence)
    return x * inside, y * inside


def step(state, rules, actions):
    for dog in range(DOGS):
        east, south = (
            script(state, dog) if rules.scripted else (actions.east[dog], actions.south[dog])
        )
        # Dogs can slip under the fence.
        place = walk(state.x[dog], state.y[dog], east, south, DOG_SPEED, FIELD + 4)
        state.x[dog], state.y[dog] = place
    for sheep in range(SHEEP):
        if state.penned[sheep]:
            continue
        x, y = state.sheep_x[sheep], state.sheep_y[sheep]
        east, south = scatter(state, 0.0, 0.6)
        if mw.distance(x, y) < 2.5 * PEN:
            # Left alone, a sheep shies from the pen.
            east, south = east + 0.04 * x, south + 0.04 * y
        for dog in range(DOGS):
            dx, dy = x - state.x[dog], y - state.y[dog]
            gap = max(mw.distance(dx, dy), 0.1)
            fear = 2 * max(1 - gap / FRIGHT, 0.0)
            east, south = east + fear * dx / gap, south + fear * dy / gap
        x, y = walk(x, y, east, south, SHEEP_SPEED, FIELD)
        state.sheep_x[sheep], state.sheep_y[sheep] = x, y
        state.penned[sheep] = mw.distance(x, y) < PEN
    state.done = state.clock >= STEPS or state.penned.all()


def score(state, rules, scores):
    bonus = 6 * (1 - state.clock / STEPS) if state.penned.all() else 0.0
    points = 0.0
    for sheep in range(SHEEP):
        gap = mw.distance(state.sheep_x[sheep], state.sheep_y[sheep])
        points += 1.0 if state.penned[sheep] else 0.25 if gap < 3 * PEN else 0.0
    for dog in range(DOGS):
        scores.score[dog] = points + bonus


def draw(state, rules):
    yield mw.Circle(0, 0, FIELD, "#24382b")
    yield mw.Circle(0, 0, PEN, "sienna")
    for x, y in zip(state.sheep_x, state.sheep_y):
        yield mw.Body(x, y, 0.7, colour="white")
    for dog in range(DOGS):
        yield mw.Body(state.x[dog], state.y[dog], 0.6, npc=dog)


GAME = mw.Game(
    name="sheepdogs",
    about="Metres. Marks 0 to 3 are the nearest loose sheep, the flock, the pen and the other dog.",
    team=DOGS,
    sensors=[
        mw.SensorGroup("east", 4, "to mark {}", scale=0.1),
        mw.SensorGroup("south", 4, "to mark {}", scale=0.1),
        mw.Sensor("loose", "sheep not yet penned", scale=1 / SHEEP),
    ],
    actions=[mw.Continuous("east"), mw.Continuous("south")],
    objectives=[mw.Maximise("score", "1 a sheep penned, 0.25 if near, and up to 6 for time left")],
    rules={"scripted": False},
    state={
        **dict.fromkeys(("x", "y"), (float, DOGS)),
        **dict.fromkeys(("sheep_x", "sheep_y"), (float, SHEEP)),
        "penned": (bool, SHEEP),
    },
    steps_per_second=15,
    start=start,
    sense=sense,
    step=step,
    score=score,
    draw=draw,
)
