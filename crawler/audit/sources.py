"""What names each URL besides links: the existing sitemaps and the seeds.

A sitemap that we published is no witness. It lists a URL, but only the site's own sitemaps vouch for one.
"""

from dataclasses import dataclass

import numpy as np

from crawler.audit.result import Flags, Numbers, flags_at
from crawler.store.crawl import Crawl
from crawler.store.state import Store


@dataclass(frozen=True, kw_only=True)
class Sources:
    listed: Flags
    vouched: Flags
    seed: Flags
    moved_to: Flags  # a URL of an old site leads to it
    sitemap_lastmod: Numbers  # in the site's own sitemap
    usable_lastmod: Numbers  # in any existing sitemap, unless it only tells when that file was generated


def read_sources(store: Store, crawl: Crawl) -> Sources:
    size = store.urls.size
    listed, vouched = (np.zeros(size, np.bool_) for _ in range(2))
    claimed, usable = (np.zeros(size, np.uint32) for _ in range(2))
    for file in store.listed.files():
        ids = np.array(file.ids, np.uint32)
        dates = np.array(file.dates, np.uint32)
        listed[ids] = True
        if not file.ours:
            vouched[ids] = True
            claimed[ids] = np.where(claimed[ids], claimed[ids], dates)
        dates[np.array(file.doubted, np.uint32)] = 0
        usable[ids] = np.where(usable[ids], usable[ids], dates)
    return Sources(
        listed=listed,
        vouched=vouched,
        seed=flags_at(crawl.seeds, size),
        moved_to=flags_at((move.arrival for move in store.listed.moves() if move.arrival), size),
        sitemap_lastmod=claimed,
        usable_lastmod=usable,
    )
