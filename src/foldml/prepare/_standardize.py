"""The step that scales columns to mean 0 and standard deviation 1."""

import math
from dataclasses import dataclass, field

import numpy as np
from returns.result import Result, Success

from foldml._base.arrays import ArrayValue, Floats, Ints
from foldml.prepare import _columns
from foldml.prepare._statistics import compute_moments
from foldml.prepare._step import FittedStep, Names, Record, Step
from foldml.prepare._validation import freeze_names, require_field
from foldml.table import Table


@dataclass(frozen=True, eq=False)
class Standardized(ArrayValue, FittedStep):
    """Each column's mean and standard deviation. A deviation of 0 marks a constant column, whose output is 0."""

    means: Floats
    deviations: Floats
    coerced_columns: tuple[str, ...] = field(default=(), repr=False)
    """The columns without training values, in which text is accepted as a missing value."""

    def __post_init__(self) -> None:
        freeze_names(self, "columns", "coerced_columns")
        for name in "means", "deviations":
            array = getattr(self, name)
            is_valid = (
                isinstance(array, np.ndarray) and array.dtype.kind in "iuf" and array.shape == (len(self.columns),)
            )
            require_field(
                self, name, is_valid and bool(np.isfinite(array).all()), "an array of one finite number for each column"
            )
        require_field(self, "deviations", bool((self.deviations >= 0).all()), "no negative number")
        super().__post_init__()

    def on_table(self, x: Table) -> Result[Table, str]:
        x = _columns.discard_text(x, self.coerced_columns)

        def scale_columns(indices: Ints) -> Result[Table, str]:
            # Mean 0 and deviation 1 leave the other columns unchanged, so one pass covers the whole matrix.
            means, deviations = np.zeros(len(x.columns)), np.ones(len(x.columns))
            means[indices], deviations[indices] = self.means, self.deviations
            try:
                with np.errstate(over="raise"):
                    values = x.values - means
                    values /= np.where(deviations == 0, np.inf, deviations)
            except FloatingPointError:
                return _columns.report_overflow(x, indices, "standardize")
            if not deviations.all():
                values[:, deviations == 0] += 0.0  # −0.0 becomes 0.0
            return Success(_columns.derive_table(x, x.columns, values, x.categories))

        return _columns.require_numeric_columns(x, self.columns).bind(scale_columns)

    def on_record(self, record: Record) -> Record | None:
        transformed = dict(record)
        for name, mean, deviation in zip(self.columns, self.means.tolist(), self.deviations.tolist(), strict=True):
            if isinstance(cell := record[name], float):
                transformed[name] = z_score = (cell - mean) / deviation if deviation else 0.0
                if math.isinf(z_score):
                    return None
            elif cell is not None:
                return None
        return transformed


@dataclass(frozen=True, kw_only=True)
class Standardize(Step):
    columns: Names = None

    def learn(self, x: Table, weights: Floats | None) -> Result[FittedStep, str]:
        def fit_columns(indices: Ints) -> FittedStep:
            means, deviations = compute_moments(x.values, weights)
            return Standardized(
                _columns.get_column_names(x, indices),
                means[indices],
                deviations[indices],
                _columns.find_empty_columns(x, indices),
            )

        return _columns.find_numeric_columns(x, self.columns).map(fit_columns)


def standardize(columns: Names = None) -> Step:
    """Subtract the mean of each numeric column, or of each of `columns`, and divide by its standard deviation (ddof=0).

    Missing values stay missing.

    >>> from foldml import prepare
    >>> prepare.fit([standardize()], {"size": [1, 3]}).unwrap().steps
    (Standardized(columns=('size',), means=array([2.]), deviations=array([1.])),)
    """
    return Standardize(columns=columns)
