"""One crawl from start to end: find the start page, walk the site, and then check what its pages load and link to.

An interrupted crawl is resumed if it is less than a day old, and had the same start URL and the same options for what
is fetched and how it is read. So a run with another `--rate` resumes it, and one with another `--exclude` begins anew.
"""

import asyncio
import dataclasses
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from importlib.util import find_spec

from msgspec.structs import replace

from crawler import limits
from crawler.config import Options, is_url, pairs
from crawler.crawl.dispatch.dispatcher import Dispatcher
from crawler.crawl.folder import built_folder
from crawler.crawl.restarts import Walks
from crawler.crawl.site_hosts import SiteHosts, first_config
from crawler.crawl.sources import seeds
from crawler.crawl.sources.lists import read_lists
from crawler.crawl.sources.read import read_sources
from crawler.crawl.start import Start, StartUrlResolver, extraction_options, identity_of, site_of
from crawler.crawl.workers.pool import Pool
from crawler.crawl.workers.process import ProcessChannel, pool_sizes
from crawler.errors import JobError, UsageError
from crawler.fetch.config import ClientConfig, access_for, typed_url
from crawler.keys import key_of_records
from crawler.model.runs import Progress
from crawler.store.clock import SLACK
from crawler.store.crawl import Crawl
from crawler.store.pages import Stored
from crawler.store.sources import SitemapImport
from crawler.store.state import Store
from crawler.web.scope import Scope
from crawler.web.urls import Normaliser

_LEAST_START_SECONDS = 5  # however short --max-time is, the workers need time to start
_PUBLIC = "The site is public, so each page is also requested without the login. Those that need it are not listed."
_CLOSED = "The whole site is behind the login, so every page that the login can see is listed."


