"""Tells a site that is down, or has shut us out, from a site that has some broken pages.

An *incident* makes different URLs give one symptom. So can a dead section or a trap, but those are facts about the
site. Canaries tell the two apart: in an incident, pages that were healthy a moment ago have changed too.

| What arrives                                                 | What happens                                         |
|--------------------------------------------------------------|------------------------------------------------------|
| A page unlike those before it, fresh from the server         | The host works: all held from before it is released  |
| The first response with a symptom                            | It is passed on, since nothing marks it out          |
| Another with that symptom, and no sign of health between     | It is held back                                      |
| `INCIDENT_STREAK` of them, or nothing else is left to fetch  | Canaries are requested                               |
| A healthy canary                                             | The symptom is a fact: released, and no longer held. |
|                                                              | The next check comes after twice as many             |
| Two canaries that have failed                                | An incident: the held URLs are fetched again later,  |
|                                                              | and what was passed on with the symptom is withdrawn |

A 304, a file, or a response from a cache says nothing of the site's health: those go on while the application is down.
No I/O and no clock here: the caller makes the requests and says what time it is.
"""

from collections import deque
from itertools import islice
from typing import NamedTuple

from msgspec.structs import replace

from crawler import limits
from crawler.crawl.dispatch.canaries import Examination, Request, Verdict, examine
from crawler.crawl.dispatch.host_queue import PendingJob
from crawler.crawl.dispatch.symptoms import (
    SERVED,
    Kind,
    Sighting,
    Symptom,
    describe,
    is_same_response,
    sighting_of,
    symptom_of,
)
from crawler.crawl.workers.messages import Job, Result

_RECENT = 2048  # the responses that can still be withdrawn
_CHECK_EVERY = _RECENT // 2
_LONGEST_STREAK = 128
_LONGEST_LOOSE_STREAK = 512  # of pages that only resemble each other, as the pages of one template do
_LONGEST_HOLD = 256  # responses that may pass while one is held
_HOPELESS_STREAK = 40  # failures in a row that are an incident even where no canary can be had
_LATEST = 8  # two responses among so many that are no pages are cause for doubt
_INNER_CANARIES = 3
_FAILED_CANARIES = 2  # any one page may be deleted during a crawl
_MOST_BLIPS = 3  # incidents that were over before their canary
_REFUSALS = ((Kind.STATUS, 401), (Kind.STATUS, 403))


class Incident(NamedTuple):
    description: str  # what the host gives, such as "HTTP 403"
    first_url: str
    symptoms: frozenset[Symptom]
    canaries: list[Sighting]  # it is over when one of these is healthy; empty if it was over when it was found
    collapsed_to: Sighting | None = None  # the error page, if its title differs from URL to URL


class _Streak:
    """The responses with one symptom since the host last showed that it works."""

    __slots__ = ("count", "first", "is_loose", "sample", "symptom", "url")

    def __init__(self, url: str, symptom: Symptom, first: Result) -> None:
        self.url = url
        self.symptom = symptom
        self.first = first.reading.facts
        self.count = 0
        self.sample: Sighting | None = None  # the first whose result was final
        self.is_loose = symptom[0] is Kind.PAGE  # none of its later pages has the title of the first


class _Held(NamedTuple):
    arrived: float
    pending: PendingJob
    sighting: Sighting
    result: Result


