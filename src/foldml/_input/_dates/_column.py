"""Parsing of a table's date columns."""

from collections.abc import Sequence
from datetime import time
from itertools import chain, compress
from operator import attrgetter
from typing import NamedTuple

import numpy as np
from returns.result import Failure, Result, Success

from foldml._base.arrays import Ints
from foldml._base.messages import Alternative, Argument, build_message, join_messages
from foldml._base.results import OK
from foldml._base.text import format_number, format_value
from foldml._input._dates._text import DateEncoding, Interpretations, Order, parse_timestamp, resolve_timestamp
from foldml._input._dates._timestamps import SplitTimestamps, Timestamps, split_timestamps
from foldml._input._table import Table
from foldml._input._time_zones import get_time_zone_name

_DOUBTFUL_YEARS = range(2050, 2069)
"""The years that a two-digit year denotes although the previous century is more likely."""


class DateColumn(NamedTuple):
    """A parsed column of dates, whose field order may still be ambiguous."""

    name: str
    texts: Sequence[str]
    """The distinct values."""
    text_indices: Ints
    """Each row's index in `texts`. That of a missing value is `len(texts)`."""
    split: SplitTimestamps
    interpretations: list[Interpretations]
    """One entry for each of `split.base_texts`."""
    time_zone: str | None
    """The time zone of the column's source."""
    is_model_input: bool
    """Whether a model reads the column itself, without `prepare.dates`. It selects the remedy in a failure."""

    def has_time_of_day(self) -> bool:
        midnight = time()
        timestamps = (timestamp for by_order in self.interpretations for timestamp in by_order.values())
        return bool(self.split.offsets.any()) or any(timestamp.time() != midnight for timestamp in timestamps)

    def detect_order(self) -> Result[Order | None, str]:
        """Return the only order under which every text is a date, or `None` if all such orders agree."""
        orders = list(Order)
        order_dependent = {
            base_index: by_order for base_index, by_order in enumerate(self.interpretations) if None not in by_order
        }
        for base_index, by_order in order_dependent.items():
            if not (orders := [order for order in orders if order in by_order]):
                return Failure(
                    f"{_format_cell(self, base_index)} has a different field order than other dates in the column; "
                    "expected one order, so rewrite the dates in one format, such as 2024-12-31."
                )
        if len(orders) == 1:
            return Success(orders[0])
        for base_index, by_order in order_dependent.items():
            if len({by_order[order] for order in orders}) > 1:
                return _report_ambiguous_date(self, base_index, orders)
        return Success(None)

    def fit_encoding(self, order: Order | None = None) -> Result[DateEncoding, str]:
        """Return the encoding of these training values. Without `order`, the values must determine it."""
        timestamps = list(chain.from_iterable(map(dict.values, self.interpretations)))
        zones = set(map(attrgetter("tzinfo"), timestamps))
        has_doubtful_year = not set(map(attrgetter("year"), timestamps)).isdisjoint(_DOUBTFUL_YEARS)
        if None in zones and len(zones) > 1:
            return _report_mixed_awareness(self)
        is_aware = None not in zones if zones else None
        common_offset = get_time_zone_name(*zones) if len(zones) == 1 else None
        time_zone = (self.time_zone or common_offset) if is_aware else None
        return Result.do(
            DateEncoding(resolved_order, time_zone, is_aware)
            for resolved_order in (self.detect_order() if order is None else Success(order))
            for _ in (self._validate_centuries(resolved_order) if has_doubtful_year else OK)
        )

    def _validate_centuries(self, order: Order | None) -> Result[None, str]:
        """Reject two-digit years on both sides of the century pivot, where 65 would be later than 70."""
        base_indices_by_year = {
            timestamp.year: base_index
            for base_index, by_order in enumerate(self.interpretations)
            if (timestamp := by_order.get(None) or resolve_timestamp(by_order, order)) is not None
            and str(timestamp.year) not in self.split.base_texts[base_index]
        }
        doubtful_years = [year for year in base_indices_by_year if year in _DOUBTFUL_YEARS]
        if not doubtful_years or min(base_indices_by_year) >= 2000:
            return OK
        year = doubtful_years[0]
        return Failure(
            f"{_format_cell(self, base_indices_by_year[year])} may be in {year} or {year - 100}, since other dates in "
            "the column are before 2000; write the years with four digits."
        )

    def resolve_timestamps(self, encoding: DateEncoding) -> Result[Timestamps, str]:
        """Return the timestamp of each of `texts`, with the UTC offset that it was written with."""
        order, is_aware, bases = encoding.order, encoding.is_aware, []
        for base_index, by_order in enumerate(self.interpretations):
            if (timestamp := by_order.get(None) or resolve_timestamp(by_order, order)) is None:
                if order is None:
                    return _report_ambiguous_date(self, base_index, list(by_order))
                return Failure(
                    f"{_format_cell(self, base_index)} is not {order.value}; expected that order for every date in "
                    "the column, or a format that starts with the year, such as 2024-12-31."
                )
            if is_aware == (timestamp.tzinfo is None):
                return _report_unexpected_awareness(self, base_index, encoding)
            bases.append(timestamp)
        return Success(Timestamps(bases, self.split.base_indices, self.split.offsets))


