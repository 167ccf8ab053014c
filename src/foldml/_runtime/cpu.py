"""The number of threads to use."""

import math
import os
from contextlib import suppress
from functools import cache
from pathlib import Path

from returns.result import Result, Success

from foldml._base import checks

_MAX_THREAD_COUNT = 4096


def get_cpu_count() -> int:
    """Return the smallest of the process's CPU count, `OMP_NUM_THREADS` and the cgroup's CPU quota.

    The process's count follows its affinity mask and `PYTHON_CPU_COUNT`.
    """
    # OpenMP takes a list with one count for each level of nesting.
    openmp_count = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    counts = os.process_cpu_count() or 1, openmp_count.isdecimal() and int(openmp_count), read_cgroup_quota()
    return min(filter(None, counts))


def resolve_thread_count(threads: int | None) -> Result[int, str]:
    """Validate the `threads` setting, in which `None` means every available CPU."""
    if threads is None:
        return Success(get_cpu_count())
    return checks.validate_integer("threads", threads, 1, _MAX_THREAD_COUNT)


@cache
def read_cgroup_quota(root: str = "/") -> int | None:
    """Return the lowest CPU quota of this process's cgroups and their ancestors, rounded up, or `None`."""
    quotas = []
    with suppress(OSError):
        for line in Path(root, "proc/self/cgroup").read_text().splitlines():
            _, controllers, group = line.split(":", 2)
            if not controllers or "cpu" in controllers.split(","):  # version 2 lists no controllers
                mount = Path(root, "sys/fs/cgroup", "cpu" if controllers else "")
                path = Path(group.lstrip("/"))
                quotas += [_read_group_quota(mount / ancestor, bool(controllers)) for ancestor in (path, *path.parents)]
    return min(filter(None, quotas), default=None)


def _read_group_quota(directory: Path, is_version_1: bool) -> int | None:
    names = ["cpu.cfs_quota_us", "cpu.cfs_period_us"] if is_version_1 else ["cpu.max"]
    with suppress(OSError):  # a container mounts its own group as the root, so the inner directories may be absent
        quota, period = " ".join((directory / name).read_text() for name in names).split()
        if quota.isdecimal():  # no limit is "max" or -1
            return math.ceil(int(quota) / int(period))
    return None
