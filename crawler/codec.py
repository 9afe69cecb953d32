"""Unpacks and decodes bytes from outside, as leniently as a browser does, and never past a cap on their size.

Unpacking gives the data together with how it ended. Half of a gzip file, for example, gives the text that it holds and
`Inflation.CUT`, and the caller decides whether that is of use.
"""

import sys
import zlib
from collections.abc import Callable, Iterator
from enum import Enum, auto
from typing import Protocol

from w3lib.encoding import html_to_unicode

GZIP_MAGIC = b"\x1f\x8b"
BROKEN_CHARACTER = "\ufffd"  # what `decode` gives for bytes that are not valid in the encoding
_GZIP_CHECKSUM, _GZIP_EXTRA, _GZIP_NAME, _GZIP_COMMENT = 2, 4, 8, 16  # the flags for optional header fields
# Data is fed in pieces, because a decompressor copies all that follows the end of a gzip member or a zstd frame. A file
# of 50,000 tiny members takes 0.09 s so, and 0.73 s if it is fed whole.
_STEP = 65_536
_GZIP_OR_ZLIB, _NO_HEADER = 32 + zlib.MAX_WBITS, -zlib.MAX_WBITS  # zlib's ways to name a format


class Inflation(Enum):
    WHOLE = auto()
    CUT = auto()
    CORRUPT = auto()
    TOO_LARGE = auto()


Inflated = tuple[bytes, Inflation]  # as much as was unpacked, and how the data ended


class _Stream(Protocol):
    @property
    def eof(self) -> bool: ...

    @property
    def unused_data(self) -> bytes: ...

    def decompress(self, data: bytes, max_length: int, /) -> bytes: ...


def _pieces(data: bytes) -> Iterator[bytes]:
    return (data[start : start + _STEP] for start in range(0, len(data), _STEP))


def _unpack(
    data: bytes, cap: int, new_stream: Callable[[], _Stream], fault: type[Exception], magic: bytes | None
) -> Inflated:
    """Where one stream ends, another may follow that starts with `magic`. Any other rest is padding."""
    unpacked = bytearray()
    stream = new_stream()
    try:
        for piece in _pieces(data):
            while piece:
                if stream.eof:
                    if magic is None or not piece.startswith(magic[: len(piece)]):
                        return bytes(unpacked), Inflation.WHOLE
                    stream = new_stream()
                unpacked += stream.decompress(piece, cap + 1 - len(unpacked))
                if len(unpacked) > cap:
                    return bytes(unpacked), Inflation.TOO_LARGE
                piece = stream.unused_data
    except fault:
        return bytes(unpacked), Inflation.CORRUPT
    return bytes(unpacked), Inflation.WHOLE if stream.eof else Inflation.CUT


def inflate(data: bytes, cap: int) -> Inflated:
    """Unpack gzip or zlib data, up to about `cap` bytes."""
    return _unpack(data, cap, lambda: zlib.decompressobj(wbits=_GZIP_OR_ZLIB), zlib.error, GZIP_MAGIC)


def _bare_deflate(data: bytes, cap: int) -> Inflated:
    return _unpack(data, cap, lambda: zlib.decompressobj(wbits=_NO_HEADER), zlib.error, None)


def _header_length(data: bytes) -> int:
    """The length of the header of gzip (RFC 1952) or zlib (RFC 1950) data, and 0 for any other."""
    if len(data) < 10 or not data.startswith(GZIP_MAGIC):
        # A zlib header names method 8, deflate, and its two bytes are a multiple of 31.
        is_zlib = len(data) > 2 and data[0] & 0x0F == 8 and int.from_bytes(data[:2]) % 31 == 0
        return 2 if is_zlib else 0
    flags = data[3]
    length = 10
    if flags & _GZIP_EXTRA:
        length += 2 + int.from_bytes(data[10:12], "little")
    for text_field in (_GZIP_NAME, _GZIP_COMMENT):
        if flags & text_field:
            length = data.find(b"\0", length) + 1 or len(data)
    return length + 2 if flags & _GZIP_CHECKSUM else length


def _gzip(data: bytes, cap: int) -> Inflated:
    """Browsers show a page whose compressed stream is whole, even if the checksum after it is missing or wrong."""
    checked = inflate(data, cap)
    if checked[1] in (Inflation.WHOLE, Inflation.TOO_LARGE) or not (start := _header_length(data)):
        return checked
    unchecked = _bare_deflate(data[start:], cap)
    has_more_members = len(unchecked[0]) < len(checked[0])
    return unchecked if unchecked[1] is Inflation.WHOLE and not has_more_members else checked


def _deflate(data: bytes, cap: int) -> Inflated:
    """HTTP's deflate is zlib data, but browsers also take the bare stream that some servers send."""
    return _gzip(data, cap) if _header_length(data) else _bare_deflate(data, cap)


def _zstd(data: bytes, cap: int) -> Inflated:
    if sys.version_info >= (3, 14):
        from compression import zstd
    else:
        from backports import zstd

    return _unpack(data, cap, zstd.ZstdDecompressor, zstd.ZstdError, b"")


def _brotli(data: bytes, cap: int) -> Inflated:
    import brotli  # type: ignore[import-untyped]

    stream = brotli.Decompressor()
    unpacked = bytearray()
    try:
        while more := stream.process(data, output_buffer_limit=_STEP):
            data = b""  # the stream keeps what it has not used
            unpacked += more
            if len(unpacked) > cap:
                return bytes(unpacked), Inflation.TOO_LARGE
            if stream.is_finished():
                break
    except brotli.error:
        return bytes(unpacked), Inflation.CORRUPT
    return bytes(unpacked), Inflation.WHOLE if stream.is_finished() else Inflation.CUT


# By the name of an HTTP content coding.
DECODERS: dict[str, Callable[[bytes, int], Inflated]] = {
    "gzip": _gzip,
    "x-gzip": _gzip,
    "deflate": _deflate,
    "br": _brotli,
    "zstd": _zstd,
}


def decode(data: bytes, encoding: str | None = None) -> str:
    """Text as a browser reads it: by the byte order mark, else in `encoding`, else by a declaration, else as UTF-8."""
    return html_to_unicode(encoding and f"text/plain; charset={encoding}", data)[1]
