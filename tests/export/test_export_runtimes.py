"""Every export, in its real runtime, against recorded trials."""

import platform
import runpy
from dataclasses import replace

import numpy as np
import pytest
from export.brains import CORRIDOR, GATED_CORRIDOR, named, random_brain, with_tasks
from export.comparing import Case, check, recorded
from export.runtimes import RUNTIMES, Job, run_c

from modewright.backends.batch import linkless
from modewright.backends.catalogue import load_game
from modewright.brain import BIAS, Discrete, Interface, Limits, Team
from modewright.brain.controller import Controller
from modewright.brain.file import from_data
from modewright.exporters import export

# ARM compilers may fuse a multiply and an add by default; x86 ones must be allowed to.
FUSING = ["-mfma"] if platform.machine() == "x86_64" else []
# The last two are the largest that still count. 1e17 passes the limit only once it is scaled.
UNSOUND = [(np.nan, 3), (np.inf, 3), (-np.inf, np.nan), (0, np.inf), (1.001e20, 3), (0, -1e17)]
UNSOUND += [(-3e38, 3e38), (-1e20, 3), (0, -9e15)]


@pytest.fixture(scope="module")
def cases(tmp_path_factory):
    folder = tmp_path_factory.mktemp("traces")
    ramming = load_game("ramming").with_rules({"steps": 120})
    arena, corridor = ramming.interface, CORRIDOR.interface
    reordered = replace(corridor, actions=corridor.actions[::-1], tasks=corridor.tasks[::-1])
    gated, human = GATED_CORRIDOR.interface, Limits(reaction=3, hold=4, smoothing=0.7)
    rivals = named(random_brain(gated, 5, 3, "preference", links=150), "fetch", "", "rest")
    told = with_tasks(random_brain(gated, 10, 5, "preference", links=250), 1, 0, 1, 0, 1)
    backwards = replace(gated, actions=gated.actions[::-1], limits=Limits(hold=1, reaction=1))
    teams = {
        "masks": (rivals, GATED_CORRIDOR),
        "masks and limits": (rivals.with_limits(human), GATED_CORRIDOR),
        "exempt": (rivals.with_limits(human._replace(exempt=("jump", "pace"))), GATED_CORRIDOR),
        "one exempt": (
            random_brain(arena, 1).with_limits(human._replace(exempt=(arena.action_names[1],))),
            ramming,
        ),
        "limits in each task": (told.with_limits(Limits(hold=5)), GATED_CORRIDOR),
        "mixed limits": (
            Team((rivals.with_limits(human), random_brain(backwards, 8, 2, "task"))),
            GATED_CORRIDOR,
        ),
        "smoothing alone": (random_brain(arena, 1).with_limits(Limits(smoothing=0.9)), ramming),
        "limits, no links": (random_brain(corridor, 9, links=0).with_limits(human), CORRIDOR),
        "one mode": (random_brain(arena, 1), ramming),
        "told the task": (random_brain(arena, 2, 2, "task"), ramming),
        "preferences": (random_brain(arena, 3, 4, "preference", links=120), ramming),
        "dense": (random_brain(arena, 4, 2, "preference", 16, 600, 0.3), ramming),
        "discrete": (random_brain(corridor, 5, 3, "preference", links=150), CORRIDOR),
        "discrete, told the task": (random_brain(corridor, 6, 2, "task", links=100), CORRIDOR),
        "mixed": (
            Team((random_brain(corridor, 7, links=30), random_brain(reordered, 8, 2, "task"))),
            CORRIDOR,
        ),
        "preferences in each task": (
            with_tasks(random_brain(corridor, 10, 5, "preference", links=250), 1, 0, 1, 0, 1),
            CORRIDOR,
        ),
        "preferences in one task": (
            with_tasks(random_brain(arena, 11, 3, "preference", links=150), 0, 1, 0),
            ramming,
        ),
        "no links": (random_brain(corridor, 9, 2, "preference", links=0), CORRIDOR),
    }
    traced = {name: recorded(team, game, folder) for name, (team, game) in teams.items()}
    return traced | {"unsound sensors": remembering(UNSOUND)}


def remembering(readings):
    """Training's answers for a brain with memory, given each reading and then an ordinary one."""
    brain = from_data(
        {
            "sensors": ["x", "y"],
            "scaling": {"y": {"offset": 3, "scale": 1e4}},
            "neurons": ["m"],
            "links": [["x", "m", 0.7], ["y", "m", 0.1], ["m", "m", 0.5]],
            "modes": [{"actions": {"go": "m"}}],
        }
    )
    controller, sensors, actions = Controller.of(brain)
    given, expected, memory = [], [], 0
    for reading in readings:
        for row in (reading, (0.5, 3.001)):
            sensors[:] = row
            controller.step(0)
            given.append([0, 0, 0, *row, memory])
            memory = controller.values(0)[0]
            expected.append([actions[0], 0, memory])
    names = [["x", "y"], ["go"], ["main"]]
    return Case(brain, names, np.array(given, np.float32), np.array(expected, np.float32))


