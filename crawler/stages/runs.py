"""The life of a run as the operator sees it: the history, status.json and the notification.

However a run ends, it says so. It is written down as `running` once it holds its folder, so that not even a kill leaves
the last run's verdict in its place. A command with a mistake in its options leaves a status but no run in the history.
One that finds the folder in use, or another site's, writes nothing there. All of them notify.
"""

import asyncio
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from crawler.config import Options, salvage
from crawler.errors import SitechartError, StateError, UsageError, without_logins
from crawler.migrations import migrated
from crawler.model.runs import Exit, Outcome, Progress, Run
from crawler.reporting.history import after_build, ended, iso, verdict_of, with_counts
from crawler.stages.status import forget_withdrawn, report_failure, status_of, withdraw_report, write_status
from crawler.store.runs import read_runs, write_runs
from crawler.store.state import Store, locked
from crawler.summary.record import Summary

_CRAWLED = (Outcome.PUBLISHED, Outcome.REFUSED, Outcome.DRY_RUN)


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

    def reported(self, summary: Summary) -> None:
        """The report is written, and the sitemaps are published or refused. That holds however the run ends."""
        self._summary = summary
        self._site = summary.site
        self._row = with_counts(self._row, summary)
        forget_withdrawn(self._out)
        with suppress(OSError):  # a full disk must not turn a run that published into a failure
            self._write()

    def conclude(self, summary: Summary, problems: list[str]) -> None:
        """`problems` are the warnings that the operator must hear of, whatever the exit code."""
        summary.warnings = [*summary.warnings, *problems]
        self._problems = problems
        self._end(*verdict_of(summary, problems))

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
        self._row = ended(self._row, outcome, code, message)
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
            write_runs(self._out, [after_build(row, self._summary) for row in self._log])


def report_mistake(error: UsageError, config: str | None, flags: Mapping[str, Any]) -> None:
    """For a `crawl` or `build` whose options could not be read. Nobody else would tell the operator of it."""
    options, url = salvage(config, flags)
    recorder = Recorder(with_scheme(url) if url else str(config or options.out), options, is_build=False)
    recorder.fail_to_start(error)
    recorder.notify(lambda _: None)


def with_scheme(url: str) -> str:
    return url if "://" in url else f"https://{url}"


def _closed(row: Run) -> Run:
    """We hold the lock, so a run that has not ended never will."""
    if row.outcome is not Outcome.RUNNING:
        return row
    return replace(row, outcome=Outcome.INTERRUPTED, message="The run was killed, or the machine stopped.")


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
            with migrated(Path(out)) as store:
                yield store
        except StateError as error:
            recorder.fail_to_open(error)
            raise
        except BaseException as error:
            recorder.fail(error)
            raise


def finish_swap(store: Store, progress: Callable[[Progress], None]) -> None:
    """Finish the swap that the last holder of the folder left, if a kill cut one short."""
    if store.journal.exists():
        from crawler.publish import swap  # not before it is needed, since numpy would weigh on the whole crawl

        progress(Progress("starting", message=swap.recover(store) or ""))
