"""Gives waiting jobs to workers, at each host's pace.

A host's connections are divided among the workers, and so is `--concurrency`: with five connections and two workers,
one worker's *quota* is three and the other's two. Each worker also holds a few jobs ready, so that it never waits for
the coordinator. It holds none for a host whose requests must be spaced, since only the coordinator can space those of
all workers. A round of scheduling visits only the hosts where something has changed, so its cost does not grow with
their number.

When a worker dies, the jobs that it held are run one at a time on the first worker. A job that kills a worker alone is
the cause.
"""

import asyncio
import heapq
import itertools
import math
from collections.abc import Iterable

from crawler.crawl.dispatch.host_queue import Host, PendingJob
from crawler.crawl.workers.messages import HostQuota, WorkerConfig
from crawler.crawl.workers.pool import Pool, WorkerSlot

# The work that a worker holds ready. It must outlast the 30 ms for which a worker gathers results and the coordinator's
# turn after that. Much more would leave jobs waiting at one worker while another is idle.
_PREFETCH_SECONDS = 0.12
_MOST_PREFETCH = 256  # jobs. When a worker dies, each that it held has to be run alone
_LATE_MESSAGE_SECONDS = 0.2  # how long after its death a worker's last messages may still arrive


def part_of(whole: int, position: int, parts: int) -> int:
    """Divides a number as evenly as it goes. The first positions get the remainder."""
    return whole // parts + (position % parts < whole % parts)