class IncidentWatch:
    """Sees every response that one host gives to the frontier, and decides when the frontier may have it.

    Its rule: a response is passed on only if it can still be withdrawn should an incident turn out to cover it.
    """

    def __init__(self) -> None:
        self.is_unconfirmed = False  # since the last check, a response has come that an incident could have caused
        self.healthy_pages = 0
        self._start: Sighting | None = None
        self._private: Sighting | None = None  # the first page that only the login got
        self._recent: deque[Sighting] = deque(maxlen=_RECENT)  # passed on
        self._held: deque[_Held] = deque()
        self._streaks: dict[Symptom, _Streak] = {}
        self._facts: dict[Symptom, int] = {}  # the symptoms that a canary has cleared, and the streak each may reach
        self._alarm: _Streak | None = None  # has grown long enough for a check
        self._checked: _Streak | None = None  # the alarm that the check under way is about
        self._is_checking = False
        self._since_hold = 0
        self._since_check = 0
        self._blips = 0

    def trust(self, job: Job, result: Result) -> None:
        """Take the start page as the first canary."""
        self._start = sighting_of(job, result)

    @property
    def is_holding(self) -> bool:
        return bool(self._held)

    @property
    def is_due(self) -> bool:
        """Whether a check should be made now, although the host has other work."""
        is_overdue = self.is_unconfirmed and self._since_check > _CHECK_EVERY
        return self._alarm is not None or self._since_hold > _LONGEST_HOLD or is_overdue

    @property
    def is_alarmed(self) -> bool:
        """Whether an incident is likely enough to spare the host other requests during the check."""
        return self._alarm is not None and not self._alarm.is_loose

    # Responses

    def note_retry(self, job: Job, result: Result) -> None:
        """Count a failure that will be retried. Waiting for the retries would load a fallen server with every URL."""
        self._count(job.url, symptom_of(job.url, result), result)

    def observe(self, pending: PendingJob, job: Job, result: Result, now: float) -> list[Result]:
        """Take a final result, and give those that may now be passed on."""
        sighting = sighting_of(job, result)
        symptom = sighting.symptom
        if symptom[0] is Kind.PRIVATE and not self._private and result.reading.facts.status == 200:
            self._private = sighting
        self._since_check += 1
        self._since_hold = self._since_hold + 1 if self._held else 0
        released: list[Result] = []
        if symptom[0] is not Kind.NOT_MODIFIED:
            is_repeat = symptom in self._streaks
            if symptom[0] is Kind.PAGE and not (is_repeat or result.from_cache or self._alarm or self._is_checking):
                self.healthy_pages += 1
                self._streaks.clear()
                released = self._release(before=pending.sent) if self._held else released
            streak = self._count(job.url, symptom, result)
            streak.sample = streak.sample or sighting
            if is_repeat and (symptom not in self._facts or (streak is self._alarm and not streak.is_loose)):
                self._held.append(_Held(now, pending, sighting, result))
                return released
        self._recent.append(sighting)
        released.append(result)
        return released

    def _count(self, url: str, symptom: Symptom, result: Result) -> _Streak:
        self.is_unconfirmed = True
        streak = self._streaks.get(symptom)
        if streak is None:
            streak = self._streaks[symptom] = _Streak(url, symptom, result)
        elif url == streak.url:
            return streak
        elif streak.is_loose and result.reading.facts.title == streak.first.title:
            streak.is_loose = False
        streak.count += 1
        is_long = streak.count >= limits.INCIDENT_STREAK and streak.count >= self._facts.get(symptom, 0)
        if is_long and not self.is_alarmed:
            self._alarm = streak
        return streak

    def _release(self, before: float) -> list[Result]:
        released = []
        while self._held and self._held[0].arrived <= before:
            held = self._held.popleft()
            self._recent.append(held.sighting)
            released.append(held.result)
        self._since_hold = 0
        return released

    # Checks

    async def check(self, request: Request) -> Incident | None:
        """Request canaries. The caller then calls `clear` or `withdraw`."""
        self._is_checking = True
        self.is_unconfirmed = False
        alarm = self._checked = self._alarm if self.is_alarmed else None
        if seen := await self._lost_login(request):
            return self._incident([seen], alarm)
        failed: list[Examination] = []
        unchanged: set[Symptom] = set()
        edited: list[Sighting] = []  # a second canary with the same edit shows that it is none
        is_healthy = False
        for canary in self._canaries():
            if canary.symptom in unchanged and canary is not self._start:
                continue
            if not (seen := await examine(canary, request, [*self._sightings(), *edited], self._streaks)):
                break  # the cache would serve the others too
            if seen.verdict in (Verdict.FAILED, Verdict.COLLAPSED):
                failed.append(seen)
                is_decisive = canary is self._start and seen.verdict is Verdict.COLLAPSED
                if is_decisive or len(failed) == _FAILED_CANARIES:
                    break
            elif seen.verdict is Verdict.EDITED:
                edited.append(seen.now)
            elif seen.verdict is Verdict.UNCHANGED:
                unchanged.add(canary.symptom)
                if is_healthy := self._is_confirmed(canary):
                    break
        if failed and not is_healthy:
            return self._incident(failed, alarm)
        if alarm:
            return await self._check_sample(alarm, request, is_healthy=bool(unchanged))
        return await self._check_refusals(request)

    def _sightings(self) -> list[Sighting]:
        return [*self._recent, *(held.sighting for held in self._held)]

    def _canaries(self) -> list[Sighting]:
        """The start page may well be static or cached unseen, so where there is cause for doubt it comes last."""
        start = [self._start] if self._start else []
        pages = [each for each in reversed(self._recent) if each.kind in (Kind.PAGE, Kind.NOT_MODIFIED)]
        if not self._has_doubt():
            return [*start, *(list(filter(self._is_confirmed, pages)) or pages)][:_FAILED_CANARIES]
        suspect = self._alarm.symptom if self._alarm and self.is_alarmed else None
        # The login or the waiting room that pages now redirect to works, and proves nothing.
        targets = {each.symptom[1] for each in self._sightings() if each.kind is Kind.REDIRECT}
        inner = [each for each in pages if each.symptom != suspect and each.job.url not in targets]
        return [*inner[:_INNER_CANARIES], *start]

    async def _lost_login(self, request: Request) -> Examination | None:
        """Only a page that needs the login can tell that the login has stopped working."""
        suspects = [symptom for symptom, streak in self._streaks.items() if not streak.is_loose]
        if not self._private or not self._has_doubt() or suspects == [self._private.symptom]:
            return None
        seen = await examine(self._private, request, self._sightings(), suspects)
        return seen if seen and seen.verdict is not Verdict.UNCHANGED and seen.now.symptom in suspects else None

    def _has_doubt(self) -> bool:
        if self.is_alarmed or any(held.sighting.kind not in SERVED for held in self._held):
            return True
        is_odd = [each.kind not in SERVED for each in islice(reversed(self._recent), _LATEST)]
        return sum(is_odd) > 1 or any(is_odd[:1])

    def _is_confirmed(self, canary: Sighting) -> bool:
        """Whether its being unchanged shows that the site works. An unconfirmed page may be the incident's own."""
        return canary is self._start or canary.symptom not in self._streaks

    def _incident(self, failed: list[Examination], alarm: _Streak | None) -> Incident:
        last = failed[-1]
        streak = alarm or self._streaks.get(last.now.symptom)
        repeats = self._streaks.get(last.now.symptom)
        has_own_titles = last.verdict is Verdict.COLLAPSED and not (repeats and repeats.count > 1)
        symptoms = {seen.now.symptom for seen in failed} | ({alarm.symptom} if alarm else set())
        return Incident(
            describe(last.now.symptom, last.result.reading.facts),
            streak.url if streak else last.canary.job.url,
            frozenset(symptoms),
            [seen.canary for seen in failed],
            last.now if has_own_titles else None,
        )

    async def _check_sample(self, alarm: _Streak, request: Request, *, is_healthy: bool) -> Incident | None:
        """No canary has failed. But the incident may be over already, or there may be no canary to be had."""
        over = Incident(describe(alarm.symptom, alarm.first), alarm.url, frozenset({alarm.symptom}), [])
        if not is_healthy and alarm.symptom[0] is Kind.FAILURE and alarm.count >= _HOPELESS_STREAK:
            return over._replace(canaries=[Sighting(Job(0, alarm.url), alarm.symptom)])
        return over if alarm.sample and await self._was_blip(alarm.sample, request) else None

    async def _check_refusals(self, request: Request) -> Incident | None:
        """A short ban may raise no alarm: its refusals come at once, and slower, earlier pages break their streak."""
        refused = [each for each in self._sightings() if each.symptom in _REFUSALS]
        if len(refused) < limits.INCIDENT_STREAK:
            return None
        sample = refused[len(refused) // 2]
        if not await self._was_blip(sample, request):
            return None
        return Incident(f"HTTP {sample.symptom[1]}", sample.job.url, frozenset({sample.symptom}), [])

    async def _was_blip(self, sample: Sighting, request: Request) -> bool:
        """Whether a URL has lost its symptom."""
        if self._blips >= _MOST_BLIPS:  # some pages never give the same response twice
            return False
        result = await request(replace(sample.job, no_cache=True))
        if not result or is_same_response(sample, sighting_of(sample.job, result)):
            return False
        self._blips += 1
        return True

    async def is_over(self, incident: Incident, request: Request) -> bool:
        for canary in incident.canaries:
            seen = await examine(canary, request, (), incident.symptoms)
            if not seen:
                continue
            if canary.kind is Kind.FAILURE:  # it stands in for a canary, and any other response will do
                return seen.now.kind is not Kind.FAILURE
            is_new_page = seen.verdict is Verdict.EDITED and seen.now.symptom not in incident.symptoms
            if is_new_page or seen.verdict is Verdict.UNCHANGED:
                return True
        return False

    # After a check

    def clear(self, before: float) -> list[Result]:
        """A check that began at that time found no incident. Gives the results that it has cleared."""
        if self.is_alarmed and self._alarm is not self._checked:  # it arose meanwhile, and needs a check of its own
            self._is_checking = False
            return []
        if len(self._facts) >= _RECENT:
            self._facts.clear()
        for symptom, streak in self._streaks.items():
            if streak.count >= max(limits.INCIDENT_STREAK, self._facts.get(symptom, 0)):
                longest = _LONGEST_LOOSE_STREAK if streak.is_loose else _LONGEST_STREAK
                self._facts[symptom] = min(2 * streak.count, longest)
            elif streak.count > 1:
                self._facts.setdefault(symptom, limits.INCIDENT_STREAK)
        self._reset()
        return self._release(before)

    def withdraw(self, incident: Incident) -> list[int]:
        """The ids of the URLs whose responses were passed on, but belong to an incident."""
        # An incident may change its face, say from 403 to a captcha, so all goes that was no page or was repeated.
        symptoms = incident.symptoms | {symptom for symptom, streak in self._streaks.items() if streak.count > 1}
        model = incident.collapsed_to
        withdrawn = []
        kept = []
        for each in self._recent:
            is_alike = model and each.kind is Kind.PAGE and abs(each.links - model.links) <= 1
            if is_alike or each.symptom in symptoms or each.kind not in SERVED:
                withdrawn.append(each.job.id)
            else:
                kept.append(each)
        self._recent = deque(kept, maxlen=_RECENT)
        for symptom in incident.symptoms:
            self._facts.pop(symptom, None)
        self._reset()
        return withdrawn

    def take_held(self) -> list[PendingJob]:
        """The jobs whose results were held back. The results are forgotten."""
        held = [each.pending for each in self._held]
        self._held.clear()
        return held

    def _reset(self) -> None:
        self._streaks.clear()
        self._alarm = None
        self._is_checking = False
        self._since_hold = 0
        self._since_check = 0
