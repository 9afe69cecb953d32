"""What the state remembers about the current crawl. Part of the state format: add fields with defaults."""

from typing import Any

from crawler.model.pages import Fingerprints
from crawler.model.record import Record
from crawler.store.sources import SitemapImport
from crawler.web.extract import ExtractionOptions
from crawler.web.scope import Rules


class Crawl(Record, frozen=True):
    """One crawl of the site, which may take several runs."""

    number: int
    identity: str  # of the site; a folder belongs to one
    signature: int  # of all that must be equal for a run to resume this pass
    started: int
    rules: Rules
    recipe: ExtractionOptions
    options: dict[str, Any]  # without secrets
    start: int = 0
    seeds: tuple[int, ...] = ()
    listing: SitemapImport | None = None
    not_found: tuple[Fingerprints, ...] = ()  # the answers to made-up addresses, where those were 200
    not_found_pages: tuple[str, ...] = ()  # and the error pages that they redirected to
    notifies: bool = False  # an IndexNow key was given
    cut_by: str = ""  # the limit that ended it
    hosts_down: tuple[str, ...] = ()  # the roots that were given up
    requests: int = 0
    ended: int = 0  # when the last URL was fetched
    finished: bool = False  # and the set was published or refused
