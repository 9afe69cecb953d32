"""The state folder: its lock, its database and the records in it."""

import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import TypeVar

from msgspec import msgpack

from crawler.errors import JobError, UsageError
from crawler.store import schema
from crawler.store.findings import Findings
from crawler.store.indexnow import IndexNowQueue
from crawler.store.listed import SitemapEntries
from crawler.store.pages import Pages
from crawler.store.urls import Urls

T = TypeVar("T")


class Store:
    """Nothing is durable before `commit`."""

    def __init__(self, out: Path, db: sqlite3.Connection) -> None:
        self.out, self.folder, self.db = out, out / "state", db
        self.urls, self.pages, self.listed, self.findings = Urls(db), Pages(db), SitemapEntries(db), Findings(db)
        self.unsent = IndexNowQueue(db)

    def get(self, name: str, kind: type[T]) -> T | None:
        row = self.db.execute("SELECT data FROM record WHERE name = ?", (name,)).fetchone()
        return None if row is None else msgpack.decode(row[0], type=kind)

    def has(self, name: str) -> bool:
        return self.db.execute("SELECT 1 FROM record WHERE name = ?", (name,)).fetchone() is not None

    def put(self, name: str, record: object) -> None:
        """A record can be 50 MB, and SQLite would copy a bound value twice."""
        data = msgpack.encode(record)
        row = self.db.execute("REPLACE INTO record VALUES (?, zeroblob(?))", (name, len(data))).lastrowid
        with self.db.blobopen("record", "data", row or 0) as blob:
            blob.write(data)

    def drop(self, name: str) -> None:
        self.db.execute("DELETE FROM record WHERE name = ?", (name,))

    def rename(self, name: str, new: str) -> None:
        self.drop(new)
        self.db.execute("UPDATE record SET name = ? WHERE name = ?", (new, name))

    def commit(self) -> None:
        """Survives a kill. Only `sync` also survives a power cut."""
        self.db.commit()

    def sync(self) -> None:
        self.db.commit()
        self.db.execute("PRAGMA wal_checkpoint(FULL)")


@contextmanager
def open_store(out: str | Path, *, create: bool = False, write: bool = True) -> Iterator[Store]:
    """One writer at a time; readers see the last commit. Faults of the disk become `JobError`."""
    out = Path(out)
    path = out / "state" / "crawl.db"
    try:
        with ExitStack() as stack:
            if create:
                out.mkdir(parents=True, exist_ok=True)
                path.parent.mkdir(mode=0o700, exist_ok=True)
            elif not path.is_file():
                raise UsageError(f"{out} holds no crawl. Name the folder of one with --out")
            if write:
                stack.enter_context(_locked(out))
            db = stack.enter_context(closing(sqlite3.connect(path, timeout=30)))
            schema.upgrade(db, str(out))
            db.execute("PRAGMA synchronous = NORMAL")
            db.execute("PRAGMA cache_size = -16000")
            if not write:
                db.execute("BEGIN")
            yield Store(out, db)
    except sqlite3.Error as error:
        name = getattr(error, "sqlite_errorname", "")
        if name.startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB")):
            raise JobError(f"{path} is damaged ({error}). Move {path.parent} away to start afresh") from error
        if name.startswith(("SQLITE_FULL", "SQLITE_IOERR", "SQLITE_CANTOPEN", "SQLITE_READONLY", "SQLITE_BUSY")):
            raise JobError(f"cannot write {path}: {error}. Is the disk full? The same command goes on") from error
        raise
    except BrokenPipeError:
        raise
    except OSError as error:
        raise JobError(f"cannot use {error.filename or out}: {error.strerror or error}") from error


@contextmanager
def _locked(out: Path) -> Iterator[None]:
    from filelock import FileLock, Timeout

    lock = FileLock(out / "state" / "lock")
    try:
        lock.acquire(blocking=False)
    except Timeout:
        raise JobError(f"{out} is in use by another sitechart run") from None
    try:
        yield
    finally:
        lock.release()
