"""Does one job: requests the URL, reads the response, and renders it if asked to.

Whatever goes wrong with one page is that page's error, and never ends the crawl.
"""

import asyncio
import time
import traceback
from collections.abc import Callable
from typing import TYPE_CHECKING

from msgspec.structs import replace
from selectolax.lexbor import SelectolaxError

from crawler.crawl import login
from crawler.crawl.workers import signs
from crawler.crawl.workers.messages import AnyJob, FileJob, Job, LinkJob, Result, WorkerConfig
from crawler.crawl.workers.watchdog import Watchdog
from crawler.errors import JobError
from crawler.fetch.client import Client, cookie_header, no_body, pages, style_sheets
from crawler.model.failure import Failure
from crawler.model.findings import FindingCode
from crawler.model.pages import ContentKind, LinkKind, Note, PageData, ParseResult
from crawler.web import actions, dates
from crawler.web.extract import Extractor
from crawler.web.redirects import target_of
from crawler.web.response import Response, with_spelling
from crawler.web.scope import Scope
from crawler.web.urls import origin_of

if TYPE_CHECKING:
    from crawler.fetch.browser import Browser

_NOT_FOR_MEMBERS = (403, 404)  # what a page that is only for visitors, such as signing up, may give a member


class Visitor:
    """Turns jobs into results. Requests with the login and without it share no connection, cookie or browser."""

    def __init__(self, config: WorkerConfig, watchdog: Watchdog) -> None:
        self._config = config
        self._scope = Scope(config.rules)
        self._extractor = Extractor(config.rules.site, config.extraction)
        self._watchdog = watchdog
        self._client = _client_of(config)
        self._anonymous_client = Client(config.client.for_visitor())
        self._browsers: dict[Client, Browser] = {}

    def reconfigure(self, config: WorkerConfig) -> None:
        self._config = config
        self._scope = Scope(config.rules)
        self._extractor = Extractor(config.rules.site, config.extraction)
        self._client.reconfigure(config.client)
        self._anonymous_client.reconfigure(config.client.for_visitor())

    def take_requests(self) -> int:
        """How many were sent since the last call."""
        count = self._client.requests + self._anonymous_client.requests
        self._client.requests = self._anonymous_client.requests = 0
        return count

    def add_busy(self, seconds: float) -> None:
        """Tell of our own work on the event loop, which must count toward no request's time."""
        self._client.add_busy(seconds)
        self._anonymous_client.add_busy(seconds)

    async def visit(self, job: AnyJob, delay: float, release: Callable[[], None]) -> Result:
        """`delay` is the time to leave between the requests of this job, if it makes several.

        `release` is called if the job is done with its connection early, so that no parse keeps a connection idle.
        """
        try:
            if isinstance(job, FileJob):
                is_visitor = job.anonymous and origin_of(job.url) in self._config.public_origins
                download = await (self._anonymous_client if is_visitor else self._client).download(
                    job.url, job.max_bytes
                )
                return Result(0, ParseResult(download.facts), download=download)
            if isinstance(job, LinkJob):
                return await self._check_link(job)
            if self._config.rules.logged_in and not job.anonymous:
                return await self._visit_logged_in(job, delay)
            return await self._visit(job, delay, release)
        except JobError:
            raise
        except Exception as error:
            return failed_with(error, job.id if isinstance(job, Job) else 0)

    def _client_for(self, job: Job | LinkJob) -> Client:
        return self._anonymous_client if job.anonymous and self._config.rules.logged_in else self._client

    def _cookie_header(self, job: Job | LinkJob) -> dict[str, str]:
        cookies = job.cookies
        if self._config.cookies and not job.anonymous:
            cookies = self._config.cookies.get(origin_of(job.url), {}) | cookies
        return cookie_header(cookies) if cookies else {}

    async def _check_link(self, job: LinkJob) -> Result:
        headers = signs.accept_header(job.kind) | self._cookie_header(job)
        wanted = style_sheets if job.kind is LinkKind.STYLE and job.method == "GET" else no_body
        response = await self._client_for(job).request(job.url, wanted, headers=headers, method=job.method)
        result = signs.link_result(job.url, response, self._scope.site)
        if response.body and wanted(response.status or 0, dict(response.headers).get("content-type", "")):
            loaded = self._extractor.read_style_sheet(job.url, response)
            return replace(result, reading=replace(result.reading, outbound=loaded))
        return result

    async def _visit_logged_in(self, job: Job, delay: float) -> Result:
        """The page as the login gets it, marked if the public does not get it."""
        public_cookies = self._config.public_origins.get(origin_of(job.url))
        if actions.is_unsafe_with_login(job.spelling or job.url):
            result = await self._visit(replace(job, anonymous=True, cookies=public_cookies or {}), delay)
            page = result.reading.facts
            is_refused = page.login or (not page.unavailable and (page.status or 0) >= 400)
            if not is_refused:
                return result
            return Result(job.id, ParseResult(PageData(page.status, private=True)), result.latency)
        if public_cookies is None:
            result = await self._visit(job, delay)
            reading = login.without_action_links(result.reading, None)
            # Only members get this host's links. A subdomain that is sent no login shows them to everybody.
            has_login = origin_of(self._scope.site.fetch_url(job.url)) in self._config.client.trusted
            if has_login and (public := self._config.public_origins):
                reading = login.with_members_links(reading, lambda url: origin_of(url) not in public)
            return replace(result, reading=reading)

        job = job.in_full()
        member = await self._visit(job, delay)
        page = member.reading.facts
        is_page = page.status == 200 and not page.error and page.kind is not ContentKind.OTHER
        is_refused = page.status in _NOT_FOR_MEMBERS and not page.error
        if page.redirect_to == job.url or not (is_page or page.redirect_to or is_refused):
            return member
        visitor = await self._visit_as_visitor(replace(job, anonymous=True, cookies=public_cookies), delay)
        if visitor.reading.facts.error is Failure.CHALLENGE and self._config.client.credentials.may_be_a_pass:
            return replace(member, reading=login.without_action_links(member.reading, None))  # a person would pass
        if visitor.reading.facts.unavailable:  # it is not known whether the page is public
            return member if is_refused else replace(visitor, of_visitor=True)
        is_home = job.url == self._scope.site.roots[0]
        reading = login.with_public_view(job.url, member.reading, visitor.reading, is_home=is_home)
        return replace(member, reading=reading)

    async def _visit_as_visitor(self, job: Job, delay: float) -> Result:
        """If the page sets a cookie and redirects to itself, only a second request shows what a visitor gets."""
        await asyncio.sleep(delay)
        result = await self._visit(job, delay)
        if result.reading.facts.redirect_to != job.url or not result.cookies:
            return result
        await asyncio.sleep(delay)
        return await self._visit(replace(job, cookies=job.cookies | result.cookies), delay)

    async def _visit(self, job: Job, delay: float, release: Callable[[], None] | None = None) -> Result:
        client = self._client_for(job)
        cookie = self._cookie_header(job)
        response = await client.request(job.spelling or job.url, pages, headers=_conditions(job) | cookie)
        renders = self._config.extraction.renders(job.url)
        if release and response.status == 200 and not response.error and not renders:
            release()
        # Give the next request two turns of the loop to go out, so that the server works while we parse. On 300 pages
        # of 190 KB from a 20 ms server, with four connections, a crawl takes 2.15 s this way and 2.41 s without.
        await asyncio.sleep(0)
        await asyncio.sleep(0)
        reading = self._read(job.url, response, known_body=0 if renders else job.body_hash)
        page = reading.facts
        if page.kind is ContentKind.HTML and not page.redirect_to and renders:
            reading = await self._render(client, job.url, response, reading, cookie, delay)
        if job.spelling:
            reading = with_spelling(reading, job.url, job.spelling)
        return Result(
            job.id,
            reading,
            response.latency,
            signs.retry_after(response.headers, time.time()) if page.throttled else None,
            signs.usable_cookies(response) if response.cookies else {},
            self._other_spelling(job, response) if page.redirect_to == job.url else "",
            signs.outline_of(job.url, reading) if page.kind is ContentKind.HTML else 0,
            signs.is_from_cache(response.headers),
            served=next((dates.parse(value) for name, value in response.headers if name == "date"), 0),
        )

    def _read(self, url: str, response: Response, rendered: str | None = None, known_body: int = 0) -> ParseResult:
        started = self._watchdog.begin_parse()
        try:
            return self._extractor.read(url, response, time.time(), rendered, known_body)
        except (MemoryError, SelectolaxError):
            return ParseResult(PageData(response.status, Failure.PARSER_LIMIT))
        finally:
            self._watchdog.end_parse()
            self.add_busy(time.perf_counter() - started)

    def _other_spelling(self, job: Job, response: Response) -> str:
        requested = job.spelling or self._scope.site.fetch_url(job.url)
        target = target_of(response, requested)
        return target if target and target != requested else ""

    def _forbids_script(self, url: str) -> str | None:
        """Why a page's scripts may not request a URL. A token is no reason here: scripts send one to read, too."""
        logged_in = self._config.rules.logged_in
        return self._scope.forbids_us(url) or actions.action_of(url, logged_in=logged_in, token_acts=False)

    async def _render(
        self, client: Client, url: str, response: Response, raw: ParseResult, cookie: dict[str, str], delay: float
    ) -> ParseResult:
        if client not in self._browsers:
            from crawler.fetch.browser import Browser

            self._browsers[client] = Browser(client, self._config.chromium, self._forbids_script)
        rendering = await self._browsers[client].render(url, response, cookie, delay)
        if rendering.error:
            return ParseResult(PageData(response.status, rendering.error, "while running its scripts"))
        target = rendering.moved_to and self._extractor.normalise(rendering.moved_to)
        if target and (target := self._scope.site.public(target)) != url:
            return self._extractor.redirect(url, PageData(response.status, redirect_to=target, refresh=0.0))
        rendered = self._read(url, response, rendering.html)
        is_still_shell = raw.facts.shell and rendered.facts.shell and len(rendered.follow) <= len(raw.follow)
        if is_still_shell and not rendering.settled:
            detail = "its scripts did not get what they requested"
            return ParseResult(PageData(response.status, Failure.TIMEOUT, detail))
        return replace(rendered, facts=_merged(raw.facts, rendered.facts))


