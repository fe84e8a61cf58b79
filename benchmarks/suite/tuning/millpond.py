"""Grow from a fry by eating smaller fish, and keep away from bigger ones until you outgrow them."""

import math

from modewright import contract as mw

FISH, POND, STEPS, NOTICE = 8, 40.0, 600, 8.0
CRUISE, DART, TURN_RATE, GROWTH = 0.45, 0.9, 0.35, 0.03
CHASING, FLEEING, DRIFTING = 0.42, 0.33, 0.25


def across(gap):
    """The shorter way, since the pond wraps round."""
    return (gap + POND / 2) % POND - POND / 2


def hatch(state, fish):
    cos, sin = mw.direction(mw.random_between(state, -math.pi, math.pi))
    gap = mw.random_between(state, 13, 19)
    state.fish_x[fish], state.fish_y[fish] = (
        (state.x + gap * cos) % POND,
        (state.y + gap * sin) % POND,
    )
    state.course[fish] = mw.random_between(state, -math.pi, math.pi)
    # The first fish is a pike that can never be outgrown, and most others are small.
    low, high = (3.0, 3.0) if fish == 0 else (1.1, 1.8) if fish < 3 else (0.4, 0.95)
    state.fish_size[fish] = mw.random_between(state, low, high)


def start(state, rules):
    state.x, state.y, state.girth, state.breath = POND / 2, POND / 2, 1.0, 1.0
    state.heading = mw.random_between(state, -math.pi, math.pi)
    for fish in range(FISH):
        hatch(state, fish)


def way_to(state, fish):
    return across(state.fish_x[fish] - state.x), across(state.fish_y[fish] - state.y)


def nearest(state, bigger):
    """The bearing, distance and relative course of the nearest bigger fish, or smaller one."""
    bearing, least, course = 0.0, POND, 0.0
    for fish in range(FISH):
        dx, dy = way_to(state, fish)
        if (state.fish_size[fish] >= state.girth) == bigger and mw.distance(dx, dy) < least:
            bearing, least = mw.bearing(state.heading, dx, dy), mw.distance(dx, dy)
            course = mw.wrap(state.course[fish] - state.heading)
    return bearing, least, course


def sense(state, rules, sensors):
    sensors.prey_bearing[0], sensors.prey_gap[0], sensors.prey_course[0] = nearest(state, False)
    sensors.foe_bearing[0], sensors.foe_gap[0], sensors.foe_course[0] = nearest(state, True)
    sensors.breath[0], sensors.girth[0] = state.breath, state.girth


def script(state):
    """Turn tail on a bigger fish that is close, or else chase. Keep some breath for escaping."""
    prey, prey_gap, _ = nearest(state, False)
    foe, foe_gap, _ = nearest(state, True)
    if foe_gap < NOTICE - 1:
        way, dart = mw.wrap(foe + math.pi), abs(foe) > 1.5
    else:
        way, dart = prey, prey_gap < 6 and abs(prey) < 0.5 and state.breath > 0.5
    return min(max(way / TURN_RATE, -1.0), 1.0), dart


def step(state, rules, actions):
    turn, dart = actions.turn[0], actions.swim[0] == 1
    if rules.scripted:
        turn, dart = script(state)
    dart = dart and state.breath >= 0.05
    state.breath = state.breath - 0.05 if dart else min(state.breath + 0.015, 1.0)
    state.heading = mw.wrap(state.heading + TURN_RATE * turn)
    cos, sin = mw.direction(state.heading)
    speed = DART if dart else CRUISE
    state.x, state.y = (state.x + speed * cos) % POND, (state.y + speed * sin) % POND
    for fish in range(FISH):
        dx, dy = way_to(state, fish)
        gap, bigger = mw.distance(dx, dy), state.fish_size[fish] >= state.girth
        swerve, speed = mw.random_between(state, -0.15, 0.15), DRIFTING
        if gap < NOTICE:
            way = mw.bearing(state.course[fish], -dx if bigger else dx, -dy if bigger else dy)
            swerve, speed = min(max(way, -0.12), 0.12), CHASING if bigger else FLEEING
        state.course[fish] = mw.wrap(state.course[fish] + swerve)
        cos, sin = mw.direction(state.course[fish])
        state.fish_x[fish] = (state.fish_x[fish] + speed * cos) % POND
        state.fish_y[fish] = (state.fish_y[fish] + speed * sin) % POND
        if gap < 0.6 * (state.girth + state.fish_size[fish]):
            if bigger:
                state.caught = True
            else:
                state.eaten += state.fish_size[fish]
                state.girth = min(1 + GROWTH * state.eaten, 2.0)
                hatch(state, fish)
    state.done = state.caught or state.clock >= STEPS


def score(state, rules, scores):
    scores.score[0] = state.eaten


def draw(state, rules):
    yield mw.Rectangle(0, 0, POND, POND, "#24485a")
    for x, y, size, course in zip(state.fish_x, state.fish_y, state.fish_size, state.course):
        colour = "tomato" if size >= state.girth else "silver"
        yield mw.Body(x, y, 0.6 * size, course, colour=colour)
    yield mw.Body(state.x, state.y, 0.6 * state.girth, state.heading, npc=0, health=state.breath)


GAME = mw.Game(
    name="millpond",
    about="Fry lengths, and radians to the right. The pond wraps round at its edges.",
    sensors=[
        mw.Sensor("prey_bearing", "of the nearest smaller fish", scale=1 / math.pi),
        mw.Sensor("prey_gap", scale=0.1),
        mw.Sensor("prey_course", "its heading less ours", scale=1 / math.pi),
        mw.Sensor("foe_bearing", "of the nearest bigger fish", scale=1 / math.pi),
        mw.Sensor("foe_gap", scale=0.1),
        mw.Sensor("foe_course", "its heading less ours", scale=1 / math.pi),
        mw.Sensor("breath", "spent by darting, and regained by cruising"),
        mw.Sensor("girth", "our own size", offset=1),
    ],
    actions=[mw.Continuous("turn"), mw.Discrete("swim", ["cruise", "dart"])],
    objectives=[mw.Maximise("score", "the sizes of the fish eaten, added up")],
    rules={"scripted": False},
    state={
        **dict.fromkeys(("x", "y", "heading", "girth", "breath", "eaten"), float),
        **dict.fromkeys(("fish_x", "fish_y", "course", "fish_size"), (float, FISH)),
        "caught": bool,
    },
    steps_per_second=20,
    start=start,
    sense=sense,
    step=step,
    score=score,
    draw=draw,
)
