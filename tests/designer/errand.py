"""Carry water from a well to a field, along a line. Running is faster than walking, and loud."""

from modewright import contract as mw

RUN = 1


def start(state, rules):
    state.well, state.field = mw.random_between(state, -12, -4), mw.random_between(state, 4, 12)
    state.x = mw.random_between(state, -4, 4)
    if mw.random(state) < 0.5:
        state.well, state.field = state.field, state.well


def sense(state, rules, sensors):
    sensors.to_well[0] = 1 if state.well > state.x else -1
    sensors.to_field[0] = 1 if state.field > state.x else -1
    sensors.carrying[0], sensors.weather[0] = state.carrying, mw.random(state)


def step(state, rules, actions):
    goal = state.field if state.carrying else state.well
    push, runs = actions.push[0], actions.pace[0] == RUN
    if rules.scripted:
        push, runs = 1 if goal > state.x else -1, False
    state.x += push * (2 if runs else 1)
    state.noise += runs
    if abs(goal - state.x) < 1.1:
        state.carrying = not state.carrying
        state.legs += 1
    state.done = state.clock >= 80


def score(state, rules, scores):
    scores.legs[0], scores.noise[0] = state.legs, state.noise


def draw(state, rules):
    yield mw.Body(state.x, 0, 1, npc=0)


def stealthy(sensors):
    """Runs there and walks back."""
    if sensors.carrying:
        return {"push": sensors.to_field, "pace": "walk"}
    return {"push": sensors["to_well"], "pace": "run"}


GAME = mw.Game(
    name="errand",
    sensors=["to_well", "to_field", "carrying", "weather"],
    actions=[mw.Continuous("push"), mw.Discrete("pace", ["walk", "run"])],
    objectives=[mw.Maximise("legs"), mw.Record("noise")],
    rules={"scripted": False},
    state={"x": float, "well": float, "field": float, "carrying": bool, "legs": int, "noise": int},
    steps_per_second=10,
    start=start,
    sense=sense,
    step=step,
    score=score,
    draw=draw,
)
