"""Shake trees along a lane, gather the apples, press them, and carry the cider to the inn."""

from modewright import contract as mw

LANE, TREES, STEPS = 20, 4, 400
BASKET, PER_JUG, RIPENING, ROTTING, PRESSING = 6, 3, 15, 20, 4
WEST, EAST, SHAKE, GATHER, USE = 0, 1, 2, 3, 4


def start(state, rules):
    """The press, the inn and the trees each stand on a square of their own."""
    squares = list(range(LANE))
    state.press = squares.pop(mw.random_below(state, len(squares)))
    state.inn = squares.pop(mw.random_below(state, len(squares)))
    for tree in range(TREES):
        state.tree[tree] = squares.pop(mw.random_below(state, len(squares)))
        state.hanging[tree] = mw.random_below(state, 4)
    state.x = mw.random_below(state, LANE)


def nearest(state, apples):
    """The way to the nearest tree that has any of `apples`, and how many it has."""
    way, count = 0, 0
    for tree in range(TREES):
        if apples[tree] > 0 and (count == 0 or abs(state.tree[tree] - state.x) < abs(way)):
            way, count = state.tree[tree] - state.x, apples[tree]
    return way, count


def sense(state, rules, sensors):
    tree_way, hanging = nearest(state, state.hanging)
    fallen_way, fallen = nearest(state, state.fallen)
    ways = (tree_way, fallen_way, state.press - state.x, state.inn - state.x)
    there = (hanging > 0, fallen > 0, True, True)
    for place in range(4):
        sensors.way[place, 0] = ways[place]
        sensors.here[place, 0] = there[place] and ways[place] == 0
    sensors.hanging[0], sensors.fallen[0] = hanging, fallen
    sensors.basket[0], sensors.jugs[0] = state.basket, state.jugs


def go(way, deed):
    return WEST if way < 0 else EAST if way > 0 else deed


def script(state):
    """Fill the basket, press it all, and deliver."""
    if state.basket == BASKET or (state.basket >= PER_JUG and state.jugs == 1):
        return go(state.press - state.x, USE)
    if state.jugs > 0:
        return go(state.inn - state.x, USE)
    way, fallen = nearest(state, state.fallen)
    if fallen > 0:
        return go(way, GATHER)
    return go(nearest(state, state.hanging)[0], SHAKE)


def step(state, rules, actions):
    deed = script(state) if rules.scripted else actions.deed[0]
    state.x = min(max(state.x + int(deed == EAST) - int(deed == WEST), 0), LANE - 1)
    for tree in range(TREES):
        if state.tree[tree] == state.x:
            if deed == SHAKE and state.hanging[tree] > 0:
                state.fallen[tree] += state.hanging[tree]
                state.hanging[tree], state.rots_at[tree] = 0, state.clock + ROTTING
            elif deed == GATHER and state.fallen[tree] > 0 and state.basket < BASKET:
                state.fallen[tree] -= 1
                state.basket += 1
                state.points += 0.2
        if state.clock >= state.rots_at[tree]:
            state.fallen[tree] = 0
        if state.hanging[tree] < 4 and mw.random_below(state, RIPENING) == 0:
            state.hanging[tree] += 1
    if deed == USE and state.x == state.press and state.basket >= PER_JUG and state.jugs < 2:
        state.turns += 1
        if state.turns == PRESSING:
            state.turns, state.basket, state.jugs = 0, state.basket - PER_JUG, state.jugs + 1
            state.points += 1
    elif deed == USE and state.x == state.inn:
        state.points += 4 * state.jugs
        state.jugs = 0
    state.done = state.clock >= STEPS


def score(state, rules, scores):
    scores.score[0] = state.points


def draw(state, rules):
    yield mw.Rectangle(0, 3, LANE, 1, "#232b38")
    yield mw.Rectangle(state.press, 2, 1, 1, "sienna")
    yield mw.Rectangle(state.inn, 1, 1, 2, "gold")
    for x, hanging, fallen in zip(state.tree, state.hanging, state.fallen):
        yield mw.Rectangle(x + 0.1, 0, 0.8, 3, "seagreen")
        for apple in range(hanging):
            yield mw.Circle(x + 0.5, 0.3 + 0.4 * apple, 0.15, "red")
        if fallen:
            yield mw.Circle(x + 0.5, 3.2, 0.15, "red")
    yield mw.Body(state.x + 0.5, 2.6, 0.4, npc=0)
    yield mw.Text(f"Jugs: {state.jugs}")


GAME = mw.Game(
    name="orchard",
    about="Squares east. Places 0 to 3 are the nearest laden tree, fallen apples, press and inn.",
    sensors=[
        mw.SensorGroup("way", 4, "to place {}, or 0 if there is none", scale=0.2),
        mw.SensorGroup("here", 4, "we stand at place {}"),
        mw.Sensor("hanging", "apples at place 0", scale=0.25),
        mw.Sensor("fallen", "apples at place 1", scale=0.25),
        mw.Sensor("basket", "apples carried; three make a jug", scale=1 / BASKET),
        mw.Sensor("jugs", "carried, at most 2", scale=0.5),
    ],
    actions=[mw.Discrete("deed", ["west", "east", "shake", "gather", "use"])],
    objectives=[mw.Maximise("score", "0.2 for an apple, 1 for a jug, and 4 for its delivery")],
    rules={"scripted": False},
    state={
        **dict.fromkeys(("x", "press", "inn", "basket", "jugs", "turns"), int),
        **dict.fromkeys(("tree", "hanging", "fallen", "rots_at"), (int, TREES)),
        "points": float,
    },
    steps_per_second=8,
    start=start,
    sense=sense,
    step=step,
    score=score,
    draw=draw,
)
