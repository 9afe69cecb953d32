"""A worker turns jobs into results and keeps nothing durable. It is the same in a local process and in a Ray actor."""

import asyncio
import time
import traceback
from collections import Counter, defaultdict, deque
from collections.abc import Callable

from msgspec import msgpack

from crawler.crawl.workers.messages import HostQuota, Job, Result, WorkerCommand, WorkerUpdate
from crawler.crawl.workers.visit import Visitor
from crawler.crawl.workers.watchdog import Watchdog
from crawler.errors import JobError
from crawler.web.urls import origin_of

_BATCH_SECONDS = 0.03
_TICK_SECONDS = 0.5
_decode = msgpack.Decoder(WorkerCommand).decode
_encode = msgpack.Encoder().encode


class Worker:
    def __init__(self, send: Callable[[bytes], None]) -> None:
        self._send, self._loop, self._watchdog = send, asyncio.get_running_loop(), Watchdog()
        self._visitor: Visitor | None = None
        self._total = 0
        self._shares: dict[str, HostQuota] = {}
        self._waiting: dict[str, deque[Job]] = defaultdict(deque)
        self._running: Counter[str] = Counter()
        self._tasks: set[asyncio.Task[None]] = set()
        self._results: list[Result] = []
        self._flush_timer: asyncio.Handle | None = None
        self._moved = False  # a job ended since the last tick
        self._clocks = time.monotonic(), time.process_time()
        self._tick()

    def take(self, data: bytes) -> None:
        try:
            orders = _decode(data)
            if orders.brief and self._visitor:
                self._visitor.brief(orders.brief)
            elif orders.brief:
                self._visitor = Visitor(orders.brief, self._watchdog)
            self._total = orders.total or self._total
            self._shares |= orders.shares
            for job in orders.jobs:
                self._waiting[origin_of(job.url)].append(job)
            self._begin()
        except Exception:
            self._report(WorkerUpdate(crash=traceback.format_exc()))

    def _begin(self) -> None:
        for origin in list(self._waiting):
            while job := self._next(origin):
                task = self._loop.create_task(self._work(origin, job))
                self._tasks.add(task)
                task.add_done_callback(self._tasks.discard)
            if origin in self._waiting and not self._shares[origin].connections:
                self._give_back(origin)

    def _next(self, origin: str) -> Job | None:
        """A waiting job for a host, if a connection is free. The host then goes to the back of the line."""
        if origin not in self._waiting or self._running[origin] >= self._shares[origin].connections:
            return None
        if self._running.total() >= self._total:
            return None
        self._running[origin] += 1
        jobs = self._waiting.pop(origin)
        if len(jobs) > 1:
            self._waiting[origin] = jobs
        return jobs.popleft()

    async def _work(self, origin: str, job: Job | None) -> None:
        assert self._visitor
        while job:
            try:
                result = await self._visitor.visit(job, self._shares[origin].gap)
            except JobError as error:
                self._report(WorkerUpdate(refusal=str(error)))
                return
            except Exception:
                self._report(WorkerUpdate(crash=f"{job.url}\n{traceback.format_exc()}"))
                return
            self._running[origin] -= 1
            self._moved = True
            self._results.append(result)
            if result.reading.facts.throttled or origin not in self._waiting:
                self._give_back(origin)
            elif not self._flush_timer:
                self._flush_timer = self._loop.call_later(_BATCH_SECONDS, self._flush)
            job = self._next(origin) if len(self._waiting) == 1 else None
        self._begin()

    def _give_back(self, origin: str) -> None:
        """Report at once, with the jobs for a host that have not begun."""
        self._flush([job.id for job in self._waiting.pop(origin, ())])

    def _flush(self, returned: list[int] | None = None) -> None:
        if self._flush_timer:
            self._flush_timer.cancel()
        results, self._results, self._flush_timer = self._results, [], None
        self._report(WorkerUpdate(results, returned or []))

    def _report(self, report: WorkerUpdate) -> None:
        started = time.perf_counter()
        self._send(_encode(report))
        if self._visitor:
            self._visitor.client.busy += time.perf_counter() - started

    def _tick(self) -> None:
        self._watchdog.heartbeat()
        if not self._moved:  # slow answers hold our connections, and another worker may be free
            for origin in list(self._waiting):
                self._give_back(origin)
        (wall, cpu), self._clocks = self._clocks, (time.monotonic(), time.process_time())
        self._report(WorkerUpdate(load=(self._clocks[1] - cpu) / max(self._clocks[0] - wall, _TICK_SECONDS)))
        self._moved = False
        self._loop.call_later(_TICK_SECONDS, self._tick)
