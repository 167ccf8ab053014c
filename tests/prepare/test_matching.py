"""How fitted steps match new values, and which hand-built steps they reject."""

import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from foldml import FoldmlError, expect, linear, prepare, store, table, tree
from tests.support import assert_fails


def apply_both_ways(preparation, row):
    record = expect(prepare.apply_one(preparation, row))
    assert expect(prepare.apply(preparation, [row])).rows() == [record]
    return record


def find_indicators(preparation, value):
    return [name for name, cell in apply_both_ways(preparation, {"a": value}).items() if cell]


def reload_preparation(preparation, directory):
    loaded = expect(store.load(expect(store.save(preparation, directory / "steps.foldml")), store.preparation()))
    assert loaded == preparation == pickle.loads(pickle.dumps(preparation))
    return loaded


@pytest.mark.parametrize(
    ("value", "expected"),
    [(" RED", ["a=red"]), ("cafe\u0301", ["a=café"]), ("2.0", ["a=2"]), (2.0, ["a=2"]), ("Ab", []), ("AB", ["a=AB"])],
)
@pytest.mark.parametrize("steps", [[], [prepare.impute(fill=prepare.MostFrequent())]])
def test_one_hot_matches_categories_by_the_shared_rule(steps, value, expected):
    preparation = expect(prepare.fit([*steps, prepare.one_hot()], {"a": ["red", "café", "2", "ab", "AB"]}))
    assert find_indicators(preparation, value) == expected


@given(st.lists(st.sampled_from(["a", "A", " a", "1", "01", "1.0", "b"]), min_size=1, max_size=12))
def test_training_value_sets_its_own_indicator_or_the_pooled_one(values):
    preparation = expect(prepare.fit([prepare.one_hot(min_count=2)], {"a": values}))
    for value in set(values):
        assert find_indicators(preparation, value) == [f"a={value}" if values.count(value) >= 2 else "a.other"]


def test_exact_matching_and_pooled_variants_are_saved(tmp_path):
    preparation = expect(prepare.fit([prepare.one_hot(min_count=2)], {"a": ["red", "red", "RED"]}))
    exact = replace(preparation, steps=(replace(preparation.steps[0], exact=True),))
    loaded = reload_preparation(preparation, tmp_path)
    assert [find_indicators(loaded, value) for value in (" red", "RED")] == [["a=red"], ["a.other"]]
    assert find_indicators(reload_preparation(exact, tmp_path), " red") == ["a.other"]


def test_integer_codes_match_their_text():
    preparation = expect(prepare.fit([prepare.one_hot(["a"])], {"a": [1, 2, 10]}))
    assert find_indicators(preparation, "10") == find_indicators(preparation, 10) == ["a=10"]
    assert_fails(prepare.apply_one(preparation, {"a": "ten"}), "fitted as numbers")


def test_imputed_text_accepts_numbers_only_where_categories_are_numbers(tmp_path):
    steps, rows = [prepare.impute(fill=prepare.Fixed("none")), prepare.one_hot()], {"a": [10.0, None, 2.0]}
    preparation = reload_preparation(expect(prepare.fit(steps, {"a": ["10", "2", None]})), tmp_path)
    assert expect(prepare.apply(preparation, rows)).values.tolist() == [[1, 0, 0], [0, 0, 1], [0, 1, 0]]
    assert_fails(prepare.apply(expect(prepare.fit(steps, {"a": ["red", None]})), rows), "is a number")


@pytest.mark.parametrize(
    "step",
    [
        prepare.standardize(),
        prepare.standardize(["note"]),
        prepare.polynomial(["size", "note"]),
        prepare.flag_gaps(),
        prepare.impute(["note"], fill=prepare.Fixed(0)),
        prepare.impute(["note"], fill=prepare.Fixed("none")),
        prepare.one_hot(),
        prepare.one_hot(["note"]),
    ],
)
@pytest.mark.parametrize("dropped_value", [None, "text", 1.0])
def test_column_without_training_values_accepts_any_type(tmp_path, step, dropped_value):
    x = expect(table.of({"size": [1, 9, 5], "note": [None, None, dropped_value]})).take([0, 1])
    fitted = expect(prepare.pipeline([step, prepare.one_hot()], tree.classifier())(x, ["small", "large"]))
    preparation = reload_preparation(fitted.model.preparation, tmp_path)
    for value in "late", 7.0, None:
        apply_both_ways(preparation, {"size": 9, "note": value})
        assert expect(fitted.one({"size": 9, "note": value})) == "large"
        assert expect(fitted({"size": [1, 9], "note": [value, None]})) == ["small", "large"]


def test_one_hot_encodes_a_date_column_only_by_name():
    x = {"day": ["2024-01-30", "2024-01-31"], "pet": ["cat", "dog"]}
    assert expect(prepare.fit([prepare.one_hot()], x)).outputs == ("day", "pet=cat", "pet=dog")
    assert expect(prepare.fit([prepare.one_hot(["day"])], x)).outputs == ("day=2024-01-30", "day=2024-01-31", "pet")
    assert_fails(prepare.pipeline([prepare.one_hot()], linear.regressor())(x, [1, 2]), "'day'", "prepare.dates")


def test_steps_keep_time_zones():
    instants = pd.date_range("2024-03-01", periods=3, tz="Europe/Paris")
    x = expect(table.of(pd.DataFrame({"at": instants, "size": [1, None, 3], "pet": ["a", "b", "a"]})))
    steps = [prepare.flag_gaps(), prepare.impute(), prepare.polynomial(), prepare.standardize(), prepare.one_hot()]
    assert expect(prepare.fit_apply(steps, x))[1].time_zones == (("at", "Europe/Paris"),)


@pytest.mark.parametrize(
    ("step", "field", "value"),
    [
        (prepare.one_hot(["a"]), "categories", ((2.0, 1.0),)),
        (prepare.one_hot(["a"]), "categories", (((1.0, 2.0),),)),
        (prepare.one_hot(["a"]), "categories", ((1.0, "b"),)),
        (prepare.one_hot(["a"]), "categories", ((np.nan,),)),
        (prepare.one_hot(["a"]), "pooled", ()),
        (prepare.one_hot(["a"]), "pooled_variants", (("a", (1,)),)),
        (prepare.standardize(), "means", np.zeros(2)),
        (prepare.standardize(), "deviations", np.array([np.nan])),
        (prepare.standardize(), "deviations", np.array([-1.0])),
        (prepare.impute(), "fills", (np.inf,)),
        (prepare.impute(), "fills", (None,)),
        (prepare.polynomial(), "degree", 10**6),
        (prepare.keep(["a"]), "columns", ("a", "a")),
        (prepare.flag_gaps(), "columns", None),
    ],
)
def test_invalid_fitted_step_cannot_be_built(step, field, value):
    (fitted_step,) = expect(prepare.fit([step], {"a": [1, 2]})).steps
    with pytest.raises(FoldmlError, match=f"{field} is"):
        replace(fitted_step, **{field: value})


def test_inconsistent_preparation_fails():
    preparation = expect(prepare.fit([prepare.standardize()], {"a": [1, 2]}))
    assert_fails(prepare.apply_one(replace(preparation, columns=("b",)), {"b": 1}), "Column 'a' is missing")
    assert_fails(prepare.apply_one(replace(preparation, outputs=("b",)), {"a": 1}), "preparation.outputs")
