"""Ends a worker whose parser runs away. A byte cap does not bound a parse: 17 KB of unclosed tags can take 644 MB."""

import faulthandler
import os
import threading
import time

from crawler import limits


class Watchdog:
    def __init__(self) -> None:
        self.parsing_since = 0.0  # by perf_counter; 0 between pages
        self._nowhere = os.open(os.devnull, os.O_WRONLY)
        threading.Thread(target=self._watch_memory, daemon=True).start()

    def heartbeat(self) -> None:
        """The event loop is alive. faulthandler's timer needs no GIL, so it fires even inside a C call."""
        faulthandler.dump_traceback_later(limits.PARSE_SECONDS, exit=True, file=self._nowhere)

    def _watch_memory(self) -> None:
        """The parser releases the GIL, so this thread runs beside it."""
        while True:
            time.sleep(0.03)
            if (since := self.parsing_since) and time.perf_counter() - since > 0.05:
                import psutil

                if psutil.Process().memory_info().rss > limits.PARSE_BYTES:
                    os._exit(1)
