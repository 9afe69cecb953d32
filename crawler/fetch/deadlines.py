"""The time allowed for each request, on a clock that stands still while we hold up the event loop ourselves.

Parsing one large page would otherwise make the requests that are under way look slow, or time out.
"""

import asyncio
from time import perf_counter

_TIMER_PRECISION = 0.002  # seconds. An event loop's timer may fire this much early, and is not set again for the rest


class Deadlines:
    """All requests have the same time allowed, so one timer, set for the oldest, serves them all.

    A timer for each request would have to be moved whenever the clock stands still.
    """

    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._busy = 0.0
        self._started: dict[asyncio.Timeout, float] = {}  # oldest first
        self._timer: asyncio.TimerHandle | None = None

    def add_busy(self, seconds: float) -> None:
        """Leave out of every request's time these seconds, for which we held up the event loop."""
        self._busy += seconds

    def now(self) -> float:
        return perf_counter() - self._busy

    def watch(self, timeout: asyncio.Timeout) -> float:
        """Fire `timeout` when the time is up, unless it is released first. Gives the time now."""
        started = self._started[timeout] = self.now()
        self._timer = self._timer or asyncio.get_running_loop().call_later(self._seconds, self._expire)
        return started

    def release(self, timeout: asyncio.Timeout) -> None:
        self._started.pop(timeout, None)

    def close(self) -> None:
        if self._timer:
            self._timer.cancel()

    def _expire(self) -> None:
        loop = asyncio.get_running_loop()
        self._timer = None
        for timeout, started in list(self._started.items()):
            if (left := started + self._seconds - self.now()) > _TIMER_PRECISION:
                self._timer = loop.call_later(left, self._expire)
                return
            del self._started[timeout]
            timeout.reschedule(loop.time())
