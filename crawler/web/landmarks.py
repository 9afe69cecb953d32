"""The parts of a page that its markup declares to be frame: the header, menus, sidebars and the footer.

They give each link its position. Where the markup says nothing, `crawler.sitemodel.frame` learns the frame instead.
"""

from collections.abc import Iterable
from functools import cached_property

from selectolax.lexbor import LexborNode

from crawler.model.pages import Position
from crawler.web.elements import Elements

_BY_TAG = {"header": Position.HEADER, "nav": Position.NAV, "aside": Position.SIDEBAR, "footer": Position.FOOTER}
_BY_ROLE = {
    "banner": Position.HEADER,
    "navigation": Position.NAV,
    "complementary": Position.SIDEBAR,
    "contentinfo": Position.FOOTER,
}
# Pages from before those elements say the same by an id or a class.
_NAMED = "[id]:is(#header,#footer,#nav,#sidebar),[class]:is(.footer,.site-header,.site-footer,.navbar,.sidebar)"
_BY_NAME = {"footer": Position.FOOTER, "sidebar": Position.SIDEBAR, "nav": Position.NAV, "header": Position.HEADER}
# These bound the time for a page of thousands of nested parts.
_MOST_PARTS = 100
_DEEPEST_ARTICLE = 8  # ancestors


class Landmarks:
    def __init__(self, page: Elements) -> None:
        self._page = page
        self.main = page.named["main"][:1]
        # Each selector is a walk through the tree, which a page with a main element is spared.
        self.by_attribute: list[tuple[Position, LexborNode]] = []
        if not self.main and (body := page.tree.body):
            roles = [(node.attrs.sget("role"), node) for node in page.tree.css("[role]")]
            self.main = [node for role, node in roles if role == "main"][:1]
            self.by_attribute += [(_BY_ROLE[role], node) for role, node in roles if role in _BY_ROLE]
            self.by_attribute += [(_position_by_name(node), node) for node in body.css(_NAMED)]

    def positions(self, links: Iterable[LexborNode]) -> bytes:
        """A Position for each link."""
        by_link = self._by_link
        return bytes([by_link.get(link.mem_id, 0) for link in links])

    @cached_property
    def _by_link(self) -> dict[int, Position]:
        parts = [(position, node) for tag, position in _BY_TAG.items() for node in self._page.named[tag]]
        parts = [part for part in [*parts, *self.by_attribute] if _is_of_the_site(*part)][:_MOST_PARTS]
        found: dict[int, Position] = {}
        for position, node in sorted(parts, key=lambda part: part[0]):
            found.update(dict.fromkeys([link.mem_id for link in node.css("a,area")], position))
        return found


def _position_by_name(node: LexborNode) -> Position:
    names = f"{node.attrs.sget('id')} {node.attrs.sget('class')}".lower()
    return next((position for name, position in _BY_NAME.items() if name in names), Position.NAV)


def _is_of_the_site(position: Position, node: LexborNode) -> bool:
    """The header and footer of an article belong to its content, and so does a body with the class `sidebar`."""
    above = node.parent if position in (Position.HEADER, Position.FOOTER) else None
    for _ in range(_DEEPEST_ARTICLE):
        if above is None or above.tag in ("article", "main"):
            break
        above = above.parent
    return node.tag != "body" and (above is None or above.tag not in ("article", "main"))
