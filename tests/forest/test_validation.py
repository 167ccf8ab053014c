"""Forests that were changed with `dataclasses.replace` or in a file. The kernels check no bounds."""

import subprocess
import sys
from dataclasses import fields, replace
from functools import cache

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from returns.result import Failure

from foldml import FoldmlError, expect, forest, store
from foldml.forest import PerSplit, PerTree, Settings
from tests.store import layout
from tests.support import ROOT, assert_fails

X = {"size": [row % 7 for row in range(30)], "color": ["red", "blue", None] * 10}
T = [row * row % 11 % 3 for row in range(30)]
NUMBERS = [-(2**31), -2, -1, 0, 1, 2, 3, 29, 31, 1000, 2**31 - 1]
ARBITRARY_VALUES = [None, "a", 0.5, True, (), ("a",), ("a", "a", "b"), ([], 1, 2), [0, 1, 2], 2**70, *NUMBERS]


@cache
def fit_models():
    weights = [0, 1, 2] * 10
    return (
        expect(forest.fit(X, T, Settings(n_trees=9, min_leaf=2))),
        expect(forest.fit(X, T, Settings(n_trees=9, features=PerTree(1)), weights=weights)),
        expect(forest.fit(X, T, Settings(n_trees=9, max_depth=1), weights=weights)),
        expect(forest.fit(X, range(30), Settings(n_trees=2))),
        expect(forest.fit_regression(X, T, Settings(n_trees=9), weights=weights)),
    )


def mutate_array(draw, array):
    variants = [array[1:], array[:0], array[::-1], array[None], array.repeat(2), array.repeat(2)[::2], array.tolist()]
    variants += [array.astype(dtype) for dtype in (bool, object, array.dtype.newbyteorder())]
    if not len(array) or draw(st.booleans()):
        return draw(st.sampled_from([*variants, np.ones(30, array.dtype)]))
    edited, values = array.copy(), NUMBERS + [np.nan, np.inf, 0.5, 1e300] * (array.dtype.kind == "f")
    edited[draw(st.integers(0, len(array) - 1))] = np.array(draw(st.sampled_from(values))).astype(array.dtype)
    return edited


def mutate_field(draw, record, donor):
    """Replace one field, at any depth, by that of `donor`, by an arbitrary value, or by a variant of itself."""
    name = draw(st.sampled_from([field.name for field in fields(record)]))
    value, donor_value = getattr(record, name), getattr(donor, name)
    match draw(st.sampled_from(["variant", "variant", "variant", "donor", "arbitrary"])), value:
        case "donor", _:
            return replace(record, **{name: donor_value})
        case "variant", np.ndarray():
            return replace(record, **{name: mutate_array(draw, value)})
        case "variant", tuple():
            return replace(record, **{name: draw(st.sampled_from([value[:-1], value[::-1], (*value, 99)]))})
        case "variant", _ if name in ("packed", "settings", "lottery", "impure_leaves"):
            return replace(record, **{name: mutate_field(draw, value, donor_value)})
        case _:
            return replace(record, **{name: draw(st.sampled_from([*ARBITRARY_VALUES, PerSplit(0), PerTree(9)]))})


@settings(max_examples=600)
@given(st.data())
def check_mutated_forests(path, data):
    original, donor = (fit_models()[data.draw(st.integers(0, 4))] for _ in range(2))
    model = mutate_field(data.draw, original, donor)
    rows = [{"size": 3, "color": "red"}, {"size": None, "color": "unseen"}]
    predicted, saved = forest.predict(model, rows), store.save(model, path)
    results = [
        forest.predict_one(model, rows[0]),
        forest.probabilities(model, rows),
        forest.out_of_bag_score(model, X, T),
    ]
    if repr(model) == "Forest(ill-formed)":
        for result in predicted, saved, *results:
            assert_fails(result, "ill-formed")
        for name in "trees", "samples", "importances", "columns", "categories":
            with pytest.raises(FoldmlError, match="ill-formed"):
                getattr(model, name)
        return
    assert len(model.trees) == len(model.samples) == model.settings.n_trees
    assert tuple(model.importances) == model.columns
    if isinstance(predicted, Failure):  # the columns or their types have changed
        assert (model.columns, model.categories) != (original.columns, original.categories)
        return
    assert expect(results[0]) == expect(predicted)[0]
    assert forest.predict(expect(store.load(expect(saved), store.forest(object))), rows) == predicted
    if model.classes is None:
        assert np.isfinite(list(expect(predicted))).all()
    else:
        assert expect(results[1]).values.sum(axis=1) == pytest.approx([1, 1])


