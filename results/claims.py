"""The papers' claims, each with the paper's figure, and judged on each kind of our scores."""

from itertools import pairwise

import numpy as np
from verdicts import NO_RUNS, Counts, Ranks, Speeds, compared, observed

from modewright.analysis import behaviour, history
from modewright.analysis.comparison import ADDITIVE, HYPERVOLUME, MULTIPLICATIVE, task_hypervolume

FRONT, BACK = task_hypervolume("front"), task_hypervolume("back")
METHODS = ("control", "mm-p", "mm-r", "multitask", "multinetwork")
# Tables II, III and V of the 2012 paper: the better method, the other, the metric, and U.
TESTS = {
    "ramming": [
        ("mm-p", "control", HYPERVOLUME, 88),
        ("mm-r", "control", HYPERVOLUME, 36),
        ("mm-r", "mm-p", HYPERVOLUME, 148),
        ("multitask", "mm-p", HYPERVOLUME, 2),
        ("multitask", "mm-r", HYPERVOLUME, 4),
        ("multinetwork", "multitask", HYPERVOLUME, 59),
        ("mm-p", "control", MULTIPLICATIVE, 87.5),
        ("mm-r", "control", MULTIPLICATIVE, 81.5),
        ("multitask", "mm-r", MULTIPLICATIVE, 7),
        ("multinetwork", "multitask", MULTIPLICATIVE, 111),
        ("mm-r", "control", FRONT, 176),
        ("multitask", "control", FRONT, 42),
        ("multinetwork", "multitask", FRONT, 132),
        ("mm-r", "control", BACK, 190),
        ("multitask", "control", BACK, 134),
        ("multinetwork", "multitask", BACK, 71),
    ],
    "predator-prey": [
        ("mm-r", "control", HYPERVOLUME, 78.5),
        ("mm-r", "mm-p", HYPERVOLUME, 37.5),
        ("mm-r", "multitask", HYPERVOLUME, 43),
        ("multinetwork", "control", HYPERVOLUME, 87),
        ("multinetwork", "mm-p", HYPERVOLUME, 52),
        ("multinetwork", "multitask", HYPERVOLUME, 66),
        ("mm-r", "multinetwork", HYPERVOLUME, 180.5),
        ("multitask", "control", HYPERVOLUME, 189),
        ("mm-p", "control", HYPERVOLUME, 163.5),
        ("mm-r", "control", ADDITIVE, 76),
        ("multinetwork", "control", ADDITIVE, 89),
    ],
}
PAIRS, CRITICAL_U = 20 * 20, 127
# The 2008 paper gives no size for its differences in score: this is the least that 30 runs show.
LEAST_SIGNIFICANT_EFFECT = 0.15


def of_2012(game, both):
    """`both` holds the comparisons on fresh and on training scores, or is empty."""
    for first, second, metric, u in TESTS[game]:
        effect = 0.5 - u / PAIRS if u < CRITICAL_U else None
        claim = f"`{first}` {'beats' if effect else 'is level with'} `{second}` in {metric}"
        paper = f"wins {0.5 + effect:.0%}" if effect else f"U = {u}, not significant"
        judged = [
            compared(Ranks, *(_gains(each, metric, label) for label in (first, second)), effect)
            for each in both.values()
        ]
        yield claim, paper, *(judged or [NO_RUNS] * 2)
    whole = [each for each in both.values() if len(each.groups) == len(METHODS)]
    for claim, paper, judge in OBSERVATIONS[game]:
        judged = [observed(*judge(each), each.groups) for each in whole]
        yield claim, paper, *(judged or [NO_RUNS] * 2)


