"""pages.jsonl, pages.csv and redirects.csv, from one pass over the URLs in order."""

from array import array
from collections import Counter
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path

from msgspec import json

from crawler import limits
from crawler.audit.redirects import RedirectChain, RedirectChains
from crawler.audit.verdicts import UNFETCHED, Verdicts
from crawler.model.results import Page
from crawler.model.verdicts import Reach, Reason
from crawler.report.tables import Row, flag, page_row, table
from crawler.store.pages import decode_page
from crawler.store.state import Store
from crawler.web.scope import Site

_REDIRECT_HEADER = ("url", "status", "hops", "final_url", "final_status", "indexable", "reason", "temporary", "chain")


class PageFiles:
    """What the pass leaves behind is small: counts, and a sample for the HTML report."""

    def __init__(self, store: Store, verdicts: Verdicts, site: Site, folder: Path) -> None:
        self._store, self._verdicts, self._site = store, verdicts, site
        self.shown = array("I")
        self.statuses = Counter[str]()
        self.sample: dict[int, Page] = {}
        self._redirects = array("I")
        pages, encode = self._pages(), json.Encoder().encode_lines
        with (folder / "pages.jsonl").open("wb") as lines, table(folder / "pages.csv", Page.__struct_fields__) as add:
            while batch := list(islice(pages, 2000)):
                lines.write(encode(batch))
                add(map(page_row, batch))
                for (status, error), count in Counter([(page.status, page.error) for page in batch]).items():
                    self.statuses[str(error or status or "not fetched")] += count
        with table(folder / "redirects.csv", _REDIRECT_HEADER) as add:
            trails = RedirectChains(store, verdicts)
            moved = sorted(store.listed.moves(), key=lambda move: move.url)
            old = {move.url for move in moved}
            own = (trail for trail in map(trails.of, self._redirects) if trail.url not in old)
            add(map(_redirect_row, chain(map(trails.of_move, moved), own)))

    def _pages(self) -> Iterator[Page]:
        verdicts, roots = self._verdicts, self._site.roots
        room = [limits.REPORT_PAGES] * 2  # for the pages in order, and for the others
        for number, url, data in self._store.pages.all(in_order=True):
            if (reason := verdicts.reason[number]) is Reason.NOT_FOUND or not url.startswith(roots):
                continue
            page = verdicts.page(number, url, decode_page(data) if data and verdicts.fetched[number] else UNFETCHED)
            self.shown.append(number)
            if reason is Reason.REDIRECT:
                self._redirects.append(number)
            if room[kind := reason is not None or page.reach is Reach.ORPHAN]:
                room[kind] -= 1
                self.sample[number] = page
            yield page


def _redirect_row(trail: RedirectChain) -> Row:
    first, last = trail.hops[0], trail.hops[-1]
    reason = "redirect-loop" if trail.loops else trail.reason if trail.end else last.error or "off-site"
    indexable = flag(trail.reason in (None, Reason.OMITTED))
    return (
        trail.url,
        first.status,
        trail.redirects,
        last.url,
        last.status,
        indexable,
        reason,
        flag(trail.temporary),
        trail,
    )
