"""What the writer of a Parquet file declared about its columns, beyond their Parquet types."""

import json
from collections.abc import Mapping
from contextlib import suppress
from typing import NamedTuple

from foldml.files._parquet._arrow_schema import ARROW_SCHEMA_KEY, ArrowField, parse_arrow_fields

TIME_ZONES_KEY = "foldml.time_zones"
_UNNAMED_INDEX_COLUMN = "__index_level_0__"


class Metadata(NamedTuple):
    arrow_fields: tuple[ArrowField, ...]
    pandas_types: Mapping[str, str]
    """The pandas type of each column in the frame's order. It also lists the partition keys."""
    index_columns: frozenset[str]
    time_zones: Mapping[str, str]
    """The `Table.time_zones` that `write_parquet` stored."""


def parse_metadata(entries: Mapping[str, str]) -> Metadata:
    """Parse a file's key-value metadata. An entry in JSON that lacks the expected structure is ignored."""
    pandas_types: dict[str, str] = {}
    time_zones: dict[str, str] = {}
    # Another program may copy that column without pandas' metadata. A file of `write_parquet` has no index.
    index_columns = set() if TIME_ZONES_KEY in entries else {_UNNAMED_INDEX_COLUMN}
    structure_errors = (ValueError, LookupError, TypeError, AttributeError, RecursionError)
    with suppress(*structure_errors):
        document = json.loads(entries["pandas"])
        # A RangeIndex is described by an object, and has no column.
        index_columns.update(name for name in document["index_columns"] if isinstance(name, str))
        pandas_types = {
            str(column.get("field_name", column["name"])): str(column["pandas_type"]) for column in document["columns"]
        }
    with suppress(*structure_errors):
        time_zones = {name: str(zone) for name, zone in json.loads(entries[TIME_ZONES_KEY]).items()}
    arrow_fields = tuple(parse_arrow_fields(entries[ARROW_SCHEMA_KEY])) if ARROW_SCHEMA_KEY in entries else ()
    return Metadata(arrow_fields, pandas_types, frozenset(index_columns), time_zones)
