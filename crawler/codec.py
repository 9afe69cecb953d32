"""Bytes and text from outside: compressed, in any encoding, and not always fit to print.

Nothing is unpacked past the caller's cap, and a stream that ends early is never taken for a whole one.
"""

import re
import sys
import zlib
from collections.abc import Callable, Iterator
from enum import Enum, auto
from typing import Protocol

from w3lib.encoding import html_to_unicode

GZIP_MAGIC = b"\x1f\x8b"
_STEP = 65_536  # feeding small pieces keeps a file of many gzip members or zstd frames linear
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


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
    """gzip or zlib data."""
    return _unpack(data, cap, lambda: zlib.decompressobj(wbits=47), zlib.error, GZIP_MAGIC)


def _deflate(data: bytes, cap: int) -> Inflated:
    """HTTP's deflate is zlib data, but browsers also take the bare stream that some servers send."""
    wrapped = inflate(data, cap)
    if wrapped[0] or wrapped[1] is not Inflation.CORRUPT:
        return wrapped
    return _unpack(data, cap, lambda: zlib.decompressobj(wbits=-15), zlib.error, None)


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
    "gzip": inflate,
    "x-gzip": inflate,
    "deflate": _deflate,
    "br": _brotli,
    "zstd": _zstd,
}


def decode(data: bytes) -> str:
    return html_to_unicode(None, data)[1]


def printable(text: str) -> str:
    """Text that a terminal shows and does not obey. Line ends are escaped too, so it cannot forge a line."""
    return text if text.isprintable() else _CONTROL.sub(lambda match: ascii(match[0])[1:-1], text)
