"""New rows are matched to the columns and categories that a model was fitted on."""

import numpy as np
import pandas as pd
import pytest

from foldml import _input, expect, table, tree
from tests.support import assert_fails


def encode_column(cells, model_categories):
    return _input.encode_features({"a": cells}, ("a",), (model_categories,)).map(lambda matrix: matrix[:, 0])


def test_cells_are_encoded_with_the_models_categories():
    unseen = _input.UNSEEN_CATEGORY
    np.testing.assert_equal(expect(encode_column(["c", "z", None], ("b", "c"))), [1, unseen, np.nan])
    np.testing.assert_equal(expect(encode_column([12, 13, None], ("12", "14a"))), [0, unseen, np.nan])
    np.testing.assert_equal(expect(encode_column([1], ("01", "1", "1.0"))), [1])
    np.testing.assert_equal(expect(encode_column([None], ("b",))), [np.nan])


def test_column_of_the_other_type_fails():
    assert_fails(
        encode_column(["1", "many"], None), "x['a'], row 1: text 'many' in a column that was fitted as numbers"
    )
    assert_fails(encode_column([None, 1], ("b",)), "x['a'], row 1: number 1 in a column that was fitted as text", "'b'")


def test_model_fitted_on_integer_categories_accepts_integers():
    fitted = expect(tree.classifier()(pd.DataFrame({"a": pd.Categorical([1, 2, 3])}), ["p", "q", "p"]))
    assert expect(fitted({"a": [2, 3]})) == ["q", "p"]


@pytest.mark.parametrize("convert", [dict, pd.DataFrame, lambda columns: expect(table.of(columns))])
def test_near_match_of_a_model_column_is_the_column_to_rename(convert):
    result = _input.require_columns(convert({"Size": [1], "age": [2]}), ("size", "age"))
    assert_fails(result, "Column 'size' is missing; the model was fitted on it, so rename 'Size' to 'size'")


def test_another_model_column_is_never_suggested_for_renaming():
    result = _input.require_columns({"size1": [1]}, ("size1", "size2"))
    assert_fails(result, "Column 'size2' is missing; the model was fitted on it, so add it to the data.")


def test_array_cannot_supply_named_model_columns():
    assert_fails(_input.require_columns(np.ones((1, 1)), ("size",)), "'size' is missing", "named x0, x1")


def test_numeric_model_failure_names_the_required_step():
    with_missing, with_text = expect(table.of({"a": [1, None]})), expect(table.of({"a": ["b"]}))
    assert_fails(_input.require_complete_numbers(with_missing), "x['a'], row 1: missing value", "prepare.impute")
    assert_fails(_input.require_complete_numbers(with_text), "x['a'] contains text, such as 'b'", "prepare.one_hot")
