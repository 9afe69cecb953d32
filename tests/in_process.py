"""The real worker on the coordinator's own event loop. Starting a process is half of the cost of a small crawl."""

import asyncio
from contextlib import contextmanager
from unittest.mock import patch

from crawler.crawl.workers.pool import Pool
from crawler.crawl.workers.watchdog import Watchdog
from crawler.crawl.workers.worker import Worker


class _NoWatchdog(Watchdog):
    """The real one ends its process, which here is pytest."""

    def __init__(self):
        pass

    def start(self):
        pass

    def heartbeat(self):
        pass


class _Channel:
    """Messages are encoded as for a process, and each is taken in a later turn of the loop."""

    def __init__(self):
        updates = asyncio.Queue()
        self.receive = updates.get
        self._worker = Worker(updates.put_nowait)
        self._worker.start()

    @classmethod
    async def open(cls):
        return cls()

    def send(self, data):
        asyncio.get_running_loop().call_soon(self._worker.take, data)

    async def close(self):
        """A worker has no way to close its connections, since its process is killed."""
        await asyncio.sleep(0)  # for the commands that it has yet to take
        if visitor := self._worker._visitor:
            await visitor._client.close()
            await visitor._anonymous_client.close()


@contextmanager
def worker_in_this_process():
    """Within the block, every crawl of this process has one such worker. It must not render."""
    with (
        patch("crawler.crawl.coordinator.Pool", lambda *_: Pool(_Channel.open, 1, 1)),
        patch("crawler.crawl.workers.worker.Watchdog", _NoWatchdog),
    ):
        yield
