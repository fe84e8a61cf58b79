import json
import os
import shutil
import signal
from pathlib import Path

import pytest
import tomli_w
from study_cases import (
    METHOD,
    SMALL,
    command,
    files_in,
    has_ended,
    plan_for,
    results_in,
    waited,
    write_game,
)

import modewright
from modewright import ModewrightError
from modewright.analysis.comparison import HYPERVOLUME, compare

STORED = Path(__file__).parent / "stored"


def test_a_studys_run_is_the_one_that_evolve_makes(made, walk, tmp_path):
    alone = modewright.evolve(walk, tmp_path, method="multinetwork", seed=2, workers=1, **SMALL)
    for name in ("champion.json", "history.csv"):
        ours = made.path / "walk_multinetwork_free_2" / name
        assert ours.read_bytes() == (alone.path / name).read_bytes()
    assert made.summary()["finished"] == 6


def test_summaries_and_the_analysis_agree_with_evaluate_and_the_history(made):
    for both, group in ((b, g) for b in compare(made) for g in b["fresh"].groups):
        for index, (name, summary) in enumerate(zip(group.names, group.runs)):
            fresh, training = (c.metrics[HYPERVOLUME][group.label][index] for c in both.values())
            evaluated = modewright.evaluate(made.path / name, trials=3, workers=1).hypervolume
            assert [fresh, summary.fresh_hypervolume] == pytest.approx([evaluated] * 2, rel=1e-4)
            last = modewright.Run(made.path / name).history["hypervolume"][-1]
            assert training == pytest.approx(last, rel=1e-4)


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_a_stopped_study_leaves_no_process_and_redoes_no_finished_run(stop, made, plan, tmp_path):
    (gate := tmp_path / "gate").mkdir()
    (tmp_path / "s.toml").write_text(tomli_w.dumps(plan))
    out, environment = tmp_path / "out", os.environ | {"GATE": str(gate)}
    process = command("study", tmp_path / "s.toml", "--out", out, "--workers", 1, env=environment)
    try:
        [note] = waited(lambda: list(gate.iterdir()))
        process.send_signal(stop)
        _, errors = process.communicate()
    finally:
        process.kill()
    if stop == signal.SIGINT:
        assert process.returncode == 130
        assert errors.endswith(f"Go on with: modewright resume {out}\n")
    waited(lambda: has_ended(int(note.name)))
    finished = {file: file.stat().st_mtime_ns for file in out.glob("*_free_1/*.json")}
    assert len(modewright.Study(out).finished) == 2
    assert modewright.resume(out, workers=1).summary()["finished"] == 6
    assert finished == {file: file.stat().st_mtime_ns for file in finished}
    assert results_in(out) == results_in(made.path)


def test_failed_runs_are_named_stop_no_other_and_are_tried_again(walk, tmp_path):
    variants = {"raises": {"rules": {"fault": 1}}, "dies": {"rules": {"fault": 2}}, "well": {}}
    plan = {"games": [walk], "methods": ["control"], "runs": 1, "variants": variants, **SMALL}
    out = tmp_path / "out"

    with pytest.raises(KeyboardInterrupt):
        modewright.study(plan, out, workers=1, on_update=interrupt)
    process = command("resume", out, "--workers", 1, "--json", env=os.environ | {"FAULTS": "1"})
    output, errors = process.communicate()
    result = json.loads(output)
    assert (process.returncode, result["finished"]) == (1, 1)
    assert "the bridge is out" in result["failed"]["walk_control_raises_1"]
    assert "exit code 7" in result["failed"]["walk_control_dies_1"]
    assert "walk_control_raises_1 failed" in errors
    assert "2 runs failed: walk_control_raises_1 and" in modewright.report(out).findings[1]
    assert modewright.resume(out, workers=1).summary()["finished"] == 3
    assert not list(out.glob("*/failure.txt"))


def test_a_study_grows_but_is_replaced_only_by_force(made, plan, tmp_path):
    out = shutil.copytree(made.path, tmp_path / "out")
    (out / "notes.txt").write_text("mine")
    with pytest.raises(ModewrightError, match="holds a different study"):
        modewright.study(plan, out, generations=2)
    with pytest.raises(ModewrightError, match="extends one run"):
        modewright.resume(out, generations=9)
    with pytest.raises(ModewrightError, match="not empty"):
        modewright.study(plan, tmp_path)
    assert results_in(out) == results_in(made.path)
    modewright.study(plan, out, runs=1, generations=2, force=True, workers=1)
    grown = modewright.study(plan, out, generations=2, workers=1)
    assert [summary.generations for _, summary in grown.finished] == [2] * 6
    assert (out / "notes.txt").read_text() == "mine"


