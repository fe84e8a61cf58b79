"""Code that cannot be compiled, or would be wrong if it were: found, and explained at its line."""

import json
import operator
import random
import re
from traceback import FrameSummary, extract_tb, walk_tb
from types import CodeType
from typing import Any

import numpy as np
from numba.core import ir, types
from numba.core.errors import NumbaError, TypingError
from numba.core.types.containers import List
from numba.core.types.functions import Function
from numba.core.types.misc import unliteral

from modewright.core.blame import at_lines
from modewright.jit import optionals, semantics
from modewright.jit.mistakes import (
    KEEP_IN_STATE,
    OUTSIDE_RANDOMNESS,
    RULES_ARE_FIXED,
    RULES_MARK,
    RUN_PLAIN,
    CannotCompile,
)

# Numba passes on nothing of an inner function's error but its text, so the place travels in that.
_PLACE = re.compile(r"@@(\[.*\])@@")
_EQUALITIES = (operator.eq, operator.ne, operator.contains)
_RAISES = ir.Raise | ir.StaticRaise | ir.DynamicRaise
_ONE_TYPE = "a list keeps the type that it starts with. For fractions, start with 0.0."
_NUMBER_AND_TEXT = (
    "a number is compared with text, and never equals it. A discrete action, a task and a rule "
    "with choices are indices: 0 for the first name, 1 for the second, and so on."
)
# Numba knows a variable by one type for all its values, and has one for Python's bools and NumPy's.
_IDENTITY = "`is` takes only None or an enum's members here. Write `==` or `!=`."
_TYPE_TEST = "a variable has one type here, whatever it holds. Test for None, or keep a flag."
_NUMBER_AS_TEXT = (
    "a number becomes text here only in `raise`, or if it is whole, in `print`. Write "
    "`print('x', x)`, or work on the number itself."
)
_NONE_INSIDE = "a list or a tuple that may hold None cannot be compared here. Write a `for` loop."
_ON_A_COPY = f"{KEEP_IN_STATE} So are their slices: change a copy, from `list(...)` or `.copy()`."
_PLAINER = {
    r"Cannot capture the non-constant|>>> (?:min|max)\(.*key=": (
        "`min` and `max` take no `key`, and a lambda that is passed on cannot use local variables. "
        "Write a `for` loop."
    ),
    r"Untyped global name '(\w+)': Cannot determine Numba type of <class '(?:builtin_f|type)": (
        r"`\1` has no compiled form. Write a loop or a plain function instead."
    ),
    r"STORE_GLOBAL": KEEP_IN_STATE,
    r"(?:(?:set|del)item\(|modify )readonly|(?:set|del)item\((?:Uni)?Tuple": _ON_A_COPY,
    r"'(?:append|pop|insert|remove|extend|reverse)' of type (?:readonly|(?:Uni)?Tuple)": _ON_A_COPY,
    r"'count' of type (?:Uni)?Tuple|>>> _search\(": (
        "this search takes only a number, in a list of numbers. Write a `for` loop."
    ),
    r"(?:Untyped global name|assigned to variable) '(\w+)'": (
        r"`\1` cannot be used here. Constants can be numbers, strings, tuples, lists, named "
        "tuples, enums and NumPy arrays; helpers must be plain functions."
    ),
    r"^KeyError: '(\w+)'$": r"the game declares no field `\1` there.",
    r"Unknown attribute '(\w+)' of type Module\(<module '([\w.]+)'": (
        r"`\2.\1` has no compiled form. Write it out in a plain function."
    ),
    r"getitem\(Tuple\(|getiter with parameters \(Tuple\(|>>> reversed\(Tuple\(": (
        "a tuple that is looped over, or indexed by a variable, must hold one type. If it mixes "
        "ints and floats, make it a list, or write 2.0 for 2, where it is defined."
    ),
    r"(?:>>> |Invalid use of |Unknown attribute ).*Enum(?: class)?<": (
        "an enum cannot be used so here. Keep a plain int, and work on members' values, as in "
        "`state.mode == Mode.CHASE.value` or `Can.FLY.value | Can.SWIM.value`."
    ),
    r">>> reversed\(list": "`reversed` takes no list that can change. Write `items[::-1]`.",
    r">>> clip\((?:u?int|float|Literal)": "write `min(max(value, low), high)` for a single number.",
    r"isinstance\(\) cannot": _TYPE_TEST,
    r"Cannot unify .* for '(\w+)": r"`\1` holds values of different types; keep it to one.",
    r"list_to_list": "a variable's lists must all hold one type. Convert items, as with `float()`.",
    r">>> setitem\(.*list\(": (
        "an array cannot be filled from a list of lists. Write a `for` loop over its rows."
    ),
    r">>> (\w*stack|concatenate)\(list": r"`\1` takes a tuple of arrays here, and not a list.",
    r">>> (\w+)\(.*axis=": (
        r"`\1` takes no `axis` here. `.sum(axis=...)` does; or write a `for` loop."
    ),
    r"format spec in f-strings": "an f-string cannot format a number here. Write `print('x', x)`.",
    r"yield in a closure": "write a generator expression as a list comprehension or a loop.",
    r"\*args .* got OptionalType": "`*` takes no tuple that may be None. Unpack it: `x, y = pair`.",
    r"(?:>>> |Invalid use of |Unknown attribute ).*(?:OptionalType|\bnone\b)": (
        "a value that may be None cannot be used so here. Write a number such as -1 for none."
    ),
    r"Cannot cast none to": "None cannot be stored here. Write a number such as -1 for none.",
    r"Int value is too large": "an integer passes 64 bits here. Use a float.",
    r"IMPORT_NAME": "move the import to the top of the file.",
    r"recursion": "a function cannot call itself. Use a loop.",
}


