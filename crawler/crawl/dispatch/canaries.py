"""Tells a host that is down, or has shut us out, from a host that has some broken pages.

A *canary* is a page that worked earlier in this crawl. In an incident it fails too, and among broken pages it does
not. If /shop/1 to /shop/5 give 404 and /about still gives its page, the shop is gone. If /about gives 404 as well, and
so does a second canary, the site is down.

A check asks these questions in order, and the first yes is an incident:

1. Does a page that needs the login now give the symptom that is in doubt? Public canaries cannot show a lost login.
2. Do canaries fail, and none prove healthy? Two failures end the search, as any one page may have been deleted.
3. Have dozens of URLs in a row failed, on a host that has no healthy canary to ask?
4. Does one of the URLs in doubt now give something else? Then there was an incident, and it is already over.

The caller makes the requests, so there is no I/O here.
"""

import secrets
from collections.abc import Awaitable, Callable, Collection, Iterable
from enum import Enum, auto
from typing import NamedTuple

from msgspec.structs import replace

from crawler import limits
from crawler.crawl.dispatch.streaks import Streak, StreakWatch
from crawler.crawl.dispatch.symptoms import Sighting, Symptom, SymptomKind, has_own_text, is_same_response, sighting_of
from crawler.crawl.workers.messages import Job, Result
from crawler.model.pages import PageData

Request = Callable[[Job], Awaitable[Result | None]]  # gives None if robots.txt forbids the request

_FAILED_CANARIES = 2  # any one page may be deleted during a crawl
_INNER_CANARIES = _FAILED_CANARIES + 1  # one may turn out to be edited, which proves nothing either way
_MANY_LINKS = 8  # a page with fewer could lose most of them in an ordinary edit
_STREAK_WITHOUT_CANARY = 40  # far more than an alarm, because the failures are then the only evidence
_MOST_PAST_INCIDENTS = 3  # some URLs never give the same response twice, and would be fetched again without end
_REFUSALS = ((SymptomKind.STATUS, 401), (SymptomKind.STATUS, 403))


class Verdict(Enum):
    UNCHANGED = auto()
    EDITED = auto()
    FAILED = auto()
    COLLAPSED = auto()  # into what may be an error page in the site's own template
    UNKNOWN = auto()


class _Examination(NamedTuple):
    canary: Sighting
    verdict: Verdict
    now: Sighting


class Incident(NamedTuple):
    description: str  # what the host gives, such as "HTTP 403"
    first_url: str
    symptoms: frozenset[Symptom]
    canaries: list[Sighting]  # it ends when one of these works again
    error_page: Sighting | None = None  # if its title differs from URL to URL, so that its copies share no symptom

    @property
    def is_past(self) -> bool:
        """Whether it was over when it was found."""
        return not self.canaries


