import os
import subprocess
import sys

from returns.result import Failure

from foldml._runtime import precompile

# A process of its own, because the compiler's workers inherit the cache directory when their fork server starts.
SCRIPT = """
from foldml._runtime import precompile
from foldml.cli import program
precompile.read_signatures = lambda: ['["foldml.rng._kernels:draw_integers", "int64", "int64", "int32"]']
program()
"""


def test_compile_fills_the_cache_once(tmp_path):
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    for expected in ("Compiled 1 kernel.\n", "The kernel cache is complete.\n"):
        process = subprocess.run(
            [sys.executable, "-c", SCRIPT, "compile"], env=environment, capture_output=True, text=True
        )
        assert (process.returncode, process.stdout, process.stderr) == (0, expected, "")
        assert len(list(tmp_path.rglob("*.kernel"))) == 1


def test_compile_failure_exits_with_its_message(run_foldml, monkeypatch):
    monkeypatch.setattr(precompile, "compile_all_kernels", lambda progress: Failure("No cache directory is writable."))
    assert run_foldml("compile") == (1, "", "foldml: No cache directory is writable.\n")
