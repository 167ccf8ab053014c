"""The base class of reports, the blocks that they consist of, and their rendering as text and HTML."""

import html
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from foldml._base.text import escape_html, format_html_grid, format_printable, format_text_grid

_MAX_IMPORTANCE_ROWS = 20


class Grid(NamedTuple):
    header: Sequence[object]
    rows: Sequence[Sequence[object]]
    caption: str = ""


class Listing(NamedTuple):
    """Preformatted text, in which terminal control characters are already escaped."""

    text: str
    caption: str


type Lines = list[str]
type Block = Lines | Grid | Listing


@dataclass(frozen=True, slots=True, repr=False, kw_only=True)
class Report:
    """The result of an analysis. It prints as text, displays in a notebook, and converts to JSON data."""

    notes: tuple[str, ...] = ()
    """The automatic decisions that were made, and the results that could not be computed."""

    def _build_blocks(self) -> Sequence[Block]:
        """Return the displayed content, without the notes. Empty blocks are skipped."""
        raise NotImplementedError

    def _build_dict(self) -> dict[str, object]:
        """Return the content of `to_dict`, without the notes."""
        raise NotImplementedError

    def to_dict(self) -> dict[str, object]:
        """Return every value at full precision, in types that `json.dumps` accepts."""
        return {**self._build_dict(), "notes": list(map(str, self.notes))}

    def _build_page(self) -> Iterable[Block]:
        return filter(None, [*self._build_blocks(), [f"Note: {note}" for note in self.notes]])

    def __repr__(self) -> str:
        return "\n\n".join(map(_render_text, self._build_page()))

    def _repr_html_(self) -> str:
        return "".join(map(_render_html, self._build_page()))


def _render_text(block: Block) -> str:
    match block:
        case Grid(header, rows, caption):
            return "\n".join(filter(None, (format_printable(caption), format_text_grid(header, rows))))
        case Listing(text, caption):
            return f"{format_printable(caption)}\n{text.rstrip()}"
        case list():
            return "\n".join(map(format_printable, block))


def _render_html(block: Block) -> str:
    match block:
        case Grid(header, rows, caption):
            return (_render_html([caption]) if caption else "") + format_html_grid(header, rows)
        case Listing(text, caption):
            return f"{_render_html([caption])}<pre>{html.escape(text)}</pre>"
        case list():
            return f"<p>{'<br>'.join(map(escape_html, block))}</p>"


def format_names(names: Sequence[object], max_count: int = 12) -> str:
    """List the first `max_count` names and count the rest. One or two further names are listed instead of counted."""
    if len(names) <= max_count + 2:
        return ", ".join(map(format_printable, names)) or "none"
    return f"{', '.join(map(format_printable, names[:max_count]))} and {len(names) - max_count:,} more"


def truncate_grid(grid: Grid, max_rows: int) -> Grid:
    if len(grid.rows) <= max_rows:
        return grid
    footer = [f"({len(grid.rows) - max_rows:,} more)", *[""] * (len(grid.header) - 1)]
    return grid._replace(rows=[*grid.rows[:max_rows], footer])


def build_importance_grid(importances: Mapping[str, float], title: str, method: str) -> Grid:
    ranked = sorted(importances.items(), key=lambda item: -item[1])
    rows = [[name, f"{importance:.4f}"] for name, importance in ranked]
    return truncate_grid(Grid(["column", "importance"], rows, f"{title}, by {method}:"), _MAX_IMPORTANCE_ROWS)
