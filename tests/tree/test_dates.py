"""Trees and forests split a date column by time."""

import pickle
from dataclasses import replace
from datetime import UTC, date, datetime, timedelta

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from foldml import expect, forest, store, tree
from foldml._model.description import DateColumn
from foldml.tree import Between, Branch, Leaf, Split
from foldml.tree._model_type import MODEL_TYPE
from tests.support import assert_fails
from tests.tree.strategies import tables

START = date(2023, 12, 20)
X, T = {"day": ["2024-01-01", "2024-01-03", "2024-01-05", "2024-01-06"]}, ["a", "b", "b", "c"]
SPELLINGS = {
    "date": lambda day: day,
    "datetime": lambda day: datetime(day.year, day.month, day.day),
    "iso": date.isoformat,
    "numpy": np.datetime64,
    "timestamp": pd.Timestamp,
    "period": lambda day: pd.Period(day, "D"),
    "month name": lambda day: day.strftime("%d %b %Y"),
    "slashes": lambda day: day.strftime("%Y/%m/%d"),
}


def spell_offsets(offsets, spelling):
    return [None if offset is None else SPELLINGS[spelling](START + timedelta(offset)) for offset in offsets]


@given(
    tables(st.none() | st.integers(0, 20), max_columns=1),
    st.sampled_from(list(SPELLINGS)),
    st.sampled_from(list(SPELLINGS)),
)
def test_dates_predict_as_their_day_numbers(data, training_spelling, new_spelling):
    x, t = data
    offsets = [None, *range(-2, 23)]
    expected = list(expect(tree.predict(expect(tree.fit(x, t)), {"c0": offsets})))
    fitted = expect(tree.classifier()({"c0": spell_offsets(x["c0"], training_spelling)}, t))
    cells = spell_offsets(offsets, new_spelling)
    assert list(expect(fitted({"c0": cells}))) == expected
    assert [expect(fitted.one({"c0": cell})) for cell in cells] == expected


def test_thresholds_render_as_dates():
    model = expect(tree.fit(X, T))
    assert tree.render(model).splitlines()[:3] == ["day <= 2024-01-02", "  a", "day > 2024-01-02"]
    assert str(tree.rules(model)[1]) == "if 2024-01-02 < day <= 2024-01-05 12:00 then b"
    assert '[label="<= 2024-01-02"]' in tree.to_dot(model)
    split = expect(tree.best_split(X, T)).unwrap()
    assert tree.side_text(split, tree.Side.RIGHT) == "> 2024-01-02"
    assert "(2024-01-02)" in repr(split)


def test_presence_split_of_dates_has_no_threshold():
    model = expect(tree.fit({"day": ["2024-01-01", None]}, ["a", "b"]))
    assert list(map(str, tree.rules(model))) == ["if day is present then a", "if day is missing then b"]
    assert tree.side_text(model.split, tree.Side.LEFT) == "is present"


def test_positional_patterns_match_a_date_split():
    model = expect(tree.fit(X, T))
    match model.split, tree.rules(model)[0].conditions[0]:
        case Split("day", threshold, _, None), Between("day", _, up_to, False):
            assert threshold == up_to == datetime(2024, 1, 2, tzinfo=UTC).timestamp()
        case other:
            pytest.fail(repr(other))


def test_instants_are_compared_across_time_zones():
    instants = pd.Series(pd.date_range("2024-03-01", periods=4, freq="2h", tz="Asia/Tokyo"))
    fitted = expect(tree.classifier()({"at": instants}, list("aabb")))
    assert tree.side_text(fitted.model.split, tree.Side.LEFT) == "<= 2024-03-01 03:00+09:00"
    converted = instants.dt.tz_convert("America/Lima")
    assert list(expect(fitted({"at": converted}))) == [expect(fitted.one({"at": at})) for at in converted] == [*"aabb"]


def test_day_first_order_is_learned_in_training():
    model = expect(tree.fit({"day": ["13/01/2024", "14/03/2024"]}, ["a", "b"]))
    assert list(expect(tree.predict(model, {"day": ["03/02/2024", "02/03/2024"]}))) == ["a", "b"]
    assert expect(tree.predict_one(model, {"day": "03/02/2024"})) == "a"


@pytest.mark.parametrize("cell", [5.0, "soon", "2024-02-30"])
def test_value_that_is_not_a_date_fails(cell):
    model = expect(tree.fit(X, T))
    assert_fails(tree.predict(model, {"day": [cell]}), "'day'")
    assert tree.predict_one(model, {"day": cell}) == tree.predict(model, {"day": [cell]})


def test_rows_of_weight_zero_do_not_affect_the_detection():
    x = {"day": [*X["day"], "unknown"]}
    assert tree.fit(x, [*T, "a"], weights=[1, 1, 1, 1, 0]) == tree.fit(X, T)


def test_one_column_cannot_be_both_dates_and_numbers():
    model = expect(tree.fit(X, T))
    mixed = Branch(replace(model.split, dates=None), model, Leaf("a"))
    assert_fails(tree.predict(mixed, X), "'day'", "Split.dates")


@pytest.mark.parametrize(
    ("classifier", "kind"),
    [(tree.classifier(), store.tree(str)), (forest.classifier(forest.Settings(n_trees=3)), store.forest(str))],
)
def test_dates_exceed_the_category_limit_and_survive_saving(tmp_path, classifier, kind):
    days = pd.date_range("2000-01-01", periods=2_000, freq="2D")
    x, t = {"day": days, "c": ["u", "v"] * 1_000}, ["a"] * 1_000 + ["b"] * 1_000
    fitted = expect(classifier(x, t))
    loaded = expect(store.load(expect(store.save(fitted, tmp_path / "m.foldml")), store.fitted(kind)))
    rows = [{"day": date(1990, 1, 1), "c": "u"}, {"day": "2030-01-01", "c": "u"}]
    for restored in (loaded, pickle.loads(pickle.dumps(fitted))):
        assert restored.model == fitted.model
        assert list(expect(restored(rows))) == [expect(restored.one(row)) for row in rows] == ["a", "b"]
        assert expect(restored.probabilities(rows)).values.argmax(axis=1).tolist() == [0, 1]


def test_distributions_importances_and_description():
    model = expect(tree.fit_distribution(X, T))
    assert expect(tree.predict_one(model, {"day": "2031-01-01"}))["c"] == 1.0
    assert expect(tree.importances(expect(tree.fit(X, T)), X, T)) == {"day": 1.0}
    assert MODEL_TYPE.describer.get_column_types(model) == {"day": DateColumn()}
