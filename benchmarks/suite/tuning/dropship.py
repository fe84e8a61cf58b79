"""Fly a tumbling dropship down to a pad, and land it gently and upright before the fuel is gone."""

from modewright import contract as mw

STEPS, GRAVITY, THRUST, TORQUE, FUEL = 400, 0.01, 0.025, 0.006, 130.0
PAD, SKY, SAFE_SPEED, SAFE_TILT = 4.0, 70.0, 0.3, 0.25
LEFT, NEITHER, RIGHT = 0, 1, 2


def start(state, rules):
    state.x, state.height = mw.random_between(state, -30, 30), mw.random_between(state, 30, 45)
    state.drift, state.climb = (
        mw.random_between(state, -0.3, 0.3),
        mw.random_between(state, -0.3, 0),
    )
    state.tilt, state.spin = (
        mw.random_between(state, -0.6, 0.6),
        mw.random_between(state, -0.04, 0.04),
    )
    state.wind, state.fuel = mw.random_between(state, -0.001, 0.001), FUEL


def sense(state, rules, sensors):
    sensors.pad_east[0], sensors.height[0] = -state.x, state.height
    sensors.drift[0], sensors.climb[0] = state.drift, state.climb
    sensors.tilt[0], sensors.spin[0] = state.tilt, state.spin
    sensors.wind[0], sensors.fuel[0] = state.wind, state.fuel


def clamp(value, most):
    return min(max(value, -most), most)


def script(state):
    """Lean towards the pad, and sink more slowly the lower we are. Hover until over it."""
    drift = clamp(-0.025 * state.x, 0.4)
    tilt = clamp(2 * (drift - state.drift), 0.5 if state.height > 2 else 0.15)
    error = tilt - state.tilt - 8 * state.spin
    jets = RIGHT if error > 0.04 else LEFT if error < -0.04 else NEITHER
    climb = -0.1 - 0.01 * state.height
    if abs(state.x) > PAD - 1 and state.height < 8:
        climb = 0.0
    return min(max(GRAVITY / THRUST + 4 * (climb - state.climb), 0.0), 1.0), jets


def touch_down(state):
    speed = mw.distance(state.drift, state.climb)
    state.points = 10 * max(1 - abs(state.x) / 30, 0.0) + 20 * max(1 - speed, 0.0)
    if speed < SAFE_SPEED and abs(state.tilt) < SAFE_TILT:
        state.points += 50 + 40 * state.fuel / FUEL if abs(state.x) < PAD else 15


def step(state, rules, actions):
    throttle, jets = actions.throttle[0], actions.jets[0]
    if rules.scripted:
        throttle, jets = script(state)
    burn = min(throttle, state.fuel)
    state.fuel -= burn
    state.spin += TORQUE * (jets - NEITHER)
    state.tilt = mw.wrap(state.tilt + state.spin)
    cos, sin = mw.direction(state.tilt)
    state.drift += THRUST * burn * sin + state.wind + mw.random_between(state, -0.004, 0.004)
    state.climb += THRUST * burn * cos - GRAVITY
    state.x += state.drift
    state.height += state.climb
    if state.height <= 0:
        touch_down(state)
    lost = abs(state.x) > SKY or state.height > SKY
    state.done = state.clock >= STEPS or state.height <= 0 or lost


def score(state, rules, scores):
    scores.score[0] = state.points


def draw(state, rules):
    yield mw.Rectangle(-SKY, 0, 2 * SKY, 2, "#232b38")
    yield mw.Rectangle(-PAD, 0, 2 * PAD, 1, "gold")
    yield mw.Body(state.x, -state.height - 1.5, 1.5, state.tilt - 1.571, npc=0)
    yield mw.Text(f"Fuel: {state.fuel:.0f}")


GAME = mw.Game(
    name="dropship",
    about="Metres, steps, and radians clockwise from upright.",
    sensors=[
        mw.Sensor("pad_east", scale=1 / 30),
        mw.Sensor("height", scale=1 / 40),
        mw.Sensor("drift", "speed to the east", scale=2),
        mw.Sensor("climb", "speed upwards", scale=2),
        "tilt",
        mw.Sensor("spin", scale=10),
        mw.Sensor("wind", "its push to the east", scale=1000),
        mw.Sensor("fuel", scale=1 / FUEL),
    ],
    actions=[mw.Continuous("throttle", low=0), mw.Discrete("jets", ["left", "neither", "right"])],
    objectives=[
        mw.Maximise("score", "30 for aim and softness; 15 if intact, or 50 and fuel on the pad")
    ],
    rules={"scripted": False},
    state=dict.fromkeys(
        ("x", "height", "drift", "climb", "tilt", "spin", "wind", "fuel", "points"), float
    ),
    start=start,
    sense=sense,
    step=step,
    score=score,
    draw=draw,
)
