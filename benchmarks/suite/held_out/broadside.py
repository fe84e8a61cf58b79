"""Fight off ramming galleys from a sloop whose guns point only to port and to starboard."""

import math

from modewright import contract as mw

GALLEYS, STEPS, HULL, PLANKS = 2, 600, 3, 2
SPEED, TURN_RATE, OARS, GALLEY_TURN, RAM = 0.5, 0.14, 0.55, 0.05, 1.8
RANGE, ARC, RELOAD, REELING = 11.0, 0.25, 30, 25
HOLD, PORT, STARBOARD = range(3)


def launch(state, galley):
    angle = mw.random_between(state, -math.pi, math.pi)
    cos, sin = mw.direction(angle)
    gap = mw.random_between(state, 18, 24)
    state.east[galley], state.south[galley] = gap * cos, gap * sin
    state.course[galley], state.planks[galley] = mw.wrap(angle + math.pi), PLANKS
    state.reeling[galley] = 0


def start(state, rules):
    state.heading, state.hull = mw.random_between(state, -math.pi, math.pi), HULL
    for galley in range(GALLEYS):
        launch(state, galley)


def seen(state, galley):
    dx, dy = state.east[galley], state.south[galley]
    return mw.bearing(state.heading, dx, dy), mw.distance(dx, dy)


def nearest(state):
    return 0 if seen(state, 0)[1] < seen(state, 1)[1] else 1


def under_guns(state, galley, side):
    bearing, gap = seen(state, galley)
    return gap < RANGE and abs(bearing - (side - 0.5) * math.pi) < ARC


def sense(state, rules, sensors):
    for rank in range(GALLEYS):
        galley = (nearest(state) + rank) % GALLEYS
        sensors.bearing[rank, 0], sensors.gap[rank, 0] = seen(state, galley)
        sensors.course[rank, 0] = mw.wrap(state.course[galley] - state.heading)
        sensors.planks[rank, 0] = state.planks[galley]
        sensors.reeling[rank, 0] = state.reeling[galley]
    for side in range(2):
        sensors.loading[side, 0] = state.loading[side]
        sensors.target[side, 0] = under_guns(state, 0, side) or under_guns(state, 1, side)
    sensors.hull[0] = state.hull


def script(state):
    """Bring the nearest galley abeam of loaded guns, and run from it while they are empty."""
    bearing, gap = seen(state, nearest(state))
    side = 1 if bearing > 0 else 0
    if state.loading[side] > state.loading[1 - side] + 10 and abs(bearing) > 2:
        side = 1 - side
    wanted = (side - 0.5) * math.pi
    if state.loading[side] > 10 and gap < RANGE:
        wanted = math.pi
    guns = HOLD
    for side in range(2):
        if state.loading[side] == 0 and (under_guns(state, 0, side) or under_guns(state, 1, side)):
            guns = PORT + side
    return min(max(mw.wrap(bearing - wanted) / TURN_RATE, -1.0), 1.0), guns


def fire(state, side):
    state.loading[side] = RELOAD
    for galley in range(GALLEYS):
        if under_guns(state, galley, side):
            state.hits += 1
            state.planks[galley], state.reeling[galley] = state.planks[galley] - 1, REELING
            if state.planks[galley] == 0:
                launch(state, galley)


def step(state, rules, actions):
    helm, guns = script(state) if rules.scripted else (actions.helm[0], actions.guns[0])
    for side in range(2):
        if state.loading[side] > 0:
            state.loading[side] -= 1
        elif guns == PORT + side:
            fire(state, side)
    state.heading = mw.wrap(state.heading + TURN_RATE * helm)
    bow_east, bow_south = mw.direction(state.heading)
    speed = SPEED * (1 - 0.25 * abs(helm))
    for galley in range(GALLEYS):
        gap = seen(state, galley)[1]
        lead = 0.4 * gap * galley  # One rows at the sloop, and the other to head her off.
        dx, dy = lead * bow_east - state.east[galley], lead * bow_south - state.south[galley]
        way = min(max(mw.bearing(state.course[galley], dx, dy), -GALLEY_TURN), GALLEY_TURN)
        state.course[galley] = mw.wrap(state.course[galley] + way)
        cos, sin = mw.direction(state.course[galley])
        oars = OARS if state.reeling[galley] == 0 else 0.1
        state.reeling[galley] = max(state.reeling[galley] - 1, 0)
        state.east[galley] += oars * cos - speed * bow_east
        state.south[galley] += oars * sin - speed * bow_south
        if gap < RAM:
            state.hull -= 1
        if gap < RAM or gap > 30:
            launch(state, galley)
    state.done = state.hull <= 0 or state.clock >= STEPS


def score(state, rules, scores):
    scores.score[0] = state.hits


def draw(state, rules):
    yield mw.Rectangle(-30, -30, 60, 60, "#1c4866")
    for side in range(2):
        if state.loading[side] == 0:
            cos, sin = mw.direction(state.heading + (side - 0.5) * math.pi)
            yield mw.Line(0, 0, RANGE * cos, RANGE * sin, 0.2, "#ffffff40")
    for x, y, course, planks in zip(state.east, state.south, state.course, state.planks):
        yield mw.Body(x, y, 0.8, course, colour="firebrick", health=planks / PLANKS)
    yield mw.Body(0, 0, 1.0, state.heading, npc=0, health=max(state.hull, 0) / HULL)
    yield mw.Text(f"Hits: {state.hits}")


GAME = mw.Game(
    name="broadside",
    about="Ship lengths from the sloop, and radians to the right. Galley 0 is the nearer.",
    sensors=[
        mw.SensorGroup("bearing", GALLEYS, "of galley {}", scale=1 / math.pi),
        mw.SensorGroup("gap", GALLEYS, "to galley {}", scale=1 / 15),
        mw.SensorGroup("course", GALLEYS, "galley {}'s heading less ours", scale=1 / math.pi),
        mw.SensorGroup("planks", GALLEYS, "hits that would sink galley {}", scale=1 / PLANKS),
        mw.SensorGroup("reeling", GALLEYS, "steps until galley {} rows again", scale=1 / REELING),
        mw.SensorGroup("loading", 2, "steps until side {} is loaded; 0 is port", scale=1 / RELOAD),
        mw.SensorGroup("target", 2, "a galley lies under the guns of side {}"),
        mw.Sensor("hull", "rammings that would sink us", scale=1 / HULL),
    ],
    actions=[mw.Continuous("helm"), mw.Discrete("guns", ["hold", "port", "starboard"])],
    objectives=[mw.Maximise("score", "hits on galleys")],
    rules={"scripted": False},
    state={
        **dict.fromkeys(("east", "south", "course"), (float, GALLEYS)),
        **dict.fromkeys(("hull", "hits"), int),
        **dict.fromkeys(("planks", "reeling"), (int, GALLEYS)),
        "loading": (int, 2),
        "heading": float,
    },
    steps_per_second=15,
    start=start,
    sense=sense,
    step=step,
    score=score,
    draw=draw,
)
