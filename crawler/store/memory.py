"""Keeps the stages of a large run from adding up in memory."""

import gc
import sys

from crawler.store.state import Store

_LARGE_SITE = 50_000  # URLs. With 60,000 the peak is the same either way, so a smaller site is spared the time


def release_memory(store: Store) -> None:
    """Free what the last stage has left in cycles, and return it to the system.

    glibc would keep it for later arrays, where neither Python's nor DuckDB's own allocator can use it. A crawl that
    reads 150,000 URLs from sitemaps peaks at 235 MB with this, and at 251 MB without.
    """
    if store.urls.size < _LARGE_SITE:
        return
    store.urls.unload()
    gc.collect()
    if sys.platform == "linux":
        import ctypes

        if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):  # musl has none
            trim(0)
