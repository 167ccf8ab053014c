"""Parquet files and partitioned directories."""

from foldml.files._parquet._read import Selection, read_parquet, read_parquet_chunks, read_selection

__all__ = ["Selection", "read_parquet", "read_parquet_chunks", "read_selection"]
