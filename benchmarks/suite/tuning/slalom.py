"""Ski through as many gates as time allows, past a stump before each, on snow that turns icy."""

from modewright import contract as mw

STEPS, PISTE, GATE, STUMP, FALLS = 500, 12.0, 1.5, 0.8, 3
GRAVITY, STEEPEST, TURN_RATE = 0.035, 1.4, 0.16
SNOW_GRIP, ICE_GRIP, UPRIGHT_DRAG, TUCKED_DRAG = 0.35, 0.12, 0.05, 0.02


def set_gate(state):
    """The gate after becomes the next, and a new one is set below it."""
    last_x, last_y = state.gate_x, state.gate_y
    state.gate_x, state.gate_y, state.icy = state.after_x, state.after_y, state.after_icy
    # Course setters mostly send the skier back across the hill.
    side = -1 if (state.gate_x > last_x) == (mw.random(state) < 0.8) else 1
    across = state.gate_x + side * mw.random_between(state, 3, 8)
    state.after_x = min(max(across, 3 - PISTE), PISTE - 3)
    state.after_y = state.gate_y + mw.random_between(state, 11, 17)
    state.after_icy = mw.random(state) < 0.3
    state.stump_x = (last_x + state.gate_x) / 2 + mw.random_between(state, -4, 4)
    state.stump_y = (last_y + state.gate_y) / 2


def start(state, rules):
    state.x = state.gate_x = mw.random_between(state, -4, 4)
    state.heading = mw.random_between(state, -0.5, 0.5)
    state.after_x, state.after_y, state.down = mw.random_between(state, -4, 4), 14.0, 0.2
    set_gate(state)


def way_to(state, x, y):
    """The turn that points the skis at a place, and how far off it is."""
    dx, dy = x - state.x, y - state.y
    return mw.bearing(state.heading, dy, dx), mw.distance(dx, dy)


def skid(state):
    return mw.bearing(state.heading, state.down, state.across)


def sense(state, rules, sensors):
    sensors.gate_bearing[0], sensors.gate_gap[0] = way_to(state, state.gate_x, state.gate_y)
    sensors.after_bearing[0], sensors.after_gap[0] = way_to(state, state.after_x, state.after_y)
    sensors.stump_bearing[0], sensors.stump_gap[0] = way_to(state, state.stump_x, state.stump_y)
    sensors.heading[0], sensors.skid[0] = state.heading, skid(state)
    sensors.speed[0], sensors.east[0] = mw.distance(state.across, state.down), state.x
    sensors.icy[0], sensors.after_icy[0] = state.icy, state.after_icy


def script(state):
    """Aim at the gate, allowing for skid. Swerve round the stump, and tuck when lined up."""
    way, gap = way_to(state, state.gate_x, state.gate_y)
    if gap < 2:
        way, _ = way_to(state, state.after_x, state.after_y)
    stump, stump_gap = way_to(state, state.stump_x, state.stump_y)
    berth = 1.6 / max(stump_gap, 1.6)
    if stump_gap < gap and abs(stump) < 1.3 and abs(stump - way) < berth:
        way = stump - berth if stump > way else stump + berth
    turn = (way - 0.7 * skid(state)) / TURN_RATE
    tuck = 1.0 if abs(way) < 0.15 and not state.icy else 0.0
    return min(max(turn, -1.0), 1.0), tuck


def step(state, rules, actions):
    turn, tuck = actions.carve[0], actions.tuck[0]
    if rules.scripted:
        turn, tuck = script(state)
    heading = state.heading + TURN_RATE * (1 - 0.5 * tuck) * turn
    state.heading = min(max(heading, -STEEPEST), STEEPEST)
    cos, sin = mw.direction(state.heading)
    along = state.down * cos + state.across * sin
    sideways = state.across * cos - state.down * sin
    drag = UPRIGHT_DRAG + (TUCKED_DRAG - UPRIGHT_DRAG) * tuck
    along += GRAVITY * cos - drag * along * abs(along)
    # The edges scrub off sideways speed, so every skid costs pace.
    sideways *= 1 - (ICE_GRIP if state.icy else SNOW_GRIP)
    state.down, state.across = along * cos - sideways * sin, along * sin + sideways * cos
    state.x += state.across
    state.y += state.down
    if mw.distance(state.stump_x - state.x, state.stump_y - state.y) < STUMP:
        state.falls += 1
        state.y, state.down, state.across = state.stump_y + STUMP, 0.05, 0.0
    if state.y >= state.gate_y:
        state.gates += int(abs(state.x - state.gate_x) < GATE)
        set_gate(state)
    state.done = abs(state.x) > PISTE or state.falls >= FALLS or state.clock >= STEPS


def score(state, rules, scores):
    scores.score[0] = state.gates


def draw(state, rules):
    # The hill scrolls past the skier, so that the board stays the same size.
    yield mw.Rectangle(-PISTE, -16, 2 * PISTE, 52, "#9fc4dd" if state.icy else "#e4ebf0")
    for x, y in ((state.gate_x, state.gate_y), (state.after_x, state.after_y)):
        yield mw.Circle(x - GATE, y - state.y, 0.3, "crimson")
        yield mw.Circle(x + GATE, y - state.y, 0.3, "crimson")
    yield mw.Circle(state.stump_x, state.stump_y - state.y, STUMP, "saddlebrown")
    cos, sin = mw.direction(state.heading)
    yield mw.Line(state.x - sin, -cos, state.x + sin, cos, 0.3, "navy")
    yield mw.Body(state.x, 0, 0.6, npc=0, health=1 - state.falls / FALLS)
    yield mw.Text(f"Gates: {state.gates}")


GAME = mw.Game(
    name="slalom",
    about="Metres. The hill falls southward, and angles are radians from south towards east.",
    sensors=[
        mw.Sensor("gate_bearing", "the turn that faces the next gate"),
        mw.Sensor("gate_gap", scale=1 / 15),
        mw.Sensor("after_bearing", "the turn that faces the gate after it"),
        mw.Sensor("after_gap", scale=1 / 30),
        mw.Sensor("stump_bearing", "the turn that faces the stump", scale=0.5),
        mw.Sensor("stump_gap", scale=0.1),
        mw.Sensor("heading", "0 is straight downhill"),
        mw.Sensor("skid", "the way we move, less the way the skis point", scale=2),
        "speed",
        mw.Sensor("east", "the run ends at 12 either way", scale=1 / PISTE),
        mw.Sensor("icy", "the stretch down to the next gate is ice"),
        mw.Sensor("after_icy", "the stretch below that gate is ice"),
    ],
    actions=[mw.Continuous("carve"), mw.Continuous("tuck", low=0)],
    objectives=[mw.Maximise("score", "gates passed before the third fall or the end of the run")],
    rules={"scripted": False},
    state={
        **dict.fromkeys(("x", "y", "heading", "down", "across", "stump_x", "stump_y"), float),
        **dict.fromkeys(("gate_x", "gate_y", "after_x", "after_y"), float),
        **dict.fromkeys(("icy", "after_icy"), bool),
        **dict.fromkeys(("gates", "falls"), int),
    },
    steps_per_second=20,
    start=start,
    sense=sense,
    step=step,
    score=score,
    draw=draw,
)
