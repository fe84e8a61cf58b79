"""What an export says, and that users' text stays text."""

import json
import runpy
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from export.brains import CORRIDOR, random_brain
from export.comparing import Case, check
from export.runtimes import RUNTIMES, SUFFIXES, require

from modewright.brain import Continuous, Discrete, Interface, Origin, Sensor, Team
from modewright.brain.controller import Controller
from modewright.brain.file import from_data
from modewright.exporters import export

TEAMS = Path(__file__).parents[1] / "reference" / "teams"
AWKWARD = [
    'say "hi"',
    "ends in \\",
    "trigraph ??/",
    "*/ boom /*",
    "one\nboom()\r\n#error",
    "line\u2028boom()\u0085boom()",
    "</script><!--",
    "{0} {{ 1 / 0 }} {% raw %} %s ${boom}",
    "'''\"\"\"",
    "coding: utf-7",
    "größe 距離 🐉",
    "\u202ebackwards\x1b\x7f\t",
    "\\u000a\\x41",
    "a b",
    "a-b",
    "A_B",
    "a_b_13",
    "count",
    "class",
    "7",
    " ",
]


def stepped(brain, rows):
    """The case of one NPC that training's own code steps through `rows` of sensors."""
    controller, sensors, actions = Controller.of(brain)
    expected = []
    for row in rows:
        sensors[:] = row
        controller.step(0)
        expected.append([*actions, controller.modes[0], 0])
    interface = brain.interface
    names = [interface.sensor_names, interface.action_names, list(interface.tasks or ["main"])]
    given = [[0, 0, 0, *row, 0] for row in rows]
    return Case(brain, names, np.array(given, np.float32), np.array(expected, np.float32))


def awkward_brain():
    interface = Interface(
        tuple(Sensor(name, name) for name in AWKWARD),
        (Discrete("*/ pick \\", AWKWARD[:5], "??/"), *(Continuous(n, n) for n in AWKWARD[5:])),
        tuple(AWKWARD),
    )
    brain = random_brain(interface, 0, hidden=0, links=len(AWKWARD))
    brain.links["source"] = brain.links["target"] = range(len(AWKWARD))
    text = " ".join(AWKWARD)
    origin = Origin(text, "`rule` \\\n" + text, 1, text, 1, {"rule": text})
    return replace(brain, neuron_names=tuple(AWKWARD), origin=origin)


@pytest.mark.parametrize("to", RUNTIMES)
def test_awkward_names_numbers_and_ties(to, tmp_path):
    def brain(links, modes, **more):
        neurons = ["a", "b", "p", "q"]
        return from_data(
            {"sensors": ["x"], "neurons": neurons, "links": links, "modes": modes, **more}
        )

    two_modes = [{"actions": {"go": go}, "preference": p} for go, p in ("ap", "bq")]
    both = [["x", "a", 1.0], ["x", "b", -1.0]]
    one_each = [{"actions": {"go": "a", "stop": "b"}}]
    cases = {
        "names": stepped(awkward_brain(), np.random.default_rng(0).normal(size=(20, len(AWKWARD)))),
        "a tie": stepped(brain([*both, ["x", "p", 2.0], ["x", "q", 2.0]], two_modes), [[1], [-1]]),
        "a tie only after tanh": stepped(
            brain([*both, ["x", "p", 50.0], ["x", "q", 60.0]], two_modes), [[1]]
        ),
        "tied choices": stepped(
            brain(both, [{"actions": {"go": ["a", "b", "a"]}}]), [[1], [0], [-1]]
        ),
        "extreme weights": stepped(
            brain(
                [["x", "a", 1e12], ["x", "b", 7.038531e-26]],
                one_each,
                scaling={"x": {"offset": -1e-13}},
            ),
            [[1e-12], [0], [1e25], [-1e-45]],
        ),
    }
    assert cases["a tie"].expected[:, 1].tolist() == [0, 0]
    assert cases["a tie only after tanh"].expected[:, 1].tolist() == [1]
    assert cases["tied choices"].expected[:, 0].tolist() == [0, 0, 1]
    check(cases, to, tmp_path)


