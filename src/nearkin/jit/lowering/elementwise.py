"""Operations that treat each lane alike: Python's operators, a few functions, and conversions."""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, TypeAlias

from llvmlite import ir
from numba import types
from numba.extending import lower_builtin, type_callable

from nearkin.jit.lowering.emitter import Emitter, Lowering, VectorType, common_vector_type, type_suffix

if TYPE_CHECKING:
    from nearkin.jit.numba_internals import BaseContext, Signature

# Emits a binary operation, given the type of its operands and then the two of them.
Combine: TypeAlias = Callable[[Emitter, VectorType, ir.Value, ir.Value], ir.Value]

# For each of Python's operators, the methods of `ir.IRBuilder` for integers and for floats. "" means unsupported.
ARITHMETIC = {
    "add": ("add", "fadd"),
    "sub": ("sub", "fsub"),
    "mul": ("mul", "fmul"),
    "truediv": ("", "fdiv"),
    "and": ("and_", ""),
    "or": ("or_", ""),
    "xor": ("xor", ""),
    "lshift": ("shl", ""),
    "rshift": ("ashr", ""),
}
COMPARISONS = {"lt": "<", "le": "<=", "gt": ">", "ge": ">=", "eq": "==", "ne": "!="}


def arithmetic(name: str) -> Combine:
    """The operator of this name in ARITHMETIC."""
    for_integers, for_floats = ARITHMETIC[name]

    def combine(code: Emitter, vector: VectorType, left: ir.Value, right: ir.Value) -> ir.Value:
        instruction = getattr(code.builder, for_floats if vector.is_float else for_integers)
        return instruction(left, right)

    return combine


def _comparison(sign: str) -> Combine:
    """A comparison such as "<". As in Python, only "!=" is true of NaN."""

    def combine(code: Emitter, vector: VectorType, left: ir.Value, right: ir.Value) -> ir.Value:
        if vector.is_float:
            compare = code.builder.fcmp_unordered if sign == "!=" else code.builder.fcmp_ordered
        else:
            compare = code.builder.icmp_signed if vector.dtype.signed else code.builder.icmp_unsigned
        return compare(sign, left, right)

    return combine


def larger(code: Emitter, vector: VectorType, left: ir.Value, right: ir.Value) -> ir.Value:
    return code.builder.select(_comparison(">")(code, vector, left, right), left, right)


def smaller(code: Emitter, vector: VectorType, left: ir.Value, right: ir.Value) -> ir.Value:
    return code.builder.select(_comparison("<")(code, vector, left, right), left, right)


def _binary(combine: Combine, left: types.Type, right: types.Type, gives_mask: bool = False) -> Lowering | None:
    """Combine two vectors of one type, or a vector and a plain number."""
    vector = common_vector_type(left, right)
    if vector is None:
        return None

    def emit(code: Emitter, left_value: ir.Value, right_value: ir.Value) -> ir.Value:
        left_value = code.as_vector(left_value, left, vector)
        right_value = code.as_vector(right_value, right, vector)
        return combine(code, vector, left_value, right_value)

    return Lowering(VectorType(types.boolean, vector.width) if gives_mask else vector, emit)


def _register_operator(name: str, combine: Combine, gives_mask: bool = False) -> None:
    """Teach Numba what the operator `__name__` means where an operand is a vector."""
    function = getattr(operator, f"__{name}__")
    lower = functools.partial(_binary, combine, gives_mask=gives_mask)

    def result_type(left: types.Type, right: types.Type) -> types.Type | None:
        lowering = lower(left, right)
        return None if lowering is None else lowering.result_type

    def generate(
        context: BaseContext, builder: ir.IRBuilder, signature: Signature, values: Sequence[ir.Value]
    ) -> ir.Value:
        lowering = lower(*signature.args)
        assert lowering is not None  # `result_type` has accepted these
        return lowering.generate(context, builder, signature, values)

    type_callable(function)(lambda typing_context: result_type)
    for operand_types in (VectorType, VectorType), (VectorType, types.Number), (types.Number, VectorType):
        lower_builtin(function, *operand_types)(generate)


for _name in ARITHMETIC:
    _register_operator(_name, arithmetic(_name))
    _register_operator(f"i{_name}", arithmetic(_name))  # `+=` and the like
for _name, _sign in COMPARISONS.items():
    _register_operator(_name, _comparison(_sign), gives_mask=True)


def maximum(left: types.Type, right: types.Type) -> Lowering | None:
    return _binary(larger, left, right)


def minimum(left: types.Type, right: types.Type) -> Lowering | None:
    return _binary(smaller, left, right)


def where(mask: types.Type, if_true: types.Type, if_false: types.Type) -> Lowering:
    if not any(isinstance(argument, VectorType) for argument in (mask, if_true, if_false)):
        return Lowering(types.float64, lambda code, *values: code.builder.select(*values))
    vector = common_vector_type(if_true, if_false) or VectorType(types.float64, mask.width)

    def emit(code: Emitter, mask_value: ir.Value, true_value: ir.Value, false_value: ir.Value) -> ir.Value:
        true_value = code.as_vector(true_value, if_true, vector)
        false_value = code.as_vector(false_value, if_false, vector)
        return code.builder.select(mask_value, true_value, false_value)

    return Lowering(vector, emit)


def _llvm_function(name: str, vector: VectorType) -> Lowering:
    return Lowering(vector, lambda code, value: code.call(f"llvm.{name}.{type_suffix(value.type)}", value.type, value))


def absolute(vector: VectorType) -> Lowering:
    return _llvm_function("fabs", vector)


def sqrt(vector: VectorType) -> Lowering:
    return _llvm_function("sqrt", vector)


def rint(vector: VectorType) -> Lowering:
    return _llvm_function("rint", vector)


def convert(vector: VectorType, numpy_type: types.NumberClass) -> Lowering:
    dtype = numpy_type.dtype
    return Lowering(VectorType(dtype, vector.width), lambda code, value, _: code.convert(value, vector, dtype))


def to_float64(vector: VectorType) -> Lowering:
    dtype = types.float64 if vector.is_float else vector.dtype
    return Lowering(VectorType(dtype, vector.width), lambda code, value: code.convert(value, vector, dtype))


def reinterpret(vector: VectorType, numpy_type: types.NumberClass) -> Lowering:
    n_bits = vector.width * vector.dtype.bitwidth
    result = VectorType(numpy_type.dtype, n_bits // numpy_type.dtype.bitwidth)
    return Lowering(result, lambda code, value, _: code.builder.bitcast(value, code.llvm_type(result)))
