"""The state folder: its lock, its database and the records in it."""

import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from crawler.errors import JobError, UsageError
from crawler.store import schema
from crawler.store.crawl import Crawl
from crawler.store.findings import Findings
from crawler.store.format1 import PackedVerdicts
from crawler.store.indexnow import IndexNowQueue
from crawler.store.listed import SitemapEntries
from crawler.store.pages import Pages
from crawler.store.published import Changes, Journal, PublishManifest, Snapshot
from crawler.store.slot import Slot
from crawler.store.urls import Urls


class Store:
    """Nothing is durable before `commit`."""

    def __init__(self, out: Path, db: sqlite3.Connection) -> None:
        self.out = out
        self.folder = out / "state"
        self.db = db
        self.urls = Urls(db)
        self.pages = Pages(db)
        self.listed = SitemapEntries(db)
        self.findings = Findings(db)
        self.unsent = IndexNowQueue(db)
        self.crawl = Slot(db, "pass", Crawl)
        self.states = Slot(db, "fates", bytes)  # a UrlState for each URL id
        self.manifest = Slot(db, "ledger", PublishManifest)
        self.earlier_manifest = Slot(db, "earlier ledger", PublishManifest)
        self.next_manifest = Slot(db, "next ledger", PublishManifest)
        self.snapshot = Slot(db, "snapshot", Snapshot)
        self.journal = Slot(db, "journal", Journal)
        self.changes = Slot(db, "changes", Changes)
        self.verdicts = Slot(db, "verdicts", PackedVerdicts)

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
