"""Compiled kernels on disk: one file for each key, which is a hash of everything that determines the machine code.

An entry is written atomically and ends with a checksum of its key and payload. A damaged entry, or one that is stored
under another key's name, is therefore a cache miss, and concurrent writers cannot corrupt each other's entries.
"""

import hashlib
import os
from contextlib import suppress
from pathlib import Path

lazy from returns.pipeline import is_successful

lazy from foldml._base.atomic import write_file

MAX_CACHE_BYTES = 2**27
"""The size of a writable cache directory above which its oldest entries are deleted."""

_SUFFIX = ".kernel"
_CHECKSUM_BYTES = hashlib.sha256().digest_size
_PACKAGE_DIRECTORY = Path(__file__).parent.parent
_PRECOMPILED_DIRECTORY = Path(__file__).with_name("precompiled")
"""The entries that a wheel build adds. Nothing else writes here."""


def list_cache_directories() -> list[Path]:
    """Return the directories for entries that this machine compiles. The first writable one receives them."""
    if configured := os.environ.get("NUMBA_CACHE_DIR"):
        return [Path(configured, "foldml")]
    user_cache = Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"), "foldml")
    # Without a home directory `~` stays unexpanded, and a relative path would load code from the working directory.
    return [_PACKAGE_DIRECTORY / "__pycache__" / "kernels", *[user_cache] * user_cache.is_absolute()]


def read_entry(key: str) -> bytes | None:
    """Return the payload of the first intact entry for `key`."""
    for directory in _PRECOMPILED_DIRECTORY, *list_cache_directories():
        with suppress(OSError):
            content = (directory / (key + _SUFFIX)).read_bytes()
            payload = content[:-_CHECKSUM_BYTES]
            if content[-_CHECKSUM_BYTES:] == _compute_checksum(key, payload):
                return payload
    return None


def write_entry(key: str, payload: bytes) -> None:
    """Store `payload` under `key`. If no directory is writable, the next process compiles the kernel again."""
    for directory in list_cache_directories():
        with suppress(OSError):
            directory.mkdir(parents=True, exist_ok=True)
            if is_successful(write_file(directory / (key + _SUFFIX), payload + _compute_checksum(key, payload))):
                _evict_oldest_entries(directory)
                return


def has_writable_directory() -> bool:
    for directory in list_cache_directories():
        with suppress(OSError):
            directory.mkdir(parents=True, exist_ok=True)
            if os.access(directory, os.W_OK):
                return True
    return False


def _compute_checksum(key: str, payload: bytes) -> bytes:
    return hashlib.sha256(key.encode() + payload).digest()


def _evict_oldest_entries(directory: Path) -> None:
    """Delete old entries, and the temporary files of killed writers, until the rest fit in `MAX_CACHE_BYTES`."""
    with suppress(OSError):  # another process is evicting the same files
        statuses = {path: path.stat() for path in directory.iterdir() if path.suffix in (_SUFFIX, ".tmp")}
        total_bytes = 0
        for path in sorted(statuses, key=lambda path: -statuses[path].st_mtime_ns):
            total_bytes += statuses[path].st_size
            if total_bytes > MAX_CACHE_BYTES:
                path.unlink()
