"""The workers: started, listened to, replaced when they die, and added to under load."""

import asyncio
import logging
from collections import Counter
from collections.abc import Awaitable, Callable
from typing import Protocol

from msgspec import msgpack

from crawler.crawl.dispatch.host_queue import Host, PendingJob
from crawler.crawl.workers.messages import AnyJob, Channel, HostQuota, WorkerCommand, WorkerConfig, WorkerUpdate
from crawler.errors import JobError

_decode = msgpack.Decoder(WorkerUpdate).decode
_encode = msgpack.Encoder().encode
_FALSE_STARTS = 3  # workers in a row that die before their first report. One may be bad luck, such as a lost Ray node
_BUSY_LOAD = 0.8  # a worker is busy when it has used this much of a core, so that it has little left to give
_BUSY_REPORTS = 2  # in this many reports in a row, since one large page can fill the time of one
_log = logging.getLogger(__name__)


class WorkerSlot:
    """The coordinator's view of one worker: the jobs that it holds, and what it has yet to be told."""

    def __init__(self, index: int) -> None:
        self.index = index
        self.jobs: dict[int, PendingJob] = {}  # by serial number
        self.held: Counter[Host] = Counter()
        self.heard = 0.0  # when it last reported
        self._channel: Channel | None = None  # from its first report on
        self._busy_reports = 0
        self._config: WorkerConfig | None = None
        self._connections = 0
        self._quotas: dict[str, HostQuota] = {}
        self._new_quotas: dict[str, HostQuota] = {}
        self._paused: list[str] = []
        self._new_jobs: list[tuple[int, AnyJob]] = []

    @property
    def is_ready(self) -> bool:
        return self._channel is not None

    @property
    def is_busy(self) -> bool:
        return self._busy_reports >= _BUSY_REPORTS

    @property
    def is_isolating(self) -> bool:
        """Whether it runs, alone, a job that may have killed another worker."""
        return len(self.jobs) == 1 and next(iter(self.jobs.values())).killed_worker

    def note_report(self, channel: Channel, load: float | None, now: float) -> None:
        self._channel = channel
        self.heard = now
        if load is not None:
            self._busy_reports = self._busy_reports + 1 if load > _BUSY_LOAD else 0

    def assign(self, serial: int, pending: PendingJob) -> None:
        self.jobs[serial] = pending
        self.held[pending.host] += 1
        self._new_jobs.append((serial, pending.job))

    def release(self, serial: int) -> PendingJob:
        pending = self.jobs.pop(serial)
        self.held[pending.host] -= 1
        return pending

    def set_quota(self, host: Host, quota: HostQuota) -> None:
        if self._quotas.get(host.origin) != quota:
            self._quotas[host.origin] = self._new_quotas[host.origin] = quota

    def recall(self, host: Host) -> None:
        if self.held[host]:
            self._paused.append(host.origin)

    def send(self, config: WorkerConfig | None, connections: int) -> None:
        """Tell the worker what it does not know yet."""
        if self._channel and (self._new_jobs or self._new_quotas or self._paused or connections != self._connections):
            new_config = None if config is self._config else config
            command = WorkerCommand(new_config, connections, self._new_quotas, self._paused, self._new_jobs)
            self._channel.send(_encode(command))
            self._config = config
            self._connections = connections
            self._new_quotas = {}
            self._paused = []
            self._new_jobs = []


class Listener(Protocol):
    """Is told what happens to the workers."""

    def on_update(self, slot: WorkerSlot, update: WorkerUpdate) -> None: ...

    def on_death(self, slot: WorkerSlot) -> None: ...

    def on_failure(self, error: Exception) -> None:
        """The crawl cannot go on."""


class Pool:
    """Keeps a live worker in every slot. It starts with `size` slots, and may grow to `max_size`."""

    def __init__(self, open_channel: Callable[[], Awaitable[Channel]], size: int, max_size: int) -> None:
        self.slots: list[WorkerSlot] = []
        self._open_channel = open_channel
        self._size = size
        self._max_size = max_size
        self._listener: Listener | None = None
        self._tasks: list[asyncio.Task[None]] = []

    def start(self, listener: Listener) -> None:
        self._listener = listener
        self._add(self._size)

    def grow_if_busy(self) -> bool:
        """Double the pool if every worker is short of CPU."""
        if len(self.slots) >= self._max_size or not all(slot.is_busy for slot in self.slots):
            return False
        self._add(min(len(self.slots), self._max_size - len(self.slots)))
        _log.info("every worker is busy; there are now %d", len(self.slots))
        return True

    async def close(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    def _add(self, count: int) -> None:
        assert self._listener
        for index in range(len(self.slots), len(self.slots) + count):
            self.slots.append(WorkerSlot(index))
            self._tasks.append(asyncio.create_task(self._keep_filled(index, self._listener)))

    async def _keep_filled(self, index: int, listener: Listener) -> None:
        try:
            false_starts = 0
            while false_starts < _FALSE_STARTS:
                slot = self.slots[index]
                channel = await self._open_channel()
                try:
                    await _listen(slot, channel, listener)
                    false_starts = 0 if slot.is_ready else false_starts + 1
                    self.slots[index] = WorkerSlot(index)
                    listener.on_death(slot)
                finally:
                    await channel.close()
            raise JobError("workers die as they start. Is there memory enough, and sitechart on every Ray node?")
        except Exception as error:
            listener.on_failure(error)


async def _listen(slot: WorkerSlot, channel: Channel, listener: Listener) -> None:
    """Pass on a worker's updates until it dies."""
    loop = asyncio.get_running_loop()
    while (data := await channel.receive()) is not None:
        update = _decode(data)
        if update.error:
            raise JobError(update.error)
        if update.crash:
            raise RuntimeError(f"a worker failed on {update.crash}")
        slot.note_report(channel, update.load, loop.time())
        listener.on_update(slot, update)
