"""SIMD intrinsics on portable LLVM vectors of eight lanes, named after the conventional instructions.

The prologue of a loop that LLVM vectorizes takes longer than a whole histogram of twenty bins, so kernels with short
loops vectorize them explicitly. simd.pyi declares the signatures that kernels see.
"""

from collections.abc import Callable
from functools import partial

from llvmlite.ir import FunctionType, IntType, IRBuilder, Value, VectorType
from numba import types

from foldml._runtime.intrinsics import EmitContext, define_intrinsic
from foldml._runtime.pointers import emit_scalar_load
from foldml._runtime.simd_types import (
    LANE_COUNT,
    LANE_INDEX,
    SimdType,
    emit_cast,
    emit_comparison,
    emit_shuffle,
    find_common_type,
    promote_operands,
)

_INT32_VECTOR, _INT64_VECTOR, _FLOAT64_VECTOR = SimdType(types.int32), SimdType(types.int64), SimdType(types.float64)
_COMPRESS_PERMUTATIONS = bytes(
    lane for mask in range(1 << LANE_COUNT) for bit in (1, 0) for lane in range(LANE_COUNT) if mask >> lane & 1 == bit
)
"""For each mask, the indices of its set lanes and then those of its clear lanes."""


class Vector[N]:
    """The annotation of a vector in a kernel. Its values exist only in compiled code."""


def _emit_vector_pointer(code: EmitContext, pointer: Value, start: Value) -> Value:
    vector_type = code.get_llvm_type(SimdType(code.signature.args[0].dtype))
    return code.builder.bitcast(code.builder.gep(pointer, [start]), vector_type.as_pointer())


def _build_vector(code: EmitContext, emit_lane: Callable[[int], Value]) -> Value:
    vector = code.result_type(None)
    for lane in range(LANE_COUNT):
        vector = code.builder.insert_element(vector, emit_lane(lane), LANE_INDEX(lane))
    return vector


@define_intrinsic(lambda pointer, _: SimdType(pointer.dtype))
def load(code: EmitContext, pointer: Value, start: Value) -> Value:
    """Return `array[start : start + LANE_COUNT]`."""
    return code.builder.load(_emit_vector_pointer(code, pointer, start), align=4)


@define_intrinsic(lambda pointer, *_: SimdType(pointer.dtype))
def gather(code: EmitContext, pointer: Value, indices: Value, start: Value, stride: Value) -> Value:
    """Return `array[indices[start : start + LANE_COUNT] * stride]`. Scalar loads often beat a gather instruction."""
    builder = code.builder

    def emit_lane(lane: int) -> Value:
        index = emit_scalar_load(code, indices, builder.add(start, start.type(lane)), types.int32)
        offset = builder.mul(builder.zext(index, stride.type), stride)
        return emit_scalar_load(code, pointer, offset, code.signature.args[0].dtype)

    return _build_vector(code, emit_lane)


@define_intrinsic(lambda *_: types.none)
def store(code: EmitContext, pointer: Value, start: Value, vector: Value) -> Value:
    """Set `array[start : start + LANE_COUNT]`, truncating integers to the width of the array's elements."""
    target = _emit_vector_pointer(code, pointer, start)
    code.builder.store(code.builder.trunc(vector, target.type.pointee), target, align=4)
    return code.context.get_dummy_value()


@define_intrinsic(SimdType)
def broadcast(code: EmitContext, value: Value) -> Value:
    return emit_cast(code, value, code.signature.args[0], code.signature.return_type)


@define_intrinsic(lambda vector: vector)
def broadcast_last(code: EmitContext, vector: Value) -> Value:
    return emit_shuffle(code.builder, vector, vector, [LANE_COUNT - 1] * LANE_COUNT)


@define_intrinsic(lambda _: _INT32_VECTOR)
def arange(code: EmitContext, start: Value) -> Value:
    """Return the int32 vector `start, start + 1, ...`."""
    lane_indices = code.result_type(list(range(LANE_COUNT)))
    return code.builder.add(emit_cast(code, start, types.int64, _INT32_VECTOR), lane_indices)


@define_intrinsic(lambda _: _INT64_VECTOR)
def to_int64(code: EmitContext, vector: Value) -> Value:
    return code.builder.sext(vector, code.result_type)


@define_intrinsic(lambda _: _INT32_VECTOR)
def to_int32(code: EmitContext, vector: Value) -> Value:
    return code.builder.trunc(vector, code.result_type)


