"""summary.json, which is also what the Python API returns."""

from enum import StrEnum

from msgspec import Struct, json
from msgspec.structs import asdict

from crawler.model.findings import FindingCode
from crawler.model.runs import Exit
from crawler.model.verdicts import LeftOut, Reason

_AFTER_PUBLISHING = ("announced", "warnings", "after_publish_failed")


class RefusalKind(StrEnum):
    """Which of the guard's rules held the sitemaps back."""

    LOSS = "loss"  # of the site, a host or a section
    EXPLOSION = "explosion"
    OUTAGE = "outage"
    OTHER_SITE = "other-site"
    ROLLBACK = "rollback"
    EMPTY = "empty"
    UNKNOWN = "unknown"  # the cause was not stored


class Comparison(Struct):
    """The existing sitemaps against the link graph, for one file, one section or the whole site."""

    name: str
    urls: int = 0
    included: int = 0
    unhealthy: int = 0  # redirecting, broken, repeated or orphaned
    unlisted: int = 0
    indirect: int = 0
    listed: int = 0  # the sum of the rest
    ok: int = 0
    orphans: int = 0
    unproven: int = 0
    redirect: int = 0
    broken: int = 0
    noindex: int = 0
    canonicalised: int = 0
    blocked: int = 0
    other: int = 0
    # From the traffic data, where that is given.
    bot_crawled: int | None = None  # the included URLs that a bot requested
    clicks: int | None = None
    index_statuses: dict[str, int] = {}


class Change(Struct, frozen=True):
    first: bool  # there was nothing published to compare with
    added: int
    changed: int
    removed: int
    new_findings: int
    fixed_findings: int


class BotWaste(Struct, frozen=True):
    """Requests that search engines' crawlers spent on URLs of one pattern that they cannot index."""

    pattern: str
    reason: str  # redirect, error, or why the generated sitemaps leave the URLs out
    urls: int
    hits: int
    example: str


class Moved(Struct, frozen=True):
    """The URLs of an old site."""

    checked: int
    passed: int
    unchecked: int = 0  # because of a limit


class FamilyCounts(Struct):
    content: int
    views: int
    unfetched: int  # URLs


class Summary(Struct, kw_only=True):
    """A run's counts and its verdict. docs/output.md describes each field."""

    run: int
    site: str
    crawled: str
    complete: bool
    gaps: list[str]  # why it is not
    diagnosis: str | None  # why it came back nearly empty
    urls: int = 0
    fetched: int
    requests: int | None = None  # all that the run sent
    included: int
    in_grace: int  # included, though failing or unchecked
    excluded: dict[Reason, int] = {}
    left_out: list[LeftOut] = []  # by the content rule
    page_types: dict[str, int] = {}  # the pages of each, most first
    url_families: FamilyCounts | None = None
    statuses: dict[str, int] = {}
    depths: dict[int, int] = {}
    orphans: int
    orphans_checked: bool
    findings: dict[FindingCode, int]
    fix_first: list[FindingCode] = []
    clicks_at_stake: dict[FindingCode, int] = {}
    bot_waste: list[BotWaste] = []
    traffic_notes: list[str] = []
    not_checked: list[str] = []
    shortfalls: list[str] = []  # of those, what the run was asked to check
    comparison: Comparison | None = None
    sitemaps: list[Comparison] = []
    sections: list[Comparison] = []
    moved: Moved | None = None
    change: Change
    published: bool
    dry_run: bool = False
    refusal: str | None  # why the guard held the sitemaps back
    refusal_kind: RefusalKind | None = None
    held: bool = False  # the refusal is the hold that follows a rollback
    forceable: bool = False  # --force would overrule the refusal
    failed_on: list[FindingCode]
    files: dict[str, int]  # URLs in each file of the generated sitemaps
    robots_lines: list[str]
    publish_dir: str
    report_dir: str
    # What happens after publishing is known only to the caller, since the report is written before.
    announced: int = 0
    warnings: list[str] = []
    after_publish_failed: bool = False

    @property
    def exit_code(self) -> Exit:
        if self.refusal:
            return Exit.REFUSED
        if self.failed_on:
            return Exit.FINDINGS
        return Exit.AFTER_PUBLISH if self.after_publish_failed else Exit.DONE


def summary_json(summary: Summary) -> bytes:
    known = {key: value for key, value in asdict(summary).items() if key not in _AFTER_PUBLISHING}
    return json.format(json.encode(known)) + b"\n"
