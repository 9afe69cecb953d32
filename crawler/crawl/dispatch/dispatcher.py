"""The crawl's one way to the network. Every request goes through here, robots.txt and sitemaps included.

    submit -> Scheduler (the pace) -> a worker -> Host (retries) -> StreakWatch (incidents) -> finished

Every job gets exactly one result, in bounded time. A host that cannot be crawled ends the run if the start URL is on
it. Any other host is given up, and its jobs fail at once: if blog.example.com stays down, its URLs get the error
`host-down`, and the crawl of example.com goes on. `health.py` has the states that a host goes through.
"""

import asyncio
import logging
from collections.abc import Callable, Iterable, Mapping
from typing import Self

from crawler.config import Options
from crawler.crawl.dispatch.health import State
from crawler.crawl.dispatch.host_queue import Host, HostDownError, PendingJob, Purpose
from crawler.crawl.dispatch.pace import Throttle
from crawler.crawl.dispatch.recovery import Recovery
from crawler.crawl.dispatch.scheduler import Scheduler
from crawler.crawl.dispatch.symptoms import sighting_of
from crawler.crawl.workers.messages import AnyJob, FileJob, Job, LinkJob, Result, WorkerConfig, WorkerUpdate
from crawler.crawl.workers.pool import Pool, WorkerSlot
from crawler.errors import JobError
from crawler.model.failure import Failure
from crawler.model.pages import Download, PageData, ParseResult
from crawler.web.scope import Scope
from crawler.web.urls import origin_of

_TICK = 0.1  # seconds. The caller is woken so often even when no result comes, to show progress and to commit
_MOST_UNANSWERED = 100_000  # bounds the memory of the jobs that pile up for a slow host while a quick one draws more
_FEW_CONNECTIONS = 4  # not worth storing: the next crawl starts from half of the count, and from two in any case
_log = logging.getLogger(__name__)


