import array
import gc
import random
import sys
from collections import Counter, OrderedDict, namedtuple
from dataclasses import replace

import numpy as np
import pytest
from gymnasium.spaces import Box, Dict, Discrete, MultiDiscrete
from outside import GlobalDice, Sampler, play, random_batch

from modewright.backends.backend import open_backend
from modewright.backends.catalogue import load_game
from modewright.core.errors import GameError
from modewright.envs import from_gymnasium
from modewright.envs.intake import Intake, Part
from modewright.search.auto.blueprint import Blueprint

ROW = [3, 0, 100]


def sensed(part, observation, rows=3):
    sensors = np.zeros((rows, 2), np.float32)
    Intake("observation", [part]).read(observation, sensors, 1)
    assert not sensors[:, 0].any()
    return sensors[:, 1].tolist()


@pytest.mark.parametrize(
    "form",
    [
        *(np.array(ROW, kind) for kind in [*"bBhHiIlLqQefdgO", ">f4", ">i8"]),
        np.float32([3, 9, 0, 9, 100])[::2],
        np.int64(ROW[::-1])[::-1],
        np.frombuffer(b"x" + np.float64(ROW).tobytes(), offset=1),
        np.float32([ROW]),
        np.ma.array(ROW),
        array.array("h", ROW),
        namedtuple("Place", "x y z")(*ROW),
        ROW,
        [[number] for number in ROW],
        (3.0, False, np.uint8(100)),
    ],
    ids=repr,
)
def test_numbers_read_the_same_in_any_container(form):
    assert sensed(Part((), (3,)), form) == ROW


@pytest.mark.parametrize("form", [2, 2.0, np.int8(2), np.float32(2), np.array(2), np.array([2])])
def test_one_number_reads_the_same_in_any_form(form):
    assert sensed(Part((), (), [range(3)]), form) == [0, 0, 1]


@pytest.mark.parametrize(("kind", "value"), [("i1", -128), ("u1", 255), ("i4", -5), ("i8", 2**40)])
def test_whole_numbers_keep_their_sign_and_size(kind, value):
    assert sensed(Part((), (1,)), np.array([value], kind), 1) == [value]


def test_a_grid_is_read_by_rows_whatever_its_order_in_memory():
    grid = np.asfortranarray(np.arange(6).reshape(2, 3))
    assert sensed(Part(("a", 1), (2, 3)), OrderedDict(a=[None, grid]), 6) == list(range(6))


@pytest.mark.parametrize(
    ("space", "observation", "message"),
    [
        (Box(0, 1, (3,)), np.zeros(2), r"should be numbers in the shape \(3,\)"),
        (Box(0, 1, (3,)), [0] * 4, r"should be numbers in the shape \(3,\)"),
        (Box(0, 1, (3,)), 0.5, r"should be numbers in the shape \(3,\)"),
        (Box(0, 1, (2, 3)), np.zeros((3, 2)), r"should be numbers in the shape \(2, 3\)"),
        (Box(0, 1, (2,)), [0, None], "observation should be numbers.*got .0, None."),
        (Discrete(3), None, "observation should be one number; got None"),
        (Box(0, 1, (2,)), [0, 1e300], "not finite"),
        (Discrete(3, start=1), 0, "outside its space: 0"),
        (Discrete(3, start=1), 4, "outside its space: 4"),
        (Discrete(3), float("nan"), "outside its space"),
        (Discrete(3), 10**400, "too large"),
        (Dict(a=MultiDiscrete([2, 2])), {"a": [0, 2]}, r"observation\['a'\] is outside"),
        (Dict(a=Discrete(2)), {"b": 0}, r"observation\['a'\] is missing from {'b': 0}"),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_an_observation_that_does_not_fit_is_refused_with_its_trial(space, observation, message):
    class Unfit(Sampler):
        def observe(self):
            return observation if self.seed == 777 and self.clock else super().observe()

    with pytest.raises(GameError, match=f"(?s)seed 777.*{message}"):
        play(from_gymnasium(lambda: Unfit(space)), [[1, 2], [777, 3]])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda result: result[:4], "step should return observation, reward, terminated"),
        (lambda result: None, "not iterable"),
        (
            lambda result: (result[0], [1.0], *result[2:]),
            r"reward should be numbers in the shape \(2,\)",
        ),
        (lambda result: (*result[:2], np.zeros(2), *result[3:]), "truth value"),
    ],
)
def test_a_step_that_returns_something_else_is_refused(change, message):
    class Odd(Sampler):
        def reward(self, action):
            return np.ones(2)

        def step(self, action):
            return (change if self.seed == 777 else list)(super().step(action))

    with pytest.raises(GameError, match=f"(?s)seed 777.*{message}"):
        play(from_gymnasium(Odd), [[1, 777]])


@pytest.mark.parametrize("actions", [Discrete(2, start=1000), Box(-1, 1, (2,))], ids=repr)
def test_playing_keeps_no_object_alive_and_frees_none(actions):
    number, grid = 1e-3 * len(ROW), np.zeros((2, 2))
    inner = {"row": [number, number], "grid": grid}
    result, played = ({"inner": inner}, number, False, False, {}), []

    class Thrifty(Sampler):
        def observe(self):
            return result[0]

        def step(self, action):
            played.append(action)
            return result

    space = Dict(inner=Dict(row=Box(0, 1, (2,)), grid=Box(0, 1, (2, 2))))
    game = from_gymnasium(lambda: Thrifty(space, actions), max_episode_steps=20)
    watched = (number, grid, inner, inner["row"], result, result[0])
    before = list(map(sys.getrefcount, watched))
    played.clear()
    assert play(game, [[1, 2], [3, 4]]).steps.sum() == len(played) == 80
    assert list(map(sys.getrefcount, watched)) == before
    gc.collect()
    # Only this list holds them now, and the call that counts.
    holders = Counter(map(id, played))
    assert {sys.getrefcount(each) - holders[id(each)] for each in played} == {2}


@pytest.mark.parametrize(
    "name", ["CartPole-v1", "Taxi-v4", "breakable-bottles-v0", "four-room-v0", "Pendulum-v1"]
)
def test_whole_trials_go_as_they_do_a_step_at_a_time(name):
    game, chance = load_game(f"gym:{name}", {"max_episode_steps": 40}), np.random.default_rng(0)
    blueprint = Blueprint(game.interface, 3, [None])
    brains = [blueprint.brain(chance.normal(size=len(blueprint))) for _ in range(6)]
    # With links missing or out of order, only some of a neuron's can skip the inputs that are 0.
    brains += [replace(b, links=b.links[chance.random(len(b.links)) < 0.9]) for b in brains]
    brains += [replace(b, links=chance.permutation(b.links)) for b in brains[:3]]
    seeds = chance.integers(1000, size=(len(brains), 2))
    batch = replace(random_batch(game, seeds), lineups=[(brain,) for brain in brains])
    with open_backend(game, 1) as backend:
        whole, stepped = backend.play([batch, replace(batch, traced=True)])
    for field in ("scores", "steps", "usage"):
        np.testing.assert_array_equal(getattr(whole, field), getattr(stepped, field))


def test_a_failed_trial_gives_the_global_generators_back():
    class Failing(GlobalDice):
        def reward(self, action):
            return super().reward(action) / (self.seed != 777)

    game, before = from_gymnasium(Failing), random.getstate()
    with open_backend(game, 1) as backend:
        with pytest.raises(GameError, match="ZeroDivisionError"):
            backend.play([random_batch(game, [[1, 777]])])
        assert random.getstate() == before
