"""The compiled forms of `addresses`, and of `lanes` on a Numba type that is an LLVM vector.

LLVM will not vectorise a loop over four NPCs by itself, so the vectors are spelt out. No operation
here may fuse or reorder arithmetic unasked: a lane must round exactly as a single number does.
"""

import operator
from collections.abc import Callable
from functools import partial
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typing.templates import AbstractTemplate, infer_global, signature
from numba.extending import intrinsic, lower_builtin, models, register_model

FLOAT, BIT, INT32 = ir.FloatType(), ir.IntType(1), ir.IntType(32)
_ONE_AS_BITS = 0x3F800000


class Lanes(types.Type):
    """`count` 32-bit floats, or as many truth values."""

    def __init__(self, count: int, truth: bool = False) -> None:
        self.count = count
        self.truth = truth
        # LLVM takes any other width apart into single numbers at a branch, and does not always
        # drop the padding. So the usual three teams of four are three vectors.
        self.parts = 3 if count == 12 else 1
        self.width = 1 << (count // self.parts - 1).bit_length()
        super().__init__(f"Lanes({count}, {truth})")


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Lanes) -> None:
        part = ir.VectorType(BIT if kind.truth else FLOAT, kind.width)
        super().__init__(manager, kind, ir.ArrayType(part, kind.parts))


def _common(*kinds: Any, truth: bool = False) -> Lanes | None:
    """The lanes that operands combine to, if some are lanes and the rest single values."""
    vectors = {kind for kind in kinds if isinstance(kind, Lanes)}
    single = types.Boolean if truth else types.Integer | types.Float | types.Boolean
    if len(vectors) == 1 and all(isinstance(kind, Lanes | single) for kind in kinds):
        [common] = vectors
        return common if common.truth == truth else None
    return None


def _convert(context: Any, builder: Any, value: Any, kind: Any, wanted: Any) -> Any:
    if not isinstance(wanted, Lanes) or isinstance(kind, Lanes):
        return context.cast(builder, value, kind, wanted)
    single = context.cast(builder, value, kind, types.boolean if wanted.truth else types.float32)
    empty = ir.Constant(context.get_value_type(wanted).element, ir.Undefined)
    everywhere = ir.Constant(ir.VectorType(INT32, wanted.width), None)
    part = builder.insert_element(empty, single, INT32(0))
    part = builder.shuffle_vector(part, empty, everywhere)
    return cgutils.pack_array(builder, [part] * wanted.parts)


def _in_parts(builder: Any, emit: Callable[..., Any], *operands: Any) -> Any:
    if not isinstance(operands[0].type, ir.ArrayType):
        return emit(*operands)
    parts = zip(*(cgutils.unpack_tuple(builder, each) for each in operands))
    return cgutils.pack_array(builder, [emit(*each) for each in parts])


def _operands(context: Any, builder: Any, values: Any, kinds: Any, wanted: Any) -> list[Any]:
    return [_convert(context, builder, value, kind, wanted) for value, kind in zip(values, kinds)]


def _call(builder: Any, name: str, *operands: Any, result: Any = None) -> Any:
    kind = operands[0].type
    suffix = kind.intrinsic_name if not isinstance(kind, ir.VectorType) else None
    suffix = suffix or f"v{kind.count}{kind.element.intrinsic_name}"
    shape = ir.FunctionType(result or kind, [operand.type for operand in operands])
    function = cgutils.get_or_insert_function(builder.module, shape, f"llvm.{name}.{suffix}")
    return builder.call(function, operands)


def _define_operator(
    symbol: Any, arity: int, emit: Callable[..., Any], takes_truth: bool, gives_truth: bool
) -> None:
    @infer_global(symbol)
    class Typing(AbstractTemplate):
        def generic(self, kinds: Any, _: Any) -> Any:
            common = _common(*kinds, truth=takes_truth)
            return common and signature(Lanes(common.count, gives_truth), *kinds)

    def lower(context: Any, builder: Any, call: Any, values: Any) -> Any:
        common = _common(*call.args, truth=takes_truth)
        operands = _operands(context, builder, values, call.args, common)
        return _in_parts(builder, partial(emit, builder), *operands)

    singles = (types.Number, types.Boolean)
    pairs = [(Lanes, Lanes), *((Lanes, s) for s in singles), *((s, Lanes) for s in singles)]
    for operands in pairs if arity == 2 else [(Lanes,)]:
        lower_builtin(symbol, *operands)(lower)


