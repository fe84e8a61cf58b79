"""What the tests of the core share."""

import itertools
import logging
import multiprocessing
import os
import signal
import sys
from pathlib import Path
from unittest import mock

import pytest

from modewright import evolve, resume
from modewright.brain.file import from_data
from modewright.cli import main
from modewright.runs import loop

STORED = Path(__file__).parent / "stored"
REFERENCE = Path(__file__).parents[1] / "reference"

# Short trials and a small population, but mutation enough to change every part of a brain.
_TINY = {
    "seed": 7,
    "population": 6,
    "trials": 2,
    "pick_trials": 2,
    "report_trials": 3,
    "rules": {"steps": 80},
}
_GROWING = {"link_rate": 0.8, "neuron_rate": 0.4, "mode_rate": 0.6, "mode_deletion_rate": 0.4}
SMALL = _TINY | _GROWING

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs fork and signals")


def small(method):
    return (_TINY if method.startswith("auto") else SMALL) | {"method": method}


def brain_of(links, neurons=("go", "steer"), modes=None, **more):
    """A brain as a person would write it. By default it has the arena's actions."""
    sensors = list(dict.fromkeys(source for source, _, _ in links if source not in neurons))
    modes = modes or [{"actions": {"thrust": "go", "turn": "steer"}}]
    body = {"sensors": sensors, "neurons": list(neurons), "links": links, "modes": modes}
    return from_data({"format": 1, **body, **more})


def promised_bytes(path):
    return [(path / name).read_bytes() for name in ("history.csv", "champion.json")]


def evolve_with_stops(game, path, stop, **settings):
    """To the end, resuming whenever `stop` interrupts. Returns the stops after the first."""
    with pytest.raises(KeyboardInterrupt):
        evolve(game, path, on_update=stop, **settings)
    stops = 0
    while not (path / "result.json").exists():
        try:
            resume(path, game=game, on_update=stop)
        except KeyboardInterrupt:
            stops += 1
    return stops


def files_under(path):
    return {each: each.read_bytes() for each in path.rglob("*") if each.is_file()}


def break_write(patch, number, fault, removals=False):
    """Save after every generation, and call `fault` at the `number`th flush, rename or removal."""
    calls = itertools.count(1)

    def breaking(function):
        return lambda *a, **k: fault() if next(calls) == number else function(*a, **k)

    patch.setattr(loop, "_SECONDS_BETWEEN_SAVES", -1)
    patch.setattr(os, "fsync", breaking(lambda _: None))
    patch.setattr(os, "replace", breaking(os.replace))
    if removals:
        patch.setattr(os, "unlink", breaking(os.unlink))


def is_killed(work, number, removals=False):
    def doomed():
        break_write(
            pytest.MonkeyPatch(), number, lambda: os.kill(os.getpid(), signal.SIGKILL), removals
        )
        work()

    process = multiprocessing.get_context("fork").Process(target=doomed)
    process.start()
    process.join()
    assert process.exitcode in (0, -signal.SIGKILL)
    return process.exitcode != 0


def command(capsys, *arguments):
    """Run the command in this process. Returns its exit status, stdout and stderr."""
    log = logging.getLogger("modewright")
    capsys.readouterr()
    with (
        mock.patch.object(sys, "argv", ["modewright", *map(str, arguments)]),
        mock.patch.multiple(log, handlers=[], propagate=True, level=log.level),
        pytest.raises(SystemExit) as stop,
    ):
        main()
    return stop.value.code, *capsys.readouterr()
