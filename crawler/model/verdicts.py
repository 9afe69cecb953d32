"""What the audit decides about a URL: whether it is listed, and how it is reached."""

from enum import StrEnum

from msgspec import Struct


class Reason(StrEnum):
    """Why a URL is not in the generated sitemaps. The store keeps positions in this list: append only."""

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
    ACTION = "action"
    PRIVATE = "private"
    UNLINKED = "unlinked"
    VARIANT = "variant"
    PAGINATION = "pagination"
    REPEATED_FORM = "repeated-form"
    UTILITY = "utility"
    EMPTY = "empty"


# A column of reasons holds positions in this.
REASONS = (None, *Reason)
INCLUDED = 0


def code_of(reason: Reason | None) -> int:
    return REASONS.index(reason)


class Rule(StrEnum):
    """The rules of `crawler.sitemodel`. The store keeps positions in this list: append only."""

    PLAIN_PATH = "plain-path"
    START = "start"
    VOUCHED = "vouched"
    KEEP = "keep"
    SOFT_404 = "soft-404"
    EMPTY = "empty"
    LOGIN = "login"
    ACCOUNT = "account"
    PASSWORD_RESET = "password-reset"
    SETTINGS = "settings"
    TRAP = "trap"
    SITE_SITEMAP = "site-sitemap"
    SEARCH = "search"
    FORM = "form"
    ATTACHMENT = "attachment"
    REVISION = "revision"
    PAGINATION = "pagination"
    OWN_CONTENT = "own-content"
    OWN_TITLE = "own-title"
    CONTINUATION = "continuation"
    MENU = "menu"
    PRODUCT_VARIANT = "product-variant"
    RECORD = "record"
    NOTHING_NEW = "nothing-new"
    WAY_IN = "way-in"
    LANGUAGE_VERSION = "language-version"
    COPY = "copy"
    STOCK_ANSWER = "stock-answer"

    @property
    def code(self) -> int:
        return RULES.index(self)


RULES = tuple(Rule)
# The reasons that the content rule gives. `--keep`, a seed or the site's own sitemap overrules them.
LOW_VALUE = (Reason.TRAP, Reason.VARIANT, Reason.PAGINATION, Reason.REPEATED_FORM, Reason.UTILITY, Reason.EMPTY)
# With these, search engines can still index a page: only we leave it out.
STILL_INDEXABLE = (None, Reason.OMITTED, Reason.ORPHAN, *LOW_VALUE)


class Reach(StrEnum):
    """How the start URL leads to a URL. The store keeps positions in this list: append only."""

    LINKED = "linked"
    ORPHAN = "orphan"
    UNPROVEN = "unproven"
    INDIRECT = "indirect"


class LeftOut(Struct, frozen=True):
    """URLs of one pattern that the content rule keeps out of the sitemaps."""

    reason: Reason
    pattern: str  # for people, such as */reviews/add/
    keep: str  # the value of --keep that lists them
    count: int
    unfetched: int  # of that count
    example: str


class UrlFamily(Struct, frozen=True):
    """A row of the table `url_families`."""

    family: str
    verdict: str  # content or view
    rule: Rule
    evidence: str
    fetched: int
    unfetched: int
    example: str
