"""What a redirect chain carries from hop to hop: its length, its cookies, and the server's own spelling."""

from collections import Counter
from typing import NamedTuple

from crawler import limits
from crawler.crawl.workers.messages import Result
from crawler.web.urls import origin_of

_BOUNCES = 3


class RedirectState(NamedTuple):
    cookies: dict[str, str]
    spelling: str = ""


NONE = RedirectState({})


class PendingRedirects:
    def __init__(self) -> None:
        self.waiting: dict[int, RedirectState] = {}  # for the next request to each URL
        self._hops: dict[int, int] = {}
        self._bounces: Counter[int] = Counter()

    def extend(self, number: int, target: int) -> bool:
        """Count a hop to a URL that is new. False once the chain is too long to follow."""
        self._hops[target] = self._hops.pop(number, 0) + 1
        return self._hops[target] <= limits.HOPS

    def carry_forward(self, url: str, sent: RedirectState, result: Result, target: int) -> bool:
        """Whether the redirect gave anything that could make its target answer differently."""
        same_origin = origin_of(result.reading.follow[0]) == origin_of(url)
        redirect_state = RedirectState(sent.cookies | result.cookies if same_origin else {}, result.spelling)
        if redirect_state == NONE or (target == result.id and redirect_state == sent):
            return False
        self.waiting[target] = redirect_state
        return True

    def may_refetch(self, number: int) -> bool:
        """Whether a URL that redirected may be asked once more, now that there is luggage for it."""
        self._bounces[number] += 1
        return self._bounces[number] <= _BOUNCES
