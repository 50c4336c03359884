"""Vectors of floats as values in numba kernels.

LLVM's loop vectoriser cannot hold a recurrence's neighbours, or a tile of sums, in registers. These
operations say so outright, and LLVM maps them to whatever the processor has (SSE, AVX, NEON).

The index decides the width. An index for every axis of an array gives a vector of one lane; one
index fewer gives the whole last axis, which must be ``lanes(dtype)`` long. So one kernel serves a
single recording or a pack of them, in float32 or float64, with the same bits in every lane.
Arrays must be C-contiguous, and indices are neither wrapped nor checked. In arithmetic, a plain
number stands for a vector filled with it.
"""

import math
import operator
from collections.abc import Callable, Sequence
from typing import Any, Protocol, TypeAlias

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.base import BaseContext
from numba.core.typing import Signature
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable
from numpy.typing import ArrayLike, DTypeLike

from skaction._core._jit import inline
from skaction._core._typing import Array

_VECTOR_BYTES = 64
_MANTISSA_BITS = {32: 23, 64: 52}
#: :func:`linear_exp2` takes exponents above ``-EXP2_RANGE``.
EXP2_RANGE = 62
_INTEGER_BITS = 6
#: An intrinsic's signature and what emits its code, or None for arguments that it does not take.
_Typed: TypeAlias = tuple[Signature, Callable[..., ir.Value]] | None


class Floats(Protocol):
    """A vector, as a kernel's source sees it."""

    def __add__(self, other: "Floats | float") -> "Floats": ...
    def __sub__(self, other: "Floats | float") -> "Floats": ...
    def __mul__(self, other: "Floats | float") -> "Floats": ...
    def __truediv__(self, other: "Floats | float") -> "Floats": ...
    def __rsub__(self, other: float) -> "Floats": ...


def lanes(dtype: DTypeLike) -> int:
    """Return the length of a full vector: 8 for float64, 16 for float32."""
    return _VECTOR_BYTES // np.dtype(dtype).itemsize


def aligned_empty(shape: tuple[int, ...], dtype: DTypeLike) -> Array:
    """Return an array that starts on a cache line, so that no vector straddles two."""
    size, itemsize = math.prod(shape), np.dtype(dtype).itemsize
    buffer = np.empty(size + lanes(dtype), dtype=dtype)
    start = -buffer.ctypes.data % _VECTOR_BYTES // itemsize
    return buffer[start : start + size].reshape(shape)


def aligned_full(shape: tuple[int, ...], value: ArrayLike, dtype: DTypeLike) -> Array:
    """Return :func:`aligned_empty`, filled with a value."""
    array = aligned_empty(shape, dtype)
    array[...] = value
    return array


