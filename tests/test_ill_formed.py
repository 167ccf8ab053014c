"""Every public function returns a `Failure` or a valid result when one of its arguments is ill-formed.

A function's own doctest supplies a valid call. Each argument of it, and each field of its settings, is then mutated.
"""

import annotationlib
import contextlib
import dataclasses
import doctest
import inspect
import io
import math
import re
import sys
from collections.abc import Iterator, Mapping, Sequence
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from returns.result import Failure, Result

from foldml import Column, Fitted, FoldmlError, Probabilities, Table, expect, metrics, prepare, table
from foldml._input import GroupKeys, TimeKeys
from tests import public

# The first three return their argument without reading it, and the last is plain arithmetic.
UNVALIDATED = ("foldml.expect", "foldml.cases", "rng.shuffle", "linear.soft_threshold")
FUNCTIONS = {name: function for name, function in public.get_functions().items() if name not in UNVALIDATED}

SCALARS = [None, True, -1, 0, 1, 2**70, 10**400, 0.5, -0.0, 1e308, 5e-324, math.nan, math.inf, -math.inf, 1j]
SCALARS += ["", "a", "x0", "\0", b"a", Decimal("NaN"), np.float32(2), np.int64(2), np.datetime64("NaT", "s"), object()]
SHAPES = [[], (), {}, [[]], [{}], [[1], [1, 2]], [{"a": 1}, {"b": 1}], {"a": [1], "b": [1, 2]}, {1: [1]}, {1, 2}]
SHAPES += [np.empty((0, 2)), np.empty((2, 0)), np.zeros((2, 2, 2)), np.array(1.0), np.ones(2), np.ones((2, 2), complex)]
SHAPES += [pd.DataFrame([[1, 2]], columns=["a", "a"]), pd.Series([1, None]), [[[1]]], iter([1, 2])]

X = expect(table.of({"a": [1, 2, 3, 4, 5, 6] * 2, "b": [0, 1, 1, 0, 1, 0] * 2}))
T = expect(table.column([0, 1] * 6))

CAUSE_AND_REMEDY = re.compile(r"\S.{4,}?[;.?:] \S.*[.?]", re.DOTALL)
# `plot.curves` formats its axis titles with `str`.
OPAQUE_PARAMETERS = {"plot.curves": {"setting", "metric"}}


def record_valid_call(function):
    """Return the arguments of the first call in the function's doctest, and the doctest's globals."""
    function, calls = inspect.unwrap(function), []

    def record_call(frame, event, _):
        if event == "call" and frame.f_code is function.__code__ and not calls:
            calls.append(dict(frame.f_locals))

    namespace = dict(function.__globals__)
    with contextlib.redirect_stdout(io.StringIO()):
        for example in doctest.DocTestParser().get_examples(function.__doc__ or ""):
            sys.setprofile(record_call)
            try:
                exec(example.source, namespace)
            finally:
                sys.setprofile(None)
    assert calls, "every public function needs a doctest that calls it"
    parameters = inspect.signature(function).parameters
    return {name: calls[0][name] for name, item in parameters.items() if item.kind is not item.VAR_KEYWORD}, namespace


def generate_mutations(value, replacement):
    """Yield `value` with one part replaced: all of it, a cell, a whole column of cells, or a field."""
    yield replacement
    if isinstance(value, Table | Column | np.ndarray):
        value = value.to_dict() if isinstance(value, Table) else list(value)
    if isinstance(value, dict):
        for key in list(value)[:2]:
            yield from (value | {key: mutated} for mutated in generate_mutations(value[key], replacement))
    elif isinstance(value, list | tuple) and value:
        yield [replacement] * len(value)
        yield from ([*value[:-1], mutated] for mutated in generate_mutations(value[-1], replacement))
    elif is_settings(value):
        for field in dataclasses.fields(value):
            for mutated in generate_mutations(getattr(value, field.name), replacement):
                yield dataclasses.replace(value, **{field.name: mutated})


def is_settings(value):
    """Return whether users construct `value` themselves, unlike a model, which comes from a fit."""
    module = type(value).__module__
    return dataclasses.is_dataclass(value) and any(part in module for part in ("_settings", "holdout._"))


def contains_nan(value):
    if isinstance(value, float):
        return math.isnan(value)
    if isinstance(value, np.ndarray):
        return value.dtype.kind == "f" and bool(np.isnan(value).any())
    if isinstance(value, Table | str | bytes | type):  # a table stores a missing value as NaN
        return False
    if dataclasses.is_dataclass(value):
        return any(contains_nan(getattr(value, field.name)) for field in dataclasses.fields(value))
    items = value.values() if isinstance(value, Mapping) else value if isinstance(value, Sequence) else ()
    return any(map(contains_nan, items))


def force_outcome(outcome):
    """Return the first chunk of an iterator, or the result of a step, metric or classifier, which validates on use."""
    if isinstance(outcome, Iterator):
        return next(outcome)
    if isinstance(outcome, prepare.Step):
        return prepare.fit([outcome], X)
    if isinstance(outcome, metrics.PredictionMetric | metrics.ProbabilityMetric):
        return outcome(T, T)
    return outcome(X, T) if callable(outcome) and not isinstance(outcome, Fitted) else outcome


