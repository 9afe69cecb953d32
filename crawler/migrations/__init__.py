"""Brings a folder that an earlier release wrote up to today's state format. No other package knows an old format.

| Format | Releases | Converted by                                                                       |
|--------|----------|------------------------------------------------------------------------------------|
| 1      | 0.1      | `steps.to_format_2`. Its last audit becomes the tables of run 1 in `format1_audit` |
| 2      | 0.2      | `steps.to_format_3`, along with the records of format 1 that 0.2 left as they were |

A command that writes converts the folder as it opens it, under the folder's lock. Each step is one transaction, so
after a kill the next command goes on from the last whole step.

A command that only reads takes no lock, and so must not change the database under a crawl by the earlier release. It
needs the tables, the history and the record `changes`, which formats 2 and 3 have in common. Only a folder whose last
audit is still in format 1 has no tables, and a reader converts that one as a writer would.

To add a format, change `crawler.store.schema`, append a step to `steps.STEPS`, and add a folder to tests/states.
"""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from msgspec import json

from crawler.errors import StateError
from crawler.migrations.steps import STEPS, has_format_1_audit
from crawler.store import schema
from crawler.store.runs import read_runs
from crawler.store.state import Store, database, locked, require_crawl
from crawler.summary.record import RefusalKind, Summary


@contextmanager
def migrated(out: Path) -> Iterator[Store]:
    """The store, in today's format. The caller holds the folder's lock."""
    with database(out) as db:
        _take_steps(db, out)
        store = Store(out, db)
        if has_format_1_audit(db):
            from crawler.migrations.format1_audit import convert  # it needs numpy and DuckDB

            convert(store)
        yield store


def _take_steps(db: sqlite3.Connection, out: Path) -> None:
    while step := STEPS.get(version := schema.version_of(db, out)):
        with db:
            db.execute("BEGIN")
            step(db)
            db.execute(f"PRAGMA user_version = {version + 1}")


def prepare_to_read(out: Path) -> None:
    """Refuses a newer format. A damaged database does not keep the history and the tables from being read."""
    try:
        require_crawl(out)
        with database(out) as db:
            lacks_tables = schema.version_of(db, out) and has_format_1_audit(db)
    except StateError:
        if read_runs(out):
            return
        raise
    if lacks_tables:
        with locked(out, create=False), migrated(out):
            pass


def stored_summary(data: bytes) -> Summary:
    """A run's stored summary.json. A run's files never change, so this one is converted each time that it is read."""
    summary = json.decode(data, type=Summary)
    # 0.2 stored no `refusal_kind`. Only a loss has advice of its own, and 0.2 began each of those with these words.
    if summary.refusal and not summary.refusal_kind and summary.refusal.startswith("they lack"):
        summary.refusal_kind = RefusalKind.LOSS
    return summary
