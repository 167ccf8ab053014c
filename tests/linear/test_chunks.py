"""Mergeable statistics, and fits over chunks of rows."""

import dataclasses
import pickle
from concurrent.futures import BrokenExecutor, Executor, ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from returns.result import Failure, Success

from foldml import expect, files, linear, table
from foldml._base.messages import Parameter, build_message
from tests.linear.oracle import ALL_SETTINGS, generate_data, generate_problems, get_parameters
from tests.support import assert_fails


def split_data(x, t, chunk_count):
    return list(zip(np.array_split(x, chunk_count), np.array_split(t, chunk_count), strict=True))


@pytest.mark.parametrize("settings", ALL_SETTINGS, ids=repr)
@given(problem=generate_problems(("none", "mixed units", "constants", "duplicates", "one-hot")), data=st.data())
def test_merge_order_does_not_change_the_fit(settings, problem, data):
    x, t = problem
    weights = np.resize([1.0, 0.0, 2.5], len(t))

    def merge_random_groups(rows):
        if len(rows) <= data.draw(st.integers(1, 20)):
            return expect(linear.statistics(x[rows], t[rows], weights=weights[rows]))
        middle = data.draw(st.integers(1, len(rows) - 1))
        return expect(linear.merge(merge_random_groups(rows[middle:]), merge_random_groups(rows[:middle])))

    merged = expect(linear.solve(merge_random_groups(np.arange(len(t))), settings))
    expected = expect(linear.fit(x, t, settings, weights=weights))
    assert (get_parameters(merged), merged.rank) == (pytest.approx(get_parameters(expected), 1e-6, 1e-8), expected.rank)


def test_merging_is_accurate_with_a_large_offset():
    x, t = (np.round(64 * array) for array in generate_data(300, 3))
    assert expect(linear.fit_chunks(split_data(x + 2.0**50, t, 17))).vector == pytest.approx(
        expect(linear.fit(x, t)).vector, 1e-11
    )


def test_statistics_have_constant_size_and_pickle():
    x, t = generate_data(3_000, 3)
    total = expect(linear.statistics(x, t))
    for chunk in split_data(x, t, 20):
        total = expect(linear.merge(total, expect(linear.statistics(*chunk))))
    assert (total.weight, total.root.shape) == (6_000, (4, 4))
    assert pickle.loads(pickle.dumps(total)) == total


def test_chunks_match_columns_by_name_and_use_target_weights():
    (a, b), t = generate_data(10, 2)[0].T, np.arange(10.0)
    first, second = (
        ({"a": a[:5], "b": b[:5]}, t[:5]),
        ({"b": b[5:], "a": a[5:]}, expect(table.weighted(t[5:], [3] * 5))),
    )
    expected = expect(linear.fit({"a": a, "b": b}, t, weights=[1] * 5 + [3] * 5))
    assert expect(linear.fit_chunks([first, Success(second)])).by_column == pytest.approx(expected.by_column)


def test_executor_does_not_change_the_model():
    chunks, progress_calls = split_data(*generate_data(500, 4), 7), []
    with ThreadPoolExecutor(2) as executor:
        model = linear.fit_chunks(
            chunks, linear.Ridge(), executor=executor, progress=lambda *step: progress_calls.append(step)
        )
    assert expect(model) == expect(linear.fit_chunks(chunks, linear.Ridge()))
    assert progress_calls == [(done, 7) for done in range(1, 8)]


def test_dask_executor_does_not_change_the_model():
    distributed = pytest.importorskip("distributed")
    chunks = split_data(*generate_data(500, 4), 5) * 2
    with (
        distributed.LocalCluster(n_workers=1, processes=True, host="127.0.0.1", dashboard_address=None) as cluster,
        distributed.Client(cluster) as client,
    ):
        assert expect(linear.fit_chunks(chunks, executor=client.get_executor())) == expect(linear.fit_chunks(chunks))


def test_iterator_may_reuse_its_buffers():
    chunks, x, t = split_data(*generate_data(2_000, 4), 20), np.empty((100, 4)), np.empty(100)

    def refill_buffers():
        for x[:], t[:] in chunks:
            yield x, t

    with ThreadPoolExecutor(1) as executor:
        assert expect(linear.fit_chunks(refill_buffers(), executor=executor)) == expect(linear.fit_chunks(chunks))


def test_csv_chunks_fit_like_the_whole_table(tmp_path):
    x, t = generate_data(50, 2)
    np.savetxt(path := tmp_path / "rows.csv", np.column_stack([x, t]), delimiter=",", header="a,b,t", comments="")
    model = expect(linear.fit_chunks(files.read_csv_chunks(path, "t", rows=8)))
    assert get_parameters(model) == pytest.approx(get_parameters(expect(linear.fit(x, t))))


def test_failure_names_the_chunk_and_stops_iteration():
    valid_chunk = ({"a": [1, 2]}, [1, 2])
    chunks = iter([valid_chunk, ({"a": [1, None]}, [1, 2]), valid_chunk])
    assert_fails(linear.fit_chunks(chunks), "Chunk 2", "'a'", "prepare.impute")
    assert list(chunks) == [valid_chunk]
    assert_fails(linear.fit_chunks([valid_chunk, ({"b": [1]}, [1])]), "Chunk 2", "'a', 'b'")
    assert_fails(linear.fit_chunks([valid_chunk, Failure("No such file.")]), "Chunk 2", "No such file.")
    assert_fails(linear.fit_chunks([3]), "Chunk 1", "pair")
    assert_fails(linear.fit_chunks([]), "empty")
    assert_fails(linear.fit_chunks(3), "chunks is 3", "iterable")
    assert_fails(linear.fit_chunks([valid_chunk], executor=2), "executor is 2")
    assert_fails(linear.fit_chunks([valid_chunk], ahead=0), "ahead is 0")
    assert_fails(linear.solve(None), "statistics is None", "linear.Statistics")
    assert_fails(linear.solve(linear.statistics(*valid_chunk)), "statistics is a Result")


def test_chunk_failure_keeps_its_message_segments():
    result = linear.fit_chunks([Failure(build_message(t"Pass {Parameter('skip')}."))])
    assert result.failure() == "Chunk 1 failed. Pass skip."
    assert Parameter("skip") in result.failure().segments


def test_broken_or_shut_down_executor_fails():
    class FailingExecutor(Executor):
        def submit(self, *_):
            raise BrokenExecutor("a worker died")

    with ThreadPoolExecutor(1) as stopped:
        pass
    assert_fails(linear.fit_chunks(split_data(*generate_data(9, 2), 2), executor=stopped), "shutdown")
    assert_fails(linear.fit_chunks(split_data(*generate_data(9, 2), 2), executor=FailingExecutor()), "a worker died")


@pytest.mark.parametrize(
    ("field", "value"),
    [
        ("columns", ("a", "b", "c")),
        ("columns", ("a", "a")),
        ("columns", None),
        ("weight", -1.0),
        ("weight", np.nan),
        ("origin", np.zeros(1)),
        ("offsets", np.full(3, np.nan)),
        ("root", np.zeros((2, 3))),
        ("root", np.zeros((3, 0))),
        ("root", np.zeros(3)),
        ("root", np.ones((3, 3), np.int32)),
    ],
)
def test_invalid_statistics_fail(field, value):
    valid = expect(linear.statistics({"a": [1, 2, 4, 8], "b": [1, 0, 0, 1]}, [1, 2, 3, 5]))
    invalid = dataclasses.replace(valid, **{field: value})
    for result in linear.solve(invalid, linear.Lasso()), linear.merge(valid, invalid), linear.merge(invalid, valid):
        assert_fails(result, "expected")
