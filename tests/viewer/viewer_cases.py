"""Brains and a plain-Python game for the viewer's tests."""

import json
import re
from pathlib import Path

import numpy as np
from playwright.sync_api import expect

from modewright.brain.file import from_data
from modewright.contract import Body, Discrete, Game, Maximise, Player, Rectangle, Status, Text

MAZE = Path(__file__).parents[2] / "examples" / "maze.py"
TEAMS = Path(__file__).parents[1] / "reference" / "teams"
HERDER, RUSH = TEAMS / "herder.json", TEAMS / "rush.json"
PHONE = {"viewport": {"width": 390, "height": 760}, "has_touch": True, "is_mobile": True}
MARKUP = "</script><img src=x id=injected>"


def two_moods():
    """Charges while behind the enemy (mode 0), and backs off while in front of it (mode 1)."""
    return from_data(
        {
            "sensors": ["bias", "enemy_bearing", "in_front_of_enemy"],
            "neurons": ["steer", "charge", "retreat", "bold", "shy"],
            "links": [
                ["enemy_bearing", "steer", 3.0],
                ["bias", "charge", 2.0],
                ["bias", "retreat", -0.5],
                ["bias", "bold", 0.5],
                ["in_front_of_enemy", "shy", 1.0],
            ],
            "modes": [
                {"actions": {"thrust": "charge", "turn": "steer"}, "preference": "bold"},
                {"actions": {"thrust": "retreat", "turn": "steer"}, "preference": "shy"},
            ],
        }
    )


def restless(game, seed, neurons=60, modes=5):
    """A large recurrent brain on every sensor, whose activity hardly compresses."""
    random = np.random.default_rng(seed)
    sensors, names = game.interface.sensor_names, [f"n{index}" for index in range(neurons)]
    links = [
        [str(source), name, float(random.normal() * 0.8)]
        for name in names
        for source in random.choice(sensors + names, 8, replace=False)
    ]
    modes = [
        {"actions": {"thrust": thrust, "turn": turn}, "preference": preference}
        for thrust, turn, preference in np.reshape(names[-3 * modes :], (-1, 3)).tolist()
    ]
    return from_data({"sensors": sensors, "neurons": names, "links": links, "modes": modes})


def in_phase(page, phase):
    expect(page.locator("body")).to_have_attribute("data-phase", phase, timeout=20_000)


def hide(page, hidden=True):
    """A headless browser never hides a tab, so tell the page what it would be told."""
    script = """(value) => {
        Object.defineProperty(document, "hidden", { value, configurable: true });
        document.dispatchEvent(new Event("visibilitychange"));
    }"""
    page.evaluate(script, hidden)


def data_of(page):
    return json.loads(re.search(r'id="data">(.*?)</script>', page)[1])


def _start(state, rules):
    state.quarry = 5


def _sense(state, rules, sensors):
    sensors.gap[0] = state.quarry - state.chaser


def _step(state, rules, actions):
    state.chaser += (2 * actions.go[0] - 1) / 4
    state.quarry = min(max(state.quarry + state.controls.run / 2, 0), 10)
    state.task = state.clock // 10 % 2
    state.done = state.clock >= rules.steps


def _score(state, rules, scores):
    scores.place[0] = state.quarry


def _draw(state, rules):
    yield Rectangle(-1, -1, 12, 2, "#303a60")
    yield Body(state.quarry, 0, 0.4, label=MARKUP)
    yield Body(state.chaser, 0, 0.4, npc=0)
    yield Text(f"{MARKUP}: {state.quarry:g}")


def _status(state, rules):
    return Status(f"Goal {MARKUP}", f"You are at {state.quarry:g}.", state.quarry == 10)


CORRIDOR = Game(
    name=MARKUP,
    tasks=("day", MARKUP),
    task_changes=True,
    sensors=["gap"],
    actions=[Discrete("go", ["left", MARKUP])],
    objectives=[Maximise("place")],
    rules={"steps": 30},
    player=Player({"run": (["KeyJ"], ["KeyL"])}, about=MARKUP, rules={"steps": 12}, status=_status),
    state={"quarry": float, "chaser": float},
    compiled=False,
    start=_start,
    sense=_sense,
    step=_step,
    score=_score,
    draw=_draw,
)

FOLLOWER = from_data(
    {
        "sensors": ["gap"],
        "neurons": ["left", "right"],
        "links": [["gap", "right", 1.0]],
        "modes": [{"actions": {"go": ["left", "right"]}}],
    }
)
