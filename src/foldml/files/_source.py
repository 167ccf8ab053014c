"""Loading a whole file as UTF-8 text: size limit, gzip decompression, memory mapping and transcoding."""

import codecs
import io
import mmap
import os
import zlib
from collections.abc import Iterator
from functools import partial
from itertools import islice
from pathlib import Path

from foldml import limits
from foldml._base.messages import Alternative
from foldml.files._errors import build_error
from foldml.files._text import TextSlice, decode_bytes

_GZIP_MAGIC = b"\x1f\x8b"
_MAX_UNMAPPED_BYTES = 1 << 20
_PIPE_BLOCK_BYTES = 1 << 20
_COMPRESSED_BLOCK_BYTES = 1 << 16
_DECOMPRESSED_BLOCK_BYTES = 1 << 18
_MAX_SINGLE_PASS_BLOCKS = 1_024


def validate_file_size(byte_count: int) -> None:
    if byte_count > limits.FILE_BYTES:
        remedy = Alternative("use files.read_csv_chunks or files.read_parquet_chunks", "split it into smaller files")
        raise build_error(t"the content exceeds the limit of {limits.FILE_BYTES:,} bytes for a single read; {remedy}.")


def is_gzip(file: io.BufferedReader) -> bool:
    return file.peek(2).startswith(_GZIP_MAGIC)


def is_utf8(encoding: str) -> bool:
    return codecs.lookup(encoding).name in ("utf-8", "utf-8-sig")


def load_text(path: Path, encoding: str) -> TextSlice:
    with path.open("rb") as file:
        validate_file_size(size := os.fstat(file.fileno()).st_size)
        is_mapped = size > _MAX_UNMAPPED_BYTES and not is_gzip(file)
        data: bytes | mmap.mmap
        if is_mapped:
            data = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        else:  # a pipe reports size 0, so the limit is also checked while reading
            blocks = iter(partial(file.read, size + 1 if size else _PIPE_BLOCK_BYTES), b"")
            data = b"".join(_limit_total_size(blocks))
            data = _decompress_gzip(data) if data.startswith(_GZIP_MAGIC) else data
    if not is_utf8(encoding):
        return TextSlice.from_str(decode_bytes(data[:], encoding, lambda: 1))
    return TextSlice(data, 0, len(data), path=path.absolute() if is_mapped else None).strip_bom()


def _limit_total_size(blocks: Iterator[bytes]) -> Iterator[bytes]:
    total_size = 0
    for block in blocks:
        validate_file_size(total_size := total_size + len(block))
        yield block


def _decompress_gzip(compressed: bytes) -> bytes:
    blocks, buffer = _limit_total_size(_inflate_blocks(compressed)), io.BytesIO()
    buffer.writelines(islice(blocks, _MAX_SINGLE_PASS_BLOCKS))
    # The remainder is measured before it is stored, so that rejecting an oversized file takes little memory.
    if sum(map(len, blocks)):
        buffer.writelines(islice(_inflate_blocks(compressed), _MAX_SINGLE_PASS_BLOCKS, None))
    return buffer.getvalue()


def _inflate_blocks(compressed: bytes) -> Iterator[bytes]:
    """Yield the same bytes as `gzip.GzipFile`, in far fewer calls."""
    offset = 0
    # A gzip file is a sequence of members, optionally followed by zero padding.
    while offset < len(compressed) and (compressed[offset] or compressed[offset:].strip(b"\0")):
        member = zlib.decompressobj(wbits=31)
        while not member.eof:
            if not (block := compressed[offset : offset + _COMPRESSED_BLOCK_BYTES]):
                raise EOFError("unexpected end of file")
            yield member.decompress(block, _DECOMPRESSED_BLOCK_BYTES)
            offset += len(block) - len(member.unused_data or member.unconsumed_tail)
