"""Return twelve serves. The ball is seen for five steps, and flies the other twenty in fog."""

from modewright import contract as mw

SERVES, SEEN_STEPS, FLIGHT_STEPS = 12, 5, 25
HALF_COURT, SPEED, RACKET = 10.0, 0.9, 2.0


def serve(state):
    state.ball = mw.random_between(state, -HALF_COURT, HALF_COURT)
    state.drift = (mw.random_between(state, -HALF_COURT, HALF_COURT) - state.ball) / FLIGHT_STEPS
    state.age = 0


def start(state, rules):
    state.x = mw.random_between(state, -HALF_COURT, HALF_COURT)
    serve(state)


def sense(state, rules, sensors):
    seen = state.age < SEEN_STEPS
    sensors.seen[0] = seen
    sensors.ball[0] = state.ball if seen else 0.0
    sensors.drift[0] = state.drift if seen else 0.0
    sensors.flight[0], sensors.x[0] = state.age, state.x


def script(state):
    if state.age < SEEN_STEPS:
        state.expected = state.ball + state.drift * (FLIGHT_STEPS - state.age)
    return min(max(state.expected - state.x, -1.0), 1.0)


def step(state, rules, actions):
    run = script(state) if rules.scripted else actions.run[0]
    state.x = min(max(state.x + SPEED * run, -HALF_COURT), HALF_COURT)
    state.ball += state.drift
    state.age += 1
    if state.age == FLIGHT_STEPS:
        if abs(state.ball - state.x) < RACKET:
            state.returned += 1
        serve(state)
    state.done = state.clock >= SERVES * FLIGHT_STEPS


def score(state, rules, scores):
    scores.score[0] = state.returned / SERVES


def draw(state, rules):
    yield mw.Rectangle(-HALF_COURT, 0, 2 * HALF_COURT, FLIGHT_STEPS, colour="#232b38")
    yield mw.Circle(state.ball, state.age, 0.4, "yellow" if state.age < SEEN_STEPS else "grey")
    yield mw.Body(state.x, FLIGHT_STEPS, RACKET, npc=0)


GAME = mw.Game(
    name="fog_tennis",
    about="Metres to the right of the court's centre line.",
    sensors=[
        "seen",
        mw.Sensor("ball", "0 unless seen", scale=1 / HALF_COURT),
        mw.Sensor("drift", "the ball's metres a step; 0 unless seen", scale=2),
        mw.Sensor("flight", "steps since the serve", scale=1 / FLIGHT_STEPS),
        mw.Sensor("x", scale=1 / HALF_COURT),
    ],
    actions=[mw.Continuous("run")],
    objectives=[mw.Maximise("score", "share of serves returned")],
    rules={"scripted": False},
    state={
        "x": float,
        "ball": float,
        "drift": float,
        "age": int,
        "returned": int,
        "expected": float,
    },
    start=start,
    sense=sense,
    step=step,
    score=score,
    draw=draw,
)
