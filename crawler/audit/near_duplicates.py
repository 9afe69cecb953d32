"""Finds pages whose main text is about 90% alike, without comparing all pairs (locality-sensitive hashing).

Each page has a sketch of 128 bytes, from `web/sketch.py`, which is cut into 16 bands of eight. For each band, pages are
sorted by it, and only neighbours whose band is equal are compared. Two pages that differ in a town's name agree in
almost every byte, so some band is almost sure to bring them together.
"""

import numpy as np

from crawler.audit.responses import stored_pages
from crawler.columns import Codes, Flags, Hashes, Numbers, ids_of
from crawler.model import Record
from crawler.store.state import Store
from crawler.web.sketch import BINS

# Two texts with a tenth of their words changed in one place share 0.9 / 1.1 of their phrases.
_LEAST_SHARED = 0.8
_PAIRS_AT_A_TIME = 50_000  # their sketches take 13 MB


class NearDuplicates(Record, frozen=True):
    of: Numbers  # the most similar other page, or 0
    similarity: Codes  # in percent of the text


def near_duplicates(store: Store, pages: Flags, content: Hashes) -> NearDuplicates:
    """`pages` flags those to compare. Pages with equal `content` are plain duplicates, and are not paired here."""
    found = NearDuplicates(np.zeros(len(pages), np.uint32), np.zeros(len(pages), np.uint8))
    has_sketch = np.zeros(len(pages), np.bool_)
    packed = bytearray()
    for url_id, _, page in stored_pages(store, ids_of(pages)):
        has_sketch[url_id] = bool(page.sketch)
        packed += page.sketch
    ids = ids_of(has_sketch)
    sketches = np.frombuffer(packed, np.uint8).reshape(-1, BINS)
    for band in sketches.view(np.uint64).T:
        order = np.lexsort((content[ids], band))
        neighbours = np.flatnonzero(band[order[1:]] == band[order[:-1]])
        for start in range(0, len(neighbours), _PAIRS_AT_A_TIME):
            batch = neighbours[start : start + _PAIRS_AT_A_TIME]
            left, right = order[batch], order[batch + 1]
            shared = (sketches[left] == sketches[right]).mean(axis=1)
            is_near = (shared >= _LEAST_SHARED) & (content[ids[left]] != content[ids[right]])
            # From the share of all phrases that both texts have, to the share of each text. 100 is left for duplicates.
            percent = np.minimum(200 * shared / (1 + shared), 99).astype(np.uint8)
            for one, other in ((ids[left], ids[right]), (ids[right], ids[left])):
                better = is_near & (percent > found.similarity[one])
                found.of[one[better]] = other[better]
                found.similarity[one[better]] = percent[better]
    return found
