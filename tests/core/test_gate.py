from dataclasses import replace

import numpy as np
import pytest

from modewright import load_game
from modewright.backends.backend import open_backend
from modewright.backends.batch import Batch, Variants
from modewright.brain import BIAS, Continuous, Interface, Sensor
from modewright.brain.controller import Controller
from modewright.brain.program import program_of
from modewright.brain.words import LOCKS
from modewright.search.auto.encoding import Encoding
from modewright.search.auto.gate import PATIENCE, Gate
from modewright.search.auto.topology import Network, Shape
from modewright.search.construction import side_by_side

INTERFACE = Interface((BIAS, Sensor("hint")), (Continuous("y"),), ("first", "second"))
WAITING = 2


def hinted_gate(locks):
    """Its verdicts follow the hint: -1 is the first task, 1 the second."""
    gate = Gate(INTERFACE, locks)
    latch, first, second = gate.verdicts.start - 1, *gate.verdicts
    wiring = {(1, 0): 5, (2, latch): 5, (2 + latch, first): -5, (2 + latch, second): 5}
    weights = [wiring.get(link[:2], 0) for link in gate.links.tolist()]
    return gate, gate.brain(np.array(weights))


def specialist(interface, modes, random):
    linear = Network.linear(interface, [None])
    network = Shape(modes=modes - 1, recurrent=True).grown_from(linear, [0])
    encoding, vector = Encoding.of(network, None)
    return encoding.variants(random.standard_normal((1, len(vector))))[0][0]


def steps_of(brain, hints, task=0):
    """Its modes and its actions."""
    controller, sensors, actions = Controller.of(brain)
    steps = []
    for hint in hints:
        sensors[:] = 1, hint
        controller.step(task)
        steps.append((int(controller.modes[0]), float(actions[0])))
    return [*map(list, zip(*steps))]


def modes_for(hints, locks):
    return steps_of(hinted_gate(locks)[1], hints)[0]


def test_a_gate_waits_until_it_is_sure_and_then_holds():
    assert modes_for([0, 0, 1, -1, 0], locks=True) == [WAITING, WAITING, 1, 1, 1]
    assert modes_for([-1, 1, 1], locks=True) == [0, 0, 0]
    assert modes_for([0, 1, -1], locks=False) == [WAITING, 1, 0]


def test_an_unsure_gate_acts_in_the_end_and_can_still_change_its_mind():
    modes = modes_for([0.005] * 30 + [-1, 1], locks=True)
    assert PATIENCE - 1 <= modes.count(WAITING) <= PATIENCE + 2
    assert modes[-3:] == [1, 0, 0]


@pytest.mark.parametrize("locks", [True, False])
@pytest.mark.parametrize("counts", [(1, 1), (1, 3), (3, 2)])
@pytest.mark.parametrize("task", [0, 1])
def test_behind_a_gate_a_task_s_modes_act_as_if_it_had_been_told(task, counts, locks):
    (gate, brain), random = hinted_gate(locks), np.random.default_rng(0)
    told = side_by_side([specialist(INTERFACE, count, random) for count in counts])
    gated = gate.before(brain, told)
    # Once a gate has locked, a hint at the other task must not move it.
    later = random.uniform(-2 if locks else 0.5, 2, 60)
    hints = (2 * task - 1) * np.array([0, 0, 1, *later])
    (modes, actions), wanted = steps_of(gated, hints), steps_of(told, hints, task)
    assert modes[:2] == [sum(counts)] * 2 and actions[:2] == [0, 0]
    assert [modes[2:], actions[2:]] == [each[2:] for each in wanted]
    assert counts[task] == 1 or not locks or len(set(modes[2:])) > 1

    again, weights = gate.taken_from(gated)
    assert steps_of(again, hints, task) == wanted
    assert np.array_equal(gate.brain(weights).links, brain.links)


@pytest.mark.parametrize("dropped", range(4))
def test_a_gated_brain_that_has_lost_a_mode_still_gives_each_task_its_modes(dropped):
    (gate, brain), random = hinted_gate(locks=True), np.random.default_rng(0)
    gated = gate.before(brain, side_by_side([specialist(INTERFACE, n, random) for n in (1, 2)]))
    told, weights = gate.taken_from(
        replace(gated, modes=gated.modes[:dropped] + gated.modes[dropped + 1 :])
    )
    counts = [len(told.modes_for(task)) for task in (0, 1)]
    assert counts == [[3, 3], [1, 1], [1, 1], [1, 2]][dropped]
    assert (weights is None) == (dropped == 0)


@pytest.mark.parametrize("locks", [True, False])
def test_the_smaller_gate_of_format_1_is_taken_over_with_its_verdicts(locks):
    old, new, random = Gate(INTERFACE, locks, 8), Gate(INTERFACE, locks), np.random.default_rng(2)
    told = side_by_side([specialist(INTERFACE, 1, random) for _ in range(2)])
    stored = old.before(old.brain(12 * old.first_weights(random)), told)
    again, weights = new.taken_from(stored)
    assert len(again.links) == len(told.links)
    lives = random.normal(0, 2, (20, 6))
    played = [steps_of(stored, hints) for hints in lives]
    assert played == [steps_of(new.before(new.brain(weights), again), hints) for hints in lives]
    assert len({modes[-1] for modes, _ in played}) > 1


