"""The first step of the audit: what each URL's own response says, before it is compared with any other."""

from collections.abc import Iterable, Iterator

import numpy as np

from crawler.columns import Codes, Flags, Hashes, Numbers
from crawler.keys import zeros
from crawler.model import Record
from crawler.model.failure import Failure
from crawler.model.pages import ContentKind, PageData
from crawler.model.states import WITH_LINKS, UrlState
from crawler.model.verdicts import INCLUDED, REASONS, Reason, code_of
from crawler.store.crawl import Crawl
from crawler.store.pages import decode_page
from crawler.store.reuse import release_key
from crawler.store.state import Store
from crawler.web.response import REDIRECTS
from crawler.web.scope import Rules, Scope

_CODES = {reason: code for code, reason in enumerate(REASONS)}
_UNFETCHED = {
    UrlState.NOFOLLOW: Reason.NOFOLLOW,
    UrlState.TRAP: Reason.TRAP,
    UrlState.REFUSED: Reason.EXCLUDED,
    UrlState.ACTION: Reason.ACTION,
}
_BATCH = 2_000  # pages that are decoded at once, which bounds the memory they take


class Responses(Record, frozen=True, kw_only=True):
    """Columns by URL id. For a URL that a limit cut, they tell of its response in an earlier crawl."""

    fetched: Flags
    cached: Flags
    reason: Codes
    in_scope: Flags  # neither the options nor robots.txt keep it out of the sitemaps
    failing: Flags
    links_unknown: Flags  # it is unavailable, and no links of an earlier response are stored
    noindex: Flags
    expires: Numbers  # its unavailable_after, from which time it is noindex
    is_html: Flags  # and no app shell
    redirects: Flags
    redirect_target: Numbers
    canonical: Numbers
    content: Hashes
    version: Hashes
    page_lastmod: Numbers
    page_published: Numbers
    header_lastmod: Numbers


def read_responses(store: Store, crawl: Crawl, rules: Rules, now: int) -> Responses:
    key = release_key(crawl, store.urls.size, rules)
    responses = store.reusable.columns("responses", key, Responses, lambda: _read(store, Scope(rules)))
    # A page can expire between two builds, so this is no part of the stored result.
    expired = (responses.expires > 0) & (responses.expires <= now)
    responses.noindex[expired] = True
    has_no_earlier_reason = np.isin(responses.reason, [INCLUDED, code_of(Reason.CANONICALISED)])
    responses.reason[expired & has_no_earlier_reason] = code_of(Reason.NOINDEX)
    return responses


