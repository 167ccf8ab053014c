"""Executors, threads, forked processes and SIGINT."""

import multiprocessing
import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import BrokenExecutor, Executor, ProcessPoolExecutor, ThreadPoolExecutor

import numpy as np
import pytest

from foldml import datasets, expect, forest, linear, logistic, tree
from foldml.forest import PerSplit, PerTree, Settings
from foldml.forest._batches import BatchGrower
from tests.cluster import local_client
from tests.support import assert_fails

X = np.random.default_rng(0).normal(size=(3_000, 6))
T = X[:, 0] + X[:, 1] * X[:, 2]


def test_dask_forest_equals_the_local_one_after_a_worker_is_killed():
    x, t = datasets.penguins()
    local_models = [expect(forest.fit(x, t, Settings(features=features))) for features in (PerSplit(), PerTree(3))]
    large_forest = expect(forest.fit_regression(X, T))
    with local_client() as client:
        for model in local_models:
            assert expect(forest.fit(x, t, model.settings, executor=client.get_executor())) == model

        worker_pid, killed_at = min(client.run(os.getpid).values()), []

        def kill_worker(done, _):
            if not killed_at:
                os.kill(worker_pid, signal.SIGKILL)
                killed_at.append(done)

        remote = forest.fit_regression(X, T, executor=client.get_executor(), batches=25, progress=kill_worker)
        assert killed_at == [4] and expect(remote) == large_forest


@pytest.mark.filterwarnings("error")
def test_dask_receives_large_data_once_and_outside_the_task_graph(monkeypatch):
    x = np.random.default_rng(0).normal(size=(70_000, 20))  # Dask warns about a graph of 10 MB
    t, settings = x[:, 0] > x[:, 1], Settings(n_trees=4, max_depth=2)
    with local_client() as client:
        scattered, scatter = [], client.scatter
        monkeypatch.setattr(
            client, "scatter", lambda data, **options: scattered.extend(data) or scatter(data, **options)
        )
        remote = expect(forest.fit(x, t, settings, executor=client.get_executor(), batches=4))
    assert list(map(type, scattered)) == [BatchGrower]
    assert remote == expect(forest.fit(x, t, settings))


def test_executor_receives_one_task_per_batch():
    class CountingExecutor(ThreadPoolExecutor):
        task_count = 0

        def submit(self, *task):
            self.task_count += 1
            return super().submit(*task)

    with CountingExecutor(2) as executor:
        assert forest.fit(X, T > 0, executor=executor, batches=3) == forest.fit(X, T > 0)
    assert executor.task_count == 3


@pytest.mark.parametrize("threads", [1, 2])
def test_threads_setting_includes_the_calling_thread(monkeypatch, threads):
    started, start_thread = [], threading.Thread.start
    monkeypatch.setattr(threading.Thread, "start", lambda thread: started.append(thread) or start_thread(thread))
    model = expect(forest.fit(X, T > 0, Settings(threads=threads)))
    assert len(started) == threads - 1
    expect(forest.predict(model, X))
    assert len(started) == 2 * (threads - 1)


@pytest.mark.parametrize("threads", [1, 2])
def test_progress_is_reported_on_the_calling_thread_before_later_batches_are_grown(monkeypatch, threads):
    caller, grow_batch = threading.current_thread(), BatchGrower.grow_batch
    grown_sizes, reports = [], []

    def record_batch(grower, keys):
        grown_sizes.append(len(keys))
        return grow_batch(grower, keys)

    def interrupt_fit(done, total):
        reports.append((threading.current_thread(), done, total))
        raise KeyboardInterrupt

    monkeypatch.setattr(BatchGrower, "grow_batch", record_batch)
    with pytest.raises(KeyboardInterrupt):
        forest.fit(X, T > 0, Settings(n_trees=100_000, threads=threads), progress=interrupt_fit)
    [(thread, done, total)] = reports
    assert thread is caller and done in grown_sizes and total == 100_000
    assert sum(grown_sizes) < 5_000


def test_broken_executor_returns_failure():
    class FailingExecutor(Executor):
        def submit(self, *_):
            raise BrokenExecutor("a worker died")

    assert_fails(forest.fit(X, T > 0, executor=FailingExecutor()), "executor failed", "a worker died")


def fit_and_predict_all_families(_):
    models = [
        (tree.classifier(), T > 0),
        (forest.classifier(Settings(n_trees=20)), T > 0),
        (logistic.classifier(), T > 0),
        (linear.regressor(), T),
    ]
    return [expect(expect(fit(X, t))(X)) for fit, t in models]


@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.parametrize("workers", ["threads", "forks"])
def test_several_workers_can_fit_and_predict_at_once(workers):
    expected = fit_and_predict_all_families(0)
    pool = (
        ThreadPoolExecutor(4) if workers == "threads" else ProcessPoolExecutor(2, multiprocessing.get_context("fork"))
    )
    with pool:
        assert list(pool.map(fit_and_predict_all_families, range(4), timeout=300)) == [expected] * 4


LONG_FIT_SCRIPT = """
import signal
import numpy as np
from foldml import forest
signal.signal(signal.SIGINT, signal.default_int_handler)  # a test run in the background inherits it ignored
x = np.random.default_rng(0).normal(size=(50_000, 10))
forest.fit(x, x[:, 0] > x[::-1, 1], forest.Settings(n_trees=100_000), progress=lambda *_: print(flush=True))
"""


def test_sigint_interrupts_a_long_fit():
    with subprocess.Popen(
        [sys.executable, "-c", LONG_FIT_SCRIPT], stdout=subprocess.PIPE, stderr=subprocess.PIPE
    ) as process:
        try:
            process.stdout.readline()
            process.send_signal(signal.SIGINT)
            assert b"KeyboardInterrupt" in process.communicate(timeout=60)[1]
        finally:
            process.kill()
