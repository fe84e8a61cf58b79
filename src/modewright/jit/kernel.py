"""A plain function, and every plain function that it calls, as one piece of machine code."""

import gc
import hashlib
import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from types import FunctionType
from typing import Any

import numpy as np

from modewright.core.blame import at_lines
from modewright.core.errors import GameError
from modewright.core.processes import Child, ChildDied, Send, available_cores, end_all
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

    def compile(
        self, *arguments: Any, meanwhile: Callable[[], AbstractContextManager[Any]] = nullcontext
    ) -> Callable[..., Any]:
        """The machine code for arguments like these. Every later call must pass the same types.

        If it has to be built, that is done inside `with meanwhile()`.
        """
        with _lock:
            if self._compiled is None:
                name = self._name(arguments)
                self._compiled = _ready.get(name) or cache.load(name)
                if self._compiled is None:
                    with meanwhile():
                        self._compiled = self._build(name, arguments)
                if self._dependencies.complete:
                    _ready[name] = self._compiled
            return self._compiled

    @contextmanager
    def compiling_elsewhere(self, recipe: Callable[[], "Kernel"], arguments: Any) -> Iterator[None]:
        """Fill the cache from another core. `recipe` makes this kernel again, and can be pickled.

        Numba compiles on one thread at a time. If the child fails, `compile` does the work later.
        """
        name, children = self._name(arguments), []
        try:
            if available_cores() > 1 and name not in _ready and not cache.holds(name):
                with suppress(OSError):
                    children.append(child := Child(f"{__name__}:{_compile_on_request.__name__}"))
                    child.send((recipe, _kind_of(arguments)))
            yield
            for child in children:
                with suppress(ChildDied):
                    child.answer(lambda _: None)
        finally:
            end_all(children)

    def _name(self, arguments: tuple[Any, ...]) -> str:
        meaning = (self._dependencies.digest, self._checked, _kind_of(arguments))
        return hashlib.sha256(repr(meaning).encode()).hexdigest()[:20]

    def _build(self, name: str, arguments: tuple[Any, ...]) -> Callable[..., Any]:
        log.info("Compiling %s, which later runs can skip.", self._label)
        from modewright.jit.compiler import Compiler

        function, code = Compiler(self._dependencies, name, self._checked).build(arguments)
        if code and self._dependencies.complete:
            cache.save(name, code)
        return function


def _compile_on_request(requests: Iterator[Any], reply: Send) -> None:
    gc.disable()
    for recipe, kind in requests:
        recipe().compile(*_example_of(kind))
        reply(None)


def _kind_of(argument: Any) -> tuple[Any, ...]:
    """As much of an argument as decides its type to Numba."""
    if isinstance(argument, np.ndarray):
        flags = argument.flags
        layout = "C" if flags.c_contiguous else "F" if flags.f_contiguous else "A"
        return np.ndarray, argument.dtype, argument.ndim, layout, flags.aligned
    if isinstance(argument, tuple):
        return type(argument), getattr(argument, "_fields", None), *map(_kind_of, argument)
    return (type(argument),)


def _example_of(kind: tuple[Any, ...]) -> Any:
    """An argument of this kind. Pickling a real one would lose the layout of its arrays."""
    own, *parts = kind
    if own is np.ndarray:
        dtype, dimensions, layout, _ = parts
        array = np.zeros((3,) * dimensions, dtype, "F" if layout == "F" else "C")
        return array[::2] if layout == "A" else array
    return getattr(own, "_make", own)(map(_example_of, parts[1:])) if parts else own()
