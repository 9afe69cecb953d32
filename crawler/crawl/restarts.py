"""Walks through the site until one of them has seen all of it.

A walk takes from the store every response that this crawl already has. That is how an interrupted crawl resumes, and
it is also how a running crawl takes in a change to what it knows. A new walk begins when:

- responses have been withdrawn, because they belong to an incident;
- robots.txt has been read again, after 24 hours;
- with --subdomains, links have led to hosts that are not yet part of the site.
"""

import asyncio
from array import array
from collections.abc import Awaitable, Callable
from contextlib import suppress

from msgspec.structs import replace

from crawler import limits
from crawler.config import Options
from crawler.crawl.dispatch.dispatcher import Dispatcher
from crawler.crawl.site_hosts import SiteHosts
from crawler.crawl.walk import Walk
from crawler.crawl.workers.messages import Result
from crawler.errors import JobError
from crawler.model.runs import Progress
from crawler.store.crawl import Crawl
from crawler.store.sources import SitemapImport
from crawler.store.state import Store
from crawler.web.links import some
from crawler.web.scope import Scope
from crawler.web.urls import origin_of, site_name


class Walks:
    """Owns the record of the crawl. However it ends, the store holds no response that is known to be an incident's."""

    def __init__(
        self,
        store: Store,
        dispatcher: Dispatcher,
        hosts: SiteHosts,
        options: Options,
        progress: Callable[[Progress], None],
        crawl: Crawl,
        start_responses: dict[str, Result],
        read_sources: Callable[[Scope], Awaitable[SitemapImport]],
    ) -> None:
        self._store = store
        self._dispatcher = dispatcher
        self._hosts = hosts
        self._options = options
        self._progress = progress
        self._crawl = crawl
        self._start_responses = start_responses
        self._read_sources = read_sources
        self._walk: Walk | None = None  # None while there is none that agrees with the store and the rules

    async def run(self, deadline: float | None) -> Crawl:
        """`deadline` is by the clock of the event loop."""
        self._save()
        try:
            async with asyncio.timeout_at(deadline):
                await self._walk_until_done()
        except TimeoutError:
            self._discard_withdrawn()
            self._store.commit()
            self._dispatcher.require_no_incident()
        except JobError:
            self._discard_withdrawn()
            self._doubt_sitemaps()
            raise
        except asyncio.CancelledError:
            self._discard_withdrawn()
            self._store.commit()
            raise
        self._crawl = (self._walk or self._new_walk()).close(self._crawl)
        self._save(hosts_down=self._hosts.given_up(), connections=self._dispatcher.connections())
        return self._crawl

    async def _walk_until_done(self) -> None:
        loop = asyncio.get_running_loop()
        robots_expiry = loop.time() + limits.ROBOTS_AGE
        while True:
            walk = self._walk = self._new_walk()
            is_whole = False
            with suppress(TimeoutError):
                async with asyncio.timeout_at(robots_expiry) as interruption:
                    with self._dispatcher.interrupting(interruption):
                        await self._walk_once(walk)
                is_whole = True
            if self._discard_withdrawn():
                continue
            if not is_whole:
                self._dispatcher.drop_submitted()
                await self._hosts.reread_robots()
                robots_expiry = loop.time() + limits.ROBOTS_AGE
            elif roots := self._new_subdomains(walk):
                self._say(f"Also crawling {some(roots)}")
                await self._hosts.join(roots)
                self._save(listing=None)
            else:
                return

    async def _walk_once(self, walk: Walk) -> None:
        if not self._crawl.listing:
            self._store.listed.clear()
            self._save(listing=await self._read_sources(Scope(self._crawl.rules)))
        has_list = self._crawl.seeds or any(True for _ in self._store.listed.url_ids())
        if self._options.only_listed and not has_list:
            if self._options.seed:
                raise JobError(
                    f"--only-listed has nothing to check: none of the seeds is on {self._hosts.site.roots[0]}"
                )
            raise JobError("--only-listed found no listed URL. Name a sitemap with --sitemap, or a list with --seed")
        await walk.run()
        await self._dispatcher.confirm()

    def _new_walk(self) -> Walk:
        self._save(rules=self._hosts.config.rules)
        scope = Scope(self._crawl.rules)
        folder = self._hosts.config.folder
        walk = Walk(self._store, self._dispatcher, scope, self._options, self._crawl, self._progress, folder)
        walk.begin(dict(self._start_responses))
        return walk

    def _discard_withdrawn(self) -> bool:
        """Remove from the store what an incident gave. True if there was any, and so the walk is void."""
        if not (url_ids := self._dispatcher.take_withdrawn()):
            return False
        self._walk = None
        self._dispatcher.drop_submitted()
        self._store.pages.discard(url_ids)
        self._doubt_sitemaps()
        return True

    def _doubt_sitemaps(self) -> None:
        """Have missing or broken sitemaps read again, since the trouble may have begun while they were read."""
        listing = self._crawl.listing
        is_whole = listing and listing.roots and not listing.unfetched and not listing.damaged
        self._save(listing=listing if is_whole else None)

    def _new_subdomains(self, walk: Walk) -> list[str]:
        """The roots of the hosts that have a URL which the walk would have fetched, were they part of the site."""
        rules = self._crawl.rules
        site = rules.site
        if not site.domain:
            return []
        known = set(map(site_name, site.roots))
        anywhere = Scope(replace(rules, site=replace(site, roots=("",))))
        found: dict[str, str] = {}  # by name, so that a host joins under one spelling: the shortest
        for _, url in self._store.urls.each(array("I", walk.refused())):
            name = site_name(url)
            if name not in known and site.to_internal(url) and not anywhere.crawl_block(url):
                root = origin_of(url) + "/"
                found[name] = min(root, found.get(name, root), key=len)
        joined = len(site.roots) - len(self._options.allow_host) - 1
        if found and joined >= limits.SUBDOMAINS:
            self._say(
                f"{len(found):,} subdomains past the limit of {limits.SUBDOMAINS} are left out, such as {min(found)}"
            )
        return sorted(found.values())[: max(0, limits.SUBDOMAINS - joined)]

    def _save(self, **changes: object) -> None:
        self._crawl = replace(self._crawl, **changes)
        self._store.crawl.put(self._crawl)
        self._store.commit()

    def _say(self, message: str) -> None:
        self._progress(Progress("crawling", message=message))
