"""Code that cannot be compiled, or would be wrong if it were: found, and explained at its line."""

import json
import operator
import random
import re
from traceback import FrameSummary, walk_tb
from types import CodeType
from typing import Any

import numpy as np
from numba.core import ir, types
from numba.core.compiler_machinery import AnalysisPass, register_pass
from numba.core.errors import NumbaError, TypingError

from modewright.core.blame import at_lines
from modewright.jit.mistakes import OUTSIDE_RANDOMNESS, RULES_ARE_FIXED, RULES_MARK, CannotCompile

_KEEP_IN_STATE = "only `state` may change during a trial; a module's values are constants."

# Numba passes on nothing of an inner function's error but its text, so the place travels in that.
_PLACE = re.compile(r"@@(\[.*\])@@")
_EQUALITIES = (operator.eq, operator.ne, operator.contains)
_PLAINER = {
    r"Cannot capture the non-constant|>>> (?:min|max)\(.*key=": (
        "`min` and `max` take no `key`, and a lambda that is passed on cannot use local variables. "
        "Write a `for` loop."
    ),
    r"Untyped global name '(\w+)': Cannot determine Numba type of <class '(?:builtin_f|type)": (
        r"`\1` has no compiled form. Write a loop or a plain function instead."
    ),
    r"STORE_GLOBAL|(?:setitem\(|modify )readonly|setitem\((?:Uni)?Tuple": _KEEP_IN_STATE,
    r"'(?:append|pop)' of type (?:readonly|UniTuple|Tuple)": _KEEP_IN_STATE,
    r"(?:Untyped global name|assigned to variable) '(\w+)'": (
        r"`\1` cannot be used here. Constants can be numbers, strings, tuples, lists, named "
        "tuples, enums and NumPy arrays; helpers must be plain functions."
    ),
    r"^KeyError: '(\w+)'$": r"the game declares no field `\1` there.",
    r"Unknown attribute '(\w+)' of type Module\(<module '([\w.]+)'": (
        r"`\2.\1` has no compiled form. Write it out in a plain function."
    ),
    r"getitem\(Tuple\(": "a tuple indexed by a variable must hold one type, such as only floats.",
    r"Cannot unify .* for '(\w+)": r"`\1` holds values of different types; keep it to one.",
    r">>> setitem\(.*list\(": (
        "an array cannot be filled from a list of lists. Write a `for` loop over its rows."
    ),
    r">>> (\w*stack|concatenate)\(list": r"`\1` takes a tuple of arrays here, and not a list.",
    r">>> (\w+)\(.*axis=": (
        r"`\1` takes no `axis` here. `.sum(axis=...)` does; or write a `for` loop."
    ),
    r"format spec in f-strings": "an f-string cannot format a number here. Write `print('x', x)`.",
    r"yield in a closure": "write a generator expression as a list comprehension or a loop.",
    r"'NoneType' object has no attribute 'args'": "this value cannot be changed in place.",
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
    return CannotCompile(
        f"the game cannot be compiled:\n{at_lines(frames, reason)}\n"
        "To run it as plain Python instead, which is far slower, write `compiled=False` in the "
        "Game, or pass `--set compiled=false`."
    )


def _reason(error: Exception) -> str:
    text = re.sub(r"\x1b\[[\d;]*m|Failed in \w+ mode pipeline.*\n", "", str(error))
    text = text if isinstance(error, NumbaError) else f"{type(error).__name__}: {text}"
    for pattern, plainer in _PLAINER.items():
        if match := re.search(pattern, text):
            return match.expand(plainer)
    if call := re.search(r">>> (.*)", text):
        arguments = re.sub(r"<iv=\w+>|nested|, [CFA](?=\))", "", call[1])
        text = f"Numba has no form of {arguments}. Write it out with loops."
    first_line = text.strip().partition("\n")[0]
    return re.sub(r"Record\(.*?;\d+;(True|False)\)", "record", first_line)[:300]


@register_pass(mutates_CFG=False, analysis_only=True)
class Refusals(AnalysisPass):
    """Refuses what Numba accepts but a trial must not do, even on a path that no check takes."""

    _name = "modewright_refusals"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        for block in state.func_ir.blocks.values():
            for statement in block.body:
                if reason := _refusal(statement, state.typemap):
                    raise TypingError(reason, loc=statement.loc)
        return False


def _refusal(statement: Any, kinds: Any) -> str | None:
    if isinstance(statement, ir.SetAttr | ir.StaticSetItem):
        is_rules = RULES_MARK in getattr(kinds[statement.target.name], "fields", ())
        return RULES_ARE_FIXED if is_rules else _replaces_an_array(statement, kinds)
    if not isinstance(statement, ir.Assign):
        return None
    kind = kinds[statement.target.name]
    if _compares_number_with_text(statement.value, kinds):
        return (
            "a number is compared with text, and never equals it. A discrete action, a task and a "
            "rule with choices are indices: 0 for the first name, 1 for the second, and so on."
        )
    if isinstance(kind, types.RecursiveCall):
        return "recursion"
    if _is_random(kind):
        return OUTSIDE_RANDOMNESS
    if isinstance(kind, types.BoundFunction) and kind.typing_key in ("array.fill", "array.sort"):
        return None if kind.this.mutable else _KEEP_IN_STATE
    if isinstance(kind, types.NumpyFlatType):
        return "`.flat` cannot check its indices. Use `.ravel()`."
    return None


def _replaces_an_array(statement: Any, kinds: Any) -> str | None:
    record, name = kinds[statement.target.name], getattr(statement, "attr", "")
    if isinstance(record, types.Record) and name in record.fields:
        field = record.typeof(name)
        if isinstance(field, types.NestedArray) and kinds[statement.value.name] != field:
            return f"an array in a record is filled, and not replaced. Write `.{name}[:] = ...`."
    return None


def _compares_number_with_text(value: Any, kinds: Any) -> bool:
    if not (isinstance(value, ir.Expr) and value.op == "binop" and value.fn in _EQUALITIES):
        return False
    sides = [str(kinds[side.name]) for side in (value.lhs, value.rhs)]
    has_text = any(re.search(r"unicode_type|Literal\[str", side) for side in sides)
    return has_text and any(re.match(r"u?int\d|float\d|Literal\[int", side) for side in sides)


def _is_random(kind: Any) -> bool:
    owner = getattr(getattr(kind, "typing_key", None), "__self__", None)
    return (
        isinstance(kind, types.NumPyRandomGeneratorType)
        or getattr(kind, "pymod", None) in (random, np.random)
        or isinstance(owner, random.Random | np.random.RandomState)
    )
