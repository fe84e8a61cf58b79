"""Root out buried truffles with a nose that tells how strong the scent is, but not from where."""

import math

from modewright import contract as mw

STEPS, WOOD, SPEED, TURN = 500, 10.0, 0.5, 0.7
SNOUT, DIGGING, CARRY, NOISE = 1.5, 6, 5.0, 0.002
TROT, DIG = 0, 1


def bury(state):
    for _ in range(20):
        state.truffle_x = mw.random_between(state, -0.8 * WOOD, 0.8 * WOOD)
        state.truffle_y = mw.random_between(state, -0.8 * WOOD, 0.8 * WOOD)
        if gap(state) > 5:
            break


def gap(state):
    return mw.distance(state.truffle_x - state.x, state.truffle_y - state.y)


def sniff(state):
    state.scent = CARRY / (CARRY + gap(state)) + mw.random_between(state, -NOISE, NOISE)


def start(state, rules):
    state.x, state.y = mw.random_between(state, -8, 8), mw.random_between(state, -8, 8)
    state.heading = mw.random_between(state, -math.pi, math.pi)
    bury(state)
    sniff(state)


def sense(state, rules, sensors):
    sensors.scent[0], sensors.digging[0] = state.scent, state.digging
    sensors.bumped[0], sensors.found[0] = state.bumped, state.just_found
    sensors.x[0], sensors.y[0] = state.x, state.y
    sensors.facing_east[0], sensors.facing_south[0] = mw.direction(state.heading)


def script(state):
    far = CARRY / state.scent - CARRY
    gain = (state.last_far - far) / SPEED  # 1 when heading straight for it.
    state.last_far = far
    if far < 0.9 * SNOUT:
        return 0.0, DIG
    if state.bumped or gain < 0:
        turn = 1.0
    elif gain < 0.7:
        if gain < state.last_gain - 0.1 and state.last_turn != 0:
            state.leftward = not state.leftward  # That turn made it worse.
        turn = 0.6
    else:
        turn = 0.0
    state.last_gain, state.last_turn = gain, turn
    return -turn if state.leftward else turn, TROT


def step(state, rules, actions):
    state.bumped, state.just_found = state.bumped and state.digging == 0, False
    if state.digging > 0:
        state.digging -= 1
        if state.digging == 0 and gap(state) < SNOUT:
            state.truffles, state.just_found = state.truffles + 1, True
            bury(state)
    else:
        turn, act = script(state) if rules.scripted else (actions.turn[0], actions.act[0])
        if act == DIG:
            state.digging = DIGGING
        else:
            state.heading = mw.wrap(state.heading + TURN * turn)
            cos, sin = mw.direction(state.heading)
            x, y = state.x + SPEED * cos, state.y + SPEED * sin
            state.bumped = max(abs(x), abs(y)) > WOOD
            state.x, state.y = min(max(x, -WOOD), WOOD), min(max(y, -WOOD), WOOD)
    sniff(state)
    state.done = state.clock >= STEPS


def score(state, rules, scores):
    scores.score[0] = state.truffles


def draw(state, rules):
    yield mw.Rectangle(-WOOD, -WOOD, 2 * WOOD, 2 * WOOD, colour="#27351f")
    yield mw.Circle(state.truffle_x, state.truffle_y, SNOUT, "#8a6a4060")
    yield mw.Body(state.x, state.y, 0.5, state.heading, npc=0, label="dig" if state.digging else "")
    yield mw.Text(f"Truffles: {state.truffles}")


GAME = mw.Game(
    name="truffle_pig",
    about="Metres east and south of the wood's centre.",
    sensors=[
        mw.Sensor("scent", "1 on top of the truffle", offset=0.55, scale=3),
        mw.Sensor("digging", "steps until the hole is dug", scale=1 / DIGGING),
        "bumped",
        "found",
        mw.Sensor("x", scale=1 / WOOD),
        mw.Sensor("y", scale=1 / WOOD),
        "facing_east",
        "facing_south",
    ],
    actions=[mw.Continuous("turn"), mw.Discrete("act", ["trot", "dig"])],
    objectives=[mw.Maximise("score", "truffles dug up")],
    rules={"scripted": False},
    state={
        **dict.fromkeys(["x", "y", "heading", "truffle_x", "truffle_y", "scent"], float),
        **dict.fromkeys(["last_far", "last_gain", "last_turn"], float),
        **dict.fromkeys(["bumped", "just_found", "leftward"], bool),
        "digging": int,
        "truffles": int,
    },
    start=start,
    sense=sense,
    step=step,
    score=score,
    draw=draw,
)
