"""Work a hotel's lift: fetch guests from seven floors, and carry each to the one they want."""

from modewright import contract as mw

FLOORS, GUESTS, ROOM, STEPS = 7, 10, 4, 500
ARRIVALS, PATIENCE, DOORS = 0.22, 60, 2
AWAY, WAITING, RIDING = 0, 1, 2
UP, DOWN, OPEN = 0, 1, 2


def arrive(state, guest):
    origin = mw.random_below(state, FLOORS)
    goal = (origin + 1 + mw.random_below(state, FLOORS - 1)) % FLOORS
    # The lobby is the busiest floor.
    if origin != 0 and mw.random(state) < 0.4:
        origin, goal = (origin, 0) if mw.random(state) < 0.5 else (0, origin)
    state.origin[guest], state.goal[guest] = origin, goal
    state.status[guest], state.waited[guest] = WAITING, 0


def start(state, rules):
    state.floor, state.going = mw.random_below(state, FLOORS), 1
    for guest in range(3):
        arrive(state, guest)


def count(state, status, low, high):
    """Guests who wait on the floors from `low` to `high`, or who ride to them."""
    total = 0
    for guest in range(GUESTS):
        floor = state.goal[guest] if status == RIDING else state.origin[guest]
        total += int(state.status[guest] == status and low <= floor <= high)
    return total


def tally(state, status):
    below = count(state, status, 0, state.floor - 1)
    above = count(state, status, state.floor + 1, FLOORS)
    return below, count(state, status, state.floor, state.floor), above


def sense(state, rules, sensors):
    sensors.calls_below[0], sensors.calls_here[0], sensors.calls_above[0] = tally(state, WAITING)
    sensors.stops_below[0], sensors.stops_here[0], sensors.stops_above[0] = tally(state, RIDING)
    sensors.room[0] = ROOM - count(state, RIDING, 0, FLOORS)
    sensors.floor[0], sensors.going[0], sensors.doors[0] = state.floor, state.going, state.doors
    state.allowed.deed[UP, 0] = state.doors == 0 and state.floor < FLOORS - 1
    state.allowed.deed[DOWN, 0] = state.doors == 0 and state.floor > 0


def script(state):
    """Stop for anyone who can get in or out, and keep going one way while there is cause to."""
    below, here, above = tally(state, RIDING)
    if below + here + above < ROOM:
        calls = tally(state, WAITING)
        below, here, above = below + calls[0], here + calls[1], above + calls[2]
    if state.doors > 0 or here > 0 or below + above == 0:
        return OPEN
    return UP if above > 0 and (state.going > 0 or below == 0) else DOWN


def exchange(state):
    for guest in range(GUESTS):
        if state.status[guest] == RIDING and state.goal[guest] == state.floor:
            state.tips += max(1 - state.waited[guest] / PATIENCE, 0.0)
            state.status[guest] = AWAY
    for guest in range(GUESTS):
        here = state.status[guest] == WAITING and state.origin[guest] == state.floor
        if here and count(state, RIDING, 0, FLOORS) < ROOM:
            state.status[guest] = RIDING


def step(state, rules, actions):
    deed = script(state) if rules.scripted else actions.deed[0]
    if state.doors > 0:
        state.doors -= 1
    elif deed == OPEN:
        state.doors = DOORS
        exchange(state)
    else:
        state.going = 1 if deed == UP else -1
        state.floor = min(max(state.floor + state.going, 0), FLOORS - 1)
    coming = mw.random(state) < ARRIVALS
    for guest in range(GUESTS):
        state.waited[guest] += 1
        if state.status[guest] == WAITING and state.waited[guest] >= PATIENCE:
            state.status[guest] = AWAY
        elif state.status[guest] == AWAY and coming:
            arrive(state, guest)
            coming = False
    state.done = state.clock >= STEPS


def score(state, rules, scores):
    scores.score[0] = state.tips


def draw(state, rules):
    yield mw.Rectangle(0, -state.floor - 1, 3, 1, "#8a7440" if state.doors > 0 else "#5b4636")
    for floor in range(FLOORS):
        yield mw.Rectangle(3, -floor - 0.05, 6, 0.05, "silver")
        for place in range(count(state, WAITING, floor, floor)):
            yield mw.Circle(3.5 + 0.55 * place, -floor - 0.3, 0.22, "lightblue")
    for place in range(count(state, RIDING, 0, FLOORS)):
        yield mw.Circle(1.1 + 0.5 * place, -state.floor - 0.3, 0.22, "goldenrod")
    yield mw.Body(0.45, -state.floor - 0.4, 0.3, npc=0)


GAME = mw.Game(
    name="bellhop",
    about="Floors above the lobby, one a step. Calls are waiting guests, and stops are riders'.",
    sensors=[
        *(mw.Sensor(f"calls_{place}", scale=0.25) for place in ("below", "here", "above")),
        *(mw.Sensor(f"stops_{place}", scale=0.25) for place in ("below", "here", "above")),
        mw.Sensor("room", "free places in the lift", scale=1 / ROOM),
        mw.Sensor("floor", offset=3, scale=1 / 3),
        mw.Sensor("going", "1 if the last move was up, and -1 if down"),
        mw.Sensor("doors", "steps until the doors are shut", scale=1 / DOORS),
    ],
    actions=[mw.Discrete("deed", ["up", "down", "open"], masked=True)],
    objectives=[mw.Maximise("score", "tips: up to 1 a guest, and less the longer it took")],
    rules={"scripted": False},
    state={
        **dict.fromkeys(("floor", "going", "doors"), int),
        **dict.fromkeys(("status", "origin", "goal", "waited"), (int, GUESTS)),
        "tips": float,
    },
    steps_per_second=5,
    start=start,
    sense=sense,
    step=step,
    score=score,
    draw=draw,
)
