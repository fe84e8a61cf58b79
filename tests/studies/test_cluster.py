"""With a real scheduler and worker processes, all on 127.0.0.1."""

import json
import os
import shutil
import subprocess
import sys

import pytest
import tomli_w
from study_cases import command, has_ended, plan_for, results_in, waited, write_game

import modewright

pytest.importorskip("distributed")

LOOPBACK = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")


@pytest.fixture
def start(tmp_path):
    """Starts Dask's processes, each as another user's in a folder of its own."""
    started = []

    def start(role, *arguments, **variables):
        (home := tmp_path / f"{role}-{len(started)}").mkdir()
        own = {"XDG_DATA_HOME": str(home), "TMPDIR": str(home)}
        line = [sys.executable, "-m", f"distributed.cli.dask_{role}", *arguments, *LOOPBACK]
        started.append(subprocess.Popen(line, cwd=home, env=os.environ | own | variables))
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.wait()


@pytest.fixture
def scheduler(start, tmp_path):
    file = tmp_path / "scheduler.json"
    process = start("scheduler", "--port", "0", "--scheduler-file", str(file))
    waited(lambda: file.exists() and file.read_text().endswith("}"))
    return process, json.loads(file.read_text())["address"]


def test_a_cluster_gives_the_same_brains_though_a_worker_is_killed(
    start, scheduler, made, tmp_path
):
    address, out = scheduler[1], tmp_path / "out"
    (gate := tmp_path / "gate").mkdir()
    game = write_game(tmp_path / "game")
    (tmp_path / "s.toml").write_text(tomli_w.dumps(plan_for(game)))
    doomed = start("worker", address, "--no-nanny", "--nthreads", "1", GATE=str(gate))
    study = command("study", tmp_path / "s.toml", "--out", out, "--cluster", address)
    try:
        [note] = waited(lambda: list(gate.iterdir()))
        doomed.kill()
        waited(lambda: has_ended(int(note.name)))
        # The next worker can have the game and the method only from the client.
        for folder in (tmp_path / "game", *out.glob("*/game"), *out.glob("*/method")):
            shutil.rmtree(folder)
        start("worker", address, "--no-nanny", "--nthreads", "2")
        output, errors = study.communicate(timeout=240)
    finally:
        study.kill()
    assert output.startswith("6 of 6 runs finished"), errors
    assert results_in(out) == results_in(made.path)
    run = modewright.Run(out / "walk_mine_gated_1")
    assert (run.result.generation, run.manifest.is_own(game)) == (3, True)


def test_a_lost_scheduler_is_a_users_error(scheduler, plan, tmp_path):
    (process, address), out = scheduler, tmp_path / "out"
    (tmp_path / "s.toml").write_text(tomli_w.dumps(plan))
    study = command("study", tmp_path / "s.toml", "--out", out, "--cluster", address)
    try:
        waited((out / "walk_mine_gated_2" / "run.json").exists)
        process.kill()
        _, errors = study.communicate(timeout=240)
    finally:
        study.kill()
    assert study.returncode == 2
    assert "Error: the scheduler was lost" in errors


@pytest.mark.parametrize("address", ["", "nonsense://127.0.0.1:1"])
def test_a_bad_address_is_refused_before_anything_is_written(address, plan, tmp_path):
    with pytest.raises(modewright.ModewrightError, match=r"address|no Dask scheduler"):
        modewright.study(plan, tmp_path / "out", cluster=address)
    assert not (tmp_path / "out").exists()
