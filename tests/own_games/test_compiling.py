"""Everyday Python compiles and means the same; the rest is refused at its line."""

import os
import subprocess
import sys
from dataclasses import replace
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
import pytest
from small_games import blamed_line, value_of, write, write_game

from modewright import GameError, check, evaluate, evolve, load_game
from modewright.jit.kernel import Kernel

CONSTANTS = """
    import collections, enum, random, time
    from numpy.random import rand

    TABLE = np.arange(6.0).reshape(2, 3)
    COLUMN = TABLE[:, 1]
    WAYS = [(0, 1), (1, 0)]
    SPEEDS = [0, 0.5, 1]
    GRID = [[1, 2], [3, 4]]
    MIXED = (1, 2.5)
    NAMES = {"a": 1}
    GENERATOR = np.random.default_rng()
    COUNT = 0
    Point = collections.namedtuple("Point", "x y")

    class Tile(enum.IntEnum):
        WALL = 1

    def scaled(value, by=2.0, table=SPEEDS, *, plus=0.25):
        return value * by + table[1] + plus

    def factorial(n):
        return 1 if n < 2 else n * factorial(n - 1)
"""
EVERYDAY = {
    "math.hypot(3, 4) + math.floor(2.5) + round(2.6) + math.atan2(0, 1)": 10,
    "max(1, 2.5, one) + min((4, 3)) + abs(-1) + 7 // 2 + -7 % 4": 10.5,
    "sum([each * 2 for each in range(3)]) + len([one, 2])": 8,
    "TABLE[one, 2] + COLUMN[one] + GRID[one][0] + SPEEDS[one] + WAYS[one][0]": 13.5,
    "((1, 0) in WAYS) + (one == Tile.WALL) + Point(1.0, 2.0).y": 4,
    "scaled(1) + scaled(1, by=3.0, plus=1.0)": 7.25,
    "state.balls[one].x + (state.row[0] == 0) + (state.row[1] == 0)": 5,
    "flags_set": 200,
    "any([each > one for each in SPEEDS]) + 2 * all(state.flags) + 4 * any((0, one))": 6,
    "math.dist((0, 0), (3.0 * one, 4.0))": 5,
}


@pytest.mark.parametrize("compiled", [False, True])
def test_everyday_python_means_the_same_compiled_or_not(compiled):
    step = """\
one, flags_set = state.clock, 0
state.balls[1].x = 3
state.flags[:] = True
for flag in state.flags:
    flags_set += flag
"""
    step += "\n".join(f"state.value += {code} == {value}" for code, value in EVERYDAY.items())
    game = replace(load_game(write_game(step, CONSTANTS)), compiled=compiled)
    assert value_of(game) == len(EVERYDAY)


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        ("state.value = random.random()", "randomness from outside"),
        ("state.value = np.random.normal()", "randomness from outside"),
        ("state.value = rand()", "randomness from outside"),
        ("state.value = GENERATOR.random()", "randomness from outside"),
        ("global COUNT; COUNT += 1", "only `state` may change"),
        ("TABLE[0, 0] = 1", "only `state` may change"),
        ("TABLE.fill(1)", "only `state` may change"),
        ("SPEEDS.append(1)", "only `state` may change"),
        ("rules.steps = 2", "rules are shared by all trials"),
        ("state.value = NAMES['a']", "`NAMES` cannot be used here"),
        ("state.value = time.time()", "`time.time` has no compiled form"),
        ("state.valeu = 1", "no field `valeu`"),
        ("state.value = MIXED[state.clock]", "must hold one type"),
        ("state.value = ([state.clock] if state.value else [state.value])[0]", "all hold one type"),
        ("state.value = sum(each for each in range(3))", "list comprehension"),
        ("state.value = min(range(3), key=lambda i: i - state.clock)", "take no `key`"),
        ("state.value = len(format(state.clock))", "`format` has no compiled form"),
        ("state.value = state.task == 'main'", "compared with text"),
        ("state.value = state.task in ('main', 'other')", "compared with text"),
        ("state.row = np.zeros(3)", r"`.row\[npc\] = .*`.row\[:\] = "),
        ("state.value = np.column_stack([state.row, state.row]).sum()", "a tuple of arrays"),
        ("state.value = np.linalg.norm(TABLE, axis=1)[0]", "takes no `axis`"),
        ("state.row[:] = [[1.0, 2.0] for _ in range(3)]", "list of lists"),
        ("state.value = state.row.flat[9]", "cannot check its indices"),
    ],
)
def test_what_cannot_be_compiled_safely_is_refused_even_on_a_path_never_taken(line, reason):
    game = load_game(write_game(f"if state.clock == 99:\n    {line}", CONSTANTS))
    with pytest.raises(GameError, match=reason) as caught:
        value_of(game)
    assert blamed_line(caught.value) == line
    assert ("--set compiled=false" in str(caught.value)) == (reason != "compared with text")
    assert value_of(replace(game, compiled=False)) == 0


