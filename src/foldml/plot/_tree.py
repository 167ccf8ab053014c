"""A diagram of a tree. It runs from left to right, so that long names and many leaves do not overlap."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate

from returns.result import Result
lazy from matplotlib.axes import Axes
lazy from matplotlib.colors import to_rgb
lazy from matplotlib.figure import Figure

from foldml import tree as trees
from foldml._base import checks
from foldml._base.results import catch_resource_errors
from foldml._base.text import format_count
from foldml._model.description import resolve_label
from foldml.plot._chart import ANNOTATION_COLOR, CHARACTER_WIDTH, Chart, get_color
from foldml.plot._figure import build_single_figure
from foldml.plot._fonts import fit_label, measure_text_width
from foldml.tree import Branch, CategorySplit, Leaf, Side, Split, Tree

_LINE_HEIGHT = 0.15
_BOX_PADDING = 0.3
_MAX_CONDITION_WIDTH = 26
"""In characters."""
_MAX_DEPTH = 8
_EDGE_COLOR = "#999999"


@dataclass(frozen=True, slots=True)
class _Box:
    """A node in the diagram. A box without `children` is a leaf or a truncated subtree."""

    node: Tree[object]
    depth: int
    row: float
    text: str
    condition: str
    """The label of the edge from the parent."""
    children: tuple[_Box, ...] = ()

    @property
    def width(self) -> float:
        return CHARACTER_WIDTH * measure_text_width(self.text) + _BOX_PADDING

    @property
    def last_row(self) -> int:
        return self.children[-1].last_row if self.children else int(self.row)

    def traverse_preorder(self) -> Iterator[_Box]:
        yield self
        for child in self.children:
            yield from child.traverse_preorder()


def _compute_layout(model: Tree[object], max_depth: int, digits: int, node_rows: Mapping[str, int]) -> _Box:
    """Assign consecutive rows to the boxes without children, and center each parent between its children."""

    def build_box(node: Tree[object], path: str, first_row: int, condition: str) -> _Box:
        depth, suffix = len(path), f"  ({format_count(node_rows[path], 'row')})" if path in node_rows else ""
        match node:
            case Leaf(label):
                return _Box(
                    node, depth, first_row, fit_label(trees.label_text(label, digits), 34, 2) + suffix, condition
                )
            case Branch() if depth == max_depth:
                return _Box(node, depth, first_row, f"… {trees.leaf_count(node):,} leaves{suffix}", condition)
            case Branch(split, left, right):
                upper = build_box(left, f"{path}L", first_row, _format_condition(split, Side.LEFT, digits))
                lower = build_box(right, f"{path}R", upper.last_row + 1, _format_condition(split, Side.RIGHT, digits))
                row = (upper.row + lower.row) / 2
                return _Box(node, depth, row, fit_label(split.feature, 20, 2), condition, (upper, lower))

    return build_box(model, "", 0, "")


def _format_condition(split: Split | CategorySplit, side: Side, digits: int) -> str:
    if isinstance(split, Split) or (side is Side.RIGHT and not split.right):
        return fit_label(trees.side_text(split, side, digits).replace("<=", "≤"), _MAX_CONDITION_WIDTH, 2)
    categories = sorted(split.left if side is Side.LEFT else split.right)
    names = [fit_label(category, _MAX_CONDITION_WIDTH - 2) for category in categories]
    # The first line has as many complete names as fit. The second line names or counts the remainder.
    end_offsets = accumulate(measure_text_width(name) + len(", ") for name in names)
    listed_count = max(1, sum(offset <= _MAX_CONDITION_WIDTH + len(", ") for offset in end_offsets))
    first_line, second_line = ", ".join(names[:listed_count]), names[listed_count:]
    if len(second_line) == 1:
        first_line += ","
    elif second_line:
        second_line = [f"or {len(second_line):,} more"]
    if split.gaps is side:
        second_line.append("or missing")
    return "\n".join(filter(None, (first_line, " ".join(second_line))))


def _assign_leaf_colors(boxes: Sequence[_Box]) -> dict[int, tuple[str, float]]:
    """Return each leaf's color and opacity, by index in `boxes`. A class selects the color, a number the opacity."""
    labels = {index: box.node.label for index, box in enumerate(boxes) if isinstance(box.node, Leaf)}
    if numbers := {index: label for index, label in labels.items() if isinstance(label, float)}:
        minimum = min(numbers.values())
        value_range = max(numbers.values()) - minimum or 1
        return {index: (get_color(0), 0.08 + 0.5 * (value - minimum) / value_range) for index, value in numbers.items()}
    class_names = {index: str(resolve_label(label)) for index, label in labels.items()}
    sorted_names = sorted(set(class_names.values()))
    return {index: (get_color(sorted_names.index(name)), 0.3) for index, name in class_names.items()}


