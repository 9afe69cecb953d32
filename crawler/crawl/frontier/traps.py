"""The budget that ends every endless series of URLs.

Links from a page with content of its own are always followed. Links from thin pages wait in a *group*, and each costs
the group one request from a budget of `limits.TRAP_REQUESTS`:

| The URL turns out to be                                  | Its request | The group earns                           |
|----------------------------------------------------------|-------------|-------------------------------------------|
| a listable page with content of its own                  | is refunded | 2                                         |
| an error, a file, or a redirect to a known URL           | is refunded |                                           |
| thin, with no new link                                   | is refunded | 2, if its address has nothing in common * |
| thin, with no new link, and a date below its origin      | is spent    |                                           |
| thin, with new links, in a newly named subfolder         | is refunded | *                                         |
| thin, with new links                                     | is spent    |                                           |

(*) up to `limits.TRAP_ALLOWANCE` times in a group. A group also earns 2, once, for each known page with content that
it links to, unless its first page does or it has earned plenty. So pagination pays for itself with the items that it
reveals, while a calendar or a set of filters runs dry. Links that still wait at the end are a trap.

The links that share fewest words with their page go first, and a *rank* of links is charged only for itself and the
ranks before it. Otherwise filters would use up the budget of the pagination beside them.
"""

from array import array
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from crawler import limits
from crawler.crawl.frontier.thinness import Judgement
from crawler.keys import zeros
from crawler.model.states import QUEUEABLE, UrlState
from crawler.web import likeness
from crawler.web.words import address_words, extends

_EARNING = 2
_LAST_RANK = 255

Release = tuple[int, int]  # a link to queue, and the page that has it


class _Group:
    __slots__ = ("allowance", "area", "credited", "earned", "out", "signatures", "spent", "title", "waiting")

    def __init__(self, title: int, area: bytes, first_links: Sequence[int]) -> None:
        self.title = title
        self.area = area
        self.credited = array("I", first_links)  # the links of the first page are taken for the site's menu
        self.waiting: dict[int, deque[Release]] = defaultdict(deque)  # by rank
        self.spent = Counter[int]()  # by rank
        self.earned = 0
        self.allowance = limits.TRAP_ALLOWANCE
        self.out = 0  # released, and not yet judged
        # Of its pages that had new links or cost a request.
        self.signatures: set[tuple[int, tuple[bytes, bool]]] = set()

    def reward(self, new_page: int) -> None:
        self.earned += _EARNING
        self.credited.append(new_page)

    def credit(self, known_pages: Sequence[int]) -> None:
        """A group with plenty to spend collects nothing, or it would hold a large part of the site's links."""
        if known_pages and self.earned - self.spent.total() < limits.TRAP_REQUESTS:
            new = set(known_pages).difference(self.credited)
            self.earned += _EARNING * len(new)
            self.credited.extend(new)

    def allows(self) -> bool:
        self.allowance -= 1
        return self.allowance >= 0


class JudgedPage(NamedTuple):
    url_id: int
    url: str
    origin: int  # the page that led to it
    judgement: Judgement
    listable: bool
    links: Sequence[int]
    has_new_links: bool


