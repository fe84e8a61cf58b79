"""A game's function gives Python's answer when compiled, or is refused with its line."""

import random
import runpy
import textwrap
import warnings
from pathlib import Path

import numpy as np
import pytest
from small_games import blamed_line, write

from modewright import GameError
from modewright import contract as mw
from modewright.contract.records import Layout
from modewright.contract.views import plain_view
from modewright.jit.kernel import Kernel

MODULE = """\
import collections, enum, math
import numpy as np
from modewright import contract as mw

SMALL, LARGE, HALVES, EMPTY = [3, 1], [40, 60, 5], [0, 0.5, 2], []
ROWS = [[1, 2], [3, 4]]
PIXELS = np.array([3, 250, 16], np.uint8)
HEIGHTS = np.array([-100, 30000, 7], np.int16)
WALLS = np.array([True, True, False])
FLOATS = np.array([0.15, 2.5, -1.0])
LEVEL = collections.namedtuple("Level", "doors cells")([1, 2], np.zeros(2))
TRACK, CORNERS = [(0, 0), (1, 2.5), (3, 4)], ((0, 0), (1, 2.5))
LEGS = list(zip(TRACK, TRACK[1:]))
Mode, Can = enum.IntEnum("Mode", "HIDE SEEK"), enum.IntFlag("Can", "FLY SWIM")
Side = enum.Enum("Side", "LEFT RIGHT")

def some(value):
    return value if len(SMALL) else None

def no(value):
    return None if len(SMALL) else value

def doubled(items=[1, 2]):
    return items * 2

def counted(seen=[0]):
    seen[0] += 1
    return seen[0]

def half(value):
    return value // 2

def call(function, value):
    return function(value)

def function(state):
    n, x = state.n, state.x
{}
"""
FIELDS = {
    "n": (int, 2),
    "x": (float, 0.5),
    "out": ((float, 12), 0),
    "cells": ((int, 4), [1, 2, 3, 4]),
    "row": ((float, 4), [10, 20, 30, 40]),
    "on": ((bool, 4), [False, True, True, True]),
    "moves": ((np.int32, 2), [3, 0]),
}


class Forms:
    """The body of a function of `state`, to run compiled or plain without a whole game's cost."""

    def __init__(self, body, checked=True, precision=float):
        path = write("functions.py", MODULE.format(textwrap.indent(body, "    ")))
        self.function = function = runpy.run_path(str(path))["function"]
        self.kernel = Kernel(lambda states: function(states[0]), "a test", checked=checked)
        self.game = mw.Game(
            name="forms",
            sensors=["x"],
            actions=[mw.Continuous("y")],
            objectives=[mw.Maximise("z")],
            state={name: kind for name, (kind, _) in FIELDS.items()},
            precision=precision,
            **dict.fromkeys(["start", "sense", "step", "score"], function),
        )

    def run(self, compiled, **values):
        states = np.zeros(1, Layout(self.game).state)
        for name, (_, value) in FIELDS.items():
            states[name] = values.get(name, value)
        if compiled:
            self.kernel(states)
        else:
            # NumPy warns when it wraps a number round; that number is still Python's answer.
            with warnings.catch_warnings(action="ignore"), np.errstate(invalid="raise"):
                self.function(plain_view(self.game, states, "state"))
        return {name: states[name][0].tolist() for name in FIELDS}


