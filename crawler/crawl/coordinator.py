"""The coordinator: one pass over the site, from the start URL to the fate of every URL met."""

import asyncio
import os
import re
import secrets
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from importlib.util import find_spec
from itertools import compress, count

from msgspec import msgpack
from msgspec.structs import replace
from xxhash import xxh3_64_intdigest

from crawler import limits
from crawler.config import OPTIONS, Options, pairs
from crawler.crawl.frontier.frontier import Frontier, conditional
from crawler.crawl.sources import seeds
from crawler.crawl.sources.migration import Migration
from crawler.crawl.sources.sitemaps import ExistingSitemaps
from crawler.crawl.start import Start, StartUrlResolver, identity_of, recipe_of
from crawler.crawl.workers.dispatch import Dispatcher
from crawler.crawl.workers.messages import Job, WorkerConfig
from crawler.crawl.workers.pool import Pool
from crawler.errors import JobError, UsageError
from crawler.fetch.config import access_for, typed_url
from crawler.model.pages import ContentKind
from crawler.model.progress import Progress
from crawler.model.states import UrlState
from crawler.store.arrays import unpacked
from crawler.store.crawl import Crawl
from crawler.store.published import PublishManifest
from crawler.store.sources import SitemapImport
from crawler.store.state import Store
from crawler.web.scope import Scope
from crawler.web.urls import Normaliser, origin_of

_COMMIT_SECONDS = 0.5
_SAME_TO_RESUME = (
    "public_url", "staging", "include", "exclude", "seed", "allow_host", "max_depth", "ignore_robots",
    "follow_nofollow", "sitemap", "only_listed", "moved_from", "map",
)  # fmt: skip
_NOT_REMEMBERED = ("out", "force", "restart", "fail_on", "ca_file", "chromium", "ray", "indexnow_endpoint")
_ERROR_PAGE = re.compile(r"404|not-?_?found", re.I)


def _key(*parts: object) -> int:
    return xxh3_64_intdigest(msgpack.encode(parts)) >> 1  # SQLite's integers are signed


def _remembered(options: Options) -> dict[str, object]:
    """What `build` starts from. URLs that the user typed can hold a password, and `build` needs none of them."""
    unwanted = (*_NOT_REMEMBERED, "seed", "sitemap", "moved_from", "map", "public_url")
    return {name: value for name, value in options.changed().items() if not (OPTIONS[name].secret or name in unwanted)}


