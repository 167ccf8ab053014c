"""The step that replaces a categorical column with one 0/1 indicator for each category."""

from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
from returns.result import Failure, Result, Success

from foldml import _input, limits
from foldml._base import checks
from foldml._base.arrays import Floats, freeze_array
from foldml._base.results import collect_results
from foldml._base.text import format_number, format_value
from foldml.prepare import _columns, _kernels
from foldml.prepare._statistics import count_values
from foldml.prepare._step import FittedStep, Names, Record, Step
from foldml.prepare._validation import freeze_items, freeze_names, is_finite_number, require_field
from foldml.table import Cell, Table

type _Categories = tuple[str, ...] | tuple[float, ...]


@dataclass(frozen=True)
class OneHotEncoded(FittedStep):
    """For each column, its sorted `categories`, and whether a last indicator pools the rare and unseen categories."""

    categories: tuple[_Categories, ...]
    pooled: tuple[bool, ...]
    exact: bool = field(default=False, repr=False)
    """Whether text matches a category only as written, as in a step from a format 1 file."""
    pooled_variants: tuple[tuple[str, tuple[str, ...]], ...] = field(default=(), repr=False)
    """By column name, the pooled training values that would otherwise match a category, as `RED` would match `red`."""

    def __post_init__(self) -> None:
        freeze_names(self, "columns")
        freeze_items(
            self, "categories", len(self.columns), _are_categories, "distinct texts or ascending finite numbers"
        )
        freeze_items(self, "pooled", len(self.columns), lambda value: isinstance(value, bool | np.bool_), "a bool")
        object.__setattr__(self, "categories", tuple(map(tuple, self.categories)))
        require_field(self, "exact", isinstance(self.exact, bool), "True or False")
        are_variants = isinstance(self.pooled_variants, tuple) and all(map(_is_variant_pair, self.pooled_variants))
        require_field(self, "pooled_variants", are_variants, "a tuple of (column name, tuple of texts) pairs")

    @cached_property
    def _matchers(self) -> list[_input.CategoryMatcher]:
        """For each column, the matcher of its categories as text, followed by its pooled variants."""
        variants = dict(self.pooled_variants)
        return [
            _input.CategoryMatcher((*map(_format_category, categories), *variants.get(name, ())), self.exact)
            for name, categories in zip(self.columns, self.categories, strict=True)
        ]

    @cached_property
    def _indicator_names(self) -> dict[str, list[str]]:
        return {
            name: [f"{name}={_format_category(value)}" for value in categories] + [f"{name}.other"] * is_pooled
            for name, categories, is_pooled in zip(self.columns, self.categories, self.pooled, strict=True)
        }

    @cached_property
    def _zero_indicators(self) -> Record:
        return {indicator: 0.0 for indicators in self._indicator_names.values() for indicator in indicators}

    @cached_property
    def _indicator_lookups(self) -> list[dict[Cell, str]]:
        """For each column, the name of each category's indicator."""
        return [
            dict(zip(categories, self._indicator_names[name], strict=False))
            for name, categories in zip(self.columns, self.categories, strict=True)
        ]

    def on_table(self, x: Table) -> Result[Table, str]:
        def fill_indicators(column_codes: tuple[Floats, ...], transformed: Table, blocks: dict[str, Floats]) -> Table:
            for name, codes, is_pooled in zip(self.columns, column_codes, self.pooled, strict=True):
                # UNSEEN_CATEGORY is −1, which indexes the block's last column: the pooled indicator.
                rows = np.flatnonzero(codes >= (_input.UNSEEN_CATEGORY if is_pooled else 0))
                blocks[name].T.reshape(-1)[codes[rows].astype(np.intp) * len(x) + rows] = 1.0
            return transformed

        return Result.do(
            fill_indicators(column_codes, transformed, blocks)
            for indices in _input.find_column_indices(x, self.columns)
            for column_codes in collect_results(
                map(partial(_encode_column, x), indices, self.categories, self._matchers, strict=True)
            )
            for transformed, blocks in _columns.replace_with_zeros(x, self._indicator_names)
        )

    def on_record(self, record: Record) -> Record | None:
        transformed = dict(record)
        cells = list(map(transformed.pop, self.columns))
        transformed |= self._zero_indicators
        for index, (cell, lookup) in enumerate(zip(cells, self._indicator_lookups, strict=True)):
            if cell in lookup:
                transformed[lookup[cell]] = 1.0
            elif cell is not None:
                categories = self.categories[index]
                if categories and isinstance(cell, str) != isinstance(categories[0], str):
                    return None
                code = self._matchers[index].find_code(cell) if isinstance(cell, str) else None
                if code is not None and code < len(categories):
                    transformed[lookup[categories[code]]] = 1.0
                elif self.pooled[index]:
                    transformed[self._indicator_names[self.columns[index]][-1]] = 1.0
        return transformed


