"""Which elements an entry may hold, how often, and in which namespace.

A second `<loc>` or a misspelt `<lastMod>` is a fault, and an element in a namespace of the site's own is not. Order is
not judged, because Google ignores it.
"""

from collections.abc import Callable, Iterator
from functools import lru_cache

from lxml.etree import _Element as Element

from crawler.model.findings import FindingCode
from crawler.model.pages import Note
from crawler.sitemap.protocol import EXTENSIONS, VIDEO_FIELDS
from crawler.web import dates

# Retired elements are still in the schemas, so they are no fault.
_CHILDREN = {
    "url": ("loc", "lastmod", "changefreq", "priority"),
    "sitemap": ("loc", "lastmod"),
    "image": ("loc", "caption", "geo_location", "title", "license"),
    "video": (*VIDEO_FIELDS, "category", "gallery_loc", "price", "tvshow", "id", "content_segment_loc"),
    "news": ("publication", "publication_date", "title", "access", "genres", "keywords", "stock_tickers"),
    "publication": ("name", "language"),
}
_EXTENSION_NAMESPACES = {
    "image": EXTENSIONS["image"],
    "video": EXTENSIONS["video"],
    "news": EXTENSIONS["news"],
    "link": EXTENSIONS["xhtml"],
}
_REPEATABLE = ("image", "video", "link", "tag", "price", "id", "content_segment_loc")
_DATES = ("publication_date", "expiration_date")
# Entries repeat a few lists of children, so the faults of each list are cached. That takes validating 50,000 entries
# from 0.70 s to 0.60 s. Longer lists than this are not cached, which keeps the cache small.
_MOST_CACHED_CHILDREN = 16


def split(tag: object) -> tuple[str, str]:
    """The namespace and the local name. The tag of an entity is not a string, and has neither."""
    namespace, _, name = tag.rpartition("}") if isinstance(tag, str) else ("", "", "")
    return namespace[1:], name


def faults_of(entry: Element) -> tuple[Note, ...]:
    """The faults in the structure of a `url` or `sitemap` element."""
    faults = _faults_among_children(entry)
    for extension in entry.iterchildren("{*}image", "{*}video", "{*}news", "{*}link"):
        faults += tuple(_extension_faults(extension))
    return faults


def _extension_faults(extension: Element) -> Iterator[Note]:
    name = split(extension.tag)[1]
    if name == "link":
        if "hreflang" in extension.attrib and extension.get("rel") != "alternate":
            yield Note(FindingCode.HREFLANG_INVALID, 'an hreflang link without rel="alternate"')
        return
    yield from _faults_among_children(extension)
    for child in extension:
        child_name = split(child.tag)[1]
        if child_name == "publication":
            yield from _faults_among_children(child)
        # A date that cannot be read at all is reported with the other missing fields.
        elif child_name in _DATES and dates.parse(text := (child.text or "").strip()) and not dates.is_w3c(text):
            code = FindingCode.NEWS_INVALID if name == "news" else FindingCode.VIDEO_INVALID
            yield Note(code, f"{child_name} {text[:50]!r} is not a W3C date")


def _faults_among_children(parent: Element) -> tuple[Note, ...]:
    tags = tuple([child.tag for child in parent])
    return _remembered_faults(parent.tag, tags) if len(tags) <= _MOST_CACHED_CHILDREN else _faults(parent.tag, tags)


def _faults(parent_tag: object, tags: tuple[object, ...]) -> tuple[Note, ...]:
    own_namespace, parent = split(parent_tag)
    faults: dict[Note, None] = {}
    seen = set()
    for namespace, name in map(split, tags):
        if not name or ":" in name:  # an entity or an undeclared prefix, which the parser has reported
            continue
        if parent == "url" and name in _EXTENSION_NAMESPACES:
            expected = _EXTENSION_NAMESPACES[name]
        elif name in _CHILDREN.get(parent, ()):
            expected = own_namespace
        else:
            # The protocol lets anybody add elements in a namespace of their own.
            if namespace in (own_namespace, "", *EXTENSIONS.values()):
                faults[unknown_element(name, parent)] = None
            continue
        if namespace != expected:
            message = f"<{name}> is in {namespace[:100] or 'no namespace'}, not in {expected[:100]}"
            faults[Note(FindingCode.SITEMAP_NAMESPACE, message)] = None
        elif name in seen and name not in _REPEATABLE:
            faults[Note(FindingCode.SITEMAP_ELEMENT, f"<{name}> is repeated in <{parent}>")] = None
        seen.add(name)
    return tuple(faults)


_remembered_faults: Callable[[object, tuple[object, ...]], tuple[Note, ...]] = lru_cache(maxsize=256)(_faults)


def unknown_element(name: str, parent: str) -> Note:
    return Note(FindingCode.SITEMAP_ELEMENT, f"<{name[:50]}> does not belong in <{parent}>")
