"""A SIMD vector type for kernels, and every operation on it, so that vector code reads like scalar code.

    total = broadcast(0.0, 8)
    for at in range(0, len(values), 8):
        total += absolute(load_partial(values, at, len(values) - at, 8))
    return reduce_add(total)

All of this exists only in compiled code. This module declares the operations, and `jit.lowering` implements them.

- A `width` is a number of lanes, and must be a constant. Vectors are generic LLVM vectors: LLVM splits them into the
  registers of whatever processor it compiles for. Reductions need a width that is a power of two.
- A *mask* is a vector of booleans, such as a comparison gives.
- An `array` is C-contiguous, and `at` counts its items as if it were flat. The caller ensures that what is read or
  written lies within it, which is checked only under NUMBA_BOUNDSCHECK=1.
"""

# mypy: disable-error-code="empty-body"

from typing import Any, TypeAlias, TypeVar, overload

import numpy as np

from nearkin.jit.lowering import bits, elementwise, lanes, memory, reductions
from nearkin.jit.lowering.emitter import implemented_by

Scalar: TypeAlias = float | np.number
Operand: TypeAlias = "Vector | Scalar"


class Vector:
    """A fixed number of values of one NumPy type, each in its own *lane*. The class serves only for annotations.

    Operators work lane by lane, between vectors of one type and width, or between a vector and a plain number, which is
    converted to the type of the lanes. `/` is for floats; `&`, `|` and `^` for integers and masks; `>>` keeps the sign.
    """

    def __add__(self, other: Operand) -> "Vector": ...
    def __sub__(self, other: Operand) -> "Vector": ...
    def __mul__(self, other: Operand) -> "Vector": ...
    def __truediv__(self, other: Operand) -> "Vector": ...
    def __and__(self, other: Operand) -> "Vector": ...
    def __or__(self, other: Operand) -> "Vector": ...
    def __xor__(self, other: Operand) -> "Vector": ...
    def __lshift__(self, other: Operand) -> "Vector": ...
    def __rshift__(self, other: Operand) -> "Vector": ...

    def __radd__(self, other: float) -> "Vector": ...
    def __rsub__(self, other: float) -> "Vector": ...
    def __rmul__(self, other: float) -> "Vector": ...
    def __rtruediv__(self, other: float) -> "Vector": ...
    def __rand__(self, other: int) -> "Vector": ...
    def __ror__(self, other: int) -> "Vector": ...
    def __rxor__(self, other: int) -> "Vector": ...
    def __rlshift__(self, other: int) -> "Vector": ...
    def __rrshift__(self, other: int) -> "Vector": ...

    # Comparisons give masks, where `object` promises a bool from the last two.
    def __lt__(self, other: Operand) -> "Vector": ...
    def __le__(self, other: Operand) -> "Vector": ...
    def __gt__(self, other: Operand) -> "Vector": ...
    def __ge__(self, other: Operand) -> "Vector": ...
    def __eq__(self, other: Operand) -> "Vector": ...  # type: ignore[override]
    def __ne__(self, other: Operand) -> "Vector": ...  # type: ignore[override]


# Running sums: a float vector, or a tuple of them for several sums that are kept side by side.
Sums = TypeVar("Sums", bound=Vector | tuple[Vector, ...])


# Making vectors


@implemented_by(lanes.broadcast)
def broadcast(number: Scalar, width: int) -> Vector:
    """`width` copies of a number, in its own type."""


@implemented_by(lanes.iota)
def iota(width: int) -> Vector:
    """0, 1, 2 and so on, as int64."""


@implemented_by(lanes.prefix_mask)
def prefix_mask(count: int, width: int) -> Vector:
    """A mask that is true in the first `count` lanes. `count` may exceed `width`."""


# Memory


@implemented_by(memory.load)
def load(array: np.ndarray, at: int, width: int) -> Vector:
    """`array.flat[at : at + width]`, which need not be aligned."""


@implemented_by(memory.load_partial)
def load_partial(array: np.ndarray, at: int, count: int, width: int) -> Vector:
    """Load up to `count` items, without touching the memory after them. The other lanes are 0."""


@implemented_by(memory.store)
def store(array: np.ndarray, at: int, vector: Vector) -> None:
    """Write the lanes to `array.flat[at : at + width]`, converted to the array's type."""


