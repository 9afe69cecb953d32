"""The tables of the working state, and the number of its format. `crawler.migrations` converts earlier formats."""

import sqlite3
from pathlib import Path

from crawler.errors import JobError

VERSION = 3
_TABLES = """
    CREATE TABLE record (name TEXT PRIMARY KEY, data BLOB NOT NULL);
    CREATE TABLE url (id INTEGER PRIMARY KEY, url TEXT NOT NULL);
    -- While a URL is failing, `good` holds its last response that was no failure, and `failed` says since when.
    CREATE TABLE page (
        id INTEGER PRIMARY KEY, pass INTEGER NOT NULL, checked INTEGER NOT NULL, recipe INTEGER NOT NULL,
        facts BLOB NOT NULL, good BLOB, failed INTEGER
    );
    CREATE TABLE link (
        id INTEGER PRIMARY KEY, follow BLOB NOT NULL, nofollow BLOB NOT NULL, hints BLOB NOT NULL,
        anchors TEXT NOT NULL, positions BLOB NOT NULL DEFAULT x''
    );
    CREATE TABLE extras (id INTEGER PRIMARY KEY, data BLOB NOT NULL);
    CREATE TABLE carried (id INTEGER PRIMARY KEY, data BLOB NOT NULL);
    CREATE TABLE sitemap (
        source TEXT NOT NULL, ours INTEGER NOT NULL, ids BLOB NOT NULL, dates BLOB NOT NULL, doubted BLOB NOT NULL
    );
    CREATE TABLE move (data BLOB NOT NULL);
    CREATE TABLE unsent (url TEXT PRIMARY KEY, since INTEGER NOT NULL) WITHOUT ROWID;
    -- The versions of a page that published sitemaps give a date to, once the page has changed.
    CREATE TABLE earlier_page (
        id INTEGER NOT NULL, version BLOB NOT NULL, data BLOB NOT NULL, PRIMARY KEY (id, version)
    );
    -- What pages load, and what they link to on other sites. A target's id is apart from the ids of `url`.
    CREATE TABLE target (id INTEGER PRIMARY KEY, url TEXT NOT NULL);
    CREATE TABLE outlink (id INTEGER PRIMARY KEY, targets BLOB NOT NULL, data BLOB NOT NULL);
    CREATE TABLE fragment (id INTEGER PRIMARY KEY, data BLOB NOT NULL);
    CREATE TABLE target_check (id INTEGER PRIMARY KEY, crawl INTEGER NOT NULL, data BLOB NOT NULL);
    -- Traffic, by URL. `id` is 0 for a URL that is no source.
    CREATE TABLE search_console (
        url TEXT PRIMARY KEY, id INTEGER NOT NULL, clicks INTEGER, impressions INTEGER, index_status TEXT
    ) WITHOUT ROWID;
    CREATE TABLE bot_hits (
        url TEXT PRIMARY KEY, id INTEGER NOT NULL, googlebot INTEGER NOT NULL, bingbot INTEGER NOT NULL,
        successes INTEGER NOT NULL, redirects INTEGER NOT NULL, errors INTEGER NOT NULL, last_visit INTEGER NOT NULL
    ) WITHOUT ROWID;
"""


def version_of(db: sqlite3.Connection, out: Path) -> int:
    """0 for a new database. Refuses a format that is newer than ours."""
    version: int = db.execute("PRAGMA user_version").fetchone()[0]
    if version > VERSION:
        raise JobError(
            f"{out} was written by a newer sitechart (state format {version}; this one reads up to "
            f"{VERSION}). Upgrade sitechart, or use another --out. Nothing was changed"
        )
    return version


def require(db: sqlite3.Connection, out: Path) -> None:
    """Gives a new database its tables, and refuses one in any other format than today's."""
    version = version_of(db, out)
    if version == 0:
        db.execute("PRAGMA page_size = 16384")  # bytes. It keeps a row of up to about that size in one piece
        db.execute("PRAGMA journal_mode = WAL")  # so that readers and the writer never wait for each other
        db.executescript(f"BEGIN; {_TABLES} PRAGMA user_version = {VERSION}; COMMIT;")
    elif version != VERSION:
        raise JobError(f"{out} is in state format {version}, and has not been converted to format {VERSION}")
