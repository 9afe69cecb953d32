"""Which URLs are next, and what becomes of their results.

The frontier itself is never stored. A resumed pass walks the site again from its start, and takes the answers that it
already has from the store, just as a re-crawl takes them on a 304.
"""

import time
from array import array
from collections.abc import Iterable, Sequence

from crawler import limits
from crawler.config import Options
from crawler.crawl.frontier.queue import Queue
from crawler.crawl.frontier.redirects import NONE, PendingRedirects, RedirectState
from crawler.crawl.frontier.traps import TrapDetector
from crawler.crawl.workers.messages import Job, Result
from crawler.keys import key_of_records, zeros
from crawler.model.pages import PageData
from crawler.model.states import UrlState
from crawler.store.pages import Links, Stored
from crawler.store.state import Store
from crawler.web.extract import ExtractionOptions
from crawler.web.scope import Scope, Site

_QUEUED = int(UrlState.QUEUED)
_FAR = 2**31 - 1


def extraction_key(options: ExtractionOptions, site: Site) -> int:
    """Equal for two crawls that would read the same data from the same response."""
    return key_of_records(options, site)


def conditional(number: int, url: str, before: Stored | None, recipe: int) -> Job:
    """Stored facts can answer a 304 only if the same recipe made them."""
    known = before.sound if before and before.recipe == recipe else None
    return Job(number, url, known.etag, known.last_modified) if known else Job(number, url)


