"""What Search Console and the server's logs say about URLs. Part of the state format: add fields with defaults."""

from typing import NamedTuple

from crawler.model import Record


class ConsoleRow(NamedTuple):
    """None means that no export says. That is not zero."""

    url: str
    url_id: int  # 0 if it is no URL of this crawl
    clicks: int | None
    impressions: int | None
    index_status: str | None


class BotHits(NamedTuple):
    """The requests of Googlebot and Bingbot for one URL."""

    url: str
    url_id: int  # 0 unless the log is a source of this crawl for it: a page that a bot fetched with success
    googlebot: int
    bingbot: int
    successes: int  # 2xx and 304; this and the next two add up to all hits
    redirects: int
    errors: int
    last_visit: int  # seconds since the epoch


class ConsoleImport(Record, frozen=True):
    files: tuple[str, ...] = ()
    urls: int = 0  # of the site
    elsewhere: int = 0  # of other sites, and left out
    unknown: int = 0  # of the site, but not in the stored crawl: `build` fetches nothing
    capped: bool = False  # an export has the 1,000 rows at which Search Console stops


class LogImport(Record, frozen=True):
    files: tuple[str, ...] = ()
    lines: int = 0
    bad_lines: int = 0
    hits: int = 0  # by bots, on the site. If there are none, the logs say nothing about what bots have missed
    first_day: str = ""  # as 2026-03-05, by all good lines
    last_day: str = ""
    unknown: int = 0  # pages that bots fetched with success, but that are not in the stored crawl
