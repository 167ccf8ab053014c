"""An input above a stated limit fails before any work, so it needs little memory and CPU time."""

import subprocess
import sys

import pytest

RESOURCE_LIMITED_SCRIPT = """
import resource
resource.setrlimit(resource.RLIMIT_DATA, (3 << 30, 3 << 30))
resource.setrlimit(resource.RLIMIT_CPU, (120, 120))  # enough for a kernel's first compile

import numpy as np
from foldml import files, forest, limits, linear, logistic, prepare, store, table, tree

def broadcast_zeros(*shape):
    return np.broadcast_to(np.float32(0), shape)

def create_sparse_file(name, size):
    with open(name, "wb") as file:
        file.write(b"a,b\\n1,2\\n")
        file.truncate(size)
    return name

indices = np.arange(200_000)
for result in (
    table.of(broadcast_zeros(limits.ROWS + 1, 1)),
    linear.fit(broadcast_zeros(100_000, 100_000), indices[:100_000]),
    tree.fit(broadcast_zeros(1, limits.COLUMNS + 1), [0]),
    logistic.fit({"x": indices}, indices),
    logistic.fit({"x": indices}, indices % limits.CLASSES),
    tree.fit({"id": indices.astype(str)}, indices % 2),
    forest.fit([[0]], [0], forest.Settings(n_trees=limits.TREES + 1)),
    prepare.fit([prepare.one_hot()], {"id": indices.astype(str)}),
    prepare.fit([prepare.polynomial(degree=8)], np.eye(100)),
    files.read_csv(create_sparse_file("huge.csv", limits.FILE_BYTES + 1)),
):
    print(result.failure())
print(store.inspect(create_sparse_file("huge.foldml", limits.MODEL_FILE_BYTES + 1)).failure())
"""


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's resource limits and sparse files")
def test_each_failure_names_its_limit_under_resource_limits(tmp_path):
    process = subprocess.run(
        [sys.executable, "-c", RESOURCE_LIMITED_SCRIPT], cwd=tmp_path, capture_output=True, text=True
    )
    assert process.returncode == 0, process.stderr
    *messages, not_a_model = process.stdout.splitlines()
    assert len(messages) == 10 and "huge.foldml" in not_a_model
    assert [message for message in messages if "limit" not in message and "to 100,000" not in message] == []
