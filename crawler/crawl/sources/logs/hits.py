"""What a block of a log holds, whatever its format, and the sums for each request target."""

import re
from collections.abc import Iterator
from datetime import date
from enum import IntEnum
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from crawler.web import dates

Numbers = NDArray[np.int64]
_BOT = re.compile(r"(?<!like )(?:(googlebot)|bingbot)\b", re.I)  # feed readers say "like Googlebot"
_HEX_ESCAPE = re.compile(r"\\x(?=[0-9A-Fa-f]{2})")
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")


class Bot(IntEnum):
    NONE = 0
    GOOGLE = 1
    BING = 2


class Hits(NamedTuple):
    """The GET and HEAD requests of bots, as columns."""

    targets: list[tuple[str, str]]  # the host as the log has it, or nothing, and the target as the request had it
    statuses: Numbers
    bots: Numbers
    times: Numbers


class Lines(NamedTuple):
    """The lines of one block that are in one format."""

    number: int
    days: set[date]  # at least the first and the last
    hits: Hits


def bot_of(agent: str) -> Bot:
    named = _BOT.search(agent)
    return Bot.NONE if not named else Bot.GOOGLE if named[1] else Bot.BING


def unescaped(text: str) -> str:
    """Servers log a byte that is not printable ASCII as \\xC3."""
    return _HEX_ESCAPE.sub("%", text) if "\\" in text else text


@lru_cache(maxsize=4096)
def midnight(day: str, zone: str) -> int:
    """When a day such as 05/Mar/2026 begins in a zone such as +0100, or 0 if it is no day.

    strptime would read the month in the user's language.
    """
    month = day[3:6].lower()
    return dates.parse(f"{day[7:]}-{_MONTHS.index(month) + 1:02}-{day[:2]}T00:00{zone}") if month in _MONTHS else 0


class Totals(NamedTuple):
    googlebot: int
    bingbot: int
    successes: int
    redirects: int
    errors: int
    last_visit: int


class Tally:
    """Sums hits by target. Its owner drains it before it grows large.

    Summing columns takes 0.03 s for the 200,000 hits of the `logs` benchmark, where a loop takes 0.09 s.
    """

    def __init__(self) -> None:
        self._positions: dict[tuple[str, str], int] = {}
        self._blocks: list[Numbers] = []
        self.hits = 0

    @property
    def targets(self) -> int:
        return len(self._positions)

    def add(self, hits: Hits) -> None:
        if hits.targets:
            known = self._positions
            positions = [known.setdefault(target, len(known)) for target in hits.targets]
            self._blocks.append(np.array([positions, hits.statuses, hits.bots, hits.times], np.int64))
            self.hits += len(positions)

    def drain(self) -> Iterator[tuple[tuple[str, str], Totals]]:
        if not self._blocks:
            return
        positions, statuses, bots, times = np.concatenate(self._blocks, axis=1)
        succeeded = (statuses // 100 == 2) | (statuses == 304)
        redirected = (statuses // 100 == 3) & ~succeeded
        kinds = (bots == Bot.GOOGLE, bots == Bot.BING, succeeded, redirected, ~succeeded & ~redirected)
        counts = [np.bincount(positions[kind], minlength=self.targets).tolist() for kind in kinds]
        last_visits = np.zeros(self.targets, np.int64)
        np.maximum.at(last_visits, positions, times)
        yield from zip(self._positions, map(Totals, *counts, last_visits.tolist()))
        self._positions.clear()
        self._blocks.clear()
        self.hits = 0