def test_mutated_forest_is_rejected_or_predicts_consistently(tmp_path):
    """The property runs in a subprocess, so that a segmentation fault fails only this test."""
    script = f"import sys, tests.conftest, {__name__} as module; module.check_mutated_forests(sys.argv[1])"
    process = subprocess.run(
        [sys.executable, "-X", "faulthandler", "-c", script, tmp_path / "model"],
        cwd=ROOT,
        capture_output=True,
        text=True,
    )
    assert process.returncode == 0, process.stderr


@pytest.mark.parametrize(
    ("name", "value", "expected"),
    [
        ("classes", (0,), "node_values"),
        ("classes", (0, 1, 1), "distinct labels"),
        ("classes", None, "impure_leaves must"),
        ("settings", Settings(n_trees=10), "n_trees is 10; expected 9"),
        ("packed", None, "packed is None"),
        ("shares", np.ones(3), "shares is"),
        ("lottery", 30, "lottery is 30"),
        ("skipped", np.array([31]), "skipped is"),
        ("impure_leaves", (), "impure_leaves is ()"),
    ],
)
def test_failure_names_the_field(name, value, expected):
    assert_fails(forest.predict(replace(fit_models()[0], **{name: value}), X), expected)


def test_renamed_classes_and_other_threads_are_valid():
    model = fit_models()[0]
    renamed = replace(model, classes=("a", "b", "c"), settings=replace(model.settings, threads=1))
    assert list(expect(forest.predict(renamed, X))) == ["abc"[label] for label in expect(forest.predict(model, X))]


def test_writing_to_an_array_after_validation_changes_nothing():
    original = fit_models()[2]
    classes, weights = original.impure_leaves.classes.copy(), original.lottery.cumulative_weights.copy()
    model = replace(
        original,
        impure_leaves=replace(original.impure_leaves, classes=classes),
        lottery=replace(original.lottery, cumulative_weights=weights),
    )
    assert model.trees == original.trees
    classes[:], weights[:] = 0, 1
    assert forest.probabilities(model, X) == forest.probabilities(original, X) and model.samples == original.samples


@pytest.mark.parametrize(
    ("name", "edit"),
    [
        ("index_deltas", lambda deltas: deltas * 0),
        ("index_deltas", lambda deltas: deltas + 9),
        ("index_deltas", lambda deltas: deltas[1:]),
        ("sizes", lambda sizes: sizes * 0 + 1),
        ("classes", lambda classes: classes + 1),
        ("classes", lambda classes: classes[1:]),
        ("counts", lambda counts: counts * 0),
        ("counts", lambda counts: 200 - counts),
    ],
)
def test_file_with_invalid_leaf_counts_is_rejected(tmp_path, name, edit):
    path = expect(store.save(fit_models()[0], tmp_path / "model"))
    header = layout.decode_header(path.read_bytes())
    leaves = header["value"]["impure_leaves"]
    leaves[name] = edit(leaves[name])
    content = layout.encode_header(header)
    path.write_bytes(layout.update_checksum(content[:12] + store.VERSION.to_bytes(4, "little") + content[16:]))
    assert_fails(store.load(path, store.forest(int)), "impure_leaves")
