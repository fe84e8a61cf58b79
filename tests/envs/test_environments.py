import logging
import pickle
import random
import time
from contextlib import closing
from functools import partial

import gymnasium
import mo_gymnasium
import numpy as np
import pytest
from gymnasium.spaces import Box, Dict, Discrete, Text, Tuple
from gymnasium.utils import seeding
from outside import Faulty, GlobalDice, Leaky, Relay, Sampler, play, random_brain

from modewright import evolve
from modewright.backends.catalogue import load_game
from modewright.backends.stepwise import controller_for, steps_of
from modewright.core.errors import GameError, ModewrightError
from modewright.envs import from_gymnasium, from_pettingzoo


@pytest.mark.parametrize("name", ["CartPole-v1", "Blackjack-v1", "breakable-bottles-v0"])
def test_scores_are_the_environments_own_summed_rewards(name):
    game, env = load_game(f"gym:{name}"), mo_gymnasium.make(name)
    world, total, over = game.open(), 0, False
    env.reset(seed=12)
    for _ in steps_of(world, controller_for(world, (random_brain(game),)), 0, 12):
        assert not over
        _, reward, terminated, truncated, _ = env.step(int(world.actions[0, 0]))
        total, over = total + np.float64(reward), terminated or truncated
    assert over
    np.testing.assert_allclose(world.scores()[:, 0], total)


@pytest.mark.parametrize("ending", ["terminated", "truncated"])
def test_either_flag_ends_a_trial(ending):
    assert play(from_gymnasium(Sampler, steps=7, ending=ending)).scores.item() == 7


def test_an_environment_that_never_ends_is_capped(caplog):
    game = from_gymnasium({"endless": partial(Sampler, Discrete(2), ending="never")})
    assert "rules.max_episode_steps" in caplog.text
    assert play(game).steps.item() == 1000
    assert play(game.with_rules({"max_episode_steps": 30})).steps.item() == 30


@pytest.mark.parametrize("rules", [{}, {"max_episode_steps": 1000}])
def test_a_cap_that_only_the_champion_reaches_is_named(rules, tmp_path, caplog):
    class Tightrope(Sampler):
        def step(self, action):
            return np.zeros(2, np.float32), 1.0, action == 1, False, {}

    game = from_gymnasium({f"rope_{len(rules)}": Tightrope}, **rules)
    assert "rules.max_episode_steps" not in caplog.text
    few = {"population": 2, "pick_trials": 1, "report_trials": 2}
    run = evolve(game, tmp_path, generations=2, workers=1, seed=1, **few)
    assert run.summary()["scores"]["reward"] == 1000
    assert ("rules.max_episode_steps" in caplog.text) == (not rules)


def test_a_reward_array_may_be_reused():
    class Thrifty(Sampler):
        buffer = np.zeros(2)

        def reward(self, action):
            self.buffer[:] = self.clock, -1
            return self.buffer

    assert play(from_gymnasium(Thrifty)).scores.ravel().tolist() == [15, -5]


@pytest.mark.parametrize("kind", [list, np.array])
def test_a_teams_reward_may_be_reused(kind):
    shared = kind([0.0, 0.0])

    class Thrifty(Relay):
        def step(self, actions):
            observations, rewards, *rest = super().step(actions)
            shared[0] = self.clock
            return observations, dict.fromkeys(rewards, shared), *rest

    assert play(from_pettingzoo(lambda: Thrifty([(0, 4)]))).scores.ravel().tolist() == [10, 0]


def test_an_environment_that_cannot_be_closed_still_plays(caplog):
    class Stuck(Sampler):
        def close(self):
            raise OSError("jammed")

    assert play(from_gymnasium(Stuck)).scores == 5
    assert caplog.text.count("OSError: jammed") == 1


def test_rules_are_the_constructors_arguments_and_rebuild_the_game():
    rules = {"desc": ["SF", "FG"], "is_slippery": False}
    game = load_game("gym:FrozenLake-v1").with_rules(rules)
    assert (len(game.sensors), game.source, game.rule_values) == (4, "gym:FrozenLake-v1", rules)
    again = load_game(game.source, game.rule_values)
    assert (again.interface, again.settings) == (game.interface, game.settings)
    assert game.with_rules(rules) is game


