"""Font fallback and fitting of labels, for the names that come from users' data."""

import textwrap
import unicodedata
from contextlib import suppress
from functools import cache

lazy import matplotlib.font_manager as font_manager

from foldml._base.text import format_printable

MISSING_GLYPH = "\N{REPLACEMENT CHARACTER}"
"""Replaces a character that no installed font has."""
DEFAULT_FONT = "DejaVu Sans"
_REGULAR_WEIGHT = 400
_MAX_LABEL_LENGTH = 10_000
_JAPANESE_FONTS = ("CJK JP", "Sans JP", "IPAexGothic", "IPAGothic", "Hiragino", "Yu Gothic", "Meiryo", "Gothic")
"""Substrings of family names, in order of preference. Chinese and Korean fonts have other glyphs for the kanji."""


def _rank_font_family(family: str) -> tuple[int, bool, str]:
    matches = (rank for rank, substring in enumerate(_JAPANESE_FONTS) if substring in family)
    return next(matches, len(_JAPANESE_FONTS)), "Sans" not in family, family


@cache
def _list_font_families() -> tuple[str, ...]:
    """Return the installed families that have a regular face, in order of preference."""
    manager = font_manager.fontManager
    # matplotlib caches its font list on disk, so the list lacks any font that was installed later.
    for path in sorted(set(font_manager.findSystemFonts()).difference(font.fname for font in manager.ttflist)):
        with suppress(OSError, RuntimeError, ValueError):
            manager.addfont(path)
    families = {font.name for font in manager.ttflist if font.style == "normal" and font.weight == _REGULAR_WEIGHT}
    # The Last Resort font has a placeholder glyph for every character.
    return tuple(sorted((family for family in families if "Last Resort" not in family), key=_rank_font_family))


def _has_glyph(family: str, character: str) -> bool:
    try:
        path = font_manager.findfont(font_manager.FontProperties(family=[family]), fallback_to_default=False)
        return font_manager.get_font(path).get_char_index(ord(character)) != 0
    except OSError, RuntimeError, ValueError:  # the font was removed after matplotlib listed it
        return False


@cache
def find_font(character: str) -> str | None:
    """Return the preferred font family that has a glyph for `character`, if any."""
    if character.isascii() or _has_glyph(DEFAULT_FONT, character):
        return DEFAULT_FONT
    return next((family for family in _list_font_families() if _has_glyph(family, character)), None)


def measure_text_width(text: str) -> int:
    """Return the width of the longest line in characters. A full-width character counts as two."""
    return max(
        sum(1 + (unicodedata.east_asian_width(character) in "WF") for character in line) for line in text.split("\n")
    )


def fit_label(value: object, max_width: int = 30, max_lines: int = 1) -> str:
    """Format `value` within the limits. Text is elided in the middle, because names tend to differ at their ends."""
    text = format_printable(value)[:_MAX_LABEL_LENGTH]
    line_length = max(4, max_width * len(text) // max(measure_text_width(text), 1))
    if len(text) > (max_length := line_length * max_lines):
        text = f"{text[: max_length // 2]}…{text[len(text) - (max_length - 1) // 2 :]}"
    text = "".join(character if find_font(character) else MISSING_GLYPH for character in text)
    return "\n".join(textwrap.wrap(text, line_length, break_on_hyphens=False)) if len(text) > line_length else text
