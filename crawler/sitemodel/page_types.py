"""Page types: the pages that one template makes.

Two pages are of one type if they share 60% of their class names, leaving aside those that the whole site has and those
that hardly any page has. So /rose-notes/ with `post byline tags` and /rose-box/ with `product price stock` differ,
however alike their paths are. Where class names say nothing, the pattern of the path decides.

A type is named by what most of its paths share, such as /catalogue/*/, and keeps that name in later runs.
"""

from array import array
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import unquote

import numpy as np

from crawler.columns import Flags, Numbers, column_of, ids_of
from crawler.keys import zeros
from crawler.sitemodel.addresses import has_number
from crawler.sitemodel.census import Census
from crawler.sitemodel.site import CrawledSite, Page
from crawler.web.urls import path_of

_ALIKE = 0.6  # of two pages' names. On the engines of the drill, optional parts of a template stay above this
_SITE_WIDE = 0.9  # of the pages. Not all, since an error page or a pop-up may lack the site's frame
_A_BADGE = 3  # names by which pages with one pattern may differ in any case, as a product on sale does
_MOST_TEMPLATES = 200  # each new set of names is compared with all of them
_A_FOLDER = 5  # pages. A folder with fewer is a `*` in a pattern
_NAMED_FOLDERS = 2  # deeper folders are always `*`, or a manual would have a type for each chapter
_A_SUFFIX = 10  # pages that end in one name, such as /reviews/
_NAMING_SAMPLE = 50  # pages of a type, whose paths name it


class TypeNames(NamedTuple):
    """Those of the last crawl."""

    names: Sequence[str] = ()
    column: bytes = b""  # packed: for each URL id, a position in `names`


class PageTypes(NamedTuple):
    column: Numbers  # for each URL id, its type's position in `names`; 0 for what is no HTML page
    names: list[str]
    is_vague: Flags  # by type: all that its pages have in common is the depth of their paths


class PathPatterns:
    """/plants/rose/reviews/ has the pattern /plants/*/reviews/, if many pages begin and many end like it."""

    def __init__(self, urls: Iterable[str]) -> None:
        paths = [_names(path) for path in {path_of(url).partition("?")[0] for url in urls}]
        folders = Counter(names[:depth] for names in paths for depth in range(1, len(names))[:_NAMED_FOLDERS])
        endings = Counter(names[-depth:] for names in paths for depth in (1, 2) if len(names) > depth)
        self._folders = {folder for folder, count in folders.items() if count >= _A_FOLDER}
        self._endings = {name for name, count in endings.items() if count >= _A_SUFFIX}

    def of(self, url: str) -> str:
        path = path_of(url).partition("?")[0]
        names = _names(path)
        if "?" in url and "." in names[-1]:  # a script, such as /item.php
            return path
        return "/" + "/".join(self._part(names, at) for at in range(len(names))) + "/" * (path[-1] == "/" != path)

    def _part(self, names: tuple[str, ...], at: int) -> str:
        is_fixed = not names[at] or names[: at + 1] in self._folders or names[at:] in self._endings
        return names[at] if is_fixed and not has_number(names[at]) else "*"


def _names(path: str) -> tuple[str, ...]:
    return tuple(path.strip("/").split("/"))


