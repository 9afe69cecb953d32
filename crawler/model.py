"""The frozen records that stages pass on. Those in the store are part of its format: add fields with defaults."""

from enum import IntEnum, StrEnum

from msgspec import Struct

from crawler.findings import Code, Severity


class Record(Struct, frozen=True, omit_defaults=True, gc=False):
    """Records hold no cycles, so the collector need not track millions of them."""


class Failure(StrEnum):
    """Why a request gave no usable answer."""

    TIMEOUT = "timeout"
    DNS = "dns"
    CONNECTION = "connection"
    TLS = "tls"
    PROXY = "proxy"
    PROTOCOL = "protocol"
    TRUNCATED = "truncated"
    TOO_LARGE = "too-large"
    OVER_COMPRESSED = "over-compressed"
    BAD_ENCODING = "bad-encoding"
    PARSER_LIMIT = "parser-limit"
    CHALLENGE = "challenge"
    PRIVATE_ADDRESS = "private-address"
    REDIRECT_LOOP = "redirect-loop"
    BROWSER = "browser"
    FILE = "file"


class Reason(StrEnum):
    """Why a URL is not in the set. The store keeps positions in this list: append only."""

    REDIRECT = "redirect"
    GONE = "gone"
    UNAVAILABLE = "unavailable"
    NOINDEX = "noindex"
    CANONICALISED = "canonicalised"
    BLOCKED = "blocked"
    EXCLUDED = "excluded"
    OMITTED = "omitted"
    NOFOLLOW = "nofollow"
    NOT_A_PAGE = "not-a-page"
    SOFT_404 = "soft-404"
    DUPLICATE = "duplicate"
    TRAP = "trap"
    LIMIT = "limit"
    TOO_LONG = "too-long"
    ORPHAN = "orphan"
    NOT_FOUND = "not-found"


class Reach(StrEnum):
    """How the start URL leads to a URL. The store keeps positions in this list: append only."""

    LINKED = "linked"
    ORPHAN = "orphan"
    UNPROVEN = "unproven"
    INDIRECT = "indirect"


class Fate(IntEnum):
    """What a pass did with a URL. Below QUEUED it can still be offered; from FETCHED up it has an answer."""

    UNMET = 0
    NOFOLLOW = 1
    LIMIT = 2
    TRAP = 3
    SUSPECT = 4  # queued, but only barren pages link to it
    QUEUED = 5
    ACTIVE = 6
    REFUSED = 7  # by scope or robots.txt
    STAND_IN = 8  # cut by a limit, with links from an earlier pass
    FETCHED = 9
    BARREN = 10
    MULTIPLIED = 11  # a deeper copy of the page that links to it


class Kind(IntEnum):
    OTHER = 0
    HTML = 1
    DOCUMENT = 2


class Note(Record, frozen=True):
    """A fault seen while reading one page or file."""

    code: Code
    message: str


class Prints(Record, frozen=True, array_like=True):
    """Fingerprints of a page; 0 is none."""

    content: int = 0  # title and main text: moves lastmod
    body: int = 0  # also links and images: tells copies
    likeness: int = 0  # the content without echoes of its own address: tells soft 404s
    shape: int = 0  # also without digits: tells traps


class Facts(Record, frozen=True):
    """What one URL answered. Times are seconds since the epoch, and 0 is none."""

    status: int | None = None
    error: Failure | None = None
    detail: str = ""  # of the error, or the media type of what is not HTML
    kind: Kind = Kind.OTHER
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
    stamp: int = 0  # Last-Modified, unless that was just the time of the response
    declared: int = 0  # the page's own modified date
    prints: Prints = Prints()
    shell: bool = False
    login: bool = False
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


class Field(Record, frozen=True, array_like=True):
    """A child element of a video."""

    name: str
    text: str
    attributes: tuple[tuple[str, str], ...] = ()


Video = tuple[Field, ...]


class Article(Record, frozen=True):
    publication: str
    language: str
    published: int
    title: str


class Extras(Record, frozen=True):
    """What the sitemap extensions say about one page."""

    alternates: tuple[tuple[str, str], ...] = ()  # code, URL
    images: tuple[str, ...] = ()
    videos: tuple[Video, ...] = ()
    article: Article | None = None


class Reading(Record, frozen=True, array_like=True):
    """Facts, and the URLs of the site that they reveal. The target of a redirect is its one followed link."""

    facts: Facts
    follow: list[str] = []
    nofollow: list[str] = []
    hints: list[str] = []  # canonical, hreflang and rel=next: fetched, but not links
    anchors: str = ""  # the texts of follow and then nofollow, with NUL between them
    extras: Extras | None = None


class Download(Record, frozen=True):
    """A file that we read ourselves. With an error, `body` is as much as arrived."""

    url: str  # after redirects
    facts: Facts
    body: bytes = b""


class Source(Record, frozen=True):
    """Where to mend a finding: a linking page with its anchor text, or a sitemap."""

    url: str
    anchor: str = ""


class Finding(Struct, frozen=True, gc=False):
    code: Code
    severity: Severity
    url: str
    message: str
    sources: tuple[Source, ...] = ()
    source_count: int = 0

    @staticmethod
    def of(code: Code, url: str, message: str, sources: tuple[Source, ...] = (), count: int = 0) -> "Finding":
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


class Progress(Record, frozen=True):
    stage: str
    done: int = 0
    queued: int = 0
    errors: int = 0
    message: str = ""  # said once, where the counts are said over and over
