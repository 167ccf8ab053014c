"""Conversion of a column to categories."""

import math
import re
from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from itertools import chain, compress
from operator import ne

import numpy as np

from foldml._base.arrays import Floats
from foldml._base.messages import Argument
from foldml._base.text import format_value
from foldml._input import MAX_SPELLED_VALUES, CategoryMatcher
from foldml.files import _numbers
from foldml.files._convert._column import ConvertedColumn, TextColumn
from foldml.files._formula_guard import add_formula_guard
from foldml.files._options import Options

_is_region_code = re.compile("[A-Z]{2}|EMEA|APAC|LATAM|MEA|ANZ|APJ|ROW").fullmatch
_MAX_COUNTED_CELLS = 1_500
"""Region codes cannot be the majority of more distinct cells than this, and case variants are no longer rejected."""
TEXT_MISSING_MARKERS = _numbers.UNAMBIGUOUS_MISSING_MARKERS - {""} | {"NA"}


def convert_to_categories(column: TextColumn, options: Options, has_numeric_na: Callable[[], bool]) -> ConvertedColumn:
    """Encode `column`. `has_numeric_na` returns whether a numeric column of the file uses `NA` for missing values."""
    if column.name in options.text:
        cells = column.cells
    elif known_categories := (options.kinds or {}).get(column.name):
        cells = _match_known_categories(column, known_categories, options.ignore_case)
    else:
        cells = column.cells if column.is_literal else _clear_missing_markers(column, has_numeric_na)
        if column.name not in (options.kinds or ()):
            if options.ignore_case:
                cells = _merge_case_variants(column, cells)
            elif not column.is_literal:
                _reject_case_variants(column, cells)
    values, categories = _encode_categories(cells)
    return ConvertedColumn(values, column.codes, categories)


def accumulate_row_counts(column: TextColumn, ignore_case: bool) -> Mapping[str, int]:
    """Return the next value of `ColumnHistory.row_counts`."""
    if len(earlier_counts := column.history.row_counts) > _MAX_COUNTED_CELLS and not ignore_case:
        return earlier_counts
    row_counts = Counter(column.row_counts)
    row_counts.update(earlier_counts)
    return row_counts


def _encode_categories(cells: list[str]) -> tuple[Floats, tuple[str, ...]]:
    """Return the index of each cell in the sorted categories (NaN for an empty cell), and those categories."""
    order = sorted(range(len(cells)), key=cells.__getitem__)
    sorted_cells = list(map(cells.__getitem__, order))
    is_new_category = bytes(map(ne, sorted_cells, chain([""], sorted_cells), strict=False))
    ranks = np.frombuffer(is_new_category, np.uint8).cumsum(dtype=np.float64)
    values = np.empty(len(cells))
    values[order] = np.where(ranks, ranks - 1, math.nan)
    return values, tuple(compress(sorted_cells, is_new_category))


def _clear_missing_markers(column: TextColumn, has_numeric_na: Callable[[], bool]) -> list[str]:
    markers, earlier_cells = TEXT_MISSING_MARKERS.intersection(column.cells), column.history.row_counts
    if "NA" in markers or "NA" in earlier_cells:
        is_na_a_code = _has_region_codes([*column.cells, *earlier_cells])
        has_changed = "NA" in earlier_cells and is_na_a_code != _has_region_codes(earlier_cells)
        if has_changed or (is_na_a_code and has_numeric_na()):
            raise column.build_cell_error(
                {"NA"},
                t"which may be a missing value or a category; pass {Argument('missing', ['NA'])} if it is a missing "
                t"value, or {column.text_argument} to keep it.",
            )
        if is_na_a_code:
            markers -= {"NA"}
    return ["" if cell in markers else cell for cell in column.cells] if markers else column.cells


def _has_region_codes(cells: Collection[str]) -> bool:
    """Return whether most distinct cells are codes such as `US`, among which `NA` is Namibia or North America."""
    other_cells = set(cells) - TEXT_MISSING_MARKERS - {""}
    return len(other_cells) <= _MAX_COUNTED_CELLS and 2 * len([*filter(_is_region_code, other_cells)]) > len(
        other_cells
    )


