"""Bytes as they arrive: compressed, and in somebody's encoding."""

import zlib
from enum import Enum, auto

from w3lib.encoding import html_to_unicode

GZIP_MAGIC = b"\x1f\x8b"


class Inflation(Enum):
    WHOLE = auto()
    CUT = auto()
    CORRUPT = auto()
    TOO_LARGE = auto()


def inflate(data: bytes, cap: int) -> tuple[bytes, Inflation]:
    """Unpack gzip or zlib data, never past `cap` bytes. Unlike the library's one call, it tells how the data ended."""
    parts: list[bytes] = []
    stream = zlib.decompressobj(wbits=47)
    try:
        # Small steps keep a file of many gzip members linear.
        for start in range(0, len(data), 65_536):
            rest = data[start : start + 65_536]
            while rest:
                if stream.eof:
                    if not rest.startswith(GZIP_MAGIC[: len(rest)]):
                        return b"".join(parts), Inflation.WHOLE
                    stream = zlib.decompressobj(wbits=47)
                parts.append(stream.decompress(rest, cap + 1))
                cap -= len(parts[-1])
                if cap < 0:
                    return b"", Inflation.TOO_LARGE
                rest = stream.unused_data
    except zlib.error:
        return b"".join(parts), Inflation.CORRUPT
    return b"".join(parts), Inflation.WHOLE if stream.eof else Inflation.CUT


def decode(data: bytes) -> str:
    return html_to_unicode(None, data)[1]
