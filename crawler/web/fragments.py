"""Fragments as a browser resolves them: the HTML standard's "find a potential indicated element".

A link to /guide#install works if /guide has an element with id="install", or an `a` with that name. #top, an app's
route such as #/about, and a text to find such as #:~:text=word need no element.
"""

import re
from collections.abc import Container
from urllib.parse import quote, unquote

from crawler.model.pages import Fragments
from crawler.web.elements import Elements
from crawler.web.links import Resolver, is_template

_TEXT_DIRECTIVE = ":~:"
_DROPPED_BY_URL_PARSERS = re.compile(r"[\t\n\r]")
# The URL standard escapes everything else in a fragment.
_NOT_ESCAPED = bytes(code for code in range(0x21, 0x7F) if code not in b'"<>`')


def fragments_of(page: Elements, resolve: Resolver) -> Fragments:
    """A page's anchors, and its links to fragments of the site's pages. Call it before the tree is pruned."""
    anchors: dict[str, None] = {}
    hrefs: dict[str, None] = {}
    for node in page.tree.css('[id],a[name],a[href*="#"],area[href*="#"]'):
        attributes = node.attributes
        anchors[attributes.get("id") or ""] = None
        if node.tag in ("a", "area"):
            anchors[attributes.get("name") or ""] = None
            hrefs[attributes.get("href") or ""] = None
    anchors.pop("", None)
    targets: dict[str, str | None] = {}
    links: dict[tuple[str, str], None] = {}
    for href in hrefs:
        address, _, written = href.partition("#")
        if fragment := _to_check(written):
            if address not in targets:
                targets[address] = resolve.own_page(address)
            if target := targets[address]:
                links[target, fragment] = None
    return Fragments(list(anchors), list(links))


def _to_check(written: str) -> str | None:
    """The fragment as a browser holds it, or None if it needs no anchor."""
    fragment = _DROPPED_BY_URL_PARSERS.sub("", written).rstrip(" ").partition(_TEXT_DIRECTIVE)[0]
    if fragment.lower() in ("", "top") or fragment.startswith(("/", "!")) or is_template(fragment):
        return None
    return quote(fragment, safe=_NOT_ESCAPED, errors="replace")


def resolves(fragment: str, anchors: Container[str]) -> bool:
    return fragment in anchors or unquote(fragment) in anchors
