"""A mistake exits 2 with its cause, before any work is done or any file is touched."""

import json
import shlex
import shutil
from pathlib import Path
from unittest import mock

import pytest
from core_cases import REFERENCE, STORED, command, files_under, promised_bytes

from modewright import ModewrightError, Run, evolve, load_brain, resume
from modewright.backends.backend import ThreadBackend
from modewright.core import limits

RUSH = json.loads((REFERENCE / "teams" / "rush.json").read_text()) | {"game": "ramming"}
MODE = RUSH["modes"][0]
GO, STEER = MODE["actions"].values()


@pytest.fixture
def refusal(tmp_path, monkeypatch, capsys):
    def refusal(line):
        before = files_under(tmp_path), list(tmp_path.iterdir())
        status, out, error = command(capsys, *shlex.split(line))
        assert (status, out, error.count("\n")) == (2, "", 1)
        assert (files_under(tmp_path), list(tmp_path.iterdir())) == before
        return error

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(ThreadBackend, "play", lambda *_: pytest.fail("a trial was played"))
    shutil.copytree(STORED / "ramming-run", "run")
    Path("run/.lock").touch()
    return refusal


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("evolve raming", "unknown game 'raming'. Did you mean 'ramming'?"),
        ("evolve", "name a game"),
        ("evolve missing.py", "missing.py: cannot be read"),
        ("evolve ramming --method mmr", "Did you mean 'mm-r'?"),
        ("evolve ramming --set selection=nsga", "Did you mean 'nsga2'?"),
        ("evolve ramming --set populaton=9", "Did you mean 'population'?"),
        ("evolve ramming --set speed=3", "written rules.NAME"),
        ("evolve ramming --set rules.sped=3", "Did you mean 'speed'?"),
        ("evolve battle --set rules.opponent=chase", "Did you mean 'chasing'?"),
        ("evolve ramming --set rules.steps=1.5", "rules.steps: should be a whole number"),
        ("evolve ramming --set rules.speed=nan", "rules.speed: should be a number"),
        ("evolve ramming --set population", "KEY=VALUE"),
        ("evolve ramming --set link_rate=2", "link_rate: should be less than or equal to 1"),
        ("evolve ramming --method auto --set selection=tug", "auto would ignore it"),
        ("evolve ramming --method mm-r --set starters=2", "mm-r would ignore it"),
        ("evolve ramming --method none.py", "none.py: cannot be read"),
        ("evolve battle --set rules.opponent=chasing --set curriculum=true", "the stages set"),
        ("resume run --method mm-r --generations 9", "is a run of multinetwork, not of mm-r"),
        ("evolve ramming --generations 0", "generations: should be greater"),
        ("evolve ramming --method control --budget 10", "one generation plays 624"),
        ("evolve ramming --time soon", "a duration such as"),
        ("evolve ramming --until front.damage>1", "Did you mean 'front.damage_dealt'?"),
        ("evolve ramming --until front.damage_dealt", "cannot read the goal"),
        ("evolve ramming --set start_from=nowhere", "nowhere is not a run's folder"),
        ("evolve ramming --config none.toml", "none.toml: cannot be read"),
        ("evolve ramming --out run", "run is not empty"),
        ("evolve ramming --out run/run.json", "is a file"),
        ("evolve ramming --out run --force --set trials=0", "trials: should be greater"),
        ("resume nowhere", "not a run's folder"),
        ("resume run --generations 2", "already at 4 generations"),
        ("resume run --game battle", "is a run of ramming"),
        ("evaluate run --trials 0", "at least 1"),
        ("evaluate run --set steps=3", "Did you mean 'rules.steps'?"),
        ("evaluate none.json", "none.json: cannot be read"),
        ("pick run --goal front.dealt>1 -o x.json", "Did you mean 'front.damage_dealt'?"),
        ("pick run -o run/run.json", "belongs to a run"),
        ("games predator", "Did you mean 'predator-prey'?"),
    ],
)
def test_a_wrong_command(line, cause, refusal):
    assert cause in refusal(line)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("evolve ramming --set population=10001", "less than or equal to 10000"),
        ("evolve ramming --set rules.team_size=257", "from 1 to 256"),
        ("evolve ramming --set rules.steps=100001", "from 1 to 100000"),
        ("evolve ramming --set population=10000 --set trials=1000", "population and trials: too"),
        ("evolve ramming --set population=10000 --set rules.team_size=256", "too many scores"),
        ("evolve battle --set population=500 --set pick_trials=10000", "and pick_trials: too"),
        ("evolve ramming --set report_trials=100000 --set rules.team_size=256", "report_trials"),
        ("evaluate run --trials 250001", "too many trials"),
        ("evaluate run --trials 10000 --set rules.team_size=256", "too many scores"),
    ],
)
def test_more_than_the_limits_alone_or_multiplied(line, cause, refusal):
    assert cause in refusal(line)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("generation = 5", "unknown setting 'generation'. Did you mean 'generations'?"),
        ("generations = '5'", "generations: should be a valid integer"),
        ("[rules]\nsped = 1", "unknown rule 'sped'. Did you mean 'speed'?"),
        ("method = control", "not valid TOML"),
        ("a = " + "[" * 100_000, "nested too deeply"),
        ("a." * 200_000 + "a = 1", "nested too deeply"),
        ("'a' . \"b\"." * 50_000 + "a = 1", "nested too deeply"),
        ("#" * (limits.SETTINGS_FILE_BYTES + 1), "larger than the limit"),
    ],
    ids=lambda text: text[:20],
)
def test_a_wrong_settings_file(text, cause, refusal):
    Path("f.toml").write_text(text)
    assert f"f.toml: {cause}" in refusal("evolve ramming --config f.toml")


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"link": []}, "Did you mean 'links'?"),
        ({"sensors": [*RUSH["sensors"], "enemy_heding"]}, "Did you mean 'enemy_heading'?"),
        ({"links": [["bias", STEER + "r", 1]]}, f"Did you mean '{STEER}'?"),
        ({"links": [["bias", "bias", 1]]}, "unknown neuron 'bias'"),
        ({"links": [["bias", GO, float("nan")]]}, "links.0.2: should be a finite number"),
        ({"links": [["bias", GO, "1"]]}, "links.0.2: should be a valid number"),
        ({"neurons": [GO, STEER, GO]}, "names more than one"),
        ({"modes": [MODE, MODE]}, "every mode names a task, or"),
        ({"modes": [MODE | {"task": "front"}]}, "no mode for the task 'back'"),
        ({"modes": [{"actions": {"thrust": GO}}]}, "b: the brain has no neuron for the action"),
        ({"modes": [{"actions": {"thrust": GO, "trun": GO}}]}, "Did you mean 'turn'?"),
        ({"modes": [{"actions": {"thrust": None}}]}, "modes.0.actions.thrust: should be"),
        ({"ranges": {"turn": [-2, 2]}}, "within [-1.0, 1.0]"),
        ({"game": None}, "names no game"),
        ({"game": "raming"}, "Did you mean 'ramming'?"),
        ({"neurons": list(map(str, range(limits.NEURONS + 1)))}, "at most 10000"),
        ({"links": [["bias", GO, 1]] * (limits.LINKS + 1)}, "at most 100000"),
        (dict.fromkeys(map(str, range(20_000))), "20,000 of its entries are wrong"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_wrong_brain(change, cause, refusal):
    Path("b.json").write_text(json.dumps(RUSH | change))
    assert cause in refusal("evaluate b.json")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "not valid JSON"),
        (b"[" * 100_000, "nested too deeply"),
        (b'{"links": [], "links": []}', "stands twice"),
        (json.dumps(RUSH).encode("utf-16"), "not UTF-8"),
        (json.dumps({"format": 1, "game": "battle", "team": [RUSH] * 2}).encode(), "has 15 NPCs"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_that_is_no_brain(content, cause, refusal):
    Path("b.json").write_bytes(content)
    assert cause in refusal("evaluate b.json")


def as_windows_saves(text):
    return ("\ufeff\n" + text.replace("\n", "\n\n")).replace("\n", "\r\n").encode()


def test_ordinary_files_give_the_same_result_as_clean_ones(tmp_path):
    clean = 'game = "ramming"\nmethod = "mm-r"\nseed = 1\ngenerations = 2\npopulation = 4\n'
    folder = tmp_path / "mes réglages"
    folder.mkdir()
    (folder / "clean.toml").write_text(clean)
    typed = clean.replace("ramming", "Ramming").replace("mm-r", "MM-R")
    (folder / "typed.toml").write_bytes(as_windows_saves(typed))
    runs = [
        evolve(config=folder / f"{name}.toml", out=folder / name) for name in ("clean", "typed")
    ]
    assert promised_bytes(runs[0].path) == promised_bytes(runs[1].path)
    for file in (folder / "typed").glob("[!.]*"):
        file.write_bytes(as_windows_saves(file.read_text()))
    brain = load_brain(folder / "typed" / "champion.json")
    assert brain.links.tolist() == runs[0].champion.links.tolist()
    assert len({tuple(promised_bytes(resume(run.path, generations=3).path)) for run in runs}) == 1


def test_a_run_stopped_before_its_first_generation_needs_budget_for_one(tmp_path, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(ThreadBackend, "play", mock.Mock(side_effect=KeyboardInterrupt))
        evolve("ramming", tmp_path, method="control")
    assert Run(tmp_path).state.generation == 0
    with pytest.raises(ModewrightError, match="too small"):
        resume(tmp_path, budget=10)
