import ctypes
import math
import multiprocessing
import os
import signal
import struct
import subprocess
import sys
import threading
import time
from dataclasses import replace
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import psutil
import pytest
from outside import Faulty, Sampler, play, random_batch, random_brain

import modewright
from modewright.backends import processes
from modewright.backends.backend import open_backend
from modewright.backends.batch import RANDOM, Variants
from modewright.backends.catalogue import load_game
from modewright.core.errors import GameError
from modewright.core.processes import _join_a_job
from modewright.envs import from_gymnasium

SEEDS = np.arange(60).reshape(3, 20)

PLAIN_GAME = """
from modewright.contract import Continuous, Game, Maximise, random
from beside import STEPS

def start(state, rules):
    state.x = random(state)

def sense(state, rules, sensors):
    sensors.x[0] = state.x

def step(state, rules, actions):
    state.x += rules.speed * actions.push[0]
    state.done = state.clock == STEPS

def score(state, rules, scores):
    scores.x[0] = state.x

GAME = Game(
    name="drift", sensors=["x"], actions=[Continuous("push")], objectives=[Maximise("x")],
    rules={"speed": 1.0}, state={"x": float}, start=start, sense=sense, step=step, score=score,
    compiled=False,
)
"""

# It has no `__main__` guard, and its environment exists nowhere but in the script itself.
SCRIPT = """
import sys
import outside
import modewright
from modewright.envs import from_gymnasium

class Mine(outside.Faulty):
    pass

print("begun", flush=True)
game = from_gymnasium(lambda: Mine(sys.argv[1], sys.argv[2]))
outside.play(game, [[1], [777]], workers=int(sys.argv[3]))
"""


def workers_alive():
    return [each for each in psutil.Process().children() if "serve(" in " ".join(each.cmdline())]


def eventually(condition):
    deadline = time.monotonic() + 30
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return result


def assert_same(one, other):
    for field in ("scores", "steps", "usage", "sensors", "traces"):
        np.testing.assert_equal(getattr(one, field), getattr(other, field))


def test_outcomes_are_the_same_for_any_number_of_workers():
    game = load_game("gym:CartPole-v1,Pendulum-v1", {"max_episode_steps": 30})
    batches = [random_batch(game, SEEDS), random_batch(game, SEEDS.T, task=1, traced=True)]
    brain = random_brain(game)
    variants = Variants(brain, np.random.default_rng(0).normal(size=(3, len(brain.links))))
    for lineups in (variants, [RANDOM] * 3):
        batches.append(replace(batches[0], lineups=lineups, observed=True))
    with open_backend(game, 1) as alone, open_backend(game, 3) as shared:
        for one, other in zip(alone.play(batches), shared.play(batches)):
            assert_same(one, other)
        assert len(workers_alive()) == 3
    assert not workers_alive()


def players(backend):
    return set(backend.play([random_batch(backend.game, SEEDS)])[0].scores.flat)


class Signed(Sampler):
    def reward(self, action):
        return os.getpid() / self.steps


def test_workers_take_over_when_the_play_has_lasted(monkeypatch):
    monkeypatch.setattr(processes, "available_cores", lambda: 2)
    monkeypatch.setattr(processes, "_SECONDS_ALONE", math.inf)
    with open_backend(from_gymnasium(Signed, steps=1)) as backend:
        assert players(backend) == {os.getpid()}
        assert not workers_alive()
        monkeypatch.setattr(processes, "_SECONDS_ALONE", 0)
        eventually(lambda: os.getpid() not in players(backend))
        assert len(workers_alive()) == 2
        assert players(backend) <= {worker.pid for worker in workers_alive()}


