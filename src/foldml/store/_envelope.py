"""The bytes of a model file: a fixed prefix, a JSON header and the arrays. Every format version keeps this prefix."""

import json
import struct
import zlib
from collections.abc import Sequence
from functools import reduce
from io import BufferedIOBase
from typing import Final, NamedTuple

import numpy as np

from foldml import limits
from foldml._base.results import FoldmlError
from foldml._model.reader import ALIGNMENT
from foldml._model.serialization import build_nesting_error

VERSION: Final = 2
"""The newest format version that this release reads, and the one that it writes."""

_MAGIC = b"\x89FOLDML\n"
_SIGNATURE = struct.Struct("<8sI")
"""The magic bytes, and the CRC-32 of everything after it."""
_SIZES = struct.Struct("<IQQ")
"""The format version, and the sizes in bytes of the header and of the arrays."""
_MAX_JSON_DEPTH = 2 * limits.MODEL_NESTING + 16
_DEPTH_CHANGE_BY_BYTE = np.array([(byte in b"[{") - (byte in b"]}") for byte in range(256)], np.int8)
_ENCODER = json.JSONEncoder(ensure_ascii=False, allow_nan=False, separators=(",", ":"), default=np.generic.item)
_CORRUPTION_REMEDY = "copy it again in binary mode, or save the model again"


class FileContents(NamedTuple):
    version: int
    header: bytes
    arrays: memoryview
    """Writable, because NumPy copies a read-only array to search it."""

    @property
    def byte_count(self) -> int:
        return _SIGNATURE.size + _SIZES.size + len(self.header) + len(self.arrays)


def encode_envelope(header: object, arrays: Sequence[bytes | memoryview]) -> tuple[bytearray, FileContents]:
    """Return the bytes of a file, and its contents as `read_envelope` would return them."""
    encoded_header = _ENCODER.encode(header).encode("utf-8", "surrogatepass")
    encoded_header += b" " * (-len(encoded_header) % ALIGNMENT)
    array_bytes = sum(map(len, arrays))
    _check_sizes(len(encoded_header), array_bytes)
    buffers = [_SIZES.pack(VERSION, len(encoded_header), array_bytes), encoded_header, *arrays]
    content = bytearray().join([_SIGNATURE.pack(_MAGIC, _compute_checksum(buffers)), *buffers])
    return content, FileContents(VERSION, encoded_header, memoryview(content)[len(content) - array_bytes :])


def read_envelope(file: BufferedIOBase) -> FileContents:
    """Read a file and verify its length and checksum. This reads no more than the prefix declares."""
    signature, sizes = file.read(_SIGNATURE.size), file.read(_SIZES.size)
    if not _MAGIC.startswith(signature[: len(_MAGIC)]):
        raise FoldmlError("It is not a foldml model file; expected a file written by store.save or foldml fit.")
    if len(sizes) < _SIZES.size:
        raise FoldmlError(f"It is truncated at {len(signature) + len(sizes)} bytes; {_CORRUPTION_REMEDY}.")
    version, header_bytes, array_bytes = _SIZES.unpack(sizes)
    _check_sizes(header_bytes, array_bytes)
    header, arrays = file.read(header_bytes), np.empty(array_bytes, np.uint8).data
    if missing_bytes := header_bytes + array_bytes - len(header) - file.readinto(arrays):
        raise FoldmlError(f"It is truncated by {missing_bytes:,} bytes; {_CORRUPTION_REMEDY}.")
    if file.read(1) or _compute_checksum([sizes, header, arrays]) != _SIGNATURE.unpack(signature)[1]:
        raise FoldmlError(f"Its checksum does not match, so it was altered after it was saved; {_CORRUPTION_REMEDY}.")
    if not 1 <= version <= VERSION:
        raise FoldmlError(
            f"It has format version {version}, and this release reads up to version {VERSION}; install a newer foldml."
        )
    return FileContents(version, header, arrays)


def parse_header(header: bytes) -> object:
    """Parse the header's JSON. The nesting depth is checked first, because the parser is recursive."""
    if header.count(b"[") + header.count(b"{") > _MAX_JSON_DEPTH and _measure_json_depth(header) > _MAX_JSON_DEPTH:
        raise build_nesting_error()
    try:
        return json.loads(header.decode("utf-8", "surrogatepass"))
    except ValueError as error:
        raise FoldmlError(f"Its header is not JSON ({error}); save the model again.") from None


def _measure_json_depth(header: bytes) -> int:
    without_strings = b"".join(header.replace(b"\\\\", b"").replace(b'\\"', b"").split(b'"')[::2])
    depth_changes = _DEPTH_CHANGE_BY_BYTE.take(np.frombuffer(without_strings, np.uint8))
    return int(depth_changes.cumsum(dtype=np.int32).max(initial=0))


def _compute_checksum(buffers: Sequence[bytes | memoryview]) -> int:
    return reduce(lambda checksum, buffer: zlib.crc32(buffer, checksum), buffers, 0)


def _check_sizes(header_bytes: int, array_bytes: int) -> None:
    for subject, size, limit in (
        ("Its names and labels take", header_bytes, limits.MODEL_HEADER_BYTES),
        ("It takes", _SIGNATURE.size + _SIZES.size + header_bytes + array_bytes, limits.MODEL_FILE_BYTES),
    ):
        if size > limit:
            raise FoldmlError(f"{subject} {size:,} bytes, above the limit of {limit:,}; save a smaller model.")
