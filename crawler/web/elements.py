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
_AS_WRITTEN = LexborDocumentOptions.WO_EVENTS.value


class Elements:
    def __init__(self, html: str) -> None:
        self.tree = LexborHTMLParser(html, options=_AS_WRITTEN)
        self.named: dict[str, list[LexborNode]] = defaultdict(list)
        # The first element for each address, fragments aside.
        self.follow: dict[str, LexborNode] = {}
        self.nofollow: dict[str, LexborNode] = {}
        names, follow, root = _NAMES, self.follow, self.tree.root
        for node in [node for node in root.traverse() if node.tag_id in names] if root else ():
            name = names[node.tag_id]
            if name != "a":
                self.named[name].append(node)
                if name not in _LINKS:
                    continue
            attributes = node.attrs
            href = attributes.sget(_LINKS[name]).partition("#")[0]
            if href and href not in follow:
                is_nofollow = "rel" in attributes and "nofollow" in relations(attributes["rel"])
                (self.nofollow if is_nofollow else follow).setdefault(href, node)

    def title(self) -> str:
        """An SVG image can have a title too."""
        for node in self.named["title"]:
            if (parent := node.parent) and parent.tag in ("head", "body"):
                return " ".join(node.text_lexbor()[:2000].split())
        return ""
