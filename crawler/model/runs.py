"""How a run ended: its outcome, its exit code, and its row in the history."""

from enum import IntEnum, StrEnum

from msgspec import Struct


class Exit(IntEnum):
    """Only a run that ends with DONE or AFTER_PUBLISH_FAILED has replaced the published sitemaps."""

    DONE = 0
    FAILED = 1
    USAGE = 2
    FINDINGS = 3
    REFUSED = 4
    AFTER_PUBLISH_FAILED = 5
    INTERRUPTED = 130


class Outcome(StrEnum):
    PUBLISHED = "published"
    REFUSED = "refused"  # by the guard, or by --fail-on
    FAILED = "failed"
    INTERRUPTED = "interrupted"
    DRY_RUN = "dry-run"
    RUNNING = "running"  # or killed, which the next run records as INTERRUPTED


class Run(Struct, frozen=True, kw_only=True):
    """A row of `history`, and the content of status.json. Times are ISO 8601 in UTC.

    The counts are None unless the run got as far as its report.
    """

    run: int | None  # from 1; None for a command that never held the folder
    outcome: Outcome
    exit: int | None = None
    message: str = ""
    started: str
    ended: str | None = None
    published: bool = False  # its sitemaps were published, if only by a later `build`, and not rolled back
    urls: int | None = None
    fetched: int | None = None
    included: int | None = None
    added: int | None = None
    changed: int | None = None
    removed: int | None = None
    orphans: int | None = None
    errors: int | None = None  # findings, by severity
    warnings: int | None = None
    notices: int | None = None


def exit_code(*, refused: bool, gate_failed: bool, after_publish_failed: bool) -> Exit:
    """For a run that wrote its report. A dry run has the code that the real one would have."""
    if refused:
        return Exit.REFUSED
    if gate_failed:
        return Exit.FINDINGS
    return Exit.AFTER_PUBLISH_FAILED if after_publish_failed else Exit.DONE
