"""The tests that README.md lays down for the experiments on Mode Mutation, as tables.

python results/experiments.py STUDY_FOLDER... > results/NAME.csv    # a row for each run
"""

import csv
import sys
from collections import defaultdict
from pathlib import Path

import numpy as np
from scipy import stats

import modewright
from modewright.analysis.statistics import holm, mann_whitney
from modewright.reports.tables import p_value
from modewright.studies.plan import read_plan

RESULTS = Path(__file__).parent
# The first three change nothing in `control`.
CHOICES = ("links", "counts", "ties", "weights", "first", "order", "speed", "knockback_steps")
CHILDREN = {
    "clone": "is unchanged",
    "actions": "has a new weight, link or neuron on the way to the actions of a mode in use",
    "other": "has one only on the way to a preference, or to an idle mode",
    "new_idle": "has a new mode, which never acts",
    "new_acts": "has a new mode, which acts",
    "lost_idle": "lost a mode that never acted",
    "lost_used": "lost a mode that acted",
}


def record(*folders):
    """The score is fresh hypervolume, or in a game with one objective the champion's score."""
    print("game,method,variant,seed,generations,score,modes,modes_used")
    for job, run in (each for folder in folders for each in modewright.Study(folder).finished):
        score = run.champion.scores.get("score", run.fresh_hypervolume)
        modes = round(run.modes.count, 2), round(run.modes.used, 2)
        arm = job.arm.game, job.arm.method_name, job.arm.variant
        print(*arm, job.seed, run.generations, score, *modes, sep=",")


def read(name, column, *keys):
    """A column's values, by those of the columns `keys`."""
    found = defaultdict(list)
    with (RESULTS / f"{name}.csv").open() as file:
        for row in csv.DictReader(file):
            found[tuple(row[key] for key in keys)].append(float(row[column]))
    return {key: np.array(values) for key, values in found.items()}


def ratio(log, margin):
    return "{:.2f} ({:.2f} to {:.2f})".format(*np.exp([log, log - margin, log + margin]))


def against(first, second):
    """The ratio of geometric means with Welch's interval, and Mann-Whitney's test."""
    low, high = stats.ttest_ind(
        np.log(first), np.log(second), equal_var=False
    ).confidence_interval()
    test = mann_whitney(first, second)
    return ratio((low + high) / 2, (high - low) / 2), f"{test.wins:.0%}", p_value(test.p)


def implementations():
    scores, modes = (
        [read(name, column, "generations") for name in ("mm-r", "second-implementation")]
        for column in ("score", "modes")
    )
    yield "Generations", "Seeds", "Median", "Mean", "Modes held", "Ratio", "Wins", "p"
    for key, ours in scores[0].items():
        pairs = (
            " / ".join(f"{summary(each[key]):.{digits}f}" for each in both)
            for summary, both, digits in (
                (np.median, scores, 3),
                (np.mean, scores, 3),
                (np.mean, modes, 1),
            )
        )
        yield *key, f"{len(ours)} / {len(scores[1][key])}", *pairs, *against(ours, scores[1][key])


def children():
    born, survived = (
        {
            kind: read("second-implementation", f"{count}.{kind}", "generations")["200",].sum()
            for kind in CHILDREN
        }
        for count in ("born", "survived")
    )
    yield "A child that", "Share of children", "Survives selection"
    for kind, text in CHILDREN.items():
        yield text, f"{born[kind] / sum(born.values()):.1%}", f"{survived[kind] / born[kind]:.0%}"


def grid():
    """The games that were run, each cell's changed choices, and `[game, cell, method, seed]`."""
    found = read("open-choices", "score", "game", "variant")
    games = list(dict.fromkeys(game for game, _ in found))
    arms = [arm for arm in read_plan("open-choices").arms if arm.game == games[0]]
    changed = [{*arm.settings["changed"], *arm.settings.get("rules", ())} for arm in arms[::2]]
    scores = [[found[game, arm.variant] for arm in arms] for game in games]
    return games, changed, np.reshape(scores, (len(games), len(changed), 2, -1))


def choices():
    games, changed, scores = grid()
    logs = np.log(scores + np.median(scores, axis=(1, 2, 3), keepdims=True) / 10)
    _, cells, _, seeds = logs.shape
    variance = logs.var(axis=3, ddof=1).mean() / seeds / len(games)  # of a mean over both
    t = stats.t(len(games) * cells * 2 * (seeds - 1))
    contrasts = {"`mm-r` over `control`, in all cells": np.outer(np.ones(cells), [-1, 1]) / cells}
    for index, name in enumerate(CHOICES):
        signs = [1 if name in each else -1 for each in changed]
        contrasts[f"changing `{name}`"] = np.outer(signs, [-(index >= 3), 1]) * 2 / cells
    rows, p_values = [], []
    for name, contrast in contrasts.items():
        effect = (logs.mean(axis=(0, 3)) * contrast).sum()
        error = np.sqrt(variance * (contrast**2).sum())
        p_values.append(2 * t.sf(abs(effect) / error))
        rows.append([name, ratio(effect, t.ppf(0.975) * error), p_value(p_values[-1])])
    yield "Contrast", "Factor (95% interval)", "p", "Holm's p"
    yield from ([*row, p_value(p)] for row, p in zip(rows, holm(p_values)))


def cells():
    games, changed, scores = grid()
    yield "Changed", *(f"`{name}` in `{game}`" for game in games for name in ("control", "mm-r"))
    for names, cell in zip(changed, scores.swapaxes(0, 1)):
        each = (", ".join(f"{score:.3f}" for score in runs) for game in cell for runs in game)
        yield ", ".join(name for name in CHOICES if name in names) or "nothing", *each


def suite():
    scores, used = (read("modes-suite", name, "game", "method") for name in ("score", "modes_used"))
    controls = {key: (key[0].removesuffix("_told"), "control") for key in scores}
    pairs = [key for key in scores if key != controls[key]]
    tests = {key: mann_whitney(scores[key], scores[controls[key]]) for key in pairs}
    corrected = dict(zip(pairs, holm([test.p for test in tests.values()])))
    yield "Game", "Method", "Median (quartiles)", "Modes used", "Wins", "p", "Holm's p"
    for key in sorted(scores, key=controls.get):
        spread = "{:.3g} ({:.3g} to {:.3g})".format(*np.percentile(scores[key], [50, 25, 75]))
        test = [""] * 3
        if key in tests:
            test = f"{tests[key].wins:.0%}", p_value(tests[key].p), p_value(corrected[key])
        yield *(f"`{name}`" for name in key), spread, f"{np.median(used[key]):.1f}", *test


TABLES = (implementations, children, choices, cells, suite)

if __name__ == "__main__":
    record(*sys.argv[1:])
