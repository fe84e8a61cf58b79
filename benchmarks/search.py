"""How good a brain does a default run give, and in how many CPU seconds?

    python benchmarks/search.py GAME... [--seeds 1 10] [--set KEY=VALUE]... [--mark SCORE]

Prints a line of JSON for each run, on one core. The score is the champion's first objective on
fresh trials, or with several objectives the final population's fresh hypervolume. With `--mark`, a
run ends once its best brain averages that on 100 fresh trials; as in peers.py, the clock then
leaves those trials out. Compiling is always left out.
"""

import argparse
import json
import os
import tempfile
import time

os.environ["OPENBLAS_NUM_THREADS"] = "1"

import modewright
from modewright.backends.backend import open_backend
from modewright.backends.fresh import score_fresh
from modewright.brain import members_of
from modewright.runs.defaults import resolve
from modewright.runs.loop import limit_reached
from modewright.runs.settings import parse_assignments
from modewright.search.search import Search


def whole_run(game, settings):
    with tempfile.TemporaryDirectory() as folder:
        began = time.process_time()
        run = modewright.evolve(game, folder, workers=1, **settings)
        seconds, summary = time.process_time() - began, run.summary()
        first, *others = run.scoreboard.objective_names
        brain = members_of(run.champion)[0]
        return {
            "score": modewright.evaluate(run, workers=1).hypervolume
            if others
            else summary["scores"][first],
            **{name: scores[first] for name, scores in summary["baselines"].items() if not others},
            "cpu_seconds": round(seconds, 1),
            "steps": summary["steps"],
            "stopped_by": summary["stopped_by"],
            "modes": len(brain.modes),
            "links": len(brain.links),
        }


def run_to_mark(game, settings, mark):
    search = Search(*resolve(modewright.load_game(game, settings.get("rules")), settings))
    search.start()
    seconds, tried, score = 0.0, set(), None
    with open_backend(search.game, 1) as backend:
        while not limit_reached(search, search.settings) and (score is None or score < mark):
            began = time.process_time()
            search.tell(backend.play(search.ask()))
            seconds += time.process_time() - began
            [pool] = search.state.pools
            if pool.scores[0, 0] >= mark and pool.brains[0] not in tried:
                tried.add(pool.brains[0])
                lineups = [members_of(pool.brains[0])]
                score = score_fresh(backend, lineups, 100, settings["seed"]).means[0, 0]
    return {"score": score, "cpu_seconds": round(seconds, 1), "steps": search.state.steps}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("games", nargs="+", metavar="GAME")
    parser.add_argument("--seeds", nargs=2, type=int, default=(1, 10), metavar=("FIRST", "LAST"))
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
    parser.add_argument("--mark", type=float)
    arguments = parser.parse_args()
    given = parse_assignments(arguments.set)
    for game in arguments.games:
        warm_up = {key: given[key] for key in given.keys() & {"rules", "method"}}
        with tempfile.TemporaryDirectory() as folder:
            modewright.evolve(game, folder, workers=1, seed=0, generations=2, **warm_up)
        for seed in range(arguments.seeds[0], arguments.seeds[1] + 1):
            settings = given | {"seed": seed}
            if arguments.mark is None:
                result = whole_run(game, settings)
            else:
                result = run_to_mark(game, settings, arguments.mark)
            print(json.dumps({"game": game, **settings, **result}), flush=True)


if __name__ == "__main__":
    main()
