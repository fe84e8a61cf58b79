"""Two other searches to set beside `auto` on equal CPU time: pycma, and Stable-Baselines3's PPO.

    python benchmarks/peers.py cma benchmarks/suite/tuning/boulders.py --seed 1 --seconds 60
    python benchmarks/peers.py ppo gym:Pendulum-v1 --seed 1 --seconds 300 --mark -200

Neither is a dependency of Modewright: install `cma` and `stable-baselines3` beside it, in an
environment of their own. Both run on one thread, and maximise the game's first objective.

- `cma` tunes one hidden layer of 8 tanh neurons, on Modewright's own backend. Give `--recurrent`
  for a game that needs memory, which links every hidden neuron to every other. The policy is the
  distribution's mean.
- `ppo` has the RL Zoo's settings where `ZOO` lists them, and otherwise Stable-Baselines3's defaults
  with VecNormalize. It has no memory. A squad shares one policy, and each step's reward is the
  change in the team's score. The policy is the deterministic one.

The output is JSON, with the mean score on 100 fresh trials, or 1,000 for `cma` in a compiled game.
With `--mark`, training stops when the mean of 100 first reaches the mark. CPU seconds leave out
imports, compiling and those fresh trials.
"""

import os

os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", MKL_NUM_THREADS="1")

import argparse
import json
import time

import numpy as np

from modewright.backends.backend import open_backend
from modewright.backends.batch import Batch, Variants
from modewright.backends.catalogue import load_game
from modewright.brain import Brain, Discrete, Mode
from modewright.brain.network import LINK
from modewright.contract.world import open_world

FRESH_TRIALS, SCREENING_TRIALS = 100, 20
# Training draws its seeds below this, and the fresh trials count up from it.
FIRST_FRESH_SEED = 2**30
HIDDEN, POPULATION, SIGMA = 8, 32, 0.5
COMPILED_TRIALS, PLAIN_TRIALS = 16, 2

# From hyperparams/ppo.yml in DLR-RM/rl-baselines3-zoo at 00128b5, where the lander is still v2.
# Values that equal Stable-Baselines3's defaults are left out.
ZOO = {
    "gym:Pendulum-v1": {
        "n_envs": 4,
        "n_steps": 1024,
        "gamma": 0.9,
        "learning_rate": 1e-3,
        "use_sde": True,
        "sde_sample_freq": 4,
    },
    "gym:LunarLander-v3": {
        "n_envs": 16,
        "n_steps": 1024,
        "gae_lambda": 0.98,
        "gamma": 0.999,
        "n_epochs": 4,
        "ent_coef": 0.01,
    },
    "gym:BipedalWalker-v3": {"normalize": True, "n_envs": 32, "gamma": 0.999, "clip_range": 0.18},
}


class Budget:
    """Counts training's CPU time, and looks for the mark whenever that has grown by a twentieth."""

    def __init__(self, seconds, mark, fresh_score):
        self.seconds, self.mark, self.fresh_score = seconds, mark, fresh_score
        self.marked_at, self.next_look, self.started = None, 0.0, time.process_time()

    @property
    def used(self):
        return time.process_time() - self.started

    @property
    def is_over(self):
        return self.marked_at is not None or self.used >= self.seconds

    def look(self):
        used = self.used
        if self.mark is None or used < self.next_look:
            return
        # A few trials are enough to rule out a policy that is far below the mark.
        scores = self.fresh_score(SCREENING_TRIALS)
        is_near = scores.mean() + 2 * scores.std() / np.sqrt(len(scores)) >= self.mark
        if is_near and self.fresh_score(FRESH_TRIALS).mean() >= self.mark:
            self.marked_at = used
        self.next_look, self.started = 1.05 * used, time.process_time() - used

    def result(self, trials=FRESH_TRIALS):
        used, scores = self.used, self.fresh_score(trials)
        marked = {} if self.mark is None else {"seconds_to_mark": self.marked_at}
        return {"cpu_seconds": used, "score": float(scores.mean()), **marked}


def layered_brain(interface, recurrent):
    first, outputs = len(interface.sensors), range(HIDDEN, HIDDEN + interface.output_count)
    hidden = range(first, first + HIDDEN)
    inputs = [*range(first), *(hidden if recurrent else ())]
    links = [(source, target, 0) for target in range(HIDDEN) for source in inputs]
    links += [(source, target, 0) for target in outputs for source in (0, *hidden)]
    return Brain(interface, outputs.stop, np.array(links, LINK), (Mode(tuple(outputs)),))


def run_cma(arguments):
    import cma

    game, random = load_game(arguments.game), np.random.default_rng(arguments.seed)
    brain = layered_brain(game.interface, arguments.recurrent)
    options = {"popsize": POPULATION, "seed": arguments.seed + 1, "verbose": -9}
    strategy = cma.CMAEvolutionStrategy(np.zeros(len(brain.links)), SIGMA, options)
    trials = COMPILED_TRIALS if game.runs_compiled else PLAIN_TRIALS
    with open_backend(game, 1) as backend:

        def play(weights, seeds):
            batch = Batch(Variants(brain, weights), 0, np.tile(seeds, (len(weights), 1)))
            return backend.play([batch])[0].scores[:, :, 0].mean(axis=2)

        def fresh_score(count):
            return play([strategy.mean], FIRST_FRESH_SEED + np.arange(count))[0]

        play([strategy.mean] * POPULATION, np.arange(trials))  # compiles
        budget = Budget(arguments.seconds, arguments.mark, fresh_score)
        while not budget.is_over:
            weights = strategy.ask()
            scores = play(weights, random.integers(FIRST_FRESH_SEED, size=trials))
            strategy.tell(weights, (-scores.mean(axis=1)).tolist())
            budget.look()
        scored = budget.result(FRESH_TRIALS * (10 if game.runs_compiled else 1))
        return scored | {"trials": strategy.countevals * trials}


