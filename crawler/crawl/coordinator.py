"""The coordinator: one pass over the site, from the start URL to the fate of every URL met."""

import asyncio
import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from importlib.util import find_spec

from msgspec.structs import replace

from crawler import limits
from crawler.config import Options, pairs
from crawler.crawl.frontier.frontier import conditional, extraction_key
from crawler.crawl.frontier.walk import Walk
from crawler.crawl.sources import seeds
from crawler.crawl.sources.read import read_sources
from crawler.crawl.start import Start, StartUrlResolver, identity_of, recipe_of
from crawler.crawl.workers.dispatch import Dispatcher
from crawler.crawl.workers.messages import Job, WorkerConfig
from crawler.crawl.workers.pool import Pool
from crawler.errors import JobError, UsageError
from crawler.fetch.config import access_for, typed_url
from crawler.keys import key_of_records
from crawler.model.progress import Progress
from crawler.store.crawl import Crawl
from crawler.store.state import Store
from crawler.web.scope import Scope
from crawler.web.urls import Normaliser


class Coordinator:
    def __init__(self, typed: str, options: Options, store: Store, progress: Callable[[Progress], None]) -> None:
        self._typed, self._url = typed, typed_url(typed)
        self._options, self._store, self._progress = options, store, progress
        self._pass: Crawl
        self._last = store.crawl.get()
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
            walk = Walk(self._store, self._dispatcher, self._scope, self._options, self._pass, self._progress)
            walk.begin(start.answers)
            try:
                with suppress(TimeoutError):
                    async with asyncio.timeout_at(deadline):
                        await self._crawl(walk)
            except (JobError, asyncio.CancelledError):
                self._store.commit()
                raise
        self._pass = walk.close(self._pass)
        self._save()
        return self._pass

    def _start_job(self, url: str, brief: WorkerConfig) -> Job:
        stored = self._store.pages.stored([self._store.urls.find(url)])
        return conditional(0, url, stored[0][2] if stored else None, extraction_key(brief.recipe, brief.rules.site))

    def _say(self, message: str) -> None:
        self._progress(Progress("starting", message=message))

    def _begin(self, start: Start) -> None:
        """Until the site has answered, the state stays as the last run left it."""
        options, store, last, rules = self._options, self._store, self._last, start.brief.rules
        given = options.scope()
        signature = key_of_records(self._url, rules.site, recipe_of(options), given)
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
            number, self._identity, signature, started, rules, start.brief.recipe, options.remembered(),
            start=store.urls.intern([start.url])[0], seeds=tuple(store.urls.intern(own)), listing=listing,
            notifies=bool(options.indexnow_key),
        )  # fmt: skip
        self._save()

    def _save(self, **changes: object) -> None:
        self._pass = replace(self._pass, **changes)
        self._store.crawl.put(self._pass)
        self._store.commit()

    async def _crawl(self, walk: Walk) -> None:
        if not self._pass.listing:
            self._save(
                listing=await read_sources(self._store, self._dispatcher, self._scope, self._options, self._progress)
            )
        if self._options.only_listed and not (self._seeds or any(True for _ in self._store.listed.url_ids())):
            raise JobError("--only-listed found no listed URL. Name a sitemap with --sitemap, or a list with --seed")
        await walk.run()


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
