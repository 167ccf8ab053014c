"""The text of labels and split conditions."""

from collections.abc import Iterable

from foldml._base import checks
from foldml._base.text import format_printable, format_value
from foldml._input import DateEncoding, format_date
from foldml._model.probability import Distribution
from foldml._trees.constants import PRESENCE_THRESHOLD
from foldml._trees.splits import CategorySplit, Side, Split, is_well_typed

DEFAULT_DIGITS = 4
_MAX_DIGITS = 30


def format_decimal(value: float, digits: int) -> str:
    """Format `value` with `digits` decimals, or with that many significant digits if every decimal would be 0."""
    if not (type(digits) is int and 0 <= digits <= _MAX_DIGITS):  # avoids a `Result` for each node
        digits = checks.validate_integer("digits", digits, 0, _MAX_DIGITS).value_or(DEFAULT_DIGITS)
    return f"{value:.{max(digits, 1)}g}" if 0 < abs(value) < 10.0**-digits else f"{value:.{digits}f}"


def format_threshold(threshold: float, dates: DateEncoding | None, digits: int) -> str:
    if dates is None or not abs(threshold) < PRESENCE_THRESHOLD:
        return format_decimal(threshold, digits)
    return format_date(threshold, dates)


def format_feature(split: Split | CategorySplit) -> str:
    """Format the column name of `split`, which in an ill-formed tree may be any object."""
    return format_printable(getattr(split, "feature", "?"))


def format_category_set(categories: Iterable[str]) -> str:
    names = (repr(name) if "," in name or name != name.strip() or not name else name for name in sorted(categories))
    return "{" + ", ".join(map(format_printable, names)) + "}"


def label_text(label: object, digits: int = 4) -> str:
    """Format the label of a leaf on one line.

    >>> label_text(2 / 3), label_text("a")
    ('0.6667', 'a')
    """
    if isinstance(label, Distribution):
        return ", ".join(f"{format_printable(name)}: {format_decimal(value, digits)}" for name, value in label.items())
    return format_decimal(label, digits) if type(label) is float else format_printable(label)


def side_text(split: Split | CategorySplit, side: Side, digits: int = 4) -> str:
    """Format the condition that sends a row to `side`, without the column name.

    >>> side_text(Split("width", 0.5, 0.0, Side.RIGHT), Side.RIGHT)
    '> 0.5000 or missing'
    """
    if not is_well_typed(split):
        return f"{'left' if side is Side.LEFT else 'right'} of the ill-formed split {format_value(split)}"
    match split:
        case Split() if split.threshold == PRESENCE_THRESHOLD and split.gaps is Side.RIGHT:
            return "is present" if side is Side.LEFT else "is missing"
        case CategorySplit() if side is Side.RIGHT and not split.right:
            return "is missing"
        case Split():
            condition = f"{'<=' if side is Side.LEFT else '>'} {format_threshold(split.threshold, split.dates, digits)}"
        case CategorySplit():
            condition = f"in {format_category_set(split.left if side is Side.LEFT else split.right)}"
    return f"{condition} or missing" if split.gaps is side else condition
