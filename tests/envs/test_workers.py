import math
import multiprocessing
import os
import signal
import subprocess
import sys
import threading
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import psutil
import pytest
from outside import Faulty, Sampler, play, random_batch

import modewright
from modewright.backends import crew, spare
from modewright.backends.backend import open_backend
from modewright.backends.catalogue import load_game
from modewright.core.errors import GameError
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
    for field in ("scores", "steps", "usage", "traces"):
        np.testing.assert_equal(getattr(one, field), getattr(other, field))


def test_outcomes_are_the_same_for_any_number_of_workers():
    game = load_game("gym:CartPole-v1,Pendulum-v1", {"max_episode_steps": 30})
    batches = [random_batch(game, SEEDS), random_batch(game, SEEDS.T, task=1, traced=True)]
    with open_backend(game, 1) as alone, open_backend(game, 3) as shared:
        for one, other in zip(alone.play(batches), shared.play(batches)):
            assert_same(one, other)
        assert len(workers_alive()) == 3
    assert not workers_alive()


@pytest.fixture
def three_cores(monkeypatch):
    """With a crew that grows only when the test says."""
    for module in ("backend", "spare"):
        monkeypatch.setattr(f"modewright.backends.{module}.available_cores", lambda: 3)
    monkeypatch.setattr(crew, "_SECONDS_FOR_A_PARTNER", math.inf)
    monkeypatch.setattr(crew, "_SECONDS_FOR_ALL", math.inf)


def players(backend):
    return set(backend.play([random_batch(backend.game, SEEDS)])[0].scores.flat)


@contextmanager
def with_a_partner(game):
    with spare.spare_worker("gym:any", None), open_backend(game) as backend:
        eventually(lambda: players(backend) and backend._crew._has_a_partner())
        yield backend


class Signed(Sampler):
    def reward(self, action):
        return os.getpid() / self.steps


def test_a_crew_grows_as_the_run_lasts(three_cores, monkeypatch):
    with open_backend(from_gymnasium(Signed, steps=1)) as backend:
        assert players(backend) == {os.getpid()}
        assert not workers_alive()
        monkeypatch.setattr(crew, "_SECONDS_FOR_A_PARTNER", 0)
        eventually(lambda: len(players(backend)) == 2)
        [partner] = workers_alive()
        assert players(backend) == {os.getpid(), partner.pid}
        monkeypatch.setattr(crew, "_SECONDS_FOR_ALL", 0)
        eventually(lambda: os.getpid() not in players(backend))
        assert len(workers_alive()) == 3


@pytest.mark.parametrize("shape", [(1, 1), (1, 5), (5, 1), (3, 4), (4, 3)])
def test_a_partner_changes_no_outcome(three_cores, shape):
    game = load_game("gym:CartPole-v1,Pendulum-v1", {"max_episode_steps": 30})
    seeds = np.arange(math.prod(shape)).reshape(shape)
    plain = [random_batch(game, seeds), random_batch(game, seeds.T, task=1)]
    with open_backend(game, 1) as alone, with_a_partner(game) as shared:
        for batches in (plain, [random_batch(game, seeds, traced=True)]):
            for one, other in zip(alone.play(batches), shared.play(batches), strict=True):
                assert_same(one, other)


@pytest.mark.parametrize(
    ("fault", "seeds", "message"),
    [
        ("raise", [777, 1], "seed 777.*IndexError"),
        ("raise", [1, 777], "seed 777.*IndexError"),
        ("die", [1, 777], r"died in task 'main' with trial seed 777 \(signal 9"),
    ],
)
def test_a_fault_of_either_partner_names_its_trial(three_cores, fault, seeds, message):
    game = from_gymnasium(Faulty, fault=fault)
    with with_a_partner(game) as backend:
        with pytest.raises(GameError, match=f"(?s){message}"):
            backend.play([random_batch(game, [seeds])])
        assert players(backend) == {5}
    assert not workers_alive()


@pytest.mark.parametrize(
    ("source", "workers", "count"),
    [("gym:CartPole-v1", None, 1), ("pettingzoo:x", 2, 1), ("gym:x", 1, 0), ("ramming", None, 0)],
)
def test_a_spare_starts_only_where_needed_and_is_not_left(three_cores, source, workers, count):
    with spare.spare_worker(source, workers):
        assert len(workers_alive()) == count
    assert not workers_alive()


def test_a_spare_finds_what_loading_the_game_added(three_cores, tmp_path, monkeypatch):
    (tmp_path / "latecomer.py").write_text(
        "import os, outside\n"
        "class Paid(outside.Sampler):\n"
        "    def reward(self, action): return float(os.environ['WAGE']) * len(os.listdir())\n"
    )
    with spare.spare_worker("gym:latecomer:Paid", 2):
        monkeypatch.syspath_prepend(tmp_path)
        monkeypatch.setenv("WAGE", "3")
        (tmp_path / "levels" / "only").mkdir(parents=True)
        monkeypatch.chdir(tmp_path / "levels")
        assert (play(load_game("gym:latecomer:Paid"), SEEDS, workers=2).scores == 15).all()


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
def test_no_simulator_outlives_its_worker(three_cores, tmp_path, fault, unclosed):
    game = from_gymnasium(Simulated, fault=fault, folder=str(tmp_path))
    with with_a_partner(game) as backend, pytest.raises(GameError, match="seed 777"):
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
def test_a_fault_names_its_trial_and_the_evaluator_plays_on(fault, workers, message):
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
