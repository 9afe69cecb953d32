"""The combined log format of Apache and nginx.

    [host] client ident user [05/Mar/2026:10:20:30 +0100] "GET /a HTTP/1.1" 200 512 "referrer" "agent" ...

Every field that we need stands at a fixed distance from one of a line's first six quotes. So numpy finds the quotes of
a whole block and reads the fields from there, which is faster than a regular expression.
"""

from datetime import UTC, datetime
from functools import lru_cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from crawler.crawl.sources.logs.hits import Hits, Lines, Numbers, bot_of, midnight, unescaped

Bytes = NDArray[np.uint8]
_STAMP = len("[05/Mar/2026:10:20:30 +0100] ")
_PADDING = b"\n" + b" " * _STAMP  # keeps the fields of a short last line within the block
_BO, _OT = np.frombuffer(b"boot", np.uint16)  # wherever "bot" stands, one of them is aligned
_DAY, _HOUR, _MINUTE, _SECOND, _ZONE = slice(1, 12), slice(13, 15), slice(16, 18), slice(19, 21), slice(22, 27)


def read_combined(text: str) -> Lines:
    if "\\" in text:
        text = text.replace('\\"', "%22")  # as Apache escapes a quote
    data = text.encode() + _PADDING
    block = np.frombuffer(data, np.uint8)
    starts, quotes = _quoted_lines(block)
    stamps = _at(block, quotes[:, 0] - _STAMP, _STAMP)
    statuses = _number(_at(block, quotes[:, 1] + 2, 3))
    times, days = _times(stamps)
    is_good = (times > 0) & (statuses >= 0) & (quotes[:, 4] == quotes[:, 3] + 2)

    bots = _bots(data, quotes[:, 4] + 1, quotes[:, 5])
    methods = _at(block, quotes[:, 0] + 1, 4).copy().view("S4")[:, 0]
    is_hit = is_good & (bots > 0) & ((methods == b"GET ") | (methods == b"HEAD"))
    spans = np.column_stack([starts, quotes[:, :2]])[is_hit].tolist()
    targets = [
        (_host(data[start : opening - _STAMP]), _target(data[opening + 4 : closing]))
        for start, opening, closing in spans
    ]
    found = {datetime.fromtimestamp(day, UTC).date() for day in np.unique(days[is_good]).tolist()}
    return Lines(int(is_good.sum()), found, Hits(targets, statuses[is_hit], bots[is_hit], times[is_hit]))


def _quoted_lines(block: Bytes) -> tuple[Numbers, Numbers]:
    """The lines with six quotes, and room for a time before those: where each starts, and where its quotes are."""
    ends = np.flatnonzero(block == ord("\n"))
    starts = np.concatenate([[0], ends[:-1] + 1])
    quotes = np.flatnonzero(block == ord('"'))
    first = np.searchsorted(quotes, starts)
    has_six = np.diff(first, append=len(quotes)) >= 6
    starts = starts[has_six]
    quotes = quotes[first[has_six, None] + np.arange(6)]
    has_room = quotes[:, 0] - starts >= _STAMP
    return starts[has_room], quotes[has_room]


def _at(block: Bytes, positions: Numbers, length: int) -> Bytes:
    """A row of that many bytes from each position."""
    return sliding_window_view(block, length)[positions]


def _number(digits: Bytes) -> Numbers:
    """The value of each row, or -1 if it is not all digits."""
    values = np.zeros(len(digits), np.int64)
    is_number = np.ones(len(digits), np.bool_)
    for column in np.ascontiguousarray(digits.T) - np.uint8(ord("0")):  # a byte below "0" wraps round
        values = values * 10 + column
        is_number &= column <= 9
    return np.where(is_number, values, -1)


def _times(stamps: Bytes) -> tuple[Numbers, Numbers]:
    """Each line's time, or 0, and the start of its day by the server's calendar."""
    dated = np.hstack([stamps[:, _DAY], stamps[:, _ZONE]])
    # Lines come in long runs of one day and zone, and each run is parsed once.
    keys = dated.view(f"S{dated.shape[1]}")[:, 0]
    is_first = np.ones(len(dated), np.bool_)
    is_first[1:] = keys[1:] != keys[:-1]
    texts = [row.tobytes().decode("latin-1") for row in dated[is_first]]
    runs = np.cumsum(is_first) - 1
    midnights = np.array([midnight(text[:-5], text[-5:]) for text in texts], np.int64)[runs]
    days = np.array([midnight(text[:-5], "Z") for text in texts], np.int64)[runs]
    hours, minutes, seconds = (_number(stamps[:, part]) for part in (_HOUR, _MINUTE, _SECOND))
    is_time = (stamps[:, 0] == ord("[")) & (midnights > 0) & (hours >= 0) & (minutes >= 0) & (seconds >= 0)
    return np.where(is_time, midnights + hours * 3600 + minutes * 60 + seconds, 0), days


def _bots(data: bytes, starts: Numbers, ends: Numbers) -> Numbers:
    """The bot that each user agent names. Only those are looked at that have "bo" or "ot" at an even position."""
    pairs = np.frombuffer(data, np.uint16, len(data) // 2)
    halves = np.flatnonzero((pairs == _BO) | (pairs == _OT)) * 2
    may_be_bot = np.searchsorted(halves, starts) < np.searchsorted(halves, ends)
    bots = np.zeros(len(starts), np.int64)
    spans = zip(starts[may_be_bot].tolist(), ends[may_be_bot].tolist())
    bots[may_be_bot] = [_bot(data[start:end]) for start, end in spans]
    return bots


@lru_cache(maxsize=4096)
def _bot(agent: bytes) -> int:
    return int(bot_of(agent.decode())) if b"bot" in agent else 0


@lru_cache(maxsize=4096)
def _host(before_time: bytes) -> str:
    """Of `host client ident user`. A chain of proxies puts more addresses there, which end in commas."""
    words = before_time.decode(errors="replace").split()
    return words[0] if len(words) > 3 and not words[0].endswith(",") else ""


@lru_cache(maxsize=16_384)
def _target(request: bytes) -> str:
    """Of what follows the method's third letter."""
    return unescaped(request.decode().partition(" ")[2].partition(" ")[0])
