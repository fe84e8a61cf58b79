"""`firefighter`, with a task for each site that its script heads for."""

from dataclasses import replace

import firefighter
from firefighter import AMBULANCE, HOUSE, POND


def step(state, rules, actions):
    firefighter.step(state, rules, actions)
    state.task = AMBULANCE if state.has_owner else HOUSE if state.has_water else POND


TASKS = ("pond", "house", "ambulance")
GAME = replace(firefighter.GAME, name="firefighter_told", tasks=TASKS, task_changes=True, step=step)