def assert_valid_outcome(outcome, valid_outcome):
    if isinstance(outcome, Failure):
        assert CAUSE_AND_REMEDY.fullmatch(outcome.failure()), outcome.failure()
        return
    assert isinstance(outcome, Result) == isinstance(valid_outcome, Result)
    assert not contains_nan(outcome.unwrap() if isinstance(outcome, Result) else outcome)


def can_fail(function):
    return any(word in str(function.__annotations__["return"]) for word in ("Result", "Metric"))


def list_mutable_parameters(function, arguments):
    """A function that returns no `Result` takes a model or a function, which only mypy can check."""
    return [name for name, value in arguments.items() if can_fail(function) or isinstance(value, int | list)]


@pytest.mark.parametrize("name", FUNCTIONS)
def test_ill_formed_argument_gives_a_failure_or_a_valid_result(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    function = FUNCTIONS[name]
    arguments, _namespace = record_valid_call(function)  # the namespace keeps the doctest's temporary files alive
    parameters = list_mutable_parameters(function, arguments)
    valid_outcome = force_outcome(function(**arguments))
    assert not contains_nan(valid_outcome.value_or(None) if isinstance(valid_outcome, Result) else valid_outcome)

    @settings(max_examples=60)
    @given(st.data())
    def check_mutation(data):
        parameter = data.draw(st.sampled_from(parameters))
        replacement = data.draw(st.sampled_from(SCALARS + SHAPES))
        mutated = data.draw(st.sampled_from(list(generate_mutations(arguments[parameter], replacement))))
        assert_valid_outcome(force_outcome(function(**arguments | {parameter: mutated})), valid_outcome)

    if parameters:
        check_mutation()


def convert_to_container(value):
    """Return the `Table`, `Column` or `Probabilities` that an argument stands for, or `None`."""
    if isinstance(value, Table | Column | Probabilities):
        return value
    if isinstance(value, list | dict | np.ndarray):
        return table.of(value).lash(lambda _: table.column(value)).value_or(None)
    return None


def generate_corrupt_arrays(array):
    yield from (array[:-1], array[:0], array[..., :-1], array[..., None], array[::-1], array.tolist())
    yield from (array.astype(dtype) for dtype in (np.float16, ">f8", np.uint8, bool, object, str))
    for cell in (-1, 2**31 - 1, 0.5, math.nan, math.inf, 1e308):
        corrupt = array.astype(np.result_type(array, type(cell)))
        corrupt.flat[-1:] = cell
        yield corrupt


def generate_corrupt_fields(container):
    """Yield changes to the fields of a hand-built container, most of which are invalid."""
    array_name = "array" if isinstance(container, Column) else "values"
    yield from ({array_name: array} for array in generate_corrupt_arrays(getattr(container, array_name)))
    if isinstance(container, Column):
        yield from ({"weights": array} for array in generate_corrupt_arrays(np.ones(len(container))))
        levels = container.levels or ()
        yield from ({"levels": new} for new in (None, levels[:-1], levels * 2, (None, *levels[1:]), (*levels, 1j)))
    elif isinstance(container, Table):
        for texts in (None, (), ("a",), ("b", "a"), tuple(f"{code:03}" for code in range(200))):
            yield {"categories": (texts,) * len(container.columns)}
        yield from ({"columns": container.columns[:1] * 2}, {"group_columns": container.columns})
        for keys in generate_corrupt_arrays(np.arange(len(container))):
            yield from ({"row_keys": GroupKeys(keys)}, {"row_keys": TimeKeys(keys)})
    else:
        classes = container.classes
        yield from ({"classes": new} for new in (None, classes[:-1], classes[:1] * len(classes), ([],) * len(classes)))


def build_accepted_containers(container):
    """Return the corrupt containers that the constructor accepts, for which the function has to answer."""
    with np.errstate(all="ignore"):
        changes = list(generate_corrupt_fields(container))
    accepted = []
    for fields in changes:
        with contextlib.suppress(FoldmlError):
            accepted.append(dataclasses.replace(container, **fields))
    return accepted


def list_container_parameters(function):
    pattern = re.compile(r"\b(Features|Labels|Scores|Table|Column|Probabilities)\b")
    annotations = annotationlib.get_annotations(inspect.unwrap(function), format=annotationlib.Format.STRING)
    names = [name for name, text in annotations.items() if name != "return" and pattern.match(text)]
    return names if can_fail(function) else []


@pytest.mark.parametrize("name", [name for name in FUNCTIONS if list_container_parameters(FUNCTIONS[name])])
def test_hand_built_container_gives_a_failure_or_a_valid_result(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    function = FUNCTIONS[name]
    arguments, _namespace = record_valid_call(function)
    valid_outcome = force_outcome(function(**arguments))
    for parameter in list_container_parameters(function):
        if (container := convert_to_container(arguments[parameter])) is not None:
            for corrupt in build_accepted_containers(container):
                assert_valid_outcome(force_outcome(function(**arguments | {parameter: corrupt})), valid_outcome)


@pytest.mark.parametrize(
    "name", [name for name in FUNCTIONS if "Result" in str(FUNCTIONS[name].__annotations__["return"])]
)
def test_argument_of_an_unrelated_type_is_a_failure(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    function = FUNCTIONS[name]
    arguments, _namespace = record_valid_call(function)
    accepted = [
        parameter
        for parameter in arguments.keys() - OPAQUE_PARAMETERS.get(name, set())
        if not isinstance(force_outcome(function(**arguments | {parameter: object()})), Failure)
    ]
    assert accepted == []
