"""The hosts of the site, and what the crawl knows of each: its robots.txt, its cookies, and whether it is public.

No host is asked for a page before its robots.txt has been read. If that file gives 500, the whole host is forbidden
(RFC 9309 §2.3.1.4): for the start URL's host this ends the run, and any other host is given up. Only hosts that the
user named are sent the credentials.
"""

import asyncio
from collections.abc import Iterable

from msgspec.structs import replace

from crawler import limits
from crawler.config import Options
from crawler.crawl.advice import unreachable
from crawler.crawl.dispatch.dispatcher import Dispatcher
from crawler.crawl.workers.messages import BuiltFolder, WorkerConfig
from crawler.errors import JobError
from crawler.fetch.config import ClientConfig
from crawler.model.failure import Failure
from crawler.model.pages import PageData
from crawler.web.extract import ExtractionOptions
from crawler.web.scope import Rules, Scope, Site
from crawler.web.urls import origin_of


class SiteHosts:
    """Keeps the workers' configuration, and passes each change of it to the dispatcher."""

    def __init__(self, dispatcher: Dispatcher, options: Options, config: WorkerConfig, typed: str) -> None:
        self.config = config
        self._dispatcher = dispatcher
        self._options = options
        self._typed = typed

    @property
    def site(self) -> Site:
        return self.config.rules.site

    def update(self, **changes: object) -> None:
        self.config = replace(self.config, **changes)
        self._dispatcher.configure(self.config)

    def update_rules(self, **changes: object) -> None:
        rules = replace(self.config.rules, **changes)
        self.update(rules=rules, client=replace(self.config.client, site=rules.site))

    def take_unknown_headers_for_passes(self) -> None:
        credentials = self.config.client.credentials.taking_unknown_for_passes()
        self.update(client=replace(self.config.client, credentials=credentials))
        self.update_rules(logged_in=bool(credentials.login))

    def keep_cookies(self, url: str, cookies: dict[str, str]) -> None:
        """Send these with every later request to the URL's origin."""
        origin = origin_of(url)
        self.update(cookies=self.config.cookies | {origin: self.config.cookies.get(origin, {}) | cookies})

    def has_credentials(self, url: str) -> bool:
        return self._server_of(url) in self.config.client.trusted

    async def enter(self, url: str) -> None:
        """Prepare for a host on the way to the start page. If it cannot be crawled, nothing can."""
        self._dispatcher.require(origin_of(url))
        if self._server_of(url) not in self.config.rules.robots:
            self._trust(url)
            await self._read_robots(url)
        self._obey_crawl_delays([url])

    async def enter_others(self) -> None:
        """Prepare for the hosts of --allow-host. The user named them, so they get the credentials."""
        for root in self.site.roots[1:]:
            self._trust(root)
        await self._read_others(self.site.roots[1:])

    async def join(self, roots: list[str]) -> None:
        """Add subdomains to the site. They get no credentials: anybody may be running one."""
        self.update_rules(site=replace(self.site, roots=(*self.site.roots, *roots)))
        await self._read_others(roots)

    async def reread_robots(self) -> None:
        """RFC 9309 §2.4: a copy may be kept for 24 hours, and for longer only while the file is unreachable."""
        for root in self.site.roots:
            download = await self._dispatcher.download(self._robots_url(root), limits.ROBOTS_BYTES)
            if (body := _robots_of(download.facts, download.body)) is not None:
                self._keep_robots(root, body)
        self._obey_crawl_delays(self.site.roots)

    def given_up(self) -> tuple[str, ...]:
        return tuple(root for root in self.site.roots if self._dispatcher.is_given_up(origin_of(root)))

    def _server_of(self, url: str) -> str:
        """The origin that is requested for a URL, which for a staging site is not the URL's own."""
        return origin_of(self.site.fetch_url(url))

    def _robots_url(self, url: str) -> str:
        return self.site.public(self._server_of(url) + "/robots.txt")

    def _trust(self, url: str) -> None:
        self.update(client=self.config.client.trusting(self._server_of(url), self._typed))

    async def _read_others(self, roots: Iterable[str]) -> None:
        """The crawl waits for these, so a host that does not give its robots.txt in one timeout is given up."""
        turns = asyncio.Semaphore(self._options.concurrency)
        seconds = self._options.timeout + 1  # so that the request's own timeout comes first, and names the cause
        if self._options.max_time:  # most of the time must be left for pages
            seconds = min(seconds, max(self._options.max_time / 4, 2))

        async def read(root: str) -> None:
            try:
                async with turns, asyncio.timeout(seconds):
                    await self._read_robots(root)
            except TimeoutError:
                self._dispatcher.give_up(origin_of(root), f"cannot fetch {self._robots_url(root)} in time")
            except JobError as error:
                self._dispatcher.give_up(origin_of(root), str(error))

        await asyncio.gather(*(read(root) for root in roots if self._server_of(root) not in self.config.rules.robots))
        self._obey_crawl_delays(self.site.roots)

    async def _read_robots(self, url: str) -> None:
        download = await self._dispatcher.download(self._robots_url(url), limits.ROBOTS_BYTES)
        page = download.facts
        body = _robots_of(page, download.body)
        if body is None and not self._options.ignore_robots:
            address = self._server_of(url) + "/robots.txt"
            if page.error:
                raise unreachable(address, page, self._options)
            raise JobError(
                f"{address} answers {page.answer}. While it does, crawlers must take the whole site as forbidden"
            )
        self._keep_robots(url, body or b"")

    def _keep_robots(self, url: str, body: bytes) -> None:
        self.update_rules(robots={**self.config.rules.robots, self._server_of(url): body})

    def _obey_crawl_delays(self, urls: Iterable[str]) -> None:
        scope = Scope(self.config.rules)
        for url in urls:
            self._dispatcher.set_min_delay(origin_of(url), scope.delay(url))


def first_config(
    site: Site, client: ClientConfig, extraction: ExtractionOptions, options: Options, folder: BuiltFolder | None = None
) -> WorkerConfig:
    """What the workers are told before anything is known about the site."""
    rules = Rules(
        site,
        include=options.include,
        exclude=options.exclude,
        ignore_robots=options.ignore_robots,
        staging=options.staging,
        logged_in=bool(client.credentials.login) and not folder,
    )
    chromium = str(options.chromium) if options.chromium else None
    return WorkerConfig(client, rules, extraction, chromium=chromium, folder=folder)


def _robots_of(page: PageData, body: bytes) -> bytes | None:
    """RFC 9309 §2.3.1: any 2xx counts, and a 4xx allows everything. None if the file is unreachable."""
    if 200 <= (page.status or 0) < 300 and page.error in (None, Failure.TOO_LARGE, Failure.OVER_COMPRESSED):
        return body
    return b"" if not page.unavailable or page.error is Failure.REDIRECT_LOOP else None
