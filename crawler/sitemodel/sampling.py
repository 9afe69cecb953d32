"""Which links the crawl follows: all that may lead to real pages, and only a sample of each family that does not.

A link to a plain path is followed at once if it stands on a page that was NEW (see `novelty.py`), or if it has a word
that no earlier address had. Every other link waits in its family, which begins with `limits.FAMILY_SAMPLE` requests:

| The response is | Its request | Besides                                                                |
|-----------------|-------------|------------------------------------------------------------------------|
| NEW             | is refunded | its family earns a request. That of its page earns one or a new sample |
| SHORT           | is refunded | the same, for up to `limits.TRAP_ALLOWANCE` pages of a family          |
| UNCLEAR         | is refunded |                                                                        |
| NOTHING         | is spent    |                                                                        |

So ?sort=price ends after its sample, while ?page=2 pays for itself with the items that it reveals. Links that still
wait at the end are counted and not fetched.

Three things keep this from costing too much or too little:

- A list may mix real pages with dead ids. So a real page that another type of page links to earns `_BONUS` more, and
  so does each doubling of the number of such links.
- Filters combine into thousands of families. So a family that only views lead to gets no sample of its own. It shares
  `_STEP_SAMPLE` requests with all others that are reached by the same *step*, such as adding `colour`.
- When a numbered series runs dry, one address far along it is requested. An endless calendar answers that with another
  month. A series of 400 results does not, and is then followed to its end.

The audit's families need every page, so the crawl forms its own from the addresses alone.
"""

from array import array
from collections import Counter, defaultdict
from collections.abc import Callable, Container, Iterator, Sequence
from enum import Enum, auto
from typing import NamedTuple, Protocol

from crawler import limits
from crawler.keys import key_of, zeros
from crawler.model.pages import PageData, ParseResult
from crawler.model.states import QUEUEABLE, UrlState
from crawler.sitemodel.addresses import (
    are_in_series,
    ending_of,
    extensions_of,
    far_along,
    has_number,
    is_nearer_to,
    last_name,
    parameters_of,
    plain_shape,
    without_numbers,
)
from crawler.sitemodel.novelty import Context, Novelty, Outcome, Seen, Visit
from crawler.web.urls import path_of

_STEP_SAMPLE = 6  # a step that leads to real pages shows that at once, as a link to the next page does
_OWN_FAMILIES = 8  # the first words in each place of an address, which may be the names of scripts or of actions
_SCATTER = 2_654_435_761  # a large prime
_BONUS = 3  # more requests for a real page on a list of such links, so that a list with one in five is followed whole
_GAP = 75  # more requests for an endless series, so that the empty months between two events are crossed


class _Series(Enum):
    UNTESTED = auto()
    ASKED = auto()
    FINITE = auto()
    ENDLESS = auto()


