"""Brains to export, and a small game with discrete actions to play them in."""

from dataclasses import replace

import numpy as np

from modewright.brain import Brain, Mode
from modewright.brain.network import LINK
from modewright.contract import Continuous, Discrete, Game, Maximise, Sensor, random_between


def random_brain(interface, seed, modes=1, chooser=None, hidden=6, links=60, spread=1.0):
    """A recurrent brain. `chooser` is None, "task" or "preference"."""
    random = np.random.default_rng(seed)
    width = interface.output_count + (chooser == "preference")
    neurons = hidden + modes * width
    order = random.permutation(neurons).tolist()
    table = np.zeros(links, LINK)
    sensors = len(interface.sensors)
    from_sensors = random.integers(sensors, size=links)
    from_neurons = sensors + random.integers(neurons, size=links)
    table["source"] = np.where(random.random(links) < 0.5, from_sensors, from_neurons)
    table["target"] = random.integers(neurons, size=links)
    table["weight"] = random.normal(0, spread, links)
    made = []
    for mode in range(modes):
        own = order[mode * width : (mode + 1) * width]
        task = modes - 1 - mode if chooser == "task" else None
        preference = own[-1] if chooser == "preference" else None
        made.append(Mode(tuple(own[: interface.output_count]), task, preference))
    return Brain(interface, neurons, table, tuple(made))


def with_tasks(brain, *tasks):
    """A brain with preferences, now also told the task. A task's only mode loses its preference."""
    modes = [
        Mode(mode.outputs, task, mode.preference if tasks.count(task) > 1 else None)
        for mode, task in zip(brain.modes, tasks, strict=True)
    ]
    return replace(brain, modes=tuple(modes))


def named(brain, *names):
    modes = [mode._replace(name=name) for mode, name in zip(brain.modes, names, strict=True)]
    return replace(brain, modes=tuple(modes))


def _start(state, rules):
    state.prey.x = random_between(state, -5, 5)


def _sense(state, rules, sensors):
    for npc in range(2):
        sensors.gap[npc] = state.prey.x - state.x[npc]
        sensors.clock[npc] = state.clock


def _sense_with_masks(state, rules, sensors):
    _sense(state, rules, sensors)
    for npc in range(2):
        for choice in range(3):
            state.allowed.move[choice, npc] = (state.clock // 2 + npc) % 5 != choice
        state.allowed.jump[1, npc] = state.clock % 9 < 6


def _step(state, rules, actions):
    for npc in range(2):
        state.x[npc] += (actions.move[npc] - 1) * actions.pace[npc] * (1 + actions.jump[npc])
    state.prey.x += random_between(state, -1, 1)
    state.task = state.clock // 7 % 2
    state.alive[1] = not 40 <= state.clock < 50
    state.done = state.clock >= 150


def _score(state, rules, scores):
    scores.distance[0] = state.x[0]


# Its task changes in mid-trial, and NPC 1 dies and comes back.
CORRIDOR = Game(
    name="corridor",
    about="x runs to the right, in metres. A tick is 0.1 s.",
    tasks=("day", "night"),
    task_changes=True,
    team=2,
    sensors=(
        Sensor("gap", "the prey's x minus mine", scale=0.3),
        Sensor("clock", "steps so far", offset=75.1, scale=0.013),
    ),
    actions=(
        Discrete("move", ("left", "stay", "right"), "which way to go"),
        Continuous("pace", "metres a step", 0.1, 0.8),
        Discrete("jump", ("no", "yes")),
    ),
    objectives=(Maximise("distance", "metres", worst=0, best=10),),
    state={"x": (float, 2), "prey": {"x": float}},
    start=_start,
    sense=_sense,
    step=_step,
    score=_score,
    compiled=False,
)
GATED_CORRIDOR = replace(
    CORRIDOR,
    actions=[replace(a, masked=True) if isinstance(a, Discrete) else a for a in CORRIDOR.actions],
    sense=_sense_with_masks,
)
