"""numba's types for SIMD vectors and wide integers, and their operators, which promote an ordinary scalar operand."""

import operator
from collections.abc import Callable, Iterable
from functools import partial

from llvmlite.ir import IntType, IRBuilder, Value, VectorType
from numba import types
from numba.extending import lower_builtin, models, register_model, type_callable

from foldml._runtime.intrinsics import EmitContext, Emitter, build_lowering
from foldml._runtime.numba_internals import DataModelManager

LANE_COUNT = 8
LANE_INDEX = IntType(32)

_COMPARISONS = frozendict({"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge})
_INSTRUCTIONS = frozendict(
    add=operator.add,
    sub=operator.sub,
    mul=operator.mul,
    div=operator.truediv,
    and_=operator.and_,
    or_=operator.or_,
    xor=operator.xor,
    shl=operator.lshift,
    ashr=operator.rshift,
)


class _ExtendedType(types.Type):
    """A type that LLVM has and numba lacks."""


class SimdType(_ExtendedType):
    def __init__(self, dtype: types.Type) -> None:
        self.dtype = dtype
        super().__init__(f"Vector({dtype})")


@register_model(SimdType)
class _SimdModel(models.PrimitiveModel):
    def __init__(self, manager: DataModelManager, simd_type: SimdType) -> None:
        element_type = manager.lookup(simd_type.dtype).get_value_type()  # type: ignore[no-untyped-call]  # numba does not annotate it
        super().__init__(manager, simd_type, VectorType(element_type, LANE_COUNT))  # type: ignore[no-untyped-call]  # numba does not annotate it


class WideIntegerType(_ExtendedType):
    def __init__(self, bitwidth: int) -> None:
        self.bitwidth = bitwidth
        super().__init__(f"Int{bitwidth}")


@register_model(WideIntegerType)
class _WideIntegerModel(models.PrimitiveModel):
    def __init__(self, manager: DataModelManager, integer_type: WideIntegerType) -> None:
        super().__init__(manager, integer_type, IntType(integer_type.bitwidth))  # type: ignore[no-untyped-call]  # numba does not annotate it


def find_common_type(*operand_types: types.Type) -> types.Type:
    """Return the first vector or wide integer type among the operands, or else float64 or int64."""
    scalar_type = types.float64 if any(isinstance(item, types.Float) for item in operand_types) else types.int64
    return next((item for item in operand_types if isinstance(item, _ExtendedType)), scalar_type)


def emit_shuffle(builder: IRBuilder, first: Value, second: Value, lanes: Iterable[int]) -> Value:
    """Select `lanes` from the concatenation of `first` and `second`."""
    return builder.shuffle_vector(first, second, VectorType(LANE_INDEX, LANE_COUNT)(list(lanes)))


def emit_cast(code: EmitContext, value: Value, source_type: types.Type, target_type: types.Type) -> Value:
    """Convert `value` to `target_type`, broadcasting a scalar if the target is a vector."""
    if isinstance(target_type, WideIntegerType) and isinstance(source_type, types.Integer):
        return code.builder.sext(value, code.get_llvm_type(target_type))
    if isinstance(source_type, SimdType) or not isinstance(target_type, SimdType):
        return code.context.cast(code.builder, value, source_type, target_type)  # type: ignore[no-untyped-call]  # numba does not annotate it
    zeros = code.get_llvm_type(target_type)(None)
    vector = code.builder.insert_element(zeros, emit_cast(code, value, source_type, target_type.dtype), LANE_INDEX(0))
    return emit_shuffle(code.builder, vector, zeros, [0] * LANE_COUNT)


def promote_operands(code: EmitContext, a: Value, b: Value) -> tuple[Value, Value]:
    """Convert the last two arguments of an intrinsic to their common type."""
    a_type, b_type = code.signature.args[-2:]
    common_type = find_common_type(a_type, b_type)
    return emit_cast(code, a, a_type, common_type), emit_cast(code, b, b_type, common_type)


def emit_comparison(predicate: str, builder: IRBuilder, a: Value, b: Value) -> Value:
    return builder.icmp_signed(predicate, a, b) if _is_integer(a) else builder.fcmp_ordered(predicate, a, b)


def _emit_arithmetic(instruction: str, builder: IRBuilder, a: Value, b: Value) -> Value:
    return getattr(builder, instruction if _is_integer(a) else f"f{instruction}")(a, b)


def _is_integer(value: Value) -> bool:
    return isinstance(getattr(value.type, "element", value.type), IntType)


def _register_operator(
    function: Emitter, emit: Callable[[IRBuilder, Value, Value], Value], is_comparison: bool
) -> None:
    def infer_result_type(a: types.Type, b: types.Type) -> types.Type | None:
        common_type = find_common_type(a, b)
        if not isinstance(common_type, _ExtendedType):
            return None
        boolean_type = SimdType(types.boolean) if isinstance(common_type, SimdType) else types.boolean
        return boolean_type if is_comparison else common_type

    type_callable(function)(lambda _: infer_result_type)
    for operand_types in ((_ExtendedType, _ExtendedType), (_ExtendedType, types.Number), (types.Number, _ExtendedType)):
        register = lower_builtin(function, *operand_types)  # type: ignore[no-untyped-call]  # numba does not annotate it
        register(build_lowering(lambda code, a, b: emit(code.builder, *promote_operands(code, a, b))))


for _predicate, _function in _COMPARISONS.items():
    _register_operator(_function, partial(emit_comparison, _predicate), is_comparison=True)
for _instruction, _function in _INSTRUCTIONS.items():
    _register_operator(_function, partial(_emit_arithmetic, _instruction), is_comparison=False)
