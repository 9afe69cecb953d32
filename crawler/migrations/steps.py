"""The steps from each format of the database to the next.

A released step never changes. So it reads and writes records as plain dictionaries, and its names and numbers are those
of its own two formats, whatever today's code calls them. A record omits each field that has its default value.
"""

import sqlite3
from array import array
from pathlib import Path
from typing import Any

from crawler.keys import key_of_records, zeros
from crawler.store.slot import Slot

_Fields = dict[str, Any]
_TABLES_OF_FORMAT_2 = """
    CREATE TABLE earlier_page (
        id INTEGER NOT NULL, version BLOB NOT NULL, data BLOB NOT NULL, PRIMARY KEY (id, version)
    );
    CREATE TABLE target (id INTEGER PRIMARY KEY, url TEXT NOT NULL);
    CREATE TABLE outlink (id INTEGER PRIMARY KEY, targets BLOB NOT NULL, data BLOB NOT NULL);
    CREATE TABLE fragment (id INTEGER PRIMARY KEY, data BLOB NOT NULL);
    CREATE TABLE target_check (id INTEGER PRIMARY KEY, crawl INTEGER NOT NULL, data BLOB NOT NULL);
    CREATE TABLE search_console (
        url TEXT PRIMARY KEY, id INTEGER NOT NULL, clicks INTEGER, impressions INTEGER, index_status TEXT
    ) WITHOUT ROWID;
    CREATE TABLE bot_hits (
        url TEXT PRIMARY KEY, id INTEGER NOT NULL, googlebot INTEGER NOT NULL, bingbot INTEGER NOT NULL,
        successes INTEGER NOT NULL, redirects INTEGER NOT NULL, errors INTEGER NOT NULL, last_visit INTEGER NOT NULL
    ) WITHOUT ROWID;
"""
_FETCHED_TRAP_TO_FETCHED = bytes.maketrans(b"\x0a\x0b", b"\x09\x09")  # format 1 had two states for a fetched trap page
_SOFT_404_DUPLICATE_AND_TRAP = (11, 12, 13)
_GUARDED_AT_ONCE = 1


def _record(db: sqlite3.Connection, name: str) -> Slot[_Fields]:
    return Slot(db, name, _Fields)


def has_format_1_audit(db: sqlite3.Connection) -> bool:
    """It outlasts the steps, since it is converted by today's code, which needs today's format."""
    return _record(db, "verdicts").exists()


def drop_format_1_audit(db: sqlite3.Connection) -> None:
    _record(db, "verdicts").drop()
    db.execute("DROP TABLE finding")
    db.execute("DROP TABLE earlier_finding")


def to_format_2(db: sqlite3.Connection) -> None:
    for statement in _TABLES_OF_FORMAT_2.split(";"):  # `executescript` would end the transaction
        db.execute(statement)
    states = Slot(db, "fates", bytes)
    if stored := states.get():
        states.put(stored.translate(_FETCHED_TRAP_TO_FETCHED))
    _keep_content_verdicts(db)


def _keep_content_verdicts(db: sqlite3.Connection) -> None:
    """The pages of format 1 have no blocks to judge, so the verdicts on their content hold until the next crawl."""
    crawl = _record(db, "pass").get()
    verdicts = _record(db, "verdicts").get()
    if crawl and verdicts and crawl.get("finished"):
        by_content = bytes(code if code in _SOFT_404_DUPLICATE_AND_TRAP else 0 for code in range(256))
        reasons = verdicts["arrays"]["reason"].translate(by_content)
        related = zeros("I", len(reasons))
        for duplicate, original in verdicts["twins"].items():
            related[duplicate] = original
        record = {"crawl": (crawl["number"], crawl["ended"]), "reasons": reasons, "related": related.tobytes()}
        _record(db, "content verdicts").put(record)


def to_format_3(db: sqlite3.Connection) -> None:
    db.execute("ALTER TABLE link ADD COLUMN positions BLOB NOT NULL DEFAULT x''")
    _gather_reusable_results(db)
    # The rest does nothing to a folder that was never in format 1.
    _convert_snapshots(db)
    _convert_journal(db)
    _guard_published_urls(db)
    _make_publish_dir_absolute(db)
    if not has_format_1_audit(db):
        drop_format_1_audit(db)


