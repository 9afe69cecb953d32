"""A response as plain data, and what its type makes of it."""

from collections.abc import Sequence
from urllib.parse import quote

from crawler.model.failure import Failure
from crawler.model.pages import ContentKind
from crawler.model.record import Record

REDIRECTS = frozenset({301, 302, 303, 307, 308})
XHTML = "application/xhtml+xml"
_DOCUMENTS = (
    "application/pdf",
    "application/x-pdf",
    "application/rtf",
    "text/rtf",
    "application/msword",
    "application/vnd.ms-excel",
    "application/vnd.ms-powerpoint",
    "application/vnd.openxmlformats-officedocument.",
    "application/vnd.oasis.opendocument.",
)


def media_type(content_type: str) -> str:
    return content_type.partition(";")[0].partition(",")[0].strip().lower()


def kind_of(content_type: str) -> ContentKind:
    """Without a type, a browser looks for HTML, and so do we."""
    media = media_type(content_type)
    if media in ("text/html", XHTML, ""):
        return ContentKind.HTML
    return ContentKind.DOCUMENT if media.startswith(_DOCUMENTS) else ContentKind.OTHER


def location(headers: dict[str, str]) -> str:
    """The Location header, with bytes that are not UTF-8 escaped as they came."""
    return quote(headers.get("location", ""), safe=bytes(range(128)), errors="surrogateescape")


class Response(Record, frozen=True):
    status: int | None = None
    headers: Sequence[tuple[str, str]] = ()  # names in lower case
    body: bytes = b""
    error: Failure | None = None
    detail: str = ""
    latency: float = 0.0  # seconds to the first byte, less our own work
    cookies: dict[str, str] = {}