class _Line:
    """Links that wait. They are taken in a fixed, scattered order, so that a sample is not only the oldest ids.

    A million take 9 MB here, and 120 MB as tuples in a list.
    """

    def __init__(self) -> None:
        self._ids = array("I")
        self._taken = 0

    def __bool__(self) -> bool:
        return self._taken < len(self._ids)

    def add(self, link: int, origin: int) -> None:
        self._ids.extend((link, origin))

    def take(self) -> tuple[int, int]:
        ids, front = self._ids, self._taken
        chosen = front + 2 * (front * _SCATTER % ((len(ids) - front) // 2))
        link, origin = ids[chosen : chosen + 2]
        ids[chosen : chosen + 2] = ids[front : front + 2]
        self._taken += 2
        return link, origin

    def links(self) -> list[tuple[int, int]]:
        return list(zip(self._ids[self._taken :: 2], self._ids[self._taken + 1 :: 2]))


class _Account:
    """The requests that a family or a step may still make."""

    def __init__(self, number: int, balance: int, *, is_suffix: bool = False) -> None:
        self.number = number
        self.balance = balance
        self.is_suffix = is_suffix
        self.waiting = _Line()
        self.out = 0  # requested, and not yet judged
        self.has_earned = False
        self.offers = 0  # its links on pages that were NEW
        self.series = _Series.UNTESTED
        self.allowance = limits.TRAP_ALLOWANCE  # of the pages that count although a counter may be all that is new


class KnownUrls(Protocol):
    def texts(self, ids: Sequence[int]) -> list[str]: ...

    def find(self, url: str) -> int: ...


class Probe(NamedTuple):
    """An address far along the series of a fetched page."""

    url_id: int
    url: str


class Sampler:
    """Responses must come in an order that does not depend on timing. The frontier queues what `release` gives."""

    def __init__(self, states: bytearray, urls: KnownUrls, page_of: Callable[[int], PageData]) -> None:
        self._states = states
        self._urls_of = urls.texts
        self._find = urls.find
        self._page_of = page_of
        self._novelty = Novelty()
        self._accounts: list[_Account] = [_Account(0, 0)]  # the first stands for none
        self._by_key: dict[tuple[str, ...], _Account] = {}
        self._words: dict[tuple[str, ...], set[str]] = defaultdict(set)  # those with a family of their own, by place
        self._seen = Seen()  # suffixes, and where each family's redirects lead
        self._changed: dict[_Account, None] = {}
        self._payers: dict[int, _Account] = {}  # for each URL that is out
        self._probing: dict[int, tuple[_Account, str]] = {}
        self.probes: list[Probe] = []  # for the frontier to take
        # For each URL id:
        self._family = array("I")
        self._leads_on = bytearray()  # it was NEW, so its links to plain paths are followed
        self._is_item = bytearray()  # it is a real page, or was queued as one
        self._has_new_word = bytearray()
        self._is_alone = bytearray()  # see `Context`
        self._is_offered_by_content = bytearray()

    def grow(self, more: int) -> None:
        self._family.extend(zeros("I", more))
        for column in (self._leads_on, self._is_item, self._has_new_word, self._is_alone, self._is_offered_by_content):
            column.extend(bytes(more))

    # Responses

    def judge(self, visit: Visit, origin: int, *, is_start: bool) -> None:
        """`origin` is the page whose link led to it, or 0."""
        url_id = visit.url_id
        payer = self._payers.pop(url_id, None)
        origin_url = self._urls_of([origin])[0] if payer and origin else ""
        context = self._context(visit, origin, origin_url) if origin_url else None
        outcome = self._novelty.outcome(visit, context, has_new_word=bool(self._has_new_word[url_id]))
        is_new = outcome is Outcome.NEW
        self._leads_on[url_id] = is_start or (is_new and not (origin_url and _is_view_of(visit.url, origin_url)))
        family = self._accounts[self._family[url_id]]
        is_finite_and_unclear = family.series is _Series.FINITE and outcome is Outcome.UNCLEAR
        family.allowance -= outcome is Outcome.SHORT or is_finite_and_unclear
        is_item = is_new or (outcome is Outcome.SHORT and family.allowance > 0)
        self._is_item[url_id] |= is_item
        if is_item and visit.page.is_listable(visit.url):
            for account in dict.fromkeys([family, self._accounts[self._family[origin]]]):
                is_renewed = is_new and account is not family
                account.balance = max(account.balance + 1, is_renewed * (limits.FAMILY_SAMPLE - account.out))
                account.has_earned = True
                self._changed[account] = None
        if is_new and self._is_offered_by_content[url_id] and self._family[origin] != family.number:
            family.balance += _BONUS
        if payer:
            self._settle(payer, refund=outcome is not Outcome.NOTHING)

    def redirected(self, url_id: int, target: int, *, is_new: bool) -> None:
        """A new target takes over the request. A known one is UNCLEAR the first time that its family leads there."""
        family = self._family[url_id]
        if is_new:
            self._family[target] = family
            self._is_alone[target] = self._is_alone[url_id]
            self._is_item[target] = self._is_item[url_id]
        if payer := self._payers.pop(url_id, None):
            if is_new:
                self._payers[target] = payer
            else:
                self._settle(payer, refund=not target or self._seen.add(family, target))

    def refused(self, url_id: int) -> None:
        self.redirected(url_id, 0, is_new=False)

    def probed(self, url_id: int, reading: ParseResult | None) -> None:
        """`reading` is None if the address may not be requested."""
        family, far = self._probing.pop(url_id)
        (url,) = self._urls_of([url_id])
        goes_on = not reading or reading.facts.failing
        if reading and reading.facts.status == 200:
            goes_on = any(is_nearer_to(far, url, link) for link in reading.follow)
        family.series = _Series.ENDLESS if goes_on else _Series.FINITE
        family.balance += _GAP if goes_on else limits.FAMILY_SAMPLE
        self._settle(family, refund=False)

    def _context(self, visit: Visit, origin: int, origin_url: str) -> Context:
        family = self._accounts[self._family[visit.url_id]]
        may_be_pagination = family.offers or family.has_earned or "?" not in visit.url
        is_numbered = has_number(path_of(visit.url))
        items = [link for link in visit.links if self._is_item[link]] if may_be_pagination and is_numbered else []
        base = self._base_of(visit.url)[0] if family.is_suffix else 0
        return Context(
            family.number,
            self._page_of(base if self._states[base] == UrlState.FETCHED else origin),
            is_alone=bool(self._is_alone[visit.url_id]),
            is_from_content=bool(self._leads_on[origin]),
            is_suffix=family.is_suffix,
            is_next=is_numbered and are_in_series(visit.url, origin_url),
            is_finite=family.series is _Series.FINITE and family.allowance > 0,
            items=items,
        )

    def _settle(self, payer: _Account, *, refund: bool) -> None:
        payer.out -= 1
        payer.balance += refund
        self._changed[payer] = None

    # Links

    def new_to(self, url_id: int, targets: Sequence[int]) -> list[int]:
        """Those of a page's links that `offer` should get. One that waits already may now have a better claim."""
        states, is_offered = self._states, self._is_offered_by_content
        new = [target for target in targets if states[target] in QUEUEABLE]
        if self._leads_on[url_id]:
            return [target for target in new if not is_offered[target]]
        family = self._family[url_id]
        has_earned = self._accounts[family].has_earned
        return [each for each in new if states[each] != UrlState.TRAP or (has_earned and self._family[each] != family)]

    def offer(self, url_id: int, url: str, page: PageData, links: Sequence[tuple[int, str]]) -> list[int]:
        """Gives the links to follow at once, and lets the others wait."""
        leads_on = self._leads_on[url_id]
        names_things = leads_on or not self._novelty.is_copy(page)
        beside = {link for link, _ in links} if leads_on else set()
        free = []
        waiting = []
        for link, address in links:
            key = self._query_key(address) if "?" in address else self._suffix_key(address, beside)
            if not key:
                self._has_new_word[link] = self._novelty.has_new_word(address) and names_things
                if leads_on or self._has_new_word[link]:
                    self._is_item[link] = True
                    self._family[link] = 0
                    free.append(link)
                    continue
            waiting.append((link, address, self._account(key or ("path", plain_shape(address)), limits.FAMILY_SAMPLE)))
        counts = Counter(family for _, _, family in waiting)
        for link, address, family in waiting:
            self._states[link] = UrlState.TRAP
            self._family[link] = family.number
            self._is_alone[link] = counts[family] == 1
            self._is_offered_by_content[link] = leads_on
            family.offers += leads_on
            if leads_on and family.offers > 2 * limits.FAMILY_SAMPLE and family.offers.bit_count() == 1:
                family.balance += _BONUS
            has_own_sample = (
                leads_on or family.has_earned or "?" not in address or self._family[url_id] == family.number
            )
            payer = family if has_own_sample else self._account(self._step_key(address, url), _STEP_SAMPLE)
            payer.waiting.add(link, url_id)
            self._changed[payer] = None
        return free

    def release(self) -> Iterator[tuple[int, int]]:
        """The waiting links that are now paid for, each with its page. Each must be queued before the next is taken."""
        changed, self._changed = self._changed, {}
        for account in changed:
            while account.waiting and account.balance > 0:
                link, origin = account.waiting.take()
                if self._states[link] in QUEUEABLE:
                    self._payers[link] = account
                    account.balance -= 1
                    account.out += 1
                    yield link, origin
            if account.waiting and not account.out and account.series is _Series.UNTESTED:
                self._test_series(account)

    def undecided(self) -> list[int]:
        """The waiting links of the families whose sample a limit interrupted."""
        waiting = (link for account in self._accounts if account.out for link, _ in account.waiting.links())
        return [link for link in waiting if self._states[link] == UrlState.TRAP]

    def _test_series(self, family: _Account) -> None:
        """Only a series that leads on by itself is tested. Links from content can be judged by their sample."""
        waiting = [(link, origin) for link, origin in family.waiting.links() if self._states[link] == UrlState.TRAP]
        if not waiting:
            return
        family.series = _Series.ASKED
        link, origin = waiting[0]
        url, before = self._urls_of([link, origin])
        is_chain = self._family[origin] == family.number and not any(self._leads_on[each] for _, each in waiting)
        if is_chain and has_number(path_of(url)) and are_in_series(url, before) and origin not in self._probing:
            family.out += 1
            far = far_along(url, before, limits.TRAP_ALLOWANCE)
            self._probing[origin] = family, far
            self.probes.append(Probe(origin, far))

    # Families by address

    def _account(self, key: tuple[str, ...], balance: int) -> _Account:
        if key not in self._by_key:
            self._by_key[key] = _Account(len(self._accounts), balance, is_suffix=key[0] == "suffix")
            self._accounts.append(self._by_key[key])
        return self._by_key[key]

    def _word(self, place: tuple[str, ...], word: str) -> str:
        """The word without its numbers if that is among the first in this place, and otherwise a wildcard."""
        known, word = self._words[place], without_numbers(word)
        if len(known) < _OWN_FAMILIES:
            known.add(word)
        return word if word in known else "*"

    def _path_key(self, url: str, names: str) -> tuple[str, ...]:
        path = url.partition("?")[0]
        folder = f"{plain_shape(path.rstrip('/').rpartition('/')[0] + '/x')} {names}" if last_name(url) else names
        stem, dot, extension = last_name(url).rpartition(".")
        return folder, self._word((folder,), stem if dot else extension), extension if dot else ""

    def _query_key(self, url: str) -> tuple[str, ...]:
        pairs = dict(sorted(parameters_of(url)))
        path = self._path_key(url, without_numbers("&".join(pairs)))
        return "query", *path, *(self._word((path[0], name), value) for name, value in pairs.items())

    def _step_key(self, url: str, origin: str) -> tuple[str, ...]:
        added = sorted({name for name, _ in set(parameters_of(url)).difference(parameters_of(origin))})
        return "step", *self._path_key(url, "&".join(added))

    def _suffix_key(self, url: str, beside: Container[int]) -> tuple[str, ...]:
        """A suffix has a family once it recurs. A name costs no search for a base until its third address."""
        ending = ending_of(last_name(url))
        if has_number(ending) or self._seen.add(1, key_of(ending)) or self._seen.add(2, key_of(ending)):
            return ()
        base, suffix = self._base_of(url, beside)
        is_awaited = base in beside or (self._states[base] != UrlState.FETCHED and self._is_item[base])
        if not (self._leads_on[base] or is_awaited):
            return ()  # a folder below a view, as where filters are written as folders
        return ("suffix", suffix) if suffix and not has_number(suffix) and not self._seen.add(0, key_of(suffix)) else ()

    def _base_of(self, url: str, beside: Container[int] = ()) -> tuple[int, str]:
        """The nearest URL of this crawl that it extends, and its suffix. `beside` has its page's other new links."""
        bases = ((self._find(each.base), each.suffix) for each in extensions_of(url))
        return next((base for base in bases if self._states[base[0]] != UrlState.UNSEEN or base[0] in beside), (0, ""))


def _is_view_of(url: str, origin: str) -> bool:
    """Whether it has the path and the parameter names of the page that links to it, and more or other values."""
    names = {name for name, _ in parameters_of(url)}
    origin_names = {name for name, _ in parameters_of(origin)}
    return url.partition("?")[0] == origin.partition("?")[0] and origin_names < names
