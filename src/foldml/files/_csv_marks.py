"""The choice of the names and columns to quote, so that `read_csv` returns the table that was written.

`_layout._quoting` interprets these quotes.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from foldml._base.arrays import Floats
from foldml._input import MAX_SPELLED_VALUES
from foldml.files import _numbers
from foldml.files._convert import TEXT_MISSING_MARKERS, has_case_variants
from foldml.files._layout import MIN_SAMPLE_ROWS, is_data_value, is_footer_label, is_plain_token, is_word
from foldml.files._text import MAX_FOOTER_LINES, normalize_cells
from foldml.table import Table


class QuoteMarks(NamedTuple):
    """The indices of the columns whose name, and whose cells, are quoted even if CSV does not require it."""

    names: frozenset[int] = frozenset()
    cells: frozenset[int] = frozenset()


def choose_quote_marks(x: Table) -> QuoteMarks:
    marked = frozenset(
        index
        for index, categories in enumerate(x.categories)
        if categories and _would_be_misread(categories, x.values[:, index], is_only_column=len(x.columns) == 1)
    )
    may_be_data = any(
        is_data_value(name.strip()) or name in (categories or ())
        for name, categories in zip(x.columns, x.categories, strict=True)
    )
    has_padded_names = normalize_cells(x.columns) != list(x.columns)
    if not (marked or may_be_data or has_padded_names):
        return QuoteMarks()
    # A quoted name above only empty cells would mark its column as text.
    has_early_value = (~np.isnan(x.values[:MIN_SAMPLE_ROWS])).any(axis=0).tolist()
    word_indices = [index for index, name in enumerate(x.columns) if _can_be_unquoted(name)]
    quotes_all_names = may_be_data or marked.issuperset(word_indices)
    quoted_names = set(marked)
    for index, name in enumerate(x.columns):
        if normalize_cells([name]) != [name] or (quotes_all_names and has_early_value[index] and is_plain_token(name)):
            quoted_names.add(index)
    if (marked or has_padded_names) and word_indices and quoted_names.issuperset(word_indices):
        # Quotes have no meaning if every name has them.
        bare_index = min(word_indices, key=lambda index: (index in marked, not has_early_value[index]))
        quoted_names.remove(bare_index)
        if may_be_data and x.categories[bare_index]:  # quoted cells distinguish an unquoted name from the data
            marked |= {bare_index}
    return QuoteMarks(frozenset(quoted_names), marked)


def _can_be_unquoted(name: str) -> bool:
    return is_word(name) and normalize_cells([name]) == [name] and set(name).isdisjoint('",;|\t\r\n')


def _would_be_misread(categories: Sequence[str], codes: Floats, is_only_column: bool) -> bool:
    """Return whether `read_csv` might change or reject a text column that has only the quotes that CSV requires."""
    if normalize_cells(categories) != list(categories) or not TEXT_MISSING_MARKERS.isdisjoint(categories):
        return True
    # The first word of a lone column could be taken for a number in a file that is separated by spaces.
    patterns = _numbers.collect_digit_patterns(categories)
    words = (pattern.partition(" ")[0] for pattern in patterns) if is_only_column else patterns
    if any(map(_numbers.match_number_candidate, words)):
        return True
    if (is_missing := np.isnan(codes)).all():
        return False
    if _numbers.is_boolean(first_cell := categories[int(codes[is_missing.argmin()])]):
        return True
    last_cells = (categories[int(code)] for code in codes[-MAX_FOOTER_LINES:].tolist() if not math.isnan(code))
    if _numbers.is_missing_marker(first_cell) or any(map(is_footer_label, last_cells)):
        return True
    # The reader accepts case variants in a column of many distinct cells.
    has_many_values = (
        len(categories) > MAX_SPELLED_VALUES
        and len(np.unique(codes[: 20 * MAX_SPELLED_VALUES])) > MAX_SPELLED_VALUES + 2
    )
    return not has_many_values and has_case_variants(categories)
