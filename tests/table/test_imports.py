import subprocess
import sys

PROGRAM = """
import sys
import numpy as np
from foldml import table

for x in {"a": [1, None], "b": ["p", "q"]}, [{"a": 1}], [[1.5]], np.ones((2, 2)):
    repr(table.of(x).unwrap())
table.labels({"a": [1], "b": ["p"]}, "b").unwrap()
table.weighted(["p"], [2]).unwrap()
print(sorted({"numba", "pandas", "polars", "pyarrow"} & set(sys.modules)))
"""


def test_building_a_table_imports_neither_numba_nor_a_frame_library():
    assert subprocess.check_output([sys.executable, "-c", PROGRAM], text=True).strip() == "[]"
