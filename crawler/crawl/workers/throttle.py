"""How hard one host may be asked. No I/O and no clock: the caller says what time it is.

Connections start at two and double while the time to first byte stays flat. Errors never speed the crawl up.
"""

from statistics import median

_SLOWER, _NOISE = 1.5, 0.008  # latency has risen when it is past base * _SLOWER + _NOISE seconds
_RELIEF = 0.8  # a cut has helped when latency falls to this part of what it was
_RECOVERY = 0.08  # how much a rate that a 429 imposed grows each second
_LONGEST_BACKOFF = 30.0


def backoff(failures: int) -> float:
    return min(2.0 ** (failures - 1), _LONGEST_BACKOFF)


class Throttle:
    def __init__(self, ceiling: int, floor: float) -> None:
        """`floor` is the least time between two requests."""
        self.ceiling, self.floor = ceiling, floor
        self.limit = min(2, ceiling)
        self.not_before = 0.0
        self.streak = 0  # pauses since the last sound answer
        self.successes = 0
        self._imposed = 0.0  # the time between requests that the host's refusals have taught us
        self._doubling = True
        self._base: float | None = None
        self._before_cut: tuple[int, float] | None = None
        self._latencies: list[float] = []
        self._failures = self._stale = 0
        self._paused_at = self._resumed_at = -1e9
        self._successes_at_pause = 0

    @property
    def gap(self) -> float:
        return max(self.floor, self._imposed)

    def sent(self, now: float) -> None:
        if gap := self.gap:  # a timer that fired a moment late does not lower the rate
            self.not_before = max(self.not_before, now - 0.002) + gap

    def answered(self, latency: float) -> None:
        self.streak = 0
        self.successes += 1
        if self._imposed:
            self._imposed *= max(0.9, 1 - _RECOVERY * self._imposed) if self._imposed > 0.001 else 0
        if self._stale:
            self._stale -= 1
        else:
            self._latencies.append(latency)
            self._review()

    def failed(self) -> None:
        self._failures += 1
        self._review()

    def throttled(self, now: float, sent: float, retry_after: float | None) -> None:
        """The host asked us to slow down. Requests that were already under way belong to the same pause."""
        if sent > self._paused_at:
            self.streak += 1
            pause = backoff(self.streak) if retry_after is None else max(retry_after, 0.1 * backoff(self.streak))
            served = self.successes - self._successes_at_pause
            if served and now - self._resumed_at < 60:  # once is a hiccup; twice is a rate limit
                self._imposed = min((now - self._resumed_at + pause) / served / 0.85, _LONGEST_BACKOFF)
            self._paused_at, self._resumed_at, self._successes_at_pause = now, now + pause, self.successes
            self._set(self.limit // 2)
            self._doubling = False
        self.not_before = max(self.not_before, self._resumed_at, now + (retry_after or 0))

    def forgive(self) -> None:
        """It was one broken URL, and not the host."""
        self._imposed, self._doubling, self._resumed_at = 0.0, True, -1e9

    def _set(self, limit: int) -> None:
        limit = max(1, min(limit, self.ceiling))
        self._stale = self.limit if limit != self.limit else 0
        self.limit, self._latencies, self._failures = limit, [], 0

    def _review(self) -> None:
        count = len(self._latencies) + self._failures
        if count < (max(self.limit, 4) if self._doubling else max(2 * self.limit, 16)):
            return None
        if self._failures * 2 > count:
            self._before_cut = None
            return self._set(self.limit // 2)
        middle = median(self._latencies)
        # A queue at the server delays every answer, where a few slow pages leave the quick ones quick.
        quick = sorted(self._latencies)[len(self._latencies) // 4]
        if self._before_cut:
            (limit, latency), self._before_cut = self._before_cut, None
            if middle > latency * _RELIEF:  # only a slow part of the site
                self._base = middle
                return self._set(limit)
        self._base = min(self._base or middle, middle)
        if quick <= self._base * _SLOWER + _NOISE:
            if self._failures * 10 > count:
                return self._set(self.limit)
            return self._set(self.limit * 2 if self._doubling else self.limit + max(1, self.limit // 4))
        self._doubling = False
        if self.limit == 1:
            self._base = middle
        else:
            self._before_cut = self.limit, middle
        return self._set(self.limit // 2)
