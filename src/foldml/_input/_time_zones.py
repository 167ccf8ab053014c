"""Time zones by name: an IANA key such as `Asia/Tokyo`, `UTC`, or a fixed offset such as `+05:30`."""

import re
from bisect import bisect_left
from contextlib import suppress
from datetime import UTC, datetime, time, timedelta, timezone, tzinfo
from functools import lru_cache
from itertools import pairwise
lazy from zoneinfo import ZoneInfo

import numpy as np

from foldml._base.arrays import Ints

SECONDS_PER_DAY = 86_400

_INTERVAL_SECONDS = 3 * SECONDS_PER_DAY
"""No zone changes its offset twice within this time."""
_OFFSET_PATTERN = re.compile(r"[+-]\d\d:?\d\d(?::\d\d(?:\.\d{6})?)?", re.ASCII)
_MIN_SECONDS, _MAX_SECONDS = (int(datetime(*day, tzinfo=UTC).timestamp()) for day in ((1, 1, 3), (9999, 12, 29)))
"""Between these POSIX times, the local time of every zone is within the range of `datetime`."""


@lru_cache(maxsize=64)
def find_time_zone(name: str) -> tzinfo | None:
    """Return the zone called `name`, or `None` if the time zone database does not have it."""
    if name == "UTC":
        return UTC
    with suppress(KeyError, ValueError, OSError):
        return time.fromisoformat(f"00:00{name}").tzinfo if _OFFSET_PATTERN.fullmatch(name) else ZoneInfo(name)
    return None


def format_utc_offset(offset: timedelta) -> str:
    return time(tzinfo=timezone(offset)).isoformat().removeprefix("00:00:00")


def get_time_zone_name(zone: tzinfo | None) -> str | None:
    """Return the name that `find_time_zone` resolves to the rules of `zone`, or `None` if there is no such name."""
    if zone is None:
        return None
    if (offset := zone.utcoffset(None)) is not None:
        return format_utc_offset(offset) if offset else "UTC"
    # These attributes hold the key in zoneinfo, pytz and dateutil. The last one may be a path into the database.
    key = getattr(zone, "key", None) or getattr(zone, "zone", None) or getattr(zone, "_filename", "")
    name = str(key).rpartition("zoneinfo/")[2]
    return name if find_time_zone(name) else None


def compute_utc_offsets(zone: tzinfo, seconds: Ints) -> Ints:
    """Return the UTC offset of `zone` in microseconds at each POSIX time.

    The zone is consulted at both ends of each interval that contains a time, and bisection finds any transition.
    """

    def get_offset(second: int) -> timedelta | None:
        return datetime.fromtimestamp(second, zone).utcoffset()

    def find_transition(start: int, end: int) -> int:
        start_offset = get_offset(start)
        return start + bisect_left(range(start, end), True, key=lambda second: get_offset(second) != start_offset)

    if (fixed_offset := zone.utcoffset(None)) is not None or len(seconds) == 0:
        return np.full(len(seconds), (fixed_offset or timedelta()) // timedelta.resolution)
    intervals = seconds // _INTERVAL_SECONDS
    intervals = intervals[np.diff(intervals, prepend=intervals[0] - 1) != 0]  # sorted times leave few to sort
    bounds = (np.union1d(intervals, intervals + 1) * _INTERVAL_SECONDS).clip(_MIN_SECONDS, _MAX_SECONDS).tolist()
    bound_offsets = list(map(get_offset, bounds))
    transitions, offsets = [], [bound_offsets[0]]
    for (start, end), offset in zip(pairwise(bounds), bound_offsets[1:], strict=True):
        if offset != offsets[-1]:
            # No time lies between two bounds that are further apart.
            transitions.append(find_transition(start, end) if end - start <= _INTERVAL_SECONDS else end)
            offsets.append(offset)
    return np.array(offsets, "m8[us]").view(np.int64)[np.searchsorted(transitions, seconds, "right")]
