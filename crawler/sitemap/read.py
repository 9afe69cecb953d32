"""Reads one sitemap file of any kind, judged by its content and not by its name or Content-Type.

1. gzip is unpacked.
2. The start of the file tells its format: XML by its root element, and text by its lines of URLs. A sitemap.xml that
   holds an HTML error page has no format, and gets a finding.
3. XML is parsed strictly and as a stream. At the first damage, `salvage.py` reads the rest of what can be read.

The cost of a file is bounded: each entry is dropped once it is read, and a file past one of our limits is read no
further.
"""

import codecs
import csv
import re
from array import array
from collections.abc import Generator, Iterator
from enum import StrEnum
from itertools import chain, islice

from lxml import etree
from w3lib.encoding import resolve_encoding

from crawler import limits
from crawler.codec import BROKEN_CHARACTER, GZIP_MAGIC, Inflation, decode, inflate
from crawler.keys import KeyTable, key_of
from crawler.model.findings import FindingCode
from crawler.model.pages import Note
from crawler.sitemap import columns, structure, text_lists
from crawler.sitemap.cdata import swallowing_cdata
from crawler.sitemap.entries import Entry, from_feed, from_url
from crawler.sitemap.protocol import NAMESPACE, SIGNATURE
from crawler.sitemap.salvage import PastLimitError, Salvage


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
# The first root element, with any prefix, or the first sign of HTML. Comments are matched only to skip them.
_ROOT = re.compile(rf"<!--(?:.*?-->|.*)|<(?:[\w.-]{{1,32}}:)?({'|'.join(_ROOTS)}|(?i:html|head|body))(?=[\s>/])", re.S)
# For a file whose root is damaged: an entry's start tag, with a loc or link soon after. Each group is named after the
# root that such an entry belongs in.
_ENTRY = re.compile(
    r"<(?:[\w.-]{1,32}:)?(?:(?P<urlset>url)|(?P<sitemapindex>sitemap)|(?P<rss>item)|(?P<feed>entry))>"
    r"(?=.{0,2000}?<(?:[\w.-]{1,32}:)?(?:loc>|link\b))",
    re.S,
)
_URL_LINE = re.compile(r"^https?://[^\s<>]+\r?$", re.I | re.M)
_NOT_IN_A_URL = re.compile(r"[<>\x00-\x1f\x7f]")
_HTML = re.compile(r"<(?:!doctype html|title|div|p|h1|script|meta|form|br)\b", re.I)
_DECLARED_ENCODING = re.compile(r"""<\?xml[^<>]*?encoding\s*=\s*["']([^"']{1,40})""")
_UTF_8 = ("utf-8", "utf8", "us-ascii", "ascii")
_WIDE_BOMS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE)
_SIGNATURE_WITHIN = 200  # characters. In our files it follows the XML declaration
_FAULTY_LINES_NAMED = 3  # for each kind of fault, since a list may have a million
_HEAD_BYTES = 65_536  # the format is told from this much, which leaves room for a script's warnings before the root
_STEP_BYTES = 65_536  # fed to the parser at a time. Its tree holds no more entries than fit in this
ARCHIVE_MAGIC = (b"PK\x03\x04", b"PK\x05\x06", b"\xd0\xcf\x11\xe0")  # ZIP, which most workbooks are, and Excel 97
_GZIP_START = GZIP_MAGIC + b"\x08"  # with the method, deflate. It is not valid in text
_BINARY_STARTS = (*ARCHIVE_MAGIC, *_WIDE_BOMS)  # in these, the bytes of _GZIP_START may occur by chance
_NO_ROOT = "its root element is not urlset, sitemapindex, rss or feed"
PAST_SIZE = f"it is past sitechart's limit of {limits.SITEMAP_BYTES // limits.MIB} MB for one file"


def open_sitemap(content: bytes, name: str = "", *, cut: bool = False) -> "SitemapFile":
    """Unpack a file and tell its format. `cut`: the download ended early, which the caller reports."""
    faults = []
    if (start := content.find(_GZIP_START, 0, _HEAD_BYTES)) > 0 and not content.startswith(_BINARY_STARTS):
        faults.append(Note(FindingCode.SITEMAP_MALFORMED, "something was written before its gzip data"))
        content = content[start:]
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
    head = decode(content[:_HEAD_BYTES], "utf-8")
    root = next((match[1] for match in _ROOT.finditer(head) if match[1]), "")
    is_archive = content.startswith(ARCHIVE_MAGIC)
    if not (root or is_archive) and (entry := _ENTRY.search(head)):
        root = entry.lastgroup or ""
        faults.append(Note(FindingCode.SITEMAP_MALFORMED, _NO_ROOT))
    if root in _ROOTS and not is_archive:
        form, tag = _ROOTS[root]
        return SitemapFile(content, name, faults, form, tag, cut=cut, ours=SIGNATURE in head[:_SIGNATURE_WITHIN])
    if is_archive:
        message = "it is a ZIP archive or a workbook, not a sitemap. Give a list of that kind with --seed"
        faults.append(Note(FindingCode.SITEMAP_MALFORMED, message))
    elif not root and _URL_LINE.search(head) and not re.search("<title|<!doctype", head, re.I):
        return SitemapFile(content, name, faults, SitemapFormat.TEXT, cut=cut)  # even among a script's warnings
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
        return _NO_ROOT
    return "it is neither XML nor a list of URLs" if head.strip() else "it is empty"


