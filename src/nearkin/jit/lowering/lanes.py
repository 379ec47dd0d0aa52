"""Making vectors, and moving values between their lanes."""

from llvmlite import ir
from numba import types

from nearkin.jit.lowering.emitter import Emitter, Lowering, VectorType


def broadcast(number: types.Number, width: types.IntegerLiteral) -> Lowering:
    vector = VectorType(types.unliteral(number), width.literal_value)
    return Lowering(vector, lambda code, value, _: code.as_vector(value, number, vector))


def iota(width: types.IntegerLiteral) -> Lowering:
    vector = VectorType(types.int64, width.literal_value)
    return Lowering(vector, lambda code, _: ir.Constant(code.llvm_type(vector), list(range(vector.width))))


def prefix_mask(count: types.Integer, width: types.IntegerLiteral) -> Lowering:
    mask = VectorType(types.boolean, width.literal_value)
    return Lowering(mask, lambda code, value, _: code.prefix_mask(value, count, mask.width))


def first_lane(vector: VectorType) -> Lowering:
    return Lowering(vector.dtype, lambda code, value: code.lane(value, 0))


def last_lane(vector: VectorType) -> Lowering:
    return Lowering(vector.dtype, lambda code, value: code.lane(value, vector.width - 1))


def shift_in(before: VectorType, vector: VectorType) -> Lowering:
    lanes = range(vector.width - 1, 2 * vector.width - 1)
    return Lowering(vector, lambda code, left, right: code.shuffle(left, right, lanes))


def transpose(square: types.UniTuple) -> Lowering:
    """Interleaving the first half of the rows with the second, log2(size) times over, transposes them."""
    size = square.count
    half = size // 2
    interleaved = [lane + offset for lane in range(size) for offset in (0, size)]  # left 0, right 0, left 1, ...

    def emit(code: Emitter, value: ir.Value) -> ir.Value:
        rows = code.members(value)
        for _ in range(half.bit_length()):
            pairs = zip(rows[:half], rows[half:], strict=True)
            rows = []
            for left, right in pairs:
                rows.append(code.shuffle(left, right, interleaved[:size]))
                rows.append(code.shuffle(left, right, interleaved[size:]))
        return code.context.make_tuple(code.builder, square, rows)

    return Lowering(square, emit)
