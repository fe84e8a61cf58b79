"""Brains and runs in a game that was edited after they were evolved."""

import runpy
from dataclasses import replace

import pytest
from designer_cases import CARRIER, ERRAND, carrier

from modewright import (
    ModewrightError,
    evaluate,
    evolve,
    export,
    load_game,
    pick,
    report,
    resume,
    save_brain,
)
from modewright.brain import Continuous, Discrete, Sensor
from modewright.brain.file import from_data, to_data

GAME = load_game(ERRAND)
SHOP = """
import gymnasium, numpy as np

class Shop(gymnasium.Env):
    observation_space = gymnasium.spaces.Box(0, {stock}, (1,))
    action_space = gymnasium.spaces.Discrete(2)

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self.stock = self.np_random.uniform(0, 10, 1).astype(np.float32)
        return self.stock, {{}}

    def step(self, action):
        return self.stock, {price} * float(action == (self.stock[0] > 5)), True, False, {{}}
"""


def with_paces(*paces):
    """The same game, in which whatever is not `walk` runs."""

    def step(state, rules, actions):
        actions.pace[0] = paces[actions.pace[0]] != "walk"
        GAME.step(state, rules, actions)

    actions = [GAME.actions[0], Discrete("pace", paces)]
    return replace(GAME, step=step, actions=actions, compiled=False)


def scores(target, game):
    return [each.scores for each in evaluate(target, game=game, trials=5, workers=1).brains]


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("errand")
    save_brain(carrier(), folder / "carrier.json")
    return evolve(ERRAND, folder / "run", start_from=folder / "carrier.json", generations=3, seed=1)


@pytest.mark.parametrize("paces", [("run", "walk"), ("walk", "sprint")])
def test_choices_that_were_reordered_or_renamed_keep_their_meaning(run, paces):
    for target in (carrier(), run):
        assert scores(target, with_paces(*paces)) == scores(target, with_paces("walk", "run"))


def test_choices_that_were_both_reordered_and_renamed_are_refused():
    with pytest.raises(ModewrightError, match=r"\(walk, run\) do not match the game's \(sprint, "):
        scores(carrier(), with_paces("sprint", "walk"))


def test_choices_that_a_file_does_not_name_go_by_their_order_whatever_its_neurons_are_called():
    unnamed = from_data(to_data(from_data(CARRIER | {"meanings": {}})))
    [mode, _] = unnamed.fitted_to(with_paces("yes", "no").interface).modes
    assert mode.outputs == unnamed.modes[0].outputs


def test_an_export_follows_the_games_order_of_choices(tmp_path):
    path = export(carrier(), tmp_path / "brain.py", game=with_paces("run", "walk"))
    names = runpy.run_path(path)
    empty_handed = [name == "bias" for name in names["SENSORS"]]
    assert names["Brain"]().step(empty_handed)[1] == names["CHOICE_PACE_RUN"] == 0


def test_a_runs_brains_keep_their_scalings_and_ranges(run):
    sensors = [Sensor(name, scale=-1) for name in GAME.sensors]
    actions = [Continuous("push", low=-3, high=3), GAME.actions[1]]
    assert scores(run, replace(GAME, sensors=sensors, actions=actions)) == scores(run, GAME)


def test_an_edited_environment_is_played_as_it_is_now(tmp_path):
    pytest.importorskip("gymnasium")
    (file := tmp_path / "shop.py").write_text(SHOP.format(stock=10, price=1))
    before = evolve(file, tmp_path / "run", budget=2000, seed=1, workers=1).champion.origin.scores
    file.write_text(SHOP.format(stock=100, price=30))
    assert before["reward"] > 0.8
    assert pick(tmp_path / "run").origin.scores["reward"] == pytest.approx(30 * before["reward"])
    assert pick(tmp_path / "run", ["reward>=20"]).origin.scores["reward"] > 20


def test_a_run_in_hand_is_read_anew_once_it_has_been_resumed(tmp_path):
    run = evolve(ERRAND, tmp_path, method="control", generations=1, seed=1)
    before = pick(run).origin.scores
    later = resume(run, generations=30)
    assert pick(run).origin.scores == later.champion.origin.scores != before
    assert evaluate(run).champion.scores == evaluate(tmp_path).champion.scores
    assert "after 30 generations" in report(run).path.read_text()


def test_a_run_does_not_go_back_to_the_file_of_a_game_whose_function_was_replaced(tmp_path):
    evolve(with_paces("walk", "run"), tmp_path, method="control", generations=1, population=4)
    with pytest.raises(ModewrightError, match="was a Python object"):
        resume(tmp_path, generations=2)


def test_a_method_that_imports_a_file_beside_it_is_refused(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "knobs_of_mine.py").write_text("SIZE = 3")
    (tmp_path / "mine.py").write_text("from knobs_of_mine import SIZE")
    with pytest.raises(ModewrightError, match=r"imports knobs_of_mine\.py"):
        evolve(ERRAND, tmp_path / "run", method=tmp_path / "mine.py")
