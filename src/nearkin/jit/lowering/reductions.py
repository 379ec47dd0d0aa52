"""Combining the lanes of a vector, and keeping one running sum or several."""

from collections.abc import Callable

from llvmlite import ir
from numba import types

from nearkin.jit.lowering.elementwise import Combine, arithmetic, larger, smaller
from nearkin.jit.lowering.emitter import Emitter, Lowering, VectorType


def _halve_to(code: Emitter, vector: VectorType, value: ir.Value, width: int, combine: Combine) -> ir.Value:
    """Combine the low half of the lanes with the high half, until `width` lanes are left."""
    while (n_lanes := value.type.count) > width:
        low = code.select_lanes(value, range(n_lanes // 2))
        high = code.select_lanes(value, range(n_lanes // 2, n_lanes))
        value = combine(code, vector, low, high)
    return value


def _reduce(vector: VectorType, combine: Combine) -> Lowering:
    return Lowering(vector.dtype, lambda code, value: code.lane(_halve_to(code, vector, value, 1, combine), 0))


def reduce_add(vector: VectorType) -> Lowering:
    return _reduce(vector, arithmetic("add"))


def reduce_max(vector: VectorType) -> Lowering:
    return _reduce(vector, larger)


def reduce_min(vector: VectorType) -> Lowering:
    return _reduce(vector, smaller)


def reduce_min_to(vector: VectorType, width: types.IntegerLiteral) -> Lowering:
    result = VectorType(vector.dtype, width.literal_value)
    return Lowering(result, lambda code, value, _: _halve_to(code, vector, value, result.width, smaller))


def _for_each_sum(sums: VectorType | types.UniTuple, lower: Callable[[VectorType], Lowering]) -> Lowering:
    """Extend a lowering for vectors to tuples of vectors, which it then handles member by member."""
    if isinstance(sums, VectorType):
        return lower(sums)
    member = lower(sums.dtype)
    result = types.UniTuple(member.result_type, sums.count)

    def emit(code: Emitter, *tuples: ir.Value) -> ir.Value:
        unpacked = [code.members(value) for value in tuples]
        results = [member.emit(code, *operands) for operands in zip(*unpacked, strict=True)]
        return code.context.make_tuple(code.builder, result, results)

    return Lowering(result, emit)


def add_vectors(left: VectorType | types.UniTuple, right: VectorType | types.UniTuple) -> Lowering:
    def emit(code: Emitter, left_value: ir.Value, right_value: ir.Value) -> ir.Value:
        return code.builder.fadd(left_value, right_value)

    return _for_each_sum(left, lambda vector: Lowering(vector, emit))


def zeros_like(sums: VectorType | types.UniTuple) -> Lowering:
    def emit(code: Emitter, value: ir.Value) -> ir.Value:
        return ir.Constant(value.type, [-0.0] * value.type.count)

    return _for_each_sum(sums, lambda vector: Lowering(vector, emit))


def reduce_add_ordered(sums: VectorType | types.UniTuple) -> Lowering:
    def emit(code: Emitter, value: ir.Value) -> ir.Value:
        total = code.lane(value, 0)
        for lane in range(1, value.type.count):
            total = code.builder.fadd(total, code.lane(value, lane))
        return total

    return _for_each_sum(sums, lambda vector: Lowering(vector.dtype, emit))
