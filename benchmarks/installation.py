"""Installation into a new environment, the first use after it, and compilation from an empty cache."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path

from benchmarks.records import Row, format_duration
from benchmarks.system import run_python
from benchmarks.timing import time_call
from benchmarks.worker import ROOT

_FOLDML_SCRIPT = """
from foldml import datasets, expect, forest, linear, logistic, tree
(x, t), (mixed_x, mixed_t) = datasets.iris(), datasets.penguins()
matrix = x.to_numpy()
jobs = (tree.classifier(), x, t), (forest.classifier(), mixed_x, mixed_t), (logistic.classifier(), x, t)
for classifier, features, labels in jobs:
    fitted = expect(classifier(features, labels))
    expect(fitted(features)), expect(fitted.probabilities(features))
for regressor in forest.regressor(), *map(linear.regressor, (linear.LeastSquares(), linear.Ridge(), linear.Lasso())):
    expect(expect(regressor(matrix[:, 1:], matrix[:, 0]))(matrix[:, 1:]))
"""
_PEER_SCRIPT = """
from sklearn import datasets, ensemble, linear_model as linear, tree
x, t = datasets.load_iris(return_X_y=True)
logistic = linear.LogisticRegression(max_iter=1000)
for classifier in tree.DecisionTreeClassifier(), ensemble.RandomForestClassifier(), logistic:
    classifier.fit(x, t).predict(x), classifier.predict_proba(x)
for regressor in ensemble.RandomForestRegressor(), linear.LinearRegression(), linear.Ridge(), linear.Lasso():
    regressor.fit(x[:, 1:], x[:, 0]).predict(x[:, 1:])
"""
_REQUIREMENTS = frozendict({"foldml": str(ROOT), "scikit-learn": "scikit-learn"})
_SCRIPTS = frozendict({"foldml": _FOLDML_SCRIPT, "scikit-learn": _PEER_SCRIPT})
_CLEARED_VARIABLES = ("PYTHONPATH", "NUMBA_CACHE_DIR", "XDG_CACHE_HOME")


def list_installation_tasks(directory: Path) -> Iterator[tuple[str, Callable[[], Row]]]:
    def measure_both(measure: Callable[[Path, str], float]) -> Row:
        return {library: format_duration(measure(directory, library)) for library in _REQUIREMENTS}

    def measure_foldml(measure: Callable[[], str]) -> Row:
        return {"foldml": measure(), "scikit-learn": ""}

    yield "pip install into a new environment", partial(measure_both, _install_library)
    yield "every family, first process after the install", partial(measure_both, _measure_first_use)
    yield "wheel size", partial(measure_foldml, partial(_measure_wheel_size, directory))
    yield (
        "every family, empty kernel cache",
        partial(measure_foldml, partial(_measure_compilation, "-c", _FOLDML_SCRIPT)),
    )
    yield (
        "foldml compile, empty kernel cache",
        partial(measure_foldml, partial(_measure_compilation, "-m", "foldml", "compile")),
    )


def _run_isolated(command: list[object], **variables: str) -> float:
    environment = {name: value for name, value in os.environ.items() if name not in _CLEARED_VARIABLES} | variables
    return time_call(partial(subprocess.run, command, env=environment, check=True, capture_output=True))[0]


@cache
def _install_library(directory: Path, library: str) -> float:
    """Return the time to build foldml's wheel, or to download the peer's, and to install it with its dependencies."""
    python, wheels = directory / library / "bin" / "python", directory / library / "wheels"
    _run_isolated([sys.executable, "-m", "venv", directory / library])
    seconds = _run_isolated([python, "-m", "pip", "wheel", "--no-deps", "-w", wheels, _REQUIREMENTS[library]])
    return seconds + _run_isolated([python, "-m", "pip", "install", *wheels.glob("*.whl")])


def _measure_first_use(directory: Path, library: str) -> float:
    _install_library(directory, library)
    with tempfile.TemporaryDirectory() as home:
        return _run_isolated([directory / library / "bin" / "python", "-c", _SCRIPTS[library]], HOME=home)


def _measure_wheel_size(directory: Path) -> str:
    _install_library(directory, "foldml")
    [wheel] = (directory / "foldml" / "wheels").glob("*.whl")
    return f"{wheel.stat().st_size / 1e6:.1f} MB"


def _measure_compilation(*arguments: str) -> str:
    with tempfile.TemporaryDirectory() as empty_cache:
        seconds, _ = time_call(partial(run_python, *arguments, environment={"NUMBA_CACHE_DIR": empty_cache}))
    return format_duration(seconds)
