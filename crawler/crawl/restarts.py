"""Walks through the site until one walk has seen all of it.

A walk begins at the start URL, and takes from the store every response that this crawl already has, so it requests
only what is missing. That is how an interrupted crawl resumes, and also how a running crawl takes in a change to what
it knows: it drops the walk and begins another. If an incident turns out to have caused 40 of 5,000 stored responses,
the 40 are deleted, and the next walk reads 4,960 from the store and requests the rest.

A new walk begins after an `Interruption`, and with --subdomains after a walk whose links have led to new hosts.
"""

import asyncio
from array import array
from collections.abc import Awaitable, Callable
from enum import Enum, auto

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


class Interruption(Enum):
    """Why a walk is dropped before its end."""

    INCIDENT = auto()  # responses that the walk has used were withdrawn
    OLD_ROBOTS_TXT = auto()  # it has to be read again, and its rules may have changed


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
        now = asyncio.get_running_loop().time
        robots_expiry = now() + limits.ROBOTS_AGE
        while True:
            walk = self._walk = self._new_walk()
            interruption = await self._walk_unless_interrupted(walk, robots_expiry - now())
            if interruption is Interruption.INCIDENT:
                self._discard_withdrawn()
            elif interruption is Interruption.OLD_ROBOTS_TXT:
                self._dispatcher.drop_submitted()
                await self._hosts.reread_robots()
                robots_expiry = now() + limits.ROBOTS_AGE
            elif roots := self._new_subdomains(walk):
                self._say(f"Also crawling {some(roots)}")
                await self._hosts.join(roots)
                self._save(listing=None)
            else:
                return

    async def _walk_unless_interrupted(self, walk: Walk, robots_seconds: float) -> Interruption | None:
        """None if the walk came to its end."""
        walking = asyncio.create_task(self._walk_once(walk))
        withdrawal = asyncio.create_task(self._dispatcher.wait_for_withdrawal())
        try:
            ended, _ = await asyncio.wait(
                [walking, withdrawal], timeout=robots_seconds, return_when=asyncio.FIRST_COMPLETED
            )
        finally:
            walking.cancel()
            withdrawal.cancel()
            await asyncio.gather(walking, withdrawal, return_exceptions=True)
        if walking in ended or not walking.cancelled():
            walking.result()  # raises what the walk raised
        if self._dispatcher.has_withdrawn:
            return Interruption.INCIDENT
        return None if walking in ended else Interruption.OLD_ROBOTS_TXT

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

    def _discard_withdrawn(self) -> None:
        """Remove from the store what an incident gave. The walk has used it, and so is void."""
        if url_ids := self._dispatcher.take_withdrawn():
            self._walk = None
            self._dispatcher.drop_submitted()
            self._store.pages.discard(url_ids)
            self._doubt_sitemaps()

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
        anywhere = Scope(replace(rules, site=replace(site, roots=("",))))  # every URL begins with the empty root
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
