"""Pick the locks of a museum's jewel cases, and keep out of the watchmen's lantern beams."""

from modewright import contract as mw

SIZE, WATCHMEN, STEPS, BEAM, LOCK, ALARM = 11, 3, 400, 4, 4, 5
MOVES = ["north", "east", "south", "west", "stay"]
DX, DY, STAY = (0, 1, 0, -1, 0), (-1, 0, 1, 0, 0), 4


def blocked(state, x, y):
    return not (0 <= x < SIZE and 0 <= y < SIZE) or state.statue[y, x]


def free_square(state, clear):
    """A random square with no statue, at least `clear` moves from the burglar."""
    while True:
        x, y = mw.random_below(state, SIZE), mw.random_below(state, SIZE)
        if not state.statue[y, x] and abs(x - state.x) + abs(y - state.y) >= clear:
            return x, y


def start(state, rules):
    for y in range(1, SIZE, 2):
        for x in range(1, SIZE, 2):
            state.statue[y, x] = mw.random(state) < 0.6
    state.x, state.y = free_square(state, 0)
    state.case_x, state.case_y = free_square(state, 4)
    state.last = STAY
    for man in range(WATCHMEN):
        state.man_x[man], state.man_y[man] = free_square(state, BEAM + 2)
        state.facing[man] = mw.random_below(state, 4)


def lit(state, x, y):
    """Whether a square is in a beam, or beside a watchman."""
    for man in range(WATCHMEN):
        at_x, at_y, way = state.man_x[man], state.man_y[man], state.facing[man]
        if abs(x - at_x) + abs(y - at_y) <= 1:
            return True
        for _ in range(BEAM):
            at_x, at_y = at_x + DX[way], at_y + DY[way]
            if blocked(state, at_x, at_y):
                break
            if at_x == x and at_y == y:
                return True
    return False


def nearest(state):
    """How far east and south the nearest watchman is, and which way he faces."""
    east, south, way = 2 * SIZE, 2 * SIZE, 0
    for man in range(WATCHMEN):
        dx, dy = state.man_x[man] - state.x, state.man_y[man] - state.y
        if abs(dx) + abs(dy) < abs(east) + abs(south):
            east, south, way = dx, dy, state.facing[man]
    return east, south, way


def sense(state, rules, sensors):
    for move in range(5):
        x, y = state.x + DX[move], state.y + DY[move]
        sensors.lit[move, 0] = lit(state, x, y)
        if move != STAY:
            sensors.wall[move, 0] = blocked(state, x, y)
    sensors.man_east[0], sensors.man_south[0], way = nearest(state)
    sensors.faces_east[0], sensors.faces_south[0] = DX[way], DY[way]
    sensors.case_east[0], sensors.case_south[0] = state.case_x - state.x, state.case_y - state.y
    sensors.picked[0], sensors.suspicion[0] = state.picked, state.suspicion


def script(state):
    """Take the dark square nearest the case. Give a watchman room, and seldom turn back."""
    east, south, way = nearest(state)
    choice, least = STAY, 1000.0
    for move in range(5):
        x, y = state.x + DX[move], state.y + DY[move]
        left = abs(state.case_x - x) + abs(state.case_y - y)
        room = abs(east + DX[way] - DX[move]) + abs(south + DY[way] - DY[move])
        cost = left + 3.0 * max(3 - room, 0) + (10 if lit(state, x, y) else 0)
        if move == STAY:
            cost += 1.5 if left > 0 else 0.0
        elif state.last == (move + 2) % 4:
            cost += 2.5
        if cost < least and not blocked(state, x, y):
            choice, least = move, cost
    return choice


def patrol(state, man):
    x, y, way = state.man_x[man], state.man_y[man], state.facing[man]
    if blocked(state, x + DX[way], y + DY[way]) or mw.random(state) < 0.15:
        state.facing[man] = (way + 1 + 2 * mw.random_below(state, 2)) % 4
    else:
        state.man_x[man], state.man_y[man] = x + DX[way], y + DY[way]


def step(state, rules, actions):
    move = script(state) if rules.scripted else actions.move[0]
    state.last = move
    if not blocked(state, state.x + DX[move], state.y + DY[move]):
        state.x, state.y = state.x + DX[move], state.y + DY[move]
    spotted = lit(state, state.x, state.y)
    state.suspicion = state.suspicion + 1 if spotted else max(state.suspicion - 0.0625, 0.0)
    at_case = state.x == state.case_x and state.y == state.case_y
    state.picked = state.picked + 1 if at_case else 0
    if state.picked == LOCK:
        state.jewels, state.picked = state.jewels + 1, 0
        state.case_x, state.case_y = free_square(state, 4)
    if state.clock % 2 == 0:
        for man in range(WATCHMEN):
            patrol(state, man)
    state.done = state.suspicion >= ALARM or state.clock >= STEPS


def score(state, rules, scores):
    scores.score[0] = state.jewels


def draw(state, rules):
    yield mw.Rectangle(-0.5, -0.5, SIZE, SIZE, "#23233a")
    for y in range(SIZE):
        for x in range(SIZE):
            if state.statue[y, x] or lit(state, x, y):
                yield mw.Rectangle(x - 0.5, y - 0.5, 1, 1, "grey" if state.statue[y, x] else "tan")
    yield mw.Circle(state.case_x, state.case_y, 0.3, "turquoise")
    for x, y in zip(state.man_x, state.man_y):
        yield mw.Body(x, y, 0.4, colour="navy")
    yield mw.Body(state.x, state.y, 0.4, npc=0, health=max(1 - state.suspicion / ALARM, 0))
    yield mw.Text(f"Jewels: {state.jewels}")


GAME = mw.Game(
    name="cat_burglar",
    about="Squares east and south. The watchmen move on every second step.",
    sensors=[
        mw.SensorGroup("wall", 4, "move {} is blocked"),
        mw.SensorGroup("lit", 5, "move {} ends in the light"),
        *[mw.Sensor(name, scale=0.2) for name in ("case_east", "case_south")],
        *[mw.Sensor(name, "the nearest watchman", scale=0.2) for name in ("man_east", "man_south")],
        *[mw.Sensor(name, "the nearest watchman") for name in ("faces_east", "faces_south")],
        mw.Sensor("picked", "steps spent on this lock", scale=1 / LOCK),
        mw.Sensor("suspicion", "grows in the light, until the alarm rings", scale=1 / ALARM),
    ],
    actions=[mw.Discrete("move", MOVES)],
    objectives=[mw.Maximise("score", "jewels taken")],
    rules={"scripted": False},
    state={
        **dict.fromkeys(("x", "y", "case_x", "case_y", "picked", "jewels", "last"), int),
        **dict.fromkeys(("man_x", "man_y", "facing"), (int, WATCHMEN)),
        "statue": (bool, SIZE, SIZE),
        "suspicion": float,
    },
    steps_per_second=6,
    start=start,
    sense=sense,
    step=step,
    score=score,
    draw=draw,
)
