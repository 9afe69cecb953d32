"""The journalled swap. At every moment, each file that the index names exists and is whole.

The new files and a snapshot of the old ones are synced into the state, and the plan is journalled. Then the new files
are copied beside their targets, the children are renamed into place, then the index, and last our own stale files go.
Each step can be done again, so the next run finishes whatever a kill cut short. A swap that the file system does not
allow is undone from the snapshot and forgotten, so that it never blocks a later one.
"""

import filecmp
import shutil
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

from msgspec.structs import replace

from crawler import limits
from crawler.errors import JobError, StateError
from crawler.publish import indexnow
from crawler.publish.destination import own_files, path_of_folder
from crawler.publish.locations import INDEX
from crawler.store.disk import rename_over, sync
from crawler.store.published import Journal, PublishManifest, Snapshot
from crawler.store.state import Store, ids_in_use

STAGED = "staged"  # the folder in the state that holds the new files
_SNAPSHOT_PREFIX = "set-"  # of the folders in the state that hold earlier files


class UnrecordedError(StateError):
    """The published files are as they should be, but the state could not take that in. The next run makes up for it."""

    def __init__(self, cause: Exception) -> None:
        super().__init__(f"The state could not be saved ({cause}). Is the disk full?")


def publish(store: Store, manifest: PublishManifest, run: int, announce: bytes) -> None:
    """Make the staged sitemaps the published ones, and queue the packed ids of `announce` for IndexNow."""
    current = store.manifest.get() or PublishManifest()
    is_unchanged = (current.folder, current.files) == (manifest.folder, manifest.files)
    runs = current.runs if is_unchanged else ()
    # A run's number leads to what the run itself published, not to what a later `build` made of its crawl.
    if not any(run in earlier for earlier in (current.runs, *(each.runs for each in store.kept_snapshots()))):
        runs = (*runs, run)
    del current
    _swap(store, replace(manifest, runs=runs), STAGED, [file.name for file in manifest.files], announce)


def discard(store: Store) -> None:
    shutil.rmtree(store.folder / STAGED)


def to_restore(store: Store, run: int | None) -> tuple[PublishManifest, Snapshot | None]:
    """What a run published or, without one, what the last change replaced. No snapshot if it is still published."""
    current = store.manifest.get() or PublishManifest()
    if run in current.runs:
        return replace(current, rolled_back=True), None
    snapshot = _snapshot_of(store, run)
    manifest = store.manifest_of(snapshot).get()
    if not manifest or manifest.folder != snapshot.folder:  # ours lay elsewhere, and these files were somebody else's
        manifest = PublishManifest(snapshot.folder)
    return replace(manifest, rolled_back=True), snapshot


def restore(store: Store, manifest: PublishManifest, snapshot: Snapshot | None) -> None:
    if snapshot:
        _swap(store, manifest, snapshot.place, snapshot.names, announce=b"")
    else:
        store.manifest.put(manifest)
        store.sync()


def _snapshot_of(store: Store, run: int | None) -> Snapshot:
    kept = store.kept_snapshots()
    if run is None:
        if not kept or not any(map(_is_index, kept[-1].names)):
            raise JobError(f"{store.out} holds no earlier sitemaps to go back to")
        return kept[-1]
    for snapshot in kept:
        if run in snapshot.runs:
            return snapshot
    choices = ", ".join(map(str, sorted(each.runs[-1] for each in kept if each.runs)))
    advice = f"It holds those of the runs {choices}" if choices else "It holds none of an earlier run"
    raise JobError(f"{store.out} holds no sitemaps that run {run} published. {advice}")


def recover(store: Store) -> str | None:
    """Finish a swap that was cut short, or else undo it. Says which, if there was one."""
    journal = store.journal.get()
    if not journal:
        return None
    try:
        _carry_out(store, journal)
    except UnrecordedError:  # no run can start from a manifest that is not that of the files
        raise
    except JobError as error:
        return f"The interrupted run could not finish publishing: {error}."
    return "Finished publishing the sitemaps of the interrupted run."


def _swap(store: Store, manifest: PublishManifest, source: str, names: Sequence[str], announce: bytes) -> None:
    folder = path_of_folder(store, manifest.folder)
    current = store.manifest.get() or PublishManifest()
    owned = [file.name for file in own_files(store, current, manifest.folder)]
    present = [name for name in dict.fromkeys([*owned, *names]) if (folder / name).is_file()]
    writes = sorted((name for name in names if not _same(store.folder / source / name, folder / name)), key=_is_index)
    deletes = sorted(set(present) - set(names), key=lambda name: (not _is_index(name), name))
    snapshot = None
    if writes or deletes:
        snapshot = _take_snapshot(store, current, manifest.folder, present)
        for name in set(present) - set(owned):
            if not (original := store.folder / "replaced" / name).exists():
                _copy(folder / name, original)
        for name in writes:
            sync(store.folder / source / name)
        _sync_folders([*(store.folder / source / name for name in writes), store.folder / source])
    del current
    journal = Journal(manifest.folder, source, tuple(writes), tuple(deletes), snapshot, announce=announce)
    store.next_manifest.put(manifest)
    store.journal.put(journal)
    store.sync()
    _carry_out(store, journal)


