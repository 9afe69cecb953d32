"""What the members of a family show, measured on a sample. `verdicts.py` draws the conclusions.

A member's *owner* is the page that it belongs to: its base, or else the page that leads to it. Its *items* are the
pages that it links to, apart from the frame, its own family and other URLs of the same page. A sentence is its *own*
if no listed page, no other member and not its base has it.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from crawler.columns import Flags, Numbers, ids_of
from crawler.model.pages import Position
from crawler.sitemodel.addresses import parameters_of
from crawler.sitemodel.census import Census, name_of, name_words
from crawler.sitemodel.families import MANY, Families, Family
from crawler.sitemodel.frame import Frame
from crawler.sitemodel.page_types import PageTypes
from crawler.sitemodel.site import CrawledSite, Page
from crawler.web.blocks import COMMON, is_picture, key_of_block, keys_of_blocks, letters_in, sentences_of
from crawler.web.words import words_of

PLAIN = 0  # in the place of a family's number: the listed pages that are in no family
_MOST_FAMILIES = 4  # a sentence in more, such as "No products match your filters", is part of a template
_MOST_ITEMS = 10  # of one member, that are read to compare its teasers with
_A_LIST = 3  # items


class Learned(NamedTuple):
    site: CrawledSite
    census: Census
    types: PageTypes
    frames: list[Frame]  # by type
    menu: frozenset[int]  # what any of them links to
    families: Families

    def frame_of(self, url_id: int) -> Frame:
        return self.frames[int(self.types.column[url_id])]

    def parent_of(self, page: Page) -> Page | None:
        """The HTML page before it on a shortest path."""
        parent = int(self.site.facts.parent[page.url_id])
        return self.site.page(parent) if self.census.pages[parent] else None

    def sentences(self, page: Page) -> list[int]:
        """Those outside the frame."""
        frame = self.frame_of(page.url_id).keys
        return [block for block in sentences_of(page.data.prints) if key_of_block(block) not in frame]


class Holders:
    """Which pages show each of some sentences, names and texts, as a count for each family."""

    def __init__(self, learned: Learned, counted: Flags, wanted: Iterable[Page]) -> None:
        keys = {key for page in wanted for key in _keys(learned, page)}
        self._counts: dict[int, Counter[int]] = defaultdict(Counter)
        seen: set[tuple[int, int]] = set()
        for page in learned.site.pages(ids_of(counted)) if keys else ():
            family = int(learned.families.column[page.url_id])
            if (held := keys.intersection(_keys(learned, page))) and not (family and _is_copy(page, family, seen)):
                for key in held:
                    self._counts[key][family] += 1

    def of(self, key: int) -> Mapping[int, int]:
        return self._counts.get(key, {})

    def is_listed(self, key: int, listed: Collection[int]) -> bool:
        return any(family in listed for family in self.of(key))


def _keys(learned: Learned, page: Page) -> list[int]:
    return [*keys_of_blocks(page.data.prints), int(learned.census.names[page.url_id]), page.data.prints.wording]


def _is_copy(page: Page, family: int, seen: set[tuple[int, int]]) -> bool:
    """Two spellings of one member count once. The set is emptied before it takes much memory."""
    if len(seen) > 100_000:
        seen.clear()
    size = len(seen)
    seen.add((family, page.data.prints.exact))
    return len(seen) == size


class Inlinks(NamedTuple):
    """What links to the URLs of families, and to the plain URLs that may be in a trap."""

    from_outside: Flags  # a listed page that is not its base
    from_base: Flags  # unless that is in its own family
    from_own_family: Flags  # a member that is not noindex
    from_others: Numbers  # how many pages that are neither its base nor in its family
    from_families: dict[int, set[int]]  # for each family, the others that link to it

    def from_listed(self, ids: Numbers) -> Flags:
        linked: Flags = self.from_outside[ids] | self.from_base[ids]
        return linked


def find_inlinks(learned: Learned, listed: Flags, suspects: Flags) -> Inlinks:
    column, bases = learned.families.column, learned.families.bases
    from_outside, from_base, from_own_family = (np.zeros(len(column), np.bool_) for _ in range(3))
    from_others = np.zeros(len(column), np.uint32)
    from_families = defaultdict(set)
    for every_source, every_target in learned.site.all_links(ids_of(learned.census.pages & suspects.any())):
        sources, targets = every_source[suspects[every_target]], every_target[suspects[every_target]]
        is_base = bases[targets] == sources
        is_own = (column[targets] == column[sources]) & (column[sources] > 0)
        from_base[targets[is_base & ~is_own]] = True
        np.add.at(from_others, targets[~is_own & ~is_base], np.uint32(1))
        from_outside[targets[listed[sources] & ~is_base]] = True
        from_own_family[targets[is_own & ~learned.site.facts.noindex[sources]]] = True
        for pair in np.unique(column[targets].astype(np.uint64) << np.uint64(32) | column[sources]).tolist():
            if (source := pair & 0xFFFF_FFFF) not in (PLAIN, pair >> 32):
                from_families[pair >> 32].add(source)
    return Inlinks(from_outside, from_base, from_own_family, from_others, from_families)


class Reader:
    """Reads members and the pages around them. Many members share one base."""

    def __init__(self, learned: Learned) -> None:
        self.learned = learned
        self.page = lru_cache(maxsize=512)(learned.site.page)
        self.links = lru_cache(maxsize=512)(self._links)

    def _links(self, url_id: int) -> dict[int, Position]:
        """Those outside the frame that lead to other indexable pages."""
        site, census = self.learned.site, self.learned.census
        frame = self.learned.frame_of(url_id).links
        has_telling_name = bool(name_words(self.page(url_id)) - census.site_words)

        def is_other_page(target: int) -> bool:
            may_be_same = has_telling_name or self.learned.families.bases[target]
            return target != site.facts.start and not (may_be_same and census.names[target] == census.names[url_id])

        links = ((site.arrival(target), place) for target, place in site.links(url_id).items() if target not in frame)
        return {target: place for target, place in links if site.facts.indexable[target] and is_other_page(target)}


class Member:
    def __init__(self, reader: Reader, family: Family, page: Page) -> None:
        learned = self._learned = reader.learned
        self._reader = reader
        self._family = family
        self.page = page
        self.url_id = page.url_id
        self.traits = page.traits
        self.name = name_of(page)
        self.name_key = int(learned.census.names[page.url_id])
        self.words = name_words(page)
        self.sentences = learned.sentences(page)
        base, parent = int(learned.families.bases[page.url_id]), int(learned.site.facts.parent[page.url_id])
        self.base = reader.page(base) if base else None
        self.parent = reader.page(parent) if learned.census.pages[parent] else None
        self._base_keys = set(keys_of_blocks(self.base.data.prints)) if self.base else set()

    # Its name

    @property
    def has_telling_name(self) -> bool:
        return bool(self.words - self._learned.census.site_words)

    def is_named_after(self, other: Page | None) -> bool:
        """As "History of Rose" and "Rose, page 2" are after "Rose"."""
        if not other:
            return False
        words = name_words(other)
        telling = words - self._learned.census.site_words
        return words == self.words or (bool(telling) and telling <= self.words)

    @cached_property
    def owner(self) -> int:
        """The 0 of a member that only its own family leads to is no owner."""
        is_outside = self.parent and self._learned.families.column[self.parent.url_id] != self._family.number
        parent = self.parent.url_id if self.parent and is_outside else 0
        return parent if not self.base or (parent and self.is_named_after(self.parent)) else self.base.url_id

    @property
    def has_name_of_owner(self) -> bool:
        return self.is_named_after(self.base) or (self.owner > 0 and self.is_named_after(self._reader.page(self.owner)))

    @property
    def adds_to_name(self) -> bool:
        return self.base is not None and bool(self.words - name_words(self.base))

    @property
    def names_its_choice(self) -> bool:
        """As "Hat in red" does at /hat?colour=red."""
        added = self.words - name_words(self.base) if self.base else frozenset()
        return any(added.intersection(words_of(value.encode())) for _, value in parameters_of(self.page.url))

    # Its links

    @cached_property
    def items(self) -> dict[int, Position]:
        column = self._learned.families.column
        base = self.base.url_id if self.base else 0
        links = self._reader.links(self.url_id).items()
        return {target: place for target, place in links if column[target] != self._family.number and target != base}

    @cached_property
    def new_items(self) -> list[int]:
        """Those that its base, or else the page before it, does not link to."""
        other = self.base or self.parent
        known = self._reader.links(other.url_id) if other else {}
        return [target for target in self.items if target not in known and not (other and target == other.url_id)]

    @property
    def lists(self) -> bool:
        return bool(self.new_items) or sum(place is Position.CONTENT for place in self.items.values()) >= _A_LIST

    @cached_property
    def lists_what_base_lists(self) -> bool:
        """Whether the base links to pages of the type of most of its items, as page one of a listing does."""
        types, families = self._learned.types.column, self._learned.families.column
        kinds = Counter(int(types[target]) for target in self.new_items or self.items)
        if not (self.base and kinds):
            return False
        kind = min(kinds, key=lambda each: (-kinds[each], self._learned.types.names[each]))
        links = self._reader.links(self.base.url_id)
        return any(types[target] == kind and families[target] != self._family.number for target in links)

    @property
    def has_links_of_base(self) -> bool:
        links = self._reader.links(self.base.url_id) if self.base else {}
        return list(self.items) == [
            each for each in links if self._learned.families.column[each] != self._family.number
        ]

    @cached_property
    def is_teasers(self) -> bool:
        """Whether its text is summaries under linked headings. The posts of a thread say more than their authors."""
        if not self.traits.has_teasers or len(self.new_items) < _A_LIST:
            return False
        pages = [self._reader.page(item) for item in self.new_items[:_MOST_ITEMS] if self._learned.census.pages[item]]
        in_items = sum(letters_in(self._learned.sentences(page)) for page in pages) / max(len(pages), 1)
        return in_items * len(self.new_items) >= letters_in(self.sentences)

    # Its content

    @property
    def is_base_again(self) -> bool:
        """As ?page=1 is, even where a counter of views has moved."""
        if not self.base or self.name != name_of(self.base):
            return False
        mine, theirs = self.page.data.prints, self.base.data.prints
        has_same_pictures = {key_of_block(block) for block in self.sentences if is_picture(block)} <= self._base_keys
        return mine.exact == theirs.exact or (
            (mine.wording, mine.prices) == (theirs.wording, theirs.prices) and has_same_pictures and not self.new_items
        )

    @property
    def repeats_base(self) -> bool:
        """Whether it shows most of the base's text."""
        theirs = self._learned.sentences(self.base) if self.base else []
        mine = set(keys_of_blocks(self.page.data.prints))
        return 2 * letters_in(block for block in theirs if key_of_block(block) in mine) > letters_in(theirs)

    @property
    def has_text_that_base_lacks(self) -> bool:
        """However short."""
        keys = set(keys_of_blocks(self.page.data.prints)) - self._learned.frame_of(self.url_id).keys
        return bool(keys - self._base_keys) and not (self.base and self.traits.prose == self.base.traits.prose)

    def repeats(self, holders: Holders, listed: Collection[int]) -> bool:
        """Whether listed pages show most of its text, apart from what many have, such as a tip of the day."""

        def listed_holders(block: int) -> int:
            return sum(count for family, count in holders.of(key_of_block(block)).items() if family in listed)

        rare = [block for block in self.sentences if listed_holders(block) < MANY]
        return 2 * letters_in(filter(listed_holders, rare)) > letters_in(rare)

    def own_letters(self, holders: Holders, listed: Collection[int]) -> int:
        """Of its own sentences and pictures. A few changed sentences, as an old revision has, count for nothing."""

        def is_own(key: int) -> bool:
            families = holders.of(key)
            is_rare = families.get(self._family.number, 0) < COMMON - 1 and len(families) <= _MOST_FAMILIES
            return is_rare and key not in self._base_keys and not holders.is_listed(key, listed)

        own = [block for block in self.sentences if is_own(key_of_block(block))]
        pictures = list(filter(is_picture, own))
        letters = letters_in(own) - letters_in(pictures)
        text = letters_in(self.sentences) - letters_in(filter(is_picture, self.sentences))
        return (letters if 3 * letters >= text else 0) + (0 if self._are_thumbnails(pictures) else letters_in(pictures))

    def _are_thumbnails(self, pictures: list[int]) -> bool:
        most_items = len(self.new_items) if self._family.is_paging else 2 * len(pictures)
        return bool(pictures) and self.base is not None and len(pictures) <= len(self.new_items) <= most_items

    def base_has_own_text(self, holders: Holders) -> bool:
        """Or none at all. A base that only repeats other pages is a listing."""
        theirs = self._learned.sentences(self.base) if self.base else []
        shared = [block for block in theirs if holders.of(key_of_block(block)).get(PLAIN, 0) > self._is_base_plain]
        return 2 * letters_in(shared) <= letters_in(theirs)

    @property
    def _is_base_plain(self) -> bool:
        return self.base is not None and not self._learned.families.column[self.base.url_id]

    @property
    def shows_only_pictures_of_parent(self) -> bool:
        theirs = self._learned.sentences(self.parent) if self.parent else []
        keys = {key_of_block(block) for block in theirs}
        is_enlarged = all(is_picture(block) and key_of_block(block) in keys for block in self.sentences)
        return bool(self.sentences) and is_enlarged and not all(map(is_picture, theirs))
