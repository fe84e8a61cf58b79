"""One game with many mistakes, so that one compile serves them all. A comment names each line.

`rules.mistake` happens at step `rules.at`, in trials whose seed is a multiple of `rules.one_in`.
"""

import math

import tools

from modewright import contract as mw

MISTAKES = [
    "none",
    "index",
    "helper_index",
    "module_index",
    "nested_index",
    "tuple_index",
    "list_index",
    "division",
    "modulo",
    "root",
    "unset",
    "fraction",
    "infinite_integer",
    "assertion",
    "endless_while",
    "endless_for",
    "endless_trial",
    "no_task",
    "infinite_sensor",
    "infinite_score",
]
NONE, INDEX, HELPER_INDEX, MODULE_INDEX, NESTED_INDEX, TUPLE_INDEX, LIST_INDEX = range(7)
DIVISION, MODULO, ROOT, UNSET, FRACTION, INFINITE_INTEGER, ASSERTION = range(7, 14)
ENDLESS_WHILE, ENDLESS_FOR, ENDLESS_TRIAL, NO_TASK, INFINITE_SENSOR, INFINITE_SCORE = range(14, 20)
PAIR = (1.0, 2.0)


def start(state, rules):
    state.mistake = rules.mistake if state.seed % rules.one_in == 0 else NONE


def sense(state, rules, sensors):
    is_due = state.mistake == INFINITE_SENSOR and state.clock == rules.at
    sensors.value[0] = math.inf if is_due else state.value  # infinite_sensor


def step(state, rules, actions):
    state.value = actions.push[0]
    if state.clock == rules.at:
        mistake_in_indexing(state, state.mistake, far=state.clock + 2)
        mistake_in_arithmetic(state, state.mistake)
    state.done = state.clock > rules.at and state.mistake != ENDLESS_TRIAL


def mistake_in_indexing(state, mistake, far):
    if mistake == INDEX:
        state.row[far] = 1  # index
    elif mistake == HELPER_INDEX:
        state.value = item(state.row, far)
    elif mistake == MODULE_INDEX:
        state.value = tools.look_up(far)
    elif mistake == NESTED_INDEX:
        state.inner.grid[0][far] = 1  # nested_index
    elif mistake == TUPLE_INDEX:
        state.value = PAIR[far]  # tuple_index
    elif mistake == LIST_INDEX:
        state.value = [state.value, 2.0][far]  # list_index


def item(values, index):
    return values[index]  # helper_index


def mistake_in_arithmetic(state, mistake):
    if mistake != UNSET:
        local = 1.0
    state.value *= local  # unset
    if mistake == DIVISION:
        state.value /= state.count  # division
    elif mistake == MODULO:
        state.count = 7 % state.count  # modulo
    elif mistake == ROOT:
        state.row[0] = math.sqrt(state.count - 1)  # root
    elif mistake == FRACTION:
        state.count += 0.5  # fraction
    elif mistake == INFINITE_INTEGER:
        state.count = int(math.inf)  # infinite_integer
    elif mistake == NO_TASK:
        state.task = 5  # no_task
    assert mistake != ASSERTION, "my own words"  # assertion
    while mistake == ENDLESS_WHILE:  # endless_while
        state.count += 1  # endless_while
    for _ in range(10**18 if mistake == ENDLESS_FOR else 0):
        state.row[0] = math.cos(state.row[0])


def score(state, rules, scores):
    scores.value[0] = math.inf if state.mistake == INFINITE_SCORE else state.value  # infinite_score


GAME = mw.Game(
    name="mistakes",
    sensors=["value"],
    actions=[mw.Continuous("push")],
    objectives=[mw.Maximise("value")],
    rules={"mistake": mw.Rule("none", choices=MISTAKES), "at": 1, "one_in": 1},
    state={
        "mistake": int,
        "value": float,
        "count": int,
        "row": (float, 3),
        "inner": {"grid": (int, 2, 3)},
    },
    start=start,
    sense=sense,
    step=step,
    score=score,
)
