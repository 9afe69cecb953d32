"""What a response says about itself in its headers and head: directives, canonical, alternates, refresh, sitemaps.

They are read as Google reads them. A canonical counts only in head or in a Link header, for example, and a page that
names two different canonicals has none. Each signal that is ignored in this way gets a note.
"""

from collections.abc import Mapping

from crawler.model.findings import FindingCode
from crawler.model.pages import ContentKind, Note
from crawler.web.directives import AGENTS, NEWS_AGENT, Directives, header_links, refresh, relations
from crawler.web.links import Resolver, some
from crawler.web.response import kind_of
from crawler.web.urls import WEB, path_of

Attributes = Mapping[str, str | None]
_MOST_SITEMAPS = 10  # each is requested, so a page must not set the number
_MOST_NOTES = 20  # they are stored with the page, and a faulty template can repeat one fault without end
_NOT_ON_A_CANONICAL = ("hreflang", "lang", "media", "type")  # Google ignores a canonical with one of these


def header_source(value: str) -> str:
    return f"X-Robots-Tag: {value[:100]}"


class Signals:
    """Collects the signals of one response, headers first."""

    def __init__(self, resolve: Resolver) -> None:
        self._resolve = resolve
        self.directives = Directives()
        self.meta: dict[str, str] = {}
        self.alternates: dict[tuple[str, str], None] = {}  # hreflang code and URL, as an ordered set
        self.series: list[str] = []  # the targets of rel=next and rel=prev
        self.sitemaps: list[str] = []
        self.refresh: tuple[float, str] | None = None
        self.notes: list[Note] = []
        self._relative_alternates: list[str] = []
        self._canonicals: dict[str, str] = {}  # URL, and where it was named

    def add_header(self, name: str, value: str) -> None:
        if name == "x-robots-tag":
            self.directives.add(value, header_source(value))
        elif name == "refresh":
            self.add_refresh(value)
        elif name == "link":
            for attributes in header_links(value):
                self.add_link(attributes, "the Link header")

    def add_meta(self, attributes: Attributes) -> None:
        name = attributes.get("name") or attributes.get("property") or attributes.get("itemprop")
        if name and (content := attributes.get("content")):
            name = name.strip().lower()
            if name in AGENTS or name == NEWS_AGENT:
                self.directives.add(content, f'<meta name="{name}" content="{content[:100]}">', name)
            elif name not in self.meta:
                self.meta[name] = content.strip()

    def add_refresh(self, value: str) -> None:
        if self.refresh is None and (parsed := refresh(value)):
            target = self._resolve(parsed[1])
            if target and target != self._resolve.url:
                self.refresh = parsed[0], target

    def add_link(self, attributes: Attributes, place: str | None) -> None:
        """`place` says where the link stands, for messages. It is None for an element outside head."""
        rel = relations(attributes.get("rel"))
        href = attributes.get("href") or ""
        if "canonical" in rel:
            self._add_canonical(attributes, href, place)
        elif "alternate" in rel and place:
            self._add_alternate(attributes, href)
        elif ("next" in rel or "prev" in rel) and (url := self._resolve(href)):
            self.series.append(url)
        elif "sitemap" in rel and href.strip() and len(self.sitemaps) < _MOST_SITEMAPS and (url := self._resolve(href)):
            self.sitemaps.append(url)

    def _add_alternate(self, attributes: Attributes, href: str) -> None:
        """With `media`, or the type of a feed, the link names another format and not another language."""
        code = attributes.get("hreflang")
        if not code or "media" in attributes or kind_of(attributes.get("type") or "") is not ContentKind.HTML:
            return
        if not (url := self._resolve(href)):
            self.notes.append(Note(FindingCode.HREFLANG_INVALID, f"the address for {code[:20]} is {some([href])}"))
            return
        self.alternates[code.strip(), url] = None
        if not href.lstrip().lower().startswith(WEB):  # Google wants it in full, as the generated sitemaps have it
            self._relative_alternates.append(repr(href))

    def _add_canonical(self, attributes: Attributes, href: str, place: str | None) -> None:
        url = self._resolve(href) if href.strip() else None
        if place is None:
            self.notes.append(Note(FindingCode.CANONICAL_OUTSIDE_HEAD, f"the canonical {some([href])} is in body"))
        elif url is None or path_of(url).removeprefix("/").startswith(WEB):  # https://a.example/https://a.example/x
            self.notes.append(Note(FindingCode.CANONICAL_INVALID, f"the canonical {href[:200]!r} is not a web address"))
        elif extra := next((name for name in _NOT_ON_A_CANONICAL if name in attributes), None):
            self.notes.append(Note(FindingCode.CANONICAL_INVALID, f"the canonical {some([href])} carries {extra}"))
        else:
            self._canonicals.setdefault(url, place)
            if not self._resolve.site.contains(url) and self._resolve.site.is_leak(url):
                self._resolve.fault(FindingCode.STAGING_LEAK, href)

    @property
    def canonical(self) -> str | None:
        return next(iter(self._canonicals)) if len(self._canonicals) == 1 else None

    def all_notes(self) -> tuple[Note, ...]:
        notes = [*self.notes[:_MOST_NOTES], *self._resolve.notes()]
        if self._relative_alternates:
            notes.append(Note(FindingCode.HREFLANG_INVALID, f"relative addresses: {some(self._relative_alternates)}"))
        if len(self._canonicals) > 1:
            named = [f"{place} names {url}" for url, place in self._canonicals.items()]
            notes.append(Note(FindingCode.CANONICAL_CONFLICT, some(named)))
        if self.directives.said and (conflict := self.directives.conflict()):
            notes.append(Note(FindingCode.DIRECTIVE_CONFLICT, conflict))
        return tuple(notes)

    def hints(self) -> list[str]:
        """The site's URLs that the canonical, hreflang, next and prev name.

        They are fetched even if no link leads there.
        """
        if not (self._canonicals or self.alternates or self.series):
            return []
        urls = [*filter(None, [self.canonical]), *(url for _, url in self.alternates), *self.series]
        own = dict.fromkeys(map(self._resolve.site.to_internal, urls))
        return [url for url in own if url and url != self._resolve.url]
