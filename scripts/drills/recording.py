"""A real engine's responses, kept in a file and served again on loopback. The drill `engines` uses this."""

import json
import re
import sqlite3
import zlib
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing
from dataclasses import dataclass, field
from email.utils import formatdate, parsedate_to_datetime
from pathlib import Path

import aiohttp
from aiohttp import web
from yarl import URL

HEADERS = ("Content-Type", "Location", "Link", "X-Robots-Tag", "Content-Disposition", "Last-Modified")
NOW = "now"  # a stored Last-Modified that was only the time of the response
REPLAY_OFFSET = 1000  # from the engine's port to that of its replay
SCHEMA = """
    PRAGMA journal_mode = WAL;
    PRAGMA synchronous = OFF;
    CREATE TABLE IF NOT EXISTS responses (path, take, status, headers, body, PRIMARY KEY (path, take));
"""
RESOURCE = re.compile(r"(image|font|audio|video)/|text/css|\w+/(x-)?javascript")
MADE_UP = re.compile(r"(.*/)(sitechart-probe-\w+)(.*)")
SITEMAP = re.compile(rb"<(\w+:)?(urlset|sitemapindex)\b")


@dataclass
class Response:
    status: int
    headers: dict[str, str] = field(default_factory=dict)
    body: bytes = b""


NOT_FOUND = Response(404, {"Content-Type": "text/plain"}, b"Not found\n")


def with_port(text: bytes, old: int, new: int) -> bytes:
    """Also where the origin is the value of a parameter."""
    return re.sub(rb"(127\.0\.0\.1(?::|%(?:25)*3[Aa]))" + b"%d" % old, rb"\g<1>%d" % new, text)


@dataclass
class Replay:
    """Answers from one take of the recording. What that lacks is fetched from the engine, and kept."""

    store: sqlite3.Connection
    session: aiohttp.ClientSession
    live_port: int
    take: int
    shows_sitemaps: bool
    page_requests: int = 0
    misses: int = 0
    _made_up: dict[str, list[str]] = field(default_factory=dict)  # the names that the crawler has tried in each folder

    @property
    def port(self) -> int:
        return self.live_port + REPLAY_OFFSET

    @property
    def origin(self) -> str:
        return f"http://127.0.0.1:{self.port}"

    async def answer(self, request: web.BaseRequest) -> web.Response:
        made_up = MADE_UP.fullmatch(request.raw_path)
        response = await (self._made_up_page(request, *made_up.groups()) if made_up else self._page(request))
        response = self._screened(request, response)
        self.page_requests += not RESOURCE.match(response.headers.get("Content-Type", ""))
        if response.headers.get("Last-Modified") == NOW:
            response.headers["Last-Modified"] = formatdate(usegmt=True)
        return web.Response(status=response.status, headers=response.headers, body=response.body)

    async def _page(self, request: web.BaseRequest) -> Response:
        if response := self._stored(request.raw_path, self.take) or await self._record(request):
            return response
        self.misses += 1
        return self._stored(request.raw_path, 1) or NOT_FOUND

    async def _made_up_page(self, request: web.BaseRequest, folder: str, name: str, rest: str) -> Response:
        """The crawler tests for soft 404s with random names, so these are recorded under a number."""
        names = self._made_up.setdefault(folder, [])
        if name not in names:
            names.append(name)
        steady = f"sitechart-probe-{names.index(name):012}"
        page = await self._page(request.clone(rel_url=URL(folder + steady + rest, encoded=True)))
        headers = {header: value.replace(steady, name) for header, value in page.headers.items()}
        return Response(page.status, headers, page.body.replace(steady.encode(), name.encode()))

    def _stored(self, path: str, take: int) -> Response | None:
        query = "SELECT status, headers, body FROM responses WHERE path = ? AND take = ?"
        row = self.store.execute(query, (path, take)).fetchone()
        return row and Response(row[0], json.loads(row[1]), zlib.decompress(row[2]))

    async def _record(self, request: web.BaseRequest) -> Response | None:
        path = with_port(request.raw_path.encode(), self.port, self.live_port).decode()
        url = URL(f"http://127.0.0.1:{self.live_port}/{path.removeprefix('/')}", encoded=True)
        asked = {name: request.headers[name] for name in ("User-Agent", "Accept") if name in request.headers}
        try:
            async with self.session.get(url, headers=asked, allow_redirects=False) as live:
                body = with_port(await live.read(), self.live_port, self.port)
        except (aiohttp.ClientError, TimeoutError):
            return None
        values = {name: ", ".join(live.headers.getall(name)) for name in HEADERS if name in live.headers}
        headers = {
            name: with_port(value.encode(errors="replace"), self.live_port, self.port).decode()
            for name, value in values.items()
        }
        if "Last-Modified" in headers and "Date" in live.headers:
            age = parsedate_to_datetime(live.headers["Date"]) - parsedate_to_datetime(headers["Last-Modified"])
            if abs(age.total_seconds()) <= 1:
                headers["Last-Modified"] = NOW
        row = (request.raw_path, self.take, live.status, json.dumps(headers), zlib.compress(body))
        self.store.execute("REPLACE INTO responses VALUES (?, ?, ?, ?, ?)", row)
        return Response(live.status, headers, body)

    def _screened(self, request: web.BaseRequest, response: Response) -> Response:
        """The crawler asks other hosts if a sitemap or robots.txt leads to them, so those never get through."""
        own = self.origin.encode() + b"/"
        is_robots = request.path == "/robots.txt"
        target = request.url.join(URL(response.headers.get("Location", "")))
        if (is_robots or "sitemap" in request.raw_path) and str(target.origin()) != self.origin:
            return NOT_FOUND
        if is_robots:
            lines = response.body.splitlines(keepends=True)
            kept = [line for line in lines if b"sitemap" not in line.lower() or (self.shows_sitemaps and own in line)]
            return Response(response.status, response.headers, b"".join(kept))
        is_packed = response.body.startswith(b"\x1f\x8b")
        text = zlib.decompressobj(wbits=31).decompress(response.body) if is_packed else response.body
        if SITEMAP.search(text[:2000]):
            named = re.findall(rb"""(?:<(?:\w+:)?loc>|\bhref=["'])\s*(\w+://[^<"']*)""", text)
            if not (self.shows_sitemaps and all(url.startswith(own) for url in named)):
                return NOT_FOUND
        return response


@asynccontextmanager
async def replaying(file: Path, live_port: int, take: int, shows_sitemaps: bool) -> AsyncIterator[Replay]:
    connector = aiohttp.TCPConnector(limit=2, force_close=True)
    async with aiohttp.ClientSession(connector=connector, cookie_jar=aiohttp.DummyCookieJar()) as session:
        with closing(sqlite3.connect(file, isolation_level=None)) as store:
            store.executescript(SCHEMA)
            replay = Replay(store, session, live_port, take, shows_sitemaps)
            runner = web.ServerRunner(web.Server(replay.answer, access_log=None))
            await runner.setup()
            try:
                await web.TCPSite(runner, "127.0.0.1", replay.port).start()
                yield replay
            finally:
                await runner.cleanup()
