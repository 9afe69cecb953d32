"""Holds back the responses that may belong to an incident, and says when a host needs a check.

In an incident, different URLs give one symptom: all give 502, or all redirect to /login. But so do the URLs of a
section that is really gone. So a *streak* of one symptom is only a suspicion, and `canaries.py` decides it.

The rule: a response is passed on to the frontier only while it could still be withdrawn, and one that repeats a
symptom is held back until the host has shown that it works. For example:

    /a  403   passed on, since nothing marks it out
    /b  403   held back
    /c  200   a new page shows that the host works, so /b and /c are passed on
    /d  403   passed on
    /e  403   held back, and so are /f, /g and /h. With five in a row, a check is due.

If the check finds no incident, /e to /h are passed on, and 403 counts as harmless: it is no longer held back, and
takes a streak twice as long to bring on the next check. If it finds one, the URLs that gave 403 are all fetched again.

A 304, a file or a response from a cache does not show that the host works, since those go on while the application
behind them is down. There is no I/O and no clock here.
"""

from collections import deque
from collections.abc import Set
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

from crawler import limits
from crawler.crawl.dispatch.health import HostHealth
from crawler.crawl.dispatch.host_queue import PendingJob
from crawler.crawl.dispatch.symptoms import Sighting, Symptom, SymptomKind, sighting_of
from crawler.crawl.workers.messages import Job, Result

# These numbers are judgements. Larger ones cost fewer canaries, and notice an incident later or take more memory.
_REMEMBERED = 2048  # the responses of a host that can still be withdrawn
_CHECK_EVERY = _REMEMBERED // 2  # responses, so that a check comes well before the oldest of them is forgotten
_LONGEST_STREAK = 128  # of a harmless symptom. An outage that has the same symptom is still noticed after so many
_LONGEST_TEMPLATE_STREAK = 512  # longer, because all the pages of a healthy site may be one such streak
_LONGEST_HOLD = 256  # responses that may overtake a held one. In a re-crawl all may be 304s, which release nothing
_LATEST = 8  # two errors or redirects among so many responses are cause for doubt


@dataclass
class Streak:
    """The responses with one symptom since the host last showed that it works."""

    first: Sighting
    # Pages such as "Item 1" and "Item 2" share a symptom too, but unlike copies of a captcha they differ in title.
    may_be_a_template: bool
    count: int = 1
    first_final: Sighting | None = None  # the first that was not going to be retried


class _Held(NamedTuple):
    arrived: float
    pending: PendingJob
    sighting: Sighting
    result: Result


