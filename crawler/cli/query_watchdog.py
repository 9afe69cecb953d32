"""Ends `sitechart query` when its query takes too much memory, or does not stop on Ctrl-C.

DuckDB cannot always be stopped from inside. The API therefore runs a query in a child process. The command owns its
process, so a thread watches the query and can end the whole process.
"""

import os
import select
import shutil
import signal
import socket
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import NoReturn

import psutil

from crawler.cli.terminal import say
from crawler.model.runs import Exit
from crawler.tables.query import Question, past_limit
from crawler.tables.query_process import WATCH_SECONDS, Answer, asked_here

_PATIENCE_SECONDS = 0.5  # DuckDB gets this long to stop by itself after a signal


@contextmanager
def watched(question: Question) -> Iterator[Answer]:
    """Answer a question while a thread watches.

    Python runs no signal handler during a call into DuckDB, but it does write to the wakeup socket, which the thread
    reads.
    """
    process, ended = psutil.Process(), threading.Event()
    most = process.memory_info().rss + question.bounds.memory
    too_large = past_limit("memory", question.bounds.memory)
    signalled, wakeup = socket.socketpair()
    wakeup.setblocking(False)

    def end(message: str, code: Exit) -> NoReturn:
        with suppress(OSError):  # renamed first, so that DuckDB can add no file
            shutil.rmtree(question.spill.rename(question.spill.with_suffix(".ended")))
        say(message)
        os._exit(code)

    def watch() -> None:
        while not ended.is_set():
            if select.select([signalled], [], [], WATCH_SECONDS)[0] and not ended.wait(_PATIENCE_SECONDS):
                end("Interrupted.", Exit.INTERRUPTED)
            if process.memory_info().rss > most:
                end(f"sitechart: {too_large}", Exit.FAILED)

    thread = threading.Thread(target=watch, daemon=True)
    with signalled, wakeup, _allocations_limited(process, question.bounds.memory):
        before = signal.set_wakeup_fd(wakeup.fileno())
        thread.start()
        try:
            with asked_here(question) as answer:
                yield answer
        except MemoryError:
            raise too_large from None
        finally:
            ended.set()
            signal.set_wakeup_fd(before)
            thread.join()


@contextmanager
def _allocations_limited(process: psutil.Process, memory: int) -> Iterator[None]:
    """Have the kernel refuse memory too, because no thread runs while one giant value becomes a Python object.

    The kernel also counts memory that is reserved and never touched, so its limit is twice ours.
    """
    if sys.platform != "linux":
        yield
        return
    soft, hard = process.rlimit(psutil.RLIMIT_DATA)
    most = process.memory_info().data + 2 * memory
    process.rlimit(psutil.RLIMIT_DATA, (most if soft == psutil.RLIM_INFINITY else min(most, soft), hard))
    try:
        yield
    finally:
        process.rlimit(psutil.RLIMIT_DATA, (soft, hard))