class Dispatcher:
    """Takes jobs and gives their final results. Use it as an async context manager, which runs the workers.

    A result that has been handed out may turn out to belong to an incident. It is then *withdrawn*: the caller must
    forget it, and submit its URL again. `say` is given messages for the user.
    """

    def __init__(self, pool: Pool, options: Options, say: Callable[[str], None]) -> None:
        self.requests = 0  # that the workers have sent
        self._pool = pool
        self._options = options
        self._say = say
        self._loop = asyncio.get_running_loop()
        self._scheduler = Scheduler(pool, options.concurrency)
        self._config: WorkerConfig | None = None
        self._hosts: dict[str, Host] = {}
        self._recoveries: dict[Host, Recovery] = {}
        self._replies: set[asyncio.Future[Result]] = set()
        self._unanswered = 0  # jobs of the frontier
        self._finished: list[Result] = []
        self._has_news = asyncio.Event()
        self._withdrawn: list[int] = []
        self._has_withdrawn = asyncio.Event()
        self._failure: Exception | None = None
        self._ticker: asyncio.TimerHandle | None = None
        self._results_since_tick = 0

    async def __aenter__(self) -> Self:
        self._pool.start(self)
        self._tick()
        return self

    async def __aexit__(self, *_: object) -> None:
        for reply in self._replies:
            reply.cancel()
        self.on_failure(RuntimeError("the dispatcher is closed"))
        if self._ticker:
            self._ticker.cancel()
        await asyncio.gather(*self._running_checks(), return_exceptions=True)
        await self._pool.close()

    # Settings

    def configure(self, config: WorkerConfig) -> None:
        """It applies to the jobs that have not yet gone to a worker."""
        self._config = config
        self._scheduler.configure(config)

    def set_min_delay(self, origin: str, seconds: float) -> None:
        """Obey a host's Crawl-delay."""
        if not self._is_folder(origin):
            self._host(origin).throttle.set_crawl_delay(seconds)

    def start_from(self, connections: Mapping[str, int]) -> None:
        """Take up the pace that `connections()` gave at the end of the last crawl."""
        for origin, count in connections.items():
            self._host(origin).throttle.start_from(count)

    def connections(self) -> dict[str, int]:
        proven = {origin: host.throttle.proven_connections for origin, host in self._hosts.items()}
        return {origin: count for origin, count in proven.items() if count > _FEW_CONNECTIONS}

    def require(self, origin: str) -> None:
        """End the run if this host cannot be crawled."""
        self._host(origin).set_essential(True)

    def require_none(self) -> None:
        """The pages are crawled, so no host can end the run any more."""
        for host in self._hosts.values():
            host.set_essential(False)

    def set_start_page(self, job: Job, result: Result) -> None:
        """It is known to be healthy, and so is its host's first canary."""
        self._recoveries[self._host(origin_of(job.url))].canaries.start_page = sighting_of(job, result)

    def give_up(self, origin: str, why: str) -> None:
        """Make no more requests to a host."""
        self._give_up(self._host(origin), HostDownError(why))

    def is_given_up(self, origin: str) -> bool:
        return self._host(origin).health.is_given_up

    def _is_folder(self, origin: str) -> bool:
        """Files need no pace."""
        config = self._config
        if not config or not config.folder:
            return False
        return origin_of(config.rules.site.fetch_url(origin + "/")) == origin_of(config.folder.url)

    def _host(self, origin: str) -> Host:
        if not (host := self._hosts.get(origin)):
            throttle = Throttle(
                origin, self._options.concurrency, None if self._is_folder(origin) else self._options.rate
            )
            host = self._hosts[origin] = Host(origin, len(self._hosts), throttle, self._options.retries)
            self._recoveries[host] = Recovery(
                host,
                self._scheduler,
                request=self._request_canary,
                release=self._hand_over,
                withdraw=self._withdraw,
                give_up=self._give_up,
                on_failure=self.on_failure,
                say=self._say,
            )
        return host

    # The frontier's jobs

    @property
    def idle(self) -> bool:
        return not self._unanswered and not self._finished

    def room(self, origins: Iterable[str]) -> int:
        """How many more jobs are worth making ready.

        The shortest queue decides, so that a slow host does not keep the others waiting. A host with no work has no
        say, or its empty queue would draw every URL out of the frontier.
        """
        wanted = self._options.concurrency + 2 * self._scheduler.prefetch * len(self._pool.slots)
        hosts = [self._host(origin) for origin in origins]
        working = [host for host in hosts if not host.health.is_out_of_service] or hosts
        shortest = min((len(host.waiting) for host in working if self._scheduler.is_busy(host)), default=0)
        return wanted - shortest if shortest * 2 <= wanted and self._unanswered < _MOST_UNANSWERED else 0

    def submit(self, jobs: Iterable[Job]) -> None:
        for job in jobs:
            self._unanswered += 1
            self._queue(PendingJob(job, self._host(origin_of(job.url))))
        self._scheduler.run()

    async def wait(self) -> None:
        """Wait for a result, or for a tick so that the caller can commit."""
        await self._has_news.wait()

    def finished(self) -> list[Result]:
        self._has_news.clear()
        if self._failure and not self._finished:
            raise self._failure
        finished = self._finished
        self._finished = []
        return finished

    @property
    def has_withdrawn(self) -> bool:
        return bool(self._withdrawn)

    async def wait_for_withdrawal(self) -> None:
        await self._has_withdrawn.wait()

    def take_withdrawn(self) -> list[int]:
        """The ids of the URLs whose results have been withdrawn."""
        self._has_withdrawn.clear()
        withdrawn = self._withdrawn
        self._withdrawn = []
        return withdrawn

    def drop_submitted(self) -> None:
        """Forget the jobs that were submitted and the results that were not taken."""
        self._scheduler.drop([pending for pending in self._scheduler.unfinished() if not pending.reply])
        for recovery in self._recoveries.values():
            recovery.watch.take_held()
        self._unanswered = 0
        self._finished = []

    async def confirm(self) -> None:
        """Make sure that no host has ended the crawl in an incident, and wait for any incident to pass."""
        while True:
            for recovery in self._recoveries.values():
                if recovery.watch.needs_final_check:
                    recovery.check()
            if not (checks := self._running_checks()):
                break
            await asyncio.wait(checks)
        if self._failure:
            raise self._failure

    def _running_checks(self) -> list[asyncio.Task[None]]:
        return [check for recovery in self._recoveries.values() if (check := recovery.running_check)]

    def require_no_incident(self) -> None:
        """The time is up, so an incident that has not passed never will."""
        for host in self._hosts.values():
            if host.health.state is State.DOWN:
                self._give_up(host, HostDownError(f"{host.origin} had not recovered when --max-time ran out"))
        if self._failure:
            raise self._failure

    # Single requests

    async def fetch(self, job: Job) -> Result:
        """One page outside the frontier. A redirect is not followed."""
        return await self._request(job)

    async def probe(self, url: str) -> Result:
        """A page that cannot exist. Only a rate limit gets it another try, and no failure counts against the host."""
        return await self._request(Job(0, url), Purpose.PROBE)

    async def check_link(self, job: LinkJob) -> Result:
        return await self._request(job, Purpose.PROBE if job.method == "HEAD" else Purpose.CRAWL)

    async def sit_out_incident(self, origin: str) -> bool:
        """Request a host's canaries, and give whether it had an incident. That is now over, or the host given up."""
        host, began = self._host(origin), self._loop.time()
        recovery = self._recoveries[host]
        recovery.check()
        while check := recovery.running_check:
            await asyncio.wait([check])
        return not host.health.has_worked_since(began)

    async def download(self, url: str, max_bytes: int, *, anonymous: bool = False) -> Download:
        result = await self._request(FileJob(url, max_bytes, anonymous))
        return result.download or Download(url, result.reading.facts)

    async def _request_canary(self, job: Job) -> Result | None:
        if job.spelling and self._config and Scope(self._config.rules).forbids_us(job.spelling):
            return None
        return await self._request(job, Purpose.CHECK)

    async def _request(self, job: AnyJob, purpose: Purpose = Purpose.CRAWL) -> Result:
        if self._failure:
            raise self._failure
        reply: asyncio.Future[Result] = self._loop.create_future()
        self._replies.add(reply)
        self._queue(PendingJob(job, self._host(origin_of(job.url)), reply, purpose))
        self._scheduler.run()
        try:
            return await reply
        finally:
            self._replies.discard(reply)

    def _queue(self, pending: PendingJob) -> None:
        if pending.host.health.is_given_up:
            self._fail(pending, Failure.HOST_DOWN)
        else:
            self._scheduler.queue(pending)

    # What the pool reports

    def on_update(self, slot: WorkerSlot, update: WorkerUpdate) -> None:
        now = self._loop.time()
        for serial in reversed(update.returned):
            self._scheduler.queue_first(self._scheduler.take_back(slot, serial, now))
        self.requests += update.requests
        self._results_since_tick += len(update.results)
        is_verbose = _log.isEnabledFor(logging.DEBUG)
        hosts = set()
        for serial, result in update.results:
            pending = self._scheduler.take_back(slot, serial, now)
            if is_verbose or result.trace:
                _log_result(pending, result)
            hosts.add(pending.host)
            if not pending.is_dropped:
                self._review(pending, result, now)
        for host in hosts:
            self._recoveries[host].check_if_due()
        self._scheduler.run()

    def on_death(self, slot: WorkerSlot) -> None:
        jobs = [pending for pending in slot.jobs.values() if not pending.is_dropped]
        _log.info("worker %d died with %d jobs, and is replaced", slot.index, len(jobs))
        for pending in jobs:
            if pending.killed_worker:
                self._fail(pending, Failure.PARSER_LIMIT)
        self._scheduler.isolate([pending for pending in jobs if not pending.killed_worker])
        self._scheduler.run()

    def on_failure(self, error: Exception) -> None:
        self._failure = self._failure or error
        self._scheduler.stop()
        for recovery in self._recoveries.values():
            recovery.stop()
        self._has_news.set()
        for reply in self._replies:
            if not reply.done():
                reply.set_exception(self._failure)

    def _tick(self) -> None:
        self._scheduler.adapt(self._results_since_tick / _TICK)
        self._results_since_tick = 0
        for recovery in self._recoveries.values():
            if recovery.watch.is_holding:
                recovery.check_if_due()
        self._has_news.set()
        self._ticker = self._loop.call_later(_TICK, self._tick)

    def _review(self, pending: PendingJob, result: Result, now: float) -> None:
        host, job = pending.host, pending.job
        pending.killed_worker = False
        if not pending.is_check and not host.health.has_worked_since(pending.sent):  # an incident overlapped it
            self._scheduler.queue_first(pending)
            return
        try:
            delay = host.review(pending, result, now)
        except HostDownError as error:
            self._give_up(host, error)
            self._fail(pending, Failure.HOST_DOWN)
            return
        if result.reading.facts.status == 404 and pending.respell():
            self._scheduler.queue_first(pending)
            return
        watch = self._recoveries[host].watch
        is_watched = pending.reply is None
        if delay is None and is_watched and isinstance(job, Job):
            self._hand_over(watch.observe(pending, job, result, now))
        elif delay is None:
            self._finish(pending, result)
        else:
            if is_watched and isinstance(job, Job) and not result.reading.facts.throttled:
                watch.note_retry(job, result)
            self._retry(pending, delay, now)

    def _retry(self, pending: PendingJob, delay: float, now: float) -> None:
        if delay:
            self._scheduler.queue_at(now + delay, pending)
        else:
            self._scheduler.queue_first(pending)
        if job := pending.host.take_comparison():  # only the host's counts need its result
            self._scheduler.queue_first(PendingJob(job, pending.host, self._loop.create_future(), Purpose.CHECK))

    def _fail(self, pending: PendingJob, failure: Failure) -> None:
        if not self._failure:
            url_id = pending.job.id if isinstance(pending.job, Job) else 0
            self._finish(pending, Result(url_id, ParseResult(PageData(error=failure))))

    def _finish(self, pending: PendingJob, result: Result) -> None:
        if pending.reply is None:
            self._hand_over([result])
        elif not pending.reply.done():
            pending.reply.set_result(result)

    def _hand_over(self, results: list[Result]) -> None:
        self._unanswered -= len(results)
        self._finished += results
        self._has_news.set()

    def _withdraw(self, url_ids: list[int]) -> None:
        self._withdrawn += url_ids
        if url_ids:
            self._has_withdrawn.set()

    def _give_up(self, host: Host, error: HostDownError) -> None:
        if host.health.is_given_up:
            return
        self._recoveries[host].give_up()
        if host.is_essential:
            self.on_failure(JobError(f"{error}. Run the same command later to resume"))
            return
        self._say(f"{error}. Going on without {host.origin}.")
        jobs = [pending for pending in self._scheduler.unfinished() if pending.host is host]
        self._scheduler.drop(jobs)
        for pending in (*self._recoveries[host].watch.take_held(), *jobs):
            self._fail(pending, Failure.HOST_DOWN)


def _log_result(pending: PendingJob, result: Result) -> None:
    """Headers are never logged, since they hold the login."""
    job, page = pending.job, result.reading.facts
    if result.trace:
        _log.warning("reading %s raised an exception, which is a bug in sitechart:\n%s", job.url, result.trace)
    url = job.spelling or job.url if isinstance(job, Job) else job.url
    note = " (check)" if pending.is_check else " (retry)" if pending.failures or pending.throttles else ""
    method = job.method if isinstance(job, LinkJob) else "GET"
    _log.debug("%s %s: %s, %.0f ms%s", method, url, page.answer, result.latency * 1000, note)
