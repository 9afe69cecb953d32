"""Workers as Ray actors. Ray places them and carries the messages; the coordinator stays the only scheduler."""

import asyncio
from typing import Any

import ray
from ray.exceptions import RayActorError, RayError

from crawler import __version__
from crawler.errors import JobError


class Actor:
    def __init__(self) -> None:
        self._reports: asyncio.Queue[bytes] = asyncio.Queue()

    async def start(self) -> str:
        from crawler.crawl.workers.worker import Worker

        self._worker = Worker(self._reports.put_nowait)
        return __version__

    async def take(self, orders: list[bytes]) -> None:
        for each in orders:
            self._worker.take(each)

    async def reports(self) -> list[bytes]:
        return await _all_of(self._reports)


async def _all_of(queue: asyncio.Queue[bytes]) -> list[bytes]:
    return [await queue.get(), *(queue.get_nowait() for _ in range(queue.qsize()))]


class ActorChannel:
    def __init__(self) -> None:
        # Reserving a CPU would leave a replacement waiting for ever on a cluster that has just lost a node.
        remote: Any = ray.remote(Actor)
        self._actor = remote.options(num_cpus=0, scheduling_strategy="SPREAD").remote()
        self._orders: asyncio.Queue[bytes] = asyncio.Queue()
        self._reports: list[bytes] = []
        self._sender: asyncio.Task[None] | None = None

    @classmethod
    async def open(cls) -> "ActorChannel":
        return cls()

    async def _send_in_order(self) -> None:
        """Calls to an async actor may overtake each other, so one is under way at a time."""
        try:
            while True:
                await self._actor.take.remote(await _all_of(self._orders))
        except RayError:
            ray.kill(self._actor)  # `receive` then tells of the loss

    def send(self, data: bytes) -> None:
        self._orders.put_nowait(data)

    async def receive(self) -> bytes | None:
        try:
            if not self._sender:
                if (version := await self._actor.start.remote()) != __version__:
                    raise JobError(f"a Ray node has sitechart {version}, and this is {__version__}")
                self._sender = asyncio.create_task(self._send_in_order())
            self._reports = self._reports or await self._actor.reports.remote()
        except RayActorError:
            return None
        except RayError as error:
            raise JobError(f"Ray failed: {str(error).strip().splitlines()[-1]}") from error
        return self._reports.pop(0)

    async def close(self) -> None:
        if self._sender:
            self._sender.cancel()
        ray.kill(self._actor)
