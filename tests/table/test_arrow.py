"""Arrow layouts, and objects that implement only the Arrow PyCapsule interface."""

import datetime as dt

import numpy as np
import polars as pl
import pyarrow as pa
import pytest

from foldml import expect, explain, files, forest, holdout, linear, logistic, metrics, prepare, selection, table, tree
from foldml._input._frames import _streams
from tests.support import assert_fails

COLUMNS = {"a": [float(row % 7) for row in range(30)], "b": [float(row % 2) for row in range(30)]}
LABELS = [row % 2 for row in range(30)]


class Stream:
    def __init__(self, source):
        self.source = source

    def __arrow_c_stream__(self, requested_schema=None):
        return self.source.__arrow_c_stream__(requested_schema)


class Array:
    def __init__(self, source):
        self.source = source

    def __arrow_c_array__(self, requested_schema=None):
        return self.source.__arrow_c_array__(requested_schema)


def open_stream(columns):
    """Return a stream that can be read only once."""
    return Stream(pa.table(columns).to_reader(max_chunksize=8))


@pytest.fixture(params=["pyarrow", "polars"])
def importer(request, monkeypatch):
    monkeypatch.setattr(_streams, "_has_pyarrow", lambda: request.param == "pyarrow")


@pytest.mark.usefixtures("importer")
def test_stream_equals_its_table():
    columns = {
        "n": [1, None],
        "s": ["a", None],
        "ok": [True, False],
        "at": [dt.datetime(2024, 1, 1, tzinfo=dt.UTC)] * 2,
    }
    expected = expect(table.of(columns))
    for source in (open_stream(columns), pa.table(columns).to_reader(), Array(pa.record_batch(columns))):
        x = expect(table.of(source))
        assert (x, x.spellings, x.time_zones) == (expected, expected.spellings, expected.time_zones)
    assert expect(table.of({name: open_stream({name: cells}) for name, cells in columns.items()})) == expected
    assert expect(table.of(Stream(pa.table(columns).slice(0, 0)))).shape == (0, 4)


@pytest.mark.usefixtures("importer")
def test_one_column_is_accepted_as_labels():
    for source in (
        Array(pa.array(["a", "b"])),
        Stream(pa.chunked_array([["a"], ["b"]])),
        open_stream({"t": ["a", "b"]}),
    ):
        assert list(expect(table.column(source))) == ["a", "b"]
    assert_fails(table.column(open_stream(COLUMNS)), "exports 2 columns")
    assert_fails(table.of(Array(pa.array([1]))), "exports one Arrow array")


@pytest.mark.usefixtures("importer")
def test_exhausted_or_failing_stream_fails():
    def generate_batches():
        yield pa.record_batch(COLUMNS)
        raise OSError("connection lost")

    stream = open_stream(COLUMNS)
    assert len(expect(table.of(stream))) == 30
    assert_fails(table.of(stream), "already read")
    broken = pa.RecordBatchReader.from_batches(pa.table(COLUMNS).schema, generate_batches())
    assert_fails(table.of(broken), "cannot be read", "connection lost")


def fit_and_predict(learner):
    return lambda build_x, build_t: list(expect(expect(learner(build_x(), build_t()))(build_x())))


def fit_tree():
    return expect(tree.classifier()(COLUMNS, LABELS))


OPERATIONS = {
    "tree": fit_and_predict(tree.classifier()),
    "forest": fit_and_predict(forest.regressor()),
    "linear": fit_and_predict(linear.regressor()),
    "logistic": fit_and_predict(logistic.classifier()),
    "pipeline": fit_and_predict(prepare.pipeline([prepare.standardize()], tree.classifier())),
    "prepare": lambda build_x, _: expect(prepare.fit_apply([prepare.standardize()], build_x()))[1],
    "holdout": lambda build_x, build_t: expect(holdout.train_test(build_x(), build_t(), by=holdout.ByClass())).x_test,
    "cross_validate": lambda build_x, build_t: (
        expect(selection.cross_validate(tree.classifier(), build_x(), build_t(), [metrics.accuracy]))[
            metrics.accuracy
        ].mean
    ),
    "score": lambda build_x, build_t: expect(metrics.score(fit_tree(), build_x(), build_t(), metrics.accuracy)),
    "log_loss": lambda build_x, build_t: expect(metrics.score(fit_tree(), build_x(), build_t(), metrics.log_loss)),
    "accuracy": lambda _, build_t: expect(metrics.accuracy(build_t(), build_t())),
    "r2": lambda _, build_t: expect(metrics.r2(build_t(), build_t())),
    "importance": lambda build_x, build_t: repr(
        expect(explain.permutation(fit_tree(), build_x(), build_t(), metrics.accuracy))
    ),
    "labels": lambda build_x, _: expect(table.labels(build_x(), "b"))[0],
    "drop": lambda build_x, _: expect(table.drop(build_x(), ["b"])),
    "csv": lambda build_x, _: expect(files.csv_text(build_x())),
}


