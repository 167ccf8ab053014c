"""A model's predictions, with its classes as text."""

from collections.abc import Sequence

import numpy as np
from returns.result import Failure, Result

from foldml import Fitted, Probabilities, _input, table
from foldml._base import checks
from foldml._base.arrays import AnyArray
from foldml._base.messages import Parameter, build_message
from foldml._base.results import catch_resource_errors
from foldml._base.text import format_values
from foldml._input import replace_table, wrap_column
from foldml._model import inspection
from foldml._model.description import format_label
from foldml.reports._inspection import validate_fitted
from foldml.table import Column, Features, Labels, Table


@catch_resource_errors
def predictions[L](
    fitted: Fitted[object, L],
    data: Features,
    *,
    probabilities: bool = False,
    keep: Sequence[str] = (),
    name: str = "prediction",
) -> Result[Table, str]:
    """Return a table with one row for each row of `data`, in order.

    Its columns are those in `keep`, the prediction, and with `probabilities` a `probability_CLASS` for each class.

    >>> from foldml import tree
    >>> fitted = tree.classifier()({"size": [1, 2]}, ["a", "b"]).unwrap()
    >>> predictions(fitted, {"id": ["r1"], "size": [3]}, probabilities=True, keep=["id"]).unwrap().rows()
    [{'id': 'r1', 'prediction': 'b', 'probability_a': 0.0, 'probability_b': 1.0}]
    """
    return Result.do(
        output
        for _ in validate_fitted(fitted)
        for _ in checks.validate_boolean("probabilities", probabilities)
        for _ in _input.parse_column_names([name])
        for x in _input.borrow_table_with_spellings(data)
        for kept in table.select(x, keep)
        for predicted, class_probabilities in _predict_rows(fitted, x, probabilities)
        for output in _build_output_table(kept, name, predicted, class_probabilities)
    )


def _predict_rows[L](
    fitted: Fitted[object, L], x: Table, with_probabilities: bool
) -> Result[tuple[Labels[object], Probabilities[str] | None], str]:
    if inspection.get_classes(fitted) is not None:
        return predict_class_names(fitted, x, with_probabilities)
    if with_probabilities:
        return Failure(
            build_message(
                t"The model predicts numbers, which have no probabilities; omit {Parameter('probabilities')}."
            )
        )
    return fitted(x).map(lambda predicted: (predicted, None))


def _build_output_table(
    kept: Table, name: str, predicted: Labels[object], probabilities: Probabilities[str] | None
) -> Result[Table, str]:
    by_class = () if probabilities is None else zip(probabilities.classes, probabilities.values.T, strict=True)
    probability_columns = {f"probability_{label}": column for label, column in by_class}
    duplicates = [column for column in (name, *probability_columns) if column in kept]
    if duplicates or name in probability_columns:
        return Failure(
            build_message(
                t"The output column {format_values(duplicates or [name])} would be written twice; "
                t"change {Parameter('name')}, or remove the column from {Parameter('keep')}."
            )
        )
    output = table.of({**{column: kept[column] for column in kept.columns}, name: predicted, **probability_columns})
    # The spellings mark which kept columns are boolean, so that they are written as booleans again.
    spellings = tuple(entry for entry in kept.spellings if entry[0] in kept)
    return output.map(lambda output_table: replace_table(output_table, spellings=spellings))


def predict_class_names[L](
    fitted: Fitted[object, L], x: Table, with_probabilities: bool
) -> Result[tuple[Column[str], Probabilities[str] | None], str]:
    """Return each row's predicted class as text, and the probabilities if `with_probabilities` is set."""
    if not with_probabilities:
        return fitted(x).map(lambda labels: (_format_labels(labels), None))
    return Result.do(
        (_format_labels(labels), Probabilities(tuple(map(format_label, probabilities.classes)), probabilities.values))
        for probabilities in fitted.probabilities(x)
        for labels in (
            _predict_from_probabilities(fitted, x, probabilities)
            if inspection.is_argmax_predictor(fitted)
            else fitted(x)
        )
    )


def _predict_from_probabilities[L](
    fitted: Fitted[object, L], x: Table, probabilities: Probabilities[L]
) -> Result[Column[L], str]:
    """Take each row's most probable class, and run the model again only on the rows with a tie."""
    codes = probabilities.values.argmax(axis=1).astype(np.int32)
    last_maximum_codes = len(probabilities.classes) - 1 - probabilities.values[:, ::-1].argmax(axis=1)
    tied_rows = np.flatnonzero(codes != last_maximum_codes)

    def resolve_ties(tied_predictions: Column[L]) -> Column[L]:
        codes[tied_rows] = tied_predictions.array
        return wrap_column(codes, probabilities.classes)

    return fitted(x.take(tied_rows)).map(resolve_ties)


def _format_labels[L](labels: Column[L]) -> Column[str]:
    if labels.levels is not None:
        return build_text_column(labels.array, list(map(format_label, labels.levels)))
    distinct, codes = np.unique(labels.array, return_inverse=True)
    return build_text_column(codes, list(map(format_label, distinct.tolist())))


def build_text_column(codes: AnyArray, names: Sequence[str]) -> Column[str]:
    """Return the column of `names[code]` for each code. Equal names are merged into one level."""
    levels, new_codes = np.unique(np.array(names, object), return_inverse=True)
    return wrap_column(new_codes.astype(np.int32)[codes], tuple(levels))
