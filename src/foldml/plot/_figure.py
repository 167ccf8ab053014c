"""Creating and saving figures, after checking that matplotlib is installed."""

from collections.abc import Callable, Iterable
from pathlib import Path

from returns.result import Result, Success
lazy from matplotlib.figure import Figure

from foldml._base import atomic, checks
from foldml._base.extras import require_extra
from foldml._base.paths import FilePath, parse_path
from foldml._base.results import catch_resource_errors, collect_results
from foldml.plot._chart import Chart
lazy from foldml.plot._canvas import draw_charts, encode_figure

_IMAGE_FORMATS = ("png", "svg", "pdf")


def build_figure(build_charts: Callable[[], Iterable[Result[Chart, str]]]) -> Result[Figure, str]:
    """Draw the charts on one figure. Building a chart looks up fonts, so it must follow the check for matplotlib."""
    return Result.do(
        draw_charts(charts) for _ in require_extra("matplotlib", "plot") for charts in collect_results(build_charts())
    )


def build_single_figure(build_chart: Callable[[], Result[Chart, str]]) -> Result[Figure, str]:
    return build_figure(lambda: [build_chart()])


@catch_resource_errors
def format_of(path: FilePath) -> Result[str, str]:
    """Return the image format that the extension of `path` selects, or a failure if `save` cannot write it.

    >>> format_of("tree.SVG")
    <Success: svg>
    """
    return require_extra("matplotlib", "plot").bind(lambda _: parse_path(path)).bind(_parse_extension)


def _parse_extension(path: Path) -> Result[str, str]:
    if (image_format := path.suffix.lower().removeprefix(".")) in _IMAGE_FORMATS:
        return Success(image_format)
    return checks.report_invalid_value("path", str(path), "an image file name that ends in .png, .svg or .pdf")


@catch_resource_errors
def save(figure: Figure, path: FilePath) -> Result[Path, str]:
    """Write `figure` atomically as PNG, SVG or PDF, according to the extension of `path`.

    >>> from foldml import plot, tree
    >>> save(plot.tree(tree.Leaf("a")).unwrap(), "leaf.png").unwrap().name
    'leaf.png'
    """
    return Result.do(
        saved_path
        for image_format in format_of(path)
        for _ in checks.validate_type("figure", figure, Figure)
        for saved_path in atomic.write_file(path, encode_figure(figure, image_format))
    )
