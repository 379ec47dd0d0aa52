"""Masks as integers, and counting the bits of integers."""

from llvmlite import ir
from numba import types

from nearkin.jit.lowering.emitter import I1, I64, Emitter, Lowering, VectorType

# Whether LLVM may give any result when it counts the zeros of 0, which saves it a test.
UNDEFINED_FOR_ZERO = I1(1)
DEFINED_FOR_ZERO = I1(0)


def movemask(mask: VectorType) -> Lowering:
    def emit(code: Emitter, value: ir.Value) -> ir.Value:
        return code.builder.zext(code.builder.bitcast(value, ir.IntType(mask.width)), I64)

    return Lowering(types.int64, emit)


def trailing_zeros(word: types.Integer) -> Lowering:
    return Lowering(word, lambda code, value: code.builder.cttz(value, UNDEFINED_FOR_ZERO))


def bit_length(word: types.Integer) -> Lowering:
    def emit(code: Emitter, value: ir.Value) -> ir.Value:
        leading_zeros = code.builder.ctlz(value, DEFINED_FOR_ZERO)
        return code.builder.sub(value.type(word.bitwidth), leading_zeros)

    return Lowering(word, emit)


def bit_count(word: types.Integer) -> Lowering:
    return Lowering(word, lambda code, value: code.builder.ctpop(value))
