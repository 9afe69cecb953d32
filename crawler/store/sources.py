"""What came of reading the sources of URLs. Part of the state format: add fields with defaults."""

from crawler.model.record import Record
from crawler.model.results import Finding


class SitemapImport(Record, frozen=True):
    """What came of reading the existing sitemaps."""

    roots: tuple[str, ...] = ()
    counts: dict[str, int] = {}
    findings: tuple[Finding, ...] = ()
    unfetched: bool = False
    damaged: bool = False
    whole: tuple[str, ...] = ()  # the files that were read to their end and judged, those of an old site too


class Hop(Record, frozen=True, array_like=True):
    url: str
    status: int | None
    temporary: bool = False
    error: str = ""


class Move(Record, frozen=True):
    """The way from a URL of the old site to the new one."""

    url: str
    hops: tuple[Hop, ...]
    arrival: int = 0  # the first URL of the new site on it
    expected: str = ""  # where a list of old and new URLs says that it ends
    blocked: str = ""  # why robots.txt forbids the last hop, which was then not requested
    cut: bool = False  # --max-time ended before its turn
