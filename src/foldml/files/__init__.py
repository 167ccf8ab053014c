"""Reading and writing tables as CSV, Parquet and Excel files."""

from foldml.files import _fork_safety as _fork_safety  # not lazy: its handlers must be registered before any fork
lazy from foldml.files._chunks import read_csv_chunks
lazy from foldml.files._csv import read_csv
lazy from foldml.files._csv_text import csv_text
lazy from foldml.files._excel import read_excel
lazy from foldml.files._options import CsvOptions
lazy from foldml.files._parquet import read_parquet, read_parquet_chunks
lazy from foldml.files._write import write_csv, write_excel, write_parquet

__all__ = [
    "CsvOptions",
    "csv_text",
    "read_csv",
    "read_csv_chunks",
    "read_excel",
    "read_parquet",
    "read_parquet_chunks",
    "write_csv",
    "write_excel",
    "write_parquet",
]
