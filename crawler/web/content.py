"""A page's main content: what is left without the header, menus, sidebar and footer that the whole site shares."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from selectolax.lexbor import LexborNode

from crawler.web.elements import NEVER_CONTENT, Elements
from crawler.web.landmarks import Landmarks

_FRAME_HEADERS = "body>header,body>div>header"
_MOUNTS = "#root,#app,#__next,#__nuxt,#___gatsby,#svelte,app-root,[ng-app],[data-reactroot]"
# What an app shell says while it waits, with the spaces squeezed out.
_PLACEHOLDER = re.compile(
    rb"(?i)loading\W*(?:pleasewait\W*)?$|^loading.{0,30}(?:\.\.\.|\xe2\x80\xa6)$"
    rb"|(?:enable|requires?|needs?|without|turnon)javascript|javascript(?:is)?(?:required|disabled|enabled)"
)
_MEDIA = ("img", "video", "audio", "source", "iframe", "embed", "object")
# Beside a lazy-loading attribute, src is a placeholder.
_SOURCES = ("data-src", "data-lazy-src", "data-original", "data-srcset", "src", "srcset", "data")
# A version behind the name of a picture changes with each deploy.
_CACHE_BUSTER = re.compile(r"(?<=\.jpg|\.png|\.gif|\.svg|jpeg|webp|avif)\?(?:(?:v|ver|t|_)=)?[\w.]*$")
_BACKGROUND = re.compile(r"url\(\s*['\"]?([^'\")]+)")
_FIRST_MEDIA, _LAST_MEDIA = 20, 4  # the sample, since icons may stand before the picture that matters
_LINKED_HEADINGS = ":is(h1,h2,h3,h4,h5) a[href]:not([href*='#']),a[href]:not([href*='#']):has(h2,h3,h4,h5)"
_TEASERS_OF_A_LISTING = 3
_NEARLY_NO_TEXT = 500  # bytes. Such a page is searched for rarer media too, such as audio and backgrounds
_TEXT_FIELDS = "form :is(textarea,[type=email i]),form[method=post i] input:is([type=text i],:not([type]))"
_NO_TEXT = ("a", "select", "textarea")
_CHOICES = "form[method=post i] :is(select,[type=radio i])"
_SHORT = 4_000  # bytes of text. Only a short page can be a mere form


def squeezed(text: bytes) -> bytes:
    return text.translate(None, b" \t\r\n\f\0")


class MainContent(NamedTuple):
    parts: list[LexborNode]
    texts: bytes  # each text node, with NUL between them
    text: bytes  # all of them, without white space
    media: list[str]  # the address of each picture, video and frame
    own_media: list[str]  # the first of those that are no link labels

    def has(self, selector: str) -> bool:
        return any(part.css_first(selector) for part in self.parts)

    def is_blank(self) -> bool:
        return not (self.text or self.media or self.has(",".join([*_MEDIA, "form,a,canvas,svg"])))

    def has_teasers(self) -> bool:
        """Whether it has a list of headings that link to other pages. Those of a thread link to places in it."""
        links = {link.attrs.sget("href") for part in self.parts for link in part.css(_LINKED_HEADINGS)}
        return len(links) >= _TEASERS_OF_A_LISTING

    def asks_for_password(self, page: Elements) -> bool:
        return len(self.text) < _SHORT and bool(page.named["input"]) and self.has("input[type=password i]")

    def asks_for_text(self, page: Elements) -> bool:
        return len(self.text) < _SHORT and bool(page.named["form"]) and self.has(_TEXT_FIELDS)

    def asks_for_choices(self, page: Elements) -> bool:
        return len(self.text) < _SHORT and bool(page.named["form"]) and self.has(_CHOICES) and not self.has("textarea")

    def take_texts_outside_links(self, page: Elements) -> list[str]:
        """Also without what is typed or chosen in a form. This removes those from the tree, so it comes last."""
        for part in self.parts:
            if page.has_bare_anchors or part.tag in _NO_TEXT:  # <a name=top> may stand around whole paragraphs
                _remove([node for node in part.css("a[href],select,textarea") if node.mem_id != part.mem_id])
            else:  # which saves 4% of extraction on the JDK's pages
                part.strip_tags([name for name in _NO_TEXT if name == "a" or page.named[name]])
        joined = "\0".join([part.text(separator="\0", skip_empty=True) for part in self.parts])
        paragraphs = joined.replace("\n\n", "\0").split("\0")  # a blank line ends one of preformatted text
        return list(filter(None, map(str.strip, paragraphs)))


def main_content(
    page: Elements, landmarks: Landmarks, selector: str | None, ignored: Sequence[str], preview: str
) -> MainContent:
    """`preview` is the page's og:image. This removes the rest from the tree, so it comes after other extraction."""
    parts = _main_parts(page, landmarks, selector, ignored)
    texts = "\0".join([part.text(separator="\0", skip_empty=True) for part in parts]).encode()
    text = squeezed(texts)
    is_short = len(text) < _NEARLY_NO_TEXT
    nodes = _media_in(page, parts, is_short=is_short)
    sources = {source: node for node in nodes if (source := _source_of(node))}
    media = list(sources)
    # One or two linked pictures may be a gallery's way to the next page. More of them are thumbnails.
    own = [source for source in media[:100] if not _is_linked(sources[source])] if len(media) > 2 else media
    if len(media[:100]) - len(own) <= 2:
        own = media
    if is_short and preview and "?" not in preview:  # with a query, it is drawn on request for any address
        media = [*media, preview]
        own = [*own, preview]
    return MainContent(parts, texts, text, media, own[:_FIRST_MEDIA] + own[_FIRST_MEDIA:][-_LAST_MEDIA:])