def team_env(game, copies):
    """Copies of a game as a VecEnv with a row for each NPC. A dead NPC senses zeros."""
    from gymnasium import spaces
    from stable_baselines3.common.vec_env import VecEnv

    interface, (offsets, scales) = game.interface, game.interface.scalings[1:].T
    if any(isinstance(action, Discrete) and action.masked for action in game.actions):
        raise SystemExit("This PPO knows no masks, and would score by illegal moves.")
    all_discrete = all(isinstance(action, Discrete) for action in game.actions)

    def decoded(rows):
        """PPO has no mixed action spaces, so there a choice is the highest of some numbers."""
        if all_discrete:
            return rows.T
        return [
            rows[:, part].argmax(axis=1)
            if isinstance(action, Discrete)
            else action.centre + action.half_range * rows[:, part.start]
            for action, part in zip(game.actions, interface.output_slices)
        ]

    def observed(world):
        return (world.sensors[1:].T - offsets) * scales * world.alive[:, None]

    class TeamEnv(VecEnv):
        def __init__(self):
            self.worlds, self.scores = [open_world(game) for _ in range(copies)], np.zeros(copies)
            actions = spaces.Box(-1, 1, (interface.output_count,))
            if all_discrete:
                actions = spaces.MultiDiscrete([action.neuron_count for action in game.actions])
            sensors = spaces.Box(-np.inf, np.inf, offsets.shape)
            super().__init__(copies * game.team_size, sensors, actions)

        def seed(self, seed=None):
            self.first_seed, self.random = seed, np.random.default_rng(seed)

        def reset(self):
            self.scores[:] = 0
            for index, world in enumerate(self.worlds):
                world.start(0, self.first_seed + index)
            return np.concatenate([observed(world) for world in self.worlds])

        def step_async(self, actions):
            for world, rows in zip(self.worlds, np.split(actions, copies)):
                world.actions[:] = decoded(rows)

        def step_wait(self):
            rewards, dones = np.zeros(copies), np.zeros(copies, bool)
            for index, world in enumerate(self.worlds):
                world.step()
                score = world.scores()[0].mean()
                rewards[index], dones[index] = score - self.scores[index], world.done
                self.scores[index] = 0 if world.done else score
                if world.done:
                    world.start(0, int(self.random.integers(FIRST_FRESH_SEED)))
            sensors = np.concatenate([observed(world) for world in self.worlds])
            infos = [{} for _ in sensors]
            return sensors, rewards.repeat(game.team_size), dones.repeat(game.team_size), infos

        def get_attr(self, *_):
            return [None] * self.num_envs

        def env_is_wrapped(self, *_):
            return [False] * self.num_envs

        close = env_method = set_attr = get_attr

    return TeamEnv()


def run_ppo(arguments):
    import torch
    from stable_baselines3 import PPO
    from stable_baselines3.common.callbacks import BaseCallback
    from stable_baselines3.common.env_util import make_vec_env
    from stable_baselines3.common.vec_env import VecNormalize

    torch.set_num_threads(1)
    settings = dict(ZOO.get(arguments.game, {"normalize": True}))
    normalize, copies = settings.pop("normalize", False), settings.pop("n_envs", 1)

    def make(count):
        if arguments.game.startswith("gym:"):
            return make_vec_env(arguments.game.removeprefix("gym:"), count)
        return team_env(load_game(arguments.game), count)

    env = make(copies)
    if normalize:
        env = VecNormalize(env, gamma=settings.get("gamma", 0.99))
    model = PPO("MlpPolicy", env, seed=arguments.seed, device="cpu", **settings)
    fresh_envs = {count: make(count) for count in (SCREENING_TRIALS, FRESH_TRIALS)}

    def fresh_score(count):
        fresh = fresh_envs[count]
        fresh.seed(FIRST_FRESH_SEED)
        sensors, scores = fresh.reset(), np.zeros(fresh.num_envs)
        playing = np.ones(fresh.num_envs, bool)
        while playing.any():
            inputs = env.normalize_obs(sensors) if normalize else sensors
            sensors, rewards, dones, _ = fresh.step(model.predict(inputs, deterministic=True)[0])
            scores += rewards * playing
            playing &= ~dones
        return scores.reshape(count, -1).mean(axis=1)

    class WithinBudget(BaseCallback):
        def _on_rollout_start(self):
            budget.look()

        def _on_step(self):
            return not budget.is_over

    env.reset()  # compiles
    budget = Budget(arguments.seconds, arguments.mark, fresh_score)
    model.learn(10**12, WithinBudget())
    return budget.result() | {"steps": model.num_timesteps}


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("peer", choices=["cma", "ppo"])
    parser.add_argument("game", help="a game's file, or gym:ID")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--seconds", type=float, default=60, help="of CPU time")
    parser.add_argument("--mark", type=float, help="stop on reaching this score, and say when")
    parser.add_argument("--recurrent", action="store_true", help="give cma's network memory")
    arguments = parser.parse_args()
    result = {"cma": run_cma, "ppo": run_ppo}[arguments.peer](arguments)
    print(json.dumps(vars(arguments) | result))


if __name__ == "__main__":
    main()
