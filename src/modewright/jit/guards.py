"""Machine code for a user's function that gives Python's answer, or raises.

Left alone, Numba wraps large integers, drops fractions, takes the root of a negative number without
a word, and cannot be interrupted in an endless loop. Guards that would slow ordinary code follow
the `boundscheck` flag. `refusals` covers what is wrong on any input.
"""

import math
import operator as op
from collections import Counter
from functools import cache
from typing import Any

import numba
import numpy as np
from numba.core import analysis, cgutils, ir, lowering, types
from numba.core.types.containers import Tuple
from numba.core.types.misc import Optional, unliteral

from modewright.jit import optionals, semantics
from modewright.jit.mistakes import ENDLESS_LOOP, MOST_TURNS, NOT_WHOLE, GuardFailure
from modewright.jit.semantics import helper, plain_operator

# The global in which a compiled function finds `Dependencies.lines`.
LINES = "__lines__"

_TOO_LARGE = "an integer passes 64 bits here. Use a float, or keep it small with `%` or `&`."
_NEGATIVE_POWER = "an int to a negative power is a float. Make the base one, as in `2.0 ** -n`."
_IS_NONE = "a value is None here. Test it with `is not None` first."
_WRAPS = "the result does not fit {}, in which NumPy wraps round. Convert first, with {}."
_WITH_OVERFLOW = {
    op.add: "sadd_with_overflow",
    op.sub: "ssub_with_overflow",
    op.mul: "smul_with_overflow",
}
# The low bits of these results depend only on the low bits of their operands.
_MODULAR = (op.add, op.sub, op.mul, op.and_, op.or_, op.xor, op.lshift)
_DIVISIONS = (op.truediv, op.floordiv, op.mod)
_PARTIAL = (op.pow, np.power, np.divide, np.sqrt, np.log, np.log2, np.log10, np.arcsin, np.arccos)


