"""The elements of a page that extraction needs, from a single walk through its tree.

Each CSS selector is a walk of its own. With a selector for each name, extraction takes 28% longer on the JDK's
documentation and 6% on a shop's pages of 400 KB.
"""

import re
from collections import defaultdict
from functools import cached_property

from selectolax.lexbor import LexborDocumentOptions, LexborHTMLParser, LexborNode

from crawler.web.directives import relations
from crawler.web.streaming import place_streamed_content

NEVER_CONTENT = ("script", "style", "noscript", "nav", "footer", "aside")
_LINK_ATTRIBUTES = {"a": "href", "area": "href", "frame": "src", "iframe": "src"}
_MEDIA = ("img", "video", "audio", "source", "track", "embed", "object", "input", "svg")
_OTHERS = ("meta", "link", "base", "title", "main", "h1", "template", "time", "header", "form", "select", "textarea")
# The walk compares lexbor's numbers for tags, since making each node's name adds 3% to extraction on the JDK's pages.
_NAMES_BY_TAG_ID = {
    LexborHTMLParser("").create_node(name).tag_id: name
    for name in (*_LINK_ATTRIBUTES, *_OTHERS, *_MEDIA, *NEVER_CONTENT)
}
_AS_WRITTEN = LexborDocumentOptions.WO_EVENTS.value  # no DOM events, by which <selectedcontent> would copy an option
_SHADOW_DEPTH = 16  # each level of nested shadow roots costs another walk, so a page must not set the number
_TITLE_LENGTH = 2_000  # a title tag that is never closed holds the rest of the page
_PAGE_LEVEL = "title,base,meta,link"  # in a shadow root these say nothing about the page
_HASH_ROUTE = re.compile(r"\s*[./]*(?:index\.html?)?#(?:!/?|/)\w")  # #/about, #!about or ./index.html#/about


class Elements:
    """A parsed page as a browser holds it: with its shadow roots and streamed parts, and without other templates."""

    def __init__(self, html: str) -> None:
        self._html = html
        self.tree = LexborHTMLParser(html, options=_AS_WRITTEN)
        self.named: dict[str, list[LexborNode]] = defaultdict(list)  # by tag name, in the page's order; without `a`
        # The first link to each href, without its fragment.
        self.follow: dict[str, LexborNode] = {}
        self.nofollow: dict[str, LexborNode] = {}
        self._repeats: list[LexborNode] = []  # the later links to the hrefs in `follow`
        self.has_bare_anchors = False  # an `a` element that is no link
        self._walk()
        if "template" in self.named:
            self._open_shadow_roots()
            if place_streamed_content(self.tree, self.named["template"]):
                self._walk()

    def _walk(self) -> None:
        for found in (self.named, self.follow, self.nofollow, self._repeats):
            found.clear()
        root = self.tree.root
        for node in root.traverse() if root else ():
            if (tag_id := node.tag_id) not in _NAMES_BY_TAG_ID:
                continue
            name = _NAMES_BY_TAG_ID[tag_id]
            if name != "a":
                self.named[name].append(node)
                if name not in _LINK_ATTRIBUTES:
                    continue
            # `attrs` raises inside for each absent name, which adds up to 2.5% to extraction on a shop's pages.
            attributes = node.attributes
            href = (attributes.get(_LINK_ATTRIBUTES[name]) or attributes.get("xlink:href") or "").partition("#")[0]
            if not href and name == "a" and "href" not in attributes:
                self.has_bare_anchors = True
            elif href in self.follow:
                self._repeats.append(node)
            elif "rel" in attributes and "nofollow" in relations(attributes["rel"]):
                self.nofollow.setdefault(href, node)
            else:
                self.follow[href] = node
        self.follow.pop("", None)
        self.nofollow.pop("", None)

    def _open_shadow_roots(self) -> None:
        """Put the content of each shadow root in the place of its template, and walk the tree again."""
        for _ in range(_SHADOW_DEPTH):
            templates = list(filter(_is_shadow_root, self.named["template"]))
            if not templates:
                return
            for template in templates:
                _replace_by_content(template)
            self._walk()

    def later_links(self, link: LexborNode) -> list[LexborNode]:
        """The later links to the same href as `link`."""
        return self._repeats_by_address.get(_address(link), [])

    @cached_property
    def _repeats_by_address(self) -> dict[str, list[LexborNode]]:
        by_address = defaultdict(list)
        for node in self._repeats:
            by_address[_address(node)].append(node)
        return by_address

    # Each of the next four searches the source text, so that a selector is run only if it could find something. On the
    # JDK's pages that saves 2% of extraction. On a shop's pages of 400 KB, mostly attributes and JSON, it costs 4%.

    @cached_property
    def may_have_backgrounds(self) -> bool:
        return "url(" in self._html or "@import" in self._html

    @property
    def may_ask_to_confirm(self) -> bool:
        return "onfirm" in self._html  # "confirm" or "Confirm", without lowering the whole page

    @property
    def may_show_a_bin(self) -> bool:
        return "trash" in self._html or "elete" in self._html  # "delete" or "Delete"

    @property
    def may_have_a_red_button(self) -> bool:
        return "-danger" in self._html

    def title(self) -> str:
        """The first title anywhere in the page, since frameworks stream it into the body. An SVG's title is skipped."""
        for node in self.named["title"]:
            if not _is_in_drawing(node):
                return " ".join(node.text_lexbor()[:_TITLE_LENGTH].split())
        return ""

    def has_hash_routes(self) -> bool:
        """Whether the page links to an app's routes, such as #/about or #!about. This walks the tree."""
        return any(_HASH_ROUTE.match(node.attrs.sget("href")) for node in self.tree.css('a[href*="#"]'))


def _address(link: LexborNode) -> str:
    return (link.attributes.get("href") or "").partition("#")[0]


def _is_shadow_root(template: LexborNode) -> bool:
    return template.attrs.sget("shadowrootmode").lower() in ("open", "closed")


def _replace_by_content(template: LexborNode) -> None:
    # A template element inside an SVG has no content fragment.
    for content in template.template_fragments()[:1]:
        for node in content.css(_PAGE_LEVEL):
            node.decompose(recursive=False)
        for child in list(content.iter(include_text=True)):
            template.insert_before(child, move=True)
    template.decompose(recursive=False)


def _is_in_drawing(node: LexborNode) -> bool:
    parent = node.parent
    while parent is not None and parent.tag not in ("svg", "math"):
        parent = parent.parent
    return parent is not None
