"""The links of a page, resolved as a browser would and put into normal form.

On https://example.com/blog/post, the href `../shop?utm_source=x` is the internal link https://example.com/shop. So is
`http://www.example.com/shop`, which also gets a finding for its spelling of the site. A template's unfilled
placeholder, such as `{{url}}`, is no link.
"""

import codecs
import re
from collections import Counter, defaultdict
from typing import NamedTuple
from urllib.parse import quote

from selectolax.lexbor import LexborNode

from crawler import limits
from crawler.model.findings import FindingCode
from crawler.model.pages import Note
from crawler.web.elements import Elements
from crawler.web.scope import Site
from crawler.web.urls import TIDY_CHARACTERS, WEB, Normaliser, folder_of, normalise, origin_of, parse

ANCHOR_LENGTH = 100  # enough to recognise a link by. A link around a whole teaser would store all of its text
_CLOUDFLARE = "/cdn-cgi/"  # Cloudflare's proxy adds links below this path, which are no pages of the site
_ROOTED = ("/", *WEB)  # an href that starts so means the same in every folder
_MOST_CACHED_HREFS = 30_000  # a few megabytes, and far more than any menu has
_EXAMPLES, _EXAMPLE_LENGTH = 3, 200  # so that a finding's message stays a few lines long
_is_tidy = re.compile(f"[{TIDY_CHARACTERS}]*").fullmatch

# A placeholder that a script has yet to fill in: {{url}}, {% url %}, ${url} or <%= url %>. Markdown escapes the first.
is_template = re.compile(r"\{[{%][^{}]*[%}]\}|\$\{[^{}]*\}|<%[^<>]*%>|(?i:%7B%7B(?:(?!%7[BD]).)*+%7D%7D)").search


def _character_references(error: UnicodeError) -> tuple[str, int]:
    """The URL standard writes a character that the page's encoding lacks as &#N; and escapes that."""
    assert isinstance(error, UnicodeEncodeError)
    return "".join(f"%26%23{ord(character)}%3B" for character in error.object[error.start : error.end]), error.end


codecs.register_error("whatwg-url", _character_references)


class _SpecialLink(NamedTuple):
    """A link that leaves the site, is no URL, or deserves a finding. An ordinary link is held as its URL alone."""

    href: str
    own: str = ""  # its URL, if it stays on the site
    fault: FindingCode | None = None
    elsewhere: str = ""  # its URL, if it leaves the site


_Cache = dict[str, str | _SpecialLink]


class Addresses:
    """The site, and a cache of what each href resolves to, which all of its pages share.

    Pages repeat each other's links and resources. Without the cache, extraction takes 14% longer on the JDK's
    documentation, and 11% on a shop with a menu of 600 links.
    """

    def __init__(self, site: Site, normalise: Normaliser) -> None:
        self.site = site
        self.normalise = normalise
        self._caches: dict[tuple[str, str, bool], _Cache] = defaultdict(dict)
        self._size = 0

    def caches(self, base: str, encoding: str, *, of_resources: bool = False) -> tuple[_Cache, _Cache]:
        """For a page with this base URL: the cache of its folder for relative hrefs, and of its origin for the rest."""
        if self._size > _MOST_CACHED_HREFS:
            self._caches.clear()
            self._size = 0
        self._size += 2  # either cache may be new, and even an empty one takes room
        in_folder = self._caches[folder_of(base), encoding, of_resources]
        return in_folder, self._caches[origin_of(base), encoding, of_resources]

    def remember(self, caches: tuple[_Cache, _Cache], href: str, target: str | _SpecialLink) -> None:
        in_folder, on_origin = caches
        if href.strip()[:1] not in ("", "?", "#"):  # these depend on the page, and not only on its folder
            (on_origin if href.startswith(_ROOTED) else in_folder)[href] = target
            self._size += 1


