"""Starter games with a few lines changed, and brains to play them."""

import os
import shutil
import time
from dataclasses import replace

import numpy as np
from export.brains import random_brain, with_tasks
from export.runtimes import require

import modewright
from modewright.backends.backend import open_backend
from modewright.brain import Brain, Continuous, Limits, Mode
from modewright.brain.network import LINK

FILES = {"c": "game.c", "csharp": "Game.cs", "js": "game.mjs", "godot": "chase.gd"}
PROGRAMS = {"c": ["cc"], "csharp": ["mcs", "mono"], "js": ["node"]}


def require_engine(engine):
    require(*PROGRAMS.get(engine, [os.environ.get("GODOT") or shutil.which("godot4") or "godot"]))


def starter(folder, engine, *changes):
    """Each change is a text of the game, and what to put in its place."""
    require_engine(engine)
    modewright.new(folder, engine)
    edit(folder / FILES[engine], *changes)
    return f"engine:{folder}"


def edit(file, *changes):
    text = file.read_text()
    for old, new in changes:
        assert old in text, old
        text = text.replace(old, new, 1)
    file.write_text(text)


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def play(game, *batches, workers=1):
    with open_backend(game, workers) as backend:
        return backend.play(batches)


def chaser(game):
    """Walks straight at the prey."""
    links = np.array([(1, 0, 30), (2, 1, 30)], LINK)
    return Brain(game.interface, 4, links, (Mode((0, 1, 2, 3)),))


def tangled(interface, seed):
    """Recurrent, with modes by task and by preference, and numbers that 32 bits do not hold.

    It has human limits: with seed 1 all three, and otherwise only a hold on its modes.
    """
    sensors = [
        replace(each, offset=each.offset / 3, scale=each.scale / 7) for each in interface.sensors
    ]
    actions = [Continuous("move_x", "", -0.7, 0.9), *interface.actions[1:]]
    limits = Limits(2, 3, 0.3, ("move_y",)) if seed == 1 else Limits(0, 2, 0, ("gait",))
    own = replace(interface, sensors=tuple(sensors), actions=tuple(actions), limits=limits)
    return with_tasks(random_brain(own, seed, 3, "preference", links=120), 0, 1, 1)
