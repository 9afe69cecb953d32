"""The combined log format of Apache and nginx.

    [host] client ident user [05/Mar/2026:10:20:30 +0100] "GET /a HTTP/1.1" 200 512 "referrer" "agent" ...
                                                          0               1         2        3 4     5

Every field that we need is at a fixed distance from one of a line's first six quotes, which are numbered above. So
numpy finds the quotes of a whole block of lines, and reads each field as a column. On the million lines of the `logs`
benchmark, `build` takes 1.6 s this way and 2.0 s with a regular expression for each line.
"""

from datetime import UTC, datetime
from functools import lru_cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from crawler.crawl.sources.logs.hits import Bot, Hits, Lines, Numbers, bot_of, midnight, unescaped

Bytes = NDArray[np.uint8]
_STAMP = len("[05/Mar/2026:10:20:30 +0100] ")
_DAY, _HOUR, _MINUTE, _SECOND, _ZONE = slice(1, 12), slice(13, 15), slice(16, 18), slice(19, 21), slice(22, 27)
_PADDING = b"\n" + b" " * _STAMP  # keeps the fields of a short last line within the block
_QUOTES = 6


def read_combined(text: str) -> Lines:
    if "\\" in text:
        text = text.replace('\\"', "%22")  # as Apache escapes a quote
    data = text.encode() + _PADDING
    block = np.frombuffer(data, np.uint8)
    starts, quotes = _quoted_lines(block)
    before_request, after_request, _, after_referrer, before_agent, after_agent = quotes.T
    statuses = _number(_at(block, after_request + len('" '), 3))
    times, days = _times(_at(block, before_request - _STAMP, _STAMP))
    is_good = (times > 0) & (statuses >= 0) & (before_agent == after_referrer + len('" '))

    agents = zip((before_agent + 1).tolist(), after_agent.tolist())
    bots = np.array([_bot(data[start:end]) for start, end in agents], np.int64)
    methods = _at(block, before_request + 1, 4).copy().view("S4")[:, 0]
    is_hit = is_good & (bots != Bot.NONE) & ((methods == b"GET ") | (methods == b"HEAD"))
    spans = np.column_stack([starts, before_request, after_request])[is_hit].tolist()
    targets = [
        (_host(data[start : opening - _STAMP]), _target(data[opening + 1 : closing]))
        for start, opening, closing in spans
    ]
    found = {datetime.fromtimestamp(day, UTC).date() for day in np.unique(days[is_good]).tolist()}
    return Lines(int(is_good.sum()), found, Hits(targets, statuses[is_hit], bots[is_hit], times[is_hit]))


def _quoted_lines(block: Bytes) -> tuple[Numbers, Numbers]:
    """The lines with six quotes, and room for a time before those: where each starts, and where its quotes are."""
    ends = np.flatnonzero(block == ord("\n"))
    starts = np.concatenate([[0], ends[:-1] + 1])
    quotes = np.flatnonzero(block == ord('"'))
    first = np.searchsorted(quotes, starts)  # for each line, how many quotes come before it
    has_six = np.diff(first, append=len(quotes)) >= _QUOTES
    starts = starts[has_six]
    quotes = quotes[first[has_six, None] + np.arange(_QUOTES)]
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
    # Lines come in long runs of one day and zone, and only the first of each run is parsed.
    keys = dated.view(f"S{dated.shape[1]}")[:, 0]
    is_first = np.ones(len(dated), np.bool_)
    is_first[1:] = keys[1:] != keys[:-1]
    texts = [row.tobytes().decode("latin-1") for row in dated[is_first]]
    runs = np.cumsum(is_first) - 1  # for each line, the number of its run
    midnights = np.array([midnight(text[:-5], text[-5:]) for text in texts], np.int64)[runs]
    days = np.array([midnight(text[:-5], "Z") for text in texts], np.int64)[runs]
    hours, minutes, seconds = (_number(stamps[:, part]) for part in (_HOUR, _MINUTE, _SECOND))
    is_time = (stamps[:, 0] == ord("[")) & (midnights > 0) & (hours >= 0) & (minutes >= 0) & (seconds >= 0)
    return np.where(is_time, midnights + hours * 3600 + minutes * 60 + seconds, 0), days


# A log repeats the same few thousand agents, clients and requests, so each is decoded once. That saves 0.35 s on the
# benchmark's million lines.


@lru_cache(maxsize=4096)
def _bot(agent: bytes) -> int:
    return int(bot_of(agent.decode()) if b"bot" in agent else Bot.NONE)


@lru_cache(maxsize=4096)
def _host(before_time: bytes) -> str:
    """The host in `host client ident user`, if the format has one.

    A chain of proxies also makes four words or more, as in `192.0.2.1, 192.0.2.2 - -`, but the first ends in a comma.
    """
    words = before_time.decode(errors="replace").split()
    return words[0] if len(words) > 3 and not words[0].endswith(",") else ""


@lru_cache(maxsize=16_384)
def _target(request: bytes) -> str:
    """The `/a` of `GET /a HTTP/1.1`."""
    return unescaped(request.decode().partition(" ")[2].partition(" ")[0])
