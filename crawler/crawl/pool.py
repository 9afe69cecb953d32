"""The workers: started, heard, replaced when they die, and added to under load."""

import asyncio
from collections import Counter
from collections.abc import Awaitable, Callable

from msgspec import msgpack

from crawler.crawl.messages import Brief, Channel, Job, Orders, Report, Share
from crawler.errors import JobError

_decode = msgpack.Decoder(Report).decode
_encode = msgpack.Encoder().encode
_FALSE_STARTS = 3
_BUSY_LOAD, _BUSY_TICKS = 0.8, 2


class Seat:
    """The place of one worker, whichever process fills it."""

    def __init__(self, index: int) -> None:
        self.index = index
        self.channel: Channel | None = None  # set while a worker is ready
        self.jobs: dict[int, str] = {}  # the origin of each job that it holds
        self.held: Counter[str] = Counter()
        self.heard = 0.0  # when it last reported
        self.busy_ticks = 0
        self._brief: Brief | None = None
        self._total = 0
        self._shares: dict[str, Share] = {}
        self._unsent: list[Job] = []

    def assign(self, job: Job, origin: str) -> None:
        self.jobs[job.id] = origin
        self.held[origin] += 1
        self._unsent.append(job)

    def release(self, job: int) -> None:
        self.held[self.jobs.pop(job)] -= 1

    def order(self, brief: Brief | None, total: int, shares: dict[str, Share]) -> None:
        """Send what the worker does not have yet."""
        changed = {origin: share for origin, share in shares.items() if self._shares.get(origin) != share}
        if self.channel and (self._unsent or changed or total != self._total):
            self.channel.send(_encode(Orders(None if brief is self._brief else brief, total, changed, self._unsent)))
            self._brief, self._total, self._unsent = brief, total, []
            self._shares |= changed


class Pool:
    def __init__(self, open_channel: Callable[[], Awaitable[Channel]], size: int, most: int) -> None:
        self.seats: list[Seat] = []
        self._open, self._size, self._most = open_channel, size, most
        self._tasks: list[asyncio.Task[None]] = []

    def start(
        self,
        on_report: Callable[[Seat, Report], None],
        on_loss: Callable[[Seat], None],
        on_failure: Callable[[Exception], None],
    ) -> None:
        self._on_report, self._on_loss, self._on_failure = on_report, on_loss, on_failure
        for _ in range(self._size):
            self._add()

    def _add(self) -> None:
        self.seats.append(Seat(len(self.seats)))
        self._tasks.append(asyncio.create_task(self._keep_filled(len(self.seats) - 1)))

    def grow_if_busy(self) -> bool:
        if len(self.seats) >= self._most or any(seat.busy_ticks < _BUSY_TICKS for seat in self.seats):
            return False
        for _ in range(min(len(self.seats), self._most - len(self.seats))):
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
                seat, channel = self.seats[index], await self._open()
                try:
                    await self._hear(seat, channel)
                    false_starts = 0 if seat.channel else false_starts + 1
                    self.seats[index] = Seat(index)
                    self._on_loss(seat)
                finally:
                    await channel.close()
            raise JobError("workers die as they start. Is there memory enough, and sitechart on every Ray node?")
        except Exception as error:
            self._on_failure(error)

    async def _hear(self, seat: Seat, channel: Channel) -> None:
        while (data := await channel.receive()) is not None:
            report = _decode(data)
            if report.refusal:
                raise JobError(report.refusal)
            if report.crash:
                raise RuntimeError(f"a worker failed on {report.crash}")
            if report.load is not None:
                seat.busy_ticks = seat.busy_ticks + 1 if report.load > _BUSY_LOAD else 0
            seat.channel = channel
            self._on_report(seat, report)
