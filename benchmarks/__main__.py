"""Time foldml and its peers side by side. A ratio is the fastest peer's time divided by foldml's."""

import argparse
import os
import platform
import re
import sys
import tempfile
import time
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path

from benchmarks.cells import SUITES, load_suite, preload_suites
from benchmarks.data import DataSource
from benchmarks.page import render_features, update_page
from benchmarks.records import RESULTS_DIRECTORY, merge_row
from benchmarks.runner import Baseline, Job, Runner, render_baseline_report, run_jobs
from benchmarks.studies import STUDIES, list_study_jobs
from benchmarks.worker import ROOT, Worker, get_versions

_DEFAULT_STUDIES = ("scaling", "installation")
_CHECK_ROW_COUNT = 2_000


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the benchmarks, and return the exit status: 1 if any cell failed."""
    options = _parse_arguments(arguments)
    with ExitStack() as stack:
        stack.enter_context(warnings.catch_warnings(action="ignore"))
        scratch_directory = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        source = DataSource(scratch_directory, options.data, _CHECK_ROW_COUNT if options.check else None)
        runner = _create_runner(options, source, stack)
        jobs = {
            suite: [job for job in _list_jobs(suite, source, runner) if options.only.search(job.name)]
            for suite in options.suites
        }
        if not any(jobs.values()):
            raise SystemExit(f"--only {options.only.pattern!r} matches no cell of {', '.join(options.suites)}.")
        if runner.peer_worker:
            _record_environment(runner.results_directory, runner.peer_worker, options.peers_python)
        failures = {}
        for suite, suite_jobs in jobs.items():
            start = time.perf_counter()
            failures |= run_jobs(suite_jobs)
            print(f"{suite} took {time.perf_counter() - start:.0f} s.\n", flush=True)
    if runner.cell_rows and not options.check:
        print(render_features(runner.cell_rows), end="\n\n")
    if runner.baseline_rows and not options.check:
        print(render_baseline_report(runner.baseline_rows), end="\n\n")
    if runner.peer_worker and runner.results_directory == RESULTS_DIRECTORY:
        update_page()
    for name, error in failures.items():
        print(f"FAILED {name}\n{error}", file=sys.stderr)
    return 1 if failures else 0


def _parse_arguments(arguments: Sequence[str] | None) -> argparse.Namespace:
    def parse_path(text: str) -> Path:
        return Path(text).absolute()  # not resolved: a virtual environment's python is a symbolic link

    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    add_argument = parser.add_argument
    add_argument("suites", nargs="*", choices=SUITES + STUDIES, help="default: all but accuracy, which is not timed")
    add_argument("--data", type=parse_path, metavar="DIRECTORY", help="the public datasets, such as letter.csv")
    add_argument("--only", type=re.compile, default="", metavar="REGEX", help="matches 'feature / data / interface'")
    add_argument("--budget", type=float, default=0.15, metavar="SECONDS", help="for each contender's repeated runs")
    add_argument("--baseline", type=parse_path, metavar="PATH", help="also time foldml from the checkout at PATH")
    add_argument("--no-peers", action="store_true", help="time only foldml and the baseline")
    add_argument("--check", action="store_true", help="run each cell once on a few rows, and record nothing")
    add_argument("--results", type=parse_path, default=RESULTS_DIRECTORY, metavar="DIRECTORY", help="for the CSV files")
    add_argument(
        "--peers-python",
        type=parse_path,
        default=ROOT / ".venv-peers" / "bin" / "python",
        metavar="PATH",
        help="the interpreter that has benchmarks/requirements-3.14.txt installed",
    )
    options = parser.parse_args(arguments)
    if options.no_peers and (studies := [name for name in options.suites if name in STUDIES]):
        parser.error(f"--no-peers applies only to the suites of cells, not to {', '.join(studies)}.")
    if options.data and not options.data.is_dir():
        parser.error(f"--data {options.data} is not a directory.")
    options.suites = options.suites or SUITES + (() if options.no_peers else _DEFAULT_STUDIES)
    return options


def _create_runner(options: argparse.Namespace, source: DataSource, stack: ExitStack) -> Runner:
    preload_suites(SUITES, source)
    return Runner(
        results_directory=source.scratch_directory / "results" if options.check else options.results,
        cell_names=[cell.name for suite in SUITES for cell in load_suite(suite, source)],
        budget=0 if options.check else options.budget,
        peer_worker=None if options.no_peers else stack.enter_context(Worker(options.peers_python, {"PYTHONPATH": ""})),
        baseline=_start_baseline(options.baseline, source, stack) if options.baseline else None,
    )


def _start_baseline(checkout: Path, source: DataSource, stack: ExitStack) -> Baseline:
    worker = stack.enter_context(Worker(environment={"PYTHONPATH": str(checkout / "src")}))
    baseline_source = replace(source, scratch_directory=source.scratch_directory / "baseline")
    baseline_source.scratch_directory.mkdir()
    package_directory = checkout / "src" / "foldml"
    if not package_directory.is_dir() or worker.call(preload_suites, SUITES, baseline_source) != package_directory:
        raise SystemExit(f"--baseline {checkout}: foldml cannot be imported from {package_directory}.")
    return Baseline(worker, baseline_source)


def _list_jobs(suite: str, source: DataSource, runner: Runner) -> Iterator[Job]:
    if suite in STUDIES:
        return list_study_jobs(suite, source, runner.results_directory, runner.peer_worker)
    return (Job(cell.name, partial(runner.run_cell, suite, cell)) for cell in load_suite(suite, source))


def _record_environment(results_directory: Path, peer_worker: Worker, peers_python: Path) -> None:
    """Record the machine and the versions. Exit if a peer is missing, because the ratios would be too high."""
    remedy = "Run `make bench`, which installs the peers, or pass --no-peers."
    if not peers_python.exists():
        raise SystemExit(f"--peers-python {peers_python} does not exist. {remedy}")
    main_requirements = _read_requirements("requirements.txt")
    main_versions = get_versions(["numpy", "numba", "polars", *main_requirements])
    external_versions = peer_worker.call(get_versions, _read_requirements("requirements-3.14.txt"))
    for python, versions in (sys.executable, main_versions), (peers_python, external_versions):
        if missing := [name for name, version in versions.items() if version is None]:
            raise SystemExit(f"{python} lacks {', '.join(missing)}. {remedy}")
    descriptions = {
        "Machine": _describe_machine(),
        "Main process": _format_versions(main_versions),
        "Peer subprocess": _format_versions(
            {name: version for name, version in external_versions.items() if version != main_versions.get(name)}
        ),
    }
    for environment, description in descriptions.items():
        merge_row(results_directory, "environment", {"environment": environment, "description": description})


def _read_requirements(file_name: str) -> list[str]:
    return re.findall(r"^[\w.-]+", Path(__file__).with_name(file_name).read_text(encoding="utf-8"), re.MULTILINE)


def _format_versions(versions: Mapping[str, str]) -> str:
    return ", ".join(f"{name} {version}" for name, version in versions.items())


def _describe_machine() -> str:
    cpu_info = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.*)", cpu_info.read_text() if cpu_info.exists() else "")
    memory_gib = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    processor = model[1] if model else platform.machine()
    return f"{os.process_cpu_count()} cores of {processor}, {memory_gib:.0f} GiB, {platform.system()}"


if __name__ == "__main__":
    sys.exit(main())
