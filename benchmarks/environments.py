"""Outside environments: how well default settings solve them, and what Modewright adds to them.

    python benchmarks/environments.py [CLAIM]... [--seeds 10] [--method M]

Every score is from trials that the run never saw. `neat` needs neat-python, and `spread` mpe2.
"""

import argparse
import compileall
import json
import logging
import pkgutil
import re
import statistics
import subprocess
import sys
import tempfile
import time
import warnings
from contextlib import ExitStack, closing, suppress
from dataclasses import replace
from functools import cache
from pathlib import Path

import gymnasium
import mo_gymnasium
import moocore
import numpy as np

import modewright
from modewright.backends.backend import open_backend
from modewright.backends.batch import Batch
from modewright.backends.catalogue import load_game
from modewright.backends.stepwise import controller_for, steps_of
from modewright.brain import Brain, Mode
from modewright.brain.network import LINK
from modewright.contract.world import open_world

CART_POLE, TREASURE = "gym:CartPole-v1", "gym:deep-sea-treasure-concave-v0"
SOLVED, WHOLE_FRONT = 475, 1155
TIMED_SECONDS = 0.15
PEER = "neat_cart_pole.py"


def evolve(game, seed, budget, options):
    out = tempfile.mkdtemp(dir=options.folder)
    settings = {"method": options.method, "workers": options.workers}
    return modewright.evolve(game, out, seed=seed, budget=budget, **settings)


def fresh_reward(brain, trials=100):
    """On trials that neither training, picking nor the run's own report has played."""
    return modewright.evaluate(brain, trials=trials, seed=2**20).brains[0].scores["reward"]


def cart_pole(options):
    rewards = [fresh_reward(evolve(CART_POLE, s, 3000, options).champion) for s in options.seeds]
    solved = sum(reward >= SOLVED for reward in rewards)
    print(f"CartPole, 3,000 trials: {solved} of {len(rewards)} reach {SOLVED}: {rewards}")


def treasure(options):
    def volume(points):
        return float(moocore.hypervolume(points, ref=[0, -25], maximise=True))

    env = mo_gymnasium.make(TREASURE.removeprefix("gym:"))
    assert volume(np.array(env.unwrapped.pareto_front(1.0))) == WHOLE_FRONT
    volumes = []
    for seed in options.seeds:
        brains = modewright.evaluate(evolve(TREASURE, seed, 60_000, options), trials=1).brains
        volumes.append(volume([list(brain.scores.values()) for brain in brains]))
    whole = volumes.count(WHOLE_FRONT)
    print(f"Deep-sea treasure, 60,000 trials: {whole} of {len(volumes)} whole fronts: {volumes}")


def spread(options):
    import mpe2

    # Each release of mpe2 has one version of it.
    [name] = [m.name for m in pkgutil.iter_modules(mpe2.__path__) if "spread_v" in m.name]
    game = f"pettingzoo:mpe2.{name}"
    run = evolve(game, options.seeds[0], 20_000, options)
    [ours] = modewright.evaluate(run.champion, game=game, trials=500, seed=2**20).brains
    low, high = ours.intervals["reward"]
    print(f"{name}, 20,000 trials: {ours.scores['reward']:.1f} +- {(high - low) / 2:.1f}")
    env, random = getattr(mpe2, name).parallel_env(), np.random.default_rng(0)
    for team, choose in {"random": lambda: random.integers(5), "idle": lambda: 0}.items():
        totals = np.zeros(500)
        for seed in range(len(totals)):
            env.reset(seed=seed)
            while env.agents:
                rewards = env.step({agent: choose() for agent in env.agents})[1]
                totals[seed] += statistics.mean(rewards.values())
        print(
            f"  {team} team: {totals.mean():.1f} +- {1.96 * totals.std() / len(totals) ** 0.5:.1f}"
        )


def neat(options):
    """Wall time from the start of a new process, imports and all, until it has its solution.

    Ours has one when it saves the checkpoint that follows the confirming trials. The time of our
    whole command is given too: it goes on to score the champion, which the peer does unclocked.
    """
    fresh_reward(evolve(CART_POLE, 0, 1000, options).champion)  # So that nothing needs compiling.
    compileall.compile_dir(Path(modewright.__file__).parent, quiet=1)  # As pip did for the peer.
    command = [Path(sys.executable).with_name("modewright"), "evolve", CART_POLE, "--json"]
    command += [
        "--until",
        f"reward>={SOLVED}",
        *["--method", options.method] * bool(options.method),
    ]
    ours, whole, theirs = [], [], []
    for seed in map(str, options.seeds):
        out, began = Path(tempfile.mkdtemp(dir=options.folder)), time.time()
        summary = json.loads(output_of([*command, "--seed", seed, "--out", out]))
        ended, reward = time.time(), fresh_reward(out / "champion.json")
        assert summary["stopped_by"] == "until"
        ours.append(((out / "checkpoint.json").stat().st_mtime - began, reward))
        whole.append((ended - began, reward))
        began = time.time()
        peer = json.loads(output_of([sys.executable, Path(__file__).parent / PEER, seed]))
        theirs.append((peer["solved_at"] - began, peer["reward"]))
    baseline = statistics.median(seconds for seconds, _ in theirs)
    for name, runs in {"neat-python": theirs, "Modewright": ours, "  whole command": whole}.items():
        median = statistics.median(seconds for seconds, _ in runs)
        held = sum(reward >= SOLVED for _, reward in runs)
        print(
            f"{name}: median {median:.2f} s, {median / baseline:.2f} of neat-python's; "
            f"{held} of {len(runs)} hold on fresh trials"
        )


