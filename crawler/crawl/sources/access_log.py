"""The requests of Googlebot and Bingbot in a server's access log.

Combined logs, with or without a leading host, and the JSON lines of nginx and Caddy are read, plain or gzip. A file is
read a block at a time. Of a person's request only the day is looked at, and no client address ever leaves this module.
"""

import gzip
import io
import re
import zlib
from collections.abc import Iterator
from contextlib import ExitStack
from datetime import UTC, date, datetime
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import msgspec
from w3lib.encoding import read_bom

from crawler.codec import GZIP_MAGIC
from crawler.errors import UsageError
from crawler.web import dates

_BLOCK = 1 << 20  # characters
_LONGEST_LINE = 1 << 16
_MONTHS = {name: number for number, name in enumerate("jan feb mar apr may jun jul aug sep oct nov dec".split(), 1)}
# From the time to the user agent. It starts with a literal and uses only [^x]*, which the engine runs fastest.
_GOOD_LINE = re.compile(r'\[(\d\d/\w\w\w/\d{4}):[^]]{14}\] "[^"]*" \d\d\d [-\d]+ "[^"]*" "[^"]*"')
_BOT_LINE = re.compile(
    r'([^[]*)\[(\d\d/\w\w\w/\d{4}:\d\d:\d\d):(\d\d)( [+-]\d{4})\] "(?:GET|HEAD) ([^ ]*)[^"]*" '
    r'(\d\d\d) [-\d]+ "[^"]*" "([^"]*)"',
    re.ASCII,
)
_BOT = re.compile(r"(?<!like )\b(?:(googlebot)|bingbot)\b", re.I)
_HEX_ESCAPE = re.compile(r"\\x(?=[0-9A-Fa-f]{2})")


class Hit(NamedTuple):
    host: str  # as the log has it, or nothing
    target: str  # as the request had it
    status: int
    is_google: bool
    time: int


class Block(NamedTuple):
    lines: int  # that are not blank
    good_lines: int
    days: set[date]
    hits: list[Hit]


class _CaddyRequest(msgspec.Struct, gc=False):
    method: str = ""
    host: str = ""
    uri: str = ""
    headers: dict[str, list[str]] = {}


class _JsonLine(msgspec.Struct, gc=False):
    """nginx has no fixed names, so these are its variables and the names that people commonly give them."""

    status: int | str = 0
    response_status: int | str = 0
    request: str | _CaddyRequest = ""
    request_uri: str = ""
    uri: str = ""
    path: str = ""
    url: str = ""
    args: str = ""
    query_string: str = ""
    request_method: str = ""
    method: str = ""
    host: str = ""
    http_host: str = ""
    vhost: str = ""
    server_name: str = ""
    http_user_agent: str | None = None
    user_agent: str | None = None
    agent: str | None = None
    ua: str | None = None
    time_iso8601: str = ""
    time_local: str = ""
    ts: float | str = ""
    time: float | str = ""
    timestamp: float | str = ""
    at_timestamp: float | str = msgspec.field(default="", name="@timestamp")
    msec: float | str = ""


_decode = msgspec.json.Decoder(_JsonLine).decode


def blocks(path: str) -> Iterator[Block]:
    """Raises `UsageError` for a file that cannot be read, or that has lines and no good one."""
    lines = good_lines = 0
    try:
        for text in _texts(path):
            block = _read_block(text)
            lines += block.lines
            good_lines += block.good_lines
            yield block
    except (EOFError, zlib.error, gzip.BadGzipFile):
        raise UsageError(f"--access-log {path}: its gzip data is damaged or ends early") from None
    except OSError as error:
        raise UsageError(f"--access-log {path}: cannot read it: {error.strerror}") from None
    if lines and not good_lines:
        raise UsageError(
            f"--access-log {path}: no line is in the combined format, or JSON with a request, a status and a user agent"
        )


def _texts(path: str) -> Iterator[str]:
    """Whole lines, a block at a time."""
    with ExitStack() as stack:
        file: io.BufferedReader | gzip.GzipFile = stack.enter_context(Path(path).open("rb"))
        if file.peek(2).startswith(GZIP_MAGIC):
            file = stack.enter_context(gzip.GzipFile(fileobj=file))
        encoding, mark = read_bom(file.peek(4)[:4] or b" ")
        file.read(len(mark or b""))
        reader = io.TextIOWrapper(file, encoding or "utf-8", errors="replace")
        while text := reader.read(_BLOCK):
            yield text + reader.readline(_LONGEST_LINE)


