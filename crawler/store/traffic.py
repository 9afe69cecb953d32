"""The numbers from Search Console and the access logs, by URL. Nothing of a person's requests is here."""

import sqlite3
from collections.abc import Callable, Iterable, Iterator

from crawler.model.traffic import BotHits, ConsoleImport, ConsoleRow, LogImport
from crawler.store.slot import Slot

_BATCH = 10_000


class Traffic:
    """Each of the two parts is replaced whole. Its summary is absent if no such file was given."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db
        self.console = Slot(db, "search console", ConsoleImport)
        self.logs = Slot(db, "access logs", LogImport)

    def clear_console(self) -> None:
        self._db.execute("DELETE FROM search_console")
        self.console.drop()

    def clear_logs(self) -> None:
        self._db.execute("DELETE FROM bot_hits")
        self.logs.drop()

    def add_console_rows(self, rows: Iterable[ConsoleRow]) -> None:
        self._db.executemany("INSERT INTO search_console VALUES (?, ?, ?, ?, ?)", rows)

    def add_hits(self, rows: Iterable[BotHits]) -> None:
        """Adds to the hits that a URL already has."""
        self._db.executemany(
            """INSERT INTO bot_hits VALUES (?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT (url) DO UPDATE SET
            googlebot = googlebot + excluded.googlebot, bingbot = bingbot + excluded.bingbot,
            successes = successes + excluded.successes, redirects = redirects + excluded.redirects,
            errors = errors + excluded.errors, last_visit = max(last_visit, excluded.last_visit)""",
            rows,
        )

    def number_fetched(self, ids_of: Callable[[list[str]], list[int]]) -> None:
        """Give the URLs that bots fetched with success their ids, a batch at a time."""
        query = f"SELECT url FROM bot_hits WHERE url > ? AND successes ORDER BY url LIMIT {_BATCH}"
        last = ""
        while urls := [url for (url,) in self._db.execute(query, (last,))]:
            self._db.executemany("UPDATE bot_hits SET id = ? WHERE url = ?", zip(ids_of(urls), urls))
            last = urls[-1]

    def console_rows(self) -> Iterator[ConsoleRow]:
        return map(ConsoleRow._make, self._db.execute("SELECT * FROM search_console ORDER BY url"))

    def bot_hits(self) -> Iterator[BotHits]:
        return map(BotHits._make, self._db.execute("SELECT * FROM bot_hits ORDER BY url"))

    def console_ids(self) -> Iterator[int]:
        """The URLs whose source is Search Console."""
        return (url_id for (url_id,) in self._db.execute("SELECT id FROM search_console WHERE id"))

    def log_ids(self) -> Iterator[int]:
        """The URLs whose source is a log."""
        return (url_id for (url_id,) in self._db.execute("SELECT id FROM bot_hits WHERE id"))
