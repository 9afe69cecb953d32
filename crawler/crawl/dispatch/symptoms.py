"""A response's *symptom* is what it would share with the responses to other URLs, if one incident caused them all.

So it leaves out whatever an error page copies from the request or makes up anew. Each row is one symptom:

| /roses gives                      | /tulips gives                      | What is left                      |
|-----------------------------------|------------------------------------|-----------------------------------|
| 403                               | 403                                | the status                        |
| 502                               | a timeout                          | that the server failed            |
| a redirect to /login?next=/roses  | a redirect to /login?next=/tulips  | the target, /login                |
| a page "Verify /roses (#8f3a)"    | a page "Verify /tulips (#77b0)"    | "Verify", and the number of links |
"""

import re
from array import array
from collections.abc import Iterable
from enum import Enum

from crawler.crawl.workers.messages import Job, Result
from crawler.model import Record
from crawler.model.pages import ContentKind
from crawler.web.blocks import is_picture, letters_of
from crawler.web.urls import path_of

_SEGMENT_WITH_DIGIT = re.compile(r"(?<![:/])/[^/\d]*\d[^/]*")  # of a path, such as the ticket in /queue/7f3a


class SymptomKind(Enum):
    """Each has its words for a message."""

    PAGE = "one and the same page"
    FILE = "one and the same file"
    NOT_MODIFIED = "304"
    REDIRECT = "a redirect"
    STATUS = "an error status"
    FAILURE = "a server error, or no response"
    PRIVATE = "a refusal when the login is left out"


Symptom = tuple[SymptomKind, int | str | None]


class Sighting(Record, frozen=True):
    """The little that is remembered of a response."""

    job: Job
    symptom: Symptom
    links: int = 0
    noindex: bool = False
    title: str | None = None
    blocks: bytes = b""  # of its main content; see `crawler.web.blocks`
    answer: str = ""  # of an error or a redirect, for a message

    @property
    def kind(self) -> SymptomKind:
        return self.symptom[0]

    @property
    def is_served(self) -> bool:
        """Whether it is, on its face, what was asked for."""
        return self.kind in (SymptomKind.PAGE, SymptomKind.FILE, SymptomKind.NOT_MODIFIED)

    @property
    def description(self) -> str:
        if self.kind is SymptomKind.PAGE and self.title:
            return f"a page such as {self.title[:80]!r}"
        return self.answer or self.kind.value


def sighting_of(job: Job, result: Result) -> Sighting:
    page = result.reading.facts
    symptom: Symptom
    answer = ""
    if page.unavailable:
        symptom, answer = (SymptomKind.FAILURE, None), page.answer
    elif page.private:
        symptom = (SymptomKind.PRIVATE, None)
    elif page.redirect_to:  # the address of a login or a waiting room may hold a token, or the URL that we wanted
        target = page.redirect_to.partition("?")[0]
        common_part = _SEGMENT_WITH_DIGIT.sub("/", target.removesuffix(path_of(job.url).partition("?")[0]))
        symptom, answer = (SymptomKind.REDIRECT, common_part), f"a redirect to {target}"
    elif page.status == 304:
        symptom = (SymptomKind.NOT_MODIFIED, None)
    elif page.status != 200:
        symptom, answer = (SymptomKind.STATUS, page.status), page.answer
    elif page.kind is ContentKind.HTML:
        symptom = (SymptomKind.PAGE, result.outline)
    else:
        symptom = (SymptomKind.FILE, page.prints.content)
    links = len(result.reading.follow)
    return Sighting(job, symptom, links, bool(page.noindex), page.title, page.prints.blocks, answer)


def is_same_response(before: Sighting, now: Sighting) -> bool:
    """Whether a URL still gives what it gave. Links to related pages may be picked anew for every request."""
    if now.symptom == before.symptom:
        return True
    if not (before.kind is now.kind is SymptomKind.PAGE) or (before.title, before.noindex) != (now.title, now.noindex):
        return False
    longest = _longest_text(before)
    return longest is not None and longest in array("Q", now.blocks)


def has_own_text(page: Sighting, others: Iterable[Sighting]) -> bool:
    longest = _longest_text(page)
    return longest is not None and not any(longest in array("Q", other.blocks) for other in others)


def _longest_text(page: Sighting) -> int | None:
    """The hash of the longest paragraph. Blocks leave out the text of links, so related links do not change it.

    The first block is the title.
    """
    texts = [block for block in array("Q", page.blocks)[1:] if letters_of(block) and not is_picture(block)]
    return max(texts, key=letters_of, default=None)