def _format_category(value: str | float) -> str:
    return value if isinstance(value, str) else format_number(float(value))


def _are_categories(values: object) -> bool:
    if not _input.is_sequence(values):
        return False
    if all(isinstance(value, str) for value in values):
        return len(set(values)) == len(values)
    # The kernel's binary search needs ascending numbers.
    return all(map(is_finite_number, values)) and bool((np.diff(np.array(values, np.float64)) > 0).all())


def _is_variant_pair(pair: object) -> bool:
    match pair:
        case (str(), tuple() as texts):
            return all(isinstance(text, str) for text in texts)
        case _:
            return False


def _encode_column(
    x: Table, index: int, categories: _Categories, matcher: _input.CategoryMatcher
) -> Result[Floats, str]:
    """Return each row's index in `categories`: `UNSEEN_CATEGORY` for any other value, and NaN for a missing one."""

    def encode_numbers(values: Floats) -> Floats:
        numeric_categories = freeze_array(np.array(categories, np.float64))
        contiguous = freeze_array(np.ascontiguousarray(values))
        return _kernels.encode_numbers(contiguous, numeric_categories, _input.UNSEEN_CATEGORY)

    def pool_variants(codes: Floats) -> Floats:
        return np.where(codes >= len(categories), _input.UNSEEN_CATEGORY, codes)

    if categories and not isinstance(categories[0], str) and (matcher.exact or not _is_numeric_text(x, index)):
        return _input.recode_column(x, index, None).map(encode_numbers)
    codes = _input.recode_column(x, index, tuple(matcher.categories), matcher.exact)
    return codes if len(matcher.categories) == len(categories) else codes.map(pool_variants)


def _is_numeric_text(x: Table, index: int) -> bool:
    """Return whether a column holds text that is all numbers, as a categorical column of integer codes does."""
    if (texts := x.categories[index]) is None:
        return False
    return all(_input.parse_number(texts[int(code)]) is not None for code in count_values(x, index, None)[0])


class _ColumnEncoding(NamedTuple):
    categories: _Categories
    is_pooled: bool
    pooled_variants: tuple[str, ...]


