"""The game that `new` writes, the maze and cart-pole."""

import json
import logging
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from small_games import EXAMPLES, write, write_game
from typer.testing import CliRunner

import modewright
from modewright import ModewrightError
from modewright.cli import app
from modewright.contract.world import open_world


def test_new_overwrites_nothing_unasked():
    write("mine.py", "precious")
    with pytest.raises(ModewrightError, match="already exists"):
        modewright.new("mine.py")
    with pytest.raises(ModewrightError, match=r"must end in \.py"):
        modewright.new("mine.txt")
    assert Path("mine.py").read_text() == "precious"
    assert "GAME" in modewright.new("mine.py", force=True).read_text()


def test_the_new_game_passes_and_is_learnt_with_no_further_compiling(caplog):
    assert CliRunner().invoke(app, ["new", "my game.py"]).exit_code == 0
    assert len(Path("my game.py").read_text().splitlines()) <= 120
    checked = CliRunner().invoke(app, ["check", "my game.py", "--json"])
    assert json.loads(checked.stdout)["passed"]
    caplog.clear()
    with caplog.at_level(logging.INFO, "modewright"):
        goals = ["chase.tags>=5", "flee.tags<=2"]
        run = modewright.evolve("my game.py", method="multitask", seed=5, until=goals, workers=1)
    assert "Compiling tag" not in caplog.text
    assert run.summary()["stopped_by"] == "until"


def test_ghosts_who_switch_with_the_task_are_eaten_less_than_ghosts_who_always_chase():
    def scores(fleeing):
        towards, away = ([f"{name}_{way}" for way in range(4)] for name in ("towards", "away"))
        sensors = [f"to_player_{way}" for way in range(4)]
        brain = {
            "format": 1,
            "sensors": sensors,
            "neurons": towards + away,
            "links": [
                [s, n, w] for ns, w in ((towards, 1), (away, -1)) for s, n in zip(sensors, ns)
            ],
            "modes": [
                {"task": "hunt", "actions": {"move": towards}},
                {"task": "flee", "actions": {"move": away if fleeing else towards}},
            ],
        }
        file = write("ghost.json", json.dumps(brain))
        return modewright.evaluate(file, game=str(EXAMPLES / "maze.py"), workers=1).brains[0].scores

    assert "maze passed" in modewright.check(EXAMPLES / "maze.py")
    switching, chasing = scores(fleeing=True), scores(fleeing=False)
    assert switching["catches"] > 2
    assert switching["times_eaten"] < chasing["times_eaten"] / 2


def test_cart_pole_moves_as_gymnasiums_does():
    gymnasium = pytest.importorskip("gymnasium")
    world = open_world(replace(modewright.load_game(EXAMPLES / "cart_pole.py"), compiled=False))
    env, chance = gymnasium.make("CartPole-v1").unwrapped, np.random.default_rng(0)
    for seed in range(10):
        world.start(0, seed)
        env.reset()
        env.state = world.sensors[1:, 0].astype(float)
        while not world.done:
            world.actions[0, 0] = push = int(chance.integers(2))
            world.step()
            observation, _, has_fallen, _, _ = env.step(push)
            state = [world.state.x, world.state.speed, world.state.tilt, world.state.spin]
            assert state == pytest.approx(observation, abs=2e-3)
            assert world.done == has_fallen


@pytest.mark.parametrize("compiled", [True, False])
def test_what_a_game_prints_stays_out_of_every_commands_results(compiled):
    draw = "draw=lambda state, rules: print('drawing') or []"
    write_game("print('stepping')", "print('loading')", declared=f"{compiled=}, {draw}")
    for command in (
        "check small.py",
        "evolve small.py --generations 1 --workers 1 --out run",
        "evaluate run --trials 1",
        "watch run -o replay.html",
        "export run -o brain.h --trace trace.json",
    ):
        done = CliRunner().invoke(app, [*command.split(), "--json"])
        assert done.exit_code == 0, (command, done.exception)
        assert json.loads(done.stdout) and "stepping" in done.stderr, command
    state = json.loads(Path("trace.json").read_text())["steps"][0]["state"]
    assert state["balls"] == [{"x": 0}, {"x": 0}]


def test_the_manuals_step_in_lanes_passes_the_check():
    manual = (EXAMPLES.parent / "docs" / "own-games.md").read_text()
    step = manual[manual.index("def step(state, rules, actions):\n    x = mw.lanes") :].partition(
        "```"
    )[0]
    declared = """step=in_lanes, team=3, precision=np.float32, actions=[mw.Continuous("east")],
        rules={"steps": 200, "speed": 2.0},
        state={"value": float, "goal": float, "x": (float, mw.TEAM), "points": (int, mw.TEAM)}"""
    top, sense = step.replace("def step", "def in_lanes"), "sensors.clock[:] = 0"
    assert "passed" in modewright.check(write_game(top=top, declared=declared, sense=sense))
