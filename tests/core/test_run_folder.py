"""What a run may replace, what it records of its game, and how it ends."""

import itertools
import json
import shutil
import time
from dataclasses import replace
from pathlib import Path

import pytest
from core_cases import command, files_under, is_killed, posix_only, promised_bytes
from tiny_games import MIRROR

from modewright import ModewrightError, Run, evaluate, evolve, load_game, resume
from modewright.games import BUILT_IN
from modewright.runs import clock
from modewright.runs.folder import OWN_FILES

SOURCE = (Path(__file__).parent / "tiny_games.py").read_text()
QUICK = {"method": "control", "seed": 1, "population": 2, "trials": 1, "generations": 2}
QUICK |= {"compiled": False, "workers": 1, "pick_trials": 1, "report_trials": 2}


@pytest.fixture(autouse=True)
def in_a_project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("cue.py").write_text(SOURCE)


def put(name, text="mine"):
    Path(name).parent.mkdir(exist_ok=True, parents=True)
    Path(name).write_text(text)


def test_force_keeps_the_users_files_however_often_it_is_used():
    mine = ["game/notes.txt", "game/levels/1.txt", "game/other.py", "method/old.py", "notes.txt"]
    for name in mine:
        put(name)
    put("second.py", SOURCE)
    for game in ("cue.py", "cue.py", "second.py"):
        evolve(game, ".", force=True, **QUICK)
    assert {Path(name).read_text() for name in mine} == {"mine"}
    assert (Path("game/cue.py").exists(), Path("game/second.py").exists()) == (False, True)


@pytest.mark.parametrize("name", [*OWN_FILES, "game/cue.py", "game", ".lock"])
def test_force_refuses_to_replace_a_file_that_no_run_wrote(name, tmp_path):
    put(f"out/{name}", "{}")
    before = files_under(tmp_path)
    with pytest.raises(ModewrightError, match="is in the way"):
        evolve("cue.py", "out", force=True, **QUICK)
    assert files_under(tmp_path) == before


def test_force_keeps_an_edited_copy_and_a_game_that_lives_where_its_copy_would_go():
    evolve("cue.py", "out", **QUICK)
    put("out/game/cue.py", SOURCE + "# mine\n")
    put("game/cue.py", SOURCE)
    for game, out in (("cue.py", "out"), ("out/game/cue.py", "out"), ("game/cue.py", ".")):
        with pytest.raises(ModewrightError, match=r"cue\.py is in the way"):
            evolve(game, out, force=True, **QUICK)
    assert Path("out/game/cue.py").read_text().endswith("# mine\n")


def test_a_manifest_cannot_have_files_outside_its_run_removed():
    evolve("cue.py", "out", **QUICK)
    data = json.loads(Path("out/run.json").read_text())
    put("out/run.json", json.dumps(data | {"files": {"../../cue.py": data["files"]["cue.py"]}}))
    with pytest.raises(ModewrightError):
        evolve("cue.py", "out", force=True, **QUICK)
    assert Path("cue.py").exists()


@posix_only
@pytest.mark.parametrize("force", [False, True])
def test_a_kill_at_any_write_of_a_start_leaves_a_folder_to_evolve_or_resume_in(force):
    expected = promised_bytes(evolve("cue.py", "whole", **QUICK).path)
    put("old.py", SOURCE)
    old = evolve("old.py", "old", **QUICK | {"seed": 2})
    ways = set()
    for number in itertools.count(1):
        out = shutil.copytree("old", str(number)) if force else str(number)
        if not is_killed(lambda out=out: evolve("cue.py", out, force=force, **QUICK), number, True):
            break
        if not Path(out, "run.json").exists():
            way, run = "evolve", evolve("cue.py", out, **QUICK)
        else:
            way, run = "resume", resume(out)
        ways.add(way)
        is_old = run.settings.seed == 2
        assert promised_bytes(run.path) == (promised_bytes(old.path) if is_old else expected)
        assert Path(out, "game/old.py").exists() == is_old
    assert ways == {"evolve", "resume"}


