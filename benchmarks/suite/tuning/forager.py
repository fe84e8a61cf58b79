"""Eat mushrooms in a glade. One colour is poisonous today, and only a bite tells which."""

from modewright import contract as mw

KINDS, EACH, GLADE, STEPS = 3, 2, 20.0, 500
SPEED, BITE, SICKNESS, AFTERTASTE = 0.7, 0.8, 40, 3
NONE = -1
COLOURS = ("crimson", "goldenrod", "mediumpurple")


def sprout(state, kind, cap):
    state.cap_x[kind, cap] = mw.random_between(state, 1, GLADE - 1)
    state.cap_y[kind, cap] = mw.random_between(state, 1, GLADE - 1)


def start(state, rules):
    state.x, state.y = mw.random_between(state, 0, GLADE), mw.random_between(state, 0, GLADE)
    state.poisonous, state.shunned = mw.random_below(state, KINDS), NONE
    for kind in range(KINDS):
        for cap in range(EACH):
            sprout(state, kind, cap)


def nearest(state, kind):
    """The direction and the distance to the nearest mushroom of a colour."""
    east, south, least = 0.0, 0.0, 2 * GLADE
    for cap in range(EACH):
        dx, dy = state.cap_x[kind, cap] - state.x, state.cap_y[kind, cap] - state.y
        gap = max(mw.distance(dx, dy), 0.01)
        if gap < least:
            east, south, least = dx / gap, dy / gap, gap
    return east, south, least


def taste(state, kind):
    if state.tasting == 0 or state.bitten != kind:
        return 0
    return -1 if kind == state.poisonous else 1


def sense(state, rules, sensors):
    for kind in range(KINDS):
        sensors.east[kind, 0], sensors.south[kind, 0], sensors.gap[kind, 0] = nearest(state, kind)
        sensors.taste[kind, 0] = taste(state, kind)
    sensors.sick[0] = state.sick > 0


def script(state):
    """Walk to the nearest mushroom, except of a colour that has tasted bitter."""
    east, south, least = 0.0, 0.0, 2 * GLADE
    for kind in range(KINDS):
        if taste(state, kind) < 0:
            state.shunned = kind
        dx, dy, gap = nearest(state, kind)
        if kind != state.shunned and gap < least:
            east, south, least = dx, dy, gap
    return east, south


def eat(state):
    for kind in range(KINDS):
        for cap in range(EACH):
            gap = mw.distance(state.cap_x[kind, cap] - state.x, state.cap_y[kind, cap] - state.y)
            if gap < BITE:
                state.bitten, state.tasting = kind, AFTERTASTE
                if kind == state.poisonous:
                    state.sick = SICKNESS
                else:
                    state.eaten += 1
                sprout(state, kind, cap)
                # One bite a step, so that tastes never mix.
                return


def step(state, rules, actions):
    east, south = actions.walk_east[0], actions.walk_south[0]
    if rules.scripted:
        east, south = script(state)
    state.tasting = max(state.tasting - 1, 0)
    if state.sick > 0:
        state.sick -= 1
    else:
        pace = SPEED / max(mw.distance(east, south), 1.0)
        state.x = min(max(state.x + pace * east, 0.0), GLADE)
        state.y = min(max(state.y + pace * south, 0.0), GLADE)
        eat(state)
    state.done = state.clock >= STEPS


def score(state, rules, scores):
    scores.score[0] = state.eaten


def draw(state, rules):
    yield mw.Rectangle(0, 0, GLADE, GLADE, "#3d5a3a")
    for kind, colour in enumerate(COLOURS):
        for x, y in zip(state.cap_x[kind], state.cap_y[kind]):
            yield mw.Circle(x, y, 0.35, colour)
    yield mw.Body(state.x, state.y, 0.5, npc=0, health=1 - state.sick / SICKNESS)
    yield mw.Text(f"Poisonous: {COLOURS[state.poisonous]}")


GAME = mw.Game(
    name="forager",
    about="Metres east and south. A taste lasts three steps, and poison stops all else for forty.",
    sensors=[
        mw.SensorGroup("east", KINDS, "the direction of the nearest of colour {}, eastward"),
        mw.SensorGroup("south", KINDS, "the direction of the nearest of colour {}, southward"),
        mw.SensorGroup("gap", KINDS, "the distance to the nearest of colour {}", scale=0.1),
        mw.SensorGroup("taste", KINDS, "colour {} was just bitten: 1 if sweet, -1 if bitter"),
        mw.Sensor("sick", "we are too sick to move or eat"),
    ],
    actions=[mw.Continuous("walk_east"), mw.Continuous("walk_south")],
    objectives=[mw.Maximise("score", "wholesome mushrooms eaten")],
    rules={"scripted": False},
    state={
        **dict.fromkeys(("x", "y"), float),
        **dict.fromkeys(("cap_x", "cap_y"), (float, KINDS, EACH)),
        **dict.fromkeys(("poisonous", "bitten", "tasting", "sick", "eaten"), int),
        "shunned": int,  # the script's memory
    },
    steps_per_second=15,
    start=start,
    sense=sense,
    step=step,
    score=score,
    draw=draw,
)
