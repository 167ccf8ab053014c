"""Validation of file paths."""

import os
from contextlib import suppress
from pathlib import Path

from returns.result import Result, Success

from foldml._base.checks import report_invalid_value

type FilePath = str | os.PathLike[str]


def parse_path(path: FilePath) -> Result[Path, str]:
    """Return a path that the operating system accepts, with `~` expanded."""
    with suppress(TypeError, ValueError):
        name = os.path.expanduser(os.fsdecode(path))
        if name and b"\0" not in os.fsencode(name):
            return Success(path if isinstance(path, Path) and name == str(path) else Path(name))
    return report_invalid_value("path", path, "a file name as a str or Path")
