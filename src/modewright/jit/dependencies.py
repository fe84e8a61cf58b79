"""All the code and constants that a function depends on, and a hash that any edit to them moves."""

import hashlib
import sys
from collections.abc import Iterator
from contextlib import suppress
from enum import Enum
from functools import cached_property
from traceback import FrameSummary
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

from modewright.jit import addresses, lanes

# Numba has its own versions of the functions in these.
_NUMBA_KNOWS = {"numpy", "numba", *sys.stdlib_module_names}
_INTRINSICS = (lanes.__name__, addresses.__name__)
_SELF_DESCRIBING = (int, float, complex, str, bytes, range, slice, Enum, np.generic, np.dtype)


class Dependencies:
    """`functions` maps `entry`, and each plain function under it, to the globals that it uses.

    The `digest` leaves out paths and line numbers. It is not `complete` if one of the values
    cannot be looked into.
    """

    def __init__(self, entry: Any) -> None:
        self.functions: dict[FunctionType, dict[str, Any]] = {}
        self.complete = True
        self._hash = hashlib.sha256()
        self._visit(entry, ())
        self.digest = self._hash.hexdigest()

    @cached_property
    def lines(self) -> list[FrameSummary]:
        """The line of each instruction. An index holds for any code with the same digest."""
        return [
            FrameSummary(code.co_filename, line, code.co_name, lookup_line=False)
            for function in self.functions
            for code in _with_inner(function.__code__)
            for line, *_ in code.co_positions()
        ]

    def _visit(self, value: Any, names: tuple[str, ...]) -> None:
        """Hash `value` and all that it uses; `names` are those that its user mentions."""
        value = undecorated(value)
        if is_plain(value):
            if value not in self.functions:
                self._visit_function(value)
            self._hash.update(f"function {list(self.functions).index(value)};".encode())
        elif is_open(value):
            for name, member in members(value, names).items():
                self._hash.update(f"{name}=".encode())
                self._visit(member, tuple(other for other in names if other != name))
        else:
            self._hash.update(self._fingerprint(value) + b";")

    def _visit_function(self, function: FunctionType) -> None:
        names, scope = names_in(function.__code__), function.__globals__
        used = self.functions[function] = {name: scope[name] for name in names if name in scope}
        self._hash.update(self._fingerprint((function.__code__, tuple(used))))
        defaults = (function.__defaults__, *(function.__kwdefaults__ or {}).items())
        for value in (*used.values(), *cells(function), defaults):
            self._visit(value, names)

    def _fingerprint(self, value: Any) -> bytes:
        """Bytes that differ whenever a constant's compiled meaning does, and hold no address."""
        if value is None or value is ... or isinstance(value, _SELF_DESCRIBING):
            kind = self._fingerprint(type(value)) if isinstance(value, Enum) else b""
            return kind + repr(value).encode()
        if isinstance(value, CodeType):
            signature = (value.co_argcount, value.co_kwonlyargcount, value.co_flags)
            names = (value.co_name, value.co_names, value.co_varnames)
            body = (value.co_code, value.co_consts, value.co_exceptiontable)
            return self._fingerprint((signature, names, body))
        if isinstance(value, np.ndarray):
            return self._fingerprint((value.dtype, value.shape)) + value.tobytes()
        if isinstance(value, tuple | list):
            items = b",".join(map(self._fingerprint, value))
            return f"{type(value).__name__}{getattr(value, '_fields', '')}(".encode() + items + b")"
        if isinstance(value, frozenset):
            return b"{" + b",".join(sorted(map(self._fingerprint, value))) + b"}"
        if isinstance(value, type) and issubclass(value, tuple | Enum | BaseException):
            defaults = list(getattr(value, "_field_defaults", {}).items())
            parts = (getattr(value, "_fields", ()), repr(getattr(value, "__members__", "")))
            return self._fingerprint((value.__module__, value.__name__, defaults, parts))
        name = getattr(value, "__name__", "")
        home = name if isinstance(value, ModuleType) else _home(value)
        self.complete &= bool(name) and _package(home) in {"modewright", *_NUMBA_KNOWS}
        return f"{home}.{name}".encode()


def undecorated(value: Any) -> Any:
    """The plain function, if the user has put Numba's decorator on it."""
    return getattr(value, "py_func", value) if _package(_home(type(value))) == "numba" else value


def is_ours(function: FunctionType) -> bool:
    return _package(_home(function)) == "modewright"


def is_plain(value: Any) -> bool:
    """Whether this is a function to be compiled from its source."""
    return (
        isinstance(value, FunctionType)
        and _package(value.__globals__.get("__name__", "")) not in _NUMBA_KNOWS
        and not is_intrinsic(value)
    )


def is_intrinsic(value: Any) -> bool:
    return isinstance(value, FunctionType) and value.__module__ in _INTRINSICS


def is_open(value: Any) -> bool:
    """Whether this is a module whose functions are compiled from their source."""
    return isinstance(value, ModuleType) and _package(value.__name__) not in _NUMBA_KNOWS


def members(module: ModuleType, names: tuple[str, ...]) -> dict[str, Any]:
    return {name: vars(module)[name] for name in names if name in vars(module)}


def cells(function: FunctionType) -> list[Any]:
    """What a closure holds, with None for a variable that has no value yet."""
    contents = [None] * len(function.__closure__ or ())
    for index, cell in enumerate(function.__closure__ or ()):
        with suppress(ValueError):
            contents[index] = cell.cell_contents
    return contents


def names_in(code: CodeType) -> tuple[str, ...]:
    return tuple(dict.fromkeys(name for each in _with_inner(code) for name in each.co_names))


def _with_inner(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _with_inner(constant)


def _home(value: Any) -> str:
    return getattr(value, "__module__", None) or type(value).__module__


def _package(module_name: str) -> str:
    return module_name.partition(".")[0]
