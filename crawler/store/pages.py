"""The last response of each URL, and the links that it held."""

import sqlite3
from array import array
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from msgspec import msgpack

from crawler import limits
from crawler.model import Record
from crawler.model.extensions import SitemapExtensions
from crawler.model.pages import PageData, ParseResult
from crawler.store.urls import EACH, id_list

_LINK_TABLES = ("link", "outlink", "fragment")
_PAGES_AT_ONCE = 10_000  # the ids for one query are a single JSON text, which this keeps under 100 kB
_encode = msgpack.Encoder().encode
decode_page = msgpack.Decoder(PageData).decode
decode_extras = msgpack.Decoder(SitemapExtensions).decode


class Links(NamedTuple):
    follow: Sequence[int] = ()
    nofollow: Sequence[int] = ()
    hints: Sequence[int] = ()


class Stamp(NamedTuple):
    crawl_id: int
    checked: int
    extraction: int  # the key of the options under which the response was read


class Stored(Record, frozen=True):
    crawl_id: int
    checked: int
    extraction: int
    facts: PageData
    before_failure: PageData | None
    failing_since: int | None

    @property
    def last_good(self) -> PageData | None:
        """The last response that was not a failure, unless its grace has run out."""
        return self.before_failure if self.facts.failing else self.facts


def _links(follow: bytes, nofollow: bytes, hints: bytes) -> Links:
    return Links(array("I", follow), array("I", nofollow) if nofollow else (), array("I", hints) if hints else ())


