"""Steal crumbs from a pantry floor and carry them home past a cat. A full mouth slows you down."""

from modewright import contract as mw

STEPS, CRUMBS, MOUTHFUL, LIVES = 500, 5, 3, 3
ROOM, HOLE, SIGHT = 10.0, 1.5, 5.0
SPEED, BURDEN, PROWL, POUNCE = 0.55, 0.07, 0.16, 0.42


def spill(state, crumb):
    state.crumb_x[crumb] = mw.random_between(state, -0.4 * ROOM, 0.9 * ROOM)
    state.crumb_y[crumb] = mw.random_between(state, -0.9 * ROOM, 0.9 * ROOM)


def wander(state):
    state.goal_x = mw.random_between(state, -0.5 * ROOM, ROOM)
    state.goal_y = mw.random_between(state, -ROOM, ROOM)


def start(state, rules):
    state.hole_y = mw.random_between(state, -6.0, 6.0)
    state.x, state.y, state.lives = -ROOM, state.hole_y, LIVES
    state.cat_x, state.cat_y = mw.random_between(state, 0, 9), mw.random_between(state, -9, 9)
    wander(state)
    for crumb in range(CRUMBS):
        spill(state, crumb)


def nearest(state):
    best, east, south = 0, 99.0, 99.0
    for crumb in range(CRUMBS):
        dx, dy = state.crumb_x[crumb] - state.x, state.crumb_y[crumb] - state.y
        if mw.distance(dx, dy) < mw.distance(east, south):
            best, east, south = crumb, dx, dy
    return best, east, south


def sense(state, rules, sensors):
    _, sensors.crumb_east[0], sensors.crumb_south[0] = nearest(state)
    sensors.hole_east[0], sensors.hole_south[0] = -ROOM - state.x, state.hole_y - state.y
    sensors.cat_east[0], sensors.cat_south[0] = state.cat_x - state.x, state.cat_y - state.y
    sensors.cat_gap[0] = mw.distance(state.cat_x - state.x, state.cat_y - state.y)
    sensors.winded[0], sensors.load[0] = state.winded, state.load
    sensors.y[0], sensors.lives[0] = state.y, state.lives


def script(state):
    _, dx, dy = nearest(state)
    cx, cy = state.cat_x - state.x, state.cat_y - state.y
    gap = mw.distance(cx, cy) + 0.01
    danger = gap < SIGHT + 1 and state.winded < 4
    if state.load == MOUTHFUL or (danger and state.load >= 2):
        dx, dy = -ROOM - state.x, state.hole_y - state.y
    far = mw.distance(dx, dy) + 0.01
    east, south = dx / far, dy / far
    if danger:
        fear = 2.5 * (1 - gap / (SIGHT + 1)) / gap
        side = 0.6 if cx * dy - cy * dx > 0 else -0.6
        east += fear * (-cx - side * cy)
        south += fear * (-cy + side * cx)
    size = mw.distance(east, south) + 0.01
    return east / size, south / size


def move_cat(state, hidden):
    dx, dy, speed = state.x - state.cat_x, state.y - state.cat_y, POUNCE
    if state.winded > 0:
        state.winded -= 1
        return
    if hidden or mw.distance(dx, dy) > SIGHT:
        dx, dy, speed = state.goal_x - state.cat_x, state.goal_y - state.cat_y, PROWL
        if mw.distance(dx, dy) < 1:
            wander(state)
    else:
        state.chased += 1
        if state.chased == 25:
            state.chased, state.winded = 0, 20
    far = max(mw.distance(dx, dy), speed)
    state.cat_x += speed * dx / far
    state.cat_y += speed * dy / far


def step(state, rules, actions):
    east, south = script(state) if rules.scripted else (actions.east[0], actions.south[0])
    pace = (SPEED - BURDEN * state.load) / max(mw.distance(east, south), 1.0)
    state.x = min(max(state.x + pace * east, -ROOM), ROOM)
    state.y = min(max(state.y + pace * south, -ROOM), ROOM)
    crumb, dx, dy = nearest(state)
    if state.load < MOUTHFUL and mw.distance(dx, dy) < 1:
        state.load += 1
        spill(state, crumb)
    hidden = mw.distance(state.x + ROOM, state.y - state.hole_y) < HOLE
    if hidden:
        state.stored, state.load = state.stored + state.load, 0
    move_cat(state, hidden)
    if not hidden and mw.distance(state.cat_x - state.x, state.cat_y - state.y) < 0.9:
        state.x, state.y, state.load, state.lives = -ROOM, state.hole_y, 0, state.lives - 1
    state.done = state.clock >= STEPS or state.lives == 0


def score(state, rules, scores):
    scores.score[0] = state.stored + 0.2 * state.load


def draw(state, rules):
    yield mw.Rectangle(-ROOM, -ROOM, 2 * ROOM, 2 * ROOM, colour="#3a3026")
    yield mw.Circle(-ROOM, state.hole_y, HOLE, "black")
    for crumb in range(CRUMBS):
        yield mw.Circle(state.crumb_x[crumb], state.crumb_y[crumb], 0.25, "gold")
    yield mw.Body(state.cat_x, state.cat_y, 0.8, colour="orange")
    yield mw.Body(state.x, state.y, 0.4, npc=0, health=state.lives / LIVES, label=str(state.load))


GAPS = ["crumb_east", "crumb_south", "hole_east", "hole_south", "cat_east", "cat_south", "cat_gap"]
GAME = mw.Game(
    name="pantry_mouse",
    about="Paces east and south of the pantry's centre.",
    sensors=[
        *[mw.Sensor(name, scale=1 / ROOM) for name in [*GAPS, "y"]],
        mw.Sensor("winded", "steps until the cat moves again", scale=1 / 20),
        mw.Sensor("load", scale=1 / MOUTHFUL),
        mw.Sensor("lives", scale=1 / LIVES),
    ],
    actions=[mw.Continuous("east"), mw.Continuous("south")],
    objectives=[mw.Maximise("score", "crumbs stored, and a fifth for each still held")],
    rules={"scripted": False},
    state={
        **dict.fromkeys(["x", "y", "hole_y", "cat_x", "cat_y", "goal_x", "goal_y"], float),
        **dict.fromkeys(["load", "stored", "lives", "chased", "winded"], int),
        **dict.fromkeys(["crumb_x", "crumb_y"], (float, CRUMBS)),
    },
    start=start,
    sense=sense,
    step=step,
    score=score,
    draw=draw,
)
