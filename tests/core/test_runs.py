"""Starting from other runs, picking, and judging."""

import json
from dataclasses import replace
from math import nan

import numpy as np
import pytest
from core_cases import SMALL, command, promised_bytes
from tiny_games import MIRROR

from modewright import (
    Brain,
    GameError,
    ModewrightError,
    Run,
    Team,
    evaluate,
    evolve,
    load_brain,
    load_game,
    pick,
    resume,
)
from modewright.backends.backend import ThreadBackend
from modewright.brain.file import to_data
from modewright.contract import Stage
from modewright.runs.settings import setting_names
from modewright.runs.subject import open_subject
from modewright.search.papers.methods import SELECTIONS
from modewright.viewer import front


@pytest.fixture(scope="module")
def ramming(tmp_path_factory):
    settings = SMALL | {"population": 20, "rules": {"steps": 200}, "generations": 15}
    return evolve("ramming", tmp_path_factory.mktemp("run"), method="multitask", **settings)


@pytest.fixture(scope="module")
def battle(tmp_path_factory):
    settings = SMALL | {"population": 20, "rules": {"steps": 200}, "generations": 5}
    return evolve("battle", tmp_path_factory.mktemp("run"), method="control", **settings)


@pytest.fixture
def played(monkeypatch):
    """Every batch that is played."""
    batches, play = [], ThreadBackend.play
    monkeypatch.setattr(
        ThreadBackend, "play", lambda self, more: batches.extend(more) or play(self, more)
    )
    return batches


def test_training_picking_and_reporting_share_no_trial(played, tmp_path):
    ends = []
    settings = SMALL | {"generations": 2, "on_update": lambda _: ends.append(len(played))}
    evolve("ramming", tmp_path, method="control", **settings)
    parts = played[: ends[-1]], played[ends[-1] : -2], played[-2:]
    seeds = [{seed for batch in part for seed in batch.seeds.flat} for part in parts]
    assert all(seeds) and sum(map(len, seeds)) == len(set.union(*seeds))


def test_parents_are_played_again_on_new_trials_and_all_is_counted(played, tmp_path):
    run = evolve("ramming", tmp_path, method="control", generations=2, **SMALL)
    first, _, second, _ = played[:4]
    assert set(second.lineups[:6]) <= set(first.lineups)
    assert not set(first.seeds.flat) & set(second.seeds.flat)
    assert run.history["trials"] == [48, 96]
    assert run.summary()["steps"] == 96 * 80


def test_a_champions_scores_are_those_of_its_file(ramming):
    [scored] = evaluate(ramming.path / "champion.json", trials=3, seed=SMALL["seed"]).brains
    assert scored.scores == ramming.champion.origin.scores
    assert scored.mode_usage == {"front": [1, 0], "back": [0, 1]}


def test_evaluate_gives_a_runs_whole_population(ramming, capsys):
    status, out, _ = command(capsys, "evaluate", ramming.path, "--trials", 4, "--json")
    brains = json.loads(out)["brains"]
    assert (status, len(brains)) == (0, 20)
    low, high = brains[0]["intervals"]["front.damage_dealt"]
    assert low <= brains[0]["scores"]["front.damage_dealt"] <= high
    assert "champion, with 95%" in command(capsys, "evaluate", ramming.path, "--trials", 4)[1]


def test_pick_meets_goals_or_says_what_the_run_can_do(ramming, tmp_path):
    cautious = pick(ramming, ["front.damage_received<=1"], tmp_path / "cautious.json")
    bold = pick(ramming, ["front.damage_received>=3"])
    assert cautious.origin.scores["front.damage_received"] < 2
    assert bold.origin.scores["front.damage_received"] > 2
    assert to_data(load_brain(tmp_path / "cautious.json")) == to_data(cautious)
    with pytest.raises(ModewrightError, match=r"nearest scores front\.damage_dealt \d"):
        pick(ramming, ["front.damage_dealt>9999"])
    with pytest.raises(ModewrightError, match="already exists"):
        pick(ramming, out=tmp_path / "cautious.json")


def test_pick_takes_the_brain_that_evaluate_names(ramming):
    listed = evaluate(ramming, trials=5).brains
    gains = np.array([list(each.scores.values()) for each in listed]) * ramming.scoreboard.signs
    beaten = [((gains >= row).all(axis=1) & (gains > row).any(axis=1)).any() for row in gains]
    assert [not each.undominated for each in listed] == beaten
    picked = pick(ramming, name=listed[-1].name)
    assert evaluate(picked, trials=5).brains[0].scores == listed[-1].scores


def test_until_stops_once_the_goals_are_met_on_fresh_trials(tmp_path):
    goals = ["repeat.agreement>0.8", "oppose.agreement>0.8"]
    run = evolve(MIRROR, tmp_path, method="multitask", seed=1, population=20, until=goals)
    assert run.summary()["stopped_by"] == "until" and run.summary()["generations"] < 100
    assert min(run.champion.origin.scores.values()) > 0.8


def test_one_monster_is_picked_out_of_a_mixed_team(battle, tmp_path, capsys):
    assert isinstance(battle.champion, Team) and len(battle.champion.members) == 15
    assert command(capsys, "pick", battle.path, "--member", 3, "-o", tmp_path / "one.json")[0] == 0
    monster, member = load_brain(tmp_path / "one.json"), battle.champion.members[3]
    assert isinstance(monster, Brain) and monster.links.tolist() == member.links.tolist()
    assert (monster.origin.game, monster.origin.scores) == ("battle", member.origin.scores)
    assert evaluate(monster, trials=2).game == "battle"
    with pytest.raises(ModewrightError, match="from 0 to 14"):
        pick(battle, member=15)


