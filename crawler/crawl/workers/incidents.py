"""Tells a site that is down, or has shut us out, from a site that has some broken pages.

Every response has a *symptom*: its status, its redirect target, or the outline of its page. An *incident* makes
different URLs give one symptom. So can a dead section or a trap, but those are facts about the site. A *canary* tells
the two apart: a URL that was healthy earlier in this run is requested again, and in an incident it has changed too.

| What arrives                                                 | What happens                                         |
|--------------------------------------------------------------|------------------------------------------------------|
| A page unlike those before it, fresh from the server         | The host works: all held from before it is released  |
| The first response with a symptom                            | It is passed on, since nothing marks it out          |
| Another with that symptom, and no sign of health between     | It is held back                                      |
| `INCIDENT_STREAK` of them, or nothing else is left to fetch  | A canary is requested                                |
| A healthy canary                                             | The symptom is a fact: released, and no longer held. |
|                                                              | The next check comes after twice as many             |
| A changed canary                                             | An incident: the held URLs are fetched again later,  |
|                                                              | and what was passed on with the symptom is withdrawn |

A 304, a file, or a response from a cache says nothing of the site's health: those go on while the application is down.
No I/O and no clock here: the caller makes the requests and says what time it is.
"""

import re
import secrets
from collections import deque
from collections.abc import Awaitable, Callable
from enum import Enum
from typing import NamedTuple

from msgspec.structs import replace

from crawler import limits
from crawler.crawl.workers.host import PendingJob
from crawler.crawl.workers.messages import Job, Result
from crawler.model.pages import ContentKind
from crawler.model.record import Record
from crawler.web.urls import path_of

Request = Callable[[Job], Awaitable[Result | None]]  # gives None if robots.txt forbids the request

_RECENT = 2048  # the responses that can still be withdrawn: well above the longest streak between two checks
_LONGEST_STREAK = 128
_LONGEST_LOOSE_STREAK = 512  # of pages that only resemble each other, as the pages of one template do
_LONGEST_HOLD = 256  # responses that may pass while one is held
_HOPELESS_STREAK = 40  # failures in a row that are an incident even where no canary can be had
_CANARIES = 2  # that must have changed, since any one page may be edited or deleted during a crawl
_MOST_BLIPS = 3  # incidents that were over before their canary
_SEGMENT_WITH_DIGIT = re.compile(r"(?<![:/])/[^/\d]*\d[^/]*")


class Kind(Enum):
    """The kinds of symptom, each with its words for a message."""

    PAGE = "one and the same page"
    FILE = "one and the same file"
    REDIRECT = "a redirect"
    STATUS = "an error status"
    FAILURE = "a server error, or no response"
    PRIVATE = "a refusal when the login is left out"
    NOT_MODIFIED = "304"


Symptom = tuple[Kind, int | str | None]
_NOT_MODIFIED = (Kind.NOT_MODIFIED, 304)


def symptom_of(url: str, result: Result) -> Symptom:
    """Equal for the responses that one incident would give to different URLs."""
    page = result.reading.facts
    if page.unavailable:
        return Kind.FAILURE, None
    if page.private:
        return Kind.PRIVATE, None
    if page.redirect_to:  # the address of a login or a waiting room may hold a token, or the URL that we wanted
        target = page.redirect_to.partition("?")[0].removesuffix(path_of(url).partition("?")[0])
        return Kind.REDIRECT, _SEGMENT_WITH_DIGIT.sub("/", target)
    if page.status != 200:
        return Kind.NOT_MODIFIED if page.status == 304 else Kind.STATUS, page.status
    return (Kind.PAGE, result.outline) if page.kind is ContentKind.HTML else (Kind.FILE, page.prints.content)


class Sighting(Record, frozen=True):
    """A request, and the symptom of its response. Without a symptom, any response but a failure is healthy."""

    job: Job
    symptom: Symptom | None

    @property
    def kind(self) -> Kind | None:
        return self.symptom[0] if self.symptom else None