class _Templates:
    """Each template is known by the telling class names of its commonest kind of page."""

    def __init__(self, sample: Sequence[Page], patterns: PathPatterns) -> None:
        # Each path and title counts once, so that the views of one listing do not outweigh the site.
        distinct = {
            (page.url.partition("?")[0], page.data.title, page.traits.classes): page for page in sample
        }.values()
        users = Counter(name for page in distinct for name in array("H", page.traits.classes))
        rare = max(2, len(distinct) // 500)
        self._telling = {name for name, count in users.items() if rare <= count < _SITE_WIDE * len(distinct)}
        self._leaders: list[tuple[frozenset[int], str]] = []
        self.of = lru_cache(maxsize=4096)(self._nearest)
        kinds = Counter((self._names_of(page.traits.classes), patterns.of(page.url)) for page in distinct)
        for names, pattern in sorted(kinds, key=lambda kind: (-kinds[kind], kind[1], sorted(kind[0]))):
            if self._match(names, pattern) is None and len(self._leaders) < _MOST_TEMPLATES:
                self._leaders.append((names, pattern))

    def _names_of(self, classes: bytes) -> frozenset[int]:
        return frozenset(self._telling.intersection(array("H", classes)))

    def _nearest(self, classes: bytes, pattern: str) -> int | None:
        """None if the class names say nothing."""
        position = self._match(self._names_of(classes), pattern)
        return position if position is not None and self._leaders[position][0] else None

    def _match(self, names: frozenset[int], pattern: str) -> int | None:
        for position, (leader, leader_pattern) in enumerate(self._leaders):
            is_alike = names and len(names & leader) >= _ALIKE * len(names | leader)
            is_same_folder = pattern == leader_pattern and "*" in pattern and pattern.strip("/*")
            if is_alike or names == leader or (is_same_folder and len(names ^ leader) <= _A_BADGE):
                return position
        return None


def learn_types(site: CrawledSite, census: Census, earlier: TypeNames) -> PageTypes:
    sample = list(site.pages(census.sample))
    patterns = PathPatterns(page.url for page in sample)
    templates = _Templates(sample, patterns)
    del sample
    found: dict[int | str, int] = {}  # a template, or else a pattern
    numbers = zeros("I", len(census.pages))
    for page in site.pages(ids_of(census.pages)):
        pattern = patterns.of(page.url)
        template = templates.of(page.traits.classes, pattern)
        numbers[page.url_id] = found.setdefault(pattern if template is None else template, len(found) + 1)
    column = np.frombuffer(numbers, np.uint32)
    is_vague = np.array([True, *(isinstance(kind, str) and not kind.strip("/*") for kind in found)])
    return PageTypes(column, _name_types(site, census, column, earlier), is_vague)


def members_by_type(column: Numbers) -> dict[int, Numbers]:
    ids = ids_of(column > 0)
    ids = ids[np.argsort(column[ids], kind="stable")]
    types, starts = np.unique(column[ids], return_index=True)
    return dict(zip(types.tolist(), np.split(ids, starts[1:])))


def _name_types(site: CrawledSite, census: Census, column: Numbers, earlier: TypeNames) -> list[str]:
    """An earlier name goes to the type with most of the pages that bore it. A second /* is called /* (2)."""
    members = members_by_type(column)
    before = column_of(earlier.column, np.uint32, len(column))
    bearers: dict[int, Counter[int]] = defaultdict(Counter)
    for kind, ids in members.items():
        for old, count in zip(*(each.tolist() for each in np.unique(before[ids], return_counts=True))):
            if old:
                bearers[old][kind] = count
    names: dict[int, str] = {}
    for old, kinds in sorted(bearers.items(), key=lambda each: -each[1].total()):
        names.setdefault(kinds.most_common(1)[0][0], earlier.names[old])
    taken = set(names.values())

    def importance(kind: int) -> tuple[int, int]:
        return -int(site.facts.indexable[members[kind]].sum()), int(census.lots[members[kind]].min())

    for kind in sorted(members.keys() - names, key=importance):
        urls = [site.url(url_id) for url_id in census.sample_of(members[kind], _NAMING_SAMPLE)]
        name = wanted = _common_pattern(urls)
        number = 1
        while name in taken:
            name = f"{wanted} ({(number := number + 1)})"
        taken.add(name)
        names[kind] = name
    return ["", *(names[kind] for kind in range(1, len(members) + 1))]


def _common_pattern(urls: list[str]) -> str:
    """Each part of the path that most of them share, and `*` for the others."""
    paths = [path.split("/") for path in sorted({path_of(url).partition("?")[0] for url in urls})]
    length = Counter(map(len, paths)).most_common(1)[0][0]
    places = zip(*(path for path in paths if len(path) == length))
    votes = (Counter(names).most_common(1)[0] + (len(names),) for names in places)
    return unquote("/".join(name if count > _ALIKE * total else "*" for name, count, total in votes))
