"""When a page says that it was modified and published.

JSON-LD is asked first, then meta tags, then `time` elements and microdata. Only a date of the page itself counts, and
not that of a comment, an event or a teaser for another page:

    <p>Updated <time datetime="2024-05-01"></time></p>                       the page was modified then
    <div class="comment">Updated <time datetime="2024-05-01"></time></div>   says nothing about the page
"""

import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from selectolax.lexbor import LexborNode

from crawler.web import dates
from crawler.web.elements import Elements
from crawler.web.media import Thing

_MODIFIED_META = ("article:modified_time", "og:updated_time", "dcterms.modified", "last-modified")
_PUBLISHED_META = ("article:published_time", "dcterms.created", "dcterms.issued", "dc.date.issued")
# The JSON-LD properties whose values describe something other than the page.
_PROPERTIES_OF_OTHERS = (
    "item",
    "itemListElement",
    "comment",
    "review",
    "blogPost",
    "suggestedAnswer",
    "acceptedAnswer",
)
# Endings of schema.org types: "Object" covers ImageObject and VideoObject, and "Posting" covers BlogPosting.
_NON_PAGE_TYPES = ("WebSite", "Object", "Comment", "Review")
_TEXT_TYPES = ("Article", "Posting", "Page", "Blog", "Recipe", "HowTo", "Report", "Question", "CreativeWork")
_DATED = "time,[itemprop~=dateModified],[itemprop~=datePublished]"
_MOST_DATED = 50  # a page's own dates come early, and a long thread has one for each comment
_WORDS_OF_A_SENTENCE = 4  # after this many words a date is part of a sentence, and no dateline
_LABEL_LENGTH = 40  # room for a date in words, or for a label such as "Last updated on"
_MOST_ANCESTORS = 12  # bounds the work for each date in a deeply nested page
# These four are searched in class names, ids and itemprops, and the first two also in the text before a date.
_MODIFIED = re.compile(r"modified|updated|edited|revised|changed|aktualisiert|geändert|mis à jour|actualizado", re.I)
_PUBLISHED = re.compile(
    r"publi[sceé]|pubdate|posted|written|byline|(?:entry|post|article)[-_]+(?:date|meta)|veröff", re.I
)
# The look-behind spares a class such as has-sidebar, which describes the layout around the content.
_OTHER_CONTENT = re.compile(
    r"(?<!\w-)\b(?:comment|review|related|widget|sidebar|event)|[-_]comments?\b|latest-|recent", re.I
)
_EVENT = re.compile(r"start|end[-_]?(?:date|time)|dtend|deadline|expir|until", re.I)


class PageDates(NamedTuple):
    modified: int = 0
    published: int = 0


def page_dates(html: str, page: Elements, things: list[Thing], meta: Mapping[str, str]) -> PageDates:
    """`things` are the objects of the page's JSON-LD, and `meta` its meta tags by name."""
    own = _about_the_page(things) if things else []
    modified = _declared(own, "dateModified", meta, _MODIFIED_META)
    published = _declared(list(filter(_is_a_text, own)), "datePublished", meta, _PUBLISHED_META)
    if modified:
        return PageDates(modified, published)
    # Running the selector on pages with no microdata would add 4% to extraction on the JDK's documentation.
    nodes = page.tree.css(_DATED) if "itemprop" in html else page.named["time"]
    marked = _from_elements(nodes[:_MOST_DATED]) if nodes else PageDates()
    return PageDates(marked.modified, published or marked.published)


def _about_the_page(things: list[Thing]) -> list[Thing]:
    others = {id(other) for thing in things for key in _PROPERTIES_OF_OTHERS for other in _each(thing.get(key))}
    return [
        thing
        for thing in things
        if id(thing) not in others
        and not any(str(kind).endswith(_NON_PAGE_TYPES) for kind in _each(thing.get("@type")))
    ]


def _is_a_text(thing: Thing) -> bool:
    """Whether an object is the page's own text. A book or a film was published on another day than the page on it."""
    return any(kind is None or str(kind).endswith(_TEXT_TYPES) for kind in _each(thing.get("@type")))


def _each(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _declared(things: list[Thing], key: str, meta: Mapping[str, str], names: tuple[str, ...]) -> int:
    """The first date under `key` in the JSON-LD objects, else in the meta tags of these `names`, else 0."""
    if not things and meta.keys().isdisjoint(names):
        return 0
    values = [value for thing in things for value in _each(thing.get(key))]
    texts = [value.get("@value") if isinstance(value, dict) else value for value in values]
    texts += map(meta.get, names)
    return next(filter(None, (dates.parse(text) for text in texts if isinstance(text, str))), 0)


def _from_elements(nodes: list[LexborNode]) -> PageDates:
    """The dates in `time` elements and microdata. A page with several of one kind is a listing, and has none."""
    modified, published, datelines = set[int](), set[int](), set[int]()
    for node in nodes:
        attributes = node.attributes
        date = dates.parse(attributes.get("datetime") or attributes.get("content") or node.text()[:_LABEL_LENGTH])
        above = list(_ancestors(node))
        label = _names_of(node)
        if not date or _EVENT.search(label) or any(map(_is_other_content, above)):
            continue
        text_before = (node.prev and node.prev.text_content) or ""
        if not (_MODIFIED.search(label) or _PUBLISHED.search(label)):
            label = f"{node.prev.text()[-_LABEL_LENGTH:] if node.prev else ''} {_names_of(above[0]) if above else ''}"
        # WordPress calls the date of a post that was never edited both published and updated.
        if _MODIFIED.search(label):
            modified.add(date)
        item_type = next(filter(None, (each.attrs.sget("itemtype") for each in above)), "Page")
        if not item_type.endswith(_TEXT_TYPES):  # see `_is_a_text`
            continue
        if _PUBLISHED.search(label):
            published.add(date)
        elif date not in modified and _is_dateline(text_before, above):
            datelines.add(date)
    if len(published) > 1:
        return PageDates()
    return PageDates(_only(modified), _only(published or datelines))


def _is_dateline(text_before: str, above: list[LexborNode]) -> bool:
    """A date with no label is the page's if it stands by itself: in no sentence, list, table or link."""
    tags = {each.tag for each in above}
    return (len(text_before.split()) < _WORDS_OF_A_SENTENCE or "header" in tags) and tags.isdisjoint(("li", "td", "a"))


def _only(found: set[int]) -> int:
    return next(iter(found)) if len(found) == 1 else 0


def _ancestors(node: LexborNode) -> Iterator[LexborNode]:
    """The elements around a date, nearest first, below `main` or `body`, whose classes describe the whole page."""
    above = node.parent
    for _ in range(_MOST_ANCESTORS):
        if above is None or above.tag in ("main", "body", "html"):
            return
        yield above
        above = above.parent


def _names_of(node: LexborNode) -> str:
    attributes = node.attributes
    names = " ".join(attributes.get(name) or "" for name in ("itemprop", "class", "id"))
    return names + " pubdate" * ("pubdate" in attributes)


def _is_other_content(node: LexborNode) -> bool:
    if node.tag in ("nav", "aside"):
        return True
    if node.attrs.sget("itemtype").endswith(_NON_PAGE_TYPES):
        return True
    # The element around a post, class hentry, has the post's categories as classes, and those may be any word.
    label = _names_of(node)
    return "hentry" not in label and bool(_OTHER_CONTENT.search(label))
