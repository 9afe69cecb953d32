"""One entry of a sitemap or feed, from its XML element.

Elements are known by their local names, so a wrong prefix or namespace loses no entry. `structure.py` reports those.
"""

from collections.abc import Iterator

from lxml.etree import _Element as Element

from crawler.model import Record
from crawler.model.extensions import Article, Field, SitemapExtensions, Video
from crawler.model.pages import Note
from crawler.sitemap.protocol import EXTENSIONS
from crawler.web import dates

_IMAGE_LOC = f"{{{EXTENSIONS['image']}}}loc"


class Entry(Record, frozen=True):
    """An entry as it is written: no value here has been checked."""

    loc: str
    line: int = 0
    lastmod: str | None = None
    changefreq: str | None = None
    priority: str | None = None
    extras: SitemapExtensions | None = None
    faults: tuple[Note, ...] = ()  # of its structure, if the reader was asked to check that


def _local_name(tag: object) -> str:
    """The name without its namespace. lxml gives an unresolved entity a tag that is not a string."""
    return tag.rpartition("}")[2] if isinstance(tag, str) else ""


def _text(element: Element) -> str:
    """An element's text. Empty if it has a child, such as an entity, since the text would then be only a part."""
    return "" if len(element) else (element.text or "").strip()


def _named(element: Element, name: str) -> Iterator[Element]:
    return element.iterdescendants("{*}" + name)


def _first(element: Element, *names: str) -> str:
    return next((_text(child) for name in names for child in element.iterchildren("{*}" + name)), "")


def from_url(element: Element, faults: tuple[Note, ...] = ()) -> Entry:
    """A `url` or `sitemap` element."""
    loc = lastmod = changefreq = priority = None
    extended = False
    for child in element:
        name = _local_name(child.tag)
        if name == "loc":
            loc = loc or ("" if child.tag == _IMAGE_LOC else _text(child))
        elif name == "lastmod":
            lastmod = _text(child)
        elif name == "changefreq":
            changefreq = _text(child)
        elif name == "priority":
            priority = _text(child)
        else:
            extended = True
    # Looking for extensions in every entry would take reading 50,000 plain ones from 0.21 s to 0.40 s.
    extras = _extras(element) if extended else None
    loc = _text(element) if loc is None else loc
    return Entry(loc, element.sourceline or 0, lastmod, changefreq, priority, extras, faults)


def _extras(element: Element) -> SitemapExtensions | None:
    links = [link for link in _named(element, "link") if "hreflang" in link.attrib]
    news = next(_named(element, "news"), None)
    extras = SitemapExtensions(
        tuple((link.get("hreflang", "").strip(), link.get("href", "").strip()) for link in links),
        tuple(_first(image, "loc") for image in element.iterchildren("{*}image")),
        tuple(map(_video, element.iterchildren("{*}video"))),
        None if news is None else _article(news),
    )
    return None if extras == SitemapExtensions() else extras


def _video(element: Element) -> Video:
    return tuple(Field(_local_name(each.tag), _text(each), tuple(each.items())) for each in element.iterchildren("*"))


def _article(news: Element) -> Article:
    publication = next(_named(news, "publication"), news)
    published = dates.parse(_first(news, "publication_date"))
    return Article(_first(publication, "name"), _first(publication, "language"), published, _first(news, "title"))


def from_feed(element: Element) -> Entry:
    """An RSS `item` or an Atom `entry`."""
    links = [link for link in element.iterchildren("{*}link") if link.get("rel", "alternate") == "alternate"]
    loc = next(filter(None, (_text(link) or link.get("href", "").strip() for link in links)), "")
    date = dates.parse(_first(element, "updated", "modified", "pubDate", "date"))
    guids = (guid for guid in element.iterchildren("{*}guid") if guid.get("isPermaLink", "").strip().lower() != "false")
    return Entry(loc or next(map(_text, guids), ""), element.sourceline or 0, dates.w3c(date) if date else None)
