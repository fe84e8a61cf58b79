"""A stranger's brain or run never causes code to be imported."""

import json
import shutil
from pathlib import Path

import pytest
from core_cases import command

from modewright import evolve

# Leaves a mark when it is imported.
MARK = "import os; os.makedirs(os.environ['IMPORT_MARK'], exist_ok=True)\n"
SOURCE = (Path(__file__).parent / "tiny_games.py").read_text() + MARK
USES = [
    ["evaluate", "run"],
    ["evaluate", "run/champion.json"],
    ["resume", "run", "--generations", 3],
    ["pick", "run", "--goal", "agreement>-2", "-o", "picked.json"],
    ["watch", "run", "-o", "replay.html"],
    ["evolve", "--config", "run/settings.toml", "--out", "again"],
]


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    folder = tmp_path_factory.mktemp("made")
    (folder / "cue.py").write_text(SOURCE)
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        patch.setenv("IMPORT_MARK", str(folder / "imported"))
        evolve("cue.py", "run", method="control", population=2, generations=1, compiled=False)
    return folder


@pytest.fixture(autouse=True)
def in_a_copy(made, tmp_path, monkeypatch):
    shutil.copytree(made / "run", tmp_path / "run")
    shutil.copy(made / "cue.py", tmp_path)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("IMPORT_MARK", str(tmp_path / "imported"))


@pytest.fixture
def as_another_user(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "other"))


def assert_refused(capsys, arguments):
    status, _, error = command(capsys, *arguments)
    assert (status, Path("imported").exists()) == (2, False)
    assert "unless you name it" in error


@pytest.mark.parametrize("arguments", USES, ids=str)
def test_a_strangers_run_imports_nothing(arguments, as_another_user, capsys):
    assert_refused(capsys, arguments)


@pytest.mark.parametrize("arguments", USES[:4], ids=str)
def test_naming_the_game_loads_it(arguments, as_another_user, capsys):
    assert command(capsys, *arguments, "--game", "run/game/cue.py")[0] == 0
    assert Path("imported").exists()


@pytest.mark.parametrize("arguments", [*USES[:4], USES[-1]], ids=str)
def test_ones_own_run_needs_no_naming_wherever_it_is_moved(arguments, capsys):
    assert command(capsys, *arguments)[0] == 0


def test_what_needs_no_game_works_on_a_strangers_run(as_another_user, capsys):
    assert command(capsys, "pick", "run", "-o", "picked.json")[0] == 0
    assert command(capsys, "export", "run", "--to", "c", "-o", "brain.h")[0] == 0
    assert command(capsys, "report", "run")[0] == 0
    assert not Path("imported").exists()


@pytest.mark.parametrize("name", ["cue.py", "scipy.py", "scipy/__init__.py", "scipy.pyc"])
def test_ones_own_run_is_a_strangers_once_its_code_is_changed_or_added_to(name, capsys):
    Path("run/game", name).parent.mkdir(exist_ok=True)
    Path("run/game", name).write_text(SOURCE + "\n")
    assert_refused(capsys, USES[0])


def test_ones_own_run_cannot_be_pointed_at_other_code(made, capsys):
    settings = Path("run/settings.toml")
    settings.write_text(settings.read_text().replace(str(made / "cue.py"), "pettingzoo:cue"))
    assert_refused(capsys, USES[0])
    assert_refused(capsys, USES[-1])


@pytest.mark.parametrize("game", ["cue.py", "pettingzoo:cue", "gym:cue:GAME", "gym:a,cue:GAME"])
def test_a_brain_imports_nothing_that_it_names(game, capsys):
    data = json.loads(Path("run/champion.json").read_text())
    Path("brain.json").write_text(json.dumps(data | {"game": game}))
    assert_refused(capsys, ["evaluate", "brain.json"])
