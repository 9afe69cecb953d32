"""What each URL last answered, and the links that it held."""

import sqlite3
from array import array
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from msgspec import msgpack

from crawler import limits
from crawler.model.extensions import SitemapExtensions
from crawler.model.pages import PageData, ParseResult
from crawler.model.record import Record
from crawler.store.urls import EACH, id_list

_encode = msgpack.Encoder().encode
decode_page = msgpack.Decoder(PageData).decode
decode_extras = msgpack.Decoder(SitemapExtensions).decode


class Links(NamedTuple):
    follow: Sequence[int] = ()
    nofollow: Sequence[int] = ()
    hints: Sequence[int] = ()


class Stored(Record, frozen=True):
    crawl_id: int
    checked: int
    recipe: int
    facts: PageData
    good: PageData | None
    failed: int | None

    @property
    def sound(self) -> PageData | None:
        """The last answer that was not a failure, unless its grace has run out."""
        return self.good if self.facts.failing else self.facts


def _links(follow: bytes, nofollow: bytes, hints: bytes) -> Links:
    return Links(array("I", follow), array("I", nofollow) if nofollow else (), array("I", hints) if hints else ())


class Pages:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def stored(self, ids: Iterable[int]) -> list[tuple[int, str, Stored | None]]:
        """Number, URL and last answer."""
        query = (
            f"SELECT url.id, url, pass, checked, recipe, facts, good, failed FROM {EACH} url ON url.id = each.value "
            "LEFT JOIN page ON page.id = url.id"
        )
        return [
            (number, url, facts and Stored(run, at, recipe, decode_page(facts), good and decode_page(good), failed))
            for number, url, run, at, recipe, facts, good, failed in self._db.execute(query, (id_list(ids),))
        ]

    def facts(self, number: int) -> PageData:
        return decode_page(self._db.execute("SELECT facts FROM page WHERE id = ?", (number,)).fetchone()[0])

    def all(self, *, in_order: bool = False) -> Iterator[tuple[int, str, bytes | None]]:
        """Every URL with its encoded facts, which may be from an earlier pass."""
        order = "url" if in_order else "url.id"
        return self._db.execute(f"SELECT url.id, url, facts FROM url LEFT JOIN page USING (id) ORDER BY {order}")

    def checked(self) -> Iterator[tuple[int, int]]:
        return self._db.execute("SELECT id, checked FROM page")

    def last_checked(self, since: int) -> int:
        return max(since, int(self._db.execute("SELECT coalesce(max(checked), 0) FROM page").fetchone()[0]))

    def save_facts(self, number: int, stamp: tuple[int, int, int], facts: PageData) -> None:
        """`stamp` is the pass, the time and the recipe."""
        self._db.execute("REPLACE INTO page VALUES (?, ?, ?, ?, ?, NULL, NULL)", (number, *stamp, _encode(facts)))

    def save(
        self, number: int, stamp: tuple[int, int, int], reading: ParseResult, links: Links, replaces: bool
    ) -> None:
        self.save_facts(number, stamp, reading.facts)
        packed = [array("I", ids) for ids in links]
        self._db.execute("REPLACE INTO link VALUES (?, ?, ?, ?, ?)", (number, *packed, reading.anchors))
        if reading.extras:
            self._db.execute("REPLACE INTO extras VALUES (?, ?)", (number, _encode(reading.extras)))
        elif replaces:
            self._db.execute("DELETE FROM extras WHERE id = ?", (number,))

    def save_failure(self, number: int, stamp: tuple[int, int, int], facts: PageData, before: Stored | None) -> bool:
        """Keep what the URL said before it began to fail, for the days of grace. True if that stands in."""
        run, now, recipe = stamp
        good, failed = before and before.sound, (before and before.failed) or now
        if before and now - failed > limits.GRACE:
            good = None
            self._db.execute("DELETE FROM link WHERE id = ?", (number,))
        row = (number, run, now, before.recipe if before else recipe, _encode(facts), good and _encode(good), failed)
        self._db.execute("REPLACE INTO page VALUES (?, ?, ?, ?, ?, ?, ?)", row)
        return good is not None

    def has_links(self, number: int) -> bool:
        return self._db.execute("SELECT 1 FROM link WHERE id = ?", (number,)).fetchone() is not None

    def links(self, number: int) -> Links:
        row = self._db.execute("SELECT follow, nofollow, hints FROM link WHERE id = ?", (number,)).fetchone()
        return _links(*row) if row else Links()

    def links_of(self, ids: Sequence[int]) -> Iterator[tuple[int, Links]]:
        query = f"SELECT link.id, follow, nofollow, hints FROM {EACH} link ON link.id = each.value"
        for start in range(0, len(ids), 10_000):
            for number, follow, nofollow, hints in self._db.execute(query, (id_list(ids[start : start + 10_000]),)):
                yield number, _links(follow, nofollow, hints)

    def anchors(self, number: int) -> list[str]:
        """The text of each followed and then each nofollow link, as the page has it."""
        row = self._db.execute("SELECT anchors FROM link WHERE id = ?", (number,)).fetchone()
        return row[0].split("\0") if row else []

    def extras(self, number: int) -> SitemapExtensions | None:
        row = self._db.execute("SELECT data FROM extras WHERE id = ?", (number,)).fetchone()
        return decode_extras(row[0]) if row else None

    def with_extras(self) -> Iterator[int]:
        """The URLs with extension data of their own or from a sitemap."""
        return (number for (number,) in self._db.execute("SELECT id FROM extras UNION SELECT id FROM carried"))

    def clear_fit(self) -> None:
        """What is fit to write lasts only from the audit to the layout."""
        self._db.execute("CREATE TEMP TABLE IF NOT EXISTS fit (id INTEGER PRIMARY KEY, data BLOB NOT NULL)")
        self._db.execute("DELETE FROM fit")

    def save_fit(self, number: int, extras: SitemapExtensions) -> None:
        self._db.execute("INSERT INTO fit VALUES (?, ?)", (number, _encode(extras)))

    def fit(self, number: int) -> SitemapExtensions:
        return decode_extras(self._db.execute("SELECT data FROM fit WHERE id = ?", (number,)).fetchone()[0])

    def discard(self, ids: Iterable[int]) -> None:
        """Drop responses that turn out to belong to an incident."""
        listed = id_list(ids)
        for table in ("page", "link", "extras"):
            self._db.execute(f"DELETE FROM {table} WHERE id IN (SELECT value FROM json_each(?))", (listed,))

    def forget(self, pages: Iterable[int], urls: Iterable[int]) -> None:
        ids = id_list(pages)
        for table in ("page", "link", "extras", "carried"):
            self._db.execute(f"DELETE FROM {table} WHERE id IN (SELECT value FROM json_each(?))", (ids,))
        self._db.execute("DELETE FROM url WHERE id IN (SELECT value FROM json_each(?))", (id_list(urls),))
