"""What a visitor can reach on a public site that was crawled with a login.

A share link answers anybody who has it, and only members are given it. So that a URL answers a visitor is not enough
to publish it: a path of links that visitors get must lead to it, from the start URL, the top of the site, or a URL
that a source vouches for.
"""

import numpy as np

from crawler.audit.responses import Responses
from crawler.audit.sources import Sources
from crawler.columns import Flags, Numbers, flags_at, ids_of
from crawler.store.crawl import Crawl
from crawler.store.state import Store

_PAGES_AT_A_TIME = 2_000  # their data and links are in memory together


def reached_by_visitors(store: Store, crawl: Crawl, responses: Responses, sources: Sources) -> Flags:
    has_links = responses.fetched | responses.cached
    entrances = filter(None, [crawl.start, *map(store.urls.find, crawl.rules.site.roots)])
    reached = flags_at(entrances, len(has_links)) | sources.vouched
    waiting: list[int] = ids_of(reached & has_links).tolist()
    while waiting:
        pages = waiting[-_PAGES_AT_A_TIME:]
        del waiting[-_PAGES_AT_A_TIME:]
        targets = np.unique(_public_links(store, pages))
        new = targets[~reached[targets]]
        reached[new] = True
        waiting += new[has_links[new]].tolist()
    return reached


def _public_links(store: Store, pages: list[int]) -> Numbers:
    """The links of a failing page are those that it last gave."""
    read = {url_id: stored.last_good for url_id, _, stored in store.pages.stored(pages) if stored}
    found = [np.empty(0, np.uint32)]
    for url_id, *packed in store.pages.packed_links(pages):
        if page := read.get(url_id):
            found.append(np.delete(np.frombuffer(b"".join(packed), np.uint32), page.members_links))
    return np.concatenate(found)
