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
