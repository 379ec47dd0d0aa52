"""What the target processor offers, and its multiply-add instructions."""

import ctypes
import math
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import codegen, config

from nearkin.jit.simd import call, operation, shuffle, suffix

_listed = codegen.get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES
FEATURES = frozenset(feature[1:] for feature in _listed.split(",") if feature.startswith("+"))

REGISTER_BITS = 512 if "avx512bw" in FEATURES else 256 if "avx2" in FEATURES else 128
REGISTERS = 32 if FEATURES & {"avx512bw", "neon"} else 16
HAS_INT8_DOT = ("avx512vnni" if REGISTER_BITS == 512 else "avxvnni") in FEATURES
HAS_INT16_DOT = "avx2" in FEATURES


def aligned_empty(shape: tuple[int, ...], dtype: Any = np.float64) -> np.ndarray:
    """An empty array that starts on a cache line, so that vector loads and stores do not straddle two."""
    size = math.prod(shape)
    room = np.empty(size + 16, dtype)
    skip = -ctypes.addressof(ctypes.c_char.from_buffer(room.data)) % 64 // room.itemsize
    return room[skip : skip + size].reshape(shape)


def _by_register(builder: Any, emit: Any, *vectors: Any) -> Any:
    """Apply `emit` to one register of each vector at a time, and join the results."""
    count = vectors[0].type.count * 32 // REGISTER_BITS

    def part(vector: Any, number: int) -> Any:
        size = vector.type.count // count
        return shuffle(builder, vector, vector, range(number * size, (number + 1) * size))

    parts = [emit(*(part(vector, number) for vector in vectors)) for number in range(count)]
    while len(parts) > 1:
        pairs = zip(parts[::2], parts[1::2], strict=True)
        parts = [shuffle(builder, left, right, range(2 * left.type.count)) for left, right in pairs]
    return parts[0]


@operation
def add_products(_: Any, totals: Any, left: Any, right: Any) -> Any:
    """Add to each lane its products: one of floats, two of int16, or four of unsigned by signed bytes."""

    def emit(_: Any, builder: Any, *vectors: Any) -> Any:
        def fused(name: str) -> Any:
            instruction = f"llvm.x86.avx512.{name}.{REGISTER_BITS}"
            return _by_register(builder, lambda *parts: call(builder, instruction, parts[0].type, *parts), *vectors)

        def pairs(total: Any, a: Any, b: Any) -> Any:
            if HAS_INT16_DOT:
                name = "llvm.x86.avx512.pmaddw.d.512" if REGISTER_BITS == 512 else "llvm.x86.avx2.pmadd.wd"
                return builder.add(total, call(builder, name, total.type, a, b))
            wide = ir.VectorType(ir.IntType(32), a.type.count)
            products = builder.mul(builder.sext(a, wide), builder.sext(b, wide))
            even, odd = (shuffle(builder, products, products, range(at, wide.count, 2)) for at in (0, 1))
            return builder.add(total, builder.add(even, odd))

        total, a, b = vectors
        if left.is_float:
            return call(builder, f"llvm.fmuladd.{suffix(total.type)}", total.type, a, b, total)
        if left.dtype.bitwidth == 8:
            return fused("vpdpbusd")
        return fused("vpdpwssd") if HAS_INT8_DOT else _by_register(builder, pairs, *vectors)

    return totals, emit
