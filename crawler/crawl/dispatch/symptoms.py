"""A response's *symptom*: what it would share with the responses to other URLs, if one incident caused them all."""

import re
from array import array
from collections.abc import Iterable
from enum import Enum

from crawler.crawl.workers.messages import Job, Result
from crawler.model import Record
from crawler.model.pages import ContentKind, PageData
from crawler.web.blocks import SUBSTANTIAL, letters_of
from crawler.web.urls import path_of

_SEGMENT_WITH_DIGIT = re.compile(r"(?<![:/])/[^/\d]*\d[^/]*")


class Kind(Enum):
    """The kinds of symptom, each with its words for a message."""

    PAGE = "one and the same page"
    FILE = "one and the same file"
    NOT_MODIFIED = "304"
    REDIRECT = "a redirect"
    STATUS = "an error status"
    FAILURE = "a server error, or no response"
    PRIVATE = "a refusal when the login is left out"


SERVED = (Kind.PAGE, Kind.FILE, Kind.NOT_MODIFIED)  # the kinds that are, on their face, what was asked for
Symptom = tuple[Kind, int | str | None]


def symptom_of(url: str, result: Result) -> Symptom:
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
    """The little that is remembered of a response."""

    job: Job
    symptom: Symptom
    links: int = 0
    noindex: bool = False
    title: str | None = None
    blocks: bytes = b""  # of its main content; see `crawler.web.blocks`

    @property
    def kind(self) -> Kind:
        return self.symptom[0]


def sighting_of(job: Job, result: Result) -> Sighting:
    page = result.reading.facts
    links = len(result.reading.follow)
    return Sighting(job, symptom_of(job.url, result), links, bool(page.noindex), page.title, page.prints.blocks)


def is_same_response(before: Sighting, now: Sighting) -> bool:
    """Whether a URL still gives what it gave. Links to related pages may be picked anew for every request."""
    if now.symptom == before.symptom:
        return True
    if not (before.kind is now.kind is Kind.PAGE) or (before.title, before.noindex) != (now.title, now.noindex):
        return False
    longest = _longest_text(before)
    return longest is not None and longest in array("Q", now.blocks)


def has_own_text(page: Sighting, others: Iterable[Sighting]) -> bool:
    longest = _longest_text(page)
    return longest is not None and not any(longest in array("Q", other.blocks) for other in others)


def _longest_text(page: Sighting) -> int | None:
    """Link labels are no blocks, so this is the page's own. The first block is the title, and a picture is no text."""
    texts = [block for block in array("Q", page.blocks)[1:] if letters_of(block) not in (0, SUBSTANTIAL)]
    return max(texts, key=letters_of, default=None)


def describe(symptom: Symptom, page: PageData) -> str:
    """For a message."""
    match symptom[0]:
        case Kind.STATUS | Kind.FAILURE:
            return page.answer
        case Kind.REDIRECT:
            return f"a redirect to {(page.redirect_to or '').partition('?')[0]}"
        case Kind.PAGE if page.title:
            return f"a page such as {page.title[:80]!r}"
    return str(symptom[0].value)
