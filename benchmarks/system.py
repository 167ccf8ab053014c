"""Process and file operations that several suites time."""

import os
import subprocess
import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import BinaryIO

_TIMEOUT_SECONDS = 600


def run_python(*arguments: object, environment: Mapping[str, str] = frozendict()) -> str:
    """Run a new interpreter, which imports the same foldml as this one, and return its standard output."""
    # Installed peers start from bytecode, so a checkout of foldml must be allowed to write its own.
    variables = {**os.environ, "PYTHONDONTWRITEBYTECODE": "", **environment}
    command = [sys.executable, *map(str, arguments)]
    process = subprocess.run(command, capture_output=True, text=True, env=variables, timeout=_TIMEOUT_SECONDS)
    if process.returncode:
        raise RuntimeError(f"{command} exited with status {process.returncode}:\n{process.stderr}")
    return process.stdout


def write_atomically(path: Path, write: Callable[[BinaryIO], object]) -> None:
    """Write with foldml's durability: the content is synced to disk before it replaces `path`."""
    temporary_path = path.with_suffix(".tmp")
    with temporary_path.open("wb") as file:
        write(file)
        file.flush()
        os.fsync(file.fileno())
    temporary_path.replace(path)
