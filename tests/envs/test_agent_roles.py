"""PettingZoo's agents as roles and sides, and environments that are played in turns."""

import json
import re

import numpy as np
import pytest

pytest.importorskip("pettingzoo")

from gymnasium.spaces import Box, Discrete
from pettingzoo import AECEnv, ParallelEnv

import modewright
from modewright import ModewrightError, from_pettingzoo
from modewright.backends.backend import open_backend
from modewright.backends.batch import RANDOM, Batch
from modewright.backends.fresh import lineup_for
from modewright.brain.file import from_data


class Bids(ParallelEnv):
    """One step. `pay` turns the agents' bids into their rewards."""

    def __init__(self, agents, pay, wide=()):
        self.possible_agents, self._pay, self._wide = agents, pay, wide

    def observation_space(self, agent):
        return Discrete(2)

    def action_space(self, agent):
        return Discrete(9 if agent in self._wide else 5)

    def reset(self, seed=None, options=None):
        self.agents = list(self.possible_agents)
        return dict.fromkeys(self.agents, 0), {}

    def step(self, actions):
        agents, self.agents = self.agents, []
        rewards = dict(zip(agents, self._pay(np.array([actions[a] for a in agents], float))))
        return dict.fromkeys(agents, 0), rewards, dict.fromkeys(agents, True), {}, {}


def together(bids):
    return [bids.sum()] * len(bids)


def odds_against_evens(bids):
    return (bids[::2].sum() - bids[1::2].sum()) * np.resize([1, -1], len(bids))


def all_against_all(bids):
    return bids - bids.mean()


def bids(agents, pay, wide=(), **rules):
    return from_pettingzoo(lambda: Bids(agents.split(), pay, wide), **rules)


def groups(game):
    agents = [agent.name for agent in game.mapping.agents[0]]
    return [(role, side, " ".join(agents[npc] for npc in npcs)) for role, side, npcs in game.groups]


def test_like_agents_that_pull_together_still_share_a_brain():
    assert not bids("a_0 a_1 b_0", together).roles
    assert not bids("a_0 a_1", lambda bids: bids - 2).roles


def test_different_spaces_make_roles_unless_those_are_turned_off():
    game = bids("a_0 b_0 a_1", together, wide=["b_0"])
    assert groups(game) == [("a", "a_0", "a_0 a_1"), ("b", "a_0", "b_0")]
    assert not game.with_rules({"roles": False}).roles


def test_opposed_rewards_make_sides():
    assert groups(bids("p_0 p_1 p_2 p_3", odds_against_evens)) == [
        ("p", "p_0", "p_0 p_2"),
        ("p", "p_1", "p_1 p_3"),
    ]
    # These do not cancel.
    game = bids("cat mouse", lambda bids: [bids[0], -3 * bids[0] - bids[1]])
    assert groups(game) == [("cat", "cat", "cat"), ("mouse", "mouse", "mouse")]


def test_rivals_who_each_pay_a_small_cost_are_still_opposed():
    game = bids("p_0 p_1", lambda bids: np.sign(odds_against_evens(bids)) - 0.03 * bids)
    assert groups(game) == [("p", "p_0", "p_0"), ("p", "p_1", "p_1")]


def test_rewards_that_cancel_in_a_team_are_refused_until_the_sides_are_named(tmp_path):
    game = bids("p_0 p_1 p_2", all_against_all)
    with pytest.raises(ModewrightError, match=r"that others gain.*rules\.sides") as refusal:
        modewright.evolve(game, tmp_path, budget=500)
    rules = {"sides": json.loads(re.search(r"\[\[.*\]\]", str(refusal.value))[0])}
    run = modewright.evolve(game, tmp_path, budget=1000, seed=1, workers=1, rules=rules)
    assert modewright.evaluate(run, against="idle", trials=6).champion.scores[
        "reward"
    ] == pytest.approx(8 / 3)