def _read(store: Store, scope: Scope) -> Responses:
    size = store.urls.size
    states = (store.states.get() or b"")[:size].ljust(size, b"\0")
    reasons = bytearray([_CODES[Reason.NOT_FOUND]]) * size
    in_scope, failing, links_unknown, noindex, is_html, redirects, challenged = (bytearray(size) for _ in range(7))
    redirect_target, canonical, expires, page_lastmod, page_published, header_lastmod = (
        zeros("I", size) for _ in range(6)
    )
    content, version = (zeros("Q", size) for _ in range(2))
    for url_id, url, data in store.pages.all():
        if (state := states[url_id]) == UrlState.UNSEEN:
            continue
        block = scope.index_block(url)
        in_scope[url_id] = block is None
        if data is None or state not in WITH_LINKS:
            block = block and scope.crawl_block(url)
            if block and block.reason is Reason.ACTION and state == UrlState.NOFOLLOW:
                block = None  # the site itself has asked for the link not to be followed
            reasons[url_id] = _CODES[block.reason if block else _UNFETCHED.get(UrlState(state), Reason.LIMIT)]
            continue
        page = decode_page(data)
        noindex[url_id] = bool(page.noindex)
        expires[url_id] = page.expires
        reason = _reason_for(page, url, block.reason if block else None)
        reasons[url_id] = _CODES[reason]
        if page.redirect_to:
            redirects[url_id] = True
            redirect_target[url_id] = next(iter(store.pages.links(url_id).follow), 0)
        elif reason is Reason.REDIRECT:  # it names no target
            redirects[url_id] = True
        elif reason and page.failing and not page.private:
            failing[url_id] = True
            links_unknown[url_id] = page.unavailable and not store.pages.has_links(url_id)
        challenged[url_id] = page.error is Failure.CHALLENGE
        if (
            page.canonical
            and page.canonical != url
            and (own := scope.site.to_internal(page.canonical)) not in (None, url)
        ):
            canonical[url_id] = store.urls.find(own or url)
        is_html[url_id] = page.kind is ContentKind.HTML and not page.shell
        content[url_id] = page.prints.content
        version[url_id] = page.version
        page_lastmod[url_id] = page.page_lastmod
        page_published[url_id] = page.page_published
        header_lastmod[url_id] = page.header_lastmod

    state_codes = np.frombuffer(states, np.uint8)
    responses = Responses(
        fetched=state_codes == UrlState.FETCHED,
        cached=state_codes == UrlState.CACHED,
        reason=np.frombuffer(reasons, np.uint8),
        in_scope=np.frombuffer(in_scope, np.bool_),
        failing=np.frombuffer(failing, np.bool_),
        links_unknown=np.frombuffer(links_unknown, np.bool_),
        noindex=np.frombuffer(noindex, np.bool_),
        expires=np.frombuffer(expires, np.uint32),
        is_html=np.frombuffer(is_html, np.bool_),
        redirects=np.frombuffer(redirects, np.bool_),
        redirect_target=np.frombuffer(redirect_target, np.uint32),
        canonical=np.frombuffer(canonical, np.uint32),
        content=np.frombuffer(content, np.uint64),
        version=np.frombuffer(version, np.uint64),
        page_lastmod=np.frombuffer(page_lastmod, np.uint32),
        page_published=np.frombuffer(page_published, np.uint32),
        header_lastmod=np.frombuffer(header_lastmod, np.uint32),
    )
    # A protection may redirect to its challenge, and that says no more of the page than a challenge in its place.
    responses.failing[np.frombuffer(challenged, np.bool_)[responses.redirect_target]] = True
    responses.reason[_canonical_leads_back(responses)] = INCLUDED
    return responses


def stored_pages(store: Store, ids: Iterable[int]) -> Iterator[tuple[int, str, PageData]]:
    """The id, URL and page data of URLs that have some, a batch at a time."""
    column = np.fromiter(ids, np.uint32)
    for start in range(0, len(column), _BATCH):
        for url_id, url, stored in store.pages.stored(column[start : start + _BATCH].tolist()):
            if stored:
                yield url_id, url, stored.facts


def _reason_for(page: PageData, url: str, blocked: Reason | None) -> Reason | None:
    if blocked is Reason.EXCLUDED:
        return blocked
    if page.private:
        return Reason.PRIVATE
    if reason := _reason_for_status(page) or blocked:
        return reason
    if page.noindex:
        return Reason.NOINDEX
    return None if page.canonical in (None, url) else Reason.CANONICALISED


def _reason_for_status(page: PageData) -> Reason | None:
    if page.status == 200 and page.error is None:
        if page.redirect_to:
            return Reason.REDIRECT
        return None if page.kind else Reason.NOT_A_PAGE
    if page.unavailable:
        return Reason.UNAVAILABLE
    if page.status in REDIRECTS:
        return Reason.REDIRECT
    return Reason.GONE if (page.status or 0) >= 400 else Reason.NOT_A_PAGE


def _canonical_leads_back(responses: Responses) -> Flags:
    """A canonical that redirects straight back leaves the page as the only URL that search engines can index."""
    ids = np.arange(len(responses.reason))
    leads_back = responses.redirect_target[responses.canonical] == ids
    is_kept: Flags = leads_back & (responses.reason == code_of(Reason.CANONICALISED))
    return is_kept
