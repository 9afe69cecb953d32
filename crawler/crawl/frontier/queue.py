"""The order in which queued URLs are taken: first in, first out.

A crawl with --max-time also gives the time at which each URL was last checked. New URLs then go first, and after them
the longest unchecked, so that crawls that are cut short take turns through the whole site.
"""

import heapq
from array import array
from collections.abc import Sequence


class Queue:
    def __init__(self, checked: Sequence[int] = ()) -> None:
        self._checked = checked
        self._new = array("I")  # a million ids take 4 MB here, and 40 MB in a deque
        self._taken = 0  # how many of `_new` have been taken
        # A heap of the time of the last check, with the URL id in the low 32 bits. A million take 44 MB so, and 132 MB
        # as pairs.
        self._known: list[int] = []

    def __len__(self) -> int:
        return len(self._new) - self._taken + len(self._known)

    def push(self, url_id: int) -> None:
        if url_id < len(self._checked) and self._checked[url_id]:
            heapq.heappush(self._known, self._checked[url_id] << 32 | url_id)
        else:
            self._new.append(url_id)

    def pop(self, count: int) -> list[int]:
        taken = self._new[self._taken : self._taken + count].tolist()
        self._taken += len(taken)
        while self._known and len(taken) < count:
            taken.append(heapq.heappop(self._known) & 0xFFFFFFFF)
        return taken
