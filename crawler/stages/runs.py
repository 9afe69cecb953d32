"""The life of a run as the operator sees it: the history, status.json and the notification.

However a run ends, it says so. It is written down as `running` once it holds its folder, so that not even a kill leaves
the last run's verdict in its place. A command with a mistake in its options leaves a status but no run in the history.
One that finds the folder in use, or another site's, writes nothing there. All of them notify.
"""

import asyncio
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace

from crawler.config import Options, salvage
from crawler.errors import SitechartError, StateError, UsageError, without_logins
from crawler.findings import Severity
from crawler.model.runs import Exit, Outcome, Progress, Run
from crawler.stages.status import forget_withdrawn, report_failure, status_of, withdraw_report, write_status
from crawler.stages.upgrade import upgrade
from crawler.store.crawl import Crawl
from crawler.store.published import Changes
from crawler.store.runs import read_runs, write_runs
from crawler.store.state import Store, connected, locked
from crawler.store.urls import unpacked

if TYPE_CHECKING:
    from crawler.summary.record import Summary

_CRAWLED = (Outcome.PUBLISHED, Outcome.REFUSED, Outcome.DRY_RUN)


def iso(seconds: float) -> str:
    return datetime.fromtimestamp(int(seconds), UTC).isoformat()


def history(store: Store) -> list[Run]:
    """The log, for the holder of the folder. Format 1 kept none, and its last audit becomes run 1."""
    runs = read_runs(store.out)
    changes = store.changes.get() if not runs else None
    crawl = store.crawl.get() if changes else None
    if changes and crawl:
        runs = [_run_of_format_1(crawl, changes)]
        if changes.published and (manifest := store.manifest.get()):
            store.manifest.put(replace(manifest, runs=(1,)))
            store.commit()
        write_runs(store.out, runs)
    return runs


def _run_of_format_1(crawl: Crawl, changes: Changes) -> Run:
    added, changed, removed = (len(unpacked("I", ids)) for ids in (changes.added, changes.changed, changes.removed))
    return Run(
        run=1,
        outcome=Outcome.PUBLISHED if changes.published else Outcome.REFUSED,
        started=iso(crawl.started),
        ended=iso(crawl.ended or crawl.started),
        published=changes.published,
        added=added,
        changed=changed,
        removed=removed,
    )


class Recorder:
    """Follows one `crawl` or `build`. A `build` adds no run: it brings the row of its crawl up to date."""

    def __init__(self, site: str, options: Options, *, is_build: bool) -> None:
        self._site = without_logins(site)
        self._options = options
        self._out = Path(options.out)
        self._is_build = is_build
        self._row = Run(run=None, outcome=Outcome.RUNNING, started=iso(time.time()))
        self._log: list[Run] = []
        self._holds_folder = False
        self._problems: list[str] = []
        self._summary: Summary | None = None

    def name_site(self, site: str) -> None:
        """`build` learns it only from the store."""
        self._site = site

    def begin(self, log: list[Run], options: Options | None = None) -> int:
        """Gives the run's number. `options` are those that `build` has taken over from the last command."""
        self._options = options or self._options
        self._log = [_closed(row) for row in log]
        last = max((row.run or 0 for row in log), default=0)
        number = last + 1
        if self._is_build:
            number = max((row.run or 0 for row in log if row.outcome in _CRAWLED), default=max(last, 1))
        self._row = replace(self._row, run=number, message="The run has not ended: it is under way, or was killed.")
        self._holds_folder = True
        withdraw_report(self._out)
        self._write()
        return number

    def reported(self, summary: "Summary") -> None:
        """The report is written, and the sitemaps are published or refused. That stands however the run ends."""
        self._summary = summary
        self._site = summary.site
        self._row = _with_counts(self._row, summary)
        forget_withdrawn(self._out)
        with suppress(OSError):  # a full disk must not turn a run that published into a failure
            self._write()

    def conclude(self, summary: "Summary", problems: list[str]) -> None:
        """`problems` are the warnings that the operator must hear of, whatever the exit code."""
        summary.warnings = [*summary.warnings, *problems]
        self._problems = problems
        self._end(*_verdict(summary, problems))

    def fail(self, error: BaseException) -> None:
        """Record the exception that ends the run, unless one is recorded already."""
        if self._row.ended:
            return
        if isinstance(error, KeyboardInterrupt | asyncio.CancelledError):
            self._end(Outcome.INTERRUPTED, Exit.INTERRUPTED, "The run was interrupted.")
        elif isinstance(error, SitechartError | OSError):
            self._end(Outcome.FAILED, Exit.USAGE if isinstance(error, UsageError) else Exit.FAILED, str(error))
        else:
            self._end(Outcome.FAILED, Exit.FAILED, f"An internal error: {type(error).__name__}")
        if self._holds_folder:
            report_failure(self._out, self._row.message)

    def fail_to_open(self, error: StateError) -> None:
        """The lock is ours, but the database cannot be used."""
        if not self._holds_folder:
            with suppress(OSError, StateError):
                self.begin(read_runs(self._out))
        self.fail(error)
        if not self._holds_folder:  # the history cannot be read either
            self._tell_failure()

    def fail_to_start(self, error: UsageError) -> None:
        """Replace the last run's status, if the folder has one and is free."""
        self.fail(error)
        with suppress(SitechartError, OSError), locked(self._out, create=False):
            self._tell_failure()

    def notify(self, progress: Callable[[Progress], None]) -> None:
        options = self._options
        has_problem = self._row.exit != Exit.DONE or self._problems
        if not options.notify or not (has_problem or options.notify_on == "always"):
            return
        from crawler.stages import notify

        text = f"sitechart, {self._site}: {self._row.outcome} (exit {self._row.exit}). {self._row.message}"
        warning = notify.post(options.notify, self._status(), text, options)
        if warning and self._summary:
            self._summary.warnings = [*self._summary.warnings, warning]
        elif warning:
            with suppress(asyncio.CancelledError):
                progress(Progress("notifying", message=warning))

    def _end(self, outcome: Outcome, code: Exit, message: str) -> None:
        self._row = _ended(self._row, outcome, code, message)
        if self._holds_folder:
            with suppress(OSError):  # a full disk must not change the outcome, nor hide the error
                self._write()

    def _tell_failure(self) -> None:
        write_status(self._out, self._status())
        report_failure(self._out, self._row.message)

    def _status(self) -> dict[str, object]:
        return status_of(self._site, self._row, self._problems)

    def _write(self) -> None:
        write_status(self._out, self._status())
        if not self._is_build:
            write_runs(self._out, [*self._log, self._row])
        elif self._summary:
            write_runs(self._out, [_rebuilt(row, self._summary) for row in self._log])


