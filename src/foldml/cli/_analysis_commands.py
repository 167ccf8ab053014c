"""The commands that analyze a table and save no model. typer prints their docstrings as help."""

from importlib.util import find_spec
from typing import Annotated

import typer

from foldml import expect
from foldml._base.text import format_value
from foldml.cli._data_options import DataFileArgument, ReadOptions, TaskOptions
from foldml.cli._options import split_items
from foldml.cli._output import ReportOptions, show_progress_bar
lazy from foldml import reports

_PLOTTED_FOREST_SIZES = (1, 5, 10, 25, 50, 100)


def _parse_numbers(flag: str, value: str) -> list[float]:
    try:
        return [float(item) for item in split_items([value])]
    except ValueError:
        raise typer.BadParameter(
            f"{format_value(value)} is not a list of numbers, such as 1,10.", param_hint=flag
        ) from None


def run_depths(
    file: DataFileArgument,
    task: TaskOptions,
    report_options: ReportOptions,
    read_options: ReadOptions,
    max_depth: Annotated[int, typer.Option(min=1, max=1000, metavar="N", help="Try depths 1 to N, then no limit.")] = 5,
    tree_depth: Annotated[int, typer.Option(min=0, metavar="N", help="The depth of the tree to print.")] = 2,
) -> None:
    """Score a decision tree at each depth, and print a shallow one.

    Example: foldml depths data/iris.csv --target species
    """
    report_options.validate_paths([file])
    setup, depths = task.build_setup(), [*range(1, max_depth + 1), None]
    with show_progress_bar("Growing trees") as progress:
        data = task.read_table(file, read_options)
        report = reports.depths(data, task.target, setup, depths=depths, tree_depth=tree_depth, progress=progress)
    report_options.print_report(expect(report))


def run_compare(
    file: DataFileArgument,
    task: TaskOptions,
    report_options: ReportOptions,
    read_options: ReadOptions,
    series: Annotated[
        bool,
        typer.Option(
            "--series",
            metavar="",
            help="Use the series' settings: gradient descent, two columns per tree, mean imputation.",
        ),
    ] = False,
    folds: Annotated[int | None, typer.Option(metavar="K", help="Also cross-validate on K folds.")] = None,
    sklearn: Annotated[
        bool | None, typer.Option(metavar="", help="Add scikit-learn's counterparts. By default, if it is installed.")
    ] = None,
) -> None:
    """Compare the scores of a tree, a linear model and two forests.

    Example: foldml compare data/penguins.csv --target species --folds 5
    """
    report_options.validate_paths([file])
    setup = task.build_setup()
    with show_progress_bar("Comparing") as progress:
        report = reports.compare(
            task.read_table(file, read_options),
            task.target,
            setup,
            series=series,
            sklearn=find_spec("sklearn") is not None if sklearn is None else sklearn,
            folds=folds,
            forest_sizes=_PLOTTED_FOREST_SIZES if report_options.plot_path else (),
            progress=progress,
        )
    report_options.print_report(expect(report))


def run_regularize(
    file: DataFileArgument,
    task: TaskOptions,
    report_options: ReportOptions,
    read_options: ReadOptions,
    alphas: Annotated[str, typer.Option(metavar="A,B", help="The alphas to try for ridge.")] = "0,0.1,1,10,100",
    lasso_alphas: Annotated[
        str, typer.Option(metavar="A,B", help="The alphas to try for lasso, besides the best on its path.")
    ] = "23.5",
    degree: Annotated[
        int | None, typer.Option(metavar="N", help="The polynomial degree. By default 2, for up to 30 numeric columns.")
    ] = None,
    z_score: Annotated[float, typer.Option(metavar="Z", help="Remove rows beyond this z-score; 0 keeps all.")] = 3.0,
    validation_size: Annotated[
        float, typer.Option(metavar="FRACTION", help="The fraction of training rows on which alpha is selected.")
    ] = 0.3,
) -> None:
    """Select alpha for ridge and lasso, and score them.

    Example: foldml regularize data/wine.csv --target alcohol --features proline,hue
    """
    report_options.validate_paths([file])
    setup = task.build_setup()
    ridge_values, lasso_values = _parse_numbers("--alphas", alphas), _parse_numbers("--lasso-alphas", lasso_alphas)
    with show_progress_bar("Fitting"):
        report = reports.regularize(
            task.read_table(file, read_options),
            task.target,
            setup,
            alphas=ridge_values,
            lasso_alphas=lasso_values,
            degree=degree,
            z_score=z_score or None,
            validation_size=validation_size,
        )
    report_options.print_report(expect(report))
