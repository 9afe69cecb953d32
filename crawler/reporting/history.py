"""The rows of the history: how a run's summary becomes its outcome and its counts."""

import time
from datetime import UTC, datetime
from pathlib import Path

from msgspec.structs import replace

from crawler.model.finding_traits import Severity
from crawler.model.runs import Exit, Outcome, Run
from crawler.store.crawl import Crawl
from crawler.store.published import Changes, PublishManifest
from crawler.store.runs import read_runs, write_runs
from crawler.store.slot import Slot
from crawler.store.state import Store
from crawler.store.urls import unpacked
from crawler.summary import wording
from crawler.summary.record import Summary


def iso(seconds: float) -> str:
    return datetime.fromtimestamp(int(seconds), UTC).isoformat()


def history(store: Store) -> list[Run]:
    """The log, for the holder of the folder. One that was deleted, as a damaged one may be, starts again."""
    if runs := read_runs(store.out):
        return runs
    changes = store.changes.get()
    crawl = store.crawl.get()
    return start_log(store, crawl, changes, store.manifest) if changes and crawl else []


def start_log(store: Store, crawl: Crawl, changes: Changes, manifest: Slot[PublishManifest]) -> list[Run]:
    """Write a log whose run 1 is the last run that the store knows of. `manifest` holds what that run published."""
    added, changed, removed = (len(unpacked("I", ids)) for ids in (changes.added, changes.changed, changes.removed))
    run = Run(
        run=1,
        outcome=Outcome.PUBLISHED if changes.published else Outcome.REFUSED,
        started=iso(crawl.started),
        ended=iso(crawl.ended or crawl.started),
        published=changes.published,
        added=added,
        changed=changed,
        removed=removed,
    )
    if changes.published and (published := manifest.get()):
        manifest.put(replace(published, runs=(1,)))
        store.commit()
    write_runs(store.out, [run])
    return [run]


def log_with(out: Path, summary: Summary, *, rebuilt: bool) -> list[Run]:
    """The log as it will be if the run that is under way ends as its summary says."""
    log = read_runs(out)
    if rebuilt:
        return [after_build(row, summary) for row in log]
    this_run = (ended(with_counts(row, summary), *verdict_of(summary, [])) for row in log if row.run == summary.run)
    return [*(row for row in log if row.run != summary.run), *this_run]


def verdict_of(summary: Summary, problems: list[str]) -> tuple[Outcome, Exit, str]:
    outcome = Outcome.DRY_RUN if summary.dry_run else Outcome.PUBLISHED if summary.published else Outcome.REFUSED
    return outcome, summary.exit_code, " ".join([wording.outcome(summary), *problems])


def ended(row: Run, outcome: Outcome, code: Exit, message: str) -> Run:
    return replace(row, outcome=outcome, exit=int(code), message=message, ended=iso(time.time()))


def after_build(row: Run, summary: Summary) -> Run:
    """A `build` that publishes nothing leaves the counts of what is published."""
    is_superseded = row.run == summary.run and not summary.dry_run and (summary.published or not row.published)
    return with_counts(row, summary) if is_superseded else row


def with_counts(row: Run, summary: Summary) -> Run:
    def total(severity: Severity) -> int:
        return sum(count for code, count in summary.findings.items() if code.severity is severity)

    return replace(
        row,
        published=summary.published,
        urls=summary.urls,
        fetched=summary.fetched,
        included=summary.included,
        added=summary.change.added,
        changed=summary.change.changed,
        removed=summary.change.removed,
        orphans=summary.orphans if summary.orphans or (summary.complete and summary.orphans_checked) else None,
        errors=total(Severity.ERROR),
        warnings=total(Severity.WARNING),
        notices=total(Severity.NOTICE),
    )
