import os
import subprocess
import sys

import pytest

from foldml._runtime import cpu


@pytest.mark.parametrize(
    ("environment", "expected"),
    [
        ({"PYTHON_CPU_COUNT": "5"}, 5),
        ({"PYTHON_CPU_COUNT": "5", "OMP_NUM_THREADS": "3"}, 3),
        ({"PYTHON_CPU_COUNT": "5", "OMP_NUM_THREADS": " 4,2"}, 4),
        ({"PYTHON_CPU_COUNT": "1", "OMP_NUM_THREADS": "3"}, 1),
        ({"PYTHON_CPU_COUNT": "5", "OMP_NUM_THREADS": "0"}, 5),
        ({"PYTHON_CPU_COUNT": "5", "OMP_NUM_THREADS": "all"}, 5),
        ({"PYTHON_CPU_COUNT": "9"}, 7),
    ],
)
def test_default_thread_count_is_the_lowest_limit(environment, expected):
    script = "from foldml._runtime import cpu; cpu.read_cgroup_quota = lambda: 7; print(cpu.get_cpu_count())"
    environment = os.environ | {"OMP_NUM_THREADS": ""} | environment
    assert int(subprocess.check_output([sys.executable, "-c", script], env=environment)) == expected


@pytest.mark.parametrize(
    ("membership", "files", "expected"),
    [
        ("0::/", {"cpu.max": "150000 100000"}, 2),
        ("0::/", {"cpu.max": "max 100000"}, None),
        ("0::/a/b", {"a/cpu.max": "300000 100000", "a/b/cpu.max": "max 100000"}, 3),
        ("0::/a/b", {"a/cpu.max": "300000 100000", "a/b/cpu.max": "20000 100000"}, 1),
        ("5:memory:/\n4:cpu,cpuacct:/docker/1", {"cpu/cpu.cfs_quota_us": "400", "cpu/cpu.cfs_period_us": "100"}, 4),
        ("4:cpu,cpuacct:/", {"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100"}, None),
        (None, {}, None),
    ],
)
def test_cgroup_quota_is_read_from_either_version(membership, files, expected, tmp_path):
    contents = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in (contents | ({"proc/self/cgroup": membership} if membership else {})).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    assert cpu.read_cgroup_quota(str(tmp_path)) == expected