def test_a_field_may_have_the_name_of_any_of_numpys_or_pythons_attributes():
    kinds = (np.ndarray, np.void, list, tuple, range, float)
    names = sorted({name for kind in kinds for name in dir(kind) if name[0] != "_"})
    step = "".join(f"state.{name} += 1\nstate.value += state.{name}\n" for name in names)
    game = load_game(write_game(step, declared=f"state=dict.fromkeys({names} + ['value'], int)"))
    assert value_of(game) == value_of(replace(game, compiled=False)) == len(names)


def test_a_mask_on_an_action_that_is_not_masked_says_what_is_missing():
    with pytest.raises(GameError, match="until an action is `masked=True`"):
        check(write_game("state.allowed.push[0, 0] = False"))


@pytest.mark.parametrize(
    "objective", ["Maximise('value', '', 9, 0)", "Minimise('value', '', 0, 9)"]
)
def test_an_objective_whose_best_is_worse_than_its_worst_is_refused(objective):
    with pytest.raises(GameError, match="its best cannot be"):
        load_game(write_game(declared=f"objectives=[mw.{objective}]"))


def test_a_refusal_names_the_line_inside_a_helper():
    with pytest.raises(GameError, match="cannot call itself") as caught:
        value_of(load_game(write_game("state.value = factorial(state.clock)", CONSTANTS)))
    assert blamed_line(caught.value).endswith("n * factorial(n - 1)")


def test_a_lambda_that_is_passed_on_checks_its_indices():
    top = CONSTANTS + "\n    def call(function, value):\n        return function(value)"
    game = load_game(write_game("state.value = call(lambda i: COLUMN[i], state.clock + 5)", top))
    with pytest.raises(IndexError):
        value_of(game)


RUN = """
import logging, sys
from small_games import value_of
from modewright import load_game
logging.basicConfig(level=logging.INFO)
try:
    value = value_of(load_game(sys.argv[1]))
except IndexError:
    value = -1
else:
    logging.info("Numba is %s.", "loaded" if "numba" in sys.modules else "not needed")
print(value)
"""


def in_a_new_process(game, **environment):
    """The game's score, and whether it had to be compiled."""
    environment |= {"PYTHONPATH": os.pathsep.join(sys.path)}
    command = [sys.executable, "-c", RUN, game]
    done = subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    compiled = "Compiling" in done.stderr
    assert compiled or "Numba is loaded" not in done.stderr or "print(" in Path(game).read_text()
    return float(done.stdout.splitlines()[-1]), compiled


def test_the_cache_is_used_and_never_stale(tmp_path):
    def run(file):
        return in_a_new_process(file, MODEWRIGHT_KERNEL_DIR=str(tmp_path / "kernels"))

    helpers = "from tables import SIZES\ndef size():\n    return SIZES[1] + {}\n"
    for folder in ("first", "copy"):
        write(f"{folder}/helpers.py", helpers.format(1))
        write(f"{folder}/tables.py", "SIZES = [0, 10]")
        game = write_game("state.value = helpers.size()", "import helpers", name=f"{folder}/a.py")
        assert run(game) == (11, folder == "first")
    write("copy/helpers.py", helpers.format(2))
    assert run(game) == (12, True)
    write("copy/tables.py", "SIZES = [0, 20]")
    assert run(game) == (22, True)


@pytest.mark.parametrize(
    ("line", "value", "is_cached"),
    [
        ("state.value = np.sort(np.array([math.exp(state.clock - 1), 0.5]))[1]", 1, True),
        ("print('row', state.clock, np.zeros(2)); state.value = 2", 2, True),
        ("state.value = state.row[state.clock + 99]", -1, True),
        # Hashing text needs a symbol that only Numba's compiler provides.
        ("state.value = 2 * (hash('b' * state.clock) != 0)", 2, False),
    ],
)
def test_cached_code_can_allocate_print_and_raise(tmp_path, line, value, is_cached):
    game, folder = write_game(line), str(tmp_path / "kernels")
    assert in_a_new_process(game, MODEWRIGHT_KERNEL_DIR=folder) == (value, True)
    assert in_a_new_process(game, MODEWRIGHT_KERNEL_DIR=folder) == (value, not is_cached)


