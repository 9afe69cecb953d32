"""Each URL becomes a number once. Numbers start at 1, and those of forgotten URLs are used again."""

import sqlite3
from array import array
from collections.abc import Iterable, Iterator, Sequence

from msgspec import json

from crawler.keys import KeyTable, key_of, keys_of

# Joins a table to a list of numbers given as one parameter, and keeps their order.
EACH = "json_each(?) AS each CROSS JOIN"


def id_list(ids: Iterable[int]) -> str:
    return json.encode(list(ids)).decode()


class Urls:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db
        self.size: int = db.execute("SELECT coalesce(max(id), 0) + 1 FROM url").fetchone()[0]
        self._table: KeyTable | None = None
        self._free = array("I")

    def _load(self) -> KeyTable:
        self._table, expected = KeyTable(self.size), 1
        for number, url in self._db.execute("SELECT id, url FROM url ORDER BY id"):
            self._table.claim(key_of(url), number)
            self._free.extend(range(expected, number))
            expected = number + 1
        return self._table

    def intern(self, urls: Sequence[str]) -> list[int]:
        """The number of each URL, which is given one if it has none."""
        table = self._table or self._load()
        ids = table.lookup(keys_of(urls))
        position, new = -1, []
        for _ in range(ids.count(0)):
            position = ids.index(0, position + 1)
            number = self._free[-1] if self._free else self.size
            if known := table.claim(key_of(urls[position]), number):
                number = known
            else:
                new.append((number, urls[position]))
                if self._free:
                    self._free.pop()
                else:
                    self.size += 1
            ids[position] = number
        if new:
            self._db.executemany("INSERT INTO url VALUES (?, ?)", new)
        return ids

    def find(self, url: str) -> int:
        """The number of a URL, or 0."""
        return (self._table or self._load()).lookup([key_of(url)])[0]

    def search(self, url: str) -> int:
        """The same for a single question, where a scan is quicker than loading the table."""
        row = self._db.execute("SELECT id FROM url WHERE url = ?", (url,)).fetchone()
        return int(row[0]) if row else 0

    def text(self, number: int) -> str:
        return str(self._db.execute("SELECT url FROM url WHERE id = ?", (number,)).fetchone()[0])

    def texts(self, ids: Iterable[int]) -> list[str]:
        query = f"SELECT url FROM {EACH} url ON url.id = each.value"
        return [url for (url,) in self._db.execute(query, (id_list(ids),))]

    def all(self, *, in_order: bool = False) -> Iterator[tuple[int, str]]:
        return self._db.execute(f"SELECT id, url FROM url ORDER BY {'url' if in_order else 'id'}")
