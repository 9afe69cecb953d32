"""The journalled swap. At every moment, each file that the index names exists and is whole.

The new files and a snapshot of the old ones are synced into the state, and the plan is journalled. Then the new files
are copied beside their targets, the children are renamed into place, then the index, and last our own stale files go.
Each step can be done again, so the next run finishes whatever a kill cut short.
"""

import filecmp
import os
import shutil
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from crawler.errors import JobError
from crawler.publish import indexnow
from crawler.publish.hosting import INDEX
from crawler.store.published import Journal, PublishManifest, Snapshot
from crawler.store.state import Store

STAGED = "staged"
_SNAPSHOTS = ("set-a", "set-b")


def folder_of(store: Store, folder: str) -> Path:
    return Path(folder) if folder else store.out / "sitemaps"


def _sync(path: Path) -> None:
    if path.is_dir() and os.name != "posix":
        return
    descriptor = os.open(path, os.O_RDONLY if path.is_dir() else os.O_RDWR)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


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
    _sync(target)


def _sync_folders(paths: Iterable[Path]) -> None:
    for folder in {path.parent for path in paths}:
        _sync(folder)


def _beside(target: Path) -> Path:
    return target.with_name(f".{target.name}.sitechart")


def _is_index(name: str) -> bool:
    return name.rpartition("/")[2] == INDEX


def publish(store: Store, manifest: PublishManifest, announce: bool) -> None:
    """Make the staged set the published one."""
    _begin(store, manifest, STAGED, [file.name for file in manifest.files], announce)


def discard(store: Store) -> None:
    shutil.rmtree(store.folder / STAGED)


def rollback(store: Store) -> PublishManifest:
    """Put back the files that the last change replaced. Doing it twice undoes it."""
    snapshot, manifest = store.snapshot.get(), store.earlier_manifest.get()
    if not snapshot or not manifest or not any(map(_is_index, snapshot.names)):
        raise JobError(f"{store.out} holds no earlier set to go back to")
    if manifest.folder != snapshot.folder:  # that set is still where it was; these files were somebody else's
        manifest = PublishManifest(snapshot.folder)
    manifest = replace(manifest, peaks=manifest.peaks[-1:])
    _begin(store, manifest, snapshot.place, list(snapshot.names), announce=False)
    return manifest


def _begin(store: Store, manifest: PublishManifest, source: str, names: list[str], announce: bool) -> None:
    folder, current = folder_of(store, manifest.folder), store.manifest.get() or PublishManifest()
    owned = [file.name for file in current.files] if current.folder == manifest.folder else []
    present = [name for name in dict.fromkeys([*owned, *names]) if (folder / name).is_file()]
    filecmp.clear_cache()
    same = {
        name for name in set(names) & set(present) if filecmp.cmp(store.folder / source / name, folder / name, False)
    }
    writes = sorted((name for name in names if name not in same), key=_is_index)
    deletes = sorted(set(present) - set(names), key=lambda name: (not _is_index(name), name))

    snapshot = None
    if writes or deletes:
        last = store.snapshot.get()
        snapshot = Snapshot(
            _SNAPSHOTS[last is not None and last.place == _SNAPSHOTS[0]], manifest.folder, tuple(present)
        )
        shutil.rmtree(store.folder / snapshot.place, ignore_errors=True)
        for name in present:
            _copy(folder / name, store.folder / snapshot.place / name)
            if name not in owned and not (kept := store.folder / "replaced" / name).exists():
                _copy(folder / name, kept)
        for name in writes:
            _sync(store.folder / source / name)
        _sync_folders([*(store.folder / source / name for name in writes), store.folder / source])
    journal = Journal(manifest.folder, source, tuple(writes), tuple(deletes), snapshot, announce)
    store.next_manifest.put(manifest)
    store.journal.put(journal)
    store.sync()
    try:
        _copy_beside(store, journal)
    except OSError:  # nothing is visible yet, so the old set simply stays
        for name in writes:
            with suppress(OSError):
                _beside(folder / name).unlink()
        store.journal.drop()
        store.next_manifest.drop()
        store.commit()
        raise
    _switch(store, journal)


def recover(store: Store) -> bool:
    """Finish a swap that was cut short. True if there was one."""
    if journal := store.journal.get():
        _copy_beside(store, journal)
        _switch(store, journal)
    return journal is not None


def _copy_beside(store: Store, journal: Journal) -> None:
    for name in journal.writes:
        _copy(store.folder / journal.source / name, _beside(folder_of(store, journal.folder) / name))


def _switch(store: Store, journal: Journal) -> None:
    folder = folder_of(store, journal.folder)
    for indexes in (False, True):
        targets = [folder / name for name in journal.writes if _is_index(name) == indexes]
        for target in targets:
            _beside(target).replace(target)
        _sync_folders(targets)
    for name in journal.deletes:
        (folder / name).unlink(missing_ok=True)

    if journal.snapshot:
        if not store.manifest.exists():
            store.manifest.put(PublishManifest(journal.folder))
        store.manifest.move_to(store.earlier_manifest)
        store.snapshot.put(journal.snapshot)
    store.next_manifest.move_to(store.manifest)
    if changes := store.changes.get():
        store.changes.put(replace(changes, published=journal.source == STAGED))
        if journal.announce:
            indexnow.enqueue(store, changes)
    store.journal.drop()
    store.sync()
    shutil.rmtree(store.folder / journal.source, ignore_errors=True)
    for place in _SNAPSHOTS:
        if journal.snapshot and place != journal.snapshot.place:
            shutil.rmtree(store.folder / place, ignore_errors=True)
