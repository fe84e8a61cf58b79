"""The compiled twins of the C functions in `objects`."""

from functools import cache
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from modewright.jit.objects import CFunction

_TYPES = dict.fromkeys("Oon", types.intp) | {"i": types.intc, "d": types.float64, "v": types.none}


@cache
def twin_of(function: CFunction) -> Any:
    signature = _TYPES[function.gives](*(_TYPES[letter] for letter in function.takes))

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        python = context.get_python_api(builder)
        in_c = {letter: context.get_value_type(kind) for letter, kind in _TYPES.items()}
        in_c |= {"O": python.pyobj, "o": python.pyobj, "v": ir.VoidType()}
        shape = ir.FunctionType(in_c[function.gives], [in_c[letter] for letter in function.takes])
        arguments = [
            builder.inttoptr(value, python.pyobj) if letter == "O" else value
            for letter, value in zip(function.takes, values)
        ]
        declared = cgutils.get_or_insert_function(builder.module, shape, function.name)
        result = builder.call(declared, arguments)
        if function.gives == "v":
            return context.get_dummy_value()
        if function.gives in "Oo":
            result = builder.ptrtoint(result, cgutils.intp_t)
        if function.gives == "o":
            return result
        # A failure gives no object, or -1. That can also be a true result.
        compare = builder.fcmp_ordered if function.gives == "d" else builder.icmp_signed
        suspect = compare("==", result, result.type(0 if function.gives == "O" else -1))
        with cgutils.if_unlikely(builder, suspect), builder.if_then(python.c_api_error()):
            context.call_conv.return_exc(builder)
        return result

    typed = signature, emit
    return intrinsic(
        (lambda _: typed, lambda _, a: typed, lambda _, a, b: typed)[len(function.takes)]
    )
