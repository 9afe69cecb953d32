"""One host's queue, and what a failure there means: try again, accept the failure, or give the host up.

A failure that may pass, such as a timeout or a 502, is tried `--retries` more times, after 0.5 s, 1 s, 2 s and so on.

A 429 or 503 uses up none of those. It may come from a rate limit, which concerns the whole host, or from one broken
page. If /a gives 503, /b then works, and /a gives 503 again, /a is broken. Had /a worked the second time, or /b failed
too, it was a rate limit. The first row that fits decides:

| The response, and what went before                        | Taken for      | So                                      |
|-----------------------------------------------------------|----------------|-----------------------------------------|
| Retry-After is past `LONGEST_WAIT`                        | a long absence | the URL fails; the third gives up       |
| The URL is refused again while others have succeeded, and | a broken page  | only the URL waits; the third time, it  |
| no refused URL has recovered in that time                 |                | fails                                   |
| A 503 without Retry-After, where 503 has already meant a  | a broken page  | the same                                |
| broken page                                               |                |                                         |
| Any other                                                 | a rate limit   | the host pauses, and the URL goes first |

The host is given up after `THROTTLE_STREAK` pauses with no success between them, or `CHALLENGE_STREAK` bot challenges
in a row.
"""

import asyncio
from collections import deque
from dataclasses import dataclass
from enum import Enum, auto

from msgspec.structs import replace

from crawler import limits
from crawler.crawl.dispatch.health import HostHealth
from crawler.crawl.dispatch.pace import Throttle, backoff
from crawler.crawl.workers.messages import AnyJob, FileJob, Job, LinkJob, Result
from crawler.errors import JobError
from crawler.model.failure import Failure
from crawler.model.pages import PageData
from crawler.web.urls import other_spellings

# The errors that another try may cure. None stands for a response with a status such as 502.
_MAY_PASS = (
    None, Failure.TIMEOUT, Failure.DNS, Failure.DNS_TEMPORARY, Failure.CONNECTION, Failure.PROXY, Failure.TRUNCATED,
    Failure.BROWSER,
)  # fmt: skip
# For one URL under a rate limit, so that every job ends. It is above THROTTLE_STREAK, so that a host which refuses
# everything is given up before any of its URLs is blamed.
_THROTTLE_TRIES = 12
_STRIKES = 3  # refusals after which a page counts as broken, or a host as absent. One or two could be chance


class HostDownError(JobError):
    """A host is not worth any more requests in this run."""


def challenged(url: str, page: PageData) -> HostDownError:
    return HostDownError(
        f"bot protection ({page.detail}) answers {url} with a challenge. Ask the site's owner to let sitechart "
        "through, by its address or by a secret header that you send with --pass-header"
    )


class Purpose(Enum):
    CRAWL = auto()
    CHECK = auto()  # it tests the host, as a canary does: it goes first, also during a pause, and is not retried
    PROBE = auto()  # its failure says nothing about the host: it is for a made-up address, or a HEAD


@dataclass(slots=True, eq=False)
class PendingJob:
    """A job from its submission to its final result."""

    job: AnyJob
    host: "Host"
    reply: asyncio.Future[Result] | None = None  # None for a job of the frontier
    purpose: Purpose = Purpose.CRAWL
    is_dropped: bool = False  # nobody wants its result any more
    sent: float = 0.0
    failures: int = 0
    throttles: int = 0  # its 429s and 503s
    strikes: int = 0  # those of them that were put down to the URL itself
    successes_then: int = 0  # the host's counts at the last of them
    recoveries_then: int = 0
    killed_worker: bool = False  # a worker died while it held this job
    respellings: list[AnyJob] | None = None  # those still to try, once the URL has given 404

    def respell(self) -> bool:
        """After a 404, turn to the URL's next spelling. A server that matches raw paths may know it only as linked."""
        job = self.job
        if self.respellings is None:
            self.respellings = []
            if isinstance(job, Job) and not job.spelling:
                self.respellings += [replace(job.in_full(), spelling=other) for other in other_spellings(job.url)]
            elif isinstance(job, LinkJob) and job.method == "GET":
                self.respellings += [replace(job, url=other) for other in other_spellings(job.url)]
        if not self.respellings:
            return False
        self.job = self.respellings.pop(0)
        return True

    @property
    def is_check(self) -> bool:
        return self.purpose is Purpose.CHECK


