"""The failure for an optional dependency that is not installed."""

from importlib.util import find_spec

from returns.result import Failure, Result

from foldml._base.results import OK


def require_extra(module: str, extra: str) -> Result[None, str]:
    """Succeed if the top-level `module`, which foldml's `extra` installs, can be imported.

    >>> require_extra("json", "plot")
    <Success: None>
    """
    if find_spec(module) is not None:
        return OK
    return Failure(
        f"This needs {module}, which is not installed; add foldml's {extra} extra, with "
        f'pip install ".[{extra}]" in its source directory or pip install "foldml[{extra}] @ git+URL".'
    )
