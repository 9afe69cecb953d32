"""The rules for following redirects, for every part of sitechart that follows them. No I/O.

- A chain has at most `limits.HOPS` requests.
- A cookie that one hop sets is sent on later hops to the same origin, and to no other.
- A chain that comes back to a URL is a loop, unless the request would differ: some sites redirect a URL to itself to
  set a cookie, or to another spelling of its escapes. A URL gets `_MOST_REQUESTS` such tries.

The caller makes each request, so each hop meets the same robots.txt check and pace as the first.
"""

from collections.abc import Mapping
from typing import NamedTuple

from crawler import limits
from crawler.web.response import REDIRECTS, Response, location
from crawler.web.urls import WEB, origin_of, parse

_MOST_REQUESTS = 4  # a cookie test takes two or three, and a server that sets a new cookie each time never ends


class Hop(NamedTuple):
    """One request of a redirect chain. `Hop(url)` begins a chain, and `then` gives the next request."""

    url: str
    spelling: str = ""  # what to put on the request line, if the server insists on another spelling of `url`
    jar: dict[str, dict[str, str]] = {}  # the cookies that the chain has set so far, by origin
    previous: "Hop | None" = None

    @property
    def cookies(self) -> dict[str, str]:
        """The cookies to send with this request."""
        return self.jar.get(origin_of(self.url), {})

    def chain(self) -> list["Hop"]:
        """Every request from the first to this one."""
        return [*self.previous.chain(), self] if self.previous else [self]

    def then(self, target: str, set_cookies: Mapping[str, str] = {}, spelling: str = "") -> "Hop | None":
        """The request that follows when this one redirects to `target`. None if the chain loops or is too long."""
        jar = self.jar | {origin_of(self.url): {**self.cookies, **set_cookies}} if set_cookies else self.jar
        following = Hop(target, spelling, jar, self)
        chain = self.chain()
        earlier = [hop for hop in chain if hop.url == target]
        is_repeat = any(hop.cookies == following.cookies and hop.spelling == spelling for hop in earlier)
        if is_repeat or len(earlier) >= _MOST_REQUESTS or len(chain) >= limits.HOPS:
            return None
        return following


def target_of(response: Response, requested: str) -> str | None:
    """Where a response redirects to, spelt as the server has it. None if that is no http or https URL."""
    if response.status not in REDIRECTS or response.error:
        return None
    href = location(dict(response.headers))
    target = parse(href, requested) if href else None
    return target if target and target.startswith(WEB) else None
