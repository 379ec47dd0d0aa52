"""A SIMD vector type for kernels, and every operation on it, so that vector code reads like scalar code.

    total = broadcast(0.0, 8)
    for at in range(0, len(values), 8):
        total += absolute(load_partial(values, at, len(values) - at, 8))
    return reduce_add(total)

The bodies here define the operations, and run where a kernel runs as plain Python. `jit.lowering` compiles them.

- A `width` is a number of lanes, and must be a constant. Vectors are generic LLVM vectors: LLVM splits them into the
  registers of whatever processor it compiles for. Reductions need a width that is a power of two.
- A *mask* is a vector of booleans, such as a comparison gives.
- An `array` is C-contiguous, and `at` counts its items as if it were flat. The caller ensures that what is read or
  written lies within it, which is checked only under NUMBA_BOUNDSCHECK=1.
"""

import operator
from collections.abc import Callable
from typing import Any, TypeVar, cast, overload

import numpy as np

from nearkin.jit.lowering import bits, elementwise, lanes, memory, reductions
from nearkin.jit.lowering.emitter import implemented_by
from nearkin.jit.vector import Operand, Scalar, lanes_of
from nearkin.jit.vector import Vector as Vector

BIT_VALUES = np.left_shift(1, np.arange(64, dtype=np.int64))
FLOAT64 = np.dtype(np.float64)

# Running sums: a float vector, or a tuple of them for several sums that are kept side by side.
Sums = TypeVar("Sums", bound=Vector | tuple[Vector, ...])


# Making vectors


@implemented_by(lanes.broadcast)
def broadcast(number: Scalar, width: int) -> Vector:
    """`width` copies of a number, in its own type."""
    return Vector(np.array([number] * width))


@implemented_by(lanes.iota)
def iota(width: int) -> Vector:
    """0, 1, 2 and so on, as int64."""
    return Vector(np.arange(width, dtype=np.int64))


@implemented_by(lanes.prefix_mask)
def prefix_mask(count: int, width: int) -> Vector:
    """A mask that is true in the first `count` lanes. `count` may exceed `width`."""
    return Vector(np.arange(width) < count)


# Memory


def _items(array: np.ndarray, at: int, count: int) -> np.ndarray:
    start = int(at)
    if count and not 0 <= start <= array.size - count:
        raise IndexError(f"{count} items from {start} on are not within an array of {array.size}")
    return array.ravel()[start : start + count]


@implemented_by(memory.load)
def load(array: np.ndarray, at: int, width: int) -> Vector:
    """`array.flat[at : at + width]`, which need not be aligned."""
    return Vector(_items(array, at, width).copy())


@implemented_by(memory.load_partial)
def load_partial(array: np.ndarray, at: int, count: int, width: int) -> Vector:
    """Load up to `count` items, without touching the memory after them. The other lanes are 0."""
    values = np.zeros(width, array.dtype)
    count = min(max(count, 0), width)
    values[:count] = _items(array, at, count)
    return Vector(values)


@implemented_by(memory.store)
def store(array: np.ndarray, at: int, vector: Vector) -> None:
    """Write the lanes to `array.flat[at : at + width]`, converted to the array's type."""
    _items(array, at, len(vector.lanes))[:] = vector.lanes


@implemented_by(memory.prefetch)
def prefetch(array: np.ndarray, at: int) -> None:
    """Start to fetch the cache line of `array.flat[at]`. It is only a hint, so `at` may be out of bounds."""


# Lane by lane


@implemented_by(elementwise.maximum)
def maximum(left: Operand, right: Operand) -> Vector:
    """The larger in each lane, or `right` where either is NaN. One of the two may be a plain number."""
    return where(cast(Vector, left > right), left, right)


@implemented_by(elementwise.minimum)
def minimum(left: Operand, right: Operand) -> Vector:
    """The smaller in each lane, or `right` where either is NaN. One of the two may be a plain number."""
    return where(cast(Vector, left < right), left, right)


@overload
def where(mask: Vector, if_true: Operand, if_false: Operand) -> Vector: ...
@overload
def where(mask: bool, if_true: float, if_false: float) -> float: ...
@overload
def where(mask: bool, if_true: Vector, if_false: Operand) -> Vector: ...
@overload
def where(mask: bool, if_true: Scalar, if_false: Vector) -> Vector: ...
@implemented_by(elementwise.where)
def where(mask: Vector | bool, if_true: Operand, if_false: Operand) -> Vector | float:
    """Choose in each lane, as `np.where` does. Two plain numbers give float64 lanes.

    With no vector among the three, both numbers must be float64, and so is the result. One formula can thus serve
    both a vector and a single value.
    """
    vector = if_true if isinstance(if_true, Vector) else if_false
    if not isinstance(mask, Vector) and not isinstance(vector, Vector):
        return if_true if mask else if_false  # type: ignore[return-value]
    dtype = vector.lanes.dtype if isinstance(vector, Vector) else FLOAT64
    chooses = mask.lanes if isinstance(mask, Vector) else mask
    return Vector(np.where(chooses, lanes_of(if_true, dtype), lanes_of(if_false, dtype)).astype(dtype, copy=False))