ANSWERS = {
    "lists": {
        "len(SMALL + LARGE) + max(SMALL + LARGE)": 65,
        "sum(SMALL * n) + len(3 * LARGE)": 17,
        "sum(LARGE[1:] + [n]) + sum([x] + SMALL)": 71.5,
        "(ROWS[1] + ROWS[0])[n] + sum([len(row * 3) for row in ROWS])": 13,
        "sum(HALVES + SMALL.copy()) + len(EMPTY + HALVES)": 9.5,
        "(SMALL == [3, 1]) + 2 * (SMALL != LARGE) + 4 * (LARGE[n:] < SMALL)": 3,
        "(1 if HALVES[:1] else 0) + 2 * (not EMPTY) + 4 * bool(SMALL)": 7,
        "(x in [0, n]) + 2 * (x in HALVES) + 4 * (3.5 in SMALL)": 2,
        "sum(doubled()) + len(LEVEL.doors + SMALL)": 10,
        "(state.row[:2] + SMALL).sum() + (np.asarray(SMALL) * 2).sum()": 42,
        "np.argmax(LARGE) + np.interp(x, HALVES, LARGE) + sorted(LARGE)[0]": 66,
        "call(lambda i: len(SMALL * i), n)": 4,
    },
    "searches and conditions on a module's list": {
        "(1 if SMALL else 0) + (2 if EMPTY else 0) + (4 if SMALL * 0 else 0)": 1,
        "(1 if SMALL == LARGE else 0) + (2 if SMALL < LARGE else 0) + (4 if 5 in LARGE else 0)": 6,
        "LARGE.index(30 * n) + HALVES.index(n) + ROWS[1].index(4)": 4,
        "HALVES.count(x) + SMALL.count(1 + x) + SMALL.count(1)": 2,
    },
    "tables with a float among ints": {
        "TRACK[n - 1][1] + LARGE[TRACK[n - 1][0]] + sum([y for _, y in TRACK])": 69,
        "math.dist(TRACK[0], TRACK[n]) + math.dist((x, 0), (x, n))": 7,
        "sum([end[1] - start[1] for start, end in LEGS])": 4,
    },
    "reversed": {
        "sum([i * v for i, v in enumerate(reversed(range(n + 2)))])": 4,
        "list(reversed(range(9, n, -3)))[0] + len(list(reversed(range(n, 0))))": 3,
        "list(reversed(LARGE))[0] + list(reversed(state.row))[0] + list(reversed((1, n)))[0]": 47,
    },
    "tests that None passes or fails": {
        "(1 if some(n) else 0) + (2 if some(0) else 0) + (4 if no(n) else 0)": 1,
        "(1 if some((0, 0)) else 0) + (2 if no((0, 0)) else 0) + 4 * (not no(SMALL))": 5,
        "(1 if some(state) else 0) + 2 * (not some(state)) + 4 * (not some(EMPTY))": 5,
        "(some(n) == 2) + 2 * (no(n) == 2) + 4 * (no(n) != 2) + 8 * (no(n) == no(x))": 13,
        "(no(n) == None) + 2 * (n != None) + 4 * (no(n) is None) + 8 * (no(n < 0) == False)": 7,
        "(some(n) in (1, 2)) + 2 * (no(n) in (0, 2)) + 4 * (some(x) in [0, n])": 1,
        "(some(Mode.HIDE) is Mode.HIDE) + 2 * (no(Mode.HIDE) is not Mode.HIDE)": 3,
        "(no(x) or 5) + (some(x) or 5) + sum([1 for each in [no(n), some(n)] if each])": 6.5,
    },
    "values that might have been None": {
        "some((n, x))[1] + some((n, 3))[n - 1] + len(some((n, 3)))": 5.5,
        "len(some(SMALL) + LARGE) + sum([each for each in some(SMALL)])": 9,
        "some(state).x + some(state.row)[some(n)] + some(state.row).sum()": 130.5,
        "len(range(some(n))) + round(some(0.3 * x), 1) + half(some(n)) + (-some(n) >> 70)": 2.1,
    },
    "sorting": {
        "sum([i * v[1] for i, v in enumerate(sorted([(c % n, -c) for c in state.cells]))])": -11,
        "sum([i * v for i, v in enumerate(sorted([i * 7 % 30 for i in range(15 * n)]))])": 8555,
        "len(sorted([c for c in state.cells if c > 4])) + sorted([x])[0]": 0.5,
        "sorted(state.row, reverse=True)[1] + sorted((3, n, 7))[0]": 32,
    },
    "integers": {
        "n ** -2 + 2.0 ** -n + (-1) ** -n + n**10": 1025.5,
        "(-n >> 70 * n) + (n >> 32 * n) + (n - 2 << 99) + (n << 4)": 31,
        "-7 // n + -7 % n + 7 % -n + -7.5 // n + -7.5 % n": -7.5,
        "((2**32 - n) * 0x85EBCA6B + 1) & 0xFFFF": 27435,
        "(2**62 * (n + 1) + n) % 8": 2,
        "int(PIXELS[0]) - int(PIXELS[1]) + int(PIXELS[1]) * 100": 24753,
        "PIXELS[n] * 4 + PIXELS[0] - 1": 66,
        "PIXELS[1] * x + (PIXELS // 2 * 2).sum()": 393,
        "state.moves[0] * 2**40 + state.moves[1] - 1": 3 * 2**40 - 1,
        "(PIXELS - PIXELS[::-1] > 200).sum()": 1,
        "round(0.3 * x, 1) + round(5 * x) + round(0.5 * x, 1)": 0.1 + 2 + 0.2,
        "round(FLOATS[0], 1)": 0.2,
    },
    "floats": {
        "float(np.float32(x)) / float(np.float32(3 * x))": 1 / 3,
        "np.clip(x, 1, 3) + np.clip(n, 0, 1) + np.clip(x, -1.0, 1.0)": 2.5,
        "math.log(4 * n, 2) + math.log(x, 4)": 2.5,
    },
    "bools": {
        "state.row[state.on].sum()": 90,
        "(~state.on).sum() + (state.on & (state.row > 25)).sum()": 3,
        "state.on[1] + state.on[2] - (n < 3) - (x < 3) - state.on[3]": -1,
        "((state.on + state.on) * 3).sum()": 9,
        "~WALLS[n] + int(WALLS[0]) + WALLS[1] * 2": 4,
        "(mw.distance(x, x) < 1) + (mw.distance(x, x) < 2)": 2,
    },
}