class StreakWatch:
    """Sees every response that one host gives to the frontier, and decides when the frontier may have it."""

    def __init__(self, health: HostHealth) -> None:
        self.streaks: dict[Symptom, Streak] = {}
        self.passed_on: deque[Sighting] = deque(maxlen=_REMEMBERED)
        self.first_private_page: Sighting | None = None
        self.needs_final_check = False  # since the last check began, a response has come that an incident could give
        self._health = health
        self._held: deque[_Held] = deque()
        self._harmless_until: dict[Symptom, int] = {}  # the length of streak at which each needs another check
        self._long_streak: Streak | None = None  # one that has reached that length
        self._since_hold = 0
        self._since_check = 0

    @property
    def alarm(self) -> Streak | None:
        """The streak that makes an incident likely, if there is one. It stays until a check has ended."""
        streak = self._long_streak
        return streak if streak and not streak.may_be_a_template else None

    @property
    def is_check_due(self) -> bool:
        is_overdue = self.needs_final_check and self._since_check > _CHECK_EVERY
        return self._long_streak is not None or self._since_hold > _LONGEST_HOLD or is_overdue

    @property
    def is_holding(self) -> bool:
        return bool(self._held)

    @property
    def has_doubt(self) -> bool:
        """Whether there is an alarm, or errors or redirects are among the held or the latest responses."""
        if self.alarm or not all(held.sighting.is_served for held in self._held):
            return True
        is_odd = [not each.is_served for each in islice(reversed(self.passed_on), _LATEST)]
        return sum(is_odd) > 1 or any(is_odd[:1])

    def remembered(self) -> list[Sighting]:
        return [*self.passed_on, *(held.sighting for held in self._held)]

    # Responses

    def note_retry(self, job: Job, result: Result) -> None:
        """Count a failure that will be retried. Waiting for the retries would load a fallen server with every URL."""
        self._count(sighting_of(job, result))

    def observe(self, pending: PendingJob, job: Job, result: Result, now: float) -> list[Result]:
        """Take a final result, and give those that may now be passed on."""
        sighting = sighting_of(job, result)
        symptom, kind = sighting.symptom, sighting.kind
        if kind is SymptomKind.PRIVATE and not self.first_private_page and result.reading.facts.status == 200:
            self.first_private_page = sighting
        self._since_check += 1
        self._since_hold = self._since_hold + 1 if self._held else 0
        released: list[Result] = []
        if kind is not SymptomKind.NOT_MODIFIED:
            is_repeat = symptom in self.streaks
            is_new_page = kind is SymptomKind.PAGE and not is_repeat and not result.from_cache
            # Once a check is due, only the check may end the streaks.
            if is_new_page and not self._long_streak and not self._health.is_being_checked:
                self._health.count_healthy_page()
                self.streaks.clear()
                released = self._release(before=pending.sent)
            streak = self._count(sighting)
            streak.first_final = streak.first_final or sighting
            if is_repeat and (symptom not in self._harmless_until or streak is self.alarm):
                self._held.append(_Held(now, pending, sighting, result))
                return released
        self.passed_on.append(sighting)
        released.append(result)
        return released

    def _count(self, sighting: Sighting) -> Streak:
        self.needs_final_check = True
        streak = self.streaks.get(sighting.symptom)
        if not streak:
            streak = self.streaks[sighting.symptom] = Streak(sighting, sighting.kind is SymptomKind.PAGE)
        elif sighting.job.url != streak.first.job.url:  # the retries of one URL make no streak
            streak.count += 1
            streak.may_be_a_template &= sighting.title != streak.first.title
            if self._is_long(streak) and not self.alarm:
                self._long_streak = streak
        return streak

    def _is_long(self, streak: Streak) -> bool:
        return streak.count >= self._harmless_until.get(streak.first.symptom, limits.INCIDENT_STREAK)

    def _release(self, before: float) -> list[Result]:
        """A good response clears only those that had arrived when its request was sent."""
        released = []
        while self._held and self._held[0].arrived <= before:
            held = self._held.popleft()
            self.passed_on.append(held.sighting)
            released.append(held.result)
        self._since_hold = 0
        return released

    # After a check

    def clear(self, before: float) -> list[Result]:
        """A check that began at that time found no incident. Gives the results that may now be passed on."""
        if len(self._harmless_until) >= _REMEMBERED:  # a site can have any number of symptoms
            self._harmless_until.clear()
        for symptom, streak in self.streaks.items():
            if self._is_long(streak):
                longest = _LONGEST_TEMPLATE_STREAK if streak.may_be_a_template else _LONGEST_STREAK
                self._harmless_until[symptom] = min(2 * streak.count, longest)
            elif streak.count > 1:
                self._harmless_until.setdefault(symptom, limits.INCIDENT_STREAK)
        self._begin_anew()
        return self._release(before)

    def withdraw(self, symptoms: Set[Symptom], error_page: Sighting | None) -> list[int]:
        """A check found an incident with these symptoms. Gives the ids of the URLs that were passed on wrongly.

        An incident may change its symptom, say from 403 to a captcha. So every error and redirect is withdrawn too, and
        all that was repeated. `error_page` has another title at each URL, so its copies are told by their links.
        """
        repeated = {symptom for symptom, streak in self.streaks.items() if streak.count > 1}
        withdrawn = []
        kept = []
        for each in self.passed_on:
            is_copy = error_page and each.kind is SymptomKind.PAGE and abs(each.links - error_page.links) <= 1
            if is_copy or each.symptom in symptoms or each.symptom in repeated or not each.is_served:
                withdrawn.append(each.job.id)
            else:
                kept.append(each)
        self.passed_on = deque(kept, maxlen=_REMEMBERED)
        for symptom in symptoms:
            self._harmless_until.pop(symptom, None)
        self._begin_anew()
        return withdrawn

    def take_held(self) -> list[PendingJob]:
        """The jobs whose results were held back. The results are forgotten."""
        held = [each.pending for each in self._held]
        self._held.clear()
        return held

    def _begin_anew(self) -> None:
        self.streaks.clear()
        self._long_streak = None
        self._since_hold = 0
        self._since_check = 0
