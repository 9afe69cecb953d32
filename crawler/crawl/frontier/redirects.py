"""The redirect chains that are under way.

Each hop is a URL of the frontier, so it is fetched and recorded once, however many chains pass through it. The
exception is a cookie test: if /a sets a cookie and redirects to /test, which redirects back, /a is requested again with
the cookie.
"""

from collections import Counter

from crawler.crawl.workers.messages import Result
from crawler.web.redirects import Hop

_MOST_REFETCHES = 3  # with the first request, the four tries that `web/redirects.py` gives a URL in one chain


class PendingRedirects:
    def __init__(self) -> None:
        self._hops: dict[int, Hop] = {}  # the next request for each URL that a chain has reached
        self._refetches = Counter[int]()

    def take(self, url_id: int, url: str) -> Hop:
        return self._hops.pop(url_id, None) or Hop(url)

    def follow(self, hop: Hop, result: Result | None, target_id: int, target: str, is_new: bool) -> bool:
        """Carry a chain on to its target. False if it loops or is too long. A stored response has no `result`."""
        following = hop.then(target, result.cookies, result.spelling) if result else hop.then(target)
        if following and (is_new or differs(following)):
            self._hops[target_id] = following
        return following is not None

    def is_pending(self, url_id: int) -> bool:
        return url_id in self._hops

    def may_refetch(self, url_id: int, redirected: bool) -> bool:
        """Whether a fetched URL gets another request, now that a chain has come back to it with a cookie."""
        self._refetches[url_id] += redirected
        if redirected and self._refetches[url_id] <= _MOST_REFETCHES:
            return True
        del self._hops[url_id]
        return False


def differs(hop: Hop) -> bool:
    """Whether a request has cookies or a spelling of its own, and so could get another response than a plain one."""
    return bool(hop.spelling or (hop.jar and hop.cookies))
