import threading

import pytest

from foldml._runtime.parallel import ThreadPool, map_parallel


def get_thread_ids(item_count, thread_count):
    """Block each item until `item_count` threads run one, which proves that they run concurrently."""
    barrier = threading.Barrier(item_count, timeout=30)

    def wait_for_other_threads(_):
        barrier.wait()
        return threading.get_ident()

    return set(map_parallel(wait_for_other_threads, range(item_count), thread_count))


def test_calling_thread_counts_as_one_of_the_threads():
    thread_ids = get_thread_ids(3, thread_count=3)
    assert len(thread_ids) == 3 and threading.get_ident() in thread_ids


def test_enclosing_pool_reuses_its_threads():
    with ThreadPool(2):
        assert get_thread_ids(2, None) == get_thread_ids(2, None)


def test_pool_of_one_thread_starts_no_worker():
    with ThreadPool(1):
        assert set(map_parallel(lambda _: threading.get_ident(), range(50))) == {threading.get_ident()}


def test_nested_calls_keep_their_order():
    with ThreadPool(3):
        sums = list(map_parallel(lambda n: sum(map_parallel(abs, range(-n, 0))), range(40)))
    assert sums == [n * (n + 1) // 2 for n in range(40)]


def test_error_is_raised_after_the_results_before_it():
    results = map_parallel(lambda n: 6 // n, [3, 2, 0, 1], thread_count=2)
    assert [next(results), next(results)] == [2, 3]
    with pytest.raises(ZeroDivisionError):
        next(results)
