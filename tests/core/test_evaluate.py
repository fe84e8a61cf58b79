"""The rules and the stage behind a score, and the files that `pick` may write."""

import io
import json
import re
import shutil
from contextlib import nullcontext, redirect_stdout
from importlib.metadata import version
from pathlib import Path

import pytest
from core_cases import command, files_under

from modewright import ModewrightError, evaluate, evolve, pick
from modewright.core import files

# Its score spells out the rules that it was played under, and never passes the first stage.
GAME = """
from modewright import contract as mw
def start(state, rules): pass
def sense(state, rules, sensors): sensors.x[0] = 0
def step(state, rules, actions): state.done = True
def score(state, rules, scores): scores.points[0] = 100 * rules.foes + 10 * rules.speed + rules.size
GAME = mw.Game(
    name="digits", about="Für ☃", sensors=["x"], actions=[mw.Continuous("y")],
    objectives=[mw.Maximise("points")], rules={"foes": 0, "speed": 1, "size": 1}, compiled=False,
    stages=[mw.Stage("easy", {"foes": 1}, ["points<0"]),
            mw.Stage("hard", {"foes": 9}, ["points<0"])],
    state={"x": float}, start=start, sense=sense, step=step, score=score,
)
"""


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("game.py").write_text(GAME, "utf-8")
    small = {"population": 2, "generations": 1, "pick_trials": 1, "report_trials": 2, "workers": 1}
    return evolve("game.py", "run", method="control", seed=1, rules={"speed": 5}, **small)


def edit_defaults():
    Path("game.py").write_text(
        GAME.replace('"speed": 1, "size": 1', '"speed": 2, "size": 3'), "utf-8"
    )


def evaluated(capsys, *arguments):
    status, out, err = command(
        capsys, "evaluate", *arguments, "--trials=1", "--workers=1", "--json"
    )
    assert status == 0, err
    result = json.loads(out)
    return result["brains"][0]["scores"]["points"], result, err


@pytest.mark.parametrize("target", ["run", "run/champion.json", "picked.json"])
def test_only_the_rules_that_were_set_override_an_edited_game(run, capsys, target):
    pick(run, ["points>0"], "picked.json")
    edit_defaults()
    points, result, said = evaluated(capsys, target, "--game", "game.py")
    assert (points, result["stage"]) == (153, "easy")
    assert result["rules"] == {"foes": 1, "speed": 5, "size": 3}
    assert "size=3, as the game now has; the brain was evolved with size=1" in said
    assert evaluated(capsys, target, "--game", "game.py", "--set", "rules.speed=7")[0] == 173


def test_without_the_edited_game_a_run_keeps_its_own(run, capsys):
    edit_defaults()
    points, _, said = evaluated(capsys, "run")
    assert points == 151 and "game.py has changed" in said


def test_a_brain_that_does_not_say_who_set_its_rules_has_each_difference_announced(run, capsys):
    shutil.copy("run/champion.json", "copy.json")
    points, result, said = evaluated(capsys, "copy.json", "--game", "game.py")
    assert (points, result["stage"]) == (11, None)
    assert "evolved with foes=1, speed=5" in said


@pytest.mark.parametrize("which", [[], ["--name", "champion"], ["--name", "brain-1"]])
def test_pick_scores_under_the_edited_game(run, capsys, which):
    edit_defaults()
    arguments = ["pick", "run", "-o", "picked.json", "--game", "game.py", "--json", *which]
    picked = json.loads(command(capsys, *arguments)[1])
    assert (picked["scores"], picked["stage"]) == ({"points": 153}, "easy")


def test_every_score_names_its_stage(run, capsys):
    for words in (["evaluate", "run"], ["pick", "run", "--name", "champion", "-o", "picked.json"]):
        assert "Stage: easy\nRules: foes=1, speed=5, size=1" in command(capsys, *words)[1]
    assert evaluate(run, trials=1, rules={"foes": 9}, workers=1).stage == "hard"
    assert evaluate(run, trials=1, rules={"foes": 4}, workers=1).stage is None


def test_pick_loses_no_file_even_with_force(run):
    pick(run, out="one.json")
    Path(".one.json.partial").write_text("mine")
    before = files_under(Path())
    for out in ("run/champion.json", "run/checkpoint.json", "run/game/level.json", "game.py"):
        with pytest.raises(ModewrightError, match="Choose another name"):
            pick(run, out=out, force=True)
    with pytest.raises(ModewrightError, match="Choose another name"):
        pick("one.json", out="one.json", member=0, force=True)
    pick(run, out="one.json", force=True)
    assert files_under(Path()) == before


@pytest.mark.parametrize(("refusals", "text"), [(3, "new"), (99, "old")])
def test_saving_waits_for_a_file_that_another_program_has_open(
    tmp_path, monkeypatch, refusals, text
):
    path, replace, pauses = tmp_path / "file", Path.replace, []
    path.write_text("old")

    def refuse(source, target):
        if len(pauses) < refusals:
            raise PermissionError(13, "Access is denied")
        return replace(source, target)

    monkeypatch.setattr(Path, "replace", refuse)
    monkeypatch.setattr(files.time, "sleep", pauses.append)
    with pytest.raises(ModewrightError, match="denied") if text == "old" else nullcontext():
        files.write_atomically(path, "new")
    assert (path.read_text(), list(tmp_path.iterdir())) == (text, [path])


def test_output_survives_a_legacy_code_page(run, capsys):
    out = io.TextIOWrapper(io.BytesIO(), "cp1252")
    with redirect_stdout(out):
        assert command(capsys, "games", "game.py")[0] == 0
    assert "Für \\u2603".encode("cp1252") in out.buffer.getvalue()


def test_help_shows_no_value_for_a_flag(capsys):
    assert re.search(r"--force +Overwrite", command(capsys, "pick", "--help")[1])


def test_the_version_is_the_installed_packages(capsys):
    assert command(capsys, "--version")[:2] == (0, f"modewright {version('modewright')}\n")
