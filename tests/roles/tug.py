"""A runner and two blockers, with different sensors and actions, on a short line."""

from modewright import contract as mw

RUNNER = 0


def start(state, rules):
    for npc in range(3):
        state.x[npc] = mw.random_between(state, -3, 3)


def sense(state, rules, sensors):
    sensors.to_first[RUNNER] = state.x[1] - state.x[RUNNER]
    sensors.to_second[RUNNER] = state.x[2] - state.x[RUNNER]
    sensors.place[RUNNER] = state.x[RUNNER]
    for npc in (1, 2):
        sensors.to_runner[npc], sensors.place[npc] = state.x[RUNNER] - state.x[npc], state.x[npc]
        state.allowed.shift[2, npc] = state.x[npc] < 3


def step(state, rules, actions):
    state.x[RUNNER] = min(max(state.x[RUNNER] + 0.6 * actions.run[RUNNER], -3), 3)
    state.ran += actions.run[RUNNER]
    for npc in (1, 2):
        shift = actions.shift[npc]
        state.x[npc] += 0.0 if shift == 0 else -0.3 if shift == 1 else 0.3
        state.blocks[npc] += abs(state.x[npc] - state.x[RUNNER]) < 0.7
        state.shifts[npc] += shift
    state.done = state.clock >= rules.steps


def score(state, rules, scores):
    scores.blocks[RUNNER], scores.ran[RUNNER] = state.blocks[1] + state.blocks[2], state.ran
    for npc in (1, 2):
        scores.blocks[npc], scores.shifts[npc] = state.blocks[npc], state.shifts[npc]


def draw(state, rules):
    for npc in range(3):
        yield mw.Body(state.x[npc], npc, 0.4, npc=npc)


def go_left(state, rules, actions, npc):
    actions.shift[npc] = 1


RUN = mw.Continuous("run")
SHIFT = mw.Discrete("shift", ["stay", "left", "right"], masked=True)
GAME = mw.Game(
    name="tug",
    roles=[
        mw.Role(
            "runner",
            side="attack",
            sensors=["place", "to_first", "to_second"],
            actions=[RUN],
            objectives=[mw.Minimise("blocks"), mw.Record("ran")],
        ),
        mw.Role(
            "blocker",
            team=2,
            side="defence",
            sensors=["to_runner", "place"],
            actions=[SHIFT],
            objectives=[mw.Maximise("blocks"), mw.Record("shifts")],
            script=go_left,
        ),
    ],
    rules={"steps": 20},
    state={"x": (float, mw.TEAM), "blocks": (int, 3), "shifts": (int, 3), "ran": float},
    start=start,
    sense=sense,
    step=step,
    score=score,
    draw=draw,
)
