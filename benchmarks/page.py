"""Regenerate the tables of docs/performance.md from the recorded results: `python -m benchmarks.page`."""

import math
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from statistics import geometric_mean

from benchmarks.records import RESULTS_DIRECTORY, Row, format_duration, group_rows, read_table

PAGE_PATH = Path(__file__).parent.parent / "docs" / "performance.md"


def render_page(text: str, directory: Path = RESULTS_DIRECTORY) -> str:
    """Return `text` with the content between each pair of `<!--begin:NAME-->` and `<!--end:NAME-->` regenerated."""
    cells = read_table(directory, "cells")
    sections = {
        "environment": _render_environment(read_table(directory, "environment")),
        "features": render_features(cells),
        "losses": render_losses(cells),
        "scaling": _render_scaling(read_table(directory, "scaling")),
        "startup": _render_startup(cells, read_table(directory, "installation")),
        "accuracy": _render_accuracy(read_table(directory, "accuracy")),
    }
    for name, content in sections.items():
        begin, end = f"<!--begin:{name}-->", f"<!--end:{name}-->"
        if not (match := re.search(f"{begin}.*{end}", text, re.DOTALL)):
            raise ValueError(f"the page has no section {name!r}; expected {begin} followed by {end}.")
        text = f"{text[: match.start()]}{begin}\n\n{content}\n\n{end}{text[match.end() :]}"
    return text


def update_page() -> None:
    PAGE_PATH.write_text(render_page(PAGE_PATH.read_text(encoding="utf-8")), encoding="utf-8")


def render_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [f"| {' | '.join(map(str, row))} |" for row in (header, *rows)]
    return "\n".join([lines[0], "|---" * len(header) + "|", *lines[1:]])


def render_features(cells: Sequence[Row]) -> str:
    def summarize_feature(feature: str, rows: list[Row]) -> tuple[object, ...]:
        ratios, target = [float(row["ratio"]) for row in rows], max(float(row["target"]) for row in rows)
        mean = geometric_mean(ratios)
        emphasis = "**" if mean < target else ""
        return feature, len(rows), emphasis + format_ratio(mean) + emphasis, format_ratio(min(ratios)), f"{target:.2g}"

    summaries = (summarize_feature(*group) for group in group_rows(cells, "feature").items())
    return render_table(("Feature", "Cells", "Geometric mean", "Worst", "Target"), summaries)


def render_losses(cells: Sequence[Row]) -> str:
    def format_loss(row: Row) -> str:
        interface = "" if row["interface"] in ("NumPy", "file") else f" ({row['interface']})"
        return f"{row['data']}{interface}: {format_ratio(float(row['ratio']))}"

    losses = [row for row in cells if float(row["ratio"]) < 1]
    groups = ((feature, "; ".join(map(format_loss, rows))) for feature, rows in group_rows(losses, "feature").items())
    summary = f"foldml is slower than the fastest peer in {len(losses)} of {len(cells)} cells."
    return f"{summary}\n\n{render_table(('Feature', 'Data: ratio'), groups)}"


def format_ratio(ratio: float) -> str:
    """Round to two decimals, except that a loss is never rounded up to 1.00."""
    return f"{min(ratio, 0.99 if ratio < 1 else math.inf):.2f}"


def _render_environment(rows: Sequence[Row]) -> str:
    return "\n".join(f"- **{row['environment']}:** {row['description']}." for row in rows)


def _render_scaling(rows: Sequence[Row]) -> str:
    def format_row(row: Row) -> tuple[str, ...]:
        peak_bytes = int(row["peak_bytes"])
        memory = f"{peak_bytes / 1e6:.0f}", f"{peak_bytes / int(row['input_bytes']):.2f}"
        return row["model"], row["data"], format_duration(float(row["seconds"])), *memory

    return render_table(("Fit", "Data", "Time", "Peak MB", "Peak / input"), map(format_row, rows))


def _render_startup(cells: Sequence[Row], installation: Sequence[Row]) -> str:
    cached = [
        (row["feature"], format_duration(float(row["foldml_seconds"])), format_duration(float(row["peer_seconds"])))
        for row in cells
        if row["suite"] == "startup"
    ]
    installed = [(row["task"], row["foldml"], row["scikit-learn"]) for row in installation]
    return render_table(("Measurement", "foldml", "scikit-learn"), cached + installed)


def _render_accuracy(rows: Sequence[Row]) -> str:
    libraries = list(group_rows(rows, "library"))

    def format_row(data: str, results: list[Row]) -> tuple[str, ...]:
        accuracies = {row["library"]: row["accuracy"] for row in results}
        return data, results[0]["seed_count"], *(accuracies.get(library, "") for library in libraries)

    groups = group_rows(rows, "data").items()
    return render_table(("Data", "Seeds", *libraries), (format_row(*group) for group in groups))


if __name__ == "__main__":
    update_page()
