"""Lay cards on a three by three board against a sharper. A higher edge turns the card beside it."""

from modewright import contract as mw

SQUARES, GAMES, HIGHEST, CARELESS = 9, 40, 9, 0.3
US, THEM = 1, -1
DX, DY = (0, 1, 0, -1), (-1, 0, 1, 0)
PLACE = mw.Discrete("place", [f"square_{square}" for square in range(SQUARES)], masked=True)


def beside(square, edge):
    """The square past that edge, counting clockwise from north, or -1 off the board."""
    x, y = square % 3 + DX[edge], square // 3 + DY[edge]
    return 3 * y + x if 0 <= x < 3 and 0 <= y < 3 else -1


def deal(state):
    for edge in range(4):
        state.card[edge] = 1 + mw.random_below(state, HIGHEST)


def beats(state, square, edge, side):
    other = beside(square, edge)
    if other < 0 or state.owner[other] != -side:
        return False
    return state.card[edge] > state.edges[other, (edge + 2) % 4]


def turns(state, square, side):
    count = 0
    for edge in range(4):
        if state.owner[square] == 0 and beats(state, square, edge, side):
            count += 1
    return count


def lay(state, square, side):
    for edge in range(4):
        if beats(state, square, edge, side):
            state.owner[beside(square, edge)] = side
        state.edges[square, edge] = state.card[edge]
    state.owner[square] = side
    state.laid += 1
    deal(state)


def sharper(state):
    """He turns as many cards as he can, unless he is careless, and never thinks of defence."""
    careless = mw.random(state) < CARELESS
    choice, best = 0, -1.0
    for square in range(SQUARES):
        worth = mw.random(state) + (0 if careless else turns(state, square, THEM))
        if state.owner[square] == 0 and worth > best:
            choice, best = square, worth
    lay(state, choice, THEM)


def new_game(state):
    state.owner[:] = 0
    state.laid = 0
    deal(state)
    if state.games % 2 == 1:
        sharper(state)


def start(state, rules):
    new_game(state)


def sense(state, rules, sensors):
    for square in range(SQUARES):
        state.allowed.place[square, 0] = state.owner[square] == 0
        sensors.owner[square, 0] = state.owner[square]
        sensors.turns[square, 0] = turns(state, square, US)
    for edge in range(4):
        sensors.card[edge, 0] = state.card[edge]


def script(state):
    """Turn the most cards, and leave the fewest weak edges facing an empty square."""
    choice, best = 0, -100.0
    for square in range(SQUARES):
        risk = 0.0
        for edge in range(4):
            other = beside(square, edge)
            if other >= 0 and state.owner[other] == 0:
                risk += (HIGHEST - state.card[edge]) / HIGHEST
        worth = turns(state, square, US) - 0.7 * risk
        if state.owner[square] == 0 and worth > best:
            choice, best = square, worth
    return choice


def step(state, rules, actions):
    lay(state, script(state) if rules.scripted else actions.place[0], US)
    if state.laid < SQUARES:
        sharper(state)
    if state.laid == SQUARES:
        state.winnings += state.owner.sum()
        state.games += 1
        new_game(state)
    state.done = state.games >= GAMES


def score(state, rules, scores):
    scores.score[0] = state.winnings


def draw(state, rules):
    yield mw.Rectangle(-0.6, -0.6, 4.6, 3.2, "#24503a")
    cards = [(at % 3, at // 3, state.owner[at], state.edges[at]) for at in range(SQUARES)]
    for x, y, owner, edges in [*cards, (3.4, 1, US, state.card)]:
        if owner != 0:
            yield mw.Rectangle(x - 0.47, y - 0.47, 0.94, 0.94, "navy" if owner == US else "maroon")
            for dx, dy, pips in zip(DX, DY, edges):
                yield mw.Line(x, y, x + 0.05 * pips * dx, y + 0.05 * pips * dy, 0.06, "ivory")
    yield mw.Body(3.4, 2.1, 0.25, npc=0)
    yield mw.Text(f"Winnings: {state.winnings}")


GAME = mw.Game(
    name="card_table",
    about="Squares in reading order, and edges clockwise from north. A step is a card each.",
    sensors=[
        mw.SensorGroup("owner", SQUARES, "1 if the card on square {} is ours, or -1 if his"),
        mw.SensorGroup("turns", SQUARES, "how many cards ours would turn from square {}"),
        mw.SensorGroup("card", 4, "edge {} of the card in hand", offset=5, scale=0.25),
    ],
    actions=[PLACE],
    objectives=[mw.Maximise("score", "our cards less his on each full board, added up")],
    rules={"scripted": False},
    state={
        **dict.fromkeys(("laid", "games", "winnings"), int),
        "owner": (int, SQUARES),
        "edges": (int, SQUARES, 4),
        "card": (int, 4),
    },
    steps_per_second=2,
    start=start,
    sense=sense,
    step=step,
    score=score,
    draw=draw,
)
