"""Reading one Parquet file with Polars, and restoring the column types of the frame that wrote it."""

import json
import os
import re
import shutil
import struct
import tempfile
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cached_property, lru_cache
from importlib.util import find_spec
from typing import IO

import polars as pl
from returns.result import Failure
lazy import pandas

from foldml import _input, table
from foldml._base.messages import Alternative, Argument, Parameter
from foldml._base.results import FoldmlError, expect, get_error_message
from foldml._base.text import format_number, format_value
from foldml.files import _fork_safety
from foldml.files._errors import build_error
from foldml.files._parquet._arrow_schema import ARROW_SCHEMA_KEY, ArrowField, clear_time_zones
from foldml.files._parquet._directory import KeyValue, Part
from foldml.files._parquet._metadata import Metadata, parse_metadata
from foldml.files._parse._polars import POLARS_ERRORS
from foldml.table import Table

_FIXED_OFFSET = re.compile(r"([+-])([01][0-9]|2[0-3]):?([0-5][0-9])")
_SERIES_NAME = "cells"
"""The name of a series while it is converted, because Polars reads a name such as `^a$` as a pattern."""
_CONVERTED_DTYPES = (pl.Datetime, pl.BaseExtension)
_MAX_INT64 = 2**63 - 1
_MAX_DECIMAL_PRECISION = 38
_TRAILER_BYTES = 8
"""A file ends with the size of its footer and the magic number."""


