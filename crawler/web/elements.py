"""The elements of a page that extraction needs, from a single walk through its tree.

Each CSS selector is a walk of its own, and on a large page the walks cost more than the parse.
"""

import re
from collections import defaultdict
from functools import cached_property

from selectolax.lexbor import LexborDocumentOptions, LexborHTMLParser, LexborNode

from crawler.web.directives import relations

NEVER_CONTENT = ("script", "style", "noscript", "nav", "footer", "aside")
_LINKS = {"a": "href", "area": "href", "frame": "src", "iframe": "src"}
_MEDIA = ("img", "video", "audio", "source", "track", "embed", "object", "input", "svg")
_OTHERS = ("meta", "link", "base", "title", "main", "h1", "template", "time", "header", "form", *_MEDIA, *NEVER_CONTENT)
_NAMES = {LexborHTMLParser("").create_node(name).tag_id: name for name in (*_LINKS, *_OTHERS)}
_ANCHOR = next(iter(_NAMES))
_AS_WRITTEN = LexborDocumentOptions.WO_EVENTS.value
_SHADOW_DEPTH = 16  # each level of shadow roots costs another walk
_PAGE_LEVEL = "title,base,meta,link"  # in a shadow root these say nothing about the page
_HASH_ROUTE = re.compile(r"\s*[./]*(?:index\.html?)?#(?:!/?|/)\w")


class Elements:
    """A parsed page as a browser holds it: with its declarative shadow roots, and without other templates."""

    def __init__(self, html: str) -> None:
        self._html = html
        self.tree = LexborHTMLParser(html, options=_AS_WRITTEN)
        self.named: dict[str, list[LexborNode]] = defaultdict(list)
        # The first element for each address, fragments aside.
        self.follow: dict[str, LexborNode] = {}
        self.nofollow: dict[str, LexborNode] = {}
        self._repeats: list[LexborNode] = []  # the later links to those addresses
        self._walk()
        if "template" in self.named:
            self._open_shadow_roots()

    def _walk(self) -> None:
        names, follow, repeats, anchor, root = _NAMES, self.follow, self._repeats, _ANCHOR, self.tree.root
        for node in root.traverse() if root else ():
            if (kind := node.tag_id) not in names:
                continue
            attribute = "href"
            if kind != anchor:
                self.named[name := names[kind]].append(node)
                if name not in _LINKS:
                    continue
                attribute = _LINKS[name]
            attributes = node.attributes  # quicker than `attrs`, which raises inside for each name that is absent
            href = (attributes.get(attribute) or attributes.get("xlink:href") or "").partition("#")[0]
            if href not in follow:
                if "rel" in attributes and "nofollow" in relations(attributes["rel"]):
                    self.nofollow.setdefault(href, node)
                else:
                    follow[href] = node
            else:
                repeats.append(node)
        follow.pop("", None)
        self.nofollow.pop("", None)

    def _open_shadow_roots(self) -> None:
        """Put the content of each shadow root in the place of its template, and walk the tree again."""
        for _ in range(_SHADOW_DEPTH):
            templates = list(filter(_is_shadow_root, self.named["template"]))
            if not templates:
                return
            for template in templates:
                _replace_by_content(template)
            self.named.clear()
            self.follow.clear()
            self.nofollow.clear()
            self._repeats.clear()
            self._walk()

    def later_links(self, link: LexborNode) -> list[LexborNode]:
        """The other links to the address of the first one."""
        return self._repeats_by_address.get(_address(link), [])

    @cached_property
    def _repeats_by_address(self) -> dict[str, list[LexborNode]]:
        by_address = defaultdict(list)
        for node in self._repeats:
            by_address[_address(node)].append(node)
        return by_address

    @cached_property
    def may_have_backgrounds(self) -> bool:
        return "url(" in self._html or "@import" in self._html  # quicker than the selector

    @property
    def may_ask_to_confirm(self) -> bool:
        return "onfirm" in self._html

    @property
    def may_show_a_bin(self) -> bool:
        return "trash" in self._html or "elete" in self._html  # "Delete" too, without lowering the whole page

    @property
    def may_have_a_red_button(self) -> bool:
        return "-danger" in self._html

    def title(self) -> str:
        """The first title anywhere in the page, since frameworks stream it into the body. An SVG's own is not it."""
        for node in self.named["title"]:
            if not _is_in_drawing(node):
                return " ".join(node.text_lexbor()[:2000].split())
        return ""

    def has_hash_routes(self) -> bool:
        """Whether it links to views such as #/about or #!about. This walks the tree."""
        return any(_HASH_ROUTE.match(node.attrs.sget("href")) for node in self.tree.css('a[href*="#"]'))


def _address(link: LexborNode) -> str:
    return (link.attributes.get("href") or "").partition("#")[0]


def _is_shadow_root(template: LexborNode) -> bool:
    return template.attrs.sget("shadowrootmode").lower() in ("open", "closed")


def _replace_by_content(template: LexborNode) -> None:
    for content in template.template_fragments()[:1]:  # inside an SVG, an element of that name has none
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
