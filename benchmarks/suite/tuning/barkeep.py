"""Each customer names a drink once. Walk to the right tap, pour it, and bring it back."""

from modewright import contract as mw

DRINKS, BAR, STEPS, SPEAKING, PATIENCE = 4, 9, 400, 2, 40
TAPS = (1, 3, 5, 7)
NONE = -1
WEST, EAST, POUR, SERVE = 0, 1, 2, 3
COLOURS = ("goldenrod", "crimson", "sienna", "lightblue")


def next_customer(state):
    state.seat, state.order = mw.random_below(state, BAR), mw.random_below(state, DRINKS)
    state.waited, state.mug = 0, NONE


def start(state, rules):
    state.x = mw.random_below(state, BAR)
    next_customer(state)


def heard(state):
    return state.order if state.waited < SPEAKING else NONE


def sense(state, rules, sensors):
    for drink in range(DRINKS):
        sensors.heard[drink, 0] = heard(state) == drink
        sensors.tap[drink, 0] = TAPS[drink] - state.x
        sensors.at_tap[drink, 0] = TAPS[drink] == state.x
    sensors.customer[0], sensors.at_customer[0] = state.seat - state.x, state.seat == state.x
    sensors.mug_full[0], sensors.patience[0] = state.mug != NONE, PATIENCE - state.waited


def script(state):
    """Note the order, and go to its tap and then to the customer."""
    if heard(state) != NONE:
        state.noted = heard(state)
    full = state.mug != NONE
    way = (state.seat if full else TAPS[state.noted]) - state.x
    if way != 0:
        return EAST if way > 0 else WEST
    return SERVE if full else POUR


def step(state, rules, actions):
    deed = script(state) if rules.scripted else actions.deed[0]
    state.x = min(max(state.x + int(deed == EAST) - int(deed == WEST), 0), BAR - 1)
    state.waited += 1
    for drink in range(DRINKS):
        if deed == POUR and state.x == TAPS[drink]:
            state.mug = drink
    if deed == SERVE and state.x == state.seat and state.mug != NONE:
        if state.mug == state.order:
            state.coins += 3 + 2 * (1 - state.waited / PATIENCE)
        else:
            state.coins = max(state.coins - 1, 0.0)
        next_customer(state)
    elif state.waited >= PATIENCE:
        next_customer(state)
    state.done = state.clock >= STEPS


def score(state, rules, scores):
    scores.score[0] = state.coins


def draw(state, rules):
    yield mw.Rectangle(0, 2, BAR, 0.6, "#5b4636")
    for tap, colour in zip(TAPS, COLOURS):
        yield mw.Rectangle(tap + 0.2, 0, 0.6, 0.8, colour)
    yield mw.Body(state.seat + 0.5, 3.2, 0.4, health=1 - state.waited / PATIENCE)
    if heard(state) != NONE:
        yield mw.Circle(state.seat + 1.2, 3.6, 0.25, COLOURS[state.order])
    yield mw.Body(state.x + 0.5, 1.4, 0.4, npc=0)
    if state.mug != NONE:
        yield mw.Circle(state.x + 1, 1.7, 0.2, COLOURS[state.mug])


GAME = mw.Game(
    name="barkeep",
    about="Squares east along the bar. An order is heard for two steps.",
    sensors=[
        mw.SensorGroup("heard", DRINKS, "the customer is asking for drink {}"),
        mw.SensorGroup("tap", DRINKS, "the way to tap {}", scale=0.2),
        mw.SensorGroup("at_tap", DRINKS, "we stand at tap {}"),
        mw.Sensor("customer", "the way to the customer", scale=0.2),
        "at_customer",
        "mug_full",
        mw.Sensor("patience", "steps until the customer leaves", scale=1 / PATIENCE),
    ],
    actions=[mw.Discrete("deed", ["west", "east", "pour", "serve"])],
    objectives=[mw.Maximise("score", "coins: 3 and a tip for speed, and 1 back for a wrong drink")],
    rules={"scripted": False},
    state={
        **dict.fromkeys(("x", "seat", "order", "waited", "mug"), int),
        "coins": float,
        "noted": int,  # the script's memory
    },
    steps_per_second=6,
    start=start,
    sense=sense,
    step=step,
    score=score,
    draw=draw,
)
