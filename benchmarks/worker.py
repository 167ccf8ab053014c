"""Calling functions in a persistent subprocess, which may use another interpreter or another checkout of foldml."""

import copy
import importlib.metadata
import os
import pickle
import platform
import subprocess
import sys
import traceback
import warnings
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Self

ROOT = Path(__file__).parent.parent


class WorkerError(Exception):
    """The function raised an exception in the worker, or the worker exited."""


class Worker:
    """A subprocess that starts at the first call, and starts again at the call after a crash."""

    def __init__(self, python: str | Path = sys.executable, environment: Mapping[str, str] | None = None) -> None:
        """`environment` is added to this process's environment variables."""
        self._python, self._environment = python, os.environ | dict(environment or {})
        self._process: subprocess.Popen[bytes] | None = None

    def call[R](self, function: Callable[..., R], *arguments: object) -> R:
        """Return `function(*arguments)`. The function, the arguments and the result must be picklable."""
        request = pickle.dumps((function, arguments))
        if self._process is None:
            command = [self._python, "-m", "benchmarks.worker"]
            self._process = subprocess.Popen(
                command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, cwd=ROOT, env=self._environment
            )
        process = self._process
        try:
            # The request is pickled twice so that a failed import in the worker leaves no unread bytes in the pipe.
            pickle.dump(request, process.stdin)
            process.stdin.flush()
            result, error = pickle.load(process.stdout)
        except EOFError, BrokenPipeError:
            self.close()
            raise WorkerError(f"the worker {self._python} exited with status {process.returncode}.") from None
        if error:
            raise WorkerError(f"the worker {self._python} raised an exception:\n{error}")
        return result

    def close(self) -> None:
        if self._process is not None:
            process, self._process = self._process, None
            process.stdout.close()
            with suppress(BrokenPipeError):
                process.stdin.close()
            process.wait()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def get_versions(distributions: Sequence[str]) -> dict[str, str | None]:
    """Return the versions of Python and of `distributions`, with `None` for one that is not installed."""

    def get_version(distribution: str) -> str | None:
        try:
            return importlib.metadata.version(distribution)
        except importlib.metadata.PackageNotFoundError:
            return None

    return {"Python": platform.python_version()} | {name: get_version(name) for name in distributions}


def _serve_requests() -> None:
    responses = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # a library that prints must not corrupt the responses
    warnings.simplefilter("ignore")
    while sys.stdin.buffer.peek(1):
        request = pickle.load(sys.stdin.buffer)
        try:
            function, arguments = pickle.loads(request)
            # An unpickled array borrows the pickle's buffer. A copy has NumPy's own alignment and huge pages.
            response = pickle.dumps((function(*copy.deepcopy(arguments)), None))
        except Exception:
            response = pickle.dumps((None, traceback.format_exc()))
        responses.write(response)
        responses.flush()


if __name__ == "__main__":
    _serve_requests()