def output_of(command):
    return subprocess.run(command, check=True, capture_output=True).stdout


def random_brain(game, random):
    """Every sensor linked to every output."""
    sensors, outputs = len(game.interface.sensors), game.interface.output_count
    links = [(s, o, random.normal()) for s in range(sensors) for o in range(outputs)]
    return Brain(game.interface, outputs, np.array(links, LINK), (Mode(tuple(range(outputs))),))


def playable_environments(pattern):
    """Every one that Gymnasium and MO-Gymnasium list, if it is installed and has no pixels."""
    logging.disable(logging.WARNING)
    warnings.simplefilter("ignore")
    for name in filter(re.compile(pattern).search, list(gymnasium.registry)):
        with suppress(modewright.ModewrightError):
            yield name, load_game(f"gym:{name}")


def overhead(options):
    """CPU time of our whole evaluation, against the bare environment on the same actions.

    The brains are new each time, as in a run. The environment has its time limit, but no checks.
    """
    for name, game in playable_environments(options.only):
        random = np.random.default_rng(0)
        lineups, seeds, trials, began = [], [], [], time.process_time()
        while len(lineups) < 50 and time.process_time() - began < TIMED_SECONDS:
            lineups.append((random_brain(game, random),))
            seeds.append(random.integers(2**29, size=3))
            trials += recorded_actions(game, lineups[-1:], np.array(seeds[-1:]))
        ours, alone = [], []
        with open_backend(game, 1) as backend, ExitStack() as made:

            def new_environment(game=game, made=made):
                return made.enter_context(game.factories[0].make({}))

            # Where a reset leaves state behind, each trial needs its own. Only we are charged.
            supply = new_environment if game.is_remade else cache(new_environment)
            for _ in range(9):
                batch = Batch([(replace(brain),) for [brain] in lineups], 0, np.array(seeds))
                began = time.process_time()
                [outcome] = backend.play([batch])
                ours.append(time.process_time() - began)
                envs, began = [supply() for _ in trials], time.process_time()
                for env, (seed, actions) in zip(envs, trials):
                    env.reset(seed=seed)
                    for action in actions:
                        env.step(action)
                alone.append(time.process_time() - began)
            np.testing.assert_allclose(
                outcome.scores.reshape(len(trials), -1), returns_of(supply, trials), rtol=1e-6
            )
        steps = sum(len(actions) for _, actions in trials)
        own, whole = min(alone) / steps * 1e6, min(ours) / steps * 1e6
        print(
            f"{name:30} {steps / len(trials):4.0f} steps a trial; a step takes {own:4.1f} us, "
            f"and we add {whole - own:4.2f} ({whole / own - 1:.0%})",
            flush=True,
        )


def recorded_actions(game, lineups, seeds):
    space, trials = game.mapping.agents[0][0].action_space, []
    whole = isinstance(space, gymnasium.spaces.Discrete)
    with closing(open_world(game)) as world:
        for lineup, row in zip(lineups, seeds.tolist()):
            for seed in row:
                steps = steps_of(world, controller_for(world, lineup), 0, seed)
                chosen = [world.actions[:, 0].copy() for _ in steps]
                trials.append((seed, [int(each[0]) for each in chosen] if whole else chosen))
    return trials


def returns_of(supply, trials):
    returns = []
    for seed, actions in trials:
        env = supply()
        env.reset(seed=seed)
        returns.append(np.sum([env.step(each)[1] for each in actions], axis=0, dtype=float))
    return np.reshape(returns, (len(trials), -1))


def main():
    claims = {each.__name__: each for each in (cart_pole, treasure, spread, neat, overhead)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("claims", nargs="*", help=f"any of {', '.join(claims)}; all by default")
    parser.add_argument("--seeds", type=int, default=10, help="how many")
    parser.add_argument("--first-seed", type=int, default=1)
    parser.add_argument("--method")
    parser.add_argument("--workers", type=int, help="not for `neat`, where both use all cores")
    parser.add_argument("--only", default="", help="for `overhead`, a pattern for the ids")
    options = parser.parse_args()
    options.seeds = range(options.first_seed, options.first_seed + options.seeds)
    with tempfile.TemporaryDirectory() as options.folder:
        for claim in [claims[name] for name in options.claims or claims]:
            claim(options)


if __name__ == "__main__":
    main()
