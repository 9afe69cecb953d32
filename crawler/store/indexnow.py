"""The URLs that IndexNow has yet to hear of."""

import sqlite3
from collections.abc import Iterable


class IndexNowQueue:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def add(self, urls: Iterable[str], now: int) -> None:
        self._db.executemany("REPLACE INTO unsent VALUES (?, ?)", ((url, now) for url in urls))

    def below(self, root: str, most: int) -> list[str]:
        query = "SELECT url FROM unsent WHERE url >= ?1 AND url < ?1 || char(127) ORDER BY url LIMIT ?2"
        return [url for (url,) in self._db.execute(query, (root, most))]

    def remove(self, urls: Iterable[str]) -> None:
        self._db.executemany("DELETE FROM unsent WHERE url = ?", zip(urls))

    def expire(self, before: int) -> None:
        self._db.execute("DELETE FROM unsent WHERE since < ?", (before,))
