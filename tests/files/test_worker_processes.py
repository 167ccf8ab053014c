import subprocess
import sys

import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs every start method, and thread names")

SCRIPT = """
import multiprocessing, signal, sys
from concurrent.futures import ProcessPoolExecutor
import polars
{top_level_import}

def round_trip():
    from foldml import files
    signal.alarm(50)
    pairs = [(files.write_csv, files.read_csv), (files.write_parquet, files.read_parquet)]
    pairs.append((files.write_excel, files.read_excel))
    results = [write({{"a": [1.5]}}, "data").bind(read) for write, read in pairs]
    outcomes = (item.map(lambda x: str(x.to_dict())).alt(lambda text: text.split(": ")[-1][:17]) for item in results)
    return {{outcome.value_or(None) or outcome.failure() for outcome in outcomes}}

if __name__ == "__main__":
    {parent_statement}
    with ProcessPoolExecutor(1, multiprocessing.get_context("{method}")) as pool:
        print(*pool.submit(round_trip).result())
"""
IMPORT, QUERY = "from foldml import files", "polars.DataFrame({'a': [1]}).write_csv()"


@pytest.mark.parametrize(
    ("method", "top_level_import", "parent_statement", "expected"),
    [
        ("forkserver", IMPORT, QUERY, "{'a': [1.5]}"),
        ("forkserver", "", QUERY, "{'a': [1.5]}"),
        ("spawn", IMPORT, QUERY, "{'a': [1.5]}"),
        ("fork", IMPORT, "pass", "{'a': [1.5]}"),
        ("fork", IMPORT, QUERY, "Polars cannot run"),
        ("fork", "", QUERY, "Polars cannot run"),
    ],
)
def test_worker_reads_and_writes_unless_it_inherits_a_thread_pool(
    tmp_path, method, top_level_import, parent_statement, expected
):
    script = SCRIPT.format(method=method, top_level_import=top_level_import, parent_statement=parent_statement)
    (tmp_path / "job.py").write_text(script)
    process = subprocess.run([sys.executable, "job.py"], cwd=tmp_path, capture_output=True, text=True)
    assert process.stdout.strip() == expected, process.stderr
