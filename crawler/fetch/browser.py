"""Renders a page in Chromium, and gives its HTML once its scripts have finished.

The browser has no network of its own: we answer every request that it makes.

| It asks for                        | It gets                                                  |
|------------------------------------|----------------------------------------------------------|
| the page                           | the response that the crawl has already fetched          |
| a script, or data by fetch or XHR  | what our own client fetches, by the rules of `relay.py`  |
| a style sheet                      | an empty one                                             |
| another page, to navigate there    | a 204, so that it stays; the page counts as a redirect   |
| anything else, such as an image    | a failure                                                |

`settle.js` runs in the page, and tells when the scripts have nothing more under way.
"""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from importlib.resources import files as package_files
from typing import NamedTuple

from playwright import async_api as playwright

from crawler import limits
from crawler.fetch import chromium
from crawler.fetch.client import Client
from crawler.fetch.relay import PageTraffic, Relay
from crawler.model.failure import Failure
from crawler.web.response import Response

_FORWARDED_TYPES = ("script", "xhr", "fetch")
# The first four describe a transfer that our client has already undone. The last two would make the browser navigate or
# preload.
_WITHHELD_HEADERS = ("content-encoding", "content-length", "transfer-encoding", "connection", "refresh", "link")
_PAGES_PER_TAB = 200  # a new tab is slow to open, but one that is never closed keeps whatever its pages leak
_LAST_READ_SECONDS = 1  # for reading a page whose time is up. One that takes longer is stuck in a script
_CLOSE_SECONDS = 5  # a stuck tab must not hold up the worker
_FLUSH = "/__sitechart"  # a request of settle.js, and not of the page
_SETTLE = package_files("crawler.fetch").joinpath("settle.js").read_text(encoding="utf-8")


class Rendering(NamedTuple):
    html: str = ""
    moved_to: str | None = None
    error: Failure | None = None
    settled: bool = True  # False if the time ran out, or the site failed a request of the page


class _Visit:
    """One page in one tab."""

    def __init__(self, url: str, response: Response, traffic: PageTraffic) -> None:
        self.url = url
        self.response = response
        self.traffic = traffic
        self.served = False  # the browser has been given the page itself
        self.moved_to: str | None = None
        self.requests: set[asyncio.Task[object]] = set()  # under way
        self.scripts: set[str] = set()  # the scripts that it has been given, and may not have run yet
        self.answered = 0  # requests that went out and have ended


class _Tab:
    def __init__(self, page: playwright.Page) -> None:
        self.page = page
        self.uses = 0
        self.visit: _Visit | None = None


