import numpy as np
import pytest

from modewright import Npc
from modewright.brain import BIAS, Continuous, Discrete, Interface, Sensor
from modewright.search.auto.encoding import Encoding
from modewright.search.auto.topology import CELL_RANGE, Network, Shape
from modewright.search.optimizers import EvolutionStrategy, GeneticAlgorithm

SENSORS = (BIAS, Sensor("near", offset=3, scale=0.5), Sensor("far"))
INTERFACE = Interface(SENSORS, (Continuous("turn"), Discrete("fire", ["no", "yes"])), ("main",))
# Mean, mean square, minimum, maximum and last value of each sensor.
STATISTICS = np.array([[1, 5, 1000], [1, 29, 1e6 + 1e4], [1, 0, 800], [1, 9, 1200], [1, 5, 1000]])


def optimised(optimizer, fitness, generations):
    random = np.random.default_rng(0)
    for _ in range(generations):
        vectors = optimizer.ask(32, random)
        optimizer = optimizer.tell(vectors, fitness(vectors))
    return optimizer


def test_the_strategy_takes_its_smallest_steps_where_they_matter_most():
    steepness = np.logspace(0, 2, 10)
    start = EvolutionStrategy.around(np.zeros(10)).replace(step_size=0.1)
    strategy = optimised(start, lambda x: -(((x - 3) * steepness) ** 2).sum(axis=1), 600)
    assert strategy.mean == pytest.approx(3, abs=0.2)
    assert strategy.proportions[0] > 3 * strategy.proportions[-1]


def test_decay_draws_back_only_what_does_not_matter():
    start = EvolutionStrategy.around(np.full(2, 20.0)).replace(decay=0.01)
    useful, idle = optimised(start, lambda x: -abs(x[:, 0] - 20), 500).mean
    assert useful == pytest.approx(20, abs=1) and abs(idle) < 8


def test_a_tie_moves_nothing_and_a_lone_success_draws_the_mean():
    strategy = EvolutionStrategy.around(np.zeros(50))
    vectors = strategy.ask(32, np.random.default_rng(0))
    assert not strategy.tell(vectors, np.ones(32)).mean.any()
    mean = strategy.tell(vectors, np.eye(32)[7]).mean
    assert np.corrcoef(mean, vectors[7])[0, 1] > 0.9


def test_pulling_by_size_avoids_a_rare_disaster_that_ranks_ignore():
    def mean_after(by_rank, by_size):
        random, strategy = np.random.default_rng(0), EvolutionStrategy.around(np.zeros(1))
        for _ in range(300):
            vectors = strategy.ask(64, random)
            # On average, every step beyond 0 loses ten times what it gains.
            is_lost = random.random(64) < 0.05 * vectors[:, 0]
            fitness = np.minimum(vectors[:, 0], 5) - 200 * is_lost
            strategy = strategy.tell(vectors, fitness, by_rank, by_size)
        return strategy.mean[0]

    assert mean_after(0, 1) < 2 and mean_after(1, 0) > 4


def test_the_genetic_algorithm_climbs():
    start = GeneticAlgorithm(parents=np.zeros((1, 10)))
    best = optimised(start, lambda x: -abs(x - 30).sum(axis=1), 300).parents[0]
    assert best == pytest.approx(30, abs=0.5)


def actions_of(network):
    encoding, vector = Encoding.of(network, STATISTICS)
    npc, random = Npc(encoding.variants(vector[None])[0][0]), np.random.default_rng(0)
    readings = random.normal((5, 1000), (2, 100), (50, 2))
    return [list(npc.step({"near": near, "far": far}).values()) for near, far in readings]


def random_network(shape):
    encoding, vector = Encoding.of(
        shape.grown_from(Network.linear(INTERFACE, [None]), [0]), STATISTICS
    )
    vector = np.random.default_rng(1).normal(size=(1, len(vector)))
    return Network.of(encoding.variants(vector)[0][0])


@pytest.mark.parametrize("start", [Shape(), Shape(recurrent=True), Shape(2, 3, 2, True, 2)])
@pytest.mark.parametrize("growth", [Shape(modes=2), Shape(cells=3), Shape(1, 2, 2, True)])
def test_growth_adds_links_and_changes_no_action(start, growth):
    network = random_network(start)
    grown = growth.grown_from(network, [0])
    assert grown.size > network.size and len(grown.modes) == len(network.modes) + growth.modes
    before = actions_of(network)
    assert np.std(before, axis=0)[0] > 0.05
    np.testing.assert_allclose(actions_of(grown), before, atol=1e-4)


def test_each_number_of_a_vector_weighs_a_standardised_sensor():
    encoding, _ = Encoding.of(Network.linear(INTERFACE, [None]), STATISTICS)
    weights = encoding.weights(np.eye(12)[1:3])[:, 0, :3]
    # At its mean, and one deviation above. The brain itself scales `near`.
    inputs = np.array([[1, 1, 1000], [1, 2, 1100]])
    np.testing.assert_allclose(weights @ inputs.T, [[0, 3**-0.5]] * 2, atol=1e-9)


def test_a_gain_scales_the_links_to_one_output_in_every_mode():
    network = random_network(Shape(modes=1))
    encoding, vector = Encoding.of(network, STATISTICS)
    vector[-3] = 4
    ratios = encoding.weights(vector[None])[0, 0] / network.weights[0][network.linked]
    turns = np.isin(encoding.brain.links["target"], [mode.outputs[0] for mode in network.modes])
    assert ratios[turns] == pytest.approx(1.82, abs=0.01) and ratios[~turns] == pytest.approx(1)


def test_a_memory_cell_holds_a_quantity_while_its_gate_is_shut():
    network = Network.linear(INTERFACE, [None]).with_cells(1)
    gate, candidate, cell, turn = 0, 1, 4, network.modes[0].outputs[0]
    assert np.flatnonzero(network.cells()).tolist() == [cell]
    network.weights[0, gate, 2], network.weights[0, candidate, 1] = 100, 1
    network.weights[0, turn, len(SENSORS) + cell] = 1 / CELL_RANGE
    encoding, vector = Encoding.of(network, None)
    npc = Npc(encoding.variants(vector[None])[0][0])
    for near in (2, 3.5, 5):
        stored = npc.step({"near": near, "far": 1})["turn"]
        assert stored == pytest.approx(np.tanh(np.tanh((near - 3) / 2)), abs=0.01)
        later = [npc.step({"near": 9, "far": -1})["turn"] for _ in range(50)]
        assert later[-1] == pytest.approx(stored, abs=0.1)
