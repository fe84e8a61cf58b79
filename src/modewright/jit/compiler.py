"""Numba's part: compiling a plain function, and every plain function that it calls.

Each is compiled from a copy, which leaves the originals plain, for debugging.
"""

import warnings
from collections.abc import Callable
from contextlib import suppress
from types import CellType, CodeType, FunctionType, ModuleType
from typing import Any

import numba
import numpy as np
from numba import types
from numba.core import compiler
from numba.core import intrinsics as llvm_intrinsics
from numba.core.datamodel.models import NestedArrayModel
from numba.core.errors import NumbaError, NumbaWarning
from numba.extending import register_model

from modewright.jit import dependencies, guards, intrinsics, refusals, semantics
from modewright.jit.addresses import RecordAt
from modewright.jit.cache import MachineCode
from modewright.jit.pipeline import GuardedCompiler

# Numba's function for a kernel does not keep alive the constants that it points at.
_kept_alive: list[Any] = []


class Compiler:
    """`name` sets this kernel's symbols apart from those of every other."""

    def __init__(self, used: dependencies.Dependencies, name: str, checked: bool) -> None:
        self._dependencies, self._name, self._checked = used, name, checked
        self._entry = next(iter(used.functions))
        self._lines = {(each.filename, each.lineno): i for i, each in enumerate(used.lines)}
        self._copies: dict[FunctionType, Any] = {}

    def build(self, arguments: tuple[Any, ...]) -> tuple[Callable[..., Any], MachineCode | None]:
        """The function for arguments like these, and its code if another process could use it."""
        dispatcher, kinds = self._copy(self._entry), tuple(map(_kind_of, arguments))
        with warnings.catch_warnings(action="ignore", category=NumbaWarning):
            try:
                dispatcher.compile(kinds)
            except NumbaError as error:
                raise refusals.cannot_compile(error) from error
        _kept_alive.append(dispatcher)
        result = dispatcher.overloads[kinds]
        holds_addresses = result.library.has_dynamic_globals
        return result.entry_point, None if holds_addresses else _machine_code(result)

    def _copy(self, function: FunctionType) -> Any:
        if function in self._copies:
            return self._copies[function]
        names = dependencies.names_in(function.__code__)
        scope: dict[str, Any] = {"__name__": __name__, guards.LINES: self._lines}
        cells = tuple(CellType() for _ in dependencies.cells(function))
        code, defaults = _without_keyword_only(function)
        copy = FunctionType(code, scope, None, tuple(map(_frozen, defaults)), cells)
        copy.__qualname__ = f"{code.co_name}_{len(self._copies)}_{self._name}"
        ours, inner = dependencies.is_ours(function), function is not self._entry
        checked = self._checked and not ours
        self._copies[function] = numba.njit(
            nogil=True,
            boundscheck=checked,
            error_model="python" if checked else "numpy",
            pipeline_class=compiler.Compiler if ours else GuardedCompiler,
            # Reference counts cost more than the arithmetic, and our own code never allocates.
            _nrt=not ours,
            forceinline=inner,
            inline="always" if self._is_worth_inlining_early(function) else "never",
            no_cpython_wrapper=inner,
            no_cfunc_wrapper=True,
        )(copy)
        for name, value in self._dependencies.functions[function].items():
            scope[name] = self._compiled_form(value, names)
        for cell, value in zip(cells, dependencies.cells(function)):
            cell.cell_contents = self._compiled_form(value, names)
        return self._copies[function]

    def _is_worth_inlining_early(self, function: FunctionType) -> bool:
        """Numba makes machine code again at each level of calls, which for a large team's lanes
        takes seconds. Its own inliner avoids that, but is slow, and would lose a user's guards."""
        functions = self._dependencies.functions
        return (
            function.__module__.startswith("modewright.games.")
            and all(map(dependencies.is_ours, functions))
            and any(map(dependencies.is_plain, functions[function].values()))
        )

    def _compiled_form(self, value: Any, names: tuple[str, ...]) -> Any:
        value = dependencies.undecorated(value)
        if dependencies.is_plain(value):
            return self._copy(value)
        if dependencies.is_open(value):
            module = ModuleType(value.__name__)
            for name, member in dependencies.members(value, names).items():
                others = tuple(other for other in names if other != name)
                setattr(module, name, self._compiled_form(member, others))
            return module
        if dependencies.is_intrinsic(value):
            return getattr(intrinsics, value.__name__)
        if isinstance(value, RecordAt):
            return intrinsics.record_at(_element(value.dtype))
        return _frozen(value)