class Coordinator:
    def __init__(self, typed: str, options: Options, store: Store, progress: Callable[[Progress], None]) -> None:
        self._typed, self._url = typed, typed_url(typed)
        self._options, self._store, self._progress = options, store, progress
        self._last = store.get("pass", Crawl)
        self._identity = identity_of(self._url, options)
        if self._last and self._last.identity != self._identity:
            raise UsageError(f"{store.out} belongs to another site, {self._last.identity}. Choose another --out")
        self._seeds = seeds.read(options.seed)

    async def run(self, pool: Pool) -> Crawl:
        options = self._options
        deadline = options.max_time and asyncio.get_running_loop().time() + options.max_time
        async with Dispatcher(pool, options) as self._dispatcher:
            self._progress(Progress("starting"))
            named = [*options.sitemap, *(f"http://{host.rpartition('://')[2]}" for host in options.allow_host)]
            named += [options.moved_from or "", *(url for pair in pairs(options.map) for url in pair)]
            access = await access_for(self._typed, options, named)
            start = await StartUrlResolver(self._dispatcher, access, options).find(self._url, self._start_job)
            self._begin(start)
            try:
                with suppress(TimeoutError):
                    async with asyncio.timeout_at(deadline):
                        await self._crawl()
            except (JobError, asyncio.CancelledError):
                self._store.commit()
                raise
        return self._close()

    def _start_job(self, url: str, brief: WorkerConfig) -> Job:
        stored = self._store.pages.stored([self._store.urls.find(url)])
        return conditional(0, url, stored[0][2] if stored else None, _key(brief.recipe, brief.rules.site))

    def _say(self, message: str) -> None:
        self._progress(Progress("starting", message=message))

    def _begin(self, start: Start) -> None:
        """Until the site has answered, the state stays as the last run left it."""
        options, store, last, rules = self._options, self._store, self._last, start.brief.rules
        given = [getattr(options, name) for name in _SAME_TO_RESUME]
        signature = _key(self._url, rules.site, recipe_of(options), given)
        number, started, listing = last.number + 1 if last else 1, int(time.time()), None
        if last and not last.finished and not options.restart:
            if last.signature != signature:
                self._say("The interrupted crawl had another start URL or other options. Starting afresh.")
            elif time.time() - store.pages.last_checked(last.started) > limits.RESUME_WITHIN:
                self._say("The interrupted crawl is more than a day old. Starting afresh.")
            else:
                self._say("Resuming the interrupted crawl.")
                number, started, listing = last.number, last.started, last.listing
        if not listing:
            store.listed.clear()
        own, others = seeds.resolve(self._seeds, rules.site, Normaliser(options.drop_param))
        if others:
            self._say(f"{len(others):,} of the seeds are not on this site and are left out, such as {others[0]}")
        self._scope = Scope(rules)
        if delay := self._scope.delay(start.url):
            self._say(f"robots.txt asks for {delay:g} s between requests.")
        self._pass = Crawl(
            number, self._identity, signature, started, rules, start.brief.recipe, _remembered(options),
            start=store.urls.intern([start.url])[0], seeds=tuple(store.urls.intern(own)), listing=listing,
            notifies=bool(options.indexnow_key),
        )  # fmt: skip
        self._save()
        self._frontier = Frontier(store, self._scope, options, number, _key(start.brief.recipe, rules.site))
        self._frontier.answers = start.answers
        self._frontier.seed([self._pass.start])
        self._frontier.take(1)  # it is answered already, so no time limit can cut it

    def _save(self, **changes: object) -> None:
        self._pass = replace(self._pass, **changes)
        self._store.put("pass", self._pass)
        self._store.commit()

    def _remembered_urls(self) -> tuple[list[int], Iterator[int]]:
        """The URLs of the published set, and those that left it lately."""
        manifest, recent = self._store.get("ledger", PublishManifest) or PublishManifest(), time.time() - limits.RECHECK
        removed = (number for number, when in enumerate(unpacked("I", manifest.removed)) if when > recent)
        return list(compress(count(), unpacked("I", manifest.placement))), removed

    def _listed(self) -> Iterator[int]:
        for file in self._store.listed.files():
            yield from file.ids
        yield from (move.arrival for move in self._store.listed.moves() if move.arrival)

    async def _crawl(self) -> None:
        """Links first, so that a limit cuts the URLs that matter least."""
        frontier, options = self._frontier, self._options
        await self._probe()
        if not self._pass.listing:
            await self._read_sitemaps()
        if options.only_listed and not (self._seeds or any(True for _ in self._listed())):
            raise JobError("--only-listed found no listed URL. Name a sitemap with --sitemap, or a list with --seed")
        frontier.seed(self._pass.seeds)
        if options.max_time and options.max_depth is None and not options.only_listed:
            # There may be no time to come upon these by links, and their turn must come.
            cut = (
                number for number, state in enumerate(self._store.get("fates", bytes) or b"") if state == UrlState.LIMIT
            )
            frontier.seed([*cut, *self._listed(), *self._remembered_urls()[0]])
        await self._drain()
        frontier.review_depth()
        frontier.seed(self._listed())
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

    async def _read_sitemaps(self) -> None:
        existing = ExistingSitemaps(self._store, self._dispatcher, self._scope, self._options)
        migration = Migration(self._options, self._scope.site)
        listing = await existing.read(
            self._store.has("ledger"),
            migration.claim,
            lambda total: self._progress(Progress("reading sitemaps", total)),
        )
        faults = await migration.read_old_sitemaps(existing.load)
        await migration.follow(self._dispatcher, self._store)
        self._save(listing=replace(listing, findings=(*listing.findings, *faults)))

    def _close(self) -> Crawl:
        frontier = self._frontier
        self._progress(Progress("crawling", frontier.done, 0, frontier.errors))
        published = (self._store.get("ledger", PublishManifest) or PublishManifest()).placement
        frontier.hold(self._pass.seeds, UrlState.LIMIT)
        frontier.hold(self._listed(), UrlState.LIMIT)
        frontier.hold((number for number in self._remembered_urls()[0] if not frontier.states[number]), UrlState.LIMIT)
        self._store.put("fates", frontier.close(unpacked("I", published)))
        listing = self._pass.listing or SitemapImport(unfetched=True, damaged=True)
        self._save(ended=int(time.time()), requests=frontier.done, cut_by=self._cut_by(), listing=listing)
        return self._pass

    def _cut_by(self) -> str:
        """The option to blame for any URL that was left unfetched."""
        options, frontier = self._options, self._frontier
        if frontier.done >= options.max_pages:
            return "--max-pages"
        if frontier.queued or not self._pass.listing:
            return "--max-time"
        return "--only-listed" if options.only_listed else "--max-depth" if options.max_depth is not None else ""


def require_extras(options: Options) -> None:
    for wanted, module, extra in ((options.renders, "playwright", "render"), (options.ray, "ray", "ray")):
        if wanted and not find_spec(module):
            raise UsageError(f'--{extra} needs an extra. In a clone of sitechart, run: pip install ".[{extra}]"')


@contextmanager
def pool_for(options: Options) -> Iterator[Pool]:
    """No more workers than connections, since each needs one."""
    most = options.concurrency
    if options.ray:
        from crawler.crawl.workers.cluster import connected

        with connected(options.ray) as cores:
            from crawler.crawl.workers.actor import ActorChannel

            size = min(options.workers or cores, most)
            yield Pool(ActorChannel.open, size, size)
    else:
        from crawler.crawl.workers.process import ProcessChannel

        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
        size = min(options.workers or min(cores, 1 if options.renders else 2), most)
        yield Pool(ProcessChannel.open, size, size if options.workers else max(size, min(cores, most // 2)))
