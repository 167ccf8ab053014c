"""The files of a partitioned directory, and the columns that their `key=value` subdirectories encode."""

import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from foldml._base.results import FoldmlError
from foldml._base.text import format_value

type KeyValue = str | float | bool | None

_NULL_PARTITION = "__HIVE_DEFAULT_PARTITION__"
_TRANSACTION_LOGS = ("_delta_log", ".hoodie")
_PANDAS_TEXT_TYPES = ("unicode", "string", "categorical", "object")
_NUMBER = re.compile(r"-?(0|[1-9][0-9]{0,14})(\.[0-9]+)?([eE][+-][0-9]{1,2})?")
_TIMESTAMP = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2} [0-9:]{8}(\.[0-9]{1,6}0*)?(Z|[+-][0-9:]+)?")


class Part(NamedTuple):
    """One file of a data set."""

    path: Path
    name: str
    """The path relative to the directory, or the empty string for a single file."""
    keys: Mapping[str, str]


def list_parts(path: Path) -> list[Part]:
    """Return the file `path`, or the data files below the directory `path`."""
    if not path.is_dir():
        return [Part(path, "", {})]
    relative_paths = [file_path.relative_to(path) for file_path in _iter_data_files(path, set())]
    if not relative_paths:
        raise FoldmlError("the directory has no data files; expected a Parquet file, or a directory of them.")
    return [Part(path / relative, relative.as_posix(), _parse_keys(relative)) for relative in relative_paths]


def _iter_data_files(directory: Path, visited: set[Path]) -> Iterator[Path]:
    visited.add(directory.resolve())
    for entry in sorted(directory.iterdir(), key=_build_natural_sort_key):
        if entry.name in _TRANSACTION_LOGS:
            raise FoldmlError(
                f"the directory has the transaction log {entry.name!r}, so its files may contain deleted rows; "
                "read it with a library for that table format, and pass the frame."
            )
        is_directory = entry.is_dir()
        if entry.name.startswith((".", "_")) and not (is_directory and "=" in entry.name):
            continue
        if is_directory:
            yield from () if entry.resolve() in visited else _iter_data_files(entry, visited)
        elif entry.is_file():
            yield entry
        else:
            raise FoldmlError(f"{format_value(entry.name)} is not a regular file; remove it from the directory.")


def _build_natural_sort_key(path: Path) -> tuple[list[str | int], str]:
    """Return a key that sorts `part-2` before `part-10`."""
    pieces = re.split("([0-9]+)", path.name)
    return [int(piece) if index % 2 else piece for index, piece in enumerate(pieces)], path.name


def _parse_keys(relative_path: Path) -> dict[str, str]:
    pairs = (name.partition("=") for name in relative_path.parent.parts)
    return {unquote(key): unquote(value) for key, separator, value in pairs if key and separator}


def convert_key_values(texts: Collection[str], pandas_type: str | None) -> dict[str, KeyValue]:
    """Map every text of one key to its value. Without `pandas_type`, the type is inferred from all of them.

    >>> convert_key_values(["1", "2.5"], None), convert_key_values(["1", "02"], None)
    ({'1': 1.0, '2.5': 2.5}, {'1': '1', '02': '02'})
    """
    present = [text for text in texts if text != _NULL_PARTITION]
    values: dict[str, KeyValue] = {text: None if text == _NULL_PARTITION else text for text in texts}
    if pandas_type in _PANDAS_TEXT_TYPES:
        return values
    if all(text.lower() in ("true", "false") for text in present):
        return values | {text: text.lower() == "true" for text in present}
    if all(map(_NUMBER.fullmatch, present)) and len(set(map(float, present))) == len(present):
        return values | {text: float(text) for text in present}
    if all(map(_TIMESTAMP.fullmatch, present)):
        with suppress(ValueError):
            return values | {text: datetime.fromisoformat(text).isoformat() for text in present}
    return values
