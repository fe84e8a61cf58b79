"""Walk a high wire in gusts, sliding a pole to stay up, while pigeons settle on its ends."""

from modewright import contract as mw

STEPS, SPAN, TOP_PACE = 500, 20.0, 0.2
FALL, TOPPLE, POLE_PULL, POLE_RATE = 0.6, 0.012, 0.006, 0.2
WIND_PUSH, PIGEON_PULL, FOOTFALL = 0.002, 0.0012, 0.016


def start(state, rules):
    state.lean = mw.random_between(state, -0.1, 0.1)
    state.spin = mw.random_between(state, -0.01, 0.01)
    state.gust = mw.random_between(state, -0.5, 0.5)


def slack(state):
    """0 at a mast, and 1 midway between two, where the wire gives most."""
    along = state.walked % SPAN / SPAN
    return 4 * along * (1 - along)


def sense(state, rules, sensors):
    sensors.lean[0], sensors.spin[0] = state.lean, state.spin
    sensors.pole[0], sensors.pace[0] = state.pole, state.pace
    sensors.wind[0], sensors.flag[0] = state.wind, state.gust
    sensors.pigeon[0], sensors.slack[0] = state.pigeon, slack(state)


def script(state):
    """Slide the pole against the lean and the wind, and slow down when wobbling."""
    wobble = state.lean + 8 * state.spin
    pole = -5 * wobble - 0.3 * state.wind
    pace = 0.8 - 3 * abs(wobble)
    return min(max(pole, -1.0), 1.0), min(max(pace, 0.0), 1.0)


def weather(state):
    if mw.random(state) < 0.03:
        state.gust = mw.random_between(state, -1, 1)
    # The wind lags the flag, which gives the walker some warning.
    state.wind += 0.1 * (state.gust - state.wind)
    if state.pigeon == 0:
        if mw.random(state) < 0.015:
            state.pigeon = 2 * mw.random_below(state, 2) - 1
    elif mw.random(state) < 0.025:
        state.pigeon = 0


def step(state, rules, actions):
    pole, pace = actions.slide[0], actions.walk[0]
    if rules.scripted:
        pole, pace = script(state)
    weather(state)
    state.pole += min(max(pole - state.pole, -POLE_RATE), POLE_RATE)
    state.pace += 0.15 * (pace - state.pace)
    state.spin += TOPPLE * state.lean + POLE_PULL * state.pole
    state.spin += WIND_PUSH * state.wind + PIGEON_PULL * state.pigeon
    # Hurrying shakes the wire out of all proportion, so full pace is safe only near a mast.
    shake = FOOTFALL * state.pace * state.pace * (0.3 + slack(state))
    state.spin += shake * mw.random_between(state, -1, 1)
    state.lean += state.spin
    state.walked += TOP_PACE * state.pace
    state.done = abs(state.lean) > FALL or state.clock >= STEPS


def score(state, rules, scores):
    scores.score[0] = state.walked


def draw(state, rules):
    yield mw.Rectangle(-4, -4, 8, 6, "#31465f")
    yield mw.Line(0, 0, 0, 2, 0.05, "silver")
    cos, sin = mw.direction(state.lean)
    x, y = 1.2 * sin, -1.2 * cos
    yield mw.Line(0, 0, x, y, 0.15, "wheat")
    left, right = state.pole - 2, state.pole + 2
    yield mw.Line(x + left * cos, y + left * sin, x + right * cos, y + right * sin, 0.06, "peru")
    if state.pigeon != 0:
        end = right if state.pigeon > 0 else left
        yield mw.Circle(x + end * cos, y + end * sin - 0.15, 0.15, "lightgrey")
    yield mw.Line(0, -3.5, 2 * state.gust, -3.5, 0.2, "crimson")
    yield mw.Body(1.6 * sin, -1.6 * cos, 0.3, npc=0)
    yield mw.Text(f"Walked: {state.walked:.1f} m")


GAME = mw.Game(
    name="high_wire",
    about="Metres along the wire. Lean is in radians; it, the pole and the wind count rightward.",
    sensors=[
        mw.Sensor("lean", "the walker falls at 0.6 either way", scale=1 / FALL),
        mw.Sensor("spin", "change of lean in the last step", scale=20),
        mw.Sensor("pole", "how far the pole is slid"),
        mw.Sensor("pace", "the share of the top pace"),
        "wind",
        mw.Sensor("flag", "the wind that is on its way"),
        mw.Sensor("pigeon", "-1 on the pole's left end, 1 on its right, or 0"),
        mw.Sensor("slack", "0 at a mast, and 1 midway between two"),
    ],
    actions=[mw.Continuous("slide"), mw.Continuous("walk", low=0)],
    objectives=[mw.Maximise("score", "metres walked before a fall or the end of the show")],
    rules={"scripted": False},
    state={
        **dict.fromkeys(("lean", "spin", "pole", "pace", "walked", "wind", "gust"), float),
        "pigeon": int,
    },
    steps_per_second=20,
    start=start,
    sense=sense,
    step=step,
    score=score,
    draw=draw,
)
