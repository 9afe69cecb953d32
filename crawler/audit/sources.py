"""What names each URL besides links: existing sitemaps, seeds, Search Console, access logs and a built folder.

A sitemap that we published is no witness. It lists a URL, but only the site's own sitemaps vouch for one.
A log or a folder shows that a URL exists, and not that its owner wants it found.
"""

import numpy as np

from crawler.audit.result import Flags, Numbers, flags_at
from crawler.model import Record
from crawler.store.crawl import Crawl
from crawler.store.state import Store


class Sources(Record, frozen=True, kw_only=True):
    listed: Flags
    vouched: Flags
    seed: Flags
    in_search_console: Flags
    in_log: Flags
    in_folder: Flags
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
        in_search_console=flags_at(store.traffic.console_ids(), size),
        in_log=flags_at(store.traffic.log_ids(), size),
        in_folder=flags_at(np.frombuffer(crawl.unlinked_files, np.uint32), size),
        moved_to=flags_at((move.arrival for move in store.listed.moves() if move.arrival), size),
        sitemap_lastmod=claimed,
        usable_lastmod=usable,
    )
