"""Detection of date columns, parsing of their text, and encoding of dates as numbers."""

from foldml._input._dates._column import DateColumn, parse_date_column
from foldml._input._dates._detection import is_date_column
from foldml._input._dates._encoding import (
    detect_date_encoding,
    encode_date,
    encode_dates,
    fit_date_encoding,
    format_date,
)
from foldml._input._dates._text import DateEncoding, Order, subtract_epoch, try_parse_timestamp
from foldml._input._dates._timestamps import Timestamps

__all__ = [
    "DateColumn",
    "DateEncoding",
    "Order",
    "Timestamps",
    "detect_date_encoding",
    "encode_date",
    "encode_dates",
    "fit_date_encoding",
    "format_date",
    "is_date_column",
    "parse_date_column",
    "subtract_epoch",
    "try_parse_timestamp",
]