class Pages:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def stored(self, ids: Iterable[int]) -> list[tuple[int, str, Stored | None]]:
        """The id, URL and last response of each."""
        query = (
            f"SELECT url.id, url, pass, checked, recipe, facts, good, failed FROM {EACH} url ON url.id = each.value "
            "LEFT JOIN page ON page.id = url.id"
        )
        return [
            (url_id, url, facts and Stored(run, at, recipe, decode_page(facts), good and decode_page(good), failed))
            for url_id, url, run, at, recipe, facts, good, failed in self._db.execute(query, (id_list(ids),))
        ]

    def facts(self, url_id: int) -> PageData:
        return decode_page(self._db.execute("SELECT facts FROM page WHERE id = ?", (url_id,)).fetchone()[0])

    def all(self, *, in_order: bool = False) -> Iterator[tuple[int, str, bytes | None]]:
        """Every URL with its encoded page data, which may be from an earlier crawl."""
        order = "url" if in_order else "url.id"
        return self._db.execute(f"SELECT url.id, url, facts FROM url LEFT JOIN page USING (id) ORDER BY {order}")

    def checked(self) -> Iterator[tuple[int, int]]:
        return self._db.execute("SELECT id, checked FROM page")

    def last_checked(self, since: int) -> int:
        return max(since, int(self._db.execute("SELECT coalesce(max(checked), 0) FROM page").fetchone()[0]))

    def save_data(self, url_id: int, stamp: Stamp, page: PageData) -> None:
        self._db.execute("REPLACE INTO page VALUES (?, ?, ?, ?, ?, NULL, NULL)", (url_id, *stamp, _encode(page)))

    def save(self, url_id: int, stamp: Stamp, reading: ParseResult, links: Links, before: Stored | None) -> None:
        self.save_data(url_id, stamp, reading.facts)
        if before and (earlier := before.last_good) and earlier.version not in (0, reading.facts.version):
            row = (url_id, earlier.version.to_bytes(8), _encode(earlier))
            self._db.execute("REPLACE INTO earlier_page VALUES (?, ?, ?)", row)
        packed = [array("I", ids) for ids in links]
        texts = reading.anchors, reading.positions
        self._db.execute("REPLACE INTO link VALUES (?, ?, ?, ?, ?, ?)", (url_id, *packed, *texts))
        if reading.extras:
            self._db.execute("REPLACE INTO extras VALUES (?, ?)", (url_id, _encode(reading.extras)))
        elif before:
            self._db.execute("DELETE FROM extras WHERE id = ?", (url_id,))

    def save_failure(self, url_id: int, stamp: Stamp, page: PageData, before: Stored | None) -> PageData | None:
        """Keep what the URL gave before it began to fail, for the days of grace. Gives that, while they last."""
        good = before.last_good if before else None
        since = (before and before.failing_since) or stamp.checked
        if stamp.checked - since > limits.GRACE:
            good = None
            self._delete(_LINK_TABLES, [url_id])
        stamp = stamp._replace(extraction=before.extraction) if before else stamp
        row = (url_id, *stamp, _encode(page), good and _encode(good), since)
        self._db.execute("REPLACE INTO page VALUES (?, ?, ?, ?, ?, ?, ?)", row)
        return good

    def earlier(self, url_id: int, version: int) -> PageData | None:
        """A version of a page that a later response has replaced. lastmod compares with the one last published."""
        query = "SELECT data FROM earlier_page WHERE id = ? AND version = ?"
        row = self._db.execute(query, (url_id, version.to_bytes(8))).fetchone()
        return decode_page(row[0]) if row else None

    def has_earlier(self) -> bool:
        return self._db.execute("SELECT 1 FROM earlier_page").fetchone() is not None

    def forget_earlier(self, is_wanted: Callable[[int, int], bool]) -> None:
        """Drop the earlier versions that are not wanted, as told from the URL id and the version."""
        rows = self._db.execute("SELECT rowid, id, version FROM earlier_page")
        unwanted = array("q", (row for row, url_id, version in rows if not is_wanted(url_id, int.from_bytes(version))))
        self._db.executemany("DELETE FROM earlier_page WHERE rowid = ?", zip(unwanted))

    def has_links(self, url_id: int) -> bool:
        return self._db.execute("SELECT 1 FROM link WHERE id = ?", (url_id,)).fetchone() is not None

    def links(self, url_id: int) -> Links:
        row = self._db.execute("SELECT follow, nofollow, hints FROM link WHERE id = ?", (url_id,)).fetchone()
        return _links(*row) if row else Links()

    def positions(self, url_id: int) -> bytes:
        """A `Position` for each followed link and then each nofollow link. Empty where they are not known."""
        row = self._db.execute("SELECT positions FROM link WHERE id = ?", (url_id,)).fetchone()
        return bytes(row[0]) if row else b""

    def links_of(self, ids: Sequence[int]) -> Iterator[tuple[int, Links]]:
        query = f"SELECT link.id, follow, nofollow, hints FROM {EACH} link ON link.id = each.value"
        for start in range(0, len(ids), _PAGES_AT_ONCE):
            for url_id, follow, nofollow, hints in self._db.execute(
                query, (id_list(ids[start : start + _PAGES_AT_ONCE]),)
            ):
                yield url_id, _links(follow, nofollow, hints)

    def packed_links(self, ids: Iterable[int]) -> list[tuple[int, bytes, bytes, bytes]]:
        """The id of each page with its followed links, nofollow links and hints, as packed arrays of ids."""
        query = f"SELECT link.id, follow, nofollow, hints FROM {EACH} link ON link.id = each.value"
        return self._db.execute(query, (id_list(ids),)).fetchall()

    def extras(self, url_id: int) -> SitemapExtensions | None:
        row = self._db.execute("SELECT data FROM extras WHERE id = ?", (url_id,)).fetchone()
        return decode_extras(row[0]) if row else None

    def with_extras(self) -> Iterator[int]:
        """The URLs with extension data of their own or from a sitemap."""
        return (url_id for (url_id,) in self._db.execute("SELECT id FROM extras UNION SELECT id FROM carried"))

    def discard(self, ids: Iterable[int]) -> None:
        """Drop responses that turn out to belong to an incident. A page that was failing before keeps its grace."""
        query = f"SELECT page.id, good IS NULL FROM {EACH} page ON page.id = each.value"
        rows = self._db.execute(query, (id_list(ids),)).fetchall()
        self._db.executemany("UPDATE page SET pass = 0 WHERE id = ?", [(url_id,) for url_id, _ in rows])
        self._delete(("page", "extras", *_LINK_TABLES), (url_id for url_id, has_no_grace in rows if has_no_grace))

    def forget_links(self) -> None:
        """Of all pages. Each is then downloaded in full, since a 304 would leave it without any."""
        self._db.execute("UPDATE page SET recipe = 0")
        for table in _LINK_TABLES:
            self._db.execute(f"DELETE FROM {table}")

    def forget(self, pages: Iterable[int], urls: Iterable[int]) -> None:
        self._delete(("page", "extras", "carried", "earlier_page", *_LINK_TABLES), pages)
        self._delete(["url"], urls)

    def _delete(self, tables: Sequence[str], ids: Iterable[int]) -> None:
        listed = id_list(ids)
        for table in tables:
            self._db.execute(f"DELETE FROM {table} WHERE id IN (SELECT value FROM json_each(?))", (listed,))