def _gather_reusable_results(db: sqlite3.Connection) -> None:
    """Format 2 had a record of its own for each of the results that hold for as long as their crawl does."""

    def store(name: str, crawl: list[int], **columns: tuple[str, bytes]) -> None:
        for column, (_, data) in columns.items():
            Slot(db, f"reusable {name}.{column}", bytes).put(data)
        dtypes = {column: dtype for column, (dtype, _) in columns.items()}
        _record(db, f"reusable {name}").put({"key": key_of_records(*crawl), "dtypes": dtypes})

    if verdicts := _record(db, "content verdicts").get():
        is_mass_copy = bytearray(len(verdicts["reasons"]))
        for url_id in array("I", verdicts.get("mass_copies", b"")):
            is_mass_copy[url_id] = True
        store(
            "content verdicts",
            verdicts["crawl"],
            reasons=("u1", verdicts["reasons"]),
            related=("u4", verdicts["related"]),
            mass_copies=("?", bytes(is_mass_copy)),
        )
    if scores := _record(db, "link scores").get():
        store("link scores", scores["crawl"], scores=("u1", scores["scores"]))
    # The records `column...` hold results that no other release would reuse.
    db.execute("DELETE FROM record WHERE name IN ('content verdicts', 'link scores') OR name LIKE 'column%'")


def _convert_snapshots(db: sqlite3.Connection) -> None:
    """Format 1 kept a single snapshot, whose manifest had a fixed name. 0.2 took it into its list as it was."""
    snapshots = Slot(db, "snapshots", list[_Fields])
    only = _record(db, "snapshot").get()
    kept = [only] if only else snapshots.get() or []
    for snapshot in kept:
        if "manifest" not in snapshot:
            manifest = _record(db, f"ledger of {snapshot['place']}")
            _record(db, "earlier ledger").move_to(manifest)
            snapshot["url_ids"] = _ids_in_use(manifest.get() or {})
    snapshots.put(kept)
    _record(db, "snapshot").drop()


def _ids_in_use(manifest: _Fields) -> bytes:
    """A bit for each URL id, from the highest bit of the first byte: it is listed, or has been removed."""
    placement, removed = (array("I", manifest.get(column, b"")) for column in ("placement", "removed"))
    bits = bytearray((len(placement) + 7) // 8)
    for url_id, uses in enumerate(zip(placement, removed)):
        if any(uses):
            bits[url_id // 8] |= 0x80 >> url_id % 8
    return bytes(bits)


def _convert_journal(db: sqlite3.Connection) -> None:
    """For a swap that a kill cut short. Format 1 noted only whether IndexNow is to hear of the run's changes."""
    journal = _record(db, "journal").get()
    if not journal:
        return
    if journal.pop("announce", False) and (changes := _record(db, "changes").get()):
        journal["announce_ids"] = changes["added"] + changes["changed"] + changes["removed"]
    if journal["snapshot"] and "manifest" not in journal["snapshot"]:
        journal["snapshot"]["url_ids"] = _ids_in_use(_record(db, "ledger").get() or {})
    _record(db, "journal").put(journal)


def _guard_published_urls(db: sqlite3.Connection) -> None:
    """Format 1 did not note since when each URL is listed, so all of them count towards the guard's baseline."""
    names = db.execute("SELECT name FROM record WHERE name IN ('ledger', 'next ledger') OR name LIKE 'ledger of %'")
    for (name,) in names.fetchall():
        manifest = _record(db, name).get() or {}
        if "placement" in manifest and "guarded_since" not in manifest:
            since = array("I", (_GUARDED_AT_ONCE if file else 0 for file in array("I", manifest["placement"])))
            _record(db, name).put(manifest | {"guarded_since": since.tobytes()})


def _make_publish_dir_absolute(db: sqlite3.Connection) -> None:
    """Format 1 kept --publish-dir as it was typed. Only a manifest knows where that was, if one was ever published."""
    crawl = _record(db, "pass").get()
    typed = crawl and crawl["options"].get("publish_dir")
    if crawl and typed and not Path(typed).is_absolute():
        manifest = _record(db, "next ledger").get() or _record(db, "ledger").get() or {}
        crawl["options"]["publish_dir"] = manifest.get("folder", typed)
        _record(db, "pass").put(crawl)


STEPS = {1: to_format_2, 2: to_format_3}  # by the format that each starts from
