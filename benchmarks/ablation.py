"""Does each ingredient of `auto` earn its place? Each is taken out, in a game that should miss it.

    python benchmarks/ablation.py [INGREDIENT]... [--seeds 5]

All scores are from fresh trials. Seeds start at 1.
"""

import argparse
import statistics
import tempfile
from functools import cache
from pathlib import Path
from unittest import mock

import numpy as np

import modewright
from modewright.contract import Continuous, Game, Maximise, random_below
from modewright.search.auto import archive, blind, gate, race, racing, track
from modewright.search.matches import Matches

QUARTER = 78_000


def _deal(state, rules):
    state.left, state.right = random_below(state, 2), random_below(state, 2)


def _show(state, rules, sensors):
    sensors.left[0], sensors.right[0] = state.left, state.right


def _judge(state, rules, actions):
    state.correct += (actions.answer[0] > 0) == (state.left != state.right)
    state.forget[0], state.done = True, state.clock >= 40
    _deal(state, rules)


def _score(state, rules, scores):
    scores.correct[0] = state.correct / 40


EXCLUSIVE_OR = Game(
    name="exclusive-or",
    sensors=["left", "right"],
    actions=[Continuous("answer", "above 0 if they differ")],
    objectives=[Maximise("correct", worst=0, best=1)],
    state={"left": int, "right": int, "correct": int},
    start=_deal,
    sense=_show,
    step=_judge,
    score=_score,
)


def hypervolume(run):
    return modewright.evaluate(run, trials=30, workers=1).hypervolume


def opponents_passed(run):
    return len(run.state.climb.passes)


def champions_damage(run):
    """Against the last opponent, and counted only if the team also keeps to its other goals."""
    [team] = modewright.evaluate(run.champion, rules={"opponent": "chasing"}, workers=1).brains
    holds = team.scores["damage_received"] < 20 and team.scores["time_alive"] > 850
    return team.scores["damage_dealt"] * holds


def mixed_matches(self, brains, tasks, stages, random):
    return Matches(self.game, brains, tasks, stages, self.trials, random, mixed=True)


def gate_that_never_waits(plan, weights, whole=gate.GatePlan.brain):
    brain = whole(plan, weights)
    waiting = brain.links["target"] == brain.modes[-1].preference
    brain.links["weight"][waiting] = np.where(brain.links["source"][waiting] == 0, -1e6, 0)
    return brain


def unlocked_gate(interface, locks):
    return gate.GatePlan(interface, locks=False)


# Each test is a game, a method, a budget and a measure.
RAMMING = ("ramming", "auto", 4 * QUARTER, hypervolume)
SHORT_RAMMING = ("ramming", "auto", QUARTER, hypervolume)
HUNT = ("predator-prey", "auto", QUARTER // 2, hypervolume)
LOGIC = (EXCLUSIVE_OR, "auto", 60_000, hypervolume)
SHORT_LOGIC = (EXCLUSIVE_OR, "auto", 12_000, hypervolume)
BATTLE = ("battle", "auto", 3000, opponents_passed)
BATTLE_CHAMPION = ("battle", "auto", 3000, champions_damage)
MAZE = (Path(__file__).parents[1] / "examples/maze.py", "auto", 60_000, hypervolume)
BLIND = ("ramming", "auto-blind", QUARTER // 2, hypervolume)

WITHOUT = {
    "race": (RAMMING, mock.patch.object(racing, "_MOST_STARTERS", 1)),
    "restarts": (SHORT_LOGIC, mock.patch.object(race.Runner, "is_stuck", False)),
    "hidden": (LOGIC, mock.patch.object(track, "_HIDDEN", (0,))),
    "solved": (HUNT, mock.patch.object(track.Field, "is_solved", False)),
    "scouts": (MAZE, mock.patch.object(track, "scouting", lambda *_: [])),
    "caution": (SHORT_RAMMING, mock.patch.object(archive, "_CAUTION", 0)),
    "urgency": (BATTLE, mock.patch.multiple(track, _MISSED=1, _MET=1)),
    "copies": (BATTLE_CHAMPION, mock.patch.object(racing.Racing, "matches", mixed_matches)),
    "waiting": (BLIND, mock.patch.object(gate.GatePlan, "brain", gate_that_never_waits)),
    "locks": (BLIND, mock.patch.object(blind, "GatePlan", unlocked_gate)),
    "head-start": (BLIND, mock.patch.object(blind, "_HEAD_START_TRIALS", 0)),
}


def measured(test, seeds):
    game, method, budget, measure = test
    values = []
    for seed in range(1, seeds + 1):
        with tempfile.TemporaryDirectory() as out:
            settings = {"method": method, "budget": budget, "pick_trials": 4, "report_trials": 1}
            values.append(measure(modewright.evolve(game, out, seed=seed, workers=1, **settings)))
    return f"{statistics.median(values):.4g} (of {', '.join(f'{v:.4g}' for v in values)})"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ingredients", nargs="*", help=", ".join(WITHOUT))
    parser.add_argument("--seeds", type=int, default=5)
    options = parser.parse_args()
    whole = cache(measured)
    for name in options.ingredients or WITHOUT:
        test, removal = WITHOUT[name]
        with removal:
            without = measured(test, options.seeds)
        print(f"{name}: with {whole(test, options.seeds)}, without {without}", flush=True)


if __name__ == "__main__":
    main()
