"""A worker as a child process. Messages cross its standard streams, each behind its length."""

import asyncio
import gc
import os
import signal
import subprocess
import sys
import threading
from contextlib import suppress
from typing import Any, NoReturn

from crawler.crawl.workers.environment import environment
from crawler.loop import run

_LENGTH = 4
_spawning = threading.Lock()  # uvloop raises if the loops of two threads start a process at once
# Ctrl-C must reach only the coordinator, which saves the crawl and then ends its workers. A terminal sends it to a
# whole process group, so each worker gets its own. Windows has no sessions, and ignores `start_new_session`.
if sys.platform == "win32":
    _OWN_GROUP: dict[str, Any] = {"creationflags": subprocess.CREATE_NEW_PROCESS_GROUP}
else:
    _OWN_GROUP: dict[str, Any] = {"start_new_session": True}


def _framed(data: bytes) -> bytes:
    return len(data).to_bytes(_LENGTH) + data


class ProcessChannel:
    """The coordinator's end."""

    def __init__(self, process: asyncio.subprocess.Process) -> None:
        assert process.stdin and process.stdout
        self._process = process
        self._in = process.stdin
        self._out = process.stdout

    @classmethod
    async def open(cls) -> "ProcessChannel":
        # multiprocessing would import the caller's main module again, and a fork is unsafe beside its threads.
        code = f"import sys; sys.path[:] = {list(map(str, sys.path))!r}; from {__name__} import serve; serve()"
        pipe = asyncio.subprocess.PIPE
        while not _spawning.acquire(blocking=False):
            await asyncio.sleep(0.001)
        try:
            process = await asyncio.create_subprocess_exec(
                sys.executable, "-c", code, stdin=pipe, stdout=pipe, limit=1 << 20, **_OWN_GROUP
            )
        finally:
            _spawning.release()
        return cls(process)

    def send(self, data: bytes) -> None:
        if not self._in.is_closing():
            self._in.write(_framed(data))

    async def receive(self) -> bytes | None:
        try:
            return await self._out.readexactly(int.from_bytes(await self._out.readexactly(_LENGTH)))
        except (asyncio.IncompleteReadError, ConnectionError):
            return None

    async def close(self) -> None:
        """A worker keeps nothing, and a browser ends when its pipe to the worker closes."""
        with suppress(ProcessLookupError):
            self._process.kill()
        self._in.close()
        with suppress(ConnectionError):
            await self._out.read()
        await self._process.wait()


def serve() -> NoReturn:
    """The child's side. It ends when its input does, so it never outlives the coordinator."""
    if sys.platform == "win32":  # unlike Ctrl-C, Ctrl-Break reaches every process of the console
        signal.signal(signal.SIGBREAK, signal.SIG_IGN)
    gc.disable()  # imports make no garbage
    # aiohttp reads every certificate twice as it is imported, a quarter of our start. The client has its own context.
    with environment(SSL_CERT_FILE=os.devnull):
        from crawler.crawl.workers.worker import Worker
    gc.freeze()
    gc.set_threshold(10_000)
    gc.enable()
    # Nothing that a library prints or reads may touch the two streams.
    incoming = os.fdopen(os.dup(0), "rb")
    outgoing = os.fdopen(os.dup(1), "wb")
    for stream in (0, 1):
        os.dup2(os.open(os.devnull, os.O_RDWR), stream)

    def send(data: bytes) -> None:
        try:
            outgoing.write(_framed(data))
            outgoing.flush()
        except OSError:
            os._exit(0)

    def listen(loop: asyncio.AbstractEventLoop, worker: Worker) -> None:
        with suppress(OSError):
            while (size := int.from_bytes(incoming.read(_LENGTH))) and len(data := incoming.read(size)) == size:
                loop.call_soon_threadsafe(worker.take, data)
        os._exit(0)

    async def work() -> None:
        worker = Worker(send)
        worker.start()
        threading.Thread(target=listen, args=(asyncio.get_running_loop(), worker), daemon=True).start()
        await asyncio.Event().wait()

    run(work())
    os._exit(0)