class Host:
    """The jobs that wait for one origin, and the retry policy of the table above."""

    def __init__(self, origin: str, index: int, throttle: Throttle, retries: int) -> None:
        self.origin = origin
        self.index = index  # in the order in which hosts were first requested
        self.throttle = throttle
        self.waiting: deque[PendingJob] = deque()
        self.checks: deque[PendingJob] = deque()  # these go first, and also while the host is paused
        self.health = HostHealth()
        self.is_essential = False  # the run cannot do without it
        self._retries = retries
        self._last_good: AnyJob | None = None
        self._wants_comparison = False
        self._throttled_since: float | None = None
        self._recoveries = 0  # throttled URLs that later succeeded, as they do under a true rate limit
        self._has_broken_pages = False  # here 503 has turned out to mean that a page is broken
        self._challenges = 0
        self._refused_visitors = 0

    def set_essential(self, is_essential: bool) -> None:
        self.is_essential = is_essential

    @property
    def is_paused(self) -> bool:
        return self.health.is_paused

    def take_comparison(self) -> AnyJob | None:
        """A job that has succeeded, when repeating it would tell a throttled host from a broken page."""
        job = self._last_good if self._wants_comparison else None
        self._wants_comparison = False
        return job

    def review(self, pending: PendingJob, result: Result, now: float) -> float | None:
        """The seconds until the job is tried again, or None if this result is final. May raise `HostDownError`."""
        page = result.reading.facts
        if not page.unavailable:
            self._succeeded(pending, result, now)
            return None
        if page.status == 503 and isinstance(pending.job, Job) and pending.job.anonymous:
            return None  # a maintenance mode, which lets only the login in
        if pending.purpose is Purpose.PROBE and page.status != 429 and result.retry_after is None:
            return None
        if page.throttled:
            delay = self._throttled(pending, result, now)
            if delay is None and result.of_visitor:
                self._count_refused_visitor(page)
            return delay
        if page.error is Failure.CHALLENGE:
            self._challenges += 1
            if self._challenges >= limits.CHALLENGE_STREAK:
                raise challenged(pending.job.url, page)
        if page.error not in _MAY_PASS:
            return None
        self.throttle.failed()
        pending.failures += 1
        return None if pending.is_check or pending.failures > self._retries else backoff(pending.failures) / 2

    def _count_refused_visitor(self, page: PageData) -> None:
        """Requests with the login go on succeeding, so each such page would pass for a broken one."""
        self._refused_visitors += 1
        if self._refused_visitors >= limits.CHALLENGE_STREAK:
            raise HostDownError(
                f"{self.origin} keeps answering {page.status} to requests without the login, so private pages cannot "
                "be told from public ones. If a --header only lifts a rate limit, give it as --pass-header"
            )

    def _succeeded(self, pending: PendingJob, result: Result, now: float) -> None:
        self.throttle.succeeded(result.latency, result.seconds, now)
        self._throttled_since = None
        if pending.purpose is Purpose.CRAWL:
            self._challenges = 0
        job = pending.job
        if not isinstance(job, FileJob) or job.max_bytes <= limits.ROBOTS_BYTES:  # a sitemap is too costly to repeat
            self._last_good = job
        if pending.throttles:
            self._recoveries += 1
            self._has_broken_pages = False

    def _throttled(self, pending: PendingJob, result: Result, now: float) -> float | None:
        wait = result.retry_after
        status = result.reading.facts.status
        is_absent = wait is not None and wait > limits.LONGEST_WAIT
        is_broken_page = not is_absent and self._is_broken_page(pending, is_bare_503=status == 503 and wait is None)
        pending.throttles += 1
        pending.successes_then = self.throttle.successes
        pending.recoveries_then = self._recoveries
        if is_broken_page:
            pending.strikes += 1
            if pending.strikes < _STRIKES:
                return max(wait or 0, backoff(pending.strikes))
            self.throttle.forget_rate_limit()
            self._has_broken_pages |= status == 503
            return None

        self.throttle.throttled(now, pending.sent, None if is_absent else wait)
        if self._throttled_since is None:
            self._throttled_since = now
        holds_up_others = not self.is_essential and (
            self.throttle.not_before - self._throttled_since > limits.OTHER_HOST_WAIT
        )
        if holds_up_others or self.throttle.pauses >= (_STRIKES if is_absent else limits.THROTTLE_STREAK):
            request = f" and asks for a pause of {wait:,.0f} s" if wait else ""
            raise HostDownError(f"{self.origin} keeps answering {status}{request}. --rate makes the crawl gentler")
        self._wants_comparison = pending.throttles > 1
        return None if is_absent or pending.throttles >= _THROTTLE_TRIES else 0.0

    def _is_broken_page(self, pending: PendingJob, *, is_bare_503: bool) -> bool:
        """A bare 503 is one without Retry-After."""
        if is_bare_503 and self._has_broken_pages:
            return True
        others_succeed = self.throttle.successes > pending.successes_then or pending.strikes > 0
        nothing_to_compare = self._last_good is None
        none_recovered = self._recoveries == pending.recoveries_then
        return pending.throttles > 0 and none_recovered and (others_succeed or nothing_to_compare)
