"""One sitemap file of any kind, judged by its content and not by its name or type.

The cost of a file is bounded: what has been read is dropped, and a file past one of our limits is read no further.
"""

import codecs
import csv
import re
from collections.abc import Iterator
from enum import StrEnum
from itertools import chain, islice

from lxml import etree

from crawler import limits
from crawler.codec import GZIP_MAGIC, Inflation, decode, inflate
from crawler.findings import FindingCode
from crawler.model.pages import Note
from crawler.sitemap import columns, lists, salvage, structure
from crawler.sitemap.elements import Entry, from_feed, from_url
from crawler.sitemap.protocol import NAMESPACE, SIGNATURE


class SitemapFormat(StrEnum):
    URLSET = "urlset"
    INDEX = "index"
    FEED = "feed"
    TEXT = "text"


# By the name of the root element: the format, and the name of its entries.
_ROOTS = {
    "urlset": (SitemapFormat.URLSET, "url"),
    "sitemapindex": (SitemapFormat.INDEX, "sitemap"),
    "rss": (SitemapFormat.FEED, "item"),
    "RDF": (SitemapFormat.FEED, "item"),
    "feed": (SitemapFormat.FEED, "entry"),
}
_ROOT = re.compile(rf"<!--(?:.*?-->|.*)|<(?:[\w.-]{{1,32}}:)?({'|'.join(_ROOTS)}|(?i:html|head|body))(?=[\s>/])", re.S)
_HTML = re.compile(r"<(?:!doctype html|title|div|p|h1|script|meta|form|br)\b", re.I)
_DECLARED_ENCODING = re.compile(r"""\s*<\?xml[^<>]*?encoding\s*=\s*["']([^"']{1,40})""")
_WIDE_BOMS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE)
_HEAD_BYTES = 65_536
_STEP_BYTES = 65_536
ARCHIVE_MAGIC = (b"PK\x03\x04", b"PK\x05\x06", b"\xd0\xcf\x11\xe0")  # ZIP, which most workbooks are, and Excel 97
PAST_SIZE = f"it is past sitechart's limit of {limits.SITEMAP_BYTES // limits.MIB} MB for one file"


def open_sitemap(content: bytes, name: str = "", *, cut: bool = False) -> "SitemapFile":
    """Unpack a file and tell its format. `cut`: the download ended early, which the caller reports."""
    faults = []
    for _ in range(2):  # a server may compress a .gz file again
        if not content.startswith(GZIP_MAGIC):
            break
        content, end = inflate(content, limits.SITEMAP_BYTES)
        if end is Inflation.TOO_LARGE:
            return SitemapFile(b"", name, [Note(FindingCode.SITEMAP_PAST_OUR_LIMIT, PAST_SIZE)])
        if end is Inflation.CORRUPT:
            return SitemapFile(b"", name, [Note(FindingCode.SITEMAP_MALFORMED, "its gzip data is corrupt")])
        if end is Inflation.CUT and not cut:
            faults.append(Note(FindingCode.SITEMAP_TRUNCATED, "its gzip data ends early"))
            cut = True
    head = decode(content[:_HEAD_BYTES])
    root = next((match[1] for match in _ROOT.finditer(head) if match[1]), "")
    if root in _ROOTS and not content.startswith(ARCHIVE_MAGIC):
        form, tag = _ROOTS[root]
        return SitemapFile(content, name, faults, form, tag, cut=cut, ours=SIGNATURE in head[:200])
    if content.startswith(ARCHIVE_MAGIC):
        message = "it is a ZIP archive or a workbook, not a sitemap. Give a list of that kind with --seed"
        faults.append(Note(FindingCode.SITEMAP_MALFORMED, message))
    elif root or _HTML.search(head):
        title = re.search(r"<title[^<>]*>([^<]{1,100})", head, re.I)
        titled = f" titled {title[1].strip()!r}" if title else ""
        faults.append(Note(FindingCode.SITEMAP_IS_HTML, f"it is an HTML page{titled}"))
    elif re.search(r"https?://", head, re.I) and not re.match(r"\s*[<{\[]", head) and "\0" not in head:
        return SitemapFile(content, name, faults, SitemapFormat.TEXT, cut=cut)
    elif not cut:
        faults.append(Note(FindingCode.SITEMAP_MALFORMED, _why_no_sitemap(head)))
    return SitemapFile(content, name, faults, cut=cut)


