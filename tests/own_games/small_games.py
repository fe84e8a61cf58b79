"""Tiny games written to files, and what the tests ask of them."""

import re
import textwrap
from pathlib import Path

from modewright.contract.world import open_world

EXAMPLES = Path(__file__).parents[2] / "examples"

_GAME = """\
import math
import numpy as np
from modewright import contract as mw
{top}

def start(state, rules):
    pass

def sense(state, rules, sensors):
{sense}

def step(state, rules, actions):
{step}
    state.done = state.clock >= rules.steps

def score(state, rules, scores):
    scores.value[0] = state.value

GAME = mw.Game(**dict(
    name="small",
    sensors=["clock"],
    actions=[mw.Continuous("push")],
    objectives=[mw.Maximise("value")],
    rules={{"steps": 1}},
    state={{"value": float, "row": (float, 3), "flags": (bool, 200), "balls": ({{"x": float}}, 2)}},
    start=start, sense=sense, step=step, score=score,
) | dict({declared}))
"""


def write_game(step="pass", top="", sense="sensors.clock[0] = 0", declared="", name="small.py"):
    step, sense = (textwrap.indent(textwrap.dedent(code), "    ") for code in (step, sense))
    text = _GAME.format(top=textwrap.dedent(top), step=step, sense=sense, declared=declared)
    return write(name, text)


def write(name, text):
    path = Path(name).resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def value_of(game):
    """The score of a trial with no actions."""
    world = open_world(game)
    world.start(0, 0)
    while not world.done:
        world.step()
    return world.scores()[0, 0]


def blamed_line(error):
    """The source of the last line that a message points at, read from the file that it names."""
    file, number = re.findall(r'File "(.*)", line (\d+)', str(error))[-1]
    return Path(file).read_text().splitlines()[int(number) - 1].strip()
