"""The terms in which the catalogue declares a kind of finding.

    H1_MISSING = FindingKind(
        "h1-missing", _N, "Missing main headings",
        "An indexable page has no h1.",
        "Add one that says what the page is about.",
        about=About.INDEXABLE_PAGE, check=Check("words IS NOT NULL AND h1 IS NULL", "'it has no h1'"))

`about` and `check` say where to look for it. `needs` and `fixed` say what its absence from a later run proves, since a
finding counts as fixed only if that run checked the same thing again.
"""

from enum import Enum, Flag, StrEnum, auto
from typing import NamedTuple


class Severity(StrEnum):
    ERROR = "error"
    WARNING = "warning"
    NOTICE = "notice"

    @property
    def rank(self) -> int:
        """0 is the most severe."""
        return list(Severity).index(self)


class About(Enum):
    """What the URL of a finding is."""

    PAGE = auto()  # any URL of the site
    INDEXABLE_PAGE = auto()  # no other is checked, so the finding vanishes unfixed when its page stops being indexable
    RESOURCE = auto()  # a file that pages load, or a URL of another site
    SITEMAP = auto()  # a sitemap file
    OLD_URL = auto()  # a URL of the old site in a migration
    SITE = auto()  # the site as a whole, for which the URL is an example


class Need(Flag):
    """What a run must have had to look for a finding. Without it, earlier findings of that kind stay open."""

    NOTHING = 0
    SITEMAPS = auto()  # the site has sitemaps, and all were read whole
    WHOLE_SITE = auto()  # no limit left a URL unfetched, so every page that bears on another was seen
    RENDERING = auto()
    HREFLANG = auto()
    VIDEOS = auto()
    NEWS = auto()
    FRAGMENTS = auto()  # --check-fragments
    NEAR_DUPLICATES = auto()
    LOGS = auto()  # with at least one request by a search engine
    NEW_CRAWL = auto()  # it compares a crawl with the one before, which `build` cannot


class Fixed(Enum):
    """What must hold for a finding that is gone to count as fixed. `crawler.tables.fixed` has each rule as SQL."""

    AS_USUAL = auto()  # what it is about was read again, and works
    PAGE_OR_LINKS = auto()  # the same, or the links to it were taken away
    SHARED = auto()  # as usual, unless a page that had the same finding is failing, since that may be its twin
    CANONICAL_TARGET = auto()  # as usual, if the canonical was requested too
    HREFLANG_TARGET = auto()  # as usual, if no option kept an alternate from being requested
    HREFLANG_RETURN = auto()  # the same, unless an alternate has broken since
    LINKED = auto()  # links lead to the page now
    LISTED = auto()  # the site's sitemap lists the page now, and it works
    LISTED_OR_REMOVED = auto()  # the same, or the sitemap that listed it was read whole and lists it no more
    WORKS = auto()  # the URL or the end of its redirects is indexable, or it has traffic and responds
    INDEXABLE = auto()  # the URL or the end of its redirects is indexable
    OWN_PAGE = auto()  # the URL itself is indexable, or it has traffic and responds
    FRAGMENT = auto()  # both the linking page and its target were read again
    ALLOWED = auto()  # robots.txt allows the resource now, whether or not it was requested
    FETCHED_OR_REMOVED = auto()  # the sitemap was read, or the index that named it was and names it no more
    ALL_CHECKED = auto()  # every old URL that had this finding was checked again, since they have it together


class Cites(StrEnum):
    """What a finding names as the places to fix."""

    NOTHING = "nothing"
    LINKS = "links"  # the pages that link to the URL or, if none does, the sitemaps that list it
    SITEMAPS = "sitemaps"
    USERS = "users"  # the pages that load or link to a resource, which every finding about one names


class Check(NamedTuple):
    """A finding as SQL on one row of the table `urls`, or of `resources`. `crawler.tables.schema` has their columns.

    `$NAME` is that constant of `crawler.limits`, and `$name` one of the values in `crawler.checks.conditions`.
    """

    condition: str
    message: str
    cites: Cites = Cites.NOTHING


class FindingKind(NamedTuple):
    code: str
    severity: Severity
    label: str
    meaning: str
    fix: str
    about: About = About.PAGE
    needs: Need = Need.NOTHING
    fixed: Fixed = Fixed.AS_USUAL
    check: Check | None = None  # None where code finds it
