"""The locations of test data, and the assertions that many tests share."""

import csv
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from returns.result import Failure

from foldml import expect, table

ROOT = Path(__file__).parent.parent
GOLDEN = ROOT / "tests" / "golden"


def shared(path):
    """Return the path of a file of the reference data beside the checkout, which may not be shipped."""
    full_path = ROOT.parent / "shared" / path
    if not full_path.exists():
        pytest.skip(f"needs ../shared/{path}")
    return full_path


def book(name):
    """Return the path of a data file of the book behind the series, which only its owners have."""
    directory = os.environ.get("ML_DATA_DIR")
    if not directory or not (Path(directory) / name).exists():
        pytest.skip(f"needs {name} in ML_DATA_DIR")
    return Path(directory) / name


def golden(name):
    return json.loads((GOLDEN / name).read_text(encoding="utf-8"))


def golden_split(name):
    """Return the Haskell edition's outputs, and its imputed x_train, t_train, x_test, t_test."""
    expected = golden(f"{name}.seed0.json")
    with (GOLDEN / expected["file"]).open(encoding="utf-8-sig") as file:
        rows = list(csv.DictReader(file))

    def select_rows(indices):
        x = [{c: float(rows[n][c] or expected["fill_means"][c]) for c in expected["columns"]} for n in indices]
        return expect(table.of(x)), [rows[n][expected["target"]] for n in indices]

    return expected, (*select_rows(expected["train_rows"]), *select_rows(expected["test_rows"]))


def assert_fails(result, *words):
    assert isinstance(result, Failure), result
    for word in words:
        assert word in result.failure()


def user_mypy(sources, directory):
    """Return the errors that a user's `mypy --strict` finds in these modules, keyed by name."""
    for name, source in sources.items():
        (directory / f"{name}.py").write_text(source, encoding="utf-8")
    options = ["--strict", "--enable-error-code=exhaustive-match", "--config-file=", "--no-error-summary"]
    cache = f"--cache-dir={ROOT / '.mypy_cache' / 'user'}"
    process = subprocess.run(
        [sys.executable, "-m", "mypy", *options, cache, "."], cwd=directory, capture_output=True, text=True
    )
    assert process.returncode in (0, 1) and not process.stderr, process.stdout + process.stderr
    return [line for line in process.stdout.splitlines() if ": error:" in line]
