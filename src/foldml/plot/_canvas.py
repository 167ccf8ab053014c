"""Layout of charts on a figure. This is the only module that imports matplotlib eagerly, so import it lazily."""

from collections.abc import Sequence
from io import BytesIO

from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.text import Text

from foldml.plot._chart import ANNOTATION_COLOR, Chart
from foldml.plot._fonts import DEFAULT_FONT, MISSING_GLYPH, find_font

_MAX_ROW_WIDTH = 14.0
_MISSING_GLYPH_NOTE = (
    f"{MISSING_GLYPH}: no installed font has this character; for Japanese, install Noto Sans CJK or IPAex."
)


class _NotebookFigure(Figure):
    """A figure that displays in a notebook without pyplot."""

    def _repr_png_(self) -> bytes:
        return encode_figure(self, "png")


def encode_figure(figure: Figure, image_format: str) -> bytes:
    buffer = BytesIO()
    figure.savefig(buffer, format=image_format, dpi="figure")
    return buffer.getvalue()


def draw_charts(charts: Sequence[Chart]) -> Figure:
    rows = _pack_rows(charts)
    row_heights = [max(chart.height for chart in row) for row in rows]
    width = max(sum(chart.width for chart in row) for row in rows)
    layout = ConstrainedLayoutEngine(w_pad=0.08, h_pad=0.08)
    figure = _NotebookFigure(figsize=(width, sum(row_heights)), dpi=120, layout=layout, facecolor="white")
    FigureCanvasAgg(figure)
    grid = figure.add_gridspec(len(rows), 1, height_ratios=row_heights)
    for row_index, row in enumerate(rows):
        row_figure = figure if len(rows) == 1 else figure.add_subfigure(grid[row_index])
        row_grid = row_figure.add_gridspec(1, len(row), width_ratios=[chart.width for chart in row], wspace=0.06)
        for column_index, chart in enumerate(row):
            axes = row_figure.add_subplot(row_grid[column_index])
            axes.spines[["top", "right"]].set_visible(False)
            axes.set_axisbelow(True)
            axes.set_title(chart.title, loc="left", fontsize=11, fontweight="bold")
            chart.draw(axes)
    _configure_text(figure)
    return figure


def _pack_rows(charts: Sequence[Chart]) -> list[list[Chart]]:
    """Fill rows from left to right, and start a new row when a chart would exceed the maximum width."""
    rows: list[list[Chart]] = []
    for chart in charts:
        if rows and sum(previous.width for previous in rows[-1]) + chart.width <= _MAX_ROW_WIDTH:
            rows[-1].append(chart)
        else:
            rows.append([chart])
    return rows


def _configure_text(figure: Figure) -> None:
    """Disable math text and TeX, add fallback fonts, and explain any missing glyph."""
    if any(MISSING_GLYPH in text.get_text() for text in figure.findobj(Text)):
        figure.supxlabel(_MISSING_GLYPH_NOTE, fontsize=8, color=ANNOTATION_COLOR)
    for text in figure.findobj(Text):
        text.set(parse_math=False, usetex=False)
        if fallback_fonts := sorted(set(filter(None, map(find_font, text.get_text()))) - {DEFAULT_FONT}):
            # A fallback font may have no bold face.
            text.set(fontfamily=[DEFAULT_FONT, *fallback_fonts], fontweight="normal")
