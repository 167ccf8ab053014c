"""The private parts of numba that foldml relies on. After an upgrade of numba, a failure here names what changed."""

import inspect
import os
import re
import subprocess
import sys
from pkgutil import resolve_name

import numpy as np
import pytest

from foldml._runtime.cpu_target import select_cpu_target
from foldml._runtime.jit import kernel
from tests.support import ROOT

PRIVATE_API = {
    "caching:NullCache.load_overload": "self sig target_context",
    "caching:NullCache.save_overload": "self sig cres",
    "codegen:JITCPUCodegen._customize_tm_features": "self",
    "codegen:JITCPUCodegen._get_host_cpu_features": "self",
    "codegen:JITCPUCodegen._get_host_cpu_name": "self",
    "codegen:JITCPUCodegen._module_pass_manager": "self kwargs",
    "codegen:JITCPUCodegen._function_pass_manager": "self kwargs",
    "codegen:JITCPUCodegen.magic_tuple": "self",
    "codegen:JITCodeLibrary._finalize_final_module": "self",
    "codegen:JITCodeLibrary._optimize_final_module": "self",
    "codegen:JITCodeLibrary._optimize_functions": "self ll_module",
    "codegen:JITCodeLibrary.add_ir_module": "self ir_module",
    "compiler:CompileResult._reduce": "self",
    "compiler:CompileResult._rebuild": (
        "target_context libdata fndesc env signature objectmode lifted typeann reload_init referenced_envs"
    ),
    "compiler:Compiler.compile_extra": "self func",
    "compiler:Compiler.define_pipelines": "self",
    "compiler_machinery:PassManager.add_pass": "self pss description",
    "compiler_machinery:register_pass": "mutates_CFG analysis_only",
    "cpu:CPUContext.create_cpython_wrapper": "self library fndesc env call_helper release_gil",
    "cpu:CPUContext.get_python_api": "self builder",
    "cpu:CPUContext.subtarget": "self kws",
    "dispatcher:Dispatcher.get_call_template": "self args kws",
    "lowering:Lower.alloca_lltype": "self name lltype datamodel",
    "lowering:Lower.delvar": "self name",
    "pythonapi:EnvironmentManager.__init__": "self pyapi env env_body env_ptr",
    "pythonapi:PythonAPI.call": "self callee args kws",
    "pythonapi:PythonAPI.get_env_manager": "self env env_body env_ptr",
    "pythonapi:PythonAPI.serialize_object": "self obj",
    "pythonapi:PythonAPI.unserialize": "self structptr",
    "runtime.nrt:rtsys.initialize": "ctx",
    "types:Function.get_call_type": "self context args kws",
    "typing.context:Context.refresh": "self",
    "typing.context:Context.resolve_value_type": "self val",
    "typing.npydecl:parse_dtype": "dtype",
    "typing.npydecl:parse_shape": "shape",
    "cgutils:alloca_once": "builder ty size name zfill",
    "cgutils:memset": "builder ptr size value",
}
PRIVATE_ARRAY_API = {
    "_empty_nd_impl": "context builder arrtype shapes",
    "_parse_empty_args": "context builder sig args",
}
PRIVATE_FUNCTIONS = {f"numba.core.{name}": parameters for name, parameters in PRIVATE_API.items()} | {
    f"numba.np.arrayobj:{name}": parameters for name, parameters in PRIVATE_ARRAY_API.items()
}


def run_python(script, **environment):
    process = subprocess.run(
        [sys.executable, "-c", script], env=os.environ | environment, capture_output=True, text=True
    )
    assert process.returncode == 0, process.stderr
    return process.stdout


@pytest.mark.parametrize("name", PRIVATE_FUNCTIONS)
def test_private_function_has_the_expected_parameters(name):
    parameters = " ".join(inspect.signature(resolve_name(name)).parameters)
    assert parameters == PRIVATE_FUNCTIONS[name], "numba changed; update foldml/_runtime/numba_internals.py"


def test_only_one_module_imports_the_private_api():
    sources = {path.name: path.read_text(encoding="utf-8") for path in (ROOT / "src").rglob("*.py")}
    assert [name for name, source in sources.items() if re.search(r"\bnumba\.core\b", source)] == ["numba_internals.py"]


def test_other_users_of_numba_are_unaffected():
    script = """
import llvmlite.binding, numba, numpy
from numba.core import serialize
original = serialize._numba_unpickle
from foldml import tree
tree.fit([[1], [2]], [1, 2]).unwrap()
print(serialize._numba_unpickle is original)
print(numba.njit(lambda: 0).targetctx.codegen().magic_tuple()[1] == llvmlite.binding.get_host_cpu_name())
print(numba.njit(lambda n: (lambda: numpy.zeros(n, "int32"))())(2).dtype == "int32")
"""
    assert run_python(script).split() == ["True", "True", "True"]


@kernel
def allocate_arrays(size):
    return np.zeros(size), np.zeros((size, 3), dtype=np.int32), np.empty((2, np.int32(size), 1), np.bool_)


def test_allocators_match_numpy():
    vector, matrix, tensor = allocate_arrays(5)
    np.testing.assert_array_equal(vector, np.zeros(5), strict=True)
    np.testing.assert_array_equal(matrix, np.zeros((5, 3), np.int32), strict=True)
    assert (tensor.shape, tensor.dtype, tensor.flags.c_contiguous) == ((2, 5, 1), np.bool_, True)


@pytest.mark.parametrize(("size", "error"), [(-1, ValueError), (2**62, ValueError), (2**56, MemoryError)])
def test_allocators_reject_an_impossible_size(size, error):
    with pytest.raises(error):
        allocate_arrays(size)


def test_disabled_jit_is_a_failure_that_names_the_variable():
    script = """
from foldml import forest, linear, logistic, tree
for family in tree, forest, linear, logistic:
    print(family.fit([[1], [2], [4]], [1, 2, 2]).failure())
"""
    messages = run_python(script, NUMBA_DISABLE_JIT="1").splitlines()
    assert len(messages) == 4 and all("NUMBA_DISABLE_JIT is set" in message for message in messages)


V2 = {"cx16", "sahf", "popcnt", "sse3", "ssse3", "sse4.1", "sse4.2"}
V3 = V2 | {"avx", "avx2", "bmi", "bmi2", "f16c", "fma", "lzcnt", "movbe", "xsave"}
V4 = V3 | {"avx512f", "avx512bw", "avx512cd", "avx512dq", "avx512vl"}


@pytest.mark.parametrize(
    ("features", "lower_features", "level", "lower_level"),
    [(V2, set(), "x86-64-v2", "x86-64"), (V3, V2, "x86-64-v3", "x86-64-v2"), (V4, V3, "x86-64-v4", "x86-64-v3")],
)
def test_level_needs_every_one_of_its_features(features, lower_features, level, lower_level):
    triple = "x86_64-unknown-linux-gnu"
    assert select_cpu_target(triple, features) == level
    assert {select_cpu_target(triple, V4 - {missing}) for missing in features - lower_features} == {lower_level}
