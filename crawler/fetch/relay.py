"""Sends the requests that a rendered page's scripts make, through our own client.

So the rules for credentials and private addresses hold on every host, and robots.txt on the crawled ones.

A page counts as one of the crawl's connections, so it asks each host for one thing at a time, at the site's pace. A
host other than the page's gets no more connections from one worker than it would from one browser.
"""

import asyncio
from collections import defaultdict
from collections.abc import Callable
from contextlib import nullcontext
from weakref import WeakValueDictionary

from crawler import limits
from crawler.fetch.client import Client, cookie_header
from crawler.web.redirects import Hop, target_of
from crawler.web.response import Response
from crawler.web.urls import WEB, origin_of

# For scripts, which every page of an app loads again. Past this, new ones are not cached.
_CACHE_BYTES = 64 * limits.MIB


class PageTraffic:
    """The requests of one page."""

    def __init__(self, url: str, cookie: dict[str, str], delay: float) -> None:
        self.origin = origin_of(url)
        self.cookie = cookie  # the header, for its own origin
        self.failed = False  # the site did not give something that the page asked for
        # By origin, so that each gets one request at a time.
        self.turns: dict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._delay = delay
        self._deadline: asyncio.Timeout | None = None

    def extend_while_waiting(self, deadline: asyncio.Timeout | None) -> None:
        """The page's time does not run while we keep it waiting."""
        self._deadline = deadline

    async def pause(self) -> None:
        if self._delay:
            if (deadline := self._deadline) and not deadline.expired():
                deadline.reschedule((deadline.when() or 0) + self._delay)
            await asyncio.sleep(self._delay)


class Relay:
    def __init__(self, client: Client, forbids: Callable[[str], object]) -> None:
        self._client = client
        self._forbids = forbids
        self._connections: WeakValueDictionary[str, asyncio.Semaphore] = WeakValueDictionary()
        self._scripts: dict[str, Response] = {}
        self._cached_bytes = 0

    def is_cached(self, url: str) -> bool:
        return url in self._scripts

    async def fetch(
        self, page: PageTraffic, url: str, method: str, headers: dict[str, str], data: bytes | None, *, is_script: bool
    ) -> Response | None:
        """The response at the end of the redirects. None if there is none, or we may not ask."""
        if cached := self._scripts.get(url):
            return cached
        hop: Hop | None = Hop(url.partition("#")[0])
        while hop and hop.url.startswith(WEB) and not self._forbids(hop.url):
            response = await self._paced(page, hop, method, headers, data)
            if response.error:
                return None
            if not (target := target_of(response, hop.url)):
                if is_script and response.status == 200 and self._cached_bytes < _CACHE_BYTES:
                    self._scripts[url] = response
                    self._cached_bytes += len(response.body)
                return None if 300 <= (response.status or 0) < 400 else response
            if origin_of(target) != origin_of(hop.url):
                headers = {}
            if response.status not in (307, 308):  # only these keep the method and the body
                method = "GET"
                data = None
            hop = hop.then(target, response.cookies)
        return None

    async def _paced(
        self, page: PageTraffic, hop: Hop, method: str, headers: dict[str, str], data: bytes | None
    ) -> Response:
        origin = origin_of(hop.url)
        is_own = origin == page.origin
        headers = {"Accept": "*/*", **(page.cookie if is_own else {}), **headers}
        if set_on_the_way := cookie_header(hop.cookies).get("Cookie"):
            headers["Cookie"] = "; ".join(filter(None, (set_on_the_way, headers.get("Cookie"))))
        connection = self._connections.setdefault(origin, asyncio.Semaphore(limits.BROWSER_CONNECTIONS))
        async with page.turns[origin], nullcontext() if is_own else connection:
            await page.pause()
            response = await self._client.request(hop.url, _all_but_streams, limits.PAGE_BYTES, headers, method, data)
        if is_own:
            page.failed |= bool(response.error) or response.status == 429 or (response.status or 0) >= 500
        return response


def _all_but_streams(status: int, content_type: str) -> bool:
    return "event-stream" not in content_type
