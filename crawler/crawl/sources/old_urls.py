"""Requests every URL of the old site in a migration, and follows its redirects until they reach the new site or end.

The old URLs come from the user's lists and saved sitemaps or, if there are none, from the sitemaps that the old site
serves. Each host on the way is treated as the site is: its robots.txt and Crawl-delay are obeyed. `audit/site_move.py`
judges the result.
"""

import asyncio
import time
from collections.abc import Iterable
from contextlib import aclosing, suppress
from itertools import filterfalse
from typing import NamedTuple

from crawler import limits
from crawler.config import Options, is_url
from crawler.crawl.dispatch.dispatcher import Dispatcher
from crawler.crawl.sources.lists import Lists
from crawler.crawl.sources.old_site import OldSite
from crawler.crawl.sources.seeds import absolute
from crawler.crawl.workers.messages import Job
from crawler.errors import JobError
from crawler.fetch.config import typed_url
from crawler.model.failure import Failure
from crawler.model.findings import Finding
from crawler.model.pages import Download
from crawler.sitemap.discovery import Discovery
from crawler.sitemap.protocol import is_absolute
from crawler.sitemap.tree import Loader, Tree
from crawler.store.sources import Hop, Move
from crawler.store.state import Store
from crawler.web import actions, redirects
from crawler.web.robots import TOKEN, GoogleRobots, Group, Robots
from crawler.web.scope import Site, named_sitemaps
from crawler.web.urls import Normaliser, normalise, origin_of, path_of

_GIVE_A_LIST = "Give a saved sitemap with --sitemap, or a list of its URLs with --seed"
_NONE_IN_LISTS = "It serves no sitemap, and the lists that you gave name no URL on its host"
_SHARE_OF_MAX_TIME = 0.5  # the rest is for the new site, where the redirects end


class _Refusal(NamedTuple):
    why: str
    error: str = ""  # if the cause is a fault of the host, and not a rule


class _OldHost:
    """What the robots.txt of a host other than the site's says to us."""

    def __init__(self, origin: str, download: Download) -> None:
        response = download.facts
        content = download.body if 200 <= (response.status or 0) < 300 else b""
        self.sitemaps = named_sitemaps(GoogleRobots(content).sitemaps, origin)
        self.group: Group = Robots(content).group(TOKEN)
        # Where no response came at all, the requests go ahead, so that each URL is reported with that failure.
        is_down = response.unavailable and not response.error
        self._outage = (
            f"its robots.txt answers {response.answer}, which closes the host to crawlers" if is_down else None
        )

    def block(self, url: str) -> _Refusal | None:
        if self._outage:
            return _Refusal(self._outage, Failure.HOST_DOWN)
        line = self.group.forbids(path_of(url))
        return _Refusal(line) if line else None


def _acts(url: str) -> bool:
    """A list or a log of the old site has URLs such as /cart/add/7 too. They are no pages, and so need no redirect."""
    return bool(actions.action_of(url, logged_in=False))


class _OldHosts:
    """Reads each host's robots.txt once, before any other request to it, and sets its pace."""

    def __init__(self, dispatcher: Dispatcher, obeys: bool) -> None:
        self._dispatcher = dispatcher
        self._obeys = obeys
        self._hosts: dict[str, _OldHost] = {}
        self._reading = asyncio.Lock()

    async def _of(self, origin: str) -> _OldHost:
        if origin not in self._hosts:
            async with self._reading:
                if origin not in self._hosts:
                    host = _OldHost(
                        origin, await self._dispatcher.download(origin + "/robots.txt", limits.ROBOTS_BYTES)
                    )
                    if self._obeys and host.group.delay:
                        self._dispatcher.set_min_delay(origin, host.group.delay)
                    self._hosts[origin] = host
        return self._hosts[origin]

    async def block(self, url: str) -> _Refusal | None:
        return (await self._of(origin_of(url))).block(url) if self._obeys else None

    async def sitemaps(self, origin: str) -> list[str]:
        return (await self._of(origin)).sitemaps

    async def forbids_google(self, url: str) -> None:
        """The old site's sitemaps are read for their URLs, and are not judged."""


