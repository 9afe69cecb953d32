"""Gives the stored crawl to `crawler.sitemodel`, and keeps its judgement for every `build` from that crawl."""

from collections.abc import Iterable, Iterator
from itertools import chain, repeat

import numpy as np

from crawler.audit.graph import LinkGraph, link_chunks
from crawler.audit.responses import Responses, stored_pages
from crawler.columns import Codes, Flags, Numbers
from crawler.model import Record
from crawler.model.pages import Position
from crawler.model.states import UrlState
from crawler.model.verdicts import INCLUDED, Reason, code_of
from crawler.sitemodel.judge import judge_site
from crawler.sitemodel.page_types import TypeNames
from crawler.sitemodel.site import Facts, Page
from crawler.store.crawl import Crawl
from crawler.store.reuse import crawl_key
from crawler.store.site_model import SiteModel
from crawler.store.state import Store

_POSITIONS = tuple(Position)


class ContentVerdicts(Record, frozen=True):
    """Columns by URL id. They are decided once for each crawl, so they depend on no option of `build`."""

    reasons: Codes
    related: Numbers  # the page that it is a copy or a view of
    mass_copies: Flags  # many other URLs give this page too


class _StoredSite:
    """A `CrawledSite`."""

    def __init__(self, store: Store, facts: Facts, redirect_target: Numbers) -> None:
        self.facts = facts
        self.url = store.urls.text
        self.find = store.urls.find
        self._store = store
        self._arrivals = np.where(redirect_target, redirect_target, np.arange(len(redirect_target), dtype=np.uint32))

    def urls(self, ids: Numbers) -> Iterable[tuple[int, str]]:
        return self._store.urls.each(ids.data)

    def pages(self, ids: Iterable[int]) -> Iterator[Page]:
        return map(Page._make, stored_pages(self._store, ids))

    def page(self, url_id: int) -> Page:
        return Page(url_id, self.url(url_id), self._store.pages.facts(url_id))

    def links(self, url_id: int, *, with_nofollow: bool = True) -> dict[int, Position]:
        links = self._store.pages.links(url_id)
        positions = chain(map(_POSITIONS.__getitem__, self._store.pages.positions(url_id)), repeat(Position.CONTENT))
        return dict(zip([*links.follow, *(links.nofollow if with_nofollow else ())], positions))

    def arrival(self, url_id: int) -> int:
        return int(self._arrivals[url_id])

    def all_links(self, pages: Numbers) -> Iterator[tuple[Numbers, Numbers]]:
        return ((chunk.sources, self._arrivals[chunk.targets]) for chunk in link_chunks(self._store, pages))

    def language_versions(self, url_id: int) -> set[str]:
        extensions = self._store.pages.extras(url_id)
        return {url for _, url in extensions.alternates} if extensions else set()


def judge_content(
    store: Store, crawl: Crawl, responses: Responses, graph: LinkGraph, home: int, vouched: Flags
) -> tuple[ContentVerdicts, SiteModel]:
    """The model is empty where an earlier release judged the crawl."""

    def judge() -> ContentVerdicts:
        site = _StoredSite(store, _facts(store, crawl, responses, graph, home, vouched), responses.redirect_target)
        earlier = store.site_model.get() or SiteModel()
        found = judge_site(site, TypeNames(earlier.type_names, earlier.types))
        store.site_model.put(
            SiteModel(
                crawl=crawl_key(crawl),
                type_names=found.types.names,
                types=found.types.column.tobytes(),
                frame_links=[dict(frame.links) for frame in found.frames],
                frame_keys=frozenset(key for frame in found.frames for key in frame.keys),
                families=found.families,
                family=found.family.tobytes(),
                rules=found.rules.tobytes(),
            )
        )
        return ContentVerdicts(found.reasons, found.related, found.mass_copies)

    verdicts = store.reusable.columns("content verdicts", crawl_key(crawl), ContentVerdicts, judge)
    model = store.site_model.get()
    return verdicts, model if model and model.crawl == crawl_key(crawl) else SiteModel()


def _facts(store: Store, crawl: Crawl, responses: Responses, graph: LinkGraph, home: int, vouched: Flags) -> Facts:
    states = np.frombuffer((store.states.get() or b"")[: len(vouched)].ljust(len(vouched), b"\0"), np.uint8)
    has_response = responses.fetched | responses.cached
    is_redirect_target = responses.redirects[graph.parent]
    return Facts(
        start=home,
        fetched=has_response,
        html=responses.is_html & ~responses.redirects,
        noindex=responses.noindex,
        # Whatever --include and --exclude say now, since another `build` may say otherwise.
        indexable=has_response & np.isin(responses.reason, [INCLUDED, code_of(Reason.EXCLUDED)]),
        held=(states == UrlState.TRAP) & ~is_redirect_target,  # a redirect chain that never ends is no family
        vouched=vouched,
        depth=graph.depth,
        parent=np.where(is_redirect_target, graph.parent[graph.parent], graph.parent),
        inlinks=graph.inlinks,
        start_urls=crawl.rules.start,
        probes=crawl.probes,
        not_found_pages=crawl.not_found_pages,
    )
