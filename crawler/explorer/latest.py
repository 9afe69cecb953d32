"""The tables of the latest run, kept open between requests, and exchanged when a crawl or `build` writes newer ones."""

import asyncio
import threading
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import TypeVar

import duckdb

from crawler import migrations
from crawler.errors import JobError
from crawler.stages import stored
from crawler.store.state import holds_crawl
from crawler.tables import archive
from crawler.tables.archive import Kept
from crawler.tables.reading import open_tables
from crawler.ui.overview import Results, results_of

T = TypeVar("T")


class LatestResults:
    def __init__(self, out: Path) -> None:
        self.out = out.absolute()
        self._lock = threading.Lock()
        self._open = ExitStack()
        self._results: Results | None = None

    def kept(self) -> Kept | None:
        """None until a crawl has finished."""
        return archive.latest(self.out / "state")

    def upgrade(self) -> None:
        """Open a folder that shows no results as any reader does, since a migration may give it some."""
        if not self.kept() and holds_crawl(self.out):
            migrations.prepare_to_read(self.out)

    async def read(self, work: Callable[[Results], T]) -> T:
        """Do some work in a thread, on a cursor of its own. If the browser stops waiting, the query is ended."""
        results = await asyncio.to_thread(self._cursor)
        db = results.tables.db

        def in_thread() -> T:
            with closing(db.connection):
                return work(results)

        task = asyncio.ensure_future(asyncio.to_thread(in_thread))
        try:
            return await asyncio.shield(task)
        except asyncio.CancelledError:
            with suppress(duckdb.ConnectionException):  # the work has just ended, and closed its cursor
                db.connection.interrupt()
            await asyncio.gather(task, return_exceptions=True)
            raise
        except duckdb.Error as error:
            raise JobError(f"cannot read the results: {str(error).splitlines()[0]}") from error

    def _cursor(self) -> Results:
        """The latest results on a new cursor, which the caller closes."""
        with self._lock:
            kept = self.kept()
            if not kept:
                raise JobError(f"no crawl into {self.out} has finished yet")
            if not self._results or self._results.tables.folder != kept.folder:
                self.close()
                self._results = results_of(self._open.enter_context(open_tables(kept)), stored.summary_of(kept))
            tables = self._results.tables
            return self._results._replace(tables=tables._replace(db=tables.db.fork()))

    def close(self) -> None:
        self._results = None
        self._open.close()
