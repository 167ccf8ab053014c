"""Tables, columns, probabilities and fitted models are immutable values that compare, hash and copy."""

import copy
import dataclasses
import pickle

import numpy as np
import pytest
from returns.result import Success

from foldml import Distribution, FoldmlError, Probabilities, expect, of_model, table
from tests.support import assert_fails


def fit_first_label(x, t):
    return Success(t[0])


def predict_constant(label, x):
    return Success([label] * len(x))


def build_table(**columns):
    return expect(table.of(columns))


def build_column(t, weights=None):
    return expect(table.weighted(t, weights))


def build_probabilities(first_probability):
    return Probabilities(("a", "b"), np.array([[first_probability, 1 - first_probability]]))


def fit_constant_model(label):
    return expect(of_model(fit_first_label, predict_constant)({"a": [1]}, [label]))


# Each entry has a value, an equal value that was constructed differently, and an unequal value.
VALUES = {
    "table": (
        build_table(a=[0.0, None], k=["y", None]),
        build_table(a=[-0.0, None, 2], k=["y", None, "x"]).take(np.arange(2)),
        build_table(a=[0, 1], k=["y", None]),
    ),
    "column order": (build_table(a=[1], b=[1]), build_table(a=[1.0], b=[True]), build_table(b=[1], a=[1])),
    "column types": (build_table(a=["0"]), build_table(a=np.array(["0"])), build_table(a=[0])),
    "text column": (build_column(["a", "b"]), build_column(["b", "c", "a", "b"])[2:], build_column(["b", "a"])),
    "number column": (build_column([1, 2]), build_column(np.array([1.0, 2.0])), build_column([1, 2, 2])),
    "column with a missing value": (
        build_table(a=[1, None])["a"],
        build_table(a=[1, None, 0])["a"][:2],
        build_table(a=[None, 1])["a"],
    ),
    "weighted column": (build_column([1], [2]), build_column([0, 1], [1, 2]).take(np.array([1])), build_column([1])),
    "distribution": (build_probabilities(0.25)[0], Distribution(("b", "a"), (0.75, 0.25)), build_probabilities(0.5)[0]),
    "probabilities": (build_probabilities(0.25), build_probabilities(0.25)[:], build_probabilities(0.5)),
    "fitted": (fit_constant_model("a"), fit_constant_model("a"), fit_constant_model("b")),
}
for_each_value = pytest.mark.parametrize(("value", "equal_value", "unequal_value"), VALUES.values(), ids=list(VALUES))


@for_each_value
def test_equal_values_have_equal_hashes(value, equal_value, unequal_value):
    assert value == equal_value and equal_value == value and hash(value) == hash(equal_value)
    assert value != unequal_value and value != object()


@for_each_value
@pytest.mark.parametrize("clone", [copy.copy, copy.deepcopy, lambda value: pickle.loads(pickle.dumps(value))])
def test_copies_are_equal_and_frozen(value, equal_value, unequal_value, clone):
    copied = clone(value)
    assert copied == value
    for field in dataclasses.fields(copied):
        field_value = getattr(copied, field.name)
        assert not (isinstance(field_value, np.ndarray) and field_value.flags.writeable)
        with pytest.raises(dataclasses.FrozenInstanceError):
            setattr(copied, field.name, None)


def test_column_implements_sequence():
    t = build_column(["a", "b", "a"], [1, 2, 3])
    assert (t[-1], "b" in t, t.count("a"), t.index("b"), list(reversed(t[1:]))) == ("a", True, 2, 1, ["a", "b"])
    assert t == ("a", "b", "a") and t != ["a", "b"] and t != "aba"
    assert t[::-2].weights.tolist() == [3, 1]
    with pytest.raises(IndexError):
        t[3]


@pytest.mark.parametrize("t", [["a", "b"], [1, 2], [True, False], [0.5, 1.5], []])
def test_column_round_trips_through_each_library(t):
    original = build_column(t)
    for converted in (original.to_numpy(), np.asarray(original), original.to_pandas(), original.to_polars()):
        assert [(label, type(label)) for label in build_column(converted)] == [(label, type(label)) for label in t]


@pytest.mark.parametrize(
    "x",
    [
        build_table(a=[1, None], b=[2, 3]),
        build_table(a=[1, None], k=[None, "x"]),
        build_table(k=["x"]).take(np.arange(0)),
    ],
)
def test_table_round_trips_through_each_library(x):
    for converted in (x.to_dict(), x.to_pandas(), x.to_polars()):
        assert expect(table.of(converted)) == x
    assert list(expect(table.of(x.to_numpy())).to_dict().values()) == list(x.to_dict().values())
    assert x.to_numpy().flags.writeable and not np.shares_memory(x.to_numpy(), x.values)
    assert np.asarray(x).shape == x.shape


def test_table_lists_its_rows_but_is_not_iterable():
    x = build_table(a=[1, 2], k=["x", None])
    assert x.rows() == [{"a": 1, "k": "x"}, {"a": 2, "k": None}]
    assert x.pick([]).rows() == [{}, {}]
    with pytest.raises(TypeError, match="not iterable"):
        iter(x)


def test_displays_are_truncated_and_escaped():
    x = build_table(**{"<b>": ["\x1b[31m$x$"] * 1_000})
    assert "1,000 rows" in repr(x) and len(repr(x)) < 400 and "\x1b" not in repr(x)
    assert "<b>" not in x._repr_html_() and "$x$" not in x._repr_html_()
    assert "<b>" not in Probabilities(("<b>",), np.ones((1, 1)))._repr_html_()
    assert "1,000 in all" in repr(x["<b>"])
    assert "0 columns" in repr(x.pick([]))


def test_probabilities_are_indexed_by_class():
    assert dict(build_probabilities(0.25)[0]) == {"a": 0.25, "b": 0.75}
    assert expect(build_probabilities(0.25).of("b")) == [0.75]
    assert_fails(build_probabilities(0.25).of("c"), "'c'", "'a', 'b'")


def test_fitted_validates_its_input_and_the_results_of_custom_functions():
    model = fit_constant_model("yes")
    assert expect(model({"b": [object()], "a": [1]})) == ["yes"] and model.one({"a": 1}) == Success("yes")
    assert_fails(model.one({"b": 1}), "'a' is missing")
    assert_fails(model([[1, 2]]), "x has 2 columns but the model was fitted on 1")
    assert_fails(model.probabilities({"a": [1]}), "no probabilities")
    assert_fails(of_model(lambda x, t: 1, predict_constant)([[1]], [1]), "returned 1; expected Success(...)")
    assert_fails(expect(of_model(fit_first_label, lambda m, x: Success([]))([[1]], [1]))([[1]]), "0 predictions")
    with pytest.raises(FoldmlError, match="'a' is missing"):
        expect(model({"b": [1]}))
