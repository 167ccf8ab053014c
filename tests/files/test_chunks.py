import gzip
import inspect
import tracemalloc

import pytest
from returns.result import Success

from foldml import expect, files, limits, table
from foldml.files import _chunks
from tests.support import assert_fails

BODY = "".join(f'{n}.5,"{"ab"[n % 2]}\nc",{n}\n' for n in range(200))


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr(_chunks, "_BLOCK_BYTES", 203)
    monkeypatch.setattr(_chunks, "_HEAD_BYTES", 1_000)


def concatenate_chunks(chunks):
    pairs = [expect(chunk) for chunk in chunks]
    return [row for x, _ in pairs for row in x.rows()], [number for _, t in pairs for number in t]


@pytest.mark.parametrize("rows", [1, 7, 1_000])
@pytest.mark.parametrize(
    ("content", "options"),
    [
        ("x,k,y\n" + BODY, {}),
        (gzip.compress(("\ufeffTitle\r\n\r\nx,k,y\r\n" + BODY.replace("\n", "\r\n")).encode()), {}),
        (("x,y\nx,種類,y\n" + BODY + "\nby us\n").encode("cp932"), {"encoding": "cp932", "skip": 1, "footer": 2}),
        (BODY, {"header": False, "names": ["x", "k", "y"]}),
        ("x,k,y\n" + BODY.replace('"a\nc"', '5" nail'), {}),
        ("x,k,y,\n" + BODY.replace("\nc", "").replace("\n", ",\n\n"), {}),
    ],
    ids=["clean", "gzip", "options", "no header", "bare quotes", "blank"],
)
def test_concatenated_chunks_equal_read_csv(write_file, content, options, rows):
    x, t = expect(table.targets(expect(files.read_csv(path := write_file(content), **options)), "y"))
    chunks = list(files.read_csv_chunks(path, "y", rows=rows, **options))
    assert concatenate_chunks(chunks) == (x.rows(), list(t))
    assert max(len(expect(chunk)[0]) for chunk in chunks) <= rows


def test_every_chunk_has_the_column_types_of_the_first(write_file):
    path = write_file("code,x,unused,y\n" + "1a,1,0,1\n" * 300 + "12,,oops,1\n" * 50 + ",2,0,1\n" * 100)
    chunks = [expect(chunk)[0] for chunk in files.read_csv_chunks(path, "y", columns=["code", "x"])]
    assert {(x.columns, x.categories[0] is None, x.categories[1]) for x in chunks} == {(("code", "x"), False, None)}
    assert [cell for x in chunks for cell in x["code"]] == ["1a"] * 300 + ["12"] * 50 + [None] * 100


@pytest.mark.parametrize(
    ("suffix", "fragments"),
    [
        (b"many,a,1\n" * 100, ["'many'", "'x'"]),
        (b"1,a,\n", ["missing value", "'y'"]),
        (b"1,a\n", ["2 cells"]),
        (b'1,"a,1\n', ["quote"]),
        (b"1,\xff,1\n", ["encoding="]),
        (b"Total,a,5\n", ["footer=1"]),
    ],
)
def test_late_failure_is_the_last_item_and_names_its_line(write_file, suffix, fragments):
    *successes, failure = files.read_csv_chunks(write_file(("x,k,y\n" + BODY * 4).encode() + suffix), "y")
    assert successes and all(isinstance(chunk, Success) for chunk in successes)
    assert_fails(failure, "line 1,602 ", *fragments)


def test_early_failure_is_the_only_item(write_file, tmp_path):
    path = write_file("x,k,y\n" + BODY)
    for chunks, fragment in [
        (files.read_csv_chunks(tmp_path / "absent", "y"), "readable"),
        (files.read_csv_chunks(path, "z"), "'z' is missing"),
        (files.read_csv_chunks(path, "k"), "line 2 "),
        (files.read_csv_chunks(path, None), "target is None"),
        (files.read_csv_chunks(path, "y", rows=0), "rows is 0"),
        (files.read_parquet_chunks(path, "y"), "Parquet"),
    ]:
        (failure,) = chunks
        assert_fails(failure, fragment)


def test_peak_memory_is_independent_of_file_size_and_size_limit_does_not_apply(write_file, monkeypatch):
    monkeypatch.setattr(_chunks, "_BLOCK_BYTES", 5_000)
    monkeypatch.setattr(limits, "FILE_BYTES", 10)

    def measure_peak_memory(row_count):
        path = write_file("x,y\n" + "1.000000000000000000000000000001,2\n" * row_count)
        tracemalloc.start()
        assert sum(len(expect(chunk)[1]) for chunk in files.read_csv_chunks(path, "y")) == row_count
        peak_bytes = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return peak_bytes

    assert measure_peak_memory(1_000) * 2 > measure_peak_memory(20_000)


@pytest.mark.parametrize("encoding", ["utf-8", "cp932", "utf-16"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_skip_footer_and_multiline_cells_span_blocks(write_file, encoding, line_end):
    long_row = '0.5,"' + "長\n" * 1_500 + '",7\n'
    text = "題\n" * 2_000 + "x,k,y\n" + BODY + long_row + BODY + "注\n" * 900
    path = write_file(text.replace("\n", line_end).encode(encoding))
    options = {"encoding": encoding, "skip": 2_000, "footer": 900}
    x, t = expect(table.targets(expect(files.read_csv(path, **options)), "y"))
    assert len(t) == 401
    assert concatenate_chunks(files.read_csv_chunks(path, "y", **options)) == (x.rows(), list(t))


def test_late_decode_error_names_its_line(write_file):
    path = write_file(("x,k,y\n" + BODY * 4).encode("cp932") + b"1,\x81 ,1\n")
    assert_fails(list(files.read_csv_chunks(path, "y", encoding="cp932"))[-1], "line 1,602 ")


@pytest.mark.parametrize("block_bytes", range(8, 40, 3))
def test_chunks_have_the_same_empty_rows_as_read_csv(write_file, monkeypatch, block_bytes):
    monkeypatch.setattr(_chunks, "_BLOCK_BYTES", block_bytes)
    monkeypatch.setattr(_chunks, "_HEAD_BYTES", block_bytes)
    rows = "1,2\n" * 30
    trailing_path = write_file("a,y\n" + rows + ",\n" * 40, "trailing.csv")
    assert sum(len(expect(chunk)[1]) for chunk in files.read_csv_chunks(trailing_path, "y", empty_rows=True)) == 30
    for row_index in range(0, 40, 3):
        interior_path = write_file("a,y\n" + "1,2\n" * row_index + ",\n" + rows)
        assert expect(files.read_csv(interior_path, empty_rows=True))["y"][row_index] is None
        assert_fails(
            list(files.read_csv_chunks(interior_path, "y", empty_rows=True))[-1],
            f"line {row_index + 2} has a missing value",
        )
        assert sum(len(expect(chunk)[1]) for chunk in files.read_csv_chunks(interior_path, "y")) == row_index + 30


def test_csv_options_match_the_read_csv_signature():
    assert set(files.CsvOptions.__annotations__) == set(inspect.signature(files.read_csv).parameters) - {"path"}
