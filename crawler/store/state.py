"""The state folder: its lock, its database and the records in it."""

import os
import sqlite3
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import DecodeError

from crawler.errors import JobError, StateError, UsageError
from crawler.store import disk, schema
from crawler.store.clock import Clock
from crawler.store.crawl import Crawl
from crawler.store.pages import Pages
from crawler.store.published import Changes, IndexNowQueue, Journal, PublishManifest, Snapshot
from crawler.store.resources import Resources
from crawler.store.reuse import Reusable
from crawler.store.runs import read_runs
from crawler.store.site_model import SiteModel
from crawler.store.slot import Slot
from crawler.store.sources import SourceEntries, Traffic
from crawler.store.urls import Urls

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

_BUSY_SECONDS = 30  # another connection blocks ours only while it recovers or checkpoints the write-ahead log
_CACHE_KILOBYTES = 16_000  # more would save some reads of the file, and add to every run's peak memory


class Store:
    """Nothing is durable before `commit`."""

    def __init__(self, out: Path, db: sqlite3.Connection) -> None:
        schema.require(db, out)
        self.out = out
        self.folder = out / "state"
        self.db = db
        self.clock = Clock(db)
        self.urls = Urls(db)
        self.pages = Pages(db)
        self.listed = SourceEntries(db)
        self.traffic = Traffic(db)
        self.resources = Resources(db)
        self.reusable = self.columns = Reusable(db, self.urls)
        self.unsent = IndexNowQueue(db)
        self.crawl = Slot(db, "pass", Crawl)
        self.states = Slot(db, "fates", bytes)  # a UrlState for each URL id
        self.site_model = Slot(db, "site model", SiteModel)
        self.manifest = Slot(db, "ledger", PublishManifest)
        self.next_manifest = Slot(db, "next ledger", PublishManifest)
        self.snapshots = Slot(db, "snapshots", tuple[Snapshot, ...])
        self.leftovers = Slot(db, "leftovers", tuple[str, ...])  # files of ours that a swap could not delete
        self.upload_due = Slot(db, "upload due", bool)  # --after-publish has not succeeded for the published files
        self.journal = Slot(db, "journal", Journal)
        self.changes = _changes(db)

    def commit(self) -> None:
        """Survives a kill. Only `sync` also survives a power cut."""
        self.db.commit()

    def sync(self) -> None:
        """A commit lies in the write-ahead log. A checkpoint would sync that too, but waits for every reader."""
        self.db.commit()
        if (log := self.folder / "crawl.db-wal").exists():
            disk.sync(log)

    def set_clock(self, site: int = 0) -> None:
        """See `Clock.set`. `site` is the time that the site gives, if it is known."""
        logged = (int(datetime.fromisoformat(run.started).timestamp()) for run in read_runs(self.out) if run.ended)
        self.clock.set(site, logged, self._newest_date())

    def _newest_date(self) -> int:
        return max((file.lastmod for file in (self.manifest.get() or PublishManifest()).files), default=0)

    def kept_snapshots(self) -> tuple[Snapshot, ...]:
        """What a rollback can restore, oldest first."""
        return self.snapshots.get() or ()

    def manifest_of(self, snapshot: Snapshot) -> Slot[PublishManifest]:
        return Slot(self.db, f"ledger of {snapshot.place}", PublishManifest)

    def remembered_ids(self) -> "NDArray[np.bool_]":
        """The URLs that the published sitemaps, or those kept for a rollback, refer to by id."""
        import numpy as np

        bitmaps = [ids_in_use(self.manifest.get() or PublishManifest())]
        bitmaps += [snapshot.url_ids for snapshot in self.kept_snapshots()]
        remembered = np.zeros(self.urls.size, np.bool_)
        for bitmap in filter(None, bitmaps):
            remembered |= np.unpackbits(np.frombuffer(bitmap, np.uint8), count=self.urls.size).view(np.bool_)
        return remembered


def ids_in_use(manifest: PublishManifest) -> bytes:
    """A bit for each URL id: whether the manifest lists it, or has it checked again."""
    import numpy as np

    placement, removed = (np.frombuffer(each, np.uint32) for each in (manifest.placement, manifest.removed))
    return np.packbits((placement | removed) > 0).tobytes()


