"""The classes and the input columns of a fitted model."""

from itertools import compress

import numpy as np
from returns.result import Failure, Result

from foldml import Fitted, _input
from foldml._base import checks
from foldml._base.results import catch_resource_errors
from foldml._base.text import format_number, format_value, format_values
from foldml._model import inspection
from foldml._model.description import CategoricalColumn, ColumnType, DateColumn, NumericColumn, format_label
from foldml.table import Features, Table


def validate_fitted[L](fitted: Fitted[object, L]) -> Result[None, str]:
    """Accept a `Fitted` whose model declares if it predicts classes or numbers."""

    def validate_core(core_model: object) -> Result[None, str]:
        if inspection.is_describable(core_model):
            return inspection.validate_core_model(core_model)
        return Failure(
            f"fitted holds the model {format_value(core_model)}; expected a built-in model. "
            "Score a custom model with foldml.metrics."
        )

    return checks.validate_type("fitted", fitted, Fitted).bind(
        lambda _: validate_core(inspection.get_core_model(fitted.model))
    )


def get_class_names[L](fitted: Fitted[object, L]) -> tuple[str, ...] | None:
    """Return the classes as text, or `None` for a regression model."""
    classes = inspection.get_classes(fitted)
    return None if classes is None else tuple(map(format_label, classes))


def get_input_types[L](fitted: Fitted[object, L]) -> dict[str, ColumnType | None]:
    """Return the type of each of `fitted.columns`, or `None` for a column that the model does not read."""
    column_types = inspection.derive_column_types(fitted.model)
    return {name: column_types.get(name) for name in fitted.columns}


@catch_resource_errors
def column_kinds[L](fitted: Fitted[object, L]) -> Result[dict[str, _input.Categories], str]:
    """Return the `kinds` argument of `read_csv`: for each input column, its known categories, or `None` if numeric.

    >>> from foldml import tree
    >>> fitted = tree.classifier()({"zip": ["007", "a", "a"], "age": [1, 1, 2]}, ["x", "y", "z"]).unwrap()
    >>> column_kinds(fitted)
    <Success: {'zip': ('007', 'a'), 'age': None}>
    """
    return validate_fitted(fitted).map(
        lambda _: {name: _get_categories(column_type) for name, column_type in get_input_types(fitted).items()}
    )


def _get_categories(column_type: ColumnType | None) -> _input.Categories:
    match column_type:
        case NumericColumn():
            return None
        case CategoricalColumn(categories) | DateColumn(categories):
            return categories
        case None:  # an unused column is read as text, which accepts any value
            return ()


@catch_resource_errors
def unseen_categories[L](fitted: Fitted[object, L], data: Features) -> Result[tuple[str, ...], str]:
    """Return a note for each column of `data` with categories that were absent in training, such as misspellings.

    A single tree and a pooled column store only some of their training categories, so they get no note.

    >>> from foldml import forest
    >>> fitted = forest.classifier()({"pet": ["cat", "dog"]}, ["meow", "woof"]).unwrap()
    >>> unseen_categories(fitted, {"pet": ["cat", "hound"]})
    <Success: ("The model never saw 'hound' in column 'pet'.",)>
    """

    def build_notes(x: Table) -> tuple[str, ...]:
        unseen_by_column = {
            name: _find_unseen_categories(x, name, column_type)
            for name, column_type in get_input_types(fitted).items()
            if isinstance(column_type, CategoricalColumn) and column_type.is_complete and column_type.categories
        }
        return tuple(
            f"The model never saw {format_values(unseen, 3)} in column {format_value(name)}."
            for name, unseen in unseen_by_column.items()
            if unseen
        )

    return validate_fitted(fitted).bind(lambda _: _input.require_columns(data, fitted.columns)).map(build_notes)


def _find_unseen_categories(x: Table, name: str, column_type: CategoricalColumn) -> list[str]:
    """Return the values that match no category. A subset of a table also lists categories that none of its rows has."""
    matcher = _input.CategoryMatcher(column_type.categories, column_type.exact)
    if (categories := x.categories[x.positions[name]]) is None:
        values = x.values[:, x.positions[name]]
        numbers = np.unique(values[~np.isnan(values)]).tolist()
        return [format_number(number) for number in numbers if matcher.find_code(number) is None]
    counts = np.bincount(x[name].array, minlength=len(categories)).tolist()
    return sorted(text for text in compress(categories, counts) if matcher.find_code(text) is None)
