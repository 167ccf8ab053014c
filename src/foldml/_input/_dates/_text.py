"""Parsing of one text as a date with an optional time of day."""

import re
import string
import unicodedata
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from enum import Enum
from functools import lru_cache


class Order(Enum):
    """The field order of a date that consists of three numbers and does not begin with a four-digit year."""

    DAY_FIRST = "day/month/year"
    MONTH_FIRST = "month/day/year"
    YEAR_FIRST = "year/month/day"


@dataclass(frozen=True, slots=True)
class DateEncoding:
    """What the training values of a date column determine about the reading of new values."""

    order: Order | None = None
    """`None` if no training date needed one."""
    time_zone: str | None = None
    """The one time zone of the training values, or `None` if they had none or several."""
    is_aware: bool | None = False
    """Whether every value must have a UTC offset, or none may. `None` accepts both, and takes a naive value as UTC."""


type Interpretations = dict[Order | None, datetime]
"""A text's timestamp under each order that makes it a valid date. The only key is `None` if no order applies."""

EPOCH = datetime(1970, 1, 1)

_UTC_EPOCH = EPOCH.replace(tzinfo=UTC)
_MAX_TEXT_LENGTH = 80
_CACHE_SIZE = 1 << 14
"""Fitting, applying and single-row prediction parse the same dates and times repeatedly."""
_CENTURY_PIVOT = 69
"""Two-digit years run from 1969 to 2068, as in POSIX."""

_MONTH_NAMES = "january february march april may june july august september october november december"
_MONTH_NUMBERS = frozendict(
    {name[:length]: month for month, name in enumerate(_MONTH_NAMES.split(), 1) for length in (3, 4, None)}
)
_JAPANESE_ERA_START_YEARS = frozendict(
    {"明治": 1868, "大正": 1912, "昭和": 1926, "平成": 1989, "令和": 2019, "t": 1912, "s": 1926, "h": 1989, "r": 2019}
)
_ISO_ZONE_SUFFIXES = frozendict(z="Z", utc="Z", gmt="Z", jst="+09:00")

_WEEKDAY_PATTERN = re.compile(
    r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? *|\([月火水木金土日]\)|[月火水木金土日]曜日"
)
_TIME_SEPARATOR_PATTERN = re.compile(r"(?:,? at|,|(?<=\d)t)$")
_TIME_PATTERN = re.compile(
    r"(?P<hour>\d\d?)[:時](?P<minute>\d\d?)分?(?:(?:(?<=分)|:)(?P<second>\d\d?)(?P<fraction>[.,]\d+)?秒?)?"
    r" ?(?:(?P<meridiem>[ap])\.?m\.?)? ?(?P<zone>z|utc|gmt|jst|[+-]\d\d(?::?\d\d)?)?"
)
_ERA_PATTERN = "|".join(_JAPANESE_ERA_START_YEARS)
_FIXED_ORDER_PATTERNS = tuple(
    re.compile(pattern)
    for pattern in (
        r"(?P<year>\d{4})(?P<separator>[-/.])(?P<month>\d\d?)(?P=separator)(?P<day>\d\d?)",
        r"(?P<year>\d{4})(?P<month>\d\d)(?P<day>\d\d)",
        r"(?P<year>\d{4})[-/](?P<month>\d\d?)",
        r"(?P<year>\d{4})年 ?(?P<month>\d\d?)月(?: ?(?P<day>\d\d?)日)?",
        rf"(?P<era>{_ERA_PATTERN}) ?(?P<year>\d\d?|元)[年./](?P<month>\d\d?)[月./](?P<day>\d\d?)日?",
        r"(?P<year>\d{4})[- /](?P<month>[a-z]+)[- /](?P<day>\d\d?)",
        r"(?P<day>\d\d?)(?:st|nd|rd|th|\.)?[- /]?(?P<month>[a-z]+)\.?,?[- /]?(?P<year>\d{4}|\d\d)",
        r"(?P<month>[a-z]+)\.?[- /](?P<day>\d\d?)(?:st|nd|rd|th)?(?:, ?|[- /])(?P<year>\d{4}|\d\d)",
        r"(?P<month>[a-z]+)\.?,?[- ](?P<year>\d{4})",
        r"(?P<month>\d\d?)[-/](?P<year>\d{4})",
        r"(?P<year>\d{4})[- ](?P<month>[a-z]+)",
        r"(?P<year>\d{4})[- ]?q(?P<quarter>[1-4])",
        r"q(?P<quarter>[1-4])[- /]?(?P<year>\d{4})",
        r"(?P<year>\d{4})-(?P<month>\d\d)-(?P<day>\d\d)/\d{4}-\d\d-\d\d",  # pandas writes a week as an interval
    )
)
_REWRITES = (
    # C's asctime puts the year last: Mon Jan  1 10:00:00 UTC 2024.
    (re.compile(r"((?:[A-Za-z]{3} )?[A-Za-z]{3} +\d\d?) (\d\d?:\d\d:\d\d(?: \S+)?) (\d{4})"), r"\1 \3 \2"),
    # The Common Log Format has a colon before the time: 10/Oct/2000:13:55:36 -0700.
    (re.compile(r"(\d\d/[A-Za-z]{3}/\d{4}):(.+)"), r"\1 \2"),
    # RFC 9557 has the zone's name after the offset: 2024-01-01T10:00+01:00[Europe/Paris].
    (re.compile(r"(.+(?:Z|[+-]\d\d:\d\d))\[[\w/+-]+\]"), r"\1"),
)
_THREE_NUMBERS_PATTERN = re.compile(r"(\d\d?)([-/.])(\d\d?)\2(\d{4}|\d\d?)")


