"""The modules that importing foldml loads, and installations without write access."""

import os
import shutil
import subprocess
import sys

from tests.support import ROOT


def run_python(code, **options):
    process = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, **options)
    assert process.returncode == 0, process.stderr
    return process.stdout.strip()


def test_import_loads_no_heavy_module():
    heavy = "{'numba', 'polars', 'pandas', 'scipy', 'rich', 'typer', 'matplotlib', 'sklearn'}"
    assert run_python(f"import sys, foldml; print({heavy} & set(sys.modules))") == "set()"


def test_kernels_run_without_a_writable_cache_directory(tmp_path):
    # Permissions do not stop root, but a file with the directory's name stops anyone.
    shutil.copytree(ROOT / "src" / "foldml", tmp_path / "foldml", ignore=shutil.ignore_patterns("__pycache__"))
    for package in (tmp_path / "foldml").rglob("__init__.py"):
        package.with_name("__pycache__").touch()
    (home := tmp_path / "home").touch()
    environment = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"}
    environment |= {"HOME": str(home), "XDG_CACHE_HOME": str(home), "PYTHONPATH": str(tmp_path)}
    code = "from foldml import rng; print(rng.__file__, rng.next_int(rng.seeded(0).unwrap(), 105).unwrap()[0])"
    assert run_python(code, env=environment) == f"{tmp_path / 'foldml' / 'rng' / '__init__.py'} 75"
    assert not list(tmp_path.rglob("*.kernel"))