def report_mistake(error: UsageError, config: str | None, flags: Mapping[str, Any]) -> None:
    """For a `crawl` or `build` whose options could not be read. Nobody else would tell the operator of it."""
    options, url = salvage(config, flags)
    recorder = Recorder(with_scheme(url) if url else str(config or options.out), options, is_build=False)
    recorder.fail_to_start(error)
    recorder.notify(lambda _: None)


def with_scheme(url: str) -> str:
    return url if "://" in url else f"https://{url}"


def log_with(out: Path, summary: "Summary", *, rebuilt: bool) -> list[Run]:
    """The log as it will stand if the run that is under way ends as its summary says."""
    log = read_runs(out)
    if rebuilt:
        return [_rebuilt(row, summary) for row in log]
    ended = (_ended(_with_counts(row, summary), *_verdict(summary, [])) for row in log if row.run == summary.run)
    return [*(row for row in log if row.run != summary.run), *ended]


def _verdict(summary: "Summary", problems: list[str]) -> tuple[Outcome, Exit, str]:
    from crawler.summary import wording

    outcome = Outcome.DRY_RUN if summary.dry_run else Outcome.PUBLISHED if summary.published else Outcome.REFUSED
    return outcome, summary.exit_code, " ".join([wording.outcome(summary), *problems])


def _ended(row: Run, outcome: Outcome, code: Exit, message: str) -> Run:
    return replace(row, outcome=outcome, exit=int(code), message=message, ended=iso(time.time()))


def _closed(row: Run) -> Run:
    """We hold the lock, so a run that has not ended never will."""
    if row.outcome is not Outcome.RUNNING:
        return row
    return replace(row, outcome=Outcome.INTERRUPTED, message="The run was killed, or the machine stopped.")


def _rebuilt(row: Run, summary: "Summary") -> Run:
    """A `build` that publishes nothing leaves the counts of what is published."""
    is_superseded = row.run == summary.run and not summary.dry_run and (summary.published or not row.published)
    return _with_counts(row, summary) if is_superseded else row


def _with_counts(row: Run, summary: "Summary") -> Run:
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


@contextmanager
def notifying(recorder: Recorder, progress: Callable[[Progress], None]) -> Iterator[None]:
    try:
        yield
    except BaseException as error:
        recorder.fail(error)
        raise
    finally:
        recorder.notify(progress)


@contextmanager
def holding(out: str | Path, recorder: Recorder, *, create: bool) -> Iterator[Store]:
    """The store, for writing. A failure is recorded before the lock is given up."""
    with locked(Path(out), create=create):
        try:
            with connected(Path(out)) as store:
                yield store
        except StateError as error:
            recorder.fail_to_open(error)
            raise
        except BaseException as error:
            recorder.fail(error)
            raise


def settle(store: Store, progress: Callable[[Progress], None]) -> None:
    """Finish what the last holder of the folder left: a swap that was cut short, and results in an earlier format."""
    if store.journal.exists():
        from crawler.publish import swap  # not before it is needed, since numpy would weigh on the whole crawl

        progress(Progress("starting", message=swap.recover(store) or ""))
    upgrade(store)
