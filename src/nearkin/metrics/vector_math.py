"""Logarithm and power on lanes. LLVM would call the C library once for each lane."""

import math

import numpy as np

from nearkin.jit.decorators import inline
from nearkin.jit.simd import Vector, convert, maximum, minimum, reinterpret, rint, where

LN2 = math.log(2)
ROOT_HALF_BITS = int(np.float64(math.sqrt(0.5)).view(np.int64))
# Series coefficients, highest first, long enough for float64 on the ranges used below.
ATANH = tuple(2 / (2 * n + 1) for n in range(10, -1, -1))
EXP = tuple(1 / math.factorial(n) for n in range(13, -1, -1))


@inline
def polynomial(coefficients: tuple, x: Vector) -> Vector:
    value = coefficients[0] * x + coefficients[1]
    for degree in range(2, len(coefficients)):
        value = value * x + coefficients[degree]
    return value


@inline
def log2(x: Vector) -> Vector:
    """For x > 0."""
    subnormal = x < 1e-300
    pattern = reinterpret(where(subnormal, x * 2.0**100, x), np.int64)
    exponent = (pattern - ROOT_HALF_BITS) >> 52
    mantissa = reinterpret(pattern - (exponent << 52), np.float64)  # between √½ and √2
    ratio = (mantissa - 1.0) / (mantissa + 1.0)
    whole = convert(convert(exponent, np.int32), np.float64) - where(subnormal, 100.0, 0.0)
    return whole + ratio * polynomial(ATANH, ratio * ratio) * (1 / LN2)


@inline
def power(x: Vector, p: float) -> Vector:
    """For x ≥ 0 and p > 0. Overflow gives infinity and underflow 0."""
    if p <= 16 and p == int(p):
        value = x
        for _ in range(1, int(p)):
            value = value * x
        return value
    exponent = minimum(maximum(p * log2(x), -1023.0), 1024.0)
    whole = rint(exponent)
    two_to_whole = reinterpret((convert(convert(whole, np.int32), np.int64) + 1023) << 52, np.float64)
    return where(x > 0.0, two_to_whole * polynomial(EXP, (exponent - whole) * LN2), 0.0)