@dataclass(frozen=True, kw_only=True)
class OneHot(Step):
    columns: Names = None
    min_count: float = 0
    max_categories: int | None = None

    def learn(self, x: Table, weights: Floats | None) -> Result[FittedStep, str]:
        category_limit = limits.ROWS if self.max_categories is None else self.max_categories
        return Result.do(
            OneHotEncoded(
                _columns.get_column_names(x, indices),
                tuple(encoding.categories for encoding in encodings),
                tuple(encoding.is_pooled for encoding in encodings),
                pooled_variants=tuple(
                    (x.columns[index], encoding.pooled_variants)
                    for index, encoding in zip(indices, encodings, strict=True)
                    if encoding.pooled_variants
                ),
            )
            for min_count in checks.validate_number("min_count", self.min_count, 0)
            for max_categories in checks.validate_integer("max_categories", category_limit, 2)
            for indices in self._find_columns(x)
            for encodings in collect_results(
                _fit_encoding(x, index, weights, min_count, max_categories) for index in indices
            )
        )

    def learn_and_apply(self, x: Table, weights: Floats | None, rows: Table) -> Result[tuple[FittedStep, Table], str]:
        """Match exactly when `rows` is `x`. For training values, that has the same result and is faster."""

        def transform_rows(step: FittedStep) -> Result[tuple[FittedStep, Table], str]:
            encoder = step
            if rows is x and isinstance(step, OneHotEncoded) and any(step.pooled):
                encoder = replace(step, exact=True)
            return encoder.on_table(rows).map(lambda output: (step, output))

        return self.learn(x, weights).bind(transform_rows)

    def _find_columns(self, x: Table) -> Result[list[int], str]:
        if self.columns is None:
            return Success([index for index in _columns.find_text_columns(x) if not _input.is_date_column(x, index)])
        return _columns.find_named_columns(x, self.columns)


def _fit_encoding(
    x: Table, index: int, weights: Floats | None, min_count: float, max_categories: int
) -> Result[_ColumnEncoding, str]:
    """Select the categories of one column that get their own indicator."""
    distinct, totals = count_values(x, index, weights)
    if len(non_integers := distinct[distinct != np.floor(distinct)]) > 0:
        return Failure(
            f"Column {format_value(x.columns[index])} holds {non_integers[0]:g}; expected text or integer codes. "
            "Name only such columns in prepare.one_hot, and put it before any step that changes their values."
        )
    # For min_count, a weight above 1 repeats its row, and a smaller weight still counts as one row.
    row_counts = totals if weights is None or not min_count else count_values(x, index, np.maximum(weights, 1))[1]
    frequent = np.flatnonzero(row_counts >= min_count)
    if is_pooled := len(frequent) < len(distinct) or len(frequent) > max_categories:
        frequent = np.sort(frequent[np.argsort(-totals[frequent], kind="stable")[: max_categories - 1]])
    if (indicator_count := len(frequent) + is_pooled) > limits.ONE_HOT_WIDTH:
        return Failure(
            f"Column {format_value(x.columns[index])} would become {indicator_count:,} columns, past the limit of "
            f"{limits.ONE_HOT_WIDTH:,}; pool the rare categories with max_categories= or min_count=, or put "
            "prepare.drop (for an identifier) or prepare.dates first."
        )
    values: list[float] = (distinct[frequent] + 0.0).tolist()  # −0.0 becomes 0.0
    if (texts := x.categories[index]) is None:
        return Success(_ColumnEncoding(tuple(values), is_pooled, ()))
    categories = tuple(texts[int(code)] for code in values)
    matcher, pooled_codes = _input.CategoryMatcher(categories), np.delete(distinct, frequent).astype(np.intp).tolist()
    variants = tuple(texts[code] for code in pooled_codes if matcher.find_code(texts[code]) is not None)
    return Success(_ColumnEncoding(categories, is_pooled, variants))


def one_hot(columns: Names = None, *, min_count: float = 0, max_categories: int | None = None) -> Step:
    """Replace each text column, or each of `columns` (text or integer codes), with indicators named `name=category`.

    Categories with fewer than `min_count` rows, and the rarest ones beyond `max_categories`, are pooled in the
    indicator `name.other`. An unseen category sets that indicator if it exists, and otherwise none. A missing value
    never sets one. For `min_count`, a row counts as its weight, and at least as 1. A date column is encoded only if
    `columns` names it.

    >>> from foldml import prepare
    >>> prepare.fit([one_hot(min_count=2)], {"pet": ["cat", "dog", "cat", "eel"]}).unwrap().outputs
    ('pet=cat', 'pet.other')
    """
    return OneHot(columns=columns, min_count=min_count, max_categories=max_categories)
