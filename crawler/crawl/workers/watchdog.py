"""Ends a worker whose parser runs away. A byte cap does not bound a parse: 17 KB of unclosed tags can take 644 MB."""

import faulthandler
import os
import threading
import time

from crawler import limits

_LONG_PARSE = 0.05  # seconds; a shorter one cannot have taken much memory
_CHECK_SECONDS = 0.03  # between checks of the memory, which is how long a parse can grow past the limit


class Watchdog:
    """Bounds the time and the memory of one parse, by ending the process."""

    def __init__(self) -> None:
        self._parsing_since: float | None = None
        self._nowhere = os.open(os.devnull, os.O_WRONLY)

    def start(self) -> None:
        threading.Thread(target=self._watch_memory, daemon=True).start()

    def begin_parse(self) -> float:
        """Gives the time, by `perf_counter`."""
        now = self._parsing_since = time.perf_counter()
        return now

    def end_parse(self) -> None:
        self._parsing_since = None

    def heartbeat(self) -> None:
        """The event loop is alive. faulthandler's timer needs no GIL, so it fires even inside a C call."""
        faulthandler.dump_traceback_later(limits.PARSE_SECONDS, exit=True, file=self._nowhere)

    def _watch_memory(self) -> None:
        """The parser releases the GIL, so this thread runs beside it."""
        while True:
            time.sleep(_CHECK_SECONDS)
            if (since := self._parsing_since) and time.perf_counter() - since > _LONG_PARSE:
                import psutil

                if psutil.Process().memory_info().rss > limits.PARSE_BYTES:
                    os._exit(1)
