"""What the existing sitemaps list, and where the URLs of an old site lead."""

import sqlite3
from array import array
from collections.abc import Callable, Iterator
from typing import NamedTuple

from msgspec import msgpack

from crawler.model.extensions import SitemapExtensions
from crawler.store.pages import decode_extras
from crawler.store.slot import Slot
from crawler.store.sources import Move
from crawler.store.traffic import Traffic


class ListedFile(NamedTuple):
    source: str
    ours: bool
    ids: "array[int]"
    dates: "array[int]"  # the lastmod of each, or 0
    doubted: "array[int]"  # the positions of dates that only tell when the file was made


class SitemapEntries:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db
        self._traffic = Traffic(db)
        # By root of the site. It outlives a crawl, because robots.txt stops naming them once it names ours.
        self.own_sitemaps = Slot(db, "own sitemaps", dict[str, list[str]])

    def clear(self) -> None:
        """Forget all that the sources of the last crawl said."""
        self._db.execute("DELETE FROM sitemap")
        self._db.execute("DELETE FROM move")
        self._traffic.clear_console()
        self._traffic.clear_logs()

    def add(self, file: ListedFile) -> None:
        self._db.execute("INSERT INTO sitemap VALUES (?, ?, ?, ?, ?)", file)

    def files(self) -> Iterator[ListedFile]:
        for source, ours, *packed in self._db.execute("SELECT * FROM sitemap ORDER BY rowid"):
            yield ListedFile(source, bool(ours), *(array("I", data) for data in packed))

    def carry(self, url_id: int, extras: SitemapExtensions) -> None:
        """Extension data outlives the file that held it, because the generated sitemaps replace that file."""
        self._db.execute("REPLACE INTO carried VALUES (?, ?)", (url_id, msgpack.encode(extras)))

    def uncarry(self, withdrawn: Callable[[int], bool]) -> None:
        ids = array("I", (url_id for (url_id,) in self._db.execute("SELECT id FROM carried") if withdrawn(url_id)))
        self._db.executemany("DELETE FROM carried WHERE id = ?", zip(ids))

    def carried(self, url_id: int) -> SitemapExtensions | None:
        row = self._db.execute("SELECT data FROM carried WHERE id = ?", (url_id,)).fetchone()
        return decode_extras(row[0]) if row else None

    def add_move(self, move: Move) -> None:
        self._db.execute("INSERT INTO move VALUES (?)", (msgpack.encode(move),))

    def moves(self) -> Iterator[Move]:
        return (msgpack.decode(data, type=Move) for (data,) in self._db.execute("SELECT data FROM move"))

    def url_ids(self) -> Iterator[int]:
        """Every URL that a sitemap, Search Console or a log names, or that a URL of an old site leads to."""
        for file in self.files():
            yield from file.ids
        yield from (move.arrival for move in self.moves() if move.arrival)
        yield from self._traffic.console_ids()
        yield from self._traffic.log_ids()
