"""The order in which queued URLs are taken."""

import heapq
from array import array


class Queue:
    """First in, first out. With `checked`, new URLs go first and then those longest unchecked."""

    def __init__(self, checked: "array[int] | None") -> None:
        self._checked = checked
        self._new, self._head = array("I"), 0
        self._known: list[int] = []

    def __len__(self) -> int:
        return len(self._new) - self._head + len(self._known)

    def push(self, number: int) -> None:
        if self._checked and number < len(self._checked) and self._checked[number]:
            heapq.heappush(self._known, self._checked[number] << 32 | number)
        else:
            self._new.append(number)

    def pop(self, count: int) -> list[int]:
        taken = self._new[self._head : self._head + count].tolist()
        self._head += len(taken)
        while self._known and len(taken) < count:
            taken.append(heapq.heappop(self._known) & 0xFFFFFFFF)
        return taken