def _changes(db: sqlite3.Connection) -> Slot[Changes]:
    return Slot(db, "changes", Changes)


def last_changes(out: Path) -> Changes | None:
    """For a command that only reads, and so leaves the rest of the database in whatever format it is."""
    with database(out) as db:
        return _changes(db).get() if schema.version_of(db, out) else None


def _database_file(out: Path) -> Path:
    return out / "state" / "crawl.db"


@contextmanager
def open_store(out: str | Path, *, create: bool = False, write: bool = True) -> Iterator[Store]:
    """A folder in today's format. There is one writer at a time, and readers see the last commit."""
    out = Path(out)
    with ExitStack() as stack:
        if write:
            stack.enter_context(locked(out, create=create))
        else:
            require_crawl(out)
        store = Store(out, stack.enter_context(database(out)))
        if not write:
            store.db.execute("BEGIN")
        yield store


@contextmanager
def database(out: Path) -> Iterator[sqlite3.Connection]:
    with _disk_faults(out), closing(sqlite3.connect(_database_file(out), timeout=_BUSY_SECONDS)) as db:
        db.execute("PRAGMA synchronous = NORMAL")  # a commit does not wait for the disk; see `Store.sync`
        db.execute("PRAGMA fullfsync = ON")  # only macOS needs it, and only macOS has it
        db.execute(f"PRAGMA cache_size = -{_CACHE_KILOBYTES}")
        yield db


@contextmanager
def locked(out: Path, *, create: bool) -> Iterator[None]:
    from filelock import FileLock, Timeout

    lock = FileLock(out / "state" / "lock")
    with _disk_faults(out):
        if create:
            out.mkdir(parents=True, exist_ok=True)
            (out / "state").mkdir(mode=0o700, exist_ok=True)
        else:
            require_crawl(out)
        _require_owner(out)
        try:
            lock.acquire(blocking=False)
        except Timeout:
            raise JobError(f"{out} is in use by another sitechart run") from None
    try:
        yield
    finally:
        lock.release()


def holds_crawl(out: Path) -> bool:
    with _disk_faults(out):
        return _database_file(out).is_file()


def require_crawl(out: Path) -> None:
    if not holds_crawl(out):
        raise UsageError(f"{out} holds no crawl. Name the folder of one with --out")


def _require_owner(out: Path) -> None:
    """Root can write anywhere, and would leave files that the scheduler's user cannot replace."""
    if sys.platform == "win32" or os.geteuid() != 0:
        return
    state = out / "state"
    owner = state.stat().st_uid
    if owner == 0:
        return
    with tempfile.TemporaryFile(dir=state) as probe:  # a network share may give root's files to another user
        if os.fstat(probe.fileno()).st_uid == owner:
            return
    try:
        user = state.owner()
    except KeyError:
        user = f"'#{owner}'"
    raise UsageError(f"{out} belongs to the user {user}, who could not use it after root. Put `sudo -u {user}` first")


@contextmanager
def _disk_faults(out: Path) -> Iterator[None]:
    """Turns faults of the disk and of the stored data into `StateError`."""
    path = _database_file(out)

    def damaged(error: Exception) -> StateError:
        return StateError(f"{path} is damaged ({error}). Move {path.parent} away to start afresh")

    try:
        yield
    except DecodeError as error:
        raise damaged(error) from error
    except sqlite3.Error as error:
        name = getattr(error, "sqlite_errorname", "")
        if name.startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB")):
            raise damaged(error) from error
        if name.startswith(("SQLITE_FULL", "SQLITE_IOERR", "SQLITE_CANTOPEN", "SQLITE_READONLY", "SQLITE_BUSY")):
            advice = "Is the disk full? Run the same command to resume"
            raise StateError(f"cannot write {path}: {error}. {advice}") from error
        raise
    except BrokenPipeError:
        raise
    except OSError as error:
        raise StateError(f"cannot use {error.filename or out}: {error.strerror or error}") from error
