"""A map shows where treasure is buried, for three steps. Walk there from memory. Eight rounds."""

from modewright import contract as mw

ROUNDS, SHOWN_STEPS, ROUND_STEPS = 8, 3, 30
FIELD, SPEED, DIG_RADIUS = 10.0, 1.0, 5.0


def bury(state):
    state.treasure_x = mw.random_between(state, -FIELD, FIELD)
    state.treasure_y = mw.random_between(state, -FIELD, FIELD)


def start(state, rules):
    state.x, state.y = mw.random_between(state, -FIELD, FIELD), mw.random_between(state, -3, 3)
    bury(state)


def sense(state, rules, sensors):
    shown = state.age < SHOWN_STEPS
    sensors.shown[0] = shown
    sensors.map_x[0] = state.treasure_x if shown else 0.0
    sensors.map_y[0] = state.treasure_y if shown else 0.0
    sensors.x[0], sensors.y[0] = state.x, state.y


def script(state):
    if state.age < SHOWN_STEPS:
        state.remembered_x, state.remembered_y = state.treasure_x, state.treasure_y
    return state.remembered_x - state.x, state.remembered_y - state.y


def step(state, rules, actions):
    east, south = actions.east[0], actions.south[0]
    if rules.scripted:
        east, south = script(state)
    size = max(mw.distance(east, south), 1.0)
    state.x = min(max(state.x + SPEED * east / size, -FIELD), FIELD)
    state.y = min(max(state.y + SPEED * south / size, -FIELD), FIELD)
    state.age += 1
    if state.age == ROUND_STEPS:
        miss = mw.distance(state.treasure_x - state.x, state.treasure_y - state.y)
        state.gold += min(1.0, max(0.0, 1.5 * (1 - miss / DIG_RADIUS)))
        state.age = 0
        bury(state)
    state.done = state.clock >= ROUNDS * ROUND_STEPS


def score(state, rules, scores):
    scores.score[0] = state.gold / ROUNDS


def draw(state, rules):
    yield mw.Rectangle(-FIELD, -FIELD, 2 * FIELD, 2 * FIELD, colour="#232b38")
    yield mw.Circle(state.treasure_x, state.treasure_y, DIG_RADIUS / 3, colour="#e9c46a55")
    yield mw.Body(state.x, state.y, 0.5, npc=0)


GAME = mw.Game(
    name="treasure",
    about="Metres from the middle of the field, x east and y south.",
    sensors=[
        mw.Sensor("shown", "whether the map can be read"),
        mw.Sensor("map_x", "0 unless shown", scale=1 / FIELD),
        mw.Sensor("map_y", "0 unless shown", scale=1 / FIELD),
        mw.Sensor("x", scale=1 / FIELD),
        mw.Sensor("y", scale=1 / FIELD),
    ],
    actions=[mw.Continuous("east"), mw.Continuous("south")],
    objectives=[mw.Maximise("score", "share of the gold dug up; a near miss gets some")],
    rules={"scripted": False},
    state={
        "x": float,
        "y": float,
        "treasure_x": float,
        "treasure_y": float,
        "age": int,
        "gold": float,
        "remembered_x": float,
        "remembered_y": float,
    },
    start=start,
    sense=sense,
    step=step,
    score=score,
    draw=draw,
)
