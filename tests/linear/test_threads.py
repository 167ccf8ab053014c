"""Threads, interrupts and memory use during fits."""

import gc
import os
import subprocess
import sys
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pytest
from threadpoolctl import ThreadpoolController

from foldml import expect, linear, logistic
from foldml._runtime import parallel
from tests.support import assert_fails


def generate_independent_data(row_count, column_count):
    generator = np.random.default_rng(0)
    x = generator.normal(size=(row_count, column_count))
    return x, x[:, 0] + generator.normal(size=row_count)


def run_script(script, **environment):
    """Run `script` in a new process that defines `x` and `t`, and return the words of its output."""
    preamble = "import numpy as np\nfrom foldml import linear, logistic\ngenerator = np.random.default_rng(0)\n"
    preamble += "x, t = generator.normal(size=(30_000, 40)), generator.normal(size=30_000)\n"
    process = subprocess.run(
        [sys.executable, "-c", preamble + script], capture_output=True, text=True, env=os.environ | environment
    )
    assert (process.returncode, process.stderr) == (0, "")
    return process.stdout.split()


def test_thread_fits_and_predicts_after_the_main_thread_exits():
    script = """
import threading
from foldml import forest
from foldml._runtime import cpu
cpu.get_cpu_count = lambda: 2
def fit_and_predict():
    models = linear.fit(x, t).unwrap(), logistic.fit(x, t > 0).unwrap(), forest.fit(x[:2000], t[:2000] > 0).unwrap()
    return models, linear.predict(models[0], x).unwrap(), logistic.predict(models[1], x).unwrap()
expected = fit_and_predict()
threading.Thread(target=lambda: (threading.main_thread().join(), print(fit_and_predict() == expected))).start()
"""
    assert run_script(script) == ["True"]


def test_fit_that_imports_scipy_is_identical_to_later_fits():
    script = """
x = generator.normal(size=(900, 700))
x[:, -1] = x[:, 0] + x[:, 1]
print(linear.ridge(x, t[:900], 1e-9).unwrap() == linear.ridge(x, t[:900], 1e-9).unwrap())
"""
    assert run_script(script, OPENBLAS_NUM_THREADS="2") == ["True"]


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no interval timer")
@pytest.mark.parametrize("function", ["linear.lasso_cv", "tree.fit_regression"])
def test_keyboard_interrupt_does_not_affect_later_fits(function):
    script = f"""
import signal
from foldml import tree
fit = lambda: {function}(x[:500], t[:500]).unwrap()
expected = fit()
signal.signal(signal.SIGALRM, signal.default_int_handler)
for delay in generator.uniform(0.0002, 0.005, 200):
    try:
        signal.setitimer(signal.ITIMER_REAL, delay)
        for _ in range(100):
            fit()
    except KeyboardInterrupt:
        pass
print(fit() == expected)
"""
    assert run_script(script) == ["True"]


def test_blas_is_single_threaded_during_concurrent_fits_and_restored_afterward():
    x, t = generate_independent_data(50, 3)
    openblas, thread_counts = ThreadpoolController().select(internal_api="openblas"), set()
    numpy_libraries = [library for library in openblas.lib_controllers if "numpy" in library.filepath]
    if not numpy_libraries or sys.platform == "win32":
        pytest.skip("NumPy has no OpenBLAS whose threads can be set")

    def fit_ridge(_):
        return expect(linear.ridge_cv(x, t, progress=lambda *_: thread_counts.add(numpy_libraries[0].num_threads)))

    with openblas.limit(limits=2), ThreadPoolExecutor(4) as pool:
        assert len(set(pool.map(fit_ridge, range(20)))) == 1
        assert (thread_counts, numpy_libraries[0].num_threads) == ({1}, 2)


def test_fit_frees_its_copy_of_the_rows_without_garbage_collection():
    x, t = generate_independent_data(700, 300)
    expect(linear.lasso(x, t, 50))
    gc.disable()
    tracemalloc.start()
    try:
        expect(linear.lasso(x, t, 50))
        assert tracemalloc.get_traced_memory()[0] < x.nbytes / 10
    finally:
        tracemalloc.stop()
        gc.enable()


@pytest.mark.parametrize("shape", [(1_200, 300), (100, 5_000), (30_000, 40)])
def test_results_are_independent_of_the_cpu_count(shape, monkeypatch):
    x, t = generate_independent_data(*shape)
    x[:, -1] = x[:, 1] + x[:, 2]

    def fit_models(cpu_count):
        monkeypatch.setattr("foldml._runtime.cpu.get_cpu_count", lambda: cpu_count)
        return expect(linear.fit(x, t)), expect(linear.ridge_cv(x, t, [1, 100])), expect(linear.lasso_cv(x, t, [50]))

    serial_results = fit_models(1)
    assert serial_results == fit_models(3)
    centered = x - x.mean(axis=0)
    assert np.abs(centered.T @ (t - t.mean() - centered @ serial_results[0].vector)).max() < 1e-7


THREADED_FITS = {
    "fit": lambda x, t, threads: linear.fit(x, t, linear.LeastSquares(threads=threads)),
    "zero alpha": lambda x, t, threads: linear.fit(x, t, linear.Ridge(alpha=0, threads=threads)),
    "ridge": lambda x, t, threads: linear.ridge(x, t, 1, threads=threads),
    "lasso": lambda x, t, threads: linear.lasso(x, t, 1, threads=threads),
    "ridge_cv": lambda x, t, threads: linear.ridge_cv(x, t, [0, 1], threads=threads),
    "lasso_cv": lambda x, t, threads: linear.lasso_cv(x, t, [1], threads=threads),
    "ridge_path": lambda x, t, threads: linear.ridge_path(x, t, [1], threads=threads),
    "lasso_path": lambda x, t, threads: linear.lasso_path(x, t, [1], threads=threads),
    "standard_errors": lambda x, t, threads: linear.standard_errors(x, t, threads=threads),
    "fit_chunks": lambda x, t, threads: linear.fit_chunks([(x, t)] * 2, linear.Ridge(threads=threads)),
    "logistic": lambda x, t, threads: logistic.fit(x, t > 0, logistic.Settings(threads=threads)),
    "descent": lambda x, t, threads: logistic.fit(x, t > 0, logistic.GradientDescent(epochs=2, threads=threads)),
}


@pytest.mark.parametrize("name", THREADED_FITS)
def test_threads_limits_the_workers_and_changes_no_result(name, monkeypatch):
    x = np.random.default_rng(0).normal(size=(120_000, 40))
    fit, pool_sizes = partial(THREADED_FITS[name], x, x[:, 0] + np.sin(1e3 * x[:, 1])), []
    monkeypatch.setattr(
        parallel, "ThreadPoolExecutor", lambda size: pool_sizes.append(size) or ThreadPoolExecutor(size)
    )
    single_threaded = expect(fit(1))
    assert pool_sizes == []
    assert expect(fit(4)) == single_threaded and set(pool_sizes) == {3}
    assert_fails(fit(0), "threads is 0")
