"""Stage 2 of reading CSV: parse the rows into cells, with the `csv` module for a small file and Polars otherwise."""

from foldml.files._parse._grid import Grid, ParseHints, RawColumn, split_into_row_blocks
from foldml.files._parse._rows import parse_grid

__all__ = ["Grid", "ParseHints", "RawColumn", "parse_grid", "split_into_row_blocks"]
