"""Redirects followed to their end, for the site's own URLs and for those of a site that moved here."""

from collections.abc import Iterator
from typing import NamedTuple

from crawler import limits
from crawler.audit.result import REASONS, Columns
from crawler.audit.verdicts import Verdicts
from crawler.findings import FindingCode
from crawler.model.failure import Failure
from crawler.model.pages import PageData
from crawler.model.results import Finding
from crawler.model.verdicts import Reason
from crawler.store.sources import Hop, Move
from crawler.store.state import Store
from crawler.web.urls import path_of, without_index

UNFETCHED = PageData()


class RedirectChain(NamedTuple):
    url: str
    hops: list[Hop]  # the first is the URL itself, or what --map made of it; the last is the end
    end: int  # its number, if it is on the site
    reason: Reason | None  # why the end is not in the set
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
        answers = (hop.error or hop.status for hop in self.hops)
        return " -> ".join(f"{hop.url} ({answer})" if answer else hop.url for hop, answer in zip(self.hops, answers))


def chain_of(store: Store, columns: Columns, url_id: int) -> RedirectChain:
    """Follow a URL of the site to where it ends."""
    hops: list[Hop] = []
    visited = []
    while True:
        url = store.urls.text(url_id)
        if url_id in visited or len(hops) > limits.HOPS:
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


class RedirectChains:
    def __init__(self, store: Store, verdicts: Verdicts) -> None:
        self._store, self._verdicts = store, verdicts

    def of(self, number: int) -> RedirectChain:
        hops: list[Hop] = []
        passed = []
        while True:
            url = self._store.urls.text(number)
            if number in passed or len(hops) > limits.HOPS:
                return RedirectChain(hops[0].url, [*hops, Hop(url, None)], 0, Reason.REDIRECT, True)
            facts = self._store.pages.facts(number) if self._verdicts.fetched[number] else UNFETCHED
            hops.append(Hop(url, facts.status, facts.temporary, facts.error or ""))
            passed.append(number)
            if not facts.redirect_to:
                return RedirectChain(hops[0].url, hops, number, self._verdicts.reason[number], False)
            if not (onward := self._store.pages.links(number).follow):
                return RedirectChain(hops[0].url, [*hops, Hop(facts.redirect_to, None)], 0, Reason.EXCLUDED, False)
            number = onward[0]

    def of_move(self, move: Move) -> RedirectChain:
        if move.arrival:
            rest = self.of(move.arrival)
            return rest._replace(url=move.url, hops=[*move.hops, *rest.hops])
        return RedirectChain(
            move.url, list(move.hops), 0, Reason.EXCLUDED, move.hops[-1].error == Failure.REDIRECT_LOOP
        )

    def moves(self) -> Iterator[RedirectChain]:
        return map(self.of_move, self._store.listed.moves())


def check_move(trail: RedirectChain, homes: set[str]) -> Iterator[Finding]:
    if trail.loops or trail.broken:
        yield Finding.of(FindingCode.MOVED_BROKEN, trail.url, str(trail))
        return
    if trail.temporary:
        yield Finding.of(FindingCode.MOVED_TEMPORARY, trail.url, str(trail))
    was_home = without_index(path_of(trail.url)) == "/"
    if trail.redirects and not was_home and trail.hops[-1].url.partition("?")[0] in homes:
        yield Finding.of(FindingCode.MOVED_TO_HOME, trail.url, str(trail))
    elif trail.reason not in (None, Reason.OMITTED, Reason.LIMIT):
        why = trail.reason if trail.end else "not on the new site"
        yield Finding.of(FindingCode.MOVED_NOT_INDEXABLE, trail.url, f"{trail}: {why}")
