"""Guide a snake round a walled garden with a few stones in it. Each egg makes it longer."""

from modewright import contract as mw

STEPS, SIZE, STONES, STONE = 300, 12, 5, 10_000
EAST, SOUTH = (1, 0, -1, 0), (0, 1, 0, -1)


def blocked(state, x, y):
    """Each square holds the last step in which the snake or a stone is on it."""
    return not (0 <= x < SIZE and 0 <= y < SIZE) or state.until[y, x] > state.moves


def free_square(state, margin):
    while True:
        x = margin + mw.random_below(state, SIZE - 2 * margin)
        y = margin + mw.random_below(state, SIZE - 2 * margin)
        if not blocked(state, x, y):
            return x, y


def start(state, rules):
    state.x, state.y = free_square(state, 3)
    state.facing, state.length = mw.random_below(state, 4), 3
    state.until[state.y, state.x] = state.length
    for _ in range(STONES):
        x, y = free_square(state, 2)
        state.until[y, x] = STONE
    state.egg_x, state.egg_y = free_square(state, 0)


def room(state, turn):
    """The free squares in a line to the left (0), ahead (1) or to the right (2)."""
    way, count = (state.facing + turn + 3) % 4, 1
    while not blocked(state, state.x + count * EAST[way], state.y + count * SOUTH[way]):
        count += 1
    return count - 1


def egg(state):
    dx, dy = state.egg_x - state.x, state.egg_y - state.y
    east, south = EAST[state.facing], SOUTH[state.facing]
    return dx * east + dy * south, dy * east - dx * south


def sense(state, rules, sensors):
    for turn in range(3):
        free = room(state, turn)
        sensors.room[turn, 0], sensors.danger[turn, 0] = free, free == 0
    sensors.egg_ahead[0], sensors.egg_right[0] = egg(state)
    sensors.length[0] = state.length


def script(state):
    """Take a free square that is nearer the egg, and otherwise the way with the most room."""
    ahead, right = egg(state)
    choice, best = 1, 0
    for turn in range(3):
        free, gain = room(state, turn), (-right, ahead, right)[turn]
        liking = int(gain >= 0) + int(gain > 0) + int(0 < gain <= free)
        worth = free + SIZE * liking if free > 0 else 0
        if worth > best:
            choice, best = turn, worth
    return choice


def step(state, rules, actions):
    turn = script(state) if rules.scripted else int(actions.turn[0])
    state.facing = (state.facing + turn + 3) % 4
    x, y = state.x + EAST[state.facing], state.y + SOUTH[state.facing]
    if blocked(state, x, y):
        state.done = True
        return
    state.x, state.y, state.moves = x, y, state.moves + 1
    state.until[y, x] = state.moves + state.length
    if x == state.egg_x and y == state.egg_y:
        state.length += 1
        for row in range(SIZE):
            for column in range(SIZE):
                if blocked(state, column, row):
                    state.until[row, column] += 1
        state.egg_x, state.egg_y = free_square(state, 0)
    state.done = state.clock >= STEPS or state.length >= 100


def score(state, rules, scores):
    scores.score[0] = state.length - 3


def draw(state, rules):
    yield mw.Rectangle(0, 0, SIZE, SIZE, "darkolivegreen")
    for y in range(SIZE):
        for x in range(SIZE):
            if blocked(state, x, y):
                yield mw.Rectangle(x, y, 1, 1, "gray" if state.until[y, x] >= STONE else "lime")
    yield mw.Circle(state.egg_x + 0.5, state.egg_y + 0.5, 0.35, "ivory")
    yield mw.Body(state.x + 0.5, state.y + 0.5, 0.5, npc=0)


GAME = mw.Game(
    name="serpent",
    about="Squares, from the snake's head. Groups run left, ahead, right. One square a step.",
    sensors=[
        mw.SensorGroup("danger", 3, "whether the next square is blocked"),
        mw.SensorGroup("room", 3, "free squares in a line", scale=1 / SIZE),
        mw.Sensor("egg_ahead", scale=1 / SIZE),
        mw.Sensor("egg_right", scale=1 / SIZE),
        mw.Sensor("length", scale=1 / 30),
    ],
    actions=[mw.Discrete("turn", ["left", "ahead", "right"])],
    objectives=[mw.Maximise("score", "eggs eaten")],
    rules={"scripted": False},
    state={
        **dict.fromkeys(("x", "y", "facing", "length", "moves", "egg_x", "egg_y"), int),
        "until": (int, SIZE, SIZE),
    },
    steps_per_second=8,
    start=start,
    sense=sense,
    step=step,
    score=score,
    draw=draw,
)
