"""The verdict on every URL, as arrays indexed by its number. The reports and `explain` read nothing else."""

from array import array
from collections.abc import Sequence
from typing import Self

from crawler.keys import zeros
from crawler.model.pages import PageData
from crawler.model.results import Page
from crawler.model.verdicts import Reach, Reason
from crawler.store.format1 import PackedVerdicts
from crawler.web import dates
from crawler.web.scope import Rules

LINKERS = 5  # how many of the pages that link to a URL are kept by name
_REASONS, _REACHES = (None, *Reason), (None, *Reach)
_ARRAYS = ("fetched", "depth", "parent", "inlinks", "linkers", "listed_in", "lastmod", "section")
UNFETCHED = PageData()


class Verdicts:
    def __init__(self, size: int) -> None:
        self.size = size
        self.reason: list[Reason | None] = [Reason.NOT_FOUND] * size  # None: in the set. NOT_FOUND: not met
        self.reach: list[Reach | None] = [None] * size
        self.fetched = zeros("B", size)  # 1, or 2 if it is noindex
        self.depth = array("i", [-1]) * size
        self.parent = zeros("I", size)  # the step before it on a shortest path
        self.inlinks = zeros("I", size)
        self.linkers = zeros("I", size * LINKERS)  # the nearest to the start
        self.listed_in = zeros("I", size)  # the first existing sitemap that lists it, counted from 1
        self.lastmod = zeros("I", size)
        self.section = zeros("I", size)  # the one it is in, or would be in
        self.sections: list[str] = [""]
        self.twins: dict[int, int] = {}  # the spelling that is listed in place of each duplicate

    def linkers_of(self, number: int) -> Sequence[int]:
        return self.linkers[number * LINKERS : number * LINKERS + min(self.inlinks[number], LINKERS)]

    def page(self, number: int, url: str, facts: PageData) -> Page:
        reason, depth, lastmod = self.reason[number], self.depth[number], self.lastmod[number]
        return Page(
            url,
            facts.status,
            facts.error,
            facts.redirect_to,
            facts.canonical,
            self.fetched[number] == 2,
            facts.title,
            depth if depth >= 0 else None,
            self.inlinks[number],
            self.listed_in[number] > 0,
            self.reach[number],
            reason is None,
            reason,
            None if reason else self.sections[self.section[number]],
            dates.w3c(lastmod) if lastmod and not reason else None,
        )

    def packed(self, omit: Sequence[str], rules: Rules) -> PackedVerdicts:
        arrays = {name: memoryview(getattr(self, name)).cast("B") for name in _ARRAYS}
        for name, members in (("reason", _REASONS), ("reach", _REACHES)):
            positions = {member: position for position, member in enumerate(members)}
            arrays[name] = memoryview(bytes(map(positions.__getitem__, getattr(self, name))))
        return PackedVerdicts(arrays, tuple(self.sections), self.twins, tuple(omit), rules)

    @classmethod
    def unpacked(cls, packed: PackedVerdicts) -> Self:
        verdicts = cls(0)
        verdicts.size, verdicts.sections, verdicts.twins = (
            len(packed.arrays["reason"]),
            [*packed.sections],
            packed.twins,
        )
        for name in _ARRAYS:
            getattr(verdicts, name).frombytes(packed.arrays[name])
        verdicts.reason = [_REASONS[position] for position in packed.arrays["reason"]]
        verdicts.reach = [_REACHES[position] for position in packed.arrays["reach"]]
        return verdicts