def failed_with(error: Exception, url_id: int) -> Result:
    """The result of a job that raised an exception."""
    name = type(error).__name__
    trace = "".join([*traceback.format_tb(error.__traceback__), f"{name}: {str(error)[:200]!a}"])
    return Result(url_id, ParseResult(PageData(error=Failure.EXCEPTION, detail=name)), trace=trace)


def _client_of(config: WorkerConfig) -> Client:
    if not config.folder:
        return Client(config.client)
    from crawler.crawl.workers.folder_client import FolderClient

    return FolderClient(config.client, config.folder)


def _conditions(job: Job) -> dict[str, str]:
    headers = {"Cache-Control": "no-cache", "Pragma": "no-cache"} if job.no_cache else {}
    if job.etag:
        headers["If-None-Match"] = job.etag
    if job.last_modified:
        headers["If-Modified-Since"] = job.last_modified
    return headers


def _merged(raw: PageData, rendered: PageData) -> PageData:
    """A page after its scripts ran, with a note wherever they changed what search engines are told."""
    messages = []
    if bool(raw.noindex) != bool(rendered.noindex):
        messages.append(f"scripts {'remove' if raw.noindex else 'add'} noindex")
    if raw.canonical != rendered.canonical:
        messages.append(
            f"the canonical is {raw.canonical or 'absent'} as sent, and then {rendered.canonical or 'absent'}"
        )
    notes = (*rendered.notes, *(Note(FindingCode.RENDER_MISMATCH, message) for message in messages))
    # Google does not render a noindex page, so no script can lift it. And scripts can change a page that a 304 would
    # call unchanged, so it keeps no validators.
    noindex = raw.noindex or rendered.noindex
    return replace(rendered, noindex=noindex, etag="", last_modified="", header_lastmod=0, body_hash=0, notes=notes)
