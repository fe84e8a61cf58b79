from contextlib import closing

import numpy as np
import pytest
from gymnasium import spaces
from gymnasium.spaces import Box, Dict, Discrete, MultiBinary, MultiDiscrete, Tuple
from outside import Sampler, play, random_brain

from modewright.backends.stepwise import controller_for, steps_of
from modewright.brain.file import load_brain, save_brain
from modewright.core.errors import GameError, ModewrightError
from modewright.envs import from_gymnasium

SPACES = [
    Box(-2, 3, (3,)),
    Box(0.1, 0.7, (2, 20)),
    Box(-0.3, 1e5 / 3, (), np.float64),
    Box(-3, 4, (2,), np.int32),
    Box(0, np.inf, (2,)),
    Box(-np.inf, -5, (1,)),
    Discrete(3, start=-1),
    MultiDiscrete([[2, 3], [4, 2]], start=[[1, 0], [-2, 5]]),
    MultiBinary([2, 2]),
    Dict(b=Discrete(2), a=Tuple([Box(0, 1, (2,)), Dict(c=MultiBinary(3))])),
]


@pytest.mark.parametrize("space", SPACES, ids=repr)
def test_each_sensor_is_what_its_description_says(space):
    env = Sampler(observations=space)
    game = from_gymnasium(lambda: env)
    assert len(game.sensors) == spaces.flatdim(space)
    world = game.open()
    for _ in steps_of(world, controller_for(world, (random_brain(game),)), 0, 5):
        meanings = [sensor.about.replace(", else", " else") for sensor in game.sensors]
        expected = [eval(text, {"observation": env.shown}) for text in meanings]
        np.testing.assert_array_equal(world.sensors[1:, 0], np.float32(expected))


@pytest.mark.parametrize("space", SPACES, ids=repr)
@pytest.mark.parametrize("gain", [1, 1e6, -1e6])
def test_actions_are_in_their_space_and_in_their_place(space, gain):
    env = Sampler(actions=space)
    game = from_gymnasium(lambda: env)
    world = game.open()
    controller = controller_for(world, (random_brain(game, gain=gain),))
    assert len(list(steps_of(world, controller, 0, 1))) == 5
    for action, value in zip(game.actions, world.actions[:, 0]):
        code, _, rounded = action.about.partition(", ")
        meant = int(action.choices[int(value)]) if hasattr(action, "choices") else value
        assert eval(code, {"action": env.action}) == (round(meant) if rounded else meant)


UNSIZED = [
    spaces.Text(5),
    spaces.Graph(Discrete(2), None),
    spaces.Sequence(Discrete(2)),
    spaces.OneOf([Discrete(2), Box(0, 1, (2,))]),
]


@pytest.mark.parametrize("space", UNSIZED, ids=repr)
def test_a_part_of_an_observation_with_no_fixed_size_is_left_out_by_name(space, caplog):
    env = Sampler(Tuple([space, Dict(odd=space, x=Box(0, 1, (1,)))]))
    game = from_gymnasium(lambda: env)
    assert game.interface.sensor_names == ["bias", "obs_1_x_0"]
    for place in ("[0]", "[1]['odd']"):
        assert f"left out: observation{place} is a {type(space).__name__} space" in caplog.text
    with closing(game.open()) as world:
        world.start(0, 1)
        assert world.sensors[1, 0] == env.shown[1]["x"][0]


@pytest.mark.parametrize("side", ["observations", "actions"])
@pytest.mark.parametrize("space", UNSIZED, ids=repr)
def test_an_action_or_a_whole_observation_with_no_fixed_size_is_refused(side, space):
    with pytest.raises(ModewrightError, match=rf"\['odd'\] is a {type(space).__name__} space"):
        from_gymnasium(lambda: Sampler(**{side: Dict(odd=space)}))


def test_parts_whose_names_would_be_the_same_are_named():
    space = Dict(goal=Box(0, 1, (2,)), goal_1=Box(0, 1, ()))
    with pytest.raises(ModewrightError, match=r"\['goal'\]\[1\], and observation\['goal_1'\]"):
        from_gymnasium(lambda: Sampler(space))


def test_pixels_and_huge_spaces_are_refused():
    with pytest.raises(ModewrightError, match="Pixels are out of scope"):
        from_gymnasium(lambda: Sampler(Box(0, 255, (32, 32, 3), np.uint8)))
    with pytest.raises(ModewrightError, match="too many sensors"):
        from_gymnasium(lambda: Sampler(Discrete(10**12)))


def test_a_saved_brain_acts_the_same_when_a_dict_changes_its_order(tmp_path):
    class Fixed(Sampler):
        def observe(self):
            return {"x": np.float32([self.clock / 5]), "y": self.clock % 3}

        def reward(self, action):
            return float(action[0])

    parts, totals = [("x", Box(0, 1, (1,))), ("y", Discrete(3))], []
    games = [
        from_gymnasium(lambda order=order: Fixed(Dict(order), Box(-1, 1, (1,))))
        for order in (parts, parts[::-1])
    ]
    assert games[0].interface.sensor_names != games[1].interface.sensor_names
    save_brain(random_brain(games[0]), tmp_path / "brain.json")
    for game in games:
        with closing(game.open()) as world:
            brain = load_brain(tmp_path / "brain.json").fitted_to(game.interface)
            list(steps_of(world, controller_for(world, (brain,)), 0, 1))
            totals.append(world.scores().item())
    assert totals[0] == totals[1] != 0


@pytest.mark.parametrize("bound", [np.inf, 3e38, 1e9])
@pytest.mark.parametrize(("centre", "size"), [(0, 1), (0, 1e-7), (5e6, 1e6), (-1000, 0.5)])
def test_observations_of_any_scale_reach_the_brain_near_unit_size(bound, centre, size):
    class Scaled(Sampler):
        def observe(self):
            return centre + size * self.np_random.normal(size=1)

    space = Box(-bound, bound, (1,), np.float64)
    for actions, least, most in ((Box(-1, 1, (1,)), 0.2, 0.6), (Discrete(2), 0.8, 1.25)):
        [sensor] = from_gymnasium(lambda actions=actions: Scaled(space, actions)).sensors
        assert abs(centre - sensor.offset) * sensor.scale < 0.2
        assert abs(centre - sensor.offset) < 0.3 * size
        assert least < size * sensor.scale < most


def test_a_number_that_seldom_moves_is_not_magnified_without_limit():
    class Rare(Sampler):
        def observe(self):
            return [float(self.seed == 1 and self.clock == 2)]

    [sensor] = from_gymnasium(lambda: Rare(Box(0, 1, (1,)))).sensors
    assert (1 - sensor.offset) * sensor.scale == pytest.approx(5, abs=0.05)


def test_tight_bounds_give_the_scale_for_continuous_actions():
    [sensor] = from_gymnasium(lambda: Sampler(Box(100, 300, (1,)), Box(-1, 1, (1,)))).sensors
    assert (sensor.offset, sensor.scale) == (200, 0.01)


@pytest.mark.parametrize("size", [2, 100])
def test_an_observation_that_is_not_finite_names_the_trial(size):
    class Broken(Sampler):
        def observe(self):
            return np.full(size, np.nan if self.seed == 777 else 0)

    with pytest.raises(GameError, match=r"(?s)seed 777.*not finite"):
        play(from_gymnasium(lambda: Broken(Box(-1, 1, (size,)))), [[1, 777]])