@pytest.mark.parametrize("kind", ANSWERS)
def test_expressions_have_pythons_value(kind):
    forms = Forms("\n".join(f"state.out[{i}] = {code}" for i, code in enumerate(ANSWERS[kind])))
    for compiled in (False, True):
        assert dict(zip(ANSWERS[kind], forms.run(compiled)["out"])) == ANSWERS[kind]


@pytest.mark.parametrize("count", [9, 60])
def test_sorting_keeps_the_order_of_items_with_equal_keys(count):
    body = """\
items = [i * 7 % n for i in range(n)]
rising, falling = sorted(items, key=lambda v: v % 3), sorted(items, key=half, reverse=True)
items.sort(key=lambda v: (v % 2, v % 3), reverse=x > 0)
for at, each in enumerate((rising, falling, items)):
    state.out[at] = sum([i * v * v for i, v in enumerate(each)])"""
    forms = Forms(body)
    assert forms.run(True, n=count)["out"] == forms.run(False, n=count)["out"]


def test_an_array_reads_its_old_values_while_it_is_written():
    body = """\
state.cells[1:] += state.cells[:-1]
state.row -= state.row[::-1]
state.on[1:] = state.on[:-1]
state.out[:4] = state.cells
np.add(state.out[:3], 1.0, state.out[1:4])
state.out[4:8] = state.cells
state.out[np.array([7, 6, 5, 4])] = state.out[4:8]
"""
    forms = Forms(body, checked=False)
    for compiled in (False, True):
        found = forms.run(compiled)
        assert found["cells"] == [1, 3, 5, 7]
        assert found["row"] == [-30, -10, 10, 30]
        assert found["on"] == [False, False, True, True]
        assert found["out"][:8] == [1, 2, 4, 6, 7, 5, 3, 1]


