"""Dates as sites write them, as seconds since the epoch. 0 stands for none."""

import re
import time
from bisect import bisect_right
from collections.abc import Iterable
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from functools import lru_cache

from crawler.limits import DAY

JUST_NOW = 60  # a date this close to the request is the server's clock, not a change
_STAMP_SPAN = 600  # copying a site or generating its sitemap takes a while
_WEB_BEGAN = 662_688_000  # 1991; earlier dates are defaults such as 1970 and 1980
_LATEST = 2**32 - 1
_W3C = re.compile(r"\d{4}(-\d\d(-\d\d(T\d\d:\d\d(:\d\d(\.\d+)?)?(Z|[+-]\d\d:\d\d))?)?)?", re.ASCII)


@lru_cache(maxsize=4096)
def parse(text: str) -> int:
    """An ISO 8601, RFC 822 or RFC 850 date. One without a zone is taken as UTC."""
    text = text.strip()
    try:
        moment = datetime.fromisoformat(text) if text[:4].isdigit() else parsedate_to_datetime(text)
        seconds = int((moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp())
    except (ValueError, OverflowError):
        return 0
    return min(seconds, _LATEST) if seconds >= _WEB_BEGAN else 0


def is_w3c(text: str) -> bool:
    if not _W3C.fullmatch(text):
        return False
    try:
        datetime.fromisoformat(text + "-01-01"[len(text) - 4 :] if len(text) < 10 else text)
    except ValueError:
        return False
    return True


def is_future(seconds: int, now: float) -> bool:
    """A bare date in a zone ahead of ours can be most of a day early."""
    return seconds > now + (DAY if seconds % DAY == 0 else JUST_NOW)


@lru_cache(maxsize=4096)
def w3c(seconds: int) -> str:
    """The two forms on which the schema and W3C Datetime agree. A bare date was read as midnight UTC."""
    return time.strftime("%Y-%m-%dT%H:%M:%S+00:00" if seconds % DAY else "%Y-%m-%d", time.gmtime(seconds))


def shared_stamp(dates: Iterable[int], more_than: float) -> range:
    """The short span that holds more than that many of the dates, as a deploy or a generator leaves. Often empty."""
    ordered = sorted(filter(None, dates))
    best, count = range(0), more_than
    start = 0
    while len(ordered) - start > count:
        end = bisect_right(ordered, ordered[start] + _STAMP_SPAN, start)
        if end - start > count:
            best, count = range(ordered[start], ordered[end - 1] + 1), end - start
        start = bisect_right(ordered, ordered[start], start)
    return best