def test_only_a_rule_that_the_user_set_overrides_the_games_file():
    evolve("cue.py", "usual", **QUICK)
    evolve("cue.py", "set", rules={"shown_steps": 1}, **QUICK)
    evolve(load_game("cue.py", {"shown_steps": 3}), "loaded", **QUICK)
    put("cue.py", SOURCE.replace("shown_steps=1", "shown_steps=2"))
    for out, then, now in (("usual", 1, 2), ("set", 1, 1), ("loaded", 3, 3)):
        again = evolve(config=f"{out}/settings.toml", out=f"{out}-again")
        games = Run(out).game(), Run(out, "cue.py").game(), again.game()
        assert [game.rule_values["shown_steps"] for game in games] == [then, now, now]


def test_a_run_does_not_go_on_under_other_rules(monkeypatch):
    evolve(MIRROR, "object", **QUICK)
    with pytest.raises(ModewrightError, match=r"has changed .*\(rules.shown_steps\)"):
        resume("object", generations=3, game=MIRROR.with_rules({"shown_steps": 1}))
    evolve("ramming", "built-in", rules={"steps": 3}, **QUICK)
    game = BUILT_IN["ramming"]
    monkeypatch.setitem(BUILT_IN, "ramming", replace(game, version=game.version + 1))
    with pytest.raises(ModewrightError, match=f"at version {game.version + 1}, and were at"):
        resume("built-in", generations=3)


@pytest.mark.parametrize("learns", [True, False])
def test_a_run_closes_beside_random_play(learns, capsys):
    score = "state.agreement\n" if learns else "1\n"
    source = SOURCE.replace("[0] = state.agreement\n", f"[0] = {score}")
    put("cue.py", source.replace("shown_steps=1", "shown_steps=3"))
    longer = {"population": 12, "trials": 3, "generations": 15, "pick_trials": 5}
    evolve("cue.py", "out", **QUICK | longer | {"report_trials": 40})
    summary = json.loads(command(capsys, "resume", "out", "--json")[1])
    low, high = summary["baseline_intervals"]["random"]["agreement"]
    assert low <= summary["baselines"]["random"]["agreement"] <= high
    assert summary["beats_random"] == learns == (summary["intervals"]["agreement"][0] > high)
    text = command(capsys, "resume", "out")[1]
    assert "random play" in text and ("has not beaten random play." in text) != learns


def test_the_scores_name_their_stage(capsys):
    evolve("battle", "out", **QUICK | {"rules": {"steps": 2}})
    assert "fresh trials a task, opponent spinning," in command(capsys, "resume", "out")[1]


@pytest.fixture
def slow_game(monkeypatch):
    """Each trial takes a second of a clock that otherwise stands still."""
    now = [1000.0]

    def start(state, rules):
        now[0] += 1
        MIRROR.start(state, rules)

    monkeypatch.setattr(time, "monotonic", lambda: now[0])
    for module in ("clock", "evolve"):
        monkeypatch.setattr(f"modewright.runs.{module}.monotonic", time.monotonic)
    monkeypatch.setattr("modewright.runs.evolve.check_if_changed", lambda *_: None)
    return replace(MIRROR, start=start, compiled=False)


@pytest.mark.parametrize(("seconds", "generations"), [(60, 0), (250, 1), (600, 4)])
def test_the_time_limit_covers_the_whole_command(seconds, generations, slow_game, caplog):
    caplog.set_level("INFO", clock.log.name)
    settings = {"method": "control", "seed": 1, "population": 10, "workers": 1}
    began = time.monotonic()
    run = evolve(slow_game, "timed", time=seconds, **settings)
    assert 0.85 * seconds <= time.monotonic() - began <= seconds + 2
    assert (run.result.stopped_by, run.state.generation) == ("time", generations)
    assert ("ran out in the first generation" in run.result.advice) == (generations == 0)
    assert caplog.text.count("of 120 trials played") > 10
    assert evaluate(run, trials=1, workers=1).champion
    with pytest.raises(ModewrightError, match="The new limit is a total"):
        resume("timed", time=seconds / 5, game=slow_game)
    (run.path / "result.json").unlink()  # As if it had been stopped.
    with pytest.raises(ModewrightError, match="The new limit is a total"):
        resume("timed", time=seconds / 5, game=slow_game)
    # What was cut short is played again, and slow play in parts changes nothing.
    resume("timed", generations=5, game=slow_game)
    whole = evolve(replace(MIRROR, compiled=False), "whole", generations=5, **settings)
    assert promised_bytes(run.path) == promised_bytes(whole.path)
