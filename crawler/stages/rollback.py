"""`rollback`: put earlier sitemaps back, and hold them against later runs until one is forced."""

import time
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from crawler.audit.sections import NEWS
from crawler.model.results import Exit
from crawler.model.runs import Outcome, Run
from crawler.publish import swap
from crawler.publish.destination import path_of_folder
from crawler.stages.announcing import run_after_publish
from crawler.stages.runs import history, iso, settle, status_of, write_status
from crawler.store.published import PublishManifest
from crawler.store.runs import write_runs
from crawler.store.state import open_store


class Restored(NamedTuple):
    folder: Path
    after_publish_error: str | None


def rollback(out: str | Path, to: int | None = None, after_publish: str | None = None) -> Restored:
    started = iso(time.time())
    with open_store(out) as store:
        settle(store, lambda _: None)
        log = history(store)
        undone = (store.manifest.get() or PublishManifest()).runs
        restored = swap.rollback(store, to)
        if to is not None:
            undone = (*undone, *range(to + 1, len(log) + 1))
        log = [replace(row, published=False) if row.run in undone else row for row in log]
        write_runs(store.out, [replace(row, published=True) if row.run in restored.runs else row for row in log])
        folder = path_of_folder(store, restored.folder)
        error = run_after_publish(store, after_publish, folder) if after_publish else None
        row = Run(
            run=max(restored.runs, default=None),
            outcome=Outcome.ROLLED_BACK,
            exit=int(Exit.AFTER_PUBLISH if error else Exit.DONE),
            message="Earlier sitemaps were restored. Runs publish nothing until one is given --force.",
            started=started,
            ended=iso(time.time()),
            published=True,
            included=sum(file.count for file in restored.files if file.section != NEWS) or None,
        )
        crawl = store.crawl.get()
        write_status(store.out, status_of(crawl.rules.site.roots[0] if crawl else "", row, [error] if error else []))
        return Restored(folder, error)