def _take_snapshot(store: Store, current: PublishManifest, folder: str, names: Sequence[str]) -> Snapshot:
    taken = {each.place for each in store.kept_snapshots()}
    place = next(place for number in count(1) if (place := f"{_SNAPSHOT_PREFIX}{number}") not in taken)
    shutil.rmtree(store.folder / place, ignore_errors=True)
    for name in names:
        _copy(path_of_folder(store, folder) / name, store.folder / place / name)
    _sync_folders(store.folder / place / name for name in names)
    is_whole = current.folder == folder and {file.name for file in current.files if file.part} <= set(names)
    runs = current.runs if is_whole and any(map(_is_index, names)) else ()
    return Snapshot(place, folder, tuple(names), runs, ids_in_use(current))


def _carry_out(store: Store, journal: Journal) -> None:
    folder = path_of_folder(store, journal.folder).absolute()
    try:
        _put_in_place(store.folder / journal.source, folder, journal.writes)
    except OSError as error:
        _undo(store, journal)
        raise JobError(f"cannot write {error.filename2 or error.filename or folder}: {error.strerror}") from error
    in_use = {folder / file.name for file in (store.next_manifest.get() or PublishManifest()).files}
    in_use.update(folder / name for name in journal.writes)
    stale = [*(folder / name for name in journal.deletes), *map(Path, store.leftovers.get() or ())]
    leftovers = _delete(path for path in stale if path not in in_use)
    with recording(store):
        store.leftovers.put(leftovers)
        _record(store, journal)


@contextmanager
def recording(store: Store) -> Iterator[None]:
    """For what is written to the state once the sitemaps are published or refused."""
    try:
        yield
    except (sqlite3.OperationalError, OSError) as error:
        store.db.rollback()
        raise UnrecordedError(error) from error


def _put_in_place(source: Path, folder: Path, names: Sequence[str]) -> None:
    for name in names:
        _copy(source / name, _beside(folder / name))
    for indexes in (False, True):
        targets = [folder / name for name in names if _is_index(name) == indexes]
        for target in targets:
            rename_over(_beside(target), target)
        _sync_folders(targets)


def _undo(store: Store, journal: Journal) -> None:
    """The new files go only once no index names them. Any that must stay are deleted by the next swap."""
    folder = path_of_folder(store, journal.folder).absolute()
    old = journal.snapshot.names if journal.snapshot else ()
    source = store.folder / journal.snapshot.place if journal.snapshot else store.folder
    new = [folder / name for name in reversed(journal.writes) if name not in old]
    copies = [_beside(folder / name) for name in {*journal.writes, *old}]
    _delete(copies)  # on a full disk, this makes room
    try:
        _put_in_place(source, folder, [name for name in old if not _same(source / name, folder / name)])
        leftovers = _delete(new)
    except OSError:
        leftovers = tuple(map(str, new))
    store.leftovers.put(tuple({*(store.leftovers.get() or ()), *leftovers, *_delete(copies)}))
    store.journal.drop()
    store.next_manifest.drop()
    store.commit()


def _record(store: Store, journal: Journal) -> None:
    """Record the finished swap in one transaction: the manifests, the snapshots and the queue for IndexNow."""
    earlier = store.kept_snapshots()
    kept = [each for each in earlier if each.place != journal.source]
    if journal.snapshot:
        kept.append(journal.snapshot)
    kept = kept[-limits.KEPT_ROLLBACKS :]
    for snapshot in earlier:
        if snapshot not in kept:
            store.manifest_of(snapshot).drop()
    if journal.snapshot:
        store.manifest.move_to(store.manifest_of(journal.snapshot))
        store.upload_due.put(True)
    store.snapshots.put(tuple(kept))
    store.next_manifest.move_to(store.manifest)
    if changes := store.changes.get():
        store.changes.put(replace(changes, published=journal.source == STAGED))
    indexnow.enqueue(store, journal.announce)
    store.journal.drop()
    store.sync()
    places = {each.place for each in kept}
    for path in (store.folder / STAGED, *store.folder.glob(_SNAPSHOT_PREFIX + "*")):
        if path.name not in places:
            shutil.rmtree(path, ignore_errors=True)


def _delete(paths: Iterable[Path]) -> tuple[str, ...]:
    """Gives the files that are still there. No index names them, so they harm nothing meanwhile."""
    left = []
    for path in paths:
        with suppress(OSError):
            path.unlink(missing_ok=True)
        with suppress(OSError):
            if path.is_file():
                left.append(str(path))
    return tuple(left)


def _same(source: Path, target: Path) -> bool:
    filecmp.clear_cache()
    return target.is_file() and filecmp.cmp(source, target, shallow=False)


def _make_folder(folder: Path) -> None:
    """A web server must be able to read what we publish, whatever the umask of cron."""
    if not folder.is_dir():
        _make_folder(folder.parent)
        folder.mkdir()
        folder.chmod(0o755)


def _copy(source: Path, target: Path) -> None:
    _make_folder(target.parent)
    target.unlink(missing_ok=True)  # never write through a link
    shutil.copyfile(source, target)
    target.chmod(0o644)
    sync(target)


def _sync_folders(paths: Iterable[Path]) -> None:
    for folder in {path.parent for path in paths}:
        sync(folder)


def _beside(target: Path) -> Path:
    return target.with_name(f".{target.name}.sitechart")


def _is_index(name: str) -> bool:
    return name.rpartition("/")[2] == INDEX
