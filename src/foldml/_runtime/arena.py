"""Many buffers in one allocation. arena.pyi declares the signatures that kernels see.

Each array that a kernel allocates adds its error handling and reference counting to the code that LLVM compiles. A
layout is a named tuple whose buffers are `reserve` calls; `assign_buffers` turns those into pointers into one array.
"""

from itertools import accumulate

from llvmlite.ir import FunctionType, IntType, IRBuilder, Value
from numba import types
from numba.extending import models, register_model

from foldml._runtime.intrinsics import EmitContext, define_intrinsic
from foldml._runtime.numba_internals import DataModelManager

_WORD_BYTES = 8
_CACHE_LINE_BYTES = 64
_INT64 = IntType(64)


class _ReservationType(types.Type):
    """The size in bytes of a buffer of `dtype`."""

    def __init__(self, dtype: types.Type) -> None:
        self.dtype = dtype
        super().__init__(f"Reservation({dtype})")


@register_model(_ReservationType)
class _ReservationModel(models.PrimitiveModel):
    def __init__(self, manager: DataModelManager, reservation_type: _ReservationType) -> None:
        super().__init__(manager, reservation_type, _INT64)  # type: ignore[no-untyped-call]  # numba does not annotate it


@define_intrinsic(lambda _, scalar_class: _ReservationType(scalar_class.dtype))
def reserve(code: EmitContext, size: Value, dtype: Value) -> Value:
    """Describe a buffer of `size` entries. It starts on a cache line, and two spare lines follow it."""
    byte_count = code.builder.mul(size, _INT64(code.signature.return_type.dtype.bitwidth // 8))
    return code.builder.and_(
        code.builder.add(byte_count, _INT64(3 * _CACHE_LINE_BYTES - 1)), _INT64(-_CACHE_LINE_BYTES)
    )


def _emit_offsets(code: EmitContext, layout: Value) -> list[Value]:
    """Return the byte offset of each buffer, followed by their total size."""
    indices = [index for index, field in enumerate(code.signature.args[0]) if isinstance(field, _ReservationType)]
    sizes = [code.builder.extract_value(layout, index) for index in indices]
    return list(accumulate(sizes, code.builder.add, initial=_INT64(0)))


@define_intrinsic(lambda _: types.int64)
def count_arena_words(code: EmitContext, layout: Value) -> Value:
    """Return the length of the int64 array that `assign_buffers` needs."""
    byte_count = code.builder.add(_emit_offsets(code, layout)[-1], _INT64(_CACHE_LINE_BYTES))
    return code.builder.udiv(byte_count, _INT64(_WORD_BYTES))


def _emit_opaque_copy(builder: IRBuilder, pointer: Value) -> Value:
    """Hide how `pointer` was computed. LLVM's loop strength reduction would spend seconds on the sums of the sizes."""
    return builder.asm(FunctionType(pointer.type, [pointer.type]), "", "=r,0", [pointer], side_effect=False)


def _infer_buffers_type(layout_type: types.NamedTuple, _arena: types.Array) -> types.Type:
    fields = [types.CPointer(field.dtype) if isinstance(field, _ReservationType) else field for field in layout_type]
    return types.BaseTuple.from_types(fields, layout_type.instance_class)


@define_intrinsic(_infer_buffers_type)
def assign_buffers(code: EmitContext, layout: Value, arena: Value) -> Value:
    """Replace each reservation by a pointer into `arena`. Call `keep_alive(arena)` after their last use."""
    context, builder, signature = code
    data = builder.bitcast(context.make_array(signature.args[1])(context, builder, arena).data, IntType(8).as_pointer())
    misalignment = builder.and_(builder.neg(builder.ptrtoint(data, _INT64)), _INT64(_CACHE_LINE_BYTES - 1))
    start, offsets = builder.gep(data, [misalignment]), iter(_emit_offsets(code, layout))
    fields = [
        builder.bitcast(
            _emit_opaque_copy(builder, builder.gep(start, [next(offsets)])),
            code.get_llvm_type(signature.return_type[index]),
        )
        if isinstance(field, _ReservationType)
        else builder.extract_value(layout, index)
        for index, field in enumerate(signature.args[0])
    ]
    return context.make_tuple(builder, signature.return_type, fields)
