"""Which of the files that pages load, and of their links to other sites, a run requests. It makes no request.

A shop of 3,000 pages can name 150,000 addresses of pictures, nearly all of them healthy and the same as last night.

| The target                                             | Is requested                                               |
|--------------------------------------------------------|------------------------------------------------------------|
| is new, or was not healthy at its last check           | in every run                                               |
| is among the site's own files that most pages load     | in every run                                               |
| is any other healthy file of the site                  | in rotation, those checked longest ago first               |
| is healthy and on another host                         | once its check is older than `limits.EXTERNAL_FRESH`       |
| is only another size of a picture                      | if its picture is in the run's sample. Where one of those  |
|                                                        | is broken and its picture is not, that size of all pictures |

Sizes are told apart by their place among a picture's addresses, since one template writes them in one order. If the
sample finds `rose.jpg` healthy and its second size `rose.jpg?w=8` broken, the second size of every picture is checked.
"""

from collections.abc import Callable
from enum import IntEnum
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from crawler import limits
from crawler.model.pages import LinkKind
from crawler.model.states import WITH_LINKS
from crawler.store.resources import Health, LinkCheck, SheetLinks, loaded_sheets
from crawler.store.state import Store

Ids = NDArray[np.intp]
_PAGES_AT_A_TIME = 500  # whose links are counted together. It bounds the memory that they take
_MANY_PAGES = 5  # a file that fewer load is a page's own, and no part of a template
_SAMPLED_LOGOS = 2  # of the pictures in the sample, so many are those that most pages load, as a fault there shows most
_HEALTHS = {health: code for code, health in enumerate(Health, 1)}  # 0 stands for no check
_OK, _BROKEN = _HEALTHS[Health.OK], _HEALTHS[Health.BROKEN]
_TARGET = np.dtype([
    ("loads", np.uint32),  # how many pages use it
    ("kind", np.uint8),  # one that is both loaded and linked to counts as loaded
    ("is_main", np.bool_),  # some page uses it otherwise than as another size of a picture
    ("picture", np.uint32),  # for another size: the picture's main address
    ("place", np.uint8),  # and its place among that picture's addresses
    ("where", np.uint8),
    ("health", np.uint8),  # at its last check
    ("requested_in", np.uint32),  # the number of that crawl
    ("is_fresh", np.bool_),
    ("is_taken", np.bool_),  # a round of this run has had it
])  # fmt: skip


class Where(IntEnum):
    NOT_WANTED = 0  # the options, robots.txt or its address forbid the request
    OWN = 1
    ELSEWHERE = 2


