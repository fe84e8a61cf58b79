"""Four hands share a ship's jobs under fire: two to work the gun, and others to keep her afloat."""

from modewright import contract as mw

CREW, STEPS, DECK, SPEED = 4, 500, 18.0, 1.0
GUN, PUMP, HULL, FIRE = 0, 1, 2, 3
LOADING, PATCHING, DOUSING = 10, 8, 0.08
GUN_X, PUMP_X, HULL_X = 16.0, 8.0, 1.0


def start(state, rules):
    for hand in range(CREW):
        state.x[hand] = mw.random_between(state, 0, DECK)
    state.water, state.leaks = mw.random_between(state, 0, 0.3), mw.random_below(state, 2)
    state.fire_x = mw.random_between(state, 0, DECK)


def post(state, job):
    return (GUN_X, PUMP_X, HULL_X, state.fire_x)[job]


def closer(state, hand, job):
    """How many shipmates are nearer to a job. The lower number wins a tie."""
    count, gap = 0, abs(post(state, job) - state.x[hand])
    for other in range(CREW):
        theirs = abs(post(state, job) - state.x[other])
        count += int(theirs < gap or (theirs == gap and other < hand))
    return count


def sense(state, rules, sensors):
    for hand in range(CREW):
        for job in range(4):
            sensors.distance[job, hand] = abs(post(state, job) - state.x[hand])
            sensors.closer[job, hand] = closer(state, hand, job)
        sensors.water[hand], sensors.leaks[hand] = state.water, state.leaks
        sensors.fire[hand], sensors.loaded[hand] = state.fire, state.loaded


def script(state, hand):
    """The nearest hand sees to each trouble, the nearest two man the gun, and the rest pump."""
    if state.fire > 0 and closer(state, hand, FIRE) == 0:
        return FIRE
    if state.leaks > 0 and closer(state, hand, HULL) < (2 if state.leaks > 2 else 1):
        return HULL
    if state.water > 0.6 or closer(state, hand, GUN) >= 2:
        return PUMP
    return GUN


def take_hit(state):
    if mw.random(state) < 0.65:
        state.leaks += 1
    else:
        if state.fire == 0:
            state.fire_x = mw.random_between(state, 0, DECK)
        state.fire += 0.2


def step(state, rules, actions):
    for hand in range(CREW):
        state.job[hand] = script(state, hand) if rules.scripted else actions.job[hand]
    state.manned[:] = 0
    for hand in range(CREW):
        way = post(state, state.job[hand]) - state.x[hand]
        if abs(way) <= 1.5:
            state.manned[state.job[hand]] += 1
        else:
            state.x[hand] += SPEED if way > 0 else -SPEED
    # One hand alone can barely run the gun out, and a third is in the way.
    state.loaded += (0.0, 0.25, 1.0)[min(state.manned[GUN], 2)]
    if state.loaded >= LOADING:
        state.loaded, state.shots = 0.0, state.shots + 1
    state.patched = state.patched + state.manned[HULL] if state.leaks > 0 else 0
    if state.patched >= PATCHING:
        state.patched, state.leaks = 0, state.leaks - 1
    state.water = max(state.water + 0.006 * state.leaks - 0.012 * min(state.manned[PUMP], 2), 0.0)
    if state.fire > 0:
        state.fire = max(state.fire + 0.012 - DOUSING * state.manned[FIRE], 0.0)
    # The enemy finds our range as the fight goes on.
    if mw.random(state) < 0.04 + 0.08 * state.clock / STEPS:
        take_hit(state)
    state.done = state.clock >= STEPS or state.water >= 1 or state.fire >= 1


def score(state, rules, scores):
    for hand in range(CREW):
        scores.score[hand] = state.shots + state.clock / 100


def draw(state, rules):
    yield mw.Rectangle(-1, 0, DECK + 2, 5, "#5b4636")
    yield mw.Rectangle(-1, 5 - 5 * state.water, DECK + 2, 5 * state.water, "steelblue")
    for job, colour in ((GUN, "black"), (PUMP, "silver"), (HULL, "tan")):
        yield mw.Rectangle(post(state, job) - 0.5, -1, 1, 1, colour)
    if state.fire > 0:
        yield mw.Circle(state.fire_x, 0, 0.3 + 2 * state.fire, "orangered")
    for hand in range(CREW):
        yield mw.Body(state.x[hand], 1 + hand, 0.4, npc=hand)
    yield mw.Text(f"Leaks: {state.leaks}")


GAME = mw.Game(
    name="deckhands",
    about="Metres along the deck. Jobs 0 to 3 are the gun, pump, hull and fire.",
    team=CREW,
    sensors=[
        mw.SensorGroup("distance", 4, "to job {}", scale=1 / DECK),
        mw.SensorGroup("closer", 4, "shipmates nearer to job {}", scale=1 / 3),
        mw.Sensor("water", "she sinks at 1"),
        mw.Sensor("leaks", scale=0.25),
        mw.Sensor("fire", "the powder goes up at 1"),
        mw.Sensor("loaded", "work done towards the next shot", scale=1 / LOADING),
    ],
    actions=[mw.Discrete("job", ["gun", "pump", "hull", "fire"], "walk to it, and then work")],
    objectives=[mw.Maximise("score", "shots fired, and 1 for every 100 steps afloat")],
    rules={"scripted": False},
    state={
        **dict.fromkeys(("water", "fire", "fire_x", "loaded"), float),
        **dict.fromkeys(("leaks", "patched", "shots"), int),
        "x": (float, CREW),
        "job": (int, CREW),
        "manned": (int, 4),
    },
    steps_per_second=10,
    start=start,
    sense=sense,
    step=step,
    score=score,
    draw=draw,
)
