"""A chart as a value that any figure can hold, and the style that all charts share. Sizes are in inches."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
lazy from matplotlib.artist import Artist
lazy from matplotlib.axes import Axes
lazy from matplotlib.axis import Axis
lazy from matplotlib.ticker import FuncFormatter, NullFormatter

from foldml._base.arrays import Floats
from foldml.plot._fonts import fit_label, measure_text_width

COLORS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#7f3c8d", "#8c6d31", "#1b1b1b", "#a6b727")
ANNOTATION_COLOR, GRID_COLOR, UNLABELED_COLOR = "#666666", "#dddddd", "#c4c4c4"
DEFAULT_WIDTH, DEFAULT_HEIGHT = 6.0, 3.8
CHARACTER_WIDTH = 0.075
"""The width of one character of a 9-point label, with a small margin."""
_MAX_LEGEND_LABEL_WIDTH = 34
_MIN_LOG_SCALE_RATIO = 20

# An alias is evaluated lazily. `NamedTuple` evaluates its annotations, which would import matplotlib.
type _DrawFunction = Callable[[Axes], None]


class Chart(NamedTuple):
    title: str
    width: float
    height: float
    draw: _DrawFunction


def get_color(index: int) -> str:
    return COLORS[index % len(COLORS)]


def measure_legend_width(names: Sequence[object]) -> float:
    widths = (measure_text_width(fit_label(name, _MAX_LEGEND_LABEL_WIDTH, 2)) for name in names)
    return 0.6 + CHARACTER_WIDTH * max(widths, default=0)


def add_legend(axes: Axes, handles: Sequence[Artist], names: Sequence[object]) -> None:
    """Add a legend to the right of `axes`, where it covers no data."""
    labels = [fit_label(name, _MAX_LEGEND_LABEL_WIDTH, 2) for name in names]
    axes.legend(handles, labels, loc="upper left", bbox_to_anchor=(1.01, 1), frameon=False, fontsize=9, borderaxespad=0)


def set_plain_tick_format(axis: Axis) -> None:
    """Format the ticks of a logarithmic axis as plain numbers, because math text is disabled on every figure."""
    axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    axis.set_minor_formatter(NullFormatter())


def select_x_scale(axes: Axes, values: Floats) -> None:
    """Use a logarithmic x scale if the non-negative `values` span a wide range, or `symlog` if they also include 0."""
    positive = values[values > 0]
    if len(positive) == 0 or positive.max() < _MIN_LOG_SCALE_RATIO * positive.min():
        return
    if len(positive) == len(values):
        axes.set_xscale("log")
    else:
        axes.set_xscale("symlog", linthresh=10 ** np.floor(np.log10(positive.min())), linscale=0.9)
    set_plain_tick_format(axes.xaxis)