def _why_no_sitemap(head: str) -> str:
    if "\0" in head:
        return "it is not UTF-8 text"
    if head.lstrip().startswith("<"):
        return "its root element is not urlset, sitemapindex, rss or feed"
    return "it is neither XML nor a list of URLs" if head.strip() else "it is empty"


class _PastLimitError(Exception):
    """The rest of a file is not read. The message names the limit."""


class SitemapFile:
    """An unpacked file. `faults` and `whole` are final once `entries` has been read to its end."""

    def __init__(
        self,
        content: bytes,
        name: str,
        faults: list[Note],
        form: SitemapFormat | None = None,
        tag: str = "",
        *,
        cut: bool = False,
        ours: bool = False,
    ) -> None:
        self.content = content
        self.faults = faults
        self.form = form  # None if it is no sitemap
        self.ours = ours  # sitechart wrote it
        self.whole = not (cut or faults)  # no entry was lost
        self._name = name
        self._tag = tag
        self._cut = cut
        self._checks = False

    def entries(self, *, check: bool = False) -> Iterator[Entry]:
        """With `check`, also note what the protocol forbids although it loses no entry."""
        if not self.form:
            return
        self._checks = check and self.form is not SitemapFormat.FEED
        if self._checks and (encoding := self._other_encoding()):
            self.faults.append(Note(FindingCode.SITEMAP_ENCODING, encoding))
        entries = self._from_text() if self.form is SitemapFormat.TEXT else self._from_xml()
        try:
            yield from islice(entries, limits.SITEMAP_ENTRIES)
            if next(entries, None):
                raise _PastLimitError(f"it is past sitechart's limit of {limits.SITEMAP_ENTRIES:,} entries in one file")
        except (_PastLimitError, lists.TooManyLinesError) as limit:
            self._fail(FindingCode.SITEMAP_PAST_OUR_LIMIT, str(limit))
        except csv.Error as error:
            self._fail(FindingCode.SITEMAP_MALFORMED, f"it is not a list of URLs: {error}")

    def _fail(self, code: FindingCode, message: str) -> None:
        self.faults.append(Note(code, message))
        self.whole = False

    def _other_encoding(self) -> str | None:
        if self.content.startswith(_WIDE_BOMS):
            return "it is UTF-16 or UTF-32"
        declared = _DECLARED_ENCODING.match(decode(self.content[:200]))
        if declared and declared[1].lower() not in ("utf-8", "utf8", "us-ascii", "ascii"):
            return f"it declares the encoding {declared[1]}"
        if self.form is SitemapFormat.TEXT and not self.content.isascii():  # in XML, the parser refuses such bytes
            try:
                codecs.utf_8_decode(self.content, "strict", not self._cut)
            except UnicodeDecodeError as error:
                line = self.content.count(b"\n", 0, error.start) + 1
                return f"line {line} is not UTF-8"
        return None

    def _from_text(self) -> Iterator[Entry]:
        text = decode(self.content)
        if self._cut:
            text = text[: text.rfind("\n") + 1]
        rows = lists.rows(text, self._name)
        head = list(islice(rows, lists.HEAD_ROWS))
        candidates = columns.address_columns(head)
        position = columns.page_column(candidates).position if candidates else 0
        is_table = False
        for row in chain(head, rows):
            is_table |= len(row.cells) > 1
            cell = row.cell(position)
            if "\ufffd" in cell and lists.is_address(cell):
                self.whole = False
                self._note_line(FindingCode.LOC_INVALID, f"line {row.line} has a broken character: {cell[:100]!r}")
            elif lists.is_address(cell):
                yield Entry(cell, row.line)
            elif cell:
                self._note_line(FindingCode.LOC_INVALID, f"line {row.line} is not a URL: {cell[:100]!r}")
        if is_table:
            message = "it has columns, but a text sitemap is one URL a line"
            self.faults.append(Note(FindingCode.SITEMAP_MALFORMED, message))

    def _note_line(self, code: FindingCode, message: str) -> None:
        if sum(fault.code is code for fault in self.faults) < 3:
            self.faults.append(Note(code, message))

    def _from_xml(self) -> Iterator[Entry]:
        read = from_feed if self.form is SitemapFormat.FEED else from_url
        count = 0
        try:
            for count, element in enumerate(self._elements(), 1):
                if count == 1:
                    self._check_prolog(element)
                yield from_url(element, structure.faults_of(element)) if self._checks else read(element)
        except etree.XMLSyntaxError as error:
            if not self._cut:
                line, column = error.position
                reason = re.sub(r", line \d+, column \d+$", "", error.msg).strip()
                self.faults.append(Note(FindingCode.SITEMAP_MALFORMED, f"line {line}, column {column}: {reason}"))
            self.whole = False
            yield from map(read, self._salvaged(count))

    def _elements(self) -> Iterator[etree._Element]:
        """The entries of well-formed XML. The tree holds only the entry under way, and that is capped."""
        parser = etree.XMLPullParser(
            tag="{*}" + self._tag,
            resolve_entities=False,
            no_network=True,
            load_dtd=False,
            remove_comments=True,
            remove_pis=True,
        )
        markup = 0  # since the last entry ended
        for start in range(0, len(self.content), _STEP_BYTES):
            piece = self.content[start : start + _STEP_BYTES]
            try:
                parser.feed(piece)
            except etree.XMLSyntaxError:
                yield from (element for _, element in parser.read_events())
                raise
            if ended := [element for _, element in parser.read_events()]:
                yield from ended
                self._drop_before(ended[-1])
                markup = 0
            elif (markup := markup + sum(map(piece.count, b"<=&"))) > limits.SITEMAP_ENTRY_MARKUP:
                limit = f"{limits.SITEMAP_ENTRY_MARKUP:,} tags and attributes"
                raise _PastLimitError(f"one entry is past sitechart's limit of {limit}")
        self._check_top_level(parser.close())

    def _drop_before(self, element: etree._Element) -> None:
        self._check_top_level(element.getroottree().getroot())
        element.clear()
        while (parent := element.getparent()) is not None:
            del parent[: parent.index(element)]
            element = parent

    def _check_top_level(self, root: etree._Element) -> None:
        if not self._checks or any(fault.code is FindingCode.SITEMAP_ELEMENT for fault in self.faults):
            return
        own_namespace, parent = structure.split(root.tag)
        for namespace, name in sorted(map(structure.split, {child.tag for child in root})):
            if name and name != self._tag and namespace in (own_namespace, ""):
                self.faults.append(structure.unknown_element(name, parent))
                return

    def _salvaged(self, skip: int) -> Iterator[etree._Element]:
        lost = 0
        for element in salvage.elements(decode(self.content), self._tag, skip):
            if element is not None:
                yield element
            elif (lost := lost + 1) > limits.SITEMAP_LOST_ENTRIES:
                limit = f"{limits.SITEMAP_LOST_ENTRIES:,} unreadable entries"
                raise _PastLimitError(f"it is past sitechart's limit of {limit}")

    def _check_prolog(self, element: etree._Element) -> None:
        tree = element.getroottree()
        if tree.docinfo.doctype:
            self.faults.append(Note(FindingCode.SITEMAP_DOCTYPE, "it has a DOCTYPE"))
        namespace = structure.split(tree.getroot().tag)[0]
        if self.form is not SitemapFormat.FEED and namespace != NAMESPACE:
            message = f"its namespace is {namespace[:100] or 'missing'}, not {NAMESPACE}"
            self.faults.append(Note(FindingCode.SITEMAP_NAMESPACE, message))
