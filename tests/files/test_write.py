import csv
import io
import os
import stat
import subprocess
import sys
import threading

import pytest

from foldml import datasets, expect, files, table
from foldml._base import atomic
from tests.support import assert_fails

requires_posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX files")


def format_and_parse(x):
    return list(csv.reader(io.StringIO(expect(files.csv_text(x)), newline="")))


@pytest.mark.parametrize("text", ["=1+1", "+A1", "-2+3", "@SUM(A1)", "\tx", "\r=1", " =1", "＝1", '=A("a,b")', "-"])
def test_formula_is_escaped(text):
    assert format_and_parse({text: [text]}) == [["'" + text]] * 2


@pytest.mark.parametrize("text", ["-1", "+2.5e3", "a=b", 'say "hi"', "two\nlines", "a;b", " a", "<b>", "花"])
def test_other_text_is_unchanged(text):
    assert format_and_parse({text: [text]}) == [[text]] * 2


def test_numbers_are_not_escaped_and_no_row_is_blank():
    x = {"integer": [-3, None], "real": [-0.1, 1e300], "none": [None, None]}
    assert format_and_parse(x) == [["integer", "real", "none"], ["-3", "-0.1", ""], ["", "1e+300", ""]]
    assert format_and_parse({"a": [None, "x"]}) == [["a"], [""], ["x"]]
    assert format_and_parse({"a": []}) == [["a"]]


def test_written_table_round_trips(tmp_path):
    x, _ = datasets.penguins()
    assert files.write_csv(x, tmp_path / "a.csv").bind(files.read_csv) == table.of(x)
    path = expect(files.write_csv({"花": ["あ"]}, tmp_path / "a.csv", encoding="cp932"))
    assert path.read_bytes() == "花\nあ\n".encode("cp932")


def test_failed_write_creates_no_file(tmp_path):
    path = tmp_path / "a.csv"
    assert_fails(files.write_csv({"a": ["花"]}, path, encoding="latin-1"), "'花'", "latin-1")
    assert_fails(files.write_csv({"a": ["\ud800"]}, path), "utf-8 cannot encode")
    assert_fails(files.write_csv({"a": [1]}, path, encoding="klingon"), "encoding is 'klingon'")
    assert_fails(files.write_csv({}, path), "no columns")
    assert_fails(files.write_csv({"a": [1]}, tmp_path / "absent" / "a.csv"), "Cannot write", "existing directory")
    assert_fails(files.write_csv({"a": [1]}, tmp_path), "Cannot write", "Is a directory")
    assert_fails(files.write_csv({"a": [1]}, None), "path is None")
    assert list(tmp_path.iterdir()) == []


def test_failed_write_keeps_the_old_file(write_file, monkeypatch):
    def raise_disk_full(_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", raise_disk_full)
    assert_fails(atomic.write_file(path := write_file("old"), b"new"), "No space left")
    assert [file.read_text() for file in path.parent.iterdir()] == ["old"]


def test_killed_write_keeps_the_old_file(write_file):
    script = (
        "import os, sys; from foldml._base import atomic; os.fsync = lambda _: os._exit(9); "
        "atomic.write_file(sys.argv[1], b'new')"
    )
    assert subprocess.run([sys.executable, "-c", script, path := write_file("old")]).returncode == 9
    assert path.read_text() == "old"


@requires_posix
def test_permissions_and_symlinks_are_kept(write_file, tmp_path):
    (path := write_file("old")).chmod(0o640)
    (link := tmp_path / "link").symlink_to(path)
    expect(atomic.write_file(link, b"new"))
    assert (link.is_symlink(), path.read_text(), stat.S_IMODE(path.stat().st_mode)) == (True, "new", 0o640)
    assert expect(atomic.write_file(tmp_path / "new", b"")).stat().st_mode == write_file("", "reference").stat().st_mode


@requires_posix
def test_pipe_is_written_to_and_not_replaced(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    threading.Thread(target=atomic.write_file, args=[pipe, b"new"], daemon=True).start()
    assert pipe.read_bytes() == b"new"
    assert pipe.is_fifo()


FORK_SCRIPT = """
import os, signal, sys
from foldml import files
data = files.read_csv(sys.argv[1])
if os.fork() == 0:
    signal.alarm(10)
    print(files.read_csv(sys.argv[1]) == data, "spawn" in files.csv_text(data.unwrap()).failure(), flush=True)
    os._exit(0)
os.wait()
"""


@requires_posix
def test_forked_worker_does_not_deadlock(write_file):
    path = write_file("a,b\n" + "1.5,x\n" * 20_000)
    assert (
        subprocess.run([sys.executable, "-c", FORK_SCRIPT, path], capture_output=True, text=True).stdout
        == "True True\n"
    )


@requires_posix
def test_redirected_standard_output_is_appended_to(tmp_path):
    (log := tmp_path / "log").write_bytes(b"old\n")
    with log.open("ab") as stream:
        script = "from foldml._base import atomic; atomic.write_file('/dev/stdout', b'new').unwrap()"
        subprocess.run([sys.executable, "-c", script], stdout=stream, check=True)
    assert log.read_bytes() == b"old\nnew"
