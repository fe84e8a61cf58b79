"""Python's meaning for the operations to which Numba gives another, or none.

Numba has one type for Python's `int` and NumPy's `int64`, and one for both kinds of bool. Where the
two would give different answers, `guards` raises or `refusals` refuses.
"""

import math
import operator as op
from collections.abc import Callable
from functools import cache
from typing import Any

import numba
import numpy as np
from numba.core import ir, ir_utils, types
from numba.core.datamodel.models import ArrayModel
from numba.core.errors import TypingError
from numba.core.types.containers import List, Tuple, UniTuple
from numba.core.types.iterators import RangeType
from numba.core.types.misc import unliteral
from numba.extending import lower_cast, overload, overload_method, register_model, typeof_impl

from modewright.jit.mistakes import KEEP_IN_STATE, NOT_WHOLE

WHOLE = types.Integer | types.Boolean
_BITWISE = (op.and_, op.or_, op.xor)
_BINARY = (op.add, op.sub, op.mul, op.floordiv, op.mod, op.pow, op.lshift, op.rshift, *_BITWISE)
_WHOLE_ARITHMETIC = (*_BINARY, op.neg, op.pos, op.invert, abs)
_KEEP_THE_TYPE = (*_BINARY, np.add, np.subtract, np.multiply, np.minimum, np.maximum)
_COMPARISONS = (op.eq, op.ne, op.lt, op.le, op.gt, op.ge)
_IN_PLACE = {getattr(op, f"i{each.__name__.strip('_')}"): each for each in (*_BINARY, op.truediv)}
TO_INTEGER = (int, round, math.floor, math.ceil, math.trunc)

helper = numba.njit(no_cpython_wrapper=True, no_cfunc_wrapper=True, forceinline=True)


class ListAsArray(np.ndarray[Any, Any]):
    """A module's list of numbers. Numba takes no list as a constant."""

    # Numba works out a condition on constants itself, unless that raises, and would do so as NumPy.
    __array_ufunc__: Any = None

    def __bool__(self) -> bool:
        return len(self) > 0


class ConstantList(types.Array):
    """The type of a `ListAsArray`, and of its slices and rows."""

    def copy(self, *changes: Any, **named: Any) -> Any:
        array = super().copy(*changes, **named)
        return ConstantList(array.dtype, array.ndim, array.layout, not array.mutable)

    def unify(self, context: Any, other: Any) -> Any:
        array: Any = isinstance(other, ConstantList) and super().unify(context, other)
        return self.copy(layout=array.layout, readonly=not array.mutable) if array else None

    def to_array(self) -> Any:
        return super().copy()


register_model(ConstantList)(ArrayModel)
lower_cast(ConstantList, types.Array)(lambda context, builder, source, wanted, value: value)
overload_method(ConstantList, "copy")(lambda items: lambda items: list(items))
typeof_impl.register(ListAsArray)(
    lambda table, _: ConstantList(numba.from_dtype(table.dtype), table.ndim, "C", readonly=True)
)


class TypingContext:
    """Numba's typing context, with this module's types for the operations in a user's function."""

    def __init__(self, context: Any) -> None:
        self._context = context

    def __getattr__(self, name: str) -> Any:
        return getattr(self._context, name)

    def resolve_function_type(self, callee: Any, kinds: Any, keywords: Any) -> Any:
        resolve, function = self._context.resolve_function_type, getattr(callee, "typing_key", None)
        function = function or callee
        if not keywords and (replaced := replacement(function, kinds)):
            return resolve(numba.typeof(replaced), kinds, {})
        if result := integer_result(function, kinds):
            # Numba would make a float of a variable that is now an int64 and now a uint64.
            return (types.int64 if result == types.uint64 else result)(*kinds)
        if function in (*TO_INTEGER, range):
            kinds = tuple(types.int64 if is_narrow(kind) else kind for kind in kinds)
        if function is math.dist:
            kinds = tuple(map(_as_point, kinds))
        if function is float:
            kinds = tuple(types.float64 if kind == types.float32 else kind for kind in kinds)
        if _is_numpy(function) or (any(map(_is_array, kinds)) and _is_operator(function)):
            kinds = tuple(k.to_array() if isinstance(k, ConstantList) else k for k in kinds)
        found = resolve(callee, kinds, keywords)
        is_field = function is op.getitem and isinstance(kinds[0], types.NestedArray)
        if found and is_field and is_narrow(found.return_type):
            # Plain Python reads these as its own integers.
            return found.replace(return_type=types.int64)
        return found


