"""The state folder: its lock, its database and the records in it."""

import os
import sqlite3
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import DecodeError

from crawler.errors import JobError, StateError, UsageError
from crawler.store import disk, schema
from crawler.store.clock import Clock
from crawler.store.columns import KeptColumns
from crawler.store.crawl import Crawl
from crawler.store.format1 import PackedVerdicts
from crawler.store.pages import Pages
from crawler.store.published import Changes, IndexNowQueue, Journal, PublishManifest, Snapshot
from crawler.store.resources import Resources
from crawler.store.runs import read_runs
from crawler.store.slot import Slot
from crawler.store.sources import SourceEntries, Traffic
from crawler.store.urls import Urls

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray


class Store:
    """Nothing is durable before `commit`."""

    def __init__(self, out: Path, db: sqlite3.Connection) -> None:
        self.out = out
        self.folder = out / "state"
        self.db = db
        self.clock = Clock(db)
        self.urls = Urls(db)
        self.pages = Pages(db)
        self.listed = SourceEntries(db)
        self.traffic = Traffic(db)
        self.resources = Resources(db)
        self.columns = KeptColumns(db)
        self.unsent = IndexNowQueue(db)
        self.crawl = Slot(db, "pass", Crawl)
        self.states = Slot(db, "fates", bytes)  # a UrlState for each URL id
        self.manifest = Slot(db, "ledger", PublishManifest)
        self.next_manifest = Slot(db, "next ledger", PublishManifest)
        self._only_snapshot = Slot(db, "snapshot", Snapshot)  # format 1 kept one
        self._snapshots = Slot(db, "snapshots", tuple[Snapshot, ...])
        self.leftovers = Slot(db, "leftovers", tuple[str, ...])  # files of ours that a swap could not delete
        self.upload_due = Slot(db, "upload due", bool)  # --after-publish has not succeeded for the published files
        self.journal = Slot(db, "journal", Journal)
        self.changes = Slot(db, "changes", Changes)
        self.verdicts = Slot(db, "verdicts", PackedVerdicts)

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
        only = self._only_snapshot.get()
        return (only,) if only else self._snapshots.get() or ()

    def keep_snapshots(self, snapshots: Iterable[Snapshot]) -> None:
        self._only_snapshot.drop()
        self._snapshots.put(tuple(snapshots))

    def manifest_of(self, snapshot: Snapshot) -> Slot[PublishManifest]:
        return Slot(self.db, snapshot.manifest, PublishManifest)

    def remembered_ids(self) -> "NDArray[np.bool_]":
        """The URLs that the published sitemaps, or those kept for a rollback, refer to by id."""
        import numpy as np

        bitmaps = [ids_in_use(self.manifest.get() or PublishManifest())]
        for snapshot in self.kept_snapshots():
            bitmaps.append(snapshot.url_ids or ids_in_use(self.manifest_of(snapshot).get() or PublishManifest()))
        remembered = np.zeros(self.urls.size, np.bool_)
        for bitmap in filter(None, bitmaps):
            remembered |= np.unpackbits(np.frombuffer(bitmap, np.uint8), count=self.urls.size).view(np.bool_)
        return remembered


def ids_in_use(manifest: PublishManifest) -> bytes:
    """A bit for each URL id: whether the manifest lists it, or has it checked again."""
    import numpy as np

    placement, removed = (np.frombuffer(each, np.uint32) for each in (manifest.placement, manifest.removed))
    return np.packbits((placement | removed) > 0).tobytes()


def _database(out: Path) -> Path:
    return out / "state" / "crawl.db"


@contextmanager
def open_store(out: str | Path, *, create: bool = False, write: bool = True) -> Iterator[Store]:
    """One writer at a time; readers see the last commit."""
    out = Path(out)
    with ExitStack() as stack:
        if write:
            stack.enter_context(locked(out, create=create))
        else:
            _require_crawl(out)
        store = stack.enter_context(connected(out))
        if not write:
            store.db.execute("BEGIN")
        yield store


@contextmanager
def connected(out: Path) -> Iterator[Store]:
    with _disk_faults(out), closing(sqlite3.connect(_database(out), timeout=30)) as db:
        schema.upgrade(db, str(out))
        db.execute("PRAGMA synchronous = NORMAL")
        db.execute("PRAGMA fullfsync = ON")  # only macOS needs it, and only macOS has it
        db.execute("PRAGMA cache_size = -16000")
        yield Store(out, db)


@contextmanager
def locked(out: Path, *, create: bool) -> Iterator[None]:
    from filelock import FileLock, Timeout

    lock = FileLock(out / "state" / "lock")
    with _disk_faults(out):
        if create:
            out.mkdir(parents=True, exist_ok=True)
            (out / "state").mkdir(mode=0o700, exist_ok=True)
        else:
            _require_crawl(out)
        _require_owner(out)
        try:
            lock.acquire(blocking=False)
        except Timeout:
            raise JobError(f"{out} is in use by another sitechart run") from None
    try:
        yield
    finally:
        lock.release()


def _require_crawl(out: Path) -> None:
    with _disk_faults(out):
        if not _database(out).is_file():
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
    path = _database(out)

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
