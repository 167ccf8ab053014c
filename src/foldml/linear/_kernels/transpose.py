"""Transposition of a tile in SIMD registers, as LLVM instructions, because the compiler would emit scalar moves.

transpose.pyi declares the signature that kernels call.
"""

from llvmlite.ir import DoubleType, IntType, IRBuilder, Value, VectorType
from numba import types

from foldml._runtime.intrinsics import EmitContext, define_intrinsic

TILE_ROWS, TILE_COLUMNS = 8, 4


def _emit_shuffle(builder: IRBuilder, first: Value, second: Value, indices: range) -> Value:
    return builder.shuffle_vector(first, second, VectorType(IntType(32), len(indices))(list(indices)))


def _emit_concatenation(builder: IRBuilder, vectors: list[Value]) -> Value:
    if len(vectors) == 1:
        return vectors[0]
    middle = len(vectors) // 2
    first, second = _emit_concatenation(builder, vectors[:middle]), _emit_concatenation(builder, vectors[middle:])
    return _emit_shuffle(builder, first, second, range(2 * first.type.count))


def _infer_result_type(*argument_types: types.Type) -> types.Type:
    if any(isinstance(argument, types.Array) and argument.layout != "C" for argument in argument_types):
        raise TypeError(f"transpose_tile has the argument types {argument_types}; expected C-contiguous arrays.")
    return types.none


@define_intrinsic(_infer_result_type)
def transpose_tile(
    code: EmitContext,
    values: Value,
    row_starts: Value,
    prefetch_starts: Value,
    origin: Value,
    j: Value,
    block: Value,
    i: Value,
) -> Value:
    """Set `block[j + c, i + r] = values[row_starts[r] + j + c] - origin[j + c]` for each tile row r and column c.

    The same columns of the rows at `prefetch_starts` are prefetched, because the hardware cannot predict them.
    """
    context, builder, signature = code
    source, origin_array, destination = (
        context.make_array(signature.args[index])(context, builder, array)
        for index, array in ((0, values), (3, origin), (5, block))
    )

    def emit_vector_pointer(data: Value, offset: Value, size: int) -> Value:
        return builder.bitcast(builder.gep(data, [offset]), VectorType(DoubleType(), size).as_pointer())

    def emit_row_load(data: Value, offset: Value) -> Value:
        return builder.load(emit_vector_pointer(data, offset, TILE_COLUMNS), align=8)

    rows = [emit_row_load(source.data, builder.add(builder.extract_value(row_starts, r), j)) for r in range(TILE_ROWS)]
    for r in range(TILE_ROWS):
        code.emit_prefetch(builder.gep(source.data, [builder.add(builder.extract_value(prefetch_starts, r), j)]))
    shift, stride = emit_row_load(origin_array.data, j), builder.extract_value(destination.shape, 1)
    tile = _emit_concatenation(builder, [builder.fsub(row, shift) for row in rows])
    for c in range(TILE_COLUMNS):
        offset = builder.add(builder.mul(builder.add(j, j.type(c)), stride), i)
        column = _emit_shuffle(builder, tile, tile, range(c, TILE_ROWS * TILE_COLUMNS, TILE_COLUMNS))
        builder.store(column, emit_vector_pointer(destination.data, offset, TILE_ROWS), align=8)
    return context.get_dummy_value()
