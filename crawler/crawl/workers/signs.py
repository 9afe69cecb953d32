"""What the coordinator needs of a response besides its page: a wait, cookies, and signs of a cache or a captcha."""

import re
import time
from collections.abc import Sequence
from urllib.parse import unquote

from crawler import limits
from crawler.crawl.workers.messages import Result
from crawler.keys import key_of
from crawler.model.pages import ContentKind, LinkKind, PageData, ParseResult
from crawler.text import printable
from crawler.web import dates
from crawler.web.redirects import target_of
from crawler.web.response import XHTML, Response, content_length, media_type
from crawler.web.scope import Site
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
    # An error page in the site's own template may have a title made from the path. It usually says noindex, so the
    # titles of such pages are left out.
    title = "\0" if reading.facts.noindex else (reading.facts.title or "")[:200]
    if "%" in url:
        title = title.replace(unquote(path_of(url)), "/")
    return key_of(f"{len(reading.follow)} {_ADDRESS_OR_TOKEN.sub('', title)}")


def accept_header(kind: LinkKind) -> dict[str, str]:
    """A link is requested as a click would, with the client's own header: some servers give 404 to any other."""
    return {} if kind is LinkKind.EXTERNAL else {"Accept": "image/*,*/*;q=0.8" if kind is LinkKind.IMAGE else "*/*"}


def link_result(url: str, response: Response, site: Site | None = None) -> Result:
    """The result of a request whose body was not wanted."""
    fields = dict(response.headers)
    target = target_of(response, site.fetch_url(url) if site else url)
    content_type = printable(media_type(fields.get("content-type", ""))[:100])
    # A script that makes a picture may leave the server's default type on it, and browsers then go by the bytes.
    is_markup = response.body.lstrip(b"\xef\xbb\xbf \t\r\n")[:1] == b"<" if response.body else content_length(fields)
    page = PageData(
        response.status,
        response.error,
        response.detail,
        kind=ContentKind.HTML if content_type in ("text/html", XHTML) and is_markup else ContentKind.OTHER,
        redirect_to=site.public(target) if site and target else target,
        content_type=content_type,
        size=content_length(fields),
    )
    wait = retry_after(response.headers, time.time()) if page.throttled else None
    return Result(0, ParseResult(page), response.latency, wait, usable_cookies(response))


def usable_cookies(response: Response) -> dict[str, str]:
    """The others could be neither sent back nor reported."""
    return {name: value for name, value in response.cookies.items() if (name + value).isascii()}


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
