"""A tiny plain-Python game with faults on demand, and ways to compare and wait."""

import subprocess
import sys
import time
from pathlib import Path

SMALL = {"generations": 3, "population": 4, "trials": 1, "pick_trials": 1, "report_trials": 3}

GAME = """
import os
import time
from pathlib import Path

from lengths import STEPS

from modewright import contract as mw

with open("goal.txt") as file:
    GOAL = int(file.read())


def start(state, rules):
    state.x = mw.random_between(state, -1, 1)
    if rules.fault and os.environ.get("FAULTS"):
        if rules.fault == 1:
            raise ValueError("the bridge is out")
        os._exit(7)
    # Says that a run is under way, and waits until that note is taken away.
    gate = Path(os.environ.get("GATE", "none"))
    if rules.gated and gate.is_dir():
        (note := gate / str(os.getpid())).touch()
        while note.exists():
            time.sleep(0.02)


def sense(state, rules, sensors):
    sensors.x[0] = state.x


def step(state, rules, actions):
    state.x += actions.push[0]
    state.done = state.clock >= STEPS


def score(state, rules, scores):
    scores.gap[0] = abs(state.x - (GOAL if state.task else -GOAL))


GAME = mw.Game(
    name="walk",
    tasks=["left", "right"],
    sensors=["x"],
    actions=[mw.Continuous("push")],
    objectives=[mw.Minimise("gap", worst=10, best=0)],
    rules={"fault": 0, "gated": False},
    state={"x": float},
    compiled=False,
    start=start,
    sense=sense,
    step=step,
    score=score,
)
"""

METHOD = """
from modewright.search import setting
from modewright.search.papers.methods import RandomModes


class Mine(RandomModes):
    class Settings(RandomModes.Settings):
        flavour: str = setting("plain", "which no other method has")


METHOD = Mine
"""


def write_game(folder):
    """With a module and a data file that it reads, and a method beside it."""
    folder.mkdir(exist_ok=True)
    (folder / "mine.py").write_text(METHOD)
    (folder / "goal.txt").write_text("3")
    (folder / "lengths.py").write_text("STEPS = 5\n")
    (folder / "walk.py").write_text(GAME)
    return str(folder / "walk.py")


def plan_for(walk):
    """Its gated runs wait at the gate, if the variable GATE names one."""
    gated = {"methods": [walk.replace("walk.py", "mine.py")], "flavour": "hot"}
    variants = {"free": {}, "gated": gated | {"rules": {"gated": True}}}
    methods = ["control", "multinetwork"]
    return {"games": [walk], "methods": methods, "runs": 2, "variants": variants, **SMALL}


def results_in(study):
    """The bytes that must not depend on where or how a study was run."""
    patterns = ("*/champion.json", "*/history.csv", "summaries/*")
    files = [file for pattern in patterns for file in Path(study).glob(pattern)]
    return {str(file.relative_to(study)): file.read_bytes() for file in files}


def files_in(folder):
    files = filter(Path.is_file, folder.rglob("*"))
    return {file.relative_to(folder).as_posix(): file.read_bytes() for file in files}


def command(*arguments, **options):
    return subprocess.Popen(
        [sys.executable, "-m", "modewright", *map(str, arguments)],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        **options,
    )


def waited(condition):
    deadline = time.monotonic() + 120
    while not (value := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return value


def has_ended(pid):
    import psutil

    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True
