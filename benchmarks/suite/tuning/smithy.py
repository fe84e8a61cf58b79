"""Dig ore, smelt it, hammer the ingot while it is hot, and sell the sword at the counter."""

from modewright import contract as mw

MINE, FURNACE, ANVIL, COUNTER = 0, 1, 2, 3
NOTHING, ORE, INGOT, SWORD = 0, 1, 2, 3
YARD, REACH, SPEED, STEPS = 20.0, 2.0, 0.8, 500
SMELTING, HEAT, BLOWS = 25, 45, 6
COLOURS = ("sienna", "orangered", "grey", "gold")


def start(state, rules):
    """Each station has a quarter of the yard to itself."""
    first = mw.random_below(state, 4)
    for station in range(4):
        quarter = (first + station) % 4
        state.station_x[station] = 10 * (quarter % 2) + mw.random_between(state, 2, 8)
        state.station_y[station] = 10 * (quarter // 2) + mw.random_between(state, 2, 8)
    state.x, state.y = mw.random_between(state, 0, YARD), mw.random_between(state, 0, YARD)


def offset(state, station):
    return state.station_x[station] - state.x, state.station_y[station] - state.y


def is_at(state, station):
    east, south = offset(state, station)
    return mw.distance(east, south) < REACH


def sense(state, rules, sensors):
    for station in range(4):
        sensors.east[station, 0], sensors.south[station, 0] = offset(state, station)
        sensors.in_reach[station, 0] = is_at(state, station)
    sensors.has_ore[0], sensors.has_ingot[0] = state.held == ORE, state.held == INGOT
    sensors.has_sword[0], sensors.heat[0] = state.held == SWORD, state.heat
    sensors.furnace_full[0], sensors.smelting[0] = state.furnace_full, state.smelting


def script(state):
    """One sword at a time."""
    station = MINE
    if state.held == SWORD:
        station = COUNTER
    elif state.held == INGOT:
        station = ANVIL
    elif state.held == ORE or state.furnace_full:
        station = FURNACE
    east, south = offset(state, station)
    return east, south, 1 if is_at(state, station) else 0


def work(state):
    if is_at(state, MINE) and state.held == NOTHING:
        state.held = ORE
    elif is_at(state, FURNACE) and state.held == ORE and not state.furnace_full:
        state.held, state.furnace_full, state.smelting = NOTHING, True, SMELTING
        state.coins += 1
    elif is_at(state, FURNACE) and state.furnace_full and state.smelting == 0:
        if state.held == NOTHING or state.held == ORE:
            # Fresh ore goes in as the ingot comes out.
            if state.held == ORE:
                state.smelting = SMELTING
                state.coins += 1
            state.furnace_full = state.held == ORE
            state.held, state.heat, state.blows = INGOT, HEAT, 0
    elif is_at(state, ANVIL) and state.held == INGOT:
        state.blows += 1
        if state.blows == BLOWS:
            state.held, state.heat = SWORD, 0
            state.coins += 2
    elif is_at(state, COUNTER) and state.held == SWORD:
        state.held = NOTHING
        state.coins += 7


def step(state, rules, actions):
    east, south, working = actions.east[0], actions.south[0], actions.hands[0]
    if rules.scripted:
        east, south, working = script(state)
    speed = SPEED / max(mw.distance(east, south), 1.0) * (0.5 if working else 1.0)
    state.x = min(max(state.x + speed * east, 0.0), YARD)
    state.y = min(max(state.y + speed * south, 0.0), YARD)
    if working:
        work(state)
    state.smelting, state.heat = max(state.smelting - 1, 0), max(state.heat - 1, 0)
    if state.held == INGOT and state.heat == 0:
        state.held = NOTHING
    state.done = state.clock >= STEPS


def score(state, rules, scores):
    scores.score[0] = state.coins


def draw(state, rules):
    yield mw.Rectangle(0, 0, YARD, YARD, "#232b38")
    for station, colour in enumerate(COLOURS):
        yield mw.Circle(state.station_x[station], state.station_y[station], REACH, colour)
    yield mw.Body(state.x, state.y, 0.6, npc=0, label=("", "ore", "ingot", "sword")[state.held])


GAME = mw.Game(
    name="smithy",
    about="Metres. Stations 0 to 3 are the mine, furnace, anvil and counter.",
    sensors=[
        mw.SensorGroup("east", 4, "to station {}", scale=0.1),
        mw.SensorGroup("south", 4, "to station {}", scale=0.1),
        mw.SensorGroup("in_reach", 4, "of station {}"),
        "has_ore",
        "has_ingot",
        "has_sword",
        mw.Sensor("heat", "steps until the ingot is scrap", scale=1 / HEAT),
        "furnace_full",
        mw.Sensor("smelting", "steps until the ingot is ready", scale=1 / SMELTING),
    ],
    actions=[
        mw.Continuous("east"),
        mw.Continuous("south"),
        mw.Discrete("hands", ["rest", "work"], "working halves the pace"),
    ],
    objectives=[mw.Maximise("score", "1 for ore in the furnace, 2 for a sword, 7 for its sale")],
    rules={"scripted": False},
    state={
        **dict.fromkeys(("x", "y"), float),
        **dict.fromkeys(("station_x", "station_y"), (float, 4)),
        **dict.fromkeys(("held", "heat", "blows", "smelting", "coins"), int),
        "furnace_full": bool,
    },
    steps_per_second=15,
    start=start,
    sense=sense,
    step=step,
    score=score,
    draw=draw,
)
