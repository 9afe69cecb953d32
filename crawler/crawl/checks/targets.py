"""Checks what the pages of a crawl load and link to: each URL once, after the pages.

The site's own files go through the dispatcher, and so meet its pace, robots.txt and login. Other hosts are requested
only with --check-external. Nothing here can fail a run: a URL that cannot be checked in time has no check.
"""

import asyncio
import re
import time
from array import array
from collections import defaultdict
from collections.abc import Awaitable, Callable, Iterator
from typing import TYPE_CHECKING

from msgspec.structs import replace

from crawler import limits
from crawler.config import Options
from crawler.crawl.checks.links import LinkChecker, verdict
from crawler.crawl.workers.dispatch import Dispatcher
from crawler.crawl.workers.messages import LinkJob, Result
from crawler.model.links import LinkKind
from crawler.model.progress import Progress
from crawler.model.states import UrlState
from crawler.store.crawl import Crawl
from crawler.store.resources import Health, LinkCheck
from crawler.store.state import Store
from crawler.web import actions
from crawler.web.redirects import Hop
from crawler.web.scope import Scope, first_match
from crawler.web.urls import origin_of

if TYPE_CHECKING:
    from crawler.crawl.checks.external import OtherHosts

_LINKED = 1
_LOADED = 2
_HOSTS_PER_CONNECTION = 8  # how many other hosts are checked side by side, for each of --concurrency
_AHEAD = 8  # how many of the site's files are under way, for each of --concurrency
_HOST_SECONDS = 600  # for one other host in one run. The next run goes on, since good responses are kept
_LONGEST_DOUBT = 128  # failures that may wait for one canary
_COMMIT_SECONDS = 0.5


def uses_of(store: Store) -> bytearray:
    """For each target id: `_LOADED` if a page of this crawl loads it, else `_LINKED` if one links to it, else 0."""
    uses = bytearray(store.resources.targets.size)
    states = store.states.get() or b""
    previous = None
    for page_id, target_ids, links in store.resources.links():
        is_current = page_id < len(states) and states[page_id] in (UrlState.FETCHED, UrlState.CACHED)
        if is_current and (target_ids, links.kinds) != previous:  # most pages load what the one before did
            previous = (target_ids, links.kinds)
            for target_id, kind in zip(target_ids, links.kinds):
                if kind != LinkKind.EXTERNAL:
                    uses[target_id] = _LOADED
                elif not uses[target_id]:
                    uses[target_id] = _LINKED
    return uses


