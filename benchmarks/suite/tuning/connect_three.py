"""Ten games of three in a row, dropping discs in five columns, each side starting in turn.

The rival takes a win if it has one, blocks ours half the time, and otherwise plays at random. A
disc aimed at a full column goes in the next open one to the right.
"""

from modewright import contract as mw

COLUMNS, ROWS, GAMES = 5, 4, 10
US, RIVAL = 1, -1
LINES = ((1, 0), (0, 1), (1, 1), (1, -1))
CENTRE_FIRST = (2, 1, 3, 0, 4)


def would_win(state, column, row, side):
    if row >= ROWS:
        return False
    for across, up in LINES:
        count = 1
        for sign in (1, -1):
            x, y = column + sign * across, row + sign * up
            while 0 <= x < COLUMNS and 0 <= y < ROWS and state.board[y, x] == side:
                count, x, y = count + 1, x + sign * across, y + sign * up
        if count >= 3:
            return True
    return False


def winning_column(state, side):
    for column in range(COLUMNS):
        if would_win(state, column, state.height[column], side):
            return column
    return -1


def drop(state, column, side):
    """Play a disc, and say whether that ends the game."""
    while state.height[column] == ROWS:
        column = (column + 1) % COLUMNS
    won = would_win(state, column, state.height[column], side)
    state.board[state.height[column], column] = side
    state.height[column] += 1
    full = state.height.sum() == ROWS * COLUMNS
    if won and side == US:
        state.points += 1
    elif full and not won:
        state.points += 0.5
    return won or full


def rival_move(state):
    column = winning_column(state, RIVAL)
    if column < 0 and mw.random(state) < 0.5:
        column = winning_column(state, US)
    return column if column >= 0 else mw.random_below(state, COLUMNS)


def new_game(state):
    state.board[:] = 0
    state.height[:] = 0
    if state.games % 2:
        drop(state, rival_move(state), RIVAL)


def start(state, rules):
    new_game(state)


def sense(state, rules, sensors):
    for row in range(ROWS):
        for column in range(COLUMNS):
            sensors.square[row * COLUMNS + column, 0] = state.board[row, column]


def script(state):
    """Win, or else block, or else play near the centre without opening a win for the rival."""
    for side in (US, RIVAL):
        if winning_column(state, side) >= 0:
            return winning_column(state, side)
    for column in CENTRE_FIRST:
        row = state.height[column]
        if row < ROWS and not would_win(state, column, row + 1, RIVAL):
            return column
    return 0


def step(state, rules, actions):
    column = script(state) if rules.scripted else int(actions.column[0])
    if drop(state, column, US) or drop(state, rival_move(state), RIVAL):
        state.games += 1
        new_game(state)
    state.done = state.games == GAMES


def score(state, rules, scores):
    scores.score[0] = state.points / GAMES


def draw(state, rules):
    colours = {US: "gold", RIVAL: "crimson", 0: "#232b38"}
    for row in range(ROWS):
        for column in range(COLUMNS):
            yield mw.Circle(column, -row, 0.45, colours[int(state.board[row, column])])


GAME = mw.Game(
    name="connect_three",
    about="Squares are numbered from the bottom left, a row at a time.",
    sensors=[mw.SensorGroup("square", ROWS * COLUMNS, "1 for our disc, -1 for the rival's")],
    actions=[mw.Discrete("column", ["a", "b", "c", "d", "e"])],
    objectives=[mw.Maximise("score", "share of games won; a draw counts half")],
    rules={"scripted": False},
    state={"board": (int, ROWS, COLUMNS), "height": (int, COLUMNS), "games": int, "points": float},
    steps_per_second=2,
    start=start,
    sense=sense,
    step=step,
    score=score,
    draw=draw,
)
