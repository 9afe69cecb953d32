"""What a run tells its caller: the rows of the report, and the exit codes."""

from msgspec import Struct

from crawler.findings import FindingCode, Severity
from crawler.model import Record
from crawler.model.verdicts import Reason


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


class LeftOut(Struct, frozen=True):
    """URLs of one pattern that the content rule keeps out of the sitemaps."""

    reason: Reason
    pattern: str  # for people, such as */reviews/add/
    keep: str  # the value of --keep that lists them
    count: int
    unfetched: int  # of that count
    example: str
