"""URL families: the addresses that one piece of a template makes.

| Kind     | Its members                                            | Example              |
|----------|--------------------------------------------------------|----------------------|
| QUERY    | extend one page type by one set of parameter names     | /shop/*?page&sort    |
| SUFFIX   | extend ten or more pages by the same folder or file    | */reviews/add/       |
| NUMBERED | extend one page type by a number                       | /tag/*/page/N/       |

A parameter with a few recurring words as its values chooses what a script does, so each value has a family of its
own: /wiki/*?action=edit, and /?q=node/N. URLs with no known base, such as /item.php?id=7, are grouped by their path.
"""

import math
from array import array
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from crawler.columns import Flags, Numbers, ids_of
from crawler.keys import KeyTable, key_of, zeros
from crawler.sitemodel.addresses import (
    Extension,
    ending_of,
    extensions_of,
    has_number,
    last_name,
    numbers_in,
    parameters_of,
    without_numbers,
)
from crawler.sitemodel.census import Census
from crawler.sitemodel.page_types import PageTypes
from crawler.sitemodel.site import CrawledSite
from crawler.web.blocks import COMMON
from crawler.web.urls import path_of

MANY = 10  # pages. What happens to this many is the work of a template
_FEW_VALUES = 12  # a parameter with more names items, and does not choose among actions
_RECURRING = 5  # URLs with one value
_EARLY_PAGES = 4  # /page/2/ is pagination even if it is the only one
_MOST_GROUPS = 5_000  # past this, as where every path of a site has a query, the depth of a path stands for it
_MOST_BASES = 10_000  # whose lowest number is noted
_LARGEST_STEP = 500  # items on one page of a listing


class Kind(Enum):
    QUERY = auto()
    SUFFIX = auto()
    NUMBERED = auto()


class _Key(NamedTuple):
    kind: Kind
    scope: str  # the name of its bases' type, or a path
    addition: str  # the suffix, or the sorted parameter names


@dataclass(eq=False)
class Family:
    kind: Kind
    name: str
    ids: Numbers  # all of its URLs, whatever they responded and whether or not they were fetched
    names: str = ""  # of its parameters
    has_choices: bool = False  # a parameter of it has several words as values
    is_paging: bool = False  # each base is extended by a series such as 2, 3, 4 or 20, 40, 60
    number: int = 0  # its position in the list of families, plus one


class Families(NamedTuple):
    all: list[Family]
    column: Numbers  # for each URL id, its family's number, or 0
    bases: Numbers  # for each URL id, the nearest HTML page that it extends, or 0


@dataclass
class _Group:
    ids: "array[int]" = field(default_factory=lambda: array("I"))
    path: str | None = None  # if all have the same, and else ""
    words: dict[str, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))  # by parameter name
    lowest: dict[int, int] = field(default_factory=dict)  # the number that is added to each base
    highest: int = 0
    step: int = 0
    numbered: int = 0

    def add(self, url_id: int, url: str, base: int, added: str) -> None:
        self.ids.append(url_id)
        path = path_of(url).partition("?")[0]
        self.path = path if self.path in (None, path) else ""
        for name, value in parameters_of(url):
            if len(counts := self.words[name]) <= _FEW_VALUES:
                counts[without_numbers(value)] += 1
        if len(numbers := numbers_in(added)) == 1:
            self.numbered += 1
            if base in self.lowest or len(self.lowest) < _MOST_BASES:
                self.lowest[base] = min(self.lowest.get(base, numbers[0]), numbers[0])
            self.highest = max(self.highest, numbers[0])
            self.step = math.gcd(self.step, numbers[0])

    def is_paging(self) -> bool:
        begin_early = sum(number <= max(2 * self.step, 2) for number in self.lowest.values())
        is_series = self.highest > 1 and self.step <= _LARGEST_STEP and 2 * begin_early >= len(self.lowest)
        return is_series and 2 * self.numbered > len(self.ids)

    def recurring(self) -> set[tuple[str, str]]:
        few = {name: counts for name, counts in self.words.items() if 1 < len(counts) <= _FEW_VALUES}
        return {(name, value) for name, counts in few.items() for value in counts if counts[value] >= _RECURRING}


def find_families(site: CrawledSite, census: Census, types: PageTypes) -> Families:
    size = len(census.pages)
    grouping = _Grouping(site, census, types)
    for url_id, url in site.urls(ids_of(_may_be_members(site))):
        grouping.add(url_id, url)
    bases = np.frombuffer(grouping.bases, np.uint32)
    repeats_name = census.names == census.names[bases]
    found = (each for key, group in grouping.groups.items() for each in _families_of(site, repeats_name, key, group))
    families = sorted(found, key=lambda family: family.name)
    column = np.zeros(size, np.uint32)
    for number, family in enumerate(families, 1):
        family.number = number
        column[family.ids] = number
    return Families(families, column, bases * (column > 0))


