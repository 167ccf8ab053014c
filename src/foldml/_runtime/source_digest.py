"""A digest of the source code that a kernel can call: its module, and every module that this imports in turn.

numba's own cache checks only the kernel's file, so it would keep stale code after a subroutine or constant changed.
"""

import hashlib
import re
import sys
from functools import cache
from pathlib import Path

# A regular expression, because parsing the modules would take longer than loading their kernels. It skips
# `lazy import`, which binds no name that a kernel can use.
_IMPORT_STATEMENT = re.compile(rb"^from ([\w.]+) import (\([^)]*\)|[^\n#]*)", re.MULTILINE)
_IMPORTED_NAME = re.compile(rb"(\w+)(?: as \w+)?")


@cache
def compute_source_digest(module: str) -> bytes:
    digest = hashlib.sha256()
    for name in sorted(find_dependencies(module)):
        digest.update(name.encode() + hashlib.sha256(_read_source(name)).digest())
    return digest.digest()


def find_dependencies(module: str) -> set[str]:
    """Return the imported `module` and the modules of its own top-level package that it imports, transitively."""
    visited, pending = {module}, [module]
    while pending:
        unvisited = _find_direct_imports(pending.pop()) - visited
        visited |= unvisited
        pending += unvisited
    return visited


@cache
def _find_direct_imports(module: str) -> frozenset[str]:
    root = module.partition(".")[0]
    return frozenset(
        submodule if (submodule := f"{source}.{name.decode()}") in sys.modules else source
        for source_bytes, names in _IMPORT_STATEMENT.findall(_read_source(module))
        if (source := source_bytes.decode()).partition(".")[0] == root and source in sys.modules
        for name in _IMPORTED_NAME.findall(names)
    )


@cache
def _read_source(module: str) -> bytes:
    return Path(str(sys.modules[module].__file__)).read_bytes()
