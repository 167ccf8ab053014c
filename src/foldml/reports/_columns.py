"""Selection of the feature columns of a raw table, and the preparation steps that they need."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from returns.result import Failure, Result, Success

from foldml import limits, prepare, table
from foldml._base.arrays import Floats
from foldml._base.messages import Argument, Parameter, build_message, join_messages
from foldml._base.text import format_number, format_values
from foldml.table import Table

_IDENTIFIER_NAME = re.compile(
    r"(?i:(^|[\W_])(id|key|index|uuid)$|^(id_|unnamed|no\.?$|row(_?num(ber)?)?$))|[a-z]I[dD]$|番号$"
)
_TIME_NAME = re.compile(r"(?i)time|year|month|week|day|hour|minute|second|step|period|^(t|age)$|[年月週日時]")
_MIN_ROWS_FOR_EXCLUSION = 20
"""In a smaller table, the values of any column may all be distinct."""
_MIN_PRESENT_VALUES = 5
_MAX_DISTINCT_TEXT_FRACTION = 0.9
_MAX_ONE_HOT_CATEGORIES = 64
_MAX_MISSING_SENTINEL = -9


@dataclass(frozen=True, slots=True)
class FeatureColumns:
    """The feature columns by type.

    Only the types are derived from the whole table. Fill values and scales are learned from the training rows.
    """

    names: tuple[str, ...]
    numeric: tuple[str, ...]
    categorical: tuple[str, ...]
    high_cardinality: tuple[str, ...]
    """The categorical columns that have more categories than a tree accepts."""
    date_steps: tuple[prepare.Dates, ...]
    has_missing_values: bool
    notes: tuple[str, ...]

    def build_tree_steps(self) -> list[prepare.Step]:
        return [prepare.keep(self.names), *self.date_steps, *_build_one_hot_steps(self.high_cardinality)]

    def build_imputed_tree_steps(self) -> list[prepare.Step]:
        """Also replace missing numbers with the training mean, as the series does."""
        return self.build_tree_steps() + ([prepare.impute()] if self.has_missing_values else [])

    def build_linear_steps(self, *numeric_steps: prepare.Step) -> list[prepare.Step]:
        """Impute every column, since new rows may have missing values. `numeric_steps` precede one-hot encoding."""
        one_hot_steps = _build_one_hot_steps(self.categorical)
        return [prepare.keep(self.names), *self.date_steps, prepare.impute(), *numeric_steps, *one_hot_steps]


def _build_one_hot_steps(names: Sequence[str]) -> list[prepare.Step]:
    return [prepare.one_hot(names, max_categories=_MAX_ONE_HOT_CATEGORIES)] if names else []


def select_features(x: Table, date_order: prepare.Order | None, *, keep_all: bool) -> Result[FeatureColumns, str]:
    """Classify the columns of `x`. Unless `keep_all` is set, exclude identifiers and nearly empty columns."""
    category_counts = {name: len(categories or ()) for name, categories in zip(x.columns, x.categories, strict=True)}

    def classify_columns(date_steps: dict[str, prepare.Dates]) -> Result[FeatureColumns, str]:
        reasons = {} if keep_all else {name: _find_exclusion_reason(x, name, name in date_steps) for name in x.columns}
        notes = _build_exclusion_notes(reasons)
        if not (names := tuple(name for name in x.columns if not reasons.get(name))):
            message = "There is no column to learn from; expected at least one feature column besides the target."
            return Failure(join_messages(" ", [message, *notes]))
        categorical = tuple(name for name in names if category_counts[name] and name not in date_steps)
        high_cardinality = tuple(name for name in categorical if category_counts[name] > limits.CATEGORIES)
        if high_cardinality:
            notes.append(
                f"Over {limits.CATEGORIES:,} categories in {format_values(high_cardinality)}; "
                "all but the most frequent are pooled."
            )
        return Success(
            FeatureColumns(
                names=names,
                numeric=tuple(name for name in names if not category_counts[name]),
                categorical=categorical,
                high_cardinality=high_cardinality,
                date_steps=tuple(step for name, step in date_steps.items() if not reasons.get(name)),
                has_missing_values=not x.all_finite,
                notes=tuple(notes),
            )
        )

    text_columns = [name for name, count in category_counts.items() if count]
    return _detect_date_columns(x, text_columns, date_order).bind(classify_columns)


def _build_exclusion_notes(reasons: dict[str, str | None]) -> list[str]:
    return [
        build_message(
            t"Excluded as {reason}: {format_values([name for name in reasons if reasons[name] == reason])}; "
            t"set {Parameter('features')} to select the columns explicitly."
        )
        for reason in dict.fromkeys(filter(None, reasons.values()))
    ]


def _detect_date_columns(
    x: Table, text_columns: Sequence[str], date_order: prepare.Order | None
) -> Result[dict[str, prepare.Dates], str]:
    """Return a step for each date column. The order comes from all rows, as the training rows may be ambiguous."""

    def build_steps(preparation: prepare.Preparation) -> dict[str, prepare.Dates]:
        (step,) = preparation.steps
        assert isinstance(step, prepare.DatesRead)
        return {
            name: prepare.Dates(columns=(name,), parts=parts, order=order)
            for name, parts, order in zip(step.columns, step.parts, step.orders, strict=True)
        }

    if not text_columns:
        return Success({})
    return Result.do(
        build_steps(preparation)
        for text_table in table.select(x, text_columns)
        for preparation in prepare.fit([prepare.dates(order=date_order)], text_table)
    )


def _find_exclusion_reason(x: Table, name: str, is_date: bool) -> str | None:
    values = x.values[:, x.positions[name]]
    present = values if x.all_finite else values[~np.isnan(values)]
    if len(present) == 0 or (len(present) < _MIN_PRESENT_VALUES and len(x) >= _MIN_ROWS_FOR_EXCLUSION):
        return "empty or nearly empty"
    if not is_date and len(present) >= _MIN_ROWS_FOR_EXCLUSION and _is_identifier(x, name, present):
        return "an identifier"
    return None


def _is_identifier(x: Table, name: str, present: Floats) -> bool:
    if x.categories[x.positions[name]] is not None:
        distinct_count = int(np.count_nonzero(np.bincount(present.astype(np.intp))))
        return distinct_count > _MAX_DISTINCT_TEXT_FRACTION * len(present)
    if _IDENTIFIER_NAME.search(name):
        return bool((present % 1 == 0).all() and len(np.unique(present)) == len(present))
    is_first_of_several = name == x.columns[0] and len(x.columns) > 1
    return is_first_of_several and not _TIME_NAME.search(name) and _is_row_number(present)


def _is_row_number(values: Floats) -> bool:
    return bool(values[0] in (0, 1) and (np.diff(values) == 1).all())


def build_sentinel_notes(x: Table, names: Sequence[str]) -> list[str]:
    """Return a note for each integer, such as -999, that recurs in columns with no other negative value."""
    minimums = np.fmin.reduce(x.values, initial=0)
    columns_by_sentinel: dict[str, list[str]] = {}
    for name in names:
        minimum, values = float(minimums[x.positions[name]]), x.values[:, x.positions[name]]
        is_candidate = minimum <= _MAX_MISSING_SENTINEL and minimum.is_integer()
        if is_candidate and 1 < (values == minimum).sum() == (values < 0).sum():
            columns_by_sentinel.setdefault(format_number(minimum), []).append(name)
    return [
        build_message(
            t"{sentinel} is the only negative number in {format_values(columns, 3)}; "
            t"if it denotes a missing value, read the file with {Argument('missing', [sentinel])}."
        )
        for sentinel, columns in columns_by_sentinel.items()
    ]
