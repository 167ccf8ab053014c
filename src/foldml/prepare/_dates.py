"""The step that replaces date columns with elapsed time and calendar features."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import MAXYEAR, MINYEAR
from functools import cached_property

import numpy as np
from returns.result import Failure, Result, Success

from foldml import _input
from foldml._base import checks
from foldml._base.arrays import Floats
from foldml._base.results import collect_results
from foldml._base.text import format_number, format_value
from foldml._input import DateColumn, DateEncoding, Order, Timestamps
from foldml.prepare import _columns
from foldml.prepare._date_parts import PART_EXTRACTORS, Part, extract_part
from foldml.prepare._step import FittedStep, Names, Record, Step
from foldml.table import Table

_DEFAULT_PARTS = (Part.DAYS, Part.YEAR, Part.MONTH, Part.DAY, Part.WEEKDAY)


@dataclass(frozen=True)
class DatesRead(FittedStep):
    """For each column, the `parts` that replace it and its order, which is `None` if no training date needed one.

    New values are converted to the column's entry in `time_zones`, unless that is `None`. `aware` tells whether they
    must have a time zone (`True`) or must not (`False`). With the defaults, every value is read as it is written.
    """

    parts: tuple[tuple[Part, ...], ...]
    orders: tuple[Order | None, ...]
    time_zones: tuple[str | None, ...] = ()
    aware: tuple[bool | None, ...] = ()

    @cached_property
    def _encodings(self) -> tuple[DateEncoding, ...]:
        unset = (None,) * len(self.orders)
        return tuple(map(DateEncoding, self.orders, self.time_zones or unset, self.aware or unset, strict=True))

    @cached_property
    def _outputs(self) -> dict[str, dict[str, Part]]:
        """For each input column, the part that each of its output columns holds."""
        return {
            name: {f"{name}.{part.value}": part for part in parts}
            for name, parts in zip(self.columns, self.parts, strict=True)
        }

    def on_table(self, x: Table) -> Result[Table, str]:
        return (
            _input.find_column_indices(x, self.columns)
            .bind(lambda indices: _parse_date_columns(x, indices))
            .bind(lambda columns: self.on_written(x, columns))
        )

    def on_written(self, x: Table, columns: Sequence[DateColumn]) -> Result[Table, str]:
        """Return `on_table(x)`, from the date `columns` of `x` that have already been parsed."""

        def fill_block(column: DateColumn, encoding: DateEncoding, block: Floats) -> Result[None, str]:
            def write_parts(timestamps: Timestamps) -> None:
                for part, output in zip(self._outputs[column.name].values(), block.T, strict=True):
                    values_by_text = np.append(extract_part(part, timestamps), np.nan)
                    values_by_text.take(column.text_indices, out=output, mode="clip")

            return (
                column.resolve_timestamps(encoding)
                .bind(lambda timestamps: _convert_time_zone(column, timestamps, encoding.time_zone))
                .map(write_parts)
            )

        output_names = {name: list(outputs) for name, outputs in self._outputs.items()}
        return Result.do(
            transformed
            for transformed, blocks in _columns.replace_with_zeros(x, output_names)
            for _ in collect_results(
                fill_block(column, encoding, blocks[name])
                for name, column, encoding in zip(self.columns, columns, self._encodings, strict=True)
            )
        )

    def on_record(self, record: Record) -> Record | None:
        transformed = {name: cell for name, cell in record.items() if name not in self._outputs}
        for (name, outputs), encoding in zip(self._outputs.items(), self._encodings, strict=True):
            if (cell := record[name]) is None:
                transformed |= dict.fromkeys(outputs)
                continue
            text = cell if isinstance(cell, str) else format_number(cell)
            if (timestamp := _input.try_parse_timestamp(text, encoding)) is None:
                return None
            if encoding.time_zone is not None:
                # In the first and last year the conversion may overflow, which `on_table` reports.
                if (zone := _input.find_time_zone(encoding.time_zone)) is None or timestamp.year in (MINYEAR, MAXYEAR):
                    return None
                timestamp = timestamp.astimezone(zone)
            transformed |= {output: float(PART_EXTRACTORS[part](timestamp)) for output, part in outputs.items()}
        return transformed


@dataclass(frozen=True, kw_only=True)
class Dates(Step):
    columns: Names = None
    parts: Sequence[Part] | None = None
    order: Order | None = None

    def learn(self, x: Table, weights: Floats | None) -> Result[FittedStep, str]:
        return self._parse_columns(x).bind(self._fit_columns)

    def learn_and_apply(self, x: Table, weights: Floats | None, rows: Table) -> Result[tuple[FittedStep, Table], str]:
        """Parse the texts only once when `rows` is `x`, because parsing is most of the work."""
        return Result.do(
            (step, transformed)
            for columns in self._parse_columns(x)
            for step in self._fit_columns(columns)
            for transformed in (step.on_written(x, columns) if rows is x else step.on_table(rows))
        )

    def _parse_columns(self, x: Table) -> Result[tuple[DateColumn, ...], str]:
        if self.order is not None and not isinstance(self.order, Order):
            expected = "prepare.Order.DAY_FIRST, MONTH_FIRST, YEAR_FIRST or None"
            return checks.report_invalid_value("order", self.order, expected)
        if self.parts is not None and not (isinstance(self.parts, tuple) and set(map(type, self.parts)) == {Part}):
            return checks.report_invalid_value("parts", self.parts, "a non-empty list such as [prepare.Part.MONTH]")
        if self.columns is None:
            return _parse_date_columns(
                x, [index for index in _columns.find_text_columns(x) if _input.is_date_column(x, index)]
            )
        return _columns.find_named_columns(x, self.columns).bind(lambda indices: _parse_date_columns(x, indices))

    def _fit_columns(self, columns: Sequence[DateColumn]) -> Result[DatesRead, str]:
        names = tuple(column.name for column in columns)
        parts = tuple(
            tuple(self.parts or _DEFAULT_PARTS + (Part.HOUR,) * column.has_time_of_day()) for column in columns
        )
        return collect_results(column.fit_encoding(self.order) for column in columns).map(
            lambda encodings: DatesRead(
                names,
                parts,
                tuple(encoding.order for encoding in encodings),
                tuple(encoding.time_zone for encoding in encodings),
                tuple(encoding.is_aware for encoding in encodings),
            )
        )


def _convert_time_zone(column: DateColumn, timestamps: Timestamps, zone_name: str | None) -> Result[Timestamps, str]:
    if zone_name is None or zone_name == column.time_zone:
        return Success(timestamps)
    subject, zone_text = f"Column {format_value(column.name)}", format_value(zone_name)
    if (zone := _input.find_time_zone(zone_name)) is None:
        return Failure(f"{subject} has the unknown time zone {zone_text}; expected a name such as 'Asia/Tokyo'.")
    try:
        return Success(timestamps.convert_time_zone(zone))
    except OverflowError:
        return Failure(f"{subject} has a date outside the years 1 to 9999 in the time zone {zone_text}; remove it.")


def _parse_date_columns(x: Table, indices: Sequence[int]) -> Result[tuple[DateColumn, ...], str]:
    return collect_results(_input.parse_date_column(x, index) for index in indices)


def dates(columns: Names = None, *, parts: Sequence[Part] | None = None, order: Order | None = None) -> Step:
    """Replace each text column of dates, or each of `columns`, with numeric columns named `name.part`.

    The default `parts` are days, year, month, day and weekday, plus the hour if a training date has a time of day.
    `order` resolves an ambiguous date such as 1/2/2024 when the training rows do not determine the order.
    If the training dates have one time zone, new dates are converted to it.

    >>> from foldml import prepare
    >>> fitted = prepare.fit([dates(parts=[Part.MONTH, Part.WEEKDAY])], {"sold": ["31/1/2024"]}).unwrap()
    >>> prepare.apply_one(fitted, {"sold": "1/2/2024"})
    <Success: {'sold.month': 2.0, 'sold.weekday': 3.0}>
    """
    return Dates(columns=columns, parts=parts, order=order)
