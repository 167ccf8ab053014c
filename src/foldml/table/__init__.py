"""Tables and columns: the validated, immutable forms of all input."""

from foldml._input import Cell, Column, Features, Labels, Row, Table, column, of, weighted
from foldml.table._selection import drop, labels, select, targets

__all__ = [
    "Cell",
    "Column",
    "Features",
    "Labels",
    "Row",
    "Table",
    "column",
    "drop",
    "labels",
    "of",
    "select",
    "targets",
    "weighted",
]
