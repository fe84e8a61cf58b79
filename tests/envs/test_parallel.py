import os
from dataclasses import replace
from functools import partial
from importlib import import_module

import numpy as np
import pytest
from outside import Relay, Sampler
from pettingzoo.test import parallel_api_test, parallel_seed_test

from modewright.backends.catalogue import load_game, parallel_env
from modewright.contract import Continuous, Discrete, Game, Maximise, Minimise, Record, random
from modewright.contract.world import open_world
from modewright.core.errors import ModewrightError
from modewright.envs import from_gymnasium, from_pettingzoo
from modewright.games import BUILT_IN

PUSH, GEAR, HORN = (
    Continuous("push", low=0, high=2),
    Discrete("gear", "abc"),
    Discrete("horn", "ny"),
)


def start(state, rules):
    state.x = random(state)


def sense(state, rules, sensors):
    sensors.x[:] = state.x


def step(state, rules, actions):
    state.x += sum(getattr(actions, name, [0])[0] for name in ("push", "gear", "horn"))
    state.alive[1] = state.clock != 2
    state.done = state.clock == 4


def score(state, rules, scores):
    scores.x[:], scores.time[:], scores.note[:] = state.x, state.clock, 7


def cart(*actions):
    """Its second NPC is dead for one step."""
    return Game(
        name="cart",
        team=2,
        sensors=["x"],
        actions=actions,
        objectives=[Maximise("x"), Minimise("time"), Record("note")],
        state={"x": float},
        start=start,
        sense=sense,
        step=step,
        score=score,
        compiled=False,
    )


CASES = {
    **{f"{name}.{task}": (name, task) for name, game in BUILT_IN.items() for task in game.tasks},
    "one discrete": (cart(GEAR), None),
    "discrete": (cart(GEAR, HORN), None),
    "both kinds": (cart(PUSH, GEAR), None),
}


@pytest.fixture(params=CASES)
def make(request):
    return partial(parallel_env, *CASES[request.param])


@pytest.mark.filterwarnings("error::UserWarning")
def test_pettingzoo_accepts_it(make):
    parallel_api_test(make(), num_cycles=1000)
    parallel_seed_test(make)


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_momaland_accepts_it(make):
    need = import_module if os.environ.get("CI") else pytest.importorskip
    api_test = need("momaland.test.api_test").api_test
    api_test(need("momaland.utils.conversions").mo_parallel_to_aec(make()), num_cycles=100)


def test_rewards_add_up_to_the_objectives_with_more_being_better():
    env = parallel_env(cart(PUSH, GEAR))
    observations, _ = env.reset(seed=3)
    first, total, alive = observations["npc_0"][1], 0, []
    while env.agents:
        actions = {agent: {"gear": 2, "push": 9.0} for agent in env.agents}
        observations, rewards, _, _, infos = env.step(actions)
        total += rewards["npc_1"]
        alive.append((infos["npc_1"]["alive"], observations["npc_1"].any()))
    assert env.objective_names == ["x", "time"]
    np.testing.assert_allclose(total, [first + 4 * (2 + 2), -4])
    assert alive == [(True, True), (False, False), (True, True), (True, True)]
    with pytest.raises(ModewrightError, match="reset"):
        env.step({})


def ending_of(env):
    """The steps of a trial, and which flags were ever set."""
    env.reset(seed=1)
    steps, flags = 0, []
    while env.agents:
        for agent in env.agents:
            env.action_space(agent).seed(steps)
        *_, terminated, truncated, _ = env.step(
            {a: env.action_space(a).sample() for a in env.agents}
        )
        flags += ["terminated"] * all(terminated.values()) + ["truncated"] * all(truncated.values())
        steps += 1
    return steps, *flags


@pytest.mark.parametrize(
    ("is_done", "ending"),
    [
        (lambda state: state.clock == 4, (4, "truncated")),
        (lambda state: state.clock >= 1, (1, "truncated")),
        (lambda state: state.clock * 0.5 > 2 or state.x > 9, (5, "truncated")),
        (lambda state: state.clock >= 9 or state.x > 3, (3, "terminated")),
        (lambda state: state.x > 3 and state.clock % 2 == 0, (4, "terminated")),
        (lambda state: True, (1, "terminated")),
        (lambda state: [state.x > 3][int(state.x) - state.clock], (3, "terminated")),
    ],
)
def test_a_games_clock_truncates_a_trial_and_all_else_terminates_it(is_done, ending):
    def step(state, rules, actions):
        state.x += 1
        state.done = is_done(state)

    assert ending_of(parallel_env(replace(cart(GEAR), step=step))) == ending


@pytest.mark.parametrize("name", BUILT_IN)
def test_a_built_in_games_step_limit_truncates(name):
    assert ending_of(parallel_env(name, rules={"steps": 3})) == (3, "truncated")


def test_a_built_in_team_that_dies_is_terminated():
    steps, flag = ending_of(parallel_env("battle", rules={"steps": 50_000}))
    assert (steps < 50_000, flag) == (True, "terminated")


def test_an_environments_own_ending_is_passed_on():
    for ending in ("terminated", "truncated"):
        assert ending_of(parallel_env(from_gymnasium(Sampler, ending=ending))) == (5, ending)
    for limit, ending in ((3, "truncated"), (4, "terminated")):
        game = from_pettingzoo(Relay, shifts=[[0, 4]], max_episode_steps=limit)
        assert ending_of(parallel_env(game)) == (limit, ending)


@pytest.mark.parametrize("action", [3, -1, np.nan])
def test_an_action_outside_its_space_never_reaches_the_game(action):
    env = parallel_env(cart(GEAR))
    env.reset()
    with pytest.raises(ModewrightError, match="outside its space"):
        env.step(dict.fromkeys(env.agents, action))


def test_a_trial_is_the_same_through_pettingzoo_and_back():
    game = load_game("battle")
    outside = from_pettingzoo(lambda: parallel_env(game))
    world, twin = open_world(outside), open_world(game)
    twin.start(0, 5)
    world.start(0, 5)
    choices = np.random.default_rng(0)
    while not twin.done:
        np.testing.assert_array_equal(world.sensors[1:, twin.alive], twin.sensors[:, twin.alive])
        world.actions[:] = twin.actions[:] = choices.uniform(-1, 1, twin.actions.shape)
        world.step()
        twin.step()
    board = game.scoreboard
    columns = board.objectives_of(0)
    gains = twin.scores()[board.column_fields[columns]] * board.signs[columns, np.newaxis]
    assert world.done
    assert gains.any()
    np.testing.assert_allclose(world.scores(), gains, rtol=1e-5)
