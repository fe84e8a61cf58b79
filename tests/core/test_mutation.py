from collections import Counter

import numpy as np
import pytest
from core_cases import brain_of
from naive_brain import INTERFACE, mutants

from modewright import Npc, load_game
from modewright.brain import Mode
from modewright.brain.file import from_data, to_data
from modewright.core import limits
from modewright.search import mutation
from modewright.search.construction import side_by_side, sparse_brain
from modewright.search.method import Generation
from modewright.search.methods import METHODS
from modewright.search.papers.methods import PapersSettings

# Sources count the sensors first: x is 0, y is 1, hidden is 2, out is 3 and like is 4.
LINKS = [(0, 0, 0.5), (2, 1, 2.0), (1, 2, -1.0), (3, 1, 0.25)]
PARENT = brain_of(
    [["x", "hidden", 0.5], ["hidden", "out", 2], ["y", "like", -1], ["out", "out", 0.25]],
    ["hidden", "out", "like"],
    [{"actions": {"out": "out"}, "preference": "like"}],
)


def children(mutate, parent=PARENT, count=300):
    random = np.random.default_rng(0)
    return [mutate(parent, random) for _ in range(count)]


def test_a_first_brain_has_one_link_from_a_sensor_into_each_output():
    brains = children(lambda _, random: sparse_brain(INTERFACE, random, (0, 1)))
    assert brains[0].modes == (Mode((0, 1, 2), 0), Mode((3, 4, 5), 1))
    assert all(brain.links["target"].tolist() == list(range(6)) for brain in brains)
    links = np.concatenate([brain.links for brain in brains])
    assert set(links["source"]) == {0, 1, 2, 3}
    assert np.quantile(links["weight"], [0, 0.25, 1]) == pytest.approx([-1, -0.5, 1], abs=0.06)


def test_weight_mutation_adds_a_standard_normal_value_to_one_link():
    weights = np.array([child.links["weight"] for child in children(mutation.perturb_weight)])
    changes = weights - PARENT.links["weight"]
    assert (np.count_nonzero(changes, axis=1) == 1).all() and changes.any(axis=0).all()
    assert (changes.sum(1).mean(), changes.sum(1).std()) == pytest.approx((0, 1), abs=0.2)


def test_link_mutation_adds_any_missing_link_and_no_other():
    grown = [child.links.tolist() for child in children(mutation.add_link)]
    assert all(links[:-1] == LINKS and abs(links[-1][2]) <= 1 for links in grown)
    every_pair = {(source, target) for source in range(5) for target in range(3)}
    assert {links[-1][:2] for links in grown} == every_pair - {link[:2] for link in LINKS}


def test_a_spliced_neuron_goes_after_its_source_but_before_the_outputs():
    spliced = children(mutation.splice_neuron)
    assert {child.modes for child in spliced} == {(Mode((2,), None, 3),)}
    assert {frozenset(child.links.tolist()) for child in spliced} == {
        # From a sensor, the new neuron is first: source 2, target 0.
        frozenset([(0, 0, 1), (2, 1, 0.5), (3, 2, 2), (1, 3, -1), (4, 2, 0.25)]),
        frozenset([(0, 1, 0.5), (3, 2, 2), (1, 0, 1), (2, 3, -1), (4, 2, 0.25)]),
        # From the hidden neuron, and from an output, it is second: source 3, target 1.
        frozenset([(0, 0, 0.5), (2, 1, 1), (3, 2, 2), (1, 3, -1), (4, 2, 0.25)]),
        frozenset([(0, 0, 0.5), (2, 2, 2), (1, 3, -1), (4, 1, 1), (3, 2, 0.25)]),
    }


def test_mm_p_feeds_each_new_neuron_from_its_twin_in_the_newest_mode():
    child = mutation.add_mode_from_previous(mutation.add_mode_from_previous(PARENT, None), None)
    assert child.modes == (Mode((1,), None, 2), Mode((3,), None, 4), Mode((5,), None, 6))
    assert child.links.tolist() == [*LINKS, (3, 3, 1), (4, 4, 1), (5, 5, 1), (6, 6, 1)]


