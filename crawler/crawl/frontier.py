"""Which URLs are next, and what becomes of their results.

The frontier itself is never stored. A resumed pass walks the site again from its start, and takes the answers that it
already has from the store, just as a re-crawl takes them on a 304.
"""

import time
from array import array
from collections.abc import Iterable, Sequence

from crawler import limits
from crawler.config import Options
from crawler.crawl.barren import BarrenPages
from crawler.crawl.chains import NONE, Chains, Luggage
from crawler.crawl.messages import Job, Result
from crawler.crawl.queue import Queue
from crawler.keys import zeros
from crawler.model import Facts, Fate
from crawler.store.pages import Links, Stored
from crawler.store.state import Store
from crawler.web.scope import Scope

_QUEUED = int(Fate.QUEUED)
_FAR = 2**31 - 1


def conditional(number: int, url: str, before: Stored | None, recipe: int) -> Job:
    """Stored facts can answer a 304 only if the same recipe made them."""
    known = before.sound if before and before.recipe == recipe else None
    return Job(number, url, known.etag, known.last_modified) if known else Job(number, url)


class Frontier:
    def __init__(self, store: Store, scope: Scope, options: Options, number: int, recipe: int) -> None:
        self._store, self._scope, self._options = store, scope, options
        self._pass, self._recipe = number, recipe
        self.fates = bytearray()
        self.done = self.errors = 0
        self.answers: dict[str, Result] = {}  # already fetched on the way to the start URL
        self.too_deep = False
        self._budget = options.max_pages
        self._barren, self._chains = BarrenPages(store, self.fates), Chains()
        self._depth = array("i")  # kept only for --max-depth
        self._shallower: list[int] = []  # fetched pages to which a shorter way has turned up
        self._active: dict[int, tuple[str, Stored | None, Luggage]] = {}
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
        if self._store.urls.size > len(self.fates):
            more = self._store.urls.size - len(self.fates) + 4096
            self.fates.extend(bytes(more))
            self._barren.grow(more)
            if self._options.max_depth is not None:
                self._depth.extend(array("i", [_FAR]) * more)

    def seed(self, ids: Iterable[int]) -> None:
        """Queue URLs that need no link. Once the depth limit has cut something, they lead no further."""
        self._grow()
        depth = self._options.max_depth if self.too_deep else 0
        self._offer([number for number in ids if self.fates[number] < _QUEUED], 0, depth or 0)

    def hold(self, ids: Iterable[int], fate: Fate) -> None:
        """Note URLs as met, without fetching them."""
        self._grow()
        for number in ids:
            if self.fates[number] in (Fate.UNMET, Fate.NOFOLLOW):
                self.fates[number] = fate

    def take(self, count: int) -> list[Job]:
        """Jobs for up to that many URLs. Those that need no request are dealt with here."""
        jobs = []
        for number, url, before in self._store.pages.stored(self._queue.pop(min(count, self._budget))):
            if self.fates[number] == Fate.SUSPECT and self._barren.exhausted(number):
                self.fates[number] = Fate.TRAP
                continue
            if self._scope.refusal(url):
                self.fates[number] = Fate.REFUSED
                continue
            self._budget -= 1
            self.fates[number] = Fate.ACTIVE
            luggage = self._chains.waiting.pop(number, NONE)
            if before and before.pass_ == self._pass and luggage is NONE and _stands(before.facts, url):
                self._settle(number, url, before.facts, self._store.pages.links(number))
                continue
            self._active[number] = url, before, luggage
            if answer := self.answers.pop(url, None):
                self.absorb(Result(number, answer.reading))
            elif luggage is NONE:
                jobs.append(conditional(number, url, before, self._recipe))
            else:
                jobs.append(Job(number, url, cookies=luggage.cookies, spelling=luggage.spelling))
        return jobs

    def absorb(self, result: Result) -> None:
        """Store a page's facts together with the URLs that it revealed."""
        number, reading, pages = result.id, result.reading, self._store.pages
        url, before, luggage = self._active.pop(number)
        facts, stamp = reading.facts, (self._pass, int(time.time()), self._recipe)
        if facts.status == 304 and before and (known := before.sound):
            facts, links = known, pages.links(number)
            pages.save_facts(number, stamp, facts)
        elif facts.failing:
            links = pages.links(number) if pages.save_failure(number, stamp, facts, before) else Links()
        else:
            numbered = self._store.urls.number
            links = Links(
                *[numbered(urls) if urls else () for urls in (reading.follow, reading.nofollow, reading.hints)]
            )
            pages.save(number, stamp, reading, links, replaces=before is not None)
            self._grow()
        self._settle(number, url, facts, links)
        if reading.facts.redirect_to and links.follow:
            self._chains.hand_on(url, luggage, result, links.follow[0])
            self._bounce(number)
            self._bounce(links.follow[0])
        elif self._chains.waiting:
            self._chains.waiting.pop(number, None)

    def _bounce(self, number: int) -> None:
        """Ask a redirecting URL again when a chain has come back to it with a cookie or another spelling."""
        if number in self._chains.waiting and self.fates[number] >= Fate.FETCHED:
            if self._store.pages.facts(number).redirect_to and self._chains.bounce(number):
                self.fates[number] = Fate.QUEUED
                self._queue.push(number)
                self._budget += 1
                self.done -= 1
            else:
                del self._chains.waiting[number]

    def _settle(self, number: int, url: str, facts: Facts, links: Links) -> None:
        self.done += 1
        self.errors += facts.error is not None or (facts.status or 0) >= 400
        fate, further = self._barren.judge(number, url, facts.prints, [*links.follow, *links.hints])
        self.fates[number] = fate
        if further:
            if fate is Fate.MULTIPLIED:
                self.hold(further, Fate.TRAP)
            else:
                inward = [link for link in (*links.follow, *links.hints) if link in further]
                self._follow(number, inward, Fate.SUSPECT)
            follow, hints = ([link for link in ids if link not in further] for ids in (links.follow, links.hints))
            links = Links(follow, links.nofollow, hints)
        self._expand(number, facts, links)
        while self._shallower:
            page = self._shallower.pop()
            self._expand(page, self._store.pages.facts(page), self._store.pages.links(page))

    def _expand(self, number: int, facts: Facts, links: Links) -> None:
        if facts.redirect_to:
            for target in links.follow:
                if self.fates[target] < _QUEUED and not self._chains.extend(number, target):
                    self.hold([target], Fate.TRAP)
                else:  # a redirect costs no click, and is no step out of the family that led to it
                    depth = self._depth[number] if self._depth else 0
                    self._offer([target], self._barren.finder[number], depth)
            return
        self._follow(number, links.follow)
        if links.hints:
            self._follow(number, links.hints)
        if self._options.follow_nofollow:
            self._follow(number, links.nofollow)
        elif links.nofollow:
            self.hold(links.nofollow, Fate.NOFOLLOW)

    def _follow(self, source: int, targets: Sequence[int], fate: Fate = Fate.QUEUED) -> None:
        if self._options.only_listed:
            self.hold(targets, Fate.LIMIT)
        else:
            self._offer(targets, source, self._depth[source] + 1 if self._depth else 0, fate)

    def _offer(self, targets: Sequence[int], source: int, depth: int, fate: Fate = Fate.QUEUED) -> None:
        fates = self.fates
        if self._options.max_depth is not None:
            if depth > self._options.max_depth:
                self.hold(targets, Fate.LIMIT)
                return
            for target in targets:
                if depth < self._depth[target]:
                    self._depth[target] = depth
                    if fates[target] == Fate.FETCHED:
                        self._shallower.append(target)
        for target in [target for target in targets if fates[target] < _QUEUED]:
            if fates[target] < Fate.SUSPECT:
                self._queue.push(target)
            elif fate is Fate.SUSPECT:
                continue
            fates[target], self._barren.finder[target] = fate, source

    def review_depth(self) -> None:
        """Called when the links have run out: did the depth limit keep any URL from us that we might have fetched?"""
        if self._depth:
            held = [number for number, fate in enumerate(self.fates) if fate == Fate.LIMIT]
            self.too_deep = any(not self._scope.refusal(url) for url in self._store.urls.texts(held))

    def close(self, published: Sequence[int]) -> bytes:
        """The fate of every URL. What a limit cut is stood in for by its links from an earlier pass."""
        fates = self.fates
        fates[:] = fates.translate(bytes(Fate.LIMIT if Fate.SUSPECT <= n <= Fate.ACTIVE else n for n in range(256)))
        if Fate.LIMIT in fates and not self._options.only_listed:
            recent = time.time() - limits.GRACE
            known = bytearray(len(fates))
            for number, checked in self._store.pages.checked():
                known[number] = checked >= recent or (number < len(published) and published[number] > 0)
            level = [number for number, fate in enumerate(fates) if fate == Fate.LIMIT and known[number]]
            while level:
                met = []
                for number, links in self._store.pages.links_of(level):
                    fates[number] = Fate.STAND_IN
                    new = [link for link in (*links.follow, *links.hints) if fates[link] in (Fate.UNMET, Fate.NOFOLLOW)]
                    self.hold(new, Fate.LIMIT)
                    self.hold(links.nofollow, Fate.NOFOLLOW)
                    met += new
                level = [number for number in met if known[number]]
        return bytes(fates[: self._store.urls.size])


def _stands(facts: Facts, url: str) -> bool:
    """Whether an answer from earlier in this pass is final. Cookies and spellings are not stored."""
    return not (facts.unavailable or facts.sets_cookie or facts.redirect_to == url)
