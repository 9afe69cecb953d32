"""The pace of one host: how many requests at a time, and how far apart. No clock: the caller says what time it is.

**Quick responses earn more connections, and when hardly any are quick the connections are halved.**

As in TCP Vegas, the measure is the host's latency (time to first byte) when it is unloaded, which we take to be the
lowest median so far. A response is *quick* if it takes at most 1.5 times that. A host starts with two connections.
After each round of responses, with `quick` as the share of them that were:

1. If `quick` is a quarter or less, halve the connections. A queue at the host delays nearly every response, whereas
   some slow pages leave the others quick.
2. If that does not lower the median, undo it. Our load was not the cause: this part of the site is slower, and its
   latency now counts as unloaded.
3. Otherwise grow to `answered * (1 + quick ** 2)`, rounded up.
   - `answered` is how many connections the responses account for. A request that still waits counts for nothing, so a
     host earns no more by answering new requests at once while old ones starve.
   - All quick doubles them. Half quick may mean slow pages or a queue that some requests jump, so it adds a quarter.
   - Once they have been halved, the host's limit is near, and a round adds at most a quarter.

For a host with four workers, whose pages take 100 ms:

| Connections | Latency | Quick | Next                                                       |
|------------:|--------:|------:|------------------------------------------------------------|
|           2 |  100 ms |   all | 4                                                          |
|           4 |  100 ms |   all | 8                                                          |
|           8 |  200 ms |  none | 4, by step 1                                               |
|           4 |  100 ms |   all | 5, since the halving helped. Then 6, 7, and at 175 ms, 3   |

If its pages came to take 300 ms, four connections would be halved to two, be no faster, and be restored by step 2.

Errors never speed the crawl up: connections do not grow in a round in which over a tenth of the requests fail, and are
halved if most do. A 429 or 503 halves them too, and pauses the host. Two pauses within a minute show a rate limit.
Requests are then spaced to stay just below the rate that got through between the two, and each success raises that
rate a little, so that one bad minute does not slow the rest of the crawl.
"""

import logging
import math
from statistics import fmean, median_high
from typing import NamedTuple

# Times the unloaded latency. Nearer to 1, chance halves the connections. At 2, a host would pass for unloaded with as
# many requests waiting as being served.
_QUICK = 1.5
_JITTER = 0.008  # seconds more that still count as quick, since a busy machine of ours can add as much
_RELIEVED = 0.8  # of the median before a halving. It would fall to 0.5 if the queue was ours, and else stay at 1
# Responses in a round, which also has at least one for each connection. Fewer give a median that wanders, and more
# leave a queue in place for longer. The first rounds are short, or a small site would be over before the pace was up.
_ROUND = 24
_FIRST_ROUNDS = (4, 4, 8)

_RATE_WINDOW = 60.0  # seconds. Pauses further apart than this are separate mishaps, and show no rate limit
_RATE_MARGIN = 0.85  # the part of a measured rate limit that we use, since a pause costs more than the rest would gain
_RATE_RECOVERY = 0.08  # a second, so a rate that is no longer limited doubles in about nine seconds
_SHORTEST_DELAY = 0.001  # seconds, which is as fine as the event loop's timers go
_TIMER_SLACK = 0.002  # seconds by which a timer may be late without lowering the rate
_LONGEST_BACKOFF = 30.0  # seconds, so that a host that has recovered is soon noticed
_log = logging.getLogger(__name__)


def backoff(failures: int) -> float:
    """1, 2, 4 ... seconds."""
    return min(2.0 ** (failures - 1), _LONGEST_BACKOFF)


class _Response(NamedTuple):
    latency: float
    held: float  # seconds for which it held its connection
    arrived: float


class _Load(NamedTuple):
    connections: int
    median: float  # latency
    may_double: bool


class _Round:
    """What a host has answered at one number of connections."""

    def __init__(self, stale: int = 0) -> None:
        self.stale = stale  # responses to leave out, since their requests were sent at the pace before
        self.responses: list[_Response] = []
        self.failures = 0
        self.was_idle = False  # at some moment we had no request for a free connection

    def answered(self, connections: int, median: float) -> int:
        """By Little's law: the time for which the responses held connections, divided by the time that they span.

        That says nothing about the host if we left connections idle, as we do when it is faster than our own work.
        """
        first, *others = self.responses
        span = self.responses[-1].arrived - first.arrived
        if self.was_idle or median < _JITTER or not span:
            return connections
        return min(round(sum(each.held for each in others) / span), connections)