@pytest.mark.parametrize("name", OPERATIONS)
def test_public_functions_read_a_stream_once(name):
    actual = OPERATIONS[name](lambda: open_stream(COLUMNS), lambda: open_stream({"t": LABELS}))
    assert actual == OPERATIONS[name](lambda: COLUMNS, lambda: LABELS)


def encode_runs(values, run_length):
    return pa.RunEndEncodedArray.from_arrays(pa.array(np.arange(1, len(values) + 1) * run_length, pa.int16()), values)


def encode_dictionary(indices, values, index_type="int8"):
    return pa.DictionaryArray.from_arrays(pa.array(indices, index_type), values)


@pytest.mark.parametrize("count", [1, 600])
@pytest.mark.parametrize("text_type", [pa.string(), pa.large_string(), pa.string_view()])
def test_every_text_layout_gives_the_same_column(text_type, count):
    def build_text(cells):
        return pa.array(cells, text_type)

    layouts = [
        build_text(["b", None, "a"] * count),
        encode_runs(build_text(["x", *["b", None, "a"] * count]), 1).slice(1),
        encode_dictionary([0, None, 1] * count, build_text(["b", "a", "unused"]), "uint64"),
        encode_dictionary([2, 1, 0] * count, build_text(["a", None, "b", "a"])),
    ]
    for array in layouts:
        for source, repeats in ((array, 1), (pa.chunked_array([array, array[:0], array]), 2)):
            assert list(expect(table.of(pa.table({"a": source})))["a"]) == ["b", None, "a"] * count * repeats
        assert len(expect(table.of({"a": pa.chunked_array([], array.type)}))) == 0


def test_dictionaries_that_arrow_cannot_unify():
    chunks = [encode_dictionary(range(100), [f"{prefix}{index}" for index in range(100)]) for prefix in "ab"]
    with_nulls = [encode_dictionary([0, 1], [text, None]) for text in "ab"]
    for array in (pa.chunked_array(chunks), pa.chunked_array(with_nulls)):
        assert list(expect(table.of({"a": array}))["a"]) == array.to_pylist()


def test_repeated_dictionary_value_is_one_class():
    labels = encode_dictionary([0, 1, 2] * 500, ["a", "b", "a"])
    assert expect(table.column(labels)).levels == ("a", "b")


@pytest.mark.parametrize("cells", [[1.5, None], [True, None], [dt.date(2024, 1, 1), None], [dt.timedelta(1), None]])
def test_run_end_encoding_equals_the_decoded_array(cells):
    encoded = pa.chunked_array([encode_runs(pa.array(cells), 16_000)] * 2)
    actual, expected = (expect(table.of(pa.table({"a": array}))) for array in (encoded, encoded.to_pylist()))
    assert (actual, actual.spellings) == (expected, expected.spellings)


def test_nanoseconds_are_kept():
    array = pa.array([1, 2], pa.timestamp("ns"))
    for series in (array, pl.Series(array), array.to_pandas(), array.to_numpy()):
        assert list(expect(table.of({"a": series}))["a"]) == [f"1970-01-01T00:00:00.00000000{n}" for n in (1, 2)]


@pytest.mark.parametrize(
    ("series", "expected_message"),
    [
        (pa.array([1], pa.timestamp("s", "Mars/Olympus")), "'Mars/Olympus' is unknown"),
        (pa.array([b"\xff"]).view(pa.string()), "cannot be read"),
        (pa.array([[2**30]], pa.list_(pa.date32())), "cannot be read"),
        (pl.Series(pa.array([[2**30]], pa.list_(pa.date32()))), "cannot be read"),
        (pa.RunEndEncodedArray.from_arrays([2**40], [1.0]), "exceeds the limit"),
    ],
)
def test_unreadable_series_fails(series, expected_message):
    assert_fails(table.of({"a": series}), "x['a']", expected_message)
    assert_fails(table.column(series), expected_message)
