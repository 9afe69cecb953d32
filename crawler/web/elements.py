"""The elements of a page that extraction needs, from a single walk through its tree.

Each CSS selector is a walk of its own, and on a large page the walks cost more than the parse.
"""

from collections import defaultdict

from selectolax.lexbor import LexborDocumentOptions, LexborHTMLParser, LexborNode

from crawler.web.directives import relations

NEVER_CONTENT = ("script", "style", "noscript", "nav", "footer", "aside")
_LINKS = {"a": "href", "area": "href", "frame": "src", "iframe": "src"}
_OTHERS = ("meta", "link", "base", "title", "main", "img", "video", "iframe", *NEVER_CONTENT)
_NAMES = {LexborHTMLParser("").create_node(name).tag_id: name for name in (*_LINKS, *_OTHERS)}
_ANCHOR = next(iter(_NAMES))
_AS_WRITTEN = LexborDocumentOptions.WO_EVENTS.value


class Elements:
    def __init__(self, html: str) -> None:
        self.tree = LexborHTMLParser(html, options=_AS_WRITTEN)
        self.named: dict[str, list[LexborNode]] = defaultdict(list)
        # The first element for each address, fragments aside.
        self.follow: dict[str, LexborNode] = {}
        self.nofollow: dict[str, LexborNode] = {}
        names, follow, anchor, root = _NAMES, self.follow, _ANCHOR, self.tree.root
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
            if (href := (attributes.get(attribute) or "").partition("#")[0]) not in follow:
                if "rel" in attributes and "nofollow" in relations(attributes["rel"]):
                    self.nofollow.setdefault(href, node)
                else:
                    follow[href] = node
        follow.pop("", None)
        self.nofollow.pop("", None)

    def title(self) -> str:
        """An SVG image can have a title too."""
        for node in self.named["title"]:
            if (parent := node.parent) and parent.tag in ("head", "body"):
                return " ".join(node.text_lexbor()[:2000].split())
        return ""