def test_mm_r_feeds_each_new_neuron_from_a_sensor_or_a_hidden_neuron():
    added = np.array([child.links[len(LINKS) :] for child in children(mutation.add_random_mode)])
    assert (added["target"] == [3, 4]).all()
    assert set(added["source"].ravel()) == {0, 1, 2}
    assert 0.9 < np.abs(added["weight"]).max() <= 1


def test_mm_d_copies_a_mode_and_so_changes_no_action():
    child = children(mutation.add_duplicate_mode, count=1)[0]
    assert child.links.tolist()[:-1] == [*LINKS, (2, 3, 2), (5, 3, 0.25)]
    assert child.modes[1] == Mode((3,), None, 4) and child.links["target"][-1] == 4
    before, after = Npc(PARENT), Npc(child)
    for x, y in np.random.default_rng(0).normal(size=(20, 2)):
        assert after.step({"x": x, "y": y}) == before.step({"x": x, "y": y})


def test_the_least_used_mode_is_deleted_and_the_oldest_on_a_tie():
    three = mutation.add_mode_from_previous(mutation.add_mode_from_previous(PARENT, None), None)
    assert mutation.delete_least_used_mode(three, [9, 0, 0]).links.tolist() == LINKS
    without_first = mutation.delete_least_used_mode(three, [1, 1, 2])
    assert without_first.links.tolist() == [(0, 0, 0.5), (3, 3, 1), (4, 4, 1)]
    assert without_first.modes == three.modes[:2]
    assert mutation.delete_least_used_mode(PARENT, [0]) is PARENT


def test_specialists_side_by_side_each_act_as_they_did_alone():
    specialists = [list(mutants(seed))[-1] for seed in (0, 4)]
    for task, alone in zip(INTERFACE.tasks, map(Npc, specialists)):
        joined = Npc(side_by_side(specialists), task)
        for row in np.random.default_rng(0).normal(size=(10, 3)):
            assert joined.step(dict(zip("abc", row))) == alone.step(dict(zip("abc", row)))


@pytest.mark.parametrize("seed", range(40))
def test_any_chain_of_mutations_leaves_valid_brains_and_their_parents_unchanged(seed):
    for brain, links in [(brain, brain.links.tolist()) for brain in mutants(seed)]:
        assert brain.links.tolist() == links
        assert len({link[:2] for link in links}) == len(links)
        assert all(0 <= source < 4 + brain.neuron_count for source, _, _ in links)
        outputs = [neuron for mode in brain.modes for neuron in mode.neurons]
        assert outputs == list(range(brain.neuron_count - len(outputs), brain.neuron_count))
    stored = from_data(to_data(brain)).fitted_to(INTERFACE)
    assert (stored.links.tolist(), stored.modes) == (links, brain.modes)


def test_no_mutation_grows_a_brain_past_what_its_file_may_hold(monkeypatch):
    monkeypatch.setattr(limits, "LINKS", len(LINKS))
    for mutate in (mutation.add_link, mutation.splice_neuron, mutation.add_random_mode):
        assert children(mutate, count=1) == [PARENT]


@pytest.mark.parametrize(
    ("reproduction", "from_better_half"), [("tournament", 0.75), ("clone", 0.5)]
)
def test_children_come_at_the_papers_rates(reproduction, from_better_half):
    size, game = 4000, load_game("ramming")
    settings = PapersSettings(method="mm-r", population=size, trials=1, reproduction=reproduction)
    method = METHODS["mm-r"](game, settings)
    method.state = method.State()
    [batch, _] = method.ask(Generation(0, 0, 0, (None,), np.random.default_rng(0)))
    parents, young = np.split(np.array([brain for [brain] in batch.lineups]), 2)
    place = {brain: row for row, brain in enumerate(parents)}
    seen = Counter()
    for child in young:
        modes = len(child.modes) - 1
        neurons = child.neuron_count - 3 - 3 * modes
        seen.update(mode=modes, neuron=neurons, link=len(child.links) - child.neuron_count)
        seen.update(unchanged=child in place, better=place.get(child, size) < size / 2)
    rates = {"mode": 0.1, "neuron": 0.1, "link": 0.2, "unchanged": 0.6 * 0.8 * 0.9 * 0.9}
    assert {name: seen[name] / size for name in rates} == pytest.approx(rates, abs=0.025)
    assert seen["better"] / seen["unchanged"] == pytest.approx(from_better_half, abs=0.04)
