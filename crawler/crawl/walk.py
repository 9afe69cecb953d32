"""The walk through the site: the order in which links and other sources feed the frontier.

Links go first, so that a limit cuts the URLs that matter least. Then come the URLs that sitemaps and other sources
name, then the other files of a built folder, and last those that only our own published sitemaps still have. Those are
checked so that the audit can say why they leave.
"""

import asyncio
import time
from array import array
from collections.abc import Callable, Iterator, Mapping
from itertools import compress, count

from msgspec.structs import replace

from crawler import limits
from crawler.config import Options
from crawler.crawl.dispatch.dispatcher import Dispatcher
from crawler.crawl.folder import unreached_files
from crawler.crawl.frontier.frontier import Frontier
from crawler.crawl.frontier.probes import Probes
from crawler.crawl.frontier.queue import Queue
from crawler.crawl.workers.messages import BuiltFolder, Result
from crawler.keys import zeros
from crawler.model.runs import Progress
from crawler.model.states import UrlState
from crawler.store.crawl import Crawl, CutBy
from crawler.store.published import PublishManifest
from crawler.store.sources import SitemapImport
from crawler.store.state import Store
from crawler.store.urls import unpacked
from crawler.web.scope import Scope
from crawler.web.urls import origin_of

_COMMIT_SECONDS = 0.5  # the most work that a kill can lose
_PROGRESS_SECONDS = 0.09  # often enough for a counter to move smoothly
_PATIENCE_SECONDS = 5.0  # how long one slow response may keep the crawl idle before it loses its place in the order
# A page that was published is requested even where its family is only sampled, so that none leaves without evidence.
_UNREQUESTED = (UrlState.UNSEEN, UrlState.TRAP)
_FULL_FOLDER = 50  # pages. Under --max-time such a folder is probed at once, since the end may never come


