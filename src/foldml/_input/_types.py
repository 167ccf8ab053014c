"""The input types of the public functions. Protocols admit arrays and frames without importing their libraries."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Protocol

from foldml._input._table import Table


class Array[L](Protocol):
    """A NumPy array, or a pandas or Polars series. mypy infers the label type from `item`."""

    def item(self) -> L: ...
    def __len__(self) -> int: ...


class ArrowArray[L](Protocol):
    def to_pylist(self) -> Sequence[L]: ...
    def __len__(self) -> int: ...


class ArrowStream(Protocol):
    """A producer of the Arrow PyCapsule interface, such as a DuckDB relation. It may be readable only once."""

    def __arrow_c_stream__(self) -> object: ...


class ArrowBatch(Protocol):
    def __arrow_c_array__(self) -> object: ...


class Dictionary(Protocol):
    """A `dict` whose keys are not typed as `str`, such as a record from pandas' `to_dict("records")`."""

    def popitem(self) -> tuple[Hashable, object]: ...
    def __getitem__(self, name: str, /) -> object: ...


class Frame(Protocol):
    """A 2-D array, or a pandas, Polars or Arrow frame."""

    @property
    def shape(self) -> tuple[int, ...]: ...


type Labels[L] = Sequence[L] | Array[L] | ArrowArray[L] | ArrowStream | ArrowBatch
type Row = Mapping[str, object] | Dictionary | Sequence[object] | Array[object]
"""One record: a mapping, named tuple or pandas series by column name, or the values of columns `x0`, `x1`, ..."""
type Features = Table | Frame | ArrowStream | ArrowBatch | Mapping[str, Labels[object]] | Sequence[Row]
