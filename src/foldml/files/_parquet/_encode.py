"""Encoding a table as a Parquet file."""

import io
import json

from foldml.files import _fork_safety
from foldml.files._export import build_typed_frame
from foldml.files._parquet._metadata import TIME_ZONES_KEY
from foldml.table import Table


def encode_parquet(x: Table) -> bytes:
    _fork_safety.require_polars()
    time_zones = {name: zone for name, zone in x.time_zones if name in x}
    frame = build_typed_frame(x, x.categories)
    frame.columns = [name.encode().decode() for name in x.columns]  # a lone surrogate raises `UnicodeEncodeError`
    buffer = io.BytesIO()
    frame.write_parquet(buffer, metadata={TIME_ZONES_KEY: json.dumps(time_zones)})
    return buffer.getvalue()