def _read_block(text: str) -> Block:
    lines = text.split("\n")
    count = len(lines) - lines.count("")
    is_json = "{" in text and (text.lstrip().startswith("{") or "\n{" in text)
    days, hits = _read_combined(text, lines)
    good_lines = len(days)
    found = set(filter(None, map(_day, set(days))))
    if is_json:
        times = _read_json(lines, hits)
        good_lines += len(times)
        found |= {datetime.fromtimestamp(time, UTC).date() for time in (min(times), max(times))} if times else set()
    return Block(count, min(good_lines, count), found, hits)


def _read_combined(text: str, lines: list[str]) -> tuple[list[str], list[Hit]]:
    """The day of each good line, and the hits."""
    if '\\"' in text:  # as Apache escapes a quote
        text = text.replace('\\"', "%22")
        lines = text.split("\n")
    days = _GOOD_LINE.findall(text)
    hits = []
    candidates = [line for line in lines if "ebot" in line or "gbot" in line] if days else []
    for match in filter(None, map(_BOT_LINE.match, candidates)):
        before, minute, seconds, zone, target, status, agent = match.groups()
        if (is_google := _is_google(agent)) is not None and (time := _minute(minute + zone)):
            host = _leading_host(before) if before.count(" ") > 3 else ""
            target = _HEX_ESCAPE.sub("%", target) if "\\" in target else target
            hits.append(Hit(host, target, int(status), is_google, time + int(seconds)))
    return days, hits


def _leading_host(before: str) -> str:
    """Of `host client ident user`. A chain of proxies puts more addresses there, which end in commas."""
    words = before.split()
    return words[0] if len(words) > 3 and not words[0].endswith(",") else ""


def _read_json(lines: list[str], hits: list[Hit]) -> list[int]:
    """Adds the hits, and gives the time of each good line."""
    times = []
    for line in lines:
        try:
            entry = _decode(_HEX_ESCAPE.sub("%", line) if "\\x" in line else line)
            status = int(entry.status or entry.response_status)
        except (ValueError, RecursionError):
            continue
        request = entry.request
        if isinstance(request, _CaddyRequest):
            agent: str | None = next(iter(request.headers.get("User-Agent", ())), "")
        else:
            agents = (entry.http_user_agent, entry.user_agent, entry.agent, entry.ua)
            agent = next((each for each in agents if each is not None), None)
        written = entry.ts or entry.time_iso8601 or entry.time_local or entry.time or entry.timestamp
        time = _time(written or entry.at_timestamp or entry.msec)
        method, host, target = _request_of(entry)
        if agent is None or not (time and status and target):
            continue
        times.append(time)
        if method in ("GET", "HEAD") and (is_google := _is_google(agent)) is not None:
            hits.append(Hit(host, target, status, is_google, time))
    return times


def _request_of(entry: _JsonLine) -> tuple[str, str, str]:
    """The method, the host and the target. nginx's $uri is taken last, since it is the one after rewrites."""
    request = entry.request
    if isinstance(request, _CaddyRequest):
        return request.method, request.host, request.uri
    host = entry.host or entry.http_host or entry.vhost or entry.server_name
    method, _, rest = request.partition(" ")
    if rest:
        return method, host, rest.partition(" ")[0]
    target = entry.request_uri or request or entry.url or entry.uri or entry.path
    if "?" not in target and (query := entry.args or entry.query_string) not in ("", "-"):
        target = f"{target}?{query}"
    return entry.request_method or entry.method or "GET", host, target


@lru_cache(maxsize=4096)
def _is_google(agent: str) -> bool | None:
    """False for Bingbot, and None for anybody else."""
    bot = _BOT.search(agent)
    return bool(bot[1]) if bot else None


def _day(text: str) -> date | None:
    """Of 05/Mar/2026. strptime would read the month in the user's language."""
    try:
        return date(int(text[7:11]), _MONTHS[text[3:6].lower()], int(text[:2]))
    except (KeyError, ValueError):
        return None


@lru_cache(maxsize=4096)
def _minute(text: str) -> int:
    """Of 05/Mar/2026:10:20 +0100, or 0."""
    day = _day(text)
    return dates.parse(f"{day}T{text[12:17]}{text[18:]}") if day else 0


def _time(written: float | str) -> int:
    """Seconds since the epoch, or 0."""
    if isinstance(written, str):
        if written[2:3] == "/" and written[18:20].isdecimal():
            minute = _minute(written[:17] + written[20:])
            return minute and minute + int(written[18:20])
        if not written[:10].isdecimal():
            return dates.parse(written)
        written = float(written[:10])
    while 2**32 <= written < 1e20:  # in milliseconds or finer
        written /= 1000
    return int(written) if 0 < written < 2**32 else 0
