"""Which URLs are next, and what their responses lead to.

A response is stored when it arrives, but *judged* in the order of the requests: only then are its links followed. So
the same site gives the same crawl whatever the timing, while the requests still run ahead.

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
from crawler.crawl.frontier.thinness import Thinness
from crawler.crawl.frontier.traps import JudgedPage, TrapBudget
from crawler.crawl.workers.messages import Job, Result
from crawler.keys import zeros
from crawler.model.pages import PageData
from crawler.model.states import QUEUEABLE, UrlState
from crawler.store.crawl import Crawl, TrapRecord
from crawler.store.pages import Links, Stamp, Stored
from crawler.store.state import Store
from crawler.web.redirects import Hop
from crawler.web.scope import Scope, first_match

_FAR = 2**31 - 1
_MOST_IN_MEMORY = 4_000  # responses that wait to be judged. Later ones are read back from the store


class _Request(NamedTuple):
    hop: Hop
    before: Stored | None
    conditional: bool


class _Response(NamedTuple):
    hop: Hop
    page: PageData
    links: Links
    result: Result | None = None  # for a redirect, whose cookies are not stored


class Frontier:
    """`crawler.model.states` has the states of a URL and their changes."""

    def __init__(self, store: Store, scope: Scope, options: Options, crawl: Crawl, queue: Queue) -> None:
        self.states = bytearray()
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
        self._kept_left = limits.TRAP_ALLOWANCE
        self._starts = set(crawl.rules.start)
        self._too_deep = False
        self._discovered_from = array("I")
        self._depth = array("i")  # kept only for --max-depth
        self._shallower: list[int] = []  # fetched pages to which a shorter way has turned up
        self._thinness = Thinness(store, self._discovered_from)
        self._traps = TrapBudget(self.states, store.urls.texts)
        self._actions = PossibleActions(store, crawl.seeds, self.states)
        self._redirects = PendingRedirects()
        self._requests: dict[int, _Request] = {}
        self._order: deque[int] = deque()  # the URLs that have been taken and not yet judged
        self._responses: dict[int, _Response | None] = {}
        self._resend: list[Job] = []
        self._second_looks: dict[int, list[int]] = {}  # the own blocks of pages that are requested again

    @property
    def queued(self) -> int:
        return len(self._queue) + len(self._order)

    @property
    def has_more(self) -> bool:
        return bool(self._resend) or (self._requests_left > 0 and len(self._queue) > 0)

    @property
    def too_deep(self) -> bool:
        return self._too_deep

    @property
    def is_waiting(self) -> bool:
        """Whether responses cannot be judged because an earlier one has not come."""
        return bool(self._responses)

    def seed(self, ids: Iterable[int]) -> None:
        """Queue URLs that need no link. Once the depth limit has cut something, they lead no further."""
        self._grow()
        depth = (self._options.max_depth or 0) if self._too_deep else 0
        new = [url_id for url_id in ids if self.states[url_id] in QUEUEABLE]
        self._note_depth(new, depth)
        self._enqueue(new, 0)

    def hold(self, ids: Iterable[int], state: UrlState) -> None:
        """Note URLs as seen, without fetching them."""
        self._grow()
        for url_id in ids:
            if self.states[url_id] in (UrlState.UNSEEN, UrlState.NOFOLLOW):
                self.states[url_id] = state

    def take(self, count: int, known: Mapping[str, Result] = {}) -> list[Job]:
        """Jobs for up to that many URLs. `known` has responses that were fetched already, by URL."""
        jobs, self._resend = self._resend, []
        for url_id, url, before in self._store.pages.stored(self._queue.pop(min(count, self._requests_left))):
            if url_id in self._second_looks:
                self._order.append(url_id)
                self._requests[url_id] = _Request(Hop(url), before, False)
                jobs.append(Job(url_id, url))
            elif refusal := self._refusal(url_id, url, before):
                self.states[url_id] = refusal
                self._traps.pass_on(url_id, 0)
                self._release()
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
        order = list(self._order)
        self._order.clear()
        self._order.extend(sorted(order, key=lambda url_id: url_id not in self._responses))
        self._judge_in_order()

    def review_depth(self) -> None:
        """Called when the links have run out: did the depth limit keep any URL from us that we might have fetched?"""
        if self._options.max_depth is not None:
            held = [url_id for url_id, state in enumerate(self.states) if state == UrlState.LIMIT]
            self._too_deep = any(not self._scope.crawl_block(url) for url in self._store.urls.texts(held))

    def close(self) -> TrapRecord:
        """Whatever has not had its turn is cut by a limit."""
        self.stop_waiting()
        record = TrapRecord(
            tuple(sorted(self._traps.signatures())), self._thinness.derived.tobytes(), self._thinness.noise
        )
        for url_id in self._traps.undecided():
            self.states[url_id] = UrlState.LIMIT
        self.states[:] = self.states.translate(
            bytes.maketrans(bytes([UrlState.QUEUED, UrlState.ACTIVE]), bytes([UrlState.LIMIT] * 2))
        )
        return record

    def _grow(self) -> None:
        if self._store.urls.size > len(self.states):
            more = self._store.urls.size - len(self.states) + 4096
            self.states.extend(bytes(more))
            self._discovered_from.extend(zeros("I", more))
            self._thinness.grow(more)
            self._traps.grow(more)
            if self._options.max_depth is not None:
                self._depth.extend(array("i", [_FAR]) * more)

    def _refusal(self, url_id: int, url: str, before: Stored | None) -> UrlState | None:
        if self._scope.crawl_block(url):
            return UrlState.REFUSED
        if self._options.folder or url in self._starts:  # reading a file does nothing
            return None
        is_hearsay = not self._discovered_from[url_id] and not before
        return UrlState.ACTION if self._actions.holds_back(url_id, url, is_hearsay=is_hearsay) else None

    def _begin(self, url_id: int, url: str, before: Stored | None, known: Result | None) -> Job | None:
        """The job for a URL, unless its response is at hand."""
        self._requests_left -= 1
        self.states[url_id] = UrlState.ACTIVE
        self._order.append(url_id)
        hop = self._redirects.take(url_id, url)
        if differs(hop):
            job = Job(url_id, url, cookies=hop.cookies, spelling=hop.spelling)
        elif before and before.crawl_id == self._crawl_id and responses.is_final(before.facts, url):
            self.errors += _is_error(before.facts)
            self._await_turn(url_id, _Response(hop, before.last_good or before.facts, self._store.pages.links(url_id)))
            return None
        else:
            job = responses.conditional(url_id, url, None if self._options.restart else before, self._extraction)
        self._requests[url_id] = _Request(hop, before, bool(known or job.etag or job.last_modified))
        if known:
            self._store_result(Result(url_id, known.reading))
            return None
        return job

    def _store_result(self, result: Result) -> None:
        url_id = result.id
        hop, before, conditional = self._requests.pop(url_id)
        page = result.reading.facts
        if url_id in self._second_looks:
            self._responses[url_id] = _Response(hop, page, Links())
        elif conditional and responses.contradicts(page, before):
            self._requests[url_id] = _Request(hop, before, False)
            self._resend.append(Job(url_id, hop.url))
        else:
            self.errors += _is_error(page)
            stamp = Stamp(self._crawl_id, self._store.clock.now(), self._extraction)
            counted, links = responses.save(self._store, url_id, stamp, result.reading, before)
            self._grow()
            self._await_turn(url_id, _Response(hop, counted, links, result if page.redirect_to else None))

    def _await_turn(self, url_id: int, response: _Response) -> None:
        self.done += 1
        fits = len(self._responses) < _MOST_IN_MEMORY or response.page.redirect_to
        self._responses[url_id] = response if fits else None

    def _judge_in_order(self) -> None:
        while self._order and self._order[0] in self._responses:
            url_id = self._order.popleft()
            response = self._responses.pop(url_id) or self._read_back(url_id)
            if url_id in self._second_looks:
                self._thinness.look_again(url_id, self._second_looks.pop(url_id), response.page)
            else:
                self._judge(url_id, response)

    def _read_back(self, url_id: int) -> _Response:
        ((_, url, stored),) = self._store.pages.stored([url_id])
        assert stored
        return _Response(Hop(url), stored.last_good or stored.facts, self._store.pages.links(url_id))

    def _judge(self, url_id: int, response: _Response) -> None:
        hop, page, links, _ = response
        self.states[url_id] = UrlState.FETCHED
        if page.action_links:
            self._actions.note(page.action_links)
        if page.redirect_to:
            self._follow_redirect(url_id, response)
        else:
            self._weigh(url_id, hop.url, page, [*links.follow, *links.hints] if links.hints else links.follow)
            self._expand(url_id, hop.url, links)
        self._refetch_if_pending(url_id)
        while self._shallower:
            self._expand_again(self._shallower.pop())
        self._release()

    def _release(self) -> None:
        for link, origin in self._traps.release():
            self._enqueue([link], origin)

    def _weigh(self, url_id: int, url: str, page: PageData, links: Sequence[int]) -> None:
        """Decide whether a page's links are followed freely or have to wait."""
        listable = page.is_listable(url)
        judgement = self._thinness.judge(url_id, url, page, links, listable)
        if url in self._starts:
            judgement = judgement._replace(thin=False)
        if judgement.second_look:
            self._second_looks[url_id] = judgement.second_look
            self._queue.push(url_id)
        if listable and judgement.title:
            self.folders.count(url)
        has_new_links = judgement.thin and not QUEUEABLE.isdisjoint(map(self.states.__getitem__, links))
        origin = self._discovered_from[url_id]
        self._traps.account(JudgedPage(url_id, url, origin, judgement, listable, links, has_new_links))

    def _expand(self, url_id: int, url: str, links: Links) -> None:
        targets = links.follow
        if links.hints or (links.nofollow and self._options.follow_nofollow):
            targets = [*links.follow, *links.hints, *(links.nofollow if self._options.follow_nofollow else ())]
        if links.nofollow:
            self.hold(links.nofollow, UrlState.NOFOLLOW)
        if self._options.only_listed or not self._note_depth(targets, self._depth[url_id] + 1 if self._depth else 0):
            self.hold(targets, UrlState.LIMIT)
        elif self._traps.governs(url_id):
            self._let_wait(url_id, url, targets)
        else:
            self._enqueue(targets, url_id)

    def _let_wait(self, url_id: int, url: str, targets: Sequence[int]) -> None:
        """A link that will not be requested costs nothing, and --keep buys requests of its own."""
        states = self.states
        if not (new := [target for target in targets if states[target] in QUEUEABLE]):
            return
        waiting = []
        for target, address in zip(new, self._store.urls.texts(new)):
            if self._scope.crawl_block(address):
                self.states[target] = UrlState.REFUSED
            elif self._kept_left and first_match(self._keep_patterns, address):
                self._kept_left -= 1
                self._enqueue([target], url_id)
            else:
                waiting.append((target, address))
        self._traps.hold(url_id, url, waiting)

    def _expand_again(self, url_id: int) -> None:
        hop, page, links, _ = self._read_back(url_id)
        if page.redirect_to:
            self._note_depth(links.follow, self._depth[url_id])
        else:
            self._expand(url_id, hop.url, links)

    def _follow_redirect(self, url_id: int, response: _Response) -> None:
        """A redirect costs no click, and its target stands where it stood."""
        new_target = 0
        for target in response.links.follow:
            is_new = self.states[target] in QUEUEABLE
            address = self._store.urls.text(target)
            if not self._redirects.follow(response.hop, response.result, target, address, is_new):
                self.hold([target], UrlState.TRAP)
                continue
            self._note_depth([target], self._depth[url_id] if self._depth else 0)
            self._enqueue([target], self._discovered_from[url_id])
            self._refetch_if_pending(target)
            new_target = target if is_new else 0
        self._traps.pass_on(url_id, new_target)

    def _refetch_if_pending(self, url_id: int) -> None:
        if self._redirects.is_pending(url_id) and self.states[url_id] == UrlState.FETCHED:
            redirected = self._store.pages.facts(url_id).redirect_to is not None
            if self._redirects.may_refetch(url_id, redirected):
                self.states[url_id] = UrlState.QUEUED
                self._queue.push(url_id)
                self._requests_left += 1
                self.done -= 1

    def _note_depth(self, targets: Sequence[int], depth: int) -> bool:
        """False if that depth is past --max-depth."""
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