def parse_timestamp(text: str) -> Interpretations:
    """Return every interpretation of `text`. The result is empty if `text` is not a date."""
    if text[4:5] == "-" or text[8:9] == "T":
        try:
            return {None: datetime.fromisoformat(text)}
        except ValueError:
            pass
    if len(text) > _MAX_TEXT_LENGTH:
        return {}
    if interpretations := _parse_date_and_time(normalized := unicodedata.normalize("NFKC", text)):
        return interpretations
    rewritten = (match.expand(template) for pattern, template in _REWRITES if (match := pattern.fullmatch(normalized)))
    return next(map(_parse_date_and_time, rewritten), {})


def try_parse_timestamp(text: str, encoding: DateEncoding) -> datetime | None:
    """Return the timestamp of `text`, or `None` if it is not a date that `encoding` accepts."""
    timestamp = resolve_timestamp(parse_timestamp(text), encoding.order)
    return None if timestamp is None or encoding.is_aware == (timestamp.tzinfo is None) else timestamp


def _parse_date_and_time(normalized: str) -> Interpretations:
    hour_end = normalized.find("時" if "時" in normalized else ":")
    time_start = len(normalized) if hour_end < 0 else len(normalized[:hour_end].rstrip(string.digits))
    if (time_of_day := _parse_time(normalized[time_start:])) is None:
        return {}
    return {order: datetime.combine(day, time_of_day) for order, day in _parse_date(normalized[:time_start])}


def resolve_timestamp(interpretations: Interpretations, order: Order | None) -> datetime | None:
    """Return the timestamp under `order`, if there is one. Without an order, all interpretations must agree."""
    if None in interpretations or order is not None:
        return interpretations.get(None) or interpretations.get(order)
    return next(iter(interpretations.values())) if len(set(interpretations.values())) == 1 else None


def subtract_epoch(timestamp: datetime) -> timedelta:
    """Return the time since 1970-01-01 UTC. A timestamp without a time zone is taken to be in UTC."""
    return timestamp - (EPOCH if timestamp.tzinfo is None else _UTC_EPOCH)


def _normalize_text(text: str) -> str:
    """Convert to lower case, remove the weekday and collapse whitespace."""
    return " ".join(_WEEKDAY_PATTERN.sub(" ", text.strip().lower()).split())


@lru_cache(maxsize=_CACHE_SIZE)
def _parse_date(text: str) -> tuple[tuple[Order | None, date], ...]:
    valid_dates = []
    for order, year, month, day in _match_date_fields(_TIME_SEPARATOR_PATTERN.sub("", _normalize_text(text))):
        with suppress(ValueError):
            valid_dates.append((order, date(year, month, day)))
    return tuple(valid_dates)


def _match_date_fields(text: str) -> Iterator[tuple[Order | None, int, int, int]]:
    """Yield (order, year, month, day) for each order that the syntax allows, without checking the ranges."""
    if match := _THREE_NUMBERS_PATTERN.fullmatch(text):
        first, _, second, third = match.groups()
        if len(third) > 1:
            yield Order.DAY_FIRST, _parse_year(third), int(second), int(first)
            yield Order.MONTH_FIRST, _parse_year(third), int(first), int(second)
        if len(first) == 2 and len(third) < 4:
            yield Order.YEAR_FIRST, _parse_year(first), int(second), int(third)
    elif match := next(filter(None, (pattern.fullmatch(text) for pattern in _FIXED_ORDER_PATTERNS)), None):
        groups = match.groupdict()
        if "era" in groups:
            year = _JAPANESE_ERA_START_YEARS[groups["era"]] - 1 + int(groups["year"].replace("元", "1"))
        else:
            year = _parse_year(groups["year"])
        if "quarter" in groups:
            month = 3 * int(groups["quarter"]) - 2
        else:
            month = int(groups["month"]) if groups["month"].isdecimal() else _MONTH_NUMBERS.get(groups["month"], 0)
        yield None, year, month, int(groups.get("day") or 1)


def _parse_year(digits: str) -> int:
    year = int(digits)
    return year if len(digits) == 4 else year + (1900 if year >= _CENTURY_PIVOT else 2000)


@lru_cache(maxsize=_CACHE_SIZE)
def _parse_time(text: str) -> time | None:
    """Return the time of day, which is midnight for an empty text, or `None` if `text` is invalid."""
    if (match := _TIME_PATTERN.fullmatch(_normalize_text(text) or "0:0")) is None:
        return None
    hour, minute, second = int(match["hour"]), int(match["minute"]), int(match["second"] or 0)
    if match["meridiem"]:
        if hour > 12:
            return None
        hour = hour % 12 + 12 * (match["meridiem"] == "p")
    fraction, zone = match["fraction"] or "", match["zone"] or ""
    with suppress(ValueError):
        return time.fromisoformat(f"{hour:02}:{minute:02}:{second:02}{fraction}{_ISO_ZONE_SUFFIXES.get(zone, zone)}")
    return None
