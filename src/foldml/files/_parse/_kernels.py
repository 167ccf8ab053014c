"""Branch-free scans of a window of bytes, which has `LOOKBEHIND` and `LOOKAHEAD` bytes of context at its ends."""

import numpy as np
from numpy.typing import NDArray

from foldml._base.arrays import Bools
from foldml._runtime.jit import inline_subroutine, kernel

type Bytes = NDArray[np.uint8]

LOOKBEHIND, LOOKAHEAD = 1, 2
_BLOCK_BYTES = 1 << 15
"""The counts of one block fit in 16 bits, so a SIMD instruction processes many bytes."""
_LOW_BIT_OF_EACH_BYTE = np.uint64(0x0101010101010101)
_NEWLINE, _RETURN, _SPACE, _QUOTE, _DASH, _POINT, _SLASH, _ZERO, _NINE, _COLON = b'\n\r "-./09:'


@inline_subroutine
def _is_lossy_number(window: Bytes, index: int, separator: np.uint8, decimal_comma: bool) -> bool:
    """Detect a leading zero that does not start a date or time, or a point when the decimal mark is a comma."""
    previous, byte, second, third = window[index], window[index + 1], window[index + 2], window[index + 3]
    starts_token = (previous <= _QUOTE) | (previous == separator)
    is_leading_zero = starts_token & (byte == _ZERO) & (second >= _ZERO) & (second <= _NINE)
    is_not_date = ((third != _COLON) & (third != _SLASH) & (third != _DASH)) | (third == separator)
    return bool((is_leading_zero & is_not_date) | (decimal_comma & (byte == _POINT)))


@kernel
def mark_lossy_numbers(window: Bytes, separator: np.uint8, decimal_comma: bool) -> Bools:
    mask = np.empty(len(window) - LOOKBEHIND - LOOKAHEAD, np.bool_)
    # In bounded blocks, LLVM proves that `index + 3` is not negative, and loads vectors instead of single bytes.
    for start in range(0, len(mask), _BLOCK_BYTES):
        block, block_mask = window[start : start + LOOKBEHIND + _BLOCK_BYTES + LOOKAHEAD], mask[start:]
        for index in range(len(block) - LOOKBEHIND - LOOKAHEAD):
            block_mask[index] = _is_lossy_number(block, index, separator, decimal_comma)
    return mask


@kernel
def summarize_window(window: Bytes, separator: np.uint8, decimal_comma: bool) -> tuple[int, int, bool, bool, bool]:
    """Count separators and cell-ending spaces, and detect lossy numbers, quotes and lone carriage returns."""
    separator_count = space_count = 0
    has_lossy_number = has_quote = has_lone_return = False
    for start in range(0, len(window) - LOOKBEHIND - LOOKAHEAD, _BLOCK_BYTES):
        block = window[start : start + LOOKBEHIND + _BLOCK_BYTES + LOOKAHEAD]
        block_separators = block_spaces = np.uint16(0)
        for index in range(len(block) - LOOKBEHIND - LOOKAHEAD):
            byte, next_byte = block[index + 1], block[index + 2]
            ends_cell = (next_byte == separator) | (next_byte == _NEWLINE) | (next_byte == _RETURN)
            block_separators = np.uint16(block_separators + np.uint16(byte == separator))
            block_spaces = np.uint16(block_spaces + np.uint16((byte == _SPACE) & ends_cell))
            has_lossy_number |= _is_lossy_number(block, index, separator, decimal_comma)
            has_quote |= byte == _QUOTE
            has_lone_return |= (byte == _RETURN) & (next_byte != _NEWLINE)
        separator_count, space_count = separator_count + int(block_separators), space_count + int(block_spaces)
    return separator_count, space_count, has_lossy_number, has_quote, has_lone_return


@inline_subroutine
def _is_boundary(byte: np.uint8, separator: np.uint8) -> np.bool_:
    """Return whether `byte` may precede an opening quote or follow a closing quote."""
    is_boundary: np.bool_ = (byte == separator) | (byte == _NEWLINE) | (byte == _RETURN) | (byte == _QUOTE)
    return is_boundary


@kernel
def validate_quotes(window: Bytes, separator: np.uint8) -> tuple[int, bool, bool]:
    """Return the quote count, and whether the quoting is valid if the window starts outside, and inside, quotes."""
    size = len(window) - LOOKBEHIND - LOOKAHEAD
    # Bit 0 marks a quote, bit 1 a quote that cannot open a cell, and bit 2 a quote that cannot close one.
    flags = np.zeros((size + 7) // 8 * 8, np.uint8)
    for index in range(size):
        restrictions = 2 * ~_is_boundary(window[index], separator) + 4 * ~_is_boundary(window[index + 2], separator)
        flags[index] = (window[index + 1] == _QUOTE) * (1 + restrictions)
    count = errors_outside = errors_inside = np.uint64(0)
    for word in flags.view(np.uint64):
        # The multiplication computes a prefix sum: each byte becomes the number of quotes up to and including it.
        prefix_counts = (word & _LOW_BIT_OF_EACH_BYTE) * _LOW_BIT_OF_EACH_BYTE
        is_opening = prefix_counts + (count & np.uint64(1)) * _LOW_BIT_OF_EACH_BYTE
        cannot_open, cannot_close = word >> np.uint64(1), word >> np.uint64(2)
        errors_outside |= (is_opening & cannot_open) | (~is_opening & cannot_close)
        errors_inside |= (~is_opening & cannot_open) | (is_opening & cannot_close)
        count += prefix_counts >> np.uint64(56)
    return int(np.int64(count)), not errors_outside & _LOW_BIT_OF_EACH_BYTE, not errors_inside & _LOW_BIT_OF_EACH_BYTE
