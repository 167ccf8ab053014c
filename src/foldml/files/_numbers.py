"""Parsing of formatted numbers and missing-value markers, and detection of the decimal mark."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import NamedTuple

from foldml._input import MAX_EXACT_INTEGER

_SPREADSHEET_ERRORS = ("#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?", "#NULL!")
UNAMBIGUOUS_MISSING_MARKERS = frozenset(
    {"", "?", "N/A", "n/a", "NaN", "nan", "NULL", "null", "<NA>", "\\N", *_SPREADSHEET_ERRORS}
)
"""These are missing even in a text column. `NA` (a country code) and `None` (a survey response) can be categories."""
COMMON_MISSING_MARKERS = UNAMBIGUOUS_MISSING_MARKERS | {"NA", "-"}
"""The markers that the fast paths for numeric columns recognize."""
_MISSING_WORDS = ("na", "n.a.", "-nan", "+nan", "none", "nil", "missing", "欠損", "欠測")
_LOWERCASE_MISSING_MARKERS = frozenset({*map(str.lower, UNAMBIGUOUS_MISSING_MARKERS), *_MISSING_WORDS})
_PLACEHOLDER_CHARACTERS = "-–—―－.…*?"
_MARKER_TO_NAN = frozendict.fromkeys(COMMON_MISSING_MARKERS, "nan")

_FULL_WIDTH_TO_ASCII = frozendict({code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)})
# A dict, because `str.translate` is slower with any other mapping.
_CHARACTER_TRANSLATION = {**_FULL_WIDTH_TO_ASCII, **str.maketrans("−’￥\u00a0\u2009\u202f\u3000", "-'¥    ")}
_CURRENCY = "[$€£¥₩₹円]"
_DECIMAL_POINT_CURRENCIES = frozenset("$£¥₩₹円")
_INFINITY = re.compile(r"[+-]?(inf|infinity|∞)", re.IGNORECASE)
_PLAIN_NUMBER_BYTES = frozendict({mark: f"0123456789+-eE{mark}\0".encode() for mark in ".,"})
_LEADING_ZERO = re.compile(b"\x000[0-9]")
_DIGITS_TO_ZERO = bytes.maketrans(b"123456789E", b"000000000e")
_MAX_DECIMAL_MARK_VOTES = 20

match_number_candidate = re.compile(
    r"\W*+(?:\d[\d\s.,'’，．]*+(?:[eE][+-]?\d++)?+[\W円]*+|(?i:inf|infinity)|(?<=∞))"
).fullmatch
"""A fast prefilter that matches every number and rejects most text."""


def _compile_number_pattern(decimal_mark: str, thousands_mark: str) -> re.Pattern[str]:
    grouped = "|".join(rf"[1-9]\d{{0,2}}(?:[{mark}]\d{{3}})+" for mark in (thousands_mark, " ", "'"))
    indian_grouped = r"|[1-9]\d?(?:,\d\d)+,\d{3}" if thousands_mark == "," else ""
    return re.compile(
        rf"(?P<parenthesis>\()?(?P<sign>[+-]?)(?:(?P<prefix>{_CURRENCY}) ?(?P<inner_sign>[+-]?))?"
        rf"(?=[{decimal_mark}]?\d)(?P<integer>{grouped}{indian_grouped}|\d*)(?:[{decimal_mark}](?P<fraction>\d*))?"
        rf"(?:[eE](?P<exponent>[+-]?\d{{1,4}}))?(?: ?(?P<suffix>{_CURRENCY}|%))?(?(parenthesis)\))",
        re.ASCII,
    )


_NUMBER_PATTERNS = frozendict({".": _compile_number_pattern(".", ","), ",": _compile_number_pattern(",", ".")})


class ParsedNumber(NamedTuple):
    value: float
    unit: str
    """A currency sign, `%` or the empty string."""
    is_exact: bool
    """False for an integer that float64 rounds."""
    is_zero_padded: bool
    """True for an integer with a leading zero, which suggests an identifier. False for a measurement such as `05.3`."""


def is_missing_marker(cell: str) -> bool:
    """Return whether `cell` is a missing value if its column is numeric."""
    return cell.lower() in _LOWERCASE_MISSING_MARKERS or not cell.strip(_PLACEHOLDER_CHARACTERS)


def is_boolean(cell: str) -> bool:
    return cell.lower() in ("false", "true")


def normalize_width(cell: str) -> str:
    """Replace full-width characters, and typographic signs and spaces, with their plain forms."""
    return cell if cell.isascii() else cell.translate(_CHARACTER_TRANSLATION)


def collect_digit_patterns(cells: Sequence[str]) -> set[str]:
    """Return the distinct cells after replacing each digit with 0. Many dates or identifiers have few patterns."""
    return set("\0".join(cells).encode().translate(_DIGITS_TO_ZERO).decode().split("\0"))


def may_contain_numbers(cells: Sequence[str]) -> bool:
    return any(map(match_number_candidate, collect_digit_patterns(cells)))


def parse_plain_column(cells: Sequence[str], decimal_mark: str) -> list[float] | None:
    """Parse `cells` with `float`, or return `None` unless each is an unformatted number or a common missing marker."""
    # The first two cells rule out most text columns.
    if not all(cell in COMMON_MISSING_MARKERS or match_number_candidate(cell) for cell in cells[:2]):
        return None
    return _parse_floats(cells, decimal_mark) or _parse_floats(
        list(map(_MARKER_TO_NAN.get, cells, cells, strict=True)), decimal_mark
    )


def _parse_floats(cells: Sequence[str], decimal_mark: str) -> list[float] | None:
    joined = b"\0" + "\0".join(cells).encode()
    if joined.replace(b"\0nan", b"").translate(None, _PLAIN_NUMBER_BYTES[decimal_mark]) or _LEADING_ZERO.search(joined):
        return None
    try:
        values = list(map(float, cells if decimal_mark == "." else [cell.replace(",", ".") for cell in cells]))
    except ValueError:
        return None
    patterns = joined.translate(_DIGITS_TO_ZERO)
    may_be_inexact = b"e" in patterns or b"0" * 16 in patterns
    return None if may_be_inexact and any(abs(value) >= MAX_EXACT_INTEGER for value in values) else values


def parse_number(cell: str, decimal_mark: str) -> ParsedNumber | None:
    """Parse a number that may have thousands separators, a currency sign or a percent sign."""
    if (match := _NUMBER_PATTERNS[decimal_mark].fullmatch(cell := normalize_width(cell))) is None:
        return ParsedNumber(float("inf"), "", True, False) if _INFINITY.fullmatch(cell) else None
    parenthesis, sign, prefix, inner_sign, integer, fraction, exponent, suffix = match.groups("")
    signs, unit = parenthesis + sign + inner_sign, prefix + suffix
    # Parentheses negate only an amount such as (1.50). A bare (3) is a footnote or the number of a survey response.
    if len(signs) > 1 or len(unit) > 1 or (parenthesis and cell[1:-1].isdigit()):
        return None
    digits = integer if integer.isdigit() else "".join(filter(str.isdigit, integer))
    magnitude = float(f"{digits}.{fraction}e{int(exponent or 0) - 2 * (unit == '%')}")
    is_exact = len(digits) < 16 or bool(fraction or exponent or unit) or f"{magnitude:.0f}" == digits.lstrip("0")
    is_zero_padded = len(digits) > 1 and cell[0] == "0" and not (fraction or unit)
    return ParsedNumber(-magnitude if signs in ("-", "(") else magnitude, unit, is_exact, is_zero_padded)


def is_number(cell: str) -> bool:
    """Return whether `cell` parses with either decimal mark."""
    return match_number_candidate(cell) is not None and (parse_number(cell, ".") or parse_number(cell, ",")) is not None


def is_ambiguous_number(cell: str) -> bool:
    """Return whether the value of `cell` depends on the decimal mark, as for `1,234` and `1.234`."""
    with_point, with_comma = parse_number(cell, "."), parse_number(cell, ",")
    return with_point is not None and with_comma is not None and with_point.value != with_comma.value


def detect_decimal_mark(columns: Sequence[Sequence[str]], separator: str) -> str | None:
    """Return the decimal mark by a majority vote of the cells that imply one (`1.5` and `1,5`, but not `1,234`)."""
    if is_point_default(separator) and "," not in (joined := "".join(map("".join, columns))) and "，" not in joined:
        return "."
    cells = list(chain.from_iterable(columns))
    votes = Counter(islice(iter_implied_marks(cells, separator), _MAX_DECIMAL_MARK_VOTES))
    if votes[","] <= votes["."]:
        return "." if votes else None
    return "." if is_point_default(separator) and find_conflicting_cell(cells, ",", separator) else ","


def iter_implied_marks(cells: Iterable[str], separator: str) -> Iterator[str]:
    """Yield the decimal mark of each cell that implies one."""
    candidates = (
        cell for cell in cells if ("." in cell or "," in cell or not cell.isascii()) and match_number_candidate(cell)
    )
    return filter(None, (_infer_cell_mark(cell, separator) for cell in candidates))


def find_conflicting_cell(cells: Sequence[str], decimal_mark: str, separator: str) -> str | None:
    """Return the first cell that implies a mark other than `decimal_mark`."""
    other_mark = "," if decimal_mark == "." else "."
    return next(
        (cell for cell in cells if other_mark in cell and _infer_cell_mark(cell, separator) == other_mark), None
    )


def is_point_default(separator: str) -> bool:
    """Return whether `separator` suggests a decimal point. Locales with a decimal comma use semicolons or tabs."""
    return separator not in ";\t"


def _infer_cell_mark(cell: str, separator: str) -> str | None:
    with_point, with_comma = parse_number(cell.strip(), "."), parse_number(cell.strip(), ",")
    if with_point is None or with_comma is None:
        return "." if with_point else "," if with_comma else None
    suggests_point = "." in cell or with_point.unit in _DECIMAL_POINT_CURRENCIES
    return "." if is_point_default(separator) and suggests_point else None
