"""Adapters for the frames and series of pandas, Polars and Arrow. Only an Arrow stream makes them import a library."""

from foldml._input._frames._common import (
    MAX_SHORT_SERIES_LENGTH,
    Factorized,
    FrameAdapter,
    SeriesData,
    UnreadableDataError,
    list_cells,
)
from foldml._input._frames._dispatch import (
    adapt_frame,
    convert_feature_series,
    extract_series_data,
    find_cell_time_zone,
)

__all__ = [
    "MAX_SHORT_SERIES_LENGTH",
    "Factorized",
    "FrameAdapter",
    "SeriesData",
    "UnreadableDataError",
    "adapt_frame",
    "convert_feature_series",
    "extract_series_data",
    "find_cell_time_zone",
    "list_cells",
]
