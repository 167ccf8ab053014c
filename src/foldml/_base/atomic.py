"""Atomic replacement of a file."""

import errno
import os
import stat
from contextlib import suppress
from pathlib import Path

from returns.result import Failure, Result, Success

from foldml._base.paths import FilePath, parse_path
from foldml._base.text import format_value

_STANDARD_STREAMS = ("/dev/stdout", "/dev/stderr", "/dev/fd/")
"""The shell may have redirected these to a file that it appends to."""
_ACL_ATTRIBUTES = frozenset({"system.posix_acl_access", "system.nfs4_acl"})


def write_file(path: FilePath, content: bytes | bytearray) -> Result[Path, str]:
    """Write `content` to `path`. A write that fails or is killed leaves the old file intact.

    An existing file keeps its mode and ACL, and a symbolic link keeps pointing at it. A pipe or device, such as
    `/dev/stdout`, cannot be replaced, so `content` is appended to it.
    """

    def try_write(target: Path) -> Result[Path, str]:
        try:
            _write_or_replace(str(target), content)
        except OSError as error:
            return Failure(
                f"Cannot write {format_value(str(target))}: {error.strerror}; "
                "expected a writable file in an existing directory with free space."
            )
        return Success(target)

    return parse_path(path).bind(try_write)


def _write_or_replace(target: str, content: bytes | bytearray) -> None:
    try:
        old = os.stat(target)
    except FileNotFoundError:
        old = None
    if target.startswith(_STANDARD_STREAMS) or (old is not None and not stat.S_ISREG(old.st_mode)):
        with open(target, "ab") as stream:
            stream.write(content)
        return
    if old is not None:
        os.close(os.open(target, os.O_WRONLY))  # a rename alone would overwrite a read-only file
    _replace_file(os.path.realpath(target) if os.path.islink(target) else target, content, old)


def _replace_file(target: str, content: bytes | bytearray, old: os.stat_result | None) -> None:
    directory = os.path.dirname(target) or os.curdir
    temporary_path = os.path.join(directory, f".foldml-{os.urandom(8).hex()}.tmp")
    # A new file gets the default mode. A replacement stays private until it has the old file's permissions.
    mode = 0o666 if old is None else 0o600
    try:
        with open(temporary_path, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            if old is not None:
                _copy_access(target, old, temporary_path)
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        os.replace(temporary_path, target)
    except BaseException:
        with suppress(OSError):
            os.unlink(temporary_path)
        raise
    _sync_directory(directory)


def _copy_access(source: str, old: os.stat_result, destination: str) -> None:
    """Give `destination` the owner, group, ACL and mode of `source`, or less access where that is not permitted."""
    new = os.stat(destination)
    if (old.st_uid, old.st_gid) != (new.st_uid, new.st_gid):
        for owner, group in (-1, old.st_gid), (old.st_uid, -1):
            with suppress(OSError):  # only root may change the owner, and only a member may set the group
                os.chown(destination, owner, group)
        new = os.stat(destination)
    mode = stat.S_IMODE(old.st_mode)
    if new.st_gid == old.st_gid:
        _copy_acl(source, destination)
    else:  # the old group's permissions would apply to another group, and its members would count as "others"
        mode &= stat.S_IRWXU
    os.chmod(destination, mode)


def _copy_acl(source: str, destination: str) -> None:
    source_names = _list_acl_attributes(source)
    for name in _list_acl_attributes(destination) - source_names:  # inherited from the directory's default ACL
        os.removexattr(destination, name)
    for name in source_names:
        os.setxattr(destination, name, os.getxattr(source, name))


def _list_acl_attributes(path: str) -> frozenset[str]:
    try:
        return _ACL_ATTRIBUTES.intersection(os.listxattr(path) if hasattr(os, "listxattr") else ())
    except OSError as error:
        if error.errno != errno.ENOTSUP:
            raise
        return frozenset()


def _sync_directory(directory: str) -> None:
    """Make the rename durable. The file is already in place, so a directory that cannot be synced is no failure."""
    with suppress(OSError):
        descriptor = os.open(directory, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
