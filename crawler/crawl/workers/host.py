"""One host's waiting requests, and what its failures mean: try again, give the URL up, or end the run."""

from collections import deque

from crawler import limits
from crawler.crawl.workers.messages import Job, Result
from crawler.crawl.workers.throttle import Throttle, backoff
from crawler.errors import JobError
from crawler.model.failure import Failure
from crawler.model.pages import PageData

_PASSING = (None, Failure.TIMEOUT, Failure.DNS, Failure.CONNECTION, Failure.PROXY, Failure.TRUNCATED, Failure.BROWSER)
_THROTTLE_TRIES = 12
_STRIKES = 3


class PendingJob:
    """A job with its history."""

    __slots__ = ("failures", "job", "origin", "seen", "sent", "strikes", "suspect", "throttles")

    def __init__(self, job: Job, origin: str) -> None:
        self.job, self.origin = job, origin
        self.sent = 0.0
        self.failures = self.throttles = self.strikes = 0
        self.seen = 0, 0  # the host's successes and recoveries when it was last throttled
        self.suspect = False  # a worker died while holding it


def challenged(url: str, facts: PageData) -> JobError:
    return JobError(
        f"{facts.detail} bot protection answers {url} with a challenge. Ask the site's owner to let sitechart "
        "through, by its address or by a secret header that you send with --header"
    )


class Host:
    def __init__(self, throttle: Throttle, retries: int) -> None:
        self.throttle, self._retries = throttle, retries
        self.waiting: deque[PendingJob] = deque()
        self.canary: Job | None = None  # to be asked again, to learn whether the host or one URL is at fault
        self._last_good: Job | None = None
        self._recoveries = 0  # throttled URLs that later answered, as they do under a true rate limit
        self._broken_pages = False  # here 503 has turned out to mean that a page is broken
        self._challenges = 0

    def review(self, ticket: PendingJob, result: Result, now: float) -> float | None:
        """The seconds until the job is tried again, or None if this result stands."""
        facts = result.reading.facts
        if not facts.unavailable:
            self.throttle.answered(result.latency)
            self._challenges = 0
            if ticket.job.cap <= limits.ROBOTS_BYTES:
                self._last_good = ticket.job
            if ticket.throttles:
                self._recoveries += 1
                self._broken_pages = False
            return None
        if facts.throttled:
            return self._throttled(ticket, result, now)
        if facts.error is Failure.CHALLENGE:
            self._challenges += 1
            if self._challenges >= limits.CHALLENGE_STREAK:
                raise challenged(ticket.job.url, facts)
        if facts.error not in _PASSING:
            return None
        self.throttle.failed()
        ticket.failures += 1
        return backoff(ticket.failures) / 2 if ticket.failures <= self._retries else None

    def _throttled(self, ticket: PendingJob, result: Result, now: float) -> float | None:
        throttle, wait, status = self.throttle, result.retry_after, result.reading.facts.status
        successes, recoveries = ticket.seen
        others_answer = throttle.successes > successes or ticket.strikes or not self._last_good
        alone = ticket.throttles and others_answer and recoveries == self._recoveries
        ticket.throttles, ticket.seen = ticket.throttles + 1, (throttle.successes, self._recoveries)
        too_long = wait is not None and wait > limits.LONGEST_WAIT
        if not too_long and (alone or (self._broken_pages and status == 503 and wait is None)):
            ticket.strikes += 1
            if ticket.strikes < _STRIKES:
                return max(wait or 0, backoff(ticket.strikes))
            throttle.forgive()
            self._broken_pages |= status == 503
            return None
        throttle.throttled(now, ticket.sent, None if too_long else wait)
        if throttle.streak >= (_STRIKES if too_long else limits.THROTTLE_STREAK):
            asked = f" and asks for a pause of {wait:,.0f} s" if too_long else ""
            raise JobError(
                f"{ticket.origin} keeps answering {status}{asked}. Later, the same command goes on from here; "
                "--rate makes it gentler"
            )
        if ticket.throttles > 1:
            self.canary = self._last_good
        return None if too_long or ticket.throttles >= _THROTTLE_TRIES else 0.0
