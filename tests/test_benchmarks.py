"""The benchmark harness, its recorded results, and the page that is generated from them. No test asserts a duration."""

import ast
import math
import operator
import os
import shutil
import sys
from collections import Counter
from functools import partial

import numpy as np
import pytest
from returns.result import Failure, Success

from benchmarks import page
from benchmarks.__main__ import main
from benchmarks.cells import SUITES, Cell, Comparison, format_scores, load_suite
from benchmarks.data import DataSource
from benchmarks.estimators import Estimator, add_one_hot_encoder
from benchmarks.records import RESULTS_DIRECTORY, format_duration, get_row_name, merge_row, read_table
from benchmarks.runner import Job, Runner, render_baseline_report, run_jobs
from benchmarks.timing import Contender, is_repeat_needed, measure_contender
from benchmarks.worker import ROOT, Worker, WorkerError

PYTHON_314_MODULES = ("data", "estimators", "timing", "worker", "ydf_adapter")
SMALL_CELL = "RMSE / 100 rows / NumPy"


@pytest.fixture
def worker():
    with Worker() as worker:
        yield worker


def build_row(feature, data, ratio, interface="NumPy", target=2):
    return {"feature": feature, "data": data, "interface": interface, "target": str(target), "ratio": str(ratio)}


def parse_module(path):
    return ast.parse(path.read_text(encoding="utf-8"))


def list_imported_names(module):
    for node in ast.walk(module):
        if isinstance(node, ast.Import | ast.ImportFrom):
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            yield from (prefix + alias.name for alias in node.names)


def test_page_matches_recorded_results():
    text = page.PAGE_PATH.read_text(encoding="utf-8")
    assert text == page.render_page(text), "run `python -m benchmarks.page`"


def test_page_has_at_most_2500_words():
    assert len(page.PAGE_PATH.read_text(encoding="utf-8").split()) <= 2_500


def test_page_without_markers_is_rejected():
    with pytest.raises(ValueError, match="<!--begin:environment-->"):
        page.render_page("# Performance\n")


def test_cell_names_are_unique_and_include_every_recorded_row(tmp_path):
    counts = Counter(cell.name for suite in SUITES for cell in load_suite(suite, DataSource(tmp_path)))
    assert [name for name, count in counts.items() if count > 1] == []
    assert {get_row_name("cells", row) for row in read_table(RESULTS_DIRECTORY, "cells")} - set(counts) == set()


def test_every_suite_module_is_registered():
    assert {path.stem for path in (ROOT / "benchmarks" / "suites").glob("[!_]*.py")} == set(SUITES)


def test_benchmarks_import_only_public_foldml_names():
    paths = (ROOT / "benchmarks").rglob("*.py")
    names = {name for path in paths for name in list_imported_names(parse_module(path)) if name.startswith("foldml")}
    assert "foldml.tree" in names
    assert [name for name in names if "._" in name] == []


@pytest.mark.parametrize("name", PYTHON_314_MODULES)
def test_worker_modules_need_neither_python_315_nor_foldml(name):
    source = (ROOT / "benchmarks" / f"{name}.py").read_text(encoding="utf-8")
    imported_names = list_imported_names(ast.parse(source, feature_version=(3, 14)))
    allowed_prefixes = tuple(f"benchmarks.{module}." for module in PYTHON_314_MODULES)
    project_names = [name for name in imported_names if name.startswith(("foldml", "benchmarks"))]
    assert [name for name in project_names if not name.startswith(allowed_prefixes)] == []
    assert "frozendict" not in source


def test_feature_table_has_cell_count_geometric_mean_worst_ratio_and_target():
    rows = [build_row("fit", "a", 2), build_row("fit", "b", 8, target=1), build_row("load", "a", 0.5, target=1)]
    assert page.render_features(rows).splitlines()[2:] == [
        "| fit | 2 | 4.00 | 2.00 | 2 |",
        "| load | 1 | **0.50** | 0.50 | 1 |",
    ]


