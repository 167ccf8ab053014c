"""The Arrow schema in a Parquet file's metadata, which declares types that Polars discards or rejects.

It is a FlatBuffers message in base64. The slot numbers are those of Arrow's `Message.fbs` and `Schema.fbs`.
"""

import base64
import struct
from collections.abc import Iterable, Iterator
from typing import NamedTuple

ARROW_SCHEMA_KEY = "ARROW:schema"

_CONTINUATION_MARKER = b"\xff\xff\xff\xff"
_MESSAGE_HEADER_SLOT = 2
_SCHEMA_FIELDS_SLOT = 1
_NAME_SLOT, _TYPE_TAG_SLOT, _TYPE_SLOT, _DICTIONARY_SLOT, _CHILDREN_SLOT = 0, 2, 3, 4, 5
_TIME_ZONE_SLOT = 1
_DATE_TAG, _TIMESTAMP_TAG = 8, 10
_PLAIN_TAGS = frozenset({2, 3, 5, 6, 20, 24})
"""Int, FloatingPoint, Utf8, Bool, LargeUtf8 and Utf8View."""

_read_int32 = struct.Struct("<i").unpack_from


class ArrowField(NamedTuple):
    name: str
    is_nested: bool
    is_dictionary: bool
    is_date: bool
    time_zone: str
    """Empty unless the field is a timestamp with a time zone."""
    time_zone_offset: int
    """The byte offset of that string in the message."""


class _FlatTable(NamedTuple):
    buffer: bytes
    offset: int

    def read_integer(self, code: str, offset: int) -> int:
        return int(struct.unpack_from(code, self.buffer, offset)[0])

    def find_slot(self, slot: int) -> int:
        """Return the byte offset of the slot's value, or 0 if it is absent."""
        vtable, entry = self.offset - self.read_integer("<i", self.offset), 4 + 2 * slot
        relative_offset = self.read_integer("<H", vtable + entry) if entry < self.read_integer("<H", vtable) else 0
        return relative_offset and self.offset + relative_offset

    def follow_pointer(self, offset: int) -> int:
        return offset and offset + self.read_integer("<I", offset)

    def find_object(self, slot: int) -> int:
        return self.follow_pointer(self.find_slot(slot))

    def read_string(self, offset: int) -> str:
        return self.buffer[offset + 4 : offset + 4 + self.read_integer("<I", offset)].decode() if offset else ""

    def list_tables(self, slot: int) -> list[int]:
        vector = self.find_object(slot)
        pointers = struct.unpack_from(f"<{vector and self.read_integer('<I', vector)}I", self.buffer, vector + 4)
        return [vector + 4 + 4 * index + pointer for index, pointer in enumerate(pointers)]


def parse_arrow_fields(encoded_schema: str) -> Iterator[ArrowField]:
    """Yield each field that is not a plain number or string, nested ones included.

    A corrupt schema raises `ValueError` or `struct.error`.
    """
    buffer = base64.b64decode(encoded_schema)
    root_offset = _FlatTable(buffer, 0).follow_pointer(8 if buffer.startswith(_CONTINUATION_MARKER) else 4)
    schema = _FlatTable(buffer, _FlatTable(buffer, root_offset).find_object(_MESSAGE_HEADER_SLOT))
    offsets = schema.list_tables(_SCHEMA_FIELDS_SLOT)
    column_count = len(offsets)
    layouts: dict[int, tuple[int, bool]] = {}  # by vtable, which most fields share
    for index, offset in enumerate(offsets):  # the list grows by each field's children
        if (vtable := offset - _read_int32(buffer, offset)[0]) not in layouts:
            field = _FlatTable(buffer, offset)
            layouts[vtable] = field.find_slot(_TYPE_TAG_SLOT) - offset, bool(field.find_slot(_DICTIONARY_SLOT))
        tag_distance, is_dictionary = layouts[vtable]
        if not 0 < tag_distance < len(buffer) - offset or len(offsets) > len(buffer):
            raise ValueError("invalid field in the Arrow schema")
        if (tag := buffer[offset + tag_distance]) in _PLAIN_TAGS and not is_dictionary:
            continue
        field = _FlatTable(buffer, offset)
        offsets += field.list_tables(_CHILDREN_SLOT)
        field_type = _FlatTable(buffer, field.find_object(_TYPE_SLOT))
        zone_offset = field_type.find_object(_TIME_ZONE_SLOT) if tag == _TIMESTAMP_TAG else 0
        yield ArrowField(
            name=field.read_string(field.find_object(_NAME_SLOT)),
            is_nested=index >= column_count,
            is_dictionary=is_dictionary,
            is_date=tag == _DATE_TAG,
            time_zone=field.read_string(zone_offset),
            time_zone_offset=zone_offset,
        )


def clear_time_zones(encoded_schema: str, fields: Iterable[ArrowField]) -> bytes:
    """Return an encoded schema of the same length in which `fields` have an empty time zone."""
    buffer = bytearray(base64.b64decode(encoded_schema))
    for field in fields:
        buffer[field.time_zone_offset : field.time_zone_offset + 5] = bytes(5)  # the length, and the terminating NUL
    return base64.b64encode(buffer)
