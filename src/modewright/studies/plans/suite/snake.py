"""Snake on a 10 by 10 grid: eat apples, grow, and hit neither a wall nor yourself."""

import math

from modewright import contract as mw

SIZE, STEPS, FIRST_LENGTH = 10, 400, 3
EAST, SOUTH = (1, 0, -1, 0), (0, 1, 0, -1)
LEFT, AHEAD, RIGHT = 0, 1, 2


def is_free(state, x, y):
    """A square holds the time at which the tail will have left it."""
    return 0 <= x < SIZE and 0 <= y < SIZE and state.taken_until[y, x] <= state.moves


def drop_apple(state):
    while True:
        state.apple_x, state.apple_y = mw.random_below(state, SIZE), mw.random_below(state, SIZE)
        if is_free(state, state.apple_x, state.apple_y):
            return


def start(state, rules):
    state.x, state.y = 2 + mw.random_below(state, SIZE - 4), 2 + mw.random_below(state, SIZE - 4)
    state.facing = mw.random_below(state, 4)
    state.taken_until[state.y, state.x] = FIRST_LENGTH
    drop_apple(state)


def turned(state, turn):
    return (state.facing + turn + 3) % 4


def room(state, turn):
    """The free squares in a straight line."""
    east, south = EAST[turned(state, turn)], SOUTH[turned(state, turn)]
    count = 0
    while is_free(state, state.x + (count + 1) * east, state.y + (count + 1) * south):
        count += 1
    return count


def apple_along(state, turn):
    facing = turned(state, turn)
    return (state.apple_x - state.x) * EAST[facing] + (state.apple_y - state.y) * SOUTH[facing]


def sense(state, rules, sensors):
    for turn in range(3):
        squares = room(state, turn)
        sensors.blocked[turn, 0], sensors.room[turn, 0] = squares == 0, squares
    sensors.apple_ahead[0] = apple_along(state, AHEAD)
    sensors.apple_right[0] = apple_along(state, RIGHT)


def script(state):
    """Of the open ways, take one that nears the apple, and then the roomiest."""
    best, choice = -math.inf, AHEAD
    for turn in range(3):
        squares = room(state, turn)
        value = squares + (SIZE if apple_along(state, turn) > 0 else 0)
        if squares > 0 and value > best:
            best, choice = value, turn
    return choice


def step(state, rules, actions):
    state.facing = turned(state, script(state) if rules.scripted else actions.turn[0])
    state.x += EAST[state.facing]
    state.y += SOUTH[state.facing]
    if not is_free(state, state.x, state.y):
        state.done = True
        return
    eating = state.x == state.apple_x and state.y == state.apple_y
    if eating:
        state.apples += 1
    else:
        state.moves += 1
    state.taken_until[state.y, state.x] = state.moves + FIRST_LENGTH + state.apples
    state.done = state.clock >= STEPS or state.apples >= SIZE * SIZE - 2 * FIRST_LENGTH
    if eating:
        drop_apple(state)


def score(state, rules, scores):
    scores.score[0] = state.apples


def draw(state, rules):
    for y in range(SIZE):
        for x in range(SIZE):
            yield mw.Rectangle(x, y, 1, 1, "#232b38" if is_free(state, x, y) else "#2a9d8f")
    yield mw.Circle(state.apple_x + 0.5, state.apple_y + 0.5, 0.4, colour="red")
    yield mw.Body(state.x + 0.5, state.y + 0.5, 0.45, npc=0)


GAME = mw.Game(
    name="snake",
    about="Squares, as seen from the head. Ways 0 to 2 are left, ahead and right.",
    sensors=[
        mw.SensorGroup("blocked", 3, "way {} is fatal"),
        mw.SensorGroup("room", 3, "free squares along way {}", scale=1 / SIZE),
        mw.Sensor("apple_ahead", scale=0.2),
        mw.Sensor("apple_right", scale=0.2),
    ],
    actions=[mw.Discrete("turn", ["left", "ahead", "right"])],
    objectives=[mw.Maximise("score", "apples eaten")],
    rules={"scripted": False},
    state={
        "x": int,
        "y": int,
        "facing": int,
        "apple_x": int,
        "apple_y": int,
        "apples": int,
        "moves": int,
        "taken_until": (int, SIZE, SIZE),
    },
    steps_per_second=8,
    start=start,
    sense=sense,
    step=step,
    score=score,
    draw=draw,
)