class Scheduler:
    """Invariant: the quotas of a host add up to its connections, and those of the workers to `--concurrency`."""

    def __init__(self, pool: Pool, concurrency: int) -> None:
        self.prefetch = 1
        self._pool = pool
        self._concurrency = concurrency
        self._loop = asyncio.get_running_loop()
        self._config: WorkerConfig | None = None
        self._has_long_jobs = False  # a job may make several requests, as one that renders a page does
        self._busy: dict[Host, None] = {}  # the hosts with jobs waiting or at a worker
        self._changed: dict[Host, None] = {}  # those to visit in the next round
        self._alarms: list[tuple[float, int, Host | PendingJob]] = []  # a heap of the hosts and retries due later
        self._sleeping: set[Host] = set()  # the hosts in that heap
        self._serials = itertools.count()
        self._timer: asyncio.TimerHandle | None = None
        self._isolated: list[PendingJob] = []  # jobs of dead workers
        self._last_death = 0.0
        self._layout: tuple[int, list[WorkerSlot]] = (0, [])  # how many workers there were, and which took jobs
        self._is_draining = False  # the pool has grown, and an old worker still holds more than its new share
        self._is_stopped = False

    def configure(self, config: WorkerConfig) -> None:
        self._config = config
        self._has_long_jobs = bool(config.extraction.render or config.public_origins)

    def stop(self) -> None:
        self._is_stopped = True

    def adapt(self, results_per_second: float) -> None:
        """Fit the number of workers, and of the jobs that each holds ready, to the speed of the crawl."""
        wanted = round(results_per_second / len(self._pool.slots) * _PREFETCH_SECONDS)
        self.prefetch = min(max(1, wanted, self.prefetch // 2), _MOST_PREFETCH)
        self._is_draining |= self._pool.grow_if_busy()

    def is_busy(self, host: Host) -> bool:
        return bool(host.waiting or host.checks) or any(slot.held[host] for slot in self._pool.slots)

    def touch(self, host: Host) -> None:
        """Something has changed for a host: its queue, its pace, or its free connections."""
        self._changed[host] = None

    def queue(self, pending: PendingJob) -> None:
        (pending.host.checks if pending.is_check else pending.host.waiting).append(pending)
        self._changed[pending.host] = None

    def queue_first(self, pending: PendingJob) -> None:
        if pending.is_dropped:
            return
        if pending.killed_worker:
            self._isolated.append(pending)
        else:
            (pending.host.checks if pending.is_check else pending.host.waiting).appendleft(pending)
        self.touch(pending.host)

    def queue_at(self, when: float, item: Host | PendingJob) -> None:
        heapq.heappush(self._alarms, (when, next(self._serials), item))

    def recall(self, host: Host) -> None:
        """Have the workers return the jobs for a host that they have not begun."""
        for slot in self._pool.slots:
            slot.recall(host)

    def take_back(self, slot: WorkerSlot, serial: int, now: float) -> PendingJob:
        """A worker has finished a job, or has returned it."""
        pending = slot.release(serial)
        self._changed[pending.host] = None
        if self._has_long_jobs:
            pending.host.throttle.wait_from(now)
        return pending

    def isolate(self, jobs: Iterable[PendingJob]) -> None:
        """Take the jobs of a worker that has died."""
        self._last_death = self._loop.time()
        for pending in jobs:
            pending.killed_worker = True
            self.queue_first(pending)

    def unfinished(self) -> list[PendingJob]:
        """Every job, wherever it is."""
        jobs = [item for _, _, item in self._alarms if isinstance(item, PendingJob)]
        jobs += self._isolated
        for host in self._busy | self._changed:
            jobs += [*host.checks, *host.waiting]
        for slot in self._pool.slots:
            jobs += slot.jobs.values()
        return [pending for pending in jobs if not pending.is_dropped]

    def drop(self, jobs: Iterable[PendingJob]) -> None:
        """Those that a worker has begun will still end, and are then ignored."""
        hosts = set()
        for pending in jobs:
            pending.is_dropped = True
            hosts.add(pending.host)
        self._isolated = [pending for pending in self._isolated if not pending.is_dropped]
        for host in hosts:
            for queue in (host.checks, host.waiting):
                kept = [pending for pending in queue if not pending.is_dropped]
                queue.clear()
                queue.extend(kept)
            self.recall(host)
            self.touch(host)

    def run(self) -> None:
        """One round: hand out what may go now, and set a timer for what must wait."""
        if self._is_stopped:
            return
        now = self._loop.time()
        slots = self._pool.slots
        self._wake(now)
        is_isolating = bool(self._isolated) or slots[0].is_isolating
        takers = self._takers(is_isolating=is_isolating)
        if self._layout != (len(slots), takers):
            self._layout = (len(slots), takers)
            self._changed |= self._busy
        changed = self._changed
        self._changed = {}
        for host in changed:
            self._serve(host, takers, now)
        wake = self._run_isolated(slots[0], now) if self._isolated and not self._is_draining else math.inf
        for slot in slots:
            slot.send(self._config, part_of(self._concurrency, slot.index, len(slots)))
        if self._timer:
            self._timer.cancel()
        wake = min(wake, self._alarms[0][0]) if self._alarms else wake
        self._timer = self._loop.call_later(max(wake - now, 0.001), self.run) if wake < math.inf else None

    def _wake(self, now: float) -> None:
        while self._alarms and self._alarms[0][0] <= now:
            item = heapq.heappop(self._alarms)[2]
            if isinstance(item, Host):
                self._sleeping.discard(item)
                self.touch(item)
            else:
                self.queue_first(item)

    def _takers(self, *, is_isolating: bool) -> list[WorkerSlot]:
        """The workers that can be given jobs now."""
        slots = self._pool.slots
        # New workers take their connections from the old ones, which must first be down to what is left to them.
        self._is_draining = self._is_draining and any(
            len(slot.jobs) > part_of(self._concurrency, slot.index, len(slots)) for slot in slots
        )
        if self._is_draining:
            return []
        return [slot for slot in slots[1 if is_isolating else 0 :] if slot.is_ready]

    def _quota(self, host: Host, slot: WorkerSlot) -> HostQuota:
        throttle = host.throttle
        # A job that makes several requests spaces them itself, which holds only if it runs alone.
        connections = 1 if self._has_long_jobs and throttle.delay else throttle.connections
        # Each host's first connection goes to another worker, or many small hosts would all load the first.
        return HostQuota(part_of(connections, slot.index - host.index, len(self._pool.slots)), throttle.delay)

    def _serve(self, host: Host, takers: list[WorkerSlot], now: float) -> None:
        """Give each of a host's jobs to the worker with the most room, until the workers or the pace allow no more."""
        if not self.is_busy(host):
            host.throttle.lacks_work()
            self._busy.pop(host, None)
            return
        self._busy[host] = None
        free: dict[WorkerSlot, int] = {}  # connections; below 0, the worker holds that many jobs ready
        for slot in self._pool.slots:
            quota = self._quota(host, slot)
            if not slot.is_isolating:
                slot.set_quota(host, quota)
            if quota.connections and slot in takers:
                free[slot] = quota.connections - slot.held[host]
        throttle = host.throttle
        prefetch = 0 if throttle.delay or throttle.pauses or host.is_paused else self.prefetch
        while free and (queue := host.checks or (None if host.is_paused else host.waiting)):
            slot = max(free, key=free.__getitem__)
            if free[slot] <= -prefetch:
                return
            if now < throttle.not_before:
                throttle.lacks_work()
                if host not in self._sleeping:
                    self._sleeping.add(host)
                    self.queue_at(throttle.not_before, host)
                return
            free[slot] -= 1
            self._assign(queue.popleft(), slot, now)
        if not free or max(free.values()) > 0:
            throttle.lacks_work()

    def _run_isolated(self, slot: WorkerSlot, now: float) -> float:
        """Gives the time at which to try again."""
        # Workers can die together. Wait for proof that this one is alive, or an innocent URL would get the blame.
        if slot.jobs or slot.heard <= self._last_death + _LATE_MESSAGE_SECONDS:
            return math.inf
        host = self._isolated[-1].host
        if now < host.throttle.not_before:
            return host.throttle.not_before
        slot.set_quota(host, HostQuota(1, host.throttle.delay))
        self._assign(self._isolated.pop(), slot, now)
        return math.inf

    def _assign(self, pending: PendingJob, slot: WorkerSlot, now: float) -> None:
        pending.sent = now
        pending.host.throttle.sent(now)
        slot.assign(next(self._serials), pending)
