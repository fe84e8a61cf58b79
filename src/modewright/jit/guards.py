"""Compiling a user's function so that a slip raises, as it would in Python.

Left alone, Numba reads an unset variable as 0, takes the root of a negative number without a word,
and cannot be interrupted in an endless loop. `refusals` covers what is wrong on any input.
"""

import math
import operator
from typing import Any

import numba
from numba.core import analysis, cgutils, compiler, ir, ir_utils, lowering, types
from numba.core.compiler_machinery import FunctionPass, register_pass
from numba.core.errors import ForceLiteralArg
from numba.core.typed_passes import NativeLowering, NopythonTypeInference
from numba.core.untyped_passes import LiteralUnroll, MakeFunctionToJitFunction

from modewright.jit.mistakes import ENDLESS_LOOP, MOST_TURNS, NOT_WHOLE
from modewright.jit.refusals import Refusals, located

_TO_INTEGER = (int, round, math.floor, math.ceil, math.trunc)


class GuardedCompiler(compiler.CompilerBase):
    """Numba's pipeline with our passes. The guards that cost time follow `boundscheck`."""

    def define_pipelines(self) -> list[Any]:
        pipeline = compiler.DefaultPassBuilder.define_nopython_pipeline(self.state)
        pipeline.add_pass_after(Refusals, NopythonTypeInference)
        if self.state.flags.boundscheck:
            pipeline.add_pass_after(_GuardUnsetVariables, LiteralUnroll)
            pipeline.add_pass_after(_GuardLambdas, MakeFunctionToJitFunction)
            pipeline.passes = [
                (_GuardedLowering if step is NativeLowering else step, about)
                for step, about in pipeline.passes
            ]
        pipeline.finalize()
        return [pipeline]

    def compile_extra(self, function: Any) -> Any:
        try:
            return super().compile_extra(function)
        except ForceLiteralArg:
            raise
        except Exception as error:
            raise located(error, function.__code__) from error


@register_pass(mutates_CFG=False, analysis_only=True)
class _GuardLambdas(FunctionPass):
    """An inner function that is passed on, as to `sorted`, is compiled apart and with no checks."""

    _name = "modewright_guard_lambdas"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        for block in state.func_ir.blocks.values():
            for statement in block.find_insts(ir.Assign):
                if isinstance(statement.value, ir.Global):
                    options = getattr(statement.value.value, "targetoptions", {})
                    if options.get("boundscheck") is None:
                        options["boundscheck"] = True
        return False


@numba.njit
def _require_set(is_set: bool) -> None:
    if not is_set:
        raise UnboundLocalError("a variable is read before it is given a value")


@register_pass(mutates_CFG=False, analysis_only=False)
class _GuardUnsetVariables(FunctionPass):
    """Gives each variable that some path leaves unset a flag, and tests it before each read."""

    _name = "modewright_guard_unset_variables"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        blocks = state.func_ir.blocks
        entry = blocks[min(blocks)]
        flags = {
            name: entry.scope.redefine(f"{name}_is_set", entry.loc) for name in _maybe_unset(blocks)
        }
        for block in blocks.values():
            block.body = [new for old in block.body for new in _guarded(old, flags, entry.scope)]
        entry.body[:0] = [_set(flag, False, entry.loc) for flag in flags.values()]
        state.func_ir._definitions = ir_utils.build_definitions(blocks)
        return bool(flags)


def _maybe_unset(blocks: dict[int, Any]) -> list[str]:
    """The user's variables that some path from the start reads before it sets them."""
    uses, definitions = analysis.compute_use_defs(blocks)
    unset: dict[int, set[str]] = {label: set() for label in blocks}
    waiting = [(min(blocks), {n for names in uses.values() for n in names if n[0] != "$"})]
    while waiting:
        label, names = waiting.pop()
        if names := names - unset[label]:
            unset[label] |= names
            following = blocks[label].terminator.get_targets()
            waiting += [(each, names - definitions[label]) for each in following]
    return sorted({name for label in blocks for name in unset[label] & uses[label]})


