import json
from dataclasses import replace
from itertools import pairwise
from math import tanh

import numpy as np
import pytest
from core_cases import brain_of
from naive_brain import actions_of, layered, mutants

from modewright import ModewrightError, Npc, evaluate, load_brain, save_brain
from modewright.brain import Team, controller, program
from modewright.brain.controller import Controller
from modewright.brain.file import to_data
from modewright.brain.words import FOUR, HEADER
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


def test_preferences_choose_among_the_modes_of_the_current_task():
    links = [["bias", "up", 30], ["bias", "down", -30], ["x", "p", 1], ["bias", "loud", 99]]
    modes = [
        {"actions": {"out": "up"}, "task": "split", "preference": "p"},
        {"actions": {"out": "q"}, "task": "rest", "preference": "loud"},
        {"actions": {"out": "down"}, "task": "split", "preference": "q"},
    ]
    brain = brain_of(links, ["up", "down", "p", "q", "loud"], modes, format=2)
    assert trace(brain, [1, 0, -1], "split") + trace(brain, [1], "rest") == near([1, 1, -1, 0])


@pytest.mark.parametrize("seed", range(4))
def test_a_file_has_format_2_only_if_a_mode_has_both_a_task_and_a_preference(seed):
    brain, wanted = layered(seed), 2 if seed == 3 else 1
    assert to_data(brain)["format"] == to_data(Team((layered(0), brain)))["format"] == wanted


@pytest.mark.parametrize(
    ("version", "second", "fault"),
    [
        (1, {"task": "a", "preference": "out"}, 'needs "format": 2'),
        (2, {"task": "a"}, "each needs a preference"),
        (2, {"preference": "out"}, "either every mode names a task"),
    ],
)
def test_modes_that_leave_the_choice_open_are_refused(version, second, fault):
    modes = [OUT[0] | {"task": "a", "preference": "out"}, OUT[0] | second]
    with pytest.raises(ModewrightError, match=fault):
        brain_of([], ["out"], modes, format=version)


@pytest.mark.parametrize(
    ("wild", "scale"), [(np.nan, 2), (np.inf, 2), (-np.inf, 0), (-2e20, 1), (1e15, 1e12)]
)
def test_a_sensor_that_is_not_finite_or_is_huge_once_scaled_reads_as_zero(wild, scale):
    links = [["x", "out", 1], ["bias", "out", 0.1], ["out", "out", 0.5]]
    brain = brain_of(links, ["out"], OUT, scaling={"x": {"offset": 3, "scale": scale}})
    npc, sensors, actions = Controller.of(brain)
    acted = []
    for x in [3.2, wild, 2.9, 3]:
        sensors[:] = x, 1
        npc.step(0)
        acted.append(actions[0])
    assert acted == trace(brain, [3.2, 3, 2.9, 3])


def test_a_sensor_at_the_limit_is_read():
    assert trace(brain_of([["x", "out", 1]], ["out"], OUT), [-1e20]) == near([-1])


def test_pruning_drops_only_what_changes_no_action():
    kept = [["x", "used", 1], ["used", "out", 1], ["out", "used", 0.5]]
    idle = [["x", "unread", 1], ["unread", "unread", 1], ["unfed", "out", 1], ["x", "out", 0]]
    brain = brain_of(idle + kept, ["unread", "used", "unfed", "out"], OUT)
    assert brain.pruned().neuron_names == ("used", "unfed", "out")
    assert to_data(brain.without_idle_links())["links"] == kept


def with_few_links_moved(seed):
    """A dense brain whose blocks end at odd places."""
    brain, random = layered(seed), np.random.default_rng(seed)
    links = np.delete(brain.links, random.integers(len(brain.links)))
    nodes = brain.sensor_count + brain.neuron_count
    links["source"][random.integers(len(links), size=2)] = random.integers(nodes, size=2)
    return replace(brain, links=links)


def fully_recurrent(seed):
    """Each neuron reads all, in one shuffled order, and so reads the others of its block."""
    brain, random = layered(seed), np.random.default_rng(seed)
    sources = [*range(4), *4 + random.permutation(brain.neuron_count)]
    links = [(s, n, random.normal(0, 0.3)) for s in sources for n in range(brain.neuron_count)]
    return replace(brain, links=np.array(links, brain.links.dtype))


def mutated(seed):
    return [*mutants(seed, 80)][-1]


def test_neurons_with_the_same_sources_are_run_as_blocks():
    sources, neurons = ["a", "b", "c", "d", "e"], ["p", "q", "r", "out"]
    links = [[source, neuron, 1] for source in sources for neuron in neurons]
    words = program.program_of(brain_of(links, neurons, [{"actions": {"out": neurons}}]))[0]
    assert words[HEADER + 3 * len(sources) :][:2].tolist() == [FOUR, len(sources)]


@pytest.mark.parametrize("make", [mutated, layered, with_few_links_moved, fully_recurrent])
@pytest.mark.parametrize("seed", range(24))
def test_the_compiled_brain_matches_the_plain_one_bit_for_bit_and_so_does_its_file(
    make, seed, tmp_path
):
    brain = make(seed)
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
    assert approximations.exp(-abs(values)) == pytest.approx(np.exp(-abs(values)), abs=1e-4)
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
