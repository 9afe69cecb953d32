"""How a run ended: its outcome, and its row in the history."""

from enum import StrEnum

from msgspec import Struct


class Outcome(StrEnum):
    PUBLISHED = "published"
    REFUSED = "refused"  # by the guard, or by --fail-on
    FAILED = "failed"
    INTERRUPTED = "interrupted"
    DRY_RUN = "dry-run"
    ROLLED_BACK = "rolled-back"  # in status.json alone, since a rollback is no run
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
    orphans: int | None = None  # also None if the run could not check or prove them
    errors: int | None = None  # findings, by severity
    warnings: int | None = None
    notices: int | None = None
