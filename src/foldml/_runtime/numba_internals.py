"""Every use of numba's private API, which is why numba is pinned to one minor version.

Each customization applies to foldml's own dispatchers, so other users of numba in the process are unaffected.
"""

# numba does not annotate its private API.
# mypy: disable-error-code="no-untyped-call, attr-defined, call-arg"

import copy
import hashlib
import pickle
import sysconfig
from collections.abc import Callable, Mapping, Sequence
from functools import cache, wraps
from types import FunctionType
from typing import NoReturn

import llvmlite
import numba
import numpy as np
from llvmlite.binding import (
    ModuleRef,
    create_pass_builder,
    create_pipeline_tuning_options,
    get_process_triple,
)
from llvmlite.ir import IRBuilder, Module, Type, Value
from numba.core import cgutils, config, serialize, typed_passes, types, untyped_passes, utils
from numba.core.base import BaseContext as BaseContext
from numba.core.caching import NullCache
from numba.core.codegen import JITCodeLibrary, JITCPUCodegen, get_host_cpu_features
from numba.core.compiler import Compiler, CompileResult
from numba.core.compiler_machinery import PassManager, register_pass
from numba.core.datamodel.manager import DataModelManager as DataModelManager
from numba.core.imputils import impl_ret_borrowed as impl_ret_borrowed
from numba.core.lowering import Lower
from numba.core.pythonapi import EnvironmentManager, PythonAPI
from numba.core.runtime.nrt import rtsys
from numba.core.typing.context import Context as TypingContext
from numba.core.typing.templates import Signature as Signature
from numba.extending import intrinsic
lazy from numba.core.typing.npydecl import parse_dtype, parse_shape
lazy from numba.np.arrayobj import _empty_nd_impl, _parse_empty_args

from foldml._runtime import kernel_cache
from foldml._runtime.compile_notice import COMPILE_NOTICE
from foldml._runtime.cpu_target import select_cpu_target
from foldml._runtime.source_digest import compute_source_digest
lazy from foldml._base.results import ResourceError

JIT_DISABLED_MESSAGE = (
    "NUMBA_DISABLE_JIT is set, but foldml's kernels use SIMD instructions and cannot run as Python; "
    "unset it, or set it to 0."
)

_WRAPPER_PREFIX = "_ZN7cpython"
_OPERATOR_IDS = frozenset(map(id, utils.OPERATORS_TO_BUILTINS))
_CODE_GENERATION_SETTINGS = ("OPT", "LOOP_VECTORIZE", "SLP_VECTORIZE", "BOUNDSCHECK", "DEBUGINFO_DEFAULT")


def create_kernel[**P, R](
    function: Callable[P, R], options: Mapping[str, object], expand_loops: bool = True
) -> Callable[P, R]:
    """Return a dispatcher that Python can call, backed by the kernel cache.

    Without `expand_loops`, LLVM unrolls and vectorizes no loop, and inlines only the subroutines that demand it.
    """
    assert isinstance(function, FunctionType) and function.__closure__ is None, "the cache key covers no closure"
    if is_jit_disabled():
        return wraps(function)(lambda *_, **__: _report_disabled_jit())
    dispatcher = _create_dispatcher(function, options, _KernelCompiler if expand_loops else _CompactKernelCompiler)
    vars(dispatcher)["_cache"] = _KernelCache(function)
    return dispatcher


def create_subroutine[**P, R](function: Callable[P, R], options: Mapping[str, object]) -> Callable[P, R]:
    """Return a dispatcher that only kernels can call.

    numba would compile it again for each literal argument, such as a counter's initial 0, so literals are widened.
    """
    if is_jit_disabled():
        return function
    dispatcher = _create_dispatcher(function, options, _SubroutineCompiler)
    get_template = dispatcher.get_call_template
    vars(dispatcher)["get_call_template"] = lambda arguments, keywords: get_template(
        tuple(map(numba.types.unliteral, arguments)), keywords
    )
    return dispatcher


def is_jit_disabled() -> bool:
    return bool(config.DISABLE_JIT)


