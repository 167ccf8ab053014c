"""Intrinsics that treat arrays as raw pointers.

The split search of a tree node with ten rows takes about 100 ns, so the overhead of an array (its shape, its strides
and the check for a negative index) would cost more than the search. pointers.pyi declares the signatures that kernels
see.
"""

from collections.abc import Callable

from llvmlite.ir import Value
from numba import types

from foldml._runtime.intrinsics import EmitContext, define_intrinsic
from foldml._runtime.numba_internals import impl_ret_borrowed


def _map_array_types(convert: Callable[[types.Array], types.Type]) -> Callable[[types.BaseTuple], types.Type]:
    return lambda record_type: types.BaseTuple.from_types(
        [convert(item) if isinstance(item, types.Array) else item for item in record_type], record_type.instance_class
    )


@define_intrinsic(_map_array_types(lambda array_type: types.CPointer(array_type.dtype)))
def to_pointers(code: EmitContext, record: Value) -> Value:
    """Replace each array of a named tuple by its data pointer. Call `keep_alive` after the last use of the result."""
    context, builder, signature = code

    def convert_field(index: int, field_type: types.Type) -> Value:
        field = builder.extract_value(record, index)
        is_array = isinstance(field_type, types.Array)
        return context.make_array(field_type)(context, builder, field).data if is_array else field

    fields = [convert_field(index, field_type) for index, field_type in enumerate(signature.args[0])]
    return context.make_tuple(builder, signature.return_type, fields)


@define_intrinsic(_map_array_types(lambda array_type: array_type.copy(readonly=True)))
def to_read_only(code: EmitContext, record: Value) -> Value:
    """Return the same named tuple with each array read-only."""
    return impl_ret_borrowed(code.context, code.builder, code.signature.return_type, record)


@define_intrinsic(lambda _: types.none)
def keep_alive(code: EmitContext, record: Value) -> Value:
    """Keep arrays allocated up to this point. numba frees an array after its last use, which ignores pointers to it."""
    return code.context.get_dummy_value()


@define_intrinsic(lambda pointer, _: pointer)
def advance(code: EmitContext, pointer: Value, offset: Value) -> Value:
    """Return the pointer to `array[offset:]`."""
    return code.builder.gep(pointer, [offset])


def emit_scalar_load(code: EmitContext, pointer: Value, index: Value, element_type: types.Number) -> Value:
    """Emit an unordered atomic load, which LLVM never vectorizes and which costs no more than a plain load."""
    return code.builder.load_atomic(code.builder.gep(pointer, [index]), "unordered", element_type.bitwidth // 8)


@define_intrinsic(lambda pointer, _: types.int64 if pointer.dtype in types.integer_domain else types.float64)
def load_scalar(code: EmitContext, pointer: Value, index: Value) -> Value:
    """Return `array[index]` and prevent vectorization of the loop, which is short or would need slow gathers."""
    element_type = code.signature.args[0].dtype
    value = emit_scalar_load(code, pointer, index, element_type)
    return code.context.cast(code.builder, value, element_type, code.signature.return_type)


@define_intrinsic(lambda _: types.none)
def prefetch(code: EmitContext, pointer: Value) -> Value:
    code.emit_prefetch(pointer)
    return code.context.get_dummy_value()


def _emit_record_pointer(code: EmitContext, pointer: Value, index: Value, record_type: types.Type) -> Value:
    return code.builder.gep(code.builder.bitcast(pointer, code.get_llvm_type(record_type).as_pointer()), [index])


@define_intrinsic(lambda *_: types.none)
def store_record(code: EmitContext, pointer: Value, index: Value, record: Value) -> Value:
    """Write a named tuple of integers to `index` of an int64 array that is treated as an array of such tuples."""
    code.builder.store(record, _emit_record_pointer(code, pointer, index, code.signature.args[2]))
    return code.context.get_dummy_value()


def _infer_record_type(_pointer: types.Type, _index: types.Type, class_type: types.NamedTupleClass) -> types.Type:
    return types.NamedUniTuple(types.int64, len(class_type.instance_class._fields), class_type.instance_class)


@define_intrinsic(_infer_record_type)
def load_record(code: EmitContext, pointer: Value, index: Value, record_class: Value) -> Value:
    """Read the named tuple that `store_record` wrote to `index`."""
    return code.builder.load(_emit_record_pointer(code, pointer, index, code.signature.return_type))