class Vector(types.Type):
    """numba's type of ``width`` floats, or of int32 that each hold a pair of int16."""

    def __init__(self, dtype: types.Number, width: int) -> None:
        self.dtype, self.width = dtype, width
        super().__init__(f"Vector({dtype}, {width})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: object, vector: Vector) -> None:
        super().__init__(manager, vector, _llvm_type(vector))


def _llvm_type(vector: Vector) -> ir.VectorType:
    if vector.dtype == types.int32:
        return ir.VectorType(ir.IntType(32), vector.width)
    element = ir.DoubleType() if vector.dtype.bitwidth == 64 else ir.FloatType()
    return ir.VectorType(element, vector.width)


def _broadcast(
    context: BaseContext, builder: ir.IRBuilder, value: ir.Value, kind: types.Type, vector: Vector
) -> ir.Value:
    if isinstance(kind, Vector):
        return value
    blank = ir.Constant(_llvm_type(vector), None)
    scalar = context.cast(builder, value, kind, vector.dtype)
    first = builder.insert_element(blank, scalar, ir.IntType(32)(0))
    zeros = ir.Constant(ir.VectorType(ir.IntType(32), vector.width), None)
    return builder.shuffle_vector(first, blank, zeros)


def _result(*kinds: types.Type) -> Vector | None:
    vectors = {kind for kind in kinds if not isinstance(kind, types.Number)}
    return vectors.pop() if len(vectors) == 1 and isinstance(next(iter(vectors)), Vector) else None


def _lanewise(
    name: Callable[..., object], arity: int, emit: Callable[..., ir.Value]
) -> Callable[..., Any]:
    """Make ``name`` callable in kernels on vectors and numbers, as ``emit(builder, *vectors)``."""
    typers = {
        1: lambda a: _result(a),
        2: lambda a, b: _result(a, b),
        3: lambda a, b, c: _result(a, b, c),
        4: lambda a, b, c, d: _result(a, b, c, d),
    }
    type_callable(name)(lambda context: typers[arity])

    def lower(
        context: BaseContext,
        builder: ir.IRBuilder,
        signature: Signature,
        values: Sequence[ir.Value],
    ) -> ir.Value:
        vector = signature.return_type
        pairs = zip(values, signature.args)
        return emit(builder, *(_broadcast(context, builder, *pair, vector) for pair in pairs))

    if getattr(name, "__module__", None) == __name__:
        lower_builtin(name, *[types.Any] * arity)(lower)
    else:
        for kinds in (Vector, Vector), (Vector, types.Number), (types.Number, Vector):
            lower_builtin(name, *kinds)(lower)
    return name


def _operation(emit: Callable[..., ir.Value]) -> Callable[..., Any]:
    """Turn a function that emits LLVM instructions into an operation for kernels."""
    return _lanewise(emit, emit.__code__.co_argcount - 1, emit)


_lanewise(operator.add, 2, ir.IRBuilder.fadd)
_lanewise(operator.sub, 2, ir.IRBuilder.fsub)
_lanewise(operator.mul, 2, ir.IRBuilder.fmul)
_lanewise(operator.truediv, 2, ir.IRBuilder.fdiv)


def _bitwidth(value: ir.Value) -> int:
    return 64 if isinstance(value.type.element, ir.DoubleType) else 32


def _call(builder: ir.IRBuilder, name: str, *values: ir.Value) -> ir.Value:
    kind = values[0].type
    function = cgutils.get_or_insert_function(
        builder.module,
        ir.FunctionType(kind, [kind] * len(values)),
        f"llvm.{name}.v{kind.count}f{_bitwidth(values[0])}",
    )
    return builder.call(function, values)


def _constant(kind: ir.VectorType, value: float) -> ir.Value:
    return ir.Constant(kind, [ir.Constant(kind.element, value)] * kind.count)


@_operation
def fma(builder: ir.IRBuilder, a: ir.Value, b: ir.Value, c: ir.Value) -> ir.Value:
    """``a * b + c``, in one instruction where there is one."""
    return _call(builder, "fmuladd", a, b, c)


@_operation
def sqrt(builder: ir.IRBuilder, a: ir.Value) -> ir.Value:
    """The square root."""
    return _call(builder, "sqrt", a)


@_operation
def rint(builder: ir.IRBuilder, a: ir.Value) -> ir.Value:
    """The nearest integer."""
    return _call(builder, "rint", a)


@_operation
def ceil(builder: ir.IRBuilder, a: ir.Value) -> ir.Value:
    """The least integer not below ``a``."""
    return _call(builder, "ceil", a)


@_operation
def minimum(builder: ir.IRBuilder, a: ir.Value, b: ir.Value) -> ir.Value:
    """The lesser of the two; ``b`` where either is NaN."""
    return builder.select(builder.fcmp_ordered("<", a, b), a, b)


@_operation
def maximum(builder: ir.IRBuilder, a: ir.Value, b: ir.Value) -> ir.Value:
    """The greater of the two; ``b`` where either is NaN."""
    return builder.select(builder.fcmp_ordered(">", a, b), a, b)


@_operation
def where_less(
    builder: ir.IRBuilder, a: ir.Value, b: ir.Value, then: ir.Value, otherwise: ir.Value
) -> ir.Value:
    """``then`` where ``a < b``, else ``otherwise``, as also where either is NaN."""
    return builder.select(builder.fcmp_ordered("<", a, b), then, otherwise)


def _fixed_point(value: ir.Value) -> tuple[ir.Value, int, int]:
    """Describe how a float in [64, 128) holds a fixed-point number in its mantissa.

    Returns the integer vector type, the bits of 64.0, and the offset that turns those six integer
    bits, shifted into the exponent field, into an exponent of ``-EXP2_RANGE`` and up.
    """
    bitwidth = _bitwidth(value)
    mantissa = _MANTISSA_BITS[bitwidth]
    bias = 2 ** (bitwidth - mantissa - 2) - 1
    integers = ir.VectorType(ir.IntType(bitwidth), value.type.count)
    return integers, (bias + _INTEGER_BITS) << mantissa, (bias - EXP2_RANGE) << mantissa


@_operation
def linear_exp2(builder: ir.IRBuilder, x: ir.Value) -> ir.Value:
    """2^floor(x) · (1 + x − floor(x)) for x < 2: a float's bits are this function of them.

    It rounds x to 46 fraction bits (17 in float32). NaN and anything below ``-EXP2_RANGE`` count
    as ``-EXP2_RANGE``.
    """
    integers, base, offset = _fixed_point(x)
    least = _constant(x.type, 2.0**_INTEGER_BITS)
    shifted = builder.fadd(x, _constant(x.type, 2.0**_INTEGER_BITS + EXP2_RANGE))
    shifted = builder.select(builder.fcmp_ordered(">", shifted, least), shifted, least)
    bits = builder.shl(builder.bitcast(shifted, integers), _constant(integers, _INTEGER_BITS))
    correction = (offset - (base << _INTEGER_BITS)) % 2 ** _bitwidth(x)
    return builder.bitcast(builder.add(bits, _constant(integers, correction)), x.type)


@_operation
def linear_log2(builder: ir.IRBuilder, x: ir.Value) -> ir.Value:
    """The inverse of :func:`linear_exp2`, for x from 2^-32 to 2^31."""
    integers, base, offset = _fixed_point(x)
    offset += (EXP2_RANGE - 32) << _MANTISSA_BITS[_bitwidth(x)]
    rounding = 1 << (_INTEGER_BITS - 1)
    bits = builder.sub(builder.bitcast(x, integers), _constant(integers, offset - rounding))
    bits = builder.lshr(bits, _constant(integers, _INTEGER_BITS))
    shifted = builder.bitcast(builder.or_(bits, _constant(integers, base)), x.type)
    return builder.fsub(shifted, _constant(x.type, 2.0**_INTEGER_BITS + 32))


@_operation
def add_distance_term(builder: ir.IRBuilder, total: ir.Value, a: ir.Value, b: ir.Value) -> ir.Value:
    """``total + (a - b)²`` for floats; for pairs of int16, ``total`` plus their dot product."""
    if not isinstance(total.type.element, ir.IntType):
        difference = builder.fsub(a, b)
        return _call(builder, "fmuladd", difference, difference, total)
    # LLVM knows this pattern as one instruction: pmaddwd on x86.
    count = 2 * total.type.count
    halves, wide = (ir.VectorType(ir.IntType(bits), count) for bits in (16, 32))
    products = builder.mul(*(builder.sext(builder.bitcast(each, halves), wide) for each in (a, b)))
    even, odd = (
        builder.shuffle_vector(
            products, products, ir.Constant(total.type, list(range(k, count, 2)))
        )
        for k in (0, 1)
    )
    return builder.add(total, builder.add(even, odd))


@intrinsic
def as_distance(typing_context: object, total: Vector) -> _Typed:
    """Return a sum of :func:`add_distance_term` as floats; for integers, a negative sum is inf."""
    result = Vector(types.float32, total.width) if total.dtype == types.int32 else total

    def lower(
        context: BaseContext,
        builder: ir.IRBuilder,
        signature: Signature,
        values: Sequence[ir.Value],
    ) -> ir.Value:
        if result == total:
            return values[0]
        floats = builder.sitofp(values[0], _llvm_type(result))
        negative = builder.icmp_signed("<", values[0], _constant(values[0].type, 0))
        return builder.select(negative, _constant(floats.type, np.inf), floats)

    return result(total), lower


@_operation
def by_precision(builder: ir.IRBuilder, single: ir.Value, double: ir.Value) -> ir.Value:
    """The first value in float32 kernels and the second in float64 ones; the other is dropped."""
    return double if _bitwidth(double) == 64 else single


@_operation
def filled(builder: ir.IRBuilder, like: ir.Value, value: ir.Value) -> ir.Value:
    """A vector of ``like``'s type with ``value`` in each lane."""
    return value


def _indexed(array: types.Array, index: types.Type) -> Vector | None:
    spare = array.ndim - (len(index) if isinstance(index, types.BaseTuple) else 1)
    if array.layout != "C" or spare not in (0, 1):
        return None
    return Vector(array.dtype, _VECTOR_BYTES * 8 // array.dtype.bitwidth if spare else 1)


def _data_and_shape(
    context: BaseContext, builder: ir.IRBuilder, kind: types.Type, array: ir.Value
) -> tuple[ir.Value, ir.Value]:
    model = context.data_model_manager[kind]
    return model.get(builder, array, "data"), model.get(builder, array, "shape")


def _address(
    context: BaseContext,
    builder: ir.IRBuilder,
    signature: Signature,
    values: ir.Value,
    vector: Vector,
) -> ir.Value:
    array_type, index_type = signature.args[:2]
    data, shape = _data_and_shape(context, builder, array_type, values[0])
    if isinstance(index_type, types.BaseTuple):
        indices = zip(cgutils.unpack_tuple(builder, values[1]), index_type)
    else:
        indices = zip([values[1]], [index_type])
    offset, *inner = (context.cast(builder, index, kind, types.intp) for index, kind in indices)
    for axis, index in enumerate(inner, start=1):
        offset = builder.add(builder.mul(offset, builder.extract_value(shape, axis)), index)
    element = builder.gep(data, [builder.mul(offset, offset.type(vector.width))])
    return builder.bitcast(element, _llvm_type(vector).as_pointer())


@intrinsic
def load(typing_context: object, array: types.Array, index: types.Type) -> _Typed:
    """Return ``array[index]`` as a vector."""
    vector = _indexed(array, index)
    if vector is None:
        return None

    def lower(
        context: BaseContext,
        builder: ir.IRBuilder,
        signature: Signature,
        values: Sequence[ir.Value],
    ) -> ir.Value:
        address = _address(context, builder, signature, values, vector)
        return builder.load(address, align=vector.dtype.bitwidth // 8)

    return vector(array, index), lower


@intrinsic
def store(
    typing_context: object, array: types.Array, index: types.Type, value: types.Type
) -> _Typed:
    """Set ``array[index]`` to a vector, or fill it with a number."""
    vector = _indexed(array, index)
    if vector is None or _result(vector, value) is None:
        return None

    def lower(
        context: BaseContext,
        builder: ir.IRBuilder,
        signature: Signature,
        values: Sequence[ir.Value],
    ) -> ir.Value:
        address = _address(context, builder, signature, values, vector)
        stored = _broadcast(context, builder, values[2], value, vector)
        builder.store(stored, address, align=vector.dtype.bitwidth // 8)

    return types.none(array, index, value), lower


@intrinsic
def lane(typing_context: object, vector: Vector, index: types.Type) -> _Typed:
    """Return one lane of a vector as a number."""

    def lower(
        context: BaseContext,
        builder: ir.IRBuilder,
        signature: Signature,
        values: Sequence[ir.Value],
    ) -> ir.Value:
        return builder.extract_element(*values)

    return vector.dtype(vector, index), lower


@intrinsic
def load_run(
    typing_context: object, table: types.Array, row: types.Type, start: types.Type
) -> _Typed:
    """Return ``table[row, start : start + 16]`` of a C-contiguous float32 table, unchecked."""

    def lower(
        context: BaseContext,
        builder: ir.IRBuilder,
        signature: Signature,
        values: Sequence[ir.Value],
    ) -> ir.Value:
        data, shape = _data_and_shape(context, builder, table, values[0])
        width = builder.extract_value(shape, 1)
        offset = builder.add(builder.mul(values[1], width), values[2])
        pointer = context.get_value_type(signature.return_type).as_pointer()
        return builder.load(builder.bitcast(builder.gep(data, [offset]), pointer), align=4)

    if table.layout != "C" or table.dtype != types.float32:
        return None
    return Vector(types.float32, lanes(np.float32))(table, types.intp, types.intp), lower


@intrinsic
def lanes_less(typing_context: object, a: Vector, b: Vector) -> _Typed:
    """Return an integer whose bit i tells whether ``a < b`` in lane i."""

    def lower(
        context: BaseContext,
        builder: ir.IRBuilder,
        signature: Signature,
        values: Sequence[ir.Value],
    ) -> ir.Value:
        bits = builder.bitcast(builder.fcmp_ordered("<", *values), ir.IntType(a.width))
        return builder.zext(bits, ir.IntType(64))

    return types.int64(a, b), lower


@intrinsic
def lane_sum(typing_context: object, vector: Vector) -> _Typed:
    """Return the sum of the lanes, added in halves."""

    def lower(
        context: BaseContext,
        builder: ir.IRBuilder,
        signature: Signature,
        values: Sequence[ir.Value],
    ) -> ir.Value:
        value = values[0]
        while (half := value.type.count // 2) > 0:
            kind = ir.VectorType(ir.IntType(32), half)
            low, high = (
                builder.shuffle_vector(value, value, ir.Constant(kind, list(range(at, at + half))))
                for at in (0, half)
            )
            value = builder.fadd(low, high)
        return builder.extract_element(value, ir.IntType(32)(0))

    return vector.dtype(vector), lower


@inline
def decay(distance: Floats) -> Floats:
    """Return exp(-distance) in each lane, to within 2e-7."""
    exponent = maximum(distance * -1.4426950408889634, -60.0)
    whole = rint(exponent)
    x = (exponent - whole) * 0.6931471805599453
    series = fma(fma(fma(x, 1 / 720, 1 / 120), x, 1 / 24), x, 1 / 6)
    return fma(fma(fma(series, x, 0.5), x, 1.0), x, 1.0) * linear_exp2(whole)