class Browser:
    """One Chromium, started on first use and replaced if it dies. Tabs are used again, for one page at a time."""

    def __init__(self, client: Client, executable: str | None, forbids: Callable[[str], object]) -> None:
        self._client = client
        self._executable = executable
        self._relay = Relay(client, forbids)
        self._driver: playwright.Playwright | None = None
        self._browser: playwright.Browser | None = None
        self._launching = asyncio.Lock()
        self._idle: list[_Tab] = []

    async def _running(self) -> playwright.Browser:
        async with self._launching:
            if not (self._browser and self._browser.is_connected()):
                self._idle.clear()
                self._driver = self._driver or await playwright.async_playwright().start()
                self._browser = await chromium.launch(self._driver, self._executable)
            return self._browser

    async def _tab(self) -> _Tab:
        browser = await self._running()
        if self._idle:
            return self._idle.pop()
        context = await browser.new_context(
            user_agent=self._client.config.user_agent, service_workers="block", accept_downloads=False
        )
        await context.add_init_script(_SETTLE)
        tab = _Tab(await context.new_page())
        tab.page.on("worker", lambda worker: _report_start(worker, tab.page))
        await context.route("**/*", lambda route: self._intercept(tab, route))
        return tab

    async def render(self, url: str, response: Response, cookie: dict[str, str], delay: float) -> Rendering:
        """`response` is the page as already fetched. `delay` is the time to leave between requests to one host."""
        for _ in range(2):  # the second time in a new tab, or a new browser
            with suppress(playwright.Error):
                return await self._render(await self._tab(), _Visit(url, response, PageTraffic(url, cookie, delay)))
        return Rendering(error=Failure.BROWSER)

    async def _render(self, tab: _Tab, visit: _Visit) -> Rendering:
        tab.visit = visit
        finished = False
        try:
            try:
                async with asyncio.timeout(self._client.config.timeout) as deadline:
                    visit.traffic.extend_while_waiting(deadline)
                    await tab.page.goto(visit.url, wait_until="commit", timeout=0)
                    html, address = await self._settled(tab.page, visit)
                finished = True
            except TimeoutError:
                try:
                    html, address = await asyncio.wait_for(tab.page.evaluate("__sitechart.read()"), _LAST_READ_SECONDS)
                except TimeoutError:
                    return Rendering(error=Failure.TIMEOUT)
            finally:
                visit.traffic.extend_while_waiting(None)
            if len(html) > limits.PAGE_BYTES:
                return Rendering(error=Failure.TOO_LARGE)
            routed = address if address.partition("#")[0].partition("?")[0] != visit.url.partition("?")[0] else None
            return Rendering(html, visit.moved_to or routed, settled=finished and not visit.traffic.failed)
        finally:
            tab.visit = None
            tab.uses += 1
            for request in visit.requests:
                request.cancel()
            if finished and tab.uses < _PAGES_PER_TAB:
                self._idle.append(tab)
            else:
                with suppress(playwright.Error, TimeoutError):
                    await asyncio.wait_for(tab.page.context.close(), _CLOSE_SECONDS)

    async def _settled(self, page: playwright.Page, visit: _Visit) -> tuple[str, str]:
        """The page's HTML and address, once neither it nor we have anything under way."""
        has_more = False  # something was on its way to the page when it was last read
        while True:
            answered = visit.answered
            try:
                html, address, scripts = await page.evaluate("(hasMore) => __sitechart.settled(hasMore)", has_more)
            except playwright.Error:
                if visit.moved_to:
                    return "", visit.url
                raise
            has_more = bool(visit.requests) or not visit.scripts.issubset(scripts)
            if visit.moved_to or (answered == visit.answered and not has_more):
                return html, address
            visit.scripts.clear()
            if visit.requests:
                await asyncio.wait(visit.requests)

    async def _intercept(self, tab: _Tab, route: playwright.Route) -> None:
        request = route.request
        visit = tab.visit
        with suppress(playwright.Error):
            if visit and request.is_navigation_request() and _is_top(request, tab.page):
                if visit.served:
                    if request.method == "GET" and request.url.partition("#")[0] != visit.url:
                        visit.moved_to = visit.moved_to or request.url
                    await route.fulfill(status=204)  # a browser stays where it is
                else:
                    visit.served = True
                    await _fulfil(route, visit.response)
            elif request.url.endswith(_FLUSH):
                await route.fulfill(status=204)
            elif request.resource_type == "stylesheet":  # some bundlers give up when one fails to load
                await route.fulfill(status=200, content_type="text/css", body="")
            elif visit and visit.served and request.resource_type in _FORWARDED_TYPES and not _is_prefetch(request):
                await self._forward(route, visit)
            else:
                await route.abort()

    async def _forward(self, route: playwright.Route, visit: _Visit) -> None:
        request = route.request
        headers = {name.title(): value for name, value in request.headers.items()}
        is_script = request.resource_type == "script"
        task = asyncio.create_task(
            self._relay.fetch(
                visit.traffic, request.url, request.method, headers, request.post_data_buffer, is_script=is_script
            )
        )
        visit.requests.add(task)
        try:
            await asyncio.wait([task])
            response = None if task.cancelled() else task.result()
            if response and is_script:
                visit.scripts.add(request.url)
            await (_fulfil(route, response) if response else route.abort())
        finally:
            visit.requests.discard(task)
            visit.answered += not self._relay.is_cached(request.url)


async def _report_start(worker: playwright.Worker, page: playwright.Page) -> None:
    """Tell settle.js once a page's web worker runs code."""
    with suppress(playwright.Error):
        await worker.evaluate("0")
        await page.evaluate("__sitechart.workerStarted()")


def _is_top(request: playwright.Request, page: playwright.Page) -> bool:
    try:
        return request.frame == page.main_frame
    except playwright.Error:  # a pop-up has no frame yet
        return False


def _is_prefetch(request: playwright.Request) -> bool:
    """Routers fetch the page behind each link that is in view, and here every link is."""
    return "next-router-prefetch" in request.headers or request.headers.get("purpose") == "prefetch"


async def _fulfil(route: playwright.Route, response: Response) -> None:
    headers: dict[str, str] = {}
    for name, value in response.headers:
        if name not in _WITHHELD_HEADERS and value.isascii():
            headers[name] = f"{headers[name]}\n{value}" if name == "set-cookie" and name in headers else value
    await route.fulfill(status=response.status, headers=headers, body=response.body)
