import os
import pickle
import warnings
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from multiprocessing import get_context

import numpy as np
import pytest
from returns.result import Failure, Success

from foldml import datasets, expect, holdout, metrics, prepare, selection, table, tree
from foldml._base.messages import Parameter
from foldml._runtime.executors import map_on_executor
from tests.cluster import client, local_client  # noqa: F401
from tests.support import assert_fails

X, T = datasets.penguins()
DEPTHS = [1, 2, 4]


def build_classifier(depth):
    return prepare.pipeline([prepare.impute(), prepare.one_hot()], tree.classifier(tree.Settings(max_depth=depth)))


def run_all_functions(**options):
    return [
        expect(
            selection.search(build_classifier, DEPTHS, X, T, metrics.macro_f1, folds=holdout.Stratified(), **options)
        ),
        expect(selection.cross_validate(build_classifier(2), X, T, [metrics.accuracy, metrics.log_loss], **options)),
        expect(selection.out_of_fold_probabilities(build_classifier(2), X, T, **options)),
    ]


class RecordingExecutor(ThreadPoolExecutor):
    def __init__(self, max_workers):
        super().__init__(max_workers)
        self.task_sizes = []

    def submit(self, *task):
        self.task_sizes.append(len(pickle.dumps(task)))
        return super().submit(*task)


@pytest.mark.parametrize("batches", [1, 4, 100])
def test_thread_pool_matches_local_execution(batches):
    with ThreadPoolExecutor(2) as executor:
        assert run_all_functions(executor=executor, batches=batches) == run_all_functions()


def test_data_is_sent_once_per_batch():
    with RecordingExecutor(2) as executor:
        expect(selection.search(build_classifier, DEPTHS, X, T, executor=executor, batches=2))
    assert len(executor.task_sizes) == 2
    assert max(executor.task_sizes) < 1.3 * len(pickle.dumps((X, T)))


def test_dask_matches_local_execution(client):  # noqa: F811
    assert run_all_functions(executor=client.get_executor()) == run_all_functions()


def test_dask_runs_a_lambda_in_worker_processes_and_returns_failures(client):  # noqa: F811
    executor, t = client.get_executor(), expect(table.column(range(len(X))))
    pid_classifier = lambda x, t: Success(lambda new: Success([os.getpid()] * len(new)))  # noqa: E731
    assert os.getpid() not in expect(selection.out_of_fold(pid_classifier, X, t, executor=executor)).predicted
    result = selection.cross_validate(build_classifier(-1), X, T, executor=executor)
    assert_fails(result, "Fold 1 of 5", "max_depth")
    assert Parameter("max_depth") in result.failure().segments


class LargeFunction:
    """Counts how often the submitting process pickles it."""

    pickle_count = 0

    def __init__(self, values):
        self.values = values

    def __call__(self, item):
        return self.values.sum() + np.sum(item)

    def __reduce__(self):
        LargeFunction.pickle_count += 1
        return LargeFunction, (self.values,)


LARGE_X = np.random.default_rng(0).random((40_000, 40))  # 12.8 MB, above Dask's warning threshold of 10 MB
LARGE_T = LARGE_X[:, 0] > 0.5


def fit_first_column(x, t):
    return Success(lambda new: Success(new.values[:, 0] > x.values[:, 0].mean()))


def test_dask_receives_large_data_once_without_a_warning(client):  # noqa: F811
    executor, function = client.get_executor(), LargeFunction(np.ones(LARGE_X.shape))
    with warnings.catch_warnings(action="error", category=UserWarning):
        results = list(map_on_executor(function, [*range(12), function.values], executor))
        scores = selection.cross_validate(fit_first_column, LARGE_X, LARGE_T, executor=executor, batches=5)
    assert results == [LARGE_X.size + item for item in [*range(12), LARGE_X.size]]
    assert LargeFunction.pickle_count == 2  # to measure it, and to send it
    assert expect(scores) == expect(selection.cross_validate(fit_first_column, LARGE_X, LARGE_T))


@pytest.mark.parametrize("worker_count", [1, 2])
def test_losing_a_worker_with_scattered_data(tmp_path, worker_count):
    def exit_once(x, t):
        try:
            (tmp_path / "exited").touch(exist_ok=False)
        except FileExistsError:
            return fit_first_column(x, t)
        os._exit(1)

    with local_client(worker_count) as cluster_client:
        result = selection.cross_validate(
            exit_once, LARGE_X, LARGE_T, executor=cluster_client.get_executor(), batches=2
        )
    assert (tmp_path / "exited").exists()
    # The other worker's replica survives, unless Dask has already released it.
    if worker_count == 1 or isinstance(result, Failure):
        assert_fails(result, "The executor failed")
    else:
        assert result == selection.cross_validate(fit_first_column, LARGE_X, LARGE_T)


def test_executor_errors_become_failures():
    with ProcessPoolExecutor(1, get_context("spawn")) as executor:
        assert_fails(selection.cross_validate(lambda x, t: None, X, T, executor=executor), "executor failed", "lambda")
    assert_fails(selection.cross_validate(build_classifier(1), X, T, executor=executor), "executor failed", "shutdown")
