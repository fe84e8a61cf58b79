"""Whole runs of `modewright evolve`, each a new process with a warm cache, beside the yardstick.

    python benchmarks/speed.py [headline] [games] [methods]

Needs neat-python 2.0, a POSIX system and a quiet machine.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from typing import NamedTuple

from yardstick import team_steps_per_second

COMMAND = [sys.executable, "-m", "modewright"]
TEAM_SIZES = {"ramming": 4, "predator-prey": 4, "battle": 15}


class Cost(NamedTuple):
    wall: float
    cpu: float
    megabytes: float
    output: str


def cost_of(*arguments, folder=None):
    began = time.perf_counter()
    process = subprocess.Popen(
        [*COMMAND, *map(str, arguments)],
        cwd=folder,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        text=True,
    )
    output = process.stdout.read()
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, arguments
    wall = time.perf_counter() - began
    return Cost(wall, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024, output)


def evolve(game, method, *options, workers=1):
    with tempfile.TemporaryDirectory() as folder:
        arguments = ["evolve", game, "--method", method, "--seed", 1, "--workers", workers]
        cost = cost_of(*arguments, *options, "--json", folder=folder)
    return cost, json.loads(cost.output)


def start_up(game, method):
    least = ["--generations", 1, "--set", "pick_trials=1", "--set", "report_trials=1"]
    return evolve(game, method, *least)[0]


def report(yardstick, game, method, *options):
    start_up(game, method)
    cost, run = evolve(game, method, *options)
    rate = run["steps"] / cost.cpu
    print(
        f"{game} {method} {' '.join(map(str, options))}: {cost.cpu:.1f} CPU s, "
        f"{rate / 1e6:.2f} M team steps/s ({rate / yardstick:.0f}x), "
        f"{rate * TEAM_SIZES[game] / 1e6:.1f} M NPC steps/s, {cost.megabytes:.0f} MB",
        flush=True,
    )
    return cost, run


def headline(yardstick):
    one, run = report(yardstick, "ramming", "multitask")
    two, same = evolve("ramming", "multitask", workers=2)
    assert same["scores"] == run["scores"]
    start = start_up("ramming", "multitask").wall
    gain = (one.wall - start) / (two.wall - start)
    print(
        f"wall: {one.wall:.1f} s on one worker, {two.wall:.1f} s on two; {gain:.2f}x past start-up"
    )


def games(yardstick):
    for game in ("ramming", "predator-prey"):
        for method in ("multitask", "auto", "auto-blind"):
            report(yardstick, game, method)
    report(yardstick, "battle", "control")
    report(yardstick, "battle", "auto")


def methods(yardstick):
    for method in ("control", "multinetwork", "mm-p", "mm-r", "mm-d"):
        report(yardstick, "ramming", method)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (headline, games, methods)}
    yardstick = max(team_steps_per_second() for _ in range(3))
    print(f"yardstick: {yardstick:,.0f} team steps per CPU second")
    for name in sys.argv[1:] or parts:
        parts[name](yardstick)