def _define_operators() -> None:
    build = ir.IRBuilder
    arithmetic = {"add": build.fadd, "sub": build.fsub, "mul": build.fmul, "truediv": build.fdiv}
    for truth, table in ((False, arithmetic), (True, {"and": build.and_, "or": build.or_})):
        for name, emit in table.items():
            for in_place in ("", "i"):
                _define_operator(getattr(operator, f"__{in_place}{name}__"), 2, emit, truth, truth)
    for name, sign in {"lt": "<", "le": "<=", "gt": ">", "ge": ">=", "eq": "=="}.items():
        compare = lambda builder, a, b, sign=sign: builder.fcmp_ordered(sign, a, b)  # noqa: E731
        _define_operator(getattr(operator, name), 2, compare, False, True)
    _define_operator(operator.ne, 2, lambda to, a, b: to.fcmp_unordered("!=", a, b), False, True)
    _define_operator(operator.neg, 1, build.fneg, False, False)
    _define_operator(abs, 1, lambda builder, value: _call(builder, "fabs", value), False, False)
    _define_operator(operator.invert, 1, build.not_, True, True)


_define_operators()


def _address(context: Any, builder: Any, kind: Any, array: Any, index: Any, of: Any) -> Any:
    data = context.make_array(kind)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [index]), of.as_pointer())


def _picked(builder: Any, vector: Any, picks: range, more: Any = None) -> Any:
    """Some lanes of `vector` and `more`. Without `more`, those past the end hold nothing."""
    mask = [lane if more else min(lane, vector.type.count) for lane in picks]
    more = more or vector.type(ir.Undefined)
    return builder.shuffle_vector(vector, more, ir.VectorType(INT32, len(mask))(mask))


def _end_to_end(builder: Any, vectors: Any, count: int) -> Any:
    """The first `count` lanes of all, which may not grow in length."""
    whole, *parts = vectors
    for part in parts:
        size = whole.type.count
        both = range(size + part.type.count)
        whole = _picked(builder, whole, both, _picked(builder, part, range(size)))
    return _picked(builder, whole, range(count))


def _joined(builder: Any, value: Any, kind: Lanes) -> Any:
    """Lanes as one vector with no padding."""
    return _end_to_end(builder, cgutils.unpack_tuple(builder, value), kind.count)


def _parted(builder: Any, vector: Any, kind: Lanes) -> Any:
    places = (range(part * kind.width, (part + 1) * kind.width) for part in range(kind.parts))
    return cgutils.pack_array(builder, [_picked(builder, vector, each) for each in places])


def _load(context: Any, builder: Any, kind: Any, array: Any, index: Any, result: Lanes) -> Any:
    place = _address(context, builder, kind, array, index, ir.VectorType(FLOAT, result.count))
    return _parted(builder, builder.load(place, align=4), result)


@infer_global(operator.setitem)
class _AssignTyping(AbstractTemplate):
    def generic(self, kinds: Any, _: Any) -> Any:
        array, index, value = kinds
        if isinstance(value, Lanes) and isinstance(index, types.SliceType):
            fits = array.ndim == 1 and array.layout == "C" and array.dtype == types.float32
            return signature(types.none, *kinds) if fits else None
        return None


@lower_builtin(operator.setitem, types.Array, types.SliceType, Lanes)
def _assign(context: Any, builder: Any, call: Any, values: Any) -> Any:
    (kind, slice_kind, vector), (array, part, value) = call.args, values
    length = builder.extract_value(context.make_array(kind)(context, builder, array).shape, 0)
    part = context.make_helper(builder, slice_kind, part)
    wrong = builder.icmp_signed("!=", length, length.type(vector.count))
    wrong = builder.or_(wrong, builder.icmp_signed("!=", part.start, length.type(0)))
    wrong = builder.or_(wrong, builder.icmp_signed("<", part.stop, length))
    with cgutils.if_unlikely(builder, wrong):
        context.call_conv.return_user_exc(builder, ValueError, ("lanes must fill a whole field",))
    value = _joined(builder, value, vector)
    if vector.truth:
        # Through integers, or LLVM converts each lane from a narrow type.
        ones = ir.VectorType(INT32, vector.count)([_ONE_AS_BITS] * vector.count)
        value = builder.and_(builder.sext(value, ones.type), ones)
    builder.store(value, _address(context, builder, kind, array, INT32(0), value.type), align=4)
    return context.get_dummy_value()


