"""Copies: pages with the same title, main text and media.

Equal pages at unrelated addresses are left alone, since we cannot know which the owner wants. One of them is enough
where the addresses are spellings of one, where one lies below the other, or where there are many.
"""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from crawler.audit.content.pages import Census
from crawler.audit.result import Flags
from crawler.store.state import Store
from crawler.web.urls import address_of, path_of

MANY = 10


class Copy(NamedTuple):
    url_id: int
    original: int  # the best URL of the same page; its own id if it is that one
    redundant: bool  # the original is listed in its place
    one_of_many: bool


def find_copies(census: Census, eligible: Flags, wanted: Flags, depth: NDArray[np.int32]) -> Iterator[Copy]:
    """`wanted` marks the URLs that the site's sitemap or the user names. They are preferred as originals."""
    for same in census.copies:
        ids = [url_id for url_id in same if eligible[url_id]]
        urls = dict(zip(ids, census.store.urls.texts(ids)))
        ids = [url_id for url_id in ids if not _is_language_version(census.store, url_id, urls[url_id])]
        clicks = {url_id: depth[url_id] if depth[url_id] >= 0 else len(depth) for url_id in ids}
        if len(ids) >= MANY:
            first = min(ids, key=lambda each: (not wanted[each], clicks[each], len(urls[each]), urls[each]))
            yield from (Copy(url_id, first, url_id != first, True) for url_id in ids)
        elif ids:
            ids.sort(
                key=lambda each: (not wanted[each], *_plainness(urls[each]), clicks[each], len(urls[each]), urls[each])
            )
            yield from _few_copies(ids, urls)


def _plainness(url: str) -> tuple[int, int]:
    """Lower for fewer parameters, and then for a shorter path."""
    return url.count("=") + ("?" in url), len(url.partition("?")[0])


def _few_copies(best_first: list[int], urls: dict[int, str]) -> Iterator[Copy]:
    first = best_first[0]
    folder = address_of(urls[first]) + "/"
    by_address = defaultdict(list)
    for url_id in best_first:
        address = address_of(urls[url_id])
        lies_below = path_of(urls[first]) != "/" and address.startswith(folder)
        by_address[folder if lies_below else address + "/"].append(url_id)
    for listed, *others in by_address.values():
        yield Copy(listed, first, False, False)
        yield from (Copy(url_id, listed, True, False) for url_id in others)


def language_versions(store: Store, url_id: int) -> set[str]:
    extensions = store.pages.extras(url_id)
    return {url for _, url in extensions.alternates} if extensions else set()


def _is_language_version(store: Store, url_id: int, url: str) -> bool:
    """Versions that hreflang joins may be word for word the same, and each must be listed."""
    versions = language_versions(store, url_id)
    return url in versions and len(versions) > 1
