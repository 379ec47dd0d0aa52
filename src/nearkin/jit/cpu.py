"""The processor that kernels are compiled for: its registers, its cache lines and its dot-product instructions."""

import ctypes
import math
import platform
from collections.abc import Callable

import numpy as np
from llvmlite import binding, ir
from numpy.typing import DTypeLike

from nearkin.jit.lowering.emitter import I32, Emitter, Lowering, VectorType, implemented_by, type_suffix
from nearkin.jit.numba_internals import target_cpu_features
from nearkin.jit.simd import Vector

FEATURES = target_cpu_features()

if "avx512bw" in FEATURES:
    REGISTER_BITS = 512
elif "avx2" in FEATURES:
    REGISTER_BITS = 256
else:
    REGISTER_BITS = 128
IS_ARM = platform.machine().lower() in ("aarch64", "arm64")
N_REGISTERS = 32 if IS_ARM or "avx512bw" in FEATURES else 16  # the number of vector registers


def _has_arm_dot_products() -> bool:
    """LLVM lists no features on some Arm systems, so ask NumPy, which asks the operating system."""
    extensions = np.show_config(mode="dicts")["SIMD Extensions"]
    return "ASIMDDP" in [*extensions.get("baseline", ()), *extensions.get("found", ())]


HAS_INT8_DOT = ("avx512vnni" if REGISTER_BITS == 512 else "avxvnni") in FEATURES  # unsigned by signed, into int32
HAS_SIGNED_INT8_DOT = IS_ARM and _has_arm_dot_products()  # signed by signed, into int32
HAS_INT16_DOT = "avx2" in FEATURES  # and with it, unsigned by signed bytes into int16
CACHE_LINE_BYTES = 64
SPARE_ITEMS = 16  # a cache line of the smallest items that `aligned_empty` takes


def aligned_empty(shape: tuple[int, ...], dtype: DTypeLike = np.float64) -> np.ndarray:
    """An empty array that starts on a cache line, so that vector loads and stores do not straddle two.

    Its items must have four bytes or more.
    """
    size = math.prod(shape)
    padded = np.empty(size + SPARE_ITEMS, dtype)
    address = ctypes.addressof(ctypes.c_char.from_buffer(padded.data))
    start = -address % CACHE_LINE_BYTES // padded.itemsize
    return padded[start : start + size].reshape(shape)


def _by_register(emit: Callable[..., ir.Value]) -> Callable[..., ir.Value]:
    """Extend `emit`, which takes single registers, to wider vectors: split them, and concatenate the results."""

    def emit_all(code: Emitter, totals: ir.Value, left: ir.Value, right: ir.Value) -> ir.Value:
        n_registers = totals.type.count * totals.type.element.width // REGISTER_BITS

        def register(vector: ir.Value, index: int) -> ir.Value:
            n_lanes = vector.type.count // n_registers
            return code.select_lanes(vector, range(index * n_lanes, (index + 1) * n_lanes))

        parts = [emit(code, register(totals, i), register(left, i), register(right, i)) for i in range(n_registers)]
        while len(parts) > 1:
            pairs = zip(parts[::2], parts[1::2], strict=True)
            parts = [code.shuffle(low, high, range(2 * low.type.count)) for low, high in pairs]
        return parts[0]

    return emit_all


def _float_products(code: Emitter, totals: ir.Value, left: ir.Value, right: ir.Value) -> ir.Value:
    return code.call(f"llvm.fmuladd.{type_suffix(totals.type)}", totals.type, left, right, totals)


def _call_vnni(code: Emitter, instruction: str, totals: ir.Value, left: ir.Value, right: ir.Value) -> ir.Value:
    """LLVM 20 takes the operands only as int32 lanes. Later versions convert such a call as they read it."""
    operands = (code.builder.bitcast(operand, totals.type) for operand in (left, right))
    return code.call(f"llvm.x86.avx512.{instruction}.{REGISTER_BITS}", totals.type, totals, *operands)


def _int8_products_vnni(code: Emitter, totals: ir.Value, left: ir.Value, right: ir.Value) -> ir.Value:
    return _call_vnni(code, "vpdpbusd", totals, left, right)


def _int8_products_avx(code: Emitter, totals: ir.Value, left: ir.Value, right: ir.Value) -> ir.Value:
    name = "llvm.x86.avx512.pmaddubs.w.512" if REGISTER_BITS == 512 else "llvm.x86.avx2.pmadd.ub.sw"
    return code.builder.add(totals, code.call(name, totals.type, left, right))


def _int8_products_arm(code: Emitter, totals: ir.Value, left: ir.Value, right: ir.Value) -> ir.Value:
    """As assembly, because LLVM aborts on the intrinsic unless it knows that the processor has it."""
    binding.initialize_native_asmparser()
    signature = ir.FunctionType(totals.type, [totals.type, left.type, right.type])
    instruction = ".arch_extension dotprod\nsdot $0.4s, $2.16b, $3.16b"
    return code.builder.asm(signature, instruction, "=w,0,w,w", [totals, left, right], side_effect=False)


def _int16_products_vnni(code: Emitter, totals: ir.Value, left: ir.Value, right: ir.Value) -> ir.Value:
    return _call_vnni(code, "vpdpwssd", totals, left, right)


def _int16_products_avx(code: Emitter, totals: ir.Value, left: ir.Value, right: ir.Value) -> ir.Value:
    name = "llvm.x86.avx512.pmaddw.d.512" if REGISTER_BITS == 512 else "llvm.x86.avx2.pmadd.wd"
    return code.builder.add(totals, code.call(name, totals.type, left, right))


def _int16_products_portable(code: Emitter, totals: ir.Value, left: ir.Value, right: ir.Value) -> ir.Value:
    builder = code.builder
    wide = ir.VectorType(I32, left.type.count)
    products = builder.mul(builder.sext(left, wide), builder.sext(right, wide))
    even = code.select_lanes(products, range(0, wide.count, 2))
    odd = code.select_lanes(products, range(1, wide.count, 2))
    return builder.add(totals, builder.add(even, odd))


def _lower_add_products(totals: VectorType, left: VectorType, right: VectorType) -> Lowering:
    """Choose the best instruction that the processor has for these operands."""
    if left.is_float:
        return Lowering(totals, _float_products)
    if totals.dtype.bitwidth == 16:
        emit = _int8_products_avx
    elif left.dtype.bitwidth == 8:
        emit = _int8_products_arm if left.dtype.signed else _int8_products_vnni
    elif HAS_INT8_DOT:
        emit = _int16_products_vnni
    elif HAS_INT16_DOT:
        emit = _int16_products_avx
    else:
        emit = _int16_products_portable
    return Lowering(totals, _by_register(emit))


@implemented_by(_lower_add_products)
def add_products(totals: Vector, left: Vector, right: Vector) -> Vector:
    """Add to each lane of `totals` the dot product of the lanes of `left` and `right` that lie in the same bits.

    totals  left   right
    float   float  float  one product, which only some processors fuse with the sum, so its last bit can differ
    int32   int16  int16  two products
    int32   uint8  int8   four products; the caller ensures HAS_INT8_DOT
    int32   int8   int8   four products; the caller ensures HAS_SIGNED_INT8_DOT
    int16   uint8  int8   two products, whose sum must fit int16; the totals wrap round. It needs HAS_INT16_DOT

    Integer vectors must fill 1, 2, 4 or more registers exactly.
    """
    products = left.lanes.astype(totals.lanes.dtype) * right.lanes
    return totals + Vector(products.reshape(len(totals.lanes), -1).sum(axis=1, dtype=products.dtype))
