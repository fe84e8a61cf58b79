"""Loading a game's file, and what a run does when that file changes."""

import sys
from pathlib import Path

import pytest
from small_games import blamed_line, value_of, write, write_game

import modewright
from modewright import GameError, ModewrightError
from modewright.contract.loader import load_game_file, source_files

PLAIN = "compiled=False"
QUICK = {"method": "control", "seed": 1, "workers": 1, "generations": 1, "report_trials": 2}


@pytest.mark.parametrize("name", ["random.py", "numpy.py", "my game.v2.py", "größe/1st.py"])
def test_a_file_may_have_any_name(name):
    path_before = list(sys.path)
    top = "import random\nHALF = random.Random(0).uniform(0.5, 0.5)"
    game = load_game_file(write_game("state.value = HALF", top, declared=PLAIN, name=name))
    assert value_of(game) == 0.5
    assert game.source == str(Path(name).resolve())
    assert sys.path == path_before


def test_two_games_keep_their_own_modules_of_one_name():
    games = []
    for value in (1, 2):
        write(f"{value}/helpers.py", f"VALUE = {value}")
        step = "import helpers\nstate.value = helpers.VALUE"
        games.append(load_game_file(write_game(step, declared=PLAIN, name=f"{value}/game.py")))
    assert [value_of(game) for game in games] == [1, 2]
    assert "helpers" not in sys.modules


def test_source_files_are_all_that_the_game_uses_and_nothing_else():
    used = {
        "parts/__init__.py": "from . import walls",
        "parts/walls.py": "import sizes",
        "sizes.py": "",
        "levels/one.txt": "3",
        "late.py": "import later",
        "later.py": "",
    }
    for name, text in (used | {"unused.py": "", ".hidden": ""}).items():
        write(f"game/{name}", text)
    top = """
        import parts.walls, pathlib
        HERE = pathlib.Path(__file__).parent
        LEVEL = np.loadtxt(HERE / "levels" / "one.txt")
        (HERE / ".hidden").read_text()
        (HERE / "log.txt").write_text("loaded")
    """
    file = write_game("import late", top, name="game/main.py")
    first, *others, index = source_files(load_game_file(file)).items()
    assert index[0] == ".modewright.json"
    assert first == ("main.py", file.read_bytes())
    assert dict(others) == {name: text.encode() for name, text in used.items()}
    assert source_files(modewright.load_game("ramming")) == {}


@pytest.mark.parametrize(
    ("top", "line", "reason"),
    [
        ("x = (1,,)", "x = (1,,)", "SyntaxError"),
        ("import broken", "size = 1 / 0", "ZeroDivisionError"),
        ("import nowhere", "import nowhere", "No module named 'nowhere'"),
        ("raise SystemExit(1)", "raise SystemExit(1)", "SystemExit"),
    ],
)
def test_an_error_in_the_file_is_shown_at_its_line(top, line, reason):
    write("broken.py", "\nsize = 1 / 0")
    with pytest.raises(GameError, match=reason) as caught:
        load_game_file(write_game(top=top))
    assert blamed_line(caught.value) == line
    assert "loader.py" not in str(caught.value)


@pytest.mark.parametrize(
    ("declared", "reason"),
    [
        ("tasks='hunt'", "`tasks` should be a list of str"),
        ("actions=['push']", "`actions` should be a list of Continuous or Discrete"),
        ("objectives=['value']", "`objectives` should be a list of Maximise"),
        ("sensors=['a', 'a']", "names more than one sensor"),
        ("state={'x': 0.0}", "'x' cannot be 0.0"),
        ("state={'x': (float, 0)}", "lengths of 1 or more"),
        ("state={'x': (float, 10**6, 10**6)}", "too many numbers in 'x'"),
        ("state={'clock': int}", "already has a field 'clock'"),
        ("rules={'name': 'text'}", "'name' cannot be"),
    ],
)
def test_a_wrong_declaration_is_explained(declared, reason):
    with pytest.raises(GameError, match=reason):
        load_game_file(write_game(declared=declared))


def test_a_file_must_exist_and_hold_a_game():
    with pytest.raises(ModewrightError, match="cannot be read"):
        load_game_file("missing.py")
    with pytest.raises(GameError, match="must set GAME"):
        load_game_file(write("empty.py", ""))


@pytest.mark.parametrize("edited", ["helpers.py", "level.txt"])
def test_an_edit_counts_in_the_next_run_and_bars_resuming_the_last(edited, caplog):
    read = "int(open(__file__.replace('helpers.py', 'level.txt')).read())"
    write("helpers.py", f"VALUE = 100 + {read}")
    write("level.txt", "1")
    game = write_game("state.value = VALUE", "from helpers import VALUE", declared=PLAIN)
    assert modewright.evolve(game, "old", **QUICK).summary()["scores"] == {"value": 101}
    # The same size, and most likely the same second.
    write(edited, Path(edited).read_text().replace("1", "2"))
    expected = 201 if edited == "helpers.py" else 102
    assert modewright.evolve(game, "new", **QUICK).summary()["scores"] == {"value": expected}
    with pytest.raises(ModewrightError, match=rf"has changed .*\({edited}\)"):
        modewright.resume("old", generations=2)
    with caplog.at_level("INFO", "modewright"):
        modewright.evaluate("new", trials=1, workers=1)
        assert "own copy" not in caplog.text
        assert modewright.evaluate("old", trials=1, workers=1).champion.scores == {"value": 101}
    assert "the run's own copy" in caplog.text


@pytest.mark.parametrize(
    ("declared", "good", "bad", "expected"),
    [("np.int64(3)", 2, 2.5, "a whole number"), ("np.True_", False, 0.5, "true or false")],
)
def test_a_rule_declared_with_numpy_is_not_rounded_to_fit(declared, good, bad, expected):
    game = load_game_file(write_game(declared=f"rules={{'odd': {declared}}}"))
    assert game.with_rules({"odd": good}).rule_values == {"odd": good}
    with pytest.raises(modewright.ModewrightError, match=expected):
        game.with_rules({"odd": bad})
