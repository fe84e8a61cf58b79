"""Sidestep a boar's charges in a fenced clearing, and spear it while it gets its breath back."""

import math

from modewright import contract as mw

STEPS, FENCE, SPEED, SPEAR, TUSKS, LIVES = 400, 16.0, 0.6, 3.5, 1.8, 3
STALK, PAW, CHARGE, WINDED = range(4)
PACE = (0.35, 0.0, 1.4, 0.0)


def start(state, rules):
    state.x, state.y = mw.random_between(state, -4, 4), mw.random_between(state, -4, 4)
    cos, sin = mw.direction(mw.random_between(state, -math.pi, math.pi))
    state.boar_x, state.boar_y, state.facing = 14 * cos, 14 * sin, mw.angle_of(-cos, -sin)
    state.timer, state.lives = 5 + mw.random_below(state, 15), LIVES


def sight(state):
    """The boar's distance, and the direction in which it lies."""
    dx, dy = state.boar_x - state.x, state.boar_y - state.y
    gap = max(mw.distance(dx, dy), 0.01)
    return gap, dx / gap, dy / gap


def boar_aim(state):
    return mw.bearing(state.facing, state.x - state.boar_x, state.y - state.boar_y)


def sense(state, rules, sensors):
    gap, cos, sin = sight(state)
    sensors.boar_distance[0], sensors.boar_aim[0] = gap, boar_aim(state)
    ahead, right = mw.relative_position(cos, sin, -state.x, -state.y)
    sensors.centre_ahead[0], sensors.centre_right[0] = ahead, right
    sensors.pawing[0], sensors.charging[0] = state.mood == PAW, state.mood == CHARGE
    sensors.winded[0], sensors.spear_ready[0] = state.mood == WINDED, state.recovery == 0
    sensors.lives[0] = state.lives


def script(state):
    """Close in and thrust when it is winded. Otherwise back off, and circle out of its path."""
    gap, cos, sin = sight(state)
    if state.mood == WINDED:
        return min(gap - 3, 1.0), 0.0, gap < SPEAR
    if state.mood == CHARGE:
        aim = boar_aim(state)
        return (1.0, 0.0, False) if abs(aim) > 1.6 else (0.0, -math.copysign(1.0, aim), False)
    right = mw.relative_position(cos, sin, -state.x, -state.y)[1]
    return (-1.0 if gap < 9 else 0.0), math.copysign(0.6, right), False


def fenced(x, y):
    shrink = FENCE / max(mw.distance(x, y), FENCE)
    return x * shrink, y * shrink


def step(state, rules, actions):
    advance, strafe, thrust = actions.advance[0], actions.strafe[0], actions.spear[0] == 1
    if rules.scripted:
        advance, strafe, thrust = script(state)
    gap, cos, sin = sight(state)
    if state.recovery > 0:
        state.recovery -= 1
    elif thrust:
        state.recovery = 4
        if gap < SPEAR:
            state.wounds += 3 if state.mood == WINDED else 1
    pace = SPEED * (0.6 if state.recovery else 1.0) / max(mw.distance(advance, strafe), 1.0)
    dx, dy = advance * cos - strafe * sin, advance * sin + strafe * cos
    state.x, state.y = fenced(state.x + pace * dx, state.y + pace * dy)
    turn = (0.3, 0.3, 0.02, 0.0)[state.mood]
    state.facing = mw.wrap(state.facing + min(max(boar_aim(state), -turn), turn))
    cos, sin = mw.direction(state.facing)
    pace = PACE[state.mood]
    state.boar_x, state.boar_y = fenced(state.boar_x + pace * cos, state.boar_y + pace * sin)
    state.timer, state.shaken = state.timer - 1, max(state.shaken - 1, 0)
    if pace > 0 and state.shaken == 0 and sight(state)[0] < TUSKS:
        state.lives, state.shaken = state.lives - 1, 20
    if state.timer == 0:
        state.mood = (state.mood + 1) % 4
        state.timer = (10, 4, 9, 14)[state.mood] + mw.random_below(state, 6)
    state.done = state.clock >= STEPS or state.lives == 0


def score(state, rules, scores):
    scores.score[0] = state.wounds + 5 * state.lives


def draw(state, rules):
    yield mw.Circle(0, 0, FENCE + 1, "darkolivegreen")
    colour = ("sienna", "orange", "red", "gray")[state.mood]
    yield mw.Body(state.boar_x, state.boar_y, 1.2, state.facing, colour=colour)
    yield mw.Body(state.x, state.y, 0.7, npc=0, health=state.lives / LIVES, hurt=state.shaken > 17)


GAME = mw.Game(
    name="boar_hunt",
    about="Metres, and radians to the right. The hunter always faces the boar.",
    sensors=[
        *[mw.Sensor(n, scale=1 / FENCE) for n in ("boar_distance", "centre_ahead", "centre_right")],
        mw.Sensor("boar_aim", "the boar's turn that would face the hunter", scale=1 / math.pi),
        *("pawing", "charging", "winded", "spear_ready"),
        mw.Sensor("lives", scale=1 / LIVES),
    ],
    actions=[*map(mw.Continuous, ("advance", "strafe")), mw.Discrete("spear", ["hold", "thrust"])],
    objectives=[mw.Maximise("score", "damage dealt, and 5 for each life left")],
    rules={"scripted": False},
    state={
        **dict.fromkeys(("x", "y", "boar_x", "boar_y", "facing"), float),
        **dict.fromkeys(("mood", "timer", "lives", "shaken", "recovery", "wounds"), int),
    },
    steps_per_second=15,
    start=start,
    sense=sense,
    step=step,
    score=score,
    draw=draw,
)
