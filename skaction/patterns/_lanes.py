"""Vector operations that matching needs besides those of :mod:`skaction._simd`."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from skaction._jit import inline
from skaction._simd import Vector, fma, lanes, linear_exp2, maximum, rint

#: Matching runs in float32, on this many windows or features at a time.
LANES = lanes(np.float32)


@intrinsic
def load_run(typing_context: Any, table: Any, row: Any, start: Any) -> Any:
    """Return ``table[row, start : start + LANES]`` of a C-contiguous float32 table, unchecked."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        array = context.make_array(table)(context, builder, values[0])
        width = builder.extract_value(array.shape, 1)
        offset = builder.add(builder.mul(values[1], width), values[2])
        pointer = context.get_value_type(signature.return_type).as_pointer()
        return builder.load(builder.bitcast(builder.gep(array.data, [offset]), pointer), align=4)

    if table.layout != "C" or table.dtype != types.float32:
        return None
    return Vector(types.float32, LANES)(table, types.intp, types.intp), lower


@intrinsic
def lanes_less(typing_context: Any, a: Any, b: Any) -> Any:
    """Return an integer whose bit i tells whether ``a < b`` in lane i."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        bits = builder.bitcast(builder.fcmp_ordered("<", *values), ir.IntType(a.width))
        return builder.zext(bits, ir.IntType(64))

    return types.int64(a, b), lower


@intrinsic
def total(typing_context: Any, vector: Any) -> Any:
    """Return the sum of the lanes, added in halves."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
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
def decay(distance: Any) -> Any:
    """Return exp(-distance) in each lane, to within 2e-7."""
    exponent = maximum(distance * -1.4426950408889634, -60.0)
    whole = rint(exponent)
    x = (exponent - whole) * 0.6931471805599453
    series = fma(fma(fma(x, 1 / 720, 1 / 120), x, 1 / 24), x, 1 / 6)
    return fma(fma(fma(series, x, 0.5), x, 1.0), x, 1.0) * linear_exp2(whole)
