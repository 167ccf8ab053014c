"""The step that adds the powers and products of numeric columns."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import combinations_with_replacement, groupby
from typing import NamedTuple

import numpy as np
from returns.result import Failure, Result, Success

from foldml import limits
from foldml._base import checks
from foldml._base.arrays import Floats, Ints
from foldml._base.messages import Parameter, build_message
from foldml._base.results import expect
from foldml.prepare import _columns
from foldml.prepare._step import FittedStep, Names, Record, Step
from foldml.prepare._validation import freeze_names
from foldml.table import Table


class _BlockProduct(NamedTuple):
    """The product of input `column` and the terms `start:stop` of the previous degree, which yields the next terms.

    Term indices start with the input columns, which are the terms of degree 1.
    """

    column: int
    start: int
    stop: int


def _plan_products(column_count: int, degree: int) -> Iterator[_BlockProduct]:
    stop = column_count
    for previous_degree in range(1, degree):
        for column in range(column_count):
            # In lexicographic order, the terms that contain no earlier column are the last of their degree.
            block_size = math.comb(column_count - column + previous_degree - 1, previous_degree)
            yield _BlockProduct(column, stop - block_size, stop)
        stop += math.comb(column_count + previous_degree, previous_degree + 1)


def count_added_terms(column_count: int, degree: int) -> int:
    """Return the number of monomials of degree 2 to `degree`."""
    return math.comb(column_count + degree, degree) - 1 - column_count


def validate_degree(column_count: int, degree: int) -> Result[int, str]:
    """Return `degree` if both it and the number of added terms are within their limits."""

    def validate_term_count(valid_degree: int) -> Result[int, str]:
        if (term_count := count_added_terms(column_count, valid_degree)) <= limits.POLYNOMIAL_TERMS:
            return Success(valid_degree)
        return Failure(
            build_message(
                t"{Parameter('degree')} is {valid_degree}, which adds {term_count:,} terms to {column_count:,} "
                t"columns, past the limit of {limits.POLYNOMIAL_TERMS:,}; use a lower degree or fewer columns."
            )
        )

    return checks.validate_integer("degree", degree, 1, limits.POLYNOMIAL_DEGREE).bind(validate_term_count)


@dataclass(frozen=True)
class Expanded(FittedStep):
    degree: int
    coerced_columns: tuple[str, ...] = field(default=(), repr=False)
    """The columns without training values, in which text is accepted as a missing value."""

    def __post_init__(self) -> None:
        freeze_names(self, "columns", "coerced_columns")
        expect(validate_degree(len(self.columns), self.degree))

    @cached_property
    def _term_names(self) -> tuple[str, ...]:
        def format_power(name: str, exponent: int) -> str:
            return name if exponent == 1 else f"{name}^{exponent}"

        return tuple(
            " ".join([format_power(name, len(list(repeats))) for name, repeats in groupby(factors)])
            for degree in range(2, self.degree + 1)
            for factors in combinations_with_replacement(self.columns, degree)
        )

    @cached_property
    def _products(self) -> tuple[_BlockProduct, ...]:
        return tuple(_plan_products(len(self.columns), self.degree))

    def on_table(self, x: Table) -> Result[Table, str]:
        x = _columns.discard_text(x, self.coerced_columns)

        def fill_terms(indices: Ints, transformed: Table, values: Floats) -> Result[Table, str]:
            input_count, output_start = len(indices), len(x.columns)
            offset = len(x.columns) - input_count  # from the index of an added term to its column in `values`
            inputs = values[:, :input_count] if self.columns == x.columns else values.T[indices].T
            try:
                with np.errstate(over="raise"):
                    for column, start, stop in self._products:
                        terms = (
                            inputs[:, start:stop] if stop == input_count else values[:, offset + start : offset + stop]
                        )
                        output_stop = output_start + stop - start
                        np.multiply(terms, inputs[:, column, None], out=values[:, output_start:output_stop])
                        output_start = output_stop
            except FloatingPointError:
                return _columns.report_overflow(x, indices, f"raise to degree {self.degree}")
            return Success(transformed)

        return Result.do(
            expanded
            for indices in _columns.require_numeric_columns(x, self.columns)
            for transformed, values in _columns.append_zeros(x, self._term_names)
            for expanded in fill_terms(indices, transformed, values)
        )

    def on_record(self, record: Record) -> Record | None:
        terms = [cell for name in self.columns if isinstance(cell := record[name], float)]
        if len(terms) < len(self.columns):
            return None
        for column, start, stop in self._products:
            terms += map(terms[column].__mul__, terms[start:stop])
        added_terms = terms[len(self.columns) :]
        if not math.isfinite(sum(added_terms)):
            return None
        return record | dict(zip(self._term_names, added_terms, strict=True))


@dataclass(frozen=True, kw_only=True)
class Polynomial(Step):
    columns: Names = None
    degree: int = 2

    def learn(self, x: Table, weights: Floats | None) -> Result[FittedStep, str]:
        return Result.do(
            Expanded(_columns.get_column_names(x, indices), degree, _columns.find_empty_columns(x, indices))
            for indices in _columns.find_numeric_columns(x, self.columns)
            for degree in validate_degree(len(indices), self.degree)
        )


def polynomial(columns: Names = None, *, degree: int = 2) -> Step:
    """Add the powers and products, up to `degree`, of all numeric columns or of `columns`.

    A term is missing wherever one of its factors is.

    >>> from foldml import prepare
    >>> prepare.fit([polynomial()], {"a": [2], "b": [3]}).unwrap().outputs
    ('a', 'b', 'a^2', 'a b', 'b^2')
    """
    return Polynomial(columns=columns, degree=degree)
