"""A worker turns jobs into results and keeps nothing durable. It is the same in a local process and in a Ray actor."""

import asyncio
import time
import traceback
from collections import Counter, defaultdict, deque
from collections.abc import Callable

from msgspec import msgpack
from msgspec.structs import replace

from crawler.crawl.workers.messages import AnyJob, HostQuota, Result, WorkerCommand, WorkerUpdate
from crawler.crawl.workers.visit import Visitor, failed_with
from crawler.crawl.workers.watchdog import Watchdog
from crawler.errors import JobError
from crawler.web.urls import origin_of

# How long results gather while the worker has other jobs to go on with. Each message costs the coordinator a round of
# scheduling, and each wait delays the links that the results hold.
_BATCH_SECONDS = 0.03
_TICK_SECONDS = 0.5  # between reports of the load. No job waits much longer at a worker whose connections are stuck
_decode = msgpack.Decoder(WorkerCommand).decode
_encode = msgpack.Encoder().encode


class Worker:
    """Runs the jobs that it is given, never on more connections than its quotas allow.

    It reports results in small batches. It returns the jobs that it has not begun when their host is throttling or
    paused, or when they wait for connections that another worker may have free.
    """

    def __init__(self, send: Callable[[bytes], None]) -> None:
        self._send = send
        self._loop = asyncio.get_running_loop()
        self._watchdog = Watchdog()
        self._visitor: Visitor | None = None
        self._free_connections = 0
        self._connections = 0
        self._quotas: dict[str, HostQuota] = {}
        self._waiting: dict[str, deque[tuple[int, AnyJob]]] = defaultdict(deque)  # by origin; no queue is empty
        self._running: Counter[str] = Counter()
        self._tasks: set[asyncio.Task[None]] = set()
        self._results: list[tuple[int, Result]] = []
        self._flush_timer: asyncio.Handle | None = None
        self._made_progress = False  # a job has ended since the last tick
        self._wall_time = time.monotonic()
        self._cpu_time = time.process_time()

    def start(self) -> None:
        self._watchdog.start()
        self._tick()

    def take(self, data: bytes) -> None:
        """Obey one `WorkerCommand`."""
        try:
            command = _decode(data)
            if command.config and self._visitor:
                self._visitor.reconfigure(command.config)
            elif command.config:
                self._visitor = Visitor(command.config, self._watchdog)
            self._free_connections += command.connections - self._connections
            self._connections = command.connections
            self._quotas |= command.quotas
            for origin in command.paused:
                self._give_back(origin)
            for entry in command.jobs:
                self._waiting[origin_of(entry[1].url)].append(entry)
            for origin, quota in command.quotas.items():
                if not quota.connections and origin in self._waiting:
                    self._give_back(origin)
            self._begin()
        except Exception:
            self._report(WorkerUpdate(crash=traceback.format_exc()))

    def _begin(self) -> None:
        for origin in list(self._waiting) if self._free_connections > 0 else ():
            while entry := self._next(origin):
                task = self._loop.create_task(self._work(origin, *entry))
                self._tasks.add(task)
                task.add_done_callback(self._tasks.discard)
            if self._free_connections <= 0:
                return

    def _next(self, origin: str) -> tuple[int, AnyJob] | None:
        """A waiting job for a host, if a connection is free. The host then goes to the back of the line."""
        if origin not in self._waiting or self._free_connections <= 0:
            return None
        if self._running[origin] >= self._quotas[origin].connections:
            return None
        self._running[origin] += 1
        self._free_connections -= 1
        jobs = self._waiting.pop(origin)
        if len(jobs) > 1:
            self._waiting[origin] = jobs
        return jobs.popleft()

    async def _work(self, origin: str, serial: int, job: AnyJob) -> None:
        assert self._visitor
        started = time.monotonic()
        released = 0.0

        def release() -> None:
            nonlocal released
            if not released:
                released = time.monotonic()
                self._running[origin] -= 1
                self._free_connections += 1
                self._begin()

        try:
            result = await self._visitor.visit(job, self._quotas[origin].delay, release)
        except JobError as error:
            self._report(WorkerUpdate(error=str(error)))
            return
        self._made_progress = True
        self._results.append((serial, replace(result, seconds=(released or time.monotonic()) - started)))
        if result.reading.facts.throttled or origin not in self._waiting:
            self._give_back(origin)
        elif not self._flush_timer:
            self._flush_timer = self._loop.call_later(_BATCH_SECONDS, self._flush)
        release()

    def _give_back(self, origin: str) -> None:
        """Report at once, with the jobs for a host that have not begun."""
        self._flush([serial for serial, _ in self._waiting.pop(origin, ())])

    def _flush(self, returned: list[int] | None = None) -> None:
        if self._flush_timer:
            self._flush_timer.cancel()
            self._flush_timer = None
        results = self._results
        self._results = []
        self._report(WorkerUpdate(results, returned or [], self._visitor.take_requests() if self._visitor else 0))

    def _report(self, update: WorkerUpdate) -> None:
        started = time.perf_counter()
        try:
            data = _encode(update)
        except UnicodeError:  # a page's text held a lone surrogate, which MessagePack cannot carry
            data = _encode(replace(update, results=[_sendable(*entry) for entry in update.results]))
        self._send(data)
        if self._visitor:
            self._visitor.add_busy(time.perf_counter() - started)

    def _tick(self) -> None:
        self._watchdog.heartbeat()
        if not self._made_progress:  # slow responses hold our connections, and another worker may be free
            for origin in list(self._waiting):
                self._give_back(origin)
        self._made_progress = False
        wall_time = time.monotonic()
        cpu_time = time.process_time()
        self._report(WorkerUpdate(load=(cpu_time - self._cpu_time) / max(wall_time - self._wall_time, _TICK_SECONDS)))
        self._wall_time = wall_time
        self._cpu_time = cpu_time
        self._loop.call_later(_TICK_SECONDS, self._tick)


def _sendable(serial: int, result: Result) -> tuple[int, Result]:
    try:
        _encode(result)
    except UnicodeError as error:
        return serial, failed_with(error, result.id)
    return serial, result
