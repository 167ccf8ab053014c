"""The base classes of steps and fitted steps."""

from abc import ABC, abstractmethod
from collections.abc import Collection
from copy import copy
from dataclasses import dataclass

from returns.result import Result

from foldml import _input
from foldml._base.arrays import Floats
from foldml.table import Cell, Labels, Table

type Names = Labels[str] | None
"""The columns that a step transforms. `None` selects every column that the step applies to."""
type Record = dict[str, Cell]


@dataclass(frozen=True)
class FittedStep(ABC):
    """The learned parameters of a step. `columns` are the columns that it reads."""

    columns: tuple[str, ...]

    @abstractmethod
    def on_table(self, x: Table) -> Result[Table, str]:
        """Transform `x`, whose columns `prepare.apply` has aligned with the training columns."""

    @abstractmethod
    def on_record(self, record: Record) -> Record | None:
        """Transform one record as `on_table` would, in any key order, or return `None` to fall back to `on_table`."""


class Step(ABC):
    """The settings of a step."""

    def __post_init__(self) -> None:
        # Sequences become tuples, so that a step is hashable and immutable. `learn` reports invalid values.
        for name, value in vars(self).items():
            if _input.is_sequence(value):
                object.__setattr__(self, name, tuple(value))
            elif name == "columns" and value is not None:
                object.__setattr__(self, name, _input.parse_column_names(value).value_or(value))

    @abstractmethod
    def learn(self, x: Table, weights: Floats | None) -> Result[FittedStep, str]:
        """Fit the step. `prepare.fit` guarantees at least one row, and that every weight is positive."""

    def learn_and_apply(self, x: Table, weights: Floats | None, rows: Table) -> Result[tuple[FittedStep, Table], str]:
        """Return the step fitted on `x`, and its transform of `rows`, which is often `x` itself."""
        return self.learn(x, weights).bind(lambda step: step.on_table(rows).map(lambda output: (step, output)))


def exclude_columns(step: Step, excluded_names: Collection[str]) -> Step:
    """Return `step` without `excluded_names` among the `columns` that it names."""
    if not excluded_names or not isinstance(names := getattr(step, "columns", None), tuple):
        return step
    reduced = copy(step)
    object.__setattr__(
        reduced, "columns", tuple(name for name in names if not isinstance(name, str) or name not in excluded_names)
    )
    return reduced
