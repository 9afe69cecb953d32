"""Stored responses: when one may stand in for a download, and how a new one is stored.

A second crawl must give what a first one would. So a 304 is believed only if it repeats the headers that the stored
data came from, and every page is downloaded again after `limits.VALIDATOR_AGE`: some servers leave their added headers
off a 304, and a change to those alters no ETag.
"""

import time

from msgspec.structs import replace

from crawler import limits
from crawler.crawl.workers.messages import Job
from crawler.keys import key_of_records
from crawler.model.pages import PageData, ParseResult
from crawler.store.clock import SLACK
from crawler.store.pages import Links, Stamp, Stored
from crawler.store.state import Store
from crawler.web.extract import ExtractionOptions
from crawler.web.scope import Site


def extraction_key(options: ExtractionOptions, site: Site) -> int:
    """Equal for two crawls that would read the same data from the same response."""
    if site.domain:  # subdomains join as the crawl goes
        return key_of_records(options, site.roots[0], site.staging, site.domain)
    return key_of_records(options, site)


def conditional(url_id: int, url: str, before: Stored | None, extraction: int) -> Job:
    """The job for a page, with validators and a hash of the body if its stored data could stand in for a download."""
    known = before.last_good if before and before.extraction == extraction else None
    # A worker stamps a download by the machine's clock, so an age below zero means that the clock was wrong.
    if known and -SLACK <= time.time() - known.downloaded <= limits.VALIDATOR_AGE:
        return Job(url_id, url, known.etag, known.last_modified, body_hash=known.body_hash)
    return Job(url_id, url)


def contradicts(page: PageData, before: Stored | None) -> bool:
    """Whether a 304 has other directives in its headers than the stored response had."""
    known = before.last_good if before else None
    return page.status == 304 and known is not None and page.signal_headers != known.signal_headers


def is_final(page: PageData, url: str) -> bool:
    """Whether a response from earlier in this crawl needs no new request when the crawl resumes.

    A failure is tried again. So is a redirect that set a cookie or led to another spelling, since neither is stored.
    """
    return not (page.unavailable or page.sets_cookie or page.redirect_to == url)


def save(
    store: Store, url_id: int, stamp: Stamp, reading: ParseResult, before: Stored | None
) -> tuple[PageData, Links]:
    """Store a response. Gives the data and links that the crawl goes on with: for a failing URL, its last good ones."""
    page = reading.facts
    if page.status == 304 and before and (known := before.last_good):
        known = replace(known, response_ms=page.response_ms) if page.response_ms else known
        store.pages.save_data(url_id, stamp, known)
        return known, store.pages.links(url_id)
    if page.failing:
        known = store.pages.save_failure(url_id, stamp, page, before)
        return (known, store.pages.links(url_id)) if known else (page, Links())
    intern = store.urls.intern
    links = Links(*[intern(urls) if urls else () for urls in (reading.follow, reading.nofollow, reading.hints)])
    store.pages.save(url_id, stamp, reading, links, before)
    store.resources.save(url_id, reading.outbound, reading.fragments, replaces=before is not None)
    return page, links
