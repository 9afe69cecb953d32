"""Sites in memory, crawled on a clock that jumps, so that a minute's outage takes a moment and every run is the same.

The coordinator, the worker and the HTTP client are the real ones, all on one event loop. Only aiohttp's session is a
stand-in, so no socket is opened and no name is looked up. Routes are those of `loopback`, but have no stream to write
to. A route may be an `async` function that sleeps, and may raise an `OSError` as a connection would.
"""

import asyncio
import inspect
import selectors
import socket
from contextlib import asynccontextmanager, contextmanager
from email.message import Message
from functools import partial
from http.cookies import SimpleCookie
from types import SimpleNamespace
from unittest.mock import patch

import aiohttp
from multidict import CIMultiDict

import runs
from loopback import Request, RequestLog, as_sent, route_of

SILENCE = object()  # as an answer: the server takes the request and never responds


class JumpingLoop(asyncio.SelectorEventLoop):
    """Where another loop would sleep, this one moves its clock on. It has no threads."""

    def __init__(self, now=0.0):
        self.now = now
        selector = selectors.SelectSelector()
        selector.select = self._jump
        super().__init__(selector)

    def _jump(self, timeout):
        self.now += timeout
        return []

    def time(self):
        return self.now

    def run_in_executor(self, executor, function, *arguments):
        future = self.create_future()
        future.set_result(function(*arguments))
        return future


class Site(RequestLog):
    def __init__(self, origin, routes):
        self.origin, self.url, self.routes, self.requests = origin, origin + "/", dict(routes), []

    async def answer(self, request):
        self.requests.append(request)
        answer = route_of(self.routes, request.path)
        answer = answer(request) if callable(answer) else answer
        return await answer if inspect.isawaitable(answer) else answer


class Web:
    """Any number of sites, and one output folder. `said` has the messages for the user."""

    def __init__(self, out):
        self.out, self.sites, self.said, self.now = out, {}, [], 1000.0
        self.latency = lambda: 0.01
        self.crawl = partial(self._run, runs.crawl)
        self.publish = partial(self._run, runs.publish)
        self.audit = partial(self._run, runs.audit)

    def serve(self, routes):
        host = f"site{len(self.sites)}.example"
        self.sites[host] = Site(f"http://{host}", routes)
        return self.sites[host]

    def _run(self, job, site, start="/", **options):
        assert not options.keys() & {"workers", "render", "render_match"}, "another process would use the real network"
        with (
            patch("crawler.loop._runner", self._runner),
            patch("aiohttp.ClientSession", partial(_Session, self)),
            patch("socket.getaddrinfo", lambda *_, **__: [(0, 0, 0, "", ("127.0.0.1", 0))]),
        ):
            site = self.serve(site) if isinstance(site, dict) else site
            return job(site, start, self._listen, **{"out": self.out} | options)

    def _listen(self, progress):
        if progress.message:
            self.said.append(progress.message)

    @contextmanager
    def _runner(self):
        jumping = JumpingLoop(self.now)
        try:
            with (
                patch.multiple("time", monotonic=jumping.time, perf_counter=jumping.time),
                patch("crawler.fetch.deadlines.perf_counter", jumping.time),
                asyncio.Runner(loop_factory=lambda: jumping) as runner,
            ):
                yield runner
        finally:
            self.now = jumping.now


class _Session:
    """What `crawler.fetch.client` uses of an `aiohttp.ClientSession`."""

    def __init__(self, web, middlewares, **_):
        self._web, (self._count,) = web, middlewares

    @asynccontextmanager
    async def request(self, method, url, headers, data, **_):
        yield await self._count(None, lambda _: self._respond(method, url, headers, data or b""))

    async def _respond(self, method, url, headers, data):
        if not (site := self._web.sites.get(url.host)):
            code = socket.EAI_AGAIN if url.host.startswith("unanswered") else socket.EAI_NONAME
            raise aiohttp.ClientConnectorDNSError(url, socket.gaierror(code, "no such name"))
        fields = Message()
        for name, value in headers.items():
            fields[name] = value
        request = Request(url.raw_path_qs, fields, data, asyncio.get_running_loop().time(), None, method)
        answer = await site.answer(request)
        await asyncio.sleep(self._web.latency())
        if answer is SILENCE:
            await asyncio.Event().wait()
        if answer is None:
            raise aiohttp.ServerDisconnectedError
        status, sent, body = as_sent(answer, request, site.origin)
        sent, chunks = CIMultiDict(sent), [body]

        async def read():
            return chunks.pop() if chunks else b""

        return SimpleNamespace(
            status=status,
            headers=sent,
            cookies=SimpleCookie("; ".join(sent.getall("Set-Cookie", ()))),
            content_length=int(sent["Content-Length"]),
            content=SimpleNamespace(readany=read),
            read=read,
        )

    async def close(self):
        pass
