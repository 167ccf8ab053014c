"""The sample of leading rows from which the layout is detected."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice

from foldml.files._text import Record, TextSlice

MIN_SAMPLE_ROWS = 8
_MAX_SAMPLE_ROWS = 40
_MAX_EXTRA_CELLS = 4_000
_ESTIMATED_CELL_LENGTH = 8


def read_leading_records(text: TextSlice, separator: str) -> list[Record]:
    return _take_sample(text.iter_records(separator), lambda record: len(record[1]))


def read_leading_lines(text: TextSlice) -> list[str]:
    """Return the first non-blank lines."""
    return _take_sample(filter(str.strip, text.iter_lines()), lambda line: len(line) // _ESTIMATED_CELL_LENGTH)


def _take_sample[A](rows: Iterator[A], count_cells: Callable[[A], int]) -> list[A]:
    """Return the first `MIN_SAMPLE_ROWS` to `_MAX_SAMPLE_ROWS` rows: the more cells a row has, the fewer rows."""
    if not (sample := list(islice(rows, MIN_SAMPLE_ROWS))):
        return []
    extra_row_count = min(_MAX_SAMPLE_ROWS - MIN_SAMPLE_ROWS, _MAX_EXTRA_CELLS // max(1, count_cells(sample[-1])))
    return [*sample, *islice(rows, extra_row_count)]


def find_mode(values: Iterable[int]) -> int:
    """Return the most frequent value (the first, on a tie), or 0 if there are no values."""
    counts = Counter(values)
    return max(counts, key=counts.__getitem__, default=0)


def measure_trimmed_length(cells: Sequence[str]) -> int:
    """Return the number of cells without the trailing blank ones."""
    length = len(cells)
    while length and not cells[length - 1].strip():
        length -= 1
    return length


def get_column_cells(records: list[Record], field_index: int) -> list[str]:
    return [cells[field_index].strip() for _, cells in records if field_index < len(cells)]


def is_row_number_column(cells: list[str]) -> bool:
    return any(cells == list(map(str, range(start, start + len(cells)))) for start in (0, 1))
