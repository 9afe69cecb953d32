"""Entries from XML that is not well-formed.

lxml's `recover=True` drops what follows a bare ampersand, and so makes up URLs. Here the text is cut at every start and
end tag of an entry, so that damage reaches no further than the next of them. Each piece is repaired in ways that cannot
change its meaning, and parsed strictly. If that fails, its address alone may still be beyond doubt.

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
from crawler.sitemap.elements import Entry, from_feed, from_url
from crawler.sitemap.sections import without_sections

_PREFIX = r"(?:([\w.-]{1,32}):)?"
_ROOTS = "urlset|sitemapindex|channel|rss|RDF|feed"
_AMPERSAND = re.compile(r"&(?:(#?\w{1,32});)?")
_ANY_PREFIX = re.compile(r"(?<=[<\s/])[A-Za-z][\w.-]{0,32}:(?=[A-Za-z])")
_TAG = re.compile(r"<[^<>]*>")
_BROKEN_ATTRIBUTE = re.compile(rf"""{BROKEN_CHARACTER}\w{{0,40}}=(?=["'])""")
_NAMESPACE = re.compile(r"""\sxmlns[\w:]{0,40}=["'][^"']*["']""")
# The elements that hold an address, and those whose address is not the entry's.
_SITEMAP_TAGS = re.compile(rf"<(/?){_PREFIX}(?:(loc)|image|url|sitemap)(?=[\s>/])[^<>]*>")
_FEED_TAGS = re.compile(rf"<(/?){_PREFIX}(?:(link)|image|source|textInput)(?=[\s>/])[^<>]*>")
_ADDRESS_END = rf"</{_PREFIX}(?:loc|link)\s*>"
# Text up to a second end tag shows that the first one stands in the middle of the address.
_REST_OF_ADDRESS = re.compile(rf"[^<]*{_ADDRESS_END}(?![^<\s]+{_ADDRESS_END})")
_PLAIN_LOC = re.compile(r"<loc>([\w:/?=%.~+,-]+)</loc>")  # most are, and need no parser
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
        self._text = without_sections(text, name)
        self._name = name
        self._is_feed = is_feed
        firsts = (re.search(rf"<{_PREFIX}(?:{names})(?![\w:.-])[^<>]*+>?\s*<", self._text) for names in (_ROOTS, name))
        self._prefixes = {None, *(tag[1] for tag in firsts if tag)}  # any other is that of an extension

    def entries(self, is_known: Callable[[str], object]) -> Iterator[Entry]:
        """An address that the caller knows may come without its details, which saves parsing them."""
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
            if tag[2] not in self._prefixes:
                continue
            if tag.start() - position > limits.SITEMAP_ENTRY_MARKUP:
                _check_markup(text, position, tag.start())
            closed = bool(tag[3] and tag[1])
            if opened or closed or text.find("<", position, tag.start()) >= 0:
                yield _Piece(text[position : tag.start()], line, opened, closed, after_entry)
            line += text.count("\n", position, tag.end())
            position = tag.end()
            opened = bool(tag[3]) and not closed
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
        """Those whose own element is whole, and which are not an extension's."""
        found: list[str] = []  # for each such element; empty if it is in doubt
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
        repaired = _AMPERSAND.sub(_reference, _TAG.sub(_plain_tag, content))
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


def _reference(match: re.Match[str]) -> str:
    if match[0] == "&":
        return "&amp;"
    characters = html5.get(f"{match[1]};", "") if match[1] else ""
    return "".join(f"&#{ord(character)};" for character in characters) or match[0]


def _plain_tag(match: re.Match[str]) -> str:
    tag = match[0]
    if ":" not in tag and "=" not in tag:
        return tag
    if BROKEN_CHARACTER in tag:  # XML allows it in an attribute's name, but a link without its rel is the page's
        tag = _BROKEN_ATTRIBUTE.sub("<", tag)
    return _ANY_PREFIX.sub("", _NAMESPACE.sub("", re.sub("[“”„]", '"', tag)))


def _drop_broken_addresses(entry: etree._Element) -> None:
    """Those of images, videos and other languages, which would be carried into the generated sitemaps."""
    for element in entry.iter("*"):
        if str(element.tag).endswith("loc") and BROKEN_CHARACTER in (element.text or ""):
            element.text = ""
        if BROKEN_CHARACTER in element.get("href", ""):
            element.set("href", "")
