"""Migrations: every URL of the old site, followed until it reaches the new one or ends."""

import asyncio
import time
from contextlib import aclosing

from crawler import limits
from crawler.config import Options, pairs
from crawler.crawl.workers.dispatch import Dispatcher
from crawler.crawl.workers.messages import Job
from crawler.errors import JobError
from crawler.fetch.config import typed_url
from crawler.model.failure import Failure
from crawler.model.results import Finding
from crawler.sitemap.tree import Loader, Tree
from crawler.store.sources import Hop, Move
from crawler.store.state import Store
from crawler.web.scope import Site
from crawler.web.urls import normalise, path_of, site_name


class Migration:
    def __init__(self, options: Options, site: Site) -> None:
        self._site, self._options = site, options
        self._maps = [(typed_url(old), typed_url(new)) for old, new in pairs(options.map)]
        self._maps.sort(key=lambda pair: -len(pair[0]))
        self._sources = [typed_url(options.moved_from)] if options.moved_from else [old for old, _ in self._maps]
        self._names = {site_name(url) for url in (*self._sources, *(old for old, _ in self._maps))}
        self._old: dict[str, None] = {}

    def claim(self, url: str) -> bool:
        """Take a listed URL, if it is one of the old site."""
        if not self._names or site_name(url) not in self._names:
            return False
        if not self._options.moved_from and self._mapped(url) is None:
            return False
        self._old[url] = None
        return True

    def _mapped(self, url: str) -> str | None:
        for old, new in self._maps:
            prefix = path_of(old).rstrip("/")
            rest = path_of(url).removeprefix(prefix)
            if site_name(url) == site_name(old) and path_of(url).startswith(prefix) and rest[:1] in ("", "/", "?"):
                return normalise(new.rstrip("/") + rest)
        return None

    async def read_old_sitemaps(self, load: Loader) -> list[Finding]:
        """Ask the old site for its sitemaps, unless those already read have listed it."""
        if not self._sources or self._old:
            return []
        tree = Tree(load, time.time(), None)
        for source in self._sources:
            async with aclosing(tree.walk(await tree.discover(source))) as batches:
                async for batch in batches:
                    for url in filter(None, (normalise(entry.loc) for entry in batch.entries)):
                        self.claim(url)
        if not self._old:
            raise JobError(
                f"no sitemap lists URLs of the old site {self._sources[0]}. Give a saved copy of one with --sitemap"
            )
        return tree.findings

    async def follow(self, dispatcher: Dispatcher, store: Store) -> None:
        remaining = iter(self._old)

        async def work() -> None:
            for url in remaining:
                store.listed.add_move(await self._follow(url, dispatcher, store))

        await asyncio.gather(*(work() for _ in range(min(self._options.concurrency, len(self._old)))))

    async def _follow(self, old: str, dispatcher: Dispatcher, store: Store) -> Move:
        """Inside the new site the frontier takes over, so that each of its URLs is still fetched once."""
        url, hops = self._mapped(old) or old, list[Hop]()
        while len(hops) < limits.HOPS and all(hop.url != url for hop in hops):
            own = self._site.to_internal(url) if self._site.staging else url
            if own and self._site.contains(own):
                return Move(old, tuple(hops), store.urls.intern([own])[0])
            facts = (await dispatcher.fetch(Job(0, url))).reading.facts
            hops.append(Hop(url, facts.status, facts.temporary, facts.error or ""))
            if not facts.redirect_to:
                return Move(old, tuple(hops))
            url = facts.redirect_to
        return Move(old, (*hops, Hop(url, None, error=Failure.REDIRECT_LOOP)))
