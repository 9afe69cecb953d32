"""One pass over the stored answers: what each URL says of itself, before it is compared with any other."""

import re
from array import array
from collections.abc import Iterator

from msgspec.structs import replace

from crawler import limits
from crawler.audit.verdicts import UNFETCHED, Verdicts
from crawler.config import Options
from crawler.keys import KeyTable, key_of, zeros
from crawler.model.pages import ContentKind, PageData
from crawler.model.states import UrlState
from crawler.model.verdicts import Reason
from crawler.store.arrays import unpacked
from crawler.store.crawl import Crawl
from crawler.store.pages import decode_page
from crawler.store.published import PublishManifest
from crawler.store.sources import SitemapImport
from crawler.store.state import Store
from crawler.web.response import REDIRECTS
from crawler.web.scope import Scope, first_match
from crawler.web.urls import address_of

_HELD = {
    UrlState.NOFOLLOW.value: Reason.NOFOLLOW,
    UrlState.TRAP.value: Reason.TRAP,
    UrlState.REFUSED.value: Reason.EXCLUDED,
}
_FETCHED = int(UrlState.FETCHED)


def is_noindex(facts: PageData, now: float) -> bool:
    return bool(facts.noindex) or 0 < facts.expires <= now


def _reason_for_answer(facts: PageData) -> Reason | None:
    if facts.status == 200 and facts.error is None:
        return Reason.REDIRECT if facts.redirect_to else None if facts.kind else Reason.NOT_A_PAGE
    if facts.unavailable:
        return Reason.UNAVAILABLE
    if facts.status in REDIRECTS:
        return Reason.REDIRECT
    return Reason.GONE if (facts.status or 0) >= 400 else Reason.NOT_A_PAGE


class AuditContext:
    def __init__(self, store: Store, crawl: Crawl, manifest: PublishManifest, options: Options, now: int) -> None:
        size = store.urls.size
        self.store, self.crawl, self.options, self.now = store, crawl, options, now
        self.listing = crawl.listing or SitemapImport()
        self.rules = replace(crawl.rules, include=options.include, exclude=options.exclude)
        self.scope = Scope(self.rules)
        self.states = (store.states.get() or b"").ljust(size, b"\0")
        self.verdicts = Verdicts(size)
        self.hop = zeros("I", size)  # where a redirect leads, if that is on the site
        self.redirects = bytearray(size)
        self.canonical: dict[int, int] = {}  # for pages that name another URL of the site
        self.content = zeros("Q", size)
        self.title = zeros("Q", size)
        self.declared, self.stamp, self.claimed = zeros("I", size), zeros("I", size), zeros("I", size)
        self.believed = bytearray(size)  # whether the claimed date can become a lastmod: 2 if it is our own
        self.sitemaps: list[str] = [""]
        self.missed = zeros("I", size)  # since when a URL stays by grace
        self.unknown = array("I")  # pages that gave no answer and left no links to stand in
        self.cut = 0  # URLs that a limit kept from being fetched
        self.alike: dict[int, list[int]] = {}  # clean pages by their content, where there are several
        self._omit = [re.compile(pattern) for pattern in options.omit]
        self._not_found = set[int]()
        self._start_addresses = set(map(address_of, crawl.rules.start))
        self._read_listing()
        self._read_answers(unpacked("I", manifest.placement, size), unpacked("I", manifest.missed, size))

    def answers(self) -> Iterator[tuple[int, str, PageData]]:
        """Every URL that this pass met."""
        states = self.states
        for number, url, data in self.store.pages.all():
            if states[number]:
                yield number, url, decode_page(data) if data and states[number] >= _FETCHED else UNFETCHED

    def facts(self, number: int) -> PageData:
        return self.store.pages.facts(number) if self.states[number] >= _FETCHED else UNFETCHED

    def _read_listing(self) -> None:
        listed_in, claimed, believed = self.verdicts.listed_in, self.claimed, self.believed
        for position, file in enumerate(self.store.listed.files(), 1):
            self.sitemaps.append(file.source)
            doubted = set(file.doubted)
            for index, (number, date) in enumerate(zip(file.ids, file.dates)):
                listed_in[number] = listed_in[number] or position
                if date and not claimed[number]:
                    claimed[number], believed[number] = date, 2 if file.ours else index not in doubted

    def _read_answers(self, published: "array[int]", missed: "array[int]") -> None:
        reasons, fetched, contents = self.verdicts.reason, self.verdicts.fetched, KeyTable(self.verdicts.size)
        for number, url, facts in self.answers():
            refusal = self.scope.index_block(url)
            if facts is UNFETCHED:
                reason: Reason | None = self._reason_for_unfetched(number, url)
            else:
                fetched[number] = 1 + is_noindex(facts, self.now)
                reason = self._reason_for_fetched(number, url, facts, refusal.reason if refusal else None)
            omitted = self._omit and first_match(self._omit, url)
            if reason is None:
                self.content[number], self.declared[number] = facts.prints.content, facts.page_lastmod
                self.stamp[number] = facts.header_lastmod
                if omitted:
                    reason = Reason.OMITTED
                elif facts.kind is ContentKind.HTML and not facts.shell:
                    self.title[number] = key_of(facts.title) if facts.title else 0
                    if first := contents.claim(facts.prints.content, number):
                        self.alike.setdefault(first, [first]).append(number)
            elif published[number] and not (refusal or omitted):
                passing = reason is Reason.LIMIT or (facts is not UNFETCHED and facts.failing)
                if passing and self.now - (since := missed[number] or self.now) <= limits.GRACE:
                    reason, self.missed[number] = None, since
            reasons[number] = reason

    def _reason_for_unfetched(self, number: int, url: str) -> Reason:
        if refusal := self.scope.crawl_block(url):
            return refusal.reason
        if self.states[number] == UrlState.CACHED and self.store.pages.facts(number).redirect_to:
            self._note_redirect(number)
        reason = _HELD.get(self.states[number], Reason.LIMIT)
        self.cut += reason is Reason.LIMIT
        return reason

    def _note_redirect(self, number: int) -> None:
        self.redirects[number] = 1
        self.hop[number] = next(iter(self.store.pages.links(number).follow), 0)

    def _reason_for_fetched(self, number: int, url: str, facts: PageData, refusal: Reason | None) -> Reason | None:
        reason = _reason_for_answer(facts)
        if reason is Reason.REDIRECT:
            self._note_redirect(number)
        elif reason is Reason.UNAVAILABLE and not self.store.pages.has_links(number):
            self.unknown.append(number)
        if (
            facts.canonical not in (None, url)
            and (own := self.scope.site.to_internal(facts.canonical or url)) != url
            and own
        ):
            self.canonical[number] = self.store.urls.find(own)
        if reason or refusal:
            return refusal if refusal is Reason.EXCLUDED else reason or refusal
        if is_noindex(facts, self.now):
            return Reason.NOINDEX
        if facts.canonical not in (None, url):
            return Reason.CANONICALISED
        if facts.prints.wording in self._not_found or url.partition("?")[0] in self.crawl.not_found_pages:
            return None if facts.shell or address_of(url) in self._start_addresses else Reason.SOFT_404
        return None
