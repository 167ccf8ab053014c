"""Arrays that the kernels read without bounds checks, in a forest that `dataclasses.replace` may have changed."""

from dataclasses import dataclass, fields

import numpy as np

from foldml._base.arrays import AnyArray, ArrayValue, freeze_array
from foldml._model.reader import is_ascending


@dataclass(frozen=True, slots=True, eq=False)
class CopiedArrays(ArrayValue):
    """An `ArrayValue` that copies its arrays, so that they are contiguous and cannot change after their validation."""

    def __post_init__(self) -> None:
        for field in fields(self):
            if isinstance(value := getattr(self, field.name), np.ndarray):
                object.__setattr__(self, field.name, freeze_array(np.array(value)))


def is_vector(value: object, dtype: type[np.int32 | np.int64 | np.float64]) -> bool:
    return type(value) is np.ndarray and value.ndim == 1 and value.dtype == dtype


def is_within(values: AnyArray, start: int, stop: int) -> bool:
    """Return whether all `values` are in `range(start, stop)`."""
    return not len(values) or bool(start <= values.min() and values.max() < stop)


def are_ascending_indices(values: AnyArray, stop: int) -> bool:
    return is_within(values, 0, stop) and is_ascending(values)
