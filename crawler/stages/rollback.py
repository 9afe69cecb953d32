"""`rollback`: put earlier sitemaps back, and hold them against later runs until one is forced."""

import time
from pathlib import Path
from typing import Any, NamedTuple

from msgspec.structs import replace

from crawler.audit.sections import NEWS
from crawler.errors import JobError, StateError
from crawler.migrations import migrated
from crawler.model.runs import Exit, Outcome, Run
from crawler.publish import swap
from crawler.publish.destination import path_of_folder
from crawler.reporting.history import history, iso
from crawler.stages.announcing import run_after_publish
from crawler.stages.runs import finish_swap
from crawler.stages.status import report_failure, status_of, write_status
from crawler.store.published import PublishManifest, Snapshot
from crawler.store.runs import write_runs
from crawler.store.state import Store, locked


class Restored(NamedTuple):
    folder: Path
    after_publish_error: str | None
    problems: list[str]  # others, which stopped nothing


def rollback(out: str | Path, to: int | None = None, after_publish: str | None = None) -> Restored:
    """A rollback that fails says so in status.json. One that has nothing to go back to leaves that as it is."""
    out = Path(out)
    started = iso(time.time())
    site = ""
    is_begun = False

    def tell(outcome: Outcome, code: Exit, message: str, problems: list[str], **more: Any) -> None:
        row = Run(outcome=outcome, exit=int(code), message=message, started=started, ended=iso(time.time()), **more)
        write_status(out, status_of(site, row, problems))

    with locked(out, create=False):
        try:
            with migrated(out) as store:
                crawl = store.crawl.get()
                site = crawl.rules.site.roots[0] if crawl else ""
                finish_swap(store, lambda _: None)
                manifest, snapshot = swap.to_restore(store, to)
                is_begun = True
                problems = _restore(store, manifest, snapshot, to)
                folder = path_of_folder(store, manifest.folder)
                error = run_after_publish(store, after_publish, folder) if after_publish else None
        except JobError as failure:
            if is_begun or isinstance(failure, StateError):
                tell(Outcome.FAILED, Exit.FAILED, str(failure), [], run=None)
                report_failure(out, str(failure))
            raise
        tell(
            Outcome.ROLLED_BACK,
            Exit.AFTER_PUBLISH if error else Exit.DONE,
            "Earlier sitemaps were restored. Runs publish nothing until one is given --force.",
            [*problems, *filter(None, [error])],
            run=max(manifest.runs, default=None),
            published=True,
            included=sum(file.count for file in manifest.files if file.section != NEWS) or None,
        )
    return Restored(folder, error, problems)


def _restore(store: Store, manifest: PublishManifest, snapshot: Snapshot | None, to: int | None) -> list[str]:
    """Gives the problems. Once the files are back, a full disk no longer makes the rollback a failure."""
    log = history(store)
    undone = (store.manifest.get() or PublishManifest()).runs
    if to is not None:
        undone = (*undone, *range(to + 1, len(log) + 1))
    log = [replace(row, published=False) if row.run in undone else row for row in log]
    problems = []
    try:
        swap.restore(store, manifest, snapshot)
    except swap.UnrecordedError as error:
        problems.append(str(error))
    try:
        write_runs(store.out, [replace(row, published=True) if row.run in manifest.runs else row for row in log])
    except OSError as error:
        problems.append(f"The history could not be brought up to date ({error.strerror}).")
    return problems
