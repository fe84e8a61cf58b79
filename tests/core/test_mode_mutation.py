import numpy as np
import pytest

from modewright import Npc
from modewright.brain import BIAS, Continuous, Discrete, Interface, Sensor
from modewright.contract.objectives import Bounds
from modewright.search.auto.aims import Scalarisation
from modewright.search.auto.elites import Elites
from modewright.search.auto.encoding import Encoding
from modewright.search.auto.race import Race
from modewright.search.auto.symmetry import analogies, planes
from modewright.search.auto.topology import Network, Shape

NAMES = ["food_dx", "food_dy", "home_dx", "home_dy", "laden"]
MOVES = (Continuous("move_x"), Continuous("move_y"))
INTERFACE = Interface((BIAS, *map(Sensor, NAMES)), MOVES, ("main",))
# Mean, mean square, minimum, maximum and last value of each sensor.
STATISTICS = np.array([[1] * 5, *[[0, 1, -2, 2, 0]] * 4, [0.5, 0.5, 0, 1, 0]]).T
READINGS = np.random.default_rng(0).uniform(-1, 1, (24, 5))
READINGS[:, -1] = np.arange(24) % 2


def sensing(*names):
    return Interface((BIAS, *map(Sensor, names)), MOVES)


def moves_of(brain):
    npc = Npc(brain)
    return np.array([list(npc.step(dict(zip(NAMES, row))).values()) for row in READINGS])


def race_from(network, usage, count):
    encoding, vector = Encoding.of(network, STATISTICS)
    team, random = encoding.variants(vector[None])[0], np.random.default_rng(1)
    return team, Race.among(count, team, np.array(usage, float), STATISTICS, None, random)


@pytest.mark.parametrize("shape", [Shape(), Shape(hidden=2, recurrent=True), Shape(cells=1)])
def test_the_first_in_a_race_acts_as_the_parent_does_and_the_rest_differ(shape):
    network = Shape(modes=1).grown_from(
        shape.grown_from(Network.linear(INTERFACE, [None]), []), [0]
    )
    encoding, vector = Encoding.of(network, STATISTICS)
    noise = np.random.default_rng(0).standard_normal((1, len(vector)))
    [parent], race = race_from(Network.of(encoding.variants(noise)[0][0]), [5, 5], 20)
    first, *others = (moves_of(brain) for [brain] in race.variants)
    np.testing.assert_allclose(first, moves_of(parent), atol=1e-5)
    assert sum(not np.allclose(first, each) for each in others) > 12


def test_idle_modes_are_dropped_but_each_task_keeps_one():
    interface = Interface(INTERFACE.sensors, MOVES, ("day", "night"))
    _, race = race_from(Network.linear(interface, [0, 1]).with_mode(0), [1, 0, 500], 4)
    assert [mode.task for mode in race.brain.modes] == [1, 0, 0]


def test_a_race_finds_that_a_laden_forager_should_make_for_home_instead():
    network = Network.linear(INTERFACE, [None])
    network.weights[0, 0, 1] = network.weights[0, 1, 2] = 2
    _, race = race_from(network, [1], 2048)
    wanted = np.tanh(2 * np.where(READINGS[:, -1:], READINGS[:, 2:4], READINGS[:, :2]))
    while True:
        # The last link is the new preference's to itself.
        weights = race.weights[:, 0, :-1].reshape(len(race.weights), 2, 3, 6)
        sums = np.einsum("bmns,rs->brmn", weights, np.insert(READINGS, 0, 1, axis=1))
        is_new = sums[:, :, 1, 2] > sums[:, :, 0, 2]
        moves = np.tanh(np.where(is_new[..., None], sums[:, :, 1, :2], sums[:, :, 0, :2]))
        fitness = -abs(moves - wanted).sum(axis=2) - race.weights[:, :, -1].astype(bool)
        usage = np.column_stack([(~is_new).sum(axis=1), is_new.sum(axis=1)])
        if race.is_in_last_round:
            break
        race = race.after(fitness, usage)
    np.testing.assert_allclose(moves_of(race.winner(fitness, usage, 0)), wanted, atol=1e-3)
    assert race.winner(fitness[::-1], usage, 0) is None
    assert race.winner(np.array([[0, 0, 0, 0], [3, -3, 3, -2]]), usage, 0) is None
    sure = np.array([[0, 0], [1, 1]])
    assert race.winner(sure, usage, 10) and race.winner(sure, usage, 100) is None


def test_a_magnitude_rises_with_distance_in_any_direction_and_does_not_learn():
    network = Network.linear(INTERFACE, [None]).with_magnitudes({(1, 2): 1.5, (3,): 1.5})
    assert list(network.magnitudes().values()) == [(1, 2), (3,)]
    for output, neuron in zip(network.modes[0].outputs, network.magnitudes()):
        network.weights[0, output, len(INTERFACE.sensors) + neuron] = 1
    encoding, vector = Encoding.of(network, STATISTICS)
    npc = Npc(encoding.variants(vector[None])[0][0])

    def sizes(x, y):
        return np.arctanh(list(npc.step(dict(zip(NAMES, (x, y, x, 0, 0)))).values()))

    least = network.ranges()[0, list(network.magnitudes())]
    np.testing.assert_allclose(sizes(0, 0), least, atol=0.01)
    np.testing.assert_allclose(sizes(0.3, 0.2), sizes(-0.3, -0.2), atol=1e-5)
    assert sizes(0.3, 0)[0] == pytest.approx(sizes(0, -0.3)[0], abs=1e-5)
    assert (np.diff([sizes(x, 0) for x in (0, 0.1, 0.3, 0.6, 1)], axis=0) > 0).all()
    moved = Network.of(encoding.variants(vector[None] + 1)[0][0])
    assert moved.fixed().sum() == 8
    np.testing.assert_allclose(moved.weights[0, :8], network.weights[0, :8], rtol=1e-6)


