"""What a run tells its caller: the rows of the report, and the exit codes."""

from msgspec import Struct

from crawler.findings import FindingCode, Severity
from crawler.model import Record
from crawler.model.failure import Failure
from crawler.model.verdicts import Reach, Reason


class Source(Record, frozen=True):
    """Where to fix a finding: a linking page with its anchor text, or a sitemap."""

    url: str
    anchor: str = ""


class Finding(Struct, frozen=True, gc=False):
    code: FindingCode
    severity: Severity
    url: str
    message: str
    sources: tuple[Source, ...] = ()
    source_count: int = 0

    @staticmethod
    def of(code: FindingCode, url: str, message: str, sources: tuple[Source, ...] = (), count: int = 0) -> "Finding":
        return Finding(code, code.severity, url, message, sources, count or len(sources))


class Page(Struct, frozen=True, gc=False):
    """One row of pages.jsonl."""

    url: str
    status: int | None
    error: Failure | None
    redirect_to: str | None
    canonical: str | None
    noindex: bool
    title: str | None
    depth: int | None
    inlinks: int
    listed: bool
    reach: Reach | None
    included: bool
    reason: Reason | None
    section: str | None
    lastmod: str | None
    description: str | None
    h1: str | None
    words: int | None
    lang: str | None
    content_type: str | None
    size: int | None
    response_ms: int | None
    link_score: int
    clicks: int | None
    impressions: int | None
    index_status: str | None
    bot_hits: int | None
    last_bot_visit: str | None
    sources: list[str]


class LeftOut(Struct, frozen=True):
    """URLs of one pattern that the content rule keeps out of the sitemaps."""

    reason: Reason
    pattern: str  # for people, such as */reviews/add/
    keep: str  # the value of --keep that lists them
    count: int
    unfetched: int  # of that count
    example: str