def test_loss_table_lists_exactly_the_ratios_below_one():
    rows = [build_row("fit", "a", 0.999), build_row("fit", "b", 1), build_row("fit", "c", 0.25, "Polars")]
    lines = page.render_losses(rows).splitlines()
    assert "2 of 3 cells" in lines[0]
    assert lines[4:] == ["| fit | a: 0.99; c (Polars): 0.25 |"]


def test_baseline_report_sorts_the_worst_cell_first():
    rows = [
        build_row("fit", "a", 2) | {"baseline_seconds": "2", "foldml_seconds": "1"},
        build_row("fit", "b", 0.5) | {"baseline_seconds": "0.001", "foldml_seconds": "0.002"},
    ]
    features, cells = (table.splitlines()[2:] for table in render_baseline_report(rows).split("\n\n"))
    assert features == ["| fit | 2 | 1.00 | 0.50 |", "| all features | 2 | 1.00 | 0.50 |"]
    assert cells == ["| fit / b / NumPy | 1 ms | 2 ms | 0.50 |", "| fit / a / NumPy | 2 s | 1 s | 2.00 |"]


@pytest.mark.parametrize(("seconds", "expected"), [(12.34, "12.3 s"), (0.9999, "1 s"), (7.5e-7, "0.75 µs")])
def test_duration_has_three_significant_digits(seconds, expected):
    assert format_duration(seconds) == expected


def test_merge_replaces_one_row_and_keeps_the_others(tmp_path):
    for row in build_row("fit", "a", 1), build_row("fit", "b", 2), build_row("fit", "a", 3):
        merge_row(tmp_path, "cells", row)
    assert read_table(tmp_path, "cells") == [build_row("fit", "a", 3), build_row("fit", "b", 2)]


def test_merge_orders_rows_and_deletes_obsolete_ones(tmp_path):
    for data in "obsolete", "b":
        merge_row(tmp_path, "cells", build_row("fit", data, 1))
    merge_row(tmp_path, "cells", build_row("fit", "a", 1), [f"fit / {data} / NumPy" for data in "abc"])
    assert [row["data"] for row in read_table(tmp_path, "cells")] == ["a", "b"]


@pytest.mark.parametrize(
    ("run_count", "best_seconds", "remaining_seconds", "fastest_peer_seconds", "expected"),
    [
        pytest.param(50, 0.001, 0.1, math.inf, True, id="within the budget"),
        pytest.param(50, 0.001, 0, math.inf, False, id="budget exhausted"),
        pytest.param(2, 0.4, 0, math.inf, True, id="short run needs three"),
        pytest.param(1, 1.0, 0, 0.9, True, id="competitive peer needs two"),
        pytest.param(2, 1.0, 0, 0.9, False, id="competitive peer stops at two"),
        pytest.param(1, 4.0, 0.1, math.inf, False, id="long run"),
        pytest.param(1, 1.0, 0.1, 0.4, False, id="slow peer with a long run"),
        pytest.param(3, 0.01, 0.1, 0.001, False, id="slow peer ignores the budget"),
    ],
)
def test_repeat_policy(run_count, best_seconds, remaining_seconds, fastest_peer_seconds, expected):
    assert is_repeat_needed(run_count, best_seconds, remaining_seconds, fastest_peer_seconds) is expected


def test_zero_budget_runs_once_and_scores_the_output():
    calls = []
    contender = Contender(lambda: lambda: calls.append("run") or calls, score=len, compiles=True)
    assert measure_contender(contender, budget=0).score == 1
    assert calls == ["run"]


def test_worker_survives_output_and_exceptions(worker):
    process_id = worker.call(os.getpid)
    worker.call(print, "not a response")
    with pytest.raises(WorkerError, match="ZeroDivisionError"):
        worker.call(operator.truediv, 1, 0)
    assert worker.call(os.getpid) == process_id != os.getpid()


def test_worker_restarts_after_a_crash(worker):
    with pytest.raises(WorkerError, match="exited with status 3"):
        worker.call(os._exit, 3)
    assert worker.call(operator.add, 1, 2) == 3


