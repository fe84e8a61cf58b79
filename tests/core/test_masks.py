"""A game's masks, in both loops, the checker, `parallel_env` and `Npc`."""

from dataclasses import replace

import numpy as np
import pytest

import modewright
from modewright import contract as mw
from modewright.backends.backend import open_backend
from modewright.backends.batch import RANDOM, Batch
from modewright.brain import Brain, Mode
from modewright.brain.file import from_data, to_data
from modewright.brain.network import LINK
from modewright.core.errors import ModewrightError


def start(state, rules):
    pass


def sense(state, rules, sensors):
    for npc in range(2):
        sensors.noise[npc] = mw.random(state)
        shut = mw.random_below(state, 3)
        for door in range(3):
            state.allowed.door[door, npc] = door != shut and state.clock != rules.dead_end


def step(state, rules, actions):
    for npc in range(2):
        door = actions.door[npc]
        state.illegal[npc] += not state.allowed.door[door, npc]
        state.points[npc] += door + actions.lean[npc] * actions.hand[npc]
    state.done = state.clock >= 60


def score(state, rules, scores):
    for npc in range(2):
        scores.points[npc], scores.illegal[npc] = state.points[npc], state.illegal[npc]


DOORS = mw.Game(
    name="doors",
    sensors=["noise"],
    actions=[
        mw.Continuous("lean"),
        mw.Discrete("door", "abc", masked=True),
        mw.Discrete("hand", ["down", "up"]),
    ],
    objectives=[mw.Maximise("points"), mw.Record("illegal")],
    state={"points": (float, mw.TEAM), "illegal": (int, mw.TEAM)},
    rules={"dead_end": -1},
    team=2,
    start=start,
    sense=sense,
    step=step,
    score=score,
)
PLAIN = replace(DOORS, compiled=False)
# It likes the last door best, and then the first.
LINKS = np.array([(0, 1, -0.2), (0, 2, -0.3), (0, 3, -0.1), (1, 0, 1.0)], LINK)
BRAIN = Brain(DOORS.interface, 6, LINKS, (Mode(tuple(range(6)), name="calm"),))


def play(game, seeds):
    with open_backend(game, 1) as backend:
        return backend.play([Batch([(BRAIN,), RANDOM], 0, np.array([seeds, seeds]))])[0].scores


def test_both_loops_trace_what_was_allowed():
    traces = []
    for game in (DOORS, PLAIN):
        with open_backend(game, 1) as backend:
            batch = Batch([(BRAIN,), RANDOM], 0, np.arange(4).reshape(2, 2), traced=True)
            traces.append(backend.play([batch])[0].traces)
    assert not traces[0][0].allowed.all()
    np.testing.assert_equal(*traces)


def test_both_loops_take_the_best_allowed_choice_or_a_uniform_one():
    scores = play(DOORS, range(12))
    assert np.allclose(scores, play(PLAIN, range(12)), rtol=0, atol=1e-9)
    assert not scores[:, :, 1].any()
    assert scores[:, :, 0].mean(axis=(1, 2)) == pytest.approx([60 * 4 / 3, 60], abs=4)


@pytest.mark.parametrize("game", [DOORS, PLAIN])
def test_a_step_with_nothing_allowed_is_the_games_fault(game):
    message = r"(?s)at step 9 .* seed 5.*state.allowed.door\[door.*leaves NPC \d no choice"
    with pytest.raises(ModewrightError, match=message):
        play(game.with_rules({"dead_end": 9}), [5])


def test_the_checker_takes_only_allowed_choices():
    def strict_step(state, rules, actions):
        step(state, rules, actions)
        assert not state.illegal[0] + state.illegal[1]

    modewright.check(replace(PLAIN, step=strict_step))


def test_other_learners_get_the_mask_and_must_keep_to_it():
    env = modewright.parallel_env(PLAIN)
    _, infos = env.reset(seed=1)
    for _ in range(20):
        actions = {a: env.action_space(a).sample(infos[a]["action_mask"]) for a in env.agents}
        *_, infos = env.step(actions)
    shut = {a: actions[a] | {"door": infos[a]["action_mask"]["door"].argmin()} for a in env.agents}
    with pytest.raises(ModewrightError, match="npc_0's choice of 'door' is not allowed"):
        env.step(shut)


def test_an_npc_takes_a_mask_and_names_its_mode():
    data = to_data(BRAIN)
    assert (data["format"], data["masked"]) == (2, ["door"])
    npc = modewright.Npc(from_data(data))
    masks = [{"door": [1, 1, 0]}, {"door": [False, True, False]}, None]
    assert [npc.step({"noise": 0}, allowed=mask)["door"] for mask in masks] == [0, 1, 2]
    assert npc.mode == "calm"
    for flags in ([0, 0, 0], [1, 1], ["a", "b", "c"]):
        with pytest.raises(ModewrightError, match="a flag for each of its 3 choices"):
            npc.step({"noise": 0}, allowed={"door": flags})
    with pytest.raises(ModewrightError, match="needs a flag"):
        npc.step({"noise": 0}, allowed={"door": [0, -np.inf, 0]})
    with pytest.raises(ModewrightError, match=r"a table of flags by action, among \['door', "):
        npc.step({"noise": 0}, allowed=np.ones(3))