@dataclass(frozen=True)
class ParquetFile:
    source: IO[bytes]
    metadata: Metadata

    @cached_property
    def _scan(self) -> pl.LazyFrame:
        # Polars gets a file object, because it would also interpret a name as a glob pattern or URL.
        self.source.seek(0)
        return pl.scan_parquet(self.source)

    @cached_property
    def schema(self) -> pl.Schema:
        return self._scan.collect_schema()

    @cached_property
    def row_count(self) -> int:
        return int(self._scan.select(pl.len()).collect().item())

    @cached_property
    def _indices(self) -> Mapping[str, int]:
        """Columns are selected by index, because Polars interprets a name such as `*` as a pattern."""
        return {name: index for index, name in enumerate(self.schema)}

    @cached_property
    def _fields(self) -> Mapping[str, ArrowField]:
        return {field.name: field for field in self.metadata.arrow_fields if not field.is_nested}

    def read_table(
        self, names: Sequence[str], text: Collection[str], keys: Mapping[str, KeyValue], rows: range
    ) -> Table:
        """Read `rows` of the columns `names`. A column that the file lacks is constant, with its value in `keys`."""
        query = self._select_columns([name for name in names if name in self.schema])
        frame = query.slice(rows.start, len(rows)).collect()
        changed_columns, offsets = {}, {}
        for name in names:
            field, dtype = self._fields.get(name), self.schema.get(name)
            is_text = name in text or self.metadata.pandas_types.get(name) == "categorical"
            if dtype is None:
                series = pl.Series([keys[name]]).new_from_index(0, len(rows))
            elif field or is_text or isinstance(dtype, _CONVERTED_DTYPES):
                series = frame.get_column(name).alias(_SERIES_NAME)
                if dtype == pl.Datetime("ns"):
                    series = self._reread_overflowed_times(name, series, rows)
                if field and field.time_zone and (offset := _parse_fixed_offset(field)):
                    offsets[name], series = offset, _convert_to_local_times(series, offset)
                series = _restore_type(name, series, field)
            else:
                continue
            is_text = is_text or (field is not None and field.is_dictionary)
            changed_columns[name] = (_convert_to_text(series) if is_text else series).alias(name)
        if changed_columns:
            columns = frame.to_dict() | changed_columns
            frame = pl.DataFrame([columns[name] for name in names])
        return _attach_time_zones(_convert_frame(frame), offsets, self.metadata.time_zones)

    def _select_columns(self, names: Sequence[str]) -> pl.LazyFrame:
        casts = []
        for index, name in enumerate(names):
            if type(dtype := self.schema[name]) is pl.String:
                # Encoding strings as categories during the read is faster than doing so afterwards.
                casts.append(pl.nth(index).cast(pl.Categorical(pl.Categories.random())))
            elif isinstance(dtype, pl.Decimal) and (dtype.precision or 0) > _MAX_DECIMAL_PRECISION:
                raise build_error(
                    t"column {format_value(name)} has decimals of {dtype.precision} digits; expected at most "
                    t"{_MAX_DECIMAL_PRECISION}, so write it as float64, or omit it from {Parameter('columns')}."
                )
        return self._scan.select(pl.nth([self._indices[name] for name in names])).with_columns(casts)

    def _reread_overflowed_times(self, name: str, series: pl.Series, rows: range) -> pl.Series:
        """Use microseconds for an INT96 column with a time outside 1677 to 2262, which Polars would saturate."""
        if (nanoseconds := series.to_physical()).max() != _MAX_INT64:
            return series
        self.source.seek(0)
        scan = pl.scan_parquet(
            self.source,
            schema={name: pl.Datetime("us")},
            extra_columns="ignore",
            cast_options=pl.ScanCastOptions(datetime_cast="nanosecond-downcast"),
        )
        microseconds = scan.slice(rows.start, len(rows)).collect().to_series().alias(_SERIES_NAME)
        return series if (microseconds.to_physical() == nanoseconds // 1_000).all() else microseconds


@contextmanager
def open_part(part: Part) -> Iterator[ParquetFile]:
    """Open a file, and convert the errors of Polars in the `with` block to a `FoldmlError` that names the file."""
    _fork_safety.require_polars()
    try:
        with ExitStack() as stack:
            source: IO[bytes] = stack.enter_context(part.path.open("rb"))
            entries = pl.read_parquet_metadata(source)
            try:
                metadata = parse_metadata(entries)
            except (ValueError, struct.error) as error:
                raise pl.exceptions.ComputeError(f"corrupt Arrow schema: {error}") from None
            if fields := [field for field in metadata.arrow_fields if not _is_supported_zone(field.time_zone)]:
                original, source = source, stack.enter_context(tempfile.TemporaryFile())
                _copy_without_time_zones(original, source, entries[ARROW_SCHEMA_KEY], fields)
            yield ParquetFile(source, metadata)
    except pl.exceptions.DuplicateError as error:
        message = f"it has a duplicate column name ({format_value(str(error))}); write it with unique names."
    except POLARS_ERRORS as error:
        remedy = Alternative("use files.read_csv if it is CSV", "change its extension to .csv if it is CSV")
        message = get_error_message(
            build_error(
                t"it is not a valid Parquet file ({format_value(str(error))}); download or copy it again, "
                t"or {'move it out of the directory' if part.name else remedy}."
            )
        )
    except FoldmlError as error:
        message = get_error_message(error)
    else:
        return
    raise build_error(t"in {format_value(part.name)}: {message}" if part.name else t"{message}")


@lru_cache(maxsize=64)
def _is_supported_zone(zone: str) -> bool:
    try:
        pl.Series(dtype=pl.Datetime).dt.replace_time_zone(zone or None)
    except pl.exceptions.PolarsError:
        return False
    return True


def _copy_without_time_zones(source: IO[bytes], copy: IO[bytes], schema: str, fields: list[ArrowField]) -> None:
    """Polars panics on a file with a time zone such as `+05:30`, even in a column that is not selected."""
    source.seek(0)
    shutil.copyfileobj(source, copy)
    copy.seek(-_TRAILER_BYTES, os.SEEK_END)
    footer_start = copy.seek(-_TRAILER_BYTES - int.from_bytes(copy.read(4), "little"), os.SEEK_END)
    footer = copy.read().replace(schema.encode(), clear_time_zones(schema, fields))
    copy.seek(footer_start)
    copy.write(footer)
    copy.flush()


def _parse_fixed_offset(field: ArrowField) -> str | None:
    """Return an offset in the form `+05:30`, or `None` for a named zone."""
    if match := _FIXED_OFFSET.fullmatch(field.time_zone):
        return "{}{}:{}".format(*match.groups()).replace("-00:00", "+00:00")
    if not _is_supported_zone(field.time_zone):
        raise build_error(
            t"column {format_value(field.name)} has the unknown time zone {format_value(field.time_zone)}; "
            t"write it in UTC, or exclude it with {Argument('columns', [...])}."
        )
    return None


def _convert_to_local_times(series: pl.Series, offset: str) -> pl.Series:
    if not isinstance(series.dtype, pl.Datetime):
        raise pl.exceptions.ComputeError("the Arrow schema does not match the columns")
    utc_times = series.to_physical().cast(pl.Datetime(series.dtype.time_unit))
    return utc_times.dt.offset_by(f"{offset[0].strip('+')}{offset[1:3]}h{offset[4:]}m")


def _attach_time_zones(data: Table, offsets: Mapping[str, str], stored_zones: Mapping[str, str]) -> Table:
    """Append its offset to each local time, which keeps the categories sorted, and record the zones."""
    if not offsets and not stored_zones:
        return data
    categories = tuple(
        tuple(text + offsets[name] for text in texts) if texts and name in offsets else texts
        for name, texts in zip(data.columns, data.categories, strict=True)
    )
    zones = {**stored_zones, **dict(data.time_zones)}
    zones |= {name: "UTC" if offset == "+00:00" else offset for name, offset in offsets.items()}
    return _input.replace_table(
        data, categories=categories, time_zones=tuple((name, zones[name]) for name in data.columns if name in zones)
    )


def _restore_type(name: str, series: pl.Series, field: ArrowField | None) -> pl.Series:
    if field and field.is_date:  # Polars reads Arrow's date64 as a timestamp
        return series.cast(pl.Date)
    if not isinstance(dtype := series.dtype, pl.BaseExtension):
        return series
    storage = series.ext.storage()
    if dtype.ext_name() in ("pandas.period", "pandas.interval"):
        return _convert_pandas_extension(name, storage, dtype.ext_metadata() or "")
    return storage.cast(pl.Boolean) if dtype.ext_name() == "arrow.bool8" else storage


def _convert_pandas_extension(name: str, storage: pl.Series, parameters: str) -> pl.Series:
    """Rebuild periods from their ordinals or intervals from their bounds, and convert them as a frame's would be."""
    if find_spec("pandas") is None:
        raise build_error(
            t"column {format_value(name)} has a pandas period or interval type; install pandas, "
            t"or exclude it with {Argument('columns', [...])}."
        )
    try:
        array: object
        if isinstance(storage.dtype, pl.Struct):
            left, right = (pandas.Index(bound.to_list()) for bound in storage.drop_nulls().struct.unnest())
            array = pandas.arrays.IntervalArray.from_arrays(left, right, closed=json.loads(parameters)["closed"])
        else:
            ordinals = storage.drop_nulls().to_numpy()
            array = pandas.PeriodIndex.from_ordinals(ordinals, freq=json.loads(parameters)["freq"])
    except (ValueError, LookupError, TypeError) as error:
        raise pl.exceptions.ComputeError(f"invalid pandas type: {error}") from None
    values = expect(table.of({name: array}))[name].to_polars().alias(_SERIES_NAME)
    is_present = storage.is_not_null()
    return values.gather((is_present.cum_sum().cast(pl.Int64) - 1).set(~is_present, None))


def _convert_to_text(series: pl.Series) -> pl.Series:
    """Format numbers and booleans as the categories of a frame are formatted."""
    if series.dtype.is_integer() or series.dtype == pl.Boolean:
        return series.cast(pl.String)
    if not series.dtype.is_numeric():
        return series
    numbers = series.cast(pl.Float64).fill_nan(None)
    texts = {number: format_number(number) for number in numbers.drop_nulls().unique()}
    return numbers.replace_strict(texts, default=None, return_dtype=pl.String)


def _convert_frame(frame: pl.DataFrame) -> Table:
    if not isinstance(result := table.of(frame), Failure):
        return result.unwrap()
    for series in frame:
        if series.dtype.is_integer() and isinstance(table.of(series.to_frame()), Failure):
            raise build_error(
                t"column {format_value(series.name)} has an integer above {_input.MAX_EXACT_INTEGER:,.0f} that float64 "
                t"cannot represent exactly; pass {Argument('text', [series.name])} if it is an identifier."
            )
    raise FoldmlError(result.failure())
