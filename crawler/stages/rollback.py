"""`rollback`: put earlier sitemaps back, and hold them against later runs until one is forced."""

from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from crawler.publish import swap
from crawler.publish.destination import path_of_folder
from crawler.stages.announcing import run_after_publish
from crawler.stages.runs import history, settle
from crawler.store.runs import write_runs
from crawler.store.state import open_store


class Restored(NamedTuple):
    folder: Path
    after_publish_error: str | None


def rollback(out: str | Path, to: int | None = None, after_publish: str | None = None) -> Restored:
    with open_store(out) as store:
        settle(store, lambda _: None)
        log = history(store)
        undone = manifest.runs if (manifest := store.manifest.get()) else ()
        restored = swap.rollback(store, to)
        flags = dict.fromkeys(undone, False) | dict.fromkeys(restored.runs, True)
        if to is not None:
            flags = {row.run: False for row in log if row.run and row.run > to} | flags
        write_runs(store.out, [replace(row, published=flags.get(row.run or 0, row.published)) for row in log])
        folder = path_of_folder(store, restored.folder)
        return Restored(folder, run_after_publish(store, after_publish, folder) if after_publish else None)
