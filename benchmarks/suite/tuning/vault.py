"""Cross a maze to a key, and carry it to the vault's door. Nothing else scores."""

import numpy as np

from modewright import contract as mw

LEVEL = [
    "#############",
    "#...#.....#k#",
    "#...#..#..#.#",
    "#...#..#..#.#",
    "#......#....#",
    "########.####",
    "#d..........#",
    "#############",
]
HEIGHT, WIDTH, STEPS = len(LEVEL), len(LEVEL[0]), 120
EAST, SOUTH = (1, 0, -1, 0), (0, 1, 0, -1)
WALLS = np.array([[int(square == "#") for square in row] for row in LEVEL])


def steps_to(letter):
    """Each square's walking distance from the one marked `letter`."""
    steps = np.full((HEIGHT, WIDTH), HEIGHT * WIDTH)
    queue = [(row.index(letter), y, 0) for y, row in enumerate(LEVEL) if letter in row]
    for x, y, count in queue:
        if not WALLS[y, x] and count < steps[y, x]:
            steps[y, x] = count
            queue += [(x + east, y + south, count + 1) for east, south in zip(EAST, SOUTH)]
    return steps


TO_KEY, TO_DOOR = steps_to("k"), steps_to("d")


def start(state, rules):
    state.x, state.y = 1 + mw.random_below(state, 3), 1 + mw.random_below(state, 3)


def sense(state, rules, sensors):
    sensors.x[0], sensors.y[0], sensors.has_key[0] = state.x, state.y, state.has_key
    for way in range(4):
        sensors.wall[way, 0] = WALLS[state.y + SOUTH[way], state.x + EAST[way]]


def script(state):
    """The designer knows the level: from each position, take the shortest way."""
    steps = TO_DOOR if state.has_key else TO_KEY
    for way in range(4):
        if steps[state.y + SOUTH[way], state.x + EAST[way]] < steps[state.y, state.x]:
            return way
    return 0


def step(state, rules, actions):
    way = script(state) if rules.scripted else actions.move[0]
    if not WALLS[state.y + SOUTH[way], state.x + EAST[way]]:
        state.x += EAST[way]
        state.y += SOUTH[way]
    if TO_KEY[state.y, state.x] == 0:
        state.has_key = True
    state.opened = state.has_key and TO_DOOR[state.y, state.x] == 0
    state.done = state.opened or state.clock >= STEPS


def score(state, rules, scores):
    scores.score[0] = 1 - 0.5 * state.clock / STEPS if state.opened else 0.0


def draw(state, rules):
    colours = {"#": "#4a5568", ".": "#232b38", "d": "brown", "k": "gold"}
    for y, row in enumerate(LEVEL):
        for x, square in enumerate(row.replace("k", ".") if state.has_key else row):
            yield mw.Rectangle(x, y, 1, 1, colours[square])
    yield mw.Body(state.x + 0.5, state.y + 0.5, 0.4, npc=0)


GAME = mw.Game(
    name="vault",
    about="Squares, x east and y south. Ways 0 to 3 are east, south, west and north.",
    sensors=[
        mw.Sensor("x", offset=WIDTH / 2, scale=2 / WIDTH),
        mw.Sensor("y", offset=HEIGHT / 2, scale=2 / HEIGHT),
        "has_key",
        mw.SensorGroup("wall", 4, "way {} is blocked"),
    ],
    actions=[mw.Discrete("move", ["east", "south", "west", "north"])],
    objectives=[mw.Maximise("score", "0 unless the door opens; then from 0.5 to 1, by speed")],
    rules={"scripted": False},
    state={"x": int, "y": int, "has_key": bool, "opened": bool},
    steps_per_second=8,
    start=start,
    sense=sense,
    step=step,
    score=score,
    draw=draw,
)
