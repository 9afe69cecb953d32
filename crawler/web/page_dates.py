"""The dates that a page gives for itself. That of a comment, an event or a teaser for another page is not one."""

import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from selectolax.lexbor import LexborNode

from crawler.web import dates
from crawler.web.elements import Elements
from crawler.web.media import Thing

_MODIFIED_META = ("article:modified_time", "og:updated_time", "dcterms.modified", "last-modified")
_PUBLISHED_META = ("article:published_time", "dcterms.created", "dcterms.issued", "dc.date.issued")
_OTHER_THINGS = ("item", "itemListElement", "comment", "review", "blogPost", "suggestedAnswer", "acceptedAnswer")
_NO_PAGES = ("WebSite", "Object", "Comment", "Review")
_TEXTS = ("Article", "Posting", "Page", "Blog", "Recipe", "HowTo", "Report", "Question", "CreativeWork")
_DATED = "time,[itemprop~=dateModified],[itemprop~=datePublished]"
_MOST_DATED = 50
_WORDS_OF_A_SENTENCE = 4
_MODIFIED = re.compile(r"modified|updated|edited|revised|changed|aktualisiert|geändert|mis à jour|actualizado", re.I)
_PUBLISHED = re.compile(
    r"publi[sceé]|pubdate|posted|written|byline|(?:entry|post|article)[-_]+(?:date|meta)|veröff", re.I
)
_ELSEWHERE = re.compile(
    r"(?<!\w-)\b(?:comment|review|related|widget|sidebar|event)|[-_]comments?\b|latest-|recent", re.I
)
_EVENT = re.compile(r"start|end[-_]?(?:date|time)|dtend|deadline|expir|until", re.I)


class PageDates(NamedTuple):
    modified: int = 0
    published: int = 0


def page_dates(html: str, page: Elements, things: list[Thing], meta: Mapping[str, str]) -> PageDates:
    """JSON-LD comes first, then meta tags, then `time` elements and microdata."""
    own = _own(things) if things else []
    modified = _declared(own, "dateModified", meta, _MODIFIED_META)
    published = _declared(list(filter(_is_a_text, own)), "datePublished", meta, _PUBLISHED_META)
    if modified:
        return PageDates(modified, published)
    nodes = page.tree.css(_DATED) if "itemprop" in html else page.named["time"]  # a selector costs a walk of the tree
    marked = _from_elements(nodes[:_MOST_DATED]) if nodes else PageDates()
    return PageDates(marked.modified, published or marked.published)


def _own(things: list[Thing]) -> list[Thing]:
    others = {id(other) for thing in things for key in _OTHER_THINGS for other in _each(thing.get(key))}
    return [
        thing
        for thing in things
        if id(thing) not in others and not any(str(kind).endswith(_NO_PAGES) for kind in _each(thing.get("@type")))
    ]


def _is_a_text(thing: Thing) -> bool:
    """A book or a film was published on another day than the page about it."""
    return any(kind is None or str(kind).endswith(_TEXTS) for kind in _each(thing.get("@type")))


def _each(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _declared(things: list[Thing], key: str, meta: Mapping[str, str], names: tuple[str, ...]) -> int:
    if not things and meta.keys().isdisjoint(names):
        return 0
    values = [value for thing in things for value in _each(thing.get(key))]
    texts = [value.get("@value") if isinstance(value, dict) else value for value in values]
    texts += map(meta.get, names)
    return next(filter(None, (dates.parse(text) for text in texts if isinstance(text, str))), 0)


def _from_elements(nodes: list[LexborNode]) -> PageDates:
    """A page with several dates of one kind is a listing, and none of them is its own."""
    modified, published, datelines = set[int](), set[int](), set[int]()
    for node in nodes:
        attributes = node.attributes
        date = dates.parse(attributes.get("datetime") or attributes.get("content") or node.text()[:40])
        above = list(_ancestors(node))
        label = _label(node)
        if not date or _EVENT.search(label) or any(map(_is_elsewhere, above)):
            continue
        lead = (node.prev and node.prev.text_content) or ""
        if not (_MODIFIED.search(label) or _PUBLISHED.search(label)):
            label = f"{node.prev.text()[-40:] if node.prev else ''} {_label(above[0]) if above else ''}"
        # WordPress calls the date of a post that was never edited both published and updated.
        if _MODIFIED.search(label):
            modified.add(date)
        if not next(filter(None, (each.attrs.sget("itemtype") for each in above)), "Page").endswith(_TEXTS):
            continue
        if _PUBLISHED.search(label):
            published.add(date)
        elif date not in modified and _is_dateline(lead, above):
            datelines.add(date)
    if len(published) > 1:
        return PageDates()
    return PageDates(_only(modified), _only(published or datelines))


def _is_dateline(lead: str, above: list[LexborNode]) -> bool:
    """A date with no label is the page's if it stands by itself: in no sentence, list, table or link."""
    tags = {each.tag for each in above}
    return (len(lead.split()) < _WORDS_OF_A_SENTENCE or "header" in tags) and tags.isdisjoint(("li", "td", "a"))


def _only(found: set[int]) -> int:
    return next(iter(found)) if len(found) == 1 else 0


def _ancestors(node: LexborNode) -> Iterator[LexborNode]:
    """Nearest first, up to the element that holds the page's content. Its classes name the page, not the date."""
    above = node.parent
    for _ in range(12):
        if above is None or above.tag in ("main", "body", "html"):
            return
        yield above
        above = above.parent


def _label(node: LexborNode) -> str:
    attributes = node.attributes
    names = " ".join(attributes.get(name) or "" for name in ("itemprop", "class", "id"))
    return names + " pubdate" * ("pubdate" in attributes)


def _is_elsewhere(node: LexborNode) -> bool:
    if node.tag in ("nav", "aside"):
        return True
    # The element around a post carries its categories as classes, and those may be any word.
    label = _label(node)
    if node.attrs.sget("itemtype").endswith(_NO_PAGES):
        return True
    return "hentry" not in label and bool(_ELSEWHERE.search(label))
