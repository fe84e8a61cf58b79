"""The tutorial's scripts, in a project that knew nothing of Modewright."""

import re
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from engine_cases import edit, play, require_engine, wait_until

import modewright
from modewright.backends.batch import RANDOM, Batch
from modewright.brain import Brain, Mode
from modewright.brain.network import LINK
from modewright.engines import connection

PAGE = Path(__file__).parents[2] / "docs" / "godot.md"
# The crates, in both kinds of physics, would show what one trial leaves to the next.
SCENE = """[gd_scene format=3]
[ext_resource type="Script" path="res://arena.gd" id="arena"]
[ext_resource type="Script" path="res://enemy.gd" id="enemy"]
[sub_resource type="CircleShape2D" id="2D"]
[sub_resource type="BoxShape3D" id="3D"]
[node name="Arena" type="Node2D"]
script = ExtResource("arena")
"""
BODIES = [
    ("Player", "CharacterBody2D", "position = Vector2(0, 80)\nmotion_mode = 1"),
    ("Enemy", "CharacterBody2D", 'script = ExtResource("enemy")\nmotion_mode = 1'),
    *((f"Crate{n}", "RigidBody2D", f"position = Vector2({n}, -{21 + 9 * n})") for n in range(3)),
    ("Floor", "StaticBody3D", ""),
    *((f"Box{n}", "RigidBody3D", f"position = Vector3(0.{2 * n}, 1.{n}, 0.1)") for n in range(3)),
]


@pytest.fixture(scope="module")
def arena(tmp_path_factory):
    require_engine("godot")
    folder, scene = tmp_path_factory.mktemp("arena"), SCENE
    for name, kind, line in BODIES:
        scene += f'[node name="{name}" type="{kind}" parent="."]\n{line}\n'
        scene += f'[node name="Shape" type="CollisionShape{kind[-2:]}" parent="{name}"]\n'
        scene += f'shape = SubResource("{kind[-2:]}")\n'
    enemy, root = re.findall(r"```gdscript\n(.*?)```", PAGE.read_text("utf-8"), re.S)
    project = 'config_version=5\n[application]\nrun/main_scene="res://arena.tscn"\n'
    files = {"project.godot": project, "arena.tscn": scene, "arena.gd": root, "enemy.gd": enemy}
    for name, text in files.items():
        (folder / name).write_text(text)
    crates = "distance / TICKS + $Crate2.position.x / 1e3 + $Box2.position.x / 1e3"
    edit(folder / "arena.gd", ("distance / TICKS", crates))
    modewright.new(folder, "godot")
    edit(folder / "modewright.toml", ("build =", "# build ="))
    return folder


def trials(game):
    chaser = Brain(game.interface, 2, np.array([(1, 0, 9), (2, 1, 9)], LINK), (Mode((0, 1)),))
    return play(game, Batch([(chaser,), RANDOM], 0, np.array([[1, 2, 3]] * 2)))[0].scores


def test_it_repeats_and_plays_the_same_from_an_editor(arena):
    assert "The same seed gives the same scores" in modewright.check(f"engine:{arena}")
    game = modewright.load_game(f"engine:{arena}")
    started, program = trials(game), game.project.program("godot")
    assert started[0].max() < 120 and started[1].min() > 150

    def press_play():
        wait_until((arena / ".modewright" / "connection").exists)
        return subprocess.Popen([program, "--headless"], cwd=arena)

    edit(arena / "modewright.toml", ("start =", "editor = true\nstart ="))
    with ThreadPoolExecutor() as pool:
        pressed = pool.submit(press_play)
        try:
            assert trials(modewright.load_game(f"engine:{arena}")).tolist() == started.tolist()
        finally:
            connection._editors.pop(arena).close()
            edit(arena / "modewright.toml", ("editor = true\n", ""))
    assert pressed.result().wait(20) == 0


def test_a_wrong_frame_rate_is_refused(arena):
    game = modewright.load_game(f"engine:{arena}")
    game.project.settings.start[-1] = "50"
    with pytest.raises(modewright.GameError, match="needs --fixed-fps 60"):
        trials(game)
