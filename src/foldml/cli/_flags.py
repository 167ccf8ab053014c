"""Formatting of the library's messages for the command line, where a parameter is a flag."""

import csv
import io
import re
import shlex
from collections.abc import Sequence
from enum import Enum

from foldml._base.messages import Alternative, Argument, Parameter, Segment, get_segments
from foldml._base.text import format_printable, format_value

_SAME_NAME_PARAMETERS = (
    *("encoding", "separator", "decimal", "skip", "footer", "header", "names", "columns", "text", "numbers"),
    *("missing", "ignore_case", "target", "features", "drop", "kind", "weights", "date_order", "test_size", "time"),
    *("group", "seed", "model", "max_depth", "min_leaf", "pruning", "l1", "l2", "alpha", "balanced", "threads"),
    *("probabilities", "keep", "name", "tree_depth", "series", "folds", "sklearn", "alphas", "lasso_alphas"),
    *("degree", "z_score", "validation_size", "sheet"),
)
FLAGS = frozendict(
    {name: "--" + name.replace("_", "-") for name in _SAME_NAME_PARAMETERS},
    n_trees="--trees",
    order="--date-order",
    training_data="--train",
)
"""The flag of each parameter that has one."""
_NEGATABLE_PARAMETERS = frozenset({"header", "sklearn"})
"""These have a second flag with the prefix `--no-`."""
_REPEATED_PARAMETERS = frozenset({"missing"})
"""These take one value per flag, because a value may contain a comma. Other lists are comma-separated."""
_SPECIAL_VALUES = frozendict({("separator", "\t"): "tab", ("z_score", None): "0"})


def format_message(message: str) -> str:
    """Format `message` with a flag for each parameter that has one. Its plain text is never modified.

    >>> from foldml._base.messages import build_message
    >>> cell = "skip=2"
    >>> print(format_message(build_message(t"Line 3 has {cell}; pass {Argument('text', ['a b'])}.")))
    Line 3 has skip=2; pass --text 'a b'.
    """
    return "".join(map(_format_segment, get_segments(message)))


def _format_segment(segment: Segment) -> str:
    match segment:
        case str():
            return segment
        case Parameter(name):
            return FLAGS.get(name, name)
        case Argument(name, value):
            return _format_argument(name, value) if name in FLAGS else str(segment)
        case Alternative(_, command_line):
            return format_message(command_line)


def _format_argument(name: str, value: object) -> str:
    flag = FLAGS[name]
    if isinstance(value, str | None) and (name, value) in _SPECIAL_VALUES:
        return f"{flag} {_SPECIAL_VALUES[name, value]}"
    if value is True or _is_placeholder(value):
        return flag
    if value is False and name in _NEGATABLE_PARAMETERS:
        return flag.replace("--", "--no-", 1)
    if value is False or value is None:
        return f"no {flag}"
    if not isinstance(value, list | tuple):
        return f"{flag} {_quote_value(value)}"
    if name in _REPEATED_PARAMETERS:
        return " ".join(_format_argument(name, item) for item in value)
    return f"{flag} {'A,B,...' if any(map(_is_placeholder, value)) else _quote_value(_join_items(value))}"


def _is_placeholder(value: object) -> bool:
    """Return whether `value` is `...`, or text so long that messages abbreviate it and it could not be copied."""
    return value is ... or (isinstance(value, str) and format_value(value) != repr(value))


def _quote_value(value: object) -> str:
    """Format `value` as one shell word."""
    text = value.name.lower().replace("_", "-") if isinstance(value, Enum) else format_printable(value)
    if re.fullmatch(r"\w[\w.,-]*", text):  # `shlex.quote` would quote non-ASCII letters
        return text
    # A shell needs no quotes around these characters, but a reader would take them for the sentence's punctuation.
    return f"'{text}'" if text in (".", ",", "-") else shlex.quote(text)


def _join_items(items: Sequence[object]) -> str:
    """Format `items` as one CSV row, which is the inverse of `split_items`."""
    buffer = io.StringIO()
    csv.writer(buffer, lineterminator="").writerow(items)
    return buffer.getvalue()
