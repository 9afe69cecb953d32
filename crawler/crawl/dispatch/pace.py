"""The pace of one host: how many requests at a time, and how far apart. No clock: the caller says what time it is.

Connections start at two and double while the time to first byte stays flat. When it rises they are halved, and from
then on grow by a quarter. Errors never speed the crawl up.

A server with an unfair queue answers new requests at once and lets the others starve, so its latency looks flat. That
shows in another way: the responses that do come account for only a few of the connections. A few very slow pages
look the same until they arrive, so this only holds back growth.
"""

import logging
import math
from statistics import median

_SLOWER = 1.5  # latency has risen when it is past `base * _SLOWER + _NOISE`
_NOISE = 0.008
_RELIEF = 0.8  # a cut has helped when latency falls to this part of what it was
_GROWS_FROM = 0.6  # the part of the connections that responses must account for
_RECOVERY = 0.08  # how much a learned rate limit is raised each second
_MARGIN = 0.85  # the part of a learned rate limit that we use
_RATE_WINDOW = 60.0  # two pauses within this many seconds show a rate limit
_TIMER_SLACK = 0.002
_LONGEST_BACKOFF = 30.0
_log = logging.getLogger(__name__)


def backoff(failures: int) -> float:
    """1, 2, 4 ... seconds."""
    return min(2.0 ** (failures - 1), _LONGEST_BACKOFF)


