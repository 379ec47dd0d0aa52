"""Loading vectors from arrays, storing them, and prefetching."""

from llvmlite import ir
from numba import types

from nearkin.jit.lowering.emitter import I32, Emitter, Lowering, VectorType, type_suffix
from nearkin.jit.numba_internals import check_bounds

UNALIGNED = 1  # an alignment of one byte
# The arguments of `llvm.prefetch`.
FOR_READING = I32(0)
INTO_EVERY_CACHE = I32(3)
AS_DATA = I32(1)


def _address(
    code: Emitter, array: types.Array, array_value: ir.Value, index: ir.Value, count: ir.Value | None = None
) -> ir.Value:
    """The address of an item of a contiguous array, counted as if the array were flat.

    Under NUMBA_BOUNDSCHECK, the `count` items from there on are checked to be within the array.
    """
    assert array.layout == "C"
    builder = code.builder
    fields = code.context.make_array(array)(code.context, builder, array_value)
    if check_bounds and count is not None:
        with builder.if_then(builder.icmp_signed(">", count, count.type(0))):
            check_bounds(code.context, builder, index, fields.nitems)
            check_bounds(code.context, builder, builder.add(index, builder.sub(count, count.type(1))), fields.nitems)
    return builder.gep(fields.data, [index])


def load(array: types.Array, at: types.Integer, width: types.IntegerLiteral) -> Lowering:
    vector = VectorType(array.dtype, width.literal_value)

    def emit(code: Emitter, array_value: ir.Value, index: ir.Value, width_value: ir.Value) -> ir.Value:
        llvm_type = code.llvm_type(vector)
        address = _address(code, array, array_value, index, width_value)
        return code.builder.load(code.builder.bitcast(address, llvm_type.as_pointer()), align=UNALIGNED, typ=llvm_type)

    return Lowering(vector, emit)


def load_partial(array: types.Array, at: types.Integer, count: types.Integer, width: types.IntegerLiteral) -> Lowering:
    vector = VectorType(array.dtype, width.literal_value)

    def emit(
        code: Emitter, array_value: ir.Value, index: ir.Value, count_value: ir.Value, width_value: ir.Value
    ) -> ir.Value:
        llvm_type = code.llvm_type(vector)
        mask = code.prefix_mask(count_value, count, vector.width)
        address = _address(code, array, array_value, index, code.signed_minimum(count_value, width_value))
        pointer = code.builder.bitcast(address, llvm_type.as_pointer())
        zeros = ir.Constant(llvm_type, None)
        name = f"llvm.masked.load.{type_suffix(llvm_type)}.p0"
        return code.call(name, llvm_type, pointer, I32(UNALIGNED), mask, zeros)

    return Lowering(vector, emit)


def store(array: types.Array, at: types.Integer, vector: VectorType) -> Lowering:
    def emit(code: Emitter, array_value: ir.Value, index: ir.Value, value: ir.Value) -> ir.Value:
        source = vector
        if vector.is_float and array.dtype.bitwidth < 32:  # processors convert floats to no integer narrower than this
            value = code.convert(value, vector, types.int32)
            source = VectorType(types.int32, vector.width)
        value = code.convert(value, source, array.dtype)
        address = _address(code, array, array_value, index, index.type(vector.width))
        code.builder.store(value, code.builder.bitcast(address, value.type.as_pointer()), align=UNALIGNED)
        return code.context.get_dummy_value()

    return Lowering(types.none, emit)


def prefetch(array: types.Array, at: types.Integer) -> Lowering:
    def emit(code: Emitter, array_value: ir.Value, index: ir.Value) -> ir.Value:
        pointer = code.builder.bitcast(_address(code, array, array_value, index), ir.IntType(8).as_pointer())
        code.call("llvm.prefetch.p0", ir.VoidType(), pointer, FOR_READING, INTO_EVERY_CACHE, AS_DATA)
        return code.context.get_dummy_value()

    return Lowering(types.none, emit)