@intrinsic
def lanes(_: Any, field: Any) -> Any:
    if not (isinstance(field, types.NestedArray) and field.ndim == 1):
        return None
    result = Lanes(field.shape[0])

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        stored = context.get_data_type(field.dtype)
        vector = ir.VectorType(FLOAT, result.count)(ir.Undefined)
        if field.dtype == types.float32:
            return _load(context, builder, field, values[0], INT32(0), result)
        for lane in map(INT32, range(result.count)):
            place = _address(context, builder, field, values[0], lane, stored)
            value = context.unpack_value(builder, field.dtype, place)
            value = context.cast(builder, value, field.dtype, types.float32)
            vector = builder.insert_element(vector, value, lane)
        return _parted(builder, vector, result)

    return result(field), emit


@intrinsic
def where(typing: Any, condition: Any, if_true: Any, if_false: Any) -> Any:
    if isinstance(condition, Lanes):
        result = _common(Lanes(condition.count), if_true, if_false) if condition.truth else None
    else:
        condition = types.boolean
        result = _common(if_true, if_false) or typing.unify_types(if_true, if_false)

    def emit(context: Any, builder: Any, call: Any, values: Any) -> Any:
        options = _operands(context, builder, values[1:], call.args[1:], result)
        return _in_parts(builder, builder.select, values[0], *options)

    return result and (signature(result, condition, if_true, if_false), emit)


def _elementwise(name: str, *kinds: Any) -> Any:
    # As in NumPy, only a 64-bit float widens the result.
    wide = types.float64 in kinds or types.float32 not in kinds
    result = _common(*kinds) or (types.float64 if wide else types.float32)

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        operands = _operands(context, builder, values, kinds, result)
        return _in_parts(builder, partial(_call, builder, name), *operands)

    return signature(result, *kinds), emit


minimum = intrinsic(lambda _, first, second: _elementwise("minimum", first, second))
maximum = intrinsic(lambda _, first, second: _elementwise("maximum", first, second))
sqrt = intrinsic(lambda _, value: _elementwise("sqrt", value))
fma = intrinsic(lambda _, first, second, added: _elementwise("fma", first, second, added))
ceil = intrinsic(lambda _, value: _elementwise("ceil", value))


def _reduction(name: str, result: Any, vector: Any, truth: bool) -> Any:
    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        used = _joined(builder, values[0], vector)
        return _call(builder, name, used, result=context.get_value_type(result))

    return _common(vector, truth=truth) and (result(vector), emit)


any_of = intrinsic(lambda _, lanes: _reduction("vector.reduce.or", types.boolean, lanes, True))
least = intrinsic(lambda _, lanes: _reduction("vector.reduce.fmin", types.float32, lanes, False))


@intrinsic
def total_of(_: Any, kind: Any) -> Any:
    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        vector = _joined(builder, values[0], kind)
        while half := vector.type.count // 2:
            halves = (_picked(builder, vector, range(at, at + half)) for at in (0, half))
            vector = builder.fadd(*halves)
        return builder.extract_element(vector, INT32(0))

    return _common(kind) and (types.float32(kind), emit)


@intrinsic
def first(_: Any, conditions: Any) -> Any:
    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        count = conditions.count
        indices = ir.VectorType(INT32, count)
        used = _joined(builder, values[0], conditions)
        found = builder.select(used, indices(list(range(count))), indices([count] * count))
        lowest = _call(builder, "vector.reduce.umin", found, result=INT32)
        return builder.urem(lowest, INT32(count))

    return _common(conditions, truth=True) and (types.uint32(conditions), emit)


