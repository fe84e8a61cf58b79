"""A few seeded trials of random play, which show what an environment's spaces do not state."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from modewright.brain.interface import Discrete, Sensor
from modewright.core.limits import MAGNITUDE
from modewright.core.numbers import rounded
from modewright.envs.makers import blaming
from modewright.envs.seats import Seating
from modewright.envs.spaces import Reading
from modewright.envs.worlds import OutsideWorld

_MOST_TRIALS, _LEAST_TRIALS = 20, 3
# Steps of single agents: the survey stops at the first count, and a trial in it at the second.
_ENOUGH_STEPS, _LONGEST_TRIAL = 1000, 1000
# Bounds that are more than this many times wider than what was seen are no guide to the scale.
_LOOSEST_BOUNDS = 4
# A number that seldom moves has a tiny deviation, and must not drown the others when it does.
_LARGEST_READING = 5


class _Record(NamedTuple):
    sensors: NDArray[np.float32]  # [step, sensor, npc]; NaN for an NPC that is out of play
    scores: NDArray[np.float64]

    def equals(self, other: "_Record") -> bool:
        same = partial(np.array_equal, equal_nan=True)
        return same(self.sensors, other.sensors) and same(self.scores, other.scores)


@dataclass(frozen=True)
class Survey:
    """Of one task. `seen[sensor, sample]` is NaN where an agent lacks that sensor."""

    seen: NDArray[np.float32]
    longest_trial: int
    follows_seed: bool
    ignores_seed: bool
    was_cut: bool


def survey(world: OutsideWorld, task: int) -> Survey:
    records: list[_Record] = []
    ignores_seed, was_cut, steps = True, False, 0
    while len(records) < _LEAST_TRIALS or (len(records) < _MOST_TRIALS and steps < _ENOUGH_STEPS):
        trial = len(records)
        records.append(_play(world, task, trial, trial))
        was_cut |= world.was_cut
        steps += len(records[-1].sensors) * len(world.alive)
        ignores_seed = ignores_seed and records[-1].equals(
            _play(world, task, _MOST_TRIALS + trial, trial)
        )
    # The first met a new environment, and the longest gives a small difference most time to grow.
    longest = max(range(len(records)), key=lambda trial: len(records[trial].sensors))
    follows_seed = all(records[n].equals(_play(world, task, n, n)) for n in sorted({0, longest}))
    sensors = np.concatenate([record.sensors for record in records])
    seen = np.full_like(sensors, np.nan)
    for npc, seat in enumerate(world.game.seating.seats[task]):
        seen[:, seat.sensors, npc] = sensors[:, seat.sensors, npc]
    most_steps = len(records[longest].sensors)
    return Survey(np.hstack(list(seen))[1:], most_steps, follows_seed, ignores_seed, was_cut)


def scaled_sensors(seating: Seating, surveys: Sequence[Survey]) -> list[Sensor]:
    """Sensors that a brain reads as about -1 to 1, whatever the environment's units.

    Where all actions are discrete, that is their standard deviation. Weaker sensors would seldom
    outweigh the bias, and a choice, unlike a continuous action, is not saturated by strong ones.
    """
    seen = np.hstack([each.seen for each in surveys]).astype(np.float64)
    is_standard = all(isinstance(action, Discrete) for action in seating.actions)
    return [
        Sensor(each.name, each.about)
        if each.is_flag
        else Sensor(each.name, each.about, *_scaling(each, row[row == row], is_standard))
        for each, row in zip(seating.readings, seen)
    ]


def _scaling(reading: Reading, seen: NDArray[np.float64], is_standard: bool) -> tuple[float, float]:
    low, high = reading.low, reading.high
    spread = float(np.ptp(seen)) if len(seen) else 0.0
    bounded = -MAGNITUDE <= low < high <= MAGNITUDE
    centre = float(seen.mean()) if len(seen) else 0.0
    if not spread:
        reach = (high - low) / 2 if bounded else abs(centre) or 1.0
    elif is_standard:
        reach = max(float(seen.std()), float(np.abs(seen - centre).max()) / _LARGEST_READING)
    elif bounded and spread * _LOOSEST_BOUNDS >= high - low:
        centre, reach = (low + high) / 2, (high - low) / 2
    else:
        reach = float(np.abs(seen - centre).max())
    # Few digits keep the file readable, and the same where the environment rounds differently.
    offset = round(centre, 2 - math.floor(math.log10(reach)))
    scale = rounded(1 / reach, 3)
    return min(max(offset, -MAGNITUDE), MAGNITUDE) + 0.0, min(scale, MAGNITUDE)


def _play(world: OutsideWorld, task: int, seed: int, action_seed: int) -> _Record:
    actions, team = world.game.actions, len(world.alive)
    whole = np.array([[isinstance(action, Discrete)] for action in actions])
    low, high = np.array([(action.low, action.high) for action in actions]).T[..., np.newaxis]
    high = high + whole
    steps = max(1, _LONGEST_TRIAL // team)
    drawn = np.random.default_rng(action_seed).uniform(low, high, (steps, len(actions), team))
    sensors = np.empty((steps, *world.sensors.shape), np.float32)
    alive = np.empty((steps, 1, team), np.bool_)
    with blaming(f"{world.game.makers[task].task} failed in a trial with seed {seed}"):
        world.start(task, seed)
        step = 0
        for chosen in np.where(whole, np.floor(drawn), drawn):
            if world.done:
                break
            sensors[step], alive[step], world.actions[:] = world.sensors, world.alive, chosen
            world.step()
            step += 1
        return _Record(np.where(alive[:step], sensors[:step], np.nan), world.scores())
