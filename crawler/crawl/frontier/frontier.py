"""Which URLs are requested next, and what their responses lead to.

A URL passes through four steps. `crawler.model.states` has the table of its states.

1. `seed`, or a link, puts it into the queue. A link may first wait for its family: see `crawler.sitemodel.sampling`.
2. `take` refuses it, or makes a job of it.
3. `record_result` stores its response, as soon as that arrives.
4. The response is *judged*: the sampler learns what it adds, and its links are followed.

Responses are judged in the order of their requests. If /a and /b are requested and /b answers first, the links of /a
are still queued first. So the same site gives the same crawl whatever the timing, while requests still run ahead.

The frontier itself is never stored. A resumed crawl walks the site again from its start, and takes the responses that
it already has from the store, just as a re-crawl takes them on a 304.
"""

import re
from array import array
from collections import deque
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from crawler import limits
from crawler.config import Options
from crawler.crawl.frontier import responses
from crawler.crawl.frontier.actions import PossibleActions
from crawler.crawl.frontier.probes import Folders
from crawler.crawl.frontier.queue import Queue
from crawler.crawl.frontier.redirects import PendingRedirects, differs
from crawler.crawl.workers.messages import Job, Result
from crawler.keys import zeros
from crawler.model.pages import PageData
from crawler.model.states import QUEUEABLE, UrlState
from crawler.sitemodel.novelty import Visit
from crawler.sitemodel.sampling import Sampler
from crawler.store.crawl import Crawl
from crawler.store.pages import Links, Stamp, Stored
from crawler.store.state import Store
from crawler.web.redirects import Hop
from crawler.web.scope import Scope, first_match

_NO_DEPTH = 2**31 - 1  # no path to the URL is known yet, so any path is shorter
# Responses pile up behind a slow one. This many wait in memory with their links, and later ones are read back from the
# store.
_MOST_IN_MEMORY = 4_000
_GROWTH = 4_096  # spare ids in the arrays by URL id, so that they are not extended for every page


class _SentRequest(NamedTuple):
    hop: Hop
    before: Stored | None  # what the store has of the URL
    conditional: bool  # the answer may be a 304


class _UnjudgedResponse(NamedTuple):
    hop: Hop
    page: PageData
    links: Links
    result: Result | None = None  # for a redirect, whose cookies are not stored, and for a probe