class Canaries:
    """The checks of one host."""

    def __init__(self, watch: StreakWatch, request: Request) -> None:
        self.start_page: Sighting | None = None  # only the host of the start URL has one
        self._watch = watch
        self._request = request
        self._past_incidents = 0

    async def find_incident(self) -> Incident | None:
        alarm = self._watch.alarm
        if lost_login := await self._lost_login():
            return self._incident([lost_login], alarm)
        failed, is_any_unchanged = await self._failed_canaries()
        if failed:
            return self._incident(failed, alarm)
        if not alarm:
            return await self._past_incident(self._scattered_refusal())
        first = alarm.first
        if not is_any_unchanged and first.kind is SymptomKind.FAILURE and alarm.count >= _STREAK_WITHOUT_CANARY:
            return Incident(first.description, first.job.url, frozenset({first.symptom}), canaries=[first])
        return await self._past_incident(alarm.first_final)

    async def has_ended(self, incident: Incident) -> bool:
        for canary in incident.canaries:
            seen = await self._examine(canary, (), incident.symptoms)
            if not seen:
                continue
            if canary.kind is SymptomKind.FAILURE:  # it stands in for a canary, and any other response will do
                return seen.now.kind is not SymptomKind.FAILURE
            is_new_page = seen.verdict is Verdict.EDITED and seen.now.symptom not in incident.symptoms
            if is_new_page or seen.verdict is Verdict.UNCHANGED:
                return True
        return False

    async def _lost_login(self) -> _Examination | None:
        watch = self._watch
        private = watch.first_private_page
        suspects = [symptom for symptom, streak in watch.streaks.items() if not streak.may_be_a_template]
        if not private or not watch.has_doubt or suspects == [private.symptom]:
            return None
        seen = await self._examine(private, watch.remembered(), suspects)
        return seen if seen and seen.verdict is not Verdict.UNCHANGED and seen.now.symptom in suspects else None

    async def _failed_canaries(self) -> tuple[list[_Examination], bool]:
        """Those that failed, or none if one proved healthy. Also gives whether any canary was unchanged."""
        failed: list[_Examination] = []
        unchanged: set[Symptom] = set()
        edited: list[Sighting] = []  # if a second canary has turned into the same page, that was no edit
        for canary in self._candidates():
            is_start = canary is self.start_page
            if canary.symptom in unchanged and not is_start:
                continue
            seen = await self._examine(canary, [*self._watch.remembered(), *edited], self._watch.streaks)
            if not seen:
                break  # the cache would serve the others too
            if seen.verdict in (Verdict.FAILED, Verdict.COLLAPSED):
                failed.append(seen)
                if len(failed) == _FAILED_CANARIES or (is_start and seen.verdict is Verdict.COLLAPSED):
                    break
            elif seen.verdict is Verdict.EDITED:
                edited.append(seen.now)
            elif seen.verdict is Verdict.UNCHANGED:
                if self._was_healthy(canary):
                    return [], True
                unchanged.add(canary.symptom)
        return failed, bool(unchanged)

    def _candidates(self) -> list[Sighting]:
        """A start page is often static or cached unseen, so where there is cause for doubt, inner pages come first."""
        watch = self._watch
        start = [self.start_page] if self.start_page else []
        pages = [
            each for each in reversed(watch.passed_on) if each.kind in (SymptomKind.PAGE, SymptomKind.NOT_MODIFIED)
        ]
        if not watch.has_doubt:
            return [*start, *(list(filter(self._was_healthy, pages)) or pages)][:_FAILED_CANARIES]
        suspect = watch.alarm.first.symptom if watch.alarm else None
        # The login or the waiting room that pages now redirect to works, and proves nothing.
        targets = {each.symptom[1] for each in watch.remembered() if each.kind is SymptomKind.REDIRECT}
        inner = [each for each in pages if each.symptom != suspect and each.job.url not in targets]
        return [*inner[:_INNER_CANARIES], *start]

    def _was_healthy(self, canary: Sighting) -> bool:
        """A page of a running streak may be the incident's own error page, which is unchanged while that lasts."""
        return canary is self.start_page or canary.symptom not in self._watch.streaks

    def _incident(self, failed: list[_Examination], alarm: Streak | None) -> Incident:
        canary, verdict, now = failed[-1]
        repeats = self._watch.streaks.get(now.symptom)
        streak = alarm or repeats
        has_own_titles = verdict is Verdict.COLLAPSED and not (repeats and repeats.count > 1)
        return Incident(
            now.description,
            first_url=(streak.first if streak else canary).job.url,
            symptoms=frozenset({seen.now.symptom for seen in failed} | ({alarm.first.symptom} if alarm else set())),
            canaries=[seen.canary for seen in failed],
            error_page=now if has_own_titles else None,
        )

    def _scattered_refusal(self) -> Sighting | None:
        """A short ban may raise no alarm: its refusals come at once, and slower, earlier pages break their streak."""
        refused = [each for each in self._watch.remembered() if each.symptom in _REFUSALS]
        return refused[len(refused) // 2] if len(refused) >= limits.INCIDENT_STREAK else None

    async def _past_incident(self, doubted: Sighting | None) -> Incident | None:
        if not doubted or self._past_incidents >= _MOST_PAST_INCIDENTS:
            return None
        result = await self._request(replace(doubted.job, no_cache=True))
        if not result or is_same_response(doubted, sighting_of(doubted.job, result)):
            return None
        self._past_incidents += 1
        return Incident(doubted.description, doubted.job.url, frozenset({doubted.symptom}), canaries=[])

    async def _examine(
        self, canary: Sighting, others: Iterable[Sighting], suspects: Collection[Symptom]
    ) -> _Examination | None:
        """Request a canary past any cache. None if that cannot be done. `suspects` are the symptoms in doubt."""
        job = replace(canary.job.in_full(), no_cache=True)
        result = await self._request(job)
        is_own_address = result is not None and _is_from_server(result)
        if not is_own_address:
            # Most CDNs disregard a client's no-cache, but have no copy of a URL with a new parameter.
            address = job.spelling or job.url
            address += f"{'&' if '?' in address else '?'}_={secrets.token_hex(4)}"
            result = await self._request(replace(job, spelling=address))
        if not result or not _is_from_server(result):
            return None
        now = sighting_of(job, result)
        verdict = judge(canary, now, result.reading.facts, others)
        # The new address was never seen to work, and a firewall may refuse any parameter. It can only confirm a doubt.
        is_convincing = is_own_address or (now.symptom in suspects and now.kind is not SymptomKind.STATUS)
        if verdict in (Verdict.FAILED, Verdict.COLLAPSED) and not is_convincing:
            return None
        return _Examination(canary, verdict, now)


def judge(canary: Sighting, now: Sighting, page: PageData, others: Iterable[Sighting]) -> Verdict:
    """`now` and `page` are the canary's new response, and `others` the recent responses of its host.

    | The canary now gives                                                  | Verdict   |
    |-----------------------------------------------------------------------|-----------|
    | What it gave before, or the same title and text with other links      | unchanged |
    | Where it had given a 304: the same validators or the same body        | unchanged |
    | The same, but it is a file, and files outlive the application         | unknown   |
    | Where it had given a 304: no validators, and hardly a link            | failed    |
    | An error or a redirect                                                | failed    |
    | Its title still, with links and a text that no other URL has          | unchanged |
    | A page that has lost most of its links, or gained noindex             | collapsed |
    | Its title still, which no other URL has                               | unchanged |
    | A page that other URLs have given too                                 | failed    |
    | Some other page                                                       | edited    |
    """
    job = canary.job
    if is_same_response(canary, now):
        return Verdict.UNCHANGED
    if canary.kind is SymptomKind.NOT_MODIFIED:
        had_validators = bool(job.etag or job.last_modified)
        has_same_validators = had_validators and (page.etag, page.last_modified) == (job.etag, job.last_modified)
        if has_same_validators or (job.body_hash and page.body_hash == job.body_hash):
            return Verdict.UNKNOWN if now.kind is SymptomKind.FILE else Verdict.UNCHANGED
        # An edit would only change the validators. But a page cache that we went past may be what adds them.
        if had_validators and not (page.etag or page.last_modified) and now.links <= 1:
            return Verdict.FAILED
    if now.kind not in (SymptomKind.PAGE, SymptomKind.FILE):
        return Verdict.FAILED
    others = [other for other in others if other.job.url != job.url]
    if (now.title, now.noindex) == (canary.title, canary.noindex) and now.links > 1 and has_own_text(now, others):
        return Verdict.UNCHANGED  # what it shows is picked anew for every request
    has_lost_links = canary.links >= _MANY_LINKS and now.links * 4 <= canary.links
    if canary.kind is SymptomKind.PAGE and (has_lost_links or (now.noindex and not canary.noindex)):
        return Verdict.COLLAPSED
    if now.title and now.title == canary.title and all(other.title != now.title for other in others):
        return Verdict.UNCHANGED
    return Verdict.FAILED if any(other.symptom == now.symptom for other in others) else Verdict.EDITED


def _is_from_server(result: Result) -> bool:
    return not result.from_cache and result.reading.facts.status != 304
