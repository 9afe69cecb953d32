"""A worker as a child process. Messages cross its standard streams, each behind its length.

A worker is normally a new interpreter: multiprocessing would import the caller's main module again, and a fork is
unsafe beside the caller's threads. The command has neither, so it forks its first workers, which spares each of them
half of its imports. A crawl of SQLite's documentation takes 1.24 s that way, and 1.32 s with new interpreters.
"""

import asyncio
import gc
import os
import signal
import socket
import subprocess
import sys
import threading
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager, suppress
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple, NoReturn

from crawler.config import Options
from crawler.loop import run

_READ_AHEAD = 1 << 20  # bytes. A worker blocks once this much is unread, and the default of 64 KB is one large batch
_LENGTH = 4  # bytes before each message
_spawning = threading.Lock()  # uvloop raises if the loops of two threads start a process at once
# Ctrl-C must reach only the coordinator, which saves the crawl and then ends its workers. A terminal sends it to a
# whole process group, so each worker gets its own. Windows has no sessions, and ignores `start_new_session`.
if sys.platform == "win32":
    _OWN_GROUP: dict[str, Any] = {"creationflags": subprocess.CREATE_NEW_PROCESS_GROUP}
else:
    _OWN_GROUP: dict[str, Any] = {"start_new_session": True}


@contextmanager
def environment(**values: str) -> Iterator[None]:
    """Set variables within a block, for a library that takes its settings only from there."""
    before = {name: os.environ[name] for name in values if name in os.environ}
    os.environ.update(values)
    try:
        yield
    finally:
        for name in values:
            os.environ.pop(name, None)
        os.environ.update(before)


def _framed(data: bytes) -> bytes:
    return len(data).to_bytes(_LENGTH) + data


def pool_sizes(options: Options) -> tuple[int, int]:
    """How many workers to start with, and the most to grow to. Each needs a connection.

    Most crawls wait for their server, so a second worker is the most that starts before the load calls for it. A crawl
    that renders starts with one, since each worker has a browser.
    """
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    size = min(options.workers or min(cores, 1 if options.renders else 2), options.concurrency)
    return size, size if options.workers else max(size, min(cores, options.concurrency // 2))


class _Fork(NamedTuple):
    pid: int
    socket: socket.socket

    def kill(self) -> None:
        os.kill(self.pid, signal.SIGKILL)


_forks: list[_Fork] = []  # those that no channel has taken yet


@contextmanager
def forked_ahead(options: Options) -> Iterator[None]:
    """Fork the first workers of a crawl. The caller must own the process, and have no file of the state open yet."""
    forked: list[_Fork] = []
    try:
        if _can_fork() and not options.ray:
            for module in ("uvloop", "crawler.crawl.workers.messages"):  # these bring in all that both sides need
                import_module(module)
            with suppress(OSError):  # `open` starts what is missing, and reports if it cannot
                for _ in range(pool_sizes(options)[0]):
                    forked.append(_fork())
                    _forks.append(forked[-1])
        yield
    finally:
        while _forks:
            _forks.pop().socket.close()
        for fork in forked:
            fork.kill()
            os.waitpid(fork.pid, 0)


def _can_fork() -> bool:
    # With SIGCHLD ignored, the id of a dead worker could go to another process before we kill it.
    if sys.platform != "linux" or signal.getsignal(signal.SIGCHLD) is not signal.SIG_DFL:
        return False
    return len(list(Path("/proc/self/task").glob("*"))) == 1  # unlike `threading`, this counts the threads of C too


def _fork() -> _Fork:
    ours, theirs = socket.socketpair()
    if pid := os.fork():
        theirs.close()
        return _Fork(pid, ours)
    try:
        os.setsid()
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            signal.signal(number, signal.SIG_DFL)
        for stream in (0, 1):
            os.dup2(theirs.fileno(), stream)
        for inherited in (ours, *(earlier.socket for earlier in _forks)):
            inherited.close()
        serve()
    finally:  # the child must never return into the command
        os._exit(1)


class ProcessChannel:
    """The coordinator's end."""

    def __init__(
        self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter, end: Callable[[], Awaitable[None]]
    ) -> None:
        self._out = reader
        self._in = writer
        self._end = end

    @classmethod
    async def open(cls) -> "ProcessChannel":
        return await (cls._connect() if _forks else cls._spawn())

    @classmethod
    async def _connect(cls) -> "ProcessChannel":
        fork = _forks.pop()

        async def end() -> None:
            fork.kill()

        return cls(*await asyncio.open_connection(sock=fork.socket, limit=_READ_AHEAD), end)

    @classmethod
    async def _spawn(cls) -> "ProcessChannel":
        code = f"import sys; sys.path[:] = {list(map(str, sys.path))!r}; from {__name__} import serve; serve()"
        pipe = asyncio.subprocess.PIPE
        while not _spawning.acquire(blocking=False):
            await asyncio.sleep(0.001)
        try:
            process = await asyncio.create_subprocess_exec(
                sys.executable, "-c", code, stdin=pipe, stdout=pipe, limit=_READ_AHEAD, **_OWN_GROUP
            )
        finally:
            _spawning.release()
        reader, writer = process.stdout, process.stdin
        assert reader and writer

        async def end() -> None:
            with suppress(ProcessLookupError):
                process.kill()
            with suppress(ConnectionError):
                await reader.read()
            await process.wait()

        return cls(reader, writer, end)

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
        self._in.close()
        await self._end()


def serve() -> NoReturn:
    """The child's side. It ends when its input does, so it never outlives the coordinator."""
    if sys.platform == "win32":  # unlike Ctrl-C, Ctrl-Break reaches every process of the console
        signal.signal(signal.SIGBREAK, signal.SIG_IGN)
    # Imports make no garbage, and pages make little. Collecting less saves a new interpreter 0.05 s of the 1.8 s that
    # Python's documentation takes.
    gc.disable()
    # aiohttp reads every certificate twice as it is imported, and the client has a context of its own. Hiding them
    # saves 0.05 s of the 1.27 s that SQLite's documentation takes.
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