def _machine_code(result: Any) -> MachineCode:
    _, _, (object_file, _) = result.library.serialize_using_object_code()
    module = result.library._final_module
    outside = [s.name for s in (*module.functions, *module.global_variables) if s.is_declaration]
    return MachineCode(
        object_file,
        result.fndesc.llvm_cpython_wrapper_name,
        [name for name in outside if not name.startswith("llvm.")],
        sorted(llvm_intrinsics.INTR_MATH),
        {each.env_name: list(each.consts) for each in result._find_referenced_environments()},
    )


class _BoolField(types.NestedArray):
    """An array of bools in a record. Numba's own type asks for a `bitwidth`, which bools lack."""

    size = 1

    def __init__(self, shape: tuple[int, ...]) -> None:
        self._shape = shape
        types.Array.__init__(self, types.boolean, len(shape), "C", name=f"array(bool, {shape})")


register_model(_BoolField)(NestedArrayModel)


def _kind_of(argument: Any) -> Any:
    if isinstance(argument, tuple):
        return types.BaseTuple.from_types(tuple(map(_kind_of, argument)), type(argument))
    if not isinstance(argument, np.ndarray):
        return numba.typeof(argument)
    # Never read-only: to Numba that is another type, which would cost a second compile.
    flags = argument.flags
    layout = "C" if flags.c_contiguous else "F" if flags.f_contiguous else "A"
    return types.Array(_element(argument.dtype), argument.ndim, layout)


def _element(dtype: Any) -> Any:
    if dtype.subdtype:
        is_bool = dtype.base.kind == "b"
        return (
            _BoolField(dtype.shape)
            if is_bool
            else types.NestedArray(_element(dtype.base), dtype.shape)
        )
    if dtype.fields is None:
        return numba.from_dtype(dtype)
    fields = [
        (name, {"type": _element(each), "offset": at}) for name, (each, at) in dtype.fields.items()
    ]
    return types.Record(fields, dtype.itemsize, dtype.isalignedstruct)


def _without_keyword_only(function: FunctionType) -> tuple[CodeType, tuple[Any, ...]]:
    """The code and its defaults, with ordinary parameters for those after a `*`, as Numba needs."""
    code, defaults = function.__code__, function.__defaults__ or ()
    count = code.co_argcount + code.co_kwonlyargcount
    for name in code.co_varnames[code.co_argcount : count]:
        defaults += ((function.__kwdefaults__ or {}).get(name),)
    return code.replace(co_argcount=count, co_kwonlyargcount=0), defaults


def _frozen(value: Any) -> Any:
    """A constant in a form that Numba takes: it refuses lists, so they become arrays or tuples."""
    if isinstance(value, np.ndarray):
        # Numba keeps only the address of a scattered array, and so could not cache the kernel.
        array = value.copy()
        array.flags.writeable = False
        return array
    if type(value) is list and _is_table(value):
        with suppress(ValueError):  # Its rows differ in length.
            table = np.array(value)
            if table.dtype.kind in "bif" and table.tolist() == value:
                return _frozen(table.view(semantics.ListAsArray))
    if type(value) is list:
        value = _of_one_type(value)
    if type(value) in (list, tuple) or (hasattr(value, "_make") and isinstance(value, tuple)):
        return getattr(value, "_make", tuple)(map(_frozen, value))
    return value


def _of_one_type(items: Any) -> Any:
    """`items`, with floats for the ints in any column that has both, as in a list of numbers."""
    kinds = set(map(type, items))
    if kinds - {float, np.float64} == {int} and len(kinds) > 1:
        return [float(each) if abs(each) <= 2**53 else each for each in items]
    if len(kinds) == 1 and isinstance(items[0], tuple) and set(map(len, items)) == {len(items[0])}:
        rows = zip(*map(_of_one_type, zip(*items)))
        return [*map(getattr(items[0], "_make", tuple), rows)] or items
    return items


def _is_table(value: Any) -> bool:
    return all(map(_is_table, value)) if type(value) is list else type(value) in (bool, int, float)