class Throttle:
    """Learns what a host can take from its responses. It never exceeds `--concurrency`, `--rate` or Crawl-delay."""

    def __init__(self, origin: str, max_connections: int, rate: float | None = None) -> None:
        self.connections = min(2, max_connections)
        self.not_before = 0.0  # the earliest time for the next request
        self.pauses = 0  # since the last good response
        self.successes = 0
        self._origin = origin
        self._max_connections = max_connections
        self._rate_delay = 1 / rate if rate else 0.0
        self._crawl_delay = 0.0
        self._learned_delay = 0.0  # from the host's 429s
        self._doubling = True
        self._base_latency: float | None = None  # of the host when it is not loaded
        self._before_cut: tuple[int, float] | None = None  # connections and latency, until the cut has been judged
        self._latencies: list[float] = []  # since the number of connections was last reviewed
        self._failures = 0  # in the same time
        self._sample_began = 0.0
        self._last_response = 0.0
        self._busy_seconds = 0.0  # for which the sample's responses held their connections
        self._lacked_work = True  # at some time in the sample, so that connections were idle anyway
        self._stale = 0  # responses still to come to requests that were sent at the earlier pace
        self._paused_at = -math.inf
        self._resumed_at = -math.inf
        self._successes_at_pause = 0

    @property
    def delay(self) -> float:
        """The least time between two requests."""
        return max(self._rate_delay, self._crawl_delay, self._learned_delay)

    @property
    def proven_connections(self) -> int:
        """How many the host has taken without trouble. 0 if it has throttled us."""
        return self.connections if self._paused_at == -math.inf else 0

    def start_from(self, proven_connections: int) -> None:
        """Begin at half of what an earlier crawl reached. The next doubling tests whether that still holds."""
        if self._doubling and proven_connections // 2 > self.connections:
            self._set(proven_connections // 2, "the last crawl took twice as many")

    def set_crawl_delay(self, seconds: float) -> None:
        if seconds != self._crawl_delay:
            _log.info("%s: Crawl-delay is %g s", self._origin, seconds)
        self._crawl_delay = seconds

    def sent(self, now: float) -> None:
        if delay := self.delay:  # a timer that fired a moment late does not lower the rate
            self.not_before = max(self.not_before, now - _TIMER_SLACK) + delay

    def wait_from(self, now: float) -> None:
        """A job that makes requests of its own has ended, so the delay counts from now."""
        self.not_before = max(self.not_before, now + self.delay)

    def lacks_work(self) -> None:
        self._lacked_work = True

    def succeeded(self, latency: float, seconds: float, now: float) -> None:
        """`seconds` is how long the job held its connection."""
        self._last_response = now
        self.pauses = 0
        self.successes += 1
        if self._learned_delay > 0.001:
            self._learned_delay *= max(0.9, 1 - _RECOVERY * self._learned_delay)
        elif self._learned_delay:
            self._learned_delay = 0.0
            _log.info("%s: no more sign of a rate limit", self._origin)
        if self._stale:
            self._stale -= 1
            self._sample_began = now
        else:
            self._busy_seconds += seconds
            self._latencies.append(latency)
            self._review()

    def failed(self) -> None:
        self._failures += 1
        self._review()

    def throttled(self, now: float, sent: float, retry_after: float | None) -> None:
        """The host told us to slow down. Requests that were already under way belong to the same pause."""
        if sent > self._paused_at:
            self.pauses += 1
            pause = backoff(self.pauses) if retry_after is None else max(retry_after, 0.1 * backoff(self.pauses))
            _log.info("%s: pausing for %.3g s", self._origin, pause)
            served = self.successes - self._successes_at_pause
            if served and now - self._resumed_at < _RATE_WINDOW:  # one pause is a hiccup; two are a rate limit
                self._learned_delay = min((now - self._resumed_at + pause) / served / _MARGIN, _LONGEST_BACKOFF)
                _log.info("%s: it limits the rate; %.3g s between requests", self._origin, self._learned_delay)
            self._paused_at = now
            self._resumed_at = now + pause
            self._successes_at_pause = self.successes
            self._doubling = False
            self._set(self.connections // 2, "the host refused requests")
        self.not_before = max(self.not_before, self._resumed_at, now + (retry_after or 0))

    def forget_rate_limit(self) -> None:
        """What looked like throttling was one broken URL."""
        self._learned_delay = 0.0
        self._doubling = True
        self._resumed_at = -math.inf

    def _set(self, connections: int, why: str = "") -> None:
        """Also begins a new sample of latencies."""
        connections = max(1, min(connections, self._max_connections))
        self._stale = 0
        if connections != self.connections:
            _log.info("%s: connections %d -> %d, as %s", self._origin, self.connections, connections, why)
            self._stale = self.connections
        self.connections = connections
        self._latencies = []
        self._failures = 0
        self._sample_began = self._last_response
        self._busy_seconds = 0.0
        self._lacked_work = False

    def _review(self) -> None:
        """Change the number of connections, once the sample is large enough to tell."""
        count = len(self._latencies) + self._failures
        if count < (max(self.connections, 4) if self._doubling else max(2 * self.connections, 16)):
            return
        if self._failures * 2 > count:
            self._before_cut = None
            self._set(self.connections // 2, "most requests fail")
            return
        middle = median(self._latencies)
        if self._before_cut:
            connections, latency = self._before_cut
            self._before_cut = None
            if middle > latency * _RELIEF:  # our load was not the cause: this part of the site is slow
                self._base_latency = middle
                self._set(connections, "fewer were no faster")
                return
        self._base_latency = min(self._base_latency or middle, middle)
        # A queue at the server delays every response, where a few slow pages leave the quick ones quick.
        ranked = sorted(self._latencies)
        quick, slow = ranked[len(ranked) // 4], ranked[len(ranked) * 2 // 3]
        risen = self._base_latency * _SLOWER + _NOISE
        if quick > risen:
            self._cut(middle)
        elif self._failures * 10 > count or self._accounted_for(middle) < _GROWS_FROM:
            self._set(self.connections)
        elif slow > risen:  # many slow pages, or a queue that some requests jump
            self._set(self.connections + 1, "only some responses are quick")
        else:
            more = self.connections if self._doubling else max(1, self.connections // 4)
            self._set(self.connections + more, "latency is flat")

    def _accounted_for(self, latency: float) -> float:
        """The part of the connections' time that went into the sample's responses, or 1 where that tells nothing."""
        available = (self._last_response - self._sample_began) * self.connections
        return 1 if self._lacked_work or latency < _NOISE or not available else self._busy_seconds / available

    def _cut(self, latency: float) -> None:
        self._doubling = False
        if self.connections == 1:
            self._base_latency = latency
        else:
            self._before_cut = (self.connections, latency)
        self._set(self.connections // 2, f"latency rose to {latency * 1000:.0f} ms")