FRACTIONS = [
    "state.cells[:] = state.row / 16",
    "state.cells[1:3] = x",
    "state.cells[:2] = [1, x]",
    "state.cells[:2] = (x, 2.0)",
    "state.cells[state.on] = x",
    "state.cells[1:][0] = x",
    "state.cells.fill(x)",
]
AT_RUN_TIME = {
    "x = 3 ** -n": "negative power",
    "x = (state.cells ** -n).sum()": "negative power",
    "x = 2**62 * n": "passes 64 bits",
    "x = -(2**62) * n - n": "passes 64 bits",
    "x = 10 ** (10 * n)": "passes 64 bits",
    "x = n << 31 * n": "passes 64 bits",
    "x = int(x * 1e30)": "passes 64 bits",
    "x = sum([2**62] * n)": "passes 64 bits",
    "x = call(lambda i: i << 62, n)": "passes 64 bits",
    "x = PIXELS[0] - PIXELS[n]": "does not fit uint8",
    "x = PIXELS[n] * n * 8": "does not fit uint8",
    "x = -PIXELS[n]": "does not fit uint8",
    "x = sum(PIXELS)": "does not fit uint8",
    "x = (PIXELS + 5 * n).max()": "does not fit uint8",
    "x = HEIGHTS[1] * n": "does not fit int16",
    "x = PIXELS.sum() - 500 * n": "does not fit uint64",
    "state.moves[0] = n << 40": "does not fit in int32",
    "x = some(2**62) * n": "passes 64 bits",
    "x = sum([some(2**62)] * n)": "passes 64 bits",
    "state.n = some(x)": "a fraction is stored in an int",
    "x = no(n) + 1": "is None here",
    "x = no((n, x))[0]": "is None here",
    "x = [0, n].count(no(n))": "is None here",
    "state.row[0] = no(x)": "is None here",
    **dict.fromkeys(FRACTIONS, "a fraction is stored in an int"),
}


def one_of(lines):
    """A body that runs the line that `state.out[0]` chooses, so that one compile serves all."""
    cases = (f"if state.out[0] == {index}:\n    {line}" for index, line in enumerate(lines))
    return "\n".join([*cases, "state.x = x"])


def test_an_answer_that_compiled_code_cannot_give_is_refused_at_its_line():
    # The second kernel is the first one's code, and must name the lines as they are now.
    for top in ("", "# Every line moves down.\n"):
        forms = Forms(top + one_of(AT_RUN_TIME))
        for index, (line, reason) in enumerate(AT_RUN_TIME.items()):
            with pytest.raises(GameError, match=reason) as caught:
                forms.run(True, out=index)
            assert blamed_line(caught.value) == line


@pytest.mark.parametrize("precision", [float, np.float32])
def test_plain_python_refuses_a_fraction_in_an_int_array(precision):
    forms = Forms(one_of([*FRACTIONS, "state.cells[:] = state.row / 5"]), precision=precision)
    for index in range(len(FRACTIONS)):
        with pytest.raises(ValueError, match="a fraction is stored in an int"):
            forms.run(False, out=index)
    assert forms.run(False, out=len(FRACTIONS))["cells"] == [2, 4, 6, 8]


