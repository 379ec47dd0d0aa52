"""A SIMD vector type for kernels, so that vector code reads like scalar code.

`Vector` support arithmetic, comparison and bit operators, with each other and with plain numbers. They are generic
LLVM vectors of any width: LLVM splits them into the registers of whatever processor it compiles for.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils, config
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

Vector = Any  # the annotation for a value of `VectorType`
I1, I32 = ir.IntType(1), ir.IntType(32)


class VectorType(types.Type):
    def __init__(self, dtype: Any, width: int) -> None:
        self.dtype, self.width = dtype, width
        super().__init__(f"Lanes{width}x{dtype}")

    @property
    def is_float(self) -> bool:
        return isinstance(self.dtype, types.Float)


@register_model(VectorType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: VectorType) -> None:
        super().__init__(manager, kind, ir.VectorType(manager.lookup(kind.dtype).get_value_type(), kind.width))


def operation(typer: Callable) -> Any:
    """Declare a kernel function from `typer(_, *argument_types) -> (result_type, emit(context, builder, *values))`."""

    def define(*kinds: Any) -> Any:
        declared = typer(*kinds)
        if declared is None:
            return None
        result, emit = declared
        return result(*kinds[1:]), lambda context, builder, _, values: emit(context, builder, *values)

    define.__wrapped__ = typer  # type: ignore[attr-defined]
    define.__name__, define.__doc__ = typer.__name__, typer.__doc__
    return intrinsic(prefer_literal=True)(define)


def call(builder: Any, name: str, result: Any, *values: Any) -> Any:
    kind = ir.FunctionType(result, [value.type for value in values])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), values)


def suffix(vector: Any) -> str:
    return f"v{vector.count}{vector.element.intrinsic_name}"


def shuffle(builder: Any, left: Any, right: Any, picks: Any) -> Any:
    picks = list(picks)
    return builder.shuffle_vector(left, right, ir.Constant(ir.VectorType(I32, len(picks)), picks))


def _as_lanes(context: Any, builder: Any, value: Any, kind: Any, lanes: VectorType) -> Any:
    if isinstance(kind, VectorType):
        return value
    blank = ir.Constant(context.get_value_type(lanes), ir.Undefined)
    one = builder.insert_element(blank, context.cast(builder, value, kind, lanes.dtype), I32(0))
    return shuffle(builder, one, one, [0] * lanes.width)


def _common(*kinds: Any) -> VectorType | None:
    lanes = {kind for kind in kinds if isinstance(kind, VectorType)}
    return lanes.pop() if len(lanes) == 1 else None


def _compare(sign: str) -> Callable:
    def emit(builder: Any, lanes: VectorType, left: Any, right: Any) -> Any:
        if lanes.is_float:
            return (builder.fcmp_unordered if sign == "!=" else builder.fcmp_ordered)(sign, left, right)
        return (builder.icmp_signed if lanes.dtype.signed else builder.icmp_unsigned)(sign, left, right)

    return emit


def _arithmetic(on_integers: str, on_floats: str = "") -> Callable:
    return lambda builder, lanes, *values: getattr(builder, on_floats if lanes.is_float else on_integers)(*values)


def _choose(sign: str) -> Callable:
    return lambda builder, lanes, left, right: builder.select(_compare(sign)(builder, lanes, left, right), left, right)


def _define_binary(function: Callable, emit: Callable, gives_mask: bool = False) -> None:
    def typer(left: Any, right: Any) -> VectorType | None:
        lanes = _common(left, right)
        return VectorType(types.boolean, lanes.width) if lanes and gives_mask else lanes

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        lanes: Any = _common(*signature.args)
        operands = (_as_lanes(context, builder, *pair, lanes) for pair in zip(values, signature.args, strict=True))
        return emit(builder, lanes, *operands)

    type_callable(function)(lambda _: typer)
    for kinds in (VectorType, VectorType), (VectorType, types.Number), (types.Number, VectorType):
        lower_builtin(function, *kinds)(lower)


def maximum(left: Vector, right: Vector) -> Vector:
    """Lane by lane; `right` where either is NaN."""


def minimum(left: Vector, right: Vector) -> Vector:
    """Lane by lane; `right` where either is NaN."""


_ARITHMETIC = {
    "add": ("add", "fadd"),
    "sub": ("sub", "fsub"),
    "mul": ("mul", "fmul"),
    "truediv": ("", "fdiv"),
    "and": ("and_",),
    "or": ("or_",),
    "xor": ("xor",),
    "lshift": ("shl",),
    "rshift": ("ashr",),
}
for _name, _instructions in _ARITHMETIC.items():
    _define_binary(getattr(operator, f"__{_name}__"), _arithmetic(*_instructions))
    _define_binary(getattr(operator, f"__i{_name}__"), _arithmetic(*_instructions))
for _name, _sign in {"lt": "<", "le": "<=", "gt": ">", "ge": ">=", "eq": "==", "ne": "!="}.items():
    _define_binary(getattr(operator, _name), _compare(_sign), gives_mask=True)
_define_binary(maximum, _choose(">"))
_define_binary(minimum, _choose("<"))


def _elementwise(name: str) -> Callable:
    return lambda _, builder, value: call(builder, f"llvm.{name}.{suffix(value.type)}", value.type, value)


@operation
def absolute(_: Any, lanes: Any) -> Any:
    return lanes, _elementwise("fabs")


@operation
def sqrt(_: Any, lanes: Any) -> Any:
    return lanes, _elementwise("sqrt")


@operation
def rint(_: Any, lanes: Any) -> Any:
    return lanes, _elementwise("rint")


@operation
def where(_: Any, mask: Any, chosen: Any, otherwise: Any) -> Any:
    """Choose lane by lane. Any of the three may be a plain value."""
    if not any(isinstance(kind, VectorType) for kind in (mask, chosen, otherwise)):
        return types.float64, lambda _, builder, *values: builder.select(*values)
    lanes = _common(chosen, otherwise) or VectorType(types.float64, mask.width)

    def emit(context: Any, builder: Any, test: Any, yes: Any, no: Any) -> Any:
        yes, no = _as_lanes(context, builder, yes, chosen, lanes), _as_lanes(context, builder, no, otherwise, lanes)
        return builder.select(test, yes, no)

    return lanes, emit


@operation
def broadcast(_: Any, number: Any, width: Any) -> Any:
    """`width` copies of a number."""
    lanes = VectorType(types.unliteral(number), width.literal_value)
    return lanes, lambda context, builder, value, _: _as_lanes(context, builder, value, number, lanes)


@operation
def iota(_: Any, width: Any) -> Any:
    """0, 1, 2 and so on."""
    lanes = VectorType(types.int64, width.literal_value)
    return lanes, lambda context, *_: context.get_value_type(lanes)(list(range(lanes.width)))


def _first_lanes(context: Any, builder: Any, count: Any, kind: Any, width: int) -> Any:
    lanes = VectorType(types.int32, width)
    numbers = ir.Constant(context.get_value_type(lanes), list(range(width)))
    count = context.cast(builder, count, kind, types.int64)
    count = builder.select(builder.icmp_signed("<", count, count.type(width)), count, count.type(width))
    return builder.icmp_signed("<", numbers, _as_lanes(context, builder, count, types.int64, lanes))


@operation
def prefix_mask(_: Any, count: Any, width: Any) -> Any:
    """A mask of the first `count` lanes."""
    lanes = VectorType(types.boolean, width.literal_value)
    return lanes, lambda context, builder, value, _: _first_lanes(context, builder, value, count, lanes.width)


def _converter(lanes: VectorType, dtype: Any) -> tuple[VectorType, Callable]:
    result = VectorType(dtype, lanes.width)
    wider = dtype.bitwidth > lanes.dtype.bitwidth
    if lanes.is_float and result.is_float:
        name = "fpext" if wider else "fptrunc"
    elif lanes.is_float or result.is_float:
        name = "fptosi" if lanes.is_float else "sitofp"
    else:
        name = "sext" if wider else "trunc"
    return result, lambda context, builder, value, *_: getattr(builder, name)(value, context.get_value_type(result))


@operation
def convert(_: Any, lanes: Any, dtype: Any) -> Any:
    """The same numbers as another NumPy type."""
    return _converter(lanes, dtype.dtype)


@operation
def to_float64(_: Any, lanes: Any) -> Any:
    """Floats as float64; packed bits as they are."""
    return _converter(lanes, types.float64 if lanes.is_float else lanes.dtype)


@operation
def reinterpret(_: Any, lanes: Any, dtype: Any) -> Any:
    """The same bits as another NumPy type, in as many lanes as they fill."""
    result = VectorType(dtype.dtype, lanes.width * lanes.dtype.bitwidth // dtype.dtype.bitwidth)
    return result, lambda context, builder, value, _: builder.bitcast(value, context.get_value_type(result))


def _address(context: Any, builder: Any, kind: Any, array: Any, at: Any, count: Any = None) -> Any:
    """The address of item `at` of a contiguous array, counted as if the array were flat."""
    assert kind.layout == "C"
    fields = context.make_array(kind)(context, builder, array)
    if config.BOUNDSCHECK and count is not None:
        cgutils.do_boundscheck(context, builder, at, builder.add(fields.nitems, at.type(1)))
        cgutils.do_boundscheck(context, builder, builder.add(at, count), builder.add(fields.nitems, at.type(1)))
    return builder.gep(fields.data, [at])


@operation
def load(_: Any, array: Any, at: Any, width: Any) -> Any:
    lanes = VectorType(array.dtype, width.literal_value)

    def emit(context: Any, builder: Any, values: Any, index: Any, count: Any) -> Any:
        vector = context.get_value_type(lanes)
        address = builder.bitcast(_address(context, builder, array, values, index, count), vector.as_pointer())
        return builder.load(address, align=1, typ=vector)

    return lanes, emit


@operation
def load_partial(_: Any, array: Any, at: Any, count: Any, width: Any) -> Any:
    """Load up to `count` items, without touching the memory after them. The other lanes are 0."""
    lanes = VectorType(array.dtype, width.literal_value)

    def emit(context: Any, builder: Any, values: Any, index: Any, wanted: Any, most: Any) -> Any:
        vector, mask = context.get_value_type(lanes), _first_lanes(context, builder, wanted, count, lanes.width)
        read = builder.select(builder.icmp_signed("<", wanted, most), wanted, most)
        address = builder.bitcast(_address(context, builder, array, values, index, read), vector.as_pointer())
        return call(builder, f"llvm.masked.load.{suffix(vector)}.p0", vector, address, I32(1), mask, vector(None))

    return lanes, emit


@operation
def store(_: Any, array: Any, at: Any, lanes: Any) -> Any:
    """Store the lanes, converted to the array's type."""

    def emit(context: Any, builder: Any, values: Any, index: Any, vector: Any) -> Any:
        kind = lanes
        if kind.is_float and array.dtype.bitwidth < 32:  # processors convert floats to no integer narrower than this
            kind, to_integers = _converter(kind, types.int32)
            vector = to_integers(context, builder, vector)
        vector = _converter(kind, array.dtype)[1](context, builder, vector)
        address = _address(context, builder, array, values, index, index.type(lanes.width))
        builder.store(vector, builder.bitcast(address, vector.type.as_pointer()), align=1)
        return context.get_dummy_value()

    return types.none, emit