@intrinsic(prefer_literal=True)
def load(_: Any, array: Any, index: Any, count: Any) -> Any:
    if not isinstance(count, types.IntegerLiteral):
        return None
    if count.literal_value == 1:
        return types.float32(array, types.intp, count), _read

    def emit(context: Any, builder: Any, call: Any, values: Any) -> Any:
        return _load(context, builder, array, values[0], values[1], call.return_type)

    return Lanes(count.literal_value)(array, types.intp, count), emit


@intrinsic(prefer_literal=True)
def gather(_: Any, array: Any, index: Any, stride: Any, runs: Any, length: Any, count: Any) -> Any:
    sizes = runs, length, count
    if not all(isinstance(each, types.IntegerLiteral) for each in sizes):
        return None
    runs, length, count = (each.literal_value for each in sizes)
    if count == 1:
        return types.float32(array, types.intp, types.intp, *sizes), _read

    def emit(context: Any, builder: Any, call: Any, values: Any) -> Any:
        (start, step), run, vectors = values[1:3], ir.VectorType(FLOAT, length), []
        for each in range(runs):
            at = builder.add(start, builder.mul(step, step.type(each)))
            place = _address(context, builder, array, values[0], at, run)
            vectors.append(builder.load(place, align=4))
        vectors += [run(None)] * (-(-count // length) - runs)
        return _parted(builder, _end_to_end(builder, vectors, count), call.return_type)

    return Lanes(count)(array, types.intp, types.intp, *sizes), emit


@intrinsic
def prefetch(_: Any, array: Any, index: Any) -> Any:
    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        place = _address(context, builder, array, values[0], values[1], FLOAT)
        # For reading, into the nearest cache, as data.
        operands = place, INT32(0), INT32(3), INT32(1)
        shape = ir.FunctionType(ir.VoidType(), [each.type for each in operands])
        function = cgutils.get_or_insert_function(builder.module, shape, "llvm.prefetch.p0")
        builder.call(function, operands)
        return context.get_dummy_value()

    return types.none(array, types.intp), emit


@intrinsic
def magnitude_bits(_: Any, kind: Any) -> Any:
    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        if not isinstance(kind, Lanes):
            return builder.bitcast(_call(builder, "fabs", values[0]), INT32)
        sizes = _call(builder, "fabs", _joined(builder, values[0], kind))
        bits = builder.bitcast(sizes, ir.VectorType(INT32, kind.count))
        return _call(builder, "vector.reduce.umax", bits, result=INT32)

    return types.int32(kind), emit


@intrinsic
def store(_: Any, array: Any, index: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        used = _joined(builder, values[2], value) if isinstance(value, Lanes) else values[2]
        place = _address(context, builder, array, values[0], values[1], used.type)
        builder.store(used, place, align=4)
        return context.get_dummy_value()

    return types.none(array, types.intp, value), emit


def _read(context: Any, builder: Any, call: Any, values: Any) -> Any:
    kind = context.get_value_type(call.return_type)
    return builder.load(_address(context, builder, call.args[0], values[0], values[1], kind))


integer_at = intrinsic(lambda _, array, index: (types.int32(array, types.intp), _read))
float_at = intrinsic(lambda _, array, index: (types.float32(array, types.intp), _read))


def record_at(kind: Any) -> Any:
    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return builder.inttoptr(values[0], context.get_value_type(kind))

    return intrinsic(lambda _, address: (kind(types.int64), emit))


@intrinsic
def own_address(_: Any) -> Any:
    def emit(context: Any, builder: Any, *_: Any) -> Any:
        return builder.ptrtoint(builder.function, ir.IntType(64))

    return types.int64(), emit


@intrinsic
def jump(_: Any, address: Any) -> Any:
    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        # How Numba passes results and exceptions need not be known, since both ends do it alike.
        own = builder.function
        assert all(each.type.is_pointer or each.type.width == 64 for each in own.args)
        builder.ret(builder.call(builder.inttoptr(values[0], own.type), own.args))
        builder.position_at_end(builder.append_basic_block("never"))
        return context.get_dummy_value()

    return types.none(types.int64), emit


@intrinsic
def disjoint_arguments(_: Any) -> Any:
    def emit(context: Any, builder: Any, *_: Any) -> Any:
        for each in builder.function.args:
            if each.type.is_pointer:
                each.add_attribute("noalias")
        return context.get_dummy_value()

    return types.none(), emit
