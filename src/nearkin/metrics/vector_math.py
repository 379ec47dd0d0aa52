"""Logarithms and powers of float64 vectors. LLVM's own would call the C library once for each lane."""

import math

import numpy as np

from nearkin.jit.decorators import inline
from nearkin.jit.simd import Vector, convert, maximum, minimum, reinterpret, rint, where

LN2 = math.log(2)
MANTISSA_BITS = 52
EXPONENT_BIAS = 1023
SQRT_HALF_BITS = int(np.float64(math.sqrt(0.5)).view(np.int64))
# A subnormal number has no exponent to read, so anything near that range is first multiplied by 2 ** BOOST_BITS.
NEARLY_SUBNORMAL = 1e-300
BOOST_BITS = 100.0
BOOST = 2.0**BOOST_BITS
MAX_MULTIPLIED_POWER = 16  # whole powers up to this are computed by multiplying

# Series coefficients, highest first, long enough for float64 on the ranges used below.
ATANH_SERIES = tuple(2 / (2 * n + 1) for n in range(10, -1, -1))  # 2·atanh(r) / r, in powers of r²
EXP_SERIES = tuple(1 / math.factorial(n) for n in range(13, -1, -1))


@inline
def polynomial(coefficients: tuple[float, ...], x: Vector) -> Vector:
    """The value of a polynomial, by Horner's rule, from two or more coefficients with the highest first."""
    value = coefficients[0] * x + coefficients[1]
    for i in range(2, len(coefficients)):
        value = value * x + coefficients[i]
    return value


@inline
def log2(x: Vector) -> Vector:
    """The base-2 logarithm. Lanes that are not above 0 give a meaningless number.

    With x = m·2ᵉ and m between √½ and √2, it is e + ln(m) / ln 2, and ln(m) = 2·atanh((m - 1) / (m + 1)).
    """
    boosted = x < NEARLY_SUBNORMAL
    bits = reinterpret(where(boosted, x * BOOST, x), np.int64)
    exponent = (bits - SQRT_HALF_BITS) >> MANTISSA_BITS
    mantissa = reinterpret(bits - (exponent << MANTISSA_BITS), np.float64)
    ratio = (mantissa - 1.0) / (mantissa + 1.0)
    # By way of int32, because AVX2 has no conversion between vectors of int64 and of floats.
    whole_part = convert(convert(exponent, np.int32), np.float64) - where(boosted, BOOST_BITS, 0.0)
    return whole_part + ratio * polynomial(ATANH_SERIES, ratio * ratio) * (1 / LN2)


@inline
def power(x: Vector, p: float) -> Vector:
    """xᵖ. The caller ensures that x ≥ 0 and p > 0. Overflow gives infinity and underflow 0."""
    if p <= MAX_MULTIPLIED_POWER and p == int(p):
        value = x
        for _ in range(1, int(p)):
            value = value * x
        return value
    # 2 to the whole part is built from its bits, which at these two limits are those of 0 and of infinity.
    exponent = minimum(maximum(p * log2(x), -1023.0), 1024.0)
    whole_part = rint(exponent)
    biased = convert(convert(whole_part, np.int32), np.int64) + EXPONENT_BIAS
    power_of_two = reinterpret(biased << MANTISSA_BITS, np.float64)
    return where(x > 0.0, power_of_two * polynomial(EXP_SERIES, (exponent - whole_part) * LN2), 0.0)