def test_godot_4_parses_the_gdscript(tmp_path):
    require(module="gdtoolkit")
    from gdtoolkit.linter import lint_code

    corridor = CORRIDOR.interface
    team = Team((random_brain(corridor, 1, 2, "task"), random_brain(corridor, 2, 3, "preference")))
    for brain in (team, awkward_brain()):
        code = export(brain, tmp_path / "brain.gd", force=True).read_text("utf-8")
        assert {problem.name for problem in lint_code(code)} <= {"max-line-length"}


def test_javascript_can_stand_inside_a_page(tmp_path):
    code = export(awkward_brain(), tmp_path / "brain.js").read_text("utf-8")
    assert "</" not in code
    assert "<!" not in code


def test_the_comment_defines_everything_from_a_built_in_game(tmp_path):
    data = json.loads((TEAMS / "rays.json").read_text())
    brain = from_data(data | {"game": "ramming", "rules": {"ray_length": 55}})
    opening = export(brain, tmp_path / "brain.h").read_text().split("#ifndef")[0]
    words = " ".join(opening.replace("//", "").split())
    for fact in (
        "x runs east and y south",
        "3 enemy_bearing the turn that would face me at the enemy; radians, right is positive",
        "1 turn turn by `turn * turn_rate` radians",
        "ray_length = 55.0",
        "speed = 2.0",
        "Team size: 4.",
        "fixed tick",
        "Reset an NPC when",
        "0 front 1 back",
    ):
        assert fact in words
    assert "ram_reach" not in words


@pytest.mark.parametrize("to", RUNTIMES)
def test_what_does_nothing_is_left_out(to, tmp_path):
    if to == "onnx":
        require(module="onnx")
    plain = {
        "sensors": ["x"],
        "neurons": ["go"],
        "links": [["x", "go", 0.5]],
        "modes": [{"actions": {"go": "go"}}],
    }
    cluttered = plain | {
        "sensors": ["unread", "x", "y"],
        "neurons": ["dead_end", "unfed", "go", "muted"],
        "links": [
            ["y", "dead_end", 1.0],
            ["unfed", "unfed", 2.0],
            ["unfed", "go", 1.0],
            ["x", "go", 0.5],
            ["y", "muted", 1.0],
            ["muted", "go", 0.0],
        ],
    }
    first, second = (
        export(from_data(data), tmp_path / f"{index}{SUFFIXES[to]}").read_bytes()
        for index, data in enumerate((plain, cluttered))
    )
    assert first == second


def test_onnx_keeps_to_what_engines_load(tmp_path):
    require(module="onnx")
    import onnx

    corridor = CORRIDOR.interface
    team = Team((random_brain(corridor, 1, 2, "task"), random_brain(corridor, 2, 3, "preference")))
    model = onnx.load(export(team, tmp_path / "brain.onnx"))
    onnx.checker.check_model(model, full_check=True)
    assert (model.ir_version, [opset.version for opset in model.opset_import]) == (7, [13])
    assert not {node.op_type for node in model.graph.node} & {
        "If",
        "Loop",
        "Scan",
        "RNN",
        "GRU",
        "LSTM",
    }
    assert all(
        port.type.HasField("tensor_type") for port in (*model.graph.input, *model.graph.output)
    )
    assert "0 = left, 1 = stay, 2 = right" in model.doc_string


def test_python_remembers_until_it_is_reset(tmp_path):
    brain = from_data(
        {
            "sensors": ["x"],
            "neurons": ["go"],
            "links": [["x", "go", 1.0], ["go", "go", 1.0]],
            "modes": [{"actions": {"go": "go"}}],
        }
    )
    npc = runpy.run_path(str(export(brain, tmp_path / "brain.py")))["Brain"]()
    assert npc.step([0.5])[0] == pytest.approx(np.tanh(0.5), abs=1e-4)
    assert npc.step([0.0])[0] == pytest.approx(np.tanh(np.tanh(0.5)), abs=2e-4)
    npc.reset()
    assert npc.step([0.0]) == [0]
