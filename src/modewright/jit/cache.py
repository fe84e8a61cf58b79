"""Compiled kernels on disk, each under a hash of all that shaped it.

Numba's own cache runs old code after a callee in another file is edited, and cannot be read without
importing the compiler, which takes longer than the rest of a start.
"""

import builtins
import ctypes
import hashlib
import os
import pickle
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from importlib.machinery import PathFinder
from importlib.metadata import version
from importlib.util import find_spec, module_from_spec
from pathlib import Path
from typing import Any, NamedTuple

import llvmlite.binding as llvm
from platformdirs import user_cache_path

from modewright.core.errors import ModewrightError
from modewright.core.files import write_atomically

_MOST_KEPT = 1000
_CHECKSUM_BYTES = 32


class MachineCode(NamedTuple):
    """An object file, in which the function `entry` follows CPython's calling convention."""

    object_file: bytes
    entry: str
    # The functions and variables that it expects to find outside itself.
    imports: list[str]
    # The C maths functions that Numba binds to its own helpers.
    maths: list[str]
    # For each symbol that is to point at one of Numba's environments, the constants in that.
    environments: dict[str, list[Any]]


def holds(name: str) -> bool:
    return os.access(_path(name), os.R_OK)


def load(name: str) -> Callable[..., Any] | None:
    try:
        content = _path(name).read_bytes()
    except OSError:
        return None
    checksum, pickled = content[:_CHECKSUM_BYTES], content[_CHECKSUM_BYTES:]
    # Damaged machine code would crash, or worse.
    return _linked(pickle.loads(pickled)) if hashlib.sha256(pickled).digest() == checksum else None


def save(name: str, code: MachineCode) -> None:
    """An unwritable cache, or a full disk, costs a compile next time and nothing more."""
    path, pickled = _path(name), pickle.dumps(code)
    with suppress(ModewrightError, OSError):
        write_atomically(path, hashlib.sha256(pickled).digest() + pickled)
        for old in sorted(path.parent.glob("*.kernel"), key=os.path.getmtime)[:-_MOST_KEPT]:
            old.unlink()


def _path(name: str) -> Path:
    folder = os.environ.get("MODEWRIGHT_KERNEL_DIR") or user_cache_path("modewright") / "kernels"
    return Path(folder, f"{name}-{_toolchain()}.kernel")


@cache
def _toolchain() -> str:
    """A hash of what shapes machine code besides its own source."""
    sources = [path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py"))]
    options = sorted(each for each in os.environ.items() if each[0].startswith("NUMBA_"))
    processor = llvm.get_host_cpu_name(), llvm.get_host_cpu_features().flatten()
    parts = (sys.version, sys.platform, version("numba"), version("numpy"), processor, options)
    return hashlib.sha256(b"".join([repr(parts).encode(), *sources])).hexdigest()[:12]


def _linked(code: MachineCode) -> Callable[..., Any] | None:
    """Link with LLVM and Numba's C helpers. None if the code needs Numba's compiler as well."""
    functions = _register_helpers(tuple(code.maths))
    machine = llvm.Target.from_triple(llvm.get_process_triple()).create_target_machine(jit=True)
    engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), machine)
    if not all(map(llvm.address_of_symbol, code.imports)):
        return None
    engine.add_object_file(llvm.ObjectFileRef.from_data(code.object_file))
    engine.finalize_object()
    environments = []
    for symbol, constants in code.environments.items():
        environments.append(environment := functions.Environment({}))
        environment.consts[:] = constants
        place = ctypes.c_void_p.from_address(engine.get_global_value_address(symbol))
        place.value = id(environment)
    address, module = engine.get_function_address(code.entry), sys.modules[__name__]
    function: Callable[..., Any] = functions.make_function(
        module, "kernel", "", address, functions.Environment({}), (engine, environments)
    )
    return function


@cache
def _register_helpers(maths: tuple[str, ...]) -> Any:
    """Name to LLVM what Numba does, and return its module that wraps machine code as functions."""
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    helpers, functions = _extension("numba._helperlib"), _extension("numba._dynfunc")
    memory = _extension("numba.core.runtime._nrt_python")
    memory.memsys_use_cpython_allocator()
    errors = {name: each for name, each in vars(builtins).items() if isinstance(each, type)}
    for symbol, address in {
        "_Py_NoneStruct": id(None),
        # On Windows, LLVM would find these in another C library than a fresh kernel calls.
        **{name: helpers.c_helpers[name] for name in maths},
        **{f"PyExc_{n}": id(each) for n, each in errors.items() if issubclass(each, BaseException)},
        **{f"numba_{n}": at for n, at in (helpers.c_helpers | functions.c_helpers).items()},
        **{n if n.startswith("_") else f"NRT_{n}": at for n, at in memory.c_helpers.items()},
    }.items():
        llvm.add_symbol(symbol, address)
    return functions


def _extension(name: str) -> Any:
    """One of Numba's C modules, without the packages around it."""
    if name in sys.modules:
        return sys.modules[name]
    package = find_spec("numba")
    assert package and package.origin
    folder = Path(package.origin).parents[1].joinpath(*name.split(".")[:-1])
    spec = PathFinder.find_spec(name, [str(folder)])
    assert spec
    module = module_from_spec(spec)
    # A later `import numba` must find no child there before its parent.
    sys.modules.pop(name, None)
    return module
