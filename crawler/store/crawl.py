"""What the state remembers about the current crawl. Part of the state format: add fields with defaults."""

from enum import StrEnum
from typing import Any

from msgspec import field

from crawler.model import Record
from crawler.store.sources import SitemapImport
from crawler.web.extract import ExtractionOptions
from crawler.web.scope import Rules
from crawler.web.soft404 import NotFoundPage


class CutBy(StrEnum):
    """The option to blame for the URLs that a crawl left unfetched."""

    NOTHING = ""
    MAX_PAGES = "--max-pages"
    MAX_TIME = "--max-time"
    MAX_DEPTH = "--max-depth"
    ONLY_LISTED = "--only-listed"


class Crawl(Record, frozen=True):
    """One crawl of the site, which may take several runs."""

    number: int
    identity: str  # of the site; a folder belongs to one
    resume_key: int = field(name="signature")  # a hash of all that must be equal for a run to resume this crawl
    started: int
    rules: Rules
    recipe: ExtractionOptions
    options: dict[str, Any]  # without secrets
    start: int = 0
    seeds: tuple[int, ...] = ()
    unlinked_files: bytes = b""  # packed ids of the HTML files of --folder that no link or sitemap led to
    listing: SitemapImport | None = None
    probes: tuple[NotFoundPage, ...] = ()  # what made-up addresses gave, where that was a page with status 200
    not_found_pages: tuple[str, ...] = ()  # and the error pages that they redirected to
    notifies: bool = False  # an IndexNow key was given
    public: bool = False  # the site was open without a login
    cut_by: CutBy = CutBy.NOTHING
    hosts_down: tuple[str, ...] = ()  # the roots that were given up
    connections: dict[str, int] = {}  # by origin: how many the pace had reached at the end
    requests: int = 0  # how many of the site's URLs were fetched
    sent: int | None = None  # every request of the run that ended it, with retries, canaries and checks of files
    ended: int = 0  # when the last URL was fetched
    finished: bool = False  # and the sitemaps were published or refused

    @property
    def behind_login(self) -> bool:
        """The whole site needed the login, as a staging site or an intranet does."""
        return self.rules.logged_in and not self.public