def _set(flag: Any, value: bool, place: Any) -> Any:
    return ir.Assign(ir.Const(value, place, use_literal_type=False), flag, place)


def _guarded(statement: Any, flags: dict[str, Any], scope: Any) -> list[Any]:
    place, before, after = statement.loc, [], []
    read = [variable.name for variable in statement.list_vars()]
    if isinstance(statement, ir.Assign):
        read.remove(statement.target.name)
        if statement.target.name in flags:
            after.append(_set(flags[statement.target.name], True, place))
    for name in sorted(flags.keys() & read):
        guard, result = scope.make_temp(place), scope.make_temp(place)
        before.append(ir.Assign(ir.Global("require_set", _require_set, place), guard, place))
        before.append(ir.Assign(ir.Expr.call(guard, [flags[name]], (), place), result, place))
    return [*before, statement, *after]


class _GuardedLower(lowering.Lower):
    def pre_lower(self) -> None:
        super().pre_lower()
        self._turns = cgutils.alloca_once(self.builder, cgutils.intp_t, zfill=False)
        self.builder.store(cgutils.intp_t(0), self._turns)
        loops = analysis.compute_cfg_from_blocks(self.blocks).loops()
        starts = [self.blocks[header] for header in loops]
        self._while_loops = [block for block in starts if not any(block.find_exprs("iternext"))]

    def pre_block(self, block: Any) -> None:
        super().pre_block(block)
        if any(block is start for start in self._while_loops):
            turns = self.builder.add(self.builder.load(self._turns), cgutils.intp_t(1))
            self.builder.store(turns, self._turns)
            too_many = self.builder.icmp_signed(">", turns, turns.type(MOST_TURNS))
            self._raise_if(too_many, RuntimeError, ENDLESS_LOOP)

    def lower_inst(self, statement: Any) -> None:
        if isinstance(statement, ir.SetAttr | ir.SetItem | ir.StaticSetItem):
            target = self.typeof(statement.target.name)
            is_field = isinstance(target, types.Record) and isinstance(statement, ir.SetAttr)
            stored = target.typeof(statement.attr) if is_field else getattr(target, "dtype", None)
            if isinstance(stored, types.Integer):
                self._require_whole(statement.value.name)
        super().lower_inst(statement)

    def lower_expr(self, kind: Any, expression: Any) -> Any:
        function = expression.fn if expression.op in ("binop", "inplace_binop") else None
        if expression.op == "call":
            function = getattr(self.typeof(expression.func.name), "typing_key", None)
        if function in _TO_INTEGER and expression.args:
            self._require_finite(expression.args[0].name)
        value = super().lower_expr(kind, expression)
        is_arithmetic = function in (operator.pow, operator.ipow) or (
            expression.op == "call" and function not in (None, float)
        )
        if is_arithmetic and isinstance(kind, types.Float):
            is_nan = self.builder.fcmp_unordered("uno", value, value)
            self._raise_if(is_nan, ValueError, "a calculation gave NaN")
        return value

    def _require_finite(self, name: str) -> None:
        if isinstance(self.typeof(name), types.Float):
            value = self.loadvar(name)
            is_nan = self.builder.fcmp_unordered("uno", self.builder.fsub(value, value), value)
            self._raise_if(is_nan, ValueError, "cannot convert infinity or NaN to an integer")

    def _require_whole(self, name: str) -> None:
        if isinstance(self.typeof(name), types.Float):
            value = self.loadvar(name)
            fraction = self.builder.frem(value, value.type(1))
            is_lost = self.builder.fcmp_unordered("!=", fraction, value.type(0))
            self._raise_if(is_lost, ValueError, NOT_WHOLE)

    def _raise_if(self, condition: Any, kind: type, message: str) -> None:
        with cgutils.if_unlikely(self.builder, condition):
            self.return_exception(kind, (message,))


@register_pass(mutates_CFG=True, analysis_only=False)
class _GuardedLowering(NativeLowering):
    _name = "modewright_guarded_lowering"
    lowering_class = _GuardedLower
