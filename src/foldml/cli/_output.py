"""The output of the commands: reports, JSON, plots and the progress bar."""

import json
import os
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated

import typer
lazy from rich import progress as rich_progress
lazy from rich.console import Console

from foldml import FoldmlError, Progress, expect
from foldml._base.paths import parse_path
from foldml._base.text import format_printable, format_value
from foldml.cli._flags import format_message
lazy from foldml import plot
lazy from foldml.reports import Report

type JsonOption = Annotated[bool, typer.Option("--json", metavar="", help="Print JSON, for scripts.")]


def validate_output_paths(input_paths: list[Path], *output_paths: Path | None) -> None:
    """Check before any work that each output is in an existing directory, and is not an input or another output."""
    used_paths = [expect(parse_path(path)) for path in input_paths]
    for output_path in filter(None, output_paths):
        path, quoted_path = expect(parse_path(output_path)), format_value(str(output_path))
        if any(_is_same_file(path, used_path) for used_path in used_paths):
            raise FoldmlError(f"{quoted_path} is already an input or output of this command; write to another path.")
        if any(os.path.isdir(used) and _is_inside(path, used) for used in used_paths):
            raise FoldmlError(f"{quoted_path} is inside the input directory; write to another directory.")
        if os.path.isdir(path) or not os.path.isdir(path.parent):
            raise FoldmlError(f"Cannot write {quoted_path}; expected a file name in an existing directory.")
        used_paths.append(path)


def _is_inside(path: Path, directory: Path) -> bool:
    return Path(os.path.realpath(path)).is_relative_to(os.path.realpath(directory))


def _is_same_file(first: Path, second: Path) -> bool:
    try:
        return first.samefile(second) and first.is_file()
    except OSError:  # one of them does not exist yet
        return os.path.realpath(first) == os.path.realpath(second)


@dataclass(frozen=True, slots=True)
class ReportOptions:
    plot_path: Annotated[
        Path | None, typer.Option("--plot", metavar="FILE", help="Plot the report to a .png, .svg or .pdf file.")
    ] = None
    as_json: JsonOption = False

    def validate_paths(self, input_paths: list[Path], output_path: Path | None = None) -> None:
        validate_output_paths(input_paths, output_path, self.plot_path)
        if self.plot_path is not None:
            expect(plot.format_of(self.plot_path))

    def print_report(self, report: Report, saved_files: Mapping[str, Path] = frozendict()) -> None:
        """Save the plot, if requested, and print `report`. The keys of `saved_files` say what each file contains."""
        paths = dict(saved_files)
        if self.plot_path is not None:
            paths["plot"] = expect(plot.save(expect(plot.report(report)), self.plot_path))
        report = replace(report, notes=tuple(map(format_message, report.notes)))
        if self.as_json:
            # The default ASCII escapes make the output safe for any terminal and encoding.
            document = report.to_dict() | {f"{content}_file": str(path) for content, path in paths.items()}
            text = json.dumps(document, indent=2, allow_nan=False)
        else:
            footer = "\n".join(f"Saved the {content} as {format_printable(path)}" for content, path in paths.items())
            text = "\n\n".join(filter(None, (str(report), footer)))
        print(text, flush=True)


def write_stdout(text: str) -> None:
    """Write `text` as UTF-8 to a pipe or file, and with control characters escaped to a terminal."""
    if sys.stdout.isatty():
        print("\n".join(map(format_printable, text.split("\n"))), end="", flush=True)
    else:
        sys.stdout.buffer.write(text.encode())
        sys.stdout.buffer.flush()


@contextmanager
def show_progress_bar(title: str) -> Iterator[Progress | None]:
    """Show a transient progress bar on standard error, if that is a terminal."""
    if not sys.stderr.isatty():
        yield None
        return
    columns = (rich_progress.BarColumn(), rich_progress.TaskProgressColumn(), rich_progress.TimeElapsedColumn())
    console = Console(stderr=True)
    with rich_progress.Progress(title, *columns, console=console, transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(title, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)
