"""A learner's moves, and whom a league has it meet."""

from collections import Counter
from math import inf
from pathlib import Path

import numpy as np
import pytest

import modewright
from modewright.backends.batch import MAXIMUM, MEAN_SQUARE, MINIMUM, STATISTICS
from modewright.brain.interface import BIAS, Discrete, Interface, Sensor
from modewright.contract.roles import role_games
from modewright.search.auto.league import League, Sizes
from modewright.search.auto.learner import Learner, leads_of
from modewright.search.auto.opponents import Results
from modewright.search.auto.starters import survivors
from modewright.search.auto.topology import Network

TUG = modewright.load_game(Path(__file__).with_name("tug.py"))
RANDOM, IDLE, SCRIPT = range(3)
UNKNOWN = Results.unknown(sides=2, fixed=3)


def test_leads_go_by_rank_so_that_an_outlier_counts_as_any_other():
    assert leads_of(np.array([1e9, 2, 0, 1, 2, 3])) * 6 == pytest.approx([4, 0, -4])


def test_a_learner_climbs_and_stands_still_on_ties():
    interface, random = role_games(TUG)["runner"].interface, np.random.default_rng(0)
    observed = np.zeros((len(STATISTICS), len(interface.sensors)))
    observed[[MEAN_SQUARE, MAXIMUM]], observed[MINIMUM] = 1, -1
    learner = Learner.on(Network.linear(interface, [None]), UNKNOWN).refitted(observed)
    goal = np.array([1.0, -2, 0, 0.5])
    for generation in range(100):
        noise = learner.noise(8, random)
        fitness = -((learner.samples(noise).weights - goal) ** 2).sum(axis=1)
        learner = learner.after(noise, leads_of(fitness), generation / 100)
    assert learner.brain.links["weight"] == pytest.approx(goal, abs=0.2)
    assert np.array_equal(learner.after(noise, np.zeros(8), 1).mean, learner.mean)


@pytest.mark.parametrize(("trials", "learners"), [(1000, 1), (inf, 4)])
def test_a_small_budget_buys_one_linear_learner(trials, learners):
    own = League(TUG, 0, Sizes(32, 4, 5, trials), 0).start({}).learners["runner"]
    assert len(own) == learners and (own[0].brain.neuron_count == 1) == (learners == 1)


@pytest.mark.parametrize(("most", "left"), [(1, [1, 1, 1]), (3, [3, 2, 1]), (5, [4, 2, 1])])
def test_learners_are_halved_down_to_one(most, left):
    assert [survivors(most, share) for share in (0.3, 0.7, 0.8)] == left


@pytest.mark.parametrize(
    ("is_noisy", "idle_rise", "favoured"), [(True, 0, None), (True, 0.5, IDLE), (False, 0, RANDOM)]
)
def test_a_forgotten_opponent_is_favoured_and_so_is_random_play_if_seeds_change_nothing(
    is_noisy, idle_rise, favoured
):
    league, random = League(TUG, 0, Sizes(32, 1, 5, 1000), 0), np.random.default_rng(0)
    lowest, standing = np.full((2, 3), 0.5), league.start({})
    results = UNKNOWN.replace(lowest=lowest, tested=lowest + idle_rise * np.eye(3)[IDLE])
    learners = {name: [own.replace(results=results)] for name, [own] in standing.learners.items()}
    standing = standing.replace(is_noisy=is_noisy, learners=learners)
    trials = Counter()
    for _ in range(200):
        for pairs in league.matchmaker.plan(standing, 1, False, random).pairs:
            trials[pairs.opponent and pairs.opponent[1]] += pairs.batch.seeds.size
    assert trials.total() == 200 * 32 and trials[favoured] / trials.total() >= 0.5
    assert min(trials[each] for each in (None, RANDOM, IDLE, SCRIPT)) > 0


def test_a_lucky_test_does_not_make_an_ordinary_one_look_like_forgetting():
    def is_ever_favoured(*tests):
        results, random = UNKNOWN, np.random.default_rng(0)
        for each in tests:
            results = results.after({}, {(0, IDLE): np.array(each)}, has_new_range=False)
        return any(results.drawn(0, True, random)[1] for _ in range(50))

    assert not is_ever_favoured([0, 0, 0, 0.5], [0, 0, 0.5, 0.5])
    assert is_ever_favoured([0, 0, 0, 0], [0, 0, 0.5, 0.5])


@pytest.mark.parametrize(("choices", "shared"), [("abcd", 0.5), ("abcde", 0)])
def test_links_share_noise_along_an_axis_that_has_a_cell_for_each_choice(choices, shared):
    cells = [Sensor(f"board_{row}_{column}") for row in range(2) for column in range(4)]
    interface = Interface((BIAS, *cells), (Discrete("move", choices),))
    learner = Learner.on(Network.linear(interface, [None]), UNKNOWN)
    noise = learner.noise(2000, np.random.default_rng(0))
    links = learner.encoding.brain.links[["source", "target"]].tolist()

    def of(cell, choice):
        return noise[:, links.index((interface.sensor_names.index(f"board_{cell}"), choice))]

    # The link itself, one with its offset, one with another offset, and one in another row.
    others = [of("0_1", 0), of("0_3", 2), of("0_3", 0), of("1_3", 2)]
    assert np.mean(of("0_1", 0) * others, axis=1) == pytest.approx([1, shared, 0, 0], abs=0.1)