class Frontier:
    def __init__(self, store: Store, scope: Scope, options: Options, number: int, recipe: int) -> None:
        self._store, self._scope, self._options = store, scope, options
        self._pass, self._recipe = number, recipe
        self.states = bytearray()
        self.done = self.errors = 0
        self.answers: dict[str, Result] = {}  # already fetched on the way to the start URL
        self.too_deep = False
        self._budget = options.max_pages
        self._barren, self._chains = TrapDetector(store, self.states), PendingRedirects()
        self._depth = array("i")  # kept only for --max-depth
        self._shallower: list[int] = []  # fetched pages to which a shorter way has turned up
        self._active: dict[int, tuple[str, Stored | None, RedirectState]] = {}
        self._grow()
        checked = None
        if options.max_time:
            checked = zeros("I", store.urls.size)
            for page, when in store.pages.checked():
                checked[page] = when
        self._queue = Queue(checked)

    @property
    def queued(self) -> int:
        return len(self._queue) + len(self._active)

    @property
    def has_more(self) -> bool:
        return self._budget > 0 and len(self._queue) > 0

    def _grow(self) -> None:
        if self._store.urls.size > len(self.states):
            more = self._store.urls.size - len(self.states) + 4096
            self.states.extend(bytes(more))
            self._barren.grow(more)
            if self._options.max_depth is not None:
                self._depth.extend(array("i", [_FAR]) * more)

    def seed(self, ids: Iterable[int]) -> None:
        """Queue URLs that need no link. Once the depth limit has cut something, they lead no further."""
        self._grow()
        depth = self._options.max_depth if self.too_deep else 0
        self._enqueue([number for number in ids if self.states[number] < _QUEUED], 0, depth or 0)

    def hold(self, ids: Iterable[int], state: UrlState) -> None:
        """Note URLs as met, without fetching them."""
        self._grow()
        for number in ids:
            if self.states[number] in (UrlState.UNSEEN, UrlState.NOFOLLOW):
                self.states[number] = state

    def take(self, count: int) -> list[Job]:
        """Jobs for up to that many URLs. Those that need no request are dealt with here."""
        jobs = []
        for number, url, before in self._store.pages.stored(self._queue.pop(min(count, self._budget))):
            if self.states[number] == UrlState.SUSPECT and self._barren.exhausted(number):
                self.states[number] = UrlState.TRAP
                continue
            if self._scope.crawl_block(url):
                self.states[number] = UrlState.REFUSED
                continue
            self._budget -= 1
            self.states[number] = UrlState.ACTIVE
            redirect_state = self._chains.waiting.pop(number, NONE)
            if before and before.crawl_id == self._pass and redirect_state is NONE and _stands(before.facts, url):
                self._mark_done(number, url, before.facts, self._store.pages.links(number))
                continue
            self._active[number] = url, before, redirect_state
            if answer := self.answers.pop(url, None):
                self.record_result(Result(number, answer.reading))
            elif redirect_state is NONE:
                jobs.append(conditional(number, url, before, self._recipe))
            else:
                jobs.append(Job(number, url, cookies=redirect_state.cookies, spelling=redirect_state.spelling))
        return jobs

    def record_result(self, result: Result) -> None:
        """Store a page's facts together with the URLs that it revealed."""
        number, reading, pages = result.id, result.reading, self._store.pages
        url, before, redirect_state = self._active.pop(number)
        facts, stamp = reading.facts, (self._pass, int(time.time()), self._recipe)
        if facts.status == 304 and before and (known := before.sound):
            facts, links = known, pages.links(number)
            pages.save_facts(number, stamp, facts)
        elif facts.failing:
            links = pages.links(number) if pages.save_failure(number, stamp, facts, before) else Links()
        else:
            numbered = self._store.urls.intern
            links = Links(
                *[numbered(urls) if urls else () for urls in (reading.follow, reading.nofollow, reading.hints)]
            )
            pages.save(number, stamp, reading, links, replaces=before is not None)
            self._grow()
        self._mark_done(number, url, facts, links)
        if reading.facts.redirect_to and links.follow:
            self._chains.carry_forward(url, redirect_state, result, links.follow[0])
            self._bounce(number)
            self._bounce(links.follow[0])
        elif self._chains.waiting:
            self._chains.waiting.pop(number, None)

    def _bounce(self, number: int) -> None:
        """Ask a redirecting URL again when a chain has come back to it with a cookie or another spelling."""
        if number in self._chains.waiting and self.states[number] >= UrlState.FETCHED:
            if self._store.pages.facts(number).redirect_to and self._chains.may_refetch(number):
                self.states[number] = UrlState.QUEUED
                self._queue.push(number)
                self._budget += 1
                self.done -= 1
            else:
                del self._chains.waiting[number]

    def _mark_done(self, number: int, url: str, facts: PageData, links: Links) -> None:
        self.done += 1
        self.errors += facts.error is not None or (facts.status or 0) >= 400
        state, further = self._barren.judge(number, url, facts.prints, [*links.follow, *links.hints])
        self.states[number] = state
        if further:
            if state is UrlState.MULTIPLIED:
                self.hold(further, UrlState.TRAP)
            else:
                inward = [link for link in (*links.follow, *links.hints) if link in further]
                self._follow(number, inward, UrlState.SUSPECT)
            follow, hints = ([link for link in ids if link not in further] for ids in (links.follow, links.hints))
            links = Links(follow, links.nofollow, hints)
        self._expand(number, facts, links)
        while self._shallower:
            page = self._shallower.pop()
            self._expand(page, self._store.pages.facts(page), self._store.pages.links(page))

    def _expand(self, number: int, facts: PageData, links: Links) -> None:
        if facts.redirect_to:
            for target in links.follow:
                if self.states[target] < _QUEUED and not self._chains.extend(number, target):
                    self.hold([target], UrlState.TRAP)
                else:  # a redirect costs no click, and is no step out of the family that led to it
                    depth = self._depth[number] if self._depth else 0
                    self._enqueue([target], self._barren.discovered_from[number], depth)
            return
        self._follow(number, links.follow)
        if links.hints:
            self._follow(number, links.hints)
        if self._options.follow_nofollow:
            self._follow(number, links.nofollow)
        elif links.nofollow:
            self.hold(links.nofollow, UrlState.NOFOLLOW)

    def _follow(self, source: int, targets: Sequence[int], state: UrlState = UrlState.QUEUED) -> None:
        if self._options.only_listed:
            self.hold(targets, UrlState.LIMIT)
        else:
            self._enqueue(targets, source, self._depth[source] + 1 if self._depth else 0, state)

    def _enqueue(self, targets: Sequence[int], source: int, depth: int, state: UrlState = UrlState.QUEUED) -> None:
        states = self.states
        if self._options.max_depth is not None:
            if depth > self._options.max_depth:
                self.hold(targets, UrlState.LIMIT)
                return
            for target in targets:
                if depth < self._depth[target]:
                    self._depth[target] = depth
                    if states[target] == UrlState.FETCHED:
                        self._shallower.append(target)
        for target in [target for target in targets if states[target] < _QUEUED]:
            if states[target] < UrlState.SUSPECT:
                self._queue.push(target)
            elif state is UrlState.SUSPECT:
                continue
            states[target], self._barren.discovered_from[target] = state, source

    def review_depth(self) -> None:
        """Called when the links have run out: did the depth limit keep any URL from us that we might have fetched?"""
        if self._depth:
            held = [number for number, state in enumerate(self.states) if state == UrlState.LIMIT]
            self.too_deep = any(not self._scope.crawl_block(url) for url in self._store.urls.texts(held))

    def close(self, published: Sequence[int]) -> bytes:
        """The fate of every URL. What a limit cut is stood in for by its links from an earlier pass."""
        states = self.states
        states[:] = states.translate(
            bytes(UrlState.LIMIT if UrlState.SUSPECT <= n <= UrlState.ACTIVE else n for n in range(256))
        )
        if UrlState.LIMIT in states and not self._options.only_listed:
            recent = time.time() - limits.GRACE
            known = bytearray(len(states))
            for number, checked in self._store.pages.checked():
                known[number] = checked >= recent or (number < len(published) and published[number] > 0)
            level = [number for number, state in enumerate(states) if state == UrlState.LIMIT and known[number]]
            while level:
                met = []
                for number, links in self._store.pages.links_of(level):
                    states[number] = UrlState.CACHED
                    new = [
                        link
                        for link in (*links.follow, *links.hints)
                        if states[link] in (UrlState.UNSEEN, UrlState.NOFOLLOW)
                    ]
                    self.hold(new, UrlState.LIMIT)
                    self.hold(links.nofollow, UrlState.NOFOLLOW)
                    met += new
                level = [number for number in met if known[number]]
        return bytes(states[: self._store.urls.size])


def _stands(facts: PageData, url: str) -> bool:
    """Whether an answer from earlier in this pass is final. Cookies and spellings are not stored."""
    return not (facts.unavailable or facts.sets_cookie or facts.redirect_to == url)
