import numpy as np
import pytest

from modewright import load_game
from modewright.backends.backend import open_backend
from modewright.backends.batch import Batch, Variants
from modewright.brain import BIAS, Continuous, Interface, Sensor
from modewright.brain.controller import Controller
from modewright.brain.program import program_of
from modewright.brain.words import LOCKS
from modewright.search.auto.gate import PATIENCE, Gate, behind_gate
from modewright.search.construction import sparse_brain

INTERFACE = Interface((BIAS, Sensor("hint")), (Continuous("y"),), ("first", "second"))
WAITING = 2


def modes_for(hints, locks):
    """The modes of a gate whose verdicts follow the hint: -1 is the first task, 1 the second."""
    gate = Gate(INTERFACE, locks)
    latch, first, second = gate.verdicts.start - 1, *gate.verdicts
    wiring = {(1, 0): 5, (2, latch): 5, (2 + latch, first): -5, (2 + latch, second): 5}
    weights = [wiring.get(link[:2], 0) for link in gate.links.tolist()]
    controller, sensors, _ = Controller.of(gate.brain(np.array(weights)))
    modes = []
    for hint in hints:
        sensors[:] = 1, hint
        controller.step(0)
        modes.append(int(controller.modes[0]))
    return modes


def test_a_gate_waits_until_it_is_sure_and_then_holds():
    assert modes_for([0, 0, 1, -1, 0], locks=True) == [WAITING, WAITING, 1, 1, 1]
    assert modes_for([-1, 1, 1], locks=True) == [0, 0, 0]
    assert modes_for([0, 1, -1], locks=False) == [WAITING, 1, 0]


def test_an_unsure_gate_acts_in_the_end_and_can_still_change_its_mind():
    modes = modes_for([0.005] * 30 + [-1, 1], locks=True)
    assert PATIENCE - 1 <= modes.count(WAITING) <= PATIENCE + 2
    assert modes[-3:] == [1, 0, 0]


@pytest.mark.parametrize("task", [None, 1])
def test_passing_over_a_locked_gate_changes_no_outcome(task):
    game, random = load_game("ramming"), np.random.default_rng(0)
    gate = Gate(game.interface, locks=True)
    # Sure at once in some lives, late in others, and of both tasks in a few.
    brain = gate.brain(8 * gate.first_weights(random))
    gated = behind_gate(brain, sparse_brain(game.interface, random), task)
    quick = gate.for_training(brain, gated)
    assert program_of(quick)[0, LOCKS] == 2
    weights = gated.links["weight"] + np.zeros((40, 1))
    weights[:, : len(gate.links)] = [8 * gate.first_weights(random) for _ in weights]
    seeds = np.arange(80).reshape(40, 2)
    with open_backend(game, workers=1) as backend:
        whole, short = backend.play([Batch(Variants(b, weights), 1, seeds) for b in (gated, quick)])
    assert whole.usage[:, 0, 1].any(axis=0).all()
    assert np.array_equal(whole.usage, short.usage) and np.array_equal(whole.scores, short.scores)