def test_cached_code_calls_the_maths_library_that_fresh_code_does(tmp_path):
    # As on Windows, LLVM has found another function of that name before the kernel is linked.
    top = """
        import ctypes, llvmlite.binding as llvm
        OTHER = ctypes.CFUNCTYPE(ctypes.c_double, ctypes.c_double)(lambda value: 7.0)
        for name in ("exp", "tanh"):
            llvm.add_symbol(name, ctypes.cast(OTHER, ctypes.c_void_p).value)
    """
    game = write_game("state.value = math.exp(state.clock - 1) + math.tanh(state.clock - 1)", top)
    for is_fresh in (True, False):
        assert in_a_new_process(game, MODEWRIGHT_KERNEL_DIR=str(tmp_path / "k")) == (1, is_fresh)


def test_a_closures_variables_are_constants_of_its_kernel():
    def kernel(count, weights, function):
        return Kernel(lambda value: function(value) * count + weights[1], "a test")

    assert kernel(2, (0, 1), lambda value: value + 1)(1) == 5
    assert kernel(3, (0, 1), lambda value: value + 1)(1) == 7
    assert kernel(2, (0, 2), lambda value: value + 1)(1) == 6
    assert kernel(2, (0, 1), lambda value: value + 3)(1) == 9


def test_a_damaged_or_unwritable_cache_costs_only_a_compile(tmp_path):
    game, folder = write_game("state.value = 3"), tmp_path / "kernels"
    in_a_new_process(game, MODEWRIGHT_KERNEL_DIR=str(folder))
    [file] = folder.iterdir()
    file.write_bytes(file.read_bytes()[:-100] + bytes(100))
    # Permissions would not stop the superuser, so the unwritable folder lies under a plain file.
    for place in (folder, file / "cache"):
        assert in_a_new_process(game, MODEWRIGHT_KERNEL_DIR=str(place)) == (3, True)


@pytest.mark.parametrize(
    ("top", "code"),
    [
        ("def get(value={}): return value", "get()"),
        ("def get(*, value={}): return value", "get()"),
        ("BIG = np.zeros(5000); BIG[2500] = {}; TABLES = [BIG]", "TABLES[0][2500]"),
        ("get = (lambda value: lambda: value)({})", "get()"),
    ],
)
def test_an_edit_is_seen_wherever_a_constant_hides(top, code):
    for value in (1, 2):
        assert value_of(load_game(write_game(f"state.value = {code}", top.format(value)))) == value


def test_a_batch_of_any_shape_uses_the_one_kernel(caplog):
    game = load_game(write_game("state.value = 1"))
    run = evolve(game, "run", method="control", generations=1, population=2, trials=1)
    with caplog.at_level("INFO", "modewright"):
        caplog.clear()
        for target, trials in product((run, run.champion), (1, 2)):
            evaluate(target, trials=trials)
    assert "Compiling" not in caplog.text


def total(pair, counts, extra):
    return pair[0].sum() + pair[1].sum() + counts[0].count + extra


@pytest.mark.parametrize("child_fails", [False, True])
def test_a_kernel_is_compiled_in_a_child_or_else_here(child_fails, tmp_path, monkeypatch, caplog):
    monkeypatch.setenv("MODEWRIGHT_KERNEL_DIR", str(tmp_path))
    monkeypatch.setattr("modewright.jit.kernel.available_cores", lambda: 2)
    monkeypatch.setattr("modewright.jit.kernel._ready", {})
    table, record = np.ones((4, 4)), np.dtype([("flag", bool), ("count", int)], align=True)
    arguments = (table.T, table[:, 0]), np.ones(1, record), 2
    kernel = Kernel(total, "a sum")
    recipe = partial(os._exit, 1) if child_fails else partial(Kernel, total, "a sum")
    with kernel.compiling_elsewhere(recipe, arguments):
        pass
    with caplog.at_level("INFO", "modewright"):
        assert kernel(*arguments) == 23
    assert ("Compiling" in caplog.text) == child_fails
