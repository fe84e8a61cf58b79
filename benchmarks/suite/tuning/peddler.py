"""Trade salt round a ring of five towns. Each has its own price, which is seen only when there."""

from modewright import contract as mw

STEPS, TOWNS, PACK, FEE, TOLL = 120, 5, 3, 1.0, 0.25
BACK, ONWARD, BUY, SELL = range(4)


def start(state, rules):
    usual = mw.random_between(state, 12, 28)
    for town in range(TOWNS):
        state.price[town] = usual + mw.random_between(state, -7, 7)
    state.town = mw.random_below(state, TOWNS)


def sense(state, rules, sensors):
    for town in range(TOWNS):
        sensors.town[town, 0] = town == state.town
    sensors.price[0], sensors.sacks[0] = state.price[state.town], state.sacks
    sensors.paid[0] = state.cost / max(state.sacks, 1)
    sensors.days_left[0] = STEPS - state.day
    state.allowed.act[BUY, 0], state.allowed.act[SELL, 0] = state.sacks < PACK, state.sacks > 0


def script(state):
    """Tour the towns once, then ply between the cheapest and the dearest that are remembered."""
    state.noted[state.town] = state.price[state.town]
    if state.noted.min() == 0:
        return ONWARD
    cheap, dear, days = state.noted.argmin(), state.noted.argmax(), STEPS - state.day
    if state.sacks > 0 and (state.town == dear or days <= state.sacks):
        return SELL
    if state.town == cheap and state.sacks < PACK and days > state.sacks + 3:
        return BUY
    goal = dear if state.sacks > 0 else cheap
    return ONWARD if (goal + TOWNS - state.town) % TOWNS <= TOWNS // 2 else BACK


def step(state, rules, actions):
    act = script(state) if rules.scripted else int(actions.act[0])
    price = state.price[state.town]
    if act == BUY:
        state.sacks, state.cost = state.sacks + 1, state.cost + price
    elif act == SELL:
        paid = state.cost / state.sacks
        state.profit += price - FEE - paid
        state.sacks, state.cost = state.sacks - 1, state.cost - paid
    else:
        state.town = (state.town + (1 if act == ONWARD else TOWNS - 1)) % TOWNS
        state.profit -= TOLL
    for town in range(TOWNS):
        state.price[town] = max(state.price[town] + mw.random_between(state, -0.25, 0.25), 2.0)
    state.day += 1
    state.done = state.clock >= STEPS


def score(state, rules, scores):
    scores.score[0] = state.profit - 0.5 * state.cost


def draw(state, rules):
    yield mw.Rectangle(-8, -8, 16, 16, "darkolivegreen")
    for town in range(TOWNS):
        cos, sin = mw.direction(6.283 * town / TOWNS)
        yield mw.Circle(6 * cos, 6 * sin, 1.3, "tan")
        if town == state.town:
            yield mw.Body(6 * cos, 6 * sin, 0.6, npc=0, label=f"{state.sacks} sacks")
    yield mw.Text(f"Price: {state.price[state.town]:.1f}")
    yield mw.Text(f"Profit: {state.profit:.0f}")


GAME = mw.Game(
    name="peddler",
    about="Coins. A day is one road or one sack. Roads take a toll, and markets a fee on sales.",
    sensors=[
        mw.SensorGroup("town", TOWNS, "whether this is town {}"),
        mw.Sensor("price", "of a sack here", offset=20, scale=1 / 15),
        mw.Sensor("paid", "for a sack in the pack, on average, or 0", offset=20, scale=1 / 15),
        mw.Sensor("sacks", scale=1 / PACK),
        mw.Sensor("days_left", scale=1 / STEPS),
    ],
    actions=[mw.Discrete("act", ["back", "onward", "buy", "sell"], masked=True)],
    objectives=[mw.Maximise("score", "profit, with unsold salt worth half its cost")],
    rules={"scripted": False},
    state={
        **dict.fromkeys(("price", "noted"), (float, TOWNS)),  # only the script uses `noted`
        **dict.fromkeys(("cost", "profit"), float),
        **dict.fromkeys(("town", "sacks", "day"), int),
    },
    steps_per_second=4,
    start=start,
    sense=sense,
    step=step,
    score=score,
    draw=draw,
)
