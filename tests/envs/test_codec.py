import array
import pickle
import random
from collections import OrderedDict, namedtuple

import numpy as np
import pytest
from gymnasium.spaces import Box, Dict, Discrete, MultiDiscrete, Tuple
from outside import GlobalDice, Relay, Sampler, play, random_batch

from modewright.backends.backend import open_backend
from modewright.core.errors import GameError
from modewright.envs import from_gymnasium, from_pettingzoo
from modewright.envs.codec import observation_decoder

ROW = [3, 0, 100]


def pickled(value):
    """An array then has a dtype that equals NumPy's own, but is another object."""
    return pickle.loads(pickle.dumps(value))


def sensed(space, observation, rows=3):
    sensors = np.zeros((rows, 2), np.float32)
    observation_decoder(space, sensors[:, 1])(observation)
    assert not sensors[:, 0].any()
    return sensors[:, 1].tolist()


@pytest.mark.parametrize(
    "form",
    [
        *(np.array(ROW, kind) for kind in [*"bBhHiIlLqQefdgO", ">f4", ">i8"]),
        *(pickled(np.array(ROW, kind)) for kind in "efdqB"),
        np.array(ROW, np.dtype(float, metadata={"unit": "m"})),
        np.float64(ROW).view(np.recarray),
        memoryview(array.array("d", ROW)),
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
)
def test_numbers_read_the_same_in_any_container(form):
    assert sensed(Box(0, 100, (3,)), form) == ROW


@pytest.mark.parametrize(
    "form", [2, 2.0, np.int8(2), np.float16(2), np.array(2), np.array([2]), pickled(np.array(2.0))]
)
def test_one_number_reads_the_same_in_any_form(form):
    assert sensed(Discrete(3), form) == [0, 0, 1]
    assert sensed(Box(0, 9, ()), form, 1) == [2]


def test_booleans_read_as_0_and_1():
    assert sensed(Box(0, 1, (3,), bool), np.array([True, False, True])) == [1, 0, 1]
    assert sensed(Discrete(2), np.True_, 2) == sensed(Discrete(2), True, 2) == [0, 1]


@pytest.mark.parametrize("form", [pickled, lambda array: array.astype(">f2")[::-1][::-1]])
def test_both_libraries_get_what_a_reused_buffer_held_at_each_step(form):
    buffer = form(np.zeros(1))

    class Single(Sampler):
        def observe(self):
            buffer[0] = self.clock
            return buffer

        def reward(self, action):
            return form(np.array([2048.0 if self.clock == 1 else 1.0]))

    class Team(Relay):
        def step(self, actions):
            observations, _, *rest = super().step(actions)
            buffer[0], reward = self.clock, Single.reward(self, None)
            return dict.fromkeys(observations, buffer), dict.fromkeys(actions, reward), *rest

    single = from_gymnasium(lambda: Single(Box(0, 9, (1,))))
    for game in (single, from_pettingzoo(Team, shifts=[[0, 5]])):
        outcome = play(game, traced=True)
        assert outcome.traces[0].sensors[:, 1, 0].tolist() == [0, 1, 2, 3, 4]
        # In 16 bits, 2048 + 1 is 2048.
        assert outcome.scores.item() == 2052


@pytest.mark.parametrize(("kind", "value"), [("i1", -128), ("u1", 255), ("i4", -5), ("i8", 2**40)])
def test_whole_numbers_keep_their_sign_and_size(kind, value):
    assert sensed(Box(-np.inf, np.inf, (1,)), np.array([value], kind), 1) == [value]


def test_a_grid_is_read_by_rows_whatever_its_order_in_memory():
    grid = np.asfortranarray(np.arange(6).reshape(2, 3))
    space = Dict(a=Tuple([Discrete(1), Box(0, 9, (2, 3))]))
    assert sensed(space, OrderedDict(a=[0, grid]), 7) == [1, *range(6)]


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
        (Discrete(3), 10**400, "outside its space"),
        (Discrete(3), 1.5, "outside its space: 1.5"),
        (Box(0, 1, (1,)), np.array([1j]), "should be numbers"),
        (Dict(a=MultiDiscrete([2, 2])), {"a": [0, 2]}, r"observation\['a'\] is outside"),
        (Dict(a=Discrete(2)), {"b": 0}, r"observation\['a'\] is missing from {'b': 0}"),
    ],
    ids=lambda value: repr(value)[:30],
)
@pytest.mark.filterwarnings("ignore:overflow")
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
        (lambda result: None, "step should return.*got None"),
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


@pytest.mark.parametrize(
    "space",
    [Box(0, 1, (2,)), Discrete(2), Dict(a=Discrete(2), b=Discrete(2)), Tuple([Discrete(2)] * 2)],
    ids=repr,
)
@pytest.mark.parametrize("bad_seed", [0, 777])
def test_a_reset_that_returns_a_bare_observation_is_refused(space, bad_seed):
    class Bare(Sampler):
        def reset(self, seed=None, options=None):
            result = super().reset(seed=seed)
            return result[0] if seed == bad_seed else result

    with pytest.raises(GameError, match="reset should return observation and info; got"):
        play(from_gymnasium(lambda: Bare(space)), [[777]])


def test_a_team_whose_reset_returns_bare_observations_is_refused():
    class Bare(Relay):
        def reset(self, seed=None, options=None):
            return super().reset()[0]

    with pytest.raises(GameError, match="reset should return observation and info; got"):
        from_pettingzoo(Bare, shifts=[[0, 2]] * 2)


def test_a_failed_trial_gives_the_global_generators_back():
    class Failing(GlobalDice):
        def reward(self, action):
            return super().reward(action) / (self.seed != 777)

    game, before = from_gymnasium(Failing), random.getstate()
    with open_backend(game, 1) as backend:
        with pytest.raises(GameError, match="ZeroDivisionError"):
            backend.play([random_batch(game, [[1, 777]])])
        assert random.getstate() == before
