"""Entries from XML that is not well-formed.

lxml's `recover=True` drops what follows a bare ampersand, and so makes up URLs: `<loc>/a?x=1&y=2</loc>` gives /a?x=1=2.
Here it gives /a?x=1&y=2:

1. The text is cut at every start and end tag of an entry, so that damage reaches no further than the next of them.
2. Each piece is repaired in ways that cannot change its meaning, such as escaping that ampersand, and parsed strictly.
3. If that fails, the piece's address is still taken if its own element is whole.

Only one entry is in hand at a time, so the memory needed does not grow with their number.
"""

import re
from collections.abc import Callable, Iterator
from html.entities import html5
from typing import NamedTuple

from lxml import etree
from msgspec.structs import replace

from crawler import limits
from crawler.codec import BROKEN_CHARACTER
from crawler.sitemap.cdata import without_comments_and_cdata
from crawler.sitemap.entries import Entry, from_feed, from_url

_PREFIX = r"(?:([\w.-]{1,32}):)?"  # a namespace prefix, if there is one
_ROOTS = "urlset|sitemapindex|channel|rss|RDF|feed"
_AMPERSAND = re.compile(r"&(?:(#?\w{1,32});)?")  # a bare one, or a reference with its name
_ANY_PREFIX = re.compile(r"(?<=[<\s/])[A-Za-z][\w.-]{0,32}:(?=[A-Za-z])")
_TAG = re.compile(r"<[^<>]*>")
_BROKEN_ATTRIBUTE = re.compile(rf"""{BROKEN_CHARACTER}\w{{0,40}}=(?=["'])""")
_NAMESPACE = re.compile(r"""\sxmlns[\w:]{0,40}=["'][^"']*["']""")
# The elements that hold an address, and those whose address is not the entry's.
_SITEMAP_TAGS = re.compile(rf"<(/?){_PREFIX}(?:(loc)|image|url|sitemap)(?=[\s>/])[^<>]*>")
_FEED_TAGS = re.compile(rf"<(/?){_PREFIX}(?:(link)|image|source|textInput)(?=[\s>/])[^<>]*>")
_ADDRESS_END = rf"</{_PREFIX}(?:loc|link)\s*>"
# An address's text and end tag. It does not match if more text and a second end tag follow, because the first end tag
# then stands in the middle of the address.
_REST_OF_ADDRESS = re.compile(rf"[^<]*{_ADDRESS_END}(?![^<\s]+{_ADDRESS_END})")
# Most addresses need no repair and so no parser. That takes a damaged file of 20,000 entries from 0.44 s to 0.34 s.
_PLAIN_LOC = re.compile(r"<loc>([\w:/?=%.~+,-]+)</loc>")
_PARSER = etree.XMLParser(resolve_entities=False, no_network=True, remove_pis=True)


class PastLimitError(Exception):
    """The rest of a file is not read. The message names the limit."""


class _Piece(NamedTuple):
    text: str
    line: int
    opened: bool  # it follows an entry's start tag
    closed: bool  # an entry's end tag follows it
    after_entry: bool  # it follows an entry's end tag


