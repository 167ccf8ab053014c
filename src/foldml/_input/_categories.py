"""The rule that matches a new value to one of the categories that a model was fitted on."""

import math
import unicodedata
from collections.abc import Hashable, Iterable, Sequence
from decimal import Decimal
from functools import cached_property, lru_cache

from foldml._base.text import format_number
from foldml._input._cells import MAX_EXACT_INTEGER

_INVISIBLE_CHARACTERS = "\0\ufeff\u200b"


class CategoryMatcher:
    """Finds the index of a value in `categories`.

    The comparisons are tried from the strictest: as written, after trimming and NFC normalization, after case folding,
    and as numbers. The first that has a candidate decides, and two candidates are no match.

    With `exact`, as for a model from a format 1 file, text matches only as written.

    >>> matcher = CategoryMatcher(("2", "Red", "blue", "red"))
    >>> [matcher.find_code(value) for value in (" red", "BLUE", "2.0", 2.0, "RED", "green")]
    [3, 2, 0, 0, None, None]
    """

    def __init__(self, categories: Sequence[str], exact: bool = False) -> None:
        self.categories, self.exact = categories, exact
        self._codes = dict(zip(categories, range(len(categories)), strict=True))

    def find_code(self, value: str | float) -> int | None:
        """Return the index of the category that `value` denotes, or `None` if there is no such unique category."""
        if not isinstance(value, str):
            return self._find_number_code(value)
        if (code := self._codes.get(value)) is not None or self.exact:
            return code
        trimmed = _trim_text(value)
        if (folded := _fold_case(trimmed)) in self._codes_by_folded_text:
            code = self._codes_by_folded_text[folded]
            return self._codes_by_trimmed_text.get(trimmed) if code is None else code
        return self._codes_by_number.get(_parse_exact_number(folded)) if self._codes_by_number else None

    @property
    def accepts_numbers(self) -> bool:
        """Whether a numeric column can stand for this one: some category is a number, or there are no categories.

        A few rows of a text column such as `12, 13, 14a` may be read as numbers, and still mean those categories.
        """
        return not self.categories or bool(self._codes_by_number)

    def _find_number_code(self, number: float) -> int | None:
        text = format_number(number) if isinstance(number, float) else str(int(number))
        return self._codes[text] if text in self._codes and math.isfinite(number) else self._codes_by_number.get(number)

    @cached_property
    def _codes_by_trimmed_text(self) -> dict[Hashable, int | None]:
        return _index_keys(map(_trim_text, self.categories))

    @cached_property
    def _codes_by_folded_text(self) -> dict[Hashable, int | None]:
        return _index_keys(map(_fold_case, map(_trim_text, self.categories)))

    @cached_property
    def _codes_by_number(self) -> dict[Hashable, int | None]:
        if self.exact:  # the last of several categories with one float64 value takes it
            codes: dict[Hashable, int | None] = {parse_number(text): code for code, text in enumerate(self.categories)}
        else:
            codes = _index_keys(_parse_exact_number(_fold_case(_trim_text(text))) for text in self.categories)
        codes.pop(None, None)
        return codes


@lru_cache(maxsize=64)
def get_category_matcher(categories: tuple[str, ...], exact: bool) -> CategoryMatcher:
    """Return a cached matcher, so that successive batches share its lookup tables."""
    return CategoryMatcher(categories, exact)


def parse_number(text: str) -> float | None:
    """Return the finite number or the boolean that `text` represents, or `None`."""
    if text.lower() in ("false", "true"):
        return float(text.lower() == "true")
    try:
        return float(text) if "_" not in text and math.isfinite(float(text)) else None
    except ValueError:
        return None


def _parse_exact_number(text: str) -> float | Decimal | None:
    """Like `parse_number`, but keep long identifiers distinct that float64 would round to one value."""
    number = parse_number(text)
    return number if number is None or abs(number) < MAX_EXACT_INTEGER else Decimal(text)


def _trim_text(text: str) -> str:
    return unicodedata.normalize("NFC", text.strip().strip(_INVISIBLE_CHARACTERS).strip())


def _fold_case(text: str) -> str:
    # Case folding can decompose a character.
    return unicodedata.normalize("NFC", text.casefold())


def _index_keys(keys: Iterable[Hashable]) -> dict[Hashable, int | None]:
    """Map each key to its index, or to `None` if it occurs more than once."""
    indices: dict[Hashable, int | None] = {}
    for index, key in enumerate(keys):
        indices[key] = None if key in indices else index
    return indices
