"""One job, done: fetch, parse, resolve."""

import asyncio
import time
from typing import TYPE_CHECKING

from msgspec.structs import replace
from selectolax.lexbor import SelectolaxError

from crawler import limits
from crawler.crawl.workers.messages import Job, Result, WorkerConfig
from crawler.crawl.workers.watchdog import Watchdog
from crawler.fetch.client import Client, cookie_header, pages
from crawler.findings import FindingCode
from crawler.model.failure import Failure
from crawler.model.pages import ContentKind, Note, PageData, ParseResult
from crawler.web import dates
from crawler.web.extract import Extractor
from crawler.web.response import Response, location
from crawler.web.scope import Scope
from crawler.web.urls import origin_of, parse

if TYPE_CHECKING:
    from crawler.fetch.browser import Browser


class Visitor:
    def __init__(self, brief: WorkerConfig, watchdog: Watchdog) -> None:
        self.client, self._watchdog = Client(brief.access), watchdog
        self._browser: Browser | None = None
        self.brief(brief)

    def brief(self, brief: WorkerConfig) -> None:
        self._brief, self._scope, self.client.access = brief, Scope(brief.rules), brief.access
        self._extractor = Extractor(brief.rules.site, brief.recipe)

    async def visit(self, job: Job, gap: float) -> Result:
        if job.cap:
            download = await self.client.download(job.url, job.cap)
            return Result(job.id, ParseResult(download.facts), download=download)
        cookie = {}
        if self._brief.cookies or job.cookies:
            cookie = cookie_header(self._brief.cookies.get(origin_of(job.url), {}) | job.cookies)
        headers = dict(cookie)
        if job.etag:
            headers["If-None-Match"] = job.etag
        if job.last_modified:
            headers["If-Modified-Since"] = job.last_modified
        response = await self.client.request(job.spelling or job.url, pages, headers=headers)
        # All that has arrived is received, then parsed, and only then is more asked for. Code that runs in one go
        # stays in the CPU's cache.
        await asyncio.sleep(0)
        reading = self._read(job.url, response)
        await asyncio.sleep(0)
        facts = reading.facts
        if facts.kind is ContentKind.HTML and not facts.redirect_to and self._brief.recipe.renders(job.url):
            reading = await self._rendered(job.url, response, reading, cookie, gap)
        return Result(
            job.id,
            reading,
            response.latency,
            _retry_after(response) if facts.throttled else None,
            response.cookies if facts.redirect_to or job.id < 0 else {},
            self._other_spelling(job, response) if facts.redirect_to == job.url else "",
        )

    def _read(self, url: str, response: Response, rendered: str | None = None) -> ParseResult:
        started = self._watchdog.parsing_since = time.perf_counter()
        try:
            return self._extractor.read(url, response, time.time(), rendered)
        except (MemoryError, SelectolaxError):
            return ParseResult(PageData(response.status, Failure.PARSER_LIMIT))
        finally:
            self._watchdog.parsing_since = 0.0
            self.client.busy += time.perf_counter() - started

    def _other_spelling(self, job: Job, response: Response) -> str:
        asked = job.spelling or self._scope.site.fetch_url(job.url)
        target = parse(location(dict(response.headers)), asked)
        return target if target and target != asked else ""

    async def _rendered(
        self, url: str, response: Response, raw: ParseResult, cookie: dict[str, str], gap: float
    ) -> ParseResult:
        if self._browser is None:
            from crawler.fetch.browser import Browser

            self._browser = Browser(self.client, self._brief.chromium, lambda asked: self._scope.forbids_us(asked))
        rendering = await self._browser.render(url, response, cookie, gap)
        if rendering.error:
            return ParseResult(PageData(response.status, rendering.error, "while running its scripts"))
        target = rendering.moved_to and self._extractor.normalise(rendering.moved_to)
        if target and (target := self._scope.site.public(target)) != url:
            return self._extractor.redirect(url, PageData(response.status, redirect_to=target, refresh=0.0))
        reading = self._read(url, response, rendering.html)
        before, after = raw.facts, reading.facts
        if not rendering.settled and len(reading.follow) <= len(raw.follow) and before.shell and after.shell:
            return ParseResult(
                PageData(response.status, Failure.TIMEOUT, "its scripts did not get what they asked for")
            )
        notes = []
        if bool(before.noindex) != bool(after.noindex):
            notes.append(Note(FindingCode.RENDER_MISMATCH, f"scripts {'remove' if before.noindex else 'add'} noindex"))
        if before.canonical != after.canonical:
            message = f"the canonical is {before.canonical or 'absent'} as sent, and then {after.canonical or 'absent'}"
            notes.append(Note(FindingCode.RENDER_MISMATCH, message))
        # Google does not render a noindex page, so no script can lift it. And scripts can change a page that a 304
        # would call unchanged, so it keeps no validators.
        noindex = before.noindex or after.noindex
        facts = replace(
            after, noindex=noindex, etag="", last_modified="", header_lastmod=0, notes=(*after.notes, *notes)
        )
        return replace(reading, facts=facts)


def _retry_after(response: Response) -> float | None:
    headers = dict(response.headers)
    value = headers.get("retry-after", "").strip()
    if value.isascii() and value.isdigit():
        return min(float(value), 365 * limits.DAY)
    when = dates.parse(value) if value.isascii() else 0
    return max(0.0, when - (dates.parse(headers.get("date", "")) or time.time())) if when else None
