"""Stage 3 of reading CSV: infer the type of each column, and convert its cells to numbers or category codes."""

from foldml.files._convert._blocks import build_parse_hints, convert_block
from foldml.files._convert._categorical import TEXT_MISSING_MARKERS, has_case_variants
from foldml.files._convert._history import History
from foldml.files._convert._table import convert_columns

__all__ = [
    "TEXT_MISSING_MARKERS",
    "History",
    "build_parse_hints",
    "convert_block",
    "convert_columns",
    "has_case_variants",
]
