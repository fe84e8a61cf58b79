"""Blast the crates out of a pillared cellar with powder kegs, and be round a corner each time."""

from modewright import contract as mw

STEPS, SIZE, FUSE, REACH, LIVES = 200, 11, 5, 2, 3
FLOOR, CRATE, STONE = 0, 1, 2
DX, DY = (0, 1, 0, -1), (-1, 0, 1, 0)
LIGHT, WAIT = 4, 5


def start(state, rules):
    state.x, state.y = 1 + 2 * mw.random_below(state, 5), 1 + 2 * mw.random_below(state, 5)
    state.lives = LIVES
    for y in range(SIZE):
        for x in range(SIZE):
            if min(x, y) == 0 or max(x, y) == SIZE - 1 or (x % 2 == 0 and y % 2 == 0):
                state.grid[y, x] = STONE
            elif abs(x - state.x) + abs(y - state.y) > 3 and mw.random(state) < 0.55:
                state.grid[y, x] = CRATE


def in_blast(state, x, y):
    dx, dy = x - state.keg_x, y - state.keg_y
    if state.fuse == 0 or dx * dy != 0 or abs(dx + dy) > REACH:
        return False
    return abs(dx + dy) < 2 or state.grid[state.keg_y + dy // 2, state.keg_x + dx // 2] == FLOOR


def look(state, way):
    """The next cell: whether it is open, a crate, in the blast, and how near its nearest crate."""
    x, y = state.x + DX[way], state.y + DY[way]
    gap = 2 * SIZE
    for row in range(1, SIZE - 1):
        for column in range(1, SIZE - 1):
            if state.grid[row, column] == CRATE:
                gap = min(gap, abs(column - x) + abs(row - y))
    return (
        state.grid[y, x] == FLOOR,
        state.grid[y, x] == CRATE,
        in_blast(state, x, y),
        1 / (1 + gap),
    )


def sense(state, rules, sensors):
    for way in range(4):
        free, crate, hot, near = look(state, way)
        sensors.open[way, 0], sensors.crate[way, 0] = free, crate
        sensors.blast[way, 0], sensors.near[way, 0] = hot, near
    sensors.exposed[0], sensors.fuse[0] = in_blast(state, state.x, state.y), state.fuse
    sensors.keg_east[0] = state.keg_x - state.x if state.fuse > 0 else 0
    sensors.keg_south[0] = state.keg_y - state.y if state.fuse > 0 else 0


def script(state):
    if state.fuse > 0 and not in_blast(state, state.x, state.y):
        return WAIT
    choice, best = WAIT, -9.0
    for way in range(4):
        free, crate, hot, near = look(state, way)
        if crate and state.fuse == 0:
            return LIGHT
        if state.fuse == 0:
            worth = near - (0.1 if way == state.back else 0.0)
        elif state.fuse == FUSE:  # Leave by the way that we came in.
            worth = 1.0 if way == state.back else 0.0
        else:
            worth = (0.0 if hot else 2.0) - (1.0 if way == state.back else 0.0)
        if free and worth > best:
            choice, best = way, worth
    if choice != WAIT:
        state.back = (choice + 2) % 4
    return choice


def explode(state):
    if in_blast(state, state.x, state.y):
        state.lives -= 1
    for way in range(4):
        for far in range(1, REACH + 1):
            x, y = state.keg_x + far * DX[way], state.keg_y + far * DY[way]
            if state.grid[y, x] == CRATE:
                state.grid[y, x] = FLOOR
                state.broken += 1
                break
            if state.grid[y, x] == STONE:
                break


def step(state, rules, actions):
    act = script(state) if rules.scripted else actions.act[0]
    if act < LIGHT and state.grid[state.y + DY[act], state.x + DX[act]] == FLOOR:
        state.x, state.y = state.x + DX[act], state.y + DY[act]
    if state.fuse > 0:
        if state.fuse == 1:
            explode(state)
        state.fuse -= 1
    elif act == LIGHT:
        state.keg_x, state.keg_y, state.fuse = state.x, state.y, FUSE
    state.done = state.clock >= STEPS or state.lives == 0


def score(state, rules, scores):
    scores.score[0] = state.broken


def draw(state, rules):
    for y in range(SIZE):
        for x in range(SIZE):
            colour = ("#26222b", "peru", "slategrey")[state.grid[y, x]]
            yield mw.Rectangle(x, y, 1, 1, colour="#a03020" if in_blast(state, x, y) else colour)
    if state.fuse > 0:
        yield mw.Circle(state.keg_x + 0.5, state.keg_y + 0.5, 0.3, "black")
    yield mw.Body(state.x + 0.5, state.y + 0.5, 0.4, npc=0, health=state.lives / LIVES)


GAME = mw.Game(
    name="powder_imp",
    about="Cells east and south. Each group of sensors runs north, east, south, west.",
    sensors=[
        *[mw.SensorGroup(name, 4) for name in ["open", "crate", "blast", "near"]],
        "exposed",
        mw.Sensor("fuse", "0 with no keg lit", scale=1 / FUSE),
        *[mw.Sensor(name, scale=1 / 3) for name in ["keg_east", "keg_south"]],
    ],
    actions=[mw.Discrete("act", ["north", "east", "south", "west", "light", "wait"])],
    objectives=[mw.Maximise("score", "crates broken")],
    rules={"scripted": False},
    state={
        **dict.fromkeys(["x", "y", "keg_x", "keg_y", "fuse", "lives", "broken", "back"], int),
        "grid": (int, SIZE, SIZE),
    },
    steps_per_second=5,
    start=start,
    sense=sense,
    step=step,
    score=score,
    draw=draw,
)