class Incident(NamedTuple):
    description: str  # what the host gives, such as "HTTP 403"
    first_url: str
    symptoms: frozenset[Symptom]
    canaries: list[Sighting]  # it is over when one of these is healthy; empty if it was over when it was found


class _Streak:
    """The responses with one symptom since the host last showed that it works."""

    __slots__ = ("count", "first", "is_loose", "sample", "symptom", "url")

    def __init__(self, url: str, symptom: Symptom, first: Result) -> None:
        self.url = url
        self.symptom = symptom
        self.first = first.reading.facts
        self.count = 0
        self.sample: Job | None = None  # the first whose result was final
        self.is_loose = symptom[0] is Kind.PAGE  # no two of its pages share a title


class IncidentWatch:
    """Sees every response that one host gives to the frontier, and decides when the frontier may have it.

    Its rule: a response is passed on only if it can still be withdrawn should an incident turn out to cover it.
    """

    def __init__(self) -> None:
        self._start: Sighting | None = None
        self._recent: deque[Sighting] = deque(maxlen=_RECENT)  # passed on
        self._held: deque[tuple[float, PendingJob, Sighting, Result]] = deque()  # each with its time of arrival
        self._streaks: dict[Symptom, _Streak] = {}
        self._facts: dict[Symptom, int] = {}  # the symptoms that a canary has cleared, and the streak each may reach
        self._alarm: _Streak | None = None  # has grown long enough for a check
        self._since_hold = 0
        self._blips = 0
        self._is_checking = False
        self._checked: _Streak | None = None  # the alarm that the check under way is about
        self.is_unconfirmed = False  # since the last check, a response has come that an incident could have caused
        self.healthy_pages = 0

    def trust(self, job: Job, result: Result) -> None:
        """Take the start page as the first canary."""
        self._start = Sighting(job, symptom_of(job.url, result))

    @property
    def is_holding(self) -> bool:
        return bool(self._held)

    @property
    def is_due(self) -> bool:
        """Whether a check should be made now, although the host has other work."""
        return self._alarm is not None or self._since_hold > _LONGEST_HOLD

    @property
    def is_alarmed(self) -> bool:
        """Whether an incident is likely enough to spare the host other requests during the check."""
        return self._alarm is not None and not self._alarm.is_loose

    def note_retry(self, job: Job, result: Result) -> None:
        """Count a failure that will be retried. Waiting for the retries would load a fallen server with every URL."""
        self._count(job.url, symptom_of(job.url, result), result)

    def observe(self, pending: PendingJob, job: Job, result: Result, now: float) -> list[Result]:
        """Take a final result, and give those that may now be passed on."""
        symptom = symptom_of(job.url, result)
        sighting = Sighting(job, symptom)
        self._since_hold = self._since_hold + 1 if self._held else 0
        released: list[Result] = []
        if symptom[0] is not Kind.NOT_MODIFIED:
            is_repeat = symptom in self._streaks
            if symptom[0] is Kind.PAGE and not (is_repeat or result.from_cache or self._alarm or self._is_checking):
                self.healthy_pages += 1
                self._streaks.clear()
                released = self._release(before=pending.sent) if self._held else released
            streak = self._count(job.url, symptom, result)
            streak.sample = streak.sample or job
            if is_repeat and (symptom not in self._facts or (streak is self._alarm and not streak.is_loose)):
                self._held.append((now, pending, sighting, result))
                return released
        self._recent.append(sighting)
        released.append(result)
        return released

    def _count(self, url: str, symptom: Symptom, result: Result) -> _Streak:
        self.is_unconfirmed = True
        streak = self._streaks.get(symptom)
        if streak is None:
            if len(self._streaks) >= _RECENT:  # every page comes from a cache
                self._streaks.clear()
            streak = self._streaks[symptom] = _Streak(url, symptom, result)
        elif url == streak.url:
            return streak
        elif streak.is_loose and result.reading.facts.title == streak.first.title:
            streak.is_loose = False
        streak.count += 1
        if streak.count >= limits.INCIDENT_STREAK and streak.count >= self._facts.get(symptom, 0):
            self._alarm = self._alarm or streak
        return streak

    def _release(self, before: float) -> list[Result]:
        released = []
        while self._held and self._held[0][0] <= before:
            _, _, sighting, result = self._held.popleft()
            self._recent.append(sighting)
            released.append(result)
        self._since_hold = 0
        return released

    async def check(self, request: Request) -> Incident | None:
        """Request canaries. The caller then calls `clear` or `withdraw`."""
        self._is_checking = True
        self.is_unconfirmed = False
        alarm = self._checked = self._alarm if self.is_alarmed else None
        changed: dict[Symptom, Result] = {}
        failed: list[Sighting] = []
        is_healthy = False
        for canary in self._canaries(alarm):
            if not (result := await _past_caches(canary.job, request)):
                break  # the cache would serve the others too
            if canary.symptom == _NOT_MODIFIED and canary is not self._start and _is_file(result):
                continue
            if is_healthy := self._is_healthy(canary, result):
                break
            failed.append(canary)
            changed[symptom_of(canary.job.url, result)] = result
            if len(failed) == _CANARIES:
                break
        if failed and not is_healthy:
            symptom, result = changed.popitem()
            url = (self._alarm or self._streaks.get(symptom) or failed[0].job).url
            symptoms = {symptom, *changed, *([alarm.symptom] if alarm else [])}
            return Incident(_describe(symptom, result), url, frozenset(symptoms), failed)
        return await self._check_sample(alarm, request, is_healthy=is_healthy) if alarm else None

    async def _check_sample(self, alarm: _Streak, request: Request, *, is_healthy: bool) -> Incident | None:
        """No canary has changed. But the incident may be over already, or there may be no canary to be had."""
        symptoms = frozenset({alarm.symptom})
        description = alarm.first.answer if alarm.symptom[0] is Kind.STATUS else alarm.symptom[0].value
        if not is_healthy and alarm.symptom[0] is Kind.FAILURE and alarm.count >= _HOPELESS_STREAK:
            return Incident(description, alarm.url, symptoms, [Sighting(Job(0, alarm.url), None)])
        if not alarm.sample or self._blips >= _MOST_BLIPS:  # some pages never give the same response twice
            return None
        result = await request(replace(alarm.sample, no_cache=True))
        if not result or symptom_of(alarm.sample.url, result) == alarm.symptom:
            return None
        self._blips += 1
        return Incident(description, alarm.url, symptoms, [])

    def _canaries(self, alarm: _Streak | None) -> list[Sighting]:
        """The start page is the likeliest to be cached unseen, so when there is cause for doubt it comes last."""
        pages = [each for each in reversed(self._recent) if each.kind in (Kind.PAGE, Kind.NOT_MODIFIED)]
        inner = [each for each in pages if each.symptom not in self._streaks][:_CANARIES]
        start = [self._start] if self._start else []
        # A page that nothing has confirmed may be the incident's own, so it serves only for want of any other.
        return ([*inner, *start] if alarm else [*start, *inner]) or pages[-1:]

    def _is_healthy(self, canary: Sighting, result: Result) -> bool:
        job, page = canary.job, result.reading.facts
        symptom = symptom_of(job.url, result)
        if canary.symptom is None:
            return symptom[0] is not Kind.FAILURE
        if symptom == canary.symptom:
            return True
        if canary.symptom == _NOT_MODIFIED and (page.etag, page.last_modified) == (job.etag, job.last_modified):
            return True
        # A page may be edited at any time. What marks a captcha is that other URLs gave it too.
        others = [*self._recent, *(sighting for _, _, sighting, _ in self._held)]
        is_shared = any(other.symptom == symptom and other.job.url != job.url for other in others)
        return symptom[0] in (Kind.PAGE, Kind.FILE) and not is_shared

    async def is_over(self, incident: Incident, request: Request) -> bool:
        for canary in incident.canaries:
            result = await _past_caches(canary.job, request)
            symptom = result and symptom_of(canary.job.url, result)
            is_as_before = symptom == canary.symptom
            if result and (is_as_before or symptom not in incident.symptoms) and self._is_healthy(canary, result):
                return True
        return False

    def clear(self, before: float) -> list[Result]:
        """A check that began at that time found no incident. Gives the results that it has cleared."""
        if self.is_alarmed and self._alarm is not self._checked:  # it arose meanwhile, and needs a check of its own
            self._is_checking = False
            return []
        if len(self._facts) >= _RECENT:
            self._facts.clear()
        for symptom, streak in self._streaks.items():
            if streak is self._alarm:
                longest = _LONGEST_LOOSE_STREAK if streak.is_loose else _LONGEST_STREAK
                self._facts[symptom] = min(2 * streak.count, longest)
            elif streak.count > 1:
                self._facts.setdefault(symptom, limits.INCIDENT_STREAK)
        self._reset()
        return self._release(before)

    def withdraw(self, incident: Incident) -> list[int]:
        """The ids of the URLs whose responses were passed on, but belong to an incident."""
        # An incident may change its face, say from 403 to a captcha, so all goes that was no page or was repeated.
        repeated = {symptom for symptom, streak in self._streaks.items() if streak.count > 1}
        symptoms = incident.symptoms | repeated
        withdrawn = []
        kept = []
        for sighting in self._recent:
            if sighting.symptom in symptoms or sighting.kind not in (Kind.PAGE, Kind.FILE, Kind.NOT_MODIFIED):
                withdrawn.append(sighting.job.id)
            else:
                kept.append(sighting)
        self._recent = deque(kept, maxlen=_RECENT)
        for symptom in incident.symptoms:
            self._facts.pop(symptom, None)
        self._reset()
        return withdrawn

    def take_held(self) -> list[PendingJob]:
        """The jobs whose results were held back. The results are forgotten."""
        held = [pending for _, pending, _, _ in self._held]
        self._held.clear()
        return held

    def _reset(self) -> None:
        self._streaks.clear()
        self._alarm = None
        self._is_checking = False
        self._since_hold = 0


