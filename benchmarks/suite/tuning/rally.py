"""Race round a new gravel circuit each time, in a car that slides if it corners too fast."""

import math

from modewright import contract as mw

STEPS, POSTS, HALF_WIDTH, TOP_SPEED, GRIP = 400, 48, 4.0, 3.0, 0.11
LOOK = (1, 2, 4)  # the posts that the driver sees, counted from the last one passed


def start(state, rules):
    sweep, twist = mw.random_between(state, 0, math.tau), mw.random_between(state, 0, math.tau)
    bends, way = 4 + mw.random_below(state, 3), 1 if mw.random(state) < 0.5 else -1
    for post in range(POSTS):
        angle = math.tau * post / POSTS
        far = 60 + 14 * mw.direction(mw.wrap(2 * angle + sweep))[1]
        far += 9 * mw.direction(mw.wrap(bends * angle + twist))[1]
        cos, sin = mw.direction(angle)
        state.post_x[post], state.post_y[post] = far * cos, way * far * sin
    state.x, state.y = state.post_x[0], state.post_y[0]
    state.heading = mw.angle_of(state.post_x[1] - state.x, state.post_y[1] - state.y)


def place(state):
    """The share of this stretch that is driven, and how far right of its middle the car is."""
    last, post = state.passed % POSTS, (state.passed + 1) % POSTS
    x, y = state.post_x[last], state.post_y[last]
    dx, dy = state.post_x[post] - x, state.post_y[post] - y
    length = mw.distance(dx, dy)
    along, right = mw.relative_position(dx / length, dy / length, state.x - x, state.y - y)
    return along / length, right


def road_bearing(state, look):
    post = (state.passed + LOOK[look]) % POSTS
    return mw.bearing(state.heading, state.post_x[post] - state.x, state.post_y[post] - state.y)


def motion(state):
    cos, sin = mw.direction(state.heading)
    return mw.relative_position(cos, sin, state.vx, state.vy)


def sense(state, rules, sensors):
    for look in range(len(LOOK)):
        sensors.road[look, 0] = road_bearing(state, look)
    sensors.speed[0], sensors.slide[0] = motion(state)
    sensors.off_centre[0], sensors.wheel[0] = place(state)[1], state.wheel


def script(state):
    """Steer for the road ahead, allow for the slide, and brake for bends."""
    speed, slide = motion(state)
    steer = 2.5 * road_bearing(state, 1) - 0.8 * slide - 0.08 * place(state)[1]
    wanted = max(2.1 - 1.3 * abs(road_bearing(state, 2)), 1.0)
    return min(max(steer, -1.0), 1.0), min(max(4 * (wanted - speed), -1.0), 1.0)


def step(state, rules, actions):
    steer, pedal = actions.steer[0], actions.pedal[0]
    if rules.scripted:
        steer, pedal = script(state)
    state.wheel += 0.5 * (steer - state.wheel)
    state.heading = mw.wrap(state.heading + 0.18 * state.wheel * min(abs(motion(state)[0]), 1.0))
    speed, slide = motion(state)
    speed = max(speed + (0.07 if pedal > 0 else 0.12) * pedal, 0.0)
    slide -= min(max(slide, -GRIP), GRIP)
    drag = 0.12 if abs(place(state)[1]) > HALF_WIDTH else 0.07 / TOP_SPEED
    cos, sin = mw.direction(state.heading)
    state.vx = (1 - drag) * (speed * cos - slide * sin)
    state.vy = (1 - drag) * (speed * sin + slide * cos)
    state.x, state.y = state.x + state.vx, state.y + state.vy
    if place(state)[0] >= 1:
        state.passed += 1
    # Beyond the grass are trees.
    state.done = state.clock >= STEPS or abs(place(state)[1]) > 2.5 * HALF_WIDTH


def score(state, rules, scores):
    scores.score[0] = state.passed + min(max(place(state)[0], 0.0), 1.0)


def draw(state, rules):
    x, y = state.post_x, state.post_y
    for post in range(POSTS):
        yield mw.Line(x[post - 1], y[post - 1], x[post], y[post], 2 * HALF_WIDTH, "#8b7d6bcc")
    yield mw.Body(state.x, state.y, 1.3, state.heading, npc=0)


GAME = mw.Game(
    name="rally",
    about="Metres, and radians to the right. Posts mark the middle of the road. Grass is slow.",
    sensors=[
        mw.SensorGroup("road", len(LOOK), "bearing of post {} ahead", scale=2 / math.pi),
        mw.Sensor("speed", scale=1 / TOP_SPEED),
        mw.Sensor("slide", "speed to the right"),
        mw.Sensor("off_centre", "to the right of the middle of the road", scale=1 / HALF_WIDTH),
        mw.Sensor("wheel"),
    ],
    actions=[mw.Continuous("steer"), mw.Continuous("pedal", "below 0 is the brake")],
    objectives=[mw.Maximise("score", "posts passed, with 48 to a lap")],
    rules={"scripted": False},
    state={
        **dict.fromkeys(("x", "y", "vx", "vy", "heading", "wheel"), float),
        **dict.fromkeys(("post_x", "post_y"), (float, POSTS)),
        "passed": int,
    },
    steps_per_second=15,
    start=start,
    sense=sense,
    step=step,
    score=score,
    draw=draw,
)
