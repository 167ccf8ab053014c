"""pandas frames and series."""

from collections.abc import Iterable, Sequence
from typing import cast

import numpy as np
lazy import pandas
lazy import pyarrow

from foldml._base.arrays import AnyArray, Floats
from foldml._input._cells import ParsedColumn, has_boolean_cells, sort_categories
from foldml._input._frames._arrow import extract_arrow_data, get_arrow_temporal_data
from foldml._input._frames._common import (
    MAX_SHORT_SERIES_LENGTH,
    Factorized,
    FrameAdapter,
    SeriesData,
    TemporalData,
    has_exact_integers,
)

_PERIOD_UNITS = frozendict(
    {"period[min]": "m"} | {f"period[{unit}]": unit for unit in ("M", "D", "h", "s", "ms", "us", "ns")}
)
"""The period dtypes whose ordinals are those of a datetime64 unit."""


class PandasAdapter(FrameAdapter):
    def __init__(self, frame: pandas.DataFrame) -> None:
        self._frame, self._column_keys, self._dtypes = frame, frame.columns.tolist(), frame.dtypes.tolist()
        self.names, self.row_count = list(map(str, self._column_keys)), len(frame)

    def read_columns(self, indices: Sequence[int]) -> Iterable[object]:
        return (_read_column(self._frame[self._column_keys[index]]) for index in indices)

    def find_categorical_columns(self) -> list[str]:
        return [
            name for name, dtype in zip(self.names, self._dtypes, strict=True) if type(dtype) is pandas.CategoricalDtype
        ]

    def find_boolean_columns(self) -> list[str]:
        return [
            name
            for name, key, dtype in zip(self.names, self._column_keys, self._dtypes, strict=True)
            if dtype.kind == "b"
            or (dtype.kind == "O" and dtype.type is not str and has_boolean_cells(self._frame[key]))
        ]

    def try_get_matrix(self) -> Floats | None:
        if not all(isinstance(dtype, np.dtype) and dtype.kind in "fiub" for dtype in set(self._dtypes)):
            return None
        integer_indices = [index for index, dtype in enumerate(self._dtypes) if dtype.kind in "iu"]
        with np.errstate(over="ignore"):  # a long double that overflows becomes infinity, which is rejected later
            matrix = self._frame.to_numpy(np.float64)
        return matrix if has_exact_integers(matrix, integer_indices) else None

    def is_zero_copy(self) -> bool:
        return all(dtype == np.float64 for dtype in set(self._dtypes))


def _read_column(series: pandas.Series) -> object:  # type: ignore[explicit-any]  # the stubs' default item type
    dtype = series.dtype
    if isinstance(dtype, np.dtype):
        array = np.asarray(series.values)
        if dtype == np.float64:
            return ParsedColumn(array, None)
        return array if dtype.kind in "fiub" else series
    if isinstance(dtype, pandas.StringDtype):
        codes, uniques = series.array.factorize()
        return sort_categories(uniques.to_numpy(object).tolist(), codes)
    return series


def get_pandas_temporal_data(series: pandas.Series) -> TemporalData | None:  # type: ignore[explicit-any]  # as above
    dtype = series.dtype
    if isinstance(dtype, pandas.ArrowDtype):
        return get_arrow_temporal_data(pyarrow.array(series.array))
    if isinstance(dtype, pandas.DatetimeTZDtype):
        return TemporalData(series.to_numpy(f"M8[{dtype.unit}]"), dtype.tz)
    if isinstance(dtype, pandas.PeriodDtype) and (unit := _PERIOD_UNITS.get(dtype.name)):
        return TemporalData(series.astype(np.int64).to_numpy().view(f"M8[{unit}]"), is_period=True)
    return TemporalData(series.to_numpy()) if isinstance(dtype, np.dtype) and dtype.kind in "mM" else None


def extract_pandas_data(series: pandas.Series) -> SeriesData:  # type: ignore[explicit-any]  # as above
    dtype = series.dtype
    if isinstance(dtype, pandas.CategoricalDtype):
        categorical = cast("pandas.Categorical", series.array)  # implied by the dtype
        return _to_factorized(categorical.codes, dtype.categories.tolist())
    if isinstance(dtype, np.dtype) and dtype.kind in "fiub":
        return series.to_numpy()
    if isinstance(dtype, pandas.ArrowDtype) and dtype.kind not in "fiubMm":
        return extract_arrow_data(pyarrow.array(series.array))
    if dtype.kind == "f":
        return series.to_numpy(np.float64, na_value=np.nan)
    if dtype.kind in "iu" and not series.hasnans:
        return series.to_numpy(np.uint64 if dtype.kind == "u" else np.int64)
    is_factorizable = dtype.kind in "iubM" or isinstance(dtype, pandas.PeriodDtype)
    if isinstance(dtype, pandas.StringDtype) or (len(series) > MAX_SHORT_SERIES_LENGTH and is_factorizable):
        codes, uniques = series.array.factorize()
        return _to_factorized(codes, uniques.tolist())
    cells: list[object] = series.to_numpy(object, na_value=np.nan).tolist()
    return cells


def _to_factorized(codes: AnyArray, uniques: Sequence[object]) -> Factorized:
    """Convert pandas' codes, in which -1 is a missing value."""
    if codes.min(initial=0) == 0:
        return Factorized(codes.astype(np.int32), uniques)
    return Factorized(np.add(codes, 1, dtype=np.int32), [None, *uniques])
