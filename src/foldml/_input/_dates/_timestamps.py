"""Many timestamps, each as a shared base timestamp plus a time of day.

The timestamps of a column may all differ, but their dates repeat. With each time of day replaced by zeros, few distinct
texts remain for the slow, general parser.
"""

import unicodedata
from collections.abc import Sequence
from datetime import datetime, timedelta, timezone, tzinfo
from typing import NamedTuple

import numpy as np

from foldml._base.arrays import Floats, Ints
from foldml._input._dates._text import EPOCH, subtract_epoch
from foldml._input._time_zones import SECONDS_PER_DAY, compute_utc_offsets
lazy from foldml._input._dates._kernels import extract_times

_MICROSECONDS_PER_SECOND = 1_000_000
_MICROSECONDS_PER_DAY = SECONDS_PER_DAY * _MICROSECONDS_PER_SECOND


class SplitTimestamps(NamedTuple):
    """Text `i` denotes the timestamp of `base_texts[base_indices[i]]` plus `offsets[i]`, which is on the same day."""

    base_texts: Sequence[str]
    """The distinct texts after their times of day were replaced by zeros, in order of first occurrence."""
    base_indices: Ints
    offsets: Ints
    """In microseconds."""


class Timestamps(NamedTuple):
    """Timestamp `i` is `bases[base_indices[i]]` plus `offsets[i]` microseconds, which is on the same day."""

    bases: list[datetime]
    base_indices: Ints
    offsets: Ints

    def compute_epoch_seconds(self) -> Floats:
        """Return `subtract_epoch(timestamp).total_seconds()` for each timestamp, bit for bit."""
        microseconds = self._compute_epoch_microseconds()
        # NumPy would round an integer above 2**53 before dividing it. Python's integer division rounds only once.
        seconds = microseconds / _MICROSECONDS_PER_SECOND
        is_large = np.abs(microseconds) >= 2**53
        seconds[is_large] = microseconds[is_large].astype(object) / _MICROSECONDS_PER_SECOND
        return seconds

    def convert_time_zone(self, zone: tzinfo) -> Timestamps:
        """Return the same instants in the local time of `zone`. Raise `OverflowError` outside the years 1 to 9999."""
        instants = self._compute_epoch_microseconds()
        utc_offsets = compute_utc_offsets(zone, instants // _MICROSECONDS_PER_SECOND)
        current = np.array([(base.utcoffset() or timedelta()) // timedelta.resolution for base in self.bases], np.int64)
        if np.array_equal(current[self.base_indices], utc_offsets):
            return self
        days, offsets = np.divmod(instants + utc_offsets, _MICROSECONDS_PER_DAY)
        # The key is unique for a pair of day and UTC offset, because an offset is less than a day in magnitude.
        keys = days * 2 * _MICROSECONDS_PER_DAY + utc_offsets
        _, first_indices, base_indices = np.unique(keys, return_index=True, return_inverse=True)
        bases = [
            (EPOCH + timedelta(day)).replace(tzinfo=timezone(timedelta(microseconds=utc_offset)))
            for day, utc_offset in zip(days[first_indices].tolist(), utc_offsets[first_indices].tolist(), strict=True)
        ]
        return Timestamps(bases, base_indices, offsets)

    def _compute_epoch_microseconds(self) -> Ints:
        bases = np.array([subtract_epoch(base) // timedelta.resolution for base in self.bases], np.int64)
        microseconds: Ints = bases[self.base_indices] + self.offsets
        return microseconds


def split_timestamps(texts: Sequence[str]) -> SplitTimestamps:
    """Split off each ASCII time of day, such as 9:05 or 21:05:30.5. Any other text is its own base, with offset 0."""
    joined = "\0".join(texts) + "\0"
    is_supported = ":" in joined and "時" not in joined and unicodedata.is_normalized("NFKC", joined)
    encoded = np.frombuffer(joined.encode(errors="surrogatepass") if is_supported else b"", np.uint8)
    # A NUL inside a text would be mistaken for a terminator.
    if not is_supported or len(encoded) - np.count_nonzero(encoded) != len(texts):
        return SplitTimestamps(texts, np.arange(len(texts)), np.zeros(len(texts), np.int64))
    run_bytes, run_indices, offsets = extract_times(encoded, len(texts))
    run_texts = run_bytes.tobytes().decode(errors="surrogatepass").split("\0")[:-1]
    index_by_text: dict[str, int] = {}
    base_index_by_run = [index_by_text.setdefault(text, len(index_by_text)) for text in run_texts]
    return SplitTimestamps(list(index_by_text), np.array(base_index_by_run)[run_indices], offsets)