def operation(expression: Any, kinds: Any) -> tuple[Any, list[Any]]:
    """The function that an expression applies, if any, or the method's name, and its operands."""
    if expression.op in ("binop", "inplace_binop"):
        return expression.fn, [expression.lhs, expression.rhs]
    if expression.op == "unary":
        return expression.fn, [expression.value]
    if expression.op == "call":
        function = getattr(kinds[expression.func.name], "typing_key", None)
        if isinstance(function, str | tuple):  # Numba's two forms of key for a method.
            function = function[1] if isinstance(function, tuple) else function.split(".")[-1]
        return function, list(expression.args)
    return None, []


def plain_operator(function: Any) -> Any:
    """`+` for `+=`, and so on."""
    return op.pow if function is pow else _IN_PLACE.get(function, function)


def is_narrow(kind: Any) -> bool:
    return kind in types.integer_domain and kind.bitwidth < 64


def integer_result(function: Any, kinds: Any) -> Any:
    """NumPy's type for arithmetic on single integers, if every int64 is Python's own; or None."""
    function, kinds = plain_operator(function), [unliteral(kind) for kind in kinds]
    if function not in _WHOLE_ARITHMETIC or len(kinds) > 2:
        return None
    if not all(isinstance(kind, WHOLE) for kind in kinds):
        return None
    if set(kinds) == {types.boolean} and function in (*_BITWISE, op.invert):
        return None
    is_shift = function in (op.lshift, op.rshift)
    if set(kinds[:1] if is_shift else kinds) == {types.uint64}:
        return None  # These wrap round in Numba just as in NumPy.
    sized = [kind.name for kind in kinds if kind not in (types.int64, types.boolean)] or ["int64"]
    return types.uint64 if "uint64" in sized else numba.from_dtype(np.result_type(*sized))


def replacement(function: Any, kinds: Any) -> Any:
    """A compiled function to call instead of `function` for these types, or None."""
    if any(isinstance(kind, ConstantList) for kind in kinds) and not any(map(_is_array, kinds)):
        return _for_lists(function, kinds)
    if function in _IN_PLACE and _is_array(kinds[0]):
        return _for_update(function, *kinds)
    if function is op.contains and isinstance(kinds[0], List):
        return _contains if isinstance(kinds[1], types.Number) else None
    if function is round and len(kinds) == 2 and kinds[0] == types.float64:
        return _round
    if function is math.log and len(kinds) == 2:
        return _logarithm
    if function is np.clip and len(kinds) == 3:
        plain = (types.int64, *types.real_domain)
        return _clip if all(unliteral(kind) in plain for kind in kinds) else None
    if isinstance(function, np.ufunc) and function.nin == 2 and len(kinds) == 3:
        return _into(function)
    if plain_operator(function) is op.pow and isinstance(kinds[0], WHOLE):
        return _float_power if getattr(kinds[-1], "literal_value", 0) < 0 else None
    if dtype := narrow_array_type(function, kinds):
        return _narrowed(function, dtype)
    return None


def narrow_array_type(function: Any, kinds: Any) -> Any:
    """The elements' type, if an int meets an array that Numba would widen and NumPy would not."""
    if function in _KEEP_THE_TYPE and len(kinds) == 2:
        for array, number in (kinds, kinds[::-1]):
            if _is_array(array) and is_narrow(array.dtype):
                return array.dtype if unliteral(number) == types.int64 else None
    return None


