"""Wrong kinds, values that cannot be saved, and saves that fail."""

import dataclasses
import datetime
import math
import os
import signal
import subprocess
import sys
from enum import Enum, Flag
from pathlib import Path

import numpy as np
import pytest
from returns.result import Success
from sklearn.dummy import DummyClassifier

from foldml import Distribution, Fitted, expect, limits, logistic, of_model, prepare, selection, store, tree
from foldml.tree import Branch, Leaf, Split
from tests.store.models import BOOLEAN_LABELS, NEW_ROWS, NUMERIC_ROWS, Size, build_examples
from tests.store.test_compatibility import SAVED_DIRECTORY
from tests.support import assert_fails

VERSION_1 = SAVED_DIRECTORY / "v1"
CURRENT_VERSION = SAVED_DIRECTORY / f"v{store.VERSION}"
Bits = Flag("Bits", "A B")


def test_file_loads_only_as_its_own_kind():
    kinds = {kind for _, kind in build_examples().values()}
    for name, (_, own_kind) in build_examples().items():
        for kind in kinds - {own_kind}:
            assert_fails(
                store.load(CURRENT_VERSION / f"{name}.foldml", kind), f"{name}.foldml", f"load it as {own_kind}"
            )


@pytest.mark.parametrize(
    ("name", "kind", "loads"),
    [
        ("thresholded", store.fitted(Size), True),
        ("thresholded", store.fitted(store.thresholded(store.any_model(Size))), True),
        ("thresholded", store.fitted(store.pipeline(store.any_model(Size))), False),
        ("thresholded", store.fitted(str), False),
        ("thresholded", store.any_model(Size), False),
        ("fitted_logistic", store.fitted(int), False),
        ("fitted_linear", store.fitted(float), True),
        ("fitted_linear", store.fitted(int), False),
        ("tree_by_hand", store.tree(float), False),
        ("tree", store.any_model(str), True),
        ("tree", store.fitted(str), False),
        ("tree", store.tree(Size), False),
        ("tree_distributions", store.any_model(Size), False),
        ("tree_distributions", store.any_model(object), True),
        ("preparation", store.any_model(object), False),
    ],
)
def test_general_kinds_still_check_the_label_type(name, kind, loads):
    assert isinstance(store.load(VERSION_1 / f"{name}.foldml", kind), Success) == loads


def test_enum_is_matched_by_member_names():
    renamed = Enum("Renamed", {"大": "l", "new": "n", "SMALL": "s"})
    assert expect(store.load(VERSION_1 / "forest.foldml", store.forest(renamed))).classes == (renamed.大, renamed.SMALL)
    assert_fails(store.load(VERSION_1 / "forest.foldml", store.forest(Bits)), "'Size'", "Bits has no '大'")
    merged = Enum("Merged", {"大": 1, "SMALL": 1})
    assert_fails(store.load(VERSION_1 / "forest.foldml", store.forest(merged)), "distinct labels")


def test_file_of_unknown_kind_is_described_and_predicts():
    saved = expect(store.inspect(file := VERSION_1 / "thresholded.foldml"))
    assert saved.kind == "store.fitted(store.thresholded(store.pipeline(store.forest(Size))))"
    assert (saved.columns, saved.classes, saved.enum) == (tuple(NEW_ROWS[0]), ("大", "SMALL"), "Size")
    assert (saved.version, saved.size, saved.fitted) == (1, file.stat().st_size, saved.value)
    typed = expect(store.load(file, store.fitted(Size)))
    assert expect(saved.fitted(NEW_ROWS)) == [label.name for label in expect(typed(NEW_ROWS))]
    for name in build_examples():
        fitted = expect(store.inspect(CURRENT_VERSION / f"{name}.foldml")).fitted
        assert fitted is None if name == "preparation" else len(expect(fitted(NEW_ROWS))) == len(NEW_ROWS)


@pytest.mark.parametrize(
    "kind", [None, str, "tree", store.tree, store.tree("a"), store.tree(list), store.fitted(store.preparation())]
)
def test_invalid_kind_is_rejected(kind):
    assert_fails(store.load(VERSION_1 / "tree.foldml", kind), "store.tree(str)")


def test_invalid_paths_are_rejected(tmp_path):
    for path in (tmp_path / "absent" / "model", tmp_path, None, 3, "", "a\0"):
        cause = repr(str(path))[:20] if isinstance(path, Path) else f"path is {path!r}"
        assert_fails(store.load(path, store.tree(str)), cause)
        assert_fails(store.save(Leaf("a"), path), cause)


class CustomStep(prepare.Kept):
    pass