def located(error: Exception, code: CodeType) -> Exception:
    """`error`, from compiling `code`, marked with the innermost line of the user's at fault."""
    if marked := _PLACE.search(str(error)):
        return TypingError(marked[0])
    mark = json.dumps([code.co_filename, _line_of(error, code), code.co_name, _reason(error)])
    return TypingError(f"@@{mark}@@")


def _line_of(error: Exception, code: CodeType) -> int:
    if mentioned := re.search(rf"Raised from {re.escape(code.co_filename)} \((\d+)", str(error)):
        return int(mentioned[1])
    # An error that Numba did not expect has no place, but the part of Numba that raised it has.
    workers = [frame.f_locals.get("self") for frame, _ in walk_tb(error.__traceback__)]
    for place in (getattr(each, "loc", None) for each in (error, *reversed(workers))):
        if isinstance(place, ir.Loc) and place.filename == code.co_filename:
            return int(place.line)
    return code.co_firstlineno


def cannot_compile(error: Exception) -> CannotCompile:
    frames, reason = [], _reason(error)
    if marked := _PLACE.search(str(error)):
        file, line, function, reason = json.loads(marked[1])
        frames = [FrameSummary(file, line, function)]
    # Plain Python would let this mistake pass in silence.
    advice = "" if reason == _NUMBER_AND_TEXT else f"\n{RUN_PLAIN}"
    return CannotCompile(f"the game cannot be compiled:\n{at_lines(frames, reason)}{advice}")


def _reason(error: Exception) -> str:
    text = re.sub(r"\x1b\[[\d;]*m|Failed in \w+ mode pipeline.*\n", "", str(error))
    if not text and error.__traceback__:
        # One of Numba's own assertions, which is known only by where it stands.
        text = f"in {extract_tb(error.__traceback__)[-1].name}"
    text = text if isinstance(error, NumbaError) else f"{type(error).__name__}: {text}"
    for pattern, plainer in _PLAINER.items():
        if match := re.search(pattern, text):
            return match.expand(plainer)
    if call := re.search(r">>> (.*)", text):
        arguments = re.sub(r"<iv=\w+>|nested|, [CFA](?=\))", "", call[1])
        how = "with loops" if re.search(r"array|list|Tuple", arguments) else "in simpler steps"
        text = f"Numba has no form of {arguments}. Write it out {how}."
    first_line = text.strip().partition("\n")[0]
    return re.sub(r"Record\(.*?;\d+;(True|False)\)", "record", first_line)[:300]


def refuse_mistakes(function_ir: Any, kinds: Any) -> None:
    """Refuse what Numba accepts but a trial must not do, even on a path that no check takes."""
    for block in function_ir.blocks.values():
        for statement in block.body:
            reason = _refusal(statement, kinds)
            if isinstance(statement, ir.Assign) and isinstance(statement.value, ir.Expr):
                reason = reason or _operation_refusal(statement.value, function_ir, kinds)
                reason = reason or _result_refusal(statement, block, kinds)
            if reason:
                raise TypingError(reason, loc=statement.loc)


def _refusal(statement: Any, kinds: Any) -> str | None:
    is_store = isinstance(statement, ir.SetItem | ir.StaticSetItem)
    if is_store and _is_lossy(kinds[statement.target.name], kinds[statement.value.name]):
        return _ONE_TYPE
    if isinstance(statement, ir.SetAttr | ir.StaticSetItem):
        is_rules = RULES_MARK in getattr(kinds[statement.target.name], "fields", ())
        return RULES_ARE_FIXED if is_rules else _replaces_an_array(statement, kinds)
    if not isinstance(statement, ir.Assign):
        return None
    kind = kinds[statement.target.name]
    if isinstance(kind, types.RecursiveCall):
        return "recursion"
    if _is_random(kind):
        return OUTSIDE_RANDOMNESS
    if getattr(kind, "typing_key", None) in (isinstance, type):
        return _TYPE_TEST
    if isinstance(kind, types.NumpyFlatType):
        return "`.flat` cannot check its indices. Use `.ravel()`."
    return None


