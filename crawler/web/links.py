"""The links of a page, resolved as a browser would. This is the crawl's inner loop."""

import codecs
import re
from collections import Counter, defaultdict
from typing import NamedTuple
from urllib.parse import quote

import can_ada
from selectolax.lexbor import LexborNode

from crawler import limits
from crawler.findings import FindingCode
from crawler.model.pages import Note
from crawler.web.elements import Elements
from crawler.web.scope import Site
from crawler.web.urls import TIDY_CHARACTERS, WEB, Normaliser, folder_of, normalise, origin_of, parse

ANCHOR_LENGTH = 100
_CLOUDFLARE = "/cdn-cgi/"
_ROOTED = ("/", *WEB)
_MOST_REMEMBERED = 30_000
_is_tidy = re.compile(f"[{TIDY_CHARACTERS}]*").fullmatch

# A placeholder that a script has yet to fill in: {{url}}, {% url %}, ${url} or <%= url %>. Markdown escapes the first.
is_template = re.compile(r"\{[{%][^{}]*[%}]\}|\$\{[^{}]*\}|<%[^<>]*%>|(?i:%7B%7B(?:(?!%7[BD]).)*+%7D%7D)").search


def _character_references(error: UnicodeError) -> tuple[str, int]:
    """The URL standard writes a character that the page's encoding lacks as &#N; and escapes that."""
    assert isinstance(error, UnicodeEncodeError)
    return "".join(f"%26%23{ord(character)}%3B" for character in error.object[error.start : error.end]), error.end


codecs.register_error("whatwg-url", _character_references)


class _Unusual(NamedTuple):
    """A link that leaves the site, is no URL, or deserves a finding. Any other is just its URL."""

    href: str
    own: str = ""
    fault: FindingCode | None = None
    elsewhere: str = ""  # its URL, if it leaves the site


_Known = dict[str, str | _Unusual]


class Addresses:
    """What all pages of a site share. They repeat each other's links, so what an href means is remembered."""

    def __init__(self, site: Site, normalise: Normaliser) -> None:
        self.site = site
        self.normalise = normalise
        self._known: dict[tuple[str, str, str], _Known] = defaultdict(dict)
        self._count = 0

    def count(self, added: int) -> None:
        """Note how many hrefs were added to what `known` gave."""
        self._count += added

    def known(self, base: str, encoding: str, role: str = "link") -> tuple[_Known, _Known]:
        """The hrefs that have been seen in this folder, and those that mean the same in every folder."""
        if self._count > _MOST_REMEMBERED:
            self._known.clear()
            self._count = 0
        self._count += 2
        return self._known[folder_of(base), encoding, role], self._known[origin_of(base), encoding, role]