def test_only_a_deterministic_environment_defaults_to_one_trial():
    assert load_game("gym:deep-sea-treasure-concave-v0").settings["trials"] == 1
    assert "trials" not in load_game("gym:CartPole-v1").settings


@pytest.mark.parametrize(
    ("source", "rules", "message"),
    [
        ("gym:CartPol-v1", {}, "Did you mean 'CartPole-v1'"),
        ("gym:", {}, "name an environment"),
        ("gym:CartPole-v1,CartPole-v1", {}, "more than one task"),
        ("gym:FrozenLake-v1", {"slippery": False}, "Did you mean 'is_slippery'"),
        ("gym:FrozenLake-v1", {"map_name": "5x5"}, r"(?s)frozen_lake.py.*KeyError: '5x5'"),
        ("gym:CartPole-v1", {"max_episode_steps": 0}, "whole number from 1"),
        ("gym:CartPole-v1", {"render_mode": None}, "TOML"),
        ("gym:no_such_module:Env", {}, "No module named 'no_such_module'"),
        ("pettingzoo:mpe2.simple_v99", {}, "Did you mean 'mpe2.simple_v"),
        ("pettingzoo:../mine:Env", {}, "not a module's name"),
        ("gym:../mine.py", {}, "mine.py"),
        ("pettingzoo:classic/rsp-v2", {}, "Did you mean 'classic/rps-v2'"),
        ("pettingzoo:json", {}, "defines no ParallelEnv or AECEnv"),
        ("pettingzoo:outside:Sampler", {}, "should give a PettingZoo ParallelEnv"),
        ("CartPole-v1", {}, "gym:ID"),
    ],
)
def test_mistakes_are_explained(source, rules, message):
    with pytest.raises(ModewrightError, match=message):
        load_game(source, rules)


def test_an_instance_is_refused_for_a_factory():
    with pytest.raises(ModewrightError, match="a function that makes"):
        from_gymnasium(gymnasium.make("CartPole-v1"))


def test_several_environments_are_the_tasks_of_one_game():
    game = load_game("gym:CartPole-v1,deep-sea-treasure-v0")
    assert game.scoreboard.names == [
        "CartPole-v1.reward",
        "deep-sea-treasure-v0.reward_0",
        "deep-sea-treasure-v0.reward_1",
    ]
    offsets = np.float32([sensor.offset for sensor in game.interface.sensors])
    with closing(game.open()) as world:
        for task, other_rows in [(0, slice(5, 7)), (1, slice(1, 5)), (0, slice(5, 7))]:
            steps = len(
                list(steps_of(world, controller_for(world, (random_brain(game),)), task, 3))
            )
            np.testing.assert_array_equal(world.sensors[other_rows, 0], offsets[other_rows])
            assert world.scores()[2 * task, 0] == (-steps if task else steps)


def test_tasks_with_the_same_spaces_share_their_sensors():
    game = from_gymnasium({"short": partial(Sampler, steps=2), "long": partial(Sampler, steps=9)})
    assert (game.interface.sensor_names, game.source) == (["bias", "obs_0", "obs_1"], "")
    assert [play(game, task=task).scores.item() for task in (0, 1)] == [2, 9]


@pytest.mark.parametrize(
    "shifts",
    [
        [[0, 2], [0, 5], [0, 5]],
        [[0, 5], [0, 5], [0, 2]],
        [[0, 3], [0, 3], [0, 3]],
        [[0, 3], [3, 6], [1, 2]],
    ],
    ids=["first dies", "last dies", "all die", "two join"],
)
def test_agents_that_die_or_join_keep_every_reward(shifts):
    outcome = play(from_pettingzoo(Relay, shifts=shifts), traced=True)
    assert outcome.scores.ravel().tolist() == [end - start + 99 for start, end in shifts]
    assert outcome.traces[0].alive.sum(axis=0).tolist() == [end - start for start, end in shifts]


def test_a_task_with_fewer_agents_keeps_its_mean():
    game = from_pettingzoo({"one": lambda: Relay([[0, 2]]), "two": lambda: Relay([[0, 3]] * 2)})
    assert [play(game, task=task).scores.mean() for task in (0, 1)] == [101, 102]


