import os
import stat
import struct
import sys

import pytest

from foldml import expect
from foldml._base.atomic import write_file

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's POSIX ACLs")

ACCESS, DEFAULT = "system.posix_acl_access", "system.posix_acl_default"
NO_ID = 0xFFFFFFFF
# Version 2, then (tag, permissions, id): the owner, user 1234 and the mask can read and write; nobody else can.
ENTRIES = [(0x01, 6, NO_ID), (0x02, 6, 1234), (0x04, 0, NO_ID), (0x10, 6, NO_ID), (0x20, 0, NO_ID)]
ACL = struct.pack("<I", 2) + b"".join(struct.pack("<HHI", *entry) for entry in ENTRIES)


def set_acl(path, name):
    try:
        os.setxattr(path, name, ACL)
    except OSError:
        pytest.skip("the file system has no ACLs")


@pytest.fixture
def path(tmp_path):
    return expect(write_file(tmp_path / "file", b"old"))


def test_replacement_keeps_the_acl(path):
    set_acl(path, ACCESS)
    assert expect(write_file(path, b"new")).read_bytes() == b"new"
    assert os.getxattr(path, ACCESS) == ACL


def test_replacement_does_not_inherit_the_default_acl_of_its_directory(path):
    path.chmod(0o640)
    set_acl(path.parent, DEFAULT)
    expect(write_file(path, b"new"))
    assert ACCESS not in os.listxattr(path) and stat.S_IMODE(path.stat().st_mode) == 0o640


@pytest.mark.skipif(os.name != "posix" or os.geteuid() != 0, reason="needs a file of a foreign group")
def test_replacement_is_private_if_its_group_cannot_be_kept(path, monkeypatch):
    def deny_change(*_):
        raise PermissionError

    os.chown(path, -1, 1234)
    path.chmod(0o660)
    monkeypatch.setattr(os, "chown", deny_change)
    assert stat.S_IMODE(expect(write_file(path, b"new")).stat().st_mode) == 0o600


def test_file_is_synced_before_the_rename_and_its_directory_after(path, monkeypatch):
    syncs = []
    monkeypatch.setattr(os, "fsync", lambda fd: syncs.append((stat.S_ISDIR(os.fstat(fd).st_mode), path.read_bytes())))
    expect(write_file(path, b"new"))
    assert syncs == [(False, b"old"), (True, b"new")]
