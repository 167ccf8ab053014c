"""Measurements that are not ratios: scaling and peak memory, installation and compilation, and accuracy over seeds."""

import re
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from statistics import fmean

import numpy as np
from sklearn.ensemble import RandomForestClassifier

from benchmarks.data import DataSource
from benchmarks.estimators import score_held_out, score_predictions
from benchmarks.installation import list_installation_tasks
from benchmarks.records import Row, format_number, merge_row
from benchmarks.runner import Job
from benchmarks.suites.forests import THREAD_COUNT, build_forest_peers
from benchmarks.timing import measure_contender, time_call
from benchmarks.worker import Worker
from foldml import expect, forest, linear, logistic, tree

STUDIES = ("scaling", "installation", "accuracy")

_FIT_FUNCTIONS: frozendict[str, Callable[[np.ndarray, np.ndarray], object]] = frozendict(
    {
        "tree": lambda x, t: expect(tree.fit(x, t)),
        "forest": lambda x, t: expect(forest.fit(x, t, forest.Settings(threads=THREAD_COUNT))),
        "logistic": lambda x, t: expect(logistic.fit(x, t)),
        "ridge": lambda x, t: expect(linear.ridge(x, t, 1.0)),
        "scikit-learn forest": lambda x, t: RandomForestClassifier(n_jobs=THREAD_COUNT).fit(x, t),
    }
)
_WARM_UP_ROW_COUNT = 2_000


def list_study_jobs(study: str, source: DataSource, results_directory: Path, peer_worker: Worker) -> Iterator[Job]:
    def build_job(measure: Callable[[], Row], **key: str) -> Job:
        def record_measurement() -> str:
            measurements = measure()
            merge_row(results_directory, study, key | measurements)
            return ", ".join(f"{column} {value}" for column, value in measurements.items())

        return Job(" / ".join([study, *key.values()]), record_measurement)

    match study:
        case "scaling":
            for name in "100k x 20", "1M x 20":
                for model in _FIT_FUNCTIONS:
                    if (model, name) != ("scikit-learn forest", "1M x 20"):  # takes several minutes
                        yield build_job(partial(_measure_scaling, source, model, name), model=model, data=name)
        case "installation":
            for task, measure in list_installation_tasks(source.scratch_directory / "installation"):
                yield build_job(measure, task=task)
        case "accuracy":
            for name in "iris", "khan_srbct", "letter", "mnist_5k", "covertype_93k", "100k x 20":
                for library in "foldml", "scikit-learn", "intelex":
                    measure = partial(_measure_accuracy, source, peer_worker, name, library)
                    yield build_job(measure, data=name, library=library)


def _measure_scaling(source: DataSource, model: str, name: str) -> Row:
    dataset, path = source.load_dataset(name), source.scratch_directory / f"{name}.npz"
    if not path.exists():
        np.savez(path, x=dataset.x, t=dataset.t)
    with Worker() as worker:  # a new process has no freed memory that the fit could reuse
        seconds, peak_bytes = worker.call(_measure_fit, model, path)
    return {"seconds": format_number(seconds), "peak_bytes": str(peak_bytes), "input_bytes": str(dataset.x.nbytes)}


def _measure_fit(model: str, path: Path) -> tuple[float, int]:
    """Return the duration of one fit, and the increase in resident set size at its peak. Requires Linux."""
    with np.load(path) as arrays:
        x, t = arrays["x"], arrays["t"]
    fit = _FIT_FUNCTIONS[model]
    fit(x[:_WARM_UP_ROW_COUNT], t[:_WARM_UP_ROW_COUNT])  # loads the kernels
    Path("/proc/self/clear_refs").write_text("5")  # resets VmHWM, the peak resident set size
    initial_bytes = _read_memory_status("VmRSS")
    seconds, _ = time_call(partial(fit, x, t))
    peak_bytes = _read_memory_status("VmHWM") - initial_bytes
    # A large input can need a kernel that the warm-up did not load, which would dominate the time of a short fit.
    return (min(seconds, time_call(partial(fit, x, t))[0]) if seconds < 10 else seconds), peak_bytes


def _read_memory_status(field: str) -> int:
    return 1024 * int(re.search(rf"{field}:\s+(\d+)", Path("/proc/self/status").read_text())[1])


def _measure_accuracy(source: DataSource, peer_worker: Worker, name: str, library: str) -> Row:
    train, test = source.load_dataset(name).encode_labels().split_rows()

    def compute_accuracy(seed: int) -> float:
        if library == "foldml":
            model = expect(forest.fit(train.x, train.t, forest.Settings(seed=seed)))
            return score_predictions(test, False, expect(forest.predict(model, test.x)))
        peer = build_forest_peers(is_regression=False, seed=seed)[library]
        contender = peer.build_fit_contender(train, score=partial(score_held_out, test, False))
        measure = partial(peer_worker.call, measure_contender) if peer.external else measure_contender
        return measure(contender, 0).score

    seed_count = 20 if len(train.t) < 1_000 else 3
    return {"seed_count": str(seed_count), "accuracy": f"{fmean(map(compute_accuracy, range(seed_count))):.4f}"}