class Resolver:
    """Turns the addresses written in one page into normal, public URLs."""

    def __init__(self, addresses: Addresses, url: str, encoding: str = "utf-8") -> None:
        self.site = addresses.site
        self.url = url
        self._addresses = addresses
        self._encoding = encoding
        self._base = self.site.fetch_url(url)
        self._faults: dict[FindingCode, list[str]] = {}
        self.external: dict[str, LexborNode] = {}  # the links to other sites that `internal` has met, by URL
        self._resource_caches: tuple[_Cache, _Cache] | None = None

    def rebase(self, href: str) -> None:
        """Apply the page's `<base href>`, unless that is no web address."""
        if (base := parse(href, self._base)) and base.startswith(WEB) and not is_template(href):
            self._base = base

    def __call__(self, href: str) -> str | None:
        """The URL of an address on any site, such as a canonical. None if it is no web address."""
        url = self._addresses.normalise(self._in_page_encoding(href), self._base)
        if not url or is_template(href.partition("#")[0]):
            return None
        public = self.site.public(url)
        if public != url and _names_a_host(href):
            self.fault(FindingCode.STAGING_LEAK, href)
        return public

    def _in_page_encoding(self, href: str) -> str:
        """A browser sends the path as UTF-8, but the query in the encoding of the page."""
        if href.isascii() or self._encoding.startswith("utf"):
            return href
        path, mark, query = href.partition("?")
        return path + mark + quote(query, safe=bytes(range(128)), encoding=self._encoding, errors="whatwg-url")

    def fault(self, code: FindingCode, href: str) -> None:
        self._faults.setdefault(code, []).append(href)

    def internal(self, nodes: dict[str, LexborNode]) -> dict[str, LexborNode]:
        """Given link elements by href, gives those that lead to other pages of the site, by URL.

        Links to other sites are added to `external`, and faults are noted.
        """
        caches = in_folder, on_origin = self._addresses.caches(self._base, self._encoding)
        targets = [on_origin.get(href) or in_folder.get(href) or self._new_link(href, caches) for href in nodes]
        found = dict(zip(targets, nodes.values()))
        for link in [link for link in found if type(link) is _SpecialLink]:
            node = found.pop(link)
            if link.own:
                found.setdefault(link.own, node)
            if link.elsewhere:
                self.external.setdefault(link.elsewhere, node)
            if link.fault:
                self.fault(link.fault, link.href)
        found.pop(self.url, None)
        return found  # type: ignore[return-value]

    def _new_link(self, href: str, caches: tuple[_Cache, _Cache]) -> str | _SpecialLink:
        url = parse(self._in_page_encoding(href), self._base) or ""
        # Most links need none of the checks of `_classify`. Skipping those saves 1% of extraction on the JDK's pages.
        is_ordinary = not self.site.staging and self.site.contains(url) and _is_tidy(url) and _CLOUDFLARE not in url
        target = url if is_ordinary else self._classify(url, href)
        self._addresses.remember(caches, href, target)
        return target

    def _tidy(self, url: str) -> str:
        """--drop-param applies to this site alone, because another site may need that parameter."""
        tidied = self._addresses.normalise.tidy(url)
        return tidied if "?" not in url or self.site.to_internal(tidied) else normalise.tidy(url)

    def own_page(self, href: str) -> str | None:
        """The URL of the site that a link leads to, if it stays on the site. No fault is noted."""
        url = None if is_template(href) else self._addresses.normalise(self._in_page_encoding(href), self._base)
        return url and self.site.to_internal(url)

    def resource(self, href: str) -> str | None:
        """The URL of something that the page loads, on whichever host and scheme the page names."""
        if href.startswith("data:"):  # it needs no request, and is too long to cache
            return None
        if not self._resource_caches:
            self._resource_caches = self._addresses.caches(self._base, self._encoding, of_resources=True)
        in_folder, on_origin = self._resource_caches
        if (target := on_origin.get(href) or in_folder.get(href)) is None:
            target = self._classify_resource(href)
            self._addresses.remember(self._resource_caches, href, target)
        if isinstance(target, str):
            return target
        if target.fault:
            self.fault(target.fault, href)
        return target.elsewhere or None

    def _classify_resource(self, href: str) -> str | _SpecialLink:
        """An href with a placeholder such as {width} is skipped: a lazy loader fills it in before any request."""
        url = parse(self._in_page_encoding(href), self._base) if href.strip()[:1] not in ("", "#") else None
        if not url or not url.startswith(WEB) or "{" in href or is_template(href):
            return _SpecialLink(href)
        url = self._tidy(url)
        if len(url) > limits.URL_LENGTH or url.startswith(_CLOUDFLARE, len(origin_of(url))):
            return _SpecialLink(href)
        public = self.site.public(url)
        if (public != url and _names_a_host(href)) or (not self.site.contains(public) and self.site.is_leak(public)):
            return _SpecialLink(href, fault=FindingCode.STAGING_LEAK, elsewhere=public)
        return public

    def _classify(self, url: str, href: str) -> str | _SpecialLink:
        if is_template(href):
            return _SpecialLink(href)
        if not url.startswith(WEB):
            return _SpecialLink(href, fault=None if url else FindingCode.LINK_MALFORMED)
        url = self._tidy(url)
        if url.startswith(_CLOUDFLARE, len(origin_of(url))):
            return _SpecialLink(href)
        public, own = self.site.public(url), self.site.to_internal(url)
        if own is None:
            leak = FindingCode.STAGING_LEAK if self.site.is_leak(public) else None
            return _SpecialLink(href, fault=leak, elsewhere=public if len(url) <= limits.URL_LENGTH else "")
        if public != url and _names_a_host(href):
            return _SpecialLink(href, own, FindingCode.STAGING_LEAK)
        return own if own == public else _SpecialLink(href, own, FindingCode.LINK_OTHER_SPELLING)

    def most_linked_origin(self) -> str:
        return Counter(map(origin_of, self.external)).most_common(1)[0][0] if self.external else ""

    def notes(self) -> list[Note]:
        return [Note(code, some(hrefs)) for code, hrefs in self._faults.items()]


def _names_a_host(href: str) -> bool:
    """An href that leads to the staging site is a leak only if it spells out the host. A relative one is no fault."""
    return href.lstrip().lower().startswith((*WEB, "//"))


def some(examples: list[str], count: int = 0) -> str:
    """A few examples for a message: "a, b, c and 2 more". `count` is their number, if not all are given."""
    shown = [example.strip()[:_EXAMPLE_LENGTH] for example in examples[:_EXAMPLES]]
    more = (count or len(examples)) - len(shown)
    return ", ".join(shown) + (f" and {more:,} more" if more else "")


def anchor_texts(nodes: list[LexborNode], page: Elements | None = None) -> str:
    """The text of each link, separated by NUL."""
    return "\0".join([node.text_lexbor().strip()[:ANCHOR_LENGTH] or _label(node, page) for node in nodes])


def _label(node: LexborNode, page: Elements | None) -> str:
    """What stands for the text of a link that has none: an alt, an aria-label, or the text of a later link to it.

    A teaser often links its picture first, and then its heading.
    """
    described = node.css_first("[alt]") or node
    label = described.attrs.sget("alt") or node.attrs.sget("aria-label")
    if not label and page:
        label = next(filter(None, (later.text_lexbor().strip() for later in page.later_links(node))), "")
    return label[:ANCHOR_LENGTH]