def is_cached(dispatcher: object, signature: tuple[types.Type, ...]) -> bool:
    return kernel_cache.read_entry(dispatcher._cache.compute_key(signature)) is not None


def compile_kernel(dispatcher: object, signature: tuple[types.Type, ...]) -> None:
    dispatcher.compile(signature)


def _report_disabled_jit() -> NoReturn:
    raise ResourceError(JIT_DISABLED_MESSAGE)


def _create_dispatcher[**P, R](
    function: Callable[P, R], options: Mapping[str, object], compiler: type[Compiler]
) -> Callable[P, R]:
    dispatcher: Callable[P, R] = numba.njit(**options, pipeline_class=compiler)(function)  # type: ignore[call-overload]  # its stubs lack these options
    return dispatcher


class _KernelLibrary(JITCodeLibrary):
    def _optimize_functions(self, ll_module: ModuleRef) -> None:
        """Skip the declarations and the wrapper. Lighter passes on the rest leave some loops without SIMD code."""
        ll_module.data_layout = self._codegen._data_layout
        for function in ll_module.functions:
            if not function.is_declaration and not function.name.startswith(_WRAPPER_PREFIX):
                passes, builder = self._codegen._function_pass_manager()
                passes.run(function, builder)

    def add_ir_module(self, ir_module: Module) -> None:
        """Exempt the wrapper that Python calls from optimization: it is large, and consists of calls of the C API."""
        for function in ir_module.functions:
            if function.name.startswith(_WRAPPER_PREFIX):
                function.attributes.add("noinline")
                function.attributes.add("optnone")
        super().add_ir_module(ir_module)


class _CompactLibrary(_KernelLibrary):
    def _optimize_final_module(self) -> None:
        tuning = create_pipeline_tuning_options(speed_level=2)
        tuning.loop_unrolling = tuning.loop_interleaving = tuning.loop_vectorization = False
        tuning.inlining_threshold = 0
        # The first pipeline inlines the subroutines, so that the second optimizes each of them only in its caller.
        inliner, inliner_builder = self._codegen._module_pass_manager(opt=0, cost="cheap")
        inliner.run(self._final_module, inliner_builder)
        builder = create_pass_builder(self._codegen._tm, tuning)
        passes = builder.getModulePassManager()
        passes.add_refprune_pass()
        passes.run(self._final_module, builder)


class _PortableCodegen(JITCPUCodegen):
    """Emits code for the host's level in `cpu_target`, instead of for its exact CPU model."""

    _library_class = _KernelLibrary

    def _get_host_cpu_name(self) -> str:
        # numba's list follows NUMBA_CPU_FEATURES and NUMBA_ENABLE_AVX, which can only lower the level.
        features = _parse_features(self._get_host_cpu_features()) & _parse_features(get_host_cpu_features())
        return select_cpu_target(get_process_triple(), features)

    def _customize_tm_features(self) -> str:
        return ""


def _parse_features(features: str) -> set[str]:
    return {feature[1:] for feature in features.split(",") if feature.startswith("+")}


@cache
def _get_codegen() -> _PortableCodegen:
    return _PortableCodegen("foldml")


class _UnoptimizedLibrary(_KernelLibrary):
    def _optimize_final_module(self) -> None:
        """Do nothing: the kernel that links this library optimizes it."""

    def _finalize_final_module(self) -> None:
        self._finalized = True


def _define_allocator(is_zeroed: bool) -> object:
    """Return an intrinsic for `np.empty` or `np.zeros`, which numba would compile for each shape type and dtype."""

    def emit(context: BaseContext, builder: IRBuilder, signature: Signature, values: list[Value]) -> Value:
        array = _empty_nd_impl(context, builder, *_parse_empty_args(context, builder, signature, values))
        if is_zeroed:
            cgutils.memset(builder, array.data, builder.mul(array.itemsize, array.nitems), 0)
        return array._getvalue()

    def allocate_array(_: object, shape: types.Type, dtype: types.Type | None = None) -> tuple[Signature, object]:
        element_type = types.float64 if dtype is None else parse_dtype(dtype)
        return types.Array(element_type, parse_shape(shape), "C")(shape, dtype or types.none), emit

    return intrinsic(allocate_array)