def _for_lists(function: Any, kinds: Any) -> Any:
    if function in (bool, op.truth, op.not_):
        return _is_empty if function is op.not_ else _has_items
    if not (_is_operator(function) or function is op.contains):
        return None
    if function in _IN_PLACE and isinstance(kinds[0], ConstantList):
        raise TypingError(KEEP_IN_STATE)
    flat = [
        isinstance(kind, List) or (isinstance(kind, ConstantList) and kind.ndim == 1)
        for kind in kinds
    ]
    if all(flat) and function in (op.add, *_COMPARISONS):
        return _on_lists(function)
    if all(flat) and function is op.iadd:
        return _extend
    if any(flat) and function is op.mul and any(isinstance(kind, WHOLE) for kind in kinds):
        return _repeat if flat[0] else _repeat_reflected
    if flat[0] and function is op.contains and isinstance(kinds[1], types.Number | types.Boolean):
        return _contains
    raise TypingError(
        "a module's list cannot be used so here. For arithmetic on its items, make it a NumPy "
        "array; for a list of lists, write a `for` loop."
    )


def _for_update(function: Any, target: Any, value: Any) -> Any:
    element = getattr(value, "dtype", value)
    if isinstance(target.dtype, WHOLE) and (
        function is op.itruediv or element in types.real_domain
    ):
        raise TypingError(NOT_WHOLE)
    if target.dtype == types.boolean and not isinstance(element, types.Boolean):
        raise TypingError("an array of bools cannot hold this result; declare an int.")
    # Whole fields are the same memory or apart, and so are safe.
    are_fields = isinstance(target, types.NestedArray) and isinstance(value, types.NestedArray)
    return _update(function) if _is_array(value) and not are_fields else None


def is_numpy_value(variable: Any, function_ir: Any, kinds: Any) -> bool:
    """Whether plain Python holds a NumPy value here, as far as this one function shows."""
    kind = kinds[variable.name]
    source = ir_utils.guard(ir_utils.get_definition, function_ir, variable)
    how = getattr(source, "op", None)
    if how in ("getitem", "static_getitem", "getiter", "iternext", "pair_first"):
        operands = [source.value]
    elif isinstance(kind, types.Array):
        return _is_array(kind) and not isinstance(kind, types.NestedArray)
    elif how == "getattr":
        is_method = isinstance(kind, types.BoundFunction) and source.attr != "item"
        operands = [source.value] if is_method else []
    elif how in ("binop", "inplace_binop", "unary", "call"):
        function, operands = operation(source, kinds)
        if _is_numpy(function):
            return True
        if not _is_operator(function):
            operands = [source.func] if how == "call" else []
    else:
        return isinstance(source, ir.Global | ir.FreeVar) and isinstance(source.value, np.generic)
    return any(is_numpy_value(each, function_ir, kinds) for each in operands)


def _is_array(kind: Any) -> bool:
    return isinstance(kind, types.Array) and not isinstance(kind, ConstantList)


def _as_point(kind: Any) -> Any:
    """Numba cannot loop over a tuple that mixes ints and floats."""
    is_mixed = isinstance(kind, Tuple) and all(isinstance(each, types.Number) for each in kind)
    return UniTuple(types.float64, len(kind)) if is_mixed else kind


def _is_numpy(function: Any) -> bool:
    home = str(getattr(function, "__module__", ""))
    return isinstance(function, np.ufunc) or home.startswith("numpy")


def _is_operator(function: Any) -> bool:
    return plain_operator(function) in (*_WHOLE_ARITHMETIC, op.truediv, *_COMPARISONS)


_has_items = helper(lambda items: len(items) > 0)
_is_empty = helper(lambda items: len(items) == 0)
_repeat = helper(lambda items, times: list(items) * times)
_repeat_reflected = helper(lambda times, items: list(items) * times)
_float_power = helper(lambda base, exponent: float(base) ** exponent)
_clip = helper(lambda value, low, high: np.minimum(np.maximum(value, low), high))


