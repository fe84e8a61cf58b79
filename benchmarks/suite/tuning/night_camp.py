"""Three sentries keep goblins from a camp's stores. A hobgoblin runs only from two at once."""

import math

from modewright import contract as mw

SENTRIES, GOBLINS, STEPS, SACKS = 3, 4, 500, 8
WOODS, STORES, REACH = 20.0, 1.5, 1.8
SENTRY_SPEED, GOBLIN_SPEED, HOBGOBLIN_SPEED = 0.55, 0.5, 0.3


def send_goblin(state, goblin):
    cos, sin = mw.direction(mw.random_between(state, -math.pi, math.pi))
    # Starting at different depths in the woods staggers their arrivals.
    depth = WOODS + mw.random_between(state, 0, 10)
    state.goblin_x[goblin], state.goblin_y[goblin] = depth * cos, depth * sin
    state.big[goblin] = mw.random(state) < 0.3
    state.veer[goblin] = mw.random_between(state, -0.6, 0.6)


def start(state, rules):
    state.sacks = SACKS
    for npc in range(SENTRIES):
        state.x[npc] = mw.random_between(state, -5, 5)
        state.y[npc] = mw.random_between(state, -5, 5)
    for goblin in range(GOBLINS):
        send_goblin(state, goblin)


def gap(state, npc, goblin):
    return mw.distance(state.goblin_x[goblin] - state.x[npc], state.goblin_y[goblin] - state.y[npc])


def way_left(state, goblin):
    return mw.distance(state.goblin_x[goblin], state.goblin_y[goblin])


def closer_mates(state, npc, goblin):
    own = gap(state, npc, goblin)
    return sum([int(mate != npc and gap(state, mate, goblin) < own) for mate in range(SENTRIES)])


def sense(state, rules, sensors):
    for goblin in range(GOBLINS):
        rank = 0
        for other in range(GOBLINS):
            rank += int((way_left(state, other), other) < (way_left(state, goblin), goblin))
        for npc in range(SENTRIES):
            sensors.goblin_east[rank, npc] = state.goblin_x[goblin] - state.x[npc]
            sensors.goblin_south[rank, npc] = state.goblin_y[goblin] - state.y[npc]
            sensors.way_left[rank, npc] = way_left(state, goblin)
            sensors.big[rank, npc] = state.big[goblin]
            sensors.closer_mates[rank, npc] = closer_mates(state, npc, goblin)
    for npc in range(SENTRIES):
        sensors.stores_east[npc], sensors.stores_south[npc] = -state.x[npc], -state.y[npc]


def script(state, npc):
    """Meet the most urgent goblin that closer mates cannot handle, or go back to the stores."""
    dx, dy, urgent = -state.x[npc], -state.y[npc], 12.0
    for goblin in range(GOBLINS):
        needed = closer_mates(state, npc, goblin) <= int(state.big[goblin])
        if needed and way_left(state, goblin) < urgent:
            urgent = way_left(state, goblin)
            dx, dy = state.goblin_x[goblin] - state.x[npc], state.goblin_y[goblin] - state.y[npc]
    length = max(mw.distance(dx, dy), 1.0)
    return dx / length, dy / length


def step(state, rules, actions):
    for npc in range(SENTRIES):
        east, south = actions.east[npc], actions.south[npc]
        if rules.scripted:
            east, south = script(state, npc)
        pace = SENTRY_SPEED / max(mw.distance(east, south), 1.0)
        state.x[npc] += pace * east
        state.y[npc] += pace * south
    for goblin in range(GOBLINS):
        inward = mw.angle_of(-state.goblin_x[goblin], -state.goblin_y[goblin])
        cos, sin = mw.direction(inward + state.veer[goblin])
        speed = HOBGOBLIN_SPEED if state.big[goblin] else GOBLIN_SPEED
        state.goblin_x[goblin] += speed * cos
        state.goblin_y[goblin] += speed * sin
        facing = 0
        for npc in range(SENTRIES):
            facing += int(gap(state, npc, goblin) < REACH)
        # A goblin grabs from an arm's length, so standing on the stores does not guard them.
        if way_left(state, goblin) < STORES + REACH:
            state.sacks -= 1
            send_goblin(state, goblin)
        elif facing > int(state.big[goblin]):
            state.routed += 2 if state.big[goblin] else 1
            send_goblin(state, goblin)
    state.done = state.sacks <= 0 or state.clock >= STEPS


def score(state, rules, scores):
    for npc in range(SENTRIES):
        scores.score[npc] = state.routed


def draw(state, rules):
    yield mw.Rectangle(-WOODS, -WOODS, 2 * WOODS, 2 * WOODS, "#26382b")
    yield mw.Circle(0, 0, STORES, "burlywood")
    for x, y, big in zip(state.goblin_x, state.goblin_y, state.big):
        yield mw.Body(x, y, 1.1 if big else 0.6)
    for npc in range(SENTRIES):
        yield mw.Body(state.x[npc], state.y[npc], 0.8, npc=npc)
    yield mw.Text(f"Sacks: {max(state.sacks, 0)}")


GAME = mw.Game(
    name="night_camp",
    about="Metres east and south. Goblins are listed by how near they are to the stores.",
    sensors=[
        mw.SensorGroup("goblin_east", GOBLINS, "the way east to goblin {}", scale=0.1),
        mw.SensorGroup("goblin_south", GOBLINS, "the way south to goblin {}", scale=0.1),
        mw.SensorGroup("way_left", GOBLINS, "from goblin {} to the stores", scale=1 / WOODS),
        mw.SensorGroup("big", GOBLINS, "goblin {} is a hobgoblin"),
        mw.SensorGroup("closer_mates", GOBLINS, "sentries closer to goblin {}", scale=0.5),
        mw.Sensor("stores_east", scale=0.1),
        mw.Sensor("stores_south", scale=0.1),
    ],
    actions=[mw.Continuous("east"), mw.Continuous("south")],
    objectives=[mw.Maximise("score", "goblins routed while stores last; a hobgoblin counts 2")],
    rules={"scripted": False},
    team=SENTRIES,
    state={
        **dict.fromkeys(("x", "y"), (float, mw.TEAM)),
        **dict.fromkeys(("goblin_x", "goblin_y", "veer"), (float, GOBLINS)),
        **dict.fromkeys(("sacks", "routed"), int),
        "big": (bool, GOBLINS),
    },
    steps_per_second=15,
    start=start,
    sense=sense,
    step=step,
    score=score,
    draw=draw,
)