@define_intrinsic(lambda _: _FLOAT64_VECTOR)
def to_float64(code: EmitContext, vector: Value) -> Value:
    return code.builder.sitofp(vector, code.result_type)


@define_intrinsic(lambda _: _INT64_VECTOR)
def round_to_int64(code: EmitContext, vector: Value) -> Value:
    """Round to the nearest integer, with ties to even."""
    function_type = FunctionType(vector.type, [vector.type])
    rint = code.builder.module.declare_intrinsic(f"llvm.rint.v{LANE_COUNT}f64", fnty=function_type)
    return code.builder.fptosi(code.builder.call(rint, [vector]), code.result_type)


@define_intrinsic(lambda _, a, b: find_common_type(a, b))
def select(code: EmitContext, condition: Value, if_true: Value, if_false: Value) -> Value:
    """Choose between two vectors or scalars without a branch, which the CPU could mispredict."""
    result = code.builder.select(condition, *promote_operands(code, if_true, if_false))
    result.set_metadata("unpredictable", code.builder.module.add_metadata([]))
    return result


def _emit_extremum(predicate: str, builder: IRBuilder, a: Value, b: Value) -> Value:
    return builder.select(emit_comparison(predicate, builder, a, b), a, b)


@define_intrinsic(find_common_type)
def maximum(code: EmitContext, a: Value, b: Value) -> Value:
    return _emit_extremum(">", code.builder, *promote_operands(code, a, b))


@define_intrinsic(find_common_type)
def minimum(code: EmitContext, a: Value, b: Value) -> Value:
    return _emit_extremum("<", code.builder, *promote_operands(code, a, b))


@define_intrinsic(lambda vector: vector)
def prefix_sum(code: EmitContext, vector: Value) -> Value:
    """Return the inclusive prefix sums of the lanes."""
    for distance in (1, 2, 4):
        lanes = range(LANE_COUNT - distance, 2 * LANE_COUNT - distance)
        vector = code.builder.add(vector, emit_shuffle(code.builder, vector.type(None), vector, lanes))
    return vector


def _emit_bitmask(builder: IRBuilder, mask: Value) -> Value:
    return builder.zext(builder.bitcast(mask, IntType(LANE_COUNT)), IntType(64))


@define_intrinsic(lambda _, vector: vector)
def compress(code: EmitContext, mask: Value, vector: Value) -> Value:
    """Move the lanes where `mask` is set to the front, in order. LLVM's own `compress` is slow before AVX-512."""
    builder = code.builder
    table = code.context.insert_const_bytes(builder.module, _COMPRESS_PERMUTATIONS, "compress_permutations")
    table = builder.bitcast(table, VectorType(IntType(8), LANE_COUNT).as_pointer())
    entry = builder.load(builder.gep(table, [_emit_bitmask(builder, mask)]), align=1)
    permutation = builder.zext(entry, code.get_llvm_type(_INT32_VECTOR))
    return _build_vector(
        code, lambda lane: builder.extract_element(vector, builder.extract_element(permutation, LANE_INDEX(lane)))
    )


@define_intrinsic(lambda _: types.int64)
def count_true(code: EmitContext, mask: Value) -> Value:
    return code.builder.ctpop(_emit_bitmask(code.builder, mask))


@define_intrinsic(lambda _: types.int64)
def find_first_true(code: EmitContext, mask: Value) -> Value:
    """Return the index of the first set lane, or `LANE_COUNT` if none is set."""
    lane = code.builder.cttz(code.builder.bitcast(mask, IntType(LANE_COUNT)), IntType(1)(0))
    return code.builder.zext(lane, code.result_type)


def _define_reduction(combine: Callable[[IRBuilder, Value, Value], Value]) -> object:
    @define_intrinsic(lambda vector: vector.dtype)
    def reduce_lanes(code: EmitContext, vector: Value) -> Value:
        for distance in (4, 2, 1):
            swapped = emit_shuffle(code.builder, vector, vector, [lane ^ distance for lane in range(LANE_COUNT)])
            vector = combine(code.builder, vector, swapped)
        return code.builder.extract_element(vector, LANE_INDEX(0))

    return reduce_lanes


reduce_max = _define_reduction(partial(_emit_extremum, ">"))
reduce_min = _define_reduction(partial(_emit_extremum, "<"))
reduce_or = _define_reduction(IRBuilder.or_)
reduce_add = _define_reduction(IRBuilder.add)
