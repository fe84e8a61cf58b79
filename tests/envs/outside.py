"""Small environments, each with one habit to test, and brains to play them."""

import os
import random
import signal
import tempfile
from itertools import count
from pathlib import Path

import gymnasium
import numpy as np
from gymnasium import spaces
from pettingzoo import ParallelEnv

from modewright.backends.backend import open_backend
from modewright.backends.batch import Batch
from modewright.brain import Brain, Mode
from modewright.brain.network import LINK


class Sampler(gymnasium.Env):
    """Shows random observations, and insists that each action is in its space."""

    def __init__(self, observations=None, actions=None, steps=5, ending="terminated"):
        self.observation_space = spaces.Box(-1, 1, (2,)) if observations is None else observations
        self.action_space = spaces.Discrete(2) if actions is None else actions
        self.steps, self.ending = steps, ending

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self.observation_space.seed(seed)
        self.seed, self.clock = seed, 0
        return self.observe(), {}

    def observe(self):
        self.shown = self.observation_space.sample()
        return self.shown

    def reward(self, action):
        return 1.0

    def step(self, action):
        assert self.action_space.contains(action), action
        self.clock, self.action = self.clock + 1, action
        reward, over = self.reward(action), self.clock == self.steps
        flags = [over and self.ending == ending for ending in ("terminated", "truncated")]
        return self.observe(), reward, *flags, {}


class Faulty(Sampler):
    """Goes wrong in the trial with seed 777. One that hangs first writes its process id."""

    def __init__(self, fault, folder=None):
        super().__init__()
        self.fault, self.folder = fault, Path(folder or tempfile.gettempdir())

    def reward(self, action):
        if self.seed != 777:
            return 1.0
        if self.fault == "raise":
            return [][self.clock]
        if self.fault == "exit":
            raise SystemExit(3)
        if self.fault == "die":
            os.kill(os.getpid(), signal.SIGKILL)
        if self.fault == "nan":
            return float("nan")
        (self.folder / f"{os.getpid()}.pid").touch()
        # `sum` never lets go of the GIL, so no other thread of the process runs again.
        return sum(count()) if self.fault == "hang in C" else sum(1 for _ in count())


class GlobalDice(Sampler):
    def reward(self, action):
        return random.random() + np.random.random()


class Leaky(Sampler):
    total = 0

    def reward(self, action):
        self.total += 1
        return self.total


class Relay(ParallelEnv):
    """Each agent plays from the first to the last step of its shift; its last reward is 100."""

    def __init__(self, shifts):
        self.shifts = {f"agent_{index}": shift for index, shift in enumerate(shifts)}
        self.possible_agents = list(self.shifts)

    def observation_space(self, agent):
        return spaces.Box(0, 10, (1,))

    def action_space(self, agent):
        return spaces.Discrete(2)

    def reset(self, seed=None, options=None):
        self.clock = 0
        return self.observe(), {}

    def observe(self):
        self.agents = [a for a, (start, end) in self.shifts.items() if start <= self.clock < end]
        return {agent: np.float32([self.clock]) for agent in self.agents}

    def step(self, actions):
        assert list(actions) == self.agents
        self.clock += 1
        ended = {agent: self.clock == self.shifts[agent][1] for agent in actions}
        rewards = {agent: 100 if over else 1 for agent, over in ended.items()}
        return self.observe(), rewards, ended, dict.fromkeys(ended, False), {}


def random_brain(game, seed=0, gain=1.0):
    weights = np.random.default_rng(seed)
    sensors, outputs = len(game.interface.sensors), game.interface.output_count
    links = [(s, o, gain * weights.normal()) for s in range(sensors) for o in range(outputs)]
    return Brain(game.interface, outputs, np.array(links, LINK), (Mode(tuple(range(outputs))),))


def random_batch(game, seeds, task=0, **options):
    """A random brain for each row of `seeds`."""
    lineups = [(random_brain(game, row),) for row in range(len(seeds))]
    return Batch(lineups, task, np.array(seeds), **options)


def play(game, seeds=((1,),), workers=1, **options):
    with open_backend(game, workers) as backend:
        return backend.play([random_batch(game, seeds, **options)])[0]
