"""What brains do inside: the modes that they use, the sensors that they read, their preferences."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import closing
from itertools import islice
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from modewright.backends.fresh import lineup_for
from modewright.backends.stepwise import controller_for, steps_of
from modewright.brain import Brain
from modewright.contract.game import GameSpec
from modewright.contract.objectives import Floats
from modewright.core.seeds import reported_seed
from modewright.studies.summary import Modes, Summary

_MOST_STEPS = 2000


class Preferences(NamedTuple):
    sums: Floats  # [step, mode]: before tanh, which would flatten them all to 1
    chosen: NDArray[np.intp]  # [step]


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


def preferences_in_trial(brain: Brain, game: GameSpec, task: int) -> Preferences:
    """The first NPC's preference neurons, while it lives, in the first fresh trial of `task`."""
    lineup = lineup_for(brain, game)
    neurons = [mode.preference or 0 for mode in lineup[0].pruned().modes]
    seed = reported_seed(0, task)
    sums, chosen = [], []
    with closing(game.open()) as world:
        controller = controller_for(world, lineup)
        for _ in islice(steps_of(world, controller, task, seed), _MOST_STEPS):
            if not world.alive[0]:
                break
            sums.append(controller.sums(0)[neurons])
            chosen.append(controller.modes[0])
    return Preferences(
        np.array(sums, np.float64).reshape(-1, len(neurons)), np.array(chosen, np.intp)
    )
