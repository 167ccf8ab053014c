"""The recorded results: CSV files whose rows are replaced by key, so that suites can run separately."""

import csv
import io
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from benchmarks.system import write_atomically

type Row = Mapping[str, str]

RESULTS_DIRECTORY = Path(__file__).parent / "results"
KEY_COLUMNS = frozendict(
    cells=("feature", "data", "interface"),
    baseline=("feature", "data", "interface"),
    scaling=("model", "data"),
    installation=("task",),
    accuracy=("data", "library"),
    environment=("environment",),
)
"""The columns that identify a row, for each table."""


def read_table(directory: Path, table: str) -> list[Row]:
    path = directory / f"{table}.csv"
    return list(csv.DictReader(path.read_text(encoding="utf-8").splitlines())) if path.exists() else []


def get_row_name(table: str, row: Row) -> str:
    return " / ".join(row[column] for column in KEY_COLUMNS[table])


def merge_row(directory: Path, table: str, row: Row, row_names: Sequence[str] | None = None) -> None:
    """Add `row`, or replace the row with the same key. `row_names` lists the rows to keep, in order."""
    rows_by_name = {get_row_name(table, other): other for other in [*read_table(directory, table), row]}
    text = io.StringIO()
    writer = csv.DictWriter(text, list(row), lineterminator="\n")
    writer.writeheader()
    writer.writerows(rows_by_name[name] for name in row_names or rows_by_name if name in rows_by_name)
    directory.mkdir(parents=True, exist_ok=True)
    write_atomically(directory / f"{table}.csv", lambda file: file.write(text.getvalue().encode()))


def group_rows(rows: Iterable[Row], column: str) -> dict[str, list[Row]]:
    groups = defaultdict(list)
    for row in rows:
        groups[row[column]].append(row)
    return groups


def format_number(value: float) -> str:
    return f"{value:.4g}"


def format_duration(seconds: float) -> str:
    seconds = float(f"{seconds:.3g}")  # rounded first, so that 0.9999 s does not become 1e+03 ms
    unit, scale = ("s", 1) if seconds >= 1 else ("ms", 1e-3) if seconds >= 1e-3 else ("µs", 1e-6)
    return f"{seconds / scale:.3g} {unit}"
