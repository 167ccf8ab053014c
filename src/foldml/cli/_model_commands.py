"""The commands that write or read a model file. typer prints their docstrings as help."""

import sys
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from foldml import FoldmlError, expect
from foldml._base import atomic
from foldml.cli._data_options import WEIGHTS_HELP, DataFileArgument, ReadOptions, TargetOption, TaskOptions
from foldml.cli._flags import format_message
from foldml.cli._model_file import load_model, save_model
from foldml.cli._model_options import ModelOptions
from foldml.cli._options import split_items
from foldml.cli._output import JsonOption, ReportOptions, show_progress_bar, validate_output_paths
from foldml.cli._table_output import reject_table_extension, select_table_writer
lazy from foldml import reports, tree
lazy from foldml.reports import _describe, _parameters

type ModelFileArgument = Annotated[Path, typer.Argument(metavar="MODEL", help="A file from foldml fit or store.save.")]


def run_fit(
    file: DataFileArgument,
    task: TaskOptions,
    model_options: ModelOptions,
    output: Annotated[Path, typer.Option("--output", "-o", metavar="MODEL", help="The model file to write.")],
    report_options: ReportOptions,
    read_options: ReadOptions,
) -> None:
    """Fit a model to a raw table, score it and save it.

    The saved model is refitted on all rows. --test-size 0 skips the scores.

    Example: foldml fit data/penguins.csv --target species -o penguins.foldml
    """
    report_options.validate_paths([file], output)
    reject_table_extension(output)
    setup, settings = task.build_setup(), model_options.build_settings(task.seed)
    with show_progress_bar("Fitting") as progress:
        data = task.read_table(file, read_options)
        report = expect(reports.fit(data, task.target, setup, model=settings, progress=progress))
        model_path = save_model(report, output, read_options.missing or ())
    report_options.print_report(report, {"model": model_path})


def run_predict(
    model: ModelFileArgument,
    file: DataFileArgument,
    read_options: ReadOptions,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="FILE", help="Write .csv, .tsv, .gz, .xlsx, .parquet or .json."),
    ] = None,
    probabilities: Annotated[
        bool, typer.Option("--probabilities", "-p", metavar="", help="Add the probability of each class.")
    ] = False,
    keep: Annotated[list[str] | None, typer.Option(metavar="A,B", help="Columns to copy, such as an id.")] = None,
    name: Annotated[
        str, typer.Option("--name", metavar="NAME", help="The name of the prediction column.")
    ] = "prediction",
    output_encoding: Annotated[
        str, typer.Option(metavar="CODEC", help="The encoding of the output. Excel needs utf-8-sig for non-ASCII text.")
    ] = "utf-8",
    as_json: JsonOption = False,
) -> None:
    """Predict each row of a file, in order.

    Without -o, the output is CSV. CSV and Excel output is safe to open in a spreadsheet.

    Example: foldml predict penguins.foldml new.csv --probabilities -o predictions.csv
    """
    validate_output_paths([model, file], output)
    write_table = select_table_writer(output, output_encoding, as_json)
    with show_progress_bar("Predicting"):
        (fitted, markers, _), kept_columns = load_model(model), split_items(keep)
        kinds = expect(reports.column_kinds(fitted))
        copied_columns = [column for column in kept_columns if column not in kinds]
        # Empty rows are read, because skipping one would misalign every later prediction with its input row.
        data = read_options.read_table(
            file, kept_columns, kinds=kinds, missing=markers, text=copied_columns, empty_rows=True
        )
        predictions = expect(
            reports.predictions(fitted, data, probabilities=probabilities, keep=kept_columns, name=name)
        )
    for note in expect(reports.unseen_categories(fitted, data)):
        print(f"Note: {format_message(note)}", file=sys.stderr)
    write_table(predictions)


def run_evaluate(
    model: ModelFileArgument,
    file: DataFileArgument,
    target: TargetOption,
    report_options: ReportOptions,
    read_options: ReadOptions,
    weights: Annotated[str | None, typer.Option(metavar="NAME", help=WEIGHTS_HELP)] = None,
    train: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The training file, for the baseline and the duplicate count.")
    ] = None,
) -> None:
    """Score a saved model on rows with known targets.

    Example: foldml evaluate penguins.foldml later.csv --target species
    """
    report_options.validate_paths([model, file] if train is None else [model, file, train])
    with show_progress_bar("Scoring"):
        fitted, markers, _ = load_model(model)
        kinds = {target: expect(reports.describe(fitted)).classes, **expect(reports.column_kinds(fitted))}
        columns = [target] if weights is None else [target, weights]
        read_file = partial(read_options.read_table, columns=columns, kinds=kinds, missing=markers)
        data, training_data = read_file(file), None if train is None else read_file(train)
        report = expect(reports.evaluate(fitted, data, target, weights=weights, training_data=training_data))
    report_options.print_report(report)


def run_show(
    model: ModelFileArgument,
    report_options: ReportOptions,
    dot: Annotated[Path | None, typer.Option(metavar="FILE", help="Write a tree as Graphviz source.")] = None,
) -> None:
    """Print the input columns and the learned parameters of a saved model.

    Example: foldml show penguins.foldml --plot importances.png
    """
    report_options.validate_paths([model], dot)
    loaded = load_model(model)
    report = expect(reports.describe(loaded.fitted, summary=loaded.parse_summary()))
    if dot is None:
        report_options.print_report(report)
    elif isinstance(parameters := _describe.interpret_description(report), _parameters.DisplayedTree):
        graph_path = expect(atomic.write_file(dot, tree.to_dot(parameters.root).encode()))
        report_options.print_report(report, {"graph": graph_path})
    else:
        raise FoldmlError("--dot requires a single tree, and this model is not one; fit one with --model tree.")