class GuardedLower(lowering.Lower):
    def pre_lower(self) -> None:
        super().pre_lower()
        self._checked, self._kinds = self.flags.boundscheck, self.fndesc.typemap
        self._masked = _masked_results(self.blocks, self._kinds)
        self._turns = cgutils.alloca_once_value(self.builder, cgutils.intp_t(0))
        loops = analysis.compute_cfg_from_blocks(self.blocks).loops()
        starts = [self.blocks[header] for header in loops]
        self._while_loops = [block for block in starts if not any(block.find_exprs("iternext"))]

    def pre_block(self, block: Any) -> None:
        super().pre_block(block)
        if self._checked and any(block is start for start in self._while_loops):
            turns = self.builder.add(self.builder.load(self._turns), cgutils.intp_t(1))
            self.builder.store(turns, self._turns)
            too_many = self.builder.icmp_signed(">", turns, turns.type(MOST_TURNS))
            self._raise_if(too_many, RuntimeError, ENDLESS_LOOP)

    def lower_inst(self, statement: Any) -> None:
        if self._checked and isinstance(statement, ir.SetAttr | ir.SetItem | ir.StaticSetItem):
            target = self._kinds[statement.target.name]
            is_field = isinstance(target, types.Record) and isinstance(statement, ir.SetAttr)
            stored = target.typeof(statement.attr) if is_field else getattr(target, "dtype", None)
            self._guard_store(stored, statement.value)
        super().lower_inst(statement)

    def lower_getitem(self, kind: Any, expression: Any, array: Any, index: Any, call: Any) -> Any:
        source = self._kinds[array.name]
        if isinstance(source, types.NestedArray) and isinstance(call.return_type, types.Integer):
            call = call.replace(return_type=source.dtype)  # `TypingContext` has widened it.
        return super().lower_getitem(kind, expression, array, index, call)

    def lower_expr(self, kind: Any, expression: Any) -> Any:
        if expression.op == "cast" and not isinstance(kind, Optional):
            self._guard_not_none(expression.value)
        function, operands = semantics.operation(expression, self._kinds)
        if function is None or not operands:
            return super().lower_expr(kind, expression)
        kinds = [self._kinds[each.name] for each in operands]
        self._guard_operands(expression, function, operands, kinds)
        replaced = optionals.replacement(function, kinds) or semantics.replacement(function, kinds)
        is_rounded = replaced and function is round
        if is_rounded and semantics.is_numpy_value(operands[0], self.func_ir, self._kinds):
            replaced = _round_as_numpy
        typed = self.fndesc.calltypes[expression].return_type
        if replaced and not (expression.op == "call" and expression.kws):
            value = self._cast(self._call(replaced, *operands), typed, kind)
        elif result := semantics.integer_result(function, kinds):
            value = self._integer(expression, plain_operator(function), operands, result)
            value = self._cast(self._cast(value, types.int64, typed), typed, kind)
        else:
            value = super().lower_expr(kind, expression)
        if self._checked:
            self._guard_result(expression, plain_operator(function), value, kind)
        return value

    def _integer(self, expression: Any, function: Any, operands: list[Any], result: Any) -> Any:
        """Arithmetic on single integers in 64 bits, which must be exact and fit `result`."""
        compare = self.builder.icmp_signed
        kinds = [self._kinds[each.name] for each in operands]
        values = [self._cast(self.loadvar(v.name), k, types.int64) for v, k in zip(operands, kinds)]
        value, overflows = self._with_overflow(function, values)
        if self._checked and id(expression) not in self._masked:
            self._refuse_if(overflows, _TOO_LARGE)
        wraps = _WRAPS.format(result, "`int()`")
        if result == types.uint64:
            unsigned = [each for each, kind in zip(values, kinds) if kind == types.uint64]
            for each in (value,) if function is op.and_ else (value, *unsigned):
                self._refuse_if(compare("<", each, each.type(0)), wraps)
        elif result != types.int64:
            kept = self._cast(self._cast(value, types.int64, result), result, types.int64)
            self._refuse_if(compare("!=", kept, value), wraps)
        return value

    def _with_overflow(self, function: Any, values: list[Any]) -> tuple[Any, Any]:
        builder, typed = self.builder, [(value, types.int64) for value in values]
        if function is op.pow:
            self._refuse_if(self._call(_is_fraction, *typed), _NEGATIVE_POWER)
        if function in _WITH_OVERFLOW:
            pair = getattr(builder, _WITH_OVERFLOW[function])(*values)
        elif function in _EXACT:
            pair = self._call(_EXACT[function], *typed)
        else:
            call = types.int64(*(kind for _, kind in typed))
            value = self.context.get_function(function, call)(builder, values)
            # The lowest integer cannot be negated.
            is_lowest = builder.icmp_signed("==", values[0], value.type(-(2**63)))
            return value, is_lowest if function in (op.neg, abs, op.floordiv) else cgutils.false_bit
        return builder.extract_value(pair, 0), builder.extract_value(pair, 1)

    def _guard_not_none(self, variable: Any) -> None:
        if isinstance(self._kinds[variable.name], Optional):
            self._refuse_if(self._call(optionals.is_none, variable), _IS_NONE)

    def _guard_operands(self, expression: Any, function: Any, operands: Any, kinds: Any) -> None:
        if dtype := semantics.narrow_array_type(function, kinds):
            wraps = self._call(_array_wraps(function, dtype), *operands)
            self._refuse_if(wraps, _WRAPS.format(dtype, "`.astype(np.int64)`"))
        if not self._checked:
            return
        function, first = plain_operator(function), kinds[0]
        elements = [optionals.value_type(getattr(kind, "dtype", kind)) for kind in kinds]
        is_whole = all(isinstance(each, types.Integer) for each in elements)
        on_array = any(isinstance(kind, types.Array) for kind in kinds)
        if on_array and function in _DIVISIONS:
            has_zero = self._call(_any_of(_is_zero, kinds[1]), operands[1])
            self._raise_if(has_zero, ZeroDivisionError, "an array is divided by zero")
        elif on_array and function is op.pow and is_whole:
            self._refuse_if(
                self._call(_any_of(_is_negative, kinds[1]), operands[1]), _NEGATIVE_POWER
            )
        elif function in (math.log, math.log2, math.log10):
            self._raise_if(
                self._call(_any_of(_is_zero, first), operands[0]), ValueError, "math domain error"
            )
        elif function in semantics.TO_INTEGER and len(kinds) == 1 and first in types.real_domain:
            is_infinite = self._call(_is_not_finite, operands[0])
            self._raise_if(is_infinite, ValueError, "cannot convert infinity or NaN to an integer")
            self._refuse_if(self._call(_outside(types.int64), operands[0]), _TOO_LARGE)
        elif function is sum and is_whole and getattr(first, "ndim", 1) == 1:
            dtype = unliteral(elements[0])
            reason = _TOO_LARGE if dtype == types.int64 else _WRAPS.format(dtype, "`.sum()`")
            self._refuse_if(self._call(_sum_outside(dtype), operands[0]), reason)
        elif function == "fill":
            self._guard_store(self._kinds[expression.func.name].this.dtype, operands[0])

    def _guard_result(self, expression: Any, function: Any, value: Any, kind: Any) -> None:
        is_call = expression.op == "call" and function not in (float, abs)
        is_suspect = function in _PARTIAL or (is_call and isinstance(kind, types.Float))
        # Like `abs`, a whole power gives NaN only if it is given one.
        if function is op.pow and expression.op == "binop":
            is_suspect = not isinstance(self._kinds[expression.rhs.name], types.Integer)
        if is_suspect and isinstance(kind, types.Array | types.Float):
            if isinstance(kind, types.Float):
                has_nan = self.builder.fcmp_unordered("uno", value, value)
            else:
                has_nan = self._call(_any_of(_is_nan, kind), (value, kind))
            self._raise_if(has_nan, ValueError, "a calculation gave NaN")

    def _guard_store(self, stored: Any, value: Any) -> None:
        if not isinstance(stored, types.Integer):
            return
        kind = unliteral(self._kinds[value.name])
        elements = kind.types if isinstance(kind, Tuple) else [getattr(kind, "dtype", kind)]
        if types.real_domain.intersection(map(optionals.value_type, elements)):
            self._refuse_if(self._call(_any_of(_has_fraction, kind), value), NOT_WHOLE)
        if isinstance(kind, types.Number) and not np.can_cast(kind.name, stored.name):
            self._refuse_if(self._call(_outside(stored), value), f"this does not fit in {stored}.")

    def _call(self, function: Any, *operands: Any) -> Any:
        """Call a `helper`. An operand is a variable, or a value and its type."""
        typed = [
            (self.loadvar(each.name), self._kinds[each.name]) if isinstance(each, ir.Var) else each
            for each in operands
        ]
        callee, kinds = numba.typeof(function), tuple(kind for _, kind in typed)
        call = self.context.typing_context.resolve_function_type(callee, kinds, {})
        values = [self._cast(value, kind, to) for (value, kind), to in zip(typed, call.args)]
        return self.context.get_function(callee, call)(self.builder, values)

    def _cast(self, value: Any, kind: Any, wanted: Any) -> Any:
        return self.context.cast(self.builder, value, kind, wanted)

    def _raise_if(self, condition: Any, error: type, *arguments: Any) -> None:
        with cgutils.if_unlikely(self.builder, condition):
            self.return_exception(error, arguments)

    def _refuse_if(self, condition: Any, reason: str) -> None:
        """Raise with the line, for a fault that a replay in plain Python may not meet."""
        lines = self.func_ir.func_id.func.__globals__[LINES]
        self._raise_if(
            condition, GuardFailure, reason, lines.get((self.loc.filename, self.loc.line))
        )


