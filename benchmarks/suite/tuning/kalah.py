"""Four games of kalah against an innkeeper, who plays greedily when he is paying attention."""

from modewright import contract as mw

GAMES, PITS, SEEDS, ATTENTION = 4, 6, 18, 0.6
SIDE, RING = PITS + 1, 2 * PITS + 2  # each side's pits are followed by its store


def row_seeds(state, side):
    return state.board[side * SIDE : side * SIDE + PITS].sum()


def over(state):
    return row_seeds(state, 0) == 0 or row_seeds(state, 1) == 0


def sow(state, side, pit):
    """Play a pit, and say whether its last seed earned another turn."""
    at, store = side * SIDE + pit, side * SIDE + PITS
    hand, state.board[at] = state.board[at], 0
    while hand > 0:
        at = (at + 1) % RING
        if at != (store + SIDE) % RING:
            state.board[at] += 1
            hand -= 1
    if side * SIDE <= at < store and state.board[at] == 1 and state.board[2 * PITS - at] > 0:
        state.board[store] += 1 + state.board[2 * PITS - at]
        state.board[at] = state.board[2 * PITS - at] = 0
    return at == store


def script(state, side):
    """Take another turn if there is one, then the best capture, then the pit nearest the store."""
    choice, best = 0, -1
    for pit in range(PITS):
        at = side * SIDE + pit
        seeds, worth = state.board[at], 0
        if pit + seeds == PITS:
            worth = 100
        elif pit + seeds < PITS and state.board[at + seeds] == 0:
            worth = state.board[2 * PITS - at - seeds]
        if seeds > 0 and worth >= best:
            choice, best = pit, worth
    return choice


def innkeeper(state):
    again = True
    while again and not over(state):
        pit = script(state, 1) if mw.random(state) < ATTENTION else mw.random_below(state, PITS)
        while state.board[SIDE + pit] == 0:
            pit = mw.random_below(state, PITS)
        again = sow(state, 1, pit)


def start(state, rules):
    """Deal both sides the same uneven row. The sides take turns to open."""
    state.board[:] = 0
    for seed in range(SEEDS):
        pit = seed % PITS if seed < 2 * PITS else mw.random_below(state, PITS)
        state.board[pit] += 1
        state.board[SIDE + pit] += 1
    if state.games % 2 == 1:
        innkeeper(state)


def sense(state, rules, sensors):
    for pit in range(PITS):
        sensors.mine[pit, 0] = state.board[pit]
        sensors.opposite[pit, 0] = state.board[2 * PITS - pit]
        state.allowed.pit[pit, 0] = state.board[pit] > 0
    sensors.my_store[0], sensors.his_store[0] = state.board[PITS], state.board[RING - 1]


def step(state, rules, actions):
    pit = script(state, 0) if rules.scripted else int(actions.pit[0])
    if not sow(state, 0, pit):
        innkeeper(state)
    if over(state):
        state.won += state.board[PITS] + row_seeds(state, 0)
        state.games += 1
        state.done = state.games == GAMES
        if not state.done:
            start(state, rules)


def score(state, rules, scores):
    scores.score[0] = state.won / GAMES


def draw(state, rules):
    yield mw.Rectangle(-1, -1, PITS + 3, 4, "sienna")
    for at in range(RING):
        x, y = (at + 1, 2) if at < SIDE else (RING - 1 - at, 0)
        yield mw.Body(x, y, 0.4, npc=0 if at == PITS else None, label=str(state.board[at]))
    yield mw.Text(f"Seeds won: {state.won}")


GAME = mw.Game(
    name="kalah",
    about="One move a step. Pit 5 is next to your store. Each side keeps what is left in its row.",
    sensors=[
        mw.SensorGroup("mine", PITS, "seeds in pit {}", scale=1 / 6),
        mw.SensorGroup("opposite", PITS, "seeds across from pit {}", scale=1 / 6),
        mw.Sensor("my_store", scale=1 / SEEDS),
        mw.Sensor("his_store", scale=1 / SEEDS),
    ],
    actions=[mw.Discrete("pit", [f"pit_{pit}" for pit in range(PITS)], masked=True)],
    objectives=[mw.Maximise("score", "seeds won in a game, of 36")],
    rules={"scripted": False},
    state={"board": (int, RING), "games": int, "won": int},
    steps_per_second=2,
    start=start,
    sense=sense,
    step=step,
    score=score,
    draw=draw,
)
