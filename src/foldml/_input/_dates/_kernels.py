"""Extraction of the time of day from many texts in one pass. It is imported lazily, because it imports numba."""

import numpy as np
from numpy.typing import NDArray

from foldml._base.arrays import Ints
from foldml._runtime.jit import inline_subroutine, kernel

type _Bytes = NDArray[np.uint8]

_MICROSECONDS_PER_SECOND = 1_000_000
_MICROSECONDS_PER_MINUTE = 60 * _MICROSECONDS_PER_SECOND
_MICROSECONDS_PER_HOUR = 60 * _MICROSECONDS_PER_MINUTE

_ZERO, _COLON, _SPACE, _PERIOD, _COMMA, _LETTER_A, _LETTER_P, _LETTER_T = b"0: .,apt"
_LOWER_CASE_BIT = 0x20
_MAX_ASCII = 127
_FRACTION_DIGIT_COUNT = 6


@inline_subroutine
def _is_digit(byte: int) -> bool:
    return _ZERO <= byte <= _ZERO + 9


@inline_subroutine
def _parse_digits(buffer: _Bytes, start: int) -> tuple[int, int]:
    """Return the value of the first six digits from `start`, and the index after the last digit."""
    value, end = 0, start
    while _is_digit(buffer[end]):
        value = 10 * value + (buffer[end] - _ZERO) if end - start < _FRACTION_DIGIT_COUNT else value
        end += 1
    return value, end


@inline_subroutine
def _extract_time(buffer: _Bytes, text_start: int, colon: int) -> int:
    """Return the time of day around index `colon` in microseconds, and overwrite its digits with zeros.

    The text runs from `text_start` to a NUL. If the time is invalid or unusual, return 0 and leave the text unchanged.
    """
    start = colon
    while start > text_start and _is_digit(buffer[start - 1]):
        start -= 1
    if (
        start == text_start
        or not 1 <= colon - start <= 2
        or (buffer[start - 1] != _SPACE and buffer[start - 1] | _LOWER_CASE_BIT != _LETTER_T)
    ):
        return 0
    hour, _ = _parse_digits(buffer, start)
    minute, end = _parse_digits(buffer, colon + 1)
    second, microsecond = 0, 0
    if end == colon + 3 and buffer[end] == _COLON:
        second, end = _parse_digits(buffer, end + 1)
        if end != colon + 6:
            return 0
        if buffer[end] == _PERIOD or buffer[end] == _COMMA:
            fraction_start = end + 1
            microsecond, end = _parse_digits(buffer, fraction_start)
            microsecond *= 10 ** max(0, _FRACTION_DIGIT_COUNT - (end - fraction_start))
    elif end != colon + 3 or buffer[end] == _PERIOD or buffer[end] == _COMMA:
        return 0
    suffix_start = end
    while 0 < buffer[suffix_start] <= _SPACE:
        suffix_start += 1
    # The base text keeps the suffix: that of 3:00 pm is 0:00 pm, which is noon.
    suffix = buffer[suffix_start]
    has_meridiem = suffix | _LOWER_CASE_BIT == _LETTER_A or suffix | _LOWER_CASE_BIT == _LETTER_P
    if hour > (12 if has_meridiem else 23) or minute > 59 or second > 59:
        return 0
    if buffer[end] == _COLON or suffix > _MAX_ASCII:
        return 0
    for index in range(start, end):
        buffer[index] = _ZERO if _is_digit(buffer[index]) else buffer[index]
    return (
        (hour % 12 if has_meridiem else hour) * _MICROSECONDS_PER_HOUR
        + minute * _MICROSECONDS_PER_MINUTE
        + second * _MICROSECONDS_PER_SECOND
        + microsecond
    )


@inline_subroutine
def _copy_text(source: _Bytes, source_start: int, target: _Bytes, target_start: int) -> tuple[int, int]:
    """Copy one text with its NUL. Return its size, and the index of its first colon in `target`, or -1."""
    size, colon = 0, -1
    while True:
        # Unsigned indices spare numba's check for negative ones.
        target[np.uint64(target_start + size)] = byte = source[np.uint64(source_start + size)]
        colon = target_start + size if colon < 0 and byte == _COLON else colon
        size += 1
        if byte == 0:
            return size, colon


@inline_subroutine
def _is_repeated(buffer: _Bytes, start: int, size: int) -> bool:
    """Return whether the `size` bytes from `start` equal the `size` bytes after them."""
    is_equal = True
    for index in range(np.uint64(start), np.uint64(start + size)):
        is_equal &= buffer[index] == buffer[index + np.uint64(size)]
    return is_equal


@kernel
def extract_times(texts: _Bytes, text_count: int) -> tuple[_Bytes, Ints, Ints]:
    """Split NUL-terminated texts into base texts and offsets, and run-length encode the base texts.

    Return the base text of each run, and each text's run index and offset.
    """
    run_bytes = np.empty(len(texts), np.uint8)
    run_indices, offsets = np.empty(text_count, np.int64), np.zeros(text_count, np.int64)
    text_start, run_start, run_end, run_index = 0, 0, 0, -1
    for text_index in range(text_count):
        size, colon = _copy_text(texts, text_start, run_bytes, run_end)
        text_start += size
        if colon >= 0:
            offsets[text_index] = _extract_time(run_bytes, run_end, colon)
        if run_end - run_start != size or not _is_repeated(run_bytes, run_start, size):
            run_start, run_end, run_index = run_end, run_end + size, run_index + 1
        run_indices[text_index] = run_index
    return run_bytes[:run_end], run_indices, offsets
