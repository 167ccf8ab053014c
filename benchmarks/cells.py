"""The benchmark matrix. A cell is one feature on one dataset through one interface."""

import gc
import importlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
from returns.result import Result

import foldml
from benchmarks.data import DataSource, convert_features
from benchmarks.timing import Contender, Measurement, TimedFunction, measure_contender
from foldml import expect, table

SUITES = (
    "trees",
    "forests",
    "logistic",
    "linear",
    "ridge_alphas",
    "lasso",
    "prepare",
    "metrics",
    "selection",
    "files",
    "store",
    "startup",
    "cli",
)
LOWER_BOUND_TARGET = 1 / 1.5
"""The target of a cell whose peer does only a part of the work that foldml cannot avoid."""

type QualityFormatter = Callable[[Mapping[str, float]], str]


@dataclass(frozen=True, slots=True)
class Comparison:
    """The contenders of a cell. Each does the same work from the same input, conversion included."""

    foldml: TimedFunction
    peers: Mapping[str, Contender | TimedFunction]
    """In order of expected speed, because a peer that is far slower than an earlier one is not repeated."""
    score: Callable[[object], float] | None = None
    """Computes the quality of foldml's unwrapped output."""
    format_quality: QualityFormatter | None = None
    """Builds the quality remark from the contenders' scores by name, with foldml's under "foldml"."""
    references: Mapping[str, Contender | TimedFunction] = frozendict()
    """Parts of the work that are timed for the remark, and do not count as peers."""


@dataclass(frozen=True, slots=True)
class Cell:
    feature: str
    data: str
    build_comparison: Callable[[], Comparison]
    """Loads the data and does foldml's untimed preparation, so that listing the cells costs nothing."""
    interface: str = "NumPy"
    target: float = 2.0
    """The ratio to aim for: the fastest peer's time divided by foldml's."""

    @property
    def name(self) -> str:
        return f"{self.feature} / {self.data} / {self.interface}"


@cache
def load_suite(suite: str, source: DataSource) -> tuple[Cell, ...]:
    return tuple(importlib.import_module(f"benchmarks.suites.{suite}").list_cells(source))


def measure_foldml(comparison: Comparison, budget: float) -> Measurement:
    """Time foldml, and raise `FoldmlError` if it returned a `Failure`."""

    def score_output(output: object) -> float | None:
        value = expect(output) if isinstance(output, Result) else output
        return comparison.score(value) if comparison.score else None

    return measure_contender(Contender(lambda: comparison.foldml, score_output, compiles=True), budget)


def measure_foldml_by_name(suite: str, source: DataSource, cell_name: str, budget: float) -> Measurement:
    """Time foldml on a cell. The baseline worker calls this, and builds the same inputs from the same seeds."""
    [cell] = (cell for cell in load_suite(suite, source) if cell.name == cell_name)
    return measure_foldml(cell.build_comparison(), budget)


def preload_suites(suites: tuple[str, ...], source: DataSource) -> Path:
    """Import `suites`, and return the directory of the foldml package that they use."""
    for suite in suites:
        load_suite(suite, source)
    gc.freeze()  # otherwise the collection before each measurement traverses every imported module
    return Path(foldml.__file__).parent


def convert_for_foldml(x: np.ndarray | pd.DataFrame, interface: str) -> object:
    return expect(table.of(x)) if interface == "Table" else convert_features(x, interface)


def format_scores(label: str, format_spec: str, scores: Mapping[str, float]) -> str:
    return f"{label}: " + ", ".join(f"{name} {score:{format_spec}}" for name, score in scores.items())
