"""References to named tuples. references.pyi declares the signatures that kernels see.

numba passes each field of a tuple as an argument of its own, so the time to compile a subroutine grows with the size of
the tuples that it receives. A reference is one argument, and LLVM removes it once the subroutines are inlined.
"""

import numpy as np
from llvmlite.ir import ArrayType, IntType, Value
from numba import types
from numba.extending import models, register_model

from foldml._runtime.intrinsics import EmitContext, define_intrinsic

_WORD_BYTES = 8


class _ReferenceType(types.Record):
    """numba's type for a pointer to a structure, with one word for each field of `tuple_type`."""

    def __init__(self, tuple_type: types.NamedTuple) -> None:
        fields = [
            (name, {"type": field_type, "offset": index * _WORD_BYTES})
            for index, (name, field_type) in enumerate(zip(tuple_type.fields, tuple_type, strict=True))
        ]
        super().__init__(fields, len(fields) * _WORD_BYTES, aligned=True)

    @property
    def dtype(self) -> np.dtype[np.void]:
        """Opaque bytes, because NumPy has no dtype for a pointer field."""
        return np.dtype((np.void, self.size))


register_model(_ReferenceType)(models.RecordModel)


@define_intrinsic(_ReferenceType)
def to_reference(code: EmitContext, record: Value) -> Value:
    """Copy a named tuple of numbers and pointers to the stack frame of the caller, which must not return the result."""
    context, builder, signature = code
    with builder.goto_entry_block():
        words = builder.alloca(ArrayType(IntType(64), len(signature.args[0])))
    for index, field_type in enumerate(signature.args[0]):
        word = builder.gep(words, [IntType(32)(0), IntType(32)(index)], inbounds=True)
        pointer = builder.bitcast(word, context.get_data_type(field_type).as_pointer())
        context.pack_value(builder, field_type, builder.extract_value(record, index), pointer)
    return builder.bitcast(words, code.result_type)
