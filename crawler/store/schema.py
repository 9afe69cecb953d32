"""The format of the state, and the steps from each version of it to the next."""

import sqlite3
from typing import Any

from crawler.errors import JobError
from crawler.keys import zeros
from crawler.store.slot import Slot

# MIGRATIONS[n] turns version n into n + 1. A released step never changes; tests/states holds a folder of each version.
MIGRATIONS = (
    """
    CREATE TABLE record (name TEXT PRIMARY KEY, data BLOB NOT NULL);
    CREATE TABLE url (id INTEGER PRIMARY KEY, url TEXT NOT NULL);
    -- While a URL is failing, `good` holds its last sound facts, and `failed` says since when.
    CREATE TABLE page (
        id INTEGER PRIMARY KEY, pass INTEGER NOT NULL, checked INTEGER NOT NULL, recipe INTEGER NOT NULL,
        facts BLOB NOT NULL, good BLOB, failed INTEGER
    );
    CREATE TABLE link (
        id INTEGER PRIMARY KEY, follow BLOB NOT NULL, nofollow BLOB NOT NULL, hints BLOB NOT NULL, anchors TEXT NOT NULL
    );
    CREATE TABLE extras (id INTEGER PRIMARY KEY, data BLOB NOT NULL);
    CREATE TABLE carried (id INTEGER PRIMARY KEY, data BLOB NOT NULL);
    CREATE TABLE sitemap (
        source TEXT NOT NULL, ours INTEGER NOT NULL, ids BLOB NOT NULL, dates BLOB NOT NULL, doubted BLOB NOT NULL
    );
    CREATE TABLE move (data BLOB NOT NULL);
    CREATE TABLE finding (code TEXT NOT NULL, url TEXT NOT NULL, data BLOB NOT NULL);
    CREATE TABLE earlier_finding (code TEXT NOT NULL, url TEXT NOT NULL);
    CREATE TABLE unsent (url TEXT PRIMARY KEY, since INTEGER NOT NULL) WITHOUT ROWID;
    """,
    """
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
    """,
)


def upgrade(db: sqlite3.Connection, where: str) -> None:
    (version,) = db.execute("PRAGMA user_version").fetchone()
    if version > len(MIGRATIONS):
        raise JobError(
            f"{where} was written by a newer sitechart (state format {version}; this one reads up to "
            f"{len(MIGRATIONS)}). Upgrade sitechart, or use another --out. Nothing was changed"
        )
    if version == 0:
        db.execute("PRAGMA page_size = 16384")
        db.execute("PRAGMA journal_mode = WAL")
    for number in range(version, len(MIGRATIONS)):
        db.executescript(f"BEGIN; {MIGRATIONS[number]} PRAGMA user_version = {number + 1};")
        if number == 1:
            _convert_records_of_format_1(db)
        db.commit()


def _convert_records_of_format_1(db: sqlite3.Connection) -> None:
    """Its pages have no blocks to judge, so the verdicts on their content stand until the next crawl.

    The numbers here are those of format 1, and must not follow later changes to the code.
    """
    states = Slot(db, "fates", bytes)
    if stored := states.get():
        states.put(stored.translate(bytes.maketrans(b"\x0a\x0b", b"\x09\x09")))  # two kinds of fetched trap page
    crawl = Slot(db, "pass", dict[str, Any]).get()
    verdicts = Slot(db, "verdicts", dict[str, Any]).get()
    if crawl and verdicts and crawl.get("finished"):
        soft_404_duplicate_and_trap = bytes(code if code in (11, 12, 13) else 0 for code in range(256))
        reasons = verdicts["arrays"]["reason"].translate(soft_404_duplicate_and_trap)
        related = zeros("I", len(reasons))
        for duplicate, original in verdicts["twins"].items():
            related[duplicate] = original
        record = {"crawl": (crawl["number"], crawl["ended"]), "reasons": reasons, "related": related.tobytes()}
        Slot(db, "content verdicts", dict[str, Any]).put(record)
