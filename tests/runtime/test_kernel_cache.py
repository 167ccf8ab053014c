"""The kernel cache, on a small package of kernels in subprocesses."""

import importlib
import os
import signal
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import grimp
import pytest
from llvmlite.binding import get_host_cpu_features

from foldml._runtime import kernel_cache
from foldml._runtime.source_digest import find_dependencies

HOST_FEATURES = get_host_cpu_features()
SOURCES = {
    "__init__.py": "",
    "constants.py": "OFFSET = 1\n",
    "subroutines.py": """
from foldml._runtime.jit import subroutine
from sample.constants import OFFSET

@subroutine
def shift_value(value):
    return value + OFFSET
""",
    "kernels.py": """
from foldml._runtime.jit import kernel
from sample import subroutines

@kernel
def transform_value(value):
    return 2 * subroutines.shift_value(value)
""",
}
SCRIPT = """
from sample.kernels import transform_value
print(transform_value(1), transform_value(0.25), sum(transform_value.stats.cache_misses.values()))
"""
COMPILED, LOADED = "4 2.5 2", "4 2.5 0"


@pytest.fixture
def package(tmp_path):
    (tmp_path / "sample").mkdir()
    for name, source in SOURCES.items():
        (tmp_path / "sample" / name).write_text(source)
    return tmp_path / "sample"


def start_script(package, prelude="", **environment):
    environment = os.environ | {"NUMBA_CACHE_DIR": str(package.parent / "cache")} | environment
    command = [sys.executable, "-B", "-c", prelude + SCRIPT]
    return subprocess.Popen(command, cwd=package.parent, env=environment, stdout=subprocess.PIPE, text=True)


def run_script(package, **options):
    """Return the kernel's results for two signatures, and the number of compilations, in a new process."""
    return start_script(package, **options).communicate()[0].strip()


def list_entries(package):
    return sorted((package.parent / "cache").rglob("*.kernel"))


def test_edit_of_an_indirect_dependency_invalidates_the_entry(package):
    assert (run_script(package), run_script(package)) == (COMPILED, LOADED)
    (package / "constants.py").write_text("OFFSET = 2\n")
    assert run_script(package) == "6 4.5 2"


def test_damaged_entries_are_compiled_again_and_replaced(package):
    assert run_script(package) == COMPILED
    first, second = list_entries(package)
    first_content, second_content = first.read_bytes(), second.read_bytes()
    flipped = bytearray(second_content)
    flipped[len(flipped) // 2] ^= 1
    for contents in (first_content[:-100], flipped), (b"", bytes(len(second_content))), (second_content, first_content):
        first.write_bytes(contents[0])
        second.write_bytes(contents[1])
        assert run_script(package) == COMPILED
    assert run_script(package) == LOADED


def test_concurrent_writers_leave_one_valid_entry_per_signature(package):
    processes = [start_script(package) for _ in range(4)]
    assert {process.communicate()[0][:5] for process in processes} == {"4 2.5"}
    assert len(list_entries(package)) == 2
    assert run_script(package) == LOADED


def test_reader_sees_only_complete_entries_while_writers_race(tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    payloads = [bytes([value]) * 200_000 for value in range(3)]
    kernel_cache.write_entry("key", payloads[0])
    with ThreadPoolExecutor(3) as pool:
        writes = [pool.submit(kernel_cache.write_entry, "key", payload) for payload in payloads * 20]
        while not all(write.done() for write in writes):
            assert kernel_cache.read_entry("key") in payloads
    assert [path.name for path in (tmp_path / "foldml").iterdir()] == ["key.kernel"]


def test_process_killed_during_a_write_leaves_no_entry(package):
    # The default action of SIGXFSZ kills the process when its write reaches the size limit.
    prelude = (
        "import resource, signal; signal.signal(signal.SIGXFSZ, signal.SIG_DFL)\n"
        "resource.setrlimit(resource.RLIMIT_CORE, (0, 0)); resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))\n"
    )
    with start_script(package, prelude) as process:
        assert process.wait() == -signal.SIGXFSZ
    assert [path.stat().st_size for path in package.parent.rglob("*.tmp")] == [1000] and not list_entries(package)
    assert (run_script(package), run_script(package)) == (COMPILED, LOADED)


def test_entries_are_read_from_a_read_only_directory_and_written_to_the_next(monkeypatch):
    with tempfile.TemporaryDirectory() as root:
        read_only, writable = Path(root, "read_only"), Path(root, "writable")
        monkeypatch.setattr(kernel_cache, "list_cache_directories", lambda: [read_only, writable])
        kernel_cache.write_entry("old", b"old code")
        writable.mkdir()
        for path, mode in (Path(root), 0o755), (read_only, 0o555), (writable, 0o777):
            path.chmod(mode)
        user_id = os.geteuid()
        os.seteuid(user_id or 65534)  # permissions do not restrict root
        try:
            kernel_cache.write_entry("new", b"new code")
            payloads = kernel_cache.read_entry("old"), kernel_cache.read_entry("new")
        finally:
            os.seteuid(user_id)
        assert payloads == (b"old code", b"new code")
        assert [path.name for path in writable.iterdir()] == ["new.kernel"]


def test_oldest_entries_are_evicted_above_the_size_limit(tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(kernel_cache, "MAX_CACHE_BYTES", 3_500)
    for index in range(6):
        kernel_cache.write_entry(str(index), bytes(1_000))
        os.utime(tmp_path / "foldml" / f"{index}.kernel", (index, index))
    assert [index for index in range(6) if kernel_cache.read_entry(str(index))] == [3, 4, 5]


@pytest.mark.skipif(not HOST_FEATURES.get("avx2"), reason="needs an x86-64 CPU with AVX2")
def test_entry_is_shared_by_cpu_models_but_not_by_levels(package):
    assert run_script(package) == COMPILED
    other_model = "import llvmlite.binding; llvmlite.binding.get_host_cpu_name = lambda: 'alderlake'\n"
    assert run_script(package, prelude=other_model) == LOADED
    assert run_script(package, NUMBA_ENABLE_AVX="0") == COMPILED


def test_digest_covers_every_module_that_a_kernel_module_imports():
    graph = grimp.build_graph("foldml", exclude_type_checking_imports=True, cache_dir=None)
    kernel_modules = graph.find_modules_that_directly_import("foldml._runtime.jit")
    assert len(kernel_modules) > 10
    for module in kernel_modules:
        importlib.import_module(module)
        eager_imports = {
            imported
            for imported in graph.find_modules_directly_imported_by(module)
            for details in graph.get_import_details(importer=module, imported=imported)
            if not details["line_contents"].startswith("lazy")
        }
        assert eager_imports <= find_dependencies(module), module
