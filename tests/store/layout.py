"""The format as docs/model-format.md specifies it, implemented without the library's code."""

import json
import struct
import zlib

import numpy as np

MAGIC = b"\x89FOLDML\n"


def update_checksum(content):
    """Recompute the checksum of edited content."""
    return content[:8] + struct.pack("<I", zlib.crc32(content[12:])) + content[12:]


def assemble_file(header, arrays=b"", version=1):
    header += b" " * (-len(header) % 8)
    return update_checksum(MAGIC + struct.pack("<IIQQ", 0, version, len(header), len(arrays)) + header + arrays)


def decode_header(content):
    """Return the header, with each array reference replaced by its array."""
    (size,) = struct.unpack_from("<Q", content, 16)

    def resolve_array(members):
        if "offset" not in members:
            return members
        dtype = np.dtype(members["type"]).newbyteorder("<")
        return np.frombuffer(content, dtype, members["count"], 32 + size + members["offset"]).copy()

    return json.loads(content[32 : 32 + size], object_hook=resolve_array)


def encode_header(header, version=1):
    arrays = bytearray()

    def append_array(array):
        offset = len(arrays)
        arrays.extend(array.astype(array.dtype.newbyteorder("<")).tobytes() + bytes(-array.nbytes % 8))
        return {"type": array.dtype.name, "offset": offset, "count": array.size}

    return assemble_file(json.dumps(header, default=append_array).encode(), bytes(arrays), version)
