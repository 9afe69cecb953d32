"""Bytes and text from outside: compressed, in any encoding, and not always fit to print."""

import re
import zlib
from enum import Enum, auto

from w3lib.encoding import html_to_unicode

GZIP_MAGIC = b"\x1f\x8b"
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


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
                    return b"".join(parts), Inflation.TOO_LARGE
                rest = stream.unused_data
    except zlib.error:
        return b"".join(parts), Inflation.CORRUPT
    return b"".join(parts), Inflation.WHOLE if stream.eof else Inflation.CUT


def decode(data: bytes) -> str:
    return html_to_unicode(None, data)[1]


def printable(text: str) -> str:
    """Text that a terminal shows and does not obey. Line ends are escaped too, so it cannot forge a line."""
    return text if text.isprintable() else _CONTROL.sub(lambda match: ascii(match[0])[1:-1], text)
