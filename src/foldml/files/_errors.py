"""Conversion of read errors to `Failure`.

Inside this package, invalid input raises `FoldmlError` with a message that continues "Cannot read FILE: ".
"""

import gzip
import zlib
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from string.templatelib import Template

from returns.result import Failure, Result, Success

from foldml._base.messages import Alternative, Argument, build_message
from foldml._base.paths import FilePath, parse_path
from foldml._base.results import FoldmlError, get_error_message
from foldml._base.text import format_value


def build_error(template: Template) -> FoldmlError:
    return FoldmlError(build_message(template))


def try_read[A](path: FilePath, read: Callable[[Path], A]) -> Result[A, str]:
    return next(try_read_items(path, lambda file_path: [read(file_path)]))


def try_read_items[A](path: FilePath, read: Callable[[Path], Iterable[A]]) -> Iterator[Result[A, str]]:
    """Yield each item of `read(path)` as a `Success`. If `read` raises, the last item is a `Failure`."""
    if isinstance(parsed_path := parse_path(path), Failure):
        yield parsed_path
        return
    try:
        yield from map(Success, read(parsed_path.unwrap()))
        return
    except FoldmlError as error:
        message = get_error_message(error)
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        message = f"the gzip data is corrupt or truncated ({error}); download or copy the file again."
    except OSError as error:
        message = f"{error.strerror or error}; expected the path of a readable file."
    except MemoryError:
        remedy = Alternative("read the file in chunks, or select", "select")
        message = build_message(t"out of memory; {remedy} fewer columns with {Argument('columns', [...])}.")
    yield Failure(build_message(t"Cannot read {format_value(str(parsed_path.unwrap()))}: {message}"))
