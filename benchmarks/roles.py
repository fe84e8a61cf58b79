"""How well roles and self-play learn: `python benchmarks/roles.py CASE [SEED...]`.

`volley` leaves each seed's export in the current folder, for scoring in the `slimevolleygym`
package against its built-in player. The other cases print their own verdicts.
"""

import argparse
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np

import modewright
from modewright.backends.backend import open_backend
from modewright.backends.batch import RANDOM, Batch
from modewright.backends.fresh import brains_by_role
from modewright.backends.roles import Matchup, fixed_opponents
from modewright.contract.roles import role_games
from modewright.runs.roles import scored_in_role
from modewright.search.champion import is_better

EXAMPLES = Path(__file__).parents[1] / "examples"
TRIALS = 500


def volley(evolve, seed):
    run = evolve(EXAMPLES / "volley.py")
    return f"exported as {modewright.export(run, f'volley_{seed}.py', force=True)}"


def connect_four(evolve, seed):
    run = evolve("pettingzoo:connect_four_v3")
    game = run.game()
    role, batch = role_games(game)["player"], Batch([], 0, np.arange(TRIALS)[None])
    batch = replace(batch, lineups=[(run.champion.fitted_to(role.interface),)])
    sides = Matchup.on_each_side(role, {}, fixed_opponents(game)["random"])
    with open_backend(game, 1) as backend:
        outcomes = backend.play([side.whole(batch) for side in sides])
    wins = [(side.own(each).scores > 0).mean() for side, each in zip(sides, outcomes)]
    return "against random moves, wins {:.1%} moving first and {:.1%} second".format(*wins)


def against_random(game):
    def case(evolve, seed):
        run = evolve(game)
        whole, verdicts = run.game(), [f"the run's beats_random is {run.result.beats_random}"]
        brains = brains_by_role(run.champion, whole)
        with open_backend(whole, 1) as backend:
            for name, role in role_games(whole).items():
                fresh = scored_in_role(backend, role, brains, brains, TRIALS, seed, [RANDOM])
                ours, randoms = fresh.trials[..., 0]
                error = np.std(ours - randoms, ddof=1) / np.sqrt(TRIALS)
                verdicts.append(
                    f"{name} {ours.mean():.1f}, random {randoms.mean():.1f}, paired standard error "
                    f"{error:.1f}, is better: {is_better(role.scoreboard, *fresh.trials)}"
                )
        return "; ".join(verdicts)

    return case


def party(evolve, seed):
    """The shared brain has the roles' sensors and all their actions, and is told which it is."""
    game = modewright.load_game(EXAMPLES / "party.py")
    sense_all = game.sense

    def sense(state, rules, sensors):
        sense_all(state, rules, sensors)
        for npc in range(3):
            sensors.is_healer[npc] = npc == 0

    sensors, objectives = [*game.sensors, "is_healer"], game.roles[0].objectives
    shared = replace(
        game, roles=(), team=3, sensors=sensors, objectives=objectives, sense=sense, source=""
    )
    damage = [
        modewright.evaluate(evolve(each).champion, game=each, trials=TRIALS).brains[0].scores
        for each in (game, shared)
    ]
    return "damage {damage:.0f} with roles, ".format(**damage[0]) + (
        "and {damage:.0f} with one shared brain".format(**damage[1])
    )


CASES = {
    "volley": volley,
    "connect-four": connect_four,
    "tag": against_random("pettingzoo:mpe2.simple_tag_v4"),
    "tag-v3": against_random("pettingzoo:mpe2.simple_tag_v3"),  # mpe2 1.2 has only v4
    "hunt": against_random(EXAMPLES / "hunt.py"),
    "party": party,
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("case", choices=CASES)
    parser.add_argument("seeds", nargs="*", type=int, default=[1, 2, 3, 4, 5])
    parser.add_argument("--budget", type=int, help="trials; party needs one, to be fair")
    parser.add_argument("--steps", type=int, help="of the game, in all trials")
    asked = parser.parse_args()
    for seed in asked.seeds:
        began = time.process_time()
        with tempfile.TemporaryDirectory() as folder:

            def evolve(game, seed=seed):
                out = tempfile.mkdtemp(dir=folder)
                limits = {"budget": asked.budget, "total_steps": asked.steps}
                return modewright.evolve(game, out, seed=seed, workers=1, **limits)

            verdict = CASES[asked.case](evolve, seed)
        print(f"seed {seed}, {time.process_time() - began:.0f} CPU s: {verdict}", flush=True)


if __name__ == "__main__":
    main()
