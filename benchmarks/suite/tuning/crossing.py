"""Hop across six lanes of traffic as often as you can, on three lives."""

from modewright import contract as mw

WIDTH, LANES, STEPS, LIVES, SIGHT = 11, 6, 300, 3, 4
WAIT, UP, DOWN, WEST, EAST = 0, 1, 2, 3, 4
ROWS = LANES + 2  # with a kerb on each side


def drive(state, row):
    """Move a lane's cars on one square, and perhaps let another in."""
    entry = 0 if state.flow[row] > 0 else WIDTH - 1
    for square in range(WIDTH - 1, 0, -1):
        x = entry + square * state.flow[row]
        state.cars[row, x] = state.cars[row, x - state.flow[row]]
    state.cars[row, entry] = mw.random(state) < (0.4 if state.cars[row, entry] else 0.2)


def new_road(state):
    for row in range(1, LANES + 1):
        state.flow[row] = 2 * mw.random_below(state, 2) - 1
        state.period[row] = 1 + mw.random_below(state, 3)
        for _ in range(WIDTH):
            drive(state, row)
    state.x, state.row, state.furthest = 3 + mw.random_below(state, WIDTH - 6), 0, 0


def start(state, rules):
    state.lives = LIVES
    new_road(state)


def has_car(state, row, x):
    return 0 < row <= LANES and 0 <= x < WIDTH and state.cars[row, x]


def oncoming(state, row):
    """Squares to the next car that will pass our column, and 0 if one is in it."""
    for gap in range(SIGHT):
        if row > 0 and has_car(state, row, state.x - gap * state.flow[row]):
            return gap
    return SIGHT


def velocity(state, row):
    return state.flow[row] / state.period[row] if 0 < row <= LANES else 0.0


def sense(state, rules, sensors):
    for lane in range(3):
        row = state.row + lane - 1
        sensors.oncoming[lane, 0] = oncoming(state, row)
        sensors.velocity[lane, 0] = velocity(state, row)
        sensors.car_west[lane, 0] = has_car(state, row, state.x - 1)
        sensors.car_east[lane, 0] = has_car(state, row, state.x + 1)
    sensors.column[0], sensors.row[0] = state.x, state.row


def script(state):
    """Go on if it is clear. Otherwise wait, step back, or run with the traffic."""
    if oncoming(state, state.row + 1) > 1:
        return UP
    if oncoming(state, state.row) > 1:
        return WAIT
    if oncoming(state, state.row - 1) > 1:
        return DOWN
    return EAST if velocity(state, state.row) > 0 else WEST


def step(state, rules, actions):
    hop = script(state) if rules.scripted else actions.hop[0]
    state.row = max(state.row + int(hop == UP) - int(hop == DOWN), 0)
    state.x = min(max(state.x + int(hop == EAST) - int(hop == WEST), 0), WIDTH - 1)
    hit = has_car(state, state.row, state.x)
    for row in range(1, LANES + 1):
        if state.clock % state.period[row] == 0:
            drive(state, row)
    if hit or has_car(state, state.row, state.x):
        state.lives -= 1
        new_road(state)
    elif state.row > LANES:
        state.points += 10
        new_road(state)
    elif state.row > state.furthest:
        state.points, state.furthest = state.points + 1, state.row
    state.done = state.clock >= STEPS or state.lives == 0


def score(state, rules, scores):
    scores.score[0] = state.points


def draw(state, rules):
    yield mw.Rectangle(0, 0, WIDTH, ROWS, "seagreen")
    yield mw.Rectangle(0, 1, WIDTH, LANES, "#232b38")
    for row in range(ROWS):
        for x in range(WIDTH):
            if state.cars[row, x]:
                yield mw.Rectangle(x, ROWS - row - 0.85, 1, 0.7, "orangered")
    yield mw.Body(state.x + 0.5, ROWS - state.row - 0.5, 0.4, npc=0, health=state.lives / LIVES)


GAME = mw.Game(
    name="crossing",
    about="Squares. Lanes 0 to 2 are the one behind, ours, and the one ahead.",
    sensors=[
        mw.SensorGroup("oncoming", 3, "squares to the next car in lane {}", scale=1 / SIGHT),
        mw.SensorGroup("velocity", 3, "of lane {}, to the east"),
        mw.SensorGroup("car_west", 3, "one square west in lane {}"),
        mw.SensorGroup("car_east", 3, "one square east in lane {}"),
        mw.Sensor("column", offset=5, scale=0.2),
        mw.Sensor("row", scale=1 / LANES),
    ],
    actions=[mw.Discrete("hop", ["wait", "up", "down", "west", "east"])],
    objectives=[mw.Maximise("score", "1 for each new lane reached, and 10 for the far kerb")],
    rules={"scripted": False},
    state={
        **dict.fromkeys(("x", "row", "furthest", "lives", "points"), int),
        **dict.fromkeys(("flow", "period"), (int, ROWS)),
        "cars": (bool, ROWS, WIDTH),
    },
    steps_per_second=5,
    start=start,
    sense=sense,
    step=step,
    score=score,
    draw=draw,
)
