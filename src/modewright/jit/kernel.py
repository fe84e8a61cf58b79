"""A plain function, and every plain function that it calls, as one piece of machine code."""

import hashlib
import logging
import threading
from collections.abc import Callable
from types import FunctionType
from typing import Any

import numpy as np

from modewright.core.blame import at_lines
from modewright.core.errors import GameError
from modewright.jit import cache
from modewright.jit.dependencies import Dependencies
from modewright.jit.mistakes import GuardFailure

log = logging.getLogger("modewright")

# By name, so that a process compiles each kernel once, even with no cache to write to.
_ready: dict[str, Callable[..., Any]] = {}
_lock = threading.Lock()


class Kernel:
    """`entry`, compiled on its first call, and callable from many threads at once.

    A closure's variables are compile-time constants, as globals are. With `checked`, functions from
    outside this package run with every guard. `label` is announced if compiling is needed.
    """

    def __init__(self, entry: Callable[..., Any], label: str, *, checked: bool = False) -> None:
        assert isinstance(entry, FunctionType)
        self._dependencies, self._label, self._checked = Dependencies(entry), label, checked
        self._compiled: Callable[..., Any] | None = None

    def __call__(self, *arguments: Any) -> Any:
        try:
            return (self._compiled or self.compile(*arguments))(*arguments)
        except GuardFailure as failure:
            raise self.explained(failure) from None

    def explained(self, failure: GuardFailure) -> GameError:
        """The error, at its line, for a guard of this kernel."""
        reason, index = failure.args
        lines = [] if index is None else [self._dependencies.lines[index]]
        return GameError(at_lines(lines, reason))

    def compile(self, *arguments: Any) -> Callable[..., Any]:
        """The machine code for arguments like these. Every later call must pass the same types."""
        with _lock:
            if self._compiled is None:
                meaning = (self._dependencies.digest, self._checked, *map(_kind_of, arguments))
                name = hashlib.sha256(repr(meaning).encode()).hexdigest()[:20]
                self._compiled = (
                    _ready.get(name) or cache.load(name) or self._build(name, arguments)
                )
                if self._dependencies.complete:
                    _ready[name] = self._compiled
            return self._compiled

    def _build(self, name: str, arguments: tuple[Any, ...]) -> Callable[..., Any]:
        log.info("Compiling %s, which later runs can skip.", self._label)
        from modewright.jit.compiler import Compiler

        function, code = Compiler(self._dependencies, name, self._checked).build(arguments)
        if code and self._dependencies.complete:
            cache.save(name, code)
        return function


def _kind_of(argument: Any) -> object:
    """As much of an argument as decides its type to Numba."""
    if isinstance(argument, np.ndarray):
        flags = argument.flags
        layout = "C" if flags.c_contiguous else "F" if flags.f_contiguous else "A"
        return argument.dtype, argument.ndim, layout, flags.aligned
    if isinstance(argument, tuple):
        return getattr(argument, "_fields", None), *map(_kind_of, argument)
    return type(argument)
