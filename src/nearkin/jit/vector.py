"""The vector type as plain Python runs it. In compiled code, `jit.lowering` stands in for all of this."""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

Scalar: TypeAlias = float | np.number
Operand: TypeAlias = "Vector | Scalar"


def lanes_of(operand: Operand, dtype: np.dtype) -> Any:
    """The lanes of a vector, or a plain number as this type."""
    if isinstance(operand, Vector):
        return operand.lanes
    return operand if dtype.itemsize == 8 and type(operand) is not np.uint64 else np.array(operand).astype(dtype)


def _operator(function: np.ufunc) -> Callable[["Vector", Operand], "Vector"]:
    return lambda vector, other: Vector(function(vector.lanes, lanes_of(other, vector.lanes.dtype)))


def _reflected(function: np.ufunc) -> Callable[["Vector", float], "Vector"]:
    return lambda vector, other: Vector(function(lanes_of(other, vector.lanes.dtype), vector.lanes))


class Vector:
    """A fixed number of values of one NumPy type, each in its own *lane*.

    Operators work lane by lane, between vectors of one type and width, or between a vector and a plain number, which is
    converted to the type of the lanes. `/` is for floats; `&`, `|` and `^` for integers and masks; `>>` keeps the sign.
    """

    __slots__ = ("lanes",)
    __array_ufunc__ = None  # so that NumPy's numbers leave an operation to the vector

    def __init__(self, lanes: np.ndarray) -> None:
        self.lanes = lanes

    def __repr__(self) -> str:
        return f"Vector({self.lanes!r})"

    def __bool__(self) -> bool:
        raise TypeError("A vector has a truth value in each lane. Use `where` in place of `if`, `min` and `max`.")

    __add__, __radd__ = _operator(np.add), _reflected(np.add)
    __sub__, __rsub__ = _operator(np.subtract), _reflected(np.subtract)
    __mul__, __rmul__ = _operator(np.multiply), _reflected(np.multiply)
    __truediv__, __rtruediv__ = _operator(np.divide), _reflected(np.divide)
    __and__, __rand__ = _operator(np.bitwise_and), _reflected(np.bitwise_and)
    __or__, __ror__ = _operator(np.bitwise_or), _reflected(np.bitwise_or)
    __xor__, __rxor__ = _operator(np.bitwise_xor), _reflected(np.bitwise_xor)
    __lshift__, __rlshift__ = _operator(np.left_shift), _reflected(np.left_shift)
    __rshift__, __rrshift__ = _operator(np.right_shift), _reflected(np.right_shift)

    # Comparisons give masks, where `object` promises a bool from the last two.
    __lt__, __le__ = _operator(np.less), _operator(np.less_equal)
    __gt__, __ge__ = _operator(np.greater), _operator(np.greater_equal)
    __eq__, __ne__ = _operator(np.equal), _operator(np.not_equal)  # type: ignore[assignment]
