"""Drop gems into five columns. Three or more of a colour that touch vanish, as rubble falls."""

from modewright import contract as mw

COLUMNS, DEPTH, KINDS, STEPS, RUBBLE_EVERY = 5, 8, 7, 300, 4
EMPTY, RUBBLE = 0, KINDS + 1
SIDES = ((1, 0), (-1, 0), (0, 1), (0, -1))
COLOURS = (
    "#232b38",
    "crimson",
    "gold",
    "seagreen",
    "steelblue",
    "orchid",
    "coral",
    "white",
    "grey",
)


def deal(state):
    state.gem, state.next_gem = state.next_gem, 1 + mw.random_below(state, KINDS)


def start(state, rules):
    for column in range(COLUMNS):
        state.height[column] = mw.random_below(state, 3)
        for row in range(state.height[column]):
            state.well[column, row] = 1 + mw.random_below(state, KINDS)
    deal(state)
    deal(state)


def at(state, column, row):
    return state.well[column, row] if 0 <= column < COLUMNS and 0 <= row < DEPTH else EMPTY


def group(state, column, gem):
    """Where a gem would land in a column, and every square of its colour that it would join."""
    squares, done = [(column, state.height[column])], 0
    while done < len(squares):
        x, y = squares[done]
        done += 1
        for dx, dy in SIDES:
            if at(state, x + dx, y + dy) == gem and (x + dx, y + dy) not in squares:
                squares.append((x + dx, y + dy))
    return squares


def covers_pair(state, column):
    """Whether the column's top gem already touches one of its colour."""
    row = state.height[column] - 1
    top = at(state, column, row)
    touching = [at(state, column + dx, row + dy) == top for dx, dy in SIDES]
    return EMPTY < top < RUBBLE and any(touching)


def sense(state, rules, sensors):
    for column in range(COLUMNS):
        sensors.height[column, 0] = state.height[column]
        sensors.joins[column, 0] = len(group(state, column, state.gem)) - 1
        sensors.next_joins[column, 0] = len(group(state, column, state.next_gem)) - 1
        sensors.pair[column, 0] = covers_pair(state, column)
        state.allowed.column[column, 0] = state.height[column] < DEPTH
    sensors.rubble_in[0] = state.rubble_in


def script(state):
    """Join as many as we can. Failing that, keep low and bury no pair."""
    best, choice = -100, 0
    for column in range(COLUMNS):
        joins = len(group(state, column, state.gem)) - 1
        value = 6 * joins - state.height[column]
        if joins == 0 and covers_pair(state, column):
            value -= 3
        if state.height[column] < DEPTH and value > best:
            best, choice = value, column
    return choice


def settle(state):
    for column in range(COLUMNS):
        state.height[column] = 0
        for row in range(DEPTH):
            gem, state.well[column, row] = state.well[column, row], EMPTY
            if gem != EMPTY:
                state.well[column, state.height[column]] = gem
                state.height[column] += 1


def step(state, rules, actions):
    column = script(state) if rules.scripted else actions.column[0]
    squares = group(state, column, state.gem)
    if len(squares) >= 3:
        state.cleared += len(squares)
        for x, y in squares:
            state.well[x, y] = EMPTY
            for dx, dy in SIDES:
                if at(state, x + dx, y + dy) == RUBBLE:
                    state.well[x + dx, y + dy] = EMPTY
    else:
        state.well[column, state.height[column]] = state.gem
    settle(state)
    if state.rubble_in == 0:
        column, state.rubble_in = mw.random_below(state, COLUMNS), RUBBLE_EVERY
        if state.height[column] < DEPTH:
            state.well[column, state.height[column]] = RUBBLE
            state.height[column] += 1
    state.rubble_in -= 1
    deal(state)
    state.done = state.clock >= STEPS or state.height.min() == DEPTH


def score(state, rules, scores):
    scores.score[0] = state.cleared


def draw(state, rules):
    for column in range(COLUMNS):
        for row in range(DEPTH):
            yield mw.Rectangle(column, DEPTH - row, 0.95, 0.95, COLOURS[state.well[column, row]])
    yield mw.Circle(COLUMNS / 2, 0.3, 0.45, COLOURS[state.gem])
    yield mw.Body(-0.7, 0.3, 0.4, npc=0)


GAME = mw.Game(
    name="gem_well",
    about="One gem a step. Rubble breaks beside a match, and a full well ends the game.",
    sensors=[
        mw.SensorGroup("height", COLUMNS, "of column {}", scale=1 / DEPTH),
        mw.SensorGroup("joins", COLUMNS, "gems that ours would join in column {}", scale=0.5),
        mw.SensorGroup("next_joins", COLUMNS, "the same for the next gem, column {}", scale=0.5),
        mw.SensorGroup("pair", COLUMNS, "the top of column {} is one of a pair"),
        mw.Sensor("rubble_in", "steps until rubble falls", scale=1 / RUBBLE_EVERY),
    ],
    actions=[mw.Discrete("column", ["a", "b", "c", "d", "e"], masked=True)],
    objectives=[mw.Maximise("score", "gems cleared")],
    rules={"scripted": False},
    state={
        **dict.fromkeys(("gem", "next_gem", "rubble_in", "cleared"), int),
        "height": (int, COLUMNS),
        "well": (int, COLUMNS, DEPTH),
    },
    steps_per_second=4,
    start=start,
    sense=sense,
    step=step,
    score=score,
    draw=draw,
)
