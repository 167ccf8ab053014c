"""The library-independent representations of a frame and of a series."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from datetime import tzinfo
from typing import NamedTuple

import numpy as np

from foldml._base.arrays import AnyArray, Codes, Floats
from foldml._base.results import ResourceError
from foldml._base.text import format_value
from foldml._input._cells import MAX_EXACT_INTEGER, list_array_cells
from foldml._input._time_zones import find_time_zone

MAX_SHORT_SERIES_LENGTH = 1_000
"""Up to this length, converting a series to a list is faster than factorizing it."""


class UnreadableDataError(ResourceError):
    """The library or stream that holds the caller's data failed to deliver it. Public functions return a `Failure`."""


class TemporalData(NamedTuple):
    """A series of dates, timestamps or durations."""

    values: AnyArray
    """datetime64, which is in UTC if there is a `zone`, or timedelta64."""
    zone: tzinfo | None = None
    is_period: bool = False


class Factorized(NamedTuple):
    """A series as indices into its unique values, so that each unique value is validated once."""

    codes: Codes
    uniques: Sequence[object]

    def decode_cells(self) -> list[object]:
        return [self.uniques[code] for code in self.codes.tolist()]


type SeriesData = AnyArray | Factorized | Sequence[object]


class FrameAdapter(ABC):
    names: list[str]
    row_count: int

    @abstractmethod
    def read_columns(self, indices: Sequence[int]) -> Iterable[object]:
        """Yield each column as a `ParsedColumn` if its dtype guarantees valid cells, and otherwise as a series."""

    @abstractmethod
    def find_boolean_columns(self) -> list[str]: ...

    @abstractmethod
    def find_categorical_columns(self) -> list[str]: ...

    def try_get_matrix(self) -> Floats | None:
        """Return the whole frame as float64 if it is numeric, which is much faster than reading each column."""
        return None

    def is_zero_copy(self) -> bool:
        """Return whether the result of `try_get_matrix` may share memory with the frame."""
        return False


def list_cells(data: SeriesData) -> Sequence[object]:
    if isinstance(data, Factorized):
        return data.decode_cells()
    return list_array_cells(data) if isinstance(data, np.ndarray) else data


def require_time_zone(name: str | None) -> tzinfo | None:
    """Return the zone of a timestamp dtype, which is `None` for naive timestamps."""
    if (zone := find_time_zone(name) if name else None) is None and name:
        raise UnreadableDataError(f"The time zone {format_value(name)} is unknown; use a name such as 'Asia/Tokyo'.")
    return zone


def has_exact_integers(matrix: Floats, integer_indices: list[int]) -> bool:
    """Return whether the columns at `integer_indices` are certain to have been converted without rounding."""
    if not integer_indices:
        return True
    # When most columns hold integers, scanning all of them is faster than copying those.
    values = (matrix if 2 * len(integer_indices) > matrix.shape[1] else matrix[:, integer_indices]).ravel("K")
    return bool(max(-np.fmin.reduce(values, initial=0), np.fmax.reduce(values, initial=0)) < MAX_EXACT_INTEGER)
