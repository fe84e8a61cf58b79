"""Every export, in its real runtime, against recorded trials."""

import platform
from dataclasses import replace

import numpy as np
import pytest
from export.brains import CORRIDOR, random_brain
from export.comparing import check, recorded
from export.runtimes import RUNNERS

from modewright.backends.catalogue import load_game
from modewright.brain import Team

# ARM compilers may fuse a multiply and an add by default; x86 ones must be allowed to.
FUSING = ["-mfma"] if platform.machine() == "x86_64" else []


@pytest.fixture(scope="module")
def cases(tmp_path_factory):
    folder = tmp_path_factory.mktemp("traces")
    ramming = load_game("ramming").with_rules({"steps": 120})
    arena, corridor = ramming.interface, CORRIDOR.interface
    reordered = replace(corridor, actions=corridor.actions[::-1], tasks=corridor.tasks[::-1])
    teams = {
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
        "no links": (random_brain(corridor, 9, 2, "preference", links=0), CORRIDOR),
    }
    return {name: recorded(team, game, folder) for name, (team, game) in teams.items()}


def test_the_traces_use_memory_modes_and_choices(cases):
    for name in ("told the task", "preferences", "dense", "discrete", "mixed"):
        modes, memory = np.split(cases[name].expected[:, len(cases[name].names[1]) :], [1], axis=1)
        assert len(np.unique(modes)) > 1, name
        assert memory.any(), name
    assert set(cases["discrete"].expected[:, 0]) == {0, 1, 2}
    # Both NPCs at the start, and one on coming back to life.
    assert cases["discrete"].given[:, 1].sum() == 3


@pytest.mark.parametrize("to", RUNNERS)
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
    some = {name: cases[name] for name in ("preferences", "mixed")}
    check(some, "c", tmp_path, compiler=compiler, flags=flags)


def test_csharp_is_exact_where_floats_are_computed_in_64_bits(cases, tmp_path):
    check(cases, "csharp", tmp_path, flags=["-O=-float32"])