def _likely_encoding(declared: str | None) -> str:
    """The declared encoding, or else UTF-8. A declaration that we could read as ASCII cannot be right about UTF-16."""
    return declared if declared and not (resolve_encoding(declared) or "utf").startswith("utf") else "utf-8"


class _DamageError(Exception):
    """Damage that the XML parser lets pass, or would report only at the end of the file."""


class _EndlessEntryError(_DamageError):
    """So much markup has passed without the end of an entry that the parser must not go on."""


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
        self._checks_structure = False

    def entries(self, *, check: bool = False) -> Iterator[Entry]:
        """With `check`, also note what the protocol forbids although it loses no entry."""
        if not self.form:
            return
        self._checks_structure = check and self.form is not SitemapFormat.FEED
        if self._checks_structure and (encoding := self._other_encoding()):
            self.faults.append(Note(FindingCode.SITEMAP_ENCODING, encoding))
        entries = self._from_text() if self.form is SitemapFormat.TEXT else self._from_xml()
        try:
            yield from islice(entries, limits.SITEMAP_ENTRIES)
            if next(entries, None):
                raise PastLimitError(f"it is past sitechart's limit of {limits.SITEMAP_ENTRIES:,} entries in one file")
        except (PastLimitError, text_lists.TooManyLinesError) as limit:
            self._fail(FindingCode.SITEMAP_PAST_OUR_LIMIT, str(limit))
        except csv.Error as error:
            self._fail(FindingCode.SITEMAP_MALFORMED, f"it is not a list of URLs: {error}")

    def _fail(self, code: FindingCode, message: str) -> None:
        self.faults.append(Note(code, message))
        self.whole = False

    def _declared_encoding(self) -> str | None:
        """None for UTF-8, which is also what XML without a declaration is in."""
        declared = _DECLARED_ENCODING.search(decode(self.content[:_HEAD_BYTES], "utf-8"))
        return declared[1] if declared and declared[1].lower() not in _UTF_8 else None

    def _other_encoding(self) -> str | None:
        if self.content.startswith(_WIDE_BOMS):
            return "it is UTF-16 or UTF-32"
        if declared := self._declared_encoding():
            return f"it declares the encoding {declared}"
        if self.form is SitemapFormat.TEXT and not self.content.isascii():  # in XML, the parser refuses such bytes
            try:
                codecs.utf_8_decode(self.content, "strict", not self._cut)
            except UnicodeDecodeError as error:
                line = self.content.count(b"\n", 0, error.start) + 1
                return f"line {line} is not UTF-8"
        return None

    def _from_text(self) -> Iterator[Entry]:
        text = decode(self.content, "utf-8")
        if self._cut:
            text = text[: text.rfind("\n") + 1]
        rows = text_lists.rows(text, self._name, by_line=True)
        head = list(islice(rows, text_lists.HEAD_ROWS))
        candidates = columns.address_columns(head)
        position = columns.page_column(candidates).position if candidates else 0
        is_table = False
        for row in chain(head, rows):
            is_table |= len(row.cells) > 1
            cell = row.cell(position)
            if text_lists.is_address(cell) and BROKEN_CHARACTER in cell:
                self._note_broken_character(cell, row.line)
            elif text_lists.is_address(cell) and not _NOT_IN_A_URL.search(cell):
                yield Entry(cell, row.line)
            elif cell:
                self._note_line(FindingCode.LOC_INVALID, f"line {row.line} is not a URL: {cell[:100]!r}")
        if is_table:
            message = "it has columns, but a text sitemap is one URL a line"
            self.faults.append(Note(FindingCode.SITEMAP_MALFORMED, message))

    def _note_broken_character(self, address: str, line: int) -> None:
        self.whole = False
        if not any(fault.code is FindingCode.SITEMAP_ENCODING for fault in self.faults):
            self._note_line(FindingCode.LOC_INVALID, f"line {line} has a broken character: {address[:100]!r}")

    def _note_line(self, code: FindingCode, message: str) -> None:
        if sum(fault.code is code for fault in self.faults) < _FAULTY_LINES_NAMED:
            self.faults.append(Note(code, message))

    def _from_xml(self) -> Iterator[Entry]:
        read = from_feed if self.form is SitemapFormat.FEED else from_url
        keys_read = array("Q")  # the hash of each address so far, so that salvaging repeats none
        try:
            for number, element in enumerate(self._elements()):
                if not number:
                    self._check_prolog(element)
                entry = from_url(element, structure.faults_of(element)) if self._checks_structure else read(element)
                keys_read.append(key_of(entry.loc))
                yield entry
            return
        except etree.XMLSyntaxError as error:
            may_be_only_large = False
            line, column = error.position
            reason = re.sub(r", line \d+, column \d+$", "", error.msg).strip()
            damage = f"line {line}, column {column}: {reason}"
        except _DamageError as error:
            may_be_only_large = isinstance(error, _EndlessEntryError)
            damage = str(error)
        self.whole = False
        position = len(self.faults)
        try:
            yield from self._salvaged(keys_read)
        except PastLimitError:
            if may_be_only_large:  # the entry does end, and so is past our limit but not malformed
                damage = ""
            raise
        finally:
            if damage and not self._cut:
                self.faults.insert(position, Note(FindingCode.SITEMAP_MALFORMED, damage))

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
        markup = 0  # tags, attributes and references since the last entry ended, counted by their < = and &
        unclosed = swallowing_cdata(self.content, self._tag)
        end = len(self.content) if unclosed is None else unclosed
        for start in range(0, end, _STEP_BYTES):
            piece = self.content[start : min(start + _STEP_BYTES, end)]
            try:
                parser.feed(piece)
            except etree.XMLSyntaxError:
                yield from self._completed_entries(parser)
                raise
            last = yield from self._completed_entries(parser)
            if last is not None:
                self._drop_before(last)
                markup = 0
            elif (markup := markup + sum(map(piece.count, b"<=&"))) > limits.SITEMAP_ENTRY_MARKUP:
                raise _EndlessEntryError("a comment, a CDATA section or an entry does not end")
        if unclosed is not None:
            line = self.content.count(b"\n", 0, unclosed) + 1
            raise _DamageError(f"line {line}: a CDATA section does not end")
        self._check_top_level(parser.close())

    def _completed_entries(self, parser: etree.XMLPullParser) -> Generator[etree._Element, None, etree._Element | None]:
        """Yields the entries that the parser has completed, and returns the last.

        An extension may have an element of the same name, which is skipped. One entry inside another shows that an end
        tag is missing.
        """
        container = last = None
        for _, element in parser.read_events():
            # Only the first of several siblings is checked, which takes reading 50,000 entries from 0.28 s to 0.21 s.
            if (parent := element.getparent()) is not container:
                root = element.getroottree().getroot()
                namespace, name = structure.split(element.tag)
                is_extension = parent is not root and namespace not in ("", structure.split(root.tag)[0])
                if is_extension or ":" in name:  # the parser reports an undeclared prefix at the end
                    continue
                if (outer := next(element.iterancestors("{*}" + self._tag), None)) is not None:
                    raise _DamageError(f"line {outer.sourceline}: <{self._tag}> does not end before the next begins")
                container = parent
            last = element
            yield element
        return last

    def _drop_before(self, element: etree._Element) -> None:
        """Free an entry and all that precedes it in the tree."""
        self._check_top_level(element.getroottree().getroot())
        element.clear()
        while (parent := element.getparent()) is not None:
            del parent[: parent.index(element)]
            element = parent

    def _check_top_level(self, root: etree._Element) -> None:
        if not self._checks_structure or any(fault.code is FindingCode.SITEMAP_ELEMENT for fault in self.faults):
            return
        own_namespace, parent = structure.split(root.tag)
        for namespace, name in sorted(map(structure.split, {child.tag for child in root})):
            if name and name != self._tag and namespace in (own_namespace, ""):
                self.faults.append(structure.unknown_element(name, parent))
                return

    def _salvaged(self, keys_read: "array[int]") -> Iterator[Entry]:
        """The parser may have passed over entries before it failed, so the whole file is read again."""
        seen = KeyTable()
        for key in keys_read:
            seen.claim(key)
        text = decode(self.content, _likely_encoding(self._declared_encoding()))
        salvage = Salvage(text, self._tag, is_feed=self.form is SitemapFormat.FEED)
        del text
        for entry in salvage.entries(lambda address: seen.lookup([key_of(address)])[0]):
            if seen.claim(key_of(entry.loc)):
                continue
            if BROKEN_CHARACTER in entry.loc:
                self._note_broken_character(entry.loc, entry.line)
            else:
                yield entry

    def _check_prolog(self, element: etree._Element) -> None:
        tree = element.getroottree()
        if tree.docinfo.doctype:
            self.faults.append(Note(FindingCode.SITEMAP_DOCTYPE, "it has a DOCTYPE"))
        namespace = structure.split(tree.getroot().tag)[0]
        if self.form is not SitemapFormat.FEED and namespace != NAMESPACE:
            message = f"its namespace is {namespace[:100] or 'missing'}, not {NAMESPACE}"
            self.faults.append(Note(FindingCode.SITEMAP_NAMESPACE, message))
