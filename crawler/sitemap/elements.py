"""One entry of a sitemap or feed, from its XML element. Names count; prefixes and near-miss namespaces do not."""

from collections.abc import Callable, Iterator
from functools import lru_cache

from lxml.etree import _Element as Element

from crawler.model import Record
from crawler.model.extensions import Article, Field, SitemapExtensions, Video
from crawler.model.pages import Note
from crawler.sitemap.protocol import EXTENSIONS
from crawler.web import dates

_IMAGE_LOC = f"{{{EXTENSIONS['image']}}}loc"


class Entry(Record, frozen=True):
    """As written: no value here has been checked."""

    loc: str
    line: int = 0
    lastmod: str | None = None
    changefreq: str | None = None
    priority: str | None = None
    extras: SitemapExtensions | None = None
    faults: tuple[Note, ...] = ()  # of its elements, if the reader was asked for them


def _local_name(tag: object) -> str:
    """The local name. The tag of an entity is not a string."""
    return tag.rpartition("}")[2] if isinstance(tag, str) else ""


name_of: Callable[[object], str] = lru_cache(maxsize=256)(_local_name)


def _text(element: Element) -> str:
    """With a child in it, such as an entity, the text would be only a part."""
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
        name = name_of(child.tag)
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
    return tuple(Field(name_of(each.tag), _text(each), tuple(each.items())) for each in element.iterchildren("*"))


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
