"""The links of a page, resolved as a browser would and sorted into those we follow and those we only count."""

from collections import Counter
from urllib.parse import quote

import can_ada
from selectolax.lexbor import LexborNode

from crawler.findings import Code
from crawler.model import Note
from crawler.web.scope import Site
from crawler.web.urls import UNTIDY, WEB, Normaliser, origin_of, parse

_ANCHOR_LENGTH = 100
_CLOUDFLARE = "/cdn-cgi/"


class Resolver:
    """Turns the addresses written in one page into normal, public URLs."""

    def __init__(self, site: Site, normalise: Normaliser, url: str, encoding: str = "utf-8") -> None:
        self.site, self.url, self._normalise, self._encoding = site, url, normalise, encoding
        self._base = site.actual(url)
        self.faults: dict[Code, list[str]] = {}
        self.elsewhere: list[str] = []

    def rebase(self, href: str) -> None:
        if (base := parse(href, self._base)) and base.startswith(WEB):
            self._base = base

    def __call__(self, href: str) -> str | None:
        url = self._normalise(self._in_page_encoding(href), self._base)
        return url and self._public(url, href)

    def _in_page_encoding(self, href: str) -> str:
        """A browser sends the path as UTF-8, but the query in the encoding of the page."""
        if href.isascii() or self._encoding.startswith("utf"):
            return href
        path, mark, query = href.partition("?")
        ascii_ = bytes(range(128))
        return path + mark + quote(query, safe=ascii_, encoding=self._encoding, errors="xmlcharrefreplace")

    def _public(self, url: str, href: str) -> str:
        public = self.site.public(url)
        if public != url and href.lstrip().lower().startswith((*WEB, "//")):
            self.fault(Code.STAGING_LEAK, href)
        return public

    def fault(self, code: Code, href: str) -> None:
        self.faults.setdefault(code, []).append(href)

    def internal(self, nodes: dict[str, LexborNode]) -> dict[str, LexborNode]:
        """From nodes by href to nodes by URL, for the links that stay on the site."""
        roots = self.site.roots
        urls = self._at_once(nodes)
        found = {}
        for url, (href, node) in zip(urls, nodes.items()):
            if url.startswith(roots) or (url := self._adopt(url, href)):
                found[url] = node
        found.pop(self.url, None)
        if _CLOUDFLARE in "".join(found):
            return {url: node for url, node in found.items() if not url.startswith(origin_of(url) + _CLOUDFLARE)}
        return found

    def _at_once(self, hrefs: dict[str, LexborNode]) -> list[str]:
        """This is the crawl's inner loop: the usual link costs one call into ada."""
        base, tidy = can_ada.parse(self._base), self._normalise.tidy
        written = hrefs if self._encoding.startswith("utf") else list(map(self._in_page_encoding, hrefs))
        try:
            urls = [(base + href).href for href in written]
        except ValueError:
            urls = [parse(href, self._base) or "" for href in written]
        if UNTIDY.search("\n".join(urls)):
            urls = [tidy(url) if url.startswith(WEB) else url for url in urls]
        return list(map(self._public, urls, hrefs)) if self.site.staging else urls

    def _adopt(self, url: str, href: str) -> str:
        if not url:
            self.fault(Code.LINK_MALFORMED, href)
        elif url.startswith(WEB):
            if own := self.site.adopt(url):
                self.fault(Code.LINK_OTHER_SPELLING, href)
                return own
            self.elsewhere.append(url)
            if self.site.is_leak(url):
                self.fault(Code.STAGING_LEAK, href)
        return ""

    def most_linked_origin(self) -> str:
        return Counter(map(origin_of, self.elsewhere)).most_common(1)[0][0] if self.elsewhere else ""

    def notes(self) -> list[Note]:
        return [Note(code, some(hrefs)) for code, hrefs in self.faults.items()]


def some(examples: list[str], count: int = 0) -> str:
    """A few examples, and how many more there are."""
    shown = [example.strip()[:200] for example in examples[:3]]
    more = (count or len(examples)) - len(shown)
    return ", ".join(shown) + (f" and {more:,} more" if more else "")


def by_href(nodes: list[LexborNode], attribute: str = "href") -> dict[str, LexborNode]:
    """The first node for each address, fragments aside."""
    found = {node.attrs.sget(attribute).partition("#")[0]: node for node in reversed(nodes)}
    return dict(reversed(found.items()))


def anchor_texts(nodes: list[LexborNode]) -> str:
    return "\0".join([node.text_lexbor().strip()[:_ANCHOR_LENGTH] or _label(node) for node in nodes])


def _label(node: LexborNode) -> str:
    described = node.css_first("[alt]") or node
    return (described.attrs.sget("alt") or node.attrs.sget("aria-label"))[:_ANCHOR_LENGTH]