class Resolver:
    """Turns the addresses written in one page into normal, public URLs."""

    def __init__(self, addresses: Addresses, url: str, encoding: str = "utf-8") -> None:
        self.site = addresses.site
        self.url = url
        self._addresses = addresses
        self._encoding = encoding
        self._base = self.site.fetch_url(url)
        self._faults: dict[FindingCode, list[str]] = {}
        self.external: dict[str, LexborNode] = {}  # the links that `internal` has set aside, by URL
        self._known_resources: tuple[_Known, _Known] | None = None

    def rebase(self, href: str) -> None:
        if (base := parse(href, self._base)) and base.startswith(WEB) and not is_template(href):
            self._base = base

    def __call__(self, href: str) -> str | None:
        url = self._addresses.normalise(self._in_page_encoding(href), self._base)
        if not url or is_template(href.partition("#")[0]):
            return None
        if self._names_staging(url, href):
            self.fault(FindingCode.STAGING_LEAK, href)
        return self.site.public(url)

    def _in_page_encoding(self, href: str) -> str:
        """A browser sends the path as UTF-8, but the query in the encoding of the page."""
        if href.isascii() or self._encoding.startswith("utf"):
            return href
        path, mark, query = href.partition("?")
        return path + mark + quote(query, safe=bytes(range(128)), encoding=self._encoding, errors="whatwg-url")

    def _names_staging(self, url: str, href: str) -> bool:
        return self.site.public(url) != url and href.lstrip().lower().startswith((*WEB, "//"))

    def fault(self, code: FindingCode, href: str) -> None:
        self._faults.setdefault(code, []).append(href)

    def internal(self, nodes: dict[str, LexborNode]) -> dict[str, LexborNode]:
        """From nodes by href to nodes by URL, for the links that stay on the site."""
        near, anywhere = self._addresses.known(self._base, self._encoding)
        targets = list(map(anywhere.get, nodes, map(near.get, nodes)))
        if not all(targets):
            hrefs = list(nodes)
            new = [position for position, target in enumerate(targets) if target is None]
            self._addresses.count(len(new))
            for position, target in zip(new, self._resolve_all([hrefs[position] for position in new])):
                targets[position], href = target, hrefs[position]
                if href.startswith(_ROOTED):
                    anywhere[href] = target
                elif href.strip()[:1] not in ("", "?"):  # those two depend on the page, not only on its folder
                    near[href] = target
        found = dict(zip(targets, nodes.values()))
        for link in [link for link in found if type(link) is _Unusual]:
            node = found.pop(link)
            if link.own:
                found.setdefault(link.own, node)
            if link.elsewhere:
                self.external.setdefault(link.elsewhere, node)
            if link.fault:
                self.fault(link.fault, link.href)
        found.pop(self.url, None)
        return found  # type: ignore[return-value]

    def _resolve_all(self, hrefs: list[str]) -> list[str | _Unusual]:
        base, roots = can_ada.parse(self._base), () if self.site.staging else self.site.roots
        written = hrefs if self._encoding.startswith("utf") else list(map(self._in_page_encoding, hrefs))
        try:
            urls = [(base + href).href for href in written]
        except ValueError:
            urls = [parse(href, self._base) or "" for href in written]
        return [
            url if url.startswith(roots) and _is_tidy(url) and _CLOUDFLARE not in url else self._classify(url, href)
            for url, href in zip(urls, hrefs)
        ]

    def _tidy(self, url: str) -> str:
        """--drop-param is about this site. Another may need that parameter."""
        tidied = self._addresses.normalise.tidy(url)
        return tidied if "?" not in url or self.site.to_internal(tidied) else normalise.tidy(url)

    def own_page(self, href: str) -> str | None:
        """The URL of the site that a link leads to, with no note taken."""
        url = None if is_template(href) else self._addresses.normalise(self._in_page_encoding(href), self._base)
        return url and self.site.to_internal(url)

    def resource(self, href: str) -> str | None:
        """The URL of something that the page loads, on whichever host and scheme the page names."""
        if href.startswith("data:"):  # too long to remember
            return None
        if not self._known_resources:
            self._known_resources = self._addresses.known(self._base, self._encoding, "resource")
        near, anywhere = self._known_resources
        if (target := anywhere.get(href) or near.get(href)) is None:
            target = self._classify_resource(href)
            if href.strip()[:1] not in ("", "?", "#"):
                (anywhere if href.startswith(_ROOTED) else near)[href] = target
                self._addresses.count(1)
        if isinstance(target, str):
            return target
        if target.fault:
            self.fault(target.fault, href)
        return target.elsewhere or None

    def _classify_resource(self, href: str) -> str | _Unusual:
        """A lazy loader fills in a placeholder such as {width} before it asks."""
        url = parse(self._in_page_encoding(href), self._base) if href.strip()[:1] not in ("", "#") else None
        if not url or not url.startswith(WEB) or "{" in href or is_template(href):
            return _Unusual(href)
        url = self._tidy(url)
        if len(url) > limits.URL_LENGTH or url.startswith(_CLOUDFLARE, len(origin_of(url))):
            return _Unusual(href)
        public = self.site.public(url)
        if self._names_staging(url, href) or (not self.site.contains(public) and self.site.is_leak(public)):
            return _Unusual(href, fault=FindingCode.STAGING_LEAK, elsewhere=public)
        return public

    def _classify(self, url: str, href: str) -> str | _Unusual:
        if is_template(href):
            return _Unusual(href)
        if not url.startswith(WEB):
            return _Unusual(href, fault=None if url else FindingCode.LINK_MALFORMED)
        url = self._tidy(url)
        own = self.site.to_internal(url)
        if url.startswith(_CLOUDFLARE, len(origin_of(url))):
            return _Unusual(href)
        if own is None:
            leak = FindingCode.STAGING_LEAK if self.site.is_leak(self.site.public(url)) else None
            return _Unusual(href, fault=leak, elsewhere=self.site.public(url) if len(url) <= limits.URL_LENGTH else "")
        if self._names_staging(url, href):
            return _Unusual(href, own, FindingCode.STAGING_LEAK)
        return own if own == self.site.public(url) else _Unusual(href, own, FindingCode.LINK_OTHER_SPELLING)

    def most_linked_origin(self) -> str:
        return Counter(map(origin_of, self.external)).most_common(1)[0][0] if self.external else ""

    def notes(self) -> list[Note]:
        return [Note(code, some(hrefs)) for code, hrefs in self._faults.items()]


def some(examples: list[str], count: int = 0) -> str:
    """A few examples, and how many more there are."""
    shown = [example.strip()[:200] for example in examples[:3]]
    more = (count or len(examples)) - len(shown)
    return ", ".join(shown) + (f" and {more:,} more" if more else "")


def anchor_texts(nodes: list[LexborNode], page: Elements | None = None) -> str:
    return "\0".join([node.text_lexbor().strip()[:ANCHOR_LENGTH] or _label(node, page) for node in nodes])


def _label(node: LexborNode, page: Elements | None) -> str:
    """For a link without text. A teaser often links its picture first, and then its heading."""
    described = node.css_first("[alt]") or node
    label = described.attrs.sget("alt") or node.attrs.sget("aria-label")
    if not label and page:
        label = next(filter(None, (later.text_lexbor().strip() for later in page.later_links(node))), "")
    return label[:ANCHOR_LENGTH]
