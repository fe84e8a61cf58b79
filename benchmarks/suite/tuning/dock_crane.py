"""Swing crates from a quay out to a barge on a long chain, and set each down without a bump."""

from modewright import contract as mw

STEPS, TICK, RAIL, CHAIN, GRAVITY = 600, 0.1, 12.0, 5.0, 9.8
MOTOR, FRICTION, DECK, GENTLE, HOOKING = 3.0, 0.5, 1.5, 1.5, 10


def hook(state):
    state.x, state.speed = mw.random_between(state, -10.0, -5.0), 0.0
    state.angle, state.swing = mw.random_between(state, -0.3, 0.3), 0.0
    state.barge = mw.random_between(state, 1.0, 9.0)
    state.current = mw.random_between(state, -0.25, 0.25)
    state.busy = HOOKING


def start(state, rules):
    state.wind = mw.random_between(state, -0.5, 0.5)
    hook(state)


def crate(state):
    cos, sin = mw.direction(state.angle)
    gap = state.barge - state.x - CHAIN * sin
    return gap, state.speed + CHAIN * cos * state.swing - state.current


def sense(state, rules, sensors):
    sensors.crate_gap[0], sensors.crate_speed[0] = crate(state)
    sensors.trolley_gap[0], sensors.speed[0] = state.barge - state.x, state.speed
    sensors.angle[0], sensors.swing[0] = state.angle, state.swing
    sensors.x[0], sensors.wind[0], sensors.ready[0] = state.x, state.wind, state.busy == 0


def script(state):
    gap, speed = crate(state)
    wanted = min(max(0.6 * (state.barge - state.x), -3.5), 3.5)
    drive = 0.6 * (wanted - state.speed) + 0.15 * wanted
    drive += 3.0 * state.angle  # Chase the crate, to take the swing out of it.
    release = abs(gap) < 0.4 * DECK and abs(speed) < 0.4 * GENTLE
    return min(max(drive, -1.0), 1.0), 1 if release else 0


def step(state, rules, actions):
    drive, release = script(state) if rules.scripted else (actions.drive[0], actions.hook[0])
    state.done = state.clock >= STEPS
    state.wind = 0.98 * state.wind + mw.random_between(state, -0.12, 0.12)
    if state.busy > 0:
        state.busy -= 1
        return
    speed = state.speed + TICK * (MOTOR * drive - FRICTION * state.speed)
    if abs(state.x + TICK * speed) > RAIL:
        speed = 0.0
    cos, sin = mw.direction(state.angle)
    push = state.wind - (speed - state.speed) / TICK
    state.swing += TICK * ((push * cos - GRAVITY * sin) / CHAIN - 0.03 * state.swing)
    state.angle = mw.wrap(state.angle + TICK * state.swing)
    state.x, state.speed = state.x + TICK * speed, speed
    state.barge += TICK * state.current
    if not 0.5 < state.barge < 10:
        state.current = -state.current
    gap, slip = crate(state)
    if release == 1 and state.barge - gap > -1:  # A catch holds the hook shut over the quay.
        if abs(gap) < DECK:
            state.earned += (1 - 0.5 * abs(gap) / DECK) * max(1 - 0.5 * abs(slip) / GENTLE, 0.1)
        hook(state)


def score(state, rules, scores):
    scores.score[0] = state.earned


def draw(state, rules):
    cos, sin = mw.direction(state.angle)
    x, y = state.x + CHAIN * sin, CHAIN * cos
    yield mw.Rectangle(-RAIL, -1, 2 * RAIL, 9, colour="#1d3146")
    yield mw.Rectangle(-RAIL, 6, RAIL - 1, 2, colour="grey")
    yield mw.Rectangle(state.barge - DECK, 6, 2 * DECK, 0.8, colour="sienna")
    yield mw.Line(state.x, 0, x, y, 0.08, "silver")
    yield mw.Circle(x, y, 0.5, "tan")
    yield mw.Body(state.x, 0, 0.5, npc=0)
    yield mw.Text(f"Earned: {state.earned:.1f}")


GAME = mw.Game(
    name="dock_crane",
    about="Metres east along the rail, and radians from the vertical. A step is 0.1 s.",
    sensors=[
        mw.Sensor("crate_gap", "from the crate to the barge", scale=0.2),
        mw.Sensor("crate_speed", "relative to the barge", scale=0.25),
        mw.Sensor("trolley_gap", "from the trolley to the barge", scale=0.1),
        mw.Sensor("speed", scale=0.25),
        mw.Sensor("angle", scale=2),
        "swing",
        mw.Sensor("x", scale=1 / RAIL),
        "wind",
        "ready",
    ],
    actions=[mw.Continuous("drive"), mw.Discrete("hook", ["hold", "release"])],
    objectives=[mw.Maximise("score", "up to 1 a crate, if it lands still and in the middle")],
    rules={"scripted": False},
    state={
        **dict.fromkeys(["x", "speed", "angle", "swing", "barge", "current"], float),
        "wind": float,
        "earned": float,
        "busy": int,
    },
    steps_per_second=10,
    start=start,
    sense=sense,
    step=step,
    score=score,
    draw=draw,
)
