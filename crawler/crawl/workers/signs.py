"""What a response shows about the state of its server, beyond the page that it carries."""

import re
from collections.abc import Sequence
from urllib.parse import unquote

from crawler import limits
from crawler.keys import key_of
from crawler.model.pages import ParseResult
from crawler.web import dates
from crawler.web.urls import path_of

_ADDRESS_OR_TOKEN = re.compile(r"(?<!\S)\S*[\d/]\S*")
_CACHE_HEADERS = frozenset({
    "age", "cache-status", "cf-cache-status", "x-cache", "x-cache-status", "x-drupal-cache", "x-fastcgi-cache",
    "x-kinsta-cache", "x-litespeed-cache", "x-nextjs-cache", "x-proxy-cache", "x-vercel-cache",
})  # fmt: skip
_HIT = re.compile(r"hit|stale|updating|^0*[1-9]\d*$", re.I)  # the number is an Age


def outline_of(url: str, reading: ParseResult) -> int:
    """A hash of a page's title and number of links that is equal for all copies of a captcha or a maintenance notice.

    Those often show the requested URL or a fresh token, so the text is left out, and so is any word of the title with
    a slash or a digit. Real pages of one template may share an outline. That costs only a canary now and then.
    """
    title = (reading.facts.title or "")[:200]
    if "%" in url:
        title = title.replace(unquote(path_of(url)), "/")
    return key_of(f"{len(reading.follow)} {_ADDRESS_OR_TOKEN.sub('', title)}")


def is_from_cache(headers: Sequence[tuple[str, str]]) -> bool:
    return any(_HIT.search(value) for name, value in headers if name in _CACHE_HEADERS)


def retry_after(headers: Sequence[tuple[str, str]], now: float) -> float | None:
    """RFC 9110 §10.2.3: seconds, or a date, which counts from the server's own clock."""
    fields = dict(headers)
    value = fields.get("retry-after", "").strip()
    if not value.isascii():
        return None
    if value.isdigit():
        return min(float(value), 365 * limits.DAY)
    when = dates.parse(value)
    return max(0.0, when - (dates.parse(fields.get("date", "")) or now)) if when else None
