"""Values that may be None.

Numba takes None for an error in `if` and `==`. Elsewhere it accepts such a value under a type of
its own, which `semantics` and `guards` would pass over. So the value is taken out before each use.
"""

import operator as op
from functools import cache
from typing import Any

import numba
from numba.core import ir, ir_utils, types
from numba.core.imputils import impl_ret_borrowed
from numba.core.types.misc import NoneType, Optional
from numba.extending import intrinsic

from modewright.jit import semantics
from modewright.jit.semantics import helper

_TRUTHS = (bool, op.truth, op.not_)
_SAME, _DIFFERENT = (op.eq, op.is_), (op.ne, op.is_not)
_TAKE_NONE = (*_TRUTHS, *_SAME, *_DIFFERENT, op.contains, print, str)


def value_type(kind: Any) -> Any:
    return kind.type if isinstance(kind, Optional) else kind


class TypingContext(semantics.TypingContext):
    """Gives each operation the types that it will have after `take_values_out`."""

    def resolve_function_type(self, callee: Any, kinds: Any, keywords: Any) -> Any:
        if replaced := replacement(getattr(callee, "typing_key", callee), kinds):
            return self._context.resolve_function_type(numba.typeof(replaced), kinds, keywords)
        if _needs_values(callee):
            kinds = tuple(map(value_type, kinds))
        return super().resolve_function_type(callee, kinds, keywords)

    def resolve_static_getitem(self, value: Any, index: Any) -> Any:
        return self._context.resolve_static_getitem(value_type(value), index)

    def resolve_setattr(self, target: Any, attr: str, value: Any) -> Any:
        return self._context.resolve_setattr(value_type(target), attr, value_type(value))

    def resolve_setitem(self, target: Any, index: Any, value: Any) -> Any:
        value = value if _holds_none(target) else value_type(value)
        return self._context.resolve_setitem(value_type(target), value_type(index), value)

    def resolve_static_setitem(self, target: Any, index: Any, value: Any) -> Any:
        value = value if _holds_none(target) else value_type(value)
        return self._context.resolve_static_setitem(value_type(target), index, value)


def take_values_out(function_ir: Any, kinds: Any) -> None:
    """Put a cast, which `guards` checks, before each use that None would not survive."""
    if not any(isinstance(kind, Optional) for kind in kinds.values()):
        return
    for block in function_ir.blocks.values():
        statements, block.body = block.body, []
        for statement in statements:
            values, place = {}, statement.loc
            node = statement.value if isinstance(statement, ir.Assign) else statement
            for each in _needed_values(node, kinds):
                if isinstance(kinds[each.name], Optional):
                    values[each.name] = value = block.scope.redefine("$value", place)
                    kinds[value.name] = kinds[each.name].type
                    block.body.append(ir.Assign(ir.Expr.cast(each, place), value, place))
            if values:
                is_expression = isinstance(node, ir.Expr)
                replace = (
                    ir_utils.replace_vars_inner if is_expression else ir_utils.replace_vars_stmt
                )
                replace(node, values)
            block.body.append(statement)
    function_ir._definitions = ir_utils.build_definitions(function_ir.blocks)


def _needed_values(node: Any, kinds: Any) -> list[Any]:
    if isinstance(node, ir.SetAttr | ir.SetItem | ir.StaticSetItem):
        kept = node.value if _holds_none(kinds[node.target.name]) else None
        return [each for each in node.list_vars() if each is not kept]
    if not isinstance(node, ir.Expr):
        return []
    if node.op in ("getattr", "getitem", "static_getitem", "getiter", "exhaust_iter"):
        return list(node.list_vars())
    function, operands = semantics.operation(node, kinds)
    return (
        operands if _needs_values(kinds[node.func.name] if node.op == "call" else function) else []
    )


def _needs_values(callee: Any) -> bool:
    """A user's function, a named tuple and a list's `append` take None as it is."""
    if isinstance(callee, types.BoundFunction):
        return not (_holds_none(callee.this) or callee.typing_key in ("list.append", "list.insert"))
    if isinstance(callee, types.Function | types.NumberClass) or not isinstance(callee, types.Type):
        return getattr(callee, "typing_key", callee) not in _TAKE_NONE
    return False


def _holds_none(container: Any) -> bool:
    return isinstance(getattr(value_type(container), "dtype", None), Optional | NoneType)


def replacement(function: Any, kinds: Any) -> Any:
    """A compiled function to call instead of a test that None can pass or fail, or None."""
    if function in (op.eq, op.ne) and types.none in kinds:
        return _is if function is op.eq else _is_not
    if function is op.not_ and types.none in kinds:
        return is_none
    if types.none in kinds or not any(isinstance(kind, Optional) for kind in kinds):
        return None
    values = tuple(map(value_type, kinds))
    if function in _TRUTHS and isinstance(values[0], types.Record):
        return is_none if function is op.not_ else _is_not_none
    if function in (*_TRUTHS, *_SAME, *_DIFFERENT, op.contains):
        return _with_none(function, semantics.replacement(function, values) or function)
    return None


@cache
def _with_none(function: Any, test: Any) -> Any:
    """`function`, which is `test` when no operand is None."""
    if_none = function in (op.not_, *_DIFFERENT)

    def compare(first: Any, second: Any) -> Any:
        if first is None or second is None:
            return (first is None and second is None) != if_none
        return test(_value(first), _value(second))

    if function in _TRUTHS:
        return helper(lambda value: if_none if value is None else test(_value(value)))
    if function is op.contains:
        return helper(lambda items, value: value is not None and test(_value(items), _value(value)))
    return helper(compare)


_is = helper(lambda first, second: first is second)
_is_not = helper(lambda first, second: first is not second)
is_none = helper(lambda value: value is None)
_is_not_none = helper(lambda value: value is not None)


@intrinsic
def _value(context: Any, value: Any) -> Any:
    # Numba casts an argument to the type in the signature.
    kind = value_type(value)
    return kind(kind), lambda target, builder, _, args: impl_ret_borrowed(
        target, builder, kind, *args
    )