class TrapBudget:
    """Pages must come in an order that does not depend on timing. The frontier queues what `release` gives."""

    def __init__(self, states: bytearray, urls_of: Callable[[Sequence[int]], list[str]]) -> None:
        self._states = states
        self._urls_of = urls_of
        self._groups: list[_Group] = []
        self._by_look: dict[int, int] = {}  # the position of a group, counted from 1 as in the columns below
        self._changed: dict[int, None] = {}  # the groups that may have something to release
        self._charges: dict[int, tuple[int, int]] = {}  # the group and rank that pay for each released URL
        self._member_of = array("I")  # for thin pages
        self._waits_in = array("I")
        self._waits_at = bytearray()  # the rank
        self._is_rich = bytearray()  # listable, with content of its own

    def grow(self, more: int) -> None:
        self._member_of.extend(zeros("I", more))
        self._waits_in.extend(zeros("I", more))
        self._waits_at.extend(bytes(more))
        self._is_rich.extend(bytes(more))

    def governs(self, url_id: int) -> bool:
        """Whether the links of a page have to wait."""
        return self._member_of[url_id] > 0

    def account(self, page: JudgedPage) -> None:
        """Settle the request for a page, and put a thin one in its group."""
        judgement = page.judgement
        self._is_rich[page.url_id] = page.listable and bool(judgement.title) and not judgement.thin
        if charge := self._charges.pop(page.url_id, None):
            self._settle(page, *charge)
        if judgement.thin:
            self._join(page)

    def pass_on(self, url_id: int, new_target: int) -> None:
        """A redirect's new target takes over its charge. With no such target, which is 0, the request is refunded."""
        if charge := self._charges.pop(url_id, None):
            if new_target:
                self._charges[new_target] = charge
            else:
                self._close(*charge, refund=True)

    def hold(self, url_id: int, url: str, links: Sequence[tuple[int, str]]) -> None:
        """Let the new links of a thin page wait."""
        position = self._member_of[url_id]
        words = address_words(url)
        own_words = set(words)
        for link, address in links:
            theirs = address_words(address)
            rank = min(2 * len(own_words.intersection(theirs)) + extends(words, theirs), _LAST_RANK)
            if self._waits_in[link] != position or rank < self._waits_at[link]:
                self._waits_in[link] = position
                self._waits_at[link] = rank
                self._states[link] = UrlState.TRAP
                self._groups[position - 1].waiting[rank].append((link, url_id))
        self._changed[position] = None

    def release(self) -> Iterator[Release]:
        """The waiting links that there is budget for. Each must be queued before the next is taken."""
        changed, self._changed = self._changed, {}
        for position in changed:
            group = self._groups[position - 1]
            for rank, waiting in sorted(group.waiting.items()):
                spent = sum(count for each, count in group.spent.items() if each <= rank)
                budget = limits.TRAP_REQUESTS + group.earned - spent
                while waiting and budget > 0:
                    link, origin = waiting.popleft()
                    if self._states[link] in QUEUEABLE:
                        self._charges[link] = position, rank
                        group.spent[rank] += 1
                        group.out += 1
                        budget -= 1
                        yield link, origin
                if not waiting:
                    del group.waiting[rank]

    def undecided(self) -> list[int]:
        """The waiting links of the groups that a limit interrupted. These might have earned more."""
        return [link for group in self._groups if group.out for link in self._waiting(group)]

    def signatures(self) -> set[int]:
        """Of the pages that used up the budget of a group that was cut, if they resemble the links that it cut."""
        found = set()
        for group in self._groups:
            if not group.out and (cut := self._urls_of(self._waiting(group))):
                kinds = {(likeness.area_of(address_words(url)), "?" in url) for url in cut}
                found |= {signature for signature, kind in group.signatures if kind in kinds}
        return found

    def _waiting(self, group: _Group) -> list[int]:
        links = (link for waiting in group.waiting.values() for link, _ in waiting)
        return [link for link in links if self._states[link] == UrlState.TRAP]

    def _settle(self, page: JudgedPage, position: int, rank: int) -> None:
        group = self._groups[position - 1]
        if not page.judgement.thin:
            refund = True
            if self._is_rich[page.url_id]:
                group.reward(page.url_id)
        elif page.has_new_links:
            refund = self._is_new_subfolder(page) and group.allows()
        else:
            refund = not self._is_empty_date(page)
            if page.listable and not rank and not page.judgement.copy and group.allows():
                group.earned += _EARNING
        if not refund:
            group.signatures |= _signatures(page)
        self._close(position, rank, refund)

    def _close(self, position: int, rank: int, refund: bool) -> None:
        group = self._groups[position - 1]
        group.out -= 1
        group.spent[rank] -= refund
        self._changed[position] = None

    def _is_new_subfolder(self, page: JudgedPage) -> bool:
        """A tree of link-only categories names each of them anew, where filters repeat the same few words."""
        judgement = page.judgement
        is_named = bool(judgement.words) and judgement.words[-1].isalpha()  # the address / has no words
        if not judgement.new_folder or judgement.copy or "?" in page.url or not is_named:
            return False
        return page.url.startswith(self._urls_of([page.origin])[0].rstrip("/") + "/")

    def _is_empty_date(self, page: JudgedPage) -> bool:
        """The days of a calendar's month are dead ends, but there are thirty for each month."""
        words = page.judgement.words
        return likeness.is_dated(words) and likeness.is_dated(address_words(self._urls_of([page.origin])[0]))

    def _join(self, page: JudgedPage) -> None:
        judgement = page.judgement
        area = likeness.area_of(judgement.words)
        position = self._member_of[page.origin]
        if position:
            group = self._groups[position - 1]
            if not (judgement.copy or judgement.title == group.title or area == group.area):
                position = 0
        look = likeness.look_of(0 if judgement.derived else judgement.title, judgement.words)
        if position := position or self._by_look.get(look, 0):
            group = self._groups[position - 1]
            is_rich = self._is_rich
            group.credit([link for link in page.links if is_rich[link]])
        elif page.has_new_links:
            group = _Group(judgement.title, area, page.links)
            self._groups.append(group)
            position = self._by_look[look] = len(self._groups)
        else:
            return
        self._member_of[page.url_id] = position
        self._changed[position] = None
        if page.has_new_links:
            group.signatures |= _signatures(page)


def _signatures(page: JudgedPage) -> set[tuple[int, tuple[bytes, bool]]]:
    """The page's signatures, each with the kind of address that it has.

    The first pages of a series come before it can be told as derived, so a derived page stands for those too.
    """
    judgement = page.judgement
    has_query = "?" in page.url
    kind = likeness.area_of(judgement.words), has_query
    return {
        (likeness.signature_of(judgement.title, judgement.words, has_query, is_derived), kind)
        for is_derived in {False, judgement.derived}
    }
