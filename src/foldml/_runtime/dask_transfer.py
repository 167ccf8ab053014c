"""Transfer of large task arguments to a Dask cluster, outside its task graph.

Dask embeds each argument in the graph of each task, sends it through the scheduler every time, and warns about a large
graph. A scattered value is sent once, and Dask replaces its future with the value when it runs a task.
"""

import sys
from concurrent.futures import Executor
from importlib import import_module
from pickle import PickleBuffer
from typing import cast

_MAX_REPEATED_BYTES = 1 << 20
"""A smaller shared value stays in the graph, from which Dask can restore it after losing any number of workers."""


def scatter_if_large[A](value: A, executor: Executor, *, is_shared: bool) -> A:
    """Return the argument to submit for `value`: itself, or the future of its copy on the cluster of a Dask executor.

    A value that `is_shared` between tasks is broadcast to all workers. The copies live as long as the future.
    """
    module = sys.modules.get("distributed.cfexecutor")
    if module is None or not isinstance(executor, module.ClientExecutor):
        return value
    # A task has two arguments, so each may take up to a third of the graph size at which Dask warns.
    dask = import_module("dask")
    max_bytes = dask.utils.parse_bytes(dask.config.get("distributed.admin.large-graph-warning-threshold")) // 3
    if _measure_pickled_size(value) <= (min(max_bytes, _MAX_REPEATED_BYTES) if is_shared else max_bytes):
        return value
    attributes = vars(executor)  # the executor has no public accessor for its client or its worker restriction
    client, workers = attributes["_client"], attributes["_kwargs"].get("workers")
    if not client.nthreads():
        executor.submit(int).result()  # an adaptive cluster starts a worker for a task, but not for scattered data
    (future,) = client.scatter([value], workers=workers, broadcast=is_shared, hash=False)
    return cast(A, future)  # the task receives the value


def _measure_pickled_size(value: object) -> int:
    buffers: list[PickleBuffer] = []  # arrays are passed out of band, so they are not copied
    header = import_module("distributed.protocol.pickle").dumps(value, buffer_callback=buffers.append)
    return len(header) + sum(memoryview(buffer).nbytes for buffer in buffers)