@implemented_by(elementwise.absolute)
def absolute(vector: Vector) -> Vector:
    """The absolute value of each float."""
    return Vector(np.abs(vector.lanes))


@implemented_by(elementwise.sqrt)
def sqrt(vector: Vector) -> Vector:
    """The square root of each float."""
    return Vector(np.sqrt(vector.lanes))


@implemented_by(elementwise.rint)
def rint(vector: Vector) -> Vector:
    """Each float rounded to a whole number, halves to even, and still a float."""
    return Vector(np.rint(vector.lanes))


# Changing type


@implemented_by(elementwise.convert)
def convert(vector: Vector, dtype: type[np.number]) -> Vector:
    """The same numbers as another type, like `astype`. Integers are taken to be signed, and floats must fit."""
    return Vector(vector.lanes.astype(dtype))


@implemented_by(elementwise.to_float64)
def to_float64(vector: Vector) -> Vector:
    """Floats as float64. Integers, which in a row are packed bits, stay as they are."""
    return convert(vector, np.float64) if vector.lanes.dtype == np.float32 else vector


@implemented_by(elementwise.reinterpret)
def reinterpret(vector: Vector, dtype: type[np.number]) -> Vector:
    """The same bits as another type, in as many lanes as they fill, like `ndarray.view`."""
    return Vector(vector.lanes.view(dtype))


# Moving lanes


@implemented_by(lanes.first_lane)
def first_lane(vector: Vector) -> Any:
    """The number in lane 0: an int or a float, as the lanes are."""
    return vector.lanes[0]


@implemented_by(lanes.last_lane)
def last_lane(vector: Vector) -> Any:
    """The number in the highest lane: an int or a float, as the lanes are."""
    return vector.lanes[-1]


@implemented_by(lanes.shift_in)
def shift_in(before: Vector, vector: Vector) -> Vector:
    """Move each lane of `vector` up by one. Its last drops out, and the last lane of `before` becomes the first."""
    return Vector(np.concatenate([before.lanes[-1:], vector.lanes[:-1]]))


@implemented_by(lanes.transpose)
def transpose(square: tuple[Vector, ...]) -> tuple[Vector, ...]:
    """Swap the rows and columns of a tuple of as many vectors as each has lanes, which is a power of two."""
    return tuple(map(Vector, np.array([vector.lanes for vector in square]).T))


# Reductions


@implemented_by(reductions.reduce_add)
def reduce_add(vector: Vector) -> float:
    """The sum of the lanes, added by halves. That is quicker than `reduce_add_ordered`, and rounds differently."""
    values = vector.lanes
    while len(values) > 1:
        values = values[: len(values) // 2] + values[len(values) // 2 :]
    return values[0]


@implemented_by(reductions.reduce_max)
def reduce_max(vector: Vector) -> float:
    """The largest lane. None may be NaN."""
    return vector.lanes.max()


@implemented_by(reductions.reduce_min)
def reduce_min(vector: Vector) -> float:
    """The smallest lane. None may be NaN."""
    return vector.lanes.min()


@implemented_by(reductions.reduce_min_to)
def reduce_min_to(vector: Vector, width: int) -> Vector:
    """A narrower vector, whose lane i is the smallest of lanes i, i + width, i + 2 * width and so on."""
    return Vector(vector.lanes.reshape(-1, width).min(axis=0))


# Running sums


def _each_sum(function: Callable[..., object], *sums: Any) -> Any:
    return tuple(map(function, *sums)) if isinstance(sums[0], tuple) else function(*sums)


@implemented_by(reductions.zeros_like)
def zeros_like(sums: Sums) -> Sums:
    """Sums of nothing. They are -0, which compilers know adds nothing."""
    return _each_sum(lambda vector: Vector(np.full_like(vector.lanes, -0.0)), sums)


@implemented_by(reductions.add_vectors)
def add_vectors(left: Sums, right: Sums) -> Sums:
    """`left + right`, member by member if they are tuples."""
    return _each_sum(operator.add, left, right)


@overload
def reduce_add_ordered(sums: Vector) -> float: ...
@overload
def reduce_add_ordered(sums: tuple[Vector, ...]) -> tuple[float, ...]: ...
@implemented_by(reductions.reduce_add_ordered)
def reduce_add_ordered(sums: Vector | tuple[Vector, ...]) -> float | tuple[float, ...]:
    """Add up the lanes of each vector from first to last, so that the order is that of a plain loop."""
    return _each_sum(lambda vector: vector.lanes.cumsum()[-1], sums)


# Bits


@implemented_by(bits.movemask)
def movemask(mask: Vector) -> int:
    """A mask of up to 64 lanes as an integer, whose bit i is lane i."""
    return BIT_VALUES[: len(mask.lanes)] @ mask.lanes


@implemented_by(bits.trailing_zeros)
def trailing_zeros(word: int) -> int:
    """The position of the lowest bit that is set. The caller ensures that `word` is not 0."""
    return bit_length(int(word) & -int(word)) - 1


@implemented_by(bits.bit_length)
def bit_length(word: int) -> int:
    """As `int.bit_length`, for a word that is not negative."""
    return int(word).bit_length()


@implemented_by(bits.bit_count)
def bit_count(word: int) -> int:
    """The number of bits that are set."""
    return (int(word) % (1 << 64)).bit_count()
