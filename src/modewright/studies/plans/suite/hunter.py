"""Flee a wolf until you hold a torch, hunt it while the torch burns, and eat before you starve."""

from modewright import contract as mw

WOLF, TORCH, FOOD, HUNTER = 0, 1, 2, 3
FIELD, TOUCH, STEPS = 50.0, 2.5, 500
SPEED, WOLF_SPEED, BURN_STEPS, STARVE_STEPS = 1.5, 0.7, 40, 150


def offset(state, thing):
    return state.x[thing] - state.x[HUNTER], state.y[thing] - state.y[HUNTER]


def sight(state, thing):
    """The direction of a thing, and its distance."""
    dx, dy = offset(state, thing)
    gap = max(mw.distance(dx, dy), 0.01)
    return dx / gap, dy / gap, gap


def place(state, thing):
    """Put a thing anywhere but beside the hunter."""
    while True:
        state.x[thing] = mw.random_between(state, 0, FIELD)
        state.y[thing] = mw.random_between(state, 0, FIELD)
        if sight(state, thing)[2] > 15:
            return


def start(state, rules):
    state.x[HUNTER] = mw.random_between(state, 0, FIELD)
    state.y[HUNTER] = mw.random_between(state, 0, FIELD)
    for thing in range(HUNTER):
        place(state, thing)


def sense(state, rules, sensors):
    for thing in range(HUNTER):
        east, south, gap = sight(state, thing)
        sensors.east[thing, 0], sensors.south[thing, 0] = east, south
        sensors.distance[thing, 0] = gap
    sensors.armed[0], sensors.flame[0] = state.flame > 0, state.flame
    sensors.hunger[0] = state.hunger


def script(state):
    goal = FOOD if state.hunger > 85 else WOLF if state.flame > 3 else TORCH
    east, south, _ = sight(state, goal)
    wolf_east, wolf_south, gap = sight(state, WOLF)
    if state.flame <= 3 and gap < 9:
        # Back off, and slide round the wolf on the goal's side.
        fear = (9 - gap) / 2
        side = 1.0 if wolf_east * south - wolf_south * east > 0 else -1.0
        east -= fear * (wolf_east + side * wolf_south)
        south -= fear * (wolf_south - side * wolf_east)
    return 10 * east, 10 * south


def move(state, thing, east, south, speed):
    size = max(mw.distance(east, south), 1.0)
    state.x[thing] = min(max(state.x[thing] + speed * east / size, 0.0), FIELD)
    state.y[thing] = min(max(state.y[thing] + speed * south / size, 0.0), FIELD)


def step(state, rules, actions):
    east, south = actions.east[0], actions.south[0]
    if rules.scripted:
        east, south = script(state)
    move(state, HUNTER, east, south, SPEED)
    dx, dy = offset(state, WOLF)
    move(state, WOLF, dx, dy, WOLF_SPEED if state.flame else -WOLF_SPEED)
    state.flame, state.hunger = max(0, state.flame - 1), state.hunger + 1
    if sight(state, FOOD)[2] < TOUCH:
        state.hunger = 0
        place(state, FOOD)
    if sight(state, TORCH)[2] < TOUCH:
        state.flame = BURN_STEPS
        state.torches += 1
        place(state, TORCH)
    bitten = False
    if sight(state, WOLF)[2] < TOUCH:
        bitten = state.flame == 0
        if not bitten:
            state.wolves += 1
            state.flame = 0
            place(state, WOLF)
    state.done = bitten or state.hunger >= STARVE_STEPS or state.clock >= STEPS


def score(state, rules, scores):
    scores.score[0] = state.wolves + 0.1 * state.torches
    scores.steps[0] = state.clock


def draw(state, rules):
    yield mw.Rectangle(0, 0, FIELD, FIELD, colour="#232b38")
    yield mw.Circle(state.x[TORCH], state.y[TORCH], 1, colour="orange")
    yield mw.Circle(state.x[FOOD], state.y[FOOD], 1, colour="green")
    yield mw.Body(state.x[WOLF], state.y[WOLF], 1.3, label="wolf")
    yield mw.Body(state.x[HUNTER], state.y[HUNTER], 1.2, npc=0)


GAME = mw.Game(
    name="hunter",
    about="Metres, x east and y south. Things 0 to 2 are the wolf, the torch and the food.",
    sensors=[
        mw.SensorGroup("east", 3, "direction of thing {}"),
        mw.SensorGroup("south", 3, "direction of thing {}"),
        mw.SensorGroup("distance", 3, "to thing {}", offset=20, scale=0.05),
        "armed",
        mw.Sensor("flame", "steps that the torch will burn", scale=1 / BURN_STEPS),
        mw.Sensor("hunger", "steps since a meal", STARVE_STEPS / 2, 2 / STARVE_STEPS),
    ],
    actions=[mw.Continuous("east"), mw.Continuous("south")],
    objectives=[mw.Maximise("score", "1 for a wolf, and 0.1 for a torch"), mw.Record("steps")],
    rules={"scripted": False},
    state={
        "x": (float, 4),
        "y": (float, 4),
        "flame": int,
        "hunger": int,
        "wolves": int,
        "torches": int,
    },
    start=start,
    sense=sense,
    step=step,
    score=score,
    draw=draw,
)