def _masked_results(blocks: Any, kinds: Any) -> set[int]:
    """The ids of expressions of which only the low bits are used, as in `(a * b) & 0xFFFFFFFF`."""
    statements = [s for block in blocks.values() for s in block.body if not isinstance(s, ir.Del)]
    mentions = Counter(variable.name for each in statements for variable in each.list_vars())
    operations = {
        each.target.name: each.value
        for each in statements
        if isinstance(each, ir.Assign) and getattr(each.value, "op", "").endswith("binop")
    }
    waiting, masked = [], set()
    for each in operations.values():
        function, mask = plain_operator(each.fn), getattr(kinds[each.rhs.name], "literal_value", 0)
        is_positive = isinstance(mask, int) and mask > 0
        if is_positive and (function is op.and_ or (function is op.mod and mask.bit_count() == 1)):
            waiting.append(each.lhs.name)
    while waiting:
        name = waiting.pop()
        # Once where it is set, and once where it is used.
        if mentions[name] == 2 and (each := operations.get(name)):
            function = plain_operator(each.fn)
            if function in _MODULAR and id(each) not in masked:
                masked.add(id(each))
                waiting += [each.lhs.name] + [each.rhs.name] * (function is not op.lshift)
    return masked


@helper
def _shift_left(value: int, count: int) -> tuple[int, bool]:
    shifted = value << count if count < 64 else 0
    return shifted, _shift_right(shifted, count)[0] != value


@helper
def _shift_right(value: int, count: int) -> tuple[int, bool]:
    if count < 0:
        raise ValueError("negative shift count")
    return value >> min(count, 63), False


# Each gives its result, and whether that has overflowed.
_EXACT = {
    op.lshift: _shift_left,
    op.rshift: _shift_right,
    op.pow: helper(lambda a, b: (a**b, abs(float(a)) ** b >= 2.0**63)),
}
_round_as_numpy = helper(lambda value, digits: round(value, digits))
_is_fraction = helper(lambda base, exponent: exponent < 0 and abs(base) != 1)
_is_zero = helper(lambda value: value == 0)
_is_negative = helper(lambda value: value < 0)
_is_nan = helper(lambda value: value != value)
_is_not_finite = helper(lambda value: not np.isfinite(value))
_has_fraction = helper(lambda value: value % 1 != 0)


@cache
def _any_of(test: Any, kind: Any) -> Any:
    """`test` for a single number, or for any in an array, list or tuple."""

    def any_passes(values: Any) -> bool:
        for value in np.asarray(values).flat:  # noqa: SIM110
            if test(value):
                return True
        return False

    return test if isinstance(kind, types.Number | types.Boolean) else helper(any_passes)


@cache
def _outside(dtype: Any) -> Any:
    low, high = float(dtype.minval), float(dtype.maxval + 1)
    return helper(lambda value: not low <= value < high)


@cache
def _sum_outside(dtype: Any) -> Any:
    is_outside = _outside(dtype)

    def overflows(values: Any) -> bool:
        total = 0.0
        for value in values:
            total += value
        return bool(is_outside(total))

    return helper(overflows)


@cache
def _array_wraps(function: Any, dtype: Any) -> Any:
    return helper(lambda a, b: (function(a, b) != function(a, b).astype(dtype)).any())