def list_unsavable_values():
    def build_stump(left, right):
        return Branch(Split("age", 1.0, 0.0), Leaf(left), Leaf(right))

    def replace_fields(name, **fields):
        return dataclasses.replace(build_examples()[name][0], **fields)

    wrapped = of_model(lambda x, t: Success(DummyClassifier()), lambda model, x: Success([0] * len(x)))
    lambda_pipeline = prepare.pipeline([], lambda x, t: Success(lambda x: Success([0] * len(x))))
    deep = build_examples()["fitted_logistic"][0]
    for _ in range(limits.MODEL_NESTING + 1):
        deep = selection.Thresholded(deep, True, 0.5).fitted()
    return [
        (lambda x: x, "lambda"),
        (expect(lambda_pipeline(NUMERIC_ROWS, BOOLEAN_LABELS)), "lambda"),
        (expect(wrapped(NUMERIC_ROWS, BOOLEAN_LABELS)), "DummyClassifier is not a built-in model"),
        (Fitted(Leaf(1), (), lambda model, x: tree.predict(model, x)), "custom function"),
        (replace_fields("fitted_logistic", predict_probabilities=print), "custom function"),
        (replace_fields("fitted_tree", model=Leaf(True)), "probabilities"),
        (replace_fields("fitted_linear", columns=("other",)), "every column"),
        (Success(Leaf(1)), "Result"),
        (tree.classifier(), "TreeClassifier"),
        (None, "NoneType"),
        (prepare.Preparation(("a",), (CustomStep(("a",)),), ("a",)), "custom step"),
        (prepare.Preparation(("a",), (prepare.Kept(("b",)),), ("b",)), "columns before it"),
        (Leaf(datetime.date(2024, 1, 1)), "date"),
        (Leaf(None), "NoneType"),
        (Leaf(math.nan), "finite"),
        (Leaf([1]), "unhashable"),
        (Leaf(Bits.A | Bits.B), "named member"),
        (Leaf(Distribution(("a", "b"), (1.0,))), "ill-formed"),
        (build_stump(Size.大, "大"), "one Enum"),
        (build_stump(Distribution(("a",), (1.0,)), "a"), "Distribution"),
        (Branch(Split("age", 1.0, 0.0), Leaf(1), "leaf"), "Leaf and Branch"),
        (logistic.LogisticModel(("a",), (0, 1), np.zeros((2, 2)), np.zeros(2)), "model.weights has shape"),
        (replace_fields("forest", settings=None), "ill-formed"),
        (replace_fields("forest", classes=(Size.大,)), "node_values"),
        (deep, "nests more than"),
    ]


@pytest.mark.parametrize(
    ("model", "words"), list_unsavable_values(), ids=lambda value: value if isinstance(value, str) else ""
)
def test_unloadable_value_is_not_saved(model, words, tmp_path):
    (path := tmp_path / "model").write_bytes(b"old")
    assert_fails(store.save(model, path), "Cannot save", words)
    assert path.read_bytes() == b"old"


def test_model_above_the_size_limit_is_not_saved(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MODEL_FILE_BYTES", 1_000)
    assert_fails(store.save(build_examples()["pipeline"][0], tmp_path / "model"), "above the limit of 1,000")


def run_python(code, *arguments):
    return subprocess.run([sys.executable, "-B", "-c", code, *arguments], capture_output=True, text=True, check=False)


# Above the size limit the write fails, or, with the signal's default action, the writer is killed midway.
FILE_SIZE_LIMITED_SAVE = """
import resource, signal, sys
from foldml import prepare, store
model = prepare.Preparation(("x" * 9000,), (), ("x" * 9000,))
signal.signal(signal.SIGXFSZ, getattr(signal, sys.argv[2]))
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))
print(store.save(model, sys.argv[1]))
"""


@pytest.mark.skipif(os.name != "posix", reason="needs a limit on the size of files")
@pytest.mark.parametrize("action", ["SIG_IGN", "SIG_DFL"])
def test_failed_or_killed_save_leaves_the_old_file_intact(action, tmp_path):
    path = expect(store.save(Leaf("old"), tmp_path / "model"))
    run = run_python(FILE_SIZE_LIMITED_SAVE, path, action)
    if action == "SIG_DFL":
        assert run.returncode == -signal.SIGXFSZ
    else:
        assert "Cannot write" in run.stdout
        assert list(tmp_path.iterdir()) == [path]
    assert expect(store.load(path, store.tree(str))) == Leaf("old")


def test_only_the_families_in_the_file_are_imported():
    code = """
import sys
from foldml import store
watched = {"numba", "polars", *(f"foldml.{n}" for n in "tree forest logistic linear prepare selection".split())}
print(sorted(watched & set(sys.modules)))
store.load(sys.argv[1], store.fitted(store.linear())).unwrap()
print(sorted(watched & set(sys.modules)))
"""
    assert run_python(code, VERSION_1 / "fitted_linear.foldml").stdout == "[]\n['foldml.linear', 'numba']\n"