class Walk:
    def __init__(
        self,
        store: Store,
        dispatcher: Dispatcher,
        scope: Scope,
        options: Options,
        crawl: Crawl,
        progress: Callable[[Progress], None],
        folder: BuiltFolder | None,
    ) -> None:
        self._store = store
        self._dispatcher = dispatcher
        self._scope = scope
        self._options = options
        self._crawl = crawl
        self._progress = progress
        self._folder = folder
        self._probes = Probes(dispatcher, scope)
        self._unlinked_files = array("I")
        self._known: Mapping[str, Result] = {}
        queue = Queue(_last_checks(store) if options.max_time else ())
        self._frontier = Frontier(store, scope, options, crawl, queue)

    def begin(self, known: Mapping[str, Result]) -> None:
        """Record the start page from the responses on the way to it, so that no time limit can cut it."""
        self._known = known
        self._frontier.seed([self._crawl.start])
        self._dispatcher.submit(self._frontier.take(1, known))

    def refused(self) -> Iterator[int]:
        """The URLs that the scope or robots.txt kept from being fetched."""
        return self._in_state(self._frontier.states, UrlState.REFUSED)

    async def run(self) -> None:
        frontier = self._frontier
        options = self._options
        await self._probes.probe(self._scope.site.roots)
        frontier.seed(self._crawl.seeds)
        if options.max_time and options.max_depth is None and not options.only_listed:
            # The time may run out before links lead to the URLs that the last run left over, so queue them now.
            left_over = self._in_state(self._store.states.get() or b"", UrlState.LIMIT, UrlState.CACHED)
            frontier.seed([*left_over, *self._store.listed.url_ids(), *self._published()])
        await self._drain()
        frontier.review_depth()
        frontier.seed(self._store.listed.url_ids())
        await self._drain()
        if self._folder and self._is_whole():
            self._unlinked_files.extend(unreached_files(self._store, self._scope.site, self._folder, frontier.states))
            frontier.seed(self._unlinked_files)
            await self._drain()
        if self._is_whole():
            frontier.seed(url_id for url_id in self._published() if frontier.states[url_id] in _UNREQUESTED)
            await self._drain()
        await self._probes.probe(frontier.folders.fullest(1))

    def close(self, crawl: Crawl) -> Crawl:
        """Store the state of every URL, and give the record of the ended crawl."""
        frontier = self._frontier
        cut_by = self._cut_by(crawl)
        frontier.close()
        self._progress(Progress("crawling", frontier.done, 0, frontier.errors))
        frontier.hold([*crawl.seeds, *self._store.listed.url_ids()], UrlState.LIMIT)
        frontier.hold((url_id for url_id in self._published() if not frontier.states[url_id]), UrlState.LIMIT)
        if UrlState.LIMIT in frontier.states and not self._options.only_listed:
            self._use_earlier_responses(any_age=cut_by is CutBy.MAX_TIME)
        self._store.states.put(bytes(frontier.states[: self._store.urls.size]))
        self._store.columns.clear()
        probes, not_found_pages = self._probes.found()
        return replace(
            crawl,
            listing=crawl.listing or SitemapImport(unfetched=True, damaged=True),
            unlinked_files=self._unlinked_files.tobytes(),
            probes=probes,
            not_found_pages=not_found_pages,
            cut_by=cut_by,
            requests=frontier.done,
            ended=self._store.clock.now(),
        )

    def _is_whole(self) -> bool:
        """Whether every link has been followed, so that a URL which is still unseen has none."""
        return not (self._options.only_listed or self._frontier.too_deep or self._frontier.queued)

    async def _drain(self) -> None:
        """Fetch until the queue is empty and every response is judged."""
        frontier = self._frontier
        dispatcher = self._dispatcher
        origins = [origin_of(root) for root in self._scope.site.roots]
        committed = shown = busy = time.monotonic()
        next_probes = _FULL_FOLDER
        while frontier.has_more or not dispatcher.idle:
            if frontier.has_more and (room := dispatcher.room(origins)):
                dispatcher.submit(frontier.take(room, self._known))
                await asyncio.sleep(0)
            else:
                await dispatcher.wait()
            for result in dispatcher.finished():
                frontier.record_result(result)
            now = time.monotonic()
            if frontier.has_more or not frontier.is_waiting:
                busy = now
            elif now - busy > _PATIENCE_SECONDS:
                frontier.stop_waiting()
            if self._options.max_time and frontier.done >= next_probes:
                next_probes = 2 * frontier.done
                await self._probes.probe(frontier.folders.fullest(_FULL_FOLDER))
            if now - shown > _PROGRESS_SECONDS:
                self._progress(Progress("crawling", frontier.done, frontier.queued, frontier.errors))
                shown = now
            if now - committed > _COMMIT_SECONDS:
                self._store.commit()
                committed = now

    def _published(self) -> Iterator[int]:
        manifest = self._store.manifest.get() or PublishManifest()
        return compress(count(), unpacked("I", manifest.placement))

    @staticmethod
    def _in_state(states: bytes | bytearray, *wanted: UrlState) -> Iterator[int]:
        return (url_id for url_id, state in enumerate(states) if state in wanted)

    def _use_earlier_responses(self, any_age: bool) -> None:
        """Where a limit cut a URL that an earlier crawl fetched, take its links from then, and theirs in turn."""
        frontier = self._frontier
        states = frontier.states
        oldest = 1 if any_age else self._store.clock.now() - limits.GRACE
        checks = _last_checks(self._store)
        usable = bytearray(checked >= oldest for checked in checks)
        for url_id in self._published():
            usable[url_id] = checks[url_id] > 0
        level = [url_id for url_id in self._in_state(states, UrlState.LIMIT) if usable[url_id]]
        while level:
            reached = []
            for url_id, links in self._store.pages.links_of(level):
                states[url_id] = UrlState.CACHED
                targets = (*links.follow, *links.hints)
                new = [link for link in targets if states[link] in (UrlState.UNSEEN, UrlState.NOFOLLOW)]
                frontier.hold(new, UrlState.LIMIT)
                frontier.hold(links.nofollow, UrlState.NOFOLLOW)
                reached += new
            level = [url_id for url_id in reached if usable[url_id]]

    def _cut_by(self, crawl: Crawl) -> CutBy:
        options = self._options
        if self._frontier.done >= options.max_pages:
            return CutBy.MAX_PAGES
        if self._frontier.queued or not crawl.listing:
            return CutBy.MAX_TIME
        if options.only_listed:
            return CutBy.ONLY_LISTED
        return CutBy.MAX_DEPTH if options.max_depth is not None else CutBy.NOTHING


def _last_checks(store: Store) -> "array[int]":
    """When each URL was last requested, or 0."""
    checks = zeros("I", store.urls.size)
    for url_id, checked in store.pages.checked():
        checks[url_id] = checked
    return checks
