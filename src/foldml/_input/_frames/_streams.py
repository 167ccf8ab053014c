"""Import of any object that exports its data through the Arrow PyCapsule interface."""

import importlib
from contextlib import suppress
from weakref import WeakValueDictionary

lazy import polars
lazy import pyarrow

from foldml._base.text import format_type
from foldml._input._frames._common import UnreadableDataError

type ImportedFrame = pyarrow.Table | polars.DataFrame
type ImportedSeries = pyarrow.ChunkedArray | polars.Series

_SOURCES_WITH_ROWS: WeakValueDictionary[int, object] = WeakValueDictionary()
"""The sources that have yielded rows, by `id`. An exhausted stream looks like an empty one."""


def is_arrow_source(value: object) -> bool:
    return hasattr(type(value), "__arrow_c_stream__") or hasattr(type(value), "__arrow_c_array__")


def import_arrow_source(source: object) -> tuple[ImportedFrame, None] | tuple[None, ImportedSeries]:
    """Read `source` once. Return a frame if its type is a struct of columns, and otherwise a series."""
    exporter = _StreamExporter(source) if hasattr(source, "__arrow_c_stream__") else _ArrayExporter(source)
    imported = _import_with_pyarrow(exporter) if _has_pyarrow() else _import_with_polars(exporter)
    if any(len(data) > 0 for data in imported if data is not None):
        with suppress(TypeError):  # some types do not support weak references
            _SOURCES_WITH_ROWS[id(source)] = source
    elif id(source) in _SOURCES_WITH_ROWS:
        raise UnreadableDataError(
            f"The {format_type(type(source))} has no rows left, because its Arrow stream was already read; "
            "convert it once with table.of or table.column, and pass the result."
        )
    return imported


class _StreamExporter:
    """Hides the other protocols of a source, such as iteration, which an importer might prefer."""

    def __init__(self, source: object) -> None:
        self.__arrow_c_stream__ = source.__arrow_c_stream__  # type: ignore[attr-defined]  # checked by the caller


class _ArrayExporter:
    def __init__(self, source: object) -> None:
        self.__arrow_c_array__ = source.__arrow_c_array__  # type: ignore[attr-defined]  # checked by the caller


def _has_pyarrow() -> bool:
    """pyarrow is optional. It is preferred, because Polars lacks some Arrow types, such as run-end encoding."""
    with suppress(ImportError):
        return bool(importlib.import_module("pyarrow"))
    return False


def _import_with_pyarrow(exporter: object) -> tuple[pyarrow.Table, None] | tuple[None, pyarrow.ChunkedArray]:
    array = pyarrow.chunked_array(exporter if isinstance(exporter, _StreamExporter) else [pyarrow.array(exporter)])
    if not pyarrow.types.is_struct(array.type):
        return None, array
    return pyarrow.table(array.flatten(), names=[field.name for field in array.type]), None


def _import_with_polars(exporter: object) -> tuple[polars.DataFrame, None] | tuple[None, polars.Series]:
    series = polars.Series(values=exporter)  # type: ignore[arg-type]  # the exporter's method is set at run time
    return (series.struct.unnest(), None) if isinstance(series.dtype, polars.Struct) else (None, series)