@implemented_by(memory.prefetch)
def prefetch(array: np.ndarray, at: int) -> None:
    """Start to fetch the cache line of `array.flat[at]`. It is only a hint, so `at` may be out of bounds."""


# Lane by lane


@implemented_by(elementwise.maximum)
def maximum(left: Operand, right: Operand) -> Vector:
    """The larger in each lane, or `right` where either is NaN. One of the two may be a plain number."""


@implemented_by(elementwise.minimum)
def minimum(left: Operand, right: Operand) -> Vector:
    """The smaller in each lane, or `right` where either is NaN. One of the two may be a plain number."""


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


@implemented_by(elementwise.absolute)
def absolute(vector: Vector) -> Vector:
    """The absolute value of each float."""


@implemented_by(elementwise.sqrt)
def sqrt(vector: Vector) -> Vector:
    """The square root of each float."""


@implemented_by(elementwise.rint)
def rint(vector: Vector) -> Vector:
    """Each float rounded to a whole number, halves to even, and still a float."""


# Changing type


@implemented_by(elementwise.convert)
def convert(vector: Vector, dtype: type[np.number]) -> Vector:
    """The same numbers as another type, like `astype`. Integers are taken to be signed, and floats must fit."""


@implemented_by(elementwise.to_float64)
def to_float64(vector: Vector) -> Vector:
    """Floats as float64. Integers, which in a row are packed bits, stay as they are."""


@implemented_by(elementwise.reinterpret)
def reinterpret(vector: Vector, dtype: type[np.number]) -> Vector:
    """The same bits as another type, in as many lanes as they fill, like `ndarray.view`."""


# Moving lanes


@implemented_by(lanes.first_lane)
def first_lane(vector: Vector) -> Any:
    """The number in lane 0: an int or a float, as the lanes are."""


@implemented_by(lanes.last_lane)
def last_lane(vector: Vector) -> Any:
    """The number in the highest lane: an int or a float, as the lanes are."""


@implemented_by(lanes.shift_in)
def shift_in(before: Vector, vector: Vector) -> Vector:
    """Move each lane of `vector` up by one. Its last drops out, and the last lane of `before` becomes the first."""


@implemented_by(lanes.transpose)
def transpose(square: tuple[Vector, ...]) -> tuple[Vector, ...]:
    """Swap the rows and columns of a tuple of as many vectors as each has lanes, which is a power of two."""


# Reductions


@implemented_by(reductions.reduce_add)
def reduce_add(vector: Vector) -> float:
    """The sum of the lanes, added by halves. That is quicker than `reduce_add_ordered`, and rounds differently."""


@implemented_by(reductions.reduce_max)
def reduce_max(vector: Vector) -> float:
    """The largest lane. None may be NaN."""


@implemented_by(reductions.reduce_min)
def reduce_min(vector: Vector) -> float:
    """The smallest lane. None may be NaN."""


@implemented_by(reductions.reduce_min_to)
def reduce_min_to(vector: Vector, width: int) -> Vector:
    """A narrower vector, whose lane i is the smallest of lanes i, i + width, i + 2 * width and so on."""


# Running sums


@implemented_by(reductions.zeros_like)
def zeros_like(sums: Sums) -> Sums:
    """Sums of nothing. They are -0, which compilers know adds nothing."""


@implemented_by(reductions.add_vectors)
def add_vectors(left: Sums, right: Sums) -> Sums:
    """`left + right`, member by member if they are tuples."""


@overload
def reduce_add_ordered(sums: Vector) -> float: ...
@overload
def reduce_add_ordered(sums: tuple[Vector, ...]) -> tuple[float, ...]: ...
@implemented_by(reductions.reduce_add_ordered)
def reduce_add_ordered(sums: Vector | tuple[Vector, ...]) -> float | tuple[float, ...]:
    """Add up the lanes of each vector from first to last, so that the order is that of a plain loop."""


# Bits


@implemented_by(bits.movemask)
def movemask(mask: Vector) -> int:
    """A mask of up to 64 lanes as an integer, whose bit i is lane i."""


@implemented_by(bits.trailing_zeros)
def trailing_zeros(word: int) -> int:
    """The position of the lowest bit that is set. The caller ensures that `word` is not 0."""


@implemented_by(bits.bit_length)
def bit_length(word: int) -> int:
    """As `int.bit_length`, for a word that is not negative."""


@implemented_by(bits.bit_count)
def bit_count(word: int) -> int:
    """The number of bits that are set."""