class Migration:
    """Gathers the old URLs, and then stores where each one leads."""

    def __init__(self, dispatcher: Dispatcher, site: Site, options: Options, lists: Lists, load: Loader) -> None:
        self.findings: list[Finding] = []  # the damage in the old site's sitemaps
        self.whole: list[str] = []  # the sitemaps that had none
        self._dispatcher = dispatcher
        self._site = site
        self._options = options
        self._old_lists = lists.old_lists
        self._load = load
        self._old_site = OldSite(site.roots[0], options)
        self._hosts = _OldHosts(dispatcher, not options.ignore_robots)
        self._normalise = Normaliser(options.drop_param)
        self._old_urls = dict(lists.old_urls)
        self._is_wanted = bool(options.moved_from or options.map)

    async def take_given_sitemaps(self) -> list[str]:
        """Read the saved sitemaps of the old site. Gives the other values of --sitemap, which are the site's own."""
        moved_from = self._options.moved_from
        if moved_from and not is_url(moved_from) and moved_from not in self._old_lists:
            tree = self._tree()
            await self._take(tree, [moved_from], all_old=True)
            self._keep_findings(tree)
        own = []
        for source in self._options.sitemap:
            if source in self._old_lists:
                continue
            if self._is_wanted:
                tree = self._tree()
                old, new = await self._take(tree, [typed_url(source) if is_url(source) else source])
                if old and not new:
                    self._keep_findings(tree)
                    continue
            own.append(source)
        return own

    async def take_served_sitemaps(self) -> None:
        """Ask the old site for its sitemaps, unless the user has given its URLs."""
        if self._old_urls:
            return
        tree = self._tree()
        for address in self._old_site.addresses:
            await self._hosts.block(address)  # for its pace
            await self._take(tree, await Discovery(tree, self._hosts).of_address(address, reads_page=False))
        self._keep_findings(tree)

    def take(self, urls: Iterable[str]) -> None:
        for url in urls:
            self._old_urls.setdefault(url, "")

    def take_stray(self, url: str) -> bool:
        """Take a URL that the site's own sitemap lists on another host, if that is the old one."""
        if is_old := self._is_wanted and self._old_site.contains(url):
            self._old_urls.setdefault(url, "")
        return is_old

    def _keep_findings(self, tree: Tree) -> None:
        self.findings += tree.findings
        self.whole += tree.whole

    def _tree(self) -> Tree:
        return Tree(self._load, time.time(), None)

    async def _take(self, tree: Tree, roots: Iterable[str], *, all_old: bool = False) -> tuple[int, int]:
        """Take the old URLs of some sitemaps. Counts those, and the URLs that are only the new site's."""
        old = new = 0
        async with aclosing(tree.walk(roots)) as batches:
            async for batch in batches:
                for url in filter(None, (normalise(entry.loc) for entry in batch.entries if is_absolute(entry.loc))):
                    if all_old or self._old_site.contains(url):
                        self._old_urls.setdefault(url, "")
                        old += 1
                    elif self._site.to_internal(url):
                        new += 1
        return old, new

    async def follow(self, store: Store) -> None:
        if self._is_wanted and not self._old_urls:
            raise JobError(
                f"found no URL of the old site {self._options.moved_from or self._old_site.root}. "
                + (_NONE_IN_LISTS if self._options.seed or self._options.sitemap else _GIVE_A_LIST)
            )
        remaining = filterfalse(_acts, self._old_urls)
        under_way: set[str] = set()

        async def work() -> None:
            for url in remaining:
                under_way.add(url)
                store.listed.add_move(await self._follow(url, self._expected_url(self._old_urls[url]), store))
                under_way.remove(url)

        max_time = self._options.max_time
        with suppress(TimeoutError):
            async with asyncio.timeout(max_time and max_time * _SHARE_OF_MAX_TIME):
                await asyncio.gather(*(work() for _ in range(min(self._options.concurrency, len(self._old_urls)))))
        for url in (*sorted(under_way), *remaining):
            store.listed.add_move(Move(url, (Hop(url, None),), cut=True))

    def _expected_url(self, address: str) -> str:
        url = absolute(address, self._site.roots[0], self._normalise) if address else None
        return (self._site.to_internal(url) or url) if url else ""

    async def _follow(self, old: str, expected: str, store: Store) -> Move:
        """Inside the new site the frontier takes over, so that each of its URLs is still fetched once."""
        request = redirects.Hop(self._old_site.request_url(old))
        hops: list[Hop] = []
        while True:
            url = request.url
            own = self._site.to_internal(url) if self._site.staging else url
            if own and self._site.contains(own):
                return Move(old, tuple(hops), store.urls.intern([own])[0], expected)
            if block := await self._hosts.block(url):
                return Move(old, (*hops, Hop(url, None, error=block.error)), expected=expected, blocked=block.why)
            result = await self._dispatcher.fetch(Job(0, url, cookies=request.cookies, spelling=request.spelling))
            page = result.reading.facts
            hops.append(Hop(url, page.status, page.temporary, page.error or ""))
            if not page.redirect_to:
                return Move(old, tuple(hops), expected=expected)
            if not (following := request.then(page.redirect_to, result.cookies, result.spelling)):
                loop = Hop(page.redirect_to, None, error=Failure.REDIRECT_LOOP)
                return Move(old, (*hops, loop), expected=expected)
            request = following
