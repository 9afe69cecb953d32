"""The resources that a page loads, and its links to other sites.

Resources are scripts, style sheets, fonts, media and pictures. In `<img src=a.jpg srcset="b.jpg 2x">`, a.jpg is the
picture and b.jpg is marked as another size of it, since the link check requests only a sample of those.

Mixed content and images without alt are noted on the way.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from selectolax.lexbor import LexborNode

from crawler.model.extensions import Video
from crawler.model.findings import FindingCode
from crawler.model.pages import LinkKind, OutLinks
from crawler.web.css import addresses_in
from crawler.web.directives import relations
from crawler.web.elements import Elements
from crawler.web.landmarks import Landmarks
from crawler.web.links import ANCHOR_LENGTH, Resolver, anchor_texts
from crawler.web.media import LAZY_SOURCES, SOURCE_SETS, candidates, is_pixel
from crawler.web.scope import is_loopback

Attributes = dict[str, str | None]
_Resource = tuple[str, LinkKind]
_Picture = tuple[list[str], str]  # its addresses as written, with the main one first, and its alt

_IMAGE_SOURCES = (*LAZY_SOURCES, "src")  # beside a lazy-loading attribute, src is a placeholder
_MEDIA_SOURCES = {"video": "src", "audio": "src", "source": "src", "track": "src", "embed": "src", "object": "data"}
_ICONS = frozenset({"icon", "apple-touch-icon"})
_PRELOADED = {"script": LinkKind.SCRIPT, "style": LinkKind.STYLE, "font": LinkKind.STYLE, "image": LinkKind.IMAGE}
_PREVIEWS = ("og:image", "twitter:image")
_TEXT_ALTERNATIVES = frozenset({"alt", "aria-label", "aria-labelledby"})


def out_links(page: Elements, landmarks: Landmarks, resolve: Resolver, page_is_nofollow: bool) -> OutLinks | None:
    """Call this after `resolve.internal`, which collects the links to other sites."""
    found: dict[tuple[str, LinkKind], str] = {}
    nofollow = []
    is_secure = resolve.url.startswith("https:")
    if external := resolve.external:
        for (url, node), text in zip(external.items(), anchor_texts(list(external.values()), page).split("\0")):
            if page_is_nofollow or "nofollow" in relations(node.attributes.get("rel")):
                nofollow.append(len(found))
            found[url, LinkKind.EXTERNAL] = text
            if is_secure and node.tag in ("iframe", "frame") and _is_insecure(url):
                resolve.fault(FindingCode.MIXED_CONTENT, url)
    for href, kind in _files(page):
        if href and (resource := resolve.resource(href)):
            found.setdefault((resource, kind), "")
    other_sizes = _add_pictures(found, _pictures(page, resolve), resolve)
    for resource, kind in found if is_secure else ():
        if kind is not LinkKind.EXTERNAL and _is_insecure(resource):
            resolve.fault(FindingCode.MIXED_CONTENT, resource)
    for node in page.named["meta"]:  # a preview picture is loaded by other sites, so it is no mixed content
        attributes = node.attributes
        is_preview = (attributes.get("property") or attributes.get("name")) in _PREVIEWS
        if is_preview and (preview := resolve.resource(attributes.get("content") or "")):
            found.setdefault((preview, LinkKind.IMAGE), "")
    if not found:
        return None
    urls, kinds = zip(*found)
    positions = landmarks.positions(resolve.external.values())
    marks = bytes(map(other_sizes.__contains__, found)) if other_sizes else b""
    return OutLinks(list(urls), bytes(kinds), "\0".join(found.values()), tuple(nofollow), marks, positions)


def _add_pictures(found: dict[_Resource, str], pictures: Iterator[_Picture], resolve: Resolver) -> set[_Resource]:
    """Add each picture's addresses to `found`, with its alt. Gives those that are no picture's main address."""
    other_sizes: set[_Resource] = set()
    for hrefs, alt in pictures:
        uses = [(url, LinkKind.IMAGE) for url in map(resolve.resource, hrefs) if url]
        new = [use for use in dict.fromkeys(uses) if use not in found]
        found.update(dict.fromkeys(new, alt))
        other_sizes.difference_update(uses[:1])
        other_sizes.update(new[1:])
    return other_sizes


def style_sheet_links(css: str, resolve: Resolver) -> OutLinks | None:
    """What a style sheet loads. `resolve` is for the sheet's own URL."""
    found = {url: kind for href, kind in addresses_in(css) if (url := resolve.resource(href))}
    return OutLinks(list(found), bytes(found.values())) if found else None


