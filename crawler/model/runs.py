"""A run as its caller sees it: how far it has come, how it ended, and its row in the history."""

from enum import IntEnum, StrEnum

from msgspec import Struct

from crawler.model import Record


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


class Progress(Record, frozen=True):
    stage: str
    done: int = 0
    queued: int = 0
    errors: int = 0
    message: str = ""  # said once, where the counts are said over and over


class Exit(IntEnum):
    """The exit codes. Only DONE and AFTER_PUBLISH can follow a change of the published sitemaps."""

    DONE = 0
    FAILED = 1
    USAGE = 2
    FINDINGS = 3
    REFUSED = 4
    AFTER_PUBLISH = 5  # the sitemaps were published, and --after-publish failed
    INTERRUPTED = 130
