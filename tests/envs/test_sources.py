import sys

import pytest
from outside import play

from modewright import evolve, resume
from modewright.backends.catalogue import is_built_in, load_game
from modewright.core.errors import ModewrightError

SINGLE = """
import gymnasium, outside

class Door(outside.Sampler):
    pass

class Hinge(gymnasium.Wrapper):
    pass
"""
REGISTERED = SINGLE + "gymnasium.register('Door-v3', Door, max_episode_steps=3)"
TEAM = """
import pettingzoo, outside

class Pair(outside.Relay):
    def __init__(self):
        super().__init__([[0, 2]] * 2)
"""


@pytest.fixture
def write(tmp_path, monkeypatch):
    """Write a module in the current folder. What it imports and registers is then forgotten."""
    from gymnasium import registry

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))

    def write(text, name="doors.py"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)

    yield write
    sys.modules.pop("doors", None)
    registry.pop("Door-v3", None)


@pytest.mark.parametrize(("text", "steps"), [(SINGLE, 5), (REGISTERED, 3)], ids=["class", "id"])
@pytest.mark.parametrize("source", ["doors.py", "gym:doors.py", "gym:doors"])
def test_the_only_environment_of_a_file_needs_no_name(write, source, text, steps):
    write(text)
    assert not is_built_in(source)
    assert "doors" not in sys.modules
    game = load_game(source)
    assert play(game).scores == play(load_game(game.source)).scores == steps
    assert not is_built_in(game.source)


@pytest.mark.parametrize("source", ["gym:doors:Door-v3", "gym:doors.py:Door-v3", "gym:doors:door"])
def test_an_id_that_a_module_registers_is_found(write, source):
    write(REGISTERED)
    assert play(load_game(source)).scores == 3


def test_a_file_elsewhere_takes_rules_and_reaches_workers_from_any_folder(write, monkeypatch):
    write(SINGLE, "old, new/doors.py")
    source = load_game("gym:old, new/doors.py:Door").source
    monkeypatch.chdir("..")
    assert play(load_game(source, {"steps": 7}), workers=2).scores == 7


@pytest.mark.parametrize("source", ["doors.py", "pettingzoo:doors", "pettingzoo:doors.py:Pair"])
def test_a_parallel_environment_in_a_file_is_found(write, source):
    write(TEAM)
    assert play(load_game(load_game(source).source)).scores.mean() == 101


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("doors.py", SINGLE + "class Gate(Door): pass", r"gym:.*doors.py:Door, gym:.*py:Gate"),
        ("doors.py", "import gymnasium", r"defines no Env.*gym:.*doors.py:FUNCTION"),
        ("doors.py", "import gymnasium\n1 / 0", r"(?s)line 2.*ZeroDivisionError"),
        ("doors.py", SINGLE + "GAME = 3", "GAME = Game"),
        ("random.py", SINGLE, "Rename it"),
    ],
    ids=["several", "none", "fault", "a game", "a taken name"],
)
def test_a_file_that_gives_no_one_environment_says_what_to_do(write, name, text, message):
    write(text, name)
    with pytest.raises(ModewrightError, match=message):
        load_game(name)


@pytest.mark.parametrize(
    ("source", "recorded"),
    [
        ("gym:CartPole", "gym:CartPole-v1"),
        ("gym:cartpole,Blackjack", "gym:CartPole-v1,Blackjack-v1"),
        ("gym:deep-sea-treasure", "gym:deep-sea-treasure-v0"),
        ("gym:cartpole-v1", "gym:cartpole-v1"),
        ("pettingzoo:mpe/simple", "pettingzoo:mpe/simple-v3"),
        ("pettingzoo:mpe/simple_v3", "pettingzoo:mpe/simple-v3"),
        ("pettingzoo:classic/rps-v2", "pettingzoo:classic/rps-v2"),
        ("pettingzoo:mpe2.simple_v3", "pettingzoo:mpe2.simple_v3"),
    ],
)
def test_an_id_is_recorded_with_its_latest_version(source, recorded):
    assert load_game(source, {"calibration_steps": 5}).source == recorded


def test_only_sources_that_import_nothing_they_name_are_safe():
    assert all(map(is_built_in, ["ramming", "gym:CartPole", "gym:CartPole-v1,Acrobot-v1"]))
    unsafe = ["gym:this:Env", "gym:CartPole-v1,this:Env", "pettingzoo:this", "ramming.py", ""]
    unsafe += ["gym:this.py", "gym:CartPole-v1, this.PY", "pettingzoo:this/env-v0"]
    assert not any(map(is_built_in, unsafe))
    for source in ("gym:this", "gym:this/Env-v0", "gym:this.Env"):
        with pytest.raises(ModewrightError, match="unknown environment"):
            load_game(source)
    assert "this" not in sys.modules


@pytest.mark.parametrize("source", ["doors.py", "gym:doors:Door"])
def test_a_run_does_not_resume_across_an_edit_to_its_file(write, source):
    write(SINGLE)
    few = {"workers": 1, "pick_trials": 1, "report_trials": 2, "rules": {"steps": 2}}
    evolve(source, "run", generations=1, **few)
    assert resume("run", generations=2).state.generation == 2
    write(SINGLE.replace("pass", "steps = 1", 1))
    with pytest.raises(ModewrightError, match=r"has changed since run began \(its file\)"):
        resume("run", generations=3)