def test_a_team_has_one_name_whatever_rules_it_is_watched_under(battle, monkeypatch):
    def weights(team):
        return [member.pruned().links["weight"].tolist() for member in team.members]

    watched = open_subject(battle, rules={"steps": 600}).game()
    monkeypatch.setattr(front, "spread_out", lambda board, scores, most: range(len(scores)))
    teams = front.front_of(battle, watched)[1:]
    assert teams
    for point in teams:
        assert weights(pick(battle, name=point.name)) == weights(point.team)


def test_each_monster_has_its_own_scores_as_if_it_had_its_own_brain(battle):
    members = battle.champion.members
    [alike] = evaluate(Team((members[0],) * 15), game="battle", trials=3).brains
    [shared] = evaluate(members[0], game="battle", trials=3).brains
    assert alike.scores == shared.scores
    [mixed] = evaluate(battle.champion, trials=3).brains
    received = [member.scores["damage_received"] for member in mixed.members]
    assert len(set(received)) > 1
    assert np.mean(received) == pytest.approx(mixed.scores["damage_received"])


def test_battle_has_the_2008_papers_settings(played, tmp_path):
    run = evolve("battle", tmp_path, method="control", generations=1, rules={"steps": 5})
    chosen = run.settings.model_dump(include={"population", "trials", "selection", "reproduction"})
    assert list(chosen.values()) == [45, 5, "priority", "clone"]
    assert run.summary()["trials"] == 2 * 3 * 5
    teams = played[0].lineups
    assert all(len({*teams[row], *teams[row + 1], *teams[row + 2]}) == 45 for row in (0, 3, 12))
    assert len(set(map(frozenset, teams))) == 15


@pytest.mark.parametrize(("keep", "last_stages"), [(False, [1]), (True, [0, 1])])
def test_keep_stages_goes_on_facing_earlier_opponents(keep, last_stages, played, tmp_path):
    game = load_game("battle")
    game = replace(game, stages=[Stage(s.name, s.rules, ["time_alive>0"]) for s in game.stages])
    run = evolve(game, tmp_path, method="control", generations=11, keep_stages=keep, **SMALL)
    costs = np.diff(run.history["trials"])
    assert (run.stages, costs[-1]) == (last_stages, costs[0] * len(last_stages))
    assert sorted({batch.stage for batch in played[20:]}) == last_stages


def test_naming_an_opponent_trains_against_that_one_alone(tmp_path):
    settings = SMALL | {"rules": {"opponent": "Alternating", "steps": 5}}
    run = evolve("battle", tmp_path, method="control", generations=1, **settings)
    assert "opponent" not in run.history
    assert run.champion.origin.rules["opponent"] == "alternating"


def test_start_from_begins_with_another_runs_population(ramming, played, tmp_path):
    settings = SMALL | {"method": "multitask", "start_from": ramming.path}
    whole = evolve("ramming", tmp_path / "whole", generations=3, **settings)
    earlier = ramming.pools(whole.game())[0].brains[:6]
    parents = [brain for [brain] in played[0].lineups[:6]]
    assert [b.links.tolist() for b in parents] == [b.links.tolist() for b in earlier]
    evolve("ramming", tmp_path / "split", generations=1, **settings)
    assert promised_bytes(resume(tmp_path / "split", generations=3).path) == promised_bytes(
        whole.path
    )
    with pytest.raises(ModewrightError, match="modes that mm-r works with"):
        evolve("ramming", tmp_path / "other", **settings | {"method": "mm-r"})


def test_specialists_do_not_carry_over_to_other_tasks(tmp_path):
    evolve("ramming", tmp_path, method="multinetwork", generations=1, **SMALL)
    with pytest.raises(ModewrightError, match="specialists in front, back"):
        evolve("predator-prey", tmp_path / "next", method="multinetwork", start_from=tmp_path)


@pytest.mark.parametrize("selection", SELECTIONS)
def test_every_selection_learns_in_any_game(selection, tmp_path):
    settings = {"seed": 1, "population": 20, "generations": 60, "selection": selection}
    run = evolve(MIRROR, tmp_path, method="multitask", **settings)
    assert min(run.champion.origin.scores.values()) > 0.8


def test_a_score_that_is_no_number_stops_the_run_and_leaves_it_resumable(tmp_path):
    def score(state, rules, scores):
        scores.agreement[0] = nan if broken else state.agreement

    def break_game(update):
        nonlocal broken
        broken = update.row["generation"] == 2

    broken, game = False, replace(MIRROR, score=score, compiled=False)
    settings = {"method": "control", "seed": 1, "population": 2, "generations": 4, "workers": 1}
    with pytest.raises(GameError, match=r"(?s)seed \d+.*= nan if.*Brain 0 .*'agreement' as nan"):
        evolve(game, tmp_path, on_update=break_game, **settings)
    assert Run(tmp_path).state.generation == 2
    broken = False
    assert resume(tmp_path, game=game).history["generation"] == [1, 2, 3, 4]


def test_numpy_numbers_are_numbers(tmp_path):
    settings = SMALL | {
        "seed": np.int64(3),
        "rules": {"steps": np.int32(9), "speed": np.float64(1)},
    }
    run = evolve("ramming", tmp_path, method="control", generations=1, **settings)
    assert (run.settings.seed, run.settings.rules["steps"]) == (3, 9)


def test_games_lists_every_setting_with_the_games_own_default(capsys):
    listed = json.loads(command(capsys, "games", "battle", "--json")[1])["settings"]
    assert {each["name"] for each in listed} == set(setting_names()) - {"game", "rules"}
    text = command(capsys, "games", "battle")[1]
    assert all(each["about"] and each["about"] in text for each in listed)
    assert {each["name"]: each["value"] for each in listed}["mixed"] is True
