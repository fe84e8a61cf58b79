import json
from dataclasses import replace

import pytest
from designer_cases import ERRAND, carrier, command
from errand import stealthy

from modewright import ModewrightError, evaluate, evolve, load_game, pick, report

PAPERS = {"method": "control", "seed": 1, "population": 20, "generations": 40}
AUTO = {"method": "auto", "seed": 1, "generations": 150}


@pytest.mark.parametrize("settings", [PAPERS, AUTO], ids=lambda each: each["method"])
def test_the_search_keeps_to_a_limit_on_a_record(settings, tmp_path):
    free = evolve(ERRAND, tmp_path / "free", **settings)
    assert free.champion.origin.scores["noise"] > 20
    run = evolve(ERRAND, tmp_path / "quiet", require="noise<=10", **settings)
    assert run.summary()["requirements"] == {"noise<=10": True} and run.result.beats_random
    assert evaluate(run.champion, seed=9, trials=400).brains[0].scores["noise"] <= 10
    assert pick(run, ["legs>=0"]).origin.scores["noise"] <= 10


def test_a_start_that_needs_only_less_of_one_action_meets_the_limit_at_once(tmp_path):
    walker = evaluate(carrier(), game=ERRAND, rules={"scripted": True}, seed=1).brains[0].scores
    run = evolve(
        ERRAND, tmp_path / "run", imitate=stealthy, require="noise<=1", generations=1, seed=1
    )
    scores = run.champion.origin.scores
    assert scores["noise"] == 0 and scores["legs"] > 0.9 * walker["legs"]


def test_a_limit_is_not_judged_under_varied_conditions(tmp_path):
    game = replace(load_game(ERRAND), varied={"scripted": True})
    for name, require in {"free": [], "held": ["noise<=10"]}.items():
        run = evolve(game, tmp_path / name, require=require, generations=10, seed=1)
        assert run.checkpoint.method_state["tasks"][0]["is_varied"] == (not require)


def test_an_impossible_limit_gives_the_nearest_brain_and_says_so(tmp_path):
    words = "--method", "control", "--generations", 5, "--require", "noise<0", "--out", tmp_path
    assert "No brain safely met noise<0. The champion came nearest" in command(
        "evolve", ERRAND, *words
    )
    assert json.loads(command("resume", tmp_path, "--json"))["scores"]["noise"] == 0
    assert "No brain safely met" in report(tmp_path).path.read_text("utf-8")


def test_a_limit_on_an_unknown_score_is_refused(tmp_path):
    with pytest.raises(ModewrightError, match="Did you mean 'noise'"):
        evolve(ERRAND, tmp_path, require=["nois<1"], **PAPERS)


def test_a_games_script_is_a_baseline_on_the_champions_trials(tmp_path):
    run = evolve(ERRAND, tmp_path, **PAPERS | {"generations": 1})
    scripted = evaluate(run.champion, rules={"scripted": True}, seed=1).brains[0].scores
    assert run.summary()["baselines"]["script"] == scripted and scripted["legs"] > 4
    assert "script" in command("resume", tmp_path).splitlines()[2]
