"""Logs with one JSON object a line, as nginx and Caddy write them."""

import re
from datetime import UTC, datetime

import msgspec
import numpy as np

from crawler.crawl.sources.logs.hits import Hits, Lines, bot_of, midnight, unescaped
from crawler.web import dates

_LOCAL_TIME = re.compile(r"(\d\d/\w{3}/\d{4}):(\d\d):(\d\d):(\d\d) ([+-]\d{4})", re.ASCII)
_EPOCH_TIME = re.compile(r"[0-9]{10}")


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


def read_json_lines(text: str) -> Lines:
    times = []
    targets = []
    numbers = []
    for line in text.split("\n"):
        try:
            entry = _decode(unescaped(line))  # nginx's default escaping is not JSON's
            status = int(entry.status or entry.response_status)
        except (ValueError, RecursionError):
            continue
        agent = _agent_of(entry)
        written = entry.ts or entry.time_iso8601 or entry.time_local or entry.time or entry.timestamp
        time = _seconds(written or entry.at_timestamp or entry.msec)
        method, host, target = _request_of(entry)
        if agent is None or not (time and target and 0 < status < 1000):
            continue
        times.append(time)
        if "bot" in agent and method in ("GET", "HEAD") and (bot := bot_of(agent)):
            targets.append((host, target))
            numbers.append((status, bot, time))
    days = {datetime.fromtimestamp(time, UTC).date() for time in (min(times), max(times))} if times else set()
    return Lines(len(times), days, Hits(targets, *np.array(numbers, np.int64).reshape(-1, 3).T))


def _agent_of(entry: _JsonLine) -> str | None:
    """None if the log does not record it."""
    if isinstance(entry.request, _CaddyRequest):
        return next(iter(entry.request.headers.get("User-Agent", ())), "")
    for agent in (entry.http_user_agent, entry.user_agent, entry.agent, entry.ua):
        if agent is not None:
            return agent
    return None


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


def _seconds(written: float | str) -> int:
    """Since the epoch, or 0."""
    if isinstance(written, str):
        if local := _LOCAL_TIME.fullmatch(written):
            start = midnight(local[1], local[5])
            return start and start + int(local[2]) * 3600 + int(local[3]) * 60 + int(local[4])
        epoch = _EPOCH_TIME.match(written)
        return int(epoch[0]) if epoch else dates.parse(written)
    while 2**32 <= written < 1e20:  # as seconds it would be past the year 2106, so it is in a finer unit
        written /= 1000
    return int(written) if 0 < written < 2**32 else 0
