import json
from itertools import pairwise
from math import tanh

import numpy as np
import pytest
from core_cases import brain_of
from naive_brain import actions_of, mutants

from modewright import Npc, evaluate, load_brain, save_brain
from modewright.brain import controller
from modewright.brain.controller import Controller
from modewright.core import limits
from modewright.jit import approximations

OUT = [{"actions": {"out": "out"}}]


def trace(brain, inputs, task=None):
    npc = Npc(brain, task)
    return [npc.step({"x": x})["out"] for x in inputs]


def near(values):
    return pytest.approx(values, abs=3e-4)


def test_a_link_from_an_earlier_neuron_acts_in_the_same_step():
    brain = brain_of([["x", "hidden", 2], ["hidden", "out", -1]], ["hidden", "out"], OUT)
    assert trace(brain, [0.5, 0]) == near([-tanh(tanh(1)), 0])


def test_a_link_from_a_later_neuron_reads_the_last_step():
    brain = brain_of([["x", "hidden", 2], ["hidden", "out", -1]], ["out", "hidden"], OUT)
    assert trace(brain, [0.5, 0, 0]) == near([0, -tanh(tanh(1)), 0])


def test_a_self_link_is_memory_that_each_npc_has_for_itself():
    brain = brain_of([["x", "out", 1], ["out", "out", 0.5]], ["out"], OUT)
    one, other = Npc(brain), Npc(brain)
    assert one.step({"x": 1})["out"] == near(tanh(1))
    assert other.step({"x": 0})["out"] == 0
    assert one.step({"x": 0})["out"] == near(tanh(0.5 * tanh(1)))
    one.reset()
    assert one.step({"x": 0})["out"] == 0


def test_sensors_are_scaled_but_not_squashed_and_actions_fill_their_range():
    more = {"scaling": {"x": {"offset": 10, "scale": 2}}, "ranges": {"out": [0, 10]}}
    brain = brain_of([["x", "out", 0.01]], ["out"], OUT, **more)
    assert trace(brain, [10, 35]) == pytest.approx([5, 5 + 5 * tanh(0.5)], abs=1e-3)


def test_a_discrete_action_is_the_highest_sum_and_the_first_on_a_tie():
    links = [["bias", "a", 20], ["x", "b", 1], ["x", "c", 1]]
    brain = brain_of(links, "abc", [{"actions": {"out": ["a", "b", "c"]}}])
    assert trace(brain, [19, 20, 21]) == [0, 0, 1]


def test_the_highest_preference_acts_even_where_tanh_is_flat_and_the_oldest_wins_a_tie():
    links = [["bias", "up", 30], ["bias", "down", -30], ["bias", "p", 20], ["x", "q", 1]]
    modes = [
        {"actions": {"out": "up"}, "preference": "p"},
        {"actions": {"out": "down"}, "preference": "q"},
    ]
    assert trace(brain_of(links, ["up", "down", "p", "q"], modes), [19, 20, 21]) == near([1, 1, -1])


def test_the_mode_of_the_current_task_acts():
    modes = [
        {"actions": {"out": "up"}, "task": "rise"},
        {"actions": {"out": "down"}, "task": "sink"},
    ]
    brain = brain_of([["x", "up", 1], ["x", "down", -1]], ["up", "down"], modes)
    assert trace(brain, [30], "sink") + trace(brain, [30], "rise") == near([-1, 1])


@pytest.mark.parametrize("seed", range(24))
def test_the_compiled_brain_matches_the_plain_one_bit_for_bit_and_so_does_its_file(seed, tmp_path):
    *_, brain = mutants(seed, 80)
    random = np.random.default_rng(seed)
    rows = random.normal(size=(12, 3)).astype(np.float32)
    readings = [{"bias": 1, **dict(zip("abc", row))} for row in rows]
    tasks = random.integers(2, size=len(readings))
    save_brain(brain.pruned(), tmp_path / "brain.json")
    expected = list(actions_of(brain, readings, tasks))
    for npc in map(Npc, (brain, load_brain(tmp_path / "brain.json"))):
        assert [npc.step(r, ("one", "two")[t]) for r, t in zip(readings, tasks)] == expected


def test_approximations_are_within_1e_4():
    values = np.linspace(-12, 12, 20_001, dtype=np.float32)
    cos, sin = np.cos(values), np.sin(values)
    turned = approximations.angle_of(cos, sin) - values
    assert approximations.tanh(values) == pytest.approx(np.tanh(values), abs=1e-4)
    assert np.abs(np.array(approximations.direction(values)) - [cos, sin]).max() < 1e-4
    assert np.abs(np.sin(turned)).max() < 1e-4 < np.cos(turned).min()


@pytest.mark.parametrize("order", [1, -1])
def test_the_largest_legal_brain_plays_whichever_way_its_links_are_listed(order, tmp_path):
    names = [f"n{index}" for index in range(limits.NEURONS)]
    # Only a signal that passes through every neuron makes the prey back away.
    chain = [["bias", names[0], -9], *([a, b, 9] for a, b in pairwise(names[:-1]))]
    idle = [["bias", names[index % len(names)], 0] for index in range(limits.LINKS - len(chain))]
    data = {
        "sensors": [],
        "neurons": names,
        "links": (chain + idle)[::order],
        "modes": [{"actions": {"thrust": names[-2], "turn": names[-1]}}],
    }
    (tmp_path / "large.json").write_text(json.dumps(data))
    options = {"game": "predator-prey", "trials": 1, "rules": {"steps": 100}}
    large, small, idler = (
        evaluate(brain, **options).brains[0].scores
        for brain in (tmp_path / "large.json", brain_of([["bias", "go", -9]]), brain_of([]))
    )
    assert large == small != idler


@pytest.mark.parametrize("seed", range(3))
def test_the_step_means_the_same_as_plain_python(seed):
    *_, brain = mutants(seed)
    (compiled, *ports), (plain, *plain_ports) = Controller.of(brain), Controller.of(brain)
    for step, reading in enumerate(np.random.default_rng(seed).normal(size=(10, 4))):
        ports[0][:] = plain_ports[0][:] = reading
        compiled.step(step % 2)
        controller._step(*plain.step.args, step % 2)
        assert ports[1].tolist() == plain_ports[1].tolist()
