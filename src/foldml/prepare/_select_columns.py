"""The steps that keep or drop columns by name."""

from dataclasses import dataclass

from returns.result import Result

from foldml import _input
from foldml._base.arrays import Floats
from foldml.prepare import _columns
from foldml.prepare._step import FittedStep, Record, Step
from foldml.prepare._validation import freeze_names
from foldml.table import Labels, Table


@dataclass(frozen=True)
class Kept(FittedStep):
    """The fitted form of both `keep` and `drop`. `columns` are the output columns, in order."""

    def __post_init__(self) -> None:
        freeze_names(self, "columns")

    def on_table(self, x: Table) -> Result[Table, str]:
        return _input.find_column_indices(x, self.columns).map(
            lambda indices: x if x.columns == self.columns else x.pick(indices)
        )

    def on_record(self, record: Record) -> Record | None:
        return {name: record[name] for name in self.columns}


@dataclass(frozen=True, kw_only=True)
class Keep(Step):
    columns: Labels[str]

    def learn(self, x: Table, weights: Floats | None) -> Result[FittedStep, str]:
        indices = _columns.find_named_columns(x, self.columns)
        return indices.map(lambda kept_indices: Kept(_columns.get_column_names(x, kept_indices)))


@dataclass(frozen=True, kw_only=True)
class Drop(Step):
    columns: Labels[str]

    def learn(self, x: Table, weights: Floats | None) -> Result[FittedStep, str]:
        def keep_complement(dropped_indices: list[int]) -> FittedStep:
            return Kept(_columns.get_column_names(x, sorted(set(range(len(x.columns))).difference(dropped_indices))))

        return _columns.find_named_columns(x, self.columns).map(keep_complement)


def keep(columns: Labels[str]) -> Step:
    """Keep only `columns`, in that order.

    >>> from foldml import prepare
    >>> prepare.fit([keep(["c", "a"])], {"a": [1], "b": [2], "c": [3]}).unwrap().outputs
    ('c', 'a')
    """
    return Keep(columns=columns)


def drop(columns: Labels[str]) -> Step:
    """Drop `columns`. New rows do not need them, unless an earlier step reads them.

    >>> from foldml import prepare
    >>> prepare.fit([drop(["id"])], {"id": [7], "size": [2]}).unwrap().columns
    ('size',)
    """
    return Drop(columns=columns)
