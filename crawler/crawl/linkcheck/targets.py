"""Checks the *targets* of a crawl's pages, after the pages: the files that they load, and their links to other sites.

`plan.py` says which targets are requested. The site's own files go through the dispatcher, and so meet its pace,
robots.txt and login. Other hosts are requested only with --check-external. Nothing here can fail a run: a URL that
cannot be checked in time has no check.
"""

import re
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

from msgspec.structs import replace

from crawler import limits
from crawler.config import Options
from crawler.crawl.dispatch.dispatcher import Dispatcher
from crawler.crawl.linkcheck.checker import Checked, LinkChecker, verdict
from crawler.crawl.linkcheck.own_hosts import OwnFiles
from crawler.crawl.linkcheck.plan import Plan, Where
from crawler.crawl.workers.messages import LinkJob, Result
from crawler.loop import together
from crawler.model.failure import Failure
from crawler.model.pages import ContentKind, LinkKind, OutLinks
from crawler.model.runs import Progress
from crawler.store.crawl import Crawl
from crawler.store.resources import Health
from crawler.store.state import Store
from crawler.web import actions
from crawler.web.redirects import Hop
from crawler.web.scope import Scope, first_match
from crawler.web.urls import origin_of

if TYPE_CHECKING:
    from crawler.crawl.linkcheck.other_hosts import OtherHosts

# How many other hosts are checked side by side, for each of --concurrency. Each is mostly waiting or pausing.
_HOSTS_PER_CONNECTION = 8
# How many of the site's files are given to the dispatcher at a time, for each of --concurrency. With too few its
# connections stand idle, and with too many an outage fails them all before a canary is sent.
_AHEAD = 8
_ROUNDS = 8  # each level of @import takes one, and a server can make up new sheets without end
_COMMIT_SECONDS = 0.5  # the most work that a kill can lose