class _ConnectionLimit:
    """The three steps above."""

    def __init__(self, origin: str, most: int) -> None:
        self.count = min(2, most)
        self.round = _Round()
        self.may_double = True  # until the host shows that it has a limit
        self._origin = origin
        self._most = most
        self._rounds = 0  # that have ended
        self._unloaded = math.inf
        self._before_halving: _Load | None = None  # until step 2 has judged it

    def change(self, count: int, why: str) -> None:
        """Also begins a new round."""
        count = max(1, min(count, self._most))
        if count != self.count:
            _log.info("%s: connections %d -> %d, as %s", self._origin, self.count, count, why)
        self.round = _Round(stale=self.count if count != self.count else 0)
        self.count = count

    def review(self) -> None:
        """End the round if it is long enough."""
        requests = len(self.round.responses) + self.round.failures
        if requests >= max(self.count, _FIRST_ROUNDS[self._rounds] if self._rounds < len(_FIRST_ROUNDS) else _ROUND):
            self._rounds += 1
            self.change(*self._next(failed=self.round.failures / requests))

    def _next(self, failed: float) -> tuple[int, str]:
        """The connections for the next round, and why."""
        before, self._before_halving = self._before_halving, None
        if failed > 1 / 2:
            return self.count // 2, "most requests fail"
        latencies = [each.latency for each in self.round.responses]
        median = median_high(latencies)
        self._unloaded = min(self._unloaded, median)
        quick = fmean(latency <= self._unloaded * _QUICK + _JITTER for latency in latencies)

        if before and median > before.median * _RELIEVED:
            self._unloaded = median
            self.may_double = before.may_double
            return before.connections, "fewer were no faster"
        if quick <= 1 / 4:
            self._before_halving = _Load(self.count, median, self.may_double)
            self.may_double = False
            return self.count // 2, f"latency rose to {median * 1000:.0f} ms"
        if failed > 1 / 10:
            return self.count, "some requests fail"
        earned = math.ceil(self.round.answered(self.count, median) * (1 + quick**2))
        if not self.may_double:
            earned = min(earned, self.count + max(1, self.count // 4))
        return max(self.count, earned), "latency is flat"


class Throttle:
    """Learns what a host can take from its responses. It never exceeds `--concurrency`, `--rate` or Crawl-delay."""

    def __init__(self, origin: str, max_connections: int, rate: float | None = None) -> None:
        self.not_before = 0.0  # the earliest time for the next request
        self.pauses = 0  # since the last good response
        self.successes = 0
        self._origin = origin
        self._limit = _ConnectionLimit(origin, max_connections)
        self._rate_delay = 1 / rate if rate else 0.0
        self._crawl_delay = 0.0
        self._learned_delay = 0.0  # from the host's rate limit
        self._paused_at = -math.inf
        self._resumed_at = -math.inf
        self._successes_at_pause = 0

    # How many at a time

    @property
    def connections(self) -> int:
        return self._limit.count

    @property
    def proven_connections(self) -> int:
        """How many the host has taken without trouble. 0 if it has throttled us."""
        return self.connections if self._paused_at == -math.inf else 0

    def start_from(self, proven_connections: int) -> None:
        """Begin at half of what an earlier crawl reached. The next doubling tests whether that still holds."""
        if self._limit.may_double and proven_connections // 2 > self.connections:
            self._limit.change(proven_connections // 2, "the last crawl took twice as many")

    def lacks_work(self) -> None:
        """A connection is free, and there is no request that may use it now."""
        self._limit.round.was_idle = True

    def succeeded(self, latency: float, seconds: float, now: float) -> None:
        """`seconds` is how long the job held its connection. A file such as robots.txt has the latency 0, for none."""
        self.pauses = 0
        self.successes += 1
        if self._learned_delay:
            self._raise_rate()
        if self._limit.round.stale:
            self._limit.round.stale -= 1
        elif latency:
            self._limit.round.responses.append(_Response(latency, seconds, now))
            self._limit.review()

    def failed(self) -> None:
        self._limit.round.failures += 1
        self._limit.review()

    # How far apart

    @property
    def delay(self) -> float:
        """The least time between two requests."""
        return max(self._rate_delay, self._crawl_delay, self._learned_delay)

    def set_crawl_delay(self, seconds: float) -> None:
        if seconds != self._crawl_delay:
            _log.info("%s: Crawl-delay is %g s", self._origin, seconds)
        self._crawl_delay = seconds

    def sent(self, now: float) -> None:
        if delay := self.delay:
            self.not_before = max(self.not_before, now - _TIMER_SLACK) + delay

    def wait_from(self, now: float) -> None:
        """A job that makes requests of its own has ended, so the delay counts from now."""
        self.not_before = max(self.not_before, now + self.delay)

    def throttled(self, now: float, sent: float, retry_after: float | None) -> None:
        """The host told us to slow down. Requests that were already under way belong to the same pause."""
        if sent > self._paused_at:
            self.pauses += 1
            # A host that keeps saying "Retry-After: 0" still gets pauses that grow.
            pause = backoff(self.pauses) if retry_after is None else max(retry_after, backoff(self.pauses) / 10)
            _log.info("%s: pausing for %.3g s", self._origin, pause)
            self._learn_rate(now, pause)
            self._paused_at = now
            self._resumed_at = now + pause
            self._successes_at_pause = self.successes
            self._limit.may_double = False
            self._limit.change(self.connections // 2, "the host refused requests")
        self.not_before = max(self.not_before, self._resumed_at, now + (retry_after or 0))

    def forget_rate_limit(self) -> None:
        """What looked like throttling was one broken URL."""
        self._limit.may_double = True
        self._learned_delay = 0.0
        self._resumed_at = -math.inf

    def _learn_rate(self, now: float, pause: float) -> None:
        """From the end of one pause to the end of the next, the host has allowed as many requests as it will."""
        served = self.successes - self._successes_at_pause
        if served and now - self._resumed_at < _RATE_WINDOW:
            allowed_gap = (now + pause - self._resumed_at) / served
            self._learned_delay = min(allowed_gap / _RATE_MARGIN, _LONGEST_BACKOFF)
            _log.info("%s: it limits the rate; %.3g s between requests", self._origin, self._learned_delay)

    def _raise_rate(self) -> None:
        """One success stands for one delay's worth of time. However long that is, it takes off at most a tenth."""
        if self._learned_delay > _SHORTEST_DELAY:
            self._learned_delay *= 1 - min(_RATE_RECOVERY * self._learned_delay, 1 / 10)
        else:
            self._learned_delay = 0.0
            _log.info("%s: no more sign of a rate limit", self._origin)