def test_a_worker_has_the_callers_path_variables_and_folder(tmp_path, monkeypatch):
    (tmp_path / "wages.py").write_text(
        "import os, outside\n"
        "class Paid(outside.Sampler):\n"
        "    def reward(self, action): return float(os.environ['WAGE']) * len(os.listdir())\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setenv("WAGE", "3")
    (tmp_path / "levels" / "only").mkdir(parents=True)
    monkeypatch.chdir(tmp_path / "levels")
    assert (play(load_game("gym:wages:Paid"), SEEDS, workers=2).scores == 15).all()


@pytest.mark.parametrize("is_granted", [True, False])
def test_a_worker_on_windows_asks_for_a_job_that_ends_with_it(is_granted, capsys):
    kernel32, handle = Mock(), 2**40
    kernel32.CreateJobObjectW.return_value, kernel32.GetCurrentProcess.return_value = handle, 7
    kernel32.AssignProcessToJobObject.return_value = is_granted
    _join_a_job(kernel32)
    job, kind, limits, size = kernel32.SetInformationJobObject.call_args.args
    # JobObjectExtendedLimitInformation, with only JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE set.
    assert (job.value, kind) == (handle, 9)
    assert ctypes.string_at(limits, size) == struct.pack("<16xI124x", 0x2000)
    assert [each.value for each in kernel32.AssignProcessToJobObject.call_args.args] == [handle, 7]
    assert ("may outlive" in capsys.readouterr().err) != is_granted


class Simulated(Faulty):
    """Forks a simulator, which has a file in the folder until it is closed."""

    def __init__(self, fault, folder):
        super().__init__(fault, folder)
        self.simulator = multiprocessing.get_context("fork").Process(target=time.sleep, args=(60,))
        self.simulator.start()
        self.mark = self.folder / f"{self.simulator.pid}.simulator"
        self.mark.touch()

    def close(self):
        self.simulator.kill()
        self.simulator.join()
        self.mark.unlink()


@pytest.mark.parametrize(("fault", "unclosed"), [("nan", 0), ("die", 1)])
def test_no_simulator_outlives_its_worker(tmp_path, fault, unclosed):
    game = from_gymnasium(Simulated, fault=fault, folder=str(tmp_path))
    with open_backend(game, 2) as backend, pytest.raises(GameError, match="seed 777"):
        players(backend)
        simulators = [psutil.Process(int(mark.stem)) for mark in tmp_path.glob("*.simulator")]
        backend.play([random_batch(game, [[1, 777]])])
    assert len(simulators) == 2
    eventually(lambda: not any(map(is_running, simulators)))
    assert len(list(tmp_path.glob("*.simulator"))) == unclosed


def test_a_plain_game_from_a_file_plays_on_workers_unless_it_has_changed(tmp_path):
    (tmp_path / "drift.py").write_text(PLAIN_GAME)
    (tmp_path / "beside.py").write_text("STEPS = 4")
    game = load_game(tmp_path / "drift.py", {"speed": 0.5})
    assert_same(play(game, SEEDS), play(game, SEEDS, workers=2))
    (tmp_path / "beside.py").write_text("STEPS = 5")
    with pytest.raises(GameError, match="has changed"):
        play(game, SEEDS, workers=2)


def test_a_game_that_cannot_be_sent_plays_here(caplog):
    lock = threading.Lock()
    game = from_gymnasium(lambda: lock and Sampler())
    assert (play(game, SEEDS, workers=2).scores == 5).all()
    assert "one core" in caplog.text


@pytest.mark.parametrize(
    ("fault", "workers", "message"),
    [
        ("raise", 1, r"seed 777.*outside.py.*return \[\]\[self.clock\].*IndexError"),
        ("raise", 2, r"seed 777.*outside.py.*return \[\]\[self.clock\].*IndexError"),
        ("exit", 1, r"seed 777.*SystemExit"),
        ("die", 2, r"died in task 'main' with trial seed 777 \(signal 9"),
    ],
)
def test_a_fault_names_its_trial_and_the_backend_plays_on(fault, workers, message):
    game = from_gymnasium(Faulty, fault=fault)
    with open_backend(game, workers) as backend:
        with pytest.raises(GameError, match=f"(?s){message}"):
            backend.play([random_batch(game, SEEDS + 750)])
        assert (backend.play([random_batch(game, SEEDS)])[0].scores == 5).all()
    assert not workers_alive()


def test_a_run_resumes_after_a_worker_dies_as_if_nothing_had_happened(tmp_path):
    mine = tmp_path / "mine"

    class Mined(Sampler):
        def reward(self, action):
            if mine.exists():
                os._exit(7)
            return action * self.shown[0]

    game = from_gymnasium(Mined)
    settings = {"method": "control", "seed": 1, "generations": 3}
    modewright.evolve(game, tmp_path / "whole", workers=1, **settings)
    with pytest.raises(GameError, match=r"trial seed \d+ \(exit code 7\)"):
        modewright.evolve(
            game, tmp_path / "broken", workers=2, on_update=lambda _: mine.touch(), **settings
        )
    mine.unlink()
    modewright.resume(tmp_path / "broken", game=game)
    for name in ("history.csv", "champion.json"):
        assert (tmp_path / "broken" / name).read_bytes() == (tmp_path / "whole" / name).read_bytes()


@pytest.mark.parametrize(
    ("fault", "workers", "blow"),
    [
        ("hang", 1, signal.SIGINT),
        ("hang in C", 2, signal.SIGINT),
        ("hang in C" if sys.platform == "linux" else "hang", 2, signal.SIGKILL),
    ],
)
def test_a_step_that_never_returns_leaves_no_process_behind(tmp_path, fault, workers, blow):
    (tmp_path / "script.py").write_text(SCRIPT)
    script = psutil.Popen(
        [sys.executable, tmp_path / "script.py", fault, tmp_path, str(workers)],
        env=os.environ | {"PYTHONPATH": str(Path(__file__).parent)},
        stdout=subprocess.PIPE,
        # A shell leaves Ctrl-C ignored in its background jobs.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
    )
    family = [script]
    try:
        eventually(lambda: list(tmp_path.glob("*.pid")))
        family += script.children()
        assert len(family) == (1 if workers == 1 else 1 + workers)
        script.send_signal(blow)
        eventually(lambda: not any(map(is_running, family)))
        assert script.communicate()[0] == b"begun\n"
    finally:
        for process in filter(is_running, family):
            process.kill()


def is_running(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
