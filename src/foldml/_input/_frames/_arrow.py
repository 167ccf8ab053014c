"""Arrow tables and arrays."""

from collections.abc import Iterable, Sequence
from contextlib import suppress

import numpy as np
lazy import pyarrow

from foldml import limits
from foldml._base.arrays import AnyArray
from foldml._input._frames._common import (
    MAX_SHORT_SERIES_LENGTH,
    Factorized,
    FrameAdapter,
    SeriesData,
    TemporalData,
    UnreadableDataError,
    list_cells,
    require_time_zone,
)
from foldml._input._temporal import has_supported_years


class ArrowAdapter(FrameAdapter):
    def __init__(self, frame: pyarrow.Table | pyarrow.RecordBatch) -> None:
        self._frame, self.names, self.row_count = frame, frame.column_names, len(frame)

    def read_columns(self, indices: Sequence[int]) -> Iterable[object]:
        return map(self._frame.column, indices)

    def find_categorical_columns(self) -> list[str]:
        return [field.name for field in self._frame.schema if pyarrow.types.is_dictionary(field.type)]

    def find_boolean_columns(self) -> list[str]:
        return [field.name for field in self._frame.schema if pyarrow.types.is_boolean(_get_decoded_type(field.type))]


def get_arrow_temporal_data(array: pyarrow.Array | pyarrow.ChunkedArray) -> TemporalData | None:
    types, dtype = pyarrow.types, _get_decoded_type(array.type)
    if not (types.is_timestamp(dtype) or types.is_date(dtype) or types.is_duration(dtype)):
        return None
    values = _decode_array(array).to_numpy(zero_copy_only=False)
    zone = require_time_zone(getattr(dtype, "tz", None))
    return TemporalData(values.astype("M8[D]") if types.is_date(dtype) else values, zone)


def extract_arrow_data(source: pyarrow.Array | pyarrow.ChunkedArray) -> SeriesData:
    types = pyarrow.types
    if types.is_dictionary(source.type):
        return _extract_dictionary_data(source)
    array = _decode_array(source)
    dtype = array.type
    if types.is_floating(dtype) or ((types.is_integer(dtype) or types.is_boolean(dtype)) and array.null_count == 0):
        numbers: AnyArray = array.to_numpy(zero_copy_only=False)
        return numbers
    temporal = get_arrow_temporal_data(array)
    if temporal is not None and temporal.values.dtype.kind == "M" and not has_supported_years(temporal.values):
        return temporal.values  # `to_pylist` would raise
    factorizable = (types.is_string, types.is_large_string, types.is_integer, types.is_timestamp, types.is_date)
    if len(array) <= MAX_SHORT_SERIES_LENGTH or not any(predicate(dtype) for predicate in factorizable):
        cells: list[object] = array.to_pylist()
        return cells
    encoded = array.dictionary_encode()
    return _to_factorized(encoded.indices, encoded.dictionary.to_pylist())


def _get_decoded_type(dtype: pyarrow.DataType) -> pyarrow.DataType:
    return dtype.value_type if pyarrow.types.is_run_end_encoded(dtype) else dtype


def _decode_array(source: pyarrow.Array | pyarrow.ChunkedArray) -> pyarrow.Array:
    """Return one array without run-end encoding or string views, which most Arrow functions do not support."""
    if len(source) > limits.ROWS:  # a few runs can encode any number of rows
        raise UnreadableDataError(
            f"The Arrow array exceeds the limit of {limits.ROWS:,} rows; use a sample of the rows."
        )
    if isinstance(source, pyarrow.ChunkedArray):
        if not pyarrow.types.is_run_end_encoded(source.type):
            return _decode_array(source.chunk(0) if source.num_chunks == 1 else source.combine_chunks())
        # Combining the encoded chunks could overflow the type of their run ends.
        chunks = list(map(_decode_array, source.chunks))
        return pyarrow.concat_arrays(chunks) if chunks else pyarrow.nulls(0, source.type.value_type)
    if pyarrow.types.is_run_end_encoded(source.type):
        rows = np.arange(source.offset, source.offset + len(source))
        return _decode_array(source.values).take(np.searchsorted(source.run_ends.to_numpy(), rows, "right"))
    return source.cast(pyarrow.large_string()) if pyarrow.types.is_string_view(source.type) else source


def _extract_dictionary_data(source: pyarrow.Array | pyarrow.ChunkedArray) -> SeriesData:
    try:
        array = source.combine_chunks() if isinstance(source, pyarrow.ChunkedArray) else source
    except pyarrow.ArrowException:  # Arrow cannot unify dictionaries that have nulls, or that overflow the index type
        return [cell for chunk in source.chunks for cell in list_cells(_extract_dictionary_data(chunk))]
    if len(array) <= MAX_SHORT_SERIES_LENGTH:  # the dictionary of a slice may be far longer than the slice
        return list_cells(extract_arrow_data(_decode_array(array.dictionary).take(array.indices)))
    data = _to_factorized(array.indices, list_cells(extract_arrow_data(array.dictionary)))
    with suppress(TypeError):  # a nested value is unhashable
        if len(set(data.uniques)) == len(data.uniques):
            return data
    return data.decode_cells()  # a dictionary may repeat a value


def _to_factorized(indices: pyarrow.Array, uniques: Sequence[object]) -> Factorized:
    return Factorized(indices.cast("int32").fill_null(len(uniques)).to_numpy(), [*uniques, None])
