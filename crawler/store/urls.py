"""Each URL gets an integer id once. Ids start at 1, and those of forgotten URLs are used again."""

import sqlite3
from array import array
from collections.abc import Iterable, Iterator, Sequence
from itertools import repeat

from msgspec import json

from crawler.keys import KeyTable, key_of, keys_of, zeros

# Joins a table to a list of ids given as one parameter, and keeps their order.
EACH = "json_each(?) AS each CROSS JOIN"
ID_BYTES = 4  # of a URL id in a packed array
_FIRST_URLS = 20_000  # about 3 MB
_AT_ONCE = 10_000  # URLs in one query: about a megabyte of text


def id_list(ids: Iterable[int]) -> str:
    return json.encode(list(ids)).decode()


class Urls:
    """The texts stay on disk. Only a table from their hashes to their ids is in memory, once it is needed."""

    def __init__(self, db: sqlite3.Connection, table: str = "url") -> None:
        self._db = db
        self._name = table
        self.size: int = db.execute(f"SELECT coalesce(max(id), 0) + 1 FROM {table}").fetchone()[0]
        self._ids: KeyTable | None = None
        # Most links go to the URLs that were met first, and a dict finds those without hashing them again. It saves
        # 0.02 s of the 1.2 s that SQLite's documentation takes.
        self._first: dict[str, int] = {}
        self._free = array("I")  # the ids of forgotten URLs

    def intern(self, urls: Sequence[str]) -> list[int]:
        """The id of each URL, which is given one if it has none."""
        ids = list(map(self._first.get, urls, repeat(0)))
        if not (missing := ids.count(0)):
            return ids
        if missing == len(urls):
            return self._intern(urls)
        others = iter(self._intern([url for url, url_id in zip(urls, ids) if not url_id]))
        return [url_id or next(others) for url_id in ids]

    def _intern(self, urls: Sequence[str]) -> list[int]:
        table = self._ids or self._load()
        ids = table.lookup(keys_of(urls))
        position = -1
        new = []
        for _ in range(ids.count(0)):
            position = ids.index(0, position + 1)
            url_id = self._free[-1] if self._free else self.size
            if known := table.claim(key_of(urls[position]), url_id):
                url_id = known
            else:
                new.append((url_id, urls[position]))
                if self._free:
                    self._free.pop()
                else:
                    self.size += 1
            ids[position] = url_id
        if new:
            self._db.executemany(f"INSERT INTO {self._name} VALUES (?, ?)", new)
        if len(self._first) < _FIRST_URLS:
            self._first.update(zip(urls[:_FIRST_URLS], ids))
        return ids

    def unload(self) -> None:
        """Give up the table of ids, which is 25 MB in a million. It is read again if it is needed."""
        self._ids = None
        del self._free[:]

    def find(self, url: str) -> int:
        """The id of a URL, or 0."""
        return (self._ids or self._load()).lookup([key_of(url)])[0]

    def text(self, url_id: int) -> str:
        return str(self._db.execute(f"SELECT url FROM {self._name} WHERE id = ?", (url_id,)).fetchone()[0])

    def texts(self, ids: Iterable[int]) -> list[str]:
        query = f"SELECT url FROM {EACH} {self._name} ON {self._name}.id = each.value"
        return [url for (url,) in self._db.execute(query, (id_list(ids),))]

    def each(self, ids: Sequence[int]) -> Iterator[tuple[int, str]]:
        """For more URLs than are worth holding at once."""
        for start in range(0, len(ids), _AT_ONCE):
            batch = ids[start : start + _AT_ONCE]
            yield from zip(batch, self.texts(batch))

    def all(self, *, in_order: bool = False) -> Iterator[tuple[int, str]]:
        return self._db.execute(f"SELECT id, url FROM {self._name} ORDER BY {'url' if in_order else 'id'}")

    def ids_in_order(self) -> Iterator[int]:
        return (url_id for (url_id,) in self._db.execute(f"SELECT id FROM {self._name} ORDER BY url"))

    def _load(self) -> KeyTable:
        self._ids = KeyTable(self.size)
        expected = 1
        for url_id, url in self.all():
            self._ids.claim(key_of(url), url_id)
            self._free.extend(range(expected, url_id))
            expected = url_id + 1
        return self._ids


def unpacked(typecode: str, data: bytes, size: int = 0) -> "array[int]":
    """An array, with zeros for the URLs that were numbered since it was packed."""
    values = array(typecode, data)
    values.extend(zeros(typecode, size - len(values)))
    return values
