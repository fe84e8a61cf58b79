"""Comparing a move of a compiled game with the same move in plain Python.

Both begin from the same memory, so rounding cannot add up. Even so, it can flip a comparison or
grow within the move. So before a difference is refused, the plain move is made again with a little
noise on every fraction that it computes (Monte Carlo arithmetic). What that noise can move as far
is put down to rounding.
"""

import ast
import linecache
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from types import CodeType, FunctionType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from modewright.backends.faults import STEP, LineLimitError, Replay, line_limit, plain_world
from modewright.contract.records import Layout
from modewright.contract.world import GameWorld
from modewright.core.blame import at_lines, definition_of
from modewright.jit.dependencies import is_plain, undecorated

# Sensors and actions have 32 bits in every game, and so may anything computed from them.
_RELATIVE_TOLERANCE, _ABSOLUTE_TOLERANCE = 1e-5, 1e-6
_NOISE_SIZES = (1e-6, 1e-5)
_NOISY_MOVES = 48
_LINES_IN_A_NOISY_MOVE = 1_000_000
# Noise explains a difference up to this many times its own effect.
_MARGIN = 10
# An effect of this share of a value is a flipped branch, after which any field may differ.
_JUMP = 0.01
# In one trial. After this many, a field that rounding has moved is no longer compared.
_MOST_INQUIRIES = 20
_NOISE = "_modewright_noise"

Fields = dict[str, NDArray[Any]]


