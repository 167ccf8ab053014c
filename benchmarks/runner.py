"""Running cells and studies, and recording each result as soon as it exists."""

import datetime
import math
import traceback
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from statistics import geometric_mean

from benchmarks.cells import Cell, Comparison, measure_foldml, measure_foldml_by_name
from benchmarks.data import DataSource, NoDataDirectoryError
from benchmarks.page import format_ratio, render_table
from benchmarks.records import Row, format_duration, format_number, get_row_name, group_rows, merge_row
from benchmarks.timing import Contender, Measurement, TimedFunction, measure_contender
from benchmarks.worker import Worker

_REMEASURE_RATIO = 0.9
"""A cell whose baseline ratio is below this is timed once more on both sides, to separate noise from a regression."""
_WORST_CELL_COUNT = 20


@dataclass(frozen=True, slots=True)
class Job:
    """The unit of failure: one cell, or one measurement of a study."""

    name: str
    run: Callable[[], object]


@dataclass(frozen=True, slots=True)
class Baseline:
    """foldml from another checkout."""

    worker: Worker
    source: DataSource


@dataclass(frozen=True, slots=True)
class Runner:
    results_directory: Path
    cell_names: Sequence[str]
    """Every cell of every suite, in order. Recorded rows of other cells are obsolete, and are deleted."""
    budget: float
    peer_worker: Worker | None
    """The Python 3.14 worker, or `None` to time no peers."""
    baseline: Baseline | None = None
    cell_rows: list[Row] = field(default_factory=list)
    baseline_rows: list[Row] = field(default_factory=list)
    _initialized_peers: set[tuple[str, str]] = field(default_factory=set)

    def run_cell(self, suite: str, cell: Cell) -> str:
        """Time and record `cell`, and return a summary. Without peers there is no ratio, so the matrix is unchanged."""
        comparison = cell.build_comparison()
        measurement = measure_foldml(comparison, self.budget)
        key = {"suite": suite, "feature": cell.feature, "data": cell.data, "interface": cell.interface}
        summary = [f"foldml {format_duration(measurement.seconds)}"]
        if self.baseline:
            row = key | self._compare_with_baseline(suite, cell, comparison, measurement.seconds)
            merge_row(self.results_directory, "baseline", row, self.cell_names)
            self.baseline_rows.append(row)
            summary.append(f"baseline ratio {format_ratio(float(row['ratio']))}")
        if self.peer_worker:
            row = key | self._compare_with_peers(cell, comparison, measurement)
            merge_row(self.results_directory, "cells", row, self.cell_names)
            self.cell_rows.append(row)
            summary += [row["peers"], f"ratio {format_ratio(float(row['ratio']))}", row["quality"]]
        return "; ".join(filter(None, summary))

    def _compare_with_baseline(self, suite: str, cell: Cell, comparison: Comparison, seconds: float) -> Row:
        def measure_baseline() -> float:
            arguments = suite, self.baseline.source, cell.name, self.budget
            return self.baseline.worker.call(measure_foldml_by_name, *arguments).seconds

        baseline_seconds = measure_baseline()
        if self.budget and baseline_seconds / seconds < _REMEASURE_RATIO:
            seconds = min(seconds, measure_foldml(comparison, self.budget).seconds)
            baseline_seconds = min(baseline_seconds, measure_baseline())
        return {
            "foldml_seconds": format_number(seconds),
            "baseline_seconds": format_number(baseline_seconds),
            "ratio": format_number(baseline_seconds / seconds),
        }

    def _compare_with_peers(self, cell: Cell, comparison: Comparison, measurement: Measurement) -> Row:
        peers: dict[str, Measurement] = {}
        for name, peer in comparison.peers.items():
            # A peer's first run of a feature may include one-time initialization, so it is no evidence of slowness.
            competitors = peers.values() if (cell.feature, name) in self._initialized_peers else ()
            peers[name] = self._measure_peer(peer, min((other.seconds for other in competitors), default=math.inf))
            self._initialized_peers.add((cell.feature, name))
        references = {name: self._measure_peer(reference) for name, reference in comparison.references.items()}
        contenders = {"foldml": measurement} | peers
        scores = {name: contender.score for name, contender in contenders.items() if contender.score is not None}
        remarks = comparison.format_quality(scores) if comparison.format_quality else "", _format_times(references)
        fastest_peer = min(peers, key=lambda name: peers[name].seconds)
        return {
            "target": f"{cell.target:.3g}",
            "ratio": format_number(peers[fastest_peer].seconds / measurement.seconds),
            "foldml_seconds": format_number(measurement.seconds),
            "fastest_peer": fastest_peer,
            "peer_seconds": format_number(peers[fastest_peer].seconds),
            "peers": _format_times(peers),
            "quality": "; ".join(filter(None, remarks)),
            "date": datetime.date.today().isoformat(),
        }

    def _measure_peer(self, peer: Contender | TimedFunction, fastest_peer_seconds: float = math.inf) -> Measurement:
        contender = peer if isinstance(peer, Contender) else Contender(lambda: peer)
        arguments = contender, self.budget, fastest_peer_seconds
        if contender.external:
            return self.peer_worker.call(measure_contender, *arguments)
        return measure_contender(*arguments)


def run_jobs(jobs: Iterable[Job]) -> dict[str, str]:
    """Run every job, even after one has failed, and return the traceback of each failure by job name."""
    failures = {}
    for job in jobs:
        try:
            summary = job.run()
        except NoDataDirectoryError:
            summary = "skipped, because it needs --data"
        except Exception:
            summary, failures[job.name] = "FAILED", traceback.format_exc()
        print(f"{job.name}: {summary}", flush=True)
    return failures


def render_baseline_report(rows: Sequence[Row]) -> str:
    """Return the baseline's time divided by this checkout's for each feature, followed by the worst cells."""

    def summarize_feature(feature: str, feature_rows: list[Row]) -> tuple[object, ...]:
        ratios = [float(row["ratio"]) for row in feature_rows]
        return feature, len(ratios), format_ratio(geometric_mean(ratios)), format_ratio(min(ratios))

    def format_cell(row: Row) -> tuple[str, ...]:
        durations = (format_duration(float(row[column])) for column in ("baseline_seconds", "foldml_seconds"))
        return get_row_name("baseline", row), *durations, format_ratio(float(row["ratio"]))

    groups = group_rows(rows, "feature") | {"all features": list(rows)}
    summaries = (summarize_feature(*group) for group in groups.items())
    worst_rows = sorted(rows, key=lambda row: float(row["ratio"]))[:_WORST_CELL_COUNT]
    tables = (
        render_table(("Feature", "Cells", "Old / new, geometric mean", "Worst"), summaries),
        render_table(("Worst cells", "Old", "New", "Old / new"), map(format_cell, worst_rows)),
    )
    return "\n\n".join(tables)


def _format_times(measurements: Mapping[str, Measurement]) -> str:
    return ", ".join(f"{name} {format_duration(measurement.seconds)}" for name, measurement in measurements.items())
