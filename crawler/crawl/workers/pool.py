"""The workers: started, heard, replaced when they die, and added to under load."""

import asyncio
from collections import Counter
from collections.abc import Awaitable, Callable

from msgspec import msgpack

from crawler.crawl.workers.messages import Channel, HostQuota, Job, WorkerCommand, WorkerConfig, WorkerUpdate
from crawler.errors import JobError

_decode = msgpack.Decoder(WorkerUpdate).decode
_encode = msgpack.Encoder().encode
_FALSE_STARTS = 3
_BUSY_LOAD, _BUSY_TICKS = 0.8, 2


class WorkerSlot:
    """The place of one worker, whichever process fills it."""

    def __init__(self, index: int) -> None:
        self.index = index
        self.channel: Channel | None = None  # set while a worker is ready
        self.jobs: dict[int, str] = {}  # the origin of each job that it holds
        self.held: Counter[str] = Counter()
        self.heard = 0.0  # when it last reported
        self.busy_ticks = 0
        self._brief: WorkerConfig | None = None
        self._total = 0
        self._shares: dict[str, HostQuota] = {}
        self._unsent: list[Job] = []

    def assign(self, job: Job, origin: str) -> None:
        self.jobs[job.id] = origin
        self.held[origin] += 1
        self._unsent.append(job)

    def release(self, job: int) -> None:
        self.held[self.jobs.pop(job)] -= 1

    def order(self, brief: WorkerConfig | None, total: int, shares: dict[str, HostQuota]) -> None:
        """Send what the worker does not have yet."""
        changed = {origin: share for origin, share in shares.items() if self._shares.get(origin) != share}
        if self.channel and (self._unsent or changed or total != self._total):
            self.channel.send(
                _encode(WorkerCommand(None if brief is self._brief else brief, total, changed, self._unsent))
            )
            self._brief, self._total, self._unsent = brief, total, []
            self._shares |= changed


class Pool:
    def __init__(self, open_channel: Callable[[], Awaitable[Channel]], size: int, most: int) -> None:
        self.slots: list[WorkerSlot] = []
        self._open, self._size, self._most = open_channel, size, most
        self._tasks: list[asyncio.Task[None]] = []

    def start(
        self,
        on_report: Callable[[WorkerSlot, WorkerUpdate], None],
        on_loss: Callable[[WorkerSlot], None],
        on_failure: Callable[[Exception], None],
    ) -> None:
        self._on_report, self._on_loss, self._on_failure = on_report, on_loss, on_failure
        for _ in range(self._size):
            self._add()

    def _add(self) -> None:
        self.slots.append(WorkerSlot(len(self.slots)))
        self._tasks.append(asyncio.create_task(self._keep_filled(len(self.slots) - 1)))

    def grow_if_busy(self) -> bool:
        if len(self.slots) >= self._most or any(slot.busy_ticks < _BUSY_TICKS for slot in self.slots):
            return False
        for _ in range(min(len(self.slots), self._most - len(self.slots))):
            self._add()
        return True

    async def close(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    async def _keep_filled(self, index: int) -> None:
        try:
            false_starts = 0
            while false_starts < _FALSE_STARTS:
                slot, channel = self.slots[index], await self._open()
                try:
                    await self._hear(slot, channel)
                    false_starts = 0 if slot.channel else false_starts + 1
                    self.slots[index] = WorkerSlot(index)
                    self._on_loss(slot)
                finally:
                    await channel.close()
            raise JobError("workers die as they start. Is there memory enough, and sitechart on every Ray node?")
        except Exception as error:
            self._on_failure(error)

    async def _hear(self, slot: WorkerSlot, channel: Channel) -> None:
        while (data := await channel.receive()) is not None:
            report = _decode(data)
            if report.refusal:
                raise JobError(report.refusal)
            if report.crash:
                raise RuntimeError(f"a worker failed on {report.crash}")
            if report.load is not None:
                slot.busy_ticks = slot.busy_ticks + 1 if report.load > _BUSY_LOAD else 0
            slot.channel = channel
            self._on_report(slot, report)