@operation
def prefetch(_: Any, array: Any, at: Any) -> Any:
    def emit(context: Any, builder: Any, values: Any, index: Any) -> Any:
        address = builder.bitcast(_address(context, builder, array, values, index), cgutils.voidptr_t)
        call(builder, "llvm.prefetch.p0", ir.VoidType(), address, I32(0), I32(3), I32(1))
        return context.get_dummy_value()

    return types.none, emit


def _halve_to(builder: Any, lanes: VectorType, value: Any, width: int, combine: Callable) -> Any:
    while (count := value.type.count) > width:
        halves = (shuffle(builder, value, value, range(at, at + count // 2)) for at in (0, count // 2))
        value = combine(builder, lanes, *halves)
    return value


def _reduction(lanes: VectorType, combine: Callable) -> Any:
    return lanes.dtype, lambda _, builder, value: builder.extract_element(
        _halve_to(builder, lanes, value, 1, combine), I32(0)
    )


@operation
def reduce_add(_: Any, lanes: Any) -> Any:
    """As `reduce_add_ordered`, in a quicker order."""
    return _reduction(lanes, _arithmetic("add", "fadd"))


@operation
def reduce_max(_: Any, lanes: Any) -> Any:
    return _reduction(lanes, _choose(">"))


@operation
def reduce_min(_: Any, lanes: Any) -> Any:
    return _reduction(lanes, _choose("<"))


@operation
def reduce_min_to(_: Any, lanes: Any, width: Any) -> Any:
    """Fold to `width` lanes, keeping the smaller of each pair."""
    result = VectorType(lanes.dtype, width.literal_value)
    return result, lambda _, builder, value, __: _halve_to(builder, lanes, value, result.width, _choose("<"))


@operation
def first_lane(_: Any, lanes: Any) -> Any:
    return lanes.dtype, lambda _, builder, value: builder.extract_element(value, I32(0))


@operation
def last_lane(_: Any, lanes: Any) -> Any:
    return lanes.dtype, lambda _, builder, value: builder.extract_element(value, I32(lanes.width - 1))


@operation
def shift_in(_: Any, before: Any, lanes: Any) -> Any:
    """Move each lane up by one; the last lane of `before` becomes the first."""
    return lanes, lambda _, builder, low, high: shuffle(builder, low, high, range(lanes.width - 1, 2 * lanes.width - 1))


@operation
def transpose(_: Any, square: Any) -> Any:
    """Swap the rows and columns of a tuple of as many vectors as each has lanes."""

    def emit(context: Any, builder: Any, value: Any) -> Any:
        rows, half = cgutils.unpack_tuple(builder, value), square.count // 2
        zipped = [lane + side for lane in range(square.count) for side in (0, square.count)]
        for _ in range(half.bit_length()):
            pairs = zip(rows[:half], rows[half:], strict=True)
            rows = [shuffle(builder, *pair, zipped[at : at + 2 * half]) for pair in pairs for at in (0, 2 * half)]
        return context.make_tuple(builder, square, rows)

    return square, emit


def _on_each(kind: Any, result: Any, emit: Callable) -> Any:
    """Apply `emit` to lanes, or to each member of a tuple of lanes."""
    if isinstance(kind, VectorType):
        return result(kind), lambda _, builder, *values: emit(builder, *values)
    results = types.UniTuple(result(kind.dtype), kind.count)

    def emit_all(context: Any, builder: Any, *tuples: Any) -> Any:
        members = zip(*(cgutils.unpack_tuple(builder, values) for values in tuples), strict=True)
        return context.make_tuple(builder, results, [emit(builder, *values) for values in members])

    return results, emit_all


@operation
def add_vectors(_: Any, left: Any, right: Any) -> Any:
    """Add float lanes, or tuples of them."""
    return _on_each(left, lambda lanes: lanes, lambda builder, *values: builder.fadd(*values))


@operation
def zeros_like(_: Any, sums: Any) -> Any:
    """For float lanes, or tuples of them. They are -0, which compilers know adds nothing."""
    return _on_each(sums, lambda lanes: lanes, lambda _, value: value.type([-0.0] * value.type.count))


@operation
def reduce_add_ordered(_: Any, sums: Any) -> Any:
    """Add up float lanes from first to last, so that the order is that of a plain loop. Takes tuples too."""

    def emit(builder: Any, value: Any) -> Any:
        total = builder.extract_element(value, I32(0))
        for lane in range(1, value.type.count):
            total = builder.fadd(total, builder.extract_element(value, I32(lane)))
        return total

    return _on_each(sums, lambda lanes: lanes.dtype, emit)


@operation
def movemask(_: Any, mask: Any) -> Any:
    """A mask as an integer, the first lane lowest."""
    return types.int64, lambda _, builder, value: builder.zext(
        builder.bitcast(value, ir.IntType(mask.width)), ir.IntType(64)
    )


@operation
def trailing_zeros(_: Any, word: Any) -> Any:
    return word, lambda _, builder, value: builder.cttz(value, I1(1))


@operation
def bit_length(_: Any, word: Any) -> Any:
    return word, lambda _, builder, value: builder.sub(value.type(word.bitwidth), builder.ctlz(value, I1(0)))


@operation
def bit_count(_: Any, word: Any) -> Any:
    return word, lambda _, builder, value: builder.ctpop(value)