class Plan:
    """Gives the targets in rounds, since a style sheet names more of them, and a faulty sample asks for more."""

    def __init__(self, store: Store, crawl_id: int, where: Callable[[str, LinkKind], Where], *, restart: bool) -> None:
        self._store = store
        self._crawl_id = crawl_id
        self._where = where
        self._targets = np.zeros(store.resources.targets.size, _TARGET)
        self._pages = self._count_uses()
        sheets = store.resources.style_sheets.get() or {}
        for _, links in loaded_sheets(sheets, self._targets["loads"].__getitem__):
            self._count_sheet(links)
        self._locate(np.flatnonzero(self._targets["loads"]))
        self._read_last_checks(restart=restart)

    def kind(self, target_id: int) -> LinkKind:
        return LinkKind(self._targets["kind"][target_id])

    def requested_in(self, target_id: int) -> int:
        return int(self._targets["requested_in"][target_id])

    def still_healthy(self) -> list[int]:
        """The targets that count as healthy by an earlier check, unless this run requests them and finds otherwise."""
        targets = self._targets
        holds = (targets["where"] == Where.OWN) | ((targets["where"] == Where.ELSEWHERE) & targets["is_fresh"])
        return np.flatnonzero(holds & (targets["health"] == _OK)).tolist()

    def everything(self) -> list[int]:
        """For a built folder, where a check costs no request: all its files, and the other hosts' that are due."""
        return self._take(self._due() | (self._targets["where"] == Where.OWN))

    def first_round(self) -> list[int]:
        targets = self._targets
        is_own = targets["where"] == Where.OWN
        is_healthy = targets["health"] == _OK
        wanted = self._sample()
        wanted[self._most_loaded(is_own & targets["is_main"], limits.MUCH_LOADED_FILES)] = True
        # A style sheet that an earlier release checked has not been read.
        wanted |= is_own & (targets["kind"] == LinkKind.STYLE) & (targets["requested_in"] == 0)
        rest = np.flatnonzero(is_own & is_healthy & ~wanted)
        in_turn = rest[np.lexsort((targets["requested_in"][rest], ~targets["is_main"][rest]))]
        wanted[in_turn[: max(limits.ROTATED_FILES, self._pages)]] = True
        return self._take(wanted | self._due())

    def next_round(self) -> list[int]:
        return self._take(self._due())

    def note(self, target_id: int, check: LinkCheck) -> None:
        self._targets["health"][target_id] = _HEALTHS[check.health]

    def add_sheet(self, links: SheetLinks) -> None:
        if (more := self._store.resources.targets.size - len(self._targets)) > 0:
            self._targets = np.concatenate([self._targets, np.zeros(more + 4096, _TARGET)])
        self._count_sheet(links)
        self._locate(np.array([target_id for target_id, _ in links], np.intp))

    def _due(self) -> NDArray[np.bool_]:
        """The new, the failing and the expired. Of a picture's other sizes, only those that are under suspicion."""
        targets = self._targets
        health = targets["health"]
        is_stale = (health != _OK) | ((targets["where"] == Where.ELSEWHERE) & ~targets["is_fresh"])
        is_size = ~targets["is_main"] & (targets["picture"] > 0)
        is_fault = is_size & (health == _BROKEN) & (health[targets["picture"]] == _OK)
        has_faulty_place = np.isin(targets["place"], targets["place"][is_fault])
        return is_stale & (~is_size | has_faulty_place | (health > _OK))  # type: ignore[no-any-return]

    def _take(self, wanted: NDArray[np.bool_]) -> list[int]:
        """A limit cuts the end of the list, so main addresses go first, then the new or failing and the most loaded."""
        targets = self._targets
        ids = np.flatnonzero(wanted & (targets["where"] != Where.NOT_WANTED) & ~targets["is_taken"])
        targets["is_taken"][ids] = True
        order = np.lexsort(
            (-targets["loads"][ids].astype(np.int64), targets["health"][ids] == _OK, ~targets["is_main"][ids])
        )
        return ids[order].tolist()  # type: ignore[no-any-return]

    def _most_loaded(self, among: NDArray[np.bool_], count: int) -> Ids:
        loads = self._targets["loads"]
        ids = np.flatnonzero(among & (loads >= _MANY_PAGES))
        return ids[np.argsort(-loads[ids].astype(np.int64), kind="stable")[:count]]

    def _sample(self) -> NDArray[np.bool_]:
        """All the other sizes of a few pictures, mostly of new ones. Each run picks others."""
        targets = self._targets
        is_size = ~targets["is_main"] & (targets["where"] != Where.NOT_WANTED)
        sizes = np.bincount(targets["picture"][is_size], minlength=len(targets))
        shuffled = np.random.default_rng(self._crawl_id).permutation(np.flatnonzero(sizes))
        logos = self._most_loaded(sizes > 0, _SAMPLED_LOGOS)
        pictures = np.concatenate([logos, shuffled[~np.isin(shuffled, logos)]])
        is_new = targets["health"][pictures] == 0
        sampled = [
            part[np.cumsum(sizes[part]) <= share]
            for part, share in ((pictures[is_new], limits.SAMPLED_SIZES), (pictures[~is_new], limits.RESAMPLED_SIZES))
        ]
        is_asked_lately = (targets["where"] == Where.ELSEWHERE) & targets["is_fresh"] & (targets["health"] == _OK)
        return is_size & np.isin(targets["picture"], np.concatenate(sampled)) & ~is_asked_lately  # type: ignore[no-any-return]

    def _count_uses(self) -> int:
        """Gives the number of pages of this crawl."""
        targets = self._targets
        states = self._store.states.get() or b""
        rows = (row for row in self._store.resources.links() if row[0] < len(states) and states[row[0]] in WITH_LINKS)
        while pages := list(islice(rows, _PAGES_AT_A_TIME)):
            ids = np.frombuffer(b"".join([target_ids for _, target_ids, _ in pages]), np.uint32)
            kinds = np.frombuffer(b"".join([links.kinds for _, _, links in pages]), np.uint8)
            marks = b"".join([links.other_sizes or bytes(len(links.kinds)) for _, _, links in pages])
            is_size = np.frombuffer(marks, np.bool_)
            np.add.at(targets["loads"], ids, np.uint32(1))
            np.maximum.at(targets["kind"], ids, kinds)
            targets["is_main"][ids[~is_size]] = True
            positions = np.arange(len(ids))
            main_positions = np.maximum.accumulate(np.where(is_size, 0, positions))
            targets["picture"][ids[is_size]] = ids[main_positions[is_size]]
            targets["place"][ids[is_size]] = np.minimum(positions - main_positions, 255)[is_size]
        return sum(map(states.count, WITH_LINKS))

    def _count_sheet(self, links: SheetLinks) -> None:
        """Few pages show any one picture of a style sheet, so it does not count as loaded by all that use the sheet."""
        targets = self._targets
        for target_id, kind in links:
            targets["loads"][target_id] += 1
            targets["kind"][target_id] = max(kind, targets["kind"][target_id])
            targets["is_main"][target_id] = True

    def _locate(self, ids: Ids) -> None:
        kinds = list(LinkKind)
        for target_id, url in self._store.resources.targets.each(ids.tolist()):
            self._targets["where"][target_id] = self._where(url, kinds[self._targets["kind"][target_id]])

    def _read_last_checks(self, *, restart: bool) -> None:
        targets = self._targets
        now = self._store.clock.now()
        for target_id, check in self._store.resources.last_checks():
            is_of_this_crawl = check.crawl == self._crawl_id  # which was interrupted
            if is_of_this_crawl or not restart:
                targets["health"][target_id] = _HEALTHS[check.health]
                targets["requested_in"][target_id] = check.crawl
                targets["is_fresh"][target_id] = 0 <= now - check.checked < limits.EXTERNAL_FRESH
                targets["is_taken"][target_id] = is_of_this_crawl and check.health is not Health.UNKNOWN
