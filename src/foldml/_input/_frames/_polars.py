"""Polars frames and series."""

from collections.abc import Iterable, Sequence

import numpy as np
lazy import polars

from foldml._base.arrays import Codes, Floats
from foldml._input._cells import ParsedColumn, encode_text, sort_categories
from foldml._input._frames._common import (
    MAX_SHORT_SERIES_LENGTH,
    Factorized,
    FrameAdapter,
    SeriesData,
    TemporalData,
    has_exact_integers,
    require_time_zone,
)
from foldml._input._temporal import has_supported_years

# Dtypes are identified by name, so that importing this module does not import Polars.
_FLOAT_DTYPES = frozenset({"Float32", "Float64"})
_INTEGER_DTYPES = frozenset({"Int8", "Int16", "Int32", "Int64", "UInt8", "UInt16", "UInt32", "UInt64"})
"""Only those that NumPy also has."""
_TEXT_DTYPES = frozenset({"String", "Categorical", "Enum"})
_FACTORIZABLE_DTYPES = _TEXT_DTYPES | _INTEGER_DTYPES | {"Date", "Datetime"}


class PolarsAdapter(FrameAdapter):
    def __init__(self, frame: polars.DataFrame) -> None:
        self._frame, self._dtype_names = frame, [type(dtype).__name__ for dtype in frame.dtypes]
        self.names, self.row_count = frame.columns, len(frame)

    def read_columns(self, indices: Sequence[int]) -> Iterable[object]:
        is_long = self.row_count > MAX_SHORT_SERIES_LENGTH
        text_indices = [index for index in indices if self._dtype_names[index] in _TEXT_DTYPES] if is_long else []
        factorized = _factorize_text_columns(self._frame, text_indices) if text_indices else {}
        return (
            sort_categories(*factorized[index])
            if index in factorized
            else _read_column(self._frame.to_series(index), self._dtype_names[index])
            for index in indices
        )

    def find_categorical_columns(self) -> list[str]:
        return [
            name
            for name, dtype_name in zip(self.names, self._dtype_names, strict=True)
            if dtype_name in ("Categorical", "Enum")
        ]

    def find_boolean_columns(self) -> list[str]:
        return [name for name, dtype_name in zip(self.names, self._dtype_names, strict=True) if dtype_name == "Boolean"]

    def try_get_matrix(self) -> Floats | None:
        dtype_names = set(self._dtype_names)
        # Combined with a signed dtype, UInt64 would be widened to 128 bits.
        if not dtype_names or not dtype_names <= _FLOAT_DTYPES | _INTEGER_DTYPES or "UInt64" in dtype_names:
            return None
        integer_indices = [index for index, name in enumerate(self._dtype_names) if name in _INTEGER_DTYPES]
        matrix = np.asarray(self._frame.to_numpy(), np.float64)
        return matrix if has_exact_integers(matrix, integer_indices) else None

    def is_zero_copy(self) -> bool:
        if set(self._dtype_names) != {"Float64"}:
            return False
        try:
            self._frame.to_numpy(allow_copy=False)
        except RuntimeError:
            return False
        return True


def _read_column(series: polars.Series, dtype_name: str) -> object:
    if dtype_name == "Float64":
        return ParsedColumn(series.to_numpy(), None)
    if dtype_name in _TEXT_DTYPES:
        return encode_text(series.to_list())
    if dtype_name in _INTEGER_DTYPES and not series.has_nulls():
        return series.to_numpy()
    return series


def get_polars_temporal_data(series: polars.Series) -> TemporalData | None:
    if not isinstance(dtype := series.dtype, polars.Date | polars.Datetime | polars.Duration):
        return None
    return TemporalData(series.to_numpy(), require_time_zone(getattr(dtype, "time_zone", None)))


def _factorize_text_columns(frame: polars.DataFrame, indices: list[int]) -> dict[int, tuple[list[str], Codes]]:
    """Map each index to its column's unique values and codes, in one query. The code -1 is a missing value."""
    frame_dtypes = frame.dtypes
    dtypes = [
        dtype
        if isinstance(dtype := frame_dtypes[index], polars.Categorical | polars.Enum)
        else polars.Categorical(polars.Categories.random())
        for index in indices
    ]
    # Polars frees the categories of a dtype that no series has, so an empty series keeps each one alive.
    keepalives = [polars.Series(dtype=dtype) for dtype in dtypes]
    casts = (polars.nth(index).cast(series.dtype) for index, series in zip(indices, keepalives, strict=True))
    code_columns = frame.select(cast.to_physical().cast(polars.Int32).fill_null(-1) for cast in casts)
    return {
        index: _remove_unused_categories(
            dtype.categories if isinstance(dtype, polars.Enum) else dtype.categories.to_series(), codes.to_numpy()
        )
        for index, dtype, codes in zip(indices, dtypes, code_columns, strict=True)
    }


def _remove_unused_categories(categories: polars.Series, codes: Codes) -> tuple[list[str], Codes]:
    """Keep the categories that occur in `codes`; a dtype's categories may include those of other columns."""
    is_used = np.zeros(len(categories) + 1, np.bool_)  # the last element absorbs the code -1
    is_used[codes[:MAX_SHORT_SERIES_LENGTH]] = True  # the first rows often contain every category
    if not is_used[:-1].all():
        is_used[codes] = True
    if len(used_codes := np.flatnonzero(is_used[:-1])) == len(categories):
        return categories.to_list(), codes
    new_codes = np.full(len(is_used), -1, np.int32)
    new_codes[used_codes] = np.arange(len(used_codes))
    return categories.gather(used_codes).to_list(), new_codes.take(codes)


def extract_polars_data(series: polars.Series) -> SeriesData:
    dtype_name = type(series.dtype).__name__
    is_integral = dtype_name in _INTEGER_DTYPES or dtype_name == "Boolean"
    if dtype_name in _FLOAT_DTYPES or (is_integral and not series.has_nulls()):
        return series.to_numpy()
    if dtype_name in ("Date", "Datetime") and not has_supported_years(times := series.to_numpy()):
        return times  # `to_list` would panic
    if len(series) <= MAX_SHORT_SERIES_LENGTH or dtype_name not in _FACTORIZABLE_DTYPES:
        return series.to_list()
    if dtype_name in _TEXT_DTYPES:
        texts, codes = _factorize_text_columns(series.to_frame(), [0])[0]
        return Factorized(codes + 1, [None, *texts])
    uniques = series.drop_nulls().unique().sort()
    ranks = (series.rank("dense") - 1).fill_null(len(uniques))
    return Factorized(ranks.to_numpy().astype(np.int32), [*uniques.to_list(), None])
