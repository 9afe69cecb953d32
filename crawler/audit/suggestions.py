"""Where to link from: for an orphan or a weakly linked page, the well-linked pages that are about the same thing.

Pages are related by the words of their titles, headings and addresses. A word counts for more the rarer it is, and one
that most pages have counts for nothing. "Pruning roses | Garden" is offered "Roses | Garden", and not "Ponds | Garden".
"""

import heapq
import math
from collections import defaultdict

import numpy as np

from crawler import limits
from crawler.audit.graph import LinkGraph
from crawler.audit.responses import stored_pages
from crawler.columns import Codes, Flags, ids_of
from crawler.model.pages import PageData
from crawler.store.state import Store
from crawler.web.urls import parent_folder
from crawler.web.words import address_words, words_of

_SUGGESTIONS = 3  # a choice for the editor, and few enough for a table's cell
_WEAK_INLINKS = 1  # a page with no more is one edit away from being an orphan
_PAGES_FOR_A_WORD = 20  # only the best linked pages with each word are scored, which bounds the work


def suggest_links(store: Store, indexable: Flags, graph: LinkGraph, score: Codes) -> dict[int, tuple[int, ...]]:
    """The ids of the pages to link from, best first, by URL id. A page with no related one gets its folder's index."""
    is_linked = graph.depth >= 0
    is_weak = indexable & (graph.depth > 0) & (graph.inlinks <= _WEAK_INLINKS)
    needing_links = np.concatenate([ids_of(indexable & ~is_linked), ids_of(is_weak)])[: limits.SUGGESTED_PAGES]
    candidates = ids_of(indexable & is_linked)
    if not (len(needing_links) and len(candidates)):
        return {}
    candidates = candidates[score[candidates] >= np.median(score[candidates])]
    candidates = candidates[np.argsort(-score[candidates].astype(int), kind="stable")][: limits.SUGGESTED_PAGES]

    pages_with: dict[bytes, list[int]] = defaultdict(list)
    # Ids depend on the order in which responses arrive, so they must not decide between equals.
    for url_id, url, page in sorted(stored_pages(store, candidates), key=lambda row: (-int(score[row[0]]), row[1])):
        for word in _topic(url, page) if page.prints.blocks else ():
            pages_with[word].append(url_id)
    most = max(len(candidates) / 2, _SUGGESTIONS)
    weights = {word: math.log1p(len(candidates) / len(ids)) for word, ids in pages_with.items() if len(ids) <= most}

    suggestions = {}
    for url_id, url, page in stored_pages(store, needing_links):
        related: dict[int, float] = defaultdict(float)
        for word in sorted(_topic(url, page) & weights.keys()):
            for other in pages_with[word][:_PAGES_FOR_A_WORD]:
                related[other] += weights[word]
        if not related and indexable[folder := store.urls.find(parent_folder(url))] and is_linked[folder]:
            related[folder] = 1
        for unfit in (url_id, int(graph.parent[url_id])):  # itself, and the page that links to it already
            related.pop(unfit, None)
        if best := heapq.nlargest(_SUGGESTIONS, related, key=related.__getitem__):
            suggestions[url_id] = tuple(best)
    return suggestions


def _topic(url: str, page: PageData) -> set[bytes]:
    """The words of a page's title, heading and address, without numbers and words of one or two letters."""
    words = [*words_of(f"{page.title or ''} {page.h1 or ''}".encode()), *address_words(url)]
    return {word for word in words if len(word) > 2 and not word.isdigit()}