def test_modes_behind_an_unsure_gate_wait_no_longer_and_follow_its_leaning():
    (gate, brain), random = hinted_gate(locks=True), np.random.default_rng(0)
    told = side_by_side([specialist(INTERFACE, 2, random) for _ in range(2)])
    hints = [0.005] * 30 + [-1, 1]
    modes, _ = steps_of(gate.before(brain, told), hints)
    assert [mode // 2 for mode in modes] == modes_for(hints, locks=True)


@pytest.mark.parametrize("eager", [0, 1])
def test_strong_preferences_change_neither_the_task_nor_when_the_wait_ends(eager):
    (gate, brain), random = hinted_gate(locks=True), np.random.default_rng(0)
    parts = [specialist(INTERFACE, 2, random) for _ in range(2)]
    links = parts[eager].links.copy()
    is_preference = np.isin(links["target"], [mode.preference for mode in parts[eager].modes])
    links["weight"][is_preference & (links["source"] == 0)] = 60
    parts[eager] = replace(parts[eager], links=links)
    gated = gate.before(brain, side_by_side(parts))
    # From hints that never make it sure to those that do at once.
    for hint in (*np.geomspace(0.003, 0.1, 12), *-np.geomspace(0.003, 0.1, 12)):
        modes, _ = steps_of(gated, [hint] * 20)
        assert [mode // 2 for mode in modes] == modes_for([hint] * 20, locks=True)


@pytest.mark.parametrize("locks", [True, False])
@pytest.mark.parametrize("strength", [1e-4, 1, 30])
@pytest.mark.parametrize("tasks", [2, 4])
def test_the_gate_alone_picks_the_task_and_the_specialist_alone_its_mode(tasks, strength, locks):
    interface = replace(INTERFACE, tasks=tuple("abcd"[:tasks]))
    gate, random = Gate(interface, locks), np.random.default_rng(1)
    told = side_by_side([specialist(interface, 3, random) for _ in range(tasks)])
    links = told.links.copy()
    links["weight"] *= np.float32(strength)
    told, seen = replace(told, links=links), set()
    # From gates that are never sure to those that soon are.
    for scale in (2, 4, 6, 8, 12):
        brain, hints = gate.brain(scale * gate.first_weights(random)), random.normal(0, 2, 60)
        wanted = [steps_of(told, hints, task)[0] for task in range(tasks)] + [[3 * tasks] * 60]
        verdicts, gated = steps_of(brain, hints)[0], gate.before(brain, told)
        assert steps_of(gated, hints)[0] == [wanted[v][step] for step, v in enumerate(verdicts)]
        assert [m.task for m in gate.taken_from(gated)[0].modes] == [m.task for m in told.modes]
        seen |= {*verdicts}
    assert len(seen) > 2


def for_training(gate, brain, told, task):
    return gate.before_each(brain, Variants(told, told.links["weight"][None]), task).brain


@pytest.mark.parametrize("modes", [1, 3])
@pytest.mark.parametrize("task", [0, 1])
def test_a_gate_is_passed_over_whichever_task_it_has_locked_on(task, modes):
    gate, brain = hinted_gate(locks=True)
    quick = for_training(gate, brain, specialist(INTERFACE, modes, np.random.default_rng(0)), task)
    # Without its memory of the lock, only a gate that no longer runs holds its verdict.
    links = quick.links.copy()
    is_lock = np.isin(links["target"], quick.locks)
    links["weight"][is_lock] *= 10 * (links["source"][is_lock] < 2 + quick.locks.start)
    hints = (2 * task - 1) * np.array([1, -1, -1, -1])
    assert max(steps_of(replace(quick, links=links), hints)[0]) < modes


@pytest.mark.parametrize("modes", [1, 3])
def test_passing_over_a_locked_gate_changes_no_outcome(modes):
    game, random = load_game("ramming"), np.random.default_rng(0)
    gate = Gate(game.interface, locks=True)
    # Sure at once in some lives, late in others, and of both tasks in a few.
    brain = gate.brain(8 * gate.first_weights(random))
    told = specialist(game.interface, modes, random)
    gated, quick = gate.before(brain, told, 1), for_training(gate, brain, told, 1)
    assert program_of(quick)[0, LOCKS] == 2
    weights = gated.links["weight"] + np.zeros((40, 1))
    weights[:, : len(gate.links)] = [8 * gate.first_weights(random) for _ in weights]
    seeds = np.arange(80).reshape(40, 2)
    with open_backend(game, workers=1) as backend:
        whole, short = backend.play([Batch(Variants(b, weights), 1, seeds) for b in (gated, quick)])
    assert whole.usage[:, 0, 1].any(axis=0).all()
    assert np.array_equal(whole.usage, short.usage) and np.array_equal(whole.scores, short.scores)
