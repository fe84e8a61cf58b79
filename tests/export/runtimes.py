"""Running an export in its real runtime.

Each function in `RUNTIMES` takes the exported files and, for each, rows of numbers: member, reset,
task, sensors, any allowed flags, and the neurons' memory. It steps a brain for each member through
the rows and gives back a row of actions, mode and that memory for each. The exact languages carry
their own memory along; the others carry only that of human limits, and take the rest from the row.
"""

import importlib.util
import json
import os
import runpy
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
from jinja2 import Template

DRIVERS = Path(__file__).parent / "drivers"
SUFFIXES = {
    "c": ".h",
    "csharp": ".cs",
    "gdscript": ".gd",
    "js": ".mjs",
    "python": ".py",
    "onnx": ".onnx",
}
EXACT = ("c", "csharp", "js")
STRICT_C = (
    "-Wall",
    "-Wextra",
    "-Wshadow",
    "-Wconversion",
    "-Wdouble-promotion",
    "-pedantic",
    "-Werror",
)


@dataclass
class Job:
    path: Path
    prefix: str
    mixed: bool
    sensors: int
    rows: np.ndarray
    flags: int = 0

    @property
    def remembered(self):
        return self.rows.shape[1] - 3 - self.sensors - self.flags


@dataclass
class Answer:
    names: list  # SENSORS, ACTIONS and TASKS
    rows: np.ndarray
    modes: list | None = None  # the mode's name after each step


def require(*programs, module=None):
    missing = [name for name in programs if not shutil.which(name)]
    missing += [module] if module and not importlib.util.find_spec(module) else []
    if missing:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {', '.join(missing)}")


def call(folder, *command):
    done = subprocess.run(command, cwd=folder, capture_output=True, encoding="utf-8", timeout=300)
    assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]
    return done.stdout + done.stderr


def run_c(jobs, compiler="gcc", flags=("-O2",)):
    require(compiler)
    folder = _prepare(jobs, "driver.c")
    call(folder, compiler, *flags, *STRICT_C, "driver.c", "-o", "driver")
    call(folder, folder / "driver")
    return _collect(jobs)


def run_csharp(jobs, flags=()):
    require("mcs", "mono")
    folder = _prepare(jobs, "Driver.cs")
    sources = [job.path.name for job in jobs]
    call(folder, "mcs", "-optimize+", "-warnaserror", "-langversion:4", "Driver.cs", *sources)
    call(folder, "mono", *flags, "Driver.exe")
    return _collect(jobs)


def run_js(jobs):
    require("node")
    call(_prepare(jobs, "driver.mjs"), "node", "driver.mjs")
    return _collect(jobs)


def run_gdscript(jobs):
    call_godot(_prepare(jobs, "driver.gd"), "driver.gd")
    return _collect(jobs)


def call_godot(folder, script):
    require("godot3-server")
    (folder / "project.godot").touch()
    # Godot writes its user data under HOME, and exits with 0 even after a script's error.
    output = call(folder, "env", f"HOME={folder}", "godot3-server", "-s", script)
    assert "SCRIPT ERROR" not in output, output[:3000]
    return output


def run_python(jobs):
    answers = []
    for job in jobs:
        module, rows, modes, brains = runpy.run_path(str(job.path)), [], [], {}
        for member, reset, task, *numbers in job.rows.tolist():
            brain = brains.setdefault(
                member, module[f"{job.prefix}Brain"](*[int(member)] * job.mixed)
            )
            if reset:
                brain.reset()
            brain.memory[: job.remembered] = numbers[job.sensors + job.flags :]
            allowed = [np.array(numbers[job.sensors :][: job.flags])] * (job.flags > 0)
            actions = brain.step(numbers[: job.sensors], int(task), *allowed)
            rows.append([*actions, brain.mode, *brain.memory[: job.remembered]])
            modes.append(brain.mode_name)
        names = [module[kind] for kind in ("SENSORS", "ACTIONS", "TASKS")]
        answers.append(Answer(names, np.array(rows), modes))
    return answers


def run_onnx(jobs):
    require(module="onnxruntime")
    import onnxruntime

    answers = []
    for job in jobs:
        session = onnxruntime.InferenceSession(job.path)
        member, reset, task = job.rows[:, :3].T.astype(np.int64)
        ends = np.cumsum([job.sensors, job.flags])
        sensors, allowed, neurons = np.split(job.rows[:, 3:], ends, axis=1)
        memory = np.zeros((len(task), session.get_inputs()[1].shape[1]), np.float32)
        memory[:, : job.remembered] = neurons
        inputs = {"sensors": sensors, "memory": memory, "task": task}
        inputs |= {"member": member} if job.mixed else {}
        inputs |= {"allowed": allowed} if job.flags else {}
        carried = {}
        for row in range(len(task)) if memory.shape[1] > job.remembered else ():
            memory[row, job.remembered :] = 0 if reset[row] else carried[member[row]]
            [after] = session.run(["next_memory"], {k: v[row : row + 1] for k, v in inputs.items()})
            carried[member[row]] = after[0, job.remembered :]
        outputs = session.run(["actions", "mode", "next_memory"], inputs)
        outputs[2] = outputs[2][:, : job.remembered]
        lists = session.get_modelmeta().custom_metadata_map
        names = [json.loads(lists[key]) for key in ("SENSORS", "ACTIONS", "TASKS")]
        answers.append(Answer(names, np.column_stack(outputs)))
    return answers


RUNTIMES = {
    "c": run_c,
    "csharp": run_csharp,
    "gdscript": run_gdscript,
    "js": run_js,
    "python": run_python,
    "onnx": run_onnx,
}


def _prepare(jobs, driver):
    folder = jobs[0].path.parent
    for job in jobs:
        job.rows.astype("<f4").tofile(folder / f"{job.prefix}.in")
    (folder / driver).write_text(
        Template((DRIVERS / f"{driver}.jinja").read_text()).render(jobs=jobs) + "\n"
    )
    return folder


def _collect(jobs):
    """A driver writes its lists with a byte of 255, which UTF-8 never has, after each name."""
    answers = []
    for job in jobs:
        kinds = "SENSORS", "ACTIONS", "TASKS", "modes"
        files = [job.path.with_name(f"{job.prefix}.{kind}") for kind in kinds]
        *names, modes = [
            [n.decode() for n in file.read_bytes().split(b"\xff")[:-1]] for file in files
        ]
        rows = np.fromfile(job.path.with_name(f"{job.prefix}.out"), "<f4")
        answers.append(Answer(names, rows.reshape(len(job.rows), -1), modes))
    return answers