class Frontier:
    """One walk through a site. URLs are known by their ids, and the id 0 stands for none."""

    def __init__(self, store: Store, scope: Scope, options: Options, crawl: Crawl, queue: Queue) -> None:
        self.states = bytearray()  # a UrlState for each URL id
        self.done = 0
        self.errors = 0
        self.folders = Folders()
        self._store = store
        self._scope = scope
        self._options = options
        self._crawl_id = crawl.number
        self._extraction = responses.extraction_key(crawl.recipe, scope.site)
        self._queue = queue
        self._requests_left = options.max_pages
        self._keep_patterns = [re.compile(pattern) for pattern in options.keep]
        self._keep_requests_left = limits.TRAP_ALLOWANCE
        self._starts = set(crawl.rules.start)
        self._too_deep = False
        self._discovered_from = array("I")  # for each URL id, the page whose link queued it
        self._depth = array("i")  # for each URL id, its clicks from the start. Kept only for --max-depth
        self._shallower: list[int] = []  # fetched pages to which a shorter way has turned up
        self._sampler = Sampler(self.states, store.urls, store.pages.facts)
        self._actions = PossibleActions(store, crawl.seeds, self.states)
        self._redirects = PendingRedirects()
        self._requests: dict[int, _SentRequest] = {}
        self._unjudged: deque[int] = deque()  # the URLs that have been taken and not yet judged, in that order
        # Those of them whose response has arrived. None means that it has to be read back from the store.
        self._responses: dict[int, _UnjudgedResponse | None] = {}
        self._resend: list[Job] = []  # requests to repeat without validators, because their 304 was not believed
        # Addresses far along a series. Each is requested under the id of a fetched page of it, and is not stored.
        self._probes: dict[int, str] = {}

    @property
    def queued(self) -> int:
        return len(self._queue) + len(self._unjudged)

    @property
    def has_more(self) -> bool:
        return bool(self._resend) or (self._requests_left > 0 and len(self._queue) > 0)

    @property
    def too_deep(self) -> bool:
        """Whether --max-depth has kept a URL from being fetched, as `review_depth` last found."""
        return self._too_deep

    @property
    def is_waiting(self) -> bool:
        """Whether responses cannot be judged because an earlier one has not come."""
        return bool(self._responses)

    def seed(self, ids: Iterable[int]) -> None:
        """Queue URLs that need no link.

        If --max-depth has cut any URL, they count as that deep, and so lead nowhere.
        """
        self._grow()
        depth = (self._options.max_depth or 0) if self._too_deep else 0
        new = [url_id for url_id in ids if self.states[url_id] in QUEUEABLE]
        self._note_depth(new, depth)
        self._enqueue(new, 0)

    def hold(self, ids: Iterable[int], state: UrlState) -> None:
        """Give URLs a state in which they are known and not fetched, unless they have got further already."""
        self._grow()
        for url_id in ids:
            if self.states[url_id] in (UrlState.UNSEEN, UrlState.NOFOLLOW):
                self.states[url_id] = state

    def take(self, count: int, known: Mapping[str, Result] = {}) -> list[Job]:
        """Jobs for up to that many URLs. `known` has responses that were fetched already, by URL."""
        jobs, self._resend = self._resend, []
        for url_id, url, before in self._store.pages.stored(self._queue.pop(min(count, self._requests_left))):
            if probe := self._probes.get(url_id):
                self._unjudged.append(url_id)
                self._requests[url_id] = _SentRequest(Hop(probe), None, False)
                jobs.append(Job(url_id, probe))
            elif refusal := self._refusal(url_id, url, before):
                self.states[url_id] = refusal
                self._sampler.refused(url_id)
                self._queue_released()
            elif job := self._begin(url_id, url, before, known.get(url)):
                jobs.append(job)
        self._judge_in_order()
        return jobs

    def record_result(self, result: Result) -> None:
        """Store a response together with the URLs that it reveals."""
        self._store_result(result)
        self._judge_in_order()

    def stop_waiting(self) -> None:
        """Judge what has arrived without waiting for earlier requests."""
        order = list(self._unjudged)
        self._unjudged.clear()
        self._unjudged.extend(sorted(order, key=lambda url_id: url_id not in self._responses))
        self._judge_in_order()

    def review_depth(self) -> None:
        """Called when the links have run out: did the depth limit keep any URL from us that we might have fetched?"""
        if self._options.max_depth is not None:
            held = [url_id for url_id, state in enumerate(self.states) if state == UrlState.LIMIT]
            self._too_deep = any(not self._scope.crawl_block(url) for url in self._store.urls.texts(held))

    def close(self) -> None:
        """End the walk. Every URL that has not had its turn gets the state LIMIT."""
        self.stop_waiting()
        for url_id in self._sampler.undecided():
            self.states[url_id] = UrlState.LIMIT
        for unfinished in (UrlState.QUEUED, UrlState.ACTIVE):
            self.states[:] = self.states.replace(bytes([unfinished]), bytes([UrlState.LIMIT]))

    def _grow(self) -> None:
        if self._store.urls.size > len(self.states):
            more = self._store.urls.size - len(self.states) + _GROWTH
            self.states.extend(bytes(more))
            self._discovered_from.extend(zeros("I", more))
            self._sampler.grow(more)
            if self._options.max_depth is not None:
                self._depth.extend(array("i", [_NO_DEPTH]) * more)

    def _refusal(self, url_id: int, url: str, before: Stored | None) -> UrlState | None:
        """The final state of a URL that must not be requested, or None if it may be."""
        if self._scope.crawl_block(url):
            return UrlState.REFUSED
        if self._options.folder or url in self._starts:  # a file cannot act, and the user chose the start URL
            return None
        is_unlinked = not self._discovered_from[url_id] and not before
        return UrlState.ACTION if self._actions.holds_back(url_id, url, is_unlinked=is_unlinked) else None

    def _begin(self, url_id: int, url: str, before: Stored | None, known: Result | None) -> Job | None:
        """The job for a URL, or None if its response is `known` or was stored earlier in this crawl."""
        self._requests_left -= 1
        self.states[url_id] = UrlState.ACTIVE
        self._unjudged.append(url_id)
        hop = self._redirects.take(url_id, url)
        if differs(hop):
            job = Job(url_id, url, cookies=hop.cookies, spelling=hop.spelling)
        elif before and before.crawl_id == self._crawl_id and responses.is_final(before.facts, url):
            self.errors += _is_error(before.facts)
            self._await_turn(
                url_id, _UnjudgedResponse(hop, before.last_good or before.facts, self._store.pages.links(url_id))
            )
            return None
        else:
            job = responses.conditional(url_id, url, None if self._options.restart else before, self._extraction)
        self._requests[url_id] = _SentRequest(hop, before, bool(known or job.etag or job.last_modified))
        if known:
            self._store_result(Result(url_id, known.reading))
            return None
        return job

    def _store_result(self, result: Result) -> None:
        url_id = result.id
        hop, before, conditional = self._requests.pop(url_id)
        page = result.reading.facts
        if url_id in self._probes:
            self._responses[url_id] = _UnjudgedResponse(hop, page, Links(), result)
        elif conditional and responses.contradicts(page, before):
            self._requests[url_id] = _SentRequest(hop, before, False)
            self._resend.append(Job(url_id, hop.url))
        else:
            self.errors += _is_error(page)
            stamp = Stamp(self._crawl_id, self._store.clock.now(), self._extraction)
            effective, links = responses.save(self._store, url_id, stamp, result.reading, before)
            self._grow()
            self._await_turn(url_id, _UnjudgedResponse(hop, effective, links, result if page.redirect_to else None))

    def _await_turn(self, url_id: int, response: _UnjudgedResponse) -> None:
        self.done += 1
        fits = len(self._responses) < _MOST_IN_MEMORY or response.page.redirect_to
        self._responses[url_id] = response if fits else None

    def _judge_in_order(self) -> None:
        while self._unjudged and self._unjudged[0] in self._responses:
            url_id = self._unjudged.popleft()
            response = self._responses.pop(url_id) or self._read_back(url_id)
            if self._probes.pop(url_id, None):
                reading = response.result.reading if response.result else None
                self._sampler.probed(url_id, reading)
                self._queue_released()
            else:
                self._judge(url_id, response)

    def _read_back(self, url_id: int) -> _UnjudgedResponse:
        ((_, url, stored),) = self._store.pages.stored([url_id])
        assert stored
        return _UnjudgedResponse(Hop(url), stored.last_good or stored.facts, self._store.pages.links(url_id))

    def _judge(self, url_id: int, response: _UnjudgedResponse) -> None:
        hop, page, links, _ = response
        self.states[url_id] = UrlState.FETCHED
        if page.action_links:
            self._actions.note(page.action_links)
        if page.redirect_to:
            self._follow_redirect(url_id, response)
        else:
            self._judge_page(url_id, hop.url, page, links)
            self._follow_links(url_id, hop.url, page, links)
        self._refetch_if_pending(url_id)
        while self._shallower:
            self._follow_links_again(self._shallower.pop())
        self._queue_released()

    def _queue_released(self) -> None:
        for link, origin in self._sampler.release():
            self._enqueue([link], origin)
        while self._sampler.probes:
            url_id, url = self._sampler.probes.pop(0)
            if self._scope.crawl_block(url) or self.states[url_id] != UrlState.FETCHED:
                self._sampler.probed(url_id, None)
                self._queue_released()
            else:
                self._probes[url_id] = url
                self._queue.push(url_id)

    def _judge_page(self, url_id: int, url: str, page: PageData, links: Links) -> None:
        if page.prints.blocks and page.is_listable(url):
            self.folders.count(url)
        has_new_links = UrlState.UNSEEN in map(self.states.__getitem__, links.follow)
        visit = Visit(url_id, url, page, links.follow, has_new_links)
        self._sampler.judge(visit, self._discovered_from[url_id], is_start=url in self._starts)

    def _follow_links(self, url_id: int, url: str, page: PageData, links: Links) -> None:
        targets = links.follow
        if links.hints or (links.nofollow and self._options.follow_nofollow):
            targets = [*links.follow, *links.hints, *(links.nofollow if self._options.follow_nofollow else ())]
        if links.nofollow:
            self.hold(links.nofollow, UrlState.NOFOLLOW)
        if self._options.only_listed or not self._note_depth(targets, self._depth[url_id] + 1 if self._depth else 0):
            self.hold(targets, UrlState.LIMIT)
        elif new := self._sampler.new_to(url_id, targets):
            self._offer(url_id, url, page, new)

    def _offer(self, url_id: int, url: str, page: PageData, new: list[int]) -> None:
        """Hand a page's new links to the sampler. One that matches --keep is queued at once."""
        links = []
        for target, address in zip(new, self._store.urls.texts(new)):
            if self._keep_requests_left and first_match(self._keep_patterns, address):
                self._keep_requests_left -= 1
                self._enqueue([target], url_id)
            else:
                links.append((target, address))
        self._enqueue(self._sampler.offer(url_id, url, page, links), url_id)

    def _follow_links_again(self, url_id: int) -> None:
        """A shorter path to a fetched page has turned up, so links that were past --max-depth may now be within it."""
        hop, page, links, _ = self._read_back(url_id)
        if page.redirect_to:
            self._note_depth(links.follow, self._depth[url_id])
        else:
            self._follow_links(url_id, hop.url, page, links)

    def _follow_redirect(self, url_id: int, response: _UnjudgedResponse) -> None:
        """A redirect costs no click, so its target gets the depth and the linking page of the URL that redirects."""
        arrival, is_first_visit = 0, False
        for target in response.links.follow:
            is_new = self.states[target] in QUEUEABLE
            address = self._store.urls.text(target)
            if not self._redirects.follow(response.hop, response.result, target, address, is_new):
                self.hold([target], UrlState.TRAP)
                continue
            self._note_depth([target], self._depth[url_id] if self._depth else 0)
            self._enqueue([target], self._discovered_from[url_id])
            self._refetch_if_pending(target)
            arrival, is_first_visit = target, is_new
        self._sampler.redirected(url_id, arrival, is_new=is_first_visit)

    def _refetch_if_pending(self, url_id: int) -> None:
        """Queue a fetched URL again if a redirect chain has come back to it with a cookie or another spelling."""
        if self._redirects.is_pending(url_id) and self.states[url_id] == UrlState.FETCHED:
            redirected = self._store.pages.facts(url_id).redirect_to is not None
            if self._redirects.may_refetch(url_id, redirected):
                self.states[url_id] = UrlState.QUEUED
                self._queue.push(url_id)
                self._requests_left += 1
                self.done -= 1

    def _note_depth(self, targets: Sequence[int], depth: int) -> bool:
        """Record a path of this many clicks to each target. False, with nothing recorded, if it is past --max-depth."""
        if self._options.max_depth is None:
            return True
        if depth > self._options.max_depth:
            return False
        for target in targets:
            if depth < self._depth[target]:
                self._depth[target] = depth
                if self.states[target] == UrlState.FETCHED:
                    self._shallower.append(target)
        return True

    def _enqueue(self, targets: Sequence[int], origin: int) -> None:
        states = self.states
        for target in [target for target in targets if states[target] in QUEUEABLE]:
            if states[target] != UrlState.QUEUED:  # a page may name a URL twice, as a link and as a canonical
                states[target] = UrlState.QUEUED
                self._discovered_from[target] = origin
                self._queue.push(target)


def _is_error(page: PageData) -> bool:
    return page.error is not None or (page.status or 0) >= 400