@pytest.mark.parametrize(
    "name",
    [
        "study.toml",
        "summaries/walk_control_free_2.json",
        "walk_control_free_1/failure.txt",
        "walk_control_free_1/run.json",
        "walk_control_free_1/history.csv",
        "walk_control_free_1/game/walk.py",
    ],
)
def test_force_replaces_no_file_that_the_study_did_not_write(name, plan, tmp_path):
    (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
    (tmp_path / name).write_text("mine")
    for _ in range(2):
        with pytest.raises(ModewrightError, match="Move it"):
            modewright.study(plan, tmp_path, force=True)
        assert (tmp_path / name).read_text() == "mine"


def test_force_keeps_an_edited_plan_and_the_users_files_in_runs(made, plan, tmp_path):
    out = shutil.copytree(made.path, tmp_path / "out")
    mine = [out / "walk_mine_gated_2" / name for name in ("enemy.json", "game/notes.txt")]
    for file in mine:
        file.write_text("mine")
    written = (out / "study.toml").read_text()
    (out / "study.toml").write_text(f"# My notes\n{written}")
    before = files_in(out)
    with pytest.raises(ModewrightError, match=r"did not write .*study\.toml"):
        modewright.study(plan, out, runs=1, force=True)
    assert files_in(out) == before
    (out / "study.toml").write_text(written)
    with pytest.raises(KeyboardInterrupt):
        modewright.study(plan, out, runs=1, force=True, workers=1, on_update=interrupt)
    left = files_in(out / "walk_mine_gated_2").keys() - {".lock"}
    assert left == {"enemy.json", "game/notes.txt"}


def interrupt(update):
    raise KeyboardInterrupt


@pytest.mark.parametrize("again", [False, True], ids=["new", "forced"])
def test_a_kill_at_any_write_as_a_study_begins_leaves_a_usable_folder(
    again, walk, tmp_path, monkeypatch
):
    plan, replace = {"games": [walk], "methods": ["control"], "runs": 1, **SMALL}, os.replace
    monkeypatch.setattr("modewright.studies.study.run_locally", lambda *_: None)
    modewright.study(plan, tmp_path / "whole")
    kills = []

    def copy_and_replace(source, target):
        """The folder as a kill would leave it: with no tidying up."""
        kills.append(shutil.copytree(tmp_path / "out", tmp_path / f"kill-{len(kills)}"))
        replace(source, target)

    if again:
        modewright.study(plan, tmp_path / "out")
    with monkeypatch.context() as patch:
        patch.setattr(os, "replace", copy_and_replace)
        modewright.study(plan, tmp_path / "out", force=again)
    assert len(kills) >= 6
    for out in kills:
        modewright.study(plan, out)
        assert files_in(out).keys() >= files_in(tmp_path / "whole").keys()
        assert modewright.Run(out / "walk_control_1").state.generation == 0


def test_a_finished_study_of_the_first_release_opens_whole(tmp_path):
    out = shutil.copytree(STORED / "finished", tmp_path / "out")
    study = modewright.resume(out)
    assert (study.summary()["finished"], study.summary()["generations"]) == (3, 24)
    assert (
        modewright.study(out / "study.toml", out).plan.as_toml() == (out / "study.toml").read_text()
    )
    for job, summary in study.finished:
        assert summary.champion.scores == pytest.approx(
            modewright.Run(study.run_path(job)).champion.origin.scores, rel=1e-5
        )
    assert "for multinetwork" in " ".join(modewright.report(study).findings)
    assert results_in(out) == results_in(STORED / "finished")


def test_a_killed_study_of_the_first_release_resumes_to_the_same_results(tmp_path):
    out = shutil.copytree(STORED / "killed", tmp_path / "out")
    assert len(modewright.Study(out).finished) == 1
    resumed, finished = modewright.resume(out, workers=1), modewright.Study(STORED / "finished")
    assert len(resumed.finished) == 3
    for (job, ours), (_, theirs) in zip(resumed.finished, finished.finished):
        older = theirs.model_fields_set
        assert ours.model_dump(include=older) == theirs.model_dump(include=older)
        history = f"{job.name}/history.csv"
        assert (out / history).read_bytes() == (finished.path / history).read_bytes()


def test_a_study_keeps_to_the_game_and_the_method_as_they_were(made, tmp_path):
    plan = plan_for(write_game(tmp_path / "game"))

    def edit(update):
        (tmp_path / "game" / "lengths.py").write_text("STEPS = 9\n")
        (tmp_path / "game" / "goal.txt").write_text("4")
        (tmp_path / "game" / "mine.py").write_text(METHOD + "# Edited")

    edited = modewright.study(plan, tmp_path / "out", workers=1, on_update=edit)
    assert results_in(edited.path) == results_in(made.path)
    with pytest.raises(ModewrightError, match="walk has changed"):
        modewright.study(plan, edited.path, runs=3)
    write_game(tmp_path / "game")
    (tmp_path / "game" / "mine.py").write_text(METHOD + "# Edited")
    with pytest.raises(ModewrightError, match="mine has changed"):
        modewright.study(plan, edited.path, runs=3)


def test_summaries_alone_show_that_the_game_has_changed(tmp_path):
    walk, out = write_game(tmp_path / "game"), tmp_path / "study"
    modewright.study(walk, out, methods=["control"], runs=1, workers=1, **SMALL)
    shutil.rmtree(out / "walk_control_1")
    (tmp_path / "game" / "goal.txt").write_text("4")
    with pytest.raises(ModewrightError, match="walk has changed"):
        modewright.study(walk, out, methods=["control", "mm-p"], runs=1, workers=1, **SMALL)


def test_a_study_does_not_grow_from_a_start_that_has_changed(walk, tmp_path):
    base = modewright.evolve(walk, tmp_path / "base", method="control", workers=1, **SMALL)
    settings = {"methods": ["control"], "start_from": base.path, "workers": 1, **SMALL}
    modewright.study(walk, tmp_path / "study", runs=1, **settings)
    modewright.study(walk, tmp_path / "study", runs=2, **settings)
    modewright.resume(base, generations=5)
    with pytest.raises(ModewrightError, match="start has changed"):
        modewright.study(walk, tmp_path / "study", runs=3, **settings)


def test_only_the_runs_of_a_mended_method_start_again(tmp_path):
    walk, out = write_game(tmp_path / "game"), tmp_path / "study"
    mine = tmp_path / "game" / "mine.py"
    mine.write_text(METHOD + "Mine.tell = lambda self, outcomes: 1 / 0\n")
    settings = {"methods": ["control", str(mine)], "runs": 1, "workers": 1, **SMALL}
    assert [*modewright.study(walk, out, **settings).failures] == ["walk_mine_1"]
    kept = files_in(out / "walk_control_1")
    mine.write_text(METHOD)
    assert modewright.study(walk, out, **settings).summary()["finished"] == 2
    assert files_in(out / "walk_control_1") == kept


def test_a_setting_goes_to_the_methods_that_have_it(walk, tmp_path):
    plan = {"games": [walk], "methods": ["control", walk.replace("walk.py", "mine.py")], **SMALL}
    with pytest.raises(ModewrightError, match="Did you mean 'flavour'"):
        modewright.study(plan, tmp_path, flavor="hot")
    with pytest.raises(KeyboardInterrupt):
        modewright.study(plan, tmp_path, runs=1, workers=1, flavour="hot", on_update=interrupt)
    assert modewright.Run(tmp_path / "walk_mine_1").settings.flavour == "hot"
    assert "flavour" not in modewright.Run(tmp_path / "walk_control_1").settings.as_table()


def test_the_command_passes_on_a_setting_of_a_users_method(walk, tmp_path):
    def study(assignment):
        settings = [f"--set={name}={value}" for name, value in SMALL.items()]
        mine = ["--method", walk.replace("walk.py", "mine.py"), "--set", assignment]
        process = command("study", walk, "--out", tmp_path, "--runs", 1, *settings, *mine)
        return process.communicate()[1], process.returncode

    error, status = study("runs=2")
    assert status == 2
    assert "unknown setting 'runs'" in error
    assert study("flavour=hot")[1] == 0
    assert modewright.Run(tmp_path / "walk_mine_1").settings.flavour == "hot"


def test_a_strangers_study_imports_its_code_only_when_named(made, walk, tmp_path, monkeypatch):
    out = shutil.copytree(made.path, tmp_path / "out")
    shutil.rmtree(out / "walk_mine_gated_2")
    (out / "summaries" / "walk_mine_gated_2.json").unlink()
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "another user"))
    with pytest.raises(ModewrightError, match="unless you name it"):
        modewright.resume(out)
    with pytest.raises(ModewrightError, match="pass it as --method"):
        modewright.resume(out, game=walk)
    modewright.resume(out, game=walk, method=walk.replace("walk.py", "mine.py"), workers=1)
    assert results_in(out) == results_in(made.path)
