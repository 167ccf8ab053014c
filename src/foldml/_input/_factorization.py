"""Factorization: the encoding of values as indices into their unique values."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from itertools import count

import numpy as np

from foldml._base.arrays import AnyArray, Codes, freeze_array
from foldml._input._frames import Factorized
lazy from foldml._input._kernels import factorize_rows, gather_codes, mark_used_codes

_MAX_LOOKUP_TABLE_SIZE = 1 << 16
_SMALL_HASH_TABLE_BITS = 12


def factorize_objects(items: Sequence[object]) -> Factorized:
    """Factorize in order of first occurrence. An unhashable item raises `TypeError`."""
    codes: dict[object, int] = defaultdict(count().__next__)
    return Factorized(np.fromiter(map(codes.__getitem__, items), np.int32, len(items)), list(codes))


def factorize_strings(array: AnyArray) -> Factorized:
    """Factorize NumPy's fixed-width text in order of first occurrence, without creating a `str` for each row."""
    code_points = freeze_array(np.require(array, requirements=["C", "A"]).view(np.uint32).reshape(len(array), -1))
    codes, first_rows = factorize_rows(code_points, _SMALL_HASH_TABLE_BITS)
    if len(codes) < len(array):  # the small hash table filled up
        codes, first_rows = factorize_rows(code_points, len(array).bit_length() + 2)
    return Factorized(codes, array[first_rows].tolist())


def factorize_numbers(array: AnyArray) -> tuple[Codes, AnyArray]:
    """Return the codes and the sorted unique values of an int64 or finite float64 array."""
    if len(array) > 0 and array.max().item() - (minimum := array.min().item()) < _MAX_LOOKUP_TABLE_SIZE:
        rounded = array if array.dtype.kind == "i" else np.rint(array)
        if rounded is array or np.array_equal(rounded, array):
            offsets = (array - minimum if minimum else array).astype(np.int32)
            used_offsets = _find_used_codes(offsets, offset_count := int(offsets.max()) + 1)
            uniques = np.add(used_offsets, minimum, dtype=array.dtype)
            return _renumber_codes(offsets, used_offsets, offset_count), uniques
    uniques = np.unique(array)
    return np.searchsorted(uniques, array).astype(np.int32), uniques


def sort_levels[L](codes: Codes, levels: tuple[L, ...]) -> tuple[Codes, tuple[L, ...]]:
    """Remove the unused levels and sort the others. Unorderable levels are put in order of first occurrence."""
    order = None
    with suppress(TypeError):
        used_codes = _find_used_codes(codes, len(levels))
        order = sorted(used_codes, key=levels.__getitem__)  # type: ignore[arg-type]  # unorderable levels raise
    if order is None:
        order = list(dict.fromkeys(codes.tolist()))
    return _renumber_codes(codes, order, len(levels)), tuple(map(levels.__getitem__, order))


def _find_used_codes(codes: Codes, code_count: int) -> list[int]:
    used_codes: list[int] = mark_used_codes(freeze_array(codes), code_count).nonzero()[0].tolist()
    return used_codes


def _renumber_codes(codes: Codes, order: list[int], code_count: int) -> Codes:
    """Replace each code with its index in `order`."""
    if order == list(range(len(order))):
        return codes
    new_codes = np.zeros(code_count, np.int32)
    new_codes[order] = np.arange(len(order))
    return gather_codes(freeze_array(new_codes), freeze_array(codes))