class Coordinator:
    """Crawls one site into one store. Until the start page has been fetched, the store stays as it was."""

    def __init__(self, typed: str, options: Options, store: Store, progress: Callable[[Progress], None]) -> None:
        self._typed = typed  # it may hold a login
        self._url = typed_url(typed)
        self._options = options
        self._store = store
        self._progress = progress
        self._previous = store.crawl.get()
        self._identity = identity_of(self._url, options)
        if self._previous and self._previous.identity != self._identity:
            raise UsageError(f"{store.out} belongs to another site, {self._previous.identity}. Choose another --out")

    async def run(self, pool: Pool) -> Crawl:
        options = self._options
        deadline = options.max_time and asyncio.get_running_loop().time() + options.max_time
        lists = read_lists(self._url, options)
        async with Dispatcher(pool, options, self._say) as dispatcher:
            self._progress(Progress("starting"))
            hosts, start = await self._find_start(dispatcher, deadline)
            self._store.set_clock(max(0 if each.from_cache else each.served for each in start.responses.values()))
            crawl = await self._resumed_or_new(hosts, start)
            if self._previous:
                dispatcher.start_from(self._previous.connections)
            own, others = seeds.resolve(lists.seeds, hosts.site, Normaliser(options.drop_param))
            if others:
                self._say(f"{len(others):,} of the seeds are not on this site and are left out, such as {others[0]}")
            crawl = replace(crawl, seeds=tuple(self._store.urls.intern(own)))
            if start.sitemap:
                options = dataclasses.replace(options, sitemap=(*options.sitemap, start.sitemap))

            async def read(scope: Scope) -> SitemapImport:
                linked = start.page.sitemaps
                return await read_sources(self._store, dispatcher, scope, options, self._progress, lists, linked)

            walks = Walks(self._store, dispatcher, hosts, options, self._progress, crawl, start.responses, read)
            crawl = await walks.run(deadline)
            del walks  # frees the frontier's arrays before the checks take their memory
            crawl = replace(crawl, sent=await self._check_targets(dispatcher, crawl, deadline))
            self._store.crawl.put(crawl)
            self._store.commit()
            return crawl

    async def _check_targets(self, dispatcher: Dispatcher, crawl: Crawl, deadline: float | None) -> int:
        """Gives the number of requests of the whole run."""
        # At the top of the file, these two imports would delay the first request of every crawl: by 44 ms for numpy
        # and 100 ms for aiohttp, measured with cached bytecode.
        from crawler.crawl.linkcheck.targets import TargetChecks

        options = self._options
        other_hosts = None
        if options.check_external:
            from crawler.crawl.linkcheck.other_hosts import OtherHosts

            other_hosts = OtherHosts(await access_for(self._typed, options, _named_urls(options)), options.retries)
        try:
            with suppress(TimeoutError):
                async with asyncio.timeout_at(deadline):
                    await TargetChecks(self._store, dispatcher, other_hosts, options, crawl, self._progress).run()
        finally:
            if other_hosts:
                await other_hosts.close()
        return dispatcher.requests + (other_hosts.requests if other_hosts else 0)

    def _say(self, message: str) -> None:
        self._progress(Progress("starting", message=message))

    async def _find_start(self, dispatcher: Dispatcher, deadline: float | None) -> tuple[SiteHosts, Start]:
        options = self._options
        folder = built_folder(options, self._url, self._say)
        if folder and not _named_urls(options):  # not even the host's name is looked up
            client = ClientConfig(options.user_agent, options.timeout)
        else:
            client = await access_for(self._typed, options, _named_urls(options))
        config = first_config(
            site_of(self._url, self._url, options), client, extraction_options(options), options, folder
        )
        hosts = SiteHosts(dispatcher, options, config, self._url)
        resolver = StartUrlResolver(dispatcher, hosts, options, self._stored)
        async with self._in_time(deadline):
            start = await resolver.resolve(self._url)
        await hosts.enter_others()
        if hosts.config.rules.logged_in:
            was_public = self._previous.public if self._previous else None
            async with self._in_time(deadline):
                start = await resolver.find_public(start, was_public=False if options.force else was_public)
        if hosts.config.rules.logged_in:  # still: what was given as a login may have turned out to be a pass
            self._say(_PUBLIC if hosts.config.public_origins else _CLOSED)
        if start.sitemap:
            self._say(f"{start.sitemap} is a sitemap. Crawling its site, {start.url}, and comparing with it.")
        if not folder and (delay := Scope(hosts.config.rules).delay(start.url)):
            self._say(f"robots.txt asks for {delay:g} s between requests.")
        return hosts, start

    @asynccontextmanager
    async def _in_time(self, deadline: float | None) -> AsyncIterator[None]:
        """Without a start page there is no crawl to cut short, so here --max-time is an error."""
        earliest = asyncio.get_running_loop().time() + _LEAST_START_SECONDS
        try:
            async with asyncio.timeout_at(deadline and max(deadline, earliest)):
                yield
        except TimeoutError:
            raise JobError(f"{self._url} gave no start page within --max-time {self._options.max_time:g}") from None

    def _stored(self, url: str) -> Stored | None:
        """The last response of a URL on the way to the start page, if a 304 may confirm it."""
        is_anew = self._options.restart or (self._previous and self._previous.rules.logged_in)
        rows = [] if is_anew else self._store.pages.stored([self._store.urls.find(url)])
        return rows[0][2] if rows else None

    async def _resumed_or_new(self, hosts: SiteHosts, start: Start) -> Crawl:
        options = self._options
        previous = self._previous
        config = hosts.config
        # A page that was fetched without the login, or while its host seemed closed, was never tested for privacy.
        login = [config.rules.logged_in, *sorted(config.public_origins)]
        resume_key = key_of_records(self._url, hosts.site, extraction_options(options), [*options.scope(), *login])
        resumed = previous if previous and self._can_resume(previous, resume_key) else None
        if previous and options.subdomains and (resumed or (options.max_time and previous.resume_key == resume_key)):
            # Subdomains join at the end of a walk, so a crawl that always runs out of time would never reach them.
            await hosts.join([root for root in previous.rules.site.roots if root not in hosts.site.roots])
        if not resumed or not resumed.listing:
            self._store.listed.clear()
        public = not config.rules.logged_in or bool(config.public_origins)
        if previous and previous.rules.logged_in:
            has_opened = public and previous.behind_login
            # A page that fails keeps its stored links, and these may be links that only members get.
            if has_opened or not config.rules.logged_in:
                self._store.pages.forget_links()
        return Crawl(
            number=resumed.number if resumed else previous.number + 1 if previous else 1,
            identity=self._identity,
            resume_key=resume_key,
            started=resumed.started if resumed else self._store.clock.now(),
            rules=hosts.config.rules,
            recipe=config.extraction,
            options=options.remembered(),
            start=self._store.urls.intern([start.url])[0],
            listing=resumed.listing if resumed else None,
            notifies=bool(options.indexnow_key),
            public=public,
        )

    def _can_resume(self, previous: Crawl, resume_key: int) -> bool:
        if previous.finished or self._options.restart:
            return False
        if previous.resume_key != resume_key:
            self._say("The interrupted crawl had another start URL or other options. Starting afresh.")
            return False
        now = self._store.clock.now()
        if previous.started > now + SLACK:
            self._say("The clock was ahead in the interrupted crawl, so its age is not known. Starting afresh.")
            return False
        if now - self._store.pages.last_checked(previous.started) > limits.RESUME_WITHIN:
            self._say("The interrupted crawl is more than a day old. Starting afresh.")
            return False
        self._say("Resuming the interrupted crawl.")
        return True


def _named_urls(options: Options) -> list[str]:
    """The addresses that the user gave, which may be private ones."""
    hosts = [f"http://{host.rpartition('://')[2]}" for host in options.allow_host]
    mapped = [url for pair in pairs(options.map) for url in pair]
    return list(filter(is_url, [*options.sitemap, *hosts, options.moved_from or "", *mapped]))


def require_extras(options: Options) -> None:
    for wanted, module, extra in ((options.renders, "playwright", "render"), (options.ray, "ray", "ray")):
        if wanted and not find_spec(module):
            raise UsageError(f'--{extra} needs an extra. In a clone of sitechart, run: pip install ".[{extra}]"')


@contextmanager
def pool_for(options: Options) -> Iterator[Pool]:
    if options.ray:
        from crawler.crawl.workers.cluster import connected

        with connected(options.ray) as cores:
            from crawler.crawl.workers.actor import ActorChannel

            size = min(options.workers or cores, options.concurrency)
            yield Pool(ActorChannel.open, size, size)
    else:
        yield Pool(ProcessChannel.open, *pool_sizes(options))
