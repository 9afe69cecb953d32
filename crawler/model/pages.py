"""What one response tells about a URL."""

from enum import IntEnum

from msgspec import field

from crawler.findings import FindingCode
from crawler.model.extensions import SitemapExtensions
from crawler.model.failure import Failure
from crawler.model.record import Record


class ContentKind(IntEnum):
    OTHER = 0
    HTML = 1
    DOCUMENT = 2


class Note(Record, frozen=True):
    """A fault seen while reading one page or file."""

    code: FindingCode
    message: str


class Fingerprints(Record, frozen=True, array_like=True):
    """Fingerprints of a page; 0 is none."""

    content: int = 0  # title and main text: moves lastmod
    body: int = 0  # also links and images: tells copies
    soft404_hash: int = 0  # the content without echoes of its own address: tells soft 404s
    template_hash: int = 0  # also without digits: tells traps


class PageData(Record, frozen=True):
    """What one URL answered. Times are seconds since the epoch, and 0 is none."""

    status: int | None = None
    error: Failure | None = None
    detail: str = ""  # of the error, or the media type of what is not HTML
    kind: ContentKind = ContentKind.OTHER
    redirect_to: str | None = None
    refresh: float | None = None  # the delay, when a refresh or script made the redirect
    sets_cookie: bool = False
    canonical: str | None = None
    noindex: str = ""  # the directive that says so
    nofollow: str = ""
    expires: int = 0  # unavailable_after
    title: str | None = None
    size: int = 0
    etag: str = ""
    last_modified: str = ""
    header_lastmod: int = field(default=0, name="stamp")  # Last-Modified, unless that was just the time of the response
    page_lastmod: int = field(default=0, name="declared")  # the page's own modified date
    prints: Fingerprints = Fingerprints()
    shell: bool = False
    login: bool = False
    private: bool = False  # the site is public, and only a request with the login gets this page
    hash_routes: bool = False  # it links to views such as #/about, which are no URLs of their own
    sitemaps: tuple[str, ...] = ()  # named by <link rel=sitemap>
    elsewhere: str = ""  # where the links of a page with hardly any internal ones go
    notes: tuple[Note, ...] = ()

    @property
    def throttled(self) -> bool:
        return self.status in (429, 430, 503) and self.error is None

    @property
    def unavailable(self) -> bool:
        return self.error is not None or self.status is None or self.status >= 500 or self.status in (408, 429, 430)

    @property
    def failing(self) -> bool:
        """The answer may well pass, so what was known before still stands for a while."""
        return (self.status != 200 and self.status in (401, 403)) or self.unavailable

    @property
    def temporary(self) -> bool:
        return self.status in (302, 303, 307) or bool(self.refresh)

    @property
    def answer(self) -> str:
        if self.error:
            return f"{self.error} ({self.detail})" if self.detail else self.error.value
        return f"HTTP {self.status}"


class ParseResult(Record, frozen=True, array_like=True):
    """Facts, and the URLs of the site that they reveal. The target of a redirect is its one followed link."""

    facts: PageData
    follow: list[str] = []
    nofollow: list[str] = []
    hints: list[str] = []  # canonical, hreflang and rel=next: fetched, but not links
    anchors: str = ""  # the texts of follow and then nofollow, with NUL between them
    extras: SitemapExtensions | None = None


class Download(Record, frozen=True):
    """A file that we read ourselves. With an error, `body` is as much as arrived."""

    url: str  # after redirects
    facts: PageData
    body: bytes = b""
