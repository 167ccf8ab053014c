"""The list of signatures covers ordinary use, and a wheel holds the machine code for it."""

import os
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path
from pkgutil import resolve_name

import pytest

from foldml import expect
from foldml._runtime import kernel_cache
from foldml._runtime.precompile import compile_all_kernels
from foldml._runtime.signatures import format_signature, parse_signature, read_signatures
from tests.support import ROOT
from tests.test_docs import extract_code_blocks

RNG_SCRIPT = "from foldml import rng; print(rng.__file__, rng.next_int(rng.seeded(0).unwrap(), 105).unwrap()[0])"


def run_python(arguments, directory, **environment):
    process = subprocess.run(
        [sys.executable, *arguments], cwd=directory, env=os.environ | environment, capture_output=True, text=True
    )
    assert process.returncode == 0, process.stderr
    return process.stdout.strip()


def list_entries(directory):
    return {path.name for path in directory.rglob("*.kernel")}


def test_each_listed_signature_names_a_kernel_and_round_trips():
    assert read_signatures() == sorted(set(read_signatures())) != []
    for line in read_signatures():
        kernel_name, argument_types = parse_signature(line)
        assert resolve_name(kernel_name).py_func.__code__.co_argcount == len(argument_types)
        assert format_signature(kernel_name, argument_types) == line


@pytest.fixture(scope="module")
def precompiled_cache(tmp_path_factory):
    """A cache that holds the listed signatures and nothing else."""
    expect(compile_all_kernels())
    (directory := tmp_path_factory.mktemp("cache") / "foldml").mkdir()
    for kernel_name, argument_types in map(parse_signature, read_signatures()):
        name = resolve_name(kernel_name)._cache.compute_key(argument_types) + ".kernel"
        shutil.copy(
            next(filter(Path.exists, (path / name for path in kernel_cache.list_cache_directories()))), directory
        )
    return directory.parent


@pytest.mark.parametrize("source", ["README.md", "docs/guide.md", "tests/runtime/use_every_family.py"])
def test_nothing_compiles_with_a_precompiled_cache(source, precompiled_cache, tmp_path):
    path = ROOT / source
    script = (
        "\n".join(extract_code_blocks(path, "python")) if path.suffix == ".md" else path.read_text(encoding="utf-8")
    )
    entries = list_entries(precompiled_cache)
    run_python(["-c", script], tmp_path, NUMBA_CACHE_DIR=str(precompiled_cache))
    assert list_entries(precompiled_cache) == entries and len(entries) == len(read_signatures())


@pytest.fixture
def project(tmp_path):
    """A copy of the project whose list holds only the signatures of `rng`, which compile quickly."""
    directory = tmp_path / "project"
    for name in "src", "data":
        shutil.copytree(ROOT / name, directory / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in "pyproject.toml", "README.md", "build_backend.py":
        shutil.copy(ROOT / name, directory)
    lines = [line for line in read_signatures() if line.startswith('["foldml.rng.')]
    (directory / "src/foldml/_runtime/signatures.jsonl").write_text("\n".join(lines), encoding="utf-8")
    return directory


def build_and_unpack(project, hook, **environment):
    name = run_python(["-c", f"import build_backend; print(build_backend.{hook}('dist'))"], project, **environment)
    with zipfile.ZipFile(project / "dist" / name.splitlines()[-1]) as wheel:
        wheel.extractall(site := project.parent / "site")
    return site


def test_installed_wheel_compiles_nothing(project):
    site, cache = build_and_unpack(project, "build_wheel"), project.parent / "cache"
    output = run_python(["-c", RNG_SCRIPT], site, PYTHONPATH=str(site), NUMBA_CACHE_DIR=str(cache))
    assert output == f"{site / 'foldml/rng/__init__.py'} 75"
    assert list_entries(site) and not list_entries(cache) and not list_entries(project)


def test_wheel_whose_precompilation_failed_compiles_on_first_use(project):
    site, cache = build_and_unpack(project, "build_wheel", NUMBA_DISABLE_JIT="1"), project.parent / "cache"
    assert run_python(["-c", RNG_SCRIPT], site, PYTHONPATH=str(site), NUMBA_CACHE_DIR=str(cache)).endswith(" 75")
    assert not list_entries(site) and list_entries(cache)


def test_editable_install_needs_no_compiler(project):
    assert not list_entries(build_and_unpack(project, "build_editable"))
    editable_requirements, wheel_requirements = (
        run_python(["-c", f"import build_backend; print(build_backend.get_requires_for_build_{target}())"], project)
        for target in ("editable", "wheel")
    )
    assert "numba" not in editable_requirements and "numba" in wheel_requirements


def test_every_kernel_has_a_listed_signature():
    kernels = {
        f"{'.'.join(path.relative_to(ROOT / 'src').with_suffix('').parts)}:{name}"
        for path in (ROOT / "src").rglob("*.py")
        for name in re.findall(r"^@\w*kernel\ndef (\w+)", path.read_text(encoding="utf-8"), re.MULTILINE)
    }
    assert kernels == {parse_signature(line)[0] for line in read_signatures()}
