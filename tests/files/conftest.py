import pytest

from foldml import files
from foldml.files import _source
from foldml.files._parse import _bulk, _polars, _rows, _scan


@pytest.fixture
def write_file(tmp_path):
    def write_content(content, name="data.csv"):
        (path := tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write_content


@pytest.fixture(params=["csv module", "polars partitions", "polars in place"])
def read_content(request, write_file, monkeypatch):
    """Call `read_csv` on a file with the given content, through each of the three parsing paths."""
    if request.param != "csv module":
        force_polars_parser(monkeypatch, in_place=request.param == "polars in place")
    return lambda content, **options: files.read_csv(write_file(content), **options)


def force_polars_parser(monkeypatch, in_place):
    """Lower the size thresholds, so that a small file takes the code path of a large one."""
    monkeypatch.setattr(_rows, "_MAX_SMALL_FILE_BYTES", 0)
    monkeypatch.setattr(_rows, "_MAX_SAMPLE_ROWS", 2)
    monkeypatch.setattr(_bulk, "_COPY_BLOCK_CELLS", 8)
    if in_place:
        monkeypatch.setattr(_polars, "_MIN_BYTES_PER_THREAD", 1)
        monkeypatch.setattr(_scan, "_MIN_WINDOWS_PER_THREAD", 1)
    else:
        monkeypatch.setattr(_polars, "_MIN_PARTITION_BYTES", 1)
        monkeypatch.setattr(_bulk, "_MIN_BYTES_PER_TRAILING_SPACE", 1)
    monkeypatch.setattr(_source, "_MAX_UNMAPPED_BYTES", 4)
    monkeypatch.setattr(_source, "_PIPE_BLOCK_BYTES", 4)
    monkeypatch.setattr(_scan, "_WINDOW_BYTES", 61)
