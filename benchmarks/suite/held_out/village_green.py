"""Mow a village green square by square as it grows back, round trees and past angry geese."""

from modewright import contract as mw

SIZE, TREES, GEESE, STEPS, LIVES, HUFF = 16, 20, 3, 300, 3, 10
MOWN, LONG, TREE, WAIT = 0, 1, 2, 4
EAST, SOUTH = (0, 1, 0, -1), (-1, 0, 1, 0)
MOVE = mw.Discrete("move", ["north", "east", "south", "west", "wait"], masked=True)


def open_square(state):
    while True:
        x, y = mw.random_below(state, SIZE), mw.random_below(state, SIZE)
        if state.grid[y, x] == LONG and abs(x - state.x) + abs(y - state.y) > 3:
            return x, y


def start(state, rules):
    state.grid[:] = TREE
    state.grid[1:-1, 1:-1] = LONG
    state.x, state.y = 1 + mw.random_below(state, SIZE - 2), 1 + mw.random_below(state, SIZE - 2)
    state.grid[state.y, state.x], state.lives = MOWN, LIVES
    for _ in range(TREES):
        x, y = open_square(state)
        state.grid[y, x] = TREE
    for goose in range(GEESE):
        state.goose_x[goose], state.goose_y[goose] = open_square(state)


def look(state, way):
    """Of the square that way: is it open, is it long, and how many beside it are long?"""
    x, y = state.x + EAST[way], state.y + SOUTH[way]
    if state.grid[y, x] == TREE:
        return False, False, 0
    beside = sum([int(state.grid[y + SOUTH[side], x + EAST[side]] == LONG) for side in range(4)])
    return True, state.grid[y, x] == LONG, beside


def goose_gap(state, way):
    """Moves from the square that way to the nearest goose that is ready to peck, up to 5."""
    x, y, least = state.x + EAST[way], state.y + SOUTH[way], 5
    for goose in range(GEESE):
        if state.huff[goose] == 0:
            least = min(least, abs(state.goose_x[goose] - x) + abs(state.goose_y[goose] - y))
    return least


def nearest_grass(state):
    east, south, least = 0, 0, 2 * SIZE
    for y in range(SIZE):
        for x in range(SIZE):
            if state.grid[y, x] == LONG and abs(x - state.x) + abs(y - state.y) < least:
                east, south, least = x - state.x, y - state.y, abs(x - state.x) + abs(y - state.y)
    return east, south


def sense(state, rules, sensors):
    for way in range(4):
        passable, sensors.long[way, 0], sensors.beside[way, 0] = look(state, way)
        sensors.open[way, 0] = state.allowed.move[way, 0] = passable
        sensors.goose_gap[way, 0] = goose_gap(state, way)
        sensors.last_move[way, 0] = state.last == way + 1
    sensors.grass_east[0], sensors.grass_south[0] = nearest_grass(state)
    sensors.lives[0] = state.lives


def script(state):
    """Keep clear of geese, mow along the edge of the long grass, or else head for the nearest."""
    east, south = nearest_grass(state)
    move, best = WAIT, -50.0
    for way in range(4):
        passable, long, beside = look(state, way)
        nearer = EAST[way] * east + SOUTH[way] * south > 0
        worth = 10.0 - beside if long else 2.0 * nearer
        worth -= (40, 20, 3, 0, 0, 0)[goose_gap(state, way)]
        # Turning back is how a mower gets stuck behind a tree.
        worth += 0.5 * (state.last == way + 1) - 3 * (state.last == (way + 2) % 4 + 1)
        if passable and worth > best:
            move, best = way, worth
    return move


def waddle(state, goose):
    dx, dy = state.x - state.goose_x[goose], state.y - state.goose_y[goose]
    way = mw.random_below(state, 4)
    if state.huff[goose] == 0 and 0 < abs(dx) + abs(dy) <= 4 and mw.random(state) < 0.5:
        way = (1 if dx > 0 else 3) if abs(dx) > abs(dy) else (2 if dy > 0 else 0)
    x, y = state.goose_x[goose] + EAST[way], state.goose_y[goose] + SOUTH[way]
    if state.grid[y, x] != TREE and mw.random(state) < 0.5:
        state.goose_x[goose], state.goose_y[goose] = x, y


def step(state, rules, actions):
    move = script(state) if rules.scripted else actions.move[0]
    state.last = 0 if move == WAIT else move + 1
    if move != WAIT:
        state.x, state.y = state.x + EAST[move], state.y + SOUTH[move]
    state.mown += int(state.grid[state.y, state.x] == LONG)
    x, y = mw.random_below(state, SIZE), mw.random_below(state, SIZE)
    state.grid[y, x], state.grid[state.y, state.x] = max(state.grid[y, x], LONG), MOWN
    for goose in range(GEESE):
        if state.goose_x[goose] != state.x or state.goose_y[goose] != state.y:
            waddle(state, goose)
        if state.huff[goose] > 0:
            state.huff[goose] -= 1
        elif state.goose_x[goose] == state.x and state.goose_y[goose] == state.y:
            # A goose stalks off after a peck, so one meeting costs only one life.
            state.lives, state.huff[goose] = state.lives - 1, HUFF
    state.done = state.lives <= 0 or state.clock >= STEPS


def score(state, rules, scores):
    scores.score[0] = state.mown


def draw(state, rules):
    for y in range(SIZE):
        for x in range(SIZE):
            yield mw.Rectangle(x, y, 1, 1, ("#8fbc6a", "#4c7f3a", "#24381f")[state.grid[y, x]])
    for x, y, huff in zip(state.goose_x, state.goose_y, state.huff):
        yield mw.Body(x + 0.5, y + 0.5, 0.35, colour="grey" if huff else "white")
    yield mw.Body(state.x + 0.5, state.y + 0.5, 0.4, npc=0, health=max(state.lives, 0) / LIVES)


GAME = mw.Game(
    name="village_green",
    about="Squares east and south. Each group of sensors runs north, east, south, west.",
    sensors=[
        *[mw.SensorGroup(name, 4) for name in ("open", "long", "last_move")],
        mw.SensorGroup("beside", 4, "long squares beside square {}", scale=1 / 3),
        mw.SensorGroup("goose_gap", 4, "moves from square {} to a goose", offset=5, scale=0.2),
        *[mw.Sensor(f"grass_{way}", "to the nearest", scale=0.25) for way in ("east", "south")],
        mw.Sensor("lives", scale=1 / LIVES),
    ],
    actions=[MOVE],
    objectives=[mw.Maximise("score", "squares mown before the third peck or the end of the day")],
    rules={"scripted": False},
    state={
        **dict.fromkeys(("x", "y", "last", "lives", "mown"), int),
        **dict.fromkeys(("goose_x", "goose_y", "huff"), (int, GEESE)),
        "grid": (int, SIZE, SIZE),
    },
    steps_per_second=6,
    start=start,
    sense=sense,
    step=step,
    score=score,
    draw=draw,
)
