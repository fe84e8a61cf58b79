import numpy as np
import pytest

from modewright import Npc, evolve
from modewright.brain import BIAS, Interface, Sensor
from modewright.contract import Continuous, Game, Maximise, SensorGroup, random_between
from modewright.search.auto.encoding import Encoding
from modewright.search.auto.slots import with_slot_modes
from modewright.search.auto.symmetry import slots
from modewright.search.auto.topology import Network


def sensing(*names):
    return Interface((BIAS, *map(Sensor, names)), (Continuous("turn"), Continuous("pace")))


@pytest.mark.parametrize(
    ("names", "table"),
    [
        (["hp", "x_0", "y_0", "x_1", "y_1"], [[2, 3], [4, 5]]),
        (["foe2Gap", "foe1Gap", "foe1Hp", "foe2Hp"], [[2, 3], [1, 4]]),
        (["ray_0", "ray_1", "ray_2", "a0", "b0", "a1", "b1"], [[4, 5], [6, 7]]),
        (["ray_0", "ray_1", "ray_2"], []),
        (["x_0", "y_0"], []),
        (["x_0", "y_0", "x_1", "y_1", "hp", "ammo", "speed", "cover"], []),
        ([f"{kind}_{cell}" for kind in ("mine", "theirs") for cell in range(9)], []),
        (["food", "wolf"], []),
    ],
)
def test_slots_are_found_by_name(names, table):
    assert slots(sensing(*names)).tolist() == table


def test_a_step_that_is_alike_in_all_slots_does_not_care_for_their_order():
    names = ["hunger", *(f"{kind}_{slot}" for slot in range(3) for kind in ("dx", "dy", "ripe"))]
    # Mean, mean square, minimum, maximum and last value of each sensor.
    statistics = np.array([[1] * 5, *[[0, 1, -2, 2, 0]] * len(names)], float).T
    network = with_slot_modes(Network.linear(sensing(*names), [None]), statistics)
    assert len(network.modes) == 4 and len(network.magnitudes()) == 6
    encoding, vector = Encoding.of(network, statistics)
    random = np.random.default_rng(0)
    steps = random.standard_normal((1, len(vector)))
    steps[:, -2:] = 0  # the gains
    readings = random.uniform(-1, 1, (40, len(names)))

    def moves(step, order):
        npc = Npc(encoding.variants(vector + step)[0][0])
        return np.array([list(npc.step(dict(zip(names, row[order]))).values()) for row in readings])

    same, rotated = np.arange(len(names)), [0, *np.roll(range(1, len(names)), 3)]
    tied = encoding.alike_in_slots(steps)
    np.testing.assert_allclose(moves(tied, same), moves(tied, rotated), atol=1e-4)
    assert moves(tied, same).std() > 0.3
    assert not np.allclose(moves(steps, same), moves(steps, rotated), atol=0.1)


def deal(state, rules):
    for slot in range(5):
        state.sides[slot] = random_between(state, -1, 1)
        state.worths[slot] = random_between(state, 0, 1)


def sense(state, rules, sensors):
    for slot in range(5):
        sensors.side[slot, 0], sensors.worth[slot, 0] = state.sides[slot], state.worths[slot]


def step(state, rules, actions):
    state.hits += (actions.turn[0] * state.sides[np.argmax(state.worths)] > 0) / 12
    state.done = state.clock >= 12
    deal(state, rules)


def score(state, rules, scores):
    scores.hits[0] = state.hits


# Turn towards the worthiest of five.
TARGETS = Game(
    name="targets",
    sensors=[SensorGroup("side", 5, "side of {}"), SensorGroup("worth", 5, "worth of {}")],
    actions=[Continuous("turn")],
    objectives=[Maximise("hits")],
    state={"sides": (float, 5), "worths": (float, 5), "hits": float},
    start=deal,
    sense=sense,
    step=step,
    score=score,
)


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_a_choice_among_like_targets_is_learnt(seed, tmp_path):
    # The other shapes reach about 0.7 on this budget.
    champion = evolve(TARGETS, tmp_path, seed=seed, budget=30_000, workers=1).champion
    assert champion.origin.scores["hits"] > 0.9 and len(champion.modes) >= 4