class TargetChecks:
    """One run's checks. A failure of the site's own file is stored only once a canary shows that the site is up."""

    def __init__(
        self,
        store: Store,
        dispatcher: Dispatcher,
        other_hosts: "OtherHosts | None",
        options: Options,
        crawl: Crawl,
        progress: Callable[[Progress], None],
    ) -> None:
        self._store = store
        self._dispatcher = dispatcher
        self._other_hosts = other_hosts
        self._options = options
        self._crawl = crawl
        self._progress = progress
        self._scope = Scope(crawl.rules)
        roots = crawl.rules.site.roots
        # A server has more than the folder that is crawled, such as /assets/ beside /docs/. A built folder has not.
        self._own = roots if options.folder else tuple(origin_of(root) + "/" for root in roots)
        self._excluded = [re.compile(pattern) for pattern in options.exclude]
        self._checker = LinkChecker(self._request)
        self._uses = bytearray()
        self._done = 0
        self._left = 0
        self._broken = 0
        self._committed = time.monotonic()

    async def run(self) -> None:
        self._uses = uses_of(self._store)
        own, others = self._due()
        self._left = sum(map(len, (*own.values(), *others.values())))
        self._dispatcher.require_none()
        await _together([self._check_own(origin, target_ids) for origin, target_ids in own.items()])
        queues = iter(sorted(others.values(), key=len, reverse=True))
        silent: list[tuple[int, LinkCheck]] = []
        lanes = min(len(others), self._options.concurrency * _HOSTS_PER_CONNECTION)
        await _together([self._check_others(queues, silent) for _ in range(lanes)])
        is_our_fault = self._other_hosts and self._other_hosts.seem_unreachable
        for target_id, check in silent:
            self._save(target_id, replace(check, health=Health.UNKNOWN) if is_our_fault else check)

    def _due(self) -> tuple[dict[str, "array[int]"], dict[str, "array[int]"]]:
        """The targets that need a request, by origin: the site's own, and the others."""
        options = self._options
        own: dict[str, array[int]] = defaultdict(lambda: array("I"))
        others: dict[str, array[int]] = defaultdict(lambda: array("I"))
        for target_id, url in self._store.resources.targets.all():
            use = self._uses[target_id]
            is_own = url.startswith(self._own)
            is_own_resource = is_own and use == _LOADED
            is_wanted = options.check_resources if is_own_resource else options.check_external and use
            if not is_wanted or not self._may_request(url):
                continue
            if check := self._known(target_id, url, is_own=is_own):
                self._store.resources.save_check(target_id, self._crawl.number, check)
            else:
                (own if is_own else others)[origin_of(url)].append(target_id)
        return own, others

    def _known(self, target_id: int, url: str, *, is_own: bool) -> LinkCheck | None:
        """A check that needs no request: from before an interruption, from the last week, or from the crawl itself."""
        if last := self._store.resources.last_check(target_id):
            crawl_id, check = last
            if crawl_id == self._crawl.number and check.health is not Health.UNKNOWN:
                return check
            is_fresh = time.time() - check.checked < limits.EXTERNAL_FRESH and not self._options.restart
            if not is_own and is_fresh and check.health is Health.OK:
                return check
        if is_own and (url_id := self._store.urls.find(url)):
            stored = self._store.pages.stored([url_id])[0][2]
            if stored and stored.crawl_id == self._crawl.number and not stored.facts.redirect_to:
                return verdict(url, url, stored.facts, is_loaded=self._uses[target_id] == _LOADED)
        return None

    def _may_request(self, url: str) -> bool:
        if len(url) > limits.URL_LENGTH or first_match(self._excluded, url):
            return False
        if url.startswith(self._own):
            logged_in = self._crawl.rules.logged_in
            return not self._scope.forbids_us(url) and not actions.action_of(url, logged_in=logged_in, token_acts=False)
        # A link to another site needs no login to act: it may carry its own, as one to unsubscribe does.
        return self._other_hosts is not None and not actions.action_of(url, logged_in=True)

    async def _request(self, hop: Hop, method: str) -> Result | None:
        if hop.previous and not self._may_request(hop.url):
            return None
        if not hop.url.startswith(self._own):
            return await self._other_hosts.request(hop, method) if self._other_hosts else None
        # Another host must not steer a request that has the login.
        is_steered = not all(each.url.startswith(self._own) for each in hop.chain())
        return await self._dispatcher.check_link(LinkJob(hop.url, method, hop.cookies, anonymous=is_steered))

    async def _check(self, target_id: int) -> LinkCheck | None:
        url = self._store.resources.targets.text(target_id)
        return await self._checker.check(url, is_loaded=self._uses[target_id] == _LOADED)

    async def _check_own(self, origin: str, target_ids: "array[int]") -> None:
        remaining = iter(target_ids)
        doubted: list[tuple[int, LinkCheck]] = []
        most_doubted = limits.INCIDENT_STREAK
        confirming = asyncio.Lock()
        is_up = True

        async def confirm() -> None:
            nonlocal is_up, most_doubted
            batch = doubted.copy()
            doubted.clear()
            most_doubted = min(2 * most_doubted, _LONGEST_DOUBT)
            is_up = await self._dispatcher.is_healthy(origin)
            for target_id, check in batch if is_up else ():
                self._save(target_id, check)

        async def work() -> None:
            for target_id in remaining:
                check = await self._check(target_id)
                if check and check.health is Health.OK:
                    self._save(target_id, check)
                elif check:
                    doubted.append((target_id, check))
                async with confirming:  # no more requests while the canary is out
                    if is_up and len(doubted) >= most_doubted:
                        await confirm()
                if not is_up:
                    return

        await _together([work() for _ in range(min(len(target_ids), self._options.concurrency * _AHEAD))])
        if doubted and is_up:
            await confirm()
        if not is_up:
            message = f"{origin} has stopped working, so not all of its images, scripts and other files were checked."
            self._progress(Progress("checking links", message=message))

    async def _check_others(self, queues: Iterator["array[int]"], silent: list[tuple[int, LinkCheck]]) -> None:
        """Take one host after another. Checks that got no response go to `silent`, to be judged at the end."""
        for target_ids in queues:
            deadline = time.monotonic() + _HOST_SECONDS
            for target_id in target_ids:
                if time.monotonic() > deadline:
                    break
                check = await self._check(target_id)
                if check and check.status is None:
                    silent.append((target_id, check))
                elif check:
                    self._save(target_id, check)

    def _save(self, target_id: int, check: LinkCheck) -> None:
        self._store.resources.save_check(target_id, self._crawl.number, check)
        self._done += 1
        self._left -= 1
        self._broken += check.health is Health.BROKEN
        if (now := time.monotonic()) - self._committed > _COMMIT_SECONDS:
            self._committed = now
            self._store.commit()
            self._progress(Progress("checking links", self._done, self._left, self._broken))


async def _together(work: list[Awaitable[None]]) -> None:
    """Like `gather`, but nothing is left running when one of them fails."""
    tasks = [asyncio.ensure_future(each) for each in work]
    try:
        await asyncio.gather(*tasks)
    finally:
        for task in tasks:
            task.cancel()
