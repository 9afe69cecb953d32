"""Dates as sites write them, as seconds since the epoch. 0 stands for none.

`parse` takes "2024-05-01" and "Wed, 01 May 2024 00:00:00 GMT" alike. A date with no time is read as midnight UTC, so
elsewhere `seconds % DAY == 0` means that only the day is known.
"""

import re
import time
from bisect import bisect_right
from collections.abc import Iterable
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from functools import lru_cache

from crawler.limits import DAY

JUST_NOW = 60  # seconds. A date this close to the request is the server's clock, and not the time of a change
_STAMP_SPAN = 600  # seconds. Copying a site or generating its sitemap takes a while, so its dates differ by this much
_WEB_BEGAN = 662_688_000  # 1991; earlier dates are defaults such as 1970 and 1980
_LATEST = 2**32 - 1  # dates are stored in 32 bits
# W3C Datetime: 2024, 2024-05, 2024-05-01, or a day with a time and a zone.
_W3C = re.compile(r"\d{4}(-\d\d(-\d\d(T\d\d:\d\d(:\d\d(\.\d+)?)?(Z|[+-]\d\d:\d\d))?)?)?", re.ASCII)
# Many pages share a date. On 50,000 sitemap entries with a few hundred dates or fewer, the cache takes validating from
# 0.69 s to 0.60 s, and writing from 0.07 s to 0.03 s.
_CACHED_DATES = 4096


@lru_cache(maxsize=_CACHED_DATES)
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
    """Whether a text has the form of W3C Datetime, and names a day that exists."""
    if not _W3C.fullmatch(text):
        return False
    try:
        missing_parts = max(2 - text.count("-"), 0)  # a year or a month counts as its first day
        datetime.fromisoformat(text + "-01" * missing_parts)
    except ValueError:
        return False
    return True


def is_future(seconds: int, now: float) -> bool:
    """A date with no time gets a day's allowance, because it is already tomorrow in a zone ahead of ours."""
    return seconds > now + (DAY if seconds % DAY == 0 else JUST_NOW)


@lru_cache(maxsize=_CACHED_DATES)
def w3c(seconds: int) -> str:
    """As 2024-05-01 or 2024-05-01T10:00:00+00:00, the two forms that both the schema and W3C Datetime accept."""
    return time.strftime("%Y-%m-%dT%H:%M:%S+00:00" if seconds % DAY else "%Y-%m-%d", time.gmtime(seconds))


def shared_stamp(dates: Iterable[int], more_than: float) -> range:
    """The span of ten minutes that holds most dates, if it holds more than `more_than`. Otherwise an empty range.

    Such a cluster is the time of a deploy or of a generator's run, and says nothing about when each page changed.
    """
    ordered = sorted(filter(None, dates))
    best, count = range(0), more_than
    start = 0
    while len(ordered) - start > count:
        end = bisect_right(ordered, ordered[start] + _STAMP_SPAN, start)
        if end - start > count:
            best, count = range(ordered[start], ordered[end - 1] + 1), end - start
        start = bisect_right(ordered, ordered[start], start)
    return best
