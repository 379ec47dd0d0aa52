"""Moving some lanes of a register to its front, by the best instruction that the processor has."""

import numpy as np
from llvmlite import ir
from numba import types

from nearkin.jit.cpu import REGISTER_BITS
from nearkin.jit.lowering.emitter import I1, I32, Emitter, Lowering, VectorType, implemented_by
from nearkin.jit.simd import Vector

REGISTER_LANES = REGISTER_BITS // 32
WORDS = ir.VectorType(I32, REGISTER_LANES)
TABLE_NAME = "nearkin_set_bits"


def _set_bits(code: Emitter, bits: ir.Value) -> ir.Value:
    """The positions of the set bits, from a table with a vector of bytes for each pattern."""
    builder, entry = code.builder, ir.VectorType(ir.IntType(8), REGISTER_LANES)
    if TABLE_NAME not in builder.module.globals:
        lanes = range(REGISTER_LANES)
        entries = [entry(sorted(lanes, key=lambda lane: not pattern >> lane & 1)) for pattern in range(1 << len(lanes))]
        table = ir.GlobalVariable(builder.module, ir.ArrayType(entry, len(entries)), TABLE_NAME)
        table.initializer, table.global_constant, table.linkage = table.value_type(entries), True, "internal"
    address = builder.gep(builder.module.globals[TABLE_NAME], [I32(0), builder.zext(bits, I32)])
    return builder.zext(builder.load(address, typ=entry), WORDS)


def _compress_words(code: Emitter, bits: ir.Value, words: ir.Value) -> ir.Value:
    builder = code.builder
    if REGISTER_BITS == 512:
        mask = builder.bitcast(bits, ir.VectorType(I1, REGISTER_LANES))
        return code.call("llvm.x86.avx512.mask.compress.v16i32", WORDS, words, words, mask)
    sources = _set_bits(code, bits)
    if REGISTER_BITS == 256:
        return code.call("llvm.x86.avx2.permd", WORDS, words, sources)
    result = words
    for lane in range(REGISTER_LANES):
        result = builder.insert_element(result, builder.extract_element(words, code.lane(sources, lane)), I32(lane))
    return result


def _lower_compress(bits: types.Integer, vector: VectorType) -> Lowering | None:
    def emit(code: Emitter, bits_value: ir.Value, value: ir.Value) -> ir.Value:
        builder = code.builder
        lowest_bits = builder.trunc(bits_value, ir.IntType(REGISTER_LANES))
        return builder.bitcast(_compress_words(code, lowest_bits, builder.bitcast(value, WORDS)), value.type)

    return Lowering(vector, emit) if (vector.width, vector.dtype.bitwidth) == (REGISTER_LANES, 32) else None


@implemented_by(_lower_compress)
def compress(bits: int, vector: Vector) -> Vector:
    """The lanes whose bits are set, in order, and after them anything. It takes REGISTER_LANES lanes of 32 bits.

    Higher bits are ignored.
    """
    is_kept = [bits >> lane & 1 for lane in range(REGISTER_LANES)]
    return Vector(vector.lanes[np.argsort(np.logical_not(is_kept), kind="stable")])