def _main_parts(page: Elements, landmarks: Landmarks, selector: str | None, ignored: Sequence[str]) -> list[LexborNode]:
    tree = page.tree
    if ignored:
        _remove(tree.css(",".join(ignored)))
    if selector and (parts := tree.css(selector)):
        _remove([*page.named["script"], *page.named["style"]])
        return parts
    for name in NEVER_CONTENT:
        _remove(page.named[name])
    if landmarks.main or not (body := tree.body):
        return landmarks.main
    _remove(body.css(_FRAME_HEADERS) if page.named["header"] else ())
    _remove([node for _, node in landmarks.by_attribute])
    return [body]


def _media_in(page: Elements, parts: list[LexborNode], *, is_short: bool) -> list[LexborNode]:
    """Each selector costs a test of every element, so only those that can match are tried."""
    if not (is_short or page.named["img"] or page.named["video"] or page.named["iframe"]):
        return []
    selectors = [name for name in _MEDIA if page.named[name]]
    if is_short and page.may_have_backgrounds:
        selectors.append("[style*='url(']")
    return [node for part in parts for node in part.css(",".join(selectors))] if selectors else []


def is_shell(page: Elements, content: MainContent) -> bool:
    """Whether scripts have yet to fill the page."""
    if len(content.text) > 100 or all("json" in node.attrs.sget("type") for node in page.named["script"]):
        return False
    if not content.text:
        return not content.has("img,video,iframe,form,a")
    if _PLACEHOLDER.search(content.text):
        return True
    return any(not mount.css_first("a,img,h1") for mount in page.tree.css(_MOUNTS)[:1])


def _source_of(node: LexborNode) -> str:
    attributes = node.attributes
    if source := next(filter(None, map(attributes.get, _SOURCES)), ""):
        return _CACHE_BUSTER.sub("", source) if "?" in source else source
    background = _BACKGROUND.search(attributes.get("style") or "")
    return background[1] if background else ""


def _is_linked(node: LexborNode) -> bool:
    """A link to the full-size picture leads to no other page."""
    above: LexborNode | None = node
    for _ in range(4):
        if above is None:
            break
        if above.tag == "a":
            return not above.attrs.sget("href").lower().endswith((".jpg", ".jpeg", ".png", ".webp", ".gif"))
        above = above.parent
    return False


def _remove(nodes: Iterable[LexborNode]) -> None:
    for node in nodes:
        if node.tag != "html":  # a selector may match it, and the parser refuses to remove it
            node.decompose(recursive=False)
