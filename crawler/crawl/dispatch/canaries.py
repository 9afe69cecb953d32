"""A *canary* is a URL that was healthy earlier in this run. It is requested again to learn whether the site still is.

| The canary now gives                                                    | Verdict   |
|-------------------------------------------------------------------------|-----------|
| What it gave before, or the same title and text with other links        | unchanged |
| Its title still, with links and a text that no other URL has            | unchanged |
| A page that has lost most of its links, or gained noindex               | collapsed |
| Its title still, which no other URL has                                 | unchanged |
| An error, a redirect, or a page that other URLs have given too          | failed    |
| A page with no validators and hardly a link, where it had given a 304   | failed    |
| Some other page, since pages are edited                                 | edited    |
| A file, or only what a cache holds: those outlive the application       | unknown   |
"""

import secrets
from collections.abc import Awaitable, Callable, Collection, Iterable
from enum import Enum, auto
from typing import NamedTuple

from msgspec.structs import replace

from crawler.crawl.dispatch.symptoms import Kind, Sighting, Symptom, has_own_text, is_same_response, sighting_of
from crawler.crawl.workers.messages import Job, Result

Request = Callable[[Job], Awaitable[Result | None]]  # gives None if robots.txt forbids the request

_MANY_LINKS = 8


class Verdict(Enum):
    UNCHANGED = auto()
    EDITED = auto()
    FAILED = auto()
    COLLAPSED = auto()
    UNKNOWN = auto()


class Examination(NamedTuple):
    canary: Sighting
    verdict: Verdict
    now: Sighting
    result: Result


def judge(canary: Sighting, now: Sighting, result: Result, others: Iterable[Sighting]) -> Verdict:
    """`others` are the recent responses of the host."""
    job, page = canary.job, result.reading.facts
    if is_same_response(canary, now):
        return Verdict.UNCHANGED
    if canary.kind is Kind.NOT_MODIFIED:
        had_validators = bool(job.etag or job.last_modified)
        has_same_validators = had_validators and (page.etag, page.last_modified) == (job.etag, job.last_modified)
        if has_same_validators or (job.body_hash and page.body_hash == job.body_hash):
            return Verdict.UNKNOWN if now.kind is Kind.FILE else Verdict.UNCHANGED
        # An edit would only change the validators. But a page cache that we went past may be what adds them.
        if had_validators and not (page.etag or page.last_modified) and now.links <= 1:
            return Verdict.FAILED
    if now.kind not in (Kind.PAGE, Kind.FILE):
        return Verdict.FAILED
    others = [other for other in others if other.job.url != job.url]
    if (now.title, now.noindex) == (canary.title, canary.noindex) and now.links > 1 and has_own_text(now, others):
        return Verdict.UNCHANGED  # what it shows is picked anew for every request
    has_lost_links = canary.links >= _MANY_LINKS and now.links * 4 <= canary.links
    if canary.kind is Kind.PAGE and (has_lost_links or (now.noindex and not canary.noindex)):
        return Verdict.COLLAPSED
    if now.title and now.title == canary.title and all(other.title != now.title for other in others):
        return Verdict.UNCHANGED
    return Verdict.FAILED if any(other.symptom == now.symptom for other in others) else Verdict.EDITED


async def examine(
    canary: Sighting, request: Request, others: Iterable[Sighting], suspects: Collection[Symptom]
) -> Examination | None:
    """None if only a cache can be reached. `suspects` are the symptoms that are in doubt."""
    job = replace(canary.job.in_full(), no_cache=True)
    result = await request(job)
    is_own_address = result is not None and _is_from_server(result)
    if not is_own_address:
        # Most CDNs disregard a client's no-cache, but have no copy of a URL with a new parameter.
        address = job.spelling or job.url
        result = await request(
            replace(job, spelling=f"{address}{'&' if '?' in address else '?'}_={secrets.token_hex(4)}")
        )
    if not result or not _is_from_server(result):
        return None
    now = sighting_of(job, result)
    verdict = judge(canary, now, result, others)
    # The new address was never seen healthy, and a firewall may refuse any parameter. So it can only confirm a doubt.
    is_convincing = is_own_address or (now.symptom in suspects and now.kind is not Kind.STATUS)
    if verdict in (Verdict.FAILED, Verdict.COLLAPSED) and not is_convincing:
        return None
    return Examination(canary, verdict, now, result)


def _is_from_server(result: Result) -> bool:
    return not result.from_cache and result.reading.facts.status != 304
