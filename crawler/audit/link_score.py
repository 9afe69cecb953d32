"""The link score: PageRank over the followed links, on a logarithmic scale from 0 to 100.

The page with the least PageRank gets 0, and that with the most 100. If those differ by a factor of 100, a page with ten
times the least gets 50. A link to a redirect or to a canonicalised page counts for the page at its end.

The links are kept in a temporary file between the rounds, since at four bytes each the 50 million of a site of a
million pages would take 200 MB.
"""

import tempfile
from typing import IO

import numpy as np
from numpy.typing import NDArray

from crawler import limits
from crawler.audit.responses import Responses
from crawler.columns import Codes, Numbers, ids_of
from crawler.model.verdicts import Reason, code_of
from crawler.store.state import Store
from crawler.store.urls import ID_BYTES

_DAMPING = 0.85  # PageRank's usual value
_SETTLED = 0.001  # the rounds end when less than this share of all PageRank still moves
_MOST_ROUNDS = 50  # what moves shrinks by _DAMPING in each round at least, so by then it is below _SETTLED
_PAGES_AT_A_TIME = 10_000  # only the links of this many pages are in memory


def link_scores(store: Store, responses: Responses) -> Codes:
    final_target = _final_targets(responses)
    is_node = (responses.reason != code_of(Reason.NOT_FOUND)) & (final_target == np.arange(len(final_target)))
    sources = ids_of((responses.fetched | responses.cached) & ~responses.redirects)
    outlinks = np.zeros(len(final_target), np.uint32)
    batches = []
    with tempfile.TemporaryFile(dir=store.folder) as file:
        for start in range(0, len(sources), _PAGES_AT_A_TIME):
            rows = store.pages.packed_links(sources[start : start + _PAGES_AT_A_TIME].tolist())
            batches.append(np.array([url_id for url_id, *_ in rows], np.uint32))
            outlinks[batches[-1]] = [len(follow) // ID_BYTES for _, follow, *_ in rows]
            file.write(final_target[np.frombuffer(b"".join([follow for _, follow, *_ in rows]), np.uint32)].data)
        rank = _page_rank(file, batches, outlinks, is_node / max(is_node.sum(), 1))
    scores = np.zeros(len(final_target), np.uint8)
    if is_node.any():
        logs = np.log(rank[is_node] / rank[is_node].min())
        scores[is_node] = np.rint(100 * logs / logs.max()) if logs.max() > _SETTLED else 100
    return scores


def _final_targets(responses: Responses) -> Numbers:
    """For each URL, the one at the end of its redirects and canonicals."""
    ids = np.arange(len(responses.reason), dtype=np.uint32)
    is_canonicalised = responses.reason == code_of(Reason.CANONICALISED)
    step = np.where(is_canonicalised, responses.canonical, responses.redirect_target)
    step = np.where(step, step, ids)
    for _ in range(limits.HOPS.bit_length()):  # each round doubles the hops that are covered
        step = step[step]
    return step


def _page_rank(
    file: IO[bytes], batches: list[Numbers], outlinks: Numbers, even: NDArray[np.float64]
) -> NDArray[np.float64]:
    """`file` has the link targets of each batch of pages, and `outlinks` the number of each page's links.

    `even` spreads a PageRank of 1 evenly over the pages. What no link carries in a round is spread in the same way.
    """
    rank = even
    for _ in range(_MOST_ROUNDS):
        carried = np.zeros(len(rank))
        file.seek(0)
        for pages in batches:
            counts = outlinks[pages]
            targets = np.frombuffer(file.read(int(counts.sum()) * ID_BYTES), np.uint32)
            np.add.at(carried, targets, np.repeat(_DAMPING * rank[pages] / np.maximum(counts, 1), counts))
        following = carried + (1 - carried.sum()) * even
        moved = np.abs(following - rank).sum()
        rank = following
        if moved < _SETTLED:
            break
    return rank