class _Grouping:
    """A site can have as many suffixes as pages, so a suffix gets its group only when a second URL has it."""

    def __init__(self, site: CrawledSite, census: Census, types: PageTypes) -> None:
        self.groups: dict[_Key, _Group] = defaultdict(_Group)
        self.bases = zeros("I", len(census.pages))
        self._site = site
        self._types = types
        self._firsts = KeyTable()

        @lru_cache(maxsize=4096)  # neighbours ask for the same folders
        def page_at(url: str) -> int:
            url_id = site.find(url)
            return url_id if census.pages[url_id] else 0

        self._page_at = page_at

    def add(self, url_id: int, url: str) -> None:
        if not (found := self._place_of(url_id, url)):
            return
        key, added = found
        is_page_two = key.kind is Kind.NUMBERED and numbers_in(added)[0] < _EARLY_PAGES
        if key.kind is not Kind.QUERY and key not in self.groups:
            first = self._firsts.claim(key_of(key.scope + key.addition), url_id)
            if not (first or is_page_two):
                return
            if first and (earlier := self._place_of(first, first_url := self._site.url(first))):
                self.groups[key].add(first, first_url, self.bases[first], earlier[1])
        self.groups[key].add(url_id, url, self.bases[url_id], added)

    def _place_of(self, url_id: int, url: str) -> tuple[_Key, str] | None:
        """The key of its group, and the numbers that it adds to its base."""
        bases = ((self._page_at(each.base), each) for each in extensions_of(url))
        base, extension = next((each for each in bases if each[0] not in (0, url_id)), (0, Extension(url)))
        self.bases[url_id] = base
        kind = int(self._types.column[base])
        path = path_of(extension.base + "/" * (extension.base.count("/") < 3)).partition("?")[0]
        scope = without_numbers(path) if self._types.is_vague[kind] else self._types.names[kind]
        if "?" in url:
            key = _Key(Kind.QUERY, scope, "&".join(sorted({name for name, _ in parameters_of(url)})))
            if len(self.groups) > _MOST_GROUPS and key not in self.groups:
                key = key._replace(scope="/*" * path.count("/"))
            values = (pair.partition("=")[2] for pair in extension.parameters or url.partition("?")[2].split("&"))
            return key, " ".join(filter(str.isdigit, values))
        if has_number(extension.suffix):
            return _Key(Kind.NUMBERED, scope, without_numbers(extension.suffix)), extension.suffix
        return (_Key(Kind.SUFFIX, "*", "/" * (not extension.in_name) + extension.suffix), "") if base else None


def _may_be_members(site: CrawledSite) -> Flags:
    known = site.facts.fetched | site.facts.held | site.facts.indexable
    known[site.facts.start] = False
    flags = site.facts.held.copy()
    endings = zeros("I", len(known))
    for url_id, url in site.urls(ids_of(known)):
        name = last_name(url.removesuffix("index.html"))
        stem = name.rpartition(".")[0]
        if "?" in url or (stem or name)[-1:].isdigit():
            flags[url_id] = True
        endings[url_id] = key_of(ending_of(name)) >> 32
    column = np.frombuffer(endings, np.uint32)
    names, counts = np.unique(column[known], return_counts=True)
    return flags | (known & np.isin(column, names[counts >= MANY]))


def _families_of(site: CrawledSite, repeats_name: Flags, key: _Key, group: _Group) -> Iterator[Family]:
    ids = np.frombuffer(group.ids, np.uint32)
    if key.kind is Kind.SUFFIX:
        if len(ids) >= MANY:
            yield Family(key.kind, key.scope + key.addition, ids)
    elif key.kind is Kind.NUMBERED:
        name = f"{key.scope.rstrip('/')}/{key.addition}"
        if group.is_paging():
            yield Family(key.kind, name, ids, is_paging=True)
        elif len(group.lowest) >= COMMON and repeats_name[ids].sum() >= max(MANY, len(ids) / 2):
            yield Family(Kind.SUFFIX, name, ids)  # as /topic/post-517 is
    else:
        recurring = group.recurring()
        parts: dict[str, array[int]] = defaultdict(lambda: array("I")) if recurring else {key.addition: group.ids}
        for url_id, url in site.urls(ids) if recurring else ():
            pairs = ((name, without_numbers(value)) for name, value in parameters_of(url))
            chosen = {pair[0]: "=".join(pair) for pair in pairs if pair in recurring}
            parts["&".join(chosen.get(name, name) for name in key.addition.split("&"))].append(url_id)
        has_choices = any(len(counts) > 1 for counts in group.words.values())
        for query, part in parts.items():
            name = f"{group.path or key.scope}?{query}"
            yield Family(key.kind, name, np.frombuffer(part, np.uint32), key.addition, has_choices, group.is_paging())
