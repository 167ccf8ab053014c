"""Messages that name parameters as data, so that each interface formats them in its own syntax.

A `Message` is a `str` whose text is the Python form. The command line formats its `segments` instead.

>>> message = build_message(t"Line {3} has no names; pass {Argument('header', False)}.")
>>> message
'Line 3 has no names; pass header=False.'
>>> message.segments[-2]
Argument(name='header', value=False)
"""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import Enum
from string.templatelib import Interpolation, Template, convert
from typing import Self

from foldml._base.text import format_value

_PUBLIC_PACKAGES = frozendict(_input="prepare")
"""The package that exports the enums of a private package: `Order` is defined beside the date parser."""


@dataclass(frozen=True, slots=True)
class Parameter:
    """The name of a parameter: `max_depth` in Python and `--max-depth` on the command line."""

    name: str

    def __str__(self) -> str:
        return self.name


@dataclass(frozen=True, slots=True)
class Argument:
    """A parameter with a value: `skip=2` in Python and `--skip 2` on the command line.

    The value `...` is a placeholder for one value, and `[...]` for a list.
    """

    name: str
    value: object = ...

    def __str__(self) -> str:
        return f"{self.name}={_format_source(self.value)}"


@dataclass(frozen=True, slots=True)
class Alternative:
    """A remedy whose wording differs between the two interfaces. `command_line` may be a `Message`."""

    python: str
    command_line: str

    def __str__(self) -> str:
        return str(self.python)


type Segment = str | Parameter | Argument | Alternative


class Message(str):
    """The text of a failure or a note, together with the segments that it was formatted from."""

    segments: tuple[Segment, ...]

    def __new__(cls, segments: Iterable[Segment]) -> Self:
        stored = tuple(segments)
        message = super().__new__(cls, "".join(map(str, stored)))
        message.segments = stored
        return message

    def __reduce__(self) -> tuple[object, ...]:
        return type(self), (self.segments,)


def build_message(template: Template) -> str:
    """Format `template` as an f-string would, and keep its parameters and those of nested messages as data."""
    return Message(segment for part in template for segment in _to_segments(part))


def join_messages(separator: str, parts: Iterable[Segment]) -> str:
    """Join `parts` as `str.join` would, and keep their segments.

    >>> join_messages(" or ", [Parameter("l1"), Parameter("l2")])
    'l1 or l2'
    """
    return Message([segment for part in parts for segment in (separator, *get_segments(part))][1:])


def get_segments(part: Segment) -> tuple[Segment, ...]:
    """Return the segments of a `Message`. Anything else is one segment."""
    return part.segments if isinstance(part, Message) else (part,)


def _to_segments(part: str | Interpolation[object]) -> tuple[Segment, ...]:
    if isinstance(part, str):
        return (part,)
    if isinstance(part.value, Message | Parameter | Argument | Alternative) and part.conversion is None:
        return get_segments(part.value)
    return (format(convert(part.value, part.conversion), part.format_spec),)


def _format_source(value: object) -> str:
    """Format `value` as a caller would write it, with an Enum member qualified by its public module."""
    if isinstance(value, Enum):
        package = type(value).__module__.removeprefix("foldml.").partition(".")[0]
        package = _PUBLIC_PACKAGES.get(package, package)
        return f"{package}.{type(value).__name__}.{value.name}"
    if isinstance(value, list) and any(item is ... for item in value):
        return f"[{', '.join(map(_format_source, value))}]"
    return "..." if value is ... else format_value(value)
