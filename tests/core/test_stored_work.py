"""Files of format 1, which every later version must open. Never write them afresh."""

import json
import shutil
import tomllib
import zipfile
from contextlib import suppress
from math import tanh

import pytest
from core_cases import STORED, command, promised_bytes

from modewright import ModewrightError, Npc, Run, evaluate, evolve, load_brain, resume, save_brain
from modewright.runs import manifest
from modewright.search.methods import METHODS

# `runs.zip` holds each of these as commit 195d530 left it: `finished` after 8 generations, and
# `killed` between writing the fifth one's history and its checkpoint.
PAPERS = [
    "control",
    "multitask",
    "multinetwork",
    "mm-p",
    "mm-r",
    "mm-d",
    "game-file",
    "environment",
]
AUTO = ["auto", "auto-blind"]


@pytest.fixture
def stored(name, tmp_path):
    """The killed run and the finished one, as if this user had made them."""
    with zipfile.ZipFile(STORED / "runs.zip") as archive:
        archive.extractall(tmp_path, [each for each in archive.namelist() if each.startswith(name)])
    paths = tmp_path / name / "killed", tmp_path / name / "finished"
    for path in paths:
        data = json.loads((path / "run.json").read_text())
        data["signature"] = manifest._signature(Run(path).settings.game, data["files"])
        (path / "run.json").write_text(json.dumps(data))
    return paths


@pytest.mark.parametrize("name", PAPERS)
def test_a_killed_run_of_the_papers_resumes_to_the_bytes_that_it_would_have_had(stored):
    killed, finished = stored
    assert (Run(killed).state.generation, Run(killed).result) == (4, None)
    assert promised_bytes(resume(killed).path) == promised_bytes(finished)


@pytest.mark.parametrize("name", PAPERS)
def test_the_papers_methods_give_the_champions_that_they_always_gave(stored, name, tmp_path):
    finished = stored[1]
    game = finished / "game" / "cue.py" if name == "game-file" else None
    again = evolve(game, tmp_path / "again", config=finished / "settings.toml")
    assert promised_bytes(again.path) == promised_bytes(finished)


@pytest.mark.parametrize("name", PAPERS + AUTO)
def test_a_finished_run_opens_whole(stored):
    run = Run(stored[1])
    assert (run.history["generation"][-1], run.summary()["stopped_by"]) == (8, "generations")
    found = evaluate(run, trials=3, seed=run.settings.seed)
    assert found.brains and found.champion.scores == pytest.approx(run.champion.origin.scores)


@pytest.mark.parametrize("name", ["mm-r", "auto"])
def test_resuming_a_finished_run_adds_its_baselines_and_keeps_its_champion(stored):
    before = promised_bytes(stored[1])
    summary = resume(stored[1]).summary()
    assert summary["baselines"]["random"].keys() == summary["scores"].keys()
    assert summary["beats_random"] is False and promised_bytes(stored[1]) == before


@pytest.mark.parametrize("name", AUTO)
def test_settings_of_auto_still_start_a_run(stored, name, tmp_path):
    config = stored[1] / "settings.toml"
    assert tomllib.loads(config.read_text()).keys() > {"starters", "places", "selection"}
    assert evolve(config=config, out=tmp_path / "new", generations=1).settings.method == name


@pytest.mark.parametrize("name", ["auto", "mm-r"])
def test_a_run_of_an_earlier_version_carries_its_brains_and_history_on(
    stored, name, monkeypatch, caplog
):
    method, started = METHODS[name], []
    monkeypatch.setattr(method, "version", max(2, method.version))
    start = method.start
    monkeypatch.setattr(method, "start", lambda *given: started.append(given[1]) or start(*given))
    before = Run(stored[0])
    pools, trials = before.pools(before.game()), before.history["trials"]
    run = resume(stored[0])
    assert f"earlier version of {name}" in caplog.text
    assert [p.brains[0].links.tolist() for p in started[0]] == [
        p.brains[0].links.tolist() for p in pools
    ]
    assert run.history["trials"][:4] == trials and run.history["generation"] == [*range(1, 9)]
    monkeypatch.setattr(method, "version", 1)
    with pytest.raises(ModewrightError, match=r"has version \d+, and this one reads version 1"):
        resume(stored[0], generations=9)


