"""The size limits. An input above one of them gets a `Failure` before any work is done."""

from typing import Final

ROWS: Final = 500_000_000
COLUMNS: Final = 1_000_000
CELLS: Final = 2**32
"""Rows times columns of one table or result: 32 GiB as float64."""
CLASSES: Final = 10_000
CATEGORIES: Final = 1_024
"""Distinct values of a text column that a tree splits on."""
TARGET_SIZE: Final = 1e100
"""The magnitude of a regression target or weight; sums of squares must stay finite."""
EPOCHS: Final = 10_000_000
"""Steps of `logistic.GradientDescent`, each of which records its loss."""
LOGISTIC_CELLS: Final = 2**29
"""Classes times rows, and classes times columns, of one logistic fit: 4 GiB as float64."""
CANDIDATES: Final = 1_000_000
"""Settings that one search tries."""
TREES: Final = 100_000
NODES: Final = 2**30
"""Leaves and branches of one forest, about 20 GiB."""
FILE_BYTES: Final = 2**31
"""A file or Parquet directory that is read whole, also after decompression. Reading in chunks has no such limit."""
LINE_BYTES: Final = 2**26
"""One line of a CSV file."""
POLYNOMIAL_DEGREE: Final = 32
POLYNOMIAL_TERMS: Final = 100_000
"""Columns that one `prepare.polynomial` adds."""
ONE_HOT_WIDTH: Final = 1_024
"""Columns that `prepare.one_hot` creates from one column."""
MODEL_FILE_BYTES: Final = 2**32
MODEL_HEADER_BYTES: Final = 2**27
"""The part of a model file that holds its names and labels."""
MODEL_DERIVED_BYTES: Final = 2**30
"""The memory that a model file implies: the columns that its steps create, and its category tables."""
MODEL_NESTING: Final = 32
"""Pipelines and thresholds nested in a model file."""
