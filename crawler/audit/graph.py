"""The link graph. Links stream from the store, and only arrays over the URLs are held."""

from collections.abc import Iterable, Sequence

from crawler.audit.evidence import AuditContext
from crawler.audit.verdicts import LINKERS
from crawler.keys import zeros
from crawler.model.states import UrlState
from crawler.store.pages import Links

_CACHED = int(UrlState.CACHED)
UNREACHED, SEEDED, POINTED_TO, LINKED = range(4)


class Graph:
    def __init__(self, evidence: AuditContext) -> None:
        self._evidence, self._verdicts = evidence, evidence.verdicts
        size = self._verdicts.size
        self.nofollow_inlinks, self.noindex_inlinks = zeros("I", size), zeros("I", size)
        self.leads_on = bytearray(size)
        self._hinted: list[int] = []
        self._measure_depth()
        depth, states = self._verdicts.depth, evidence.states
        self.reached = bytearray(LINKED if clicks >= 0 else UNREACHED for clicks in depth)
        self._spread(self._hinted, POINTED_TO)
        self._spread([*evidence.crawl.seeds, *(move.arrival for move in evidence.store.listed.moves())], SEEDED)
        self._count([number for number, state in enumerate(states) if state >= _CACHED and depth[number] < 0], None)

    def _links(self, ids: Iterable[int]) -> Iterable[tuple[int, Links]]:
        states = self._evidence.states
        return self._evidence.store.pages.links_of([number for number in ids if states[number] >= _CACHED])

    def _measure_depth(self) -> None:
        """Breadth first. A redirect costs no click, so its target is placed along with it."""
        level: list[int] = []
        self._place(self._evidence.crawl.start, 0, 0, level)
        clicks = 0
        while level:
            clicks += 1
            level = self._count(level, clicks)

    def _place(self, number: int, parent: int, clicks: int, level: list[int]) -> None:
        depth, hop = self._verdicts.depth, self._evidence.hop
        while number and depth[number] < 0:
            depth[number], self._verdicts.parent[number] = clicks, parent
            level.append(number)
            number, parent = hop[number], number

    def _count(self, sources: Sequence[int], clicks: int | None) -> list[int]:
        """Count the links of these pages. With `clicks`, place the URLs that they are the first to reach."""
        verdicts, redirects = self._verdicts, self._evidence.redirects
        inlinks, linkers, depth = verdicts.inlinks, verdicts.linkers, verdicts.depth
        level: list[int] = []
        for source, (follow, nofollow, hints) in self._links(sources):
            if redirects[source]:
                continue
            targets = [*follow, *nofollow] if nofollow else follow
            for target in targets:
                count = inlinks[target]
                inlinks[target] = count + 1
                if count < LINKERS:
                    linkers[target * LINKERS + count] = source
                    if clicks and depth[target] < 0:
                        self._place(target, source, clicks, level)
            for target in nofollow:
                self.nofollow_inlinks[target] += 1
            if verdicts.fetched[source] == 2:
                for target in targets:
                    self.noindex_inlinks[target] += 1
            self.leads_on[source] = bool(targets)
            if hints and clicks:
                self._hinted += [hint for hint in hints if depth[hint] < 0]
        return level

    def _spread(self, ids: Iterable[int], mark: int) -> None:
        """Mark all that is not yet reached and that these URLs lead to in any way."""
        reached, level = self.reached, set(ids)
        while level := {number for number in level if number and not reached[number]}:
            for number in level:
                reached[number] = mark
            level = {target for _, links in self._links(level) for targets in links for target in targets}
