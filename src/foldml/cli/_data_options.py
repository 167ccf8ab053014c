"""The options for reading a data file, and for selecting its columns and held-out rows."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from foldml import FoldmlError, Table, _input, expect
from foldml._base.paths import parse_path
from foldml.cli._options import declare_option, split_items
lazy from foldml import files, holdout, prepare, reports
lazy from foldml.files import _formats, _parquet

type DataFileArgument = Annotated[
    Path,
    typer.Argument(metavar="FILE", help="A CSV, .csv.gz, Excel or Parquet file, or a Parquet directory."),
]
type TargetOption = Annotated[str, typer.Option("--target", "-t", metavar="NAME", help="The column to predict.")]

WEIGHTS_HELP = "The column of row weights."

_read_option = partial(declare_option, "Reading the file")
_task_option = partial(declare_option, "Columns and rows")


@dataclass(frozen=True, slots=True)
class ReadOptions:
    encoding: Annotated[str, _read_option("CODEC", "The encoding, such as cp932 (Japanese Excel) or cp1252.")] = "utf-8"
    separator: Annotated[str | None, _read_option("CHAR", "The separator of cells, such as ';' or tab.")] = None
    decimal: Annotated[str | None, _read_option("CHAR", "The decimal mark: '.' or ','.")] = None
    skip: Annotated[int | None, _read_option("N", "The number of lines above the header.")] = None
    footer: Annotated[int | None, _read_option("N", "The number of lines below the table.")] = None
    header: Annotated[bool | None, _read_option("", "Whether the first line contains column names.")] = None
    names: Annotated[list[str] | None, _read_option("A,B", "The names of all columns, in order.")] = None
    columns: Annotated[list[str] | None, _read_option("A,B", "The only columns to read.")] = None
    text: Annotated[list[str] | None, _read_option("A,B", "Columns to read as categories, without conversion.")] = None
    numbers: Annotated[list[str] | None, _read_option("A,B", "Numeric columns that look like identifiers.")] = None
    missing: Annotated[list[str] | None, _read_option("TEXT", "An additional missing-value marker. Repeatable.")] = None
    ignore_case: Annotated[bool, _read_option("", "Merge categories such as male and Male.", "--ignore-case")] = False
    sheet: Annotated[str | None, _read_option("NAME", "The sheet of a workbook that has several.")] = None

    def read_table(
        self,
        path: Path,
        columns: Sequence[str] = (),
        *,
        required: Sequence[str] = (),
        dropped: Sequence[str] = (),
        kinds: Mapping[str, _input.Categories] | None = None,
        missing: Sequence[str] = (),
        text: Sequence[str] = (),
        empty_rows: bool = False,
    ) -> Table:
        """Read `path` with these options plus the arguments. Errors in columns that are not selected are ignored.

        `required` columns are also read if they are a pandas index. The cells of `dropped` columns are unspecified.
        """
        selected_columns = list(dict.fromkeys([*split_items(self.columns), *columns])) or None
        is_directory = os.path.isdir(expect(parse_path(path)))
        file_format = _formats.FileFormat.PARQUET if is_directory else _formats.get_declared_format(path)
        if file_format is _formats.FileFormat.PARQUET:
            self._reject_options("Parquet", {field.name for field in fields(self)} - {"columns", "text"})
            selection = _parquet.Selection(
                columns=selected_columns if kinds is None else selected_columns or (),
                text=split_items(self.text),
                included=required,
                excluded=dropped,
                model_columns=[name for name in kinds or () if name not in (selected_columns or ())],
            )
            return _append_empty_columns(expect(_parquet.read_selection(path, selection)), dropped)
        is_workbook = file_format in (_formats.FileFormat.EXCEL, _formats.FileFormat.READ_ONLY_WORKBOOK)
        self._reject_options(*(("Excel", {"encoding", "separator"}) if is_workbook else ("CSV", {"sheet"})))
        separator = "\t" if self.separator in ("tab", "\\t") else self.separator
        read_file = (
            partial(files.read_excel, sheet=self.sheet)
            if is_workbook
            else partial(files.read_csv, encoding=self.encoding, separator=separator)
        )
        return expect(
            read_file(
                path,
                decimal=self.decimal,  # the reader rejects any string but a decimal mark
                skip=self.skip,
                footer=self.footer,
                header=self.header,
                names=split_items(self.names) or None,
                columns=selected_columns,
                kinds=kinds,
                text=[*split_items(self.text), *text, *dropped],  # as text, a cell cannot cause a failure
                numbers=split_items(self.numbers),
                missing=[*(self.missing or ()), *missing],
                ignore_case=self.ignore_case,
                empty_rows=empty_rows,
            )
        )

    def _reject_options(self, format_name: str, names: set[str]) -> None:
        defaults = ReadOptions()
        for name in sorted(names):
            if getattr(self, name) != getattr(defaults, name):
                raise FoldmlError(f"--{name.replace('_', '-')} does not apply to {format_name} files; remove it.")


def _append_empty_columns(data: Table, names: Sequence[str]) -> Table:
    if not (new_names := tuple(dict.fromkeys(names))):
        return data
    values = np.full((len(data), len(data.columns) + len(new_names)), np.nan, order="F")
    values[:, : len(data.columns)] = data.values
    categories = (*data.categories, *[None] * len(new_names))
    return replace(data, columns=data.columns + new_names, values=values, categories=categories)


class TargetKind(StrEnum):
    CLASSES = "classes"
    NUMBERS = "numbers"


class DateOrder(StrEnum):
    DAY_FIRST = "day-first"
    MONTH_FIRST = "month-first"
    YEAR_FIRST = "year-first"


@dataclass(frozen=True, slots=True)
class TaskOptions:
    """The target, the features and the holdout: the options that make a `reports.Setup`."""

    target: TargetOption
    features: Annotated[list[str] | None, _task_option("A,B", "The only columns to use as features.")] = None
    drop: Annotated[list[str] | None, _task_option("A,B", "Columns to exclude from the features.")] = None
    kind: Annotated[TargetKind | None, _task_option("KIND", "classes or numbers. By default, inferred.")] = None
    weights: Annotated[str | None, _task_option("NAME", WEIGHTS_HELP)] = None
    date_order: Annotated[DateOrder | None, _task_option("ORDER", "day-first, month-first or year-first.")] = None
    test_size: Annotated[float, _task_option("FRACTION", "The fraction of rows to hold out.")] = 0.3
    time: Annotated[str | None, _task_option("NAME", "Hold out the latest rows by this column.")] = None
    group: Annotated[str | None, _task_option("NAME", "Hold out entire groups by this column.")] = None
    seed: Annotated[int, _task_option("N", "The random seed of the holdout and of forests.")] = 0
    extra_features: Annotated[list[str] | None, typer.Argument(hidden=True)] = None
    """The positional arguments after the file, so that `--features a b` means `--features a,b`."""

    def _collect_features(self) -> list[str] | None:
        if self.extra_features and not self.features:
            raise typer.BadParameter(f"unexpected argument {self.extra_features[0]!r}; expected only one file.")
        return split_items([*self.features, *(self.extra_features or ())]) if self.features else None

    def read_table(self, path: Path, read_options: ReadOptions) -> Table:
        """Read the columns of this task. The cells of a dropped column cannot cause a failure."""
        role_columns = [name for name in (self.target, self.weights, self.time, self.group) if name is not None]
        dropped, features = split_items(self.drop), self._collect_features() or split_items(read_options.columns)
        columns = [*features, *role_columns, *dropped] if features else ()
        unused_columns = [name for name in dropped if name not in role_columns]
        return read_options.read_table(path, columns, required=role_columns, dropped=unused_columns)

    def build_setup(self) -> reports.Setup:
        if self.time is not None and self.group is not None:
            raise typer.BadParameter("--time and --group are mutually exclusive; pass only one.")
        by: holdout.By = holdout.AtRandom() if self.group is None else holdout.ByGroup(self.group)
        return reports.Setup(
            features=self._collect_features(),
            drop=split_items(self.drop),
            kind=None if self.kind is None else reports.Kind[self.kind.name],
            date_order=None if self.date_order is None else prepare.Order[self.date_order.name],
            weights=self.weights,
            test_size=self.test_size,
            seed=self.seed,
            by=by if self.time is None else holdout.ByTime(times=self.time),
        )