def _replaces_an_array(statement: Any, kinds: Any) -> str | None:
    record, name = kinds[statement.target.name], getattr(statement, "attr", "")
    if isinstance(record, types.Record) and name in record.fields:
        field = record.typeof(name)
        if isinstance(field, types.NestedArray) and kinds[statement.value.name] != field:
            return (
                f"an array in a record is filled, and not replaced. Write `.{name}[npc] = ...` "
                f"for one NPC's value, or `.{name}[:] = ...` for all."
            )
    return None


def _operation_refusal(expression: Any, function_ir: Any, kinds: Any) -> str | None:
    function, operands = semantics.operation(expression, kinds)
    function = semantics.plain_operator(function)
    given = [optionals.value_type(kinds[each.name]) for each in operands]
    if function in (operator.is_, operator.is_not) and types.none not in given:
        return None if all(isinstance(kind, types.EnumMember) for kind in given) else _IDENTITY
    if function in _EQUALITIES and any("OptionalType" in str(kind) for kind in given):
        return _NONE_INSIDE
    if function in _EQUALITIES and _mixes_number_and_text(given):
        return _NUMBER_AND_TEXT
    are_bools = all(isinstance(kind, types.Boolean) for kind in given)
    if are_bools and function in (operator.add, operator.sub, operator.invert):
        is_numpy = any(semantics.is_numpy_value(each, function_ir, kinds) for each in operands)
        if function is operator.invert and not is_numpy:
            return "`~True` is -2 in Python. Write `not`."
        if function is not operator.invert and is_numpy:
            return "NumPy's bools do not count: True + True is True. Convert one with `int()`."
    is_huge = any(isinstance(k, types.IntegerLiteral) and k.literal_value >= 2**63 for k in given)
    if is_huge and semantics.integer_result(function, given):
        return "this integer needs more than 63 bits. Use a float, or `np.uint64` throughout."
    if expression.op == "inplace_binop" and function is operator.add and _is_lossy(*given):
        return _ONE_TYPE
    if function in ("fill", "sort"):
        return None if kinds[expression.func.name].this.mutable else _ON_A_COPY
    if function in ("index", "count", "remove"):
        return _ONE_TYPE if _is_lossy(kinds[expression.func.name].this, given[0]) else None
    return None


def _result_refusal(statement: Any, block: Any, kinds: Any) -> str | None:
    """For results that are Python's only in some uses."""
    function, operands = semantics.operation(statement.value, kinds)
    if function is reversed:
        use: Any = getattr(_only_use(statement, block), "value", None)
        how = getattr(use, "op", None)
        is_read = how == "getiter" or (how == "call" and isinstance(kinds[use.func.name], Function))
        return None if is_read else "`reversed` cannot be kept here. Write `list(reversed(...))`."
    if function not in (str, repr) or not operands:
        return None
    # Numba spells a float as its type's name, and False as 0 if its variable also holds ints.
    # An error's message is safe, since it comes from the replay in plain Python.
    kind = unliteral(kinds[operands[0].name])
    if kind == types.unicode_type or isinstance(block.terminator, _RAISES):
        return None
    use = _only_use(statement, block)
    while isinstance(use, ir.Assign) and getattr(use.value, "op", None) == "binop":
        use = _only_use(use, block)
    is_printed = isinstance(use, ir.Print) and isinstance(kind, semantics.WHOLE)
    return None if is_printed else _NUMBER_AS_TEXT


def _only_use(assignment: Any, block: Any) -> Any:
    """The statement that reads a value within an expression; None for one that is given a name."""
    later = block.body[block.body.index(assignment) + 1 :] if assignment.target.is_temp else []
    return next((each for each in later if assignment.target in each.list_vars()), None)


def _is_lossy(container: Any, value: Any) -> bool:
    """Whether Numba would convert `value` to fit a list, where Python keeps it."""
    if not isinstance(container, List):
        return False
    held, value = map(optionals.value_type, (container.dtype, getattr(value, "dtype", value)))
    lost = types.Float if isinstance(held, types.Integer) else types.Number
    return isinstance(held, semantics.WHOLE) and isinstance(value, lost)


def _mixes_number_and_text(kinds: list[Any]) -> bool:
    sides = list(map(str, kinds))
    has_text = any(re.search(r"unicode_type|Literal\[str", side) for side in sides)
    return has_text and any(re.match(r"u?int\d|float\d|Literal\[int", side) for side in sides)


def _is_random(kind: Any) -> bool:
    owner = getattr(getattr(kind, "typing_key", None), "__self__", None)
    return (
        isinstance(kind, types.NumPyRandomGeneratorType)
        or getattr(kind, "pymod", None) in (random, np.random)
        or isinstance(owner, random.Random | np.random.RandomState)
    )
