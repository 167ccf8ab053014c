"""Formatting and escaping users' values for messages, terminals and notebooks."""

import reprlib
import unicodedata
from collections.abc import Iterable, Sequence
from enum import Enum
lazy import html

_SHORT_REPR = reprlib.Repr(maxstring=80, maxother=80)


def format_value(value: object) -> str:
    """Return an abbreviated `repr`, which also escapes control characters."""
    if isinstance(value, int) and value.bit_length() > 256:
        return f"an integer of {value.bit_length():,} bits"
    return _SHORT_REPR.repr(value)


def format_values(values: Sequence[object], max_count: int = 8) -> str:
    """List the first `max_count` values, and count the rest."""
    suffix = f" and {len(values) - max_count:,} more" if len(values) > max_count else ""
    return ", ".join(map(format_value, values[:max_count])) + suffix


def format_type(value_type: type) -> str:
    """Return the name of a type. A type of a public foldml package is qualified by it, as in `tree.Settings`."""
    root, _, path = value_type.__module__.partition(".")
    is_qualified = root == "foldml" and not path.startswith("_")
    return f"{path.partition('.')[0]}." * is_qualified + format_printable(value_type.__name__)


def format_printable(value: object) -> str:
    """Format a name or label on one line, with terminal control characters escaped."""
    text = value.name if isinstance(value, Enum) else str(value)
    return text if text.isprintable() else "".join(map(_escape_character, text))


def _escape_character(character: str) -> str:
    return character if character.isprintable() or unicodedata.category(character) == "Zs" else repr(character)[1:-1]


def format_number(number: float) -> str:
    """Format a number without a redundant fraction: `3`, not `3.0`."""
    return str(int(number)) if number.is_integer() and abs(number) < 1e16 else repr(number)


def format_count(count: int, noun: str, plural: str = "") -> str:
    """Format a count with its noun.

    >>> format_count(1, "row"), format_count(1200, "leaf", "leaves")
    ('1 row', '1,200 leaves')
    """
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def format_score(score: float) -> str:
    """Format a score with four decimals, or with an exponent if it is very small or very large."""
    return f"{score:.4f}" if score == 0 or 1e-4 <= abs(score) < 1e9 else f"{score:.3e}"


def _measure_display_width(text: str) -> int:
    return sum(2 if unicodedata.east_asian_width(character) in "WF" else 1 for character in text)


def format_text_grid(header: Sequence[object], rows: Iterable[Sequence[object]]) -> str:
    """Align cells in columns. A full-width character counts as two."""
    lines = [[format_printable(cell) for cell in line] for line in (header, *rows)]
    widths = [max(map(_measure_display_width, column)) for column in zip(*lines, strict=True)]

    def pad_cell(cell: str, width: int) -> str:
        return cell + " " * (width - _measure_display_width(cell))

    return "\n".join("  ".join(map(pad_cell, line, widths, strict=True)).rstrip() for line in lines)


def escape_html(value: object) -> str:
    """Escape `value` for a notebook. Each `$` gets its own element, so that it cannot open a formula."""
    return html.escape(format_printable(value)).replace("$", "<span>$</span>")


def format_html_grid(header: Sequence[object], rows: Iterable[Sequence[object]]) -> str:
    def format_row(tag: str, cells: Sequence[object]) -> str:
        return "<tr>" + "".join(f"<{tag}>{escape_html(cell)}</{tag}>" for cell in cells) + "</tr>"

    return f"<table>{format_row('th', header)}{''.join(format_row('td', row) for row in rows)}</table>"


class Tabular:
    """Base class of a value that displays as a grid in terminals and notebooks. A dataclass needs `repr=False`."""

    __slots__ = ()

    def _build_grid(self) -> tuple[Sequence[object], Sequence[Sequence[object]]]:
        """Return the header and the rows."""
        raise NotImplementedError

    def __repr__(self) -> str:
        return format_text_grid(*self._build_grid())

    def _repr_html_(self) -> str:
        return format_html_grid(*self._build_grid())
