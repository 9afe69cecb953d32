"""Tells thin pages from pages with content of their own, as the crawl comes upon them.

Blocks are counted over the pages judged so far, so the first two pages of a series still look rich. That costs a few
requests, and the audit counts again. Every shortcut here errs towards calling a page rich, which keeps it.
"""

from array import array
from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from typing import NamedTuple

from crawler.keys import key_of, zeros
from crawler.model.pages import PageData
from crawler.store.state import Store
from crawler.web import likeness
from crawler.web.blocks import COMMON, SUBSTANTIAL, blocks_of, letters_in
from crawler.web.words import address_words, extends, sum_of_numbers

_MOST_COUNTED = 200_000
_FIRST_SECOND_LOOK = 32  # then the 64th page of a series, the 128th, and so on
_CHOICES_OF_A_FILTER = 4


class _Tally(Counter[Hashable]):
    """Counts in bounded memory. When it is full it forgets what is rare, which can only make a page look richer."""

    def add(self, keys: Iterable[Hashable]) -> None:
        if len(self) > _MOST_COUNTED:
            common = {key: count for key, count in self.items() if count >= COMMON}
            self.clear()
            self.update(common if len(common) < _MOST_COUNTED // 2 else {})
        self.update(keys)


class Judgement(NamedTuple):
    thin: bool
    words: list[bytes]  # of its address
    title: int = 0  # its title's block
    copy: bool = False  # an earlier page was the same throughout
    derived: bool = False
    new_folder: bool = False  # no earlier address ended in the same name
    second_look: list[int] | None = None  # its own blocks, if it should be requested again to see whether they last


class Thinness:
    """Pages must be judged in an order that does not depend on timing."""

    def __init__(self, store: Store, discovered_from: "array[int]") -> None:
        self._store = store
        self._discovered_from = discovered_from
        self._blocks = _Tally()
        self._words = _Tally()
        self._numbered_wordings = _Tally()  # of the pages whose few own letters may be numbers
        self._series = Counter[int]()  # by look: how many rich pages were discovered from an alike page
        self._clocks: set[int] = set()  # the texts whose numbers change from one request to the next
        self.noise: dict[int, int] = {}
        self.derived = array("I")
        # For each URL id, 32-bit hashes that say cheaply whether a closer comparison is worth making.
        self._looks = array("I")
        self._titles = array("I")
        self._wordings = array("I")

    def grow(self, more: int) -> None:
        for column in (self._looks, self._titles, self._wordings):
            column.extend(zeros("I", more))

    def judge(self, url_id: int, url: str, page: PageData, links: Sequence[int], listable: bool) -> Judgement:
        words = address_words(url)
        blocks = blocks_of(page.prints)
        if not blocks:
            return Judgement(False, words)
        last_name = url.rstrip("/").rpartition("/")[2]
        self._words.add({*words, last_name})
        look = self._looks[url_id] = likeness.look_of(blocks[0], words)
        self._titles[url_id] = key_of(page.title or "") >> 32
        self._wordings[url_id] = page.prints.wording >> 32

        is_copy, own = self._count(page.prints.exact, blocks, listable)
        letters = letters_in(own)
        derived = 0 < letters < SUBSTANTIAL and self._is_derived(url_id, page, words, links)
        if derived:
            self.derived.append(url_id)
        thin = likeness.is_thin(letters, self.noise.get(look, 0), derived)
        second_look = own if not thin and self._is_due_for_second_look(url_id, look) else None
        return Judgement(thin, words, blocks[0], is_copy, derived, self._words[last_name] == 1, second_look)

    def look_again(self, url_id: int, own: list[int], again: PageData) -> None:
        """What does not last to a second request is a clock or a counter. A page may have nothing else of its own."""
        if not again.prints.blocks:
            return
        before = self._store.pages.facts(url_id).prints.numbers
        self._clocks.update(text for text, total in again.prints.numbers.items() if before.get(text) != total)
        if set(own).isdisjoint(blocks_of(again.prints)):
            look = self._looks[url_id]
            self.noise[look] = max(self.noise.get(look, 0), letters_in(own) * 3 // 2)

    def _count(self, exact: int, blocks: Sequence[int], listable: bool) -> tuple[bool, list[int]]:
        """Count a page in. Gives whether it is a copy, and its own blocks.

        Pages that cannot be listed are counted apart, so that print views and the like do not make the original thin.
        """
        counts = self._blocks
        if not listable:
            exact = ~exact
        is_copy = exact in counts
        counts.add([exact])
        if is_copy:
            return True, []
        if listable:
            counts.add(blocks)
            return False, [block for block in blocks if counts[block] < COMMON]
        counts.add([~block for block in blocks])
        return False, [block for block in blocks if counts[block] + counts[~block] < COMMON]

    def _is_due_for_second_look(self, url_id: int, look: int) -> bool:
        if self._looks[self._discovered_from[url_id]] != look:
            return False
        self._series[look] += 1
        count = self._series[look]
        return count >= _FIRST_SECOND_LOOK and count.bit_count() == 1

    def _is_derived(self, url_id: int, page: PageData, words: list[bytes], links: Sequence[int]) -> bool:
        return self._narrows(url_id, words) or self._counts_on(url_id, page, words) or self._combines(words, links)

    def _narrows(self, url_id: int, words: list[bytes]) -> bool:
        """It has the title of the page that led to it, and that page's address with more words."""
        origin = self._discovered_from[url_id]
        return self._titles[origin] == self._titles[url_id] and extends(self._words_of(origin), words)

    def _counts_on(self, url_id: int, page: PageData, words: list[bytes]) -> bool:
        """It differs from the two pages before it only by numbers that rise in step with the address: "Rows 41-60"."""
        before = self._discovered_from[url_id]
        first = self._discovered_from[before]
        if not page.prints.numbers or not self._have_no_new_words(url_id, before, first):
            return False
        texts = [page.prints.numbers, *(self._store.pages.facts(each).prints.numbers for each in (before, first))]
        addresses = [sum_of_numbers(each) for each in (words, self._words_of(before), self._words_of(first))]
        series = [[numbers.get(text, 0) for numbers in texts] for text in texts[0].keys() - self._clocks]
        changing = [values for values in series if len(set(values)) > 1]
        return bool(changing) and all(_in_step(values, addresses) for values in changing)

    def _have_no_new_words(self, *ids: int) -> bool:
        """The pages are worded alike, or take turns among a few wordings, as they do with a tip of the day."""
        wordings = [self._wordings[each] for each in ids]
        self._numbered_wordings.add(wordings[:1])
        are_known = all(self._numbered_wordings[wording] >= COMMON for wording in wordings)
        return len(set(wordings)) == 1 or (are_known and len({self._looks[each] for each in ids}) == 1)

    def _combines(self, words: list[bytes], links: Sequence[int]) -> bool:
        """Its address is a new mix of known words, and it offers to add a word or to swap several: a filter."""
        if len(links) < _CHOICES_OF_A_FILTER or len(words) < 3 or any(self._words[word] == 1 for word in words):
            return False
        own_words = set(words)
        choices = Counter[frozenset[bytes]]()  # the links to near addresses, by the word that they drop
        for theirs in map(address_words, self._store.urls.texts(links)):
            dropped = own_words.difference(theirs)
            if theirs[:1] == words[:1] and len(dropped) <= 1 and not own_words.issuperset(theirs):
                choices[frozenset(dropped)] += 1
        return choices.total() >= _CHOICES_OF_A_FILTER and (len(choices) > 1 or frozenset() in choices)

    def _words_of(self, url_id: int) -> list[bytes]:
        return address_words(self._store.urls.text(url_id)) if url_id else []


def _in_step(values: list[int], addresses: list[int]) -> bool:
    """Whether three values lie on one line with the numbers in their addresses."""
    value, before, first = values
    address, address_before, first_address = addresses
    return (value - before) * (address_before - first_address) == (before - first) * (address - address_before)