class TargetChecks:
    """One run's checks."""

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
        self._checker = LinkChecker(self._request, is_own=lambda url: url.startswith(self._own))
        self._plan = Plan(store, crawl.number, self._where, restart=options.restart)
        self._sheets = store.resources.style_sheets.get() or {}
        self._sheets_have_changed = False
        self._checks_left = options.max_pages * limits.CHECKS_PER_PAGE
        self._done = 0
        self._left = 0
        self._broken = 0
        self._committed = time.monotonic()

    async def run(self) -> None:
        self._store.resources.let_stand(self._plan.still_healthy(), self._crawl.number)
        self._dispatcher.require_none()
        plan = self._plan
        rounds = (
            [plan.everything] * _ROUNDS if self._options.folder else [plan.first_round, *[plan.next_round] * _ROUNDS]
        )
        try:
            for take in rounds:
                if not (due := take()):
                    break
                await self._run_round(due)
        finally:
            self._commit()

    async def _run_round(self, due: list[int]) -> None:
        own: dict[str, list[int]] = defaultdict(list)
        others: dict[str, list[int]] = defaultdict(list)
        due = due[: self._checks_left]
        self._checks_left -= len(due)
        self._left += len(due)
        for target_id, url in self._store.resources.targets.each(due):
            (own if url.startswith(self._own) else others)[origin_of(url)].append(target_id)
        await together([self._check_own(origin, target_ids) for origin, target_ids in own.items()])
        queues = iter(sorted(others.values(), key=len, reverse=True))
        silent: list[tuple[int, Checked]] = []
        lanes = min(len(others), self._options.concurrency * _HOSTS_PER_CONNECTION)
        await together([self._check_others(queues, silent) for _ in range(lanes)])
        # If no host at all has responded, our own network is down, and that breaks no link.
        is_our_fault = self._other_hosts and self._other_hosts.seem_unreachable
        for target_id, (check, _) in silent:
            self._save(target_id, Checked(replace(check, health=Health.UNKNOWN) if is_our_fault else check))

    def _where(self, url: str, kind: LinkKind) -> Where:
        is_own = url.startswith(self._own)
        is_own_file = is_own and kind is not LinkKind.EXTERNAL
        if not (self._options.check_resources if is_own_file else self._options.check_external):
            return Where.NOT_WANTED
        return (Where.OWN if is_own else Where.ELSEWHERE) if self._may_request(url) else Where.NOT_WANTED

    def _may_request(self, url: str) -> bool:
        if len(url) > limits.URL_LENGTH or first_match(self._excluded, url) or actions.may_act(url):
            return False
        if url.startswith(self._own):
            logged_in = self._crawl.rules.logged_in
            return not self._scope.forbids_us(url) and not actions.action_of(url, logged_in=logged_in, token_acts=False)
        # A link to another site needs no login to act: it may carry its own, as one to unsubscribe does.
        return self._other_hosts is not None and not actions.action_of(url, logged_in=True)

    async def _request(self, hop: Hop, method: str, kind: LinkKind) -> Result | None:
        if hop.previous and not self._may_request(hop.url):
            return None
        if not hop.url.startswith(self._own):
            return await self._other_hosts.request(hop, method, kind) if self._other_hosts else None
        # Another host must not steer a request that has the login.
        is_steered = not all(each.url.startswith(self._own) for each in hop.chain())
        return await self._dispatcher.check_link(LinkJob(hop.url, method, kind, hop.cookies, anonymous=is_steered))

    async def _check(self, target_id: int) -> Checked | None:
        url = self._store.resources.targets.text(target_id)
        kind = self._plan.kind(target_id)
        return self._from_the_crawl(url, kind) or await self._checker.check(url, kind)

    def _from_the_crawl(self, url: str, kind: LinkKind) -> Checked | None:
        """A file that pages also link to has been requested. A style sheet, or a file typed as HTML, must be read."""
        if kind is LinkKind.STYLE or not (url_id := self._store.urls.find(url)):
            return None
        stored = self._store.pages.stored([url_id])[0][2]
        if not stored or stored.crawl_id != self._crawl.number:
            return None
        page = stored.facts
        return None if page.redirect_to or page.kind is ContentKind.HTML else Checked(verdict(url, url, page, kind))

    async def _check_own(self, origin: str, target_ids: list[int]) -> None:
        if self._dispatcher.is_given_up(origin):
            return
        files = OwnFiles(self._dispatcher, origin, self._plan.kind, self._check, self._save)
        await files.run(target_ids, self._options.concurrency * _AHEAD)
        if self._dispatcher.is_given_up(origin):
            message = f"{origin} has stopped working, so not all of its images, scripts and other files were checked."
            self._progress(Progress("checking links", message=message))

    async def _check_others(self, queues: Iterator[list[int]], silent: list[tuple[int, Checked]]) -> None:
        """Take one host after another. Checks that got no response go to `silent`, to be judged at the end."""
        assert self._other_hosts
        for target_ids in queues:
            target_ids.sort(key=self._plan.requested_in)  # what earlier runs did not come to goes first
            async for target_id, checked in self._other_hosts.check_in_turn(target_ids, self._check):
                if checked.check.status is None:
                    silent.append((target_id, checked))
                else:
                    self._save(target_id, checked)

    def _save(self, target_id: int, checked: Checked) -> None:
        check, loads = checked
        was_requested = check.error is not Failure.HOST_DOWN
        crawl_id = self._crawl.number if was_requested else self._plan.requested_in(target_id)
        check = replace(check, checked=self._store.clock.now(), crawl=crawl_id)
        self._store.resources.save_check(target_id, self._crawl.number, check)
        self._plan.note(target_id, check)
        if loads or (target_id in self._sheets and check.health is not Health.UNKNOWN):
            self._save_sheet(target_id, loads)
        self._done += 1
        self._left -= 1
        self._broken += check.health is Health.BROKEN
        if (now := time.monotonic()) - self._committed > _COMMIT_SECONDS:
            self._committed = now
            self._commit()
            self._progress(Progress("checking links", self._done, self._left, self._broken))

    def _save_sheet(self, sheet_id: int, loads: OutLinks | None) -> None:
        self._sheets_have_changed = True
        self._sheets.pop(sheet_id, None)
        if loads:
            target_ids = self._store.resources.targets.intern(loads.urls)
            self._sheets[sheet_id] = list(zip(target_ids, map(LinkKind, loads.kinds)))
            self._plan.add_sheet(self._sheets[sheet_id])

    def _commit(self) -> None:
        if self._sheets_have_changed:
            self._store.resources.style_sheets.put(self._sheets)
            self._sheets_have_changed = False
        self._store.commit()
