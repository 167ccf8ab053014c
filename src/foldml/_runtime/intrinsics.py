"""Defining operations that numba lacks as LLVM instructions.

An emitter is a function from LLVM values to an LLVM value. A kernel calls the resulting intrinsic on arrays and
numbers instead, with the signature given in the stub beside the intrinsic's module.
"""

from collections.abc import Callable
from functools import wraps
from typing import NamedTuple

from llvmlite.ir import FunctionType, IntType, IRBuilder, Type, Value, VoidType
from numba import types
from numba.extending import intrinsic

from foldml._runtime.numba_internals import BaseContext, Signature

type Emitter = Callable[..., Value]  # type: ignore[explicit-any]  # an `EmitContext`, then a value for each argument
type TypeInference = Callable[..., types.Type]  # type: ignore[explicit-any]  # a type for each argument


class EmitContext(NamedTuple):
    """The builder that receives an intrinsic's instructions, and the numba types of its arguments and result."""

    context: BaseContext
    builder: IRBuilder
    signature: Signature

    def get_llvm_type(self, numba_type: types.Type) -> Type:
        return self.context.get_value_type(numba_type)  # type: ignore[no-untyped-call]  # numba does not annotate it

    @property
    def result_type(self) -> Type:
        return self.get_llvm_type(self.signature.return_type)

    def emit_prefetch(self, address: Value) -> None:
        byte_pointer, int32 = IntType(8).as_pointer(), IntType(32)
        function_type = FunctionType(VoidType(), [byte_pointer, int32, int32, int32])
        function = self.builder.module.declare_intrinsic("llvm.prefetch.p0", fnty=function_type)
        read_access, highest_locality, data_cache = int32(0), int32(3), int32(1)
        self.builder.call(
            function, [self.builder.bitcast(address, byte_pointer), read_access, highest_locality, data_cache]
        )


def build_lowering(emit: Emitter) -> Callable[[BaseContext, IRBuilder, Signature, list[Value]], Value]:
    """Adapt `emit(context, *values)` to the signature of a numba lowering function."""
    return lambda context, builder, signature, values: emit(EmitContext(context, builder, signature), *values)


def define_intrinsic(infer_result_type: TypeInference) -> Callable[[Emitter], object]:
    """Return a decorator that makes an emitter callable from kernels. Integer arguments are widened to int64."""

    def decorate(emit: Emitter) -> object:
        @wraps(emit)
        def resolve_signature(_: object, *argument_types: types.Type) -> tuple[Signature, object]:
            widened = [types.int64 if isinstance(item, types.Integer) else item for item in argument_types]
            return infer_result_type(*widened)(*widened), build_lowering(emit)

        return intrinsic(resolve_signature)

    return decorate