class _MemoizedOperator(types.Function):
    """An operator that remembers its signatures for scalars, vectors and pointers.

    numba tries each template of the operator at each use, in each round of type inference and again in lowering.
    """

    def __init__(self, operator_type: types.Function) -> None:
        super().__init__(operator_type.templates)
        self._signatures: dict[tuple[types.Type, ...], Signature | None] = {}

    def get_call_type(
        self, context: TypingContext, args: Sequence[types.Type], kws: Mapping[str, types.Type]
    ) -> Signature | None:
        # An operator on arrays or tuples may be compiled with the options of its caller, such as `fastmath`.
        operands = tuple(args)
        if operands not in self._signatures or any(isinstance(item, types.Array | types.BaseTuple) for item in args):
            self._signatures[operands] = super().get_call_type(context, operands, kws)
        return self._signatures[operands]


@cache
def _get_typing_context(numba_context: TypingContext) -> TypingContext:
    """Return a view of `numba_context` with faster implementations of the allocators and the operators."""
    allocators = {id(np.empty): _define_allocator(is_zeroed=False), id(np.zeros): _define_allocator(is_zeroed=True)}
    numba_context.refresh()  # registers the allocators
    memoize_operator = cache(_MemoizedOperator)

    def resolve_value_type(value: object) -> types.Type:
        value_type = numba_context.resolve_value_type(allocators.get(id(value), value))
        return memoize_operator(value_type) if id(value) in _OPERATOR_IDS else value_type

    context = copy.copy(numba_context)
    vars(context)["resolve_value_type"] = resolve_value_type
    return context


class _Lowerer(Lower):
    def delvar(self, name: str) -> None:
        """Skip a variable without a reference count, for which numba would allocate and clear a stack slot."""
        if self.context.enable_nrt and self.context.data_model_manager[self.typeof(name)].contains_nrt_meminfo():
            super().delvar(name)

    def alloca_lltype(self, name: str, lltype: Type, datamodel: object = None) -> Value:
        """Omit the debug information, for which numba would measure the type by parsing an LLVM module."""
        return cgutils.alloca_once(self.builder, lltype, name=name)


@register_pass(mutates_CFG=False, analysis_only=False)
class _Lowering(typed_passes.NativeLowering):
    _name = "foldml_lowering"
    lowering_class = _Lowerer


_PASSES = (
    untyped_passes.TranslateByteCode,
    untyped_passes.FixupArgs,
    untyped_passes.IRProcessing,
    untyped_passes.DeadBranchPrune,
    untyped_passes.GenericRewrites,
    untyped_passes.ReconstructSSA,
    typed_passes.NopythonTypeInference,
    typed_passes.PreLowerStripPhis,
    typed_passes.IRLegalization,
    typed_passes.AnnotateTypes,
    _Lowering,
    typed_passes.NoPythonBackend,
)
"""numba's pipeline without its passes for closures, `with`, literal unrolling and the fusion of array expressions."""


class _Compiler(Compiler):
    """Compiles with `_PASSES`, in its own views of numba's shared contexts."""

    def define_pipelines(self) -> object:
        self.state.typingctx = _get_typing_context(self.state.typingctx)
        self.state.targetctx = self.state.targetctx.subtarget(typing_context=self.state.typingctx)
        pipeline = PassManager("nopython")
        pipeline._ENFORCING = False  # the passes that need a liveness analysis run their own
        for compiler_pass in _PASSES:
            pipeline.add_pass(compiler_pass)
        pipeline.finalize()
        return [pipeline]


class _SubroutineCompiler(_Compiler):
    """Emits LLVM IR only. numba would optimize a subroutine and emit machine code again for each level of callers."""

    def define_pipelines(self) -> object:
        pipelines, state = super().define_pipelines(), self.state
        state.library = _UnoptimizedLibrary(_get_codegen(), state.func_id.func_qualname)
        # The entry point serves only as a dictionary key, so any unique built-in function will do.
        state.targetctx = state.targetctx.subtarget(get_executable=lambda *_: object().__sizeof__)
        return pipelines