def generation(elites, random, gains_of, sensed_by):
    """All rounds, with each entrant's trials made up from its modes."""
    scalarise = Scalarisation(Bounds(np.zeros(1), np.ones(1)), np.ones(1))
    age = elites.age
    while elites.age == age:
        modes, seeds = entrants = elites.entrants(64, random)
        observed = np.tile(STATISTICS, (len(modes), len(seeds), 1, 1))
        observed[..., 0, -1] = sensed_by(modes)[:, None]
        usage = np.ones((len(modes), len(elites.brain.modes)))
        gains = gains_of(modes, seeds)[..., None]
        elites = elites.after(entrants, gains, observed, usage, scalarise, is_noisy=True)
    return elites


def test_a_brain_that_scores_least_is_kept_if_it_alone_behaves_so():
    random = np.random.default_rng(0)
    elites = Elites.on(Network.linear(INTERFACE, [None]), STATISTICS, 1, random)
    sizes = []

    def size_of(modes):
        sizes.extend(abs(modes[:, 0, 0, :-1]).sum(axis=(1, 2)))
        return np.array(sizes[-len(modes) :])

    def gains_of(modes, seeds):
        return np.tile(-size_of(modes)[:, None], len(seeds))

    elites = generation(elites, random, gains_of, lambda modes: size_of(modes) == max(sizes))
    assert elites.gains[[0, -1]].mean(axis=(1, 2)).tolist() == [-min(sizes), -max(sizes)]
    assert len(elites.ages) == 7


def test_each_of_the_elites_has_played_the_same_trials_and_the_oldest_goes():
    random = np.random.default_rng(0)
    interface = Interface(INTERFACE.sensors, MOVES, ("day", "night"))
    elites = Elites.on(Network.linear(interface, [0, 1]), STATISTICS, 1, random)

    def gains_of(modes, seeds):
        return np.count_nonzero(modes, axis=(1, 2, 3, 4))[:, None] + seeds % 1000 / 1000

    for _ in range(6):
        earlier = elites.seeds
        elites = generation(elites, random, gains_of, lambda modes: modes[:, 0, 0, 0, 0])
        assert (elites.seeds[1:] == earlier[:-1]).all()
        assert (elites.gains[..., 0] == gains_of(elites.modes, elites.seeds)).all()
    [whole], best = elites.variants(elites.modes[:1])[0], elites.best()
    assert 2 < len(best.modes) < len(whole.modes)
    for task in interface.tasks:
        one, other = Npc(whole), Npc(best)
        for row in READINGS:
            sensed = dict(zip(NAMES, row))
            assert one.step(sensed, task=task) == other.step(sensed, task=task)


@pytest.mark.parametrize(
    "names",
    [
        ["food_x", "food_y", "wolf_x", "wolf_y"],
        ["foodX", "foodY", "wolfX", "wolfY"],
        ["east_0", "south_0", "east_1", "south_1"],
        ["épée_x", "épée_y", "ours_x", "ours_y"],
    ],
)
def test_an_analogy_exchanges_a_word_in_every_name(names):
    orders = analogies(sensing(*names, "hunger"), 30, np.random.default_rng(0))
    assert set(map(tuple, orders.tolist())) == {(0, 3, 4, 1, 2, 5), (0, 2, 1, 4, 3, 5)}


def test_a_lone_sensor_has_no_analogy():
    assert analogies(sensing("cue"), 1, np.random.default_rng(0)).tolist() == [[0, 1]]


@pytest.mark.parametrize(
    ("actions", "sensors", "found"),
    [
        (["moveX", "moveY"], ["hp", "foe_dx", "foe_dy", "max"], [((0, 1), [(2, 3)])]),
        (["fire", "east", "south"], ["south_0", "east_0"], [((1, 2), [(2, 1)])]),
        (["turn", "pace"], ["foe_x", "foe_y"], []),
        (["push", "push2"], ["gap", "gap2"], []),
    ],
)
def test_planes_are_found_by_name(actions, sensors, found):
    assert (
        planes(Interface((BIAS, *map(Sensor, sensors)), tuple(map(Continuous, actions)))) == found
    )


def test_a_choice_is_no_axis():
    actions = (Continuous("x"), Discrete("y", ["no", "yes"]))
    assert not planes(Interface(INTERFACE.sensors, actions))


def test_a_symmetric_step_turns_with_the_world():
    encoding, vector = Encoding.of(Network.linear(INTERFACE, [None]).with_mode(0), STATISTICS)
    steps = np.random.default_rng(0).standard_normal((1, len(vector)))
    steps[:, -2:] = 0  # the gains
    npc = Npc(encoding.variants(encoding.symmetric(steps))[0][0])
    for a, b, c, d, laden in READINGS:
        x, y = npc.step(dict(zip(NAMES, (a, b, c, d, laden)))).values()
        turned = npc.step(dict(zip(NAMES, (-b, a, -d, c, laden)))).values()
        assert list(turned) == pytest.approx([-y, x], abs=1e-5) and x
