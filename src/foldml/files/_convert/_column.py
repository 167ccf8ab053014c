"""A column before and after conversion, and errors that name the line of an invalid cell."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from string.templatelib import Template
from typing import NamedTuple

import numpy as np

from foldml import _input
from foldml._base.arrays import AnyArray, Floats
from foldml._base.messages import Argument
from foldml._base.results import FoldmlError
from foldml._base.text import format_value
from foldml.files._convert._history import ColumnHistory
from foldml.files._errors import build_error
from foldml.files._layout import Layout
from foldml.files._parse import RawColumn
from foldml.files._text import TextSlice, normalize_cells, remove_formula_guards


class ConvertedColumn(NamedTuple):
    """A dictionary-encoded column: row `i` has the value `values[codes[i]]`."""

    values: Sequence[float] | Floats
    codes: AnyArray
    categories: _input.Categories = None
    spellings: _input.Spellings | None = None
    unit_examples: Mapping[str, str] | None = None
    """A nonzero cell for each unit, or `None` if the column has only unformatted numbers."""


@dataclass
class TextColumn:
    """A column whose type is not inferred yet."""

    name: str
    field_index: int
    raw: RawColumn
    missing_markers: Sequence[str]
    """The markers that the option `missing` lists for this column."""
    body: TextSlice
    layout: Layout
    is_literal: bool
    """Whether the cells are text exactly as written, because the file marks the column with quotes."""
    has_formula_guards: bool
    history: ColumnHistory

    @cached_property
    def _normalized(self) -> tuple[list[str], AnyArray]:
        texts, codes, is_deduplicated = self.raw
        if not is_deduplicated:
            text_codes, distinct_texts = _input.factorize_objects(texts)
            texts, codes = list(map(str, distinct_texts)), text_codes.take(codes)
        cells = list(texts) if self.is_literal else normalize_cells(texts)
        cells = remove_formula_guards(cells) if self.has_formula_guards else cells
        markers = self.missing_markers and set(normalize_cells(self.missing_markers))
        return ["" if cell in markers else cell for cell in cells] if markers else cells, codes

    @property
    def cells(self) -> list[str]:
        """The normalized form of each distinct raw text. Each of `missing_markers` becomes the empty string."""
        return self._normalized[0]

    @property
    def codes(self) -> AnyArray:
        """The index into `cells` of each row."""
        return self._normalized[1]

    @property
    def text_argument(self) -> Argument:
        """The argument that reads this column as text, for error messages."""
        return Argument("text", [self.name])

    @cached_property
    def row_counts(self) -> Mapping[str, int]:
        """The number of rows with each of `cells`."""
        counts = np.bincount(self.codes, minlength=len(self.cells)).tolist()
        if len(row_counts := dict(zip(self.cells, counts, strict=True))) < len(counts):
            row_counts = dict.fromkeys(row_counts, 0)
            for cell, count in zip(self.cells, counts, strict=True):
                row_counts[cell] += count
        return row_counts

    def find_first(self, cells: Collection[str]) -> tuple[int, str]:
        """Return the line number and the cell of the first row that has one of `cells`."""
        row_index = int(np.array([cell in cells for cell in self.cells])[self.codes].argmax())
        return self.body.find_row_line(row_index, self.layout.separator), self.cells[self.codes[row_index]]

    def build_cell_error(self, invalid_cells: Collection[str], explanation: Template) -> FoldmlError:
        """Report the first row that has one of `invalid_cells`, or else an earlier block."""
        if any(cell in invalid_cells for cell in self.cells):
            line, cell = self.find_first(invalid_cells)
            location = f"line {line:,}"
        else:
            location, cell = f"a row above line {self.body.first_line:,}", min(invalid_cells)
        return build_error(t"{location} has {format_value(cell)} in column {format_value(self.name)}, " + explanation)
