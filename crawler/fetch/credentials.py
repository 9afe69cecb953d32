"""The headers that the user gave, sorted into a login and passes.

A *login*, such as Authorization or a session cookie, says who is asking, so pages that need it are not public. A
*pass*, such as Cloudflare's cookie cf_clearance or Accept-Language, only gets a request through a firewall or a rate
limit, or chooses a language or a route. An unknown --header counts as a login. A request as a visitor leaves out the
login and keeps the passes.
"""

import re
from base64 import b64encode
from collections.abc import Iterable, Mapping
from datetime import UTC, datetime
from urllib.parse import unquote

import can_ada

from crawler import limits
from crawler.config import Options
from crawler.model import Record
from crawler.web.challenges import is_pass_cookie

# The last three are those of RFC 9421, with which a platform such as Shopify knows a crawler that the owner has let in.
_ALWAYS_A_PASS = re.compile(
    r"accept(-.*)?|cache-control|pragma|dnt|from|host|origin|referer|user-agent|sec-.*|x-forwarded-.*"
    r"|signature|signature-input|signature-agent",
    re.I,
)
_ALWAYS_A_LOGIN = ("Authorization", "Cookie")
_EXPIRES = re.compile(r";\s*expires=(\d{1,11})\b")
_SIGNATURE_NOTICE = 14 * limits.DAY  # long enough to outlast a holiday


class Credentials(Record, frozen=True):
    login: dict[str, str] = {}
    passes: dict[str, str] = {}

    def for_visitor(self) -> "Credentials":
        return Credentials({}, self.passes)

    @property
    def may_be_a_pass(self) -> bool:
        """Whether the whole login is made of headers that may as well be for the bot protection."""
        return self.login.keys().isdisjoint(_ALWAYS_A_LOGIN)

    def taking_unknown_for_passes(self) -> "Credentials":
        """The same credentials with only Cookie and Authorization in the login, and its other headers as passes."""
        login = {name: value for name, value in self.login.items() if name in _ALWAYS_A_LOGIN}
        return Credentials(
            login, self.passes | {name: value for name, value in self.login.items() if name not in login}
        )


def joined(*parts: Mapping[str, str]) -> dict[str, str]:
    """Later headers replace earlier ones, but the cookies add up."""
    headers = {name: value for part in parts for name, value in part.items()}
    if "Cookie" in headers:
        headers["Cookie"] = "; ".join([part["Cookie"] for part in reversed(parts) if "Cookie" in part])
    return headers


def credentials_of(typed: str, options: Options) -> Credentials:
    """`typed` is the start URL, which may hold a login."""
    given = _headers(options.header)
    passes = {name: given.pop(name) for name in list(given) if _ALWAYS_A_PASS.fullmatch(name)}
    # Cookies are copied from a browser all together, with those of the bot protection among them.
    cookies = [pair.strip() for pair in given.pop("Cookie", "").split(";") if pair.strip()]
    for headers, are_passes in ((passes, True), (given, False)):
        if chosen := [pair for pair in cookies if is_pass_cookie(pair.partition("=")[0]) == are_passes]:
            headers["Cookie"] = "; ".join(chosen)
    parts = can_ada.parse(typed.strip() if "://" in typed else f"https://{typed.strip()}")
    if user := options.basic_auth or (parts.has_credentials() and unquote(f"{parts.username}:{parts.password}")):
        given["Authorization"] = "Basic " + b64encode(user.encode(errors="surrogateescape")).decode()
    return Credentials(given, joined(passes, _headers(options.pass_header)))


def _headers(lines: Iterable[str]) -> dict[str, str]:
    return {name.title(): value.strip() for name, _, value in (line.partition(":") for line in lines)}


def signature_warning(options: Options, now: float) -> str | None:
    """A warning if a request signature expires soon. One is made by hand and lasts a few months at most."""
    times = _EXPIRES.findall(_headers([*options.header, *options.pass_header]).get("Signature-Input", ""))
    if not times or (expires := min(map(int, times))) > now + _SIGNATURE_NOTICE:
        return None
    when = f"{'expires' if expires > now else 'expired'} on {datetime.fromtimestamp(expires, UTC):%Y-%m-%d}"
    return f"The signature in Signature-Input {when}. Make a new one, or the site will limit or refuse the crawl."
