"""Checks one URL without downloading it, and says what its response means. The caller makes the requests.

HEAD is tried first, and believed only when it says yes: many servers refuse it, or route it wrongly.

| The response, after redirects                                                     | Health  |
|-----------------------------------------------------------------------------------|---------|
| 2xx                                                                               | ok      |
| 2xx with an HTML page, where a file such as `a.png` or `a.css` was to be loaded   | broken  |
| 404, 410 and most other 4xx; 500, 502, 504; a redirect loop                       | broken  |
| No such host, a refused connection, a certificate that a browser would refuse     | broken  |
| 401, 403, 429, 503, a bot challenge, a timeout, and whatever else may be about us | unknown |
"""

import re
import time
from collections.abc import Awaitable, Callable

from crawler.crawl.workers.messages import Result
from crawler.model.failure import Failure
from crawler.model.pages import PageData
from crawler.store.resources import Health, LinkCheck
from crawler.web.redirects import Hop
from crawler.web.urls import origin_of

Request = Callable[[Hop, str], Awaitable[Result | None]]  # of a hop and a method; None if it may not be requested

_ABOUT_US = frozenset({400, 401, 402, 403, 405, 406, 407, 408, 412, 415, 417, 418, 425, 429, 430, 451})
_SERVER_FAULTS = frozenset({500, 502, 504, 521, 522, 523, 525, 526, 530})  # the 52x and 530 are a CDN's dead origin
_DEAD = (Failure.DNS, Failure.NOT_TLS, Failure.REDIRECT_LOOP)
_STATIC_FILE = re.compile(r"\.(?:png|jpe?g|gif|webp|avif|svg|ico|css|m?js|mp[34]|webm|og[gv]|wav)$", re.I)


def health_of(page: PageData) -> Health:
    if page.error:
        is_refused = page.error is Failure.CONNECTION and "refused" in page.detail
        is_bad_certificate = page.error is Failure.TLS and "intermediate" not in page.detail and " " in page.detail
        return Health.BROKEN if page.error in _DEAD or is_refused or is_bad_certificate else Health.UNKNOWN
    status = page.status or 0
    if status < 400:
        return Health.OK
    return Health.BROKEN if status in _SERVER_FAULTS or (status < 500 and status not in _ABOUT_US) else Health.UNKNOWN


def verdict(url: str, final_url: str, page: PageData, *, is_loaded: bool) -> LinkCheck:
    """`is_loaded`: some page loads the URL, and does not only link to it."""
    health = health_of(page)
    detail = page.detail if page.error else ""
    is_page = page.status == 200 and not page.error and page.content_type == "text/html"
    if is_page and is_loaded and _STATIC_FILE.search(url.partition("?")[0]):
        health = Health.BROKEN
        detail = "it is an HTML page"
    moved_to = final_url if final_url != url else None
    return LinkCheck(
        health, int(time.time()), page.status, page.error, detail, page.content_type or "", page.size or None, moved_to
    )


class LinkChecker:
    """Remembers the hosts where HEAD has said no and GET yes, and spares them the HEAD."""

    def __init__(self, request: Request) -> None:
        self._request = request
        self._without_head: set[str] = set()

    async def check(self, url: str, *, is_loaded: bool) -> LinkCheck | None:
        """None if the URL may not be requested."""
        origin = origin_of(url)
        if origin not in self._without_head:
            check = await self._follow(url, "HEAD", is_loaded)
            if not check or check.health is Health.OK:
                return check
            if check.status in (405, 501):
                self._without_head.add(origin)
        check = await self._follow(url, "GET", is_loaded)
        if check and check.health is Health.OK and not check.final_url:
            self._without_head.add(origin)
        return check

    async def _follow(self, url: str, method: str, is_loaded: bool) -> LinkCheck | None:
        """A redirect to where we may not go counts as a good response."""
        hop = Hop(url)
        check = None
        while result := await self._request(hop, method):
            page = result.reading.facts
            check = verdict(url, page.redirect_to or hop.url, page, is_loaded=is_loaded)
            if not page.redirect_to:
                break
            if not (following := hop.then(page.redirect_to, result.cookies)):
                return verdict(url, hop.url, PageData(page.status, Failure.REDIRECT_LOOP), is_loaded=is_loaded)
            hop = following
        return check
