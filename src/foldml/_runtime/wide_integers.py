"""Integers of more than 64 bits, for exact products. wide_integers.pyi declares the signatures that kernels see.

They support `+`, `-`, `*` and the ordering comparisons, but not `+=`. An int64 operand is sign-extended.
"""

from llvmlite.ir import IntType, Value
from numba import types

from foldml._runtime.intrinsics import EmitContext, define_intrinsic
from foldml._runtime.simd_types import WideIntegerType

_INT128 = WideIntegerType(128)
_FLOAT_SPLIT_BITS = 62


@define_intrinsic(lambda _: _INT128)
def to_int128(code: EmitContext, value: Value) -> Value:
    return code.builder.sext(value, code.result_type)


@define_intrinsic(lambda _: WideIntegerType(320))
def to_int320(code: EmitContext, value: Value) -> Value:
    """Widen a non-negative `value`. LLVM omits the partial products of its upper words, which it knows to be 0."""
    return code.builder.zext(value, code.result_type)


@define_intrinsic(lambda _: types.float64)
def approximate_int128(code: EmitContext, value: Value) -> Value:
    """Convert a `value` in `range(2**125)` with a relative error of at most 2**-52, without a library call."""
    builder = code.builder
    high = builder.trunc(builder.lshr(value, value.type(_FLOAT_SPLIT_BITS)), IntType(64))
    low = builder.trunc(builder.and_(value, value.type((1 << _FLOAT_SPLIT_BITS) - 1)), IntType(64))
    scaled_high = builder.fmul(builder.sitofp(high, code.result_type), code.result_type(2.0**_FLOAT_SPLIT_BITS))
    return builder.fadd(scaled_high, builder.sitofp(low, code.result_type))


@define_intrinsic(lambda _: types.CPointer(_INT128))
def view_as_int128(code: EmitContext, pointer: Value) -> Value:
    """Treat each pair of entries of an int64 array, which must be aligned to 16 bytes, as one integer."""
    return code.builder.bitcast(pointer, code.result_type)