def test_a_calculation_with_no_answer_raises():
    lines = {
        "x = ((state.row * 0) / (x - x) < 1).sum()": ZeroDivisionError,
        "x = (state.cells // state.moves[1]).sum()": ZeroDivisionError,
        "x = (np.sqrt(x - state.row) * 2 < 1).sum()": ValueError,
        "state.row[:] += state.row[:n]": ValueError,
        "x = SMALL.index(x)": ValueError,
        "x = math.log(x - x, 2)": ValueError,
        "x = max(math.log(x - x), 0)": ValueError,
        "x = max(math.log2(n - n), 0)": ValueError,
    }
    forms = Forms(one_of(lines))
    for index, error in enumerate(lines.values()):
        with pytest.raises(error):
            forms.run(True, out=index)


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        ("x = SMALL == 3", "a module's list cannot be used so"),
        ("x = [1, 2] in ROWS", "a module's list cannot be used so"),
        ("items = SMALL; items += [1]", "only `state` may change"),
        ("LEVEL.cells[0] = 1", "only `state` may change"),
        ("totals = [0, 0]; totals[0] += x", "start with 0.0"),
        ("totals = [0]; totals += HALVES", "start with 0.0"),
        ("x = [0, n].count(x)", "start with 0.0"),
        ("x = ~state.on[0]", "Write `not`"),
        ("x = WALLS[0] + WALLS[1]", "bools do not count"),
        ("x = (FLOATS[0] > 0) + (n > 0)", "bools do not count"),
        ("x = n & 0xFFFFFFFFFFFFFFFF", "more than 63 bits"),
        ("x = n + 0x400000000000000000", "passes 64 bits"),
        ("state.cells += x", "a fraction is stored in an int"),
        ("state.cells[1:] /= n", "a fraction is stored in an int"),
        ("state.on += n", "an array of bools"),
        ("x = some(n < 0) is False", "`is` takes only None"),
        ("x = (n if n < 0 else False) is not False", "`is` takes only None"),
        ("x = WALLS[0] is True", "`is` takes only None"),
        ("x = state.n is Mode.SEEK", "`is` takes only None"),
        ("x = isinstance(half(n), int)", "has one type here"),
        ("x = len(str(x))", "becomes text here only"),
        ("x = len(f'{n if n < 0 else False}!')", "becomes text here only"),
        ("print(f'x is {x}')", "becomes text here only"),
        ("x = (no(n), 1) == (2, 1)", "hold None cannot be compared"),
        ("x = math.hypot(*some((x, x)))", "Unpack it"),
        ("state.n = None", "None cannot be stored"),
        ("x = 1 if SMALL == 3 else 0", "a module's list cannot be used so"),
        ("items = SMALL[:]; items[0] = n", r"change a copy, from `list\(...\)`"),
        ("x = ROWS.index([1, n])", "this search takes only a number"),
        ("x = sum([y for _, y in CORNERS])", "make it a list, or write 2.0"),
        ("x = list(reversed([n, 1]))[0]", r"Write `items\[::-1\]`"),
        ("back = reversed(range(n)); x = sum(back) + sum(back)", "cannot be kept"),
        ("x = 1 if Mode.HIDE else 0", "members' values"),
        ("x = Mode(n) == Mode.SEEK", "members' values"),
        ("x = n == Side.RIGHT", "members' values"),
        ("x = Can.FLY | Can.SWIM", "members' values"),
    ],
)
def test_what_would_differ_on_any_input_does_not_compile(line, reason):
    with pytest.raises(GameError, match=reason) as caught:
        Forms(line).run(True)
    assert blamed_line(caught.value) == line


def test_a_value_that_might_have_been_none_can_be_written_through():
    body = """\
row, items = some(state.row), [n]
row[some(n)], some(state).x = some(x), some(n)
items.append(no(n) or 3)
state.n = sum(items)"""
    forms = Forms(body)
    for compiled in (False, True):
        found = forms.run(compiled)
        assert (found["row"], found["x"], found["n"]) == ([10, 20, 0.5, 40], 2, 5)


def test_a_number_may_be_put_in_a_message(capfd):
    forms = Forms("assert n > 0, f'{x} is too far'\nprint(f'{n} is odd: {n % 2 == 1}.')")
    forms.run(True)
    assert capfd.readouterr().out == "2 is odd: False.\n"


def test_a_default_list_cannot_keep_a_count():
    with pytest.raises(GameError, match="only `state` may change") as caught:
        Forms("state.n = counted()").run(True)
    assert blamed_line(caught.value) == "seen[0] += 1"


