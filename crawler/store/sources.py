"""What the sources of URLs said: the entries of existing sitemaps, where the URLs of an old site lead, and traffic.

The records are part of the state format: add fields with defaults. Nothing of a person's requests is stored.
"""

import sqlite3
from array import array
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from typing import NamedTuple

from msgspec import msgpack

from crawler.model import Record
from crawler.model.extensions import SitemapExtensions
from crawler.model.findings import Finding
from crawler.model.sources import Source
from crawler.model.traffic import BotHits, ConsoleImport, ConsoleRow, LogImport
from crawler.store.pages import decode_extras
from crawler.store.slot import Slot

_BATCH = 10_000  # URLs at a time, so that a log of millions needs no list of them all


class SitemapImport(Record, frozen=True):
    """What came of reading the existing sitemaps."""

    roots: tuple[str, ...] = ()
    counts: dict[str, int] = {}
    findings: tuple[Finding, ...] = ()
    unfetched: bool = False
    damaged: bool = False
    whole: tuple[str, ...] = ()  # the files that were read to their end and judged, those of an old site too


class Hop(Record, frozen=True, array_like=True):
    url: str
    status: int | None
    temporary: bool = False
    error: str = ""


class Move(Record, frozen=True):
    """The way from a URL of the old site to the new one."""

    url: str
    hops: tuple[Hop, ...]
    arrival: int = 0  # the first URL of the new site on it
    expected: str = ""  # where a list of old and new URLs says that it ends
    blocked: str = ""  # why robots.txt forbids the last hop, which was then not requested
    cut: bool = False  # --max-time ended before its turn


class ListedFile(NamedTuple):
    source: str
    ours: bool
    ids: "array[int]"
    dates: "array[int]"  # the lastmod of each, or 0
    doubted: "array[int]"  # the positions of dates that only tell when the file was made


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


class SourceEntries:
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

    def by_source(self) -> dict[Source, Iterable[int]]:
        """The ids of the URLs that each source names, except for the seeds and --folder, which are in `Crawl`."""
        return {
            Source.SITEMAP: chain.from_iterable(file.ids for file in self.files() if not file.ours),
            Source.OLD_SITE: (move.arrival for move in self.moves() if move.arrival),
            Source.SEARCH_CONSOLE: self._traffic.console_ids(),
            Source.LOG: self._traffic.log_ids(),
        }

    def url_ids(self) -> Iterator[int]:
        """Every URL that one of those sources names, or a sitemap that we published."""
        for file in self.files():
            yield from file.ids
        for source, ids in self.by_source().items():
            if source is not Source.SITEMAP:
                yield from ids
