"""A real Dask cluster of two processes on loopback. Import the `client` fixture where it is needed."""

from contextlib import contextmanager

import pytest


@contextmanager
def local_client(workers=2):
    """Start a separate cluster, for a test that stops a worker."""
    distributed = pytest.importorskip("distributed")
    with (
        distributed.LocalCluster(
            n_workers=workers,
            threads_per_worker=1,
            processes=True,
            host="127.0.0.1",
            dashboard_address=None,
            # With no dashboard the scheduler still serves its health routes, by default on a fixed port.
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
            worker_dashboard_address=None,
        ) as cluster,
        distributed.Client(cluster, set_as_default=False) as connected,
    ):
        yield connected


@pytest.fixture(scope="module")
def client():
    with local_client() as connected:
        yield connected
