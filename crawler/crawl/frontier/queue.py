"""The order in which queued URLs are taken."""

import heapq
from array import array
from collections.abc import Sequence


class Queue:
    """First in, first out. Given when each URL was last checked, new URLs go first and then the longest unchecked."""

    def __init__(self, checked: Sequence[int] = ()) -> None:
        self._checked = checked
        self._new = array("I")
        self._taken = 0  # how many of the new ones
        self._known: list[int] = []  # a heap of the time of the last check, with the URL id in the low 32 bits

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