def test_external_peer_runs_in_the_worker_and_reports_its_score(tmp_path, worker):
    peer = Contender(partial(operator.getitem, [os.getpid], 0), score=int, external=True)
    comparison = Comparison(lambda: Success(7), {"peer": peer}, int, partial(format_scores, "id", "d"))
    cell = Cell("fit", "a", lambda: comparison)
    Runner(tmp_path, [cell.name], 0, worker).run_cell("suite", cell)
    [row] = read_table(tmp_path, "cells")
    assert row["quality"] == f"id: foldml 7, peer {worker.call(os.getpid)}"
    assert float(row["ratio"]) == pytest.approx(float(row["peer_seconds"]) / float(row["foldml_seconds"]), rel=0.01)


def test_failed_cells_are_reported_and_the_others_are_recorded(tmp_path, worker):
    source = DataSource(tmp_path)
    missing_peer = Estimator("absent_library:Model", external=True).build_fit_contender(source.load_dataset("iris"))
    cells = [
        Cell("fit", "first", lambda: Comparison(list, {"peer": list})),
        Cell("fit", "failure", lambda: Comparison(lambda: Failure("invalid input"), {"peer": list})),
        Cell("fit", "missing peer", lambda: Comparison(list, {"peer": list, "absent": missing_peer})),
        Cell("fit", "missing file", partial(DataSource(tmp_path, tmp_path).load_dataset, "letter")),
        Cell("fit", "no data directory", partial(source.load_dataset, "letter")),
        Cell("fit", "last", lambda: Comparison(list, {"peer": list})),
    ]
    runner = Runner(tmp_path, [cell.name for cell in cells], 0, worker)
    failures = run_jobs(Job(cell.data, partial(runner.run_cell, "suite", cell)) for cell in cells)
    assert list(failures) == ["failure", "missing peer", "missing file"]
    assert "invalid input" in failures["failure"]
    assert "No module named 'absent_library'" in failures["missing peer"]
    assert "letter.csv" in failures["missing file"]
    assert [row["data"] for row in read_table(tmp_path, "cells")] == ["first", "last"]


def test_record_peer_predicts_as_its_pipeline_does(tmp_path):
    train = DataSource(tmp_path).load_dataset("mixed 100")
    peer = Estimator("sklearn.linear_model:Ridge", add_preprocessing=add_one_hot_encoder)
    frame = train.x[:1].assign(a=np.nan, text5="unknown category")
    expected = peer.build_predict_contender(train, frame, "pandas").setup()()
    assert peer.build_record_contender(train, frame.iloc[0].to_dict()).setup()() == pytest.approx(expected)


def test_failed_cell_sets_the_exit_status(tmp_path, capsys):
    arguments = ["selection", "--no-peers", "--only", "^holdout / adult", "--data", str(tmp_path)]
    assert main(arguments) == 1
    assert "FAILED holdout / adult / pandas" in capsys.readouterr().err


def test_baseline_is_recorded_without_peers(tmp_path):
    checkout, results = tmp_path / "checkout", tmp_path / "results"
    shutil.copytree(ROOT / "src" / "foldml", checkout / "src" / "foldml", ignore=shutil.ignore_patterns("__pycache__"))
    with (checkout / "src" / "foldml" / "__init__.py").open("a", encoding="utf-8") as file:
        file.write(f"\nopen({str(tmp_path / 'imported')!r}, 'w').close()\n")
    options = ["--no-peers", "--budget", "0", "--baseline", str(checkout), "--results", str(results)]
    assert main(["metrics", "--only", SMALL_CELL, *options]) == 0
    assert (tmp_path / "imported").exists()
    assert [get_row_name("baseline", row) for row in read_table(results, "baseline")] == [SMALL_CELL]
    assert read_table(results, "cells") == []


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--peers-python", "absent/python"], "absent/python does not exist"),
        (["--peers-python", sys.executable], "lacks .*`make bench`"),
        (["--no-peers", "--baseline", "absent"], "foldml cannot be imported from .*absent"),
        (["--only", "no such cell"], "'no such cell' matches no cell of metrics"),
    ],
)
def test_incomplete_setup_is_an_error(tmp_path, arguments, message):
    with pytest.raises(SystemExit, match=message):
        main(["metrics", "--results", str(tmp_path), *arguments])
    assert list(tmp_path.iterdir()) == []
