"""The API's query runs in a child process, which can be watched and ended without harm to the caller.

DuckDB's memory limit does not count long strings and lists, and it looks for an interrupt only between chunks of rows,
while one function call may take hours. The child sends pickles: the names of the columns, then batches of rows, then
an empty batch. An error may take the place of any of them.
"""

import os
import pickle
import shutil
import signal
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from typing import Any, NamedTuple, NoReturn

import psutil

from crawler.errors import JobError
from crawler.tables.query import Bounds, Question, answer, past_limit

WATCH_SECONDS = 0.01  # between checks of its memory. In that time a process can take some tens of megabytes


class Answer(NamedTuple):
    columns: list[str]
    rows: Iterator[tuple[Any, ...]]
    bounds: Bounds

    def in_memory(self) -> list[dict[str, Any]]:
        rows, size = [], 0
        for row in self.rows:
            rows.append(dict(zip(self.columns, row)))
            size += sys.getsizeof(rows[-1]) + sum(map(_size_of, row))
            if size > self.bounds.memory:
                raise past_limit("memory for its rows", self.bounds.memory)
        return rows


def _size_of(value: object) -> int:
    if value is None:
        return 0
    if isinstance(value, dict):
        return sys.getsizeof(value) + sum(map(_size_of, (*value, *value.values())))
    return sys.getsizeof(value) + (sum(map(_size_of, value)) if isinstance(value, list | tuple) else 0)


@contextmanager
def asked(question: Question) -> Iterator[Answer]:
    """Leaving the block ends the query, however far it has come."""
    code = f"import sys; sys.path[:] = {list(map(str, sys.path))!r}; from {__name__} import serve; serve()"
    pipe = subprocess.PIPE
    # Its error stream is closed off, since Ctrl-C would print a traceback there while it starts.
    child = psutil.Popen([sys.executable, "-c", code], stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL)
    ended, too_large = threading.Event(), threading.Event()

    def watch() -> None:
        with suppress(psutil.Error):
            while not ended.wait(WATCH_SECONDS):
                if child.memory_info().rss > question.bounds.memory:
                    too_large.set()
                    child.kill()

    def receive() -> Any:
        try:
            message = pickle.load(child.stdout)
        except (EOFError, pickle.UnpicklingError):
            if too_large.is_set():
                raise past_limit("memory", question.bounds.memory) from None
            raise JobError(f"the query's process ended with code {child.wait()}. Did memory run out?") from None
        if isinstance(message, Exception):
            raise message
        return message

    try:
        threading.Thread(target=watch, daemon=True).start()
        pickle.dump(question, child.stdin)
        child.stdin.flush()
        yield Answer(receive(), (row for batch in iter(receive, []) for row in batch), question.bounds)
    finally:
        ended.set()
        with suppress(psutil.NoSuchProcess):
            child.kill()
        child.communicate()
        shutil.rmtree(question.spill, ignore_errors=True)


@contextmanager
def asked_here(question: Question) -> Iterator[Answer]:
    """For a caller that watches its own process, and may end it."""
    with closing(answer(question)) as messages:
        yield Answer(next(messages), (row for batch in messages for row in batch), question.bounds)


def serve() -> NoReturn:
    """The child's side. It ends when its input does, so it never outlives the caller, even one that is killed."""
    for name in ("SIGINT", "SIGTERM", "SIGHUP"):  # they may reach the caller too, and we must outlive it to clear up
        if number := getattr(signal, name, None):
            signal.signal(number, signal.SIG_IGN)
    question: Question = pickle.load(sys.stdin.buffer)

    def end_with_the_caller() -> NoReturn:
        sys.stdin.buffer.read()
        shutil.rmtree(question.spill, ignore_errors=True)
        os._exit(0)

    def send(message: object) -> None:
        pickle.dump(message, sys.stdout.buffer)
        sys.stdout.buffer.flush()

    threading.Thread(target=end_with_the_caller).start()
    try:
        for message in answer(question):
            send(message)
    except Exception as error:
        send(error)
    sys.exit()
