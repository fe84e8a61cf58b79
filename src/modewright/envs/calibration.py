"""Sensor calibration: seeded random play, which shows what an environment's spaces do not state."""

import logging
import math
import time
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from modewright.brain.interface import Discrete, Sensor
from modewright.contract.trial import act_at_random, action_ranges, random_stream
from modewright.core.errors import ModewrightError
from modewright.core.limits import MAGNITUDE
from modewright.core.numbers import rounded
from modewright.envs.factory import blaming
from modewright.envs.spaces import AgentMapping, RawSensor
from modewright.envs.worlds import EnvWorld

log = logging.getLogger("modewright")

_MOST_TRIALS, _LEAST_TRIALS = 20, 3
# Steps of single agents. Fewer cannot show that the seed changes nothing.
USUAL_STEPS = 1000
# `more_scores` plays this many times as much.
_MORE_STEPS = 6
# Bounds that are more than this many times wider than what was seen are no guide to the scale.
_LOOSEST_BOUNDS = 4
# A number that seldom moves has a tiny deviation, and must not drown the others when it does.
_LARGEST_INPUT = 5
_SECONDS_BETWEEN_LINES = 3.0


class OutOfTime(ModewrightError):
    """Calibration has used up the seconds that it was given."""


class Timer:
    """Reports on a calibration that lasts, and stops it after `seconds`."""

    def __init__(self, seconds: float) -> None:
        self._last_line = time.monotonic()
        self._deadline, self._steps = self._last_line + seconds, 0

    def count_step(self) -> None:
        now, self._steps = time.monotonic(), self._steps + 1
        if now > self._deadline:
            raise OutOfTime
        if now > self._last_line + _SECONDS_BETWEEN_LINES:
            log.info("Calibrating sensors: %d steps played...", self._steps)
            self._last_line = now


class _Trial(NamedTuple):
    sensors: NDArray[np.float32]  # [step, sensor, npc]; NaN for an NPC that is out of play
    scores: NDArray[np.float64]

    def equals(self, other: "_Trial") -> bool:
        same = partial(np.array_equal, equal_nan=True)
        return same(self.sensors, other.sensors) and same(self.scores, other.scores)


class Calibration(NamedTuple):
    """Of one task. `seen[sensor, sample]` is NaN where an agent lacks that sensor."""

    seen: NDArray[np.float32]
    longest_trial: int
    follows_seed: bool
    ignores_seed: bool
    scores: NDArray[np.float64]  # [trial, field, npc]


def calibrate(world: EnvWorld, task: int, steps: int, timer: Timer) -> Calibration:
    """Play trials of at most `steps` agent steps, until they add up to that many."""
    team = len(world.alive)
    play = partial(_play, world, task, max(1, steps // team), timer)
    trials: list[_Trial] = []
    lengths: list[int] = []
    ignores_seed = steps >= USUAL_STEPS
    for seed in range(_MOST_TRIALS):
        if seed >= _LEAST_TRIALS and sum(lengths) * team >= steps:
            break
        trials.append(play(seed, seed))
        lengths.append(len(trials[-1].sensors))
        ignores_seed = ignores_seed and trials[-1].equals(play(_MOST_TRIALS + seed, seed))
    # The first met a new environment, and the longest gives a small difference most time to grow.
    replayed = sorted({0, lengths.index(max(lengths))})
    follows_seed = all(trials[seed].equals(play(seed, seed)) for seed in replayed)
    sensors = np.concatenate([trial.sensors for trial in trials])
    seen = np.full_like(sensors, np.nan)
    for npc, agent in enumerate(world.game.mapping.agents[task]):
        seen[:, agent.sensors, npc] = sensors[:, agent.sensors, npc]
    scores = np.array([trial.scores for trial in trials])
    return Calibration(np.hstack(list(seen))[1:], max(lengths), follows_seed, ignores_seed, scores)


def more_scores(world: EnvWorld, steps: int) -> NDArray[np.float64]:
    """Of further trials of the first task, for when rewards are rare. `steps` is as above."""
    team, left = len(world.alive), _MORE_STEPS * steps
    scores: list[NDArray[np.float64]] = []
    while left > 0 and len(scores) < _MORE_STEPS * _MOST_TRIALS:
        seed = 2 * _MOST_TRIALS + len(scores)
        trial = _play(world, 0, max(1, steps // team), Timer(math.inf), seed, seed)
        scores.append(trial.scores)
        left -= len(trial.sensors) * team
    return np.array(scores)


def scaled_sensors(mapping: AgentMapping, tasks: Sequence[Calibration]) -> list[Sensor]:
    """Sensors that a brain reads as about -1 to 1, whatever the environment's units.

    Where all actions are discrete, that is their standard deviation. Weaker sensors would seldom
    outweigh the bias, and a choice, unlike a continuous action, is not saturated by strong ones.
    """
    seen = np.hstack([each.seen for each in tasks]).astype(np.float64)
    is_standard = all(isinstance(action, Discrete) for action in mapping.actions)
    return [
        Sensor(each.name, each.about)
        if each.is_flag
        else Sensor(each.name, each.about, *_scaling(each, row[row == row], is_standard))
        for each, row in zip(mapping.sensors, seen)
    ]


def _scaling(
    sensor: RawSensor, seen: NDArray[np.float64], is_standard: bool
) -> tuple[float, float]:
    low, high = sensor.low, sensor.high
    spread = float(np.ptp(seen)) if len(seen) else 0.0
    bounded = -MAGNITUDE <= low < high <= MAGNITUDE
    centre = float(seen.mean()) if len(seen) else 0.0
    if not spread:
        radius = (high - low) / 2 if bounded else abs(centre) or 1.0
    elif is_standard:
        radius = max(float(seen.std()), float(np.abs(seen - centre).max()) / _LARGEST_INPUT)
    elif bounded and spread * _LOOSEST_BOUNDS >= high - low:
        centre, radius = (low + high) / 2, (high - low) / 2
    else:
        radius = float(np.abs(seen - centre).max())
    # Few digits keep the file readable, and the same where the environment rounds differently.
    offset = round(centre, 2 - math.floor(math.log10(radius)))
    scale = rounded(1 / radius, 3)
    return min(max(offset, -MAGNITUDE), MAGNITUDE) + 0.0, min(scale, MAGNITUDE)


def _play(
    world: EnvWorld, task: int, steps: int, timer: Timer, seed: int, action_seed: int
) -> _Trial:
    ranges, stream = action_ranges(world.game), random_stream(action_seed)
    low, high, whole = ranges.T[..., np.newaxis]
    shape = steps, *world.actions.shape
    drawn = np.random.default_rng(action_seed).uniform(low, high + whole, shape)
    sensors = []
    with blaming(f"{world.game.factories[task].task} failed in a trial with seed {seed}"):
        world.start(task, seed)
        for chosen in np.where(whole, np.floor(drawn), drawn):
            if world.done:
                break
            sensors.append(np.where(world.alive, world.sensors, np.nan))
            world.actions[:] = chosen
            if len(world.allowed):
                act_at_random(ranges, stream, world.actions, world.allowed)
            world.step()
            timer.count_step()
        return _Trial(np.reshape(sensors, (-1, *world.sensors.shape)), world.scores())
