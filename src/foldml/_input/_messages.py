"""The failure messages that several validators share."""

from collections.abc import Sequence
from typing import NamedTuple
lazy from difflib import get_close_matches

from returns.result import Failure

from foldml._base.messages import Alternative, build_message
from foldml._base.text import format_value, format_values

LABELS_NAME = build_message(t"{Alternative('t', 'the target column')}")
"""The default name of the labels or targets in a message."""

_MAX_SUGGESTION_CANDIDATES = 10_000


class ColumnReference(NamedTuple):
    """A column of a table argument. It is formatted only when validation fails."""

    column: str
    parameter: str = "x"


type InputName = str | ColumnReference
"""What a message calls the input that failed validation: a parameter's name, or a column of a parameter."""


def format_input_name(name: InputName) -> str:
    """Format a column as `x['age']` in Python and as `column 'age'` on the command line."""
    if isinstance(name, str):
        return name
    column = format_value(name.column)
    return build_message(t"{Alternative(f'{name.parameter}[{column}]', f'column {column}')}")


def report_invalid_input(name: InputName, predicate: str) -> Failure[str]:
    """Return a failure whose sentence has the input as its subject."""
    return Failure(build_message(t"{format_input_name(name)} {predicate}"))


def report_invalid_row(name: InputName, row: int, problem: str) -> Failure[str]:
    """Return a failure that locates `problem` in one row of the input.

    >>> report_invalid_row(ColumnReference("age"), 3, "infinite value; expected a finite number.")
    <Failure: x['age'], row 3: infinite value; expected a finite number.>
    """
    return Failure(build_message(t"{format_input_name(name)}, row {row}: {problem}"))


def report_missing_value(name: InputName, row: int) -> Failure[str]:
    return report_invalid_row(name, row, "missing value; expected a value in every row, so remove or fill that row.")


def report_invalid_shape(name: InputName, shape: tuple[int, ...]) -> Failure[str]:
    return report_invalid_input(name, f"has shape {shape}; expected a 1-D array, so flatten it with .ravel().")


def report_missing_columns(
    missing_names: Sequence[object], available_names: Sequence[str], is_unnamed: bool = False
) -> Failure[str]:
    """Return the failure for names that the caller typed, so that a near match corrects the typed name.

    >>> report_missing_columns(["sise"], ["size", "kind"])
    <Failure: Column 'sise' is missing; did you mean 'size'? The available columns are 'size', 'kind'.>
    """
    if is_unnamed:
        return _report_unnamed_columns(missing_names)
    if (match := _find_closest_name(missing_names[0], available_names)) is None:
        remedy = "correct the name or add the column."
    else:
        remedy = f"did you mean {format_value(match)}?"
    return Failure(f"{_describe_missing(missing_names)}; {remedy} {_describe_available(available_names)}")


def report_missing_model_columns(
    model_columns: Sequence[str], available_names: Sequence[str], is_unnamed: bool = False
) -> Failure[str]:
    """Return the failure for columns that a model was fitted on, so that a near match is the column to rename.

    >>> print(report_missing_model_columns(["size"], ["Size"]).failure())
    Column 'size' is missing; the model was fitted on it, so rename 'Size' to 'size' if that is the same column.
    The available columns are 'Size'.
    """
    available, required = set(available_names), set(model_columns)
    missing_names = [name for name in model_columns if name not in available]
    if is_unnamed:
        return _report_unnamed_columns(missing_names)
    pronoun = "it" if len(missing_names) == 1 else "them"
    # A column that the model also reads cannot be the misnamed one.
    match = _find_closest_name(missing_names[0], [name for name in available_names if name not in required])
    if match is None:
        remedy = f"add {pronoun} to the data"
    else:
        remedy = f"rename {format_value(match)} to {format_value(missing_names[0])} if that is the same column"
    return Failure(
        f"{_describe_missing(missing_names)}; the model was fitted on {pronoun}, so {remedy}. "
        f"{_describe_available(available_names)}"
    )


def _report_unnamed_columns(missing_names: Sequence[object]) -> Failure[str]:
    return Failure(
        f"{_describe_missing(missing_names)}; the columns of an array are named x0, x1, ..., "
        "so pass a table or frame with column names."
    )


def _find_closest_name(name: object, candidates: Sequence[str]) -> str | None:
    by_folded_name = {candidate.casefold(): candidate for candidate in candidates[:_MAX_SUGGESTION_CANDIDATES]}
    matches = get_close_matches(str(name).casefold(), by_folded_name, n=1)
    return by_folded_name[matches[0]] if matches else None


def _describe_missing(names: Sequence[object]) -> str:
    listed = format_values(names)
    return f"Column {listed} is missing" if len(names) == 1 else f"Columns {listed} are missing"


def _describe_available(names: Sequence[str]) -> str:
    return f"The available columns are {format_values(names)}." if names else "The data has no columns."