def _match_known_categories(column: TextColumn, categories: Sequence[str], ignore_case: bool) -> list[str]:
    """Replace each cell with the category that it matches, or with the empty string if it is a missing marker."""
    if not (unknown_cells := set(column.cells).difference(categories, [""])):
        return column.cells
    markers = set() if column.is_literal else unknown_cells & TEXT_MISSING_MARKERS
    if "NA" in markers and _has_region_codes(categories):
        markers.remove("NA")
    matcher = CategoryMatcher(categories)
    # With `ignore_case`, the variants that were merged in the training file are merged here too.
    variant_matcher = CategoryMatcher(list(map(fold_case, categories)) if ignore_case else ())
    replacements = dict.fromkeys(markers, "")
    for cell in unknown_cells - markers:
        code = matcher.find_code(cell)
        if code is None and (guarded_cell := add_formula_guard(cell)) != cell:
            code = matcher.find_code(guarded_cell)  # the training table came from a reader that keeps the guard
        if code is None and ignore_case:
            code = variant_matcher.find_code(fold_case(cell))
        if code is not None:
            replacements[cell] = categories[code]
    return list(map(replacements.get, column.cells, column.cells, strict=True))


def fold_case(cell: str) -> str:
    """Return a key that is equal for cells that differ only in case, character width or a trailing period."""
    return _numbers.normalize_width(cell).casefold().removesuffix(".")


def has_case_variants(distinct_cells: Collection[str]) -> bool:
    return len(set(map(fold_case, distinct_cells))) < len(distinct_cells)


def _collect_categories(column: TextColumn, cells: list[str]) -> set[str]:
    """Return the distinct non-missing `cells`, together with those of the earlier blocks."""
    earlier_cells = column.history.row_counts.keys() - (() if column.is_literal else TEXT_MISSING_MARKERS)
    return earlier_cells.union(cells) - {""}


def _find_preferred_variants(categories: Collection[str], row_counts: Mapping[str, int]) -> dict[str, str]:
    """Map each case-folded key to its most frequent variant."""
    return {fold_case(cell): cell for cell in sorted(categories, key=lambda cell: (row_counts.get(cell, 0), cell))}


def _merge_case_variants(column: TextColumn, cells: list[str]) -> list[str]:
    """Replace each cell with its most frequent case variant."""
    if not has_case_variants(categories := _collect_categories(column, cells)):
        return cells
    preferred = _find_preferred_variants(categories, accumulate_row_counts(column, ignore_case=True))
    earlier_counts = column.history.row_counts
    for key, earlier_variant in _find_preferred_variants(categories & earlier_counts.keys(), earlier_counts).items():
        if preferred[key] != earlier_variant:
            raise column.build_cell_error(
                {preferred[key]},
                t"which has become more frequent than {format_value(earlier_variant)}, the variant in earlier chunks; "
                t"list the categories in {Argument('kinds')}, or use one variant in the file.",
            )
    return [cell and preferred[fold_case(cell)] for cell in cells]


def _reject_case_variants(column: TextColumn, cells: list[str]) -> None:
    """Reject variants in a column of few categories, where `male` beside `Male` is usually a typo."""
    # The first test is implied by the second, and avoids copying many cells.
    if len(set(cells[: 2 * MAX_SPELLED_VALUES])) > MAX_SPELLED_VALUES + 1:
        return
    if len(categories := _collect_categories(column, cells)) > MAX_SPELLED_VALUES or not has_case_variants(categories):
        return
    preferred = _find_preferred_variants(categories, column.row_counts)
    preferred |= {fold_case(cell): cell for cell in categories.intersection(column.history.row_counts)}
    variants = {cell for cell in categories if preferred[fold_case(cell)] != cell}
    _, first_variant = column.find_first(variants)
    raise column.build_cell_error(
        variants,
        t"which also contains {format_value(preferred[fold_case(first_variant)])}; pass "
        t"{Argument('ignore_case', True)} if they are the same category, or {column.text_argument} to keep them "
        t"distinct.",
    )