@helper
def _logarithm(value: float, base: float) -> float:
    if value <= 0 or base <= 0:
        raise ValueError("math domain error")
    return math.log(value) / math.log(base)


@helper
def _extend(items: Any, more: Any) -> Any:
    items += list(more)
    return items


@cache
def _on_lists(function: Callable[..., Any]) -> Any:
    return helper(lambda first, second: function(list(first), list(second)))


@cache
def _narrowed(function: Callable[..., Any], dtype: Any) -> Any:
    return helper(lambda first, second: function(first, second).astype(dtype))


@cache
def _update(function: Callable[..., Any]) -> Any:
    return helper(lambda target, value: function(target, _apart(value, target)))


@cache
def _into(function: Callable[..., Any]) -> Any:
    return helper(lambda first, second, out: function(_apart(first, out), _apart(second, out), out))


@helper
def _apart(value: Any, target: Any) -> Any:
    """`value` in the shape of `target`, and copied if writing to that could change it."""
    values = np.asarray(value)
    (first, last), (target_first, target_last) = _addresses(values), _addresses(target)
    overlaps = first <= target_last and target_first <= last
    return np.broadcast_to(values.copy() if overlaps else values, target.shape)


@helper
def _addresses(array: Any) -> tuple[Any, Any]:
    first = last = np.int64(array.ctypes.data)
    for axis in range(array.ndim):
        span = (array.shape[axis] - 1) * array.strides[axis]
        first, last = first + min(span, 0), last + max(span, 0)
    return first, last


@helper
def _contains(items: Any, value: Any) -> bool:
    # Numba first converts the value to the items' type, and so finds 0.5 in [0].
    for item in items:  # noqa: SIM110
        if item == value:
            return True
    return False


@helper
def _round(value: float, digits: int) -> float:
    """Python rounds 0.15 down, since that float is a little less, though ten times it is 1.5."""
    scale = 10.0**digits
    scaled = value * scale
    if digits > 0 and scaled % 1 == 0.5:
        # Dekker's exact product gives what the multiplication rounded away.
        (a, b), (c, d) = _halves(value), _halves(scale)
        lost = a * c - scaled + a * d + b * c + b * d
        if lost:
            return (scaled + math.copysign(0.5, lost)) / scale
    return round(value, digits)


@helper
def _halves(value: float) -> tuple[float, float]:
    spread = value * (2**27 + 1)
    high = spread - (spread - value)
    return high, value - high


def _any(values: Any) -> bool:
    for value in values:  # noqa: SIM110
        if value:
            return True
    return False


def _all(values: Any) -> bool:
    for value in values:  # noqa: SIM110
        if not value:
            return False
    return True


def _dist(first: Any, second: Any) -> float:
    if len(first) != len(second):
        raise ValueError("both points must have the same number of dimensions")
    return math.sqrt(sum([(a - b) ** 2 for a, b in zip(first, second)]))


def _index(items: Any, value: Any) -> int:
    for index, item in enumerate(items):
        if item == value:
            return index
    raise ValueError("the value is not in the list")


def _count(items: Any, value: Any) -> int:
    total = 0
    for item in items:
        total += item == value
    return total


@overload(reversed, strict=False)
def _reversed(items: Any) -> Any:
    """A sequence, since Numba cannot return an iterator. `refusals` sees that it is read once."""
    if isinstance(items, RangeType):
        return lambda items: range(
            items.start + (len(items) - 1) * items.step, items.start - items.step, -items.step
        )
    return (lambda items: items[::-1]) if isinstance(items, types.Array | UniTuple) else None


def _if_flat(search: Any) -> Any:
    def _search(items: Any, value: Any) -> Any:
        return search if items.ndim == 1 and isinstance(value, WHOLE | types.Float) else None

    return _search


overload_method(ConstantList, "index", strict=False)(_if_flat(_index))
overload_method(ConstantList, "count", strict=False)(_if_flat(_count))
overload(any, strict=False)(lambda values: _any)
overload(all, strict=False)(lambda values: _all)
overload(math.dist, strict=False)(lambda first, second: _dist)
