"""The listable pages of a crawl, and what each has of its own once all of them are counted."""

from array import array
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from crawler.audit.responses import stored_pages
from crawler.audit.result import Flags, Numbers, flags_at, ids_of, is_among
from crawler.keys import KeyTable, key_of, zeros
from crawler.model import Record
from crawler.model.pages import PageData
from crawler.store.crawl import TrapRecord
from crawler.store.state import Store
from crawler.web import likeness
from crawler.web.blocks import COMMON, blocks_of, letters_of
from crawler.web.words import address_words


class Page(NamedTuple):
    url_id: int
    url: str
    data: PageData

    @property
    def title(self) -> str:
        return self.data.title or ""


class Census(Record, frozen=True, kw_only=True):
    """Exact copies count as one page."""

    store: Store
    pages: Flags  # the listable HTML pages
    common: Numbers  # the upper halves of the blocks that are no page's own, sorted
    copies: list[list[int]]  # the pages that are the same throughout
    titles: Numbers  # a hash of each page's title
    asks_for_input: Flags
    derived: Flags
    noise: dict[int, int]

    def page(self, url_id: int) -> Page:
        return Page(*next(stored_pages(self.store, [url_id])))

    def each(self, ids: Iterable[int]) -> Iterable[Page]:
        return (Page(*row) for row in stored_pages(self.store, ids))

    def own_letters(self, page: Page, apart_from: Iterable[int] = ()) -> int:
        return sum(self.own_sizes(page, apart_from))

    def own_sizes(self, page: Page, apart_from: Iterable[int] = ()) -> list[int]:
        """The letters of each block that is the page's own."""
        blocks = np.array(list(set(blocks_of(page.data.prints)).difference(apart_from)), np.uint64)
        halves = (blocks >> np.uint64(32)).astype(np.uint32)
        return list(map(letters_of, blocks[~is_among(halves, self.common)].tolist()))

    def noise_of(self, page: Page) -> int:
        if not self.noise:
            return 0
        return self.noise.get(likeness.look_of(blocks_of(page.data.prints)[0], address_words(page.url)), 0)

    def is_thin(self, page: Page) -> bool:
        return likeness.is_thin(self.own_letters(page), self.noise_of(page), bool(self.derived[page.url_id]))


def take_census(store: Store, candidates: Flags, traps: TrapRecord) -> Census:
    """Blocks are counted by 32 of their bits, which fits a million pages in 70 MB and rarely mistakes one."""
    size = len(candidates)
    pages, asks_for_input = bytearray(size), bytearray(size)
    titles = zeros("I", size)
    halves = array("I")
    originals = KeyTable(int(candidates.sum()))
    copies: dict[int, list[int]] = {}
    for url_id, _, page in stored_pages(store, ids_of(candidates)):
        if not page.prints.blocks:
            continue
        pages[url_id] = True
        titles[url_id] = key_of(page.title or "") >> 32
        asks_for_input[url_id] = page.form or page.login
        if original := originals.claim(page.prints.exact, url_id):
            copies.setdefault(original, [original]).append(url_id)
        else:
            halves.extend([block >> 32 for block in blocks_of(page.prints)])
    ordered = np.frombuffer(halves, np.uint32)
    ordered.sort()
    later = ordered[COMMON - 1 :]
    is_common = later == ordered[: len(later)]
    is_common[:-1] &= later[:-1] != later[1:]  # each block once
    return Census(
        store=store,
        pages=np.frombuffer(pages, np.bool_),
        common=later[is_common],
        copies=list(copies.values()),
        titles=np.frombuffer(titles, np.uint32),
        asks_for_input=np.frombuffer(asks_for_input, np.bool_),
        derived=flags_at(array("I", traps.derived), size),
        noise=traps.noise,
    )