def test_agents_of_different_kinds_get_their_own_sensors_and_actions():
    class Unlike(Relay):
        def action_space(self, agent):
            return Box(2, 3, (1,)) if agent == "agent_1" else Discrete(2)

        def step(self, actions):
            assert all(self.action_space(a).contains(action) for a, action in actions.items())
            return super().step(actions)

    game = from_pettingzoo(Unlike, shifts=[[0, 2]] * 3)
    assert game.interface.action_names == ["agent_0_action", "agent_1_action_0"]
    assert play(game).scores.mean() == 101


@pytest.mark.parametrize("factory", [GlobalDice, Leaky])
def test_a_trial_depends_on_its_seed_alone_and_leaves_global_generators_alone(factory):
    before = pickle.dumps((random.getstate(), np.random.get_state()))
    [[first, _, again]] = play(from_gymnasium(factory), [[5, 6, 5]]).scores
    assert first == again
    assert pickle.dumps((random.getstate(), np.random.get_state())) == before


class Slippery(gymnasium.Wrapper):
    def step(self, action):
        observation, _, *rest = super().step(action)
        return observation, float(self.draw()), *rest


def slippery(draw):
    """An environment in two wrappers, whose rewards are what `draw(wrapper)` gives."""

    class Inner(Sampler):
        noise = Box(0, 1, ())

        def __init__(self):
            super().__init__(actions=Discrete(1000))
            gusts = Box(0, 1, ()), Box(0, 1, ()), Text(9)
            self.tables = {"wind": Dict(speed=Box(0, 1, ()), gusts=Tuple(gusts))}
            self.level, self.depth = Box(0, 1, ()).sample(), self.noise.sample()

    def make():
        env = Slippery(Inner())
        env.action_space, env.draw = Discrete(1000), lambda: draw(env)
        return gymnasium.wrappers.TimeLimit(env, 4)

    return from_gymnasium(make)


@pytest.mark.parametrize(
    "draw",
    [
        lambda env: env.action_space.sample(),
        lambda env: env.unwrapped.action_space.sample(),
        lambda env: env.unwrapped.noise.sample(),
        lambda env: env.unwrapped.tables["wind"]["speed"].sample(),
        lambda env: np.subtract(*env.unwrapped.tables["wind"].sample()["gusts"][:2]),
        lambda env: sum(env.unwrapped.tables["wind"]["gusts"][2].sample().encode()),
        lambda env: env.unwrapped.tables["wind"].np_random.random(),
        lambda env: Box(0, 1, ()).sample(),
        lambda env: env.unwrapped.seed * (env.unwrapped.level + env.unwrapped.depth),
        lambda env: env.action_space.sample() if env.unwrapped.seed > 100 else 0,
    ],
    ids=[
        "wrapper",
        "inner",
        "class",
        "nested",
        "siblings",
        "text",
        "container",
        "new",
        "constructor",
        "rare",
    ],
)
def test_draws_from_spaces_follow_the_trials_seed(draw, caplog):
    new_generator = seeding.np_random
    first, other, again = play(slippery(draw), [[500, 600, 500]]).scores.flat
    assert first == again == play(slippery(draw), [[500]]).scores != other
    assert "does not play the same" not in caplog.text
    assert seeding.np_random is new_generator


@pytest.mark.parametrize("is_kept", [True, False])
def test_each_agents_space_has_its_own_seeded_draws(is_kept):
    class Noisy(Relay):
        def action_space(self, agent):
            return kept[agent] if is_kept else Discrete(1000)

        def step(self, actions):
            observations, _, *rest = super().step(actions)
            return observations, {a: self.action_space(a).sample() for a in actions}, *rest

    kept = {f"agent_{npc}": Discrete(1000) for npc in range(2)}
    game = from_pettingzoo(Noisy, shifts=[[0, 3]] * 2)
    first, other, again = play(game, [[500, 600, 500]]).scores[0, :, 0].tolist()
    assert first == again != other
    assert first[0] != first[1]


def test_a_team_may_have_no_spaces_until_it_is_reset():
    class Late(Relay):
        def action_space(self, agent):
            return Discrete(2 + 0 * self.clock)

    assert play(from_pettingzoo(Late, shifts=[[0, 2]])).scores == 101