@pytest.mark.parametrize("generations", [4, 5, 500])
@pytest.mark.parametrize("name", AUTO)
def test_an_earlier_auto_goes_on_however_much_of_its_limit_is_left(stored, generations):
    def stop_soon(update):
        if update.row["generation"] == 6:
            raise KeyboardInterrupt

    with suppress(KeyboardInterrupt):
        resume(stored[0], generations=generations, on_update=stop_soon)
    run = Run(stored[0])
    assert run.history["generation"] == [*range(1, min(generations, 6) + 1)]
    assert (run.result is not None) == (generations < 6)


@pytest.mark.parametrize("name", ["game-file"])
def test_the_rules_that_the_user_set_are_told_from_those_that_were_only_stored(stored, tmp_path):
    path, edited = stored[1], tmp_path / "cue.py"
    edited.write_text((path / "game/cue.py").read_text().replace("steps=1", "steps=2"))
    assert Run(path, str(edited)).game().rule_values == {"shown_steps": 2}
    settings = path / "settings.toml"
    settings.write_text(settings.read_text().replace("shown_steps = 1", "shown_steps = 3"))
    assert Run(path, str(edited)).game().rule_values == {"shown_steps": 3}


@pytest.mark.parametrize("name", ["brain.json", "team.json"])
def test_a_stored_brain_or_team_plays_as_it_did(name):
    team = load_brain(STORED / name)
    [scored] = evaluate(team, trials=20, seed=team.origin.seed).brains
    assert scored.scores == pytest.approx(team.origin.scores)


def test_every_key_keeps_its_meaning_also_when_saved_again(tmp_path):
    stored = load_brain(STORED / "every-key.json")
    save_brain(stored, tmp_path / "again.json")
    again = load_brain(tmp_path / "again.json")
    assert again.interface == stored.interface
    for npc in map(Npc, (stored, again)):
        steps = [
            npc.step({"warmth": x}, task) for x, task in [(30, "day"), (20, "day"), (0, "night")]
        ]
        paces = [2 + 2 * tanh(tanh(1)), 2 + 2 * tanh(tanh(0.5 * tanh(1))), 0]
        assert [step["pace"] for step in steps] == pytest.approx(paces, abs=1e-3)
        assert [step["door"] for step in steps] == [1, 0, 0]


@pytest.mark.parametrize("name", ["ramming-run", "battle-run", "auto-run", "blind-run"])
def test_a_half_finished_run_is_finished(name, tmp_path):
    path = shutil.copytree(STORED / name, tmp_path / name)
    assert (Run(path).state.generation, Run(path).result) == (4, None)
    run = resume(path)
    assert run.history["generation"] == list(range(1, 9))
    assert (
        (path / "history.csv").read_text().startswith((STORED / name / "history.csv").read_text())
    )
    assert run.champion.origin.scores.keys() == set(run.scoreboard.names)


@pytest.mark.parametrize(
    ("file", "arguments"),
    [
        ("brain.json", ["evaluate", "brain.json"]),
        ("team.json", ["evaluate", "team.json"]),
        ("battle-run/run.json", ["resume", "battle-run"]),
        ("battle-run/checkpoint.json", ["resume", "battle-run"]),
    ],
)
def test_a_newer_format_is_refused_by_name(file, arguments, tmp_path, monkeypatch, capsys):
    shutil.copytree(STORED, tmp_path, dirs_exist_ok=True)
    shutil.copy(
        STORED / "battle-run/checkpoint.json", tmp_path / "battle-run/checkpoint.earlier.json"
    )
    (tmp_path / file).write_text(json.dumps({"format": 99, "anything": "else"}))
    monkeypatch.chdir(tmp_path)
    status, _, error = command(capsys, *arguments)
    assert status == 2 and f"{file}: format 99 is newer" in error
