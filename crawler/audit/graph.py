"""The link graph: depth, inlinks and how each URL is reached.

Links stream from the store a few thousand pages at a time, and only columns over the URLs are held.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from msgspec.structs import asdict
from numpy.typing import NDArray

from crawler.audit.responses import Responses
from crawler.audit.result import Route
from crawler.audit.sources import Sources
from crawler.columns import Codes, Flags, Numbers, ids_of
from crawler.model import Record
from crawler.model.sources import PUBLISHING, Orphans, with_orphans
from crawler.store.crawl import Crawl
from crawler.store.reuse import release_key
from crawler.store.state import Store
from crawler.store.urls import ID_BYTES

_PAGES_AT_A_TIME = 4_000  # at 50 links a page, each of their arrays takes under 1 MB


class LinkChunk(NamedTuple):
    sources: Numbers  # one for each link
    targets: Numbers
    nofollow: Numbers  # the targets of the nofollow links, again
    hints: Numbers  # named by a canonical, hreflang or rel=next, which are no links


class _Links(Record, frozen=True, kw_only=True):
    """What links alone say."""

    depth: NDArray[np.int32]
    parent: Numbers
    inlinks: Numbers
    nofollow_inlinks: Numbers
    noindex_inlinks: Numbers
    has_outlinks: Flags
    hinted: Flags  # a page that links reach names it as its canonical, with hreflang or with rel=next


class LinkGraph(_Links, frozen=True, kw_only=True):
    route: Codes
    named: Flags  # links lead to it from the start URL, or from a source that publishes
    observed: Flags  # only the other sources, such as a log, lead to it


def link_chunks(store: Store, pages: Numbers) -> Iterator[LinkChunk]:
    """The links of these pages, in their order. A redirect has its target as its one link."""
    for start in range(0, len(pages), _PAGES_AT_A_TIME):
        if rows := store.pages.packed_links(pages[start : start + _PAGES_AT_A_TIME].tolist()):
            ids, follow, nofollow, hints = zip(*rows)
            links = list(map(bytes.__add__, follow, nofollow))
            sources = np.repeat(np.array(ids, np.uint32), [len(each) // ID_BYTES for each in links])
            yield LinkChunk(sources, *(np.frombuffer(b"".join(each), np.uint32) for each in (links, nofollow, hints)))


def link_graph(store: Store, crawl: Crawl, responses: Responses, sources: Sources) -> LinkGraph:
    has_links = responses.fetched | responses.cached
    key = release_key(crawl, store.urls.size, np.packbits(responses.noindex).tobytes())
    links = store.reusable.columns("links", key, _Links, lambda: _walk_links(store, responses, has_links, crawl.start))
    named = links.depth >= 0
    routes = named * np.uint8(Route.LINKED)
    publishing = sources.named_by(*PUBLISHING)
    for origins, route in (
        (links.hinted, Route.POINTED_TO),
        (publishing & sources.named_by(*with_orphans(Orphans.NONE)), Route.SEEDED),
        (publishing, Route.NONE),
    ):
        reached = _spread(store, origins, named, has_links)
        routes[reached] = route
        named[reached] = True
    observed = _spread(store, sources.bits > 0, named, has_links)
    return LinkGraph(**asdict(links), route=routes, named=named, observed=observed)


def _walk_links(store: Store, responses: Responses, has_links: Flags, start: int) -> _Links:
    """Breadth first from the start URL. The links of the pages that it does not reach are then counted too."""
    size = len(has_links)
    graph = _Links(
        depth=np.full(size, -1, np.int32),
        parent=np.zeros(size, np.uint32),
        inlinks=np.zeros(size, np.uint32),
        nofollow_inlinks=np.zeros(size, np.uint32),
        noindex_inlinks=np.zeros(size, np.uint32),
        has_outlinks=np.zeros(size, np.bool_),
        hinted=np.zeros(size, np.bool_),
    )
    is_page = has_links & ~responses.redirects
    level = _place(graph, responses, np.array([start], np.uint32), np.zeros(1, np.uint32), 0)
    clicks = 0
    while level:
        clicks += 1
        pages = np.concatenate(level)
        level = []
        for chunk in link_chunks(store, pages[is_page[pages]]):
            _count(graph, chunk, responses)
            graph.hinted[chunk.hints] = True
            level += _place(graph, responses, chunk.targets, chunk.sources, clicks)
    for chunk in link_chunks(store, ids_of(is_page & (graph.depth < 0))):
        _count(graph, chunk, responses)
    return graph


def _place(graph: _Links, responses: Responses, targets: Numbers, parents: Numbers, clicks: int) -> list[Numbers]:
    """Give a depth to the targets that have none. A redirect costs no click, so its target is placed along with it."""
    placed = []
    while len(new := np.flatnonzero(graph.depth[targets] < 0)):
        if len(new) > 1:
            new = new[np.sort(np.unique(targets[new], return_index=True)[1])]
        targets = targets[new]
        graph.depth[targets] = clicks
        graph.parent[targets] = parents[new]
        placed.append(targets)
        parents = targets[responses.redirect_target[targets] > 0]
        targets = responses.redirect_target[parents]
    return placed


def _count(graph: _Links, chunk: LinkChunk, responses: Responses) -> None:
    one = np.uint32(1)
    np.add.at(graph.inlinks, chunk.targets, one)
    np.add.at(graph.nofollow_inlinks, chunk.nofollow, one)
    np.add.at(graph.noindex_inlinks, chunk.targets[responses.noindex[chunk.sources]], one)
    graph.has_outlinks[chunk.sources] = True


def _spread(store: Store, origins: Flags, known: Flags, has_links: Flags) -> Flags:
    """All that these URLs lead to in any way, apart from the known URLs."""
    seen = known | origins
    level = ids_of(origins & ~known)
    while len(level):
        found = [level[:0]]
        for chunk in link_chunks(store, level[has_links[level]]):
            targets = np.concatenate([chunk.targets, chunk.hints])
            found.append(np.unique(targets[~seen[targets]]))
            seen[found[-1]] = True
        level = np.concatenate(found)
    return seen & ~known
