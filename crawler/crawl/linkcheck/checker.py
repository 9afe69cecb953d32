"""Checks one URL, and says what its response means. The caller makes the requests.

HEAD is tried first, and believed only when it says yes: many servers refuse it, or route it wrongly. If HEAD /a.png
gives 404 and GET /a.png gives 200, the picture is fine, and that host is sent no more HEADs.

| The response, after redirects                                                              | Health  |
|--------------------------------------------------------------------------------------------|---------|
| 2xx                                                                                        | ok      |
| 2xx with an HTML page, where a picture or a file such as `a.css` was to be loaded          | broken  |
| 404, 410 and most other 4xx; 500, 502, 504; a redirect loop                                | broken  |
| No such host, or a certificate that a browser would refuse                                 | broken  |
| 401, 403, 429, 503, a bot challenge, no response at all, and whatever else may be about us | unknown |
"""

import re
from collections.abc import Awaitable, Callable
from typing import NamedTuple

from msgspec.structs import replace

from crawler.crawl.workers.messages import Result
from crawler.model.failure import CertificateFault, Failure
from crawler.model.pages import ContentKind, LinkKind, OutLinks, PageData
from crawler.store.resources import Health, LinkCheck
from crawler.web.redirects import Hop
from crawler.web.urls import origin_of

Request = Callable[[Hop, str, LinkKind], Awaitable[Result | None]]  # with a method; None if it may not be requested

# These say that the server dislikes our client, our request or our pace. A visitor may well get the file.
_ABOUT_US = frozenset({400, 401, 402, 403, 405, 406, 407, 408, 412, 415, 417, 418, 425, 429, 430, 451})
_SERVER_FAULTS = frozenset({500, 502, 504, 521, 522, 523, 525, 526, 530})  # the 52x and 530 are a CDN's dead origin
_DEAD = (Failure.DNS, Failure.NOT_TLS, Failure.REDIRECT_LOOP)  # a browser would fail in the same way
_REFUSED_BY_BROWSERS = (CertificateFault.SELF_SIGNED, CertificateFault.INVALID)
_STATIC_FILE = re.compile(r"\.(?:png|jpe?g|gif|webp|avif|svg|ico|css|m?js|mp[34]|webm|og[gv]|wav|woff2?)$", re.I)
# A font that a style sheet loads has the kind STYLE, but there is nothing to read in it.
_FONT = re.compile(r"\.(?:woff2?|[to]tf|eot)(?:\?|$)", re.I)


class Checked(NamedTuple):
    check: LinkCheck
    loads: OutLinks | None = None  # if it is a style sheet


def health_of(page: PageData) -> Health:
    """A refused connection breaks no link, since a restart and a firewall's ban both look like that."""
    if page.error:
        is_dead = page.error in _DEAD or page.certificate in _REFUSED_BY_BROWSERS
        return Health.BROKEN if is_dead else Health.UNKNOWN
    status = page.status or 0
    if status < 400:
        return Health.OK
    return Health.BROKEN if status in _SERVER_FAULTS or (status < 500 and status not in _ABOUT_US) else Health.UNKNOWN


def must_not_be_a_page(url: str, kind: LinkKind) -> bool:
    """A picture must not, nor a file whose name says what it is.

    For other addresses HTML proves nothing: an `object` may show a page, and browsers run a script whatever its type.
    """
    return kind is LinkKind.IMAGE or (
        kind is not LinkKind.EXTERNAL and bool(_STATIC_FILE.search(url.partition("?")[0]))
    )


def verdict(url: str, final_url: str, page: PageData, kind: LinkKind) -> LinkCheck:
    """The time of the check is left at 0, and filled in when it is stored."""
    health = health_of(page)
    detail = page.detail if page.error else ""
    if page.status == 200 and not page.error and page.kind is ContentKind.HTML and must_not_be_a_page(url, kind):
        health = Health.BROKEN
        detail = "it is an HTML page"
    moved_to = final_url if final_url != url else None
    return LinkCheck(health, 0, page.status, page.error, detail, page.content_type or "", page.size or None, moved_to)


class LinkChecker:
    """Remembers the hosts where HEAD has said no and GET yes, and spares them the HEAD."""

    def __init__(self, request: Request, is_own: Callable[[str], bool]) -> None:
        """Only the site's own style sheets are read."""
        self._request = request
        self._is_own = is_own
        self._without_head: set[str] = set()

    async def check(self, url: str, kind: LinkKind) -> Checked | None:
        """None if the URL may not be requested."""
        origin = origin_of(url)
        if origin in self._without_head or (kind is LinkKind.STYLE and self._is_own(url) and not _FONT.search(url)):
            return await self._follow(url, "GET", kind)
        head = await self._follow(url, "HEAD", kind)
        if not head:
            return None
        may_be_a_page = head.check.content_type == "text/html" and must_not_be_a_page(url, kind)  # the body tells
        if head.check.health is Health.OK and not may_be_a_page:
            return head
        get = await self._follow(url, "GET", kind)
        if get and get.check.error is Failure.HOST_DOWN and head.check.error is not Failure.HOST_DOWN:
            return Checked(replace(head.check, health=Health.UNKNOWN))  # it says why the host was left alone
        is_refuted = get and get.check.health is Health.OK and not get.check.final_url and head.check.status != 200
        if is_refuted or head.check.status in (405, 501):
            self._without_head.add(origin)
        return get

    async def _follow(self, url: str, method: str, kind: LinkKind) -> Checked | None:
        """A redirect to where we may not go counts as a good response."""
        hop = Hop(url)
        checked = None
        while result := await self._request(hop, method, kind):
            page = result.reading.facts
            checked = Checked(verdict(url, page.redirect_to or hop.url, page, kind), result.reading.outbound)
            if not page.redirect_to:
                break
            if not (following := hop.then(page.redirect_to, result.cookies)):
                return Checked(verdict(url, hop.url, PageData(page.status, Failure.REDIRECT_LOOP), kind))
            hop = following
        return checked
