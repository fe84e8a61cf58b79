"""Numba's compiler passes for a user's function, with ours among them."""

import operator as op
from typing import Any

import numba
from numba.core import analysis, compiler, ir, ir_utils, types
from numba.core.compiler_machinery import FunctionPass, register_pass
from numba.core.errors import ForceLiteralArg
from numba.core.typed_passes import (
    NativeLowering,
    NopythonRewrites,
    NoPythonSupportedFeatureValidation,
    NopythonTypeInference,
)
from numba.core.types.containers import BaseNamedTuple
from numba.core.types.misc import Module
from numba.core.untyped_passes import LiteralUnroll, MakeFunctionToJitFunction

from modewright.jit import optionals, refusals, semantics, sorting
from modewright.jit.guards import GuardedLower

_FUSED = (op.add, op.sub, op.mul, op.neg, op.lt, op.le, op.gt, op.ge)


class GuardedCompiler(compiler.CompilerBase):
    def define_pipelines(self) -> list[Any]:
        pipeline = compiler.DefaultPassBuilder.define_nopython_pipeline(self.state)
        ours = {
            NopythonTypeInference: _Typing,
            NopythonRewrites: _Fusion,
            NoPythonSupportedFeatureValidation: _Validation,
            NativeLowering: _Lowering,
        }
        pipeline.passes = [(ours.get(step, step), about) for step, about in pipeline.passes]
        pipeline.add_pass_after(_GuardLambdas, MakeFunctionToJitFunction)
        pipeline.add_pass_after(_StableSorting, _GuardLambdas)
        if self.state.flags.boundscheck:
            pipeline.add_pass_after(_GuardUnsetVariables, LiteralUnroll)
        pipeline.finalize()
        return [pipeline]

    def compile_extra(self, function: Any) -> Any:
        try:
            return super().compile_extra(function)
        except ForceLiteralArg:
            raise
        except Exception as error:
            raise refusals.located(error, function.__code__) from error


@register_pass(mutates_CFG=True, analysis_only=False)
class _Typing(NopythonTypeInference):
    _name = "modewright_typing"

    def run_pass(self, state: Any) -> bool:
        context = state.typingctx
        state.typingctx = optionals.TypingContext(context)
        super().run_pass(state)
        state.typingctx = context
        optionals.take_values_out(state.func_ir, state.typemap)
        refusals.refuse_mistakes(state.func_ir, state.typemap)
        return True


@register_pass(mutates_CFG=True, analysis_only=False)
class _Fusion(NopythonRewrites):
    """Numba fuses array operations into one loop of scalar ones, which for integers and bools mean
    something else, and have no guards. Only simple arithmetic on floats is left for it to find."""

    _name = "modewright_fusion"

    def run_pass(self, state: Any) -> bool:
        hidden = []
        for block in state.func_ir.blocks.values():
            for statement in block.find_insts(ir.Assign):
                expression, result = statement.value, state.typemap[statement.target.name]
                if isinstance(expression, ir.Expr) and isinstance(result, types.Array):
                    function, operands = semantics.operation(expression, state.typemap)
                    kinds = [state.typemap[each.name] for each in operands]
                    if function and not _can_fuse(function, kinds):
                        hidden.append((expression, expression.op))
                        expression.op = "unfused"
        super().run_pass(state)
        for expression, name in hidden:
            expression.op = name
        return True


def _can_fuse(function: Any, kinds: list[Any]) -> bool:
    is_whole_power = function is op.pow and isinstance(kinds[1], types.IntegerLiteral)
    arrays = [kind for kind in kinds if not isinstance(kind, types.Number)]
    are_floats = all(getattr(each, "dtype", None) in types.real_domain for each in arrays)
    return are_floats and (function in _FUSED or is_whole_power)


@register_pass(mutates_CFG=False, analysis_only=True)
class _Validation(NoPythonSupportedFeatureValidation):
    """Numba takes any attribute named `view` for NumPy's method, so fields are hidden from it."""

    _name = "modewright_validation"

    def run_pass(self, state: Any) -> bool:
        lookups = (
            e for block in state.func_ir.blocks.values() for e in block.find_exprs("getattr")
        )
        holders = types.Record | BaseNamedTuple | types.EnumClass | Module
        hidden = [each for each in lookups if isinstance(state.typemap[each.value.name], holders)]
        for expression in hidden:
            expression.op = "field"
        super().run_pass(state)
        for expression in hidden:
            expression.op = "getattr"
        return False


@register_pass(mutates_CFG=True, analysis_only=False)
class _Lowering(NativeLowering):
    _name = "modewright_lowering"
    lowering_class = GuardedLower


@register_pass(mutates_CFG=False, analysis_only=False)
class _GuardLambdas(FunctionPass):
    """Numba would compile an inner function that is passed on, as to `sorted`, with no guards."""

    _name = "modewright_guard_lambdas"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        guarded = numba.njit(pipeline_class=GuardedCompiler, boundscheck=state.flags.boundscheck)
        for block in state.func_ir.blocks.values():
            for value in (each.value for each in block.find_insts(ir.Assign)):
                inner: Any = value.value if isinstance(value, ir.Global) else None
                if hasattr(inner, "py_func") and inner.targetoptions.get("boundscheck") is None:
                    value.value = guarded(inner.py_func)
        return True


@register_pass(mutates_CFG=False, analysis_only=False)
class _StableSorting(FunctionPass):
    _name = "modewright_stable_sorting"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        sorting.use_in(state.func_ir)
        return True


@semantics.helper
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
