"""The command and the call: their files, their refusals and the trace."""

import json
import math
import runpy
import sys
from pathlib import Path

import pytest
from export.brains import CORRIDOR, random_brain

import modewright
from modewright import ModewrightError, Team
from modewright.brain.file import from_data
from modewright.cli import main

RUSH = Path(__file__).parents[1] / "reference" / "teams" / "rush.json"
BRAIN = {
    "sensors": ["x"],
    "neurons": ["n"],
    "links": [["x", "n", 1.0]],
    "modes": [{"actions": {"go": "n"}}],
}


@pytest.fixture
def command(monkeypatch, capsys, tmp_path):
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["modewright", "export", *map(str, arguments)])
        with pytest.raises(SystemExit) as ending:
            main()
        return ending.value.code, *capsys.readouterr()

    return run


def test_the_format_is_named_or_follows_the_suffix(command):
    assert command(RUSH, "-o", "a.cs") == (0, "Saved a.cs.\n", "")
    code, out, _ = command(RUSH, "--to", "csharp", "-o", "b.txt", "--json")
    assert (code, json.loads(out)) == (0, {"out": "b.txt", "trace": None})
    assert "public sealed class Brain" in Path("a.cs").read_text()
    assert Path("a.cs").read_text() == Path("b.txt").read_text()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["-o", "old.h"], "old.h already exists"),
        (["-o", "a.h", "--trace", "old.h", "--game", "ramming"], "old.h already exists"),
        (["-o", "a.h", "--trace", "./a.h", "--game", "ramming"], "a file of its own"),
        (["-o", "a.h", "--trace", "A.H", "--game", "ramming"], "a file of its own"),
        (["-o", "a.h", "--trace", "a.h/t.json", "--game", "ramming"], "a file of its own"),
        (["-o", "old.h", "--trace", ".", "--game", "ramming", "--force"], "a file of its own"),
        (["-o", ".", "--to", "c", "--force"], "is a folder"),
        (["-o", "a.h", "--trace", "t.json"], "--game"),
        (["-o", "a.h", "--to", "gdscrpt"], "Did you mean 'gdscript'?"),
        (["-o", "a.rs"], "Pass --to"),
        (["-o", "a.h", "--prefix", "two words"], "the prefix should be"),
        (["-o", "a.h", "--seed", "-1"], "seed"),
        (["-o", "old.h/a.h"], "cannot be written"),
    ],
)
def test_a_mistake_gets_one_message_and_changes_nothing(command, arguments, message):
    Path("old.h").write_text("mine")
    code, out, error = command(RUSH, *arguments)
    assert (code, out, error.count("\n")) == (2, "", 1)
    assert message in error
    assert {path.name: path.read_text() for path in Path().iterdir()} == {"old.h": "mine"}


def test_force_overwrites(command):
    Path("old.h").write_text("mine")
    assert command(RUSH, "-o", "old.h", "--force")[0] == 0
    assert "brain_step" in Path("old.h").read_text()


GAME = """
from dataclasses import replace
from export.brains import CORRIDOR
import tuning
GAME = replace(CORRIDOR, about=open("level.txt").read())
"""


@pytest.fixture
def project(command):
    """A user's folder: a game of three files, a brain for it, and a run."""
    Path("game.py").write_text(GAME)
    Path("tuning.py").write_text("SPEED = 1")
    Path("level.txt").write_text("A corridor.")
    settings = {"method": "control", "generations": 1, "seed": 1, "workers": 1, "pick_trials": 2}
    modewright.evolve("game.py", out="run", population=4, trials=1, **settings)
    Path("brain.json").write_bytes(Path("run/champion.json").read_bytes())
    Path("link.json").hardlink_to("brain.json")


def test_not_even_force_replaces_an_input_or_a_part_of_a_run(command, project):
    def contents():
        return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}

    before, named = contents(), ["brain.json", "--game", "game.py"]
    for arguments in (
        ["brain.json", "--to", "c", "-o", "brain.json"],
        ["brain.json", "--to", "c", "-o", "link.json"],
        ["brain.json", "-o", "game.py"],
        [*named, "-o", "tuning.py"],
        [*named, "-o", "a.h", "--trace", "level.txt"],
        [*named, "-o", "a.h", "--trace", "run/../brain.json"],
        [*named, "-o", "a.h", "--trace", "run/checkpoint.json"],
        ["run", "-o", "game.py"],
        ["run", "-o", "tuning.py"],
        ["run", "-o", "run/game/brain.py"],
        ["run", "-o", "a.h", "--trace", "run/champion.json"],
    ):
        code, _, error = command(*arguments, "--force")
        assert (code, "Choose another name" in error) == (2, True), arguments
        assert contents() == before
    assert command("run", "-o", "run/brain.py", "--trace", "run/trace.json")[0] == 0


def test_the_game_that_a_file_names_is_not_run(command):
    Path("game.py").write_text("open('ran', 'w')")
    Path("brain.json").write_text(json.dumps(BRAIN | {"game": "game.py"}))
    assert command("brain.json", "-o", "a.h")[0] == 0
    code, _, error = command("brain.json", "-o", "b.h", "--trace", "t.json")
    assert code == 2
    assert "--game" in error
    assert not Path("ran").exists()


def test_a_named_game_must_fit_the_brain(tmp_path):
    with pytest.raises(ModewrightError, match="unknown sensor 'x'"):
        modewright.export(from_data(BRAIN), tmp_path / "a.h", game="ramming")


def test_members_must_share_their_actions(tmp_path):
    team = from_data({"format": 1, "team": [BRAIN, BRAIN | {"modes": [{"actions": {"run": "n"}}]}]})
    with pytest.raises(ModewrightError, match=r"team member 1 .* unknown action 'run'"):
        modewright.export(team, tmp_path / "a.h")


def test_members_keep_their_own_ranges_and_scaling(tmp_path):
    other = BRAIN | {"ranges": {"go": [10, 20]}, "scaling": {"x": {"offset": 0.5}}}
    path = modewright.export(from_data({"format": 1, "team": [BRAIN, other]}), tmp_path / "a.py")
    brain = runpy.run_path(str(path))["Brain"]
    assert brain(0).step([0.5]) == [pytest.approx(math.tanh(0.5), abs=1e-4)]
    assert brain(1).step([0.5]) == [15]


def test_an_export_refuses_wrong_arguments(tmp_path):
    team = Team((random_brain(CORRIDOR.interface, 1, 2, "task"),) * 2)
    brain = runpy.run_path(str(modewright.export(team, tmp_path / "a.py")))["Brain"]
    with pytest.raises(ValueError, match="member"):
        brain(2)
    with pytest.raises(ValueError, match="TASKS"):
        brain(0).step([1, 0, 0], "night")
    with pytest.raises(ValueError, match="SENSORS"):
        brain(0).step([1, 0], 0)


def test_a_sensor_can_be_computed_from_the_state_in_the_trace(command):
    assert command(RUSH, "-o", "a.py", "--trace", "t.json", "--game", "ramming")[0] == 0
    trace = json.loads(Path("t.json").read_text())
    place = trace["sensors"].index("enemy_bearing")
    assert {(step["trial"], step["task"]) for step in trace["steps"]} == {(0, 0), (1, 1)}
    for step in trace["steps"]:
        state = step["state"]
        for record in step["npcs"]:
            npc, enemy = record["npc"], state["enemy"]
            angle = math.atan2(enemy["y"] - state["y"][npc], enemy["x"] - state["x"][npc])
            error = angle - state["heading"][npc] - record["sensors"][place]
            assert abs(math.remainder(error, math.tau)) < 1e-3
