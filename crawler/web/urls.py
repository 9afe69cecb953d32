"""The *normal form* of a URL: resolved as a browser would (WHATWG), and then made fit for a sitemap.

Only changes that cannot alter the page are made. The fragment, credentials, and tracking, session and cookie-test
parameters go. Escapes are upper-cased, unreserved characters are unescaped, and what RFC 3986 forbids is escaped:

    HTTP://Example.com:80/%7ea/../b|c?utm_source=x&id=%c3%a9#top    becomes    http://example.com/b%7Cc?id=%C3%A9

The functions that take a URL apart, such as `origin_of`, expect an http or https URL that has been parsed.
"""

import re
from collections.abc import Sequence
from fnmatch import translate
from functools import cached_property
from urllib.parse import quote

import can_ada

_TRACKING = (
    "utm_*", "gclid", "gclsrc", "dclid", "gbraid", "wbraid", "gad_source", "srsltid", "fbclid", "msclkid", "yclid",
    "twclid", "ttclid", "igshid", "mc_cid", "mc_eid", "_ga", "_gl", "_hsenc", "_hsmi", "mkt_tok",
    "phpsessid", "jsessionid", "aspsessionid*", "cfid", "cftoken", "oscsid", "zenid",
)  # fmt: skip
# A server adds these in a redirect, to see whether its cookie comes back.
_COOKIE_TESTS = (
    "aspxautodetectcookiesupport", "cookieset", "ckattempt", "cookietest", "cookie[_-]test", "cookiecheck",
    "cookie[_-]check", "_cookie_check", "testcookie", "test[_-]cookie", "checkcookie", "check[_-]cookie",
    "cookiesenabled", "cookies[_-]enabled",
)  # fmt: skip
# What a server adds to the query when its cookie did not come back.
_NO_COOKIES = re.compile(r"(?:^|&)error=cookies_not_supported(?:&code=[\w-]*)?(?=&|$)")
# The last form is ASP.NET's for a client without cookies: /(S(lit3py55t21z5v55vlm25s55))/page.aspx
_PATH_SESSION = re.compile(r"(?i:;(?:jsessionid|phpsessid)=[^/?;]*)|/\((?:X\(1\)|[ASF]\([\w-]{16,}\))+\)(?=/)")
_UNSAFE = re.compile(r"%[0-9A-Fa-f]{2}|[^A-Za-z0-9\-._~:/?@!$&'()*+,;=]")  # an escape, or a character that needs one
_UPPER_ESCAPE = re.compile(r"%[0-9A-F]{2}")
_UNRESERVED = re.compile(r"[A-Za-z0-9\-._~]")
_INDEX_FILE = re.compile(r"/(?:index|default)\.(?:html?|php|aspx?|jsp|shtml)$", re.I)
# A URL of only these characters has no query, escape, login or session, so `tidy` has nothing to do. Asking that first
# takes validating a sitemap of 50,000 URLs from 0.64 s to 0.60 s.
TIDY_CHARACTERS = r"A-Za-z0-9\-._~:/!$&')*+,="
_UNTIDY = re.compile(f"[^{TIDY_CHARACTERS}]")
WEB = ("http://", "https://")
_AFTER_SCHEME = len("https://")  # the first slash from here on starts the path


def _normal_escape(match: re.Match[str]) -> str:
    text = match[0]
    if len(text) == 1:  # a character, and not an escape
        return quote(text, safe="", errors="surrogateescape")
    character = chr(int(text[1:], 16))
    return character if _UNRESERVED.match(character) else text.upper()


def escape(path: str) -> str:
    """A path and query with their escapes in normal form."""
    return _UNSAFE.sub(_normal_escape, path)


def other_spellings(url: str) -> list[str]:
    """How links commonly spell a URL that is in normal form. A server that matches raw paths may know only those."""
    start = url.index("/", _AFTER_SCHEME)
    path = url[start:]
    tilde_escaped = path.replace("~", "%7E")
    paths = dict.fromkeys([path, _UPPER_ESCAPE.sub(lambda match: match[0].lower(), path), tilde_escaped])
    return [url[:start] + other for other in paths if other != path]


def parse(href: str, base: str | None = None) -> str | None:
    """What a browser would ask for, or None if `href` is no URL."""
    try:
        return (can_ada.parse(base) + href if base else can_ada.parse(href)).href.partition("#")[0]
    except (ValueError, TypeError):  # TypeError: lone surrogates
        return None


class Normaliser:
    """Puts URLs into normal form. `drop_params` are further parameters to remove, in which * matches any text."""

    def __init__(self, drop_params: Sequence[str] = ()) -> None:
        self.dropped_params = (*_TRACKING, *_COOKIE_TESTS, *drop_params)

    @cached_property
    def _dropped(self) -> re.Pattern[str]:
        return re.compile("|".join(map(translate, self.dropped_params)), re.I)

    def __call__(self, href: str, base: str | None = None) -> str | None:
        """The normal form of an http or https URL; None for anything else."""
        url = parse(href, base)
        return self.tidy(url) if url and url.startswith(WEB) else None

    def tidy(self, url: str) -> str:
        """The normal form of a URL that `parse` gave."""
        if not _UNTIDY.search(url):
            return url
        start = url.index("/", _AFTER_SCHEME)
        scheme, _, authority = url[:start].partition("://")
        path, _, query = url[start:].partition("?")
        if ";" in path or "/(" in path:  # `..;jsessionid=1` leaves a dot segment to resolve
            path = can_ada.parse(url[:start] + _PATH_SESSION.sub("", path)).pathname
        if query:
            if "cookies_not_supported" in query:
                query = _NO_COOKIES.sub("", query).removeprefix("&")
            query = "&".join(pair for pair in query.split("&") if not self._dropped.match(pair.partition("=")[0]))
        return f"{scheme}://{authority.rpartition('@')[2]}{escape(f'{path}?{query}' if query else path)}"


normalise = Normaliser()


def origin_of(url: str) -> str:
    return url[: url.index("/", _AFTER_SCHEME)]


def path_of(url: str) -> str:
    """The path and query."""
    return url[url.index("/", _AFTER_SCHEME) :]


def parent_folder(url: str) -> str:
    """The folder that a page stands in: /blog/ for both /blog/post and /blog/post/."""
    return url.partition("?")[0].rstrip("/").rpartition("/")[0] + "/"


def host_of(url: str) -> str:
    return can_ada.parse(url).hostname


def folder_of(url: str) -> str:
    """The URL up to the last slash of its path, against which relative links resolve: /blog/post/ for /blog/post/."""
    path = url.partition("?")[0]
    return path[: path.rindex("/") + 1]


def site_name(url: str) -> str:
    """Host and port without scheme or www: equal for all spellings of one site."""
    return origin_of(url).partition("://")[2].removeprefix("www.")


def without_index(url: str) -> str:
    return _INDEX_FILE.sub("/", url)


def address_of(url: str) -> str:
    """A key that is equal for URLs that differ only in an index file, slashes, case or the query."""
    address = without_index(url.partition("?")[0]).lower().rstrip("/")
    return address if address.count("//") == 1 else re.sub("/+", "/", address).replace(":/", "://", 1)