def test_the_user_names_roles():
    game = bids("p_0 p_1 p_2", together, roles={"boss": ["p_1"]}, sides=[["boss"], ["p"]])
    assert groups(game) == [("p", "p_0", "p_0 p_2"), ("boss", "p_1", "p_1")]


@pytest.mark.parametrize(
    ("rules", "message"),
    [
        ({"sides": [["p_0"], ["p_1"]]}, "put p_2 on exactly one side"),
        ({"sides": [["p_0"], ["p_1", "p_2"]]}, "more agents on one side"),
        ({"sides": [["p"], ["q"]]}, "unknown agent or role"),
        ({"sides": ["p_0", "p_1"]}, "a list of agents or roles for each side"),
        ({"roles": {"boss": ["p_7"]}}, "unknown agent"),
        ({"roles": "boss"}, "true, false, or a table"),
    ],
)
def test_faulty_roles_and_sides_are_refused(rules, message):
    with pytest.raises(ModewrightError, match=message):
        bids("p_0 p_1 p_2", together, **rules)


class Turns(AECEnv):
    """Three turns each. A move is paid to the mover, by the other."""

    possible_agents = ["p_0", "p_1"]

    def observation_space(self, agent):
        return Box(0, 1, (1,))

    def action_space(self, agent):
        return Box(-1, 1, (1,))

    def observe(self, agent):
        return np.zeros(1, np.float32)

    def reset(self, seed=None, options=None):
        self.agents, self.agent_selection, self.moves = list(self.possible_agents), "p_0", []
        self.rewards, self._cumulative_rewards = (dict.fromkeys(self.agents, 0.0) for _ in range(2))
        self.terminations, self.truncations = (dict.fromkeys(self.agents, False) for _ in range(2))
        self.infos = {agent: {} for agent in self.agents}

    def step(self, action):
        if self.terminations[mover := self.agent_selection]:
            self._was_dead_step(action)
            return
        self.moves.append(float(action[0]))
        self.agent_selection = self.possible_agents[len(self.moves) % 2]
        self.rewards = {mover: self.moves[-1], self.agent_selection: -self.moves[-1]}
        self.terminations = dict.fromkeys(self.agents, len(self.moves) == 6)


def test_a_brain_steps_only_on_its_turns_and_remembers_between_them():
    game = from_pettingzoo(Turns)
    links = [["bias", "sum", 0.1], ["sum", "sum", 1.0]]
    modes = [{"actions": {"action_0": "sum"}}]
    counter, idle = (
        from_data({"sensors": ["bias"], "neurons": ["sum"], "links": each, "modes": modes})
        for each in (links, [])
    )
    npc = modewright.Npc(counter)
    expected = sum(npc.step({})["action_0"] for _ in range(3))
    [counter, _], [idle, _] = lineup_for(counter, game), lineup_for(idle, game)
    with open_backend(game, 1) as backend:
        [outcome] = backend.play(
            [Batch([(counter, idle), (idle, counter)], 0, np.zeros((2, 2), int))]
        )
    assert outcome.scores[:, :, 0, 0].ravel() == pytest.approx(np.repeat([expected, -expected], 2))
    assert expected > 0.5 and (outcome.steps == 6).all()


def test_rewards_that_only_last_shows_are_refused():
    class Clears(Turns):
        def step(self, action):
            super().step(action)
            self._accumulate_rewards()
            self._clear_rewards()

    with pytest.raises(ModewrightError, match="a reward that `rewards` has not held"):
        from_pettingzoo(Clears)


def test_connect_four_is_one_masked_role_on_two_sides():
    pytest.importorskip("pygame")
    game = modewright.load_game("pettingzoo:connect_four_v3")
    assert groups(game) == [("player", "player_0", "player_0"), ("player", "player_1", "player_1")]
    assert game.settings["budget"] == 100_000
    with open_backend(game, 1) as backend:
        [outcome] = backend.play([Batch([RANDOM], 0, np.arange(40)[None])])
    # An illegal move would cost the mover 1, and gain the other nothing.
    assert outcome.scores.any() and not outcome.scores.sum(axis=-1).any()