# A grammar of statements. A name in braces stands for one of its own rows; the first row of each
# holds the forms that end the recursion.
GRAMMAR = {
    "int": (
        "n; n; state.cells[n % 4]; state.moves[0]; SMALL[n % 2]; PIXELS[n % 3]; HEIGHTS[n % 3]; "
        "-3; 2; 7; 100; 2**40",
        "({int} + {int}); ({int} - {int}); ({int} * {int}); ({int} // {int}); ({int} % {int}); "
        "({int} ** (n % 40)); ({int} << n % 70); ({int} >> n % 70); ({int} & {int}); "
        "({int} ^ {int}); (-{int}); (~{int}); abs({int}); int({int}); round({float}); "
        "math.floor({float}); len({list}); sum({list}); ({bool} + {bool}); ({int} - {bool}); "
        "{ints}.sum(); {mask}.sum()",
    ),
    "float": (
        "x; x; state.row[n % 4]; HALVES[n % 3]; FLOATS[n % 3]; 0.25; -1.5",
        "({float} + {int}); ({float} * {float}); ({int} / {int}); ({float} // {float}); "
        "({float} % {float}); (2 ** (n % 7 - 3)); round({float}, 1); max({float}, {float}); "
        "state.row[{mask}].sum()",
    ),
    "bool": (
        "state.on[n % 4]; WALLS[n % 3]; (x > 0); (n > 1)",
        "({int} < {int}); ({float} == {int}); (not {list}); ({bool} & {bool}); "
        "({float} in {list}); ({list} == {list}); ({list} < {list}); (not {bool})",
    ),
    "list": (
        "SMALL; LARGE; ROWS[n % 2]; [n, 1]; doubled()",
        "({list} + {list}); ({list} * (n % 3)); {list}[n % 3 :]; {list}[::-1]",
    ),
    "ints": (
        "state.cells; state.cells[::-1]; PIXELS[state.cells % 3]",
        "({ints} + {int}); ({ints} - {ints}); ({ints} * {mask}); ({ints} // {int})",
    ),
    "mask": (
        "state.on; (state.row > x)",
        "(~{mask}); ({mask} | {mask}); ({mask} + {mask}); ({ints} > {int})",
    ),
    "statement": (
        "",
        "state.n = {int}; state.n = {int}; state.n = {int}; state.x = {float}; state.x = {float}; "
        "state.on[0] = {bool}; state.on[:] = {mask}; state.cells[:] = {ints}; "
        "state.cells[1:] += {ints}[:-1]; state.cells[{mask}] = {float}",
    ),
}


class Generator:
    """Looking a name up draws code for it, nested `depth` deep at most."""

    def __init__(self, rng, depth):
        self.rng, self.depth = rng, depth

    def __getitem__(self, name):
        ends, nests = GRAMMAR[name]
        goes_on = not ends or self.rng.random() < self.depth / 2
        form = self.rng.choice((nests if goes_on else ends).split("; "))
        return form.format_map(Generator(self.rng, self.depth - 1))


def outcome(forms, compiled, values):
    """The state afterwards, or None for an error, which stops a check or a run."""
    try:
        return forms.run(compiled, **values)
    except (ArithmeticError, ValueError, TypeError):
        return None
    except GameError as error:
        assert blamed_line(error) in Path("functions.py").read_text()
        return None


def compiled_part(statements):
    """Those of the statements that compile, and their function."""
    while True:
        forms = Forms(one_of(statements))
        try:
            forms.run(True, out=-1)
            return statements, forms
        except GameError as error:
            statements.remove(blamed_line(error))


@pytest.mark.parametrize("seed", range(8))
def test_generated_functions_agree_or_are_refused(seed):
    rng, count = random.Random(seed), 16
    statements, forms = compiled_part([Generator(rng, 3)["statement"] for _ in range(count)])
    inputs = [(n, x) for n in (0, 1, 2, 5, -3, 63, 200, 2**31) for x in (0.0, 0.15, -2.5, 3.0)]
    agreed = 0
    for index, statement in enumerate(statements):
        for n, x in inputs:
            values = {"out": index, "n": n, "x": x}
            plain, compiled = (outcome(forms, each, values) for each in (False, True))
            if plain and compiled:
                for name in FIELDS:
                    tolerance = 1e-12 if name == "x" else 0
                    expected = pytest.approx(plain[name], rel=tolerance, abs=0)
                    assert compiled[name] == expected, f"{statement} with {values}"
                agreed += 1
    assert agreed > count * len(inputs) / 2
