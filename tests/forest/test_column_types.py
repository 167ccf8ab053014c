"""Dates, category matching and columns without training values, through every way of using a forest."""

import pickle
from datetime import date, timedelta

import pandas as pd
import pytest

from foldml import expect, forest, store, tree
from foldml._model.description import CategoricalColumn, DateColumn
from foldml._model.inspection import derive_column_types
from foldml.forest import PerSplit, PerTree, Settings

DAYS = [date(2024, 1, 1) + timedelta(days) for days in range(120)]
X = {"day": DAYS, "color": ["Red", "Blue", "2"] * 40, "note": [None] * 120}
T = [
    "red" if color == "Red" else "late" if day.month > 2 else "early" for day, color, _ in zip(*X.values(), strict=True)
]


@pytest.fixture(params=["fitted", "loaded", "unpickled"])
def copy_model(request, tmp_path):
    return {
        "fitted": lambda model: model,
        "loaded": lambda model: expect(store.load(expect(store.save(model, tmp_path / "model")), store.forest(object))),
        "unpickled": lambda model: pickle.loads(pickle.dumps(model)),
    }[request.param]


@pytest.fixture(params=[PerSplit(3), PerTree(3)], ids=repr)
def model(request, copy_model):
    return copy_model(expect(forest.fit(X, T, Settings(n_trees=15, features=request.param, min_leaf=2))))


@pytest.mark.parametrize(
    ("row", "expected"),
    [
        ({"day": date(2030, 1, 1), "color": "Blue", "note": None}, "late"),
        ({"day": "2001-01-01", "color": "blue ", "note": "text"}, "early"),
        ({"day": pd.Timestamp("2030-01-01 12:00"), "color": " RED", "note": 7.0}, "red"),
        ({"day": "2030-01-01", "color": 2.0, "note": 7}, "late"),
    ],
)
def test_new_values_predict_alike_by_every_path(model, row, expected):
    assert expect(forest.predict_one(model, row)) == expected
    for x in [row], pd.DataFrame([row]):
        assert list(expect(forest.predict(model, x))) == [expected]
        assert expect(forest.probabilities(model, x))[0][expected] > 0.9


def test_out_of_bag_rows_are_ordered_by_date(model):
    assert expect(forest.out_of_bag_score(model, X, T)) > 0.95


def test_trees_render_and_predict_dates(model):
    row = {"day": date(2030, 1, 1), "color": "Blue"}
    assert all("day <= 2024-0" in tree.render(root) for root in model.trees)
    assert {expect(tree.predict_one(root, row)) for root in model.trees} == {"late"}
    assert forest.majority_vote([expect(tree.predict(root, [row])) for root in model.trees]).unwrap()[0] == "late"


def test_categories_and_description(model):
    assert model.categories == (None, ("2", "Blue", "Red"), ())
    assert derive_column_types(model) == {"day": DateColumn(), "color": CategoricalColumn(("2", "Blue", "Red"), True)}


def test_regression_converts_to_the_training_time_zone(copy_model):
    times = pd.date_range("2024-01-01", periods=48, freq="h", tz="Asia/Tokyo").repeat(10)
    model = copy_model(expect(forest.fit_regression(pd.DataFrame({"time": times}), times.hour, Settings(n_trees=5))))
    new_times = times[::10].tz_convert("UTC")
    assert list(expect(forest.predict(model, pd.DataFrame({"time": new_times})))) == [*range(24)] * 2
    assert expect(forest.predict_one(model, {"time": new_times[13]})) == 13
