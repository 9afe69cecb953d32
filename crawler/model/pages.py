"""What one response tells about a URL: its data, its links and what it loads."""

from enum import IntEnum

from msgspec import field

from crawler.model import Record
from crawler.model.extensions import SitemapExtensions
from crawler.model.facts import Markup
from crawler.model.failure import CertificateFault, Failure
from crawler.model.findings import FindingCode


class ContentKind(IntEnum):
    OTHER = 0
    HTML = 1
    DOCUMENT = 2


class LinkKind(IntEnum):
    """The values are stored. In lower case, the names are those of the links table."""

    EXTERNAL = 0
    IMAGE = 1
    SCRIPT = 2
    STYLE = 3
    MEDIA = 4


class OutLinks(Record, frozen=True, array_like=True):
    """Each URL once for each kind, in normal form. A resource may be on the site or on another host."""

    urls: list[str]
    kinds: bytes  # a LinkKind for each
    texts: str = ""  # the anchor text or alt of each, with NUL between them
    nofollow: tuple[int, ...] = ()  # positions in `urls`
    other_sizes: bytes = b""  # for each: 1 if it is another size or format of the picture before it. Empty if none is
    positions: bytes = b""  # a Position for each link to another site. Those come first


class Fragments(Record, frozen=True, array_like=True):
    """For --check-fragments. A link is good if its fragment, as it is or decoded, is an anchor of its target."""

    anchors: list[str]  # the page's ids, and the names of its `a` elements
    links: list[tuple[str, str]]  # a URL of the site, which may be the page's own, and a fragment without its #


class ActionLinks(Record, frozen=True, array_like=True):
    """The links of a page that act although their addresses do not say so. See `crawler.web.action_links`."""

    deleting: list[str]
    doubtful: list[str]


class Note(Record, frozen=True):
    """A fault seen while reading one page or file."""

    code: FindingCode
    message: str


class Fingerprints(Record, frozen=True, array_like=True):
    """Hashes of a page's title and main content. 0 is none.

    Of a stored HTML page that has no blocks, only `content` can be relied on.
    """

    content: int = 0  # the text; for a document, its length
    exact: int = 0  # also the pictures and videos, so it tells copies; for a document, also its validators
    wording: int = 0  # the text without digits and without the page's own address
    prices: int = 0
    blocks: bytes = b""  # see `crawler.web.blocks`


class Position(IntEnum):
    """Where on its page a link stands. The values are stored, and a higher one wins where two parts are nested."""

    CONTENT = 0
    HEADER = 1
    NAV = 2
    SIDEBAR = 3
    FOOTER = 4


class Traits(Record, frozen=True, array_like=True):
    """What `crawler.sitemodel` needs to know of an HTML page, besides its blocks."""

    classes: bytes = b""  # a 16-bit hash of each class name that it uses
    figures: int = 0  # a hash of its title and its main text, without links and dates
    prose: int = 0  # the same without the title, numbers and the words of its query
    link_letters: int = 0  # how much of its main text is in links
    views: int = 0  # how many of its links lead to its own path with a query
    has_teasers: bool = False  # three or more of its headings link to other pages
    is_search: bool = False  # a text field holds a part of its address
    has_choices: bool = False  # little more than a form of options to choose from


class PageData(Markup, frozen=True):
    """What one URL's response tells. Times are seconds since the epoch, and 0 is none."""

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
    signal_headers: int = 0  # a hash of the headers that carry directives, a canonical, hreflang or a refresh
    words: int = 0  # of the main content
    extracted: tuple[tuple[str, str], ...] = ()  # the names and values that --extract asks for
    content_type: str = ""  # without parameters
    size: int = 0
    response_ms: int = 0  # to the first byte
    downloaded: int = 0  # when the response was last sent in full, and not as a 304
    body_hash: int = 0  # of the response as it was sent. It spares the parse where a server sends no validators
    etag: str = ""
    last_modified: str = ""
    header_lastmod: int = field(default=0, name="stamp")  # Last-Modified, unless that was the time of the response
    page_lastmod: int = field(default=0, name="declared")  # the page's own modified date
    page_published: int = 0
    prints: Fingerprints = Fingerprints()
    sketch: bytes = b""  # see `crawler.web.sketch`; only with --near-duplicates
    shell: bool = False  # scripts have yet to fill it
    empty: bool = False
    traits: Traits | None = None  # None also for a stored page whose blocks were chosen in another way than today's
    form: bool = False  # little more than a form to write in
    login: bool = False  # it asks for a password
    private: bool = False  # the site is public, and only a request with the login gets this page
    members_links: tuple[int, ...] = ()  # those that a visitor does not get, by position in follow, nofollow and hints
    action_links: ActionLinks | None = None
    hash_routes: bool = False  # it links to views such as #/about, which are no URLs of their own
    sitemaps: tuple[str, ...] = ()  # named by <link rel=sitemap>
    elsewhere: str = ""  # where the links of a page with hardly any internal ones go
    notes: tuple[Note, ...] = ()
    certificate: CertificateFault | None = None  # where a refused certificate is the error

    @property
    def version(self) -> int:
        """Changes whenever something changes that could move lastmod. 0 for what has no content."""
        if self.prints.blocks:
            return self.prints.exact ^ self.page_lastmod
        return self.prints.content if self.kind is ContentKind.HTML else self.prints.exact or self.prints.content

    def is_listable(self, url: str) -> bool:
        """As far as the response itself tells."""
        is_page = self.status == 200 and not self.error and bool(self.kind) and not self.redirect_to
        return is_page and not self.noindex and self.canonical in (None, url)

    @property
    def throttled(self) -> bool:
        return self.status in (429, 430, 503) and self.error is None

    @property
    def unavailable(self) -> bool:
        return self.error is not None or self.status is None or self.status >= 500 or self.status in (408, 429, 430)

    @property
    def failing(self) -> bool:
        """The failure may well pass, so what was known before still stands for a while."""
        return self.status in (401, 403) or self.unavailable

    @property
    def temporary(self) -> bool:
        return self.status in (302, 303, 307) or bool(self.refresh)

    @property
    def answer(self) -> str:
        if self.error:
            return f"{self.error} ({self.detail})" if self.detail else self.error.value
        return f"HTTP {self.status}"


class ParseResult(Record, frozen=True, array_like=True):
    """A page's data, and the URLs of the site that they reveal. The target of a redirect is its one followed link."""

    facts: PageData
    follow: list[str] = []
    nofollow: list[str] = []
    hints: list[str] = []  # canonical, hreflang and rel=next: fetched, but not links
    anchors: str = ""  # the texts of follow and then nofollow, with NUL between them
    extras: SitemapExtensions | None = None
    outbound: OutLinks | None = None
    fragments: Fragments | None = None
    positions: bytes = b""  # a Position for each of follow and then nofollow, as far as the markup tells


class Download(Record, frozen=True):
    """A file that we read ourselves. With an error, `body` is as much as arrived."""

    url: str  # after redirects
    facts: PageData
    body: bytes = b""
