"""Nudge a big ball up a fairground rink with a bumper car, and past a sliding keeper."""

import math

from modewright import contract as mw

STEPS, END, SIDE, RUN_OFF, MOUTH = 600, 18.0, 11.0, 4.0, 5.0
CAR, BALL, KEEPER, KEEPER_SPEED = 1.0, 1.0, 0.8, 0.12
TOP_SPEED, TURN_RATE, ROLL, BOUNCE = 0.7, 0.3, 0.96, 1.5


def kick_off(state):
    state.ball_x = mw.random_between(state, -8, 8)
    state.ball_y = mw.random_between(state, -7, 7)
    state.ball_vx, state.ball_vy = 0.0, 0.0


def start(state, rules):
    state.x, state.y = mw.random_between(state, -16, -11), mw.random_between(state, -9, 9)
    state.heading = mw.random_between(state, -math.pi, math.pi)
    state.keeper = mw.random_between(state, -MOUTH, MOUTH)
    state.slide = KEEPER_SPEED * (2 * mw.random_below(state, 2) - 1)
    kick_off(state)


def seen(state, x, y):
    dx, dy = x - state.x, y - state.y
    return mw.bearing(state.heading, dx, dy), mw.distance(dx, dy)


def off_line(state):
    """The angle between our line to the ball and its line to the goal."""
    to_ball = mw.angle_of(state.ball_x - state.x, state.ball_y - state.y)
    return mw.bearing(to_ball, END - state.ball_x, -state.ball_y)


def sense(state, rules, sensors):
    sensors.ball_bearing[0], sensors.ball_gap[0] = seen(state, state.ball_x, state.ball_y)
    sensors.goal_bearing[0], sensors.goal_gap[0] = seen(state, END, 0.0)
    cos, sin = mw.direction(state.heading)
    ahead, right = mw.relative_position(cos, sin, state.ball_vx, state.ball_vy)
    sensors.ball_away[0], sensors.ball_right[0] = ahead, right
    sensors.off_line[0], sensors.speed[0] = off_line(state), state.speed
    sensors.keeper[0], sensors.slide[0] = state.keeper, state.slide


def script(state):
    """Curl round behind the ball, the more widely the further off line, and slow down to turn."""
    bearing, gap = seen(state, state.ball_x, state.ball_y)
    curl = min(max(1.5 * off_line(state), -1.5), 1.5) * min(3.0 / max(gap, 1.0), 1.0)
    way = mw.wrap(bearing - curl)
    return min(max(way / TURN_RATE, -1.0), 1.0), 1.0 if abs(way) < 0.6 else 0.2


def knock(state, x, y, vx, vy, radius):
    """Bounce the ball off a moving round body, if they touch."""
    dx, dy = state.ball_x - x, state.ball_y - y
    gap = mw.distance(dx, dy)
    if 0 < gap < radius + BALL:
        dx, dy = dx / gap, dy / gap
        closing = max((vx - state.ball_vx) * dx + (vy - state.ball_vy) * dy, 0.0)
        state.ball_vx += BOUNCE * closing * dx
        state.ball_vy += BOUNCE * closing * dy
        state.ball_x, state.ball_y = x + (radius + BALL) * dx, y + (radius + BALL) * dy


def step(state, rules, actions):
    turn, pedal = script(state) if rules.scripted else (actions.turn[0], actions.pedal[0])
    state.heading = mw.wrap(state.heading + TURN_RATE * turn)
    state.speed += 0.2 * (TOP_SPEED * max(pedal, 0.4 * pedal) - state.speed)
    cos, sin = mw.direction(state.heading)
    # The car may leave the lines and the ball may not, so there is always room to get behind it.
    state.x = min(max(state.x + state.speed * cos, -END - RUN_OFF), END + RUN_OFF)
    state.y = min(max(state.y + state.speed * sin, -SIDE - RUN_OFF), SIDE + RUN_OFF)
    state.keeper += state.slide
    if abs(state.keeper) > MOUTH:
        state.slide = -KEEPER_SPEED if state.keeper > 0 else KEEPER_SPEED
    state.ball_vx, state.ball_vy = ROLL * state.ball_vx, ROLL * state.ball_vy
    state.ball_x, state.ball_y = state.ball_x + state.ball_vx, state.ball_y + state.ball_vy
    knock(state, state.x, state.y, state.speed * cos, state.speed * sin, CAR)
    knock(state, END - 1, state.keeper, 0.0, state.slide, KEEPER)
    if state.ball_x > END and abs(state.ball_y) < MOUTH:
        state.goals += 1
        kick_off(state)
    if abs(state.ball_x) > END:
        state.ball_x = math.copysign(END, state.ball_x)
        state.ball_vx = -math.copysign(state.ball_vx, state.ball_x)
    if abs(state.ball_y) > SIDE:
        state.ball_y = math.copysign(SIDE, state.ball_y)
        state.ball_vy = -math.copysign(state.ball_vy, state.ball_y)
    state.done = state.clock >= STEPS


def score(state, rules, scores):
    scores.score[0] = state.goals


def draw(state, rules):
    end, side = END + RUN_OFF, SIDE + RUN_OFF
    yield mw.Rectangle(-end, -side, 2 * end, 2 * side, "#2b2f45")
    yield mw.Rectangle(-END, -SIDE, 2 * END, 2 * SIDE, "#41507a")
    yield mw.Rectangle(END, -MOUTH, 1.5, 2 * MOUTH, "gold")
    yield mw.Circle(state.ball_x, state.ball_y, BALL, "white")
    yield mw.Body(END - 1, state.keeper, KEEPER, math.pi, colour="tomato")
    yield mw.Body(state.x, state.y, CAR, state.heading, npc=0)
    yield mw.Text(f"Goals: {state.goals}")


GAME = mw.Game(
    name="bumper_ball",
    about="Metres, and radians to the right. The goal is at the east end.",
    sensors=[
        mw.Sensor("ball_bearing", scale=1 / math.pi),
        mw.Sensor("ball_gap", scale=0.1),
        mw.Sensor("goal_bearing", scale=1 / math.pi),
        mw.Sensor("goal_gap", scale=0.04),
        mw.Sensor("ball_away", "its speed along our heading"),
        mw.Sensor("ball_right", "its speed across our heading"),
        mw.Sensor("off_line", "0 if the ball lies between us and the goal", scale=1 / math.pi),
        mw.Sensor("speed", scale=1 / TOP_SPEED),
        mw.Sensor("keeper", "how far south of the goal's middle", scale=1 / MOUTH),
        mw.Sensor("slide", "the keeper's speed south", scale=1 / KEEPER_SPEED),
    ],
    actions=[mw.Continuous("turn"), mw.Continuous("pedal")],
    objectives=[mw.Maximise("score", "goals")],
    rules={"scripted": False},
    state={
        **dict.fromkeys(("x", "y", "heading", "speed", "keeper", "slide"), float),
        **dict.fromkeys(("ball_x", "ball_y", "ball_vx", "ball_vy"), float),
        "goals": int,
    },
    steps_per_second=20,
    start=start,
    sense=sense,
    step=step,
    score=score,
    draw=draw,
)