class Salvage:
    """Reads one text. `name` is that of an entry's element."""

    def __init__(self, text: str, name: str, *, is_feed: bool) -> None:
        self._text = without_comments_and_cdata(text, name)
        self._name = name
        self._is_feed = is_feed
        firsts = (re.search(rf"<{_PREFIX}(?:{names})(?![\w:.-])[^<>]*+>?\s*<", self._text) for names in (_ROOTS, name))
        # The prefixes of the root and the first entry are the sitemap's own. Any other is that of an extension.
        self._prefixes = {None, *(tag[1] for tag in firsts if tag)}

    def entries(self, is_known: Callable[[str], object]) -> Iterator[Entry]:
        """An entry whose address `is_known` may come without its other fields, since the caller will drop it.

        Not parsing those takes a file of 20,000 entries that is damaged near its end from 0.50 s to 0.34 s.
        """
        lost = 0
        for piece in self._pieces():
            found = False
            for entry in self._entries_in(piece, is_known):
                found = True
                yield entry
            lost += not found and (piece.opened or piece.closed)
            if lost > limits.SITEMAP_LOST_ENTRIES:
                limit = f"{limits.SITEMAP_LOST_ENTRIES:,} unreadable entries"
                raise PastLimitError(f"it is past sitechart's limit of {limit}")

    def _pieces(self) -> Iterator[_Piece]:
        text = self._text
        line = 1
        position = 0
        opened = after_entry = False
        for tag in re.finditer(rf"<(/?){_PREFIX}(?:({self._name})|{_ROOTS})(?![\w:.-])(?:[^<>]*>)?|\Z", text):
            is_end, prefix, is_entry = tag.groups()
            if prefix not in self._prefixes:
                continue
            if tag.start() - position > limits.SITEMAP_ENTRY_MARKUP:
                _check_markup(text, position, tag.start())
            closed = bool(is_entry and is_end)
            if opened or closed or text.find("<", position, tag.start()) >= 0:
                yield _Piece(text[position : tag.start()], line, opened, closed, after_entry)
            line += text.count("\n", position, tag.end())
            position = tag.end()
            opened = bool(is_entry) and not closed
            after_entry = closed

    def _entries_in(self, piece: _Piece, is_known: Callable[[str], object]) -> Iterator[Entry]:
        if self._is_feed:
            entry = self._parsed(piece.text) if piece.opened else None
            if entry and entry.loc:
                yield replace(entry, line=piece.line)
            elif piece.opened or (piece.after_entry and piece.closed):  # a feed has links of its own around its entries
                yield from (Entry(address, piece.line) for address in self._addresses(piece.text)[:1])
            return
        addresses = self._addresses(piece.text)
        is_bare = piece.closed and "<" not in piece.text  # some files have the address with no loc around it
        entry = self._parsed(piece.text) if piece.opened and (is_bare or not all(map(is_known, addresses))) else None
        if entry and (entry.loc in addresses or is_bare):
            yield replace(entry, line=piece.line)
        yield from (Entry(address, piece.line) for address in addresses if not entry or address != entry.loc)

    def _addresses(self, text: str) -> list[str]:
        """The addresses in a piece whose own element is whole, leaving out those of extensions such as images."""
        found: list[str] = []  # one for each loc or link; empty where it is in doubt
        in_extension = False
        open_since = None  # the end of the last tag, if that began an address
        for tag in (_FEED_TAGS if self._is_feed else _SITEMAP_TAGS).finditer(text):
            is_end, prefix, is_address = tag.groups()
            is_empty = tag[0].endswith("/>")
            if is_address and not is_end:
                splits_another = open_since is not None and text[open_since : tag.start()].strip()
                is_own = prefix in self._prefixes and not in_extension and not splits_another
                found.append(self._address_at(text, tag) if is_own else "")
            elif not is_address and not is_empty:
                if is_end and not in_extension and found:  # the extension has lost its start tag
                    found[-1] = ""
                in_extension = not is_end
            open_since = tag.end() if is_address and not (is_end or is_empty) else None
        return list(filter(None, found))

    def _address_at(self, text: str, tag: re.Match[str]) -> str:
        end = tag if tag[0].endswith("/>") else _REST_OF_ADDRESS.match(text, tag.end())
        if end and tag[0] == "<loc>" and (plain := _PLAIN_LOC.fullmatch(text, tag.start(), end.end())):
            return plain[1]
        entry = end and self._parsed(text[tag.start() : end.end()])
        return entry.loc if entry else ""

    def _parsed(self, content: str) -> Entry | None:
        repaired = _AMPERSAND.sub(_repaired_reference, _TAG.sub(_repaired_tag, content))
        try:
            element = etree.fromstring(f"<entry>{repaired}</entry>", _PARSER)
        except (etree.XMLSyntaxError, ValueError):
            return None
        read = from_feed if self._is_feed else from_url
        entry = read(element)
        if BROKEN_CHARACTER in content and BROKEN_CHARACTER not in entry.loc:
            _drop_broken_addresses(element)
            return read(element)
        return entry


def _check_markup(text: str, start: int, end: int) -> None:
    if sum(text.count(mark, start, end) for mark in "<=&") > limits.SITEMAP_ENTRY_MARKUP:
        limit = f"{limits.SITEMAP_ENTRY_MARKUP:,} tags and attributes"
        raise PastLimitError(f"one entry is past sitechart's limit of {limit}")


def _repaired_reference(match: re.Match[str]) -> str:
    """A bare & is escaped, and an HTML entity that XML lacks, such as &nbsp;, becomes a numeric reference."""
    if match[0] == "&":
        return "&amp;"
    characters = html5.get(f"{match[1]};", "") if match[1] else ""
    return "".join(f"&#{ord(character)};" for character in characters) or match[0]


def _repaired_tag(match: re.Match[str]) -> str:
    """A tag without prefixes or namespaces, which may be undeclared, and with straight quotes for curly ones."""
    tag = match[0]
    if ":" not in tag and "=" not in tag:
        return tag
    # XML allows the broken character in an attribute's name. But a feed's link with a broken `rel` would pass for the
    # entry's own link, so such a tag is made unparsable.
    if BROKEN_CHARACTER in tag:
        tag = _BROKEN_ATTRIBUTE.sub("<", tag)
    return _ANY_PREFIX.sub("", _NAMESPACE.sub("", re.sub("[“”„]", '"', tag)))


def _drop_broken_addresses(entry: etree._Element) -> None:
    """Empty the broken addresses of images, videos and hreflang links, which would reach the generated sitemaps."""
    for element in entry.iter("*"):
        if str(element.tag).endswith("loc") and BROKEN_CHARACTER in (element.text or ""):
            element.text = ""
        if BROKEN_CHARACTER in element.get("href", ""):
            element.set("href", "")