def test_an_unsound_sensor_reads_as_0_and_the_brain_goes_on(cases):
    zeros = [(0, 3)] * (len(UNSOUND) - 2) + UNSOUND[-2:]
    answers = cases["unsound sensors"].expected
    np.testing.assert_array_equal(answers, remembering(zeros).expected)
    assert answers[[-4, -2], 0] == pytest.approx([-1, -1], abs=1e-4)
    assert (answers[1::2, 0] > 0.5).all()


def test_the_traces_use_memory_modes_and_choices(cases):
    for name in ("told the task", "preferences", "dense", "discrete", "mixed"):
        modes, memory = np.split(cases[name].expected[:, len(cases[name].names[1]) :], [1], axis=1)
        assert len(np.unique(modes)) > 1, name
        assert memory.any(), name
    assert len(set(cases["preferences in each task"].expected[:, 3])) > 3
    assert set(cases["preferences in one task"].expected[:, 2]) == {0, 1, 2}
    assert set(cases["discrete"].expected[:, 0]) == {0, 1, 2}
    # Both NPCs at the start, and one on coming back to life.
    assert cases["discrete"].given[:, 1].sum() == 3


def test_masks_and_limits_change_the_traces(cases):
    free, masked, limited = (cases[k].expected for k in ("discrete", "masks", "masks and limits"))
    assert (free[:, 0] != masked[:, 0]).any() and (masked != limited).any(axis=0)[:4].all()
    for name in ("masks", "masks and limits", "limits in each task"):
        case = cases[name]
        allowed, moves = case.given[:, 3 + len(case.names[0]) :], case.expected[:, 0].astype(int)
        assert case.flags == 5 and allowed[np.arange(len(moves)), moves].all()


def test_a_negative_choice_keeps_its_sign(tmp_path):
    brain = linkless(Interface((BIAS,), (Discrete("step", ["-1", "0", "1"]),)))
    names = runpy.run_path(export(brain, tmp_path / "brain.py"))
    assert [names[f"CHOICE_STEP_{each}"] for each in ("MINUS_1", "0", "1")] == [0, 1, 2]


def test_choices_and_modes_have_constants(cases, tmp_path):
    names = runpy.run_path(export(cases["masks"].team, tmp_path / "brain.py"))
    expected = {"CHOICE_MOVE_RIGHT": 2, "CHOICE_JUMP_YES": 1, "ALLOWED_JUMP": 3, "ALLOWED_COUNT": 5}
    expected |= {"MODE_FETCH": 0, "MODE_1": 1, "MODE_REST": 2, "MODES": ["fetch", "mode 1", "rest"]}
    assert {name: names[name] for name in expected} == expected
    sensors = [0] * len(names["SENSORS"])
    assert names["Brain"]().step(sensors, 0, [0, 0, 0, 0, 1])[::2] == [-1, 1]


@pytest.mark.parametrize("to", RUNTIMES)
def test_an_export_acts_as_in_training(cases, to, tmp_path):
    check(cases, to, tmp_path)


@pytest.mark.parametrize(
    ("compiler", "flags"),
    [
        ("gcc", ["-std=c99", "-O0"]),
        ("gcc", ["-O3", *FUSING, "-ffast-math", "-flto"]),
        ("g++", ["-O2", *FUSING]),
        ("clang", ["-O2", *FUSING]),
    ],
)
def test_c_is_exact_under_other_compilers_and_flags(cases, compiler, flags, tmp_path):
    some = {
        name: cases[name] for name in ("preferences", "mixed", "mixed limits", "unsound sensors")
    }
    check(some, "c", tmp_path, compiler=compiler, flags=flags)


def test_c_ignores_nan_even_where_the_compiler_assumes_there_is_none(cases, tmp_path):
    case = cases["unsound sensors"]
    path = export(case.team, tmp_path / "Fast.h", prefix="Fast")
    [answer] = run_c([Job(path, "Fast", False, 2, case.given)], "clang", ["-O2", "-ffast-math"])
    np.testing.assert_allclose(answer.rows, case.expected, atol=1e-5)


def test_csharp_is_exact_where_floats_are_computed_in_64_bits(cases, tmp_path):
    check(cases, "csharp", tmp_path, flags=["-O=-float32"])
