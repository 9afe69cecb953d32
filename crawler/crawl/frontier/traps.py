"""The trap rule. Traps are told by repeating content, never by depth or count alone.

A page is barren if it was found from its own family, repeats a text seen there (digits aside), and links to nothing
outside the family that the family had not linked to. Once a family has had its budget of barren pages, the links
from barren pages into it are no longer followed. Links from any other page still are.

Two cases go beyond a family. Copies of one page under fresh tokens also share one budget. And a page that repeats its
parent one folder deeper is cut at once.
"""

from array import array
from collections import Counter
from collections.abc import Sequence

from crawler import limits
from crawler.keys import KeyTable, key_of, zeros
from crawler.model.pages import Fingerprints
from crawler.model.states import UrlState
from crawler.store.state import Store
from crawler.web import traps
from crawler.web.urls import folder_of

_COPIES = 0  # the budget that is no family's
_GENERATIONS = 4  # of deeper look-alikes, where one is not proof enough


class TrapDetector:
    def __init__(self, store: Store, states: bytearray) -> None:
        self._store, self._fates = store, states
        self.discovered_from = array("I")  # the page that first led to each URL
        self._family = array("I")  # 0 until needed
        self._likeness = array("I")
        self._linked_by = array("I")  # a bit for each family, modulo 32, whose repeating pages link here
        self._shapes, self._copies = KeyTable(), KeyTable()
        self._spent: Counter[int] = Counter()
        self._budget_of: dict[int, int] = {}
        self._generation: dict[int, int] = {}

    def grow(self, more: int) -> None:
        for values in (self.discovered_from, self._family, self._likeness, self._linked_by):
            values.extend(zeros("I", more))

    def exhausted(self, number: int) -> bool:
        """Whether a URL that only barren pages link to is past their budget."""
        return self._spent[self._budget_of[self.discovered_from[number]]] >= limits.BARREN_PAGES

    def judge(self, number: int, url: str, prints: Fingerprints, links: Sequence[int]) -> tuple[UrlState, set[int]]:
        """The page's fate, and those of its links that only lead further in."""
        discovered_from = self.discovered_from[number]
        soft404_hash = self._likeness[number] = prints.soft404_hash >> 32
        if (
            soft404_hash
            and soft404_hash == self._likeness[discovered_from]
            and self._is_multiplied(number, url, prints, links)
        ):
            return UrlState.MULTIPLIED, self._unvisited(links)
        if not prints.template_hash:
            return UrlState.FETCHED, set()
        family = self._family[number] = traps.family_of(url)
        repeats = self._shapes.claim(prints.template_hash ^ family << 32)
        address = traps.without_tokens(url)
        if address != url and self._copies.claim(prints.body ^ key_of(address)) and (new := self._unvisited(links)):
            return self._spend(number, _COPIES), new
        if not (repeats and discovered_from) or self._families([discovered_from]) != [family]:
            return UrlState.FETCHED, set()
        kin, bit, reveals = set(), 1 << family % 32, False
        for link, theirs in zip(links, self._families(links)):
            if theirs == family:
                kin.add(link)
            elif not self._linked_by[link] & bit:
                self._linked_by[link] |= bit
                reveals = True
        return (UrlState.FETCHED, set()) if reveals else (self._spend(number, family), kin)

    def _spend(self, number: int, budget: int) -> UrlState:
        self._spent.update({budget, self._family[number]})
        self._budget_of[number] = budget
        return UrlState.BARREN

    def _unvisited(self, links: Sequence[int]) -> set[int]:
        return {link for link in links if self._fates[link] < UrlState.QUEUED}

    def _families(self, ids: Sequence[int]) -> list[int]:
        if unknown := [number for number in ids if not self._family[number]]:
            for number, url in zip(unknown, self._store.urls.texts(unknown)):
                self._family[number] = traps.family_of(url)
        return [self._family[number] for number in ids]

    def _is_multiplied(self, number: int, url: str, prints: Fingerprints, links: Sequence[int]) -> bool:
        discovered_from = self.discovered_from[number]
        parent = self._store.urls.text(discovered_from)
        stem, folder = parent if url.startswith(parent) else folder_of(parent), folder_of(url)
        if not url.startswith(stem) or len(folder) <= len(folder_of(parent)):
            return False
        step = url.removeprefix(stem)
        steps_again = any(
            link.startswith(folder) and link.endswith(step) and len(link) > len(url)
            for link in self._store.urls.texts(links)
        )
        same_text = prints.content == self._store.pages.facts(discovered_from).prints.content
        if not (steps_again or same_text):
            return False
        self._generation[number] = self._generation.get(discovered_from, 0) + 1
        if self._generation[number] < _GENERATIONS and not (steps_again and same_text):
            return False
        while discovered_from in self._generation and self._fates[discovered_from] != UrlState.MULTIPLIED:
            self._fates[discovered_from], discovered_from = UrlState.MULTIPLIED, self.discovered_from[discovered_from]
        return True
