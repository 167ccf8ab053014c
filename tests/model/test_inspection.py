"""The descriptions that the built-in model types declare."""

import subprocess
import sys
from dataclasses import replace

import pytest
from returns.result import Success

from foldml import Fitted, expect, forest, linear, logistic, prepare, reports, selection, tree
from foldml._model import inspection
from foldml._model.description import CategoricalColumn, DateColumn, NumericColumn
from foldml._model.registry import find_model_kind

PETS = {"pet": ["cat", "cat", "dog", "eel"]}
LABELS = ["a", "a", "b", "b"]


@pytest.mark.parametrize(
    ("learner", "expected"),
    [
        (forest.classifier(), CategoricalColumn(("cat", "dog", "eel"), is_complete=True)),
        (tree.classifier(), CategoricalColumn(("cat", "dog", "eel"), is_complete=False)),
        (
            prepare.pipeline([prepare.impute(), prepare.one_hot()], logistic.classifier()),
            CategoricalColumn(("cat", "dog", "eel"), is_complete=True),
        ),
        (
            prepare.pipeline([prepare.one_hot(max_categories=2)], logistic.classifier()),
            CategoricalColumn(("cat",), is_complete=False),
        ),
    ],
)
def test_categories_are_complete_only_if_the_model_stores_them_all(learner, expected):
    assert inspection.derive_column_types(expect(learner(PETS, LABELS)).model)["pet"] == expected


def test_first_step_that_reads_a_column_determines_its_type():
    x = {"day": ["2024-01-31", "2024-02-01"], "size": [1, 2], "unused": ["p", "q"]}
    steps = [prepare.drop(["unused"]), prepare.dates(), prepare.standardize()]
    column_types = inspection.derive_column_types(expect(prepare.pipeline(steps, linear.regressor())(x, [1, 2])).model)
    assert [column_types.get(name) for name in x] == [DateColumn(), NumericColumn(), None]


def test_tree_classes_include_those_that_label_no_leaf():
    fitted = expect(tree.classifier(tree.Settings(max_depth=0))({"x": [1, 2, 3]}, ["b", "b", "a"]))
    assert inspection.get_classes(fitted) == ("a", "b")
    assert inspection.get_classes(replace(fitted, predict_probabilities=None)) == ("b",)
    assert inspection.get_classes(expect(tree.regressor()({"x": [1, 2]}, [1, 2]))) is None


def test_only_an_unmodified_argmax_model_skips_prediction():
    fitted = expect(prepare.pipeline([prepare.impute()], forest.classifier())(PETS, LABELS))
    assert inspection.is_argmax_predictor(fitted)
    assert not inspection.is_argmax_predictor(expect(selection.with_threshold(fitted, "a", 0.9)))
    assert not inspection.is_argmax_predictor(replace(fitted, predict=lambda _, x: Success(["a"] * len(x))))


def test_subclass_is_described_but_has_no_file_kind():
    class CustomModel(linear.LinearModel):
        pass

    model = CustomModel(1.0, ("a", "b"), (2.0, 0.0))
    description = expect(reports.describe(Fitted(model, model.columns, linear.predict)))
    assert description.to_dict()["model"] == "linear model of 2 terms, 1 of them zero"
    assert find_model_kind(model) is None


def test_external_model_with_classes_is_evaluated():
    class ConstantModel:
        classes = ("a", "b")

    fitted = Fitted(ConstantModel(), ("pet",), lambda _, x: Success(["a"] * len(x)))
    assert expect(reports.evaluate(fitted, PETS | {"y": LABELS}, "y")).scores["accuracy"] == 0.5
    assert str(expect(reports.describe(fitted))).startswith("Model: ConstantModel\nPredicts: 2 classes (a, b)")


def test_inspecting_a_model_imports_no_other_family():
    script = """
import sys
from foldml import linear
from foldml._model import inspection
inspection.get_parameters(inspection.get_core_model(linear.LinearModel(1.0, ("a",), (2.0,))))
print([name for name in ("tree", "forest", "logistic", "prepare", "selection") if f"foldml.{name}" in sys.modules])
"""
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout == "[]\n"
