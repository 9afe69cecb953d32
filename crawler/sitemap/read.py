"""One sitemap file of any kind, judged by its content and not by its name or type."""

import csv
import re
from collections.abc import Iterator
from enum import StrEnum
from io import BytesIO

from lxml import etree

from crawler import limits
from crawler.codec import GZIP_MAGIC, Inflation, decode, inflate
from crawler.findings import FindingCode
from crawler.model.pages import Note
from crawler.sitemap import lists, salvage
from crawler.sitemap.elements import Entry, from_feed, from_url
from crawler.sitemap.protocol import NAMESPACE, SIGNATURE


class SitemapFormat(StrEnum):
    URLSET = "urlset"
    INDEX = "index"
    FEED = "feed"
    TEXT = "text"


_ROOTS = {
    "urlset": (SitemapFormat.URLSET, "url"),
    "sitemapindex": (SitemapFormat.INDEX, "sitemap"),
    "rss": (SitemapFormat.FEED, "item"),
    "RDF": (SitemapFormat.FEED, "item"),
    "feed": (SitemapFormat.FEED, "entry"),
}
_ROOT = re.compile(rf"<!--(?:.*?-->|.*)|<(?:[\w.-]{{1,32}}:)?({'|'.join(_ROOTS)}|(?i:html|head|body))(?=[\s>/])", re.S)
_HTML = re.compile(r"<(?:!doctype html|title|div|p|h1|script|meta|form|br)\b", re.I)
_HEAD_BYTES = 65_536
PAST_SIZE = f"it is past sitechart's limit of {limits.SITEMAP_BYTES // limits.MIB} MB for one file"


class Document:
    """`faults` is whole once `entries` has been read to its end."""

    def __init__(self, content: bytes, name: str = "", *, cut: bool = False) -> None:
        """`cut`: the download ended early, which the caller reports."""
        self.faults: list[Note] = []
        self.form: SitemapFormat | None = None
        self.whole = not cut  # no entry was lost
        self._name, self._cut, self._tag = name, cut, ""
        self._content = self._unpacked(content)
        self.size = len(self._content)
        head = decode(self._content[:_HEAD_BYTES])
        self.ours = SIGNATURE in head[:200]
        root = next((match[1] for match in _ROOT.finditer(head) if match[1]), "")
        if root in _ROOTS:
            self.form, self._tag = _ROOTS[root]
        elif root or _HTML.search(head):
            title = re.search(r"<title[^<>]*>([^<]{1,100})", head, re.I)
            self._fail(
                FindingCode.SITEMAP_IS_HTML, "it is an HTML page" + (f" titled {title[1].strip()!r}" if title else "")
            )
        elif head.lstrip().startswith("<") and not self._cut:
            self._fail(FindingCode.SITEMAP_MALFORMED, "its root element is not urlset, sitemapindex, rss or feed")
        elif re.search(r"https?://", head, re.I) and not re.match(r"\s*[<{\[]", head) and "\0" not in head:
            self.form = SitemapFormat.TEXT
        elif self.whole and head.strip():
            self._fail(FindingCode.SITEMAP_MALFORMED, "it is neither XML nor a list of URLs")
        elif self.whole:
            self._fail(FindingCode.SITEMAP_MALFORMED, "it is empty")

    def _fail(self, code: FindingCode, message: str) -> None:
        self.faults.append(Note(code, message))
        self.whole = False

    def _unpacked(self, content: bytes) -> bytes:
        for _ in range(2):  # a server may compress a .gz file again
            if not content.startswith(GZIP_MAGIC):
                break
            content, end = inflate(content, limits.SITEMAP_BYTES)
            if end is Inflation.TOO_LARGE:
                self._fail(FindingCode.SITEMAP_PAST_OUR_LIMIT, PAST_SIZE)
                return b""
            if end is Inflation.CORRUPT:
                self._fail(FindingCode.SITEMAP_MALFORMED, "its gzip data is corrupt")
                return b""
            if end is Inflation.CUT and not self._cut:
                self._fail(FindingCode.SITEMAP_TRUNCATED, "its gzip data ends early")
                self._cut = True
        return content

    def entries(self) -> Iterator[Entry]:
        if self.form is SitemapFormat.TEXT:
            return self._from_text()
        return self._from_xml() if self.form else iter(())

    def _from_text(self) -> Iterator[Entry]:
        text = decode(self._content)
        if self._cut:
            text = text[: text.rfind("\n") + 1]
        is_table = False
        try:
            for line, cell, has_more in lists.cells(text, self._name):
                is_table |= has_more
                if lists.is_address(cell):
                    yield Entry(cell, line)
                elif len(self.faults) < 3:
                    self.faults.append(Note(FindingCode.LOC_INVALID, f"line {line} is not a URL: {cell[:100]!r}"))
        except csv.Error as error:
            self._fail(FindingCode.SITEMAP_MALFORMED, f"it is not a list of URLs: {error}")
        if is_table:
            self.faults.append(
                Note(FindingCode.SITEMAP_MALFORMED, "it has columns, but a text sitemap is one URL a line")
            )

    def _from_xml(self) -> Iterator[Entry]:
        read = from_feed if self.form is SitemapFormat.FEED else from_url
        count = 0
        events = etree.iterparse(
            BytesIO(self._content),
            tag="{*}" + self._tag,
            resolve_entities=False,
            no_network=True,
            load_dtd=False,
            remove_comments=True,
            remove_pis=True,
        )
        try:
            for count, (_, element) in enumerate(events, 1):
                if count == 1:
                    self._check_prolog(element)
                yield read(element)
                if count % 256 == 0 and (parent := element.getparent()) is not None:
                    del parent[: parent.index(element)]
        except etree.XMLSyntaxError as error:
            if not self._cut:
                line, column = error.position
                reason = re.sub(r", line \d+, column \d+$", "", error.msg).strip()
                self.faults.append(Note(FindingCode.SITEMAP_MALFORMED, f"line {line}, column {column}: {reason}"))
            self.whole = False
            for recovered in salvage.elements(decode(self._content), self._tag, count):
                if recovered is not None:
                    yield read(recovered)

    def _check_prolog(self, element: etree._Element) -> None:
        tree = element.getroottree()
        if tree.docinfo.doctype:
            self.faults.append(Note(FindingCode.SITEMAP_DOCTYPE, "it has a DOCTYPE"))
        namespace = etree.QName(tree.getroot()).namespace
        if self.form is not SitemapFormat.FEED and namespace != NAMESPACE:
            self.faults.append(Note(FindingCode.SITEMAP_NAMESPACE, f"its namespace is {namespace or 'missing'}"))
