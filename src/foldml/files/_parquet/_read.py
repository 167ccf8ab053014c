"""Reading a Parquet file, or a directory of them, whole or in chunks."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, nullcontext
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from returns.result import Result

from foldml import _input
from foldml._base.messages import Argument
from foldml._base.paths import FilePath
from foldml._base.results import FoldmlError, catch_resource_errors, expect, get_error_message
from foldml._base.text import format_value
from foldml.files._chunks import Chunk, split_into_chunks, validate_chunk_arguments
from foldml.files._errors import build_error, try_read, try_read_items
from foldml.files._parquet._directory import KeyValue, Part, convert_key_values, list_parts
from foldml.files._source import validate_file_size
from foldml.table import Table
lazy from foldml.files._parquet._file import ParquetFile, open_part


@dataclass(frozen=True, slots=True)
class Selection:
    """The columns to read. The file must have every column that a field names."""

    columns: Sequence[str] | None = None
    """`None` selects every column but the levels of a pandas index, which would leak the row order as features."""
    text: Sequence[str] = ()
    included: Sequence[str] = ()
    """Columns to read in addition to `columns`."""
    excluded: Sequence[str] = ()
    model_columns: Sequence[str] = ()
    """Like `included`, for names that come from a model and not from the caller."""


@catch_resource_errors
def read_parquet(
    path: FilePath, *, columns: Sequence[str] | None = None, text: Sequence[str] = ()
) -> Result[Table, str]:
    """Read a Parquet file or a partitioned directory. The table equals that of the frame that was written.

    - `columns`: the only columns to read. By default, all but the levels of a pandas index.
    - `text`: numeric columns to read as text, such as 64-bit identifiers.

    >>> import polars, tempfile
    >>> with tempfile.TemporaryDirectory() as directory:
    ...     path = Path(directory, "a.parquet")
    ...     polars.DataFrame({"size": [1, 2], "kind": ["a", None]}).write_parquet(path)
    ...     read_parquet(path).unwrap().to_dict()
    {'size': [1.0, 2.0], 'kind': ['a', None]}
    """
    return read_selection(path, Selection(columns, text))


def read_selection(path: FilePath, selection: Selection) -> Result[Table, str]:
    def read_table(file_path: Path) -> Table:
        parts = list_parts(file_path)
        validate_file_size(sum(part.path.stat().st_size for part in parts))
        tables = list(_read_tables(parts, selection, None))
        return tables[0] if len(tables) == 1 else _concatenate_tables(tables)

    return try_read(path, read_table)


def read_parquet_chunks(
    path: FilePath, target: str, *, rows: int = 100_000, columns: Sequence[str] | None = None, text: Sequence[str] = ()
) -> Iterator[Result[Chunk, str]]:
    """Yield the features and the numeric `target` in chunks of at most `rows` rows. A failure is the last item.

    >>> import polars, tempfile
    >>> with tempfile.TemporaryDirectory() as directory:
    ...     path = Path(directory, "a.parquet")
    ...     polars.DataFrame({"size": [1, 2], "price": [10, 20]}).write_parquet(path)
    ...     [chunk.unwrap()[1] for chunk in read_parquet_chunks(path, "price", rows=1)]
    [Column([10.0]), Column([20.0])]
    """

    def read_chunks(file_path: Path) -> Iterator[Chunk]:
        validate_chunk_arguments(target, rows)
        start = 0
        try:
            for data in _read_tables(list_parts(file_path), Selection(columns, text, included=[target]), rows):
                yield from split_into_chunks(data, target, rows)
                start += len(data)
        except FoldmlError as error:
            if start == 0:
                raise
            raise build_error(t"in the chunk that starts at row {start:,}: {get_error_message(error)}") from None

    return try_read_items(path, read_chunks)


def _read_tables(parts: list[Part], selection: Selection, chunk_row_count: int | None) -> Iterator[Table]:
    """Yield each file as one table, or in chunks. The size limits apply to the total unless it is read in chunks."""
    row_count, available_names, default_names = 0, {}, {}
    pandas_types: dict[str, str] = {}
    with ExitStack() as stack:
        # A single file stays open between the two passes. A directory may have more files than can be open at once.
        only_file = stack.enter_context(open_part(parts[0])) if len(parts) == 1 else None
        for part in parts:
            with nullcontext(only_file) if only_file else open_part(part) as file:
                row_count += file.row_count
                available_names[part.name] = names = dict.fromkeys(_list_columns(file, part))
                default_names.update(dict.fromkeys(name for name in names if name not in file.metadata.index_columns))
                pandas_types |= file.metadata.pandas_types
        selected_names = _resolve_selection(selection, list(default_names), available_names)
        if chunk_row_count is None:  # checked from the metadata, because a small file can decompress to a huge table
            expect(_input.validate_table_size(row_count, len(selected_names)))
        key_values = _convert_keys(parts, pandas_types | dict.fromkeys(selection.text, "unicode"))
        column_types: dict[str, tuple[str, str]] = {}
        for part in parts:
            keys = {key: key_values[key][text] for key, text in part.keys.items()}
            with nullcontext(only_file) if only_file else open_part(part) as file:
                for rows in _split_rows(file.row_count, chunk_row_count):
                    data = file.read_table(selected_names, selection.text, keys, rows)
                    if only_file is None:
                        _validate_column_types(data, part, column_types)
                    yield data


def _split_rows(row_count: int, max_row_count: int | None) -> Iterator[range]:
    """Yield at least one range, so that a file without rows still gives a table."""
    step = max_row_count or max(row_count, 1)
    return (range(start, min(start + step, row_count)) for start in range(0, max(row_count, 1), step))


def _list_columns(file: ParquetFile, part: Part) -> list[str]:
    """Return the stored columns and the partition keys, in the order of the pandas frame if that is known."""
    names, frame_names = dict.fromkeys([*file.schema, *part.keys]), file.metadata.pandas_types
    if part.keys and names.keys() <= frame_names.keys():
        return [name for name in frame_names if name in names]
    return list(names)


def _resolve_selection(
    selection: Selection, default_names: Sequence[str], names_by_part: Mapping[str, Mapping[str, None]]
) -> list[str]:
    columns = default_names if selection.columns is None else expect(_input.parse_column_names(selection.columns))
    text = expect(_input.parse_column_names(selection.text))
    available = {name: None for names in names_by_part.values() for name in names}
    required = dict.fromkeys([*columns, *text, *selection.included, *selection.excluded])
    if missing_names := [name for name in required if name not in available]:
        raise FoldmlError(_input.report_missing_columns(missing_names, list(available)).failure())
    if not available.keys() >= set(selection.model_columns):
        raise FoldmlError(_input.report_missing_model_columns(selection.model_columns, list(available)).failure())
    requested = dict.fromkeys([*columns, *selection.included, *selection.model_columns])
    selected = [name for name in requested if name not in selection.excluded]
    for part_name, names in names_by_part.items():
        if (absent := next((name for name in selected if name not in names), None)) is not None:
            other_part = next(other for other, other_names in names_by_part.items() if absent in other_names)
            raise build_error(
                t"column {format_value(absent)} is in {format_value(other_part)} but not in {format_value(part_name)}; "
                t"select the columns that every file has with {Argument('columns', [...])}."
            )
    return selected


def _convert_keys(parts: list[Part], pandas_types: Mapping[str, str]) -> dict[str, dict[str, KeyValue]]:
    keys = {key for part in parts for key in part.keys}
    return {
        key: convert_key_values({part.keys[key] for part in parts if key in part.keys}, pandas_types.get(key))
        for key in keys
    }


def _validate_column_types(data: Table, part: Part, column_types: dict[str, tuple[str, str]]) -> None:
    """Compare with `column_types`, and add to it the type and the file of each column that first has a value."""
    for name, categories, is_empty in zip(data.columns, data.categories, np.isnan(data.values).all(0), strict=True):
        if is_empty:
            continue
        column_type = "numeric" if categories is None else "text"
        first_type, first_part = column_types.setdefault(name, (column_type, part.name))
        if column_type != first_type:
            raise build_error(
                t"column {format_value(name)} is {column_type}, but it is {first_type} in {format_value(first_part)}; "
                t"write it with one type, or pass {Argument('text', [name])}."
            )


def _concatenate_tables(tables: list[Table]) -> Table:
    names = tables[0].columns
    values = np.empty((sum(map(len, tables)), len(names)), order="F")
    np.concatenate([data.values for data in tables], out=values)
    bounds = np.cumsum([len(data) for data in tables[:-1]])
    all_categories, spellings, time_zones = [], [], []
    annotations = [(dict(data.spellings), dict(data.time_zones)) for data in tables]
    for index, name in enumerate(names):
        categories = sorted({text for data in tables for text in data.categories[index] or ()})
        codes = {text: code for code, text in enumerate(categories)}
        part_spellings, part_zones = set(), set()
        for data, cells, (spelled, zones) in zip(tables, np.split(values[:, index], bounds), annotations, strict=True):
            if (is_present := ~np.isnan(cells)).any():
                part_spellings.add(spelled.get(name))
                part_zones.add(zones.get(name))
                if texts := data.categories[index]:
                    cells[is_present] = np.array([codes[text] for text in texts])[cells[is_present].astype(np.intp)]
        all_categories.append(tuple(categories) or None)
        # An annotation is kept only if every file with a value in the column agrees on it.
        spellings += [(name, item) for item in part_spellings if item and len(part_spellings) == 1]
        time_zones += [(name, zone) for zone in part_zones if zone and len(part_zones) == 1]
    return _input.wrap_table(
        names, values, tuple(all_categories), spellings=tuple(spellings), time_zones=tuple(time_zones)
    )
