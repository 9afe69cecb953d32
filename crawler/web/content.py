"""A page's main content: what is left without the header, menus, sidebar and footer that the whole site shares."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from selectolax.lexbor import LexborNode

from crawler.web.elements import NEVER_CONTENT, Elements

# Without a main element, the frame around the content has to be told by its usual names.
_FRAME = (
    "body>header,body>div>header,[role=banner],[role=navigation],[role=contentinfo],[role=complementary],"
    "#header,#footer,#nav,#sidebar,.footer,.site-header,.site-footer,.navbar,.sidebar"
)
_MOUNTS = "#root,#app,#__next,#__nuxt,#___gatsby,#svelte,app-root,[ng-app],[data-reactroot]"
# What an app shell says while it waits, with the spaces squeezed out.
_PLACEHOLDER = re.compile(
    rb"(?i)loading\W*(?:pleasewait\W*)?$|^loading.{0,30}(?:\.\.\.|\xe2\x80\xa6)$"
    rb"|(?:enable|requires?|needs?|without|turnon)javascript|javascript(?:is)?(?:required|disabled|enabled)"
)
_MEDIA = "img,video,audio,source,iframe,embed,object"
# Beside a lazy-loading attribute, src is a placeholder.
_SOURCES = ("data-src", "data-lazy-src", "data-original", "data-srcset", "src", "srcset", "data")
_MOST_OWN_MEDIA = 8
_LINKED_HEADINGS = ":is(h1,h2,h3,h4,h5) a[href]:not([href*='#']),a[href]:not([href*='#']) :is(h2,h3,h4,h5)"
_TEASERS_OF_A_LISTING = 3
_NEARLY_NO_TEXT = 200  # bytes. Such a page is searched for rarer media too, such as audio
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
        return not self.text and not self.has(f"{_MEDIA},form,a,canvas,svg")

    def is_listing(self) -> bool:
        """Whether it is a list of teasers, each under a heading that links to another page."""
        return sum(len(part.css(_LINKED_HEADINGS)) for part in self.parts) >= _TEASERS_OF_A_LISTING

    def asks_for_password(self, html: str) -> bool:
        """A search of the source is far quicker than a selector, and rules out most pages."""
        return len(self.text) < _SHORT and "assword" in html and self.has("input[type=password i]")

    def asks_for_text(self, html: str) -> bool:
        return len(self.text) < _SHORT and "<form" in html and self.has("form textarea,form input[type=email i]")


def main_content(page: Elements, selector: str | None, ignored: Sequence[str], has_media: bool) -> MainContent:
    """This removes the rest from the tree, so it comes after all other extraction."""
    tree = page.tree
    if ignored:
        _remove(tree.css(",".join(ignored)))
    parts = tree.css(selector) if selector else []
    noise = ("script", "style") if parts else NEVER_CONTENT
    if not parts and (main := next(iter(page.named["main"]), None) or tree.css_first("[role=main]")):
        parts = [main]
    for name in noise:
        _remove(page.named[name])
    if not parts and tree.body:
        parts = [tree.body]
        _remove(tree.body.css(_FRAME))
    texts = "\0".join([part.text(separator="\0", skip_empty=True) for part in parts]).encode()
    text = squeezed(texts)
    nodes = [node for part in parts for node in part.css(_MEDIA)] if has_media or len(text) < _NEARLY_NO_TEXT else []
    media = [_source_of(node) for node in nodes]
    # One or two linked pictures may be a gallery's way to the next page. More of them are thumbnails.
    own = [source for node, source in zip(nodes[:100], media) if source and (len(nodes) <= 2 or not _is_linked(node))]
    return MainContent(parts, texts, text, media, own[:_MOST_OWN_MEDIA])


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
    return next(filter(None, map(node.attributes.get, _SOURCES)), "")


def _is_linked(node: LexborNode) -> bool:
    """A link to the full-size picture leads to no other page."""
    above = node.parent
    for _ in range(3):
        if above is None:
            break
        if above.tag == "a":
            return not above.attrs.sget("href").lower().endswith((".jpg", ".jpeg", ".png", ".webp", ".gif"))
        above = above.parent
    return False


def _remove(nodes: Iterable[LexborNode]) -> None:
    for node in nodes:
        node.decompose(recursive=False)
