"""Workers as Ray actors. Ray places them and carries the messages; the coordinator stays the only scheduler."""

import asyncio
from typing import TYPE_CHECKING, Any

import ray
from ray.exceptions import RayActorError, RayError

from crawler import __version__
from crawler.errors import JobError

if TYPE_CHECKING:
    from crawler.crawl.workers.worker import Worker


class Actor:
    """The worker's end, on a Ray node."""

    def __init__(self) -> None:
        self._worker: Worker | None = None
        self._updates: asyncio.Queue[bytes] = asyncio.Queue()

    async def start(self) -> str:
        from crawler.crawl.workers.worker import Worker

        self._worker = Worker(self._updates.put_nowait)
        self._worker.start()
        return __version__

    async def take(self, commands: list[bytes]) -> None:
        assert self._worker
        for command in commands:
            self._worker.take(command)

    async def updates(self) -> list[bytes]:
        return await _all_of(self._updates)


async def _all_of(queue: asyncio.Queue[bytes]) -> list[bytes]:
    return [await queue.get(), *(queue.get_nowait() for _ in range(queue.qsize()))]


class ActorChannel:
    """The coordinator's end."""

    def __init__(self, actor: Any) -> None:
        self._actor = actor
        self._commands: asyncio.Queue[bytes] = asyncio.Queue()
        self._updates: list[bytes] = []
        self._sender: asyncio.Task[None] | None = None

    @classmethod
    async def open(cls) -> "ActorChannel":
        # Reserving a CPU would leave a replacement waiting for ever on a cluster that has just lost a node. But Ray
        # places an actor that reserves nothing at random, whatever the strategy, so it reserves one byte of memory.
        remote: Any = ray.remote(Actor)
        return cls(remote.options(num_cpus=0, memory=1, scheduling_strategy="SPREAD").remote())

    async def _send_in_order(self) -> None:
        """Calls to an async actor may overtake each other, so one is under way at a time."""
        try:
            while True:
                await self._actor.take.remote(await _all_of(self._commands))
        except RayError:
            ray.kill(self._actor)  # `receive` then tells of the loss

    def send(self, data: bytes) -> None:
        self._commands.put_nowait(data)

    async def receive(self) -> bytes | None:
        try:
            if not self._sender:
                if (version := await self._actor.start.remote()) != __version__:
                    raise JobError(f"a Ray node has sitechart {version}, and this is {__version__}")
                self._sender = asyncio.create_task(self._send_in_order())
            self._updates = self._updates or await self._actor.updates.remote()
        except RayActorError:
            return None
        except RayError as error:
            raise JobError(f"Ray failed: {str(error).strip().splitlines()[-1]}") from error
        return self._updates.pop(0)

    async def close(self) -> None:
        if self._sender:
            self._sender.cancel()
        ray.kill(self._actor)
