"""What the experiments on Mode Mutation rest on: the grid, its method, and the second search."""

import importlib
from collections import Counter
from itertools import combinations
from pathlib import Path
from random import Random
from typing import get_args

import numpy as np
import pytest

import modewright
from modewright.backends.backend import open_backend
from modewright.backends.batch import Batch, Outcome
from modewright.brain import Brain, Mode
from modewright.brain.network import LINK
from modewright.runs.evolve import prepare
from modewright.search import selection
from modewright.studies.plan import BUILT_IN_PLANS, read_plan
from modewright.studies.plans import open_choices

METHOD = str(BUILT_IN_PLANS / "open_choices.py")
RESULTS = Path(__file__).parents[2] / "results"


def started(game="ramming", **settings):
    search, _ = prepare(game, None, {"seed": 1, "population": 8, "trials": 1, **settings})
    search.start()
    return search


def final_links(game="ramming", **settings):
    search = started(game, **settings)
    with open_backend(search.game, 1) as backend:
        for _ in range(6):
            search.tell(backend.play(search.ask()))
    return [brain.links.tolist() for brain in search.state.pools[0].brains]


def mutations(*changed):
    """A first brain, and ways to add a mode, change weights, add a link and splice a neuron."""
    method = started(method=METHOD, changed=list(changed)).method
    random = np.random.default_rng(0)
    ways = [lambda brain, f=f: f(brain, random) for f, _ in method.mutations()]
    return method.first_brain(random), *ways


def test_the_grid_confounds_no_choice_with_another_or_with_a_pair():
    cells = [arm.settings for arm in read_plan("open-choices").arms if arm.game == "ramming"]
    assert [c | {"like": "mm-r"} for c in cells[::2]] == cells[1::2]
    changes = [{*cell["changed"], *cell.get("rules", ())} for cell in cells[::2]]
    for three in combinations([*get_args(open_choices.Choice), "speed", "knockback_steps"], 3):
        ways = Counter(tuple(name in each for name in three) for each in changes)
        assert list(ways.values()) == [2] * 8


@pytest.mark.parametrize("like", ["control", "mm-r"])
def test_with_nothing_changed_it_is_the_built_in_method(like):
    assert final_links(method=METHOD, like=like) == final_links(method=like)


def test_a_new_modes_preference_can_start_low_and_win_ties():
    first, add_mode, *_ = mutations("links", "ties")
    child = add_mode(first)
    assert child.modes == (Mode((3, 4), None, 5), *first.modes)
    assert child.links[child.links["target"] == 5].tolist() == [(0, 5, -1)]


def test_every_output_can_start_with_a_bias_and_every_weight_can_change():
    first, _, perturb, *_ = mutations("first", "weights")
    assert sorted(first.links["target"][first.links["source"] == 0]) == [0, 1, 2]
    assert (perturb(first).links["weight"] != first.links["weight"]).all()


def test_a_spliced_neuron_can_come_last_of_the_hidden():
    brain, *_, splice = mutations("order")
    for hidden in range(10):
        brain = splice(brain)
        assert (brain.links["target"][-2], brain.modes[0].outputs[0]) == (hidden, hidden + 1)


@pytest.mark.parametrize(
    ("changed", "steps", "least_used"),
    [([], [[1, 5], [2, 1]], 0), (["counts"], [[1, 5], [2, 1]], 1), (["ties"], [[2, 2], [0, 0]], 1)],
)
def test_which_mode_counts_as_least_used(changed, steps, least_used):
    search = started(method=METHOD, changed=changed, mode_rate=1.0)
    outcomes = [Outcome.blank(search.game, batch) for batch in search.ask()]
    for task, outcome in enumerate(outcomes):
        outcome.usage[:, 0, task] = steps[task]
    search.tell(outcomes)
    assert set(search.method.state.usage.argmin(axis=1)) == {least_used}


def test_with_one_task_multitask_and_multinetwork_are_control():
    game, plain = str(BUILT_IN_PLANS / "suite" / "tray.py"), {"compiled": False, "population": 4}
    control = final_links(game, method="control", **plain)
    for method in ("multitask", "multinetwork"):
        assert final_links(game, method=method, **plain) == control


def test_the_second_implementation_plays_and_selects_as_we_do(monkeypatch):
    monkeypatch.syspath_prepend(RESULTS)
    second, random = importlib.import_module("second_implementation"), Random(1)
    game, genome = modewright.load_game("predator-prey", {"steps": 40}), second.Genome(random)
    while len(genome.modes) < 5:
        genome.uses = [0] * len(genome.modes)
        genome = genome.child(random)
    second.evaluator(game)(genome, np.array([[1, 2], [3, 4]]))
    at = {neuron: index for index, neuron in enumerate(genome.neurons)}
    links = [(31 + at[a] if a in at else a, at[b], w) for (a, b), w in genome.weights.items()]
    modes = tuple(Mode((at[a], at[b]), None, at[c]) for a, b, c in genome.modes)
    lineups = [(Brain(game.interface, len(at), np.array(links, LINK), modes),)]
    with open_backend(game, 1) as backend:
        played = backend.play([Batch(lineups, t, np.array([[1, 2]]) + 2 * t) for t in range(2)])
    assert np.count_nonzero(genome.uses) > 1
    assert genome.uses == pytest.approx(sum(o.usage[0, 0].sum(axis=0) for o in played), abs=3)
    scores = np.random.default_rng(0).integers(9, size=(104, 3)).astype(float)
    assert second.survivors(scores) == selection.nsga2(scores)[:52].tolist()