class Parity:
    """Compares the memory of two worlds, once `plain` has repeated the last move of `compiled`."""

    def __init__(self, compiled: Replay, plain: GameWorld) -> None:
        assert isinstance(compiled.world, GameWorld)
        self._replay, self._game = compiled, compiled.world.game
        self._compiled, self._plain = _fields(compiled.world), _fields(plain)
        self._rounded: set[str] = set()
        self._inquiries = 0

    def difference(self) -> str | None:
        """The first difference beyond rounding, under the line that wrote it in plain Python."""
        differing = {}
        for name, plain in self._plain.items():
            compiled = self._compiled[name]
            is_dropped = self._inquiries >= _MOST_INQUIRIES and name in self._rounded
            if plain.tobytes() != compiled.tobytes() and not is_dropped:
                differs = _differs(plain, compiled)
                if differs.any():
                    differing[name] = differs
        if differing:
            self._inquiries += 1
            self._rounded.update(differing)
            for name, differs in self._beyond_rounding(differing).items():
                return self._describe(name, tuple(np.argwhere(differs)[0].tolist()))
        return None

    def _beyond_rounding(self, differing: Fields) -> Fields:
        """The differences that noise cannot explain: none, if no noisy move could be made."""
        was_made = False
        for noisy in self._noisy_moves():
            was_made = True
            for name, differs in list(differing.items()):
                plain, compiled = self._plain[name], self._compiled[name]
                effect = _distance(noisy[name], plain)
                explained = differs & (_MARGIN * effect >= _distance(compiled, plain))
                if (explained & (effect > _JUMP * _distance(plain, 0))).any():
                    return {}
                differs &= ~explained
                if not differs.any():
                    del differing[name]
            if not differing:
                break
        return differing if was_made else {}

    def _noisy_moves(self) -> Iterator[Fields]:
        noise, roles = _Noise(), ("start", "sense", "step", "score")
        try:
            functions = {role: noise(getattr(self._game, role)) for role in roles}
        except LookupError:
            return
        world = plain_world(replace(self._game, **functions))
        fields = _fields(world)
        for index in range(_NOISY_MOVES):
            noise.reset(_NOISE_SIZES[index // 2 % 2], by_place=index % 2 == 0)
            self._replay.rewind(world)
            try:
                with line_limit(_LINES_IN_A_NOISY_MOVE):
                    self._replay.move(world)
            except LineLimitError:
                return
            except Exception:  # Noise can lead where the game never goes: past 1, say, in `acos`.
                continue
            yield fields

    def _describe(self, name: str, index: tuple[int, ...]) -> str:
        game, world = self._game, plain_world(self._game)
        field = _fields(world)[name]
        change = self._replay.last_change(world, lambda: field[index].tobytes())
        mover = game.step if self._replay.move is STEP else game.start
        writer = {"sensors": game.sense, "scores": game.score}.get(name.split(".")[0], mover)
        return at_lines(
            change.frames if change else definition_of(writer),
            f"{name}{list(index[1:]) or ''} is {self._plain[name][index]!s} in plain Python, but "
            f"{self._compiled[name][index]!s} when compiled. Write this, or what leads to it, "
            "another way, or set compiled=False.",
        )


def _fields(world: GameWorld) -> Fields:
    """Views of all that a move can write, by the names that the game uses, in the order written."""

    def leaves(name: str, array: NDArray[Any]) -> Iterator[tuple[str, NDArray[Any]]]:
        if array.dtype.names is None:
            yield name, array
        for field in array.dtype.names or ():
            yield from leaves(f"{name}.{field}", array[field])

    layout, (state, *_, scores) = Layout(world.game), world.memory
    records = {"state": state, "sensors": world.sensors, "scores": scores}
    return {
        name: leaf
        for role, array in records.items()
        for name, leaf in leaves(role, array.reshape(-1).view(getattr(layout, role)))
    }


def _differs(plain: NDArray[Any], compiled: NDArray[Any]) -> Any:
    if plain.dtype.kind != "f":
        return plain != compiled
    return ~np.isclose(compiled, plain, _RELATIVE_TOLERANCE, _ABSOLUTE_TOLERANCE, equal_nan=True)


def _distance(first: NDArray[Any], second: Any) -> Any:
    """Infinite between a NaN and anything else."""
    with np.errstate(invalid="ignore", over="ignore"):
        distance = np.nan_to_num(abs(first.astype(np.float64) - second), nan=np.inf, posinf=np.inf)
    return np.where((first == second) | (np.isnan(first) & np.isnan(second)), 0, distance)


class _Noise:
    """Noisy code passes each value through this. Fractions change, and functions become noisy."""

    def __init__(self) -> None:
        self._chance = np.random.default_rng(0)
        self._twins: dict[FunctionType, FunctionType] = {}
        self.reset(0, by_place=False)

    def reset(self, size: float, by_place: bool) -> None:
        """With `by_place`, one expression errs alike each time, as a rounded constant does."""
        self._size, self._by_place = size, by_place
        self._errors: dict[int, float] = {}

    def __call__(self, value: Any, place: int = 0, is_operand: bool = False) -> Any:
        # An array that is not an operand may be written to, so no copy can stand in for it.
        if is_operand and isinstance(value, np.ndarray) and value.dtype.kind == "f":
            errors = self._error(place) if self._by_place else self._draw(value.shape)
            return np.where(_is_exact(value), value, value * (1 + errors)).astype(value.dtype)
        if isinstance(value, float | np.floating):
            return value if _is_exact(value) else value * (1 + self._error(place))
        if is_operand and type(value) in (list, tuple):
            return type(value)(self(each, place, True) for each in value)
        function = undecorated(value)
        if not is_plain(function) or _NOISE in function.__globals__:
            return value
        if function not in self._twins:
            code = function.__code__
            noisy = _noisy_code(code.co_filename, "".join(linecache.getlines(code.co_filename)))
            scope = function.__globals__ | {_NOISE: self}
            self._twins[function] = twin = FunctionType(
                noisy[_identity(code)], scope, None, function.__defaults__, function.__closure__
            )
            twin.__kwdefaults__ = function.__kwdefaults__
        return self._twins[function]

    def _error(self, place: int) -> float:
        if not (self._by_place and place in self._errors):
            self._errors[place] = self._draw(None)
        return self._errors[place]

    def _draw(self, shape: tuple[int, ...] | None) -> Any:
        return self._chance.uniform(-self._size, self._size, shape)


def _is_exact(value: Any) -> Any:
    """Small whole numbers are, and may be used as counts."""
    return (np.floor(value) == value) & (abs(value) < 2**24)


def _identity(code: CodeType) -> tuple[Any, ...]:
    return code.co_qualname, code.co_firstlineno, code.co_varnames, code.co_freevars


@cache
def _noisy_code(filename: str, source: str) -> dict[tuple[Any, ...], CodeType]:
    """The functions of a file, with each value that they read or compute passed to `_Noise`."""
    tree = ast.fix_missing_locations(_AddNoise().visit(ast.parse(source)))
    codes = [compile(tree, filename, "exec", dont_inherit=True)]
    for code in codes:
        codes += [each for each in code.co_consts if isinstance(each, CodeType)]
    return {_identity(code): code for code in codes}


class _AddNoise(ast.NodeTransformer):
    def __init__(self) -> None:
        self._operands: set[ast.AST] = set()
        self._statements: set[ast.AST] = set()

    def visit(self, node: ast.AST) -> Any:
        match node:
            case ast.pattern():
                return node
            case ast.Expr(value):
                self._statements.add(value)
            case ast.BinOp() | ast.Compare():
                self._operands.update(ast.iter_child_nodes(node))
            # A library's function or a method that is called for its result, such as `sum`.
            case ast.Call(ast.Attribute(owner, name), arguments) if name != "pop":
                self._operands.update(() if node in self._statements else (owner, *arguments))
            case ast.Call(ast.Name("sum" | "min" | "max"), arguments):
                self._operands.update(arguments)
        self.generic_visit(node)
        match node:
            case ast.Name(ctx=ast.Load()) | ast.Attribute(ctx=ast.Load()):
                pass
            case ast.Subscript(ctx=ast.Load()) | ast.Constant(float()) | ast.BinOp() | ast.Call():
                pass
            case _:
                return node
        options = [ast.Constant(id(node)), ast.Constant(node in self._operands)]
        return ast.copy_location(ast.Call(ast.Name(_NOISE, ast.Load()), [node, *options], []), node)
