"""Which sources name each URL. `crawler.model.sources` says what each of them is trusted for."""

import numpy as np

from crawler.audit.result import SourceBits, named_by
from crawler.columns import Flags, Numbers
from crawler.model import Record
from crawler.model.sources import VOUCHING, Source
from crawler.store.crawl import Crawl
from crawler.store.state import Store
from crawler.store.urls import unpacked


class Sources(Record, frozen=True, kw_only=True):
    bits: SourceBits
    listed: Flags  # an existing sitemap lists it, even one that we published
    sitemap_lastmod: Numbers  # in the site's own sitemap
    usable_lastmod: Numbers  # in any existing sitemap, unless it only tells when that file was generated

    def named_by(self, *sources: Source) -> Flags:
        return named_by(self.bits, *sources)

    @property
    def vouched(self) -> Flags:
        return self.named_by(*VOUCHING)


def read_sources(store: Store, crawl: Crawl) -> Sources:
    size = store.urls.size
    bits = np.zeros(size, np.uint16)
    in_crawl_record = {Source.SEED: crawl.seeds, Source.FOLDER: unpacked("I", crawl.unlinked_files)}
    urls_of = {**store.listed.by_source(), **in_crawl_record}
    for source in Source:
        bits[np.fromiter(urls_of[source], np.uint32)] |= source.bit
    listed = np.zeros(size, np.bool_)
    claimed, usable = (np.zeros(size, np.uint32) for _ in range(2))
    for file in store.listed.files():
        ids = np.array(file.ids, np.uint32)
        dates = np.array(file.dates, np.uint32)
        listed[ids] = True
        if not file.ours:
            claimed[ids] = np.where(claimed[ids], claimed[ids], dates)
        dates[np.array(file.doubted, np.uint32)] = 0
        usable[ids] = np.where(usable[ids], usable[ids], dates)
    return Sources(bits=bits, listed=listed, sitemap_lastmod=claimed, usable_lastmod=usable)
