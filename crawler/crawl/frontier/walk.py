"""The walk through the site: the order in which links and other sources feed the frontier."""

import asyncio
import re
import secrets
import time
from collections.abc import Callable, Iterator
from itertools import compress, count

from msgspec.structs import replace

from crawler import limits
from crawler.config import Options
from crawler.crawl.frontier.frontier import Frontier, extraction_key
from crawler.crawl.workers.dispatch import Dispatcher
from crawler.crawl.workers.messages import Job, Result
from crawler.model.pages import ContentKind
from crawler.model.progress import Progress
from crawler.model.states import UrlState
from crawler.store.arrays import unpacked
from crawler.store.crawl import Crawl
from crawler.store.published import PublishManifest
from crawler.store.sources import SitemapImport
from crawler.store.state import Store
from crawler.web.scope import Scope
from crawler.web.urls import origin_of

_COMMIT_SECONDS = 0.5
_ERROR_PAGE = re.compile(r"404|not-?_?found", re.I)


class Walk:
    def __init__(
        self,
        store: Store,
        dispatcher: Dispatcher,
        scope: Scope,
        options: Options,
        crawl: Crawl,
        progress: Callable[[Progress], None],
    ) -> None:
        self._store = store
        self._dispatcher = dispatcher
        self._scope = scope
        self._options = options
        self._pass = crawl
        self._progress = progress
        self._frontier = Frontier(store, scope, options, crawl.number, extraction_key(crawl.recipe, scope.site))

    def begin(self, answers: dict[str, Result]) -> None:
        """Record the start page from the responses on the way to it, so that no time limit can cut it."""
        self._frontier.answers = answers
        self._frontier.seed([self._pass.start])
        self._frontier.take(1)

    def refused(self) -> Iterator[int]:
        """The URLs that the scope or robots.txt kept from being fetched."""
        return (url_id for url_id, state in enumerate(self._frontier.states) if state == UrlState.REFUSED)

    def _remembered_urls(self) -> tuple[list[int], Iterator[int]]:
        """The URLs of the published set, and those that left it lately."""
        manifest, recent = self._store.manifest.get() or PublishManifest(), time.time() - limits.RECHECK
        removed = (number for number, when in enumerate(unpacked("I", manifest.removed)) if when > recent)
        return list(compress(count(), unpacked("I", manifest.placement))), removed

    async def run(self) -> None:
        """Links first, so that a limit cuts the URLs that matter least."""
        frontier, options = self._frontier, self._options
        await self._probe()
        frontier.seed(self._pass.seeds)
        if options.max_time and options.max_depth is None and not options.only_listed:
            # There may be no time to come upon these by links, and their turn must come.
            cut = (number for number, state in enumerate(self._store.states.get() or b"") if state == UrlState.LIMIT)
            frontier.seed([*cut, *self._store.listed.url_ids(), *self._remembered_urls()[0]])
        await self._drain()
        frontier.review_depth()
        frontier.seed(self._store.listed.url_ids())
        await self._drain()
        if not (options.only_listed or frontier.too_deep or frontier.queued):
            published, removed = self._remembered_urls()
            frontier.seed(number for number in (*published, *removed) if frontier.states[number] == UrlState.UNSEEN)
            await self._drain()

    async def _drain(self) -> None:
        frontier, dispatcher = self._frontier, self._dispatcher
        origins = [origin_of(root) for root in self._scope.site.roots]
        committed = shown = time.monotonic()
        while frontier.has_more or not dispatcher.idle:
            if frontier.has_more and (room := dispatcher.room(origins)):
                dispatcher.submit(frontier.take(room))
                await asyncio.sleep(0)
            else:
                await dispatcher.wait()
            for result in dispatcher.finished():
                frontier.record_result(result)
            if (now := time.monotonic()) - shown > 0.09:
                self._progress(Progress("crawling", frontier.done, frontier.queued, frontier.errors))
                shown = now
            if now - committed > _COMMIT_SECONDS:
                self._store.commit()
                committed = now

    async def _probe(self) -> None:
        """Ask for an address that cannot exist, to learn what a soft 404 looks like."""
        prints, pages = [], []
        for root in self._scope.site.roots:
            if not self._scope.forbids_us(url := f"{root}sitechart-probe-{secrets.token_hex(6)}"):
                facts = (await self._dispatcher.fetch(Job(0, url))).reading.facts
                if (
                    facts.redirect_to
                    and url not in facts.redirect_to
                    and _ERROR_PAGE.search(facts.redirect_to, len(root))
                ):
                    pages.append(facts.redirect_to.partition("?")[0])
                elif facts.kind is ContentKind.HTML and not facts.redirect_to and not facts.shell:
                    prints.append(facts.prints)
        self._pass = replace(self._pass, not_found=tuple(prints), not_found_pages=tuple(pages))

    def close(self, crawl: Crawl) -> Crawl:
        self._pass = replace(crawl, not_found=self._pass.not_found, not_found_pages=self._pass.not_found_pages)
        frontier = self._frontier
        self._progress(Progress("crawling", frontier.done, 0, frontier.errors))
        published = (self._store.manifest.get() or PublishManifest()).placement
        frontier.hold(self._pass.seeds, UrlState.LIMIT)
        frontier.hold(self._store.listed.url_ids(), UrlState.LIMIT)
        frontier.hold((number for number in self._remembered_urls()[0] if not frontier.states[number]), UrlState.LIMIT)
        self._store.states.put(frontier.close(unpacked("I", published)))
        listing = self._pass.listing or SitemapImport(unfetched=True, damaged=True)
        return replace(
            self._pass, ended=int(time.time()), requests=frontier.done, cut_by=self._cut_by(), listing=listing
        )

    def _cut_by(self) -> str:
        """The option to blame for any URL that was left unfetched."""
        options, frontier = self._options, self._frontier
        if frontier.done >= options.max_pages:
            return "--max-pages"
        if frontier.queued or not self._pass.listing:
            return "--max-time"
        return "--only-listed" if options.only_listed else "--max-depth" if options.max_depth is not None else ""