class _UninterruptibleBoxing(PythonAPI):
    """Converts a kernel's result to Python objects without running Python code.

    numba unpickles the class of each returned array or named tuple in Python, and does not check for an exception.
    A Ctrl-C that arrived during the kernel would be raised there, and become a `SystemError` or a segmentation fault.
    """

    def __init__(self, context: BaseContext, builder: IRBuilder) -> None:
        super().__init__(context, builder)
        self._environment: EnvironmentManager | None = None
        self._named_tuple_classes: list[Value] = []

    def get_env_manager(self, env: object, env_body: object, env_ptr: Value) -> EnvironmentManager:
        self._environment = EnvironmentManager(self, env, env_body, env_ptr)
        return self._environment

    def serialize_object(self, obj: object) -> object:
        if isinstance(obj, type) and self._environment is not None:
            return obj
        return super().serialize_object(obj)

    def unserialize(self, structptr: object) -> Value:
        if not isinstance(structptr, type):
            return super().unserialize(structptr)
        class_pointer = self._read_constant(structptr)
        self.incref(class_pointer)
        if issubclass(structptr, tuple):
            self._named_tuple_classes.append(class_pointer)
        return class_pointer

    def call(self, callee: Value, args: Value = None, kws: Value = None) -> Value:
        if callee in self._named_tuple_classes:  # whose own `__new__` is written in Python
            return self.call_method(self._read_constant(tuple), "__new__", (callee, args))
        return super().call(callee, args, kws)

    def _read_constant(self, value: object) -> Value:
        assert self._environment is not None
        return self._environment.read_const(self._environment.add_const(value))


class _KernelCompiler(_Compiler):
    library_class = _KernelLibrary

    def compile_extra(self, func: FunctionType) -> object:
        with COMPILE_NOTICE.track_compilation():
            return super().compile_extra(func)

    def define_pipelines(self) -> object:
        pipelines = super().define_pipelines()
        self.state.library = self.library_class(_get_codegen(), self.state.func_id.func_qualname)
        self.state.library.enable_object_caching()
        context = self.state.targetctx
        create_wrapper = type(context).create_cpython_wrapper
        boxing_context = context.subtarget(get_python_api=lambda builder: _UninterruptibleBoxing(context, builder))
        context.create_cpython_wrapper = create_wrapper.__get__(boxing_context)
        return pipelines


class _CompactKernelCompiler(_KernelCompiler):
    library_class = _CompactLibrary


class _KernelCache(NullCache):
    """Connects a dispatcher to `kernel_cache`.

    numba's own cache imports the whole compiler and SciPy before it loads a kernel, which is half of a short process's
    time. Machine code needs only the runtime, and after a miss the compiler initializes itself.
    """

    def __init__(self, function: FunctionType) -> None:
        self.kernel_name = f"{function.__module__}:{function.__qualname__}"
        self._module = function.__module__

    def load_overload(self, sig: tuple[types.Type, ...], target_context: BaseContext) -> object:
        if (payload := kernel_cache.read_entry(self.compute_key(sig))) is None:
            return None
        rtsys.initialize(target_context)
        return CompileResult._rebuild(
            target_context.subtarget(_internal_codegen=_get_codegen()), *pickle.loads(payload)
        )

    def save_overload(self, sig: tuple[types.Type, ...], cres: CompileResult) -> None:
        assert not cres.library.has_dynamic_globals, f"{self.kernel_name} holds an address of this process"
        payload = serialize.dumps(cres._replace(type_annotation="")._reduce())
        kernel_cache.write_entry(self.compute_key(sig), payload)

    def compute_key(self, signature: tuple[types.Type, ...]) -> str:
        determinants = (
            self.kernel_name,
            tuple(map(str, signature)),
            compute_source_digest(self._module),
            (numba.__version__, llvmlite.__version__, sysconfig.get_config_var("SOABI")),
            [getattr(config, name) for name in _CODE_GENERATION_SETTINGS],
            _get_codegen().magic_tuple(),
        )
        return hashlib.sha256(repr(determinants).encode()).hexdigest()
