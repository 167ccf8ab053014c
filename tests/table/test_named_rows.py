"""Named tuples, pandas series and structured-array records are matched by name."""

from collections import namedtuple

import pandas as pd
import pytest

from foldml import expect, forest, linear, logistic, prepare, table, tree
from tests.support import assert_fails

MODELS = {
    "tree": (tree.classifier(), tree),
    "forest": (forest.classifier(), forest),
    "logistic": (logistic.classifier(), logistic),
    "linear": (linear.regressor(), linear),
    "pipeline": (prepare.pipeline([prepare.standardize()], logistic.classifier()), None),
}
ROW_CONVERTERS = {
    "series": lambda frame: [row for _, row in frame.iterrows()],
    "named tuples": lambda frame: list(frame.itertuples(index=False)),
    "named tuples with the index": lambda frame: list(frame.itertuples()),
    "records": lambda frame: list(frame.to_records(index=False)),
}


@pytest.mark.parametrize("names", [["x0", "x1"], ["a", "b"]])
@pytest.mark.parametrize("row_type", ROW_CONVERTERS)
@pytest.mark.parametrize("model_name", MODELS)
def test_named_row_is_matched_by_name(model_name, row_type, names):
    classifier, family = MODELS[model_name]
    frame = pd.DataFrame([[0.0, 0], [1, 0], [0, 1], [1, 1]] * 3, columns=names, dtype=float)
    fitted = expect(classifier(frame, [0, 1, 0, 1] * 3))
    rows, expected = ROW_CONVERTERS[row_type](frame[names[::-1]]), expect(fitted(frame))
    assert expect(fitted(rows)) == expected == [expect(fitted.one(row)) for row in rows]
    assert family is None or expected == [expect(family.predict_one(fitted.model, row)) for row in rows]
    assert expect(table.of(rows)) == expect(table.of(frame[names[::-1]]))


def test_series_with_an_integer_index_matches_a_model_of_an_array_or_of_its_frame():
    frame = pd.DataFrame([[0.0, 5], [1, 5]])
    for x in frame, frame.to_numpy():
        assert expect(expect(tree.classifier()(x, ["a", "b"])).one(frame.iloc[1])) == "b"


def test_record_of_text_and_numbers_is_matched_by_name():
    frame = pd.DataFrame({"kind": list("abab"), "size": [1, 2, 3, None]})
    for classifier in tree.classifier(), prepare.pipeline([prepare.one_hot()], tree.classifier()):
        fitted = expect(classifier(frame, list("pqpq")))
        assert [expect(fitted.one(row)) for _, row in frame.iterrows()] == list("pqpq")


def test_mixed_or_duplicate_row_names_fail():
    pair = namedtuple("pair", "x1 x0")(1, 2)
    assert_fails(table.of([[1, 2], pair]), "x, row 1: pair(x1=1, x0=2) is not a list of values")
    assert_fails(table.of([pair, [1, 2]]), "x, row 1: [1, 2] has no unique column names")
    assert_fails(table.of([pd.Series([1, 2], ["a", "a"])]), "duplicate: 'a'")
