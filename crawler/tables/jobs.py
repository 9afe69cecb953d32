"""Jobs that a second connection does on a thread of its own. DuckDB releases the GIL, so that uses a second core.

When the first connection has nothing left to do, it takes over jobs that have not begun. That saves 0.1 s of the 8.6 s
that the JDK site takes, against a plain thread pool.
"""

import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, Generic, TypeVar

C = TypeVar("C")
T = TypeVar("T")


class Jobs(Generic[C]):
    """Whoever waits for the jobs helps with them, on a connection of its own. So no job may depend on another."""

    def __init__(self, connection: C) -> None:
        self.connection = connection
        self._thread = ThreadPoolExecutor(1)
        self._waiting: deque[tuple[Callable[[C], Any], Future[Any]]] = deque()
        self._unchecked: deque[Future[Any]] = deque()
        self._last_turn: Future[None] | None = None

    def submit(self, job: Callable[[C], T]) -> Future[T]:
        future = Future[T]()
        self._unchecked.append(future)
        self._waiting.append((job, future))
        self._last_turn = self._thread.submit(self._work, self.connection)
        return future

    def finish(self, connection: C) -> None:
        """Raises the error of a job that has failed."""
        self._work(connection)
        while self._unchecked:
            self._unchecked.popleft().result()

    def abandon(self, interrupt: Callable[[], object]) -> None:
        """Jobs are left only after an error or Ctrl-C, and nobody wants them then."""
        self._waiting.clear()
        while self._last_turn and not self._last_turn.done():
            interrupt()
            time.sleep(0.001)
        self._thread.shutdown()

    def _work(self, connection: C) -> None:
        while True:
            try:
                job, future = self._waiting.popleft()
            except IndexError:
                return
            try:
                future.set_result(job(connection))
            except Exception as error:
                future.set_exception(error)
                raise
