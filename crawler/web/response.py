"""A response as plain data, and what its type makes of it."""

import re
from collections.abc import Mapping, Sequence
from urllib.parse import quote

from msgspec.structs import replace

from crawler.model import Record
from crawler.model.extensions import SitemapExtensions
from crawler.model.failure import CertificateFault, Failure
from crawler.model.pages import ContentKind, ParseResult
from crawler.web.urls import escape, origin_of, path_of

REDIRECTS = frozenset({301, 302, 303, 307, 308})
XHTML = "application/xhtml+xml"
# The document formats that Google indexes. It also reads text, XML and source files, which no owner submits.
_DOCUMENTS = (
    "application/pdf",
    "application/x-pdf",
    "application/postscript",
    "application/epub+zip",
    "application/x-hwp",
    "application/haansofthwp",
    "application/vnd.hancom.hwp",
    "application/rtf",
    "text/rtf",
    "application/msword",
    "application/vnd.ms-excel",
    "application/vnd.ms-powerpoint",
    "application/vnd.openxmlformats-officedocument.",
    "application/vnd.oasis.opendocument.",
)
_DOCUMENT_NAME = re.compile(r"""\.(?:pdf|ps|epub|hwp|rtf|docx?|xlsx?|pptx?|od[tsp])["']?\s*(?:;|$)""", re.I)
_SAYS_NOTHING = re.compile(r"|\w+/(?:octet-stream|(?:x-|force-)?download|binary|unknown|zip)").fullmatch
_FIT_FOR_A_SITEMAP = re.compile(r"(?:[\w\-.~:/?@!$&'()*+,;=]|%[0-9A-Fa-f]{2})*", re.ASCII).fullmatch


def media_type(content_type: str) -> str:
    return content_type.partition(";")[0].partition(",")[0].strip().lower()


def kind_of(content_type: str) -> ContentKind:
    """Without a type, a browser looks for HTML, and so do we."""
    media = media_type(content_type)
    if media in ("text/html", XHTML, ""):
        return ContentKind.HTML
    return ContentKind.DOCUMENT if media.startswith(_DOCUMENTS) else ContentKind.OTHER


def content_kind(url: str, headers: Mapping[str, str]) -> ContentKind:
    """By the type. Where that is missing or says nothing, the file's name stands in, as it does for Google."""
    content_type = headers.get("content-type", "")
    if _SAYS_NOTHING(media_type(content_type)):
        names = (url.partition("?")[0], headers.get("content-disposition", "")[:1000])
        if any(map(_DOCUMENT_NAME.search, names)):
            return ContentKind.DOCUMENT
    return kind_of(content_type)


def content_length(headers: Mapping[str, str]) -> int:
    """0 if the header is absent, or is no size that a file could have."""
    length = headers.get("content-length", "")
    return int(length) if length.isascii() and length.isdigit() and len(length) < 16 else 0


def with_spelling(result: ParseResult, url: str, requested: str) -> ParseResult:
    """Have a page listed as it was `requested` after a redirect, if that differs from `url` only in its escapes."""
    path = path_of(requested)
    if not result.facts.kind or path == path_of(url) or escape(path) != path_of(url) or not _FIT_FOR_A_SITEMAP(path):
        return result
    return replace(result, extras=replace(result.extras or SitemapExtensions(), spelling=origin_of(url) + path))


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
    certificate: CertificateFault | None = None
