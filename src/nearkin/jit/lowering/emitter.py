"""What every lowering is built from: Numba's type for vectors, a writer of LLVM instructions, and `implemented_by`."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, models, register_model

if TYPE_CHECKING:
    from nearkin.jit.numba_internals import BaseContext, DataModelManager, Signature

Declaration = TypeVar("Declaration", bound=Callable[..., object])
I1 = ir.IntType(1)
I32 = ir.IntType(32)
I64 = ir.IntType(64)


class VectorType(types.Type):
    """Numba's type for a `simd.Vector` with `width` lanes of `dtype`."""

    def __init__(self, dtype: types.Type, width: int) -> None:
        self.dtype = dtype
        self.width = width
        super().__init__(f"Vector{width}x{dtype}")

    @property
    def is_float(self) -> bool:
        return isinstance(self.dtype, types.Float)


@register_model(VectorType)
class _VectorModel(models.PrimitiveModel):
    """Tells Numba to hold such a value as an LLVM vector."""

    def __init__(self, manager: DataModelManager, vector: VectorType) -> None:
        lane_type = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(lane_type, vector.width))


def common_vector_type(*argument_types: types.Type) -> VectorType | None:
    """The type of those arguments that are vectors, or None if none is or they differ."""
    vectors = {argument for argument in argument_types if isinstance(argument, VectorType)}
    return vectors.pop() if len(vectors) == 1 else None


def type_suffix(vector: ir.VectorType) -> str:
    """A vector type as the names of LLVM's intrinsics spell it, such as "v8f64"."""
    return f"v{vector.count}{vector.element.intrinsic_name}"


class Emitter:
    """Adds instructions to the function that is being compiled: single ones through `builder`, and these idioms."""

    def __init__(self, context: BaseContext, builder: ir.IRBuilder) -> None:
        self.context = context
        self.builder = builder

    def llvm_type(self, numba_type: types.Type) -> ir.Type:
        return self.context.get_value_type(numba_type)

    def call(self, name: str, result_type: ir.Type, *arguments: ir.Value) -> ir.Value:
        """Call the LLVM intrinsic of this name."""
        module = self.builder.module
        function_type = ir.FunctionType(result_type, [argument.type for argument in arguments])
        return self.builder.call(module.globals.get(name) or ir.Function(module, function_type, name), arguments)

    def members(self, a_tuple: ir.Value) -> list[ir.Value]:
        return [self.builder.extract_value(a_tuple, index) for index in range(a_tuple.type.count)]

    def lane(self, vector: ir.Value, index: int) -> ir.Value:
        return self.builder.extract_element(vector, I32(index))

    def shuffle(self, left: ir.Value, right: ir.Value, lanes: Iterable[int]) -> ir.Value:
        """A vector of the chosen `lanes`, where those of `right` are numbered after those of `left`."""
        indices = list(lanes)
        return self.builder.shuffle_vector(left, right, ir.Constant(ir.VectorType(I32, len(indices)), indices))

    def select_lanes(self, vector: ir.Value, lanes: Iterable[int]) -> ir.Value:
        return self.shuffle(vector, vector, lanes)

    def as_vector(self, value: ir.Value, value_type: types.Type, vector: VectorType) -> ir.Value:
        """A vector as it is; a plain number converted to `vector.dtype` and copied to every lane."""
        if isinstance(value_type, VectorType):
            return value
        number = self.context.cast(self.builder, value, value_type, vector.dtype)
        undefined = ir.Constant(self.llvm_type(vector), ir.Undefined)
        return self.select_lanes(self.builder.insert_element(undefined, number, I32(0)), [0] * vector.width)

    def signed_minimum(self, left: ir.Value, right: ir.Value) -> ir.Value:
        return self.builder.select(self.builder.icmp_signed("<", left, right), left, right)

    def prefix_mask(self, count: ir.Value, count_type: types.Integer, width: int) -> ir.Value:
        """A mask of the first `count` lanes out of `width`."""
        int32_vector = VectorType(types.int32, width)
        lane_numbers = ir.Constant(self.llvm_type(int32_vector), list(range(width)))
        count = self.context.cast(self.builder, count, count_type, types.int64)
        count = self.signed_minimum(count, I64(width))  # so that a large count survives narrowing to 32 bits
        return self.builder.icmp_signed("<", lane_numbers, self.as_vector(count, types.int64, int32_vector))

    def convert(self, value: ir.Value, source: VectorType, dtype: types.Number) -> ir.Value:
        """The same numbers with lanes of `dtype`. Integers are taken to be signed."""
        target = VectorType(dtype, source.width)
        widens = dtype.bitwidth > source.dtype.bitwidth
        if source.is_float and target.is_float:
            instruction = self.builder.fpext if widens else self.builder.fptrunc
        elif source.is_float:
            instruction = self.builder.fptosi
        elif target.is_float:
            instruction = self.builder.sitofp
        else:
            instruction = self.builder.sext if widens else self.builder.trunc
        return instruction(value, self.llvm_type(target))  # llvmlite emits nothing if the type is the same


class Lowering(NamedTuple):
    """How to compile one operation for given argument types."""

    result_type: types.Type
    emit: Callable[..., ir.Value]  # called as emit(emitter, *argument_values), to return the result

    def generate(
        self, context: BaseContext, builder: ir.IRBuilder, signature: Signature, values: Sequence[ir.Value]
    ) -> ir.Value:
        """`emit`, in the form that Numba calls."""
        return self.emit(Emitter(context, builder), *values)


def implemented_by(lower: Callable[..., Lowering | None]) -> Callable[[Declaration], Declaration]:
    """Let kernels call this function. Its body serves only where they run as plain Python.

    `lower` is given the Numba type of each argument, and returns None to refuse them. An integer that is a constant
    arrives as a `types.IntegerLiteral`, which holds its value.
    """

    def decorate(declaration: Declaration) -> Declaration:
        declared = inspect.signature(declaration)

        def define(
            _: object, *args: types.Type, **kwargs: types.Type
        ) -> tuple[Signature, Callable[..., ir.Value]] | None:
            argument_types = declared.bind(*args, **kwargs).args
            lowering = lower(*argument_types)
            if lowering is None:
                return None
            return lowering.result_type(*argument_types), lowering.generate

        # Numba reads the parameters from `define`, and expects its typing context to come first.
        context = inspect.Parameter("typing_context", inspect.Parameter.POSITIONAL_ONLY)
        vars(define)["__signature__"] = declared.replace(parameters=[context, *declared.parameters.values()])
        define.__name__ = declaration.__name__
        define.__doc__ = declaration.__doc__
        operation = intrinsic(prefer_literal=True)(define)
        operation.__signature__ = declared
        operation.__class__ = type("Operation", (type(operation),), {"__call__": staticmethod(declaration)})
        return operation

    return decorate