@pytest.mark.parametrize(("rules", "steps"), [({}, 4), ({"max_episode_steps": 8}, 8)])
def test_a_wrapper_can_read_the_step_limit(monkeypatch, rules, steps):
    wrapper = gymnasium.wrappers.TimeAwareObservation.wrapper_spec(normalize_time=True)
    spec = gymnasium.envs.registration.EnvSpec(
        "Timed-v0", partial(Sampler, ending="never"), max_episode_steps=4
    )
    spec.additional_wrappers = (wrapper,)
    monkeypatch.setitem(gymnasium.registry, spec.id, spec)
    [trace] = play(load_game("gym:Timed-v0", rules), traced=True).traces
    assert trace.sensors[:, -1, 0].tolist() == [step / steps for step in range(steps)]


@pytest.mark.parametrize(("steps", "seconds"), [(30, 0.01), (1000, 0.01), (30, 0.05)])
def test_a_deadline_shortens_a_slow_calibration_by_a_rule_that_repeats_it(
    monkeypatch, caplog, steps, seconds
):
    now = 0.0

    class Slow(Sampler):
        def reward(self, action):
            nonlocal now
            now += seconds
            return 1.0

    monkeypatch.setattr(time, "monotonic", lambda: now)
    monkeypatch.setattr("outside.Slow", Slow, raising=False)
    caplog.set_level(logging.INFO, "modewright")
    hurried = load_game("gym:outside:Slow", {"steps": steps}, deadline=5)
    assert now < 1 + 90 * seconds
    assert "rules.calibration_steps=20" in caplog.text
    assert load_game(hurried.source, hurried.rule_values).interface == hurried.interface
    whole = load_game(hurried.source, {"steps": steps})
    assert "steps played" in caplog.text
    patient = load_game(hurried.source, {"steps": steps}, deadline=now + 1e4)
    assert (patient.interface, patient.rule_values) == (whole.interface, {"steps": steps})


@pytest.mark.parametrize("is_renewed", [False, True])
def test_a_box2d_world_that_outlives_a_reset_is_never_used_twice(is_renewed):
    class b2World:
        trials = 0

    class Walker(Sampler):
        def __init__(self):
            super().__init__()
            self.world = b2World()

        def reset(self, **given):
            self.world = b2World() if is_renewed else self.world
            self.world.trials += 1
            return super().reset(**given)

        def reward(self, action):
            return self.world.trials if self.seed == 777 else 1

    game = from_gymnasium(Walker)
    assert game.is_remade != is_renewed
    assert (play(game, [[1, 777]]).scores == 5).all()


def test_an_environment_that_cannot_be_repeated_is_reported(caplog):
    class Wild(Sampler):
        def reward(self, action):
            return np.random.default_rng().random()

    from_gymnasium(Wild)
    assert "Wild does not play the same" in caplog.text


def test_a_score_that_is_not_finite_names_the_trial():
    with pytest.raises(GameError, match=r"(?s)seed 777"):
        play(from_gymnasium(Faulty, fault="nan"), [[1, 777]])


def test_pictures_follow_the_trial_and_change_nothing():
    game = load_game("gym:CartPole-v1")
    with closing(game.open()) as world:
        controller = controller_for(world, (random_brain(game),))
        steps = steps_of(world, controller, 0, 1)
        # Asked too late, it must not show the trial's start instead.
        assert all(world.picture() is None for step, _ in enumerate(steps) if step)
        unseen = world.scores().item()
        frames = [world.picture() for _ in steps_of(world, controller, 0, 1)]
        assert world.scores().item() == unseen == play(game).scores.item()
    assert frames[0].shape == (400, 600, 3)
    assert (frames[0] != frames[-1]).any()


def test_tasks_that_share_pygame_can_each_paint():
    game = load_game("pettingzoo:mpe2.simple_reference_v3,mpe2.simple_v3")
    with closing(game.open()) as world:
        for task in (0, 1, 0):
            world.start(task, 1)
            assert world.picture().std() > 0


def test_a_factory_that_cannot_paint_gives_no_picture():
    world = from_gymnasium(lambda: gymnasium.make("CartPole-v1")).open()
    world.start(0, 1)
    assert world.picture() is None
