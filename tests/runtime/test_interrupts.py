"""A signal handler runs as soon as Python code does, so a kernel must run none while it converts its result."""

import sys
from typing import NamedTuple

import numpy as np

from foldml._runtime.jit import kernel


class Pair(NamedTuple):
    values: np.ndarray
    count: int


@kernel
def build_nested_result(count):
    return np.zeros(count), (Pair(np.ones(count), count), np.arange(count))


def test_kernel_returns_arrays_and_named_tuples_without_running_python_code():
    build_nested_result(1)
    python_calls = []
    sys.setprofile(lambda frame, event, _: python_calls.append(frame.f_code.co_name) if event == "call" else None)
    try:
        zeros, (pair, indices) = build_nested_result(2)
    finally:
        sys.setprofile(None)
    assert python_calls == []
    assert type(pair) is Pair
    assert (zeros.tolist(), pair.values.tolist(), pair.count, indices.tolist()) == ([0, 0], [1, 1], 2, [0, 1])


def test_kernel_result_leaks_no_reference_to_its_classes():
    build_nested_result(1)
    reference_count = sys.getrefcount(Pair)
    for _ in range(100):
        build_nested_result(1)
    assert sys.getrefcount(Pair) == reference_count
