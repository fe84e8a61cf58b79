"""Wall seconds of every command and of its Python call, on usual inputs and on ten times those.

    python benchmarks/commands.py [usual] [large] [--only WORD]

A cold command has an empty cache, and compiles. A Python call is timed in a process that has
already imported and loaded what it needs. Needs a POSIX system and a quiet machine.
"""

import argparse
import compileall
import os
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import chdir
from dataclasses import replace
from pathlib import Path

import numpy as np

import modewright as mw
from modewright.brain import Origin
from modewright.search.auto.topology import Encoding, Network

GAME = "predator-prey"
RUN = {"method": "mm-r", "seed": 1, "generations": 20}
FLAGS = "--method mm-r --seed 1 --generations 20"
TEAM = {"team_size": 40}


class Ready(Exception):
    """Ends `play` as soon as it could be played."""


def play(target, **options):
    def stop(_):
        raise Ready

    try:
        mw.play(target, browser=False, on_ready=stop, **options)
    except Ready:
        return


def study(runs, out="out"):
    return mw.study(GAME, out, methods=["control", "mm-r"], runs=runs, generations=2)


def on_a_run(run):
    return {
        f"resume {run}-copy --generations 21": lambda: mw.resume(f"{run}-copy", generations=21),
        f"evaluate {run}": lambda: mw.evaluate(run),
        f"pick {run} --goal prey.time_alive>0 -o out": lambda: mw.pick(
            run, ["prey.time_alive>0"], "out"
        ),
        f"watch {run} -o out.html": lambda: mw.watch(run, "out.html"),
        f"report {run} --out out": lambda: mw.report(run, "out"),
    }


def on_a_brain(file, rules=None):
    more = "".join(f" --set rules.{name}={value}" for name, value in (rules or {}).items())
    rows = {
        f"evaluate {file}{more}": lambda: mw.evaluate(file, rules=rules),
        f"watch {file} -o out.html{more}": lambda: mw.watch(file, "out.html", rules=rules),
        f"watch {file} -o out.gif{more}": lambda: mw.watch(file, "out.gif", rules=rules),
        f"play {file} --no-browser{more}": lambda: play(file, rules=rules),
    }
    exports = {
        f"export {file} -o {out}": lambda out=out: mw.export(file, out)
        for out in ("out.h", "out.onnx")
    }
    return rows if rules else rows | exports


def on_a_study(runs):
    command = f"study {GAME} --method control --method mm-r --runs {runs} --generations 2"
    return {
        f"{command} --out out": lambda: study(runs),
        f"report study{runs} --out out": lambda: mw.report(f"study{runs}", "out"),
    }


def evolving(**changes):
    flat = {f"rules.{name}": value for name, value in changes.get("rules", {}).items()} or changes
    sets = "".join(f" --set {name}={value}" for name, value in flat.items())
    return {
        f"evolve {GAME} {FLAGS}{sets} --out out": lambda: mw.evolve(GAME, "out", **RUN, **changes)
    }


USUAL = {
    "--help": None,
    f"games {GAME}": lambda: mw.load_game(GAME),
    "new out.py": lambda: mw.new("out.py"),
    "check game.py": lambda: mw.check("game.py"),
    **evolving(),
    **on_a_run("run"),
    **on_a_brain("brain.json"),
    **on_a_study(10),
}
LARGE = {
    **evolving(population=520),
    **evolving(trials=30),
    **evolving(rules=TEAM),
    **on_a_run("run520"),
    "evaluate run --trials 1000": lambda: mw.evaluate("run", trials=1000),
    **on_a_brain("large.json"),
    **on_a_brain("brain.json", TEAM),
    f"check {GAME} --set rules.team_size=40": lambda: mw.check(GAME, rules=TEAM),
    **on_a_study(100),
}


def dense_brain(file, hidden):
    """174 links with 3 hidden neurons, and 1,743 with 27."""
    game = mw.load_game(GAME)
    network = Network.linear(game.interface, [None]).with_hidden(hidden, latches=True)
    encoding, vector = Encoding.of(network.with_recurrence(), None)
    [brain] = encoding.variants(np.random.default_rng(0).normal(size=(1, len(vector))))[0]
    mw.save_brain(replace(brain, origin=Origin(GAME)), file)


INPUTS = {
    "game.py": mw.new,
    "brain.json": lambda name: dense_brain(name, 3),
    "large.json": lambda name: dense_brain(name, 27),
    "run": lambda name: mw.evolve(GAME, name, **RUN),
    "run520": lambda name: mw.evolve(GAME, name, population=520, **RUN),
    "study10": lambda name: study(10, name),
    "study100": lambda name: study(100, name),
}


def prepare(command):
    """Make the command's inputs, and clear its outputs."""
    for word in command.split():
        name = word.removesuffix("-copy")
        if name in INPUTS and not Path(name).exists():
            INPUTS[name](name)
        if name != word:
            shutil.rmtree(word, ignore_errors=True)
            shutil.copytree(name, word)
    for path in Path().glob("out*"):
        shutil.rmtree(path) if path.is_dir() else path.unlink()


def command_seconds(command, **environment):
    prepare(command)
    arguments = [sys.executable, "-m", "modewright", *command.split()]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    began = time.perf_counter()
    with subprocess.Popen(arguments, env=os.environ | environment, **pipes) as process:
        if command.startswith("play"):
            assert process.stdout.readline().startswith(b"http://127.0.0.1")
            process.terminate()
        else:
            process.communicate()
            assert process.returncode == 0, command
        return time.perf_counter() - began


def call_seconds(command, call):
    prepare(command)
    began = time.perf_counter()
    call()
    return time.perf_counter() - began


def row(command, call):
    with tempfile.TemporaryDirectory() as empty:
        cold = command_seconds(command, MODEWRIGHT_KERNEL_DIR=empty)
        warm = command_seconds(command, MODEWRIGHT_KERNEL_DIR=empty)
        for kernel in Path(empty).iterdir():
            shutil.copy(kernel, os.environ["MODEWRIGHT_KERNEL_DIR"])
    called = call_seconds(command, call) if call else None
    if call and called < 3:
        called = call_seconds(command, call)
    print(
        f"| `{command}` | {cold:.1f} | {warm:.1f} | {f'{called:.2f}' if call else ''} |", flush=True
    )


def main():
    sizes = {"usual": USUAL, "large": LARGE}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sizes", nargs="*", default=list(sizes))
    parser.add_argument("--only", default="", help="only the commands that hold this")
    options = parser.parse_args()
    # As pip does when it installs a package.
    compileall.compile_dir(Path(mw.__file__).parent, quiet=1)
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        os.environ["MODEWRIGHT_KERNEL_DIR"] = tempfile.mkdtemp(dir=folder)
        print("| Command | Cold | Warm | Python |\n|---|---|---|---|")
        for size in options.sizes:
            for command, call in sizes[size].items():
                if options.only in command:
                    row(command, call)


if __name__ == "__main__":
    main()
