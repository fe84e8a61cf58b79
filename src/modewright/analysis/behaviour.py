"""What brains do inside: the modes that they use, the sensors that they read, their preferences."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import closing
from itertools import islice
from typing import Any

import numpy as np

from modewright.backends.fresh import lineup_for
from modewright.backends.stepwise import controller_for, steps_of
from modewright.brain import Brain
from modewright.contract.game import GameSpec
from modewright.contract.objectives import Floats
from modewright.contract.world import open_world
from modewright.core.seeds import reported_seed
from modewright.studies.summary import Modes, Summary

_MOST_STEPS = 2000


def mode_figures(runs: Sequence[Summary]) -> dict[str, Floats]:
    """For each field of `Modes`, a value for each run."""
    known = [run.modes for run in runs if run.modes]
    return {name: np.array([getattr(each, name) for each in known]) for name in Modes.model_fields}


def sensor_shares(runs: Sequence[Summary]) -> dict[str | None, dict[str, float]]:
    """The share of final brains that use each sensor: by task for specialists, else under None."""
    shares: dict[str | None, dict[str, float]] = defaultdict(lambda: defaultdict(float))
    for run in runs:
        for population in run.populations:
            for sensor, share in population.sensors.items():
                shares[population.task][sensor] += share / len(runs)
    return {task: dict(each) for task, each in shares.items()}


def preferences_in_trial(brain: Brain, game: GameSpec, task: int) -> tuple[Floats, Any]:
    """The first NPC's `preferences[step, mode]` and chosen modes, in a fresh trial of `task`.

    They are from before tanh, which would flatten them all to 1, and NaN for a mode that has none
    or belongs to another task.
    """
    lineup = lineup_for(brain, game)
    modes = lineup[0].pruned().modes
    neurons = [mode.preference or 0 for mode in modes]
    idle = [
        m.preference is None or not (game.task_changes or m.task in (None, task)) for m in modes
    ]
    sums, chosen = [], []
    with closing(open_world(game)) as world:
        controller = controller_for(world, lineup)
        for _ in islice(steps_of(world, controller, task, reported_seed(0, task)), _MOST_STEPS):
            if not world.alive[0]:
                break
            sums.append(controller.sums(0)[neurons])
            chosen.append(controller.modes[0])
    return np.where(idle, np.nan, np.reshape(sums, (-1, len(modes)))), np.array(chosen)