def of_2008(both):
    found = {group.label: group for group in both["fresh"].groups} if both else {}
    runs = [found[label].runs if label in found else [] for label in ("priority", "z-score")]
    for stage, claim, paper, effect in (
        (0, "Both pass `spinning` equally soon", "χ² = 1.06, p = 0.30", None),
        (1, "`priority` passes `alternating` sooner", "χ² = 4.29, p = 0.038", 8 / 30),
        (2, "`priority` passes `chasing` sooner", "χ² = 4.27, p = 0.039", 8 / 30),
    ):
        times = (history.pass_generations(each, stage) for each in runs)
        yield claim, paper, compared(Speeds, *times, effect)
    passed = (np.isfinite(history.pass_generations(each, 2)) for each in runs)
    yield (
        "`priority` passes all three more often",
        "26 vs. 16 of 30",
        compared(Counts, *passed, 1 / 3),
    )
    for stage, claim, effect in (
        (0, "Both score the same against `spinning`", None),
        (1, "`priority` scores more against `alternating`", LEAST_SIGNIFICANT_EFFECT),
        (2, "`priority` scores more against `chasing`", LEAST_SIGNIFICANT_EFFECT),
    ):
        scores = (
            [history.stretched([run], "mean.damage_dealt", stage).means.mean() for run in each]
            for each in runs
        )
        yield claim, "Figure 2", compared(Ranks, *scores, effect)


def _gains(comparison, metric, label):
    return comparison.sign(metric) * comparison.metrics[metric].get(label, np.zeros(0))


def _group(comparison, label):
    return next(group for group in comparison.groups if group.label == label)


def _thresholds_rise(comparison):
    values = [comparison.most_successful(_group(comparison, name)).threshold for name in METHODS]
    return ", ".join(f"{v:.2f}" for v in values), all(a < b for a, b in pairwise(values))


def _most_successes(method):
    def judge(comparison):
        counts = comparison.success_curves(np.linspace(0, 1, 101))
        top = max(counts, key=lambda label: counts[label].sum())
        return f"`{top}` has", top == method

    return judge


def _enemy_angles_lead(comparison):
    runs = [run for group in comparison.groups for run in group.runs if len(run.populations) == 1]
    shares = behaviour.sensor_shares(runs)[None]
    places = [
        1 + sum(share > shares.get(name, 0) for share in shares.values())
        for name in ("enemy_heading", "enemy_bearing")
    ]
    return "places {} and {} of 31".format(*places), max(places) <= 5


def _back_ignores_rays(comparison):
    shares = behaviour.sensor_shares(_group(comparison, "multinetwork").runs)
    front, back = (
        sum(share for name, share in shares[task].items() if "_ray_" in name)
        for task in ("front", "back")
    )
    return f"{back:.1f} rays a brain, against {front:.1f}", back < front / 2


def _prey_is_solved(comparison):
    fronts = [front for each in comparison.fronts.values() for front in each]
    solved = sum(front[:, 1].max() == 0 for front in fronts)
    return f"{solved} of {len(fronts)} runs", solved == len(fronts)


def _one_mode_leads(comparison):
    share = np.median(behaviour.mode_figures(_group(comparison, "mm-r").runs)["main_share"])
    return f"{share:.0%} of steps", share > 0.8


OBSERVATIONS = {
    "ramming": [
        (
            "The most successful individuals rank `control`, `mm-p`, `mm-r`, `multitask`, "
            "`multinetwork`",
            "0.38, 0.47, 0.51, 0.62, 0.81",
            _thresholds_rise,
        ),
        ("`multitask` has the highest success curve", "Figure 7", _most_successes("multitask")),
        (
            "`enemy_heading` and `enemy_bearing` are among the five most used sensors",
            "commonly included",
            _enemy_angles_lead,
        ),
        (
            "`back` specialists use under half the rays of `front` ones",
            "mostly ignored",
            _back_ignores_rays,
        ),
    ],
    "predator-prey": [
        ("Every run has a brain that takes no damage in `prey`", "100 of 100", _prey_is_solved),
        ("`mm-r` has the highest success curve", "Figure 15", _most_successes("mm-r")),
        (
            "`mm-r` spends over 80% of steps in one mode",
            "83 to 87% in its example",
            _one_mode_leads,
        ),
    ],
}