def build_tree_chart(
    model: Tree[object], max_depth: int = 4, digits: int = 4, node_rows: Mapping[str, int] = frozendict()
) -> Chart:
    root = _compute_layout(model, max_depth, digits, node_rows)
    boxes = list(root.traverse_preorder())
    levels = [[box for box in boxes if box.depth == depth] for depth in range(max(box.depth for box in boxes) + 1)]
    # A level consists of its edge labels and then its boxes. A leaf may be wider, since nothing lies to its right.
    edge_widths = [
        max(CHARACTER_WIDTH * 0.9 * measure_text_width(box.condition) for box in level) + 0.3 for level in levels
    ]
    box_widths = [max((box.width for box in level if box.children), default=0) for level in levels]
    level_widths = map(sum, zip(box_widths[:-1], edge_widths[1:], strict=True))
    level_offsets = list(accumulate(level_widths, initial=0.15))
    width = max(level_offsets[box.depth] + box.width for box in boxes)
    line_count = 1 + max(text.count("\n") for box in boxes for text in (box.text, box.condition))
    row_height, row_count = 0.2 + _LINE_HEIGHT * line_count, root.last_row + 1

    def draw_tree(axes: Axes) -> None:
        leaf_colors = _assign_leaf_colors(boxes)
        for index, box in enumerate(boxes):
            box_x = level_offsets[box.depth]
            _draw_box(axes, box, box_x, *leaf_colors.get(index, (ANNOTATION_COLOR, 0.07 if box.children else 0.0)))
            for child in box.children:
                bend_x, child_x = box_x + box_widths[box.depth], level_offsets[child.depth]
                edge_y = [box.row, box.row, child.row, child.row]
                axes.plot([box_x, bend_x, bend_x, child_x], edge_y, color=_EDGE_COLOR, linewidth=1)
                axes.text(bend_x + 0.07, child.row - 0.05, child.condition, va="bottom", fontsize=8, in_layout=False)
        axes.set(xlim=(0, width), ylim=(row_count - 0.5, -0.8))
        axes.set_axis_off()

    depth = trees.depth(model)
    title = f"tree of depth {depth:,}" + (f", cut at {max_depth}" if depth > max_depth else "")
    return Chart(title, max(width + 0.15, 2.8), row_height * (row_count + 0.3) + 0.4, draw_tree)


def _draw_box(axes: Axes, box: _Box, x: float, color: str, opacity: float) -> None:
    is_truncated = isinstance(box.node, Branch) and not box.children
    style = {
        "boxstyle": "round,pad=0.35",
        # Blended with white instead of transparent, so that the box hides the edge behind it.
        "facecolor": tuple(1 - opacity * (1 - channel) for channel in to_rgb(color)),
        "edgecolor": color,
        "linewidth": 0.8,
        "linestyle": "--" if is_truncated else "-",
    }
    axes.text(x, box.row, box.text, va="center", fontsize=9, bbox=style, in_layout=False)


@catch_resource_errors
def tree[L](model: Tree[L], max_depth: int = 4, digits: int = 4) -> Result[Figure, str]:
    """Plot a tree down to `max_depth`, which is at most 8. A deeper subtree is drawn as one box with its leaf count.

    >>> tree(Branch(Split("width", 0.5, 0.0), Leaf("narrow"), Leaf("wide")))
    <Success: Figure(...)>
    """
    return build_single_figure(
        lambda: Result.do(
            build_tree_chart(model, valid_depth, valid_digits)
            for _ in checks.validate_type("model", model, Leaf, Branch)
            for valid_depth in checks.validate_integer("max_depth", max_depth, 0, _MAX_DEPTH)
            for valid_digits in checks.validate_integer("digits", digits, 0, 17)
        )
    )
