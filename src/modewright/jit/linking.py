"""Making stored machine code callable, with LLVM and Numba's C helpers but not its compiler."""

import builtins
import ctypes
import sys
from collections.abc import Callable
from functools import cache
from importlib.machinery import PathFinder
from importlib.util import find_spec, module_from_spec
from pathlib import Path
from typing import Any, NamedTuple

import llvmlite.binding as llvm


class MachineCode(NamedTuple):
    """An object file, in which the function `entry` follows CPython's calling convention."""

    object_file: bytes
    entry: str
    # The functions and variables that it expects to find outside itself.
    imports: list[str]
    # For each symbol that is to point at one of Numba's environments, the constants in that.
    environments: dict[str, list[Any]]


def processor() -> str:
    return f"{llvm.get_host_cpu_name()} {llvm.get_host_cpu_features().flatten()}"


def linked(code: MachineCode) -> Callable[..., Any] | None:
    """None if the code needs something that only Numba's compiler provides."""
    functions = _register_helpers()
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
def _register_helpers() -> Any:
    """Name to LLVM what Numba does, and return its module that wraps machine code as functions."""
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    helpers, functions = _extension("numba._helperlib"), _extension("numba._dynfunc")
    memory = _extension("numba.core.runtime._nrt_python")
    memory.memsys_use_cpython_allocator()
    errors = {name: each for name, each in vars(builtins).items() if isinstance(each, type)}
    for symbol, address in {
        "_Py_NoneStruct": id(None),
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
