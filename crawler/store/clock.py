"""The time of a run. A machine's clock can be wrong for a night, and what is stamped then outlasts that night.

So the clock is compared with the times of earlier runs, and with the site's time, which is the `Date` header of the
start page. The site's time is *plausible* from a day before the last run to `limits.CLOCK_LEAP` after it.

| The clock                                               | The run goes by                                          |
|---------------------------------------------------------|----------------------------------------------------------|
| is behind earlier runs that were right, or is no real   | the site's time if that is plausible, and else the time  |
| date, such as 1970                                      | of the last run                                          |
| has leapt ahead, while the site's time is plausible     | the site's time                                          |
| has leapt ahead, and nothing says otherwise             | the clock; grace and other waits start again             |
| is behind earlier runs that were ahead                  | the clock; stored times in the future are set to now     |

If the last run was on 1 May, the site says 2 May and the clock says 1970, the run goes by 2 May. The site alone never
overrules the clock: its own may be the wrong one, and is often the very same.
"""

import sqlite3
import time
from collections.abc import Iterable
from datetime import UTC, datetime

from crawler import limits
from crawler.model import Record
from crawler.store.slot import Slot

SLACK = 60  # seconds by which clocks that are right may differ
_REAL_DATES = range(1_735_689_600, 2**32 - 366 * limits.DAY)  # from before the first release to near the end of uint32
_AGREE = 3_600  # seconds. A site whose time is this near our clock confirms it
_KEPT_TIMES = 100  # enough earlier runs to outvote a wrong clock for months of nightly runs


class Timeline(Record, frozen=True):
    """Part of the state format: add fields with defaults."""

    times: tuple[int, ...] = ()  # of the last runs, oldest first
    site: int = 0  # the site's time in the last run that learnt it
    doubted: int = 0  # in how many runs in a row the clock was not believed


def time_of_run(clock: int, site: int, earlier: Timeline, newest_date: int) -> int:
    """`site` is 0 if it is not known. `newest_date` is the latest lastmod that is published."""
    last = earlier.times[-1] if earlier.times else 0
    is_plausible = site in _REAL_DATES and (not last or last - limits.DAY <= site <= last + limits.CLOCK_LEAP)
    if clock not in _REAL_DATES or _is_behind(clock, site, earlier, newest_date):
        return max(site if is_plausible else 0, last, _REAL_DATES.start)
    if last and is_plausible and clock - site > limits.CLOCK_LEAP:
        return max(site, last)
    return clock


def _is_behind(clock: int, site: int, earlier: Timeline, newest_date: int) -> bool:
    """Whether the clock is wrong now. Where earlier runs lie in its future, either it is, or it was wrong then."""
    ahead = [each for each in earlier.times if each > clock + SLACK]
    if not ahead:
        return False
    if site and site >= earlier.site - SLACK:  # a site whose time went back too has shared the fault
        if abs(site - clock) <= _AGREE:
            return False
        if site > clock:
            return True
    before = earlier.times[: -len(ahead)]
    # If the runs in the future would fit between the last run before them and now, the clock was ahead for just those.
    if before and ahead[-1] - ahead[0] <= clock - before[-1] + SLACK:
        return False
    # Otherwise the majority is right: the runs in the future and a lastmod there, against this run and those before it
    # whose clock was doubted too.
    return len(ahead) + (newest_date > clock + limits.DAY) > earlier.doubted + 1


class Clock:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db
        self._timeline = Slot(db, "timeline", Timeline)
        self._error = 0  # seconds by which the machine's clock is ahead
        self.problem = ""  # for the operator

    def now(self) -> int:
        return int(time.time()) - self._error

    def last_run(self) -> int:
        """When the last `crawl` or `build` began, or the one that is under way."""
        timeline = self._timeline.get()
        return timeline.times[-1] if timeline else self.now()

    def set(self, site: int, logged: Iterable[int], newest_date: int) -> None:
        """Decide the run's time. Call this once in a run, before it stores a time.

        `logged` are the times in the log of runs, which stand in for the timeline of a folder that has none.
        """
        stored = self._timeline.get()
        earlier = stored or _timeline_of(logged)
        clock = int(time.time())
        now = time_of_run(clock, site, earlier, newest_date)
        self._error = clock - now
        if self._error:
            self.problem = f"This machine's clock says {_shown(clock)}, which is wrong. The run went by {_shown(now)}."
        last = earlier.times[-1] if earlier.times else now
        if not stored or now < last - SLACK:
            self._db.execute("UPDATE page SET checked = ?1 WHERE checked > ?1", (now,))
            self._restart_waits(now, since=now)
        if now - last > limits.CLOCK_LEAP:
            self._restart_waits(now, since=0)
        if self._error and now == last:  # this run only borrowed the last one's time, so it adds none
            self._timeline.put(Timeline(earlier.times, earlier.site, earlier.doubted + 1))
        else:
            times = (*(each for each in earlier.times if each <= now), now)
            self._timeline.put(Timeline(times[-_KEPT_TIMES:], site or earlier.site))

    def _restart_waits(self, now: int, since: int) -> None:
        """Restart the grace of failing pages, and the age of unsent IndexNow URLs, that began after `since`."""
        self._db.execute("UPDATE page SET failed = ? WHERE failed > ?", (now, since))
        self._db.execute("UPDATE unsent SET since = ? WHERE since > ?", (now, since))


def _timeline_of(logged: Iterable[int]) -> Timeline:
    real = [each for each in logged if each in _REAL_DATES]
    times = sorted(each for each in real if each <= real[-1])
    return Timeline(tuple(times[-_KEPT_TIMES:]), site=max(times, default=0))


def _shown(seconds: int) -> str:
    return f"{datetime.fromtimestamp(seconds, UTC):%Y-%m-%d %H:%M} UTC"
