"""Redirects followed to their end, for the site's own URLs and for those of a site that moved here."""

from typing import NamedTuple

from crawler import limits
from crawler.audit.result import Columns
from crawler.model.failure import Failure
from crawler.model.pages import PageData
from crawler.model.verdicts import REASONS, Reason
from crawler.store.sources import Hop, Move
from crawler.store.state import Store

UNFETCHED = PageData()


class RedirectChain(NamedTuple):
    url: str
    hops: list[Hop]  # the first is the URL itself, or what --map made of it; the last is the end
    end: int  # the id of the last hop's URL if it is on the site, and else 0
    reason: Reason | None  # why the generated sitemaps leave the end out
    loops: bool

    @property
    def redirects(self) -> int:
        return len(self.hops) - 1

    @property
    def temporary(self) -> bool:
        return any(hop.temporary for hop in self.hops[:-1])

    @property
    def broken(self) -> bool:
        last = self.hops[-1]
        return bool(last.error) or (last.status or 0) >= 300 or self.reason is Reason.SOFT_404

    def __str__(self) -> str:
        outcomes = (hop.error or hop.status for hop in self.hops)
        return " -> ".join(
            f"{hop.url} ({outcome})" if outcome else hop.url for hop, outcome in zip(self.hops, outcomes)
        )


def chain_of(store: Store, columns: Columns, url_id: int) -> RedirectChain:
    """Follow a URL of the site to where it ends."""
    hops: list[Hop] = []
    visited = []
    while True:
        url = store.urls.text(url_id)
        # The crawl makes HOPS requests for a chain. A URL after those that it has not fetched is where it gave up.
        too_long = len(hops) > limits.HOPS or (len(hops) == limits.HOPS and not columns.fetched[url_id])
        if too_long or url_id in visited:
            return RedirectChain(hops[0].url, [*hops, Hop(url, None)], 0, Reason.REDIRECT, True)
        page = store.pages.facts(url_id) if columns.fetched[url_id] else UNFETCHED
        hops.append(Hop(url, page.status, page.temporary, page.error or ""))
        visited.append(url_id)
        if not page.redirect_to:
            return RedirectChain(hops[0].url, hops, url_id, REASONS[columns.reason[url_id]], False)
        if not (onward := store.pages.links(url_id).follow):
            return RedirectChain(hops[0].url, [*hops, Hop(page.redirect_to, None)], 0, Reason.EXCLUDED, False)
        url_id = onward[0]


def chain_of_move(store: Store, columns: Columns, move: Move) -> RedirectChain:
    """Follow a URL of an old site to where it ends."""
    if move.arrival:
        rest = chain_of(store, columns, move.arrival)
        return rest._replace(url=move.url, hops=[*move.hops, *rest.hops])
    return RedirectChain(move.url, list(move.hops), 0, Reason.EXCLUDED, move.hops[-1].error == Failure.REDIRECT_LOOP)
