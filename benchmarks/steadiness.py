"""What do human limits cost? Default runs with and without them, beside the game's own script.

    python benchmarks/steadiness.py skirmish|raid KEY=VALUE... [--seeds 1 3]

The script's jitter is counted as `evaluate` counts a brain's.
"""

import argparse
import runpy
import tempfile
from pathlib import Path

import numpy as np

import modewright
from modewright.backends.batch import RANDOM
from modewright.backends.jitter import SIDES, jitter_of, tally_reversals
from modewright.backends.stepwise import controller_for, steps_of
from modewright.contract.trial import action_ranges
from modewright.contract.world import open_world
from modewright.runs.settings import parse_assignments

SUITE, TRIALS, SCRIPT_TRIALS = Path(__file__).parent / "suite", 1000, 30


def skirmish_actions(east, south, firing):
    size = max(np.hypot(east, south), 1)
    return east / size, south / size, firing, 1


# From what each game's `script` returns to its actions.
ACTIONS = {"skirmish": skirmish_actions, "raid": lambda *actions: actions}


def script_jitter(path):
    script, game = runpy.run_path(path)["script"], modewright.load_game(path, {"scripted": True})
    world, ranges, npcs = open_world(game), action_ranges(game), range(game.team_size)
    tallies = np.zeros((SCRIPT_TRIALS, SIDES + len(ranges), len(npcs)))
    for seed, tally in enumerate(tallies):
        for _ in steps_of(world, controller_for(world, RANDOM), 0, seed):
            actions = np.array([ACTIONS[game.name](*script(world.state, npc)) for npc in npcs])
            tally_reversals(tally, ranges, actions.T, world.alive)
    return jitter_of(tallies, game.steps_per_second).mean()


def evolved(path, settings):
    """The champion's gain over random play, and its jitter."""
    with tempfile.TemporaryDirectory() as folder:
        run = modewright.evolve(path, folder, workers=1, **settings)
        [fresh] = modewright.evaluate(run.champion, game=path, trials=TRIALS, workers=1).brains
        return fresh.scores["score"] - run.summary()["baselines"]["random"]["score"], fresh.jitter


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("game", choices=ACTIONS)
    parser.add_argument("limits", nargs="+", metavar="KEY=VALUE")
    parser.add_argument("--seeds", nargs=2, type=int, default=(1, 3), metavar=("FIRST", "LAST"))
    arguments = parser.parse_args()
    [path] = map(str, SUITE.glob(f"*/{arguments.game}.py"))
    print(f"script: jitter {script_jitter(path):.2f}")
    for seed in range(arguments.seeds[0], arguments.seeds[1] + 1):
        free, jitter = evolved(path, {"seed": seed})
        gain, steadier = evolved(path, {"seed": seed, **parse_assignments(arguments.limits)})
        print(
            f"seed {seed}: jitter {jitter:.2f} to {steadier:.2f}, "
            f"gain {free:.3f} to {gain:.3f} ({gain / free:.0%})",
            flush=True,
        )


if __name__ == "__main__":
    main()
