"""The source text of a column's numbers, so that as class labels they read as they were written."""

import re
from collections.abc import Sequence
from typing import NamedTuple

MAX_SPELLED_VALUES = 100
"""A column with at most this many unique values may be a class column, so its source text is kept."""
_REDUNDANT_SIGN_PATTERN = re.compile(r"\+[0-9]+|-0")


class Spellings(NamedTuple):
    """`numbers[i]` was written as `texts[i]`, such as 1.5 as `1.50`. Pairs may repeat, and a number may be NaN."""

    numbers: Sequence[float]
    texts: Sequence[str]

    def list_class_labels(self) -> list[tuple[float, str]]:
        """Return the unique (number, text) pairs, or none if there are more than `MAX_SPELLED_VALUES` numbers.

        `+1` becomes `1`, as it does in a large file, whose integers are parsed without keeping their text.
        """
        pairs = [pair for pair in dict.fromkeys(zip(self.numbers, self.texts, strict=True)) if pair[0] == pair[0]]
        if len(dict(pairs)) > MAX_SPELLED_VALUES:
            return []
        return [(number, text[1:] if _REDUNDANT_SIGN_PATTERN.fullmatch(text) else text) for number, text in pairs]


BOOLEAN_SPELLINGS = Spellings((0.0, 1.0), ("false", "true"))
"""The spellings of a boolean column from any source."""
