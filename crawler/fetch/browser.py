"""Pages after their scripts ran. The browser has no network of its own: we answer every request it makes."""

import asyncio
import os
import shutil
from collections.abc import Callable
from contextlib import suppress
from importlib.resources import files as package_files
from typing import NamedTuple

from playwright import async_api as playwright

from crawler import limits
from crawler.errors import JobError
from crawler.fetch.client import Client
from crawler.model.failure import Failure
from crawler.web.response import REDIRECTS, Response, location
from crawler.web.urls import WEB, origin_of, parse

# The shell comes first: it has no window to keep up to date, and that is much of a full browser's work.
_NAMES = ("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "chrome")
_UNWANTED_FEATURES = (
    # A new frame host and a spare process for every navigation, and a web page behind each address bar.
    "RenderDocument,SpareRendererForSitePerProcess,WebUIOmniboxPopup,WebUIOmniboxAimPopup,"
    # This list replaces Playwright's own, so it repeats what matters of that.
    "HttpsUpgrades,HttpsFirstBalancedModeAutoEnable,AvoidUnnecessaryBeforeUnloadCheckSync,PaintHolding,"
    "AimEnabled,LensOverlay,MediaRouter,NetworkTimeServiceQuerying,OptimizationHints,PreconnectToSearch"
)
_FLAGS = [
    "--host-resolver-rules=MAP * ~NOTFOUND",  # whatever slips past interception gets nowhere
    "--no-proxy-server",
    "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
    "--disable-gpu",
    f"--disable-features={_UNWANTED_FEATURES}",
    "--blink-settings=imagesEnabled=false",
]
_FETCHED = ("script", "xhr", "fetch")
_OUR_HEADERS = ("content-encoding", "content-length", "transfer-encoding", "connection", "refresh", "link")
_CACHE_BYTES = 64 * limits.MIB
_PAGES_PER_TAB = 200
_SETTLE = package_files("crawler.fetch").joinpath("settle.js").read_text(encoding="utf-8")


class Rendering(NamedTuple):
    html: str = ""
    moved_to: str | None = None
    error: Failure | None = None
    settled: bool = True


class _Visit:
    """One page in one tab."""

    def __init__(self, url: str, response: Response, cookie: dict[str, str], gap: float) -> None:
        self.url, self.response, self.cookie, self.gap = url, response, cookie, gap
        self.served = False
        self.moved_to: str | None = None
        self.failed = False  # the site did not give something that the page asked for
        self.requests: set[asyncio.Task[object]] = set()
        self.activity = 0
        self.deadline: asyncio.Timeout | None = None
        self.turn = asyncio.Lock()  # the page holds one of the host's connections, so it asks one thing at a time


class _Tab:
    def __init__(self, page: playwright.Page) -> None:
        self.page, self.uses = page, 0
        self.visit: _Visit | None = None


class Browser:
    def __init__(self, client: Client, executable: str | None, forbids: Callable[[str], object]) -> None:
        self._client, self._forbids = client, forbids
        self._executable = executable or next(filter(None, map(shutil.which, _NAMES)), None)
        self._driver: playwright.Playwright | None = None
        self._browser: playwright.Browser | None = None
        self._launching = asyncio.Lock()
        self._idle: list[_Tab] = []
        self._scripts: dict[str, Response] = {}
        self._cached = 0

    async def _running(self) -> playwright.Browser:
        async with self._launching:
            if self._browser and self._browser.is_connected():
                return self._browser
            self._idle.clear()
            self._driver = self._driver or await playwright.async_playwright().start()
            is_root = hasattr(os, "geteuid") and os.geteuid() == 0  # Chromium's sandbox refuses root
            try:
                self._browser = await self._driver.chromium.launch(
                    executable_path=self._executable, args=_FLAGS, chromium_sandbox=not is_root
                )
            except playwright.Error as error:
                raise JobError(
                    f"Chromium does not start: {error.message.splitlines()[0]}. Install it with "
                    "`python -m playwright install chromium` or your package manager, or name it with --chromium"
                ) from None
            return self._browser

    async def _tab(self) -> _Tab:
        browser = await self._running()
        if self._idle:
            return self._idle.pop()
        context = await browser.new_context(
            user_agent=self._client.access.user_agent, service_workers="block", accept_downloads=False
        )
        await context.add_init_script(_SETTLE)
        tab = _Tab(await context.new_page())
        await context.route("**/*", lambda route: self._intercept(tab, route))
        return tab

    async def render(self, url: str, response: Response, cookie: dict[str, str], gap: float) -> Rendering:
        """`response` is the page as already fetched. `gap` is the time to leave between requests to its host."""
        for _ in range(2):  # the second time in a new tab, or a new browser
            with suppress(playwright.Error):
                return await self._render(await self._tab(), _Visit(url, response, cookie, gap))
        return Rendering(error=Failure.BROWSER)

    async def _render(self, tab: _Tab, visit: _Visit) -> Rendering:
        tab.visit, sound = visit, False
        try:
            try:
                async with asyncio.timeout(self._client.access.timeout) as visit.deadline:
                    await tab.page.goto(visit.url, wait_until="commit", timeout=0)
                    html, address = await self._settled(tab.page, visit)
                sound = True
            except TimeoutError:
                try:
                    html, address = await asyncio.wait_for(tab.page.evaluate("__sitechart.read()"), 1)
                except TimeoutError:
                    return Rendering(error=Failure.TIMEOUT)
            finally:
                visit.deadline = None
            if len(html) > limits.PAGE_BYTES:
                return Rendering(error=Failure.TOO_LARGE)
            routed = address if address.partition("#")[0].partition("?")[0] != visit.url.partition("?")[0] else None
            return Rendering(html, visit.moved_to or routed, settled=sound and not visit.failed)
        finally:
            tab.visit, tab.uses = None, tab.uses + 1
            for request in visit.requests:
                request.cancel()
            if sound and tab.uses < _PAGES_PER_TAB:
                self._idle.append(tab)
            else:
                with suppress(playwright.Error, TimeoutError):
                    await asyncio.wait_for(tab.page.context.close(), 5)

    async def _settled(self, page: playwright.Page, visit: _Visit) -> tuple[str, str]:
        """The page once neither it nor we have anything under way."""
        while True:
            activity = visit.activity
            try:
                html, address = await page.evaluate("__sitechart.settled()")
            except playwright.Error:
                if visit.moved_to:
                    return "", visit.url
                raise
            if visit.moved_to or (activity == visit.activity and not visit.requests):
                return html, address
            if visit.requests:
                await asyncio.wait(visit.requests)

    async def _intercept(self, tab: _Tab, route: playwright.Route) -> None:
        request, visit = route.request, tab.visit
        with suppress(playwright.Error):
            if visit and request.is_navigation_request() and _is_top(request, tab.page):
                if visit.served:
                    if request.method == "GET" and request.url.partition("#")[0] != visit.url:
                        visit.moved_to = visit.moved_to or request.url
                    await route.fulfill(status=204)  # a browser stays where it is
                else:
                    visit.served = True
                    await _fulfil(route, visit.response)
            elif request.resource_type == "stylesheet":  # some bundlers give up when one fails to load
                await route.fulfill(status=200, content_type="text/css", body="")
            elif visit and visit.served and request.resource_type in _FETCHED:
                await self._relay(route, visit)
            else:
                await route.abort()

    async def _relay(self, route: playwright.Route, visit: _Visit) -> None:
        task = asyncio.create_task(self._fetch(route.request, visit))
        visit.requests.add(task)
        try:
            await asyncio.wait([task])
            response = None if task.cancelled() else task.result()
            await (_fulfil(route, response) if response else route.abort())
        finally:
            visit.requests.discard(task)
            visit.activity += route.request.url not in self._scripts

    async def _fetch(self, request: playwright.Request, visit: _Visit) -> Response | None:
        if cached := self._scripts.get(request.url):
            return cached
        url, method, data = request.url.partition("#")[0], request.method, request.post_data_buffer
        headers = {name.title(): value for name, value in request.headers.items()}
        for _ in range(limits.HOPS):
            if not url.startswith(WEB) or self._forbids(url):
                return None
            response = await self._paced(url, visit, headers, method, data)
            if response.error:
                return None
            if response.status not in REDIRECTS:
                if request.resource_type == "script" and response.status == 200 and self._cached < _CACHE_BYTES:
                    self._scripts[request.url] = response
                    self._cached += len(response.body)
                return response
            target = parse(location(dict(response.headers)), url) or ""
            if not target.startswith(origin_of(url) + "/"):
                headers = {}
            if response.status not in (307, 308):
                method, data = "GET", None
            url = target
        return None

    async def _paced(
        self, url: str, visit: _Visit, headers: dict[str, str], method: str, data: bytes | None
    ) -> Response:
        if origin_of(url) != origin_of(visit.url):
            return await self._client.request(url, _everything, headers=headers, method=method, data=data)
        async with visit.turn:
            if visit.gap and (deadline := visit.deadline) and not deadline.expired():
                deadline.reschedule((deadline.when() or 0) + visit.gap)
                await asyncio.sleep(visit.gap)
            response = await self._client.request(
                url, _everything, limits.PAGE_BYTES, visit.cookie | headers, method, data
            )
        visit.failed |= bool(response.error) or response.status == 429 or (response.status or 0) >= 500
        return response


def _everything(status: int, content_type: str) -> bool:
    return "event-stream" not in content_type


def _is_top(request: playwright.Request, page: playwright.Page) -> bool:
    try:
        return request.frame == page.main_frame
    except playwright.Error:  # a pop-up has no frame yet
        return False


async def _fulfil(route: playwright.Route, response: Response) -> None:
    headers: dict[str, str] = {}
    for name, value in response.headers:
        if name not in _OUR_HEADERS and value.isascii():
            headers[name] = f"{headers[name]}\n{value}" if name == "set-cookie" and name in headers else value
    await route.fulfill(status=response.status, headers=headers, body=response.body)
