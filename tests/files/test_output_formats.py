import gzip

import pytest

from foldml import expect, files, table
from tests.support import assert_fails

X = {"a": [1.5], "b": ["x y"]}


@pytest.mark.parametrize(
    ("name", "options", "expected"),
    [
        *[(name, {}, b"a,b\n1.5,x y\n") for name in ("t.csv", "t.txt", "t", "t.v2", "t.json.csv", "t.CSV.GZ", "t.gz")],
        *[(name, {}, b"a\tb\n1.5\tx y\n") for name in ("t.tsv", "t.TAB", "t.tsv.gz")],
        ("t.tsv", {"separator": ";"}, b"a;b\n1.5;x y\n"),
    ],
)
def test_extension_selects_the_separator_and_the_compression(tmp_path, name, options, expected):
    content = expect(files.write_csv(X, tmp_path / name, **options)).read_bytes()
    assert (gzip.decompress(content) if name.lower().endswith(".gz") else content) == expected
    assert files.read_csv(tmp_path / name) == table.of(X)


@pytest.mark.parametrize("separator", [".", "", "ab", 1, [","]])
def test_invalid_separator_fails(tmp_path, separator):
    assert_fails(files.write_csv(X, tmp_path / "t.csv", separator=separator), "separator is")


WRITERS = {"t.csv": files.write_csv, "t.TSV.gz": files.write_csv, "t.XLSX": files.write_excel}
WRITERS |= {"t.parquet": files.write_parquet, "t.pq": files.write_parquet}


@pytest.mark.parametrize("name", WRITERS)
def test_extension_of_another_format_fails_and_names_its_writer(tmp_path, name):
    for write in set(WRITERS.values()) - {WRITERS[name]}:
        assert_fails(write(X, tmp_path / name), f"files.{WRITERS[name].__name__}")
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("write", [files.write_csv, files.write_parquet, files.write_excel])
def test_failed_write_keeps_the_directory_unchanged(tmp_path, write):
    (path := tmp_path / "old").write_text("old")
    for name in ("t.zip", "t.JSON", "t.xls", "t.xlsm", "t.ods", "t.csv.bz2", "t.csv.zst", "t.xlsx.gz", "t.json.gz"):
        assert_fails(write(X, tmp_path / name), "not a supported output format")
    assert_fails(write({}, path), "no columns")
    assert_fails(write({"a": ["\ud800"]}, path), "'\\ud800'")
    assert_fails(write({"\ud800": [1]}, path), "'\\ud800'")
    assert_fails(write(X, tmp_path / "absent" / "t"), "existing directory")
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]
