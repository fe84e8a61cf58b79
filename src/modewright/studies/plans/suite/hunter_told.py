"""`hunter`, with a task for each thing that its script heads for."""

from dataclasses import replace

import hunter

TORCH, WOLF, FOOD = range(3)


def step(state, rules, actions):
    hunter.step(state, rules, actions)
    state.task = FOOD if state.hunger > 85 else WOLF if state.flame > 3 else TORCH


TASKS = ("torch", "wolf", "food")
GAME = replace(hunter.GAME, name="hunter_told", tasks=TASKS, task_changes=True, step=step)
