"""Python's sorting. Numba's own reorders items with equal keys, and is slow on a short list."""

from typing import Any

from numba.core import ir, ir_utils
from numba.core.types.misc import NoneType, Omitted
from numba.extending import overload

from modewright.jit.semantics import helper

_FEW = 24


def use_in(function_ir: Any) -> None:
    """Put these functions in place of `sorted`, and of a list's `sort` where that has a key."""
    for block in function_ir.blocks.values():
        for statement in [*block.find_insts(ir.Assign)]:
            value, place = statement.value, statement.loc
            if isinstance(value, ir.Global) and value.value is sorted:
                value.value = _sorted
            elif getattr(value, "op", None) == "call" and "key" in dict(value.kws):
                method = ir_utils.guard(ir_utils.get_definition, function_ir, value.func)
                if getattr(method, "op", None) == "getattr" and method.attr == "sort":
                    value.func, value.args = block.scope.make_temp(place), [method.value]
                    named = ir.Assign(ir.Global("sort", _sort, place), value.func, place)
                    block.body.insert(block.body.index(statement), named)
    function_ir._definitions = ir_utils.build_definitions(function_ir.blocks)


@helper
def _in_order(items: Any, reverse: bool) -> Any:
    if len(items) > _FEW:
        items.sort()
    else:
        for end in range(1, len(items)):
            item, place = items[end], end
            while place and item < items[place - 1]:
                items[place] = items[place - 1]
                place -= 1
            items[place] = item
    if reverse:
        items.reverse()
    return items


def _sorted(items: Any, key: Any = None, reverse: Any = False) -> Any:
    listed, way = list(items), -1 if reverse else 1
    pairs = _in_order([(key(listed[at]), way * at) for at in range(len(listed))], reverse)
    return [listed[way * pair[1]] for pair in pairs]


def _sorted_plainly(items: Any, key: Any = None, reverse: Any = False) -> Any:
    return _in_order(list(items), reverse)


@overload(_sorted, strict=False)
def _sorted_for(items: Any, key: Any = None, reverse: Any = False) -> Any:
    has_key = key is not None and not isinstance(key, NoneType | Omitted)
    return _sorted if has_key else _sorted_plainly


@helper
def _sort(items: Any, key: Any, reverse: Any = False) -> None:
    items[:] = _sorted(items, key, reverse)