async def _past_caches(job: Job, request: Request) -> Result | None:
    """The server's own response to a URL, or None if only a cache can be reached."""
    job = replace(job, etag="", last_modified="", no_cache=True)
    result = await request(job)
    if result and _is_from_server(result):
        return result
    # Most CDNs disregard a client's no-cache, but have no copy of a URL with a new parameter.
    address = job.spelling or job.url
    result = await request(replace(job, spelling=f"{address}{'&' if '?' in address else '?'}_={secrets.token_hex(4)}"))
    if not result or not _is_from_server(result):
        return None
    page = result.reading.facts
    dislikes_parameter = page.status in (400, 404) or (page.redirect_to or "").partition("?")[0] == job.url
    return None if dislikes_parameter else result


def _is_file(result: Result) -> bool:
    return result.reading.facts.status == 200 and result.reading.facts.kind is not ContentKind.HTML


def _is_from_server(result: Result) -> bool:
    return not result.from_cache and result.reading.facts.status != 304


def _describe(symptom: Symptom, result: Result) -> str:
    page = result.reading.facts
    match symptom[0]:
        case Kind.STATUS | Kind.FAILURE:
            return page.answer
        case Kind.REDIRECT:
            return f"a redirect to {(page.redirect_to or '').partition('?')[0]}"
        case Kind.PAGE if page.title:
            return f"one and the same page, {page.title[:80]!r}"
    return str(symptom[0].value)
