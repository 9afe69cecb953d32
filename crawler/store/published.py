"""What the state remembers about published sitemaps, and which of their URLs IndexNow has yet to hear of.

The records are part of the state format: add fields with defaults.
"""

import sqlite3
from collections.abc import Iterable

from msgspec import field

from crawler.model import Record
from crawler.model.verdicts import Reason


class File(Record, frozen=True):
    """A published file."""

    name: str  # relative to the publish folder
    root: int = 0  # the position of its host among the site's roots
    section: str = ""
    part: int = 0  # from 1 for a list of URLs, and 0 for an index or an HTML page
    count: int = 0
    digest: int = 0  # of its content before compression
    lastmod: int = 0


class PublishManifest(Record, frozen=True):
    """The published sitemaps, and what the next audit must know of them. Only a swap changes it.

    The bytes are packed columns by URL id. The letter after each is its type code.
    """

    folder: str = ""  # absolute, or empty for OUT/sitemaps
    files: tuple[File, ...] = ()
    lines: tuple[str, ...] = ()  # the addresses for robots.txt
    runs: tuple[int, ...] = ()  # those that published exactly these files
    rolled_back: bool = False  # a rollback restored them, so that only --force replaces them
    partial: bool = False  # their crawl did not cover the site
    behind_login: bool = False  # their site was wholly behind the login, so they list private pages too
    sections: dict[str, str] = {}  # the name of each path that has been made a section, while it has a URL
    top_folder: str = ""  # the one folder that holds the site, if those paths lie below it
    content_key: int = 0
    selectors: tuple[str, ...] = ()  # the user's part of that key
    rules_version: int = 0  # that of the extractor which read their pages
    written: int = 0  # the time of the audit
    placement: bytes = b""  # I: position in `files` plus one, or 0
    lastmod: bytes = b""  # I
    content: bytes = b""  # Q: the content that `lastmod` is the date of
    claimed: bytes = b""  # I: lastmod in the existing sitemap
    missed: bytes = b""  # I: since when it stays by grace
    removed: bytes = b""  # I: when it left the sitemaps
    guarded_since: bytes = b""  # I: see crawler.publish.guard
    inherited: bytes = b""  # B: it was listed under another `rules_version`, and has not been judged since


class Snapshot(Record, frozen=True):
    """Copies of the files that a swap replaced."""

    place: str  # a folder in the state
    folder: str  # where they were
    names: tuple[str, ...]
    runs: tuple[int, ...] = ()  # as in their manifest
    url_ids: bytes = b""  # one bit for each URL id that their manifest uses


class Journal(Record, frozen=True):
    """A swap that has begun. Doing its steps again does no harm."""

    folder: str
    source: str  # the folder in the state that holds the new files
    writes: tuple[str, ...]  # children before their index
    deletes: tuple[str, ...]
    snapshot: Snapshot | None  # None when no file changes
    announce: bytes = field(default=b"", name="announce_ids")  # I: the URLs to queue for IndexNow


class Changes(Record, frozen=True):
    """What the last run did to the published sitemaps, or would have done."""

    first: bool
    published: bool
    added: bytes  # I
    changed: bytes  # I
    removed: bytes  # I
    reasons: tuple[Reason, ...]  # for each of `removed`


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