def parse_date_column(x: Table, column_index: int, is_model_input: bool = False) -> Result[DateColumn, str]:
    """Parse a column of text or of numbers such as 20240131. Fail if a value is not a date under any order."""
    texts, text_indices = _factorize_column(x, column_index)
    split = split_timestamps(texts)
    interpretations = list(map(parse_timestamp, split.base_texts))
    name = x.columns[column_index]
    column = DateColumn(name, texts, text_indices, split, interpretations, dict(x.time_zones).get(name), is_model_input)
    return Success(column) if all(interpretations) else _report_invalid_date(column, interpretations.index({}))


def count_category_rows(x: Table, column_index: int, category_count: int) -> tuple[Ints, Ints]:
    """Return each row's category code, which is `category_count` for a missing value, and each category's row count."""
    codes = np.fmin(x.values[:, column_index], category_count).astype(np.int64)
    return codes, np.bincount(codes, minlength=category_count)[:category_count]


def _factorize_column(x: Table, column_index: int) -> tuple[Sequence[str], Ints]:
    """Return the `texts` and `text_indices` of a `DateColumn`."""
    if (categories := x.categories[column_index]) is None:
        values = x.values[:, column_index]
        distinct = np.unique(values[~np.isnan(values)])
        return list(map(format_number, distinct.tolist())), np.searchsorted(distinct, values)
    codes, row_counts = count_category_rows(x, column_index, len(categories))
    if (is_used := row_counts > 0).all():
        return categories, codes
    return list(compress(categories, is_used.tolist())), np.append(0, np.cumsum(is_used))[codes]


def _find_text_index(column: DateColumn, base_index: int) -> int:
    return int(np.argmax(column.split.base_indices == base_index))


def _format_cell(column: DateColumn, base_index: int) -> str:
    """Format the location and value of a cell that has this base text."""
    text_index = _find_text_index(column, base_index)
    row = np.argmax(column.text_indices == text_index)
    return f"Column {format_value(column.name)}, row {row}: {format_value(column.texts[text_index])}"


def _report_invalid_date(column: DateColumn, base_index: int) -> Failure[str]:
    missing = Argument("missing", [column.texts[_find_text_index(column, base_index)]])
    drop = Argument("drop", [column.name])
    remedy = Alternative(
        f"Use None for a missing value. If the column holds categories, {_format_one_hot_remedy(column)}"
        if column.is_model_input
        else "Use None for a missing value, or pass only the date columns to prepare.dates",
        build_message(t"Pass {missing} if it marks a missing value, or remove the column with {drop}"),
    )
    cell = _format_cell(column, base_index)
    return Failure(build_message(t"{cell} is not a date; expected a format such as 2024-12-31. {remedy}."))


def _report_ambiguous_date(column: DateColumn, base_index: int, orders: Sequence[Order | None]) -> Failure[str]:
    def format_choices(parameter: str) -> str:
        return join_messages(" or ", (Argument(parameter, order) for order in orders if order))

    remedy = Alternative(
        f"write the dates year first, such as 2024-12-31, or fit a prepare.pipeline that starts with prepare.dates "
        f"and pass it {format_choices('order')}. If the column holds categories, {_format_one_hot_remedy(column)}"
        if column.is_model_input
        else f"pass {format_choices('order')} to prepare.dates",
        build_message(t"fit with {format_choices('date_order')}"),
    )
    return Failure(build_message(t"{_format_cell(column, base_index)} is an ambiguous date; {remedy}."))


def _format_one_hot_remedy(column: DateColumn) -> str:
    return f"put prepare.one_hot({format_value([column.name])}) before the model"


def _report_mixed_awareness(column: DateColumn) -> Failure[str]:
    is_aware = [next(iter(by_order.values())).tzinfo is not None for by_order in column.interpretations]
    aware_text = column.texts[_find_text_index(column, is_aware.index(True))]
    return Failure(
        f"{_format_cell(column, is_aware.index(False))} has no time zone, but {format_value(aware_text)} has one; "
        "expected a time zone or UTC offset on every date in the column, or on none."
    )


def _report_unexpected_awareness(column: DateColumn, base_index: int, encoding: DateEncoding) -> Failure[str]:
    if encoding.is_aware:
        problem = (
            f"has no time zone, but the training dates had {encoding.time_zone or 'UTC offsets'}; "
            "add its time zone or UTC offset, as in 2024-12-31T09:00+01:00."
        )
    else:
        problem = (
            "has a time zone, but the training dates had none; "
            "convert it to the local time of the training dates and remove the zone."
        )
    return Failure(f"{_format_cell(column, base_index)} {problem}")
