import pytest

import modewright
from modewright.runs.evolve import prepare
from modewright.studies.plan import BUILT_IN_PLANS, read_plan


@pytest.mark.parametrize("path", sorted(BUILT_IN_PLANS.glob("*.toml")), ids=lambda path: path.stem)
def test_built_in_studies_can_start_and_are_written_back_whole(path, tmp_path):
    plan = read_plan(path.stem)
    for job in plan.jobs[: len(plan.arms)]:
        settings = job.arm.settings | {"method": job.arm.method}
        assert prepare(job.arm.source, None, settings)[1].method == job.arm.method
    (tmp_path / "again.toml").write_text(plan.as_toml())
    assert read_plan(tmp_path / "again.toml") == plan


def test_the_papers_studies_have_their_sizes():
    for name, arms, runs, generations in (("paper-2012", 10, 20, 500), ("paper-2008", 2, 30, 300)):
        plan = read_plan(name)
        assert (len(plan.arms), plan.seeds) == (arms, list(range(1, runs + 1)))
        assert {arm.settings["generations"] for arm in plan.arms} == {generations}
    assert [plan.label(arm) for arm in plan.arms] == ["priority", "z-score"]


def test_a_variant_has_its_own_limit_rules_and_methods(tmp_path):
    (tmp_path / "s.toml").write_text(
        """
        games = ["mine/game.py"]
        methods = ["Control", "mm-r"]
        seeds = [7, 3]
        generations = 9
        rules.speed = 3
        [variants.usual]
        [variants."a/b"]
        methods = ["multitask"]
        budget = 5000
        rules.steps = 20
        """
    )
    plan = read_plan(tmp_path / "s.toml")
    names = [job.name for job in plan.jobs]
    assert names[:4] == [
        "game_control_usual_7",
        "game_mm-r_usual_7",
        "game_multitask_a-b_7",
        "game_control_usual_3",
    ]
    assert plan.arms[0].source == str(tmp_path / "mine" / "game.py")
    assert plan.arms[2].settings == {"budget": 5000, "rules": {"speed": 3, "steps": 20}}
    small = read_plan(tmp_path / "s.toml", 1, {"generations": 2})
    assert small.seeds == [1]
    assert small.arms[2].settings == {"generations": 2, "rules": {"speed": 3, "steps": 20}}


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"method": "control"}, "Use methods"),
        ({"methds": ["control"]}, "Did you mean 'methods'"),
        ({"methods": ["contrl"]}, "Did you mean 'control'"),
        ({"methods": []}, "at least 1"),
        ({"games": "ramming"}, "games: should be a valid list"),
        ({"games": ["raming"]}, "Did you mean 'ramming'"),
        ({"seeds": [1, 1]}, "would share the folder"),
        ({"seeds": [-1]}, "seed"),
        ({"seeds": [1], "runs": 2}, "not both"),
        ({"runs": 10**9}, "runs"),
        ({"runs": 10_000, "methods": ["control", "mm-r"]}, "too many runs"),
        ({"variants": {"a b": {}, "A/b": {}}}, "would share the folder"),
        ({"variants": {"": {}}}, "printable"),
        ({"variants": {"v": {"popuation": 3}}}, "variant 'v'.*Did you mean 'population'"),
        ({"variants": {"v": {}, "w": {"rules": {"sped": 1}}}}, "ramming, w: .*'speed'"),
        ({"methods": ["control"], "starters": 3}, "starters"),
        ({"budget": 3}, "too small"),
    ],
)
def test_a_mistake_is_named_before_anything_is_written(changes, message, tmp_path):
    with pytest.raises(modewright.ModewrightError, match=message):
        modewright.study({"games": ["ramming"]} | changes, tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_paths_start_from_the_studys_file_and_overrides_from_here(tmp_path, monkeypatch):
    (home := tmp_path / "plans").mkdir()
    (home / "s.toml").write_text(
        """
        games = ["../tag.py"]
        methods = ["climb.py"]
        start_from = "runs/a"
        [variants.usual]
        [variants.other]
        start_from = "runs/b"
        """
    )
    monkeypatch.chdir(tmp_path)
    usual, other = read_plan("plans/s.toml").arms
    assert (usual.source, usual.method) == (str(tmp_path / "tag.py"), str(home / "climb.py"))
    assert usual.settings["start_from"] == str(home / "runs" / "a")
    assert other.settings["start_from"] == str(home / "runs" / "b")
    [arm, _] = read_plan("plans/s.toml", 1, {"start_from": "c"}).arms
    assert arm.settings["start_from"] == str(tmp_path / "c")


def test_a_game_with_methods_is_a_study():
    plan = read_plan("Ramming", 3, methods=["auto", "CONTROL"])
    assert plan == read_plan({"games": ["ramming"], "methods": ["auto", "control"], "runs": 3})
    with pytest.raises(modewright.ModewrightError, match="lists its own methods"):
        read_plan("paper-2012", methods=["auto"])
    game = modewright.load_game("ramming")
    for plan in (game, {"games": [game]}):
        with pytest.raises(modewright.ModewrightError, match="by its file or its id"):
            read_plan(plan)


def test_an_unknown_study_gets_the_nearest_name(tmp_path):
    with pytest.raises(modewright.ModewrightError, match="Did you mean 'paper-2012'"):
        modewright.study("paper2012", tmp_path)


def test_runs_of_an_environments_file_are_named_without_its_folder(tmp_path):
    games = '["gym:a.py:Cave", "gym:a.py:Hill", "gym:a.py,b.py", "gym:CartPole-v1"]'
    (tmp_path / "s.toml").write_text(f'games = {games}\nmethods = ["auto"]\nruns = 1')
    names = [job.name.removesuffix("_auto_1") for job in read_plan(tmp_path / "s.toml").jobs]
    assert names == ["a-Cave", "a-Hill", "a-b", "gym-CartPole-v1"]
