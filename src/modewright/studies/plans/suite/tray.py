"""Tilt a tray to roll a ball onto one mark after another, in gusts, without dropping it."""

from modewright import contract as mw

STEPS, MARK_STEPS, TICK = 400, 100, 0.05
HALF_TRAY, MARK_RADIUS = 0.5, 0.1
GRAVITY, GUST, MOST_TILT, TILT_RATE = 7.0, 0.6, 0.3, 1.0


def move_mark(state):
    for axis in range(2):
        state.mark[axis] = mw.random_between(state, -0.35, 0.35)


def start(state, rules):
    for axis in range(2):
        state.ball[axis] = mw.random_between(state, -0.3, 0.3)
        state.velocity[axis] = mw.random_between(state, -0.2, 0.2)
    move_mark(state)


def sense(state, rules, sensors):
    for axis in range(2):
        sensors.ball[axis, 0], sensors.mark[axis, 0] = state.ball[axis], state.mark[axis]
        sensors.velocity[axis, 0], sensors.tilt[axis, 0] = state.velocity[axis], state.tilt[axis]


def script(state, axis):
    """A proportional-derivative controller sets the tilt to aim for."""
    wanted = 0.8 * (state.mark[axis] - state.ball[axis]) - 0.6 * state.velocity[axis]
    return min(max(10 * (wanted - state.tilt[axis]), -1.0), 1.0)


def step(state, rules, actions):
    for axis in range(2):
        push = actions.tilt_south[0] if axis else actions.tilt_east[0]
        if rules.scripted:
            push = script(state, axis)
        tilt = state.tilt[axis] + TILT_RATE * TICK * push
        state.tilt[axis] = min(max(tilt, -MOST_TILT), MOST_TILT)
        gust = mw.random_between(state, -GUST, GUST)
        state.velocity[axis] += (GRAVITY * state.tilt[axis] + gust) * TICK
        state.ball[axis] += state.velocity[axis] * TICK
    miss = mw.distance(state.mark[0] - state.ball[0], state.mark[1] - state.ball[1])
    state.points += 1.0 if miss < MARK_RADIUS else 0.1
    if state.clock % MARK_STEPS == 0:
        move_mark(state)
    state.done = state.clock >= STEPS or max(abs(state.ball[0]), abs(state.ball[1])) > HALF_TRAY


def score(state, rules, scores):
    scores.score[0] = state.points


def draw(state, rules):
    yield mw.Rectangle(-HALF_TRAY, -HALF_TRAY, 2 * HALF_TRAY, 2 * HALF_TRAY, colour="#232b38")
    yield mw.Circle(state.mark[0], state.mark[1], MARK_RADIUS, colour="#e9c46a55")
    yield mw.Body(state.ball[0], state.ball[1], 0.03, npc=0)


GAME = mw.Game(
    name="tray",
    about="Metres from the tray's middle, radians and seconds. Axis 0 is east, and 1 south.",
    sensors=[
        mw.SensorGroup("ball", 2, scale=1 / HALF_TRAY),
        mw.SensorGroup("mark", 2, scale=1 / HALF_TRAY),
        mw.SensorGroup("velocity", 2),
        mw.SensorGroup("tilt", 2, scale=1 / MOST_TILT),
    ],
    actions=[mw.Continuous("tilt_east"), mw.Continuous("tilt_south")],
    objectives=[mw.Maximise("score", "1 for a step on the mark, and 0.1 for one on the tray")],
    rules={"scripted": False},
    state=dict.fromkeys(("ball", "mark", "velocity", "tilt"), (float, 2)) | {"points": float},
    steps_per_second=1 / TICK,
    start=start,
    sense=sense,
    step=step,
    score=score,
    draw=draw,
)