def with_videos(links: OutLinks | None, videos: Sequence[Video]) -> OutLinks | None:
    """Add the files that only a video's description names, so that they are checked too."""
    kinds = {"thumbnail_loc": LinkKind.IMAGE, "content_loc": LinkKind.MEDIA}
    named = {field.text: kinds[field.name] for video in videos for field in video if field.name in kinds}
    for url in links.urls if links else ():
        named.pop(url, None)
    if not named:
        return links
    if not links:
        return OutLinks(list(named), bytes(named.values()), "\0" * (len(named) - 1))
    texts = links.texts + "\0" * len(named)
    other_sizes = links.other_sizes and links.other_sizes + bytes(len(named))
    all_kinds = links.kinds + bytes(named.values())
    return OutLinks([*links.urls, *named], all_kinds, texts, links.nofollow, other_sizes, links.positions)


def _is_insecure(url: str) -> bool:
    """Browsers trust plain http to the visitor's own machine."""
    return url.startswith("http:") and not is_loopback(url)


def _files(page: Elements) -> Iterator[tuple[str | None, LinkKind]]:
    """The href and kind of each resource that has no other sizes, which is all but `img`, `picture` and their like."""
    named = page.named
    for node in named["script"]:
        yield node.attributes.get("src"), LinkKind.SCRIPT
    for node in named["link"]:
        attributes = node.attributes
        words = relations(attributes.get("rel"))
        if "stylesheet" in words:
            yield attributes.get("href"), LinkKind.STYLE
        elif "modulepreload" in words:
            yield attributes.get("href"), LinkKind.SCRIPT
        elif "preload" in words and (kind := _PRELOADED.get(attributes.get("as") or "")):
            yield attributes.get("href"), kind
        elif not _ICONS.isdisjoint(words):
            yield attributes.get("href"), LinkKind.IMAGE
    for name, source in _MEDIA_SOURCES.items():
        for node in named.get(name, ()):
            attributes = node.attributes
            yield attributes.get(source) or attributes.get("data-src"), LinkKind.MEDIA
            yield attributes.get("poster"), LinkKind.IMAGE
    if page.may_have_backgrounds:
        for node in named["style"]:
            yield from addresses_in(node.text_lexbor())
        for node in page.tree.css('[style*="url("]'):
            yield from addresses_in(node.attributes.get("style") or "")


def _pictures(page: Elements, resolve: Resolver) -> Iterator[_Picture]:
    """The `source` elements of a `picture` are other sizes of its `img`."""
    sources: dict[int, list[str]] = defaultdict(list)  # by their parent
    for node in page.named.get("source", ()):
        if parent := node.parent:
            sources[parent.mem_id] += _in_source_sets(node.attributes)
    for node in page.named["img"]:
        hrefs, alt = _image(node, resolve)
        yield hrefs + (sources.pop(parent.mem_id, []) if sources and (parent := node.parent) else []), alt
    yield from ((hrefs, "") for hrefs in sources.values())
    yield from (([href], "") for href in _rarer_images(page, resolve) if href)


def _rarer_images(page: Elements, resolve: Resolver) -> Iterator[str | None]:
    """The images in inline SVG, image buttons and AMP."""
    for node in page.tree.css("image,use") if "svg" in page.named else ():
        attributes = node.attributes
        href = attributes.get("href") or attributes.get("xlink:href")
        if href and resolve.resource(href) != resolve.url:  # a symbol of the page itself may be named with its path
            yield href
    for node in page.named.get("input", ()):
        attributes = node.attributes
        if (attributes.get("type") or "").lower() == "image":
            yield attributes.get("src")
    if (root := page.tree.root) and not {"amp", "⚡"}.isdisjoint(root.attributes):
        yield from (node.attributes.get("src") for node in page.tree.css("amp-img"))


def _image(node: LexborNode, resolve: Resolver) -> _Picture:
    attributes = node.attributes
    hrefs = [*filter(None, map(attributes.get, _IMAGE_SOURCES)), *_in_source_sets(attributes)]
    if hrefs and _TEXT_ALTERNATIVES.isdisjoint(attributes) and not _is_decoration(node, attributes):
        shown = next((href for href in hrefs if not href.startswith("data:")), "an inline image")
        resolve.fault(FindingCode.ALT_MISSING, shown)
    return hrefs, (attributes.get("alt") or "")[:ANCHOR_LENGTH]


def _in_source_sets(attributes: Attributes) -> list[str]:
    return [href for name in SOURCE_SETS if (value := attributes.get(name)) for href, _ in candidates(value)]


def _is_decoration(node: LexborNode, attributes: Attributes) -> bool:
    """Whether an image needs no alt. One in noscript is a tracking pixel, or repeats a lazily loaded image."""
    if attributes.get("role") in ("presentation", "none") or attributes.get("aria-hidden") == "true":
        return True
    return is_pixel(node) or (node.parent is not None and node.parent.tag == "noscript")
