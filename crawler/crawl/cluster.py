"""Workers as Ray actors. Ray places them and carries the messages; the coordinator stays the only scheduler."""

import asyncio
import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from crawler import __version__
from crawler.errors import JobError

os.environ["RAY_USAGE_STATS_ENABLED"] = "0"  # Ray reads it on import

import ray
from ray.exceptions import RayActorError, RayError


class Actor:
    def __init__(self) -> None:
        self._reports: asyncio.Queue[bytes] = asyncio.Queue()

    async def start(self) -> str:
        from crawler.crawl.worker import Worker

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


@contextmanager
def connected(address: str) -> Iterator[int]:
    """Join a cluster, unless the calling program has, and give its number of cores."""
    joined = not ray.is_initialized()
    if joined:
        local: dict[str, Any] = {"include_dashboard": False, "_node_ip_address": "127.0.0.1"}
        try:
            ray.init(address, logging_level=logging.ERROR, log_to_driver=False, **(local if address == "local" else {}))
        except (OSError, ValueError, RuntimeError, RayError) as error:
            raise JobError(f"cannot join the Ray cluster at {address}: {error}") from error
    try:
        yield int(ray.cluster_resources().get("CPU", 1))
    finally:
        if joined:
            ray.shutdown()
