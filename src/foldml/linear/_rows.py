"""Subsets of the training rows, and their division into chunks for threads."""

import numpy as np

from foldml import _input
from foldml._base.arrays import Floats, Ints, freeze_array
from foldml._runtime import parallel
from foldml.linear._kernels.rows import RowSubset
from foldml.table import Column, Table

_MIN_CHUNK_OPERATIONS = 80_000_000


def list_training_rows(t: Column[float]) -> Ints:
    """Return the indices of the rows that have positive weight."""
    indices = _input.find_weighted_rows(t.weights)
    return np.arange(len(t)) if indices is None else indices


def select_training_rows(x: Table, t: Column[float]) -> RowSubset:
    """Return the rows that have positive weight, without copying `x`."""
    values, weights = freeze_array(x.values.ravel("K")), np.ones(len(x)) if t.weights is None else t.weights
    is_row_major = x.values.flags.c_contiguous
    return RowSubset(values, is_row_major, t.array, freeze_array(weights), freeze_array(list_training_rows(t)))


def convert_columns_to_rows(columns: Floats) -> RowSubset:
    """Return rows of weight 1 that hold `columns`, the last of which is the target."""
    columns, row_count = freeze_array(np.ascontiguousarray(columns)), columns.shape[1]
    weights, indices = freeze_array(np.ones(row_count)), freeze_array(np.arange(row_count))
    return RowSubset(columns[:-1].ravel(), False, columns[-1], weights, indices)


def replace_indices(rows: RowSubset, indices: Ints) -> RowSubset:
    return RowSubset(*rows[:-1], freeze_array(indices))


def get_feature_count(rows: RowSubset) -> int:
    return len(rows.values) // len(rows.targets)


def compute_chunk_ranges(row_count: int, column_count: int) -> list[tuple[int, int]]:
    """Return the ranges of rows whose Gram matrices are computed in parallel."""
    operation_count = row_count * column_count * (column_count + 64)
    chunk_count = parallel.compute_chunk_count(operation_count, _MIN_CHUNK_OPERATIONS)
    # Each chunk allocates its own Gram matrix, which must be small relative to its rows.
    return parallel.split_range(row_count, min(chunk_count, max(2, row_count // (4 * column_count) * 2)))


def split_into_chunks(rows: RowSubset) -> list[RowSubset]:
    """Return one subset for each parallel task."""
    return _split_rows(rows, compute_chunk_ranges(len(rows.indices), get_feature_count(rows) + 1))


def split_into_blocks(rows: RowSubset, max_block_rows: int) -> list[RowSubset]:
    return _split_rows(rows, parallel.split_range(len(rows.indices), -(-len(rows.indices) // max_block_rows)))


def _split_rows(rows: RowSubset, ranges: list[tuple[int, int]]) -> list[RowSubset]:
    return [rows] if len(ranges) == 1 else [replace_indices(rows, rows.indices[start:stop]) for start, stop in ranges]
