"""The parts of the content rule, in order. A page gets the first reason that applies.

1. Soft 404s, empty pages, and pages for logging in and paying are told one at a time.
2. Copies give way to one of their URLs.
3. Thin pages like those that used up a trap's budget go, unless a page with content links to them.
4. Views of the pages that are left go.

Being thin is no reason by itself: a quarter of the pages of an API manual can be.
"""

from collections.abc import Iterator

import numpy as np

from crawler.audit.content.copies import find_copies
from crawler.audit.content.pages import Census, take_census
from crawler.audit.content.soft404 import Soft404s
from crawler.audit.content.utility import is_utility
from crawler.audit.content.views import find_views
from crawler.audit.graph import LinkGraph, link_chunks
from crawler.audit.responses import Responses
from crawler.audit.result import INCLUDED, Codes, Flags, Numbers, code_of, ids_of
from crawler.model import Record
from crawler.model.verdicts import Reason
from crawler.store.crawl import Crawl
from crawler.store.state import Store
from crawler.web.blocks import blocks_of
from crawler.web.likeness import signature_of
from crawler.web.words import address_words


class ContentVerdicts(Record, frozen=True):
    """Columns by URL id. They are decided once for each crawl, so they depend on no option of `build`."""

    reasons: Codes
    related: Numbers  # the page that it is a copy or a view of
    mass_copies: Flags  # many other URLs give this page too


def judge_content(
    store: Store, crawl: Crawl, responses: Responses, graph: LinkGraph, starts: Flags, wanted: Flags
) -> ContentVerdicts:
    """`starts` marks the start page. `wanted` marks the URLs that the site's own sitemaps or the seeds name."""
    size = len(starts)
    # Whatever --include and --exclude say now, since another `build` may say otherwise.
    candidates = responses.is_html & np.isin(responses.reason, [INCLUDED, code_of(Reason.EXCLUDED)])
    census = take_census(store, candidates, crawl.traps)
    reasons = np.zeros(size, np.uint8)
    related = np.zeros(size, np.uint32)
    for url_id, reason in _told_alone(census, crawl, wanted, graph.inlinks):
        reasons[url_id] = code_of(reason)
    reasons[starts] = INCLUDED

    is_copy = np.zeros(size, np.bool_)
    mass_copies = np.zeros(size, np.bool_)
    for copy in find_copies(census, reasons == INCLUDED, wanted, graph.depth):
        is_copy[copy.url_id] = copy.original != copy.url_id
        if copy.redundant:
            reasons[copy.url_id] = code_of(Reason.DUPLICATE)
            related[copy.url_id] = copy.original
        if copy.one_of_many:
            mass_copies[copy.url_id] = True

    open_to_traps = census.pages & ~starts & np.isin(reasons, [INCLUDED, code_of(Reason.DUPLICATE)])
    trapped = _trap_pages(census, crawl, responses, open_to_traps, is_copy, starts)
    for view in find_views(census, census.pages & (reasons == INCLUDED) & ~(trapped & ~wanted)):
        if not starts[view.url_id]:
            reasons[view.url_id] = code_of(view.reason)
            related[view.url_id] = view.base
    reasons[trapped] = code_of(Reason.TRAP)
    return ContentVerdicts(reasons, related, mass_copies)


def _told_alone(census: Census, crawl: Crawl, wanted: Flags, inlinks: Numbers) -> Iterator[tuple[int, Reason]]:
    """A later reason for a page replaces an earlier one."""
    asking = census.each(ids_of(census.asks_for_input))
    password_pages = len({page.url.partition("?")[0] for page in asking if page.data.login})
    soft_404s = Soft404s(census.store, crawl)
    for page in census.each(ids_of(census.pages)):
        soft_404s.consider(page)
        if page.data.empty:
            yield page.url_id, Reason.EMPTY
        elif is_utility(census, page, password_pages):
            yield page.url_id, Reason.UTILITY
    yield from ((url_id, Reason.SOFT_404) for url_id in soft_404s.found(wanted, inlinks))


def _trap_pages(
    census: Census, crawl: Crawl, responses: Responses, pages: Flags, is_copy: Flags, starts: Flags
) -> Flags:
    trapped = np.zeros(len(pages), np.bool_)
    if not (signatures := set(crawl.traps.signatures)):
        return trapped
    for page in census.each(ids_of(pages)):
        title = blocks_of(page.data.prints)[0]
        words = address_words(page.url)
        kinds = {False, bool(census.derived[page.url_id])}
        if any(signature_of(title, words, "?" in page.url, is_derived) in signatures for is_derived in kinds):
            trapped[page.url_id] = is_copy[page.url_id] or census.is_thin(page)

    # The way into a trap is a page that the owner links to, so it stays.
    vouched = np.zeros(len(pages), np.bool_)
    for chunk in link_chunks(census.store, ids_of((census.pages | starts) & ~trapped & ~is_copy)):
        redirected = responses.redirect_target[chunk.targets]
        targets = np.where(redirected, redirected, chunk.targets)
        leads_in = trapped[targets]
        sources = np.unique(chunk.sources[leads_in])
        rich = [page.url_id for page in census.each(sources) if starts[page.url_id] or not census.is_thin(page)]
        vouched[targets[leads_in & np.isin(chunk.sources, rich)]] = True
    return trapped & ~vouched
