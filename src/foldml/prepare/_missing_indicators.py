"""The step that adds missing-value indicators, so that a model can use missingness after imputation."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from returns.result import Result, Success

from foldml import _input
from foldml._base.arrays import Floats
from foldml.prepare import _columns
from foldml.prepare._step import FittedStep, Names, Record, Step
from foldml.prepare._validation import freeze_names
from foldml.table import Table


@dataclass(frozen=True)
class GapsFlagged(FittedStep):
    def __post_init__(self) -> None:
        freeze_names(self, "columns")

    @cached_property
    def _indicator_names(self) -> tuple[str, ...]:
        return tuple(f"{name}.gap" for name in self.columns)

    def on_table(self, x: Table) -> Result[Table, str]:
        def fill_indicators(indices: list[int], transformed: Table, values: Floats) -> Table:
            for output_index, input_index in enumerate(indices, len(x.columns)):
                values[:, output_index] = np.isnan(values[:, input_index])
            return transformed

        return Result.do(
            fill_indicators(indices, transformed, values)
            for indices in _input.find_column_indices(x, self.columns)
            for transformed, values in _columns.append_zeros(x, self._indicator_names)
        )

    def on_record(self, record: Record) -> Record | None:
        pairs = zip(self.columns, self._indicator_names, strict=True)
        return record | {indicator: float(record[name] is None) for name, indicator in pairs}


@dataclass(frozen=True, kw_only=True)
class FlagGaps(Step):
    columns: Names = None

    def learn(self, x: Table, weights: Floats | None) -> Result[FittedStep, str]:
        def build_step(indices: list[int]) -> FittedStep:
            return GapsFlagged(_columns.get_column_names(x, indices))

        if self.columns is None:
            return Success(build_step(np.flatnonzero(np.isnan(x.values).any(axis=0)).tolist()))
        return _columns.find_named_columns(x, self.columns).map(build_step)


def flag_gaps(columns: Names = None) -> Step:
    """Add a 0/1 indicator `name.gap` for each column with a missing training value, or for each of `columns`.

    >>> from foldml import prepare
    >>> prepare.fit([flag_gaps()], {"size": [1, None], "age": [3, 4]}).unwrap().outputs
    ('size', 'age', 'size.gap')
    """
    return FlagGaps(columns=columns)
