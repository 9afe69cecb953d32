"""Hands jobs to workers at each host's pace, and tries them again when they fail. Every request goes through here."""

import asyncio
import heapq
import itertools
import math
from collections.abc import Iterable
from typing import Self

from msgspec.structs import replace

from crawler.config import Options
from crawler.crawl.workers.host import Host, PendingJob
from crawler.crawl.workers.messages import HostQuota, Job, Result, WorkerConfig, WorkerUpdate
from crawler.crawl.workers.pool import Pool, WorkerSlot
from crawler.crawl.workers.throttle import Throttle
from crawler.model.failure import Failure
from crawler.model.pages import Download, PageData, ParseResult
from crawler.web.urls import origin_of

_TICK = 0.1
_PREFETCH_SECONDS, _MOST_PREFETCH = 0.12, 256  # what a worker holds ready, so that it never waits for us
_MOST_WAITING = 100_000
_ECHO_SECONDS = 0.2  # how long after its death a worker's last words may still arrive


def _part(whole: int, slot: WorkerSlot, slots: int) -> int:
    return whole // slots + (slot.index < whole % slots)


class Dispatcher:
    """Invariant: the shares of a host add up to its limit, and the totals of the workers to `--concurrency`."""

    def __init__(self, pool: Pool, options: Options) -> None:
        self.brief: WorkerConfig | None = None
        self._pool, self._options, self._loop = pool, options, asyncio.get_running_loop()
        self._hosts: dict[str, Host] = {}
        self._tickets: dict[int, PendingJob] = {}
        self._later: list[tuple[float, int]] = []
        self._suspects: list[PendingJob] = []
        self._last_loss = 0.0
        self._asked: dict[int, asyncio.Future[Result]] = {}
        self._numbers = itertools.count(-1, -1)
        self._finished: list[Result] = []
        self._news = asyncio.Event()
        self._failure: Exception | None = None
        self._timer: asyncio.TimerHandle | None = None
        self._prefetch, self._since_tick = 1, 0
        self._draining = False

    async def __aenter__(self) -> Self:
        self._pool.start(self._on_report, self._on_loss, self._on_failure)
        self._tick()
        return self

    async def __aexit__(self, *_: object) -> None:
        self._on_failure(RuntimeError("the dispatcher is closed"))
        self._ticker.cancel()
        await self._pool.close()

    def host(self, origin: str) -> Host:
        if origin not in self._hosts:
            rate = self._options.rate
            self._hosts[origin] = Host(
                Throttle(self._options.concurrency, 1 / rate if rate else 0), self._options.retries
            )
        return self._hosts[origin]

    @property
    def idle(self) -> bool:
        return not self._tickets and not self._finished

    def room(self, origins: Iterable[str]) -> int:
        """How many more jobs are worth making ready. A slow host must not keep the others waiting."""
        wanted = self._options.concurrency + 2 * self._prefetch * len(self._pool.slots)
        shortest = min(len(self.host(origin).waiting) for origin in origins)
        return wanted - shortest if shortest * 2 <= wanted and len(self._tickets) < _MOST_WAITING else 0

    def submit(self, jobs: Iterable[Job]) -> None:
        for job in jobs:
            ticket = self._tickets[job.id] = PendingJob(job, origin_of(job.url))
            self.host(ticket.origin).waiting.append(ticket)
        self._pump()

    async def wait(self) -> None:
        """Wait for a result, or for a tick so that the caller can commit."""
        await self._news.wait()

    def finished(self) -> list[Result]:
        self._news.clear()
        if self._failure and not self._finished:
            raise self._failure
        finished, self._finished = self._finished, []
        return finished

    async def fetch(self, job: Job) -> Result:
        """One request outside the frontier."""
        if self._failure:
            raise self._failure
        job = replace(job, id=next(self._numbers))
        self._asked[job.id] = self._loop.create_future()
        self.submit([job])
        return await self._asked[job.id]

    async def download(self, url: str, cap: int) -> Download:
        result = await self.fetch(Job(0, url, cap=cap))
        return result.download or Download(url, result.reading.facts)

    def _tick(self) -> None:
        rate = self._since_tick / _TICK / len(self._pool.slots)
        self._prefetch = min(max(1, round(rate * _PREFETCH_SECONDS), self._prefetch // 2), _MOST_PREFETCH)
        self._since_tick = 0
        self._draining |= self._pool.grow_if_busy()
        self._news.set()
        self._ticker = self._loop.call_later(_TICK, self._tick)

    def _on_failure(self, error: Exception) -> None:
        self._failure = self._failure or error
        self._news.set()
        for future in self._asked.values():
            if not future.done():
                future.set_exception(self._failure)

    def _on_report(self, slot: WorkerSlot, report: WorkerUpdate) -> None:
        now = slot.heard = self._loop.time()
        for number in reversed(report.returned):
            slot.release(number)
            self._queue_first(self._tickets[number])
        self._since_tick += len(report.results)
        for result in report.results:
            slot.release(result.id)
            ticket = self._tickets[result.id]
            host, ticket.suspect = self._hosts[ticket.origin], False
            if self._options.renders:  # a rendered page makes requests until it is done
                host.throttle.not_before = max(host.throttle.not_before, now + host.throttle.gap)
            delay = host.review(ticket, result, now)
            if delay is None:
                self._finish(result)
            elif delay:
                heapq.heappush(self._later, (now + delay, result.id))
            else:
                self._queue_first(ticket)
            if host.canary:
                job, host.canary = replace(host.canary, id=next(self._numbers)), None
                self._tickets[job.id] = PendingJob(job, ticket.origin)
                self._queue_first(self._tickets[job.id])
        self._pump()

    def _queue_first(self, ticket: PendingJob) -> None:
        (self._suspects.append if ticket.suspect else self._hosts[ticket.origin].waiting.appendleft)(ticket)

    def _finish(self, result: Result) -> None:
        del self._tickets[result.id]
        if result.id > 0:
            self._finished.append(result)
        elif (future := self._asked.pop(result.id, None)) and not future.done():
            future.set_result(result)
        self._news.set()

    def _on_loss(self, slot: WorkerSlot) -> None:
        """Its jobs are tried one at a time. One that a worker dies of alone is the guilty one."""
        self._last_loss = self._loop.time()
        for number in slot.jobs:
            ticket = self._tickets[number]
            if ticket.suspect:
                self._finish(Result(number, ParseResult(PageData(error=Failure.PARSER_LIMIT))))
            else:
                ticket.suspect = True
                self._suspects.append(ticket)
        self._pump()

    def _limit(self, host: Host) -> int:
        return 1 if self._options.renders and host.throttle.gap else host.throttle.limit

    def _pump(self) -> None:
        if self._failure:
            return
        now, slots, ceiling = self._loop.time(), self._pool.slots, self._options.concurrency
        while self._later and self._later[0][0] <= now:
            self._queue_first(self._tickets[heapq.heappop(self._later)[1]])
        wake = self._later[0][0] if self._later else math.inf
        shares = {
            slot: {
                origin: HostQuota(_part(self._limit(host), slot, len(slots)), host.throttle.gap)
                for origin, host in self._hosts.items()
                if host.waiting or slot.held[origin] or self._suspects
            }
            for slot in slots
        }
        # New workers take their shares from the old ones, which must first have no more than is left to them.
        self._draining = self._draining and any(len(slot.jobs) > _part(ceiling, slot, len(slots)) for slot in slots)
        if not self._draining:
            ready = [slot for slot in slots if slot.channel]
            if self._suspects or any(self._tickets[number].suspect for number in itertools.islice(slots[0].jobs, 1)):
                ready = [slot for slot in ready if slot.index]
                wake = min(wake, self._try_suspect(slots[0], now))
            for origin, host in self._hosts.items():
                if host.waiting:
                    connections = {slot: count for slot in ready if (count := shares[slot][origin].connections)}
                    wake = min(wake, self._hand_out(origin, host, connections, now))
        for slot in slots:
            slot.order(self.brief, _part(ceiling, slot, len(slots)), shares[slot])
        if self._timer:
            self._timer.cancel()
        self._timer = self._loop.call_later(max(wake - now, 0.001), self._pump) if wake < math.inf else None

    def _try_suspect(self, slot: WorkerSlot, now: float) -> float:
        """Workers can die together, and one that is dead already would get an innocent URL blamed."""
        if not slot.jobs and slot.heard > self._last_loss + _ECHO_SECONDS:
            throttle = self._hosts[self._suspects[-1].origin].throttle
            if now < throttle.not_before:
                return throttle.not_before
            self._assign(self._suspects.pop(), slot, throttle, now)
        return math.inf

    def _hand_out(self, origin: str, host: Host, connections: dict[WorkerSlot, int], now: float) -> float:
        """Answers with the time at which more can go."""
        throttle = host.throttle
        prefetch = 0 if throttle.gap or throttle.streak else self._prefetch
        free = {slot: count - slot.held[origin] for slot, count in connections.items()}
        while host.waiting and free:
            slot = max(free, key=free.__getitem__)
            if free[slot] <= -prefetch:
                break
            if now < throttle.not_before:
                return throttle.not_before
            free[slot] -= 1
            self._assign(host.waiting.popleft(), slot, throttle, now)
        return math.inf

    def _assign(self, ticket: PendingJob, slot: WorkerSlot, throttle: Throttle, now: float) -> None:
        ticket.sent = now
        throttle.sent(now)
        slot.assign(ticket.job, ticket.origin)
